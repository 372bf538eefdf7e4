import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dr_core import Dataset, DrCoreError, load_dataset
from dr_core.datasets.dataset import history_of, subset
from dr_core.datasets.new_rows import load_new_rows, prepare_split
from dr_core.datasets.readers.table import Upload

NUMBERS = ["mass", "length", "depth"]
OPTIONS = {"missing": "impute", "standardize": True}


def animals(n_rows, seed, gaps=0.1):
    rng = np.random.default_rng(seed)
    values = rng.normal([4000, 40, 0], [500, 5, 1], (n_rows, 3)) + 3 * seed
    values[:, :2][rng.random((n_rows, 2)) < gaps] = np.nan
    table = pd.DataFrame(values, columns=NUMBERS)
    table.insert(0, "id", [f"{seed}{row:03}" for row in range(n_rows)])
    return table.assign(island=np.resize(["b", "c", "a"], n_rows), label=np.resize(["x", "y"], n_rows))


def upload(table, **options):
    return Upload("new.csv", table.to_csv(index=False, **options).encode())


def oracle(fitted, placed):
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return pipeline.fit(fitted[NUMBERS]).transform(placed[NUMBERS])


@pytest.fixture
def load(tmp_path):
    def load(table, saving=None, **options):
        table.to_csv(tmp_path / "data.csv", index=False, **saving or {})
        return load_dataset(tmp_path / "data.csv", **options)

    return load


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("form", ["file", "frame", "array", "sparse", "dataset"])
def test_new_rows_go_through_the_fitted_imputer_and_scaler(load, form, gaps):
    old, new = animals(60, 0, gaps), animals(25, 1, 0.2)
    data, reordered = load(old, **OPTIONS), new[new.columns[::-1]]
    source = {
        "file": upload(reordered),
        "frame": reordered,
        "array": new[NUMBERS].to_numpy(),
        "sparse": sparse.csr_matrix(new[NUMBERS].to_numpy()),
        "dataset": load(reordered, **OPTIONS),
    }[form]
    found = load_new_rows(source, data)
    assert_allclose(found.X, oracle(old, new), atol=1e-11)
    assert_array_equal(history_of(found).preprocessing.imputed, new[NUMBERS].isna())
    if form not in ("array", "sparse"):
        assert list(found.labels) == list(new["label"])
        assert list(map(str, history_of(found).row_ids)) == list(new["id"])


@pytest.mark.parametrize("saving", [{}, {"header": False}, {"sep": ";", "decimal": ","}])
@pytest.mark.parametrize("dropped", [[], ["label"]])
def test_a_single_row_of_the_same_file_gets_the_same_values(load, saving, dropped):
    old = animals(40, 0).assign(id=lambda table: "r" + table["id"])
    data = load(old, saving, categorical="one_hot", label=-1, **OPTIONS)
    for row in range(4):
        found = load_new_rows(upload(old.iloc[[row]].drop(columns=dropped), **saving), data)
        assert_array_equal(found.X, data.X[[row]])
        assert (found.labels is None) if dropped else (found.labels[0] == data.labels[row])


def test_a_decimal_mark_that_few_rows_leave_open_is_the_datas(load):
    data = load(pd.DataFrame({"a": [0.5, 1.25, 2.5], "b": [1.5, 3.5, 0.25]}), {"sep": ";", "decimal": ","})
    assert load_new_rows(Upload("new.csv", b"a;b\n1.234;7\n"), data).X.tolist() == [[1234, 7]]


@pytest.mark.parametrize("form", ["file", "frame", "dataset"])
def test_one_hot_columns_are_the_datas(load, form):
    data = load(animals(30, 0, 0), categorical="one_hot", standardize=False)
    new = animals(4, 1, 0).assign(island=["c", "c", "z", "b"])
    source = {"file": upload(new), "frame": new, "dataset": load(new, categorical="one_hot")}[form]
    found = load_new_rows(source, data)
    assert history_of(data).encoder.feature_names[3:] == ("island=a", "island=b", "island=c")
    assert found.X[:, 3:].tolist() == [[0, 0, 1], [0, 0, 1], [0, 0, 0], [0, 1, 0]]
    assert "island=z" in " ".join(found.notes)


def test_the_row_limit_does_not_apply_and_dropped_rows_are_noted(load):
    data, new = load(animals(60, 0, 0), rows=10, standardize=False), animals(30, 1, 0)
    new.loc[2, "mass"], new.loc[4, "label"] = np.nan, None
    found = load_new_rows(upload(new), data)
    assert_allclose(found.X, new.dropna()[NUMBERS])
    assert sum("dropped" in note for note in found.notes) == 2
    assert list(load_new_rows(upload(new), data, keep_unlabelled=True).labels[2:5]) == ["y", "", "y"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (upload(animals(9, 1, 0).drop(columns="depth")), "lack ‘depth’"),
        (upload(animals(9, 1, 0).assign(age=0.5)), "have ‘age’"),
        (upload(animals(9, 1, 0).assign(depth="deep")), "holds words"),
        (animals(9, 1, 0).rename(columns={"depth": "age"}), "lack ‘depth’, and have ‘age’"),
        (Dataset(animals(9, 1, 0)[["mass", "depth"]]), "lack ‘length’"),
        (np.ones((4, 2)), "2 features, and the data has 3"),
        (np.ones((0, 3)), "empty"),
        (np.full((1, 3), np.nan), "missing"),
        (["some words"], "documents"),
        ("absent.csv", "no file"),
    ],
)
def test_rows_that_do_not_match_are_refused(load, source, message):
    with pytest.raises(DrCoreError, match=message):
        load_new_rows(source, load(animals(30, 0, 0)))


def test_documents(load):
    texts = [f"this is document number {number} of many" for number in range(8)]
    data = load(pd.DataFrame({"body": texts, "label": np.resize(["1", "b"], 8)}))
    found = load_new_rows(Upload("new.csv", b"label,body\n1,short\n"), data)
    assert (found.X, list(found.labels)) == (("short",), ["1"])
    assert tuple(texts) == load_new_rows(Upload("new.txt", "\n".join(texts).encode()), data).X
    assert (texts[0],) == load_new_rows(Upload("new.txt", texts[0].encode()), data).X
    assert load_new_rows(["one"], data).X == ("one",)
    for source in (np.ones((3, 2)), upload(animals(5, 0)[NUMBERS])):
        with pytest.raises(DrCoreError, match="The data is documents"):
            load_new_rows(source, data)


def test_built_in_data_takes_raw_values_by_position(tmp_path):
    wine, raw = load_dataset("wine"), load_dataset("wine", standardize=False)
    np.save(tmp_path / "new.npy", raw.X[:3])
    for source in (tmp_path / "new.npy", upload(pd.DataFrame(raw.X[:3]).add_prefix("f")), raw.X[:3]):
        assert_array_equal(load_new_rows(source, wine).X, wine.X[:3])
    assert_allclose(load_new_rows(wine, raw).X, raw.X)
    assert_array_equal(load_new_rows(load_wine(as_frame=True).frame.iloc[:, ::-1], wine).X, wine.X)


def test_a_frame_is_matched_by_name_and_a_sparse_matrix_stays_sparse():
    table = animals(20, 0, 0).set_index("id")
    data = Dataset(table[NUMBERS], table["label"])
    found = load_new_rows(upload(table[["label", *NUMBERS[::-1]]]), data)
    assert_allclose(found.X, data.X)
    assert list(found.labels) == list(data.labels)
    assert list(history_of(subset(data, np.array([3, 5]))).row_ids) == ["0003", "0005"]
    assert sparse.issparse(load_new_rows(np.eye(3), Dataset(sparse.eye(3))).X)


@pytest.mark.parametrize("is_separate", [False, True])
def test_a_split_is_prepared_from_its_fitted_rows_alone(load, is_separate):
    old, other = animals(80, 0), animals(80, 1)
    data, rows, held_out = load(old, **OPTIONS), np.arange(50), np.arange(50, 80)
    new = load_new_rows(upload(other), data) if is_separate else data
    fitted, placed = prepare_split(data, rows, new, held_out)
    assert fitted.fingerprint == subset(data, rows).fingerprint
    expected = oracle(old.iloc[rows], (other if is_separate else old).iloc[held_out])
    assert_allclose(placed.X, expected, atol=1e-11)
    assert_allclose(
        load_new_rows(other.iloc[held_out], fitted).X, oracle(old.iloc[rows], other.iloc[held_out]), atol=1e-11
    )


def test_a_split_of_texts_or_plain_values_is_just_those_rows():
    texts, table = Dataset(["a", "b", "c"], [0, 1, 2]), Dataset(sparse.eye(3))
    placed = prepare_split(texts, np.arange(2), texts, np.array([2]))[1]
    assert (placed.X, list(placed.labels)) == (("c",), [2])
    assert prepare_split(table, np.arange(2), table, np.array([2]))[1].X.toarray().tolist() == [[0, 0, 1]]


def test_undoing_the_scaling_gives_zeros_back_exactly():
    raw = load_dataset("digits", rows=200)
    assert_array_equal(load_new_rows(load_dataset("digits", rows=200, standardize=True), raw).X == 0, raw.X == 0)


def test_preprocessing_is_bit_for_bit_the_formula_that_stored_scores_are_keyed_on(load):
    table = animals(300, 0)
    read = load(table, missing="impute", standardize=False)
    filled = np.asfortranarray(read.X)
    assert_allclose(filled, table[NUMBERS].fillna(table[NUMBERS].median()))
    assert_array_equal(load(table, **OPTIONS).X, (filled - filled.mean(axis=0)) / filled.std(axis=0))
    raw = load_dataset("wine", standardize=False).X
    assert_array_equal(load_dataset("wine").X, (raw - raw.mean(axis=0)) / raw.std(axis=0))
