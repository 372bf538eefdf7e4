"""Recent fits are reused, and change no result."""

from functools import partial

import cloudpickle
import numpy as np
import pytest
from sklearn.decomposition import PCA

import dr_core
from dr_core import Dataset, compare_rows, load_dataset
from dr_core.engine import fitting
from dr_core.engine.diagnostics import diagnose, recent_fits
from dr_core.engine.planning import plan_for
from dr_core.engine.store import kept_fits
from dr_core.measures.table import MEASURES
from tests.support import compare_curves as compare
from tests.support import has_note, outcome_of

pytestmark = pytest.mark.usefixtures("recent")
SIDES = ("isomap", "random_projection")


def copy_of(value):
    return cloudpickle.loads(cloudpickle.dumps(value))


@pytest.fixture
def fits(monkeypatch):
    """The key of each reducer that is fitted in this process."""
    made, embed = [], fitting.embed

    def counted(data, split, reducer, *rest):
        made.append(reducer.entry.key)
        return embed(data, split, reducer, *rest)

    monkeypatch.setattr(fitting, "embed", counted)
    return made


@pytest.fixture(scope="module")
def small():
    return load_dataset("wine", rows=70)


@pytest.mark.parametrize("options", [{}, {"holdout": 0.4}, {"confirm": True, "splits": 5}, {"baselines": True}])
def test_another_measure_or_k_on_a_copy_of_the_data_refits_nothing(small, fits, options):
    compare = partial(dr_core.compare, confirm=False)
    first = compare(small, *SIDES, "trustworthiness", [2, 3], **options)
    for measure in ("trustworthiness:k=5", "recall"):
        fits.clear()
        again = compare(copy_of(small), *SIDES, measure, [2, 3], **options)
        assert not set(fits) & set(SIDES)
        assert again.to_dict()["fit_seconds"] == first.to_dict()["fit_seconds"]
        assert outcome_of(again) == outcome_of(compare(small, *SIDES, measure, [2, 3], cache=False, **options))


def test_every_measure_scores_the_same_from_kept_work(small):
    measures = [key for key, entry in MEASURES.items() if not entry.members and not entry.needs_groups]
    fresh, _, reused = (compare(small, "pca", "isomap", measures, [2], cache=cache) for cache in (False, True, True))
    assert outcome_of(reused) == outcome_of(fresh)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"holdout": 0.3},
        {"score_rows": 40},
        {"metric": "cosine"},
        {"tune": 2},
        {"b": "isomap:n_neighbors=7"},
    ],
)
def test_a_changed_request_gets_its_own_result(small, change):
    request = {"a": "random_projection", "b": "isomap", "measure": "trustworthiness:k=4", "dims": [2, 3]}
    compare(small, **request)
    request |= change
    np.testing.assert_array_equal(compare(small, **request).scores, compare(small, **request, cache=False).scores)


def test_other_values_and_labels_are_other_data(small):
    for data in (small, Dataset(small.X**3, small.labels), Dataset(small.X, np.roll(small.labels, 9))):
        for measure in ("q_nx", "logistic_cv"):
            kept, fresh = (compare(data, "pca", "lda", measure, [1, 2], cache=cache) for cache in (True, False))
            assert outcome_of(kept) == outcome_of(fresh)


def test_an_overlapping_range_keeps_the_fits_of_single_dimensions(small, fits):
    compare(small, *SIDES, "q_nx", [2, 3, 5])
    fits.clear()
    narrower = compare(small, *SIDES, "continuity", [3, 4])
    assert fits.count("random_projection") == 1
    np.testing.assert_allclose(narrower.scores, compare(small, *SIDES, "continuity", [3, 4], cache=False).scores)


def test_a_wider_fit_does_not_serve_tied_or_approximate_columns(fits):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = Dataset(np.column_stack([np.cos(angles), np.sin(angles), np.zeros(40)]))
    compare(circle, "kernel_pca", "lle", "q_nx", [2, 3])
    fits.clear()
    compare(circle, "kernel_pca", "lle", "q_nx", [1])
    assert sorted(fits) == ["kernel_pca", "lle"]


def test_notes_come_back_with_a_fit(small, fits):
    islands = Dataset(np.vstack([small.X[:30], small.X[30:60] + 100]))
    results = [compare(islands, "pca", "isomap", measure, [1, 2]) for measure in ("q_nx", "continuity")]
    assert len(fits) == 2
    assert all(has_note(result, "Isomap", "connected components") for result in results)


def test_inspect_and_row_scores_refit_nothing_even_in_another_process(small, fits):
    plan = plan_for(small, SIDES, "trustworthiness", [2, 3, 4])
    expected = {dim: diagnose(plan, dim) for dim in (2, 3, 4)}
    kept_fits.cache_clear()
    compare(small, *SIDES, "trustworthiness", [2, 3, 4])
    fits.clear()
    compare_rows(small, *SIDES, dim=3, measure="trustworthiness", dims=[2, 3, 4])
    sent = cloudpickle.dumps([(plan, dim, recent_fits(plan, dim)) for dim in expected])
    kept_fits.cache_clear()
    for arguments in cloudpickle.loads(sent):
        for found, fresh in zip(diagnose(*arguments).embeddings, expected[arguments[1]].embeddings, strict=True):
            np.testing.assert_array_equal(found.coordinates, fresh.coordinates)
            np.testing.assert_array_equal(found.row_scores, fresh.row_scores)
    assert not fits


def test_stepping_through_nested_dimensions_fits_once(small, fits):
    plan = plan_for(small, ["pca", "isomap"], "trustworthiness", [2, 3, 4])
    for dim in (2, 3, 4):
        diagnose(plan, dim, {})
    assert fits == ["pca", "isomap"]


def test_without_the_cache_nothing_is_kept_or_read(small, fits, recent):
    compare(small, "pca", "isomap", "q_nx", [2, 3], cache=False)
    assert not recent
    for cache in (True, False):
        compare(small, "pca", "isomap", "q_nx", [2, 3], cache=cache)
    assert len(fits) == 6


def test_a_users_own_object_is_never_found_by_its_name(small, fits):
    for _ in range(2):
        compare(small, PCA(), "isomap", "q_nx", [2])
    assert len(fits) == 3


def test_a_failed_fit_is_tried_again(small, monkeypatch):
    def out_of_memory(*arguments):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "embed", out_of_memory)
        assert compare(small, *SIDES, "q_nx", [2, 3]).scores.isna().all(axis=None)
    assert compare(small, *SIDES, "q_nx", [2, 3]).scores.notna().all(axis=None)


def test_the_fits_used_longest_ago_make_way(small, fits, monkeypatch):
    monkeypatch.setenv("DR_CORE_MEMORY_MB", "0.25")
    kept_fits.cache_clear()
    for seed in (0, 1, 2, 2, 0):
        compare(small, "pca", "isomap", "q_nx", [2], seed=seed)
    assert len(fits) == 8
    assert 0 < kept_fits().currsize < 0.25e6 / 10
