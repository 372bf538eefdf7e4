"""The lessons' sentences that depend on the numbers, and what SciPy prints for the same scores."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.stats import wilcoxon

from dr_core.arrays import Array
from dr_core.report.conditions import scored_rows
from dr_core.report.sentences import counted, decision, mean_gap, p_text, rank_sum, who_scored_higher
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.stats.signed_rank import (
    SignedRankResult,
    compare_columns,
    has_too_few_pairs,
    paired_differences,
    pairs_needed,
    signed_ranks,
)

LECTURE_ALPHA = 0.05


@dataclass(frozen=True)
class ScipyOutput:
    """One call of SciPy on the complete pairs. Both numbers are NaN if it has no answer."""

    call: str
    statistic: float
    p_value: float
    is_normal: bool  # the p-value is the one that its normal approximation gives


def scipy_output(a: Array, b: Array, alternative: str = "two-sided") -> ScipyOutput:
    """The two-sided call is the lecture's own. In a one-sided call B goes first, as SciPy ranks first minus second."""
    complete = ~np.isnan(a + b)
    return _call_scipy(tuple(a[complete].tolist()), tuple(b[complete].tolist()), alternative)


@lru_cache(maxsize=256)  # with ties, SciPy lists every sign pattern of up to 13 pairs, which takes a second or more
def _call_scipy(a: tuple[float, ...], b: tuple[float, ...], alternative: str) -> ScipyOutput:
    is_two_sided = alternative == "two-sided"
    call = "wilcoxon(a, b)" if is_two_sided else f'wilcoxon(b, a, alternative="{alternative}")'
    if a == b:  # SciPy then gives 1, NaN or an error, according to the number of pairs
        return ScipyOutput(call, math.nan, math.nan, is_normal=False)
    columns = (a, b) if is_two_sided else (b, a)
    found = wilcoxon(*columns, alternative=alternative)
    normal = wilcoxon(*columns, alternative=alternative, method="asymptotic")
    return ScipyOutput(call, float(found.statistic), float(found.pvalue), bool(found.pvalue == normal.pvalue < 1))


def lecture_printout(output: ScipyOutput) -> str:
    """Return the lines with which the lecture's code ends."""
    decision = "Reject H_0" if output.p_value < LECTURE_ALPHA else "Do not reject H_0"
    return f"Test Statistic: {output.statistic}\np-value: {output.p_value}\n{decision}"


def transcript(output: ScipyOutput) -> str:
    return f">>> {output.call}\nstatistic = {output.statistic}\npvalue = {output.p_value}"


def explanation(a: Array, b: Array, alternative: str) -> list[str]:
    """Say what SciPy's statistic is, and why its numbers differ from ours. At least one pair must differ."""
    output = scipy_output(a, b, alternative)
    test = compare_columns(a, b, alternative, "exact", LECTURE_ALPHA)
    if alternative == "two-sided":
        name, ours = "the smaller of W+ and W−", min(test.w_plus, test.w_minus)
    else:
        name, ours = "W+", test.w_plus
    if output.statistic == ours:
        lines = [f"Its statistic is {name}, which is {rank_sum(ours)}."]
    else:
        lines = [f"Its statistic is {name}: {rank_sum(output.statistic)} by its ranks, and {rank_sum(ours)} by ours."]
    if test.n_missing:
        lines.append(f"It was not given the {counted(test.n_missing, 'incomplete pair')}, or it would print nan.")
    exact = f"the exact {'two' if alternative == 'two-sided' else 'one'}-sided value"
    if math.isclose(output.p_value, test.p_value, rel_tol=1e-9):
        lines.append(f"Its p-value is {exact}, {p_text(test.p_value)}.")
    else:
        lines.append(f"Its p-value is {p_text(output.p_value)}, where {exact} is {p_text(test.p_value)}.")
        if output.is_normal:
            lines.append("For these pairs it uses the normal approximation, with a correction for ties.")
    if cause := _rounding_error(a, b):
        lines.append(cause)
    return lines


def _rounding_error(a: Array, b: Array) -> str | None:
    """Describe a case in which SciPy's unrounded differences get other ranks than our rounded ones."""
    complete = ~np.isnan(a + b)
    raw, rounded = (b - a)[complete], paired_differences(a, b)[complete]
    opening = "It does not round the differences, so floating-point error"
    if (dust := raw[(rounded == 0) & (raw != 0)]).size:
        return f"{opening} counts as a win: it ranks a difference of {float(dust[0])!r}, which we take as zero."
    raw, rounded = np.abs(raw[raw != 0]), np.abs(rounded[raw != 0])
    for size in rounded[signed_ranks(raw) != signed_ranks(rounded)]:
        if len(seen := np.unique(raw[rounded == size]).tolist()) > 1:
            return f"{opening} breaks a tie: it sees {seen[0]!r} and {seen[-1]!r} where we see {size:.12g} each time."
    return None


def why_the_decisions_differ(one_sided: SignedRankResult, two_sided: ScipyOutput, a: str, b: str) -> str:
    """The slides test whether B is better, and the lecture's code whether either is."""
    code_rejects = two_sided.p_value < LECTURE_ALPHA
    if one_sided.reject == code_rejects:
        return f"The two agree: {f'{b} is ahead' if code_rejects else 'neither shows a difference'}."
    if code_rejects and one_sided.statistic < 0:
        return f"They differ because the code rejects whichever method is ahead, and here that is {a}, not {b}."
    if one_sided.reject and 2 * one_sided.p_value >= LECTURE_ALPHA:
        return f"They differ because a two-sided test doubles the p-value, and {b}'s lead is too weak for that."
    return "They differ because SciPy's p-value is not the exact one when scores tie."


def exact_rule(test: SignedRankResult) -> str:
    relation = "is below" if test.reject else "is not below"
    return f"p = {p_text(test.p_value)} {relation} α = {test.alpha:g}. {decision(test)}."


def normal_rule(test: SignedRankResult) -> str:
    rejects = test.p_normal < test.alpha
    name, observed = ("|W|", abs(test.statistic)) if test.alternative == "two-sided" else ("W", test.statistic)
    side = "below" if test.alternative == "less" else "above"
    return (
        f"{name} = {rank_sum(observed)} is {'' if rejects else 'not '}{side} the critical value "
        f"{critical_text(test).replace('-', '−')}. {'Reject H₀' if rejects else 'Do not reject H₀'}."
    )


def critical_text(test: SignedRankResult) -> str:
    """Return the critical value, with enough decimals to tell it from W."""
    critical = test.critical_value
    digits = next((digits for digits in range(1, 6) if abs(round(critical, digits)) != abs(test.statistic)), 6)
    return f"{critical:z.{digits}f}"


def rules_disagree(test: SignedRankResult) -> str | None:
    if test.reject == (test.p_normal < test.alpha):
        return None
    sentence = (
        f"The two rules disagree. The critical value comes from the normal formula, which only approximates the "
        f"chances of W with {counted(test.n, 'differing pair')}. The exact p-value counts them, so it decides."
    )
    if has_too_few_pairs(test):
        sentence += f" It needs {pairs_needed(test.alternative, test.alpha)} differing pairs before it can reject."
    return sentence


def lecture_answer(curves: Curves) -> str:
    """Say who scored higher in the lecture's curves of the training accuracy and the accuracy on other rows."""
    a, b = curves.reducer_names
    differences = np.array([paired_differences(*values) for values in curves.values])
    if not np.nansum(np.abs(differences)):
        return who_scored_higher(differences[0], a, b)
    leader, other, sign = (b, a, 1) if np.nansum(np.sign(differences)) > 0 else (a, b, -1)
    first, second = np.sum(sign * differences > 0, axis=1)
    return (
        f"{leader} scored higher than {other} at {first} of {counted(len(curves.dims), 'dimension')} in "
        f"{curves.measure_labels[0].lower()}, and at {second} in {curves.measure_labels[1].lower()}."
    )


def second_act_answer(result: Comparison) -> str:
    """Say who scored higher once both are tuned, and give the gap beside the untuned one."""
    curves = result.curves
    a, b = curves.reducer_names
    differences = paired_differences(*curves.values[0])
    scored, gap = differences[~np.isnan(differences)], mean_gap(curves.values[0])
    if not scored.size:
        return who_scored_higher(differences, a, b)
    standing = f"{a} and {b} are level on average"
    if gap:
        standing = (
            f"{b if gap > 0 else a} scored higher at {np.sum(scored * gap > 0)} of "
            f"{counted(scored.size, 'dimension')}, by {_points(gap)} on average"
        )
    before = mean_gap(curves.tuning.untuned) if curves.tuning else np.nan
    untuned = "" if np.isnan(before) else "; untuned, they are level"
    if abs(before) > 0:
        untuned = f"; untuned, {b if before > 0 else a} leads by {_points(before)}"
    return f"Tuned on the training set and scored on {scored_rows([curves])}, {standing}{untuned}."


def _points(gap: float) -> str:
    return "under 0.1 points" if abs(gap) < 0.0005 else f"{100 * abs(gap):.1f} points"
