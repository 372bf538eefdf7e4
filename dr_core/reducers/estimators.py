"""What the reducers' estimators and steps have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from dr_core.arrays import Array, Matrix, dense
from dr_core.errors import DrCoreError, note

Rows = Any  # a table, a tuple of texts, or what a step has made of either
Estimator = Any  # has fit and fit_transform, and transform if it can place new rows


class Step(TransformerMixin, BaseEstimator):
    """A transformer that depends on neither the dimension nor the seed, so that one fit serves a whole sweep."""

    # If this is true, its output is computed again for each use, so that no second copy of the data is kept.
    is_cheap: ClassVar[bool] = False
    notes_: tuple[str, ...] = ()  # about the fitted rows; they are repeated for every fit that uses the step

    def fit(self, X: Rows, y: object = None) -> Self:
        """A step that learns something overrides this or ``fit_transform``."""
        return self


class Wrapper(BaseEstimator):
    """A subclass defines ``fit_transform``, which leaves in ``model_`` the model that places new rows."""

    model_: Any

    def fit(self, X: Rows, y: Array | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Rows, y: Array | None = None) -> Array:
        raise NotImplementedError

    def transform(self, X: Rows) -> Array:
        return self.model_.transform(X)


@dataclass(eq=False, repr=False)
class FixedLayout(BaseEstimator):
    """The estimator of a method that gives coordinates to the fitted rows and learns no map for other rows."""

    lay_out: Callable[[Rows], Array]

    def fit(self, X: Rows, y: Array | None = None) -> Self:
        self.embedding_ = self.lay_out(X)
        return self

    def fit_transform(self, X: Rows, y: Array | None = None) -> Array:
        return self.fit(X).embedding_


def fixed_layout(function: Callable[..., Array]) -> Callable[..., FixedLayout]:
    """Makes an entry's ``build`` from ``function(X, n_components, seed, **settings)``."""
    return partial(_build_layout, function)


def _build_layout(function: Callable[..., Array], n_components: int, seed: int, **settings: Any) -> FixedLayout:
    return FixedLayout(partial(function, n_components=n_components, seed=seed, **settings))


def centred(X: Matrix) -> Matrix:
    """For distances from matrix products, which lose their digits far from the origin. Sparse rows stay as they are."""
    return X if sparse.issparse(X) else X - X.mean(axis=0)


def as_embedding(result: Matrix, n_rows: int) -> Array:
    """An estimator's output as a dense array of finite numbers, with one row for each row given."""
    embedding = np.asarray(dense(result), dtype=np.float64)
    if embedding.ndim != 2 or len(embedding) != n_rows:
        raise DrCoreError(f"It gave an array of shape {embedding.shape} for {n_rows} rows.")
    if not np.isfinite(embedding).all():
        raise ValueError("the embedding holds values that are not finite")
    return embedding


def note_collapse(embedding: Array) -> None:
    spread = np.linalg.norm(embedding - np.median(embedding, axis=0), axis=1)
    if np.median(spread) < 1e-9 * spread.max():
        note("Most rows fell onto one point, so the score says little. Raise n_neighbors.")
