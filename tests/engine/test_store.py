import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from dr_core import Cancelled, Dataset, compare, load_dataset, rank
from dr_core.engine import keys as store_keys
from dr_core.engine import store as store_module
from dr_core.engine.store import ScoreStore
from dr_core.errors import DrCoreWarning
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from tests.support import ROOT, case, outcome_of, stored_count

pytestmark = pytest.mark.usefixtures("store")
REQUEST = {"a": "pca", "b": "random_projection", "measure": "trustworthiness", "dims": "2:6", "confirm": False}


def run(data, **changes):
    """The result, and how many embeddings came from the store."""
    seen = []
    return compare(data, **REQUEST | changes, progress=seen.append), seen[-1].reused


@pytest.fixture
def expected(wine):
    return outcome_of(compare(wine, **REQUEST, cache=False))


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


def test_a_second_run_fits_nothing(wine, monkeypatch):
    options = {"b": "isomap:n_neighbors=2", "confirm": True, "baselines": True, "robustness": True}
    first, _ = run(wine, **options)
    monkeypatch.setattr("dr_core.engine.running.fit", lambda *_: pytest.fail("fitted"))
    assert any("connected components" in each for each in first.notes)
    assert run(wine, **options)[0].to_dict() == first.to_dict()


def test_a_cancelled_run_resumes(wine, expected):
    seen = []
    with pytest.raises(Cancelled):
        compare(wine, **REQUEST, progress=seen.append, cancel=lambda: seen[-1].done == 3)
    result, reused = run(wine)
    assert (outcome_of(result), reused) == (expected, 3)


def test_a_cancelled_ranking_counts_all_its_data_sets(wine, digits):
    seen, three = [], ["pca", "random_projection", "kernel_pca"]
    with pytest.raises(Cancelled, match="8 of 12"):
        rank([wine, digits], three, dims=[2, 3], progress=seen.append, cancel=lambda: seen[-1].done == 8)
    rank([wine, digits], three, dims=[2, 3], progress=seen.append)
    assert seen[-1].reused == 8


def test_a_widened_range_computes_only_what_is_new(wine):
    run(wine)
    result, reused = run(wine, dims="2:9")
    assert reused == 10
    np.testing.assert_allclose(result.scores, run(wine, dims="2:9", cache=False)[0].scores, atol=1e-12)


@pytest.mark.parametrize("key", ["pca", "kernel_pca", "isomap:n_neighbors=12"])
def test_tied_eigenvalues_are_not_reused_at_another_width(wine, key):
    one_hot = Dataset(sparse.csr_matrix(np.eye(4)[list(product(range(4), repeat=4))].reshape(256, 16)))
    for data, n_reused in ((one_hot, 3), (Dataset(sparse.csr_matrix(wine.X)), 5)):
        run(data, a=key, dims="2:4")
        assert run(data, a=key, dims="2:4")[1] == 6
        result, reused = run(data, a=key, dims="2:8")
        assert reused == n_reused
        np.testing.assert_allclose(result.scores, run(data, a=key, dims="2:8", cache=False)[0].scores, atol=1e-12)


def test_an_approximate_fit_is_reused_only_at_its_own_width(wine):
    run(wine, a="lsa", dims="3:6")
    assert run(wine, a="lsa", dims="2:6")[1] == 8
    assert run(wine, a="lsa", dims="2:7")[1] == 5


def test_a_ranking_reuses_a_comparisons_scores(wine):
    run(wine)
    seen = []
    rank(wine, ["isomap", "random_projection", "pca"], dims="2:6", confirm=False, progress=seen.append)
    assert (seen[-1].reused, seen[-1].done, seen[-1].total) == (10, 15, 15)


@pytest.mark.parametrize(
    ("changes", "n_reused"),
    [
        ({"alpha": 0.01, "measure": "trustworthiness:k=12"}, 10),
        ({"a": "random_projection", "b": "pca"}, 10),
        ({"a": "random_projection"}, 5),
        ({"a": "isomap"}, 5),
        ({"a": PCA()}, 5),
        ({"seed": 1}, 0),
        ({"measure": "trustworthiness:k=5"}, 0),
        ({"measure": lambda X, Y: 0.5}, 0),
        ({"score_rows": 100}, 0),
        ({"cache": False}, 0),
    ],
)
def test_only_what_decides_a_score_is_in_its_key(wine, changes, n_reused):
    run(wine)
    assert run(wine, **changes)[1] == n_reused


def test_a_users_own_code_is_never_stored(wine, store):
    run(wine, a=PCA(), b=PCA(whiten=True))
    run(wine, measure=lambda X, Y: 0.5)
    assert stored_count(store) == 0


def test_one_changed_value_label_or_embedding_is_new_content(wine):
    values, labels = wine.X.copy(), wine.labels.copy()
    run(Dataset(values, labels), a={2: values[:, :2]}, dims=[2])
    assert run(Dataset(values, labels, name="renamed"), a={2: values[:, :2]}, dims=[2])[1] == 2
    assert run(Dataset(values, labels), a={2: values[:, 1:3]}, dims=[2])[1] == 1
    labels[90] = labels[0]
    assert run(Dataset(values, labels), dims=[2])[1] == 0
    values[90, 7] = np.nextafter(values[90, 7], 9)
    assert run(Dataset(values, wine.labels), dims=[2])[1] == 0


def test_a_new_revision_or_library_retires_scores(wine, monkeypatch):
    run(wine)
    versions = store_keys.library_versions()
    monkeypatch.setattr(store_keys, "library_versions", lambda: versions | {"dr-core": "99"})
    assert run(wine)[1] == 10
    monkeypatch.setitem(REDUCERS, "pca", replace(REDUCERS["pca"], revision=99))
    assert run(wine)[1] == 5
    monkeypatch.setitem(MEASURES, "trustworthiness", replace(MEASURES["trustworthiness"], revision=99))
    assert run(wine)[1] == 0
    monkeypatch.setattr(store_keys, "library_versions", lambda: versions | {"scipy": "99"})
    assert run(wine)[1] == 0


def test_a_failure_is_tried_again(wine, expected, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(REDUCERS, "pca", replace(REDUCERS["pca"], build=lambda n_components, seed: 1 / 0))
        assert run(wine)[0].test.n_missing == 5
    assert outcome_of(run(wine)[0]) == expected


def test_a_store_of_format_1_is_still_read(store, monkeypatch):
    shutil.copy(ROOT / "tests" / "data" / "saved" / store.name, store)
    monkeypatch.setattr(store_keys, "library_versions", lambda: {"dr-core": "", "python": ""})
    result, reused = run(case("gauss_40x30"))
    assert reused == 10
    np.testing.assert_allclose(result.scores, run(case("gauss_40x30"), cache=False)[0].scores)


def test_the_halves_that_an_earlier_release_stored_are_reused(wine, store, monkeypatch):
    shutil.copy(ROOT / "tests" / "data" / "saved" / "scores-v1-halves.sqlite", store)
    monkeypatch.setattr(store_keys, "library_versions", lambda: {"dr-core": "", "python": ""})
    options = {"dims": [2, 3], "confirm": True, "splits": 5}
    result, reused = run(wine, **options)
    assert reused == 11 * result.scores.size
    np.testing.assert_allclose(result.curves.halves, run(wine, **options, cache=False)[0].curves.halves)
    assert run(wine, dims=[2, 3], confirm=True)[1] >= 5 * result.scores.size


def test_an_altered_score_is_computed_again(wine, expected, store):
    run(wine)
    execute(store, "UPDATE scores SET outcome = replace(outcome, '[0.9', '[0.1')")
    result, reused = run(wine)
    assert reused < 10
    assert outcome_of(result) == expected


@pytest.mark.parametrize("damage", [lambda raw: b"not a database" * 99, lambda raw: raw[:4200]])
def test_a_damaged_store_is_replaced(wine, expected, store, damage):
    run(wine)
    store.write_bytes(damage(store.read_bytes()))
    with pytest.warns(DrCoreWarning, match="was damaged"):
        assert outcome_of(run(wine)[0]) == expected
    assert run(wine)[1] == 10


@pytest.mark.filterwarnings("ignore::dr_core.errors.DrCoreWarning")
def test_no_flipped_bytes_give_a_wrong_score(wine, store):
    run(wine)
    with closing(sqlite3.connect(store)) as database:
        keys = [key for (key,) in database.execute("SELECT key FROM scores")]
    truth, whole, rng = ScoreStore(store.parent).read(keys), store.read_bytes(), np.random.default_rng(0)
    assert len(truth) == 10
    for _ in range(300):
        raw = np.frombuffer(whole, np.uint8).copy()
        raw[rng.choice(np.flatnonzero(raw), 3)] = rng.integers(0, 256, 3)
        store.write_bytes(raw.tobytes())
        opened = ScoreStore(store.parent)
        assert opened.read(keys).items() <= truth.items()
        opened.write(truth)


@pytest.mark.parametrize("pragma", ["query_only = ON", "max_page_count = 1"], ids=["read-only", "full"])
def test_a_store_that_takes_no_more_is_still_read(wine, store, monkeypatch, pragma):
    run(wine)
    connect = sqlite3.connect

    def limited(*arguments, **named):
        database = connect(*arguments, **named)
        database.execute(f"PRAGMA {pragma}")
        return database

    monkeypatch.setattr(sqlite3, "connect", limited)
    with pytest.warns(DrCoreWarning, match="cannot be kept") as warned:
        result, reused = run(wine, confirm=True)
    assert (len(warned), reused) == (1, 10)
    assert outcome_of(result) == outcome_of(run(wine, confirm=True, cache=False)[0])


def test_a_folder_that_cannot_exist(wine, expected, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DR_CORE_CACHE", str(tmp_path / "file" / "store"))
    with pytest.warns(DrCoreWarning, match="Set DR_CORE_CACHE"):
        assert outcome_of(run(wine)[0]) == expected


def test_the_scores_used_longest_ago_make_way(wine, store, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_SCORES", 20)
    monkeypatch.setattr(store_module, "_WRITES_BETWEEN_TRIMS", 1)
    assert [run(wine, seed=seed)[1] for seed in (0, 1, 0, 2, 0, 1)] == [0, 0, 10, 0, 10, 0]
    assert stored_count(store) == 20


def test_two_processes_share_a_store(store):
    command = [sys.executable, "-m", "dr_core", "compare", "wine", "pca", "random_projection", "--splits=5", "--json"]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    alone = compare(load_dataset("wine"), "pca", "random_projection", confirm=True, splits=5, cache=False)
    for printed, remarks in (each.communicate() for each in both):
        assert json.loads(printed)["half_scores"] == alone.to_dict()["half_scores"]
        assert "dr-core:" not in remarks
    assert stored_count(store) == 11 * alone.scores.size
