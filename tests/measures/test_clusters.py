"""Cluster agreement, batch mixing, and the line under the verdict that points to them."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from dr_core import Dataset, DrCoreError, compare, compare_rows, load_result, row_scores, score
from dr_core.engine import assembly
from dr_core.engine.plan import ALL_ROWS
from dr_core.engine.planning import plan_for
from dr_core.engine.splits import make_split
from tests.support import compare_curves, has_note

N = 480
RNG = np.random.default_rng(0)
TYPES, DONORS = RNG.integers(3, size=N), RNG.integers(12, size=N)
MIXED = RNG.normal(size=(N, 10)) + 12 * np.eye(10)[TYPES]
SHIFTED = MIXED + 6 * RNG.normal(size=(12, 10))[DONORS]
CELLS = Dataset(SHIFTED, TYPES, group_by=DONORS)
Y = SHIFTED[:, :2]


def mixing_by_loop(points, labels, groups, k=12):
    values = []
    for row, point in enumerate(points):
        members = [other for other in range(len(points)) if labels[other] == labels[row]]
        sizes, n = Counter(groups[members]).values(), len(members)
        if len(sizes) == 1 or n <= k + 1:
            values.append(np.nan)
            continue
        nearest = [members[place] for place in np.linalg.norm(points[members] - point, axis=1).argsort()[1 : k + 1]]
        index = 1 / sum((count / k) ** 2 for count in Counter(groups[nearest]).values())
        # The mean square of a hypergeometric count is its variance plus the square of its mean.
        squares = (k * s / n * (1 - s / n) * (n - k) / (n - 1) + (k * s / n) ** 2 for s in sizes)
        values.append(min((index - 1) / (k**2 / sum(squares) - 1), 1))
    return np.array(values)


def ari_by_pairs(first, second):
    pairs = Counter((first[i] == first[j], second[i] == second[j]) for i, j in combinations(range(len(first)), 2))
    both, one, other, neither = (pairs[a, b] for a in (True, False) for b in (True, False))
    return 2 * (both * neither - one * other) / ((both + one) * (one + neither) + (both + other) * (other + neither))


@pytest.mark.parametrize("labels", [TYPES, None, np.linspace(0, 1, N)], ids=["classes", "none", "measurements"])
def test_mixing_equals_a_loop_over_the_rows(labels):
    expected = mixing_by_loop(Y, TYPES if labels is TYPES else np.zeros(N), DONORS, 7)
    np.testing.assert_allclose(row_scores(Dataset(SHIFTED, labels, group_by=DONORS), Y, "batch_mixing:k=7"), expected)


def test_mixing_spans_its_range_even_if_the_groups_are_unequal():
    assert score(CELLS, SHIFTED, "batch_mixing").value < 0.1
    assert score(CELLS, MIXED, "batch_mixing").value > 0.85
    # A row cannot score above 1, so luck keeps a random mix below that.
    unequal = score(Dataset(MIXED, TYPES, group_by=DONORS < 3), MIXED, "batch_mixing").value
    assert unequal == pytest.approx(mixing_by_loop(MIXED, TYPES, DONORS < 3).mean())
    assert unequal > 0.75


def test_a_class_in_one_group_is_left_out():
    donors = np.where(TYPES == 0, 0, DONORS)
    data = Dataset(MIXED, TYPES, group_by=donors)
    assert row_scores(data, MIXED, "batch_mixing").isna().tolist() == (TYPES == 0).tolist()
    assert score(data, MIXED, "batch_mixing").value == pytest.approx(np.nanmean(mixing_by_loop(MIXED, TYPES, donors)))
    with pytest.raises(DrCoreError, match="nothing to mix"):
        score(Dataset(MIXED, TYPES, group_by=TYPES), MIXED, "batch_mixing")


def test_held_out_rows_mix_among_themselves():
    options = {"dims": [2], "holdout": 0.4, "score_rows": 50}
    rows = make_split(plan_for(CELLS, ["truncate", "pca"], "batch_mixing", **options), ALL_ROWS).scored
    found = compare_rows(CELLS, "truncate", "pca", "batch_mixing", dim=2, **options)["A"]
    expected = mixing_by_loop(Y[rows], TYPES[rows], DONORS[rows])
    assert len(found) == 50
    np.testing.assert_allclose(found, expected[rows.searchsorted(found.index - 1)])


@pytest.mark.parametrize(
    ("data", "holdout", "words"),
    [
        (Dataset(SHIFTED, TYPES), None, "group_by"),
        (Dataset(SHIFTED, TYPES), 0.3, "group_by"),
        (Dataset(SHIFTED, TYPES, group_by=DONORS % 3), 0.3, "two groups among the held-out"),
        (CELLS, Dataset(MIXED, TYPES), "two groups among the held-out"),
    ],
)
def test_mixing_without_groups_is_refused_by_the_plan(data, holdout, words):
    with pytest.raises(DrCoreError, match=words):
        plan_for(data, ["truncate", "pca"], "batch_mixing", [2], holdout=holdout)


@pytest.mark.parametrize("measure", ["batch_mixing", "cluster_ari"])
def test_the_corrected_embedding_is_confirmed(measure):
    result = compare(CELLS, SHIFTED.copy(), MIXED, measure, splits=5)
    assert result.confirmation.outcome == "b_better"
    assert not has_note(result, "batch effect")


def test_agreement_equals_counting_pairs():
    labels = np.where(np.arange(N) % 5 == 0, DONORS % 3, TYPES)[:150]  # k-means finds the types, which lie far apart
    expected = ari_by_pairs(labels, TYPES[:150])
    assert 0.3 < expected < 0.9
    for points in (MIXED[:150], sparse.csr_matrix(MIXED[:150])):
        assert score(MIXED[:150], points, "cluster_ari", labels).value == pytest.approx(expected)
    data = Dataset(sparse.csr_matrix(MIXED[:150]), labels)
    unreduced = compare_curves(data, "truncated_svd", "random_projection", "cluster_ari", [3], baselines=True)
    assert unreduced.baselines.iloc[0, 0] == pytest.approx(expected)
    rows = make_split(plan_for(data, ["pca", "truncate"], "cluster_ari", [3], holdout=0.4), ALL_ROWS).scored
    held_out = compare_curves(data, "pca", "truncate", "cluster_ari", [3], holdout=0.4).scores.iloc[0, 0]
    assert held_out == pytest.approx(ari_by_pairs(labels[rows], TYPES[rows]))


def test_agreement_predicts_nothing_so_a_class_may_lie_in_one_group():
    assert score(Dataset(MIXED, TYPES, group_by=TYPES), MIXED, "cluster_ari").value == 1


def test_neither_joins_a_run_unasked():
    plan = plan_for(CELLS, ["pca", "truncate"], "mean", [2], robustness=True)
    texts = " ".join(f"{choice.text} {choice.settings}" for choice in plan.measures)
    assert "cluster_ari" not in texts and "batch_mixing" not in texts


def test_a_batch_effect_is_named_under_the_verdict_and_is_looked_for_once(tmp_path, monkeypatch):
    calls, share = [], assembly.own_group_share
    monkeypatch.setattr(assembly, "own_group_share", lambda *given: calls.append(1) or share(*given))
    data = Dataset(SHIFTED.copy(), TYPES, group_by=DONORS)
    result = compare_curves(data, "pca", "truncate", dims=[2])
    result.save(tmp_path / "result.json")
    for text in (result.summary(), load_result(tmp_path / "result.json").summary()):
        assert text.count("cluster_ari and batch_mixing") == text.splitlines()[0].count("cluster_ari") == 1
    both = compare_curves(data, "pca", "truncate", ["cluster_ari", "continuity"], [2])
    assert not has_note(both, "batch effect")
    assert "batch effect" in [note.kind for note in both.curves.with_primary_measure(1).shown_notes]
    assert len(calls) == 1


@pytest.mark.parametrize("groups", [DONORS, DONORS == 0, TYPES, None], ids=["mixed", "one large", "classes", "none"])
def test_no_batch_effect_is_named_where_there_is_none(groups):
    assert not has_note(compare_curves(Dataset(MIXED, TYPES, group_by=groups), "pca", "truncate", dims=[2]), "batch")
