"""Whether a difference holds on new data: repeated splits of the rows into disjoint halves."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import stdtr, stdtrit

from dr_core.arrays import Array
from dr_core.errors import DrCoreError
from dr_core.stats.signed_rank import DECIMALS, holm

MIN_CONFIRMATION_ROWS = 60
MIN_GROUPS = 10
MIN_EFFECTIVE_GROUPS = 6
NO_SPREAD = 1e-12
_SPLITS_FOR_CREDIT = 10

B_BETTER, A_BETTER = "b_better", "a_better"
PRACTICALLY_EQUAL, TOO_LITTLE_EVIDENCE = "practically_equal", "too_little_evidence"
DEPENDS_ON_DIMENSION, DEPENDS_ON_SAMPLE_SIZE = "depends_on_dimension", "depends_on_sample_size"

Key = TypeVar("Key")


@dataclass(frozen=True)
class Confirmation:
    """The score difference B - A to expect on a fresh sample, estimated from disjoint halves of the rows.

    Attributes
    ----------
    outcome : str
        "b_better", "a_better", "depends_on_dimension", "practically_equal", "depends_on_sample_size" or
        "too_little_evidence".
    estimate, standard_error : float
        The difference, averaged over ``dims``, and its standard error.
    interval : tuple of float
        The two-sided confidence interval of the estimate.
    level : float
        The interval's confidence, such as 0.99. It is above 1 - alpha if the decision was held to a stricter level.
    p_value : float or None
        The two-sided p-value, or None if the two halves of every split show exactly the same nonzero difference.
    dims : tuple of int
        The dimensions that the estimate covers.
    differences : tuple of float
        The estimate at each dimension.
    band : tuple of (float, float)
        One interval per dimension. They hold all together, at the level of the look that ended the run.
    leaders : tuple of {"A", "B", None}
        The reducer that leads at each dimension: the band is beyond the margin, and all rows do not disagree.
    all_rows_difference : float
        The difference between the result's own curves, for which the rows were not halved, averaged over ``dims``.
    n_rows : int
        The size of the sample that the estimate is for, which is half of the rows. A share that is held out comes
        out of these.
    alpha : float
        The significance level.
    margin : float
        The largest difference that counts as practically equal.
    dims_left_out : tuple of int
        The requested dimensions that the estimate does not cover. The result's notes say why.
    splits : int
        How many times the rows were halved for this verdict.
    degrees_of_freedom : float
        Those of the t test. They equal ``splits``, and are fewer if the rows come in a few groups.
    needs_more_splits : bool
        Whether the stored splits ran out before the rule could stop, as may happen after ``retest``.
    """

    outcome: str
    estimate: float
    standard_error: float
    interval: tuple[float, float]
    level: float
    p_value: float | None
    dims: tuple[int, ...]
    differences: tuple[float, ...]
    band: tuple[tuple[float, float], ...]
    leaders: tuple[str | None, ...]
    all_rows_difference: float
    n_rows: int
    alpha: float
    margin: float
    dims_left_out: tuple[int, ...]
    splits: int
    degrees_of_freedom: float
    needs_more_splits: bool = False


class Look(NamedTuple):
    """A point at which the confirmation may stop."""

    splits: int
    share_of_alpha: float  # it stops with a winner if p is below this share of alpha
    hopeless_p: float = 1.0  # it stops without one if p is above this


_EARLY_LOOKS = (Look(2, 0.1), Look(5, 0.2, 0.5), Look(10, 0.1, 0.3))


def looks_up_to(most_splits: int) -> tuple[Look, ...]:
    """The shares of alpha add up to more than 1, because the looks mostly reject in the same samples."""
    return (*(look for look in _EARLY_LOOKS if look.splits < most_splits), Look(most_splits, 0.8))


def one_look(splits: int) -> tuple[Look, ...]:
    return (Look(splits, 1.0),)


@dataclass(frozen=True)
class Rule:
    looks: tuple[Look, ...]
    alpha: float
    margin: float
    n_rows: int  # of a half
    n_groups: float | None = None  # the effective number, if the rows come in groups
    credits_averaging: bool = True


class Differences(NamedTuple):
    """B's scores minus A's, with NaN where one is missing."""

    on_halves: Array  # (split, half, dimension)
    on_all_rows: Array  # by dimension
    dims: Array


def check_margin(margin: float) -> None:
    if not isinstance(margin, int | float) or not 0 <= margin <= 1:
        raise DrCoreError(f"The margin is a difference of scores from 0 to 1, such as 0.01, not {margin!r}.")


def split_in_half(groups: Array, labels: Array | None, seed: int, largest_first: bool = True) -> Array:
    """Mark the rows of the first half. A group stays whole, and each class is shared out evenly.

    Placing the largest groups first balances the halves best. But if all sizes differ, it gives the same halves for
    every seed.
    """
    rng = np.random.default_rng(seed)
    _, first_row, sizes = np.unique(groups, return_index=True, return_counts=True)
    strata = np.zeros(len(sizes), int) if labels is None else labels[first_row]
    order = np.lexsort((rng.random(len(sizes)), -sizes * largest_first, strata))
    coins = rng.random(len(sizes)) < 0.5
    in_first = np.zeros(len(sizes), bool)
    stratum, lead_in_stratum, lead = -1, 0, 0
    for group in order.tolist():
        if strata[group] != stratum:
            stratum, lead_in_stratum = strata[group], 0
        imbalance = lead_in_stratum or lead
        in_first[group] = imbalance < 0 if imbalance else coins[group]
        step = int(sizes[group] if in_first[group] else -sizes[group])
        lead_in_stratum, lead = lead_in_stratum + step, lead + step
    return in_first[groups]


def effective_groups(groups: Array) -> float:
    """Return Kish's effective number: how many equal groups would give a mean of the same variance."""
    sizes = np.bincount(groups).astype(float)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def standard_error(differences: Array, credits_averaging: bool = True) -> Array:
    """Return the standard error of the mean of differences of shape (split, half, ...).

    Disjoint halves are independent, so their gap gives the variance of one split's mean. The splits share their rows,
    so it is not divided by their number. Averaging does remove the variance between the splits' means. That is
    estimated poorly, so only half of it is credited, and only from ten splits on.
    """
    variance = np.mean((differences[:, 0] - differences[:, 1]) ** 2, axis=0) / 4
    if credits_averaging and len(differences) >= _SPLITS_FOR_CREDIT:
        between_splits = differences.mean(axis=1).var(axis=0, ddof=1)
        variance = np.maximum(variance - between_splits / 2, variance / 2)
    return np.sqrt(variance)


def confirm(pairs: Mapping[Key, Differences], rule: Rule, deciding: Collection[Key]) -> dict[Key, Confirmation]:
    """Replay the looks on the splits at hand, until the deciding pairs are settled.

    Several pairs get Holm's correction at each look. A pair is left out if no dimension has all its scores.
    """
    n_splits = min(len(pair.on_halves) for pair in pairs.values())
    found: dict[Key, Confirmation] = {}
    for look in (look for look in rule.looks if look.splits <= n_splits):
        tests = {key: _Test(pair, look, rule) for key, pair in pairs.items() if _complete(pair, look).any()}
        adjusted = dict(zip(tests, holm([test.p_value for test in tests.values()]), strict=True))
        found = {key: test.judged(adjusted[key], len(tests)) for key, test in tests.items()}
        unsettled = [key for key in deciding if key in tests and not tests[key].may_stop(found[key])]
        if not unsettled or look == rule.looks[-1]:
            break
        found |= {key: replace(found[key], outcome=TOO_LITTLE_EVIDENCE, needs_more_splits=True) for key in unsettled}
    return found


def _complete(pair: Differences, look: Look) -> Array:
    return ~np.isnan(pair.on_halves[: look.splits]).any(axis=(0, 1)) & ~np.isnan(pair.on_all_rows)


class _Test:
    """The t test of one pair at one look."""

    def __init__(self, pair: Differences, look: Look, rule: Rule) -> None:
        complete = _complete(pair, look)
        self.look, self.rule, self.threshold = look, rule, look.share_of_alpha * rule.alpha
        self.dims, self.dims_left_out = pair.dims[complete], pair.dims[~complete]
        self.on_halves = np.round(pair.on_halves[: look.splits, :, complete], DECIMALS)
        self.on_all_rows = np.round(pair.on_all_rows[complete], DECIMALS)
        # More splits cannot reveal more about the spread between groups than the groups themselves hold.
        self.degrees = look.splits if rule.n_groups is None else 1 / (1 / look.splits + 1 / (rule.n_groups - 1))
        self.estimate = float(self.on_halves.mean())
        self.error = float(standard_error(self.on_halves.mean(axis=2), rule.credits_averaging))
        self.has_spread = self.error >= NO_SPREAD
        self.p_value = float(2 * stdtr(self.degrees, -abs(self.estimate) / self.error)) if self.has_spread else 1.0

    def _quantile(self, alpha: float) -> float:
        return float(-stdtrit(self.degrees, alpha / 2))

    def _is_within_margin(self, alpha: float) -> bool:
        return abs(self.estimate) + self._quantile(alpha) * self.error <= self.rule.margin + NO_SPREAD

    def judged(self, adjusted_p: float, n_pairs: int) -> Confirmation:
        """Pick the verdict at this look. ``adjusted_p`` has Holm's correction for ``n_pairs`` pairs of reducers."""
        rule, curve = self.rule, self.on_halves.mean(axis=(0, 1))
        errors = standard_error(self.on_halves, rule.credits_averaging)
        widths = self._quantile(self.threshold / (len(curve) * n_pairs)) * errors
        leads = (np.abs(curve) - widths > rule.margin) & (errors >= NO_SPREAD) & (curve * self.on_all_rows >= 0)
        leaders = tuple("AB"[int(gap > 0)] if is_lead else None for gap, is_lead in zip(curve, leads, strict=True))
        on_all_rows = float(np.round(self.on_all_rows.mean(), DECIMALS))
        if {"A", "B"} <= set(leaders):
            outcome = DEPENDS_ON_DIMENSION
        elif self._is_within_margin(rule.alpha):
            outcome = PRACTICALLY_EQUAL
        elif adjusted_p >= self.threshold:
            outcome = TOO_LITTLE_EVIDENCE
        elif self.estimate * on_all_rows < 0:
            outcome = DEPENDS_ON_SAMPLE_SIZE
        else:
            outcome = B_BETTER if self.estimate > 0 else A_BETTER
        # The interval leaves zero out exactly when the look rejects, so near that border it has the look's level.
        alpha = self.threshold if self.p_value < rule.alpha and outcome != PRACTICALLY_EQUAL else rule.alpha
        half_width = self._quantile(alpha) * self.error
        return Confirmation(
            outcome=outcome,
            estimate=self.estimate,
            standard_error=self.error,
            interval=(self.estimate - half_width, self.estimate + half_width),
            level=round(1 - alpha, DECIMALS),
            p_value=self.p_value if self.has_spread or abs(self.estimate) < NO_SPREAD else None,
            dims=tuple(self.dims.tolist()),
            differences=tuple(curve.tolist()),
            band=tuple(zip((curve - widths).tolist(), (curve + widths).tolist(), strict=True)),
            leaders=leaders,
            all_rows_difference=on_all_rows,
            n_rows=rule.n_rows,
            alpha=rule.alpha,
            margin=rule.margin,
            dims_left_out=tuple(self.dims_left_out.tolist()),
            splits=self.look.splits,
            degrees_of_freedom=self.degrees,
        )

    def may_stop(self, found: Confirmation) -> bool:
        """Say whether this verdict can stand although more splits are allowed."""
        margin = self.rule.margin
        if found.outcome == DEPENDS_ON_DIMENSION:
            return True
        if _spans(self.on_all_rows, margin) and _spans(np.array(found.band), margin):
            return False  # the curves cross, and the band neither shows that nor rules it out
        if not self.has_spread:
            return not self.on_halves.any()
        if self.p_value > self.look.hopeless_p or self._is_within_margin(self.threshold):
            return True
        # A lead within the margin may yet turn out to be no lead that matters.
        return found.outcome not in (PRACTICALLY_EQUAL, TOO_LITTLE_EVIDENCE) and abs(self.estimate) > margin


def _spans(values: Array, margin: float) -> bool:
    return bool(values.min() < -margin and values.max() > margin)
