"""The forms in which reducers read one data set, each prepared once."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.choices import Choice
from dr_core.errors import DrCoreError, note
from dr_core.reducers.conditioning import Conditioner, largest_range, times_power_of_two
from dr_core.reducers.estimators import Rows, Step
from dr_core.reducers.reducer import Reducer, holds
from dr_core.reducers.shape import Shape
from dr_core.reducers.text_steps import count_steps, tfidf_steps

T = TypeVar("T")
_MAX_OF_A_KIND = 6  # more than the settings of one step that tuning tries
_MISSING = object()
_LOCK = threading.Lock()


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


class Uncentring(Step):
    """Moves standardised rows so that a raw zero, which lies at ``origin``, is zero again."""

    is_cheap = True

    def __init__(self, origin: tuple[float, ...]) -> None:
        self.origin = origin

    def fit(self, X: Array, y: object = None) -> "Uncentring":
        return self

    def transform(self, X: Array) -> Array:
        return X - np.array(self.origin)


class FeatureCache:
    """Fits each step once to a table or a tuple of texts, for all reducers, settings and dimensions."""

    def __init__(self, X: Rows, origin: tuple[float, ...] | None = None) -> None:
        """``origin`` is where a row of raw zeros lies, if the table was standardised."""
        self._X, self._origin = X, origin
        self.is_text = isinstance(X, tuple)
        self.n_rows: int = len(X) if self.is_text else X.shape[0]
        self._shared: dict[Hashable, dict[Hashable, Any]] = {}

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
        kept = self._shared.setdefault(kind, {})
        value: T = kept.get(variant, _MISSING)
        if value is _MISSING:
            value = build()
        with _LOCK:
            kept[variant] = kept.pop(variant, value)
            if len(kept) > _MAX_OF_A_KIND:
                del kept[next(iter(kept))]
        return value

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
            key = (*features.key, (type(step).__name__, *step.get_params().items()))
            fitted, values = self.shared(type(step).__name__, partial(_fit_step, step, features.values), key)
            if fitted.is_cheap:
                values = fitted.transform(features.values)
            features = Features(values, key, (*features.steps, fitted))
        return features


def _fit_step(step: Step, values: Rows) -> tuple[Step, Rows]:
    return (step.fit(values), None) if step.is_cheap else (step, step.fit_transform(values))
