"""The Wilcoxon signed-rank test on two columns of paired scores, with the rounding that keeps their ties."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from dr_core.arrays import Array
from dr_core.errors import DrCoreError, unknown
from dr_core.stats import ALTERNATIVES, METHODS

# The count of sign patterns, 2**n, leaves the range of a float soon after this.
MAX_EXACT_PAIRS = 1000
_LARGEST_SCORE = 1e300  # leaves room to add scores up
DECIMALS = 12  # for scores in [0, 1]
_LARGE_SCORE_DIGITS = 14
_DECADES_ON_ONE_GRID = 3
_MOST_DECIMALS = 308  # NumPy multiplies by this power of ten


@dataclass(frozen=True)
class SignedRankResult:
    """The result of a signed-rank test of the differences y - x.

    Attributes
    ----------
    statistic : float
        The sum of the signed ranks, W = w_plus - w_minus. It is positive when y is ahead.
    w_plus, w_minus : float
        The sums of the ranks of the positive and of the negative differences.
    n, n_zero, n_missing : int
        The numbers of pairs that differ, that are equal and that lack a score.
    p_value : float
        The p-value for ``alternative``.
    alternative : {"greater", "less", "two-sided"}
        The alternative hypothesis. "greater" says that y tends to exceed x.
    method : {"exact", "normal"}
        The method that was used, which is "normal" above 1,000 differing pairs.
    alpha : float
        The significance level.
    reject : bool
        Whether ``p_value`` is below ``alpha``.
    z : float or None
        W divided by its standard deviation under the null hypothesis, or None if no pair differs.
    p_normal, critical_value : float
        The p-value and the critical value of W, both by the normal formula.
    rank_biserial : float
        The effect size W / (w_plus + w_minus), from -1 to 1.
    hodges_lehmann : float
        The typical difference: the median of the means of all pairs of differences.
    notes : tuple of str
        Remarks on missing pairs, identical scores or a change of method.
    """

    statistic: float
    w_plus: float
    w_minus: float
    n: int
    n_zero: int
    n_missing: int
    p_value: float
    alternative: str
    method: str
    alpha: float
    reject: bool
    z: float | None
    p_normal: float
    critical_value: float
    rank_biserial: float
    hodges_lehmann: float
    notes: tuple[str, ...]


def signed_rank_test(
    x: ArrayLike, y: ArrayLike, alternative: str = "greater", method: str = "exact", alpha: float = 0.05
) -> SignedRankResult:
    """Apply the Wilcoxon signed-rank test to paired scores.

    Equal pairs and pairs with a missing score are left out and counted.

    Parameters
    ----------
    x, y : array-like of shape (n_pairs,)
        The scores, paired by position. NaN marks a missing score.
    alternative : {"greater", "less", "two-sided"}, default "greater"
        Whether to test that y tends to be greater than x, less than x, or either.
    method : {"exact", "normal"}, default "exact"
        "exact" counts the sign patterns of the observed mid-ranks, so it is valid with ties.
        "normal" is the lecture's formula, with no tie or continuity correction.
    alpha : float, default 0.05
        The significance level.

    Returns
    -------
    SignedRankResult
        The statistic, p-value and effect sizes.

    Raises
    ------
    DrCoreError
        If a setting or score is invalid, the lengths differ, or no pair has both scores.

    Examples
    --------
    >>> signed_rank_test([1, 2, 3, 4, 5], [2, 4, 6, 8, 10]).p_value
    0.03125
    """
    if isinstance(x, pd.Series) and isinstance(y, pd.Series) and _are_reordered(x.index, y.index):
        raise DrCoreError(
            "x and y have the same index in different orders, and are paired by position. "
            "Pass y.loc[x.index], or arrays."
        )
    result = compare_columns(x, y, alternative, method, alpha, any_scale=True)
    if result.n + result.n_zero == 0:
        raise DrCoreError("There is no pair with both scores, so there is nothing to test.")
    return result


def _are_reordered(first: pd.Index, second: pd.Index) -> bool:
    return not first.equals(second) and len(first) == len(second) and set(first) == set(second)


def compare_columns(
    x: ArrayLike, y: ArrayLike, alternative: str, method: str, alpha: float, any_scale: bool = False
) -> SignedRankResult:
    """Do the work of ``signed_rank_test``. With no complete pair, this gives n = 0 and p = 1 and raises no error."""
    check_settings(alternative, alpha, method)
    differences, decimals = _rounded_differences(x, y, any_scale)
    complete = differences[~np.isnan(differences)]
    ranks = signed_ranks(complete[complete != 0])
    n, n_missing = len(ranks), len(differences) - len(complete)
    w_plus, w_minus = float(ranks[ranks > 0].sum()), abs(float(ranks[ranks < 0].sum()))

    notes = []
    if n_missing:
        notes.append(
            f"{n_missing} of {len(differences)} pairs lack a score and are left out of the test."
            if len(differences) > 1
            else "The only pair lacks a score."
        )
    if n == 0 and complete.size:
        notes.append("The scores are identical, so p = 1.")
    if method == "exact" and n > MAX_EXACT_PAIRS:
        method = "normal"
        notes.append(f"With more than {MAX_EXACT_PAIRS:,} pairs, the p-value comes from the normal formula.")

    z = (w_plus - w_minus) / null_deviation(n) if n else None
    p_normal = 1.0 if z is None else tail_p_value(float(ndtr(-z)), float(ndtr(z)), alternative)
    p_value = tail_p_value(*_exact_tails(ranks), alternative) if n and method == "exact" else p_normal
    return SignedRankResult(
        statistic=w_plus - w_minus,
        w_plus=w_plus,
        w_minus=w_minus,
        n=n,
        n_zero=len(complete) - n,
        n_missing=n_missing,
        p_value=p_value,
        alternative=alternative,
        method=method,
        alpha=float(alpha),
        reject=bool(p_value < alpha),
        z=z,
        p_normal=p_normal,
        critical_value=_critical_value(n, alternative, alpha),
        rank_biserial=(w_plus - w_minus) / (w_plus + w_minus) if n else 0.0,
        hodges_lehmann=round(_hodges_lehmann(complete), int(np.median(decimals)) + 1) + 0.0 if n else 0.0,
        notes=tuple(notes),
    )


def check_settings(alternative: str, alpha: float, method: str = "exact") -> None:
    if alternative not in ALTERNATIVES:
        raise unknown("alternative", alternative, ALTERNATIVES)
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if not isinstance(alpha, numbers.Real) or not 0 < alpha < 1:
        raise DrCoreError(f"alpha must lie strictly between 0 and 1, such as 0.05, not {alpha!r}.")


def check_scores(scores: Array) -> None:
    if np.isinf(scores).any():
        raise DrCoreError("A score is infinite. Give finite numbers, or NaN for a missing one.")
    if (np.abs(scores) > _LARGEST_SCORE).any():
        raise DrCoreError(
            f"A score of size {np.nanmax(np.abs(scores)):.3g} is beyond the limit of {_LARGEST_SCORE:g}. "
            "Rescale the scores, or give NaN for a missing one."
        )


def paired_differences(x: ArrayLike, y: ArrayLike, any_scale: bool = False) -> Array:
    """Return y - x, rounded so that floating-point error neither breaks a tie nor counts as a win.

    The measures' scores lie in [0, 1], so a fixed number of decimals is kept. With ``any_scale``, which is meant for
    users' own scores, the number of decimals depends on the size of the scores.
    """
    return _rounded_differences(x, y, any_scale)[0]


def _rounded_differences(x: ArrayLike, y: ArrayLike, any_scale: bool) -> tuple[Array, Array]:
    """Return the differences, and the decimals kept of those that are not missing."""
    try:
        first, second = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    except (TypeError, ValueError) as error:
        raise DrCoreError(f"Scores must be numbers: {error}.") from error
    if first.ndim != 1 or first.shape != second.shape:
        raise DrCoreError(
            f"x and y must be two columns of equal length, not of shapes {first.shape} and {second.shape}."
        )
    check_scores(np.stack([first, second]))
    sizes = np.maximum(np.abs(first), np.abs(second))
    decimals = decimals_for(sizes) if any_scale else np.full(len(sizes), DECIMALS)
    return round_each(second - first, decimals), decimals[~np.isnan(sizes)]


def signed_ranks(nonzero_differences: Array) -> Array:
    return np.sign(nonzero_differences) * pd.Series(np.abs(nonzero_differences)).rank().to_numpy()


def null_deviation(n: int) -> float:
    return math.sqrt(n * (n + 1) * (2 * n + 1) / 6)


def null_distribution(ranks: Array) -> tuple[Array, Array]:
    """Return the values that W can take with these ranks, and their chances when every sign is a coin toss."""
    steps, unit = _whole_steps(ranks)
    chances = _subset_sum_chances(steps, int(steps.sum()))
    possible = np.flatnonzero(chances)
    return (2 * possible - steps.sum()) * unit, chances[possible]


def pairs_needed(alternative: str, alpha: float) -> int:
    """Return the fewest pairs that give an exact p-value below alpha when one side wins them all."""
    tails = 2 if alternative == "two-sided" else 1
    return math.floor(math.log2(tails) - math.log2(alpha)) + 1


def has_too_few_pairs(test: SignedRankResult) -> bool:
    """Say whether the test could not reject even if one side won every pair that differs."""
    if test.method == "exact" or not test.n:
        return test.n < pairs_needed(test.alternative, test.alpha)
    return test.n * (test.n + 1) / 2 <= abs(test.critical_value)


def tail_p_value(upper: float, lower: float, alternative: str) -> float:
    return {"greater": upper, "less": lower, "two-sided": min(1.0, 2 * min(upper, lower))}[alternative]


def _critical_value(n: int, alternative: str, alpha: float) -> float:
    bound = -float(ndtri(alpha / 2 if alternative == "two-sided" else alpha)) * null_deviation(n)
    return -bound if alternative == "less" else bound


def _whole_steps(ranks: Array) -> tuple[Array, float]:
    """Return mid-ranks as the smallest whole numbers in the same proportion, and the size of one step."""
    doubled = np.rint(2 * np.abs(ranks)).astype(np.int64)
    common = int(np.gcd.reduce(doubled))
    return doubled // common, common / 2


def _subset_sum_chances(steps: Array, largest: int) -> Array:
    counts = np.zeros(largest + 1)
    counts[0] = 1
    reach = 0
    for step in np.sort(steps[steps <= largest]):
        reach = min(reach + step, largest)
        counts[step : reach + 1] += counts[: reach + 1 - step].copy()
    return np.ldexp(counts, -len(steps))


def _exact_tails(ranks: Array) -> tuple[float, float]:
    """Return P(W >= observed) and P(W <= observed). By symmetry only the shorter tail is counted."""
    steps, _ = _whole_steps(ranks)
    plus, minus = int(steps[ranks > 0].sum()), int(steps[ranks < 0].sum())
    chances = _subset_sum_chances(steps, min(plus, minus))
    short, long = float(chances.sum()), 1 - float(chances[:-1].sum())
    return (short, long) if minus <= plus else (long, short)


def _hodges_lehmann(differences: Array) -> float:
    """Find the median of all pairwise means. There are n(n+1)/2 of them, so it is found by bisection."""
    ordered = np.sort(differences)
    positions = np.arange(len(ordered))
    total = len(ordered) * (len(ordered) + 1) // 2
    # One huge difference widens the search by as many halvings as it has bits above the smallest.
    sizes = np.abs(ordered[ordered != 0])
    halvings = 64 + math.ceil(math.log2(sizes.max()) - math.log2(sizes.min()))

    def smallest_with(count: int) -> float:
        low, high = float(ordered[0]), float(ordered[-1])
        for _ in range(halvings):
            middle = (low + high) / 2
            partners = ordered.searchsorted(2 * middle - ordered, side="right") - positions
            low, high = (low, middle) if partners[partners > 0].sum() >= count else (middle, high)
        return high

    return (smallest_with((total + 1) // 2) + smallest_with(total // 2 + 1)) / 2


def decimals_for(scores: Array) -> Array:
    """Return how many decimals of each score can be trusted, for scores of any size.

    Scores within three powers of ten of the largest keep the same decimals, so that equal differences stay equal.
    Smaller scores keep more, so that one huge score does not make the rest tie. A score far below both 1 and the
    median is treated as a zero with rounding error, and is rounded like the median.
    """
    sizes = np.abs(np.nan_to_num(scores))
    if not sizes.any():
        return np.full(sizes.shape, DECIMALS)
    floor = min(1.0, float(np.median(sizes[sizes > 0])))
    exponents = np.ceil(np.log10(np.maximum(sizes, floor))).astype(int)
    top = 0 if sizes.max() <= 1 else int(exponents.max())
    exponents += (top - exponents) % _DECADES_ON_ONE_GRID
    large = np.minimum(DECIMALS, _LARGE_SCORE_DIGITS - exponents)
    return np.where(exponents < 0, np.minimum(DECIMALS - exponents, _MOST_DECIMALS), large)


def round_each(values: Array, decimals: Array) -> Array:
    rounded = np.empty(values.shape)
    for count in np.unique(decimals):
        rounded[decimals == count] = np.round(values[decimals == count], count)
    return rounded


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct the p-values of several tests by Holm's method."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(stepped, 1.0)[order.argsort()].tolist())
