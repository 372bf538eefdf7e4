"""The defaults that follow the data, through the public interface alone."""

import json
import threading
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse
from sklearn import datasets
from sklearn.decomposition import NMF, PCA
from sklearn.preprocessing import StandardScaler, normalize

import dr_core
from dr_core import Dataset, DrCoreError, load_dataset
from tests.support import CASES, ROOT, compare_curves, has_note

WINE, CANCER = datasets.load_wine(as_frame=True).data, datasets.load_breast_cancer(as_frame=True).data
COUNTS = np.random.default_rng(0).poisson(np.outer(np.geomspace(1, 9, 80), np.geomspace(0.2, 6, 12))).astype(float)


def saved(tmp_path, table, name="table.csv", **how):
    pd.DataFrame(table).rename(columns=str).to_csv(path := tmp_path / name, index=False, **how)
    return path


def opening(result):
    """The verdict and the line under it."""
    return " ".join(result.summary().split("\n\n")[0].split())


def options_of(result):
    return result.to_dict()["data"]["source"]["options"]


def originals_seen(data, **options):
    """The rows that a measure is given, for all rows and then for each half."""
    seen = []
    dr_core.compare(data, "pca", "truncate", lambda X, Y: seen.append(X) or 0.5, [2], jobs=1, **options)
    return [X.toarray() if sparse.issparse(X) else np.array(X) for X in seen]


def log_counts(counts, fitted=None):
    median = np.median((counts if fitted is None else fitted).sum(axis=1))
    return np.log1p(counts / counts.sum(axis=1, keepdims=True) * median)


def write_arff(table, path):
    attributes = "".join(f"@attribute a{at} numeric\n" for at in range(table.shape[1]))
    path.write_text(f"@relation wine\n{attributes}@data\n{table.to_csv(index=False, header=False)}")


WRITERS = {
    "named.csv": lambda table, path: table.to_csv(path, index=False),
    "nameless.data": lambda table, path: table.to_csv(path, index=False, header=False, sep=" "),
    "wine.xlsx": lambda table, path: table.to_excel(path, index=False),
    "wine.parquet": lambda table, path: table.to_parquet(path),
    "wine.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "wine.arff": write_arff,
}


@pytest.mark.parametrize("name", WRITERS)
def test_mixed_units_are_standardised_in_every_format(tmp_path, name):
    WRITERS[name](WINE, path := tmp_path / name)
    assert_allclose(load_dataset(path).X, StandardScaler().fit_transform(WINE), atol=1e-9)
    assert_allclose(load_dataset(path, standardize=False).X, WINE)


def tables(seed):
    """Tables whose columns differ widely in spread: first those in mixed units, and then those in one unit."""
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, (200, 1)), rng.lognormal(10, 0.5, (200, 1)).round()
    words = rng.poisson(rng.lognormal(0, 0.5, (200, 1)) * 60 / np.arange(1, 61))
    bands = np.arange(120)
    peaks = np.exp(-(((bands - np.array([[20], [55], [90]])) / 4) ** 2))
    vectors = rng.normal(size=(200, 96)) * np.r_[1, 8, np.ones(94)] + rng.normal(size=96) / 2
    components = PCA(12).fit_transform(CANCER)
    mixed = {
        "two columns": np.hstack([age, income]),
        "whole numbers": np.hstack([age, income, rng.poisson(1, (200, 5))]),
        "one large column": np.hstack([rng.normal(size=(200, 40)), income]),
        "two small columns": rng.normal(5, 1, (200, 10)) * np.r_[np.full(4, 900), 0.1, 0.1, np.full(4, 700)],
        "centred": rng.normal(size=(200, 4)) * [1000, 50, 1, 0.1],
        "breast cancer": CANCER.to_numpy()[seed::3],
    }
    return mixed, {
        "pixels": datasets.load_digits().data[seed::9] / 16,
        "spectra": rng.gamma(2, 1, (200, 3)) @ peaks + rng.normal(1, 0.01, (200, 120)),
        "components": components,
        "few components": PCA(3).fit_transform(WINE),
        "components of some rows": components[seed::2],
        "word counts": words,
        "few word counts": words[:, 5::4],
        "word weights": normalize(words),
        "vectors": vectors,
        "unit vectors": normalize(vectors * np.r_[1, 4, np.ones(94)]),
    }


@pytest.mark.parametrize("seed", range(2))
def test_only_tables_in_mixed_units_are_standardised(seed):
    mixed, others = tables(seed)
    found = {name: np.allclose(load_dataset(pd.DataFrame(X)).X.std(axis=0), 1) for name, X in (mixed | others).items()}
    assert [name for name in found if found[name]] == list(mixed)


def test_columns_named_as_wavelengths_share_a_unit():
    table = CANCER.set_axis([f"{400 + 2 * at} nm" for at in range(30)], axis=1)
    assert_array_equal(load_dataset(table).X, table)


def test_a_file_and_a_dataframe_score_as_the_built_in_copy_does(tmp_path):
    builtin, file, frame = (
        compare_curves(data, "pca", "ica", dims=[2]) for data in ("wine", saved(tmp_path, WINE), WINE)
    )
    for result in (file, frame):
        assert_allclose(result.scores, builtin.scores)
        assert "standardised" in opening(result)
    assert options_of(file) == {"standardize": True}
    assert_array_equal(load_dataset(WINE, standardize=False).X, WINE)


def test_a_dataframe_keeps_its_index_and_its_last_column():
    table = WINE.assign(casks=np.resize([1, 2], 178)).rename(index="w{}".format)
    assert load_dataset(table).n_features == 14
    assert set(dr_core.compare_rows(table, "pca", "truncate", dim=2).index) == set(table.index)


def test_an_array_is_never_rescaled_and_its_deciding_columns_are_named(tmp_path):
    np.save(path := tmp_path / "wine.npy", WINE)
    assert_array_equal(load_dataset(path, ignore=[1]).X, WINE.iloc[:, 1:])
    for data, name in ((WINE.to_numpy(), "column 13"), (path, "column 13"), (Dataset(WINE), "proline")):
        assert f"decided by {name} " in opening(compare_curves(data, "pca", "truncate", dims=[2]))
    assert "decided" not in opening(compare_curves("iris", "pca", "truncate", dims=[2]))


def test_an_embedding_in_a_file_is_not_standardised(tmp_path):
    points = WINE[["alcohol", "proline"]] + 0.5
    result = compare_curves("wine", saved(tmp_path, points), points.to_numpy())
    assert result.scores.iloc[0, 0] == result.scores.iloc[0, 1]


@pytest.mark.parametrize("options", [{"confirm": False}, {"splits": 5}, {"splits": 5, "holdout": 0.3}])
def test_nmf_gets_standardised_data_scaled_but_not_centred(monkeypatch, options):
    fitted, fit_transform = [], NMF.fit_transform
    monkeypatch.setattr(NMF, "fit_transform", lambda self, X, y=None: fitted.append(X) or fit_transform(self, X))
    result = dr_core.compare("wine", "pca", "nmf:max_iter=5", dims=[2], jobs=1, cache=False, **options)
    assert has_note(result, "NMF", "not centred")
    assert len(fitted) == (11 if "splits" in options else 1)
    assert not result.scores.isna().any(axis=None)
    for X in fitted:
        assert_allclose(X.std(axis=0), 1)
        # Each row is a row of the raw table, with one factor for each column.
        assert_allclose(X.mean(axis=0), WINE.mean() / WINE.std(), rtol=0.4)
    if "holdout" not in options:
        assert any(X.shape == WINE.shape and np.allclose(X, WINE / WINE.std(ddof=0)) for X in fitted)


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
def test_the_nmf_estimator_scales_without_centring():
    scaled = WINE / WINE.std(ddof=0)
    ours, plain = (dr_core.make_reducer("nmf", 1, standardize=flag) for flag in (True, False))
    assert_allclose(ours.fit(WINE).transform(WINE[:5]), plain.fit(scaled).transform(scaled[:5]), rtol=1e-6)


def test_nmf_is_still_refused_where_the_raw_values_are_negative():
    with pytest.raises(DrCoreError, match="negative"):
        compare_curves(WINE - 1, "pca", "nmf", dims=[2])


@pytest.fixture
def tenx(tmp_path):
    io.mmwrite(tmp_path / "matrix.mtx", sparse.coo_matrix(COUNTS.T))
    (tmp_path / "barcodes.tsv").write_text("".join(f"cell{row}\n" for row in range(len(COUNTS))))
    return tmp_path


def test_10x_counts_are_normalised_and_stay_sparse(tenx):
    assert_allclose(load_dataset(tenx).X.toarray(), log_counts(COUNTS))
    assert_array_equal(load_dataset(tenx, normalize=False).X.toarray(), COUNTS)
    result = compare_curves(tenx, "pca", "truncate", dims=[2])
    assert options_of(result) == {"normalize": True}
    assert "counts normalised" in opening(result)


def test_only_the_counts_of_an_anndata_are_normalised():
    anndata = pytest.importorskip("anndata")
    counts = np.vstack([COUNTS, np.zeros(12)])
    cells = anndata.AnnData(counts, layers={"log": np.log1p(counts)}, obsm={"grid": counts[:, :3]})
    assert_allclose(load_dataset(cells).X, np.vstack([log_counts(COUNTS), np.zeros(12)]))
    ones = np.minimum(COUNTS, 1)
    assert_allclose(load_dataset(anndata.AnnData(ones)).X, log_counts(ones))
    assert_array_equal(load_dataset(cells, layer="log").X, np.log1p(counts))
    assert_array_equal(load_dataset(cells, obsm="grid").X, counts[:, :3])


def test_a_half_is_normalised_to_its_own_median(tenx):
    shares = COUNTS / COUNTS.sum(axis=1, keepdims=True)
    halves = [X for X in originals_seen(tenx, splits=5) if len(X) < len(COUNTS)]
    assert halves
    for X in halves:
        rows = [np.abs(shares - row / row.sum()).sum(axis=1).argmin() for row in np.expm1(X)]
        assert_allclose(X, log_counts(COUNTS[rows]))


@pytest.mark.parametrize("standardize", [False, True])
def test_new_rows_are_normalised_to_the_median_of_the_fitted_rows(standardize):
    old, new = COUNTS[:50], COUNTS[50:]
    data = load_dataset(pd.DataFrame(old), normalize=True, standardize=standardize)
    scaler = StandardScaler(with_mean=standardize, with_std=standardize).fit(log_counts(old))
    for given in (new, load_dataset(pd.DataFrame(new), normalize=True)):
        seen = originals_seen(data, holdout=given, confirm=False)
        assert_allclose(seen[0], scaler.transform(log_counts(new, old)), atol=1e-12)


def test_held_out_rows_are_normalised_to_the_median_of_the_others(tenx):
    X = originals_seen(tenx, holdout=0.25, confirm=False)[0]
    shares = COUNTS / COUNTS.sum(axis=1, keepdims=True)
    rows = [np.abs(shares - row / row.sum()).sum(axis=1).argmin() for row in np.expm1(X)]
    assert_allclose(X, log_counts(COUNTS[rows], np.delete(COUNTS, rows, axis=0)))


def test_counts_in_a_table_are_named_and_left_until_asked():
    path = CASES / "raw_counts.csv"
    raw = load_dataset(path).X
    assert_array_equal(raw, raw.round())
    assert_allclose(load_dataset(path, normalize=True).X, log_counts(raw))
    ratings = np.random.default_rng(0).integers(0, 5, (40, 8))
    for data, are_counts in ((path, True), (ratings, False), (load_dataset("digits", rows=100), False)):
        assert ("raw counts" in opening(compare_curves(data, "pca", "truncate", dims=[2]))) == are_counts


def test_only_counts_can_be_normalised():
    for path in (CASES / "gauss_40x30.csv", CASES / "text_small.csv"):
        with pytest.raises(DrCoreError, match="Only counts"):
            load_dataset(path, normalize=True)


def test_new_rows_on_another_scale_are_named_under_the_verdict():
    old, new, counts = WINE[::2], WINE[1::2], pd.DataFrame(COUNTS[::2])
    for data, rows, differs in (
        (old, new, False),
        (old, new / 1000, True),
        (old, new.assign(hue=new["hue"] * 100), True),
        (load_dataset(counts, normalize=True), COUNTS[1::2] * 10, False),
        (load_dataset(counts, normalize=True), log_counts(COUNTS[1::2]), True),
        (counts, log_counts(COUNTS[1::2]), True),
    ):
        result = compare_curves(data, "pca", "truncate", dims=[2], holdout=rows)
        assert ("another scale" in opening(result)) == differs


TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
PEOPLE, KINDS = np.arange(60) // 3, np.resize(["ill", "well"], 60)


@pytest.mark.parametrize("name", ["donor", "Patient ID", "subjectId", "sample_id"])
@pytest.mark.parametrize("people", [PEOPLE, np.char.add("p", PEOPLE.astype(str))])
def test_a_column_of_donors_becomes_the_groups(tmp_path, name, people):
    path = saved(tmp_path, TABLE.assign(**{name: people}, kind=KINDS))
    data = load_dataset(path)
    assert (list(data.group_by), list(data.labels), data.n_features) == (list(people), list(KINDS), 3)
    assert load_dataset(path, group_by=False).group_by is None


def test_donors_are_found_in_obs_and_in_a_file_of_labels(tmp_path):
    about = pd.DataFrame({"donor": [f"d{person}" for person in PEOPLE], "kind": KINDS})
    data = load_dataset(saved(tmp_path, TABLE), labels_from=saved(tmp_path, about, "about.csv"))
    assert (list(data.group_by), list(data.labels)) == (list(about["donor"]), list(KINDS))
    cells = pytest.importorskip("anndata").AnnData(TABLE.to_numpy(), about.rename(index=str))
    assert list(load_dataset(cells).group_by) == list(about["donor"])


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"donor": np.resize(["x", "y", "z"], 60)}, {}),  # the only candidate for the label
        ({"donor": PEOPLE, "kind": KINDS}, {"label": "donor"}),
        ({"donor": PEOPLE, "kind": KINDS}, {"ignore": "donor"}),
        ({"patient_id": np.arange(60), "kind": KINDS}, {}),
        ({"patient": np.random.default_rng(0).poisson(1, 60), "kind": KINDS}, {}),  # a word's count
        ({"subject": np.arange(60) // 30, "kind": KINDS}, {}),  # whether a word occurs
    ],
)
def test_other_columns_do_not_become_the_groups(tmp_path, columns, options):
    assert load_dataset(saved(tmp_path, TABLE.assign(**columns)), **options).group_by is None


def test_too_few_groups_are_named_in_the_first_line_with_the_way_out(tmp_path):
    result = dr_core.compare(saved(tmp_path, TABLE.assign(donor=PEOPLE % 3, kind=KINDS)), "pca", "truncate", dims=[2])
    assert result.confirmation is None
    assert options_of(result) == {"group_by": "donor"}
    assert "choose no group column" in opening(result)
    assert "3 groups of donor" in opening(result)


def test_a_result_of_version_1_means_that_its_file_was_used_as_it_was(tmp_path):
    old = json.loads((ROOT / "tests" / "data" / "saved" / "extreme_value_v1.json").read_text())
    for given in ({}, {"standardize": True, "group_by": "donor"}):
        old["data"]["source"]["options"] = given
        (path := tmp_path / "old.json").write_text(json.dumps(old))
        expected = {"standardize": False, "normalize": False, "group_by": False} | given
        assert options_of(dr_core.load_result(path)) == expected


@pytest.mark.parametrize("wrap", [lambda words: pd.array(words, "string"), pd.Categorical, pd.Index, pa.array])
def test_string_arrays_serve_as_texts_labels_and_groups(wrap):
    words = ["red fox", "blue jay", "red fox"]
    data = Dataset(wrap(words), wrap(words), group_by=wrap(words))
    assert list(data.X) == list(data.labels) == list(data.group_by) == words


def test_an_h5ad_is_read_without_its_uns_and_other_threads_keep_their_warnings(tmp_path, monkeypatch):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    anndata.AnnData(TABLE.to_numpy()).write_h5ad(path := tmp_path / "cells.h5ad")
    with h5py.File(path, "r+") as file:
        file["uns"].create_dataset("base", data=0).attrs.update({"encoding-type": "new", "encoding-version": "9"})
    read, before = anndata.read_h5ad, path.read_bytes()

    def read_while_another_thread_warns(file):
        (thread := threading.Thread(target=warnings.warn, args=["elsewhere"])).start()
        thread.join()
        return read(file)

    monkeypatch.setattr(anndata, "read_h5ad", read_while_another_thread_warns)
    with pytest.warns(UserWarning, match="elsewhere"):
        assert_array_equal(load_dataset(path).X, TABLE)
    assert path.read_bytes() == before
