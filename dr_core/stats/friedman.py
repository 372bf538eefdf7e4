"""Ranking several methods that were scored on the same units: Friedman's test, then Wilcoxon's with Holm's correction.

Friedman's chi-squared approximation is wrong on small tables, so those are counted or shuffled.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, permutations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy  # it loads scipy.stats on first use, which a test of two methods never reaches
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from dr_core.arrays import Array
from dr_core.errors import DrCoreError
from dr_core.stats.signed_rank import check_scores, check_settings, compare_columns, holm, paired_differences

MAX_METHODS = 40
EXACT, PERMUTATION, CHI_SQUARED = "exact", "permutation", "chi-squared"
N_SHUFFLES = 9999
# Both limits keep the test to a fraction of a second.
_MOST_SUMS_COUNTED = 200_000
_MOST_CELLS_SHUFFLED = 400


ScoreTable: TypeAlias = pd.DataFrame | Mapping[Any, ArrayLike] | ArrayLike


@dataclass(frozen=True)
class PairTest:
    """The signed-rank test of two methods. ``p_holm`` is ``p_value`` corrected for testing all pairs."""

    ahead: str  # by the sign of W
    behind: str
    statistic: float  # W, never negative
    p_value: float  # two-sided
    p_holm: float
    reject: bool


@dataclass(frozen=True)
class RankResult:
    """The ranking of several methods, with Friedman's test and a test of every pair.

    Attributes
    ----------
    names : tuple of str
        The methods, best first.
    mean_ranks, mean_scores : tuple of float
        The means of each method, in the order of ``names``. Rank 1 is best.
    n, n_missing : int
        The numbers of complete rows and of rows left out for a missing score.
    statistic, p_value : float
        Friedman's statistic, corrected for ties, and its p-value.
    alpha : float
        The significance level.
    reject : bool
        Whether ``p_value`` is below ``alpha``.
    pairs : tuple of PairTest
        The two-sided signed-rank test of every pair, with Holm's correction.
    groups : tuple of tuple of str
        Runs of consecutive methods in which no pair differs significantly.
    critical_difference : float
        Nemenyi's critical difference, in mean ranks.
    method : {"exact", "permutation", "chi-squared"}
        How Friedman's p-value was computed.
    """

    names: tuple[str, ...]
    mean_ranks: tuple[float, ...]
    mean_scores: tuple[float, ...]
    n: int
    n_missing: int
    statistic: float
    p_value: float
    alpha: float
    reject: bool
    pairs: tuple[PairTest, ...]
    groups: tuple[tuple[str, ...], ...]
    critical_difference: float
    method: str = CHI_SQUARED


def rank_scores(scores: ScoreTable, alpha: float = 0.05, higher_is_better: bool = True) -> RankResult:
    """Rank several methods that were scored on the same units, such as data sets.

    Parameters
    ----------
    scores : DataFrame, mapping or array-like of shape (n_units, n_methods)
        One column for each of 3 to 40 methods. Rows with a missing score are left out and counted.
    alpha : float, default 0.05
        The significance level.
    higher_is_better : bool, default True
        Pass False for errors and other losses.

    Returns
    -------
    RankResult
        The order of the methods, Friedman's test and the test of every pair.

    Raises
    ------
    DrCoreError
        If the table or ``alpha`` is invalid, or no row is complete.

    Examples
    --------
    >>> rank_scores({"a": [1, 2], "b": [5, 6], "c": [3, 4]}).names
    ('b', 'c', 'a')
    """
    return rank_columns(scores, alpha, higher_is_better, any_scale=True)


def rank_columns(
    scores: ScoreTable, alpha: float, higher_is_better: bool = True, any_scale: bool = False
) -> RankResult:
    """Do the work of ``rank_scores``. ``any_scale`` means the same as in ``paired_differences``."""
    check_settings("two-sided", alpha)
    try:
        table = pd.DataFrame(scores).astype(float)
    except (TypeError, ValueError) as error:
        raise DrCoreError(f"Scores must be a table of numbers, with one column per method: {error}.") from error
    names = [str(name) for name in table.columns]
    if not 3 <= len(set(names)) == len(names) <= MAX_METHODS:
        raise DrCoreError(f"Ranking needs 3 to {MAX_METHODS} methods with different names, not {len(names)}.")
    values = table.dropna().to_numpy()
    if not len(values):
        raise DrCoreError("No row has a score for every method, so there is nothing to rank.")
    n, k = values.shape
    check_scores(values)
    merit = values if higher_is_better else -values
    ranks = _ranks_within_rows(merit, any_scale)
    # Mean scores order the methods that share a mean rank.
    by_mean_score = _ranks_within_rows(merit.mean(axis=0, keepdims=True), any_scale)[0]
    order = np.lexsort((by_mean_score, ranks.mean(axis=0)))
    names = [names[column] for column in order]
    statistic, p_value, method = friedman_test(ranks)
    pairs = _pair_tests(names, merit[:, order], alpha, any_scale)
    return RankResult(
        names=tuple(names),
        mean_ranks=tuple(ranks.mean(axis=0)[order].tolist()),
        mean_scores=tuple(values.mean(axis=0)[order].tolist()),
        n=n,
        n_missing=len(table) - n,
        statistic=statistic,
        p_value=p_value,
        alpha=alpha,
        reject=p_value < alpha,
        pairs=pairs,
        groups=_groups(names, pairs),
        critical_difference=_range_quantile(k, alpha) * math.sqrt(k * (k + 1) / (12 * n)),
        method=method,
    )


def _ranks_within_rows(merit: Array, any_scale: bool) -> Array:
    """Return mid-ranks, where 1 is best.

    The gaps between scores are rounded, because two almost equal scores could themselves round in different directions.
    """
    order = np.argsort(-merit, axis=1)
    ordered = np.take_along_axis(merit, order, axis=1)
    gaps = paired_differences(ordered[:, 1:].ravel(), ordered[:, :-1].ravel(), any_scale).reshape(len(merit), -1)
    levels = np.pad(np.cumsum(gaps > 0, axis=1), ((0, 0), (1, 0)))
    return np.take_along_axis(scipy.stats.rankdata(levels, axis=1), order.argsort(axis=1), axis=1)


@cache
def _range_quantile(k: int, alpha: float) -> float:
    return float(scipy.stats.studentized_range.ppf(1 - alpha, k, np.inf))


def _pair_tests(names: list[str], merit: Array, alpha: float, any_scale: bool) -> tuple[PairTest, ...]:
    indices = list(combinations(range(len(names)), 2))
    tests = [
        compare_columns(merit[:, later], merit[:, earlier], "two-sided", "exact", alpha, any_scale)
        for earlier, later in indices
    ]
    pairs = []
    for pair, test, adjusted in zip(indices, tests, holm([test.p_value for test in tests]), strict=True):
        ahead, behind = pair if test.statistic >= 0 else pair[::-1]
        pairs.append(
            PairTest(names[ahead], names[behind], abs(test.statistic), test.p_value, adjusted, adjusted < alpha)
        )
    return tuple(pairs)


def _groups(names: list[str], pairs: Sequence[PairTest]) -> tuple[tuple[str, ...], ...]:
    differing = {frozenset((pair.ahead, pair.behind)) for pair in pairs if pair.reject}
    groups, covered = [], 0
    for start in range(len(names)):
        stop = start + 1
        while stop < len(names) and not any(frozenset((name, names[stop])) in differing for name in names[start:stop]):
            stop += 1
        if stop > max(covered, start + 1):
            groups.append(tuple(names[start:stop]))
            covered = stop
    return tuple(groups)


def friedman_test(ranks: Array) -> tuple[float, float, str]:
    """Return the tie-corrected statistic, its p-value and that value's method, for mid-ranks by unit and method."""
    k = ranks.shape[1]
    centred = np.rint(2 * ranks - (k + 1)).astype(np.int64)
    centred = centred[centred.any(axis=1)]  # a row of ties changes nothing
    if not len(centred):
        return 0.0, 1.0, EXACT
    observed = int((centred.sum(axis=0) ** 2).sum())
    statistic = (k - 1) * observed / int((centred**2).sum())
    approximate = float(chdtrc(k - 1, statistic))
    if centred.size > _MOST_CELLS_SHUFFLED:
        return statistic, approximate, CHI_SQUARED
    # Sorted, so that the order of the rows and columns cannot change the shuffles.
    rows = tuple(sorted(map(tuple, np.sort(centred).tolist())))
    if (exact := _exact_p_value(rows, observed)) is not None:
        return statistic, exact, EXACT
    as_extreme = _count_extreme_shuffles(rows, observed)
    shuffled = (as_extreme + 1) / (N_SHUFFLES + 1)
    if not as_extreme and approximate < shuffled:  # both put p below what the shuffles can resolve
        return statistic, approximate, CHI_SQUARED
    return statistic, shuffled, PERMUTATION


@lru_cache(maxsize=64)
def _exact_p_value(rows: tuple[tuple[int, ...], ...], observed: int) -> float | None:
    """Return the chance that the squared column sums reach ``observed``, or None if there are too many to count.

    The methods are exchangeable, so sums that differ only in their order are counted as one.
    """
    k = len(rows[0])
    sums = np.array(rows[:1])
    chances: Array = np.ones(1)
    counted = 0
    for done, row in enumerate(rows[1:], 1):
        step = len(sums) * math.factorial(k)
        if counted + step * (len(rows) - done) > _MOST_SUMS_COUNTED:  # later rows cost at least as much
            return None
        counted += step
        orders = np.array(list(set(permutations(row))))
        reached = np.sort((sums[:, None] + orders).reshape(-1, k))
        digits = reached - reached.min()
        codes = np.ravel_multi_index(tuple(digits.T), tuple(digits.max(axis=0) + 1))
        _, first, same = np.unique(codes, return_index=True, return_inverse=True)
        sums, chances = reached[first], np.bincount(same, np.repeat(chances / len(orders), len(orders)))
    return float(chances[(sums**2).sum(axis=1) >= observed].sum() / chances.sum())


@lru_cache(maxsize=64)
def _count_extreme_shuffles(rows: tuple[tuple[int, ...], ...], observed: int) -> int:
    rng = np.random.default_rng(0)
    sums = np.zeros((N_SHUFFLES, len(rows[0])), np.int64)
    for row in rows:
        sums += rng.permuted(np.tile(row, (N_SHUFFLES, 1)), axis=1)
    return int(np.sum((sums**2).sum(axis=1) >= observed))
