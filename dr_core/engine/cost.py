"""Rough time and memory of work not yet done."""

import math
from collections.abc import Iterable
from dataclasses import replace

from dr_core.choices import Choice, choose
from dr_core.engine.memory import cache_bytes
from dr_core.engine.plan import ALL_ROWS, Plan, SplitKey, SplitSize, Task, shares_search
from dr_core.engine.tasks import all_tasks, half_tasks
from dr_core.errors import DrCoreError
from dr_core.measures.growth import Columns, ScoreCost, Workload
from dr_core.measures.measure import N_FOLDS, Measure, is_quantised, measures_in, members_of
from dr_core.reducers.reducer import FitCost, Reducer, suited_to
from dr_core.reducers.table import REDUCERS

_STEP_SECONDS = 0.003
_LEAST_BYTES = 1e7  # the buffers of BLAS, and memory that the allocator holds back
_ROUND_SIZES = [digit * 10**power for power in (5, 4, 3, 2) for digit in (7, 5, 3, 2, 1)]


def fit_seconds(plan: Plan, task: Task) -> float:
    """A new row counts as half a fitted one. A search that all the task's dimensions share counts as fitting."""
    size, reducer = plan.size_of(task.split), plan.reducer_of(task).entry
    n_fits = _n_fits(plan, reducer) + size.n_held_out / size.fitted.n_rows / 2
    seconds = n_fits * (_STEP_SECONDS + _fit_cost(plan, task).seconds)
    if shares_search(plan, task, size.fitted.n_rows):
        searches = [measure for measure in _measures_of(plan, [task]) if _is_plain_search(measure)]
        seconds += sum(_score_cost(plan, measure, size, dim).seconds for measure in searches for dim in task.dims)
    return seconds


def score_seconds(plan: Plan, task: Task, dim: int) -> float:
    size, reducer = plan.size_of(task.split), plan.reducer_of(task).entry
    is_searched = shares_search(plan, task, size.fitted.n_rows)
    return _STEP_SECONDS + sum(
        _score_cost(plan, measure, size, dim).seconds * (N_FOLDS if plan.is_cross_fitted(reducer, measure.entry) else 1)
        for measure in _members(plan.measures[cell.measure_index] for cell in task.cells if cell.dim == dim)
        if not (is_searched and _is_plain_search(measure))
    )


def preparing_seconds(plan: Plan, tasks: list[Task]) -> dict[SplitKey, float]:
    """The work on the data alone, which is done once for each split of these tasks."""
    measures = _measures_of(plan, tasks)
    return {split: _preparing(plan, plan.size_of(split), measures)[0] for split in {task.split for task in tasks}}


def total_seconds(plan: Plan, tasks: list[Task]) -> float:
    steps = sum(fit_seconds(plan, task) + sum(score_seconds(plan, task, dim) for dim in task.dims) for task in tasks)
    return steps + sum(preparing_seconds(plan, tasks).values())


def plan_seconds(plan: Plan) -> float:
    """The time of the curves, without the confirmation."""
    return total_seconds(plan, all_tasks(plan))


def split_seconds(plan: Plan) -> float:
    """The time of both halves of one of the confirmation's splits."""
    return 2 * total_seconds(plan.halves, half_tasks(plan.halves, [0])) if plan.halves else 0.0


def is_trusted(plan: Plan, task: Task) -> bool:
    """Whether the task's estimated time holds whatever the values in the data are."""
    scorings = (_score_cost(plan, measure, plan.size_of(task.split), 1) for measure in _measures_of(plan, [task]))
    return _fit_cost(plan, task).is_trusted and all(cost.is_trusted for cost in scorings)


def peak_bytes(plan: Plan) -> float:
    """The most that one process needs beyond the data and the libraries."""
    # A half or the tuning rows are a copy, so they can need more than all rows do.
    splits = {ALL_ROWS, SplitKey(is_tuning=bool(plan.candidates)), SplitKey(half=0) if plan.halves else ALL_ROWS}
    return _LEAST_BYTES + max(_split_bytes(plan, split) for split in splits)


def _split_bytes(plan: Plan, split: SplitKey) -> float:
    size, dim, measures = plan.size_of(split), plan.request.dims[-1], _members(plan.measures)
    candidates = [plan.candidates_of(index) for index in range(len(plan.reducers))]
    fits = [choice.entry.cost(size.fitted, dim, choice.settings) for choices in candidates for choice in choices]
    # While it places new rows, a model holds about half of what its fit did.
    steps = [max(fit.peak_bytes, fit.peak_bytes / 2 + fit.bytes_per_new_row * size.n_held_out) for fit in fits]
    steps += [_score_cost(plan, measure, size, dim).peak_bytes for measure in measures]
    for measure in members_of(plan.measures[0]) if plan.request.baselines else ():
        steps.append(_score_cost(plan, measure, size, size.fitted.n_features).peak_bytes)
    # Nested reducers are all fitted first, and their embeddings wait to be scored. A tuned reducer has two curves.
    waiting = [choice.entry for choices in candidates for choice in choices[: None if split.is_tuning else 2]]
    n_embeddings = sum(_n_fits(plan, entry) for entry in waiting) + 1 + plan.request.baselines
    embeddings = 8 * (size.fitted.n_rows + size.n_held_out) * dim * n_embeddings
    return embeddings + _preparing(plan, size, measures)[1] + max(steps)


def _is_plain_search(measure: Choice[Measure]) -> bool:
    return measure.entry.searches and not is_quantised(measure)


def _n_fits(plan: Plan, reducer: Reducer) -> int:
    if not reducer.supervised:
        return 1
    ways = {plan.is_cross_fitted(reducer, measure) for measure in measures_in(plan.measures)}
    return sum(N_FOLDS if is_cross_fitted else 1 for is_cross_fitted in ways)


def _members(measures: Iterable[Choice[Measure]]) -> list[Choice[Measure]]:
    return [member for measure in measures for member in members_of(measure)]


def _measures_of(plan: Plan, tasks: list[Task]) -> list[Choice[Measure]]:
    return _members(plan.measures[index] for index in {cell.measure_index for task in tasks for cell in task.cells})


def _fit_cost(plan: Plan, task: Task) -> FitCost:
    reducer = plan.reducer_of(task)
    return reducer.entry.cost(plan.size_of(task.split).fitted, task.n_components, reducer.settings)


def _score_cost(plan: Plan, measure: Choice[Measure], size: SplitSize, dim: int) -> ScoreCost:
    key = measure.text, size, dim
    if key not in plan.known_costs:  # every half costs the same
        entry, shape, settings = measure.entry, size.fitted, measure.settings
        n_rows = plan.rows_scored(entry, size.n_scored)
        n_base = shape.n_rows if entry.uses_base(plan.holds_out) else plan.rows_in_space(entry, size)
        original = Columns(shape.n_features, shape.n_values / shape.n_rows)
        embedded = original if dim == shape.n_features > plan.request.dims[-1] else Columns(dim, dim)
        k = min(settings.get("k", settings.get("k1", 1)), n_base)
        work = Workload(n_rows, n_base, shape.n_classes, original, embedded, k, is_quantised(measure), cache_bytes())
        plan.known_costs[key] = entry.cost(work)
    return plan.known_costs[key]


def _preparing(plan: Plan, size: SplitSize, measures: list[Choice[Measure]]) -> tuple[float, float]:
    """The seconds and bytes of what a split keeps. Of the measures that share a form, the largest counts."""
    by_size = sorted((_score_cost(plan, measure, size, 1) for measure in measures), key=lambda cost: cost.kept_bytes)
    costs = {cost.keeps: cost for cost in by_size}.values()
    rows = size.fitted.with_rows(size.fitted.n_rows + size.n_held_out)
    # A part of the rows, the weights of a text's words, and rows of length 1 are each a copy of the data.
    n_copies = sum([size.fitted != plan.shape or plan.holds_out, rows.is_text, plan.request.metric == "cosine"])
    seconds = sum(cost.preparing_seconds for cost in costs) + n_copies * 1e-7 * (rows.n_values + rows.n_tokens)
    kept = n_copies * (22 * rows.n_values + 100 * (rows.n_rows + rows.n_features))
    return seconds, kept + sum(cost.kept_bytes for cost in costs)


class TooCostlyError(DrCoreError):
    def __init__(self, message: str, rows: int | None = None) -> None:
        super().__init__(message)
        self.rows = rows  # a number of rows that would fit


def check_affordable(plan: Plan, most_bytes: float, most_seconds: float | None = None) -> None:
    def excess(run: Plan) -> str | None:
        if (needed := peak_bytes(run)) > most_bytes:
            return f"about {needed / 1e6:,.0f} MB of memory, and {max(most_bytes, 0) / 1e6:,.0f} MB are free for it"
        if most_seconds and (seconds := plan_seconds(run)) > most_seconds:
            return f"about {math.ceil(seconds / 60)} min, and this server allows {most_seconds / 60:g}"
        return None

    if not (problem := excess(plan)):
        return
    # A row limit must leave room for the dimensions and the neighbours.
    settings = [each.settings for each in plan.reducers] + [each.settings for each in _members(plan.measures)]
    counts = (each.get(name, 0) for each in settings for name in ("n_neighbors", "k", "k2"))
    fewest = 2 * max(plan.request.dims[-1], *counts)
    for rows in _ROUND_SIZES:
        if fewest < rows < plan.data.n_rows and not excess(_with_fewer_rows(plan, rows)):
            raise TooCostlyError(f"This run needs {problem}. A row limit of {rows:,} would fit.", rows)
    raise TooCostlyError(f"This run needs {problem}. Choose fewer dimensions, lower settings or a lighter reducer.")


def _with_fewer_rows(plan: Plan, rows: int) -> Plan:
    """Settings that follow the data are found again, because a smaller corpus gets more epochs."""
    smaller = replace(plan, assumed_rows=rows)
    reducers = tuple(
        suited_to(smaller.shape, choose(REDUCERS, "reducer", typed)) if reducer.entry.automatic else reducer
        for reducer, typed in zip(plan.reducers, plan.typed_reducers, strict=True)
    )
    return replace(smaller, reducers=reducers)
