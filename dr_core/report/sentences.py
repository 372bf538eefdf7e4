"""Results in words. Everything here is plain text; whoever shows it escapes it."""

import numpy as np

from dr_core.experiment.comparison import Comparison
from dr_core.experiment.curves import Curves
from dr_core.experiment.own_scores import OwnScores
from dr_core.stats.signed_rank import SignedRankResult, compare_columns, paired_differences, pairs_needed

SCOPE = (
    "The test describes these two curves on this sample. Neighbouring dimensions are not independent "
    "evidence, so it does not say what new data would show."
)


def p_text(p_value: float) -> str:
    return f"{p_value:.3g}" if p_value >= 0.0001 else f"{p_value:.1e}".replace("e-0", "e-")


def signed(value: float, digits: int = 3) -> str:
    return (f"{value:+.{digits}g}" if value else "0").replace("-", "−")


def rank_sum(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0").replace("-", "−")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def in_sentence(label: str) -> str:
    """A label as it reads in mid-sentence. Names and abbreviations keep their capital."""
    common = ("Trust", "Contin", "Stress", "Held", "Train", "Neigh", "Class", "Dist", "Mean", "Rel", "Resid", "Agree")
    return label[0].lower() + label[1:] if label.startswith(common) else label


def decision(test: SignedRankResult) -> str:
    return "Reject H₀" if test.reject else "Do not reject H₀"


def hypothesis(alternative: str, a: str, b: str) -> str:
    claims = {"greater": f"{b} is better", "less": f"{a} is better", "two-sided": "one of the two is better"}
    return claims[alternative]


def too_few_pairs(n_pairs: int, alternative: str, alpha: float) -> str | None:
    needed = pairs_needed(alternative, alpha)
    if n_pairs >= needed:
        return None
    return (
        f"The exact test needs at least {needed} dimensions to reach alpha = {alpha:g}. With {n_pairs}, "
        "even a clean sweep cannot reject."
    )


def headline(result: Comparison) -> str:
    curves = result.curves
    a, b = curves.reducer_labels
    return verdict(result.test, curves.values[0], a, b, f" in {in_sentence(curves.measure_labels[0])}")


def lecture_answer(curves: Curves) -> str:
    """Whether B is better than A, for curves of the training and the held-out accuracy."""
    a, b = curves.reducer_labels
    tests = [compare_columns(first, second, "greater", "exact", 0.05) for first, second in curves.values]
    answer = "Yes" if all(test.reject for test in tests) else "Partly" if any(test.reject for test in tests) else "No"
    leader, sign = (b, 1) if tests[0].statistic > 0 else (a, -1)
    training, held_out = (int(np.sum(sign * paired_differences(*values) > 0)) for values in curves.values)
    return (
        f"{answer}: {leader} is ahead at {training} of {len(curves.dims)} dimensions in training accuracy, "
        f"and at {held_out} in held-out accuracy."
    )


def own_scores_headline(result: OwnScores, test: SignedRankResult) -> str:
    a, b = result.names
    return verdict(test, result.merits, a, b, unit=f"{result.unit}s")


def verdict(
    test: SignedRankResult, scores: np.ndarray, a: str, b: str, respect: str = "", unit: str = "dimensions"
) -> str:
    """One sentence that names the better method, whichever side it is on."""
    n_pairs = test.n + test.n_zero
    if not n_pairs:
        return f"There is no verdict: {a} and {b} never both have a score. The notes give the cause."
    unit = unit.removesuffix("s") if n_pairs == 1 else unit
    if not test.n:
        return f"The scores are identical: {a} and {b} tie at all {n_pairs} {unit}."
    leader, other = (b, a) if test.statistic >= 0 else (a, b)
    differences = paired_differences(*scores)
    ahead = int(np.sum(differences > 0 if test.statistic >= 0 else differences < 0))
    lead = f"ahead at {ahead} of {n_pairs} {unit}"
    direction = "greater" if test.statistic >= 0 else "less"
    if test.alternative in (direction, "two-sided"):
        if test.reject:
            return f"{leader} is better than {other}{respect}: {lead} (p = {p_text(test.p_value)})."
    else:
        reverse = compare_columns(scores[0], scores[1], direction, test.method, test.alpha)
        if reverse.reject:
            return (
                f"{other} is not better{respect}. {leader} is the better one: {lead} "
                f"(p = {p_text(reverse.p_value)} in that direction)."
            )
    if too_few_pairs(test.n, test.alternative, test.alpha):
        return (
            f"{leader} is ahead of {other} at {ahead} of {n_pairs} {unit}{respect}, but {test.n} differing pair(s) "
            "are too few for the test to decide."
        )
    claim = f" for {b if test.alternative == 'greater' else a} being better" * (test.alternative != "two-sided")
    return (
        f"No difference is shown between {a} and {b}{respect}: {leader} is {lead} and {other} at {test.n - ahead} "
        f"(p = {p_text(test.p_value)}{claim})."
    )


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
