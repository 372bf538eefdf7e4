"""The confirmation: the plan of its halves, and a caller of the engine that asks for splits until it can stop."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

import numpy as np

from dr_core.datasets.dataset import Dataset
from dr_core.engine import checks
from dr_core.engine.assembly import with_half_scores
from dr_core.engine.checks import why_too_few_groups
from dr_core.engine.cost import fit_seconds, plan_seconds, split_seconds
from dr_core.engine.plan import DatasetCache, Plan, SplitKey, SplitSize
from dr_core.engine.progress import ProgressCallback, Tracker
from dr_core.engine.running import SERIAL_UNCACHED, Backend, Engine
from dr_core.engine.splits import actual_size
from dr_core.engine.sweep import curves_on_all_rows, tune_and_score
from dr_core.engine.tasks import all_tasks, count_embeddings, half_tasks
from dr_core.errors import DrCoreError, explained
from dr_core.notes import Note
from dr_core.options import describe_dims
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.ranking import Ranking
from dr_core.stats import MOST_SPLITS
from dr_core.stats.confirmation import MIN_CONFIRMATION_ROWS

# Limits on the estimated time of one split's fits, counting only reducers that need a fit for each dimension.
_SLOW_SECONDS, _VERY_SLOW_SECONDS = 5, 30
_DIMS_IN_A_SPREAD = 5
_AMPLE_ROWS = 100  # in a part of a half; with fewer, the smallest of all halves decides which settings fit


Result = TypeVar("Result", Comparison, Ranking)


def sweep_and_confirm(
    plan: Plan,
    result_of: Callable[[Curves], Result],
    backend: Backend = SERIAL_UNCACHED,
    progress: ProgressCallback | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Result:
    """The curves and then their confirmation, on the same workers and reported as one run."""
    tracker = Tracker(progress, cancel)
    n_embeddings, seconds = _work_of_splits(plan, plan.request.splits or 2)
    tracker.expect(count_embeddings(all_tasks(plan)) + n_embeddings, plan_seconds(plan) + seconds, 0, 2 * seconds)
    with closing(Engine(backend, tracker)) as engine:
        engine.turn_to(plan)
        return _add_splits_until_settled(engine, result_of(curves_on_all_rows(engine)))


def run_confirmation(
    plan: Plan,
    result: Result,
    backend: Backend = SERIAL_UNCACHED,
    progress: ProgressCallback | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Result:
    """The result with the splits that its alpha and margin need. It goes on from those that it holds."""
    curves = _curves_of(result)
    request = replace(curves.request, confirm=True, splits=plan.request.splits)
    if request != curves.request or curves.halves is None:
        notes = tuple(note for note in curves.notes if note.kind != "confirmation")
        curves = replace(curves, request=request, halves=None, notes=notes, most_splits=plan.most_splits)
    curves = replace(curves, why_unconfirmed=plan.why_unconfirmed)
    with closing(Engine(backend, Tracker(progress, cancel))) as engine:
        engine.turn_to(plan)
        return _add_splits_until_settled(engine, _with_curves(result, curves))


def _add_splits_until_settled(engine: Engine, result: Result) -> Result:
    """Score the halves of one look after another, until the result wants no more splits."""
    halves, curves = engine.plan.halves, _curves_of(result)
    # Two reducers that never both have a score on all rows cannot be compared on halves either.
    has_scores = (~np.isnan(curves.values[0])).sum(axis=0).max() >= 2
    while halves and has_scores and (n_splits := result.splits_wanted):
        n_embeddings, seconds = _work_of_splits(engine.plan, n_splits - curves.n_splits)
        may_go_on = n_splits < curves.looks[-1].splits
        engine.tracker.expect(n_embeddings, seconds, n_splits, possible_work=seconds if may_go_on else 0)
        outcomes = tune_and_score(engine, range(2 * curves.n_splits, 2 * n_splits), _constant(curves))
        curves = with_half_scores(halves, curves, outcomes, n_splits)
        result = _with_curves(result, curves)
    engine.tracker.finish()
    if halves and result.confirmation is None:
        reason = "no dimension has all the scores that it needs, and the notes give the cause"
        return _with_curves(result, replace(curves, why_unconfirmed=reason))
    return result


def _work_of_splits(plan: Plan, n_splits: int) -> tuple[int, float]:
    """The number of embeddings, and the estimated seconds."""
    n_per_half = count_embeddings(half_tasks(plan.halves, [0])) if plan.halves else 0
    return 2 * n_splits * n_per_half, n_splits * split_seconds(plan)


def _constant(curves: Curves) -> Callable[[object], Curves]:
    """While halves are scored, reports of progress keep showing these curves."""
    return lambda outcomes: curves


def _curves_of(result: Comparison | Ranking) -> Curves:
    return result.curves[0] if isinstance(result, Ranking) else result.curves


def _with_curves(result: Result, curves: Curves) -> Result:
    return replace(result, curves=(curves,)) if isinstance(result, Ranking) else replace(result, curves=curves)


def with_halves(plan: Plan) -> Plan:
    """Add the plan that the confirmation runs on each half, or else the reason why it cannot run."""
    if reason := why_no_confirmation(plan.data, plan.new_rows):
        return replace(plan, why_unconfirmed=reason)
    request = replace(plan.request, baselines=False, robustness=False)
    try:
        halves = _sized_for_a_half(replace(plan, request=request, notes=()))
    except DrCoreError as error:
        return replace(plan, why_unconfirmed=f"it works on halves of {plan.data.n_rows // 2:,} rows. {error}"[:-1])
    halves = halves if request.splits else _lightened(halves)
    return replace(plan, halves=halves, most_splits=request.splits or halves.most_splits)


def why_no_confirmation(data: Dataset, new_rows: Dataset | None = None) -> str | None:
    """Say, as a clause, why these rows allow no confirmation under any request. Return None if they allow one."""
    distinct, reason = DatasetCache.of(data).n_distinct_rows, why_too_few_groups(data)
    if distinct < MIN_CONFIRMATION_ROWS:
        return f"it needs at least {MIN_CONFIRMATION_ROWS} distinct rows, and the data has {distinct}"
    if reason or new_rows is None:
        return reason
    if data.group_by is not None and new_rows.group_by is None:
        return "the data has groups and the new rows have none. Give their groups too"
    return why_too_few_groups(new_rows, "the new rows have")


def _sized_for_a_half(plan: Plan) -> Plan:
    size = _smallest_size(plan, is_tuning=False)
    tuning_size = _smallest_size(plan, is_tuning=True) if checks.has_trials(plan) else size
    halves = checks.with_defaults_lowered(checks.with_defaults_lowered(plan, tuning_size), size)
    if lowered := checks.lowered_settings(plan, halves):
        halves = _noted(halves, f"The confirmation's halves are small, so they use {' and '.join(lowered)}.")
    largest = checks.largest_dim_at(halves, size)
    if not all(choice.entry.fixed_dims for choice in plan.reducers):
        largest = min(largest, size.fitted.n_rows - 1)
    dims = tuple(dim for dim in plan.request.dims if dim <= largest)
    if not dims:
        raise DrCoreError(f"They allow {largest} dimensions at most. Start the range at or below that.")
    if beyond := plan.request.dims[len(dims) :]:
        halves = _noted(halves, f"The confirmation leaves out {describe_dims(beyond)}: too many for half of the rows.")
    halves = replace(halves, request=replace(halves.request, dims=dims))
    with explained(f"In each it {checks.describe_size(size)}."):
        checks.check_split(halves, size, dims[-1])
    if checks.has_trials(plan):
        checks.check_trials(halves, tuning_size)
    return halves


def _smallest_size(plan: Plan, is_tuning: bool) -> SplitSize:
    estimate = plan.size_of(SplitKey(0, is_tuning))
    is_ample = min(estimate.fitted.n_rows, estimate.n_scored) >= _AMPLE_ROWS
    n_halves = 2 if is_ample else 2 * (plan.request.splits or MOST_SPLITS)
    sizes = [actual_size(plan, SplitKey(half, is_tuning)) for half in range(n_halves)]
    n_fitted = min(size.fitted.n_rows for size in sizes)
    return SplitSize(plan.shape.with_rows(n_fitted), min(size.n_held_out for size in sizes))


def _lightened(halves: Plan) -> Plan:
    """Where each dimension needs a slow fit, a spread of the dimensions and fewer splits have to do."""
    dims = halves.request.dims
    if _refitting_seconds(halves) > _SLOW_SECONDS and len(dims) > _DIMS_IN_A_SPREAD:
        spread = tuple(dims[round(place)] for place in np.linspace(0, len(dims) - 1, _DIMS_IN_A_SPREAD))
        halves = replace(halves, request=replace(halves.request, dims=spread))
        text = f"Each dimension needs a slow fit, so the confirmation uses only {describe_dims(spread)}."
        halves = _noted(halves, text, "splits")
    if (seconds := _refitting_seconds(halves)) > _SLOW_SECONDS:
        halves = replace(halves, most_splits=5 if seconds > _VERY_SLOW_SECONDS else 10)
        text = f"The fits are slow, so the confirmation takes at most {halves.most_splits} splits."
        halves = _noted(halves, text, "splits")
    return halves


def _refitting_seconds(halves: Plan) -> float:
    tasks = (task for task in half_tasks(halves, [0]) if not halves.reducer_of(task).entry.nested)
    return 2 * sum(fit_seconds(halves, task) for task in tasks)


def _noted(plan: Plan, text: str, option: str = "") -> Plan:
    return replace(plan, notes=(*plan.notes, Note("confirmation", text, option)))
