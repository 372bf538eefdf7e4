"""A sample of queries is scored among all rows, and a row's label is judged by other groups alone."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import mode

from dr_core import Dataset, compare_rows, row_scores, score
from dr_core.choices import Choice
from dr_core.engine.diagnostics import diagnose
from dr_core.engine.plan import ALL_ROWS
from dr_core.engine.planning import plan_for
from dr_core.engine.splits import make_split
from dr_core.measures import space
from dr_core.measures.measure import DISTANCES, Pair, evaluate
from dr_core.measures.neighbourhoods import area_under
from dr_core.measures.space import Space
from dr_core.measures.table import MEASURES
from tests.measures.support import data_for
from tests.support import compare_curves

N = 240
RNG = np.random.default_rng(0)
LABELS, GROUPS = RNG.integers(3, size=N), RNG.integers(12, size=N)
X = RNG.normal(size=(N, 5)) + LABELS[:, None] + RNG.normal(size=(12, 5))[GROUPS]
Y = X[:, :2]
LOCAL = [key for key, entry in MEASURES.items() if entry.subsampled and entry.group != DISTANCES and not entry.members]
# These choose K_max from the queries' own curve.
OF_K_MAX = ["q_local", "q_global", "k_max"]
BY_ROW = [key for key in LOCAL if MEASURES[key].by_row and key not in OF_K_MAX]


@pytest.mark.parametrize("key", BY_ROW)
def test_a_sampled_row_has_the_score_that_it_has_among_all_rows(key):
    data, options = data_for(key, X, LABELS), {"dims": [2], "score_rows": 40}
    sampled = compare_rows(data, "truncate", "pca", key, dim=2, **options)["A"]
    expected = row_scores(data, Y, key)[sampled.index]
    assert len(sampled) == 40
    np.testing.assert_allclose(sampled, expected, atol=1e-9)
    assert compare_curves(data, "truncate", "pca", key, **options).scores.iloc[0, 0] == pytest.approx(expected.mean())


@pytest.mark.parametrize("key", [*(key for key in LOCAL if key not in BY_ROW), "nieqa"])
def test_other_sampled_scores_estimate_the_score_of_all_rows(key):
    def value(queries):
        return evaluate(Choice(MEASURES[key]), Pair(Space(X, queries=queries), Space(Y, queries=queries))).value

    parts = np.sort(np.random.default_rng(1).permutation(N).reshape(3, -1))
    tolerance = 0.03 if key in OF_K_MAX else 0.002
    assert np.mean([value(part) for part in parts]) == pytest.approx(value(None), abs=tolerance)


@pytest.mark.parametrize(("key", "local"), [("q_y:mu=0", "q_nx"), ("nieqa", "nieqa_local")])
def test_the_local_part_of_a_global_measure_looks_among_all_rows(key, local):
    values = compare_curves(X, "truncate", "pca", [key, local], [2], score_rows=120).curves.values.ravel()
    assert sorted(values)[::2] == pytest.approx(sorted(values)[1::2])


def test_tight_families_have_the_same_winner_in_a_sample():
    rng = np.random.default_rng(0)
    families = np.repeat(rng.normal(size=(100, 8)) * [1, 1, 9, 9, 3, 3, 3, 3], 10, axis=0)
    # The first columns tell the families apart exactly. PCA's keep the layout, and blur the families.
    data = families + rng.normal(size=families.shape) * [0.001, 0.001, 1, 1, 0.01, 0.01, 0.01, 0.01]
    whole, sampled = (
        compare_curves(data, "truncate", "pca", "q_nx:k=9", [2], score_rows=rows).scores.iloc[0] for rows in (None, 100)
    )
    assert whole["truncate"] > whole["pca"] + 0.3
    np.testing.assert_allclose(sampled, whole, atol=0.06)


def test_held_out_queries_are_scored_among_all_held_out_rows():
    options = {"dims": [2], "holdout": 0.5, "score_rows": 30}
    held_out = make_split(plan_for(X, ["truncate", "pca"], "q_nx", **options), ALL_ROWS).scored
    sampled = compare_rows(X, "truncate", "pca", "q_nx", dim=2, **options)["A"]
    expected = row_scores(X[held_out], Y[held_out], "q_nx").set_axis(held_out + 1)
    np.testing.assert_allclose(sampled, expected[sampled.index])


def test_inspect_ranks_its_sample_among_all_rows():
    side = diagnose(plan_for(X, ["truncate", "pca"], "auc_r_nx", [2], score_rows=40), 2).embeddings[0]
    assert len(side.r_nx) == N - 2
    assert (1 + area_under(side.r_nx)) / 2 == pytest.approx(side.score)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("groups", [None, GROUPS, np.arange(N) // 200])
@pytest.mark.parametrize("way", ["kept", "sorted", "counted"])
def test_the_ranks_of_queries_are_those_of_exact_distances(way, groups, is_tied, layout, monkeypatch):
    monkeypatch.setattr(space, "ROWS_PER_COUNTED_TARGET", 1 if way == "counted" else N)
    points, queries = X.round() if is_tied else X, np.arange(0, N, 7)
    distances = cdist(points[queries], points)
    own = np.arange(N) if groups is None else groups
    distances[own[queries, None] == own] = np.inf
    order, ranks = distances.argsort(axis=1, kind="stable"), np.array([3, 1, 40, 2, 9])
    found = Space(layout(points), way == "kept", queries=queries, groups=groups)
    np.testing.assert_array_equal(found.neighbours(3), order[:, :3])
    assert (found.ranks_of(order[:, ranks - 1]) == ranks).all()


@pytest.mark.parametrize("n_kept", [0, 1, 30, N])
@pytest.mark.parametrize("digits", [0, 1, 12])
@pytest.mark.parametrize("groups", [None, GROUPS])
def test_squares_kept_from_earlier_embeddings_change_no_rank(groups, digits, n_kept, monkeypatch):
    rng, points, queries = np.random.default_rng(0), (X * 10**digits).round(), np.arange(0, N, 7)
    monkeypatch.setattr(space, "ROWS_PER_COUNTED_TARGET", 1)
    monkeypatch.setattr(space, "MAX_KEPT_RANKS", 0)
    distances, own = cdist(points[queries], points), np.arange(N) if groups is None else groups
    distances[own[queries, None] == own] = np.inf
    order = distances.argsort(axis=1, kind="stable")
    original = Space(points, True, queries=queries, groups=groups, cache_bytes=4 * n_kept * len(queries))
    for reach in (6, 6, 40, 20, N // 2, 31, N // 2):
        ranks = np.array([1 + rng.choice(reach, 4, replace=False) for _ in queries])
        np.testing.assert_array_equal(original.ranks_of(np.take_along_axis(order, ranks - 1, axis=1)), ranks)


def by_other_groups(key):
    """Each row's score, worked out on the rows of the other groups."""
    for row in range(N):
        others = GROUPS[row] != GROUPS
        labels, n, k = LABELS[others], others.sum() + 1, 12
        before, after = (cdist(points[[row]], points[others])[0].argsort().argsort() + 1 for points in (X, Y))
        is_same, worst = labels == LABELS[row], k * (2 * n - 3 * k - 1) / 2
        centroids = [Y[others][labels == label].mean(axis=0) for label in range(3)]
        yield {
            "knn_error": mode(labels[after <= 5]).mode == LABELS[row],
            "neighborhood_hit": is_same[after <= k].mean(),
            "ca_trustworthiness": 1 - (before - k)[(after <= k) & (before > k) & ~is_same].sum() / worst,
            "ca_continuity": 1 - (after - k)[(before <= k) & (after > k) & is_same].sum() / worst,
            "distance_consistency": cdist(Y[[row]], centroids).argmin() == LABELS[row],
        }[key]


@pytest.mark.parametrize(
    "key", ["knn_error", "neighborhood_hit", "ca_trustworthiness", "ca_continuity", "distance_consistency"]
)
def test_a_label_is_judged_by_the_other_groups(key):
    data, expected = Dataset(X, LABELS, group_by=GROUPS), np.array([*by_other_groups(key)], float)
    np.testing.assert_allclose(row_scores(data, Y, key, LABELS), expected)
    for side in ("truncate", {2: Y}):
        sampled = compare_rows(data, side, "pca", key, [2], dim=2, score_rows=40)["A"]
        np.testing.assert_allclose(sampled, expected[sampled.index - 1])


def test_held_out_rows_do_not_count_their_own_group_as_hits():
    data, options = Dataset(X, LABELS, group_by=GROUPS), {"dims": [2], "holdout": 0.5}
    rows = make_split(plan_for(data, ["truncate", "pca"], "neighborhood_hit", **options), ALL_ROWS).scored
    distances = np.where(GROUPS[rows, None] == GROUPS[rows], np.inf, cdist(Y[rows], Y[rows]))
    expected = np.mean(LABELS[rows][distances.argsort(axis=1)[:, :12]] == LABELS[rows, None])
    found = compare_curves(data, "truncate", "pca", "neighborhood_hit", **options).scores.iloc[0, 0]
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_classes_that_only_their_own_groups_tell_apart_are_not_apart(layout):
    # Each group has an axis of its own, which no other group's centroid can use. One column holds the class.
    labels = GROUPS % 2
    fingerprints, truth = np.eye(12)[GROUPS], labels[:, None] + 0.01 * X[:, :1]
    data = Dataset(layout(truth), labels, group_by=GROUPS)
    assert score(Dataset(truth, labels), fingerprints, "label_trustworthiness").value == 1
    assert score(data, layout(fingerprints), "label_trustworthiness").value <= 0.6
    assert score(Dataset(layout(fingerprints), labels, group_by=GROUPS), truth, "label_continuity").value <= 0.6


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_recall_counts_a_row_that_ties_with_the_last_true_neighbour(metric, layout):
    rng = np.random.default_rng(0)
    bits = np.c_[np.ones(N), rng.integers(2, size=(N, 9))]
    embedding = bits + 0.2 * rng.normal(size=bits.shape)
    before, after = (cdist(points, points, metric) + np.diag(np.full(N, np.inf)) for points in (bits, embedding))
    found = np.take_along_axis(before, after.argsort(axis=1)[:, :10], axis=1)
    expected = np.mean(found <= np.sort(before, axis=1)[:, [9]] + 1e-9)
    assert score(layout(bits), embedding, "recall", metric=metric).value == pytest.approx(expected)
    assert expected > score(bits, embedding, "q_nx", k=10, metric=metric).value + 0.05
