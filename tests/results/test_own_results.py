"""Scores and embeddings computed elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from dr_core import DrCoreError, load_dataset, load_result, rank
from dr_core.cli import main
from tests.support import CASES, ROOT, case_table
from tests.support import compare_curves as compare

WIDE = case_table("scores_three_methods").set_index("d")


def result_of(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_test_command(capsys):
    ties = CASES / "scores_float_ties.csv"
    assert result_of(capsys, "test", ties, "--alternative", "two-sided")["test"]["p_value"] == 0.09375
    assert result_of(capsys, "test", ties, "--lower-is-better")["test"]["statistic"] < 0
    three = CASES / "scores_three_methods.csv"
    assert result_of(capsys, "test", three)["test"]["names"] == ["best", "mid", "worst"]
    assert result_of(capsys, "test", three, "--methods", "worst,mid")["test"]["reject"]
    assert result_of(capsys, "test", CASES / "scores_identical.csv")["test"]["n"] == 0


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--lower-is-better --alpha 0.2 --method normal",
        "--methods worst,mid --alternative less --lower-is-better",
        "--methods mid,best --method normal --alpha 0.01",
    ],
)
def test_a_saved_test_opens_again(tmp_path, capsys, flags):
    scores = (WIDE * 1e6 - 8e5).assign(empty=np.nan)
    scores.iloc[0, 1] = np.nan
    scores.to_csv(tmp_path / "scores.csv")
    assert main(["test", str(tmp_path / "scores.csv"), *flags.split(), "--save", str(tmp_path / "test.json")]) == 0
    opened = load_result(tmp_path / "test.json")
    assert opened.summary() == capsys.readouterr().out.rstrip()
    assert "Left out: ‘empty’ (empty)." in opened.notes
    opened.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "test.json").read_text()


@pytest.mark.parametrize("name", ["test_pair_v1.json", "test_ranking_v1.json"])
def test_a_released_test_opens(name):
    path = ROOT / "tests" / "data" / "saved" / name
    saved, opened = json.loads(path.read_text()), load_result(path).to_dict()
    for key in ("methods", "units", "scores", "higher_is_better", "notes"):
        assert opened[key] == saved[key]
    for key in ("statistic", "alpha", "reject", "n"):
        assert opened["test"][key] == pytest.approx(saved["test"][key])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": ["a", "a"]}, "different names"),
        ({"units": [1]}, "must have shape"),
        ({"units": [[1]], "scores": [[1], [2]]}, "units"),
        ({"units": [1], "scores": [["1"], [2]]}, "must hold numbers"),
        ({"units": [1], "scores": [[float("inf")], [2]]}, "must hold numbers"),
        ({"higher_is_better": "no"}, "higher_is_better"),
        ({"settings": {"alpha": 7}}, "alpha"),
        ({"notes": "one"}, "notes"),
    ],
)
def test_a_damaged_test_is_refused(tmp_path, change, message):
    saved = json.loads((ROOT / "tests" / "data" / "saved" / "test_pair_v1.json").read_text())
    (tmp_path / "test.json").write_text(json.dumps(saved | change))
    with pytest.raises(DrCoreError, match=f"is damaged.*{message}"):
        load_result(tmp_path / "test.json")


def test_arrays_can_be_named(wine):
    columns = {dim: wine.X[:, :dim] for dim in (2, 3)}
    named, unnamed = (
        compare(wine, "random_projection", {"my UMAP": columns}),
        compare(wine, "random_projection", columns),
    )
    assert (named.curves.reducer_labels[1], unnamed.curves.reducer_labels[1]) == ("my UMAP", "your embeddings")
    np.testing.assert_array_equal(named.scores, unnamed.scores)
    ranking = rank(wine, ["pca", {"one": columns}, {"two": columns}], confirm=False)
    assert list(ranking.labels.values()) == ["PCA", "one", "two"]
    for side in ({"one": columns, "two": columns}, {" ": columns}, {2: columns}):
        with pytest.raises(DrCoreError, match="under one name"):
            compare(wine, "pca", side)


def test_embeddings_stand_as_a_side(wine, tmp_path, capsys):
    embeddings = {dim: PCA(dim).fit_transform(wine.X) for dim in (2, 3, 5)}
    np.savez(tmp_path / "all.npz", *embeddings.values(), y=np.unique(wine.labels, return_inverse=True)[1])
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "README.txt").write_text("From the autoencoder.")
    for dim, values in embeddings.items():
        pd.DataFrame(values).to_csv(tmp_path / "folder" / f"d{dim}.csv")
    for side in (embeddings, tmp_path / "all.npz", tmp_path / "folder"):
        result = compare(wine, "pca", side)
        assert (result.dims, result.test.n_zero) == ([2, 3, 5], 3)
    assert result_of(capsys, "compare", "wine", "pca", tmp_path / "all.npz", "--no-confirm")["test"]["n_zero"] == 3
    for side, options, message in [
        (embeddings, {"dims": [2, 4]}, "no embedding at d = 4"),
        ({2: embeddings[3]}, {}, "has 3 columns"),
        ([embeddings[2][:9]], {}, "has 9 rows"),
        (str(tmp_path / "all.npz"), {}, "Unknown reducer"),
    ]:
        with pytest.raises(DrCoreError, match=message):
            compare(wine, "pca", side, **options)


def test_embeddings_follow_the_rows_that_the_reader_kept(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 2))
    pd.DataFrame(values, columns=["u", "v"]).drop(7).reindex(range(40)).to_csv(
        tmp_path / "x.csv", index=False, na_rep="?"
    )
    assert compare(load_dataset(tmp_path / "x.csv"), "pca", [values]).scores.iloc[0].tolist() == [1, 1]


def test_a_file_of_embeddings_brings_no_label_and_no_other_order(wine, tmp_path):
    frame = pd.DataFrame(wine.X[:, :2])
    frame.assign(grower=np.unique(wine.labels, return_inverse=True)[1]).add_prefix("u").to_csv(tmp_path / "two.csv")
    frame[[0]].to_csv(tmp_path / "one.csv", index=False)
    with pytest.raises(DrCoreError, match="‘ugrower’ could be a label"):
        compare(wine, "pca", tmp_path)
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "two.csv")
    with pytest.raises(DrCoreError, match="shuffled"):
        compare(wine, "pca", tmp_path)
