"""How a data set's raw values became its ``X``."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.defaults import denormalized, median_total, normalized, row_totals
from dr_core.errors import Question
from dr_core.preprocessing import Standardizer, preprocessing_steps


@dataclass(frozen=True)
class Preprocessing:
    """The fitted steps: normalising, imputing and scaling. The raw values are not kept, because these give them back.

    A subset starts from its parent's ``X``, or from its counts, and fits the same steps again to its own rows.
    """

    impute: bool = False
    standardize: bool = False
    imputed: Array | None = None  # marks the cells that were missing
    steps: tuple[Any, ...] = ()
    inherited: tuple[Standardizer, ...] = ()  # the scalers of a subset's parents, which run before its steps
    normalize: bool = False
    totals: Array | None = None  # of each row's counts, if they were normalised
    median_total: float = 1.0  # of the fitted rows

    @property
    def scalers(self) -> tuple[Standardizer, ...]:
        return (*self.inherited, *(step for step in self.steps if isinstance(step, Standardizer)))

    @cached_property
    def origin(self) -> tuple[float, ...] | None:
        """Where a row of raw zeros lies in standardised data. Subtracting it gives values scaled but not centred."""
        if not self.scalers:
            return None
        point = np.zeros((1, len(self.scalers[0].mean_)))
        for scaler in self.scalers:
            point = scaler.transform(point)
        return tuple(point[0].tolist())

    def for_rows(self, rows: Array) -> "Preprocessing":
        imputed, totals = (None if part is None else part[rows] for part in (self.imputed, self.totals))
        return replace(self, imputed=imputed, totals=totals)

    def refit(self, X: Matrix) -> tuple[Matrix, "Preprocessing"]:
        """As ``fit``, for values that have been through these steps already."""
        if self.normalize:
            return self.fit(self.to_raw(X))
        return replace(self, inherited=self.scalers).fit(X)

    def redo(self, X: Matrix, earlier: "Preprocessing") -> tuple[Matrix, "Preprocessing"]:
        """Applies these steps to other rows, which have been through the steps that these were refitted from."""
        own = replace(self, imputed=earlier.imputed, totals=earlier.totals)
        return own.from_raw(earlier.to_raw(X)) if self.normalize else own._transform(X), own

    def fit(self, values: Matrix) -> tuple[Matrix, "Preprocessing"]:
        """The preprocessed values, and a copy of this record that holds the fitted steps."""
        fitted = self
        if self.normalize:
            totals = row_totals(values := self._with_gaps(values))
            fitted = replace(self, totals=totals, median_total=median_total(totals))
            values = normalized(values, fitted.median_total)
        steps = preprocessing_steps(self.impute, self.standardize)
        if self.impute:
            values = self._with_gaps(values)
            steps[0].fit(values)  # even with no gaps here, since new rows may have some
        if self.imputed is not None:
            # The memory order decides how the scaler's sums round, and stored scores are keyed on every bit.
            values = np.asfortranarray(steps[0].transform(values))
        if self.standardize:
            values = steps[-1].fit_transform(values)
        return values, replace(fitted, steps=tuple(steps))

    def _transform(self, values: Matrix) -> Matrix:
        """Applies the fitted steps to values in the units that they were fitted on."""
        values = self._with_gaps(values)
        for step in self.steps:
            values = step.transform(values)
        return values

    def from_raw(self, values: Matrix) -> Matrix:
        values = self._with_gaps(values)
        if self.normalize:
            values = normalized(values, self.median_total)
        for scaler in self.inherited:
            values = scaler.transform(values)
        return self._transform(values)

    def to_raw(self, X: Matrix) -> Matrix:
        """The values as they were read, to rounding, with NaN where they were missing."""
        for scaler in reversed(self.scalers):
            X = scaler.inverse_transform(X)
        if self.totals is not None:
            X = denormalized(X, self.median_total, self.totals)
        return self._with_gaps(X)

    def _with_gaps(self, values: Matrix) -> Matrix:
        return values if self.imputed is None else np.where(self.imputed, np.nan, values)


def missing_cells(values: Array) -> Array | None:
    """A mask of the missing and infinite cells, or None if there are none."""
    gaps = ~np.isfinite(values)
    return gaps if gaps.any() else None


def imputation_note(gaps: Array) -> str:
    return f"{gaps.sum():,} missing value(s) were replaced by their column's median."


def check_can_normalize(X: Matrix, subject: str) -> None:
    if ((X.data if sparse.issparse(X) else X) < 0).any():
        raise Question(
            f"Only counts can be normalised, and {subject} negative values. Give the counts, or turn it off.",
            normalize=False,
        )
