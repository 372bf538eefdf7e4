"""Rough time and memory of the measures, on one core. ``benchmarks/estimates.py`` compares them with real runs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from dr_core.measures.space import MAX_KEPT_RANKS, PRODUCT_QUERIES, ROWS_PER_COUNTED_TARGET, SORTED_QUERIES

_BLOCK_CELLS = 2**18
_PATCH_VALUES = 2**20
_SEARCH_QUERIES, _SEARCH_ROWS = 1024, 512


class Columns(NamedTuple):
    n_all: int
    n_stored: float  # in a row: all of them, or the non-zeros of a sparse one

    @property
    def is_sparse(self) -> bool:
        return self.n_stored < self.n_all

    @property
    def width(self) -> float:
        """Dense rows of this many columns take as long to multiply."""
        return min(self.n_all, 10 * self.n_stored)


@dataclass(frozen=True)
class Workload:
    """The size of one scoring."""

    n_rows: int  # that are scored
    n_base: int  # the rows that are searched or learnt from
    n_classes: int
    original: Columns
    embedded: Columns
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def n_pairs(self) -> int:
        return self.n_rows * self.n_base

    @property
    def among_queries(self) -> "Workload":
        return replace(self, n_base=self.n_rows)

    @property
    def k(self) -> int:
        """König's measure lists k1 neighbours. Its k2 is only compared with their ranks, which costs nothing."""
        return int(min(self.settings.get("k", self.settings.get("k1", 1)), self.n_base))


class Prepared(NamedTuple):
    """A form of the original space. It is made once for a split, and all measures that list an equal one share it."""

    name: str
    seconds: float
    kept_bytes: float


class Cost(NamedTuple):
    """What scoring one embedding takes, once the original's forms are prepared."""

    seconds: float
    peak_bytes: float
    prepared: tuple[Prepared, ...] = ()

    def plus(self, seconds: float = 0, peak_bytes: float = 0, *prepared: Prepared) -> "Cost":
        return Cost(self.seconds + seconds, self.peak_bytes + peak_bytes, (*self.prepared, *prepared))


CostModel = Callable[[Workload], Cost]


def _pass_seconds(work: Workload, columns: Columns, per_pair: float) -> float:
    return work.n_pairs * (per_pair + 5e-11 * columns.width + 5e-8 * columns.is_sparse)


def _block_cells(work: Workload) -> int:
    return min(work.n_pairs, max(_BLOCK_CELLS, SORTED_QUERIES * work.n_base))


def _all_pairs(work: Workload, per_pair: float) -> Cost:
    """A pass over the embedding's distances, in blocks. Each space holds copies of its points."""
    n = work.n_base
    blocks = 56.0 * _block_cells(work) + 24.0 * PRODUCT_QUERIES * n * (n > work.n_rows)
    points = Prepared("points", 2e-8 * n * work.original.n_stored, 28.0 * n * work.original.n_stored)
    seconds = 0.001 + _pass_seconds(work, work.embedded, per_pair)
    return Cost(seconds, blocks + 32.0 * n * work.embedded.n_stored, (points,))


def _sorting_bytes(work: Workload) -> float:
    return 32.0 * _block_cells(work)


def _original_neighbours(work: Workload) -> Prepared:
    n_listed = work.n_rows * work.k
    return Prepared("neighbours", _pass_seconds(work, work.original, 3e-9) + 2e-7 * n_listed, 8.0 * n_listed)


def _seconds_per_rank(work: Workload) -> float:
    """Among many rows, the ranks of a few targets are counted and not sorted."""
    is_counted = work.n_base > max(work.n_rows, ROWS_PER_COUNTED_TARGET * work.k)
    return work.k * (3e-10 + 8e-6 / work.n_base) if is_counted else 4e-8


def _with_original_ranks(work: Workload, cost: Cost, per_pair: float | None = None) -> Cost:
    if work.n_pairs > MAX_KEPT_RANKS:
        return cost.plus(_pass_seconds(work, work.original, per_pair or _seconds_per_rank(work)), _sorting_bytes(work))
    return cost.plus(0, 0, Prepared("ranks", _pass_seconds(work, work.original, 4e-8), 4.0 * work.n_pairs))


def embedded_neighbours(work: Workload) -> Cost:
    n_listed = work.n_rows * work.k
    return _all_pairs(work, 3e-9).plus(2e-7 * n_listed, 40.0 * n_listed)


def neighbour_vote(work: Workload) -> Cost:
    search = embedded_neighbours(work)
    if work.n_base != work.n_rows:  # the rows may be held out
        search = search._replace(peak_bytes=max(search.peak_bytes, base_search(work).peak_bytes), prepared=())
    return search.plus(5e-8 * work.n_rows * work.k, 24.0 * work.n_rows * work.k)


def shared_neighbours(work: Workload) -> Cost:
    return embedded_neighbours(work).plus(0, 0, _original_neighbours(work))


def ranks_in_original(work: Workload) -> Cost:
    return _with_original_ranks(work, embedded_neighbours(work))


def ranks_in_embedding(work: Workload) -> Cost:
    # The fewer the dimensions, the more points come between a point and its true neighbours, and those are sorted.
    share = min(1.0, 0.05 + 0.6 / work.embedded.n_all + 4 * work.k / work.n_base)
    return shared_neighbours(work).plus(_seconds_per_rank(work) * 1.25 * share * work.n_pairs, _sorting_bytes(work))


def ranks_in_both(work: Workload) -> Cost:
    return _with_original_ranks(work, ranks_in_embedding(work)).plus(0, 8.0 * work.n_rows * work.k)


def neighbour_graphs(work: Workload) -> Cost:
    """The neighbours' own neighbours are searched for too."""
    work = replace(work, n_rows=min(work.n_base, 2 * work.k * work.n_rows))
    n_listed = work.n_rows * work.k
    return shared_neighbours(work).plus(2e-6 * n_listed, 160.0 * n_listed)


def neighbour_distances(work: Workload) -> Cost:
    n_listed = work.n_rows * work.k
    per_neighbour = 1e-7 + 6e-9 * (work.original.width + work.embedded.width)
    return shared_neighbours(work).plus(per_neighbour * n_listed, 32.0 * n_listed)


def base_search(work: Workload) -> Cost:
    n_listed, n_queries = work.n_rows * work.k, min(work.n_rows, _SEARCH_QUERIES)

    def seconds(columns: Columns) -> float:
        per_neighbour = 5e-7 * (1 + math.log(work.n_base / work.k)) + 4e-9 * columns.width
        return 0.002 + work.n_rows * work.n_base * (1.5e-9 + 2.5e-11 * columns.width) + n_listed * per_neighbour

    n_stored = max(work.original.n_stored, work.embedded.n_stored)
    block_rows = min(work.n_base, max(_SEARCH_ROWS, work.k))
    blocks = n_queries * (32.0 * block_rows + 180.0 * work.k) + 32.0 * (n_queries + block_rows) * n_stored
    nearest = Prepared("nearest in base", seconds(work.original), 8.0 * (n_listed + work.n_rows * n_stored))
    return Cost(seconds(work.embedded), blocks + 40.0 * n_listed, (nearest,))


def all_ranks(work: Workload) -> Cost:
    return _with_original_ranks(work, _all_pairs(work, 4e-8), 4e-8)


def kernel_densities(work: Workload) -> Cost:
    return _all_pairs(work, 2e-8).plus(0, 0, Prepared("density", _pass_seconds(work, work.original, 2e-8), 0))


def user_function(work: Workload) -> Cost:
    return _all_pairs(work, 1e-8)


def mean_of_measures(work: Workload) -> Cost:
    """It only puts a mean before cheaper measures. A run is costed by the mean's members."""
    return _all_pairs(work, 5e-8)


@dataclass(frozen=True)
class PairDistances:
    """The cost of a measure that lists the distances of all pairs."""

    n_lists: float  # as long as that one, which it holds at once for an embedding
    seconds_per_pair: float = 7e-9
    sorts_original: bool = False

    def __call__(self, work: Workload) -> Cost:
        n_pairs = work.n_rows**2 / 2
        prepared = [Prepared("distances", _pass_seconds(work, work.original, 6e-9), 8 * n_pairs)]
        if self.sorts_original:
            prepared.append(Prepared("order of pairs", 1e-7 * n_pairs, 24 * n_pairs))
        return _all_pairs(work, self.seconds_per_pair).plus(0, 8 * self.n_lists * n_pairs, *prepared)


def _shortest_paths(work: Workload, k: int) -> Prepared:
    n = work.n_rows
    seconds = _pass_seconds(work, work.original, 1.8e-7 + 5e-9 * k) + n * k * (1.5e-6 + 4e-9 * work.original.width)
    return Prepared("shortest paths", seconds, 12.0 * n**2 + 64.0 * n * k)


def geodesic_branches(work: Workload) -> Cost:
    return shared_neighbours(work).plus(0, 0, _shortest_paths(work.among_queries, work.k))


def geodesic_distances(work: Workload) -> Cost:
    return _all_pairs(work, 1e-8).plus(0, 16.0 * work.n_rows**2, _shortest_paths(work, work.k))


def geodesic_landmarks(work: Workload) -> Cost:
    landmarks = Prepared("landmarks", 6e-8 * work.n_rows**2, 0)
    fit = 0.01 + 2e-6 * work.n_rows * min(work.embedded.n_all, work.n_rows / 10)
    return _all_pairs(work, 0).plus(fit, 0, _shortest_paths(work, math.ceil(work.n_rows / 10)), landmarks)


def procrustes_fits(work: Workload) -> Cost:
    n, size = work.n_rows, work.k + 1

    def narrowing_seconds(columns: Columns) -> float:
        rotating = 4e-10 * size if columns.n_all > size else 0
        return n * (4e-4 * columns.is_sparse + size * columns.width * (1e-8 + rotating))

    target, moved = min(size, work.original.n_all), min(size, work.embedded.n_all)
    fitting = n * (5e-6 + target * moved * (1e-7 + 2e-10 * size + 1e-9 * min(target, moved)))
    widest = max(size, min(work.original.n_all, 2000))
    batch = min(n, max(1, _PATCH_VALUES // (size * widest))) * size
    n_columns = max(work.original.width, work.embedded.width, size * work.original.is_sparse)
    peak_bytes = 32.0 * batch * n_columns + 8.0 * n * size
    cost = _all_pairs(work, 0).plus(fitting + narrowing_seconds(work.embedded), peak_bytes, _original_neighbours(work))
    if work.k > 32:  # patches this large are not kept
        return cost.plus(narrowing_seconds(work.original))
    return cost.plus(0, 0, Prepared("patches", narrowing_seconds(work.original), 8.0 * n * size * target))


def nieqa_fits(work: Workload) -> Cost:
    """It takes tens of rounds, each with an SVD of every patch."""
    target, dim = min(work.k + 1, work.original.n_all), work.embedded.n_all
    cost = procrustes_fits(work).plus(0.01 + work.n_rows * dim * (6e-5 + 2e-6 * target * min(dim, target) ** 0.5))
    if not work.settings.get("mu"):
        return cost
    landmarks = geodesic_landmarks(work.among_queries)
    return cost.plus(landmarks.seconds, 0, *landmarks.prepared)


def _centroid_gaps(work: Workload, columns: Columns) -> Cost:
    n_gaps = work.n_rows * work.n_classes
    seconds = 0.001 + 1e-8 * work.n_base * columns.n_stored + n_gaps * (5e-9 + 6e-10 * columns.n_stored)
    tables = (24.0 if columns.is_sparse else 8.0) * n_gaps + 24.0 * work.n_classes * columns.n_all
    return Cost(seconds, tables + 64.0 * work.n_base)


def class_centroids(work: Workload) -> Cost:
    return _centroid_gaps(work, work.embedded)


def class_pairs(work: Workload) -> Cost:
    n_gaps, n_pairs = work.n_rows * work.n_classes, work.n_classes**2
    original, embedded = (
        _centroid_gaps(work, columns).plus(4e-8 * (n_gaps + n_pairs), 5.0 * n_gaps + 36.0 * n_pairs)
        for columns in (work.original, work.embedded)
    )
    consistency = Prepared("consistency", original.seconds, 4.0 * n_pairs)
    return Cost(embedded.seconds, max(original.peak_bytes, embedded.peak_bytes), (consistency,))


def classifier_fit(work: Workload) -> Cost:
    """The solver takes up to 100 steps. It holds tables of rows by classes, and its last steps' coefficients."""
    n, columns = work.n_base, work.embedded
    n_outputs = work.n_classes if work.n_classes > 2 else 1
    n_weights = n_outputs * columns.n_all
    seconds = 0.01 + n * (n_outputs + 5) * (8e-7 + 5e-9 * columns.width) + 5e-6 * n_weights
    return Cost(seconds, n * (24.0 * n_outputs + 24.0 * columns.n_stored + 100) + 320.0 * n_weights)
