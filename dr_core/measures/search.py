"""The exact nearest rows of a large base, found in little memory.

Matrix products rule out nearly all rows. The distances of the rest come from subtraction.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.linalg.blas import sgemm

from dr_core.arrays import Array, Matrix, batches, dense
from dr_core.errors import UndefinedScoreError
from dr_core.measures.euclidean import (
    DIRECTION_ROUNDING,
    TIE_STEPS,
    distances_between,
    squared_lengths,
    unit_rows,
    zero_rows,
)
from dr_core.measures.space import Space

# A list has this many places beyond k, for rows that single precision cannot tell from the k-th.
SPARE_PLACES = 5
MAX_COLUMNS = 10_000
_MAX_SINGLE_SQUARE = 1e30
_QUERIES_AT_ONCE = 1024
_BASE_ROWS_AT_ONCE = 512
_SAMPLED_ROWS = 64
_MAX_SQUARE = 1e300


Pairs = tuple[Array, Array]  # queries, and a base row for each


@dataclass(frozen=True)
class Block:
    """A block of rows. Under cosine, a zero row has a ``lift`` of 1: a squared length along an axis of its own."""

    points: Matrix
    lift: Array

    def __len__(self) -> int:
        return len(self.lift)

    @cached_property
    def squares(self) -> Array:
        with np.errstate(over="ignore"):
            return squared_lengths(self.points) + self.lift


def by_query_then_value(query: Array, values: Array) -> Array:
    order = values.argsort()
    return order[query[order].astype(np.uint16).argsort(kind="stable")]  # a radix sort, far faster than lexsort


def shortlists(
    blocks: Iterable[tuple[int, Block]], queries: Block, k: int, widths: Sequence[int], own_rows: Array | None
) -> list[Pairs] | None:
    """For each of the rising widths, pairs that include each query's k nearest and all that tie with them.

    Squared distances add up over columns, so one pass in single precision serves all the widths.
    A query is left out if too many rows rival its k-th. Returns None if the values are too large for single precision.
    Each block comes with the number of its first row, and the first has more than ``k + SPARE_PLACES`` rows.
    """
    if not queries.squares.max() < _MAX_SINGLE_SQUARE:
        return None
    spans = [slice(*ends) for ends in pairwise([0, *widths])]
    factors = [np.c_[-2 * queries.points[:, span], np.ones(len(queries))].astype(np.float32, "F") for span in spans]
    lists = [_Shortlist(len(queries), k) for _ in widths]
    for first_row, rows in blocks:
        # Squared distances without the squared length of the query, with a column for each base row.
        rough = np.zeros((len(queries), len(rows)), np.float32, "F")
        if own_rows is not None:
            inside = np.flatnonzero((own_rows >= first_row) & (own_rows < first_row + len(rows)))
            rough[inside, own_rows[inside] - first_row] = np.inf
        for span, factor, shortlist in zip(spans, factors, lists, strict=True):
            part = _with_squares(rows.points[:, span], 0 if span.start else rows.lift)
            if not part[:, -1].max() < _MAX_SINGLE_SQUARE:
                return None
            rough = sgemm(1, factor, part.T, beta=1, c=rough, overwrite_c=True)
            shortlist.add(rough.T, first_row)
    return [
        shortlist.pairs(squared_lengths(queries.points[:, :width]) + queries.lift, n_terms=width + len(widths))
        for width, shortlist in zip(widths, lists, strict=True)
    ]


def _with_squares(points: Array, lift: Array | int) -> Array:
    """The points in single precision, with their squared lengths as a last column."""
    part = np.empty((len(points), points.shape[1] + 1), np.float32)
    with np.errstate(over="ignore"):
        part[:, :-1] = points
        part[:, -1] = squared_lengths(part[:, :-1]) + lift
    return part


class _Shortlist:
    """The rows with the smallest rough squares so far, for each query."""

    def __init__(self, n_queries: int, k: int) -> None:
        self._n_queries, self._k, self._n_places = n_queries, k, k + SPARE_PLACES
        self._to_beat = np.empty(n_queries, np.float32)
        self._candidates: list[tuple[Array, Array]] = []  # cells of the table of rows by queries, and their values
        self._n_unsorted = 0

    def add(self, rough: Array, first_row: int) -> None:
        if not first_row:
            last = self._n_places - 1
            self._to_beat = np.nextafter(np.partition(rough, last, axis=0)[last], np.float32(np.inf))
        cells = np.flatnonzero(rough < self._to_beat)
        self._candidates.append((cells + first_row * self._n_queries, rough.ravel()[cells]))
        self._n_unsorted += len(cells)
        if self._n_unsorted >= self._n_places * self._n_queries:
            self._trim()

    def pairs(self, own_squares: Array, n_terms: int) -> Pairs:
        """The pairs that rounding leaves in the running, for the queries whose lists hold them all.

        A rough square is off by at most ``rounding`` times the two squared lengths. The row's is at most twice the
        sum of the query's and the squared distance, so each query has one limit for all rows.
        """
        cells, rough = self._trim()
        floats = np.finfo(np.float32)
        rounding = 2 * (n_terms + 8) * float(floats.eps)
        slack = 3 * rounding * own_squares + n_terms * float(floats.tiny)
        farthest_kth = np.sqrt((rough[:, self._k - 1] + own_squares + slack) / (1 - 2 * rounding))
        limit = (farthest_kth + DIRECTION_ROUNDING) ** 2 * (1 + 2 * rounding) + slack - own_squares
        is_rival = rough <= limit[:, None]
        row, query = np.divmod(cells[is_rival & ~is_rival[:, -1:]], self._n_queries)
        return query, row

    def _trim(self) -> tuple[Array, Array]:
        """Keep only the candidates that have a place, and return them with a row for each query."""
        cells, rough = (np.concatenate(parts) for parts in zip(*self._candidates, strict=True))
        query = cells % self._n_queries
        counts = np.bincount(query)
        kept = by_query_then_value(query, rough)[(counts.cumsum() - counts)[:, None] + np.arange(self._n_places)]
        cells, rough = cells[kept], rough[kept]
        self._candidates = [(cells.ravel(), rough.ravel())]
        self._to_beat, self._n_unsorted = rough[:, -1].copy(), 0
        return cells, rough


def nearest_rows(base: Matrix, queries: Matrix, k: int, metric: str, own_rows: Array | None = None) -> Array:
    """Each query's k nearest base rows, nearest first, with ties in row order; shape (n_queries, k).

    If the queries are rows of the base, ``own_rows`` says which, and no query finds itself.
    """
    return _search([_Index(base, k, metric)], queries, own_rows)[0]


def nearest_rows_by_width(
    base: Array, queries: Array, k: int, widths: Sequence[int], own_rows: Array | None = None
) -> list[Array]:
    """The Euclidean ``nearest_rows`` in the first columns, for each of the rising widths, from one pass."""
    return _search([_Index(base[:, :width], k, "euclidean") for width in widths], queries, own_rows)


def share_found(base: Matrix, queries: Matrix, true: Array, found: Array, metric: str) -> Array:
    """For each query, the share of the found base rows that are no farther than the last of its true neighbours."""
    index = _Index(base, true.shape[1], metric)
    blocks = batches(len(true), _QUERIES_AT_ONCE)
    return np.concatenate([index.are_as_near(queries[at], found[at], true[at, -1]).mean(axis=1) for at in blocks])


def quantised(base: Matrix, queries: Matrix, metric: str, bits: int) -> tuple[Array, Array]:
    """The base as an index would store it, and the queries as it would compare them. These are FAISS's rules."""
    if sparse.issparse(base):
        raise UndefinedScoreError("Sparse rows cannot be stored with fewer bits. Reduce them first.")
    if metric == "cosine":
        base, queries = unit_rows(base), unit_rows(queries)
    if bits == 1:
        medians = np.median(base, axis=0)
        return (base >= medians) * 1.0, (queries >= medians) * 1.0
    if bits == 16:
        # Half precision has a narrow range, and dividing by a power of two changes no rounding.
        unit = 2.0 ** np.ceil(np.log2(np.abs(base).max()))
        return (base / unit).astype(np.float16).astype(float), queries / unit
    low, step = base.min(axis=0), np.ptp(base, axis=0) / (2**bits - 1)
    stored = base - low  # the one copy, which the next steps change in place
    stored /= np.where(step > 0, step, 1)
    np.floor(stored, out=stored)
    stored *= step
    stored += low + step / 2
    return stored, queries


def _search(indexes: list["_Index"], queries: Matrix, own_rows: Array | None) -> list[Array]:
    widths = [index.width for index in indexes]
    found: list[list[Array]] = [[] for _ in indexes]
    for block in batches(queries.shape[0], _QUERIES_AT_ONCE):
        asked, own = queries[block, : widths[-1]], None if own_rows is None else own_rows[block]
        lists = indexes[-1].shortlists(asked, widths, own)
        for index, shortlist, parts in zip(indexes, lists, found, strict=True):
            parts.append(index.nearest(asked[:, : index.width], shortlist, own))
    return [np.vstack(parts) for parts in found]


class _Index:
    """A base, and the way in which its rows and the queries are brought to an ordinary size near the origin."""

    def __init__(self, base: Matrix, k: int, metric: str) -> None:
        self._base, self._k, self._metric = base, k, metric
        self.width: int = base.shape[1]
        self._block_rows = max(_BASE_ROWS_AT_ONCE, k + SPARE_PLACES + 1)
        sample = base[:: 1 + base.shape[0] // _SAMPLED_ROWS]
        self._rescale = unit_rows if metric == "cosine" else _rescaling(base, sample)
        # Unlike a mean, a median stays among the rows when a few of them lie very far out.
        self._centre = None if sparse.issparse(base) else np.median(self._rescale(sample), axis=0)

    def shortlists(self, queries: Matrix, widths: Sequence[int], own_rows: Array | None) -> Sequence[Pairs | None]:
        """The candidates at each width. A base that is sparse, very wide or small gets None instead."""
        is_suited = not sparse.issparse(self._base) and self.width <= MAX_COLUMNS and len(self._base) > self._block_rows
        lists = shortlists(self._blocks(), self._prepare(queries), self._k, widths, own_rows) if is_suited else None
        return lists or [None] * len(widths)

    def nearest(self, queries: Matrix, shortlist: Pairs | None, own_rows: Array | None) -> Array:
        """Queries that the shortlist leaves out, such as those with many ties, get a pass in double precision."""
        found = np.empty((queries.shape[0], self._k), np.intp)
        is_listed = np.zeros(len(found), bool)
        if shortlist is not None and len(shortlist[0]):
            is_listed[shortlist[0]] = True
            found[is_listed] = self._nearest_listed(queries[is_listed], *shortlist)
        if len(rest := np.flatnonzero(~is_listed)):
            nearest = _Nearest(self._prepare(queries[rest]), self._k, self._metric)
            for first_row, rows in self._blocks():
                query, row = nearest.screen(rows, first_row, None if own_rows is None else own_rows[rest])
                nearest.add(query, row + first_row, nearest.distances(query, rows, row))
            found[rest] = nearest.trim()
        return found

    def _nearest_listed(self, queries: Array, query: Array, row: Array) -> Array:
        query = np.unique(query, return_inverse=True)[1]
        nearest = _Nearest(self._prepare(queries), self._k, self._metric)
        nearest.add(query, row, self._distances(nearest, query, row))
        return nearest.trim()

    def are_as_near(self, queries: Matrix, rows: Array, limits: Array) -> Array:
        """Mark the base rows ``rows[i]`` that are nearer to query i than the base row ``limits[i]``, or tie with it."""
        nearest, listed = _Nearest(self._prepare(queries), self._k, self._metric), np.column_stack([limits, rows])
        query = np.repeat(np.arange(len(listed)), listed.shape[1])
        distances = self._distances(nearest, query, listed.ravel())
        return nearest.untied(query, distances).reshape(listed.shape)[:, 1:] <= distances.reshape(listed.shape)[:, :1]

    def _distances(self, nearest: "_Nearest", query: Array, row: Array) -> Array:
        distances = np.empty(len(row))
        for part in batches(len(row), _BASE_ROWS_AT_ONCE):
            rows = self._prepare(self._base[row[part]])
            distances[part] = nearest.distances(query[part], rows, np.arange(len(rows)))
        return distances

    def _blocks(self) -> Iterator[tuple[int, Block]]:
        for block in batches(self._base.shape[0], self._block_rows):
            yield block.start, self._prepare(self._base[block])

    def _prepare(self, rows: Matrix) -> Block:
        lift = zero_rows(rows).astype(float) if self._metric == "cosine" else np.zeros(rows.shape[0])
        return Block(self._rescale(rows) if self._centre is None else self._rescale(rows) - self._centre, lift)


def _rescaling(base: Matrix, sample: Matrix) -> Callable[[Matrix], Matrix]:
    """The function that brings rows to an ordinary size. If the sample is ordinary, the base need not be read."""
    space = Space(sample)
    return (space if space.is_ordinary and not space.is_collapsed else Space(base)).place


class _Nearest:
    """The k nearest so far of a block of queries. Base rows must be added in order, the first k + 1 together."""

    def __init__(self, queries: Block, k: int, metric: str) -> None:
        if not queries.squares.max() < _MAX_SQUARE:
            raise UndefinedScoreError("Some new rows lie so far from the training rows that their distances overflow.")
        self._queries, self._k = queries, k
        self._tolerance = np.sqrt(queries.squares) / TIE_STEPS + (DIRECTION_ROUNDING if metric == "cosine" else 0)
        self._to_beat = np.full(len(queries), np.inf)  # a later row must be nearer than this, as it loses a tie
        self._candidates: list[tuple[Array, Array, Array]] = []  # queries, base rows and their distances
        self._n_unsorted = 0

    def distances(self, query: Array, rows: Block, row: Array) -> Array:
        distances = distances_between(self._queries.points, query, rows.points, row)
        return np.hypot(distances, np.sqrt(self._queries.lift[query] + rows.lift[row]))

    def untied(self, query: Array, distances: Array) -> Array:
        """The smallest distances that still tie with these."""
        return distances - distances / TIE_STEPS - self._tolerance[query]

    def add(self, query: Array, row: Array, distances: Array) -> None:
        is_nearer = distances < self._to_beat[query]
        self._candidates.append((query[is_nearer], row[is_nearer], distances[is_nearer]))
        self._n_unsorted += int(is_nearer.sum())
        if self._n_unsorted >= self._k * len(self._queries):
            self.trim()

    def trim(self) -> Array:
        """Keep only each query's k nearest candidates, and return their rows."""
        query, row, distances = (np.concatenate(parts) for parts in zip(*self._candidates, strict=True))
        order = by_query_then_value(query, distances)
        query, row, distances = query[order], row[order], distances[order]
        untied = self.untied(query, distances)
        starts_run = np.r_[True, (untied[1:] > distances[:-1]) | (query[1:] != query[:-1])]
        order = np.argsort(starts_run.cumsum() * (row.max() + 1) + row, kind="stable")
        kept = order[query.searchsorted(np.arange(len(self._queries)))[:, None] + np.arange(self._k)]
        self._candidates = [(query[kept].ravel(), row[kept].ravel(), distances[kept].ravel())]
        self._to_beat, self._n_unsorted = untied[kept[:, -1]], 0
        return row[kept]

    def screen(self, rows: Block, first_row: int, own_rows: Array | None) -> Pairs:
        """The pairs of a query and one of these rows that may be among the k nearest.

        The bound on rounding is that of a shortlist, in double precision.
        """
        products, own_squares = self._queries.points @ rows.points.T, self._queries.squares
        rough = rows.squares - 2 * dense(products)
        if own_rows is not None:
            inside = np.flatnonzero((own_rows >= first_row) & (own_rows < first_row + len(rows)))
            rough[inside, own_rows[inside] - first_row] = np.inf
        n_terms, floats = rows.points.shape[1] + 8, np.finfo(float)
        rounding = n_terms * floats.eps + 4 / TIE_STEPS
        slack = 3 * rounding * own_squares + n_terms * floats.tiny
        if first_row:
            reach = self._to_beat**2
        else:
            kth = np.partition(rough, self._k - 1, axis=1)[:, self._k - 1] + own_squares
            reach = (kth + slack) / (1 - 2 * rounding) + self._tolerance**2
        limit = np.where(self._to_beat > 0, reach * (1 + 2 * rounding) + slack - own_squares, -np.inf)
        return np.divmod(np.flatnonzero(rough <= limit[:, None]), len(rows))
