"""A ranking's tests and tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from dr_core.report.sentences import counted, number, p_text, rank_sum
from dr_core.report.tables import formatted_scores, score_format
from dr_core.request import Request
from dr_core.stats.confirmation import Confirmation
from dr_core.stats.friedman import CHI_SQUARED, EXACT, N_SHUFFLES, PERMUTATION, PairTest, RankResult
from dr_core.stats.signed_rank import DECIMALS, pairs_needed

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.ranking import Ranking

Names = Mapping[str, str]
DIMENSION_CAVEAT = (
    "These tests take the dimensions as their units. Dimensions are not independent evidence, so the p-values "
    "describe these curves on this sample, and are no verdict."
)
DIAGRAM_KEY = "A grey bar joins methods of which no two differ by the Wilcoxon test with Holm's correction."
_FRIEDMAN_METHODS = {
    EXACT: "exact",
    PERMUTATION: f"from {N_SHUFFLES:,} permutations",
    CHI_SQUARED: "χ² approximation",
}


def names_of(result: Ranking) -> Names:
    """Return the name without settings for each column of the scores."""
    return dict(zip(result.labels, result.reducer_names, strict=True))


def too_few_units(n_units: int, n_methods: int, alpha: float, unit: str) -> str | None:
    n_pairs = n_methods * (n_methods - 1) // 2
    needed = pairs_needed("two-sided", alpha / n_pairs)
    if n_units >= needed:
        return None
    return (
        f"With {counted(n_units, unit)}, no pair can differ at alpha = {alpha:g}: Holm's correction over "
        f"{n_pairs} pairs needs at least {needed}."
    )


def too_few_units_in(requests: Sequence[Request], alpha: float) -> str | None:
    """On one data set the confirmation decides, so the number of dimensions does not matter."""
    return too_few_units(len(requests), len(requests[0].reducers), alpha, "data set") if len(requests) > 1 else None


def headline(test: RankResult, names: Names, unit: str) -> str:
    """Return the verdict for units that are independent, such as data sets."""
    best, units = test.names[0], counted(test.n, unit)
    if test.mean_ranks[0] == test.mean_ranks[-1]:
        wins = _wins([pair for pair in test.pairs if pair.reject], names)
        return f"All {len(test.names)} methods have the same mean rank over {units}{wins}."
    beaten = sum(pair.reject and pair.ahead == best for pair in test.pairs)
    others = len(test.names) - 1
    share = f"{beaten} of the {others}" if beaten < others else "both" if others == 2 else f"all {others}"
    extent = f"beats {share} others" if beaten else "is shown to beat none of the others"
    place = "ranks first" if test.mean_ranks[0] < test.mean_ranks[1] else "shares first place"
    losses = _wins([pair for pair in test.pairs if pair.reject and pair.behind == best], names)
    return f"{names[best]} {place} over {units} and {extent}{losses}."


def _wins(pairs: Sequence[PairTest], names: Names) -> str:
    """Name the wins that the mean ranks hide. Ranks ignore the size of a lead, and a pair's test does not."""
    wins = [f"{names[pair.ahead]} beats {names[pair.behind]} (Holm's p = {p_text(pair.p_holm)})" for pair in pairs]
    return f", but head to head {' and '.join(wins)}" if wins else ""


def friedman_line(test: RankResult) -> str:
    decision = "The methods differ" if test.reject else "No overall difference is shown"
    return (
        f"Friedman χ² = {test.statistic:.4f} on {len(test.names) - 1} degrees of freedom, "
        f"p = {p_text(test.p_value)} ({_FRIEDMAN_METHODS[test.method]}). {decision} at alpha = {test.alpha:g}."
    )


def ranks_table(test: RankResult, names: Names) -> pd.DataFrame:
    spec = score_format(test.mean_scores)
    columns = {
        "Mean rank": [f"{rank:.2f}" for rank in test.mean_ranks],
        "Mean score": [format(score, spec) for score in test.mean_scores],
    }
    return pd.DataFrame(columns, pd.Index([names[name] for name in test.names], name="Method"))


def mean_scores_table(test: RankResult, higher_is_better: bool) -> pd.DataFrame:
    means = pd.Series(test.mean_scores, pd.Index(test.names, name="Method"), name="Mean score")
    return formatted_scores(means.sort_values(ascending=not higher_is_better, kind="stable").to_frame())


def leaderboard(result: Ranking) -> pd.DataFrame:
    board, measures = result.leaderboard, result.curves[0].measure_labels
    table = board[["mean_score"]].set_axis(["Mean score"], axis="columns")
    if len(result.curves) > 1:
        table.insert(0, "Mean rank", board["mean_rank"].map("{:.2f}".format))
    for position, measure in enumerate(measures if len(measures) > 1 else ()):
        table[measure] = result.scores_on(slice(position, position + 1)).loc[result.scores.dropna().index].mean()
    return table.rename(index=names_of(result)).rename_axis("Method")


def scores_and_ranks(result: Ranking) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables have units by methods. As in Friedman's test, a unit that lacks a score has no ranks."""
    scores = result.scores.rename(columns=names_of(result))
    return scores, scores.dropna().round(DECIMALS).rank(axis="columns", ascending=False).reindex(scores.index)


def pairs_table(test: RankResult, names: Names) -> pd.DataFrame:
    rows = [
        (
            names[pair.ahead],
            names[pair.behind],
            rank_sum(pair.statistic),
            p_text(pair.p_value),
            p_text(pair.p_holm),
            "yes" if pair.reject else "no",
        )
        for pair in test.pairs
    ]
    return pd.DataFrame(rows, columns=["Ahead", "Behind", "W", "p", "Holm's p", "Rejects"]).set_index("Ahead")


def longest_confirmation(result: Ranking) -> Confirmation:
    """All pairs share the splits, so the pair that used the most describes the run."""
    return max(result.pairs.values(), key=lambda found: found.splits)


def confirmation_table(result: Ranking, pairs: pd.DataFrame) -> pd.DataFrame:
    names = names_of(result)
    rows = [
        (
            names[pair.ahead],
            names[pair.behind],
            number(pair.estimate),
            p_text(pair.p_holm),
            "false alarm"
            if pair.confirmed and result.is_same_method(pair.ahead, pair.behind)
            else pair.outcome.replace("_", " "),
        )
        for pair in pairs.itertuples()
    ]
    return pd.DataFrame(rows, columns=["Ahead", "Behind", "By", "Holm's p", "Outcome"]).set_index("Ahead")
