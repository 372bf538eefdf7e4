"""What lies behind the scores at one dimension: both embeddings, each row's score and its neighbours.

A *row* is a position in ``Diagnostics.data``, the scored rows. An array *by point* has one entry for each row that is
shown, in the order of ``Diagnostics.rows``. A *difference* is B's score minus A's, and it is NaN if a side failed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from dr_core.arrays import Array, Matrix, times_power_of_two
from dr_core.datasets.dataset import sample_rows
from dr_core.measures.distances import monotone_fit
from dr_core.measures.measure import Pair
from dr_core.measures.neighbourhoods import coranking_matrix, r_nx_curve
from dr_core.measures.search import nearest_rows
from dr_core.measures.space import Space
from dr_core.results.rows import Rows
from dr_core.stats.signed_rank import DECIMALS

_SHEPARD_PAIRS = 1500
_RANK_BINS = 40
MAX_POINTS = 20_000
MAX_AXES = 20


def rank_edges(n_rows: int) -> Array:
    return np.unique(np.geomspace(1, n_rows, _RANK_BINS).astype(int).clip(max=n_rows - 1))


@dataclass(frozen=True, eq=False)
class PairSample:
    """Some rows in both spaces: their distances to each other, and how they rank all rows.

    The distances and ranks are large, so each call computes them and none is kept.
    """

    original: Matrix
    embedded: Array
    rows: Array
    metric: str

    def _pair(self, selection: Array | slice = slice(None), queries: Array | None = None) -> Pair:
        original, embedded = (
            Space(points[selection], metric=self.metric, queries=queries) for points in (self.original, self.embedded)
        )
        return Pair(original, embedded)

    def shepard(self) -> Array:
        pair = self._pair(self.rows)
        order = pair.original.pair_order[0]
        drawn = sample_rows(len(order), _SHEPARD_PAIRS, seed=0)
        distances = [_as_shown(space.pair_distances[order[drawn]], space) for space in (pair.original, pair.embedded)]
        return np.column_stack([*distances, _as_shown(monotone_fit(pair)[drawn], pair.embedded)])

    def coranking(self) -> Array:
        n_rows = self.embedded.shape[0]
        edges = rank_edges(n_rows)
        widths = np.diff(edges, append=n_rows)
        by_chance = np.outer(widths, widths) * len(self.rows) / (n_rows - 1)
        return coranking_matrix(self._pair(queries=self.rows), edges) / by_chance

    def r_nx(self) -> Array:
        return r_nx_curve(self._pair(queries=self.rows))


def _as_shown(distances: Array, space: Space) -> Array:
    """A space's distances in the data's own units, or under cosine as 1 minus the similarity."""
    distances = times_power_of_two(distances, space.exponent)
    return distances**2 / 2 if space.metric == "cosine" else distances


@dataclass(frozen=True, eq=False)
class EmbeddingDiagnostics:
    """One side. The Shepard, co-ranking and R_NX data are computed when they are first read."""

    coordinates: Array  # by row, with all its columns, as it was fitted
    placed: Array  # the same for every row of ``Diagnostics.placed``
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
    placed: pd.DataFrame  # the IDs and labels of the training rows and the scored rows, in the data's order
    rows: Array  # the rows shown, ascending: all up to MAX_POINTS, or else a seeded sample
    embeddings: tuple[EmbeddingDiagnostics | str, ...]  # A and B; a side that failed has its cause here
    measure: str  # the name of what the rows' scores measure
    fallback: str  # a sentence on why that is the share of neighbours kept and not the tested measure; or else empty
    is_cross_fitted: bool  # a supervised side is shown as fitted on all labels, but scored by fits without each fold
    leaves_out_group: bool  # the measure does not compare a row with the rows of its own group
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
    def working_sides(self) -> list[EmbeddingDiagnostics]:
        return [side for side in self.embeddings if not isinstance(side, str)]

    @property
    def searches_training_rows(self) -> bool:
        return self.searched is not self.data

    @cached_property
    def ids(self) -> pd.Index:
        """The ID of each point. IDs may repeat."""
        return self.data.ids[self.rows]

    @cached_property
    def labels(self) -> Array | None:
        """The label of each point."""
        return None if self.data.labels is None else self.data.labels[self.rows]

    @cached_property
    def groups(self) -> Array | None:
        """The group of each point."""
        return None if self.data.groups is None else self.data.groups[self.rows]

    @cached_property
    def snippets(self) -> list[str] | None:
        """The first words of each point's document, or None for a table."""
        return [self.data.snippet(row) for row in self.rows] if self.data.is_text else None

    @cached_property
    def has_score(self) -> Array:
        """Marks, by row, those that have a score. They are fewer than all if the measure scored a sample."""
        return ~np.isnan(self.working_sides[0].row_scores) if self.working_sides else np.zeros(self.n_rows, bool)

    @property
    def rank_edges(self) -> Array:
        """The first rank of each bin of the co-ranking matrices."""
        return rank_edges(self.n_rows)

    def point_of(self, row: int) -> int | None:
        """The row's place in arrays by point, or None if it is not shown."""
        point = int(self.rows.searchsorted(row))
        return point if point < len(self.rows) and self.rows[point] == row else None


def point_differences(diagnostics: Diagnostics) -> Array:
    """The difference at each point, or NaN if its row has no score."""
    a, b = _row_scores(diagnostics)
    return (b - a)[diagnostics.rows]


def row_table(diagnostics: Diagnostics) -> pd.DataFrame:
    """Every row that has a score, by its ID: ``A``, ``B``, ``difference``, and any ``label`` and ``group``."""
    return diagnostics.data.scored(*_row_scores(diagnostics))[diagnostics.has_score]


def difference_by(diagnostics: Diagnostics, column: Literal["label", "group"]) -> pd.DataFrame | None:
    """For each class or group, its number of scored ``rows`` and their mean ``A``, ``B`` and ``difference``.

    B's largest gain comes first. Data without labels, or without groups, gives None.
    """
    table = row_table(diagnostics).reset_index(drop=True)
    if column not in table:
        return None
    parts = table.groupby(column)
    means = parts[["A", "B", "difference"]].mean()
    means.insert(0, "rows", parts.size())
    return means.sort_values("difference", ascending=False, kind="stable")


def most_disagreed(diagnostics: Diagnostics, count: int = 10, winner: Literal["A", "B"] | None = None) -> pd.DataFrame:
    """The shown rows whose scores differ most, or only those that one side wins. Rows that tie are left out.

    It has the columns of ``row_table``, and the ``position`` of each row in ``Diagnostics.data``.
    """
    differences = point_differences(diagnostics).round(DECIMALS)
    gaps = {"A": -differences, "B": differences, None: np.abs(differences)}[winner]
    points = np.argsort(-gaps, kind="stable")[:count]
    rows = diagnostics.rows[points[gaps[points] > 0]]
    return diagnostics.data.scored(*_row_scores(diagnostics)).iloc[rows].assign(position=rows)


def _row_scores(diagnostics: Diagnostics) -> list[Array]:
    missing = np.full(diagnostics.n_rows, np.nan)
    return [missing if isinstance(side, str) else side.row_scores for side in diagnostics.embeddings]


Fate = Literal["kept", "lost", "false"]


@dataclass(frozen=True)
class Neighbour:
    row: int  # in ``Diagnostics.searched``, so ``searched.content(row)`` shows it
    point: int | None  # its place in the plots; None for a training row, or one that is not shown
    # A neighbour in the data is "kept" or "lost" by A and by B, with None for a side that failed.
    # A neighbour in an embedding has one fate: "kept" if it is one in the data too, or else "false".
    fates: tuple[Fate | None, ...]


@dataclass(frozen=True)
class Neighbours:
    """Each list has k neighbours, nearest first."""

    in_data: list[Neighbour]
    in_embeddings: tuple[list[Neighbour] | None, ...]  # of A and B; None for a side that failed


def neighbours_of(diagnostics: Diagnostics, row: int) -> Neighbours:
    """All of ``searched`` is looked through, even where the score was of a sample. Ties go by row order."""
    query: Array = np.array([row])
    own_rows = None if diagnostics.searches_training_rows else query

    def nearest(base: Matrix, points: Matrix) -> list[int]:
        return [*map(int, nearest_rows(base, points[query], diagnostics.k, diagnostics.metric, own_rows)[0])]

    def neighbour(other: int, *fates: Fate | None) -> Neighbour:
        return Neighbour(other, None if diagnostics.searches_training_rows else diagnostics.point_of(other), fates)

    def fate(other: int, found: list[int] | None, otherwise: Fate) -> Fate | None:
        return None if found is None else "kept" if other in found else otherwise

    def in_embedding(found: list[int]) -> list[Neighbour]:
        return [neighbour(other, fate(other, true, "false")) for other in found]

    true = nearest(diagnostics.searched_original, diagnostics.original)
    sides = [
        None if isinstance(side, str) else nearest(side.searched, side.coordinates) for side in diagnostics.embeddings
    ]
    return Neighbours(
        [neighbour(other, *(fate(other, found, "lost") for found in sides)) for other in true],
        tuple(None if found is None else in_embedding(found) for found in sides),
    )
