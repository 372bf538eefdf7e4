"""Imputing and standardising, as steps that data sets and reducers share."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer

from dr_core.arrays import Array

# These two are a column's range as a share of its largest value. A range up to the first is only rounding error.
_ROUNDING = 16 * np.finfo(float).eps
# Below the second, the column is mostly an offset, which would cost its mean and variance their digits.
_OFFSET = 2.0**-20


class Standardizer:
    """Does what ``StandardScaler`` does, for columns of any magnitude and offset.

    A column that is constant but for rounding becomes 0, in new rows too. ``transform`` leaves NaN as it is.
    """

    def fit_transform(self, X: Array) -> Array:
        # Dividing by a power of two is exact, and afterwards no square overflows or underflows.
        largest, self.exponents_ = np.frexp(np.abs(X).max(axis=0))
        values = np.ldexp(X, -self.exponents_)
        spread = np.ptp(values, axis=0)
        self.varies_ = spread > _ROUNDING * largest
        self.offsets_ = np.where(self.varies_ & (spread < _OFFSET * largest), values[0], 0)
        values -= self.offsets_
        self.mean_ = values.mean(axis=0)
        values -= self.mean_
        # The corrected two-pass variance of Chan, Golub and LeVeque. Stored scores are keyed on its every bit.
        variance = ((values**2).sum(axis=0) - values.sum(axis=0) ** 2 / len(X)) / len(X)
        self.scale_ = np.where(self.varies_, np.sqrt(np.abs(variance)), np.inf)
        return values / self.scale_

    def transform(self, X: Array) -> Array:
        return np.asarray((np.ldexp(X, -self.exponents_) - self.offsets_ - self.mean_) / self.scale_)

    def inverse_transform(self, X: Array) -> Array:
        values = X * np.where(self.varies_, self.scale_, 0) + self.mean_
        # A zero must not come back as a tiny negative number, which NMF would refuse.
        values[np.abs(values) <= _ROUNDING * np.abs(self.mean_)] = 0
        return np.asarray(np.ldexp(values + self.offsets_, self.exponents_))


def preprocessing_steps(impute: bool, standardize: bool) -> list[Any]:
    """Unfitted transformers for a dense table, in the order in which they run.

    Imputing replaces NaN by its column's median, or by 0 if the column has no value at all.
    """
    steps = []
    if impute:
        steps.append(SimpleImputer(strategy="median", keep_empty_features=True).set_output(transform="default"))
    if standardize:
        steps.append(Standardizer())
    return steps
