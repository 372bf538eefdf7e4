"""Rough time and memory of work not yet done, from what each reducer and measure declares."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from dr_core.choices import Choice, choose, format_value
from dr_core.engine.plan import ALL_ROWS, Plan, SplitKey, SplitSize, Task, shares_search
from dr_core.engine.tasks import all_tasks, half_tasks
from dr_core.errors import DrCoreError
from dr_core.measures.cost_models import Columns, Cost, Prepared, Workload
from dr_core.measures.measure import N_FOLDS, Measure, measures_in, members_of
from dr_core.reducers.reducer import Reducer, suited_to
from dr_core.reducers.shape import Shape
from dr_core.request import DEFAULT_SCORE_ROWS

_PLACING = 0.5  # the time to place a new row, as a share of the time to fit a row
_STEP_SECONDS = 0.002
_LEAST_BYTES = 1e7  # the buffers of BLAS, and memory that the allocator holds back
_ROUND_SIZES = [digit * 10**power for power in (5, 4, 3, 2) for digit in (7, 5, 3, 2, 1)]
_FEW_CLASSES = 10


def fit_seconds(plan: Plan, task: Task) -> float:
    """This includes a search that all the task's dimensions share, which passes over each column once."""
    reducer, size = plan.reducer_of(task), plan.size_of(task.split)
    once = _STEP_SECONDS + reducer.entry.seconds(size.fitted, task.n_components, reducer.settings)
    seconds = once * (_n_fits(plan, reducer.entry) + _PLACING * size.n_held_out / size.fitted.n_rows)
    if shares_search(plan, task, size.fitted.n_rows):
        searches = [measure for measure in _measures_of(plan, [task]) if measure.entry.searches]
        added = [high - low for low, high in zip((0, *task.dims), task.dims, strict=False)]
        seconds += sum(_cost(plan, measure, size, n_added).seconds for measure in searches for n_added in added)
    return seconds


def score_seconds(plan: Plan, task: Task, dim: int) -> float:
    size, reducer = plan.size_of(task.split), plan.reducer_of(task).entry
    is_searched = shares_search(plan, task, size.fitted.n_rows)
    return _STEP_SECONDS + sum(
        _cost(plan, measure, size, dim).seconds * (N_FOLDS if plan.is_cross_fitted(reducer, measure.entry) else 1)
        for measure in _members(plan.measures[cell.measure_index] for cell in task.cells if cell.dim == dim)
        if not (is_searched and measure.entry.searches)
    )


def preparing_seconds(plan: Plan, tasks: list[Task]) -> dict[SplitKey, float]:
    """The work on the data alone, which is done once for each split of these tasks."""
    by_split = defaultdict(list)
    for task in tasks:
        by_split[task.split].append(task)
    return {
        split: sum(form.seconds for form in _prepared(plan, split, _measures_of(plan, own)))
        for split, own in by_split.items()
    }


def total_seconds(plan: Plan, tasks: list[Task]) -> float:
    steps = sum(fit_seconds(plan, task) + sum(score_seconds(plan, task, dim) for dim in task.dims) for task in tasks)
    return steps + sum(preparing_seconds(plan, tasks).values())


def plan_seconds(plan: Plan) -> float:
    """The time of the curves, without the confirmation."""
    return total_seconds(plan, all_tasks(plan))


def split_seconds(plan: Plan) -> float:
    """The time of both halves of one of the confirmation's splits."""
    return 2 * total_seconds(plan.halves, half_tasks(plan.halves, [0])) if plan.halves else 0.0


def typical_seconds(measure: Measure, dim: int) -> float:
    """The time on a data set of ordinary size, by which measures are put in order."""
    columns = Columns(dim, dim)
    return measure.cost(Workload(1000, 1000, 2, columns, columns)).seconds


def peak_bytes(plan: Plan) -> float:
    """The most that one process needs beyond the data and the libraries."""
    splits = [ALL_ROWS, SplitKey(is_tuning=True)] if plan.candidates else [ALL_ROWS]
    # A half is a copy of its rows, so it can need more than all rows do.
    splits += [SplitKey(half=0)] if plan.halves else []
    return _LEAST_BYTES + max(_split_bytes(plan, split) for split in splits)


def _split_bytes(plan: Plan, split: SplitKey) -> float:
    size, dims, measures = plan.size_of(split), plan.request.dims, _members(plan.measures)
    candidates = [plan.candidates_of(index) for index in range(len(plan.reducers))]
    fitting = max(_fit_bytes(choice, size, dims[-1]) for choices in candidates for choice in choices)
    scoring = max(_cost(plan, measure, size, dims[-1]).peak_bytes for measure in measures)
    if plan.request.baselines:
        unreduced = (_cost(plan, measure, size, size.fitted.n_features) for measure in members_of(plan.measures[0]))
        scoring = max(scoring, *(cost.peak_bytes for cost in unreduced))
    # Nested reducers are all fitted first, and their embeddings wait to be scored. A curve as given joins a tuned one.
    waiting = [choice for choices in candidates for choice in choices[: None if split.is_tuning else 2]]
    n_embeddings = sum(_n_fits(plan, choice.entry) for choice in waiting if choice.entry.nested)
    n_embeddings += max(_n_fits(plan, choice.entry) for choice in waiting) + plan.request.baselines
    embeddings = 8.0 * (size.fitted.n_rows + size.n_held_out) * dims[-1] * n_embeddings
    # What the measures keep about the original stays in memory through the next fit.
    kept = sum(form.kept_bytes for form in _prepared(plan, split, measures))
    return embeddings + kept + max(fitting, scoring)


def _fit_bytes(reducer: Choice[Reducer], size: SplitSize, n_components: int) -> float:
    entry, shape, n_new = reducer.entry, size.fitted, size.n_held_out
    fitting = entry.peak_bytes(shape, n_components, reducer.settings)
    n_stored = shape.n_features if entry.needs_dense else _columns(shape).n_stored
    placing = entry.placing_bytes(shape, n_new, reducer.settings) + 16.0 * n_new * n_stored
    # The fitted model holds about half of what its fit did.
    return max(fitting, fitting / 2 + placing)


def _n_fits(plan: Plan, reducer: Reducer) -> int:
    if not reducer.supervised:
        return 1
    ways = {plan.is_cross_fitted(reducer, measure) for measure in measures_in(plan.measures)}
    return sum(N_FOLDS if is_cross_fitted else 1 for is_cross_fitted in ways)


def _members(measures: Iterable[Choice[Measure]]) -> list[Choice[Measure]]:
    return [member for measure in measures for member in members_of(measure)]


def _measures_of(plan: Plan, tasks: list[Task]) -> list[Choice[Measure]]:
    return _members(plan.measures[index] for index in {cell.measure_index for task in tasks for cell in task.cells})


def _columns(shape: Shape) -> Columns:
    return Columns(shape.n_features, shape.n_values / shape.n_rows if shape.is_sparse else shape.n_features)


def _cost(plan: Plan, measure: Choice[Measure], size: SplitSize, dim: int) -> Cost:
    key = measure.text, size, dim
    if key not in plan.known_costs:  # every half costs the same
        plan.known_costs[key] = _modelled_cost(plan, measure, size, dim)
    return plan.known_costs[key]


def _modelled_cost(plan: Plan, measure: Choice[Measure], size: SplitSize, dim: int) -> Cost:
    shape, n_rows = size.fitted, plan.rows_scored(measure.entry, size.n_scored)
    n_base = shape.n_rows if measure.entry.uses_base(plan.holds_out) else plan.rows_in_space(measure.entry, size)
    original = _columns(shape)
    is_unreduced = dim == shape.n_features > plan.request.dims[-1]
    embedded = original if is_unreduced else Columns(dim, dim)
    return measure.entry.cost(Workload(n_rows, n_base, shape.n_classes, original, embedded, measure.settings))


def _prepared(plan: Plan, split: SplitKey, measures: list[Choice[Measure]]) -> set[Prepared]:
    """The forms of the data that a split holds: its own rows, the counts and weights of texts, and the geometry."""
    size = plan.size_of(split)
    forms = {form for measure in measures for form in _cost(plan, measure, size, 1).prepared}
    rows = size.fitted.with_rows(size.fitted.n_rows + size.n_held_out)
    if rows.is_text:
        forms.add(Prepared("weights", 5e-8 * rows.n_values, 24.0 * rows.n_values))
    if size.fitted.n_rows < plan.shape.n_rows or size.n_held_out:
        seconds = 1e-7 * rows.n_values + 1e-6 * rows.n_tokens + 3e-6 * rows.n_rows
        forms.add(Prepared("rows", seconds, 20.0 * rows.n_values + 200.0 * (rows.n_rows + rows.n_features)))
    if plan.request.metric == "cosine":
        n_scored = max(plan.rows_in_space(measure.entry, size) for measure in measures)
        forms.add(Prepared("unit rows", 0, 16.0 * n_scored * _columns(rows).n_stored))
    return forms


class TooCostlyError(DrCoreError):
    def __init__(self, message: str, rows: int | None = None) -> None:
        super().__init__(message)
        self.rows = rows  # a number of rows that would fit


def check_affordable(plan: Plan, most_bytes: float, most_seconds: float | None = None) -> None:
    def is_too_slow(candidate: Plan) -> bool:
        return most_seconds is not None and 0 < most_seconds < plan_seconds(candidate)

    if (needed := peak_bytes(plan)) > most_bytes:
        problem = f"about {needed / 1e6:,.0f} MB of memory, and {max(most_bytes, 0) / 1e6:,.0f} MB are free for it"
        cause = _main_cause(plan, peak_bytes)
    elif most_seconds and is_too_slow(plan):
        problem = f"about {math.ceil(plan_seconds(plan) / 60)} min, and this server allows {most_seconds / 60:g}"
        cause = _main_cause(plan, plan_seconds)
    else:
        return
    message = f"This run needs {problem}. {cause}".strip()
    for rows in (size for size in _ROUND_SIZES if 2 * _largest_count(plan) < size < plan.data.n_rows):
        smaller = _with_fewer_rows(plan, rows)
        if peak_bytes(smaller) <= most_bytes and not is_too_slow(smaller):
            raise TooCostlyError(f"{message} A row limit of {rows:,} would fit.", rows)
    raise TooCostlyError(message if cause else f"{message} Choose fewer dimensions or a lighter reducer.")


def _with_fewer_rows(plan: Plan, rows: int) -> Plan:
    """Settings that follow the data are found again, because a smaller corpus gets more epochs."""
    smaller = replace(plan, assumed_rows=rows)
    reducers = tuple(
        suited_to(smaller.shape, choose({reducer.entry.key: reducer.entry}, "reducer", typed))
        if reducer.entry.automatic(smaller.shape, reducer.settings)
        else reducer
        for reducer, typed in zip(plan.reducers, plan.typed_reducers, strict=True)
    )
    return replace(smaller, reducers=reducers)


def _choices(plan: Plan) -> list[Choice[Any]]:
    return [*plan.reducers, *plan.measures]


def _largest_count(plan: Plan) -> int:
    """Of dimensions or neighbours. A row limit must leave room for them."""
    settings = [choice.settings for choice in _choices(plan)]
    counts = (values.get(name, 0) for values in settings for name in ("n_neighbors", "k", "k2"))
    return max(plan.request.dims[-1], *(count for count in counts if isinstance(count, int)), 0)


def _main_cause(plan: Plan, cost_of: Callable[[Plan], float]) -> str:
    """A sentence on the one thing without which the run would cost half or less, if there is such a thing."""
    least, cause = min(((cost_of(other), cause) for other, cause in _plainer_plans(plan)), default=(math.inf, ""))
    return cause if least <= cost_of(plan) / 2 else ""


def _plainer_plans(plan: Plan) -> Iterator[tuple[Plan, str]]:
    """The plan with one thing at a time made ordinary, and what to say if that thing drives the cost."""
    for choice in _choices(plan):
        for name, value in choice.changed.items():
            if not isinstance(value, str):
                cause = f"Most of that is due to {name}={format_value(value)} of {choice.entry.label}, so lower it."
                yield _with_default(plan, choice.entry, name), cause
    if plan.candidates:
        yield replace(plan, candidates=()), "Most of that is due to tuning, so try fewer or smaller settings."
    if (plan.request.score_rows or math.inf) > DEFAULT_SCORE_ROWS:
        request = replace(plan.request, score_rows=DEFAULT_SCORE_ROWS)
        yield replace(plan, request=request), "Most of that is due to the number of rows scored, so score fewer."
    if plan.shape.n_classes > _FEW_CLASSES:
        cause = f"Most of that is due to the {plan.shape.n_classes:,} classes, so merge some or do without labels."
        yield replace(plan, assumed_classes=_FEW_CLASSES), cause


def _with_default(plan: Plan, entry: object, name: str) -> Plan:
    def reset(choices: tuple[Choice[Any], ...]) -> tuple[Choice[Any], ...]:
        return tuple(
            replace(choice, given=tuple(item for item in choice.given if item[0] != name))
            if choice.entry is entry
            else choice
            for choice in choices
        )

    def suited(choices: tuple[Choice[Any], ...]) -> tuple[Choice[Any], ...]:
        return tuple(suited_to(plan.shape, choice) for choice in reset(choices))

    candidates = tuple(map(suited, plan.candidates))
    return replace(plan, reducers=suited(plan.reducers), measures=reset(plan.measures), candidates=candidates)
