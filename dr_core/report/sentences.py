"""Numbers, scores and the signed-rank test in words. Everything here is plain text; whoever shows it escapes it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.errors import printable
from dr_core.stats.signed_rank import DECIMALS, SignedRankResult, pairs_needed

SCOPE = (
    "The test describes these two curves on this sample. Neighbouring dimensions are not independent "
    "evidence, so it does not say what new data would show."
)
ONE_PAIR = "At one dimension the signed-rank test has a single pair, so only the confirmation can give a verdict."


if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.comparison import Comparison
    from dr_core.results.curves import Curves


def p_text(p_value: float) -> str:
    """Write three significant digits, or more if a p-value below 1 would otherwise read as 1."""
    if p_value < 0.0001:
        return f"{p_value:.1e}".replace("e-0", "e-")
    return next((text for digits in range(3, 11) if (text := f"{p_value:.{digits}g}") != "1"), "1")


def number(value: float) -> str:
    """Write a difference of scores with three significant digits, and never with an exponent."""
    text = np.format_float_positional(round(value, DECIMALS) + 0.0, precision=3, fractional=False, trim="-")
    return text.replace("-", "−")


def signed(value: float, digits: int = 3) -> str:
    return (f"{value:+.{digits}g}" if value else "0").replace("-", "−")


def rank_sum(value: float) -> str:
    return f"{value:z,.1f}".removesuffix(".0").replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(phrases: Iterable[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def in_a_row(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def decision(test: SignedRankResult) -> str:
    return "Reject H₀" if test.reject else "Do not reject H₀"


def hypotheses(alternative: str, a: str, b: str) -> tuple[str, str]:
    """State H₀ and H₁ of the signed-rank test."""
    if alternative == "two-sided":
        return f"Neither {a} nor {b} is better", f"Either {a} or {b} is better"
    claimed, other = (b, a) if alternative == "greater" else (a, b)
    return f"{claimed} is no better than {other}", f"{claimed} is better than {other}"


def too_few_pairs(n_pairs: int, alternative: str, alpha: float) -> str | None:
    needed = pairs_needed(alternative, alpha)
    if n_pairs >= needed:
        return None
    if n_pairs == 1:
        return ONE_PAIR
    return (
        f"The signed-rank test needs at least {needed} dimensions to reach alpha = {alpha:g}. With {n_pairs}, "
        "even a clean sweep cannot reject."
    )


def who_scored_higher(
    differences: Array, a: str, b: str, measure: str = "", unit: str = "dimension", higher: str = "higher"
) -> str:
    """Describe the differences B - A without calling either side better."""
    scored = differences[~np.isnan(differences)]
    if not scored.size:
        return _never_both(a, b)
    a_wins, b_wins = int(np.sum(scored < 0)), int(np.sum(scored > 0))
    if not a_wins + b_wins:
        return f"{a} and {b} have identical scores{measure} at {counted(scored.size, unit)}."
    leader, other = (a, b) if a_wins >= b_wins else (b, a)
    share = f"{max(a_wins, b_wins)} of {counted(scored.size, unit)}"
    if not min(a_wins, b_wins):
        return f"{leader} scored {higher} than {other}{measure} at {share}."
    return f"{leader} scored {higher}{measure} at {share}, and {other} at {min(a_wins, b_wins)}."


def _never_both(a: str, b: str) -> str:
    return f"{a} and {b} never both have a score. The notes give the cause."


def mean_gap(scores: Array) -> float:
    """Return b's mean lead over A, at the dimensions where both have a score."""
    return round(float(pd.Series(scores[1] - scores[0]).mean()), DECIMALS)


def other_measures(curves: Curves) -> str:
    """Count how many of the other measures favour each side. The text is empty if there are none."""
    if len(curves.values) == 1:
        return ""
    gaps, (a, b) = np.array([mean_gap(scores) for scores in curves.values[1:]]), curves.reducer_names
    return (
        f"Of {counted(len(gaps), 'other measure')}, {a} has the higher mean score in {np.sum(gaps < 0)}, "
        f"and {b} in {np.sum(gaps > 0)}."
    )


def first_to_reach(result: Comparison, quality: float) -> str:
    answers = [
        f"{name} does not reach it in this range" if dim is None else f"{name} first reaches it at d = {dim}"
        for name, dim in zip(result.curves.reducer_names, result.smallest_dim(quality).values(), strict=True)
    ]
    return f"For a score of {quality:g} in {result.curves.measure_labels[0]}: {', and '.join(answers)}."


def test_details(test: SignedRankResult) -> list[str]:
    ties = f"{counted(test.n_zero, 'tied pair')} did not count." if test.n_zero else ""
    return [in_a_row(statistics_line(test), ties), effect_line(test)]


def statistics_line(test: SignedRankResult) -> str:
    return (
        f"W = {rank_sum(test.statistic)} (W+ = {rank_sum(test.w_plus)}, W− = {rank_sum(test.w_minus)}), "
        f"n = {test.n}, p = {p_text(test.p_value)} ({test.method}, {test.alternative}). "
        f"{decision(test)} at alpha = {test.alpha:g}."
    )


def effect_line(test: SignedRankResult) -> str:
    return (
        f"Typical difference B − A (Hodges-Lehmann): {signed(test.hodges_lehmann)}. "
        f"Rank-biserial correlation: {signed(test.rank_biserial, 2)}. "
        f"Normal formula: p = {p_text(test.p_normal)}, critical W = "
        f"{'±' if test.alternative == 'two-sided' else ''}{rank_sum(test.critical_value)}."
    )


def listed(title: str, items: Iterable[str]) -> str:
    lines = "\n".join(f"- {item}" for item in items)
    return f"{title}:\n{lines}" if lines else ""


def paragraphs(*parts: str) -> str:
    return printable("\n\n".join(filter(None, parts)))
