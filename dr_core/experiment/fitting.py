"""The one path from a task to its scores: ``fit``, then ``score`` at each dimension. A failure stays in its cell."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.utils import gen_batches

from dr_core.arrays import Array
from dr_core.choices import Choice
from dr_core.errors import DrCoreError
from dr_core.experiment.cells import Cell, Outcome, SplitKey, Task
from dr_core.experiment.cost import typical_seconds
from dr_core.experiment.embedding import embed
from dr_core.experiment.isolation import cause_of, isolated
from dr_core.experiment.plan import Plan
from dr_core.experiment.shared_search import search_all_dims
from dr_core.experiment.split_data import Embedding, SplitData, View
from dr_core.measures.measure import Measure, Pair, evaluate, keep_nearest, measures_in, members_of
from dr_core.measures.space import Space

_TIED_VARIANCE = 1e-7
_BLOCK_ROWS = 2048

KnownPairs = dict[tuple[SplitKey, View], Pair]


@dataclass(frozen=True)
class Fitted:
    """A task's embeddings: one for its split, or one for each fold if the reducer is cross-fitted."""

    embeddings: dict[SplitKey, Embedding]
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
    return with_shared_search(plan, data, task, _widest_fit(plan, data, task))


def with_shared_search(plan: Plan, data: SplitData, task: Task, fitted: Fitted) -> Fitted:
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


def ways_of_fitting(plan: Plan, task: Task) -> tuple[bool, ...]:
    """What the task's measures need: False for a fit on the whole split, and True for a fit on each fold."""
    measures = measures_in(plan.measures[index] for index in {cell.measure_index for cell in task.cells})
    return tuple(
        sorted({plan.is_cross_fitted(plan.reducer_of(task).entry, measure) for measure in measures} or {False})
    )


def _fit_at(plan: Plan, data: SplitData, task: Task, n_components: int) -> Fitted:
    reducer = plan.reducer_of(task)
    splits = [split for is_cross_fitted in ways_of_fitting(plan, task) for split in data.splits(is_cross_fitted)]
    with isolated() as notes:
        start = time.perf_counter()
        embeddings = {split.key: embed(data, split, reducer, n_components, task.seed) for split in splits}
        seconds = (time.perf_counter() - start) / len(splits)
    n_columns = min(embedding.fitted.shape[1] for embedding in embeddings.values())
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
    blocks = (points[rows] - centre for rows in gen_batches(len(points), _BLOCK_ROWS))
    variances = np.sum([np.einsum("ij,ij->j", block, block) for block in blocks], axis=0)
    is_clear = variances[:-1] - variances[1:] > _TIED_VARIANCE * variances.max(initial=0)
    return int(np.logical_and.accumulate(is_clear).sum())


def pairs_to_score(
    plan: Plan, data: SplitData, task: Task, embeddings: dict[SplitKey, Embedding], measure: Measure, known: KnownPairs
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
        """Each split counts by its share of the scored rows."""
        total = 0.0
        for pair in pairs_to_score(plan, data, task, embeddings, measure.entry, pairs):
            if measure.entry.searches and (dim, measure.settings["k"]) in fitted.nearest:
                keep_nearest(pair.embedded, fitted.nearest[dim, measure.settings["k"]])
            total += pair.scored.mean() * evaluate(measure, pair).value
        return min(total, 1.0)

    outcomes = {}
    # The costliest measure goes first, because the cheaper ones reuse what it has ranked.
    if len(cells) > 1:
        cells.sort(key=lambda cell: -typical_seconds(plan.measures[cell.measure_index].entry, dim))
    for cell in cells:
        with isolated() as notes:
            try:
                value = np.mean([value_of(member) for member in members_of(plan.measures[cell.measure_index])])
                outcome = replace(blank, value=float(value), cause="")
            except Exception as error:
                outcome = replace(blank, cause=cause_of(error))
        outcomes[cell] = replace(outcome, score_notes=tuple(notes))
    return outcomes
