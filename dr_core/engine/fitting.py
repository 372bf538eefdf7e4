"""The one path from a task to its scores: ``fit``, then ``score`` at each dimension. A failure stays in its cell."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from statistics import fmean

import numpy as np
from scipy.sparse import SparseEfficiencyWarning
from threadpoolctl import ThreadpoolController

from dr_core.arrays import Array, Matrix, batches
from dr_core.choices import Choice
from dr_core.engine.plan import Cell, Outcome, Plan, SplitKey, Task, shares_search, ways_of_fitting
from dr_core.engine.splits import Coordinates, Split, SplitData, View
from dr_core.errors import DrCoreError, UndefinedScoreError, cause_of, collecting, first_line
from dr_core.measures.growth import TYPICAL_WORK
from dr_core.measures.measure import Measure, Pair, evaluate, is_quantised, keep_nearest, members_of
from dr_core.measures.search import nearest_rows_by_width
from dr_core.measures.space import Space
from dr_core.reducers.estimators import as_embedding
from dr_core.reducers.features import take
from dr_core.reducers.reducer import Reducer, build_estimator
from dr_core.reducers.table import UNREDUCED

_TIED_VARIANCE = 1e-7
_BLOCK_ROWS = 2048
# BLAS thread limits belong to the whole process.
_PROCESS_STATE = threading.RLock()
_FOR_PROGRAMMERS = (ImportWarning, ResourceWarning, SparseEfficiencyWarning)


KnownPairs = dict[tuple[SplitKey, View], Pair]


@dataclass(frozen=True)
class Fitted:
    """A task's embeddings: one for its split, or one for each fold if the reducer is cross-fitted."""

    embeddings: dict[SplitKey, Coordinates]
    n_components: int  # may fall short of the task's
    cause: str  # why the dimensions beyond that are missing
    seconds: float
    notes: tuple[str, ...]
    n_distinct: int = 0  # of a partial solver: the leading columns that each have clearly more variance than the next
    nearest: dict[tuple[int, int], Array] = field(default_factory=dict)  # searches made ahead, by dimension and k
    divides_by_root_dim: bool = False  # as its reducer declares

    @classmethod
    def failed(cls, cause: str) -> "Fitted":
        return cls({}, 0, cause, 0.0, ())

    def first_columns(self, dim: int) -> "Fitted":
        if dim >= self.n_components:
            return self
        embeddings = {key: each.first_columns(dim, self.divides_by_root_dim) for key, each in self.embeddings.items()}
        nearest = {key: rows for key, rows in self.nearest.items() if key[0] <= dim}
        return replace(self, embeddings=embeddings, nearest=nearest)


def fit(plan: Plan, data: SplitData, task: Task) -> Fitted:
    """The task's embeddings, with any search that all its dimensions share."""
    fitted = _widest_fit(plan, data, task)
    if task.split not in fitted.embeddings:
        return fitted
    return replace(fitted, nearest=search_all_dims(plan, data, task, fitted.embeddings[task.split]))


def _widest_fit(plan: Plan, data: SplitData, task: Task) -> Fitted:
    """If a nested reducer fails at the task's dimension, bisection finds the most columns that it can give."""
    best = Fitted.failed("")
    n_components, too_many, cause = task.n_components, task.n_components + 1, ""
    while best.n_components + 1 < too_many:
        try:
            best = _fit_at(plan, data, task, n_components)
            if best.n_components < n_components:
                return best
        except Exception as error:
            too_many, cause = n_components, cause_of(error)
            if not plan.reducer_of(task).entry.nested or isinstance(error, DrCoreError | MemoryError):
                break
        n_components = (best.n_components + too_many) // 2
    return replace(best, cause=cause)


def _fit_at(plan: Plan, data: SplitData, task: Task, n_components: int) -> Fitted:
    reducer = plan.reducer_of(task)
    splits = [split for is_cross_fitted in ways_of_fitting(plan, task) for split in data.splits(is_cross_fitted)]
    with isolated() as notes:
        start = time.perf_counter()
        embeddings = {split.key: embed(data, split, reducer, n_components, task.seed) for split in splits}
        seconds = (time.perf_counter() - start) / len(splits)
    n_columns = min(embedding.fitted.shape[1] for embedding in embeddings.values())
    if reducer.entry.key == UNREDUCED.key:
        n_columns = n_components  # the width of texts depends on the vocabulary of the fitted rows
    cause = f"It gave {n_columns} columns where {n_components} were asked for."
    if n_columns > n_components or (n_columns < n_components and not reducer.entry.nested):
        raise DrCoreError(cause)
    ties_matter = reducer.entry.nested and reducer.entry.partial_solver(plan.shape) and task.split in embeddings
    n_distinct = _count_distinct(embeddings[task.split].fitted) if ties_matter else 0
    divides = reducer.entry.divides_by_root_dim
    return Fitted(embeddings, n_columns, cause, seconds, tuple(notes), n_distinct, divides_by_root_dim=divides)


def _count_distinct(embedding: Array) -> int:
    points = Space(embedding).points
    centre = points.mean(axis=0)
    # Blocks spare a copy of a large embedding.
    blocks = (points[rows] - centre for rows in batches(len(points), _BLOCK_ROWS))
    variances = np.sum([np.einsum("ij,ij->j", block, block) for block in blocks], axis=0)
    is_clear = variances[:-1] - variances[1:] > _TIED_VARIANCE * variances.max(initial=0)
    return int(np.logical_and.accumulate(is_clear).sum())


def pairs_to_score(
    plan: Plan,
    data: SplitData,
    task: Task,
    embeddings: dict[SplitKey, Coordinates],
    measure: Measure,
    known: KnownPairs,
) -> Iterator[Pair]:
    """What the measure is given: one pair, or one for each fold that has a scored row if it is cross-fitted."""
    view = data.view(measure, plan.metric_of(measure))
    for split in data.splits(plan.is_cross_fitted(plan.reducer_of(task).entry, measure)):
        key = split.key, view
        if key not in known:
            known[key] = data.pair(embeddings[split.key], view, split.key.fold)
        if known[key].scored.any():
            yield known[key]


def score(plan: Plan, data: SplitData, task: Task, fitted: Fitted, dim: int) -> dict[Cell, Outcome]:
    """The task's cells at one dimension. All measures share the embedding's geometry."""
    cells = [cell for cell in task.cells if cell.dim == dim]
    blank = Outcome(None, fitted.cause, fitted.seconds, fitted.notes, is_distinct=dim <= fitted.n_distinct)
    if dim > fitted.n_components:
        return dict.fromkeys(cells, blank)
    embeddings = fitted.first_columns(dim).embeddings
    pairs: KnownPairs = {}

    def value_of(measure: Choice[Measure]) -> float:
        """There is one pair, unless the reducer is fitted once per fold. Then each fold counts by its scored rows."""
        total = 0.0
        for pair in pairs_to_score(plan, data, task, embeddings, measure.entry, pairs):
            if measure.entry.searches and (dim, measure.settings["k"]) in fitted.nearest:
                keep_nearest(pair.embedded, fitted.nearest[dim, measure.settings["k"]])
            total += np.count_nonzero(pair.scored) / len(pair.queries) * evaluate(measure, pair).value
        return min(total, 1.0)

    outcomes = {}
    # The costliest measure goes first, because the cheaper ones reuse what it has ranked.
    if len(cells) > 1:
        cells.sort(key=lambda cell: -plan.measures[cell.measure_index].entry.cost(TYPICAL_WORK).seconds)
    for cell in cells:
        with isolated() as notes:
            try:
                value = fmean(map(value_of, members_of(plan.measures[cell.measure_index])))
                cause = ""
            except Exception as error:
                value, cause = None, cause_of(error)
        outcomes[cell] = replace(blank, value=value, cause=cause, score_notes=tuple(notes))
    return outcomes


def embed(data: SplitData, split: Split, reducer: Choice[Reducer], n_components: int, seed: int) -> Coordinates:
    """The coordinates of every row in ``data``, from a model that was fitted on the split's fitted rows."""
    features, estimator = data.features.for_reducer(reducer), build_estimator(reducer, n_components, seed)
    labels = data.fitted.labels if reducer.entry.user_supplied else data.labels
    if reducer.entry.supervised and labels is not None:
        rows = data.positions_of(split.fitted)
        result = estimator.fit(take(features.values, rows), labels[rows]).transform(features.values)
    else:
        result = estimator.fit_transform(features.values)
    if reducer.entry.fixed_dims:
        result = result[split.fitted]  # an embedding made elsewhere has all the rows, and a half scores its own

    def checked(points: Matrix, n_rows: int) -> Matrix:
        return points if reducer.entry.key == UNREDUCED.key else as_embedding(features.restore_units(points), n_rows)

    fitted = checked(result, data.fitted.n_rows)
    if data.held_out is None:
        return Coordinates(fitted)
    held_out = checked(estimator.transform(data.scored_features(features)), data.held_out.n_rows)
    if held_out.shape[1] != fitted.shape[1]:
        raise DrCoreError(
            f"It gave {fitted.shape[1]} columns for the training rows and {held_out.shape[1]} for new ones."
        )
    return Coordinates(fitted, held_out)


def search_all_dims(plan: Plan, data: SplitData, task: Task, embedding: Coordinates) -> dict[tuple[int, int], Array]:
    """One search for all the dimensions of a nested reducer: the scored rows' nearest fitted rows, by dimension and k.

    It is made with the fit, so that no worker repeats it. What it leaves out is searched for as it is scored.
    """
    n_rows, n_columns = embedding.fitted.shape
    if not shares_search(plan, task, n_rows):
        return {}
    wanted: dict[tuple[int, bool], set[int]] = defaultdict(set)
    for cell in task.cells:
        for measure in members_of(plan.measures[cell.measure_index]):
            if measure.entry.searches and not is_quantised(measure) and cell.dim <= n_columns:
                wanted[measure.settings["k"], measure.entry.subsampled].add(cell.dim)
    nearest: dict[tuple[int, int], Array] = {}
    for (k, is_subsampled), dims in wanted.items():
        if len(dims) > 1:
            rows, widths = data.rows_to_score(is_subsampled), sorted(dims)
            own_rows = None if data.held_out else rows
            # Scoring meets the same failure, and keeps it in its cell.
            with isolated(), suppress(UndefinedScoreError, MemoryError):
                found = nearest_rows_by_width(embedding.fitted, embedding.scored[rows], k, widths, own_rows)
                nearest |= {(dim, k): each for dim, each in zip(widths, found, strict=True)}
    return nearest


@lru_cache(maxsize=1)
def _thread_pools(n_modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def isolated() -> Iterator[list[str]]:
    """Yields the list that this thread's notes and warnings go to.

    BLAS sums in another order on more threads, and an unconverged solver magnifies the difference.
    One thread makes a score the same whatever the number of cores or workers.
    """
    notes: list[str] = []

    def collect(warning: Warning) -> None:
        if not isinstance(warning, _FOR_PROGRAMMERS) and (line := first_line(warning)) not in notes:
            notes.append(line)

    with _PROCESS_STATE, collecting(collect):
        # threadpoolctl's own ``limit`` describes every library first, which takes longer than a small fit.
        threads = [(pool, pool.get_num_threads()) for pool in _thread_pools(len(sys.modules)).lib_controllers]
        for pool, _ in threads:
            pool.set_num_threads(1)
        try:
            yield notes
        finally:
            for pool, n_threads in threads:
                pool.set_num_threads(n_threads)
