"""What lies behind the scores at one dimension.

A *row* is a position in ``Diagnostics.data``, the scored rows. An array *by point* has one entry for each row that is
shown, in the order of ``Diagnostics.rows``. ``row_differences.py`` and ``row_neighbours.py`` answer questions on it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dr_core.arrays import Array, Matrix
from dr_core.results.pair_views import PairSample, rank_edges
from dr_core.results.row_content import Rows

MAX_POINTS = 20_000
MAX_AXES = 20


@dataclass(frozen=True, eq=False)
class EmbeddingDiagnostics:
    """One side. The Shepard, co-ranking and R_NX data are computed when they are first read."""

    coordinates: Array  # by row, with all its columns: the embedding as it was fitted, for download
    # By point, for display: centred and turned, never stretched. It has a column for each axis, up to MAX_AXES.
    # Above two dimensions A's axes are its widest directions in turn, and B is always turned to match A.
    # At one dimension, a second column holds random heights, which are the same on both sides.
    view: Array
    row_scores: Array  # by row, with 1 best; NaN for a row that has no score
    scores: Array  # the same by point
    searched: Array  # the coordinates of ``Diagnostics.searched``
    pairs: PairSample

    @property
    def score(self) -> float:
        """The mean of the rows' scores. It is the score on the curve, unless the record has a ``fallback``."""
        return float(np.nanmean(self.row_scores))

    @cached_property
    def shepard(self) -> Array:
        """Columns: original distance, embedded distance, monotone fit."""
        return self.pairs.shepard()

    @cached_property
    def coranking(self) -> Array:
        """Observed over expected pairs, by [original rank bin, embedded rank bin]."""
        return self.pairs.coranking()

    @cached_property
    def r_nx(self) -> Array:
        """R_NX(K) for K = 1 ... ``Diagnostics.n_rows`` - 2."""
        return self.pairs.r_nx()


@dataclass(frozen=True, eq=False)
class Diagnostics:
    dim: int
    metric: str
    data: Rows  # the scored rows, which are the held-out ones if there are any; ``data.content(row)`` gives one
    rows: Array  # the rows shown, ascending: all up to MAX_POINTS, or else a seeded sample
    embeddings: tuple[EmbeddingDiagnostics | str, ...]  # A and B; a side that failed has its cause here
    measure: str  # the name of what the rows' scores measure
    fallback: str  # a sentence on why that is the share of neighbours kept and not the tested measure; or else empty
    is_cross_fitted: bool  # a supervised side is shown as fitted on all labels, but scored by fits without each fold
    k: int  # how many neighbours a row is shown with: the measure's k, if it has one
    searched: Rows  # where neighbours are looked for: ``data`` itself, or the training rows if the measure uses them
    original: Matrix  # by row, the space that measures compare with
    searched_original: Matrix  # the same for ``searched``
    n_paired: int  # the Shepard diagram's rows, which are the queries of the co-ranking and R_NX data; at most 2,000

    @property
    def n_rows(self) -> int:
        """How many rows there are. If ``rows`` has fewer, a sample is shown."""
        return len(self.data)

    @property
    def searches_training_rows(self) -> bool:
        return self.searched is not self.data

    @cached_property
    def ids(self) -> pd.Index:
        """By point. IDs may repeat."""
        return self.data.ids[self.rows]

    @cached_property
    def labels(self) -> Array | None:
        """By point."""
        return None if self.data.labels is None else self.data.labels[self.rows]

    @cached_property
    def groups(self) -> Array | None:
        """By point."""
        return None if self.data.groups is None else self.data.groups[self.rows]

    @cached_property
    def snippets(self) -> list[str] | None:
        """By point, the first words of each document. A table has none."""
        return [self.data.snippet(row) for row in self.rows] if self.data.is_text else None

    @cached_property
    def has_score(self) -> Array:
        """Marks, by row, those that have a score. They are fewer than all if the measure scored a sample."""
        sides = [side for side in self.embeddings if not isinstance(side, str)]
        return ~np.isnan(sides[0].row_scores) if sides else np.zeros(self.n_rows, bool)

    @property
    def rank_edges(self) -> Array:
        """The first rank of each bin of the co-ranking matrices."""
        return rank_edges(self.n_rows)

    def point_of(self, row: int) -> int | None:
        """The row's place in arrays by point, or None if it is not shown."""
        point = int(self.rows.searchsorted(row))
        return point if point < len(self.rows) and self.rows[point] == row else None
