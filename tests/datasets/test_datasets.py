import copy
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dr_core import Dataset, DrCoreError, load_dataset, score
from dr_core.datasets.builtin import DATASETS, NEWSGROUPS
from dr_core.datasets.dataset import duplicate_groups, notes_of
from tests.support import CASES, compare_curves


@pytest.mark.parametrize(
    ("key", "shape", "n_classes"),
    [
        ("digits", (1797, 64), 10),
        ("wine", (178, 13), 3),
        ("breast_cancer", (569, 30), 2),
        ("iris", (150, 4), 3),
        ("swiss_roll", (1000, 3), 5),
        ("s_curve", (1000, 3), 5),
    ],
)
def test_builtin_tables(key, shape, n_classes):
    data = load_dataset(key)
    assert (data.X.shape, len(set(data.labels))) == (shape, n_classes)
    assert np.allclose(data.X.std(axis=0), 1) == DATASETS[key].standardize == bool(data.notes)


def test_offline_corpus_does_not_spell_out_its_labels():
    data = load_dataset("scipy_docs")
    assert data.kind == "text"
    assert data.n_rows == len(set(data.X)) > 900
    assert len(set(data.labels)) == 7
    assert not any(f"scipy {label} import" in text for text, label in zip(data.X, data.labels, strict=True))


def test_newsgroups(newsgroups):
    assert (newsgroups.n_rows, tuple(sorted(set(newsgroups.labels)))) == (11_314, NEWSGROUPS)
    few = load_dataset("20newsgroups", groups=["sci.med", "sci.space"], rows=200, strip=True)
    assert (few.n_rows, set(few.labels)) == (200, {"sci.med", "sci.space"})
    assert sum(text.startswith("From:") for text in few.X) < 5
    assert [note.kind for note in notes_of(few)] == ["data", "data", "advice"]


def test_failed_download_points_to_the_offline_corpus(monkeypatch):
    def offline(**_):
        raise URLError("no network")

    monkeypatch.setattr("sklearn.datasets.fetch_20newsgroups", offline)
    with pytest.raises(DrCoreError, match=r"could not be downloaded.*scipy_docs"):
        load_dataset("20newsgroups")


def test_the_hash_sees_every_cell():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 768))
    hashes = {Dataset(values).fingerprint}
    for _ in range(20):
        values[rng.integers(1000), rng.integers(768)] += 1
        hashes.add(Dataset(values).fingerprint)
    assert len(hashes) == 21
    assert Dataset(["ab", "c", "d"]).fingerprint != Dataset(["a", "bc", "d"]).fingerprint
    assert Dataset(np.eye(3), [0, 0, 1]).fingerprint != Dataset(np.eye(3), [0, 1, 1]).fingerprint


def test_values_are_used_as_given_and_copied():
    values = np.arange(12.0).reshape(4, 3)
    datasets = [Dataset(values), Dataset(pd.DataFrame(values)), Dataset(values.tolist())]
    as_sparse = Dataset(sparse.coo_array(values))
    values[0, 0] = 99
    for kept in [each.X for each in datasets] + [as_sparse.X.toarray()]:
        np.testing.assert_array_equal(kept, np.arange(12).reshape(4, 3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, np.nan]] * 3,), "3 missing"),
        (([[1, 2], [3, 4], [5, -1e300]],), r"-1e\+300 in row 3, feature 2"),
        (([1, 2, 3],), "one row per point"),
        (([[1], [2, 3], [4]],), "real numbers"),
        ((np.eye(3) * 1j,), "complex"),
        ((pd.DataFrame({"x": [1, 2, 3], "name": list("abc")}),), "not numbers: name"),
        ((["a", None, "c"],), "Item 1"),
        ((np.eye(3), [1, 2]), "labels have shape"),
        ((np.eye(3), ["a", None, "b"]), "labels are missing"),
        (("digits",), "load_dataset"),
    ],
)
def test_bad_values(arguments, message):
    with pytest.raises(DrCoreError, match=message):
        Dataset(*arguments)


@pytest.mark.parametrize("scale", [1, 1e-300, 1e-170, 1e90, 1e200])
def test_standardising_tells_rounding_from_variation(tmp_path, scale):
    steps = np.random.default_rng(0).integers(0, 100, 50).astype(float)
    dust = np.resize([0.3, 0.1 + 0.2], 50)
    np.save(tmp_path / "x.npy", np.column_stack([dust, 1.7e9 + steps / 1024, steps]) * scale)
    found = load_dataset(tmp_path / "x.npy", standardize=True).X
    expected = (steps - steps.mean()) / steps.std()
    assert not found[:, 0].any()
    np.testing.assert_allclose(found[:, 1], expected, atol=1e-4)
    np.testing.assert_allclose(found[:, 2], expected, atol=1e-12)


@pytest.mark.parametrize(("kind", "value"), [(np.int8, 120), (np.uint8, 200), (np.int16, 30_000), (bool, 1)])
def test_repeated_entries_of_a_small_type_do_not_overflow(tmp_path, kind, value):
    entries = np.full(3, value, kind)
    for matrix in (
        sparse.coo_array((entries, ([0, 0, 1], [0, 0, 1]))),
        sparse.csr_matrix((entries, [0, 0, 1], [0, 2, 3])),
        sparse.csc_matrix((entries, [0, 0, 1], [0, 2, 3])),
    ):
        sparse.save_npz(tmp_path / "x.npz", matrix)
        for data in (Dataset(matrix), load_dataset(tmp_path / "x.npz")):
            assert data.X.toarray().tolist() == [[2 * value, 0], [0, value]]
        assert (matrix.dtype, matrix.nnz) == (kind, 3)


def test_a_saved_int8_matrix_does_not_overflow():
    assert load_dataset(CASES / "int8_repeated_entries.npz").X.max() == 240


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.float16, bool])
def test_small_dense_types_score_as_floats(kind):
    values = np.random.default_rng(0).integers(-120, 120, (40, 6)).clip(0).astype(kind)
    assert score(values, values[:, :2], "stress_raw") == score(
        values.astype(float), values[:, :2].astype(float), "stress_raw"
    )


def shuffle_labels(data):
    data.labels = np.random.default_rng(0).permutation(data.labels)


def replace_values(data):
    data.X = data.X[::-1]


def keep_fewer_rows(data):
    data.X, data.labels = data.X[::2], data.labels[::2]


def edit_in_place(data):
    if sparse.issparse(data.X):
        data.X.data[:] = data.X.data[::-1].copy()
    else:
        data.X.flags.writeable = True
        data.X[:] = data.X[::-1].copy()
        data.X.flags.writeable = False


@pytest.mark.parametrize("change", [shuffle_labels, replace_values, keep_fewer_rows, edit_in_place])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_changed_data_set_gives_its_own_scores(store, wine, change, is_sparse):
    def run(data, **options):
        return compare_curves(data, "pca", "random_projection", "knn_error", [2], **options)

    data = Dataset(sparse.csr_matrix(wine.X), wine.labels) if is_sparse else copy.deepcopy(wine)
    before = run(data)
    change(data)
    after, fresh = run(data), run(Dataset(data.X, data.labels), cache=False)
    assert after.scores.equals(fresh.scores)
    assert not after.scores.equals(before.scores)
    assert after.curves.data.hash != before.curves.data.hash
    assert (after.curves.data.source, after.curves.data.n_rows) == (None, data.X.shape[0])


def test_changes_are_checked():
    data = Dataset(sparse.eye(30), np.arange(30) % 2)
    fingerprint = data.fingerprint
    for name, value, message in (("X", [[np.nan]] * 30, "missing"), ("labels", [0], "shape")):
        with pytest.raises(DrCoreError, match=message):
            setattr(data, name, value)
    assert data.fingerprint == fingerprint
    data.X.data[0] = np.nan
    with pytest.raises(DrCoreError, match="missing"):
        score(data, np.eye(30))
    data.X = np.eye(28)
    with pytest.raises(DrCoreError, match="28 rows but there are 30 labels"):
        score(data, np.eye(28))


def test_an_edit_in_place_is_seen_after_an_assignment_too(tmp_path):
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_matrix(np.random.default_rng(0).poisson(2, (30, 5))))
    data = load_dataset(tmp_path / "x.npz", normalize=True)
    data.X.data *= 2
    data.labels = np.arange(30) % 2
    result = compare_curves(data, "pca", "truncate", dims=[2])
    assert not result.curves.data.is_normalized
    assert result.curves.data.hash == Dataset(data.X, data.labels).fingerprint


def test_equal_rows_are_found_as_pandas_finds_them():
    X = np.random.default_rng(0).integers(-1, 2, (300, 20)) * (np.arange(20) % 7 == 1) * 1.0  # with both signs of zero
    expected = pd.DataFrame(X + 0.0).groupby(list(range(20)), sort=False).ngroup()
    assert duplicate_groups(X).tolist() == expected.tolist()
