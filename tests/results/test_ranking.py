import json
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dr_core
from dr_core import DrCoreError, rank, rank_scores
from dr_core.cli import main
from dr_core.report.standings import friedman_line, headline, too_few_units
from dr_core.results.ranking import Ranking
from tests.made_up_results import build_curves
from tests.stats.oracles import holm
from tests.support import case_table, has_note
from tests.support import compare_curves as compare

THREE = ["random_projection", "pca", "isomap"]


def test_glue(public_data):
    table = pd.read_csv(public_data / "files" / "glue.csv").pivot(index="Task", columns="Model", values="Score")
    result = rank_scores(table)
    assert result.statistic == pytest.approx(52.4478, abs=1e-4)
    assert result.p_value == pytest.approx(4.76e-9, rel=2e-3)
    assert list(zip(result.names, result.mean_ranks, strict=True))[:3] == [
        ("ERNIE", 1.25),
        ("T5", 1.75),
        ("RoBERTa", 3),
    ]
    expected = holm([pair.p_value for pair in result.pairs])
    np.testing.assert_allclose([pair.p_holm for pair in result.pairs], expected)


@given(st.integers(0, 999), st.integers(3, 6), st.integers(2, 14))
def test_against_scipy_and_statsmodels(seed, k, n):
    values = np.random.default_rng(seed).normal(size=(n, k)) + np.arange(k) * 0.7
    result = rank_scores(values)
    raw = [stats.wilcoxon(values[:, int(pair.ahead)], values[:, int(pair.behind)]).pvalue for pair in result.pairs]
    np.testing.assert_allclose([pair.p_holm for pair in result.pairs], holm(raw))
    assert rank_scores(-values, higher_is_better=False).names == result.names
    tied = values.round()
    if np.ptp(tied, axis=1).any():
        assert rank_scores(tied).statistic == pytest.approx(stats.friedmanchisquare(*tied.T).statistic)
    for group in result.groups:
        assert not any(pair.reject and {pair.ahead, pair.behind} <= set(group) for pair in result.pairs)


def test_three_rows_show_no_difference():
    result = rank_scores(case_table("friedman_three_rows").set_index("dataset"))
    assert (result.p_value, result.method) == (pytest.approx(1 / 9), "exact")
    assert "p = 0.111 (exact). No overall difference" in friedman_line(result)


@pytest.mark.parametrize("shape", [(1, 3), (2, 5), (3, 4), (5, 3)])
@pytest.mark.parametrize("levels", [2, 3, 1000])
def test_friedmans_exact_p_matches_enumeration(shape, levels):
    values = np.random.default_rng(levels).integers(levels, size=shape)
    ranks = stats.rankdata(values, axis=1)
    spreads = (np.array(list(product(*map(permutations, ranks)))).sum(axis=1) ** 2).sum(axis=1)
    assert rank_scores(values).p_value == pytest.approx(np.mean(spreads >= (ranks.sum(axis=0) ** 2).sum()))


def test_larger_tables_are_shuffled_then_approximated():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5, 7)) + np.arange(7) * 0.3
    result = rank_scores(values)
    shuffled = rng.permuted(np.tile(stats.rankdata(values, axis=1), (40_000, 1, 1)), axis=2)
    observed = (stats.rankdata(values, axis=1).sum(axis=0) ** 2).sum()
    expected = np.mean((shuffled.sum(axis=1) ** 2).sum(axis=1) >= observed)
    assert (result.method, result.p_value) == ("permutation", pytest.approx(expected, abs=0.012))
    assert rank_scores(values[::-1, ::-1]).p_value == result.p_value
    large = rng.normal(size=(150, 3))
    assert rank_scores(large).p_value == pytest.approx(stats.friedmanchisquare(*large.T).pvalue)
    assert "approximation" in friedman_line(rank_scores(large))


def test_a_leader_that_loses_its_own_pair():
    result = rank_scores(case_table("leader_loses_pair").set_index("task"))
    sentence = headline(result, {name: name for name in "abc"}, "row")
    assert sentence.startswith("a ranks first over 60 rows")
    assert "head to head b beats a (Holm's p = 0.00389)" in sentence


def test_a_pair_ties_in_a_ranking_as_it_does_alone():
    accuracies = np.random.default_rng(0).integers(160, 170, size=(20, 3)) / 178
    for pair in rank_scores(accuracies).pairs:
        alone = dr_core.signed_rank_test(accuracies[:, int(pair.behind)], accuracies[:, int(pair.ahead)], "two-sided")
        assert (pair.statistic, pair.p_value) == (alone.statistic, alone.p_value)


def test_a_ranked_win_over_itself_is_a_false_alarm():
    values = np.linspace(0.1, 0.2, 8) * [[1], [2], [3]]
    reducers = ["pca", "random_projection", "random_projection"]
    result = Ranking(tuple(build_curves(values[:, [unit]], reducers=reducers) for unit in range(8)))
    assert has_note(result, "Random projection (2) over Random projection (1) is a false alarm")
    assert len(result.notes) == 1


def test_best_first_and_every_gap_has_a_direction():
    result = rank_scores(case_table("scores_three_methods")[["worst", "best", "mid"]])
    assert result.names == ("best", "mid", "worst")
    assert [(pair.ahead, pair.behind) for pair in result.pairs] == [
        ("best", "mid"),
        ("best", "worst"),
        ("mid", "worst"),
    ]
    # Demšar (2006) gives q = 2.343 for three methods.
    assert result.critical_difference == pytest.approx(2.343 * np.sqrt(12 / 48), abs=1e-3)


@pytest.mark.parametrize("n", [6, 7])
def test_the_warning_comes_exactly_when_a_clean_sweep_cannot_reject(n):
    sweep = np.arange(1, n + 1)[:, None] * [1, 2, 4]
    assert (
        any(pair.reject for pair in rank_scores(sweep).pairs) == (too_few_units(n, 3, 0.05, "row") is None) == (n == 7)
    )


def test_one_data_set_ranks_by_dimension_and_can_be_confirmed(wine, tmp_path):
    result = rank(wine, THREE, dims="2:5", splits=5)
    pair = dr_core.compare(wine, *THREE[:2], dims="2:5", splits=5)
    assert result.scores[THREE[:2]].equals(pair.scores)
    assert result.confirmation.loc[0, "p_value"] == pair.confirmation.p_value
    assert (result.unit, result.leaderboard.index[0], result.best[0]) == ("dimension", "pca", "pca")
    assert "random_projection" not in result.best
    result.save(tmp_path / "ranking.json")
    assert dr_core.load_result(tmp_path / "ranking.json").to_dict() == result.to_dict()


def test_several_data_sets_are_the_units(wine, digits):
    measures = ["trustworthiness", "continuity"]
    result = rank([wine, digits], THREE, measures, "2:4")
    parts = [compare(digits, "pca", "isomap", each, "2:4").scores["pca"].mean() for each in measures]
    assert (result.unit, result.test.n) == ("data set", 2)
    assert result.scores.loc[digits.name, "pca"] == pytest.approx(np.mean(parts))
    for arguments, message in [(([wine, wine], THREE), "once"), ((wine, THREE[:2]), "use compare")]:
        with pytest.raises(DrCoreError, match=message):
            rank(*arguments)


def test_the_command(capsys):
    assert main(["rank", "wine,iris", *THREE, "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["units"] == ["Wine", "Iris"]
    assert printed.err.startswith("With 2 data sets, no pair can differ")
