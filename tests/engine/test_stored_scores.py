"""A stored score is served only while it is still right."""

import pytest

import dr_core
from dr_core.engine.keys import _measure_key, is_result_of
from dr_core.engine.plan import ALL_ROWS, SplitKey
from dr_core.engine.planning import plan_for
from tests.support import CASES, compare_curves


def test_corrected_labels_of_new_rows_are_scored_afresh(store, recent):
    data = dr_core.load_dataset(CASES / "train.csv", standardize=False)
    wrong, right = (
        compare_curves(data, "pca", "truncate", "logistic_cv", [2, 3], holdout=CASES / f"new_{name}.csv")
        for name in ("wrong", "right")
    )
    assert wrong.scores.iloc[0, 0] == pytest.approx(0.02)
    assert right.scores.iloc[0, 0] == pytest.approx(0.94)
    assert wrong.curves.held_out.hash != right.curves.held_out.hash
    plan = plan_for(data, ["pca", "truncate"], "logistic_cv", [2, 3], holdout=CASES / "new_right.csv", confirm=False)
    assert is_result_of(right.curves, plan)


@pytest.mark.parametrize(
    ("measure", "score_rows", "split", "is_grouped", "is_kept"),
    [
        ("trustworthiness", 2000, ALL_ROWS, True, True),
        ("trustworthiness", 100, ALL_ROWS, False, False),
        ("trustworthiness", 100, SplitKey(0), False, True),
        ("trustworthiness", 50, SplitKey(0), False, False),
        ("spearman_rho", 100, ALL_ROWS, False, True),
        ("knn_error", 2000, ALL_ROWS, False, True),
        ("knn_error", 2000, ALL_ROWS, True, False),
        ("logistic_cv", 2000, ALL_ROWS, True, True),
        ("recall", 2000, ALL_ROWS, False, False),
    ],
)
def test_only_the_scores_that_changed_are_retired(wine, measure, score_rows, split, is_grouped, is_kept):
    data = dr_core.Dataset(wine.X, wine.labels, group_by=[row % 12 for row in range(178)] if is_grouped else None)
    plan = plan_for(data, ["pca", "truncate"], measure, [2], score_rows=score_rows, confirm=False)
    released = [plan.measures[0].identity, 1, min(178, score_rows)]
    assert (_measure_key(plan, split, plan.measures[0]) == released) == is_kept
