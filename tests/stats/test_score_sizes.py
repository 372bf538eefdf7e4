"""Users' scores can have any size; the measures' scores lie in [0, 1]."""

import numpy as np
import pandas as pd
import pytest

from dr_core import DrCoreError, rank_scores, signed_rank_test
from dr_core.results.comparison import Comparison
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from tests.made_up_results import build_curves
from tests.support import case_table

STEPS = np.arange(1.0, 9)


@pytest.mark.parametrize("scale", [1e-290, 3e-40, 1e-13, 1e-6, 100, 7e5, 1e15, 1e299])
def test_the_unit_of_the_scores_changes_nothing(scale):
    table = case_table("scores_float_ties")
    plain, scaled = (signed_rank_test(table.A * unit, table.B * unit, "two-sided") for unit in (1, scale))
    assert (scaled.statistic, scaled.p_value) == (plain.statistic, 0.09375)
    assert scaled.hodges_lehmann / scale == pytest.approx(plain.hodges_lehmann)
    assert signed_rank_test([(0.1 + 0.2) * scale] * 8, [0.3 * scale] * 8).n == 0
    three = case_table("scores_three_methods").set_index("d")
    assert rank_scores(three * scale).pairs == rank_scores(three).pairs


def test_tiny_scores_are_told_apart_and_shown():
    table = pd.DataFrame({"a": 1e-13, "b": 3e-13, "c": 2e-13}, range(8))
    pair = OwnScores(table[["a", "b"]]).summary(details=True)
    assert pair.startswith("b is better than a.")
    assert "2e−13" in pair
    assert "3.0000e-13" in OwnScores(table).summary(details=True)


def test_one_huge_score_does_not_tie_the_rest():
    result = signed_rank_test([*STEPS / 10, 1e30], [*STEPS / 10 + 0.01, 0.5])
    assert (result.n, result.hodges_lehmann) == (9, 0.01)
    assert rank_scores({"a": STEPS, "b": STEPS + 0.01, "c": STEPS * 1e30}).mean_ranks == (1, 2, 3)
    assert signed_rank_test(1.7e9 + STEPS, 1.7e9 + STEPS + 0.001).n == 8


def test_dust_near_zero_stays_tied():
    assert signed_rank_test([0, 0.5, 0.6, 0.7], [0.1 + 0.2 - 0.3, 0.6, 0.7, 0.8]).n_zero == 1
    dust = STEPS * [[0], [1e-17], [2e-17]]
    assert Comparison(build_curves(dust[:2])).test.n == 0
    assert Ranking((build_curves(dust),)).test.mean_ranks == (2, 2, 2)


def test_scores_that_would_overflow_are_refused():
    with pytest.raises(DrCoreError, match="beyond the limit"):
        signed_rank_test([-1e308], [1e308])
    with pytest.raises(DrCoreError, match="infinite"):
        rank_scores([[1, 2, np.inf]])
