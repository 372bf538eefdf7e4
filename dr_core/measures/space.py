"""The geometry of one set of points, worked out on demand and shared by all measures."""

import math
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix, batches, dense, minus_row, times_power_of_two
from dr_core.errors import UndefinedScoreError
from dr_core.measures.euclidean import (
    BLOCK_CELLS,
    DIRECTION_ROUNDING,
    KEY_BITS,
    EuclideanDistances,
    unit_rows,
    with_axes_for_zero_rows,
)

T = TypeVar("T")
# A space that serves a whole sweep keeps all its ranks if they are no more than this.
MAX_KEPT_RANKS = 4096**2
# With more rows than this for each target, a sample's ranks are counted, which beats sorting in a poor embedding.
ROWS_PER_COUNTED_TARGET = 256
# The least number of queries in a block. Products need many to be quick, and each way needs more memory than the last.
_COUNTED_QUERIES, _LISTED_QUERIES, _SORTED_QUERIES = 64, 24, 8
# Ordinary points have an extent within this many powers of two of 1, and lie within this many extents of the origin.
_ORDINARY_EXPONENT = 32
_ORDINARY_OFFSET = 2.0**10
_FEW_ROWS, _SORTED_CELLS = 700, 1 << 16  # among more rows, a shortlist is quicker than a partial sort
_FAR = 1e300  # beyond any square; infinity would become NaN when its last bits are set
_SHORTLIST_SHARE = 32  # a distance by subtraction costs about as much as this many from a product


class Space:
    """Ranks start at 1, leave the point itself out, and break ties by row index.

    Neighbours and ranks are found for the ``queries``, which are all rows or a sample, and always among all rows.
    If there are ``groups``, a query's whole group is left out with it.

    Squares overflow or underflow far from 1, and products lose their digits far from the origin. So ``points`` are
    the ``given`` ones without any large offset, and they and all distances are in units of ``2 ** exponent``.
    Both steps are exact, and neither touches ordinary points. Under cosine, the rows are first scaled to length 1.
    """

    def __init__(
        self,
        points: Matrix,
        reused: bool = False,
        metric: str = "euclidean",
        queries: Array | None = None,
        groups: Array | None = None,
        cache_bytes: float = 0,  # for each query's smallest squared distances, if the ranks are too many to keep
    ) -> None:
        self.given, self.metric, self.groups = points, metric, groups
        if metric == "cosine":
            points = unit_rows(points)
        low, high = _bounds(points)
        self.is_collapsed = bool((high - low).max() <= (DIRECTION_ROUNDING if metric == "cosine" else 0))
        if metric == "cosine":
            points = with_axes_for_zero_rows(points)
            low, high = _bounds(points)
        extent = float((high - low).max())
        exponent = math.frexp(extent)[1]
        self.exponent = exponent if abs(exponent) > _ORDINARY_EXPONENT else 0
        self._offsets = _large_offsets(points, low, high, extent)
        self._unplaced = points
        self.n: int = points.shape[0]
        self.queries = np.arange(self.n) if queries is None else queries
        self.is_sampled = len(self.queries) < self.n
        self._keeps_ranks = reused and len(self.queries) * self.n <= MAX_KEPT_RANKS
        self._most_squares = int(cache_bytes / (4 * len(self.queries)))
        self._smallest_squares = [np.empty(0, np.float32)] * len(self.queries)
        self._index_bits = self.n.bit_length()
        self._neighbours = np.empty((len(self.queries), 0), np.intp)
        self._shared: dict[Hashable, Any] = {}

    @cached_property
    def points(self) -> Matrix:
        return self.place(self._unplaced)

    def place(self, rows: Matrix) -> Matrix:
        """Shift and scale other rows as a Euclidean space does its own."""
        return times_power_of_two(rows if self._offsets is None else minus_row(rows, self._offsets), -self.exponent)

    @cached_property
    def euclidean(self) -> EuclideanDistances:
        return EuclideanDistances(self.points, self.is_sampled)

    @cached_property
    def sample(self) -> "Space":
        """The queries as a space of their own."""
        return Space(self.given[self.queries], metric=self.metric)

    @property
    def n_compared(self) -> Array:
        """For each query, the number of rows that it is ranked among, with itself."""
        if self.groups is None:
            return np.full(len(self.queries), self.n)
        return self.n + 1 - np.bincount(self.groups)[self.groups[self.queries]]

    def blocks(self) -> Iterator[slice]:
        """The queries in blocks."""
        return batches(len(self.queries), self._block_size(_SORTED_QUERIES))

    def _block_size(self, least: int) -> int:
        """A place in a block, a distance and a row number must fit in one integer."""
        spare_bits = 63 - KEY_BITS - self._index_bits
        if spare_bits < 0:
            raise UndefinedScoreError(f"{self.n:,} rows are too many to rank. Use recall, or fewer rows.")
        return min(max(least, BLOCK_CELLS // self.n), 1 << spare_bits)

    @property
    def is_ordinary(self) -> bool:
        return self.points is self.given

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        """Return the value stored under ``key``, calling ``build`` only the first time."""
        if key not in self._shared:
            self._shared[key] = build()
        return self._shared[key]

    def neighbours(self, k: int) -> Array:
        """Each query's k nearest, nearest first; shape (n_queries, k)."""
        if self._neighbours.shape[1] < k:
            self._neighbours = self._nearest(self.queries, k)
        return self._neighbours[:, :k]

    def neighbours_of(self, rows: Array, k: int) -> Array:
        """The k nearest of any rows, whether or not they are queries."""
        return self._nearest(rows, k) if self.is_sampled else self.neighbours(k)[rows]

    def ranks_of(self, targets: Array) -> Array:
        """The rank of ``targets[i, j]`` seen from query i."""
        if self._keeps_ranks:
            return self._all_ranks[np.arange(len(targets))[:, None], targets].astype(np.int64)
        if self.is_sampled and self.n > ROWS_PER_COUNTED_TARGET * targets.shape[1]:
            return self._count_ranks(targets)
        neighbours, ranks = self._rank_nearby(self.queries, targets.shape[1], targets)
        if neighbours.shape[1] > self._neighbours.shape[1]:
            self._neighbours = neighbours
        return ranks

    def distances_to(self, targets: Array) -> Array:
        sources = np.repeat(self.queries, targets.shape[1])
        return self.euclidean.between(sources, targets.ravel()).reshape(targets.shape)

    def rank_rows(self, block: slice) -> Array:
        """The rank of every point seen from this block of queries; 0 for the query itself."""
        return self._all_ranks[block] if self._keeps_ranks else self._sort_rows(self.queries[block])

    @cached_property
    def pair_distances(self) -> Array:
        """Distances of the pairs i < j, in the order of SciPy's ``pdist``."""
        distances = np.empty(self.n * (self.n - 1) // 2)
        filled = 0
        for rows in self.euclidean.blocks():
            block = self.euclidean.distances(rows, rows.start)
            upper = block[np.arange(block.shape[1]) > np.arange(len(block))[:, None]]
            distances[filled : filled + len(upper)] = upper
            filled += len(upper)
        return distances

    @cached_property
    def pair_order(self) -> tuple[Array, Array]:
        """The pairs from nearest to farthest, and the length of each run of ties in that order."""
        keys = self.euclidean.keys(self.pair_distances).view(np.uint64)
        index_bits = len(keys).bit_length()
        if KEY_BITS + index_bits <= 64:
            # Sorting keys with the index in their low bits is several times faster than argsort.
            keys <<= index_bits
            keys |= np.arange(len(keys), dtype=np.uint64)
            keys.sort()
            order = (keys & ((1 << index_bits) - 1)).view(np.int64)
            keys >>= index_bits
        else:
            order = keys.argsort()
            keys = keys[order]
        is_boundary = np.ones(len(keys) + 1, bool)
        np.not_equal(keys[1:], keys[:-1], out=is_boundary[1:-1])
        return order, np.diff(np.flatnonzero(is_boundary))

    @cached_property
    def _all_ranks(self) -> Array:
        kind = np.promote_types(np.uint16, np.min_scalar_type(self.n))
        return np.vstack([self._sort_rows(self.queries[block]).astype(kind) for block in self.blocks()])

    def _leave_out(self, table: Array, rows: Array, far: float) -> Array:
        """Put each of these rows, and its group, out of its own reach."""
        table[np.arange(len(rows)), rows] = far
        if self.groups is not None:
            table[self.groups[rows, None] == self.groups] = far
        return table

    def _sort_rows(self, rows: Array) -> Array:
        keys = self._leave_out(self.euclidean.keys(self.euclidean.distances(rows)), rows, (1 << KEY_BITS) - 1)
        keys[np.arange(len(rows)), rows] = -1
        keys <<= self._index_bits
        keys |= np.arange(self.n)
        keys.sort(axis=1)
        keys &= (1 << self._index_bits) - 1
        ranks = np.empty(keys.shape, np.int32)
        np.put_along_axis(ranks, keys, np.arange(self.n, dtype=np.int32), axis=1)
        return ranks

    def _nearest(self, rows: Array, k: int) -> Array:
        """Among few points, sorting the rough squares is quickest. That settles every row that has no near tie."""
        if self.n > _FEW_ROWS:
            return self._rank_nearby(rows, k, None)[0]
        column_bits, nearest = (1 << self._index_bits) - 1, np.empty((len(rows), k + 1), np.int64)
        for block in batches(len(rows), _SORTED_CELLS // self.n):
            # Squares sort as their bits do. The column replaces the last few bits, which ``slack`` allows for.
            packed = self._leave_out(self.euclidean.rough_squares(rows[block]), rows[block], _FAR).view(np.int64)
            packed &= ~column_bits
            packed |= np.arange(self.n)
            packed.partition(k)
            nearest[block] = np.sort(packed[:, : k + 1])
        squares, neighbours = nearest.view(float), nearest[:, :k] & column_bits
        if (is_close := squares[:, 1:] - squares[:, :-1] <= self.euclidean.slack).any():
            in_doubt = is_close.any(axis=1)
            neighbours[in_doubt] = self._rank_nearby(rows[in_doubt], k, None)[0]
        return neighbours

    def _rank_nearby(self, queries: Array, k: int, targets: Array | None) -> tuple[Array, Array]:
        """Each query's k nearest, and the ranks of its targets.

        It ranks only the points that are no farther than the farthest of those. In a good embedding they are few.
        """
        euclidean, bits = self.euclidean, self._index_bits
        neighbours, ranks = np.empty((len(queries), k), np.intp), np.empty((len(queries), k), np.int64)
        least = _LISTED_QUERIES if targets is None and self.is_sampled else _SORTED_QUERIES
        for block in batches(len(queries), self._block_size(least)):
            rows, wanted = queries[block], None if targets is None else targets[block]
            cells, distances = (wanted is None and self._shortlist(rows, k)) or self._nearby(rows, k, wanted)
            row_cells = np.arange(len(rows) + 1) * self.n
            starts = cells.searchsorted(row_cells)
            row = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            column, keys = cells - row * self.n, euclidean.keys(distances)
            # One sort of (row, distance, column) packed into an integer orders the whole block.
            packed = (row << (KEY_BITS + bits)) | (keys << bits) | column
            packed.sort()
            nearest_first = packed & ((1 << bits) - 1)
            neighbours[block] = nearest_first[starts[:-1, None] + np.arange(k)]
            if wanted is not None:
                place = np.empty(row_cells[-1], np.int32)
                place[row * self.n + nearest_first] = np.arange(1, len(cells) + 1)
                ranks[block] = place[row_cells[:-1, None] + wanted] - starts[:-1, None]
        return neighbours, ranks

    def _count_ranks(self, targets: Array) -> Array:
        """A query needs a pass over all points, unless the squares that an earlier pass kept settle its ranks."""
        exact = self.distances_to(targets) ** 2
        lows, highs = ((exact + side * self.euclidean.slack).astype(np.float32) for side in (-1, 1))
        ranks, is_open = np.empty(targets.shape, np.int64), np.empty(targets.shape, bool)
        for query, kept in enumerate(self._smallest_squares):
            ranks[query] = n_within = kept.searchsorted(highs[query], "right")
            is_open[query] = (n_within == len(kept)) | (n_within > kept.searchsorted(lows[query]) + 1)
        unsettled = np.flatnonzero(is_open.any(axis=1))
        for block in batches(len(unsettled), _COUNTED_QUERIES):
            rows = self.queries[unsettled[block]]
            table = self._leave_out(self.euclidean.rounded_squares(rows), rows, np.inf)
            for query, squares in zip(unsettled[block], table, strict=True):
                at = query, is_open[query]
                ranks[at] = 1 + self._count_nearer(query, squares, targets[at], lows[at], highs[at])
        return ranks

    def _count_nearer(self, query: int, squares: Array, targets: Array, lows: Array, highs: Array) -> Array:
        """How many points come before each target. Only those that nearly tie with it need an exact distance."""
        n_kept = len(self._smallest_squares[query])
        # Once no more squares can be kept, those below all the targets need only be counted.
        is_below = squares < (lows.min() if n_kept == self._most_squares else -np.inf)
        near = np.sort(squares.compress((squares <= highs.max()) ^ is_below))
        if n_kept < min(len(near), self._most_squares):
            self._smallest_squares[query] = near[: self._most_squares].copy()
        counts = near.searchsorted(lows)
        if len(tied := np.flatnonzero(near.searchsorted(highs, "right") > counts + 1)):
            is_rival = (squares >= lows[tied, None]) & (squares <= highs[tied, None])
            rivals = np.flatnonzero(is_rival.any(axis=0))
            keys = self.euclidean.keys(self._distances_from(self.queries[query], rivals))
            own = keys[rivals.searchsorted(targets[tied]), None]
            comes_first = (keys < own) | ((keys == own) & (rivals < targets[tied, None]))
            counts[tied] += np.count_nonzero(comes_first & is_rival[:, rivals], axis=1)
        return counts + np.count_nonzero(is_below)

    def _distances_from(self, row: int, others: Array) -> Array:
        rows = np.full(len(others), row)
        if len(others) <= self.n // _SHORTLIST_SHARE:
            return self.euclidean.between(rows, others)
        return self.euclidean.refine(self.euclidean.rough_squares(rows[:1])[0, others], rows, others)

    def _nearby(self, rows: Array, k: int, targets: Array | None) -> tuple[Array, Array]:
        """The cells of this block that may be as near as the farthest target or the k-th point, and their distances."""
        squares = self._leave_out(self.euclidean.rough_squares(rows), rows, np.inf)
        if targets is None:
            reach = _bound_on_kth(squares, k)
        else:
            reach = np.take_along_axis(squares, targets, axis=1).max(axis=1)
        cells = np.flatnonzero(squares <= (reach + self.euclidean.slack)[:, None])
        return cells, self.euclidean.refine(squares.ravel()[cells], *self._ends(rows, cells))

    def _shortlist(self, rows: Array, k: int) -> tuple[Array, Array] | None:
        """As ``_nearby``, from products in single precision. Gives None where that leaves too much to subtract."""
        most = self.n // _SHORTLIST_SHARE
        if sparse.issparse(self.points) or k > most:
            return None
        squares = self._leave_out(self.euclidean.coarse_squares(rows), rows, np.inf)
        cells = np.flatnonzero(squares <= (_bound_on_kth(squares, k) + self.euclidean.coarse_slack)[:, None])
        if len(cells) > most * len(squares):
            return None
        return cells, self.euclidean.between(*self._ends(rows, cells))

    def _ends(self, rows: Array, cells: Array) -> tuple[Array, Array]:
        row = cells // self.n
        return rows[row], cells - row * self.n


def _bounds(points: Matrix) -> tuple[Array, Array]:
    return dense(points.min(axis=0)).ravel(), dense(points.max(axis=0)).ravel()


def _large_offsets(points: Matrix, low: Array, high: Array, extent: float) -> Array | None:
    is_far = np.maximum(low, -high) / _ORDINARY_OFFSET > extent
    if not is_far.any():
        return None
    # Rounding can put the mean of equal values beside them.
    return np.where(is_far, np.asarray(points.mean(axis=0)).ravel().clip(low, high), 0)


def _bound_on_kth(squares: Array, k: int) -> Array:
    """Return a close upper bound on each row's k-th smallest value, from the minima of groups of columns."""
    n_rows, n = squares.shape
    groups = min(max(n // 8, 6 * k), 16 * k)  # more groups give a closer bound, and take longer to select from
    if n >= 2 * groups:
        squares = squares[:, : n - n % groups].reshape(n_rows, -1, groups).min(axis=1)
    # The bound stays finite, so that it never takes in a row that was left out.
    return np.minimum(np.partition(squares, k - 1, axis=1)[:, k - 1], np.finfo(squares.dtype).max / 2)
