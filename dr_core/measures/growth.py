"""The growth classes of the measures: how the time and memory of one scoring grow with the data and the settings.

Times are rough, and are for one core. Memory is that of the class's most demanding member, so it errs on the high side.
``benchmarks/estimates.py`` compares both with real runs.
"""

from typing import NamedTuple

from dr_core.measures.space import MAX_KEPT_RANKS

# Ties and very close rows can make a search ten times slower. Among this many rows, even that is quick.
_SMALL_BASE_ROWS = 5000


class Columns(NamedTuple):
    n_all: int
    n_stored: float  # in one row: all of them, or the non-zeros of a sparse row

    @property
    def pair_seconds(self) -> float:
        """The time to multiply two rows. A sparse value takes about as long as ten dense ones."""
        return 5e-11 * min(self.n_all, 10 * self.n_stored) + (5e-8 if self.n_stored < self.n_all else 3e-9)


class Workload(NamedTuple):
    """The size of one scoring."""

    n_rows: int  # that are scored
    n_base: int  # the rows that are searched or learnt from
    n_classes: int
    original: Columns
    embedded: Columns
    k: int
    is_quantised: bool = False
    cache_bytes: float = 0


TYPICAL_WORK = Workload(1000, 1000, 2, Columns(50, 50), Columns(2, 2), 12)  # to put measures in order of cost


class ScoreCost(NamedTuple):
    """The cost of scoring one embedding, and of the work on the original data, which is done once and then kept."""

    seconds: float
    peak_bytes: float
    keeps: str = ""  # measures that give the same name share that work
    preparing_seconds: float = 0
    kept_bytes: float = 0
    is_trusted: bool = True  # the time depends little on the values in the data

    def plus(self, seconds: float = 0, peak_bytes: float = 0) -> "ScoreCost":
        return self._replace(seconds=self.seconds + seconds, peak_bytes=self.peak_bytes + peak_bytes)

    def keeping(self, name: str, seconds: float, n_bytes: float) -> "ScoreCost":
        preparing, kept = self.preparing_seconds + seconds, self.kept_bytes + n_bytes
        return self._replace(keeps=name, preparing_seconds=preparing, kept_bytes=kept)


def search(work: Workload) -> ScoreCost:
    """A search of the base in small blocks, which copies it only to store it with fewer bits."""
    n_pairs, n_listed = work.n_rows * work.n_base, work.n_rows * work.k
    n_queries, n_stored = min(work.n_rows, 1024), max(work.original.n_stored, work.embedded.n_stored)
    block_rows = min(work.n_base, max(512, work.k))
    blocks = n_queries * (32 * block_rows + 180 * work.k) + 32 * (n_queries + block_rows) * n_stored
    seconds, preparing = (n_pairs * each.pair_seconds / 2 + 3e-6 * n_listed for each in (work.embedded, work.original))
    cost = ScoreCost(seconds, blocks + 40 * n_listed, is_trusted=work.n_base <= _SMALL_BASE_ROWS)
    if work.is_quantised:
        n_values = (work.n_base + work.n_rows) * work.embedded.n_stored
        cost = cost.plus(2e-8 * n_values, 26 * n_values)
    return cost.keeping(f"{work.k} nearest in the base", preparing, 8 * (n_listed + work.n_rows * n_stored))


def neighbour_lists(work: Workload) -> ScoreCost:
    """A pass over all distances in blocks of rows, which keeps each row's k nearest."""
    n, n_pairs, n_listed = work.n_base, work.n_rows * work.n_base, work.n_rows * work.k
    # A block of sampled sparse rows needs several dense copies of its products.
    per_row = 2200 if n > work.n_rows and work.original.n_stored < work.original.n_all else 850
    blocks = max(64 * min(n_pairs, 2**18), n * per_row) + 32 * n * work.embedded.n_stored
    seconds, preparing = (n_pairs * each.pair_seconds + 2e-7 * n_listed for each in (work.embedded, work.original))
    cost = ScoreCost(seconds, blocks + 72 * n_listed, is_trusted=n <= _SMALL_BASE_ROWS)
    return cost.keeping("neighbours", preparing, 28 * n * work.original.n_stored + 8 * n_listed)


def neighbour_edges(work: Workload) -> ScoreCost:
    """The neighbours' own neighbours are listed too."""
    n_rows = min(work.n_base, 2 * work.k * work.n_rows)
    cost = neighbour_lists(work._replace(n_rows=n_rows))
    return cost.plus(2e-6 * n_rows * work.k, 130 * n_rows * work.k + 2200 * work.n_base)


def neighbour_ranks(work: Workload) -> ScoreCost:
    """The ranks of each row's neighbours in the other space. The original keeps its ranks, or its smallest squares."""
    n_pairs, cost = work.n_rows * work.n_base, neighbour_lists(work).plus(peak_bytes=32 * 2**18)
    if n_pairs <= MAX_KEPT_RANKS:
        return cost.keeping("ranks", 4e-8 * n_pairs, 4 * n_pairs)
    passing = n_pairs * (work.original.pair_seconds + min(4e-8, 5e-10 * work.k))
    if work.n_rows == work.n_base:
        return cost.plus(passing)
    # The kept squares spare about half of the passes, and more in a good embedding.
    return cost.plus(passing / 2).keeping("ranks", passing, min(4 * n_pairs, work.cache_bytes))


def all_ranks(work: Workload) -> ScoreCost:
    """Every row sorts all the others."""
    return neighbour_ranks(work).plus(4e-8 * work.n_rows * work.n_base)


def pair_distances(work: Workload) -> ScoreCost:
    """A few lists of the distances between all pairs of rows."""
    n_pairs = work.n_rows**2 / 2
    return neighbour_lists(work).plus(1e-8 * n_pairs, 24 * n_pairs).keeping("pairs", 6e-9 * n_pairs, 8 * n_pairs)


def sorted_pairs(work: Workload) -> ScoreCost:
    """Those distances are also sorted or selected, which takes more lists."""
    n_pairs = work.n_rows**2 / 2
    return pair_distances(work).plus(7e-8 * n_pairs, 14 * n_pairs).keeping("pairs", 1e-7 * n_pairs, 24 * n_pairs)


def patch_fits(work: Workload) -> ScoreCost:
    """A small SVD for each row's neighbourhood. The neighbourhoods are taken in batches of about 2**20 values."""
    n, size = work.n_rows, work.k + 1
    target, moved = min(size, work.original.n_all), min(size, work.embedded.n_all)
    fitting = n * (5e-6 + size * moved * (1e-7 + 1e-9 * target) + 2e-8 * size * work.embedded.n_stored)
    rotating = n * size * (50 + 8 * size * (work.original.n_all > size)) * work.original.pair_seconds
    width = max(size, work.original.n_stored, work.embedded.n_stored)
    batch = 32 * min(n * size * width, max(2**20, size * width) * max(1, width / 2000))
    if work.k > 32:  # patches this large are not kept
        return neighbour_lists(work).plus(fitting + rotating, batch)
    return neighbour_lists(work).plus(fitting, batch).keeping(f"patches of {size}", rotating, 8 * n * size * target)


def shortest_paths(work: Workload) -> ScoreCost:
    """The paths between all rows, or the patches of NIEQA. Both repeat their work as often as the data requires."""
    n_pairs = work.n_rows**2
    cost = patch_fits(work).plus(1e-8 * n_pairs, 12 * n_pairs)._replace(is_trusted=False)
    return cost.keeping(f"paths at k = {work.k}", n_pairs * (3e-7 + 5e-9 * work.k), 14 * n_pairs)


def class_tables(work: Workload) -> ScoreCost:
    """Tables of rows by classes and of classes by classes."""
    n_cells, n_classes = work.n_classes * (work.n_rows + work.n_classes), work.n_classes
    seconds, preparing = (
        5e-8 * n_cells + columns.n_stored * (6e-10 * n_cells + 1e-8 * work.n_base)
        for columns in (work.embedded, work.original)
    )
    peak_bytes = 28 * n_cells + 24 * n_classes * work.original.n_all + 64 * work.n_base
    return ScoreCost(seconds, peak_bytes).keeping("classes", preparing, 4 * n_classes**2)


def classifier(work: Workload) -> ScoreCost:
    """Logistic regression takes at most 100 steps. It holds tables of rows by classes, and its last steps' weights."""
    n, columns = work.n_base, work.embedded
    n_outputs = work.n_classes if work.n_classes > 2 else 1
    n_weights = n_outputs * columns.n_all
    seconds = 0.01 + n * (n_outputs + 5) * (5e-7 + 100 * columns.pair_seconds) + 5e-6 * n_weights
    return ScoreCost(seconds, n * (24 * n_outputs + 24 * columns.n_stored + 100) + 320 * n_weights)


def clustering(work: Workload) -> ScoreCost:
    """Ten starts of k-means. Each takes a few dozen steps, and more where the data has no clear clusters."""
    n, columns = work.n_rows, work.embedded
    seconds = 0.02 + 400 * n * (2e-8 + work.n_classes * (2e-9 + 1e-10 * columns.n_stored) + 1e-9 * columns.n_stored)
    return ScoreCost(seconds, n * (32 * columns.n_stored + 300) + 48 * work.n_classes * columns.n_all, is_trusted=False)
