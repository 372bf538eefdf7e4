import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dr_core
from dr_core.cli import embed, main
from tests.support import compare_curves as compare


def run(*arguments):
    return main(["embed", *map(str, arguments)])


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)) * [1, 10, 100, 5], columns=list("abcd"))
    table.insert(0, "sample id", [f"{row:03}" for row in range(30)])
    table["class"] = np.resize(["=1+1", "plain"], 30)
    table.loc[3, "b"] = np.nan
    table.to_csv("data.csv", index=False)
    return table


@pytest.mark.parametrize(
    ("data", "reducer", "flags"),
    [
        ("wine", "pca", []),
        ("wine", "random_projection", []),
        ("wine", "isomap:n_neighbors=12", []),
        ("scipy_docs", "lsa", ["--fit-dim", 6]),
    ],
)
def test_it_is_the_embedding_that_a_comparison_scored(tmp_path, data, reducer, flags):
    seen = []

    def capture(X, Y):
        seen.append(np.array(Y))
        return 0.5

    loaded = dr_core.load_dataset(data, rows=120)
    compare(loaded, reducer, "nmf" if loaded.kind == "text" else "mds", capture, [3, 6], seed=7, jobs=1, cache=False)
    assert run(data, reducer, "--rows", 120, "--dim", 3, "--seed", 7, "--out", tmp_path / "y.npy", *flags) == 0
    written = np.load(tmp_path / "y.npy")
    assert min(np.abs(Y - written).max() for Y in seen if Y.shape == written.shape) < 1e-10


def test_each_format_holds_the_same_coordinates_with_ids_and_labels(table, capsys):
    table.dropna().to_csv("whole.csv", index=False)
    for data, ending in (("data.csv", "csv"), ("data.csv", "parquet"), ("whole.csv", "npy")):
        assert run(data, "pca", "--dim", 2, "--out", f"y.{ending}") == 0
    csv, parquet, kept = pd.read_csv("y.csv", dtype={"sample id": str}), pd.read_parquet("y.parquet"), table.dropna()
    for written in (csv, parquet):
        assert list(written) == ["sample id", "class", "dim_1", "dim_2"]
        assert list(written["sample id"]) == list(kept["sample id"])
        assert_allclose(written[["dim_1", "dim_2"]], np.load("y.npy"), rtol=1e-12)
    assert list(parquet["class"]) == list(kept["class"])
    assert set(csv["class"]) == {"'=1+1", "plain"}
    printed = capsys.readouterr()
    assert not printed.out
    assert "were dropped" in printed.err


def test_rows_without_ids_have_their_numbers_in_the_file(table):
    table[list("abcd")].to_csv("bare.csv", index=False)
    assert run("bare.csv", "pca", "--dim", 1, "--out", "y.csv") == 0
    assert list(pd.read_csv("y.csv")["row"][:4]) == [1, 2, 3, 5]


def test_new_rows_are_placed_as_by_a_scikit_learn_pipeline(table):
    new = table.iloc[:6].assign(a=lambda rows: rows["a"] + 2)
    new[["d", "c", "sample id", "b", "a"]].to_csv("new.csv", index=False)
    flags = ["--missing", "impute", "--standardize", "--apply", "new.csv"]
    assert run("data.csv", "pca", "--dim", 2, "--out", "y.parquet", *flags) == 0
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), PCA(2)).fit(table[list("abcd")])
    expected, written = pipeline.transform(new[list("abcd")]), pd.read_parquet("y.parquet").set_index("sample id")
    assert list(written.index) == list(new["sample id"])
    assert_allclose(np.abs(written), np.abs(expected), atol=1e-9)
    assert_allclose(pdist(written), pdist(expected), atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pca --dim 2 --out y.xlsx", ".parquet"),
        ("pca --dim 2 --out ./data.csv", "write over"),
        ("pca --dim 2 --out new.csv --apply new.csv", "write over"),
        ("pca --dim 2 --out absent/y.csv", "Cannot write"),
        ("pca --dim 2 --out y.npy", "row 4 would be dropped"),
        ("pca --dim 0 --out y.csv", "--dim"),
        ("pca --dim 3 --fit-dim 2 --out y.csv", "--fit-dim"),
        ("tsne --dim 2 --fit-dim 3 --out y.csv", "not nested"),
        ("tsne --dim 2 --out y.csv --apply new.csv", "cannot place new rows"),
        ("pca --dim 2 --out y.csv --apply new.csv", "lack ‘d’"),
    ],
)
def test_a_bad_request_is_refused_before_any_fit(table, tmp_path, capsys, monkeypatch, arguments, message):
    table.drop(columns="d").to_csv("new.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    monkeypatch.setattr(embed, "make_reducer", lambda *arguments: pytest.fail("A reducer was built."))
    assert run("data.csv", *arguments.split()) == 2
    assert message in " ".join(capsys.readouterr().err.split())
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_a_failed_fit_keeps_the_earlier_file(table, tmp_path, capsys):
    (tmp_path / "y.csv").write_text("earlier")
    assert run("data.csv", "pca", "--dim", 5, "--out", "y.csv") == 2
    assert "limit is 4" in " ".join(capsys.readouterr().err.split())
    assert (tmp_path / "y.csv").read_text() == "earlier"
