"""The forms in which reducers read one data set, each prepared once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from dr_core.arrays import Array, Matrix
from dr_core.errors import DrCoreError
from dr_core.reducers.tokens import words

T = TypeVar("T")


@dataclass(frozen=True)
class Shape:
    """What limits and costs depend on. For text, the features are the distinct words."""

    n_rows: int
    n_features: int
    n_values: int  # stored numbers: every cell of a dense table, the non-zeros of a sparse one
    n_tokens: int
    n_classes: int
    is_text: bool
    is_sparse: bool
    has_negatives: bool

    def with_rows(self, n_rows: int) -> "Shape":
        """An estimate for a sample of the rows. The vocabulary is left at its full size."""
        n_values, n_tokens = (count * n_rows // self.n_rows for count in (self.n_values, self.n_tokens))
        return replace(self, n_rows=n_rows, n_values=n_values, n_tokens=n_tokens)


class Inputs:
    """The rows without their labels."""

    def __init__(self, X: Any) -> None:
        self._X: Any = X
        self.is_text = isinstance(X, tuple)
        self.n_rows: int = len(X) if self.is_text else self._X.shape[0]
        self._shared: dict[Hashable, Any] = {}

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(self._X)

    @cached_property
    def counts(self) -> Matrix:
        """Word counts of text; a table as it is."""
        if not self.is_text:
            return self._X
        try:
            return CountVectorizer(analyzer=words, dtype=np.float64).fit_transform(self._X)
        except ValueError as error:
            raise DrCoreError(
                "The texts hold no word of two or more characters. Check that the right column is the text."
            ) from error

    @cached_property
    def matrix(self) -> Matrix:
        """L2-normalised TF-IDF of text; a table as it is."""
        return TfidfTransformer().fit_transform(self.counts) if self.is_text else self._X

    @property
    def dense(self) -> Array:
        return self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix

    @property
    def centred(self) -> Matrix:
        """For distances from matrix products, which lose their digits far from the origin."""
        return self.matrix if sparse.issparse(self.matrix) else self.matrix - self.matrix.mean(axis=0)

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        """Whatever ``build`` makes of these rows, kept for the fits at other dimensions."""
        if key not in self._shared:
            self._shared[key] = build()
        return self._shared[key]

    def shape(self, n_classes: int) -> Shape:
        counts = self.counts
        return Shape(
            n_rows=counts.shape[0],
            n_features=counts.shape[1],
            n_values=counts.size,
            n_tokens=int(counts.sum()) if self.is_text else 0,
            n_classes=n_classes,
            is_text=self.is_text,
            is_sparse=sparse.issparse(counts),
            has_negatives=bool(counts.min() < 0),
        )
