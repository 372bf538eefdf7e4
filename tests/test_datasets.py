from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dr_core import Dataset, DrCoreError, load_dataset
from dr_core.datasets.builtin import DATASETS, NEWSGROUPS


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
    assert data.n_rows == len(set(data.X)) > 500
    assert len(set(data.labels)) == 7
    assert not any(f"scipy {label} import" in text for text, label in zip(data.X, data.labels, strict=True))


def test_newsgroups(newsgroups):
    assert (newsgroups.n_rows, tuple(sorted(set(newsgroups.labels)))) == (11_314, NEWSGROUPS)
    few = load_dataset("20newsgroups", groups=["sci.med", "sci.space"], rows=200, strip=True)
    assert (few.n_rows, set(few.labels)) == (200, {"sci.med", "sci.space"})
    assert sum(text.startswith("From:") for text in few.X) < 5
    assert len(few.notes) == 2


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
        (([1, 2, 3],), "a row a point"),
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
