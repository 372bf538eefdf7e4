"""Embeddings made elsewhere: the ways to give one, and how its rows are matched to the data's."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

from dr_core import Dataset, DrCoreError, Embedding, compare, load_dataset, rank
from dr_core.cli import main
from dr_core.report.code import command_line, python_code
from tests.support import compare_curves, has_note

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 6)) * [6, 5, 1, 1, 1, 1]
PCS, NOISE = PCA(5).fit_transform(X), RNG.normal(size=(80, 2))
BARCODES = pd.Index([f"{''.join(RNG.choice(list('ACGT'), 12))}-1" for _ in X], name="barcode")
NUMBERS = pd.Index(RNG.permutation(80) + 1, name="id")
EXPECTED = trustworthiness(X, PCS[:, :2], n_neighbors=5)


def cells(ids=BARCODES):
    return pd.DataFrame(X, ids, list("abcdef"))


def picture(ids=BARCODES):
    return pd.DataFrame(PCS[:, :2], ids, ["u", "v"])


def saved(frame, path, **settings):
    frame.to_csv(path, **settings)
    return path


def run(data, side):
    return compare_curves(data, "random_projection", side, "trustworthiness:k=5", cache=False)


def score_of(result):
    return pytest.approx(result.scores.iloc[0, 1], abs=1e-9)


@pytest.mark.parametrize("ids", [BARCODES, BARCODES.rename(None), NUMBERS, (NUMBERS * 7).rename("cell_id")])
def test_an_embedding_sorted_by_id_scores_as_the_unsorted_one(ids, tmp_path):
    in_order = picture(ids).sort_index()
    sides = [in_order, saved(in_order, tmp_path / "umap.csv")]
    if ids.name:
        sides += [in_order.reset_index(), saved(in_order.reset_index(), tmp_path / "numbered.csv")]
    for data in (cells(ids), saved(cells(ids), tmp_path / "cells.csv")):
        for side in sides:
            result = run(data, side)
            assert score_of(result) == EXPECTED
            assert has_note(result, "matched by ID")
        assert not has_note(run(data, picture(ids)), "matched by")


def test_rows_that_the_data_left_out_may_be_in_the_embedding_or_not(tmp_path):
    frame = cells().copy()
    frame.iloc[3, 0] = np.nan
    data = load_dataset(saved(frame, tmp_path / "cells.csv"), rows=60)
    kept = [int(np.abs(X - row).sum(axis=1).argmin()) for row in data.X]
    expected = trustworthiness(X[kept], PCS[kept, :2], n_neighbors=5)
    for side in (picture().sort_index(), picture().iloc[kept[::-1]], picture().drop(BARCODES[3]), PCS[:, :2]):
        assert score_of(run(data, side)) == expected


@pytest.mark.parametrize(
    ("side", "message"),
    [
        (picture().iloc[1:], f"1 only in the data .‘{BARCODES[0]}’"),
        (picture(BARCODES.str.removesuffix("-1")), f"80 only in the data.*80 only in .*‘{BARCODES[0][:-2]}’"),
        (pd.concat([picture(), picture().iloc[:1].rename(index=lambda _: "extra")]), "1 only in .*‘extra’"),
        (picture().rename(index={BARCODES[0]: BARCODES[1]}), f"IDs repeat in .*‘{BARCODES[1]}’"),
    ],
)
def test_other_ids_are_refused_with_examples(side, message, tmp_path):
    for given in (side, saved(side, tmp_path / "umap.csv")):
        with pytest.raises(DrCoreError, match=message):
            run(cells(), given)


def test_ids_on_one_side_only_give_a_note(tmp_path):
    numbered = saved(picture(None), tmp_path / "numbered.csv")
    for data, side in [(cells(), PCS[:, :2]), (cells(), numbered), (cells(NUMBERS - 1), numbered), (X, picture())]:
        result = run(data, side)
        assert score_of(result) == EXPECTED
        assert has_note(result, "matched by order")
    from_r = saved(cells(pd.RangeIndex(1, 81)), tmp_path / "cells.csv")
    assert not has_note(run(from_r, numbered), "matched by")


def test_ids_that_count_from_another_number_are_refused():
    data = load_dataset(cells(None).assign(id=range(1, 81)))
    with pytest.raises(DrCoreError, match=r"1 only in the data .‘1’"):
        run(data, picture(None).assign(id=range(2, 82)))


def test_a_shuffled_index_is_matched_or_refused(tmp_path):
    shuffled = picture(None).sample(frac=1, random_state=0)
    with pytest.raises(DrCoreError, match="shuffled"):
        run(X, shuffled)
    assert score_of(run(saved(cells(pd.RangeIndex(80, name="id")), tmp_path / "cells.csv"), shuffled)) == EXPECTED


@pytest.mark.parametrize(
    ("coordinates", "labels"),
    [(PCS[:, :2], [0, 1]), (PCS[:, :2], [0.5, 7.5]), (PCS[:, :2].round(), [0, 1])],
    ids=["whole", "fractional", "beside a grid"],
)
def test_the_labels_under_another_name_are_asked_about(coordinates, labels):
    side = pd.DataFrame(coordinates, columns=["x", "y"]).assign(colour=labels * 40)
    with pytest.raises(DrCoreError, match=r"‘colour’.*coordinates="):
        run(Dataset(X, labels * 40), side)


def test_labels_in_an_archive_are_no_embedding(tmp_path):
    np.savez(tmp_path / "all.npz", two=PCS[:, :2], labels=np.arange(80) % 2)
    assert run(X, tmp_path / "all.npz").dims == [2]
    np.savez(tmp_path / "all.npz", two=PCS[:, :2], kinds=np.arange(80) % 2)
    with pytest.raises(DrCoreError, match=r"kinds\.npy.*could be a label"):
        run(X, tmp_path / "all.npz")


def test_a_nested_embedding_serves_each_dimension():
    result = compare_curves(X, "pca", Embedding(PCS, name="Scores", nested=True), dims="1:5")
    assert (result.test.n_zero, result.curves.reducer_labels[1]) == (5, "Scores")
    assert compare_curves(X, Embedding(PCS, nested=True), NOISE).dims == [2]
    assert compare_curves(X, Embedding(PCS, nested=True), Embedding(X, nested=True)).dims == [1, 2, 3, 4, 5]
    with pytest.raises(DrCoreError, match=r"no dimension in common.*nested=True"):
        compare_curves(X, PCS, NOISE)
    with pytest.raises(DrCoreError, match=r"no embedding at d = 2.*nested=True"):
        compare_curves(X, "pca", PCS, dims=[2])
    with pytest.raises(DrCoreError, match="Only a single embedding"):
        compare_curves(X, "pca", Embedding([PCS, NOISE], nested=True))


def test_the_exported_command_and_code_repeat_a_run_on_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("pcs.npy", PCS)
    data, noise = saved(cells(), "cells.csv"), saved(pd.DataFrame(NOISE, BARCODES, ["u", "v"]), "noise.csv")
    result = compare(data, Embedding(noise), Embedding("pcs.npy", nested=True), confirm=True)
    assert result.summary().startswith("pcs.npy is better than noise.csv in Trustworthiness at d = 2: by")
    assert "noise.csv pcs.npy:nested" in command_line(result)
    main(shlex.split(command_line(result))[1:])
    assert capsys.readouterr().out.strip() == result.summary()
    exec(python_code(result), {})
    assert capsys.readouterr().out.strip() == result.summary()


def test_entries_of_obsm_are_sides():
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(X, obsm={"X_pca": PCS, "X_noise": NOISE})
    result = compare_curves(data, "obsm:X_noise", "obsm:X_pca:nested", "trustworthiness:k=5")
    assert score_of(result) == EXPECTED
    assert "'obsm:X_noise', 'obsm:X_pca:nested'" in python_code(result)
    ranking = rank(data, ["obsm:X_noise", "obsm:X_pca:nested", "random_projection"], confirm=True)
    assert ranking.best == (ranking.scores.columns[1],)
    with pytest.raises(DrCoreError, match="write obsm:X_pca:nested"):
        compare_curves(data, "obsm:X_noise", "obsm:X_pca")
    with pytest.raises(DrCoreError, match=r"Choose from: .*X_pca"):
        compare_curves(data, "pca", "obsm:X_umap")
    with pytest.raises(DrCoreError, match="holds no embeddings"):
        compare_curves(Dataset(X), "pca", "obsm:X_umap")
