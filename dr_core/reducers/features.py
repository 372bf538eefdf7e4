"""The forms in which reducers read one data set, each prepared once."""

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from cachetools import LRUCache
from scipy import sparse

from dr_core.arrays import Array, Matrix, dense, minus_row, times_power_of_two
from dr_core.choices import Choice
from dr_core.errors import DrCoreError, note
from dr_core.reducers.estimators import Rows, Step
from dr_core.reducers.reducer import Reducer, Shape, holds
from dr_core.reducers.tokens import count_steps, tfidf_steps

# Within these bounds the rows are left exactly as they are.
_LARGEST_ORDINARY_OFFSET = 100  # in units of the spread
_ORDINARY_SPREAD = (1e-4, 1e6)
# An outlier's squared distance must fit in single precision, or t-SNE's compiled code reads out of bounds.
_LARGEST_RANGE = 1e12  # in units of the spread
_SAMPLED_ROWS = 500
T = TypeVar("T")
_MAX_OF_A_KIND = 6  # more than the settings of one step that tuning tries
_LOCK = threading.Lock()


@dataclass(eq=False, repr=False)
class Conditioner(Step):
    """Centres the columns that lie far from zero, and divides by a power of two if the spread is far from 1.

    Libraries take distances from matrix products, round to single precision and stop at absolute tolerances. Far from
    the origin, or far from a scale of 1, they then give a wrong answer with no warning.

    It learns ``centre_``, which is zero for an ordinary column, and the power, ``exponent_``. New rows are made
    sparse or dense, as the fitted ones were.
    """

    is_cheap = True
    shift: bool = True
    scale: bool = True

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.is_sparse_ = sparse.issparse(X)
        sample = X[np.random.default_rng(0).permutation(X.shape[0])[:_SAMPLED_ROWS]]
        widest = largest_range(X)
        spread = max(_typical_gap(sample) or widest, widest / _LARGEST_RANGE)
        medians = _column_medians(sample)
        is_far = np.abs(medians) > _LARGEST_ORDINARY_OFFSET * spread
        self.centre_ = np.where(is_far & self.shift, medians, 0.0)
        # An offset that has to stay must not be scaled up until it overflows.
        spread = max(spread, np.abs(medians - self.centre_).max() / _LARGEST_RANGE)
        is_ordinary = spread == 0 or _ORDINARY_SPREAD[0] <= spread <= _ORDINARY_SPREAD[1]
        # A spread from 2 to 4 is that of standardised data.
        self.exponent_ = math.frexp(spread)[1] - 2 if self.scale and not is_ordinary else 0
        return self

    def transform(self, X: Matrix) -> Matrix:
        """Gives ``X`` itself if nothing needs to change."""
        if sparse.issparse(X) != self.is_sparse_:
            X = sparse.csr_matrix(X) if self.is_sparse_ else dense(X)
        return times_power_of_two(minus_row(X, self.centre_) if self.centre_.any() else X, -self.exponent_)


def largest_range(X: Matrix) -> float:
    return float((X.max(axis=0) - X.min(axis=0)).max())


def _typical_gap(sample: Matrix) -> float:
    """The median over pairs of unequal rows of their largest difference. It takes no square, which could underflow."""
    gaps = dense(abs(sample[1:] - sample[:-1]).max(axis=1))
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


def _column_medians(sample: Matrix) -> Array:
    if not sparse.issparse(sample):
        return np.median(sample, axis=0)
    medians = np.zeros(sample.shape[1])
    is_mostly_stored = 2 * sample.getnnz(axis=0) >= sample.shape[0]
    medians[is_mostly_stored] = np.median(sample[:, is_mostly_stored].toarray(), axis=0)
    return medians


@dataclass(frozen=True, eq=False)
class Features:
    """The fitted rows after some steps, with the fitted steps that bring new rows into the same form."""

    values: Rows
    key: tuple[Hashable, ...] = ()  # within one cache, equal keys mean equal values
    steps: tuple[Step, ...] = ()
    unit_exponent: int = 0  # an embedding of the values is too small by 2 to this power

    def transform(self, new_rows: Rows) -> Rows:
        for step in self.steps:
            new_rows = step.transform(new_rows)
        return new_rows

    def restore_units(self, embedding: Matrix) -> Matrix:
        """Gives the embedding itself, unless the data was rescaled for a reducer that keeps its units."""
        return times_power_of_two(embedding, self.unit_exponent)


def take(values: Rows, rows: Array) -> Rows:
    """These rows of ``Features.values``, whatever form it has."""
    return tuple(values[row] for row in rows) if isinstance(values, tuple) else values[rows]


@dataclass(eq=False, repr=False)
class Uncentring(Step):
    """Moves standardised rows so that a raw zero, which lies at ``origin``, is zero again."""

    is_cheap = True
    origin: tuple[float, ...]

    def transform(self, X: Array) -> Array:
        return X - np.array(self.origin)


class FeatureCache:
    """Fits each step once to a table or a tuple of texts, for all reducers, settings and dimensions."""

    def __init__(self, X: Rows, origin: tuple[float, ...] | None = None) -> None:
        """``origin`` is where a row of raw zeros lies, if the table was standardised."""
        self._X, self._origin = X, origin
        self.is_text = isinstance(X, tuple)
        self.n_rows: int = len(X) if self.is_text else X.shape[0]
        self._shared: dict[Hashable, LRUCache[Hashable, Any]] = {}

    @property
    def original(self) -> Features:
        """The space that measures compare with: a table as it is, or the L2-normalised TF-IDF of texts."""
        return self._after(tfidf_steps({}) if self.is_text else [])

    @property
    def matrix(self) -> Matrix:
        return self.original.values

    def for_reducer(self, choice: Choice[Reducer]) -> Features:
        """What this reducer's estimator is fitted on."""
        reducer, settings = choice.entry, choice.settings
        if reducer.needs_distinct_rows and self.shared("largest range", lambda: largest_range(self.matrix)) == 0:
            raise DrCoreError("All rows of the data coincide, so no measure is defined.")
        if self.is_text:
            features = self._after(reducer.text_steps(settings))
            for step in features.steps:
                for message in step.notes_:
                    note(message)
            return features
        shift, scale = holds(reducer.shift_invariant, settings), holds(reducer.scale_invariant, settings)
        uncentring = [Uncentring(self._origin)] if self._origin and reducer.needs_non_negative else []
        features = self._after([*uncentring, Conditioner(shift, scale)])
        if features.values is self._X:
            return replace(features, key=self.original.key)
        return replace(features, unit_exponent=features.steps[-1].exponent_ if reducer.keeps_units else 0)

    def shared(self, kind: Hashable, build: Callable[[], T], variant: Hashable = None) -> T:
        """Calls ``build`` once and keeps its result. Of each kind, only the variants that were used last are kept."""
        with _LOCK:
            kept = self._shared.setdefault(kind, LRUCache(_MAX_OF_A_KIND))
            if variant in kept:
                return kept[variant]
        value = build()
        with _LOCK:
            return kept.setdefault(variant, value)

    def shape(self, n_classes: int) -> Shape:
        counts = self._after(count_steps({})).values if self.is_text else self._X
        return Shape(
            n_rows=counts.shape[0],
            n_features=counts.shape[1],
            n_values=counts.size,
            n_tokens=int(counts.sum()) if self.is_text else 0,
            n_classes=n_classes,
            is_text=self.is_text,
            is_sparse=sparse.issparse(counts),
            has_negatives=bool((counts.min(axis=0) < self._origin).any() if self._origin else counts.min() < 0),
        )

    def _after(self, steps: Sequence[Step]) -> Features:
        features = Features(self._X)
        for step in steps:
            key = (*features.key, (type(step).__name__, *vars(step).items()))
            fitted, values = self.shared(type(step).__name__, partial(_fit_step, step, features.values), key)
            if fitted.is_cheap:
                values = fitted.transform(features.values)
            features = Features(values, key, (*features.steps, fitted))
        return features


def _fit_step(step: Step, values: Rows) -> tuple[Step, Rows]:
    return (step.fit(values), None) if step.is_cheap else (step, step.fit_transform(values))
