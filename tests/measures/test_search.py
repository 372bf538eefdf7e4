"""The search behind recall, against distances by subtraction."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from sklearn.metrics.pairwise import cosine_distances

from dr_core import DrCoreError, score
from dr_core.engine import plan
from dr_core.measures import measure
from dr_core.measures.search import nearest_rows, nearest_rows_by_width
from tests.support import compare_curves

both_layouts = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])


def first(distances, k):
    return distances.argsort(axis=1, kind="stable")[:, :k]


@both_layouts
@pytest.mark.parametrize("k", [1, 10, 600])
def test_ties_go_by_row_order_even_after_a_rotation(layout, k):
    rows = np.random.default_rng(k).integers(3, size=(1340, 5)).astype(float)
    expected = first(cdist(rows[:40], rows[40:]), k)
    for points in (rows, rows @ ortho_group.rvs(5, random_state=0)):
        np.testing.assert_array_equal(nearest_rows(layout(points[40:]), layout(points[:40]), k, "euclidean"), expected)


@both_layouts
def test_a_row_does_not_find_itself_but_finds_its_duplicates(layout):
    rows = np.random.default_rng(0).integers(6, size=(1100, 3)).astype(float)
    distances = cdist(rows, rows) + np.diag(np.full(len(rows), np.inf))
    found = nearest_rows(layout(rows), layout(rows), 7, "euclidean", np.arange(len(rows)))
    np.testing.assert_array_equal(found, first(distances, 7))


@both_layouts
@pytest.mark.parametrize("case", ["tiny", "huge", "offset", "outlier", "far clusters", "below single precision"])
def test_awkward_values_give_the_exact_neighbours(layout, case):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1230, 6))
    if case == "offset":
        rows += 1e9
    elif case == "outlier":
        rows[[30, 700], 0] = 1e20, -1e30
    elif case == "far clusters":
        rows[::2] += 1e5
    elif case == "below single precision":
        rows = rng.integers(2, size=rows.shape) + 1e-7 * rows
    expected = first(cdist(rows[:30], rows[30:]), 10)
    rows *= {"tiny": 2.0**-700, "huge": 2.0**300}.get(case, 1)
    np.testing.assert_array_equal(nearest_rows(layout(rows[30:]), layout(rows[:30]), 10, "euclidean"), expected)


@both_layouts
@pytest.mark.parametrize("n_columns", [1, 8])
def test_cosine_ignores_lengths_and_gives_zero_rows_no_similarity(layout, n_columns):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1230, n_columns))
    rows[::7] = 0
    expected = first(cosine_distances(rows[:30], rows[30:]).round(12), 700)
    rows *= 10.0 ** rng.integers(-300, 300, size=(len(rows), 1))
    for k in (10, 700):
        np.testing.assert_array_equal(nearest_rows(layout(rows[30:]), layout(rows[:30]), k, "cosine"), expected[:, :k])


def test_without_new_rows_recall_is_the_agreement_rate(wine):
    Y = wine.X[:, :3]
    assert score(wine, Y, "recall").value == pytest.approx(score(wine, Y, "q_nx", k=10).value)
    with pytest.raises(DrCoreError, match="each quantity once"):
        score(wine, Y, "mean:of=recall+q_nx")


def test_a_sweep_searches_the_original_once_and_always_the_whole_base(wine, monkeypatch):
    searches = []

    def spy(base, queries, *rest):
        searches.append((*base.shape, len(queries)))
        return nearest_rows(base, queries, *rest)

    monkeypatch.setattr(measure, "nearest_rows", spy)
    compare_curves(wine, "pca", "truncated_svd", "recall", [2, 3], score_rows=30, jobs=1, cache=False)
    assert sorted(searches) == [(178, dim, 30) for dim in (2, 2, 3, 3, 13)]


@pytest.mark.parametrize("case", ["plain", "ties", "twins", "offset", "tiny first columns", "outlier", "near ties"])
@pytest.mark.parametrize("is_held_out", [True, False])
def test_one_pass_gives_the_exact_neighbours_at_each_width(case, is_held_out):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1400, 20))
    if case == "ties":
        rows = rows.round()
    elif case == "twins":
        rows[700:] = rows[:700]
    elif case == "offset":
        rows[:, 5] += 1e9
    elif case == "tiny first columns":
        rows[:, :3] *= 1e-30
    elif case == "outlier":
        rows[901, 10] = 1e25
    elif case == "near ties":
        rows = np.tile(rows[:200], (7, 1)) + 1e-7 * rows
    widths, own_rows = [1, 3, 8, 19], None if is_held_out else np.arange(0, 1400, 20)
    base, queries = (rows[70:], rows[:70]) if is_held_out else (rows, rows[own_rows])
    for width, found in zip(widths, nearest_rows_by_width(base, queries, 9, widths, own_rows), strict=True):
        distances = cdist(queries[:, :width], base[:, :width])
        if not is_held_out:
            distances[np.arange(70), own_rows] = np.inf
        np.testing.assert_array_equal(found, first(distances, 9))


@pytest.mark.parametrize("holdout", [None, 0.2])
def test_a_nested_reducer_is_searched_once_for_all_dimensions_with_the_same_scores(holdout, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(900, 12))
    widths = []

    def spy(base, *rest):
        widths.append(base.shape[1])
        return nearest_rows(base, *rest)

    def scores():
        options = {"holdout": holdout, "score_rows": 100, "jobs": 1, "cache": False}
        return compare_curves(rows, "pca", "truncate", ["recall", "recall:k=3"], [2, 5, 9], **options).curves.values

    one_by_one = scores()
    monkeypatch.setattr(plan, "_FEWEST_ROWS_TO_SHARE_SEARCH", 0)
    monkeypatch.setattr(measure, "nearest_rows", spy)
    np.testing.assert_array_equal(scores(), one_by_one)
    assert widths == [12, 12]
