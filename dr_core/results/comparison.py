"""Two reducers' curves and the tests between them."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dr_core.errors import DrCoreError
from dr_core.notes import Note
from dr_core.results.curves import Curves, curves_to_dict
from dr_core.results.result import SweepResult
from dr_core.stats import DEFAULT_MARGIN
from dr_core.stats.confirmation import Confirmation, check_margin, confirm
from dr_core.stats.signed_rank import DECIMALS, SignedRankResult, check_settings, compare_columns, paired_differences
from dr_core.writing import envelope


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(SweepResult):
    """The result of ``compare``: two reducers' scores at each dimension, and the verdict on them.

    Printing it gives the verdict. A notebook also shows its numbers and curves.

    Attributes
    ----------
    scores : pandas.DataFrame
        One row per dimension and one column per reducer (A, then B). Scores run from 0 to 1, and 1 is best.
    confirmation : Confirmation or None
        The verdict: whether a lead holds on new data. It is None if it was turned off or could not run.
    test : SignedRankResult
        The lecture's Wilcoxon signed-rank test of B's scores minus A's. It describes these two curves only.
    notes : list of str
        What was done to the data, and any warning or failure.
    alternative : {"greater", "less", "two-sided"}
        What the lecture's test looks for. "greater" means that B scores higher than A.
    alpha : float
        The significance level.
    method : {"exact", "normal"}
        How the p-value of the lecture's test is computed.
    margin : float
        The confirmation counts differences up to this size as practically equal.

    Examples
    --------
    >>> result = dr_core.compare("wine", "pca", "isomap", dims="2:8")
    >>> print(result.summary())
    >>> result.retest(alternative="two-sided").test.p_value
    """

    curves: Curves
    alternative: str = "greater"
    alpha: float = 0.05
    method: str = "exact"
    margin: float = DEFAULT_MARGIN

    def __post_init__(self) -> None:
        check_settings(self.alternative, self.alpha, self.method)
        check_margin(self.margin)

    @property
    def runs(self) -> tuple[Curves, ...]:
        return (self.curves,)

    @property
    def dims(self) -> list[int]:
        """The target dimensions, in ascending order."""
        return list(self.curves.dims)

    @property
    def scores(self) -> pd.DataFrame:
        """One row per dimension and one column per reducer (A, then B). A missing score is NaN."""
        return self.curves.table()

    @cached_property
    def test(self) -> SignedRankResult:
        """The Wilcoxon signed-rank test of B's scores minus A's."""
        a, b = self.curves.values[0]
        return compare_columns(a, b, self.alternative, self.method, self.alpha)

    @cached_property
    def confirmation(self) -> Confirmation | None:
        """The test on split halves. It is None if it was turned off or could not run."""
        pair, rule = self.curves.differences(0, 1, n_measures=1), self.curves.rule(self.alpha, self.margin)
        return confirm({"B - A": pair}, rule, deciding=["B - A"]).get("B - A")

    @property
    def splits_wanted(self) -> int:
        """How many splits in all the confirmation needs for its next look, or 0 if it has ended."""
        is_open = self.confirmation.needs_more_splits if self.confirmation else not self.curves.n_splits
        return self.curves.next_look if is_open else 0

    @property
    def fit_seconds(self) -> pd.DataFrame:
        """The time of each fit, laid out as ``scores``. If one fit serves all dimensions, its time is repeated."""
        return pd.DataFrame(self.curves.fit_seconds.T, self.scores.index, self.scores.columns, copy=True)

    @property
    def chosen(self) -> tuple[str, ...]:
        """A and B as reducer strings, with the settings that were scored."""
        return self.curves.chosen

    @property
    def trials(self) -> pd.DataFrame | None:
        """One row for each setting that was tried, or None without tuning."""
        return self.curves.tuning.table("AB") if self.curves.tuning else None

    @property
    def baselines(self) -> pd.DataFrame | None:
        """The scores of the unreduced data and of chance, if they were asked for."""
        values = self.curves.baselines
        return None if values is None else pd.DataFrame(values.T, self.scores.index, ["unreduced", "chance"], copy=True)

    @property
    def robustness(self) -> pd.DataFrame:
        """An exploratory two-sided test for each measure, on all dimensions and on their lower and upper halves."""
        return robustness_grid(self.curves.values, self.curves.measure_labels, self.curves.dims)

    def smallest_dim(self, quality: float) -> dict[str, int | None]:
        """Find the first dimension at which each reducer reaches a score on the tested measure.

        The answer holds for that measure alone: 0.95 in trustworthiness can go with a far lower recall.

        Parameters
        ----------
        quality : float
            The score to reach, from 0 to 1, on the first measure that was asked for.

        Returns
        -------
        dict
            The dimension for each column of ``scores``, or None if that reducer never reaches the score.
        """
        if not isinstance(quality, numbers.Real) or not 0 <= quality <= 1:
            raise DrCoreError(f"The quality is a score from 0 to 1, not {quality!r}.")
        reached = self.scores.round(DECIMALS) >= quality
        return {str(name): int(column.idxmax()) if column.any() else None for name, column in reached.items()}

    @property
    def all_notes(self) -> list[Note]:
        return [*self.curves.shown_notes, *(Note("method", text) for text in self.test.notes)]

    def retest(
        self,
        *,
        alternative: str | None = None,
        alpha: float | None = None,
        method: str | None = None,
        margin: float | None = None,
    ) -> "Comparison":
        """Test the same scores with other settings. Nothing is fitted again.

        The confirmation replays its looks on the stored splits, and sets ``needs_more_splits`` if they run out.

        Parameters
        ----------
        alternative, alpha, method, margin : optional
            These mean the same as in ``compare``.

        Returns
        -------
        Comparison
            A new result, which keeps every setting that was left out.
        """
        return self._with(alternative=alternative, alpha=alpha, method=method, margin=margin)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary of plain values that ``save`` writes."""
        settings = {"alternative": self.alternative, "alpha": self.alpha, "method": self.method, "margin": self.margin}
        found = {"test": self.test, "confirmation": self.confirmation, "notes": self.notes}
        return envelope("comparison", {**found, "settings": settings, **curves_to_dict(self.curves)})


def robustness_grid(values: np.ndarray, measures: Sequence[str], dims: Sequence[int]) -> pd.DataFrame:
    """Test each measure three times: on all dimensions, on their lower half and on their upper half."""
    middle = len(dims) // 2
    parts = [slice(None), *([slice(middle), slice(middle, None)] if middle > 1 else [])]
    rows = []
    for measure, (a, b) in zip(measures, values, strict=True):
        for part in parts:
            test = compare_columns(a[part], b[part], "two-sided", "exact", 0.05)
            differences = paired_differences(a[part], b[part])
            rows.append(
                {
                    "measure": measure,
                    "first_dim": dims[part][0],
                    "last_dim": dims[part][-1],
                    "a_ahead": int(np.sum(differences < 0)),
                    "b_ahead": int(np.sum(differences > 0)),
                    "statistic": test.statistic,
                    "p_value": test.p_value,
                }
            )
    return pd.DataFrame(rows)
