"""The confirmation as a caller of the engine: it asks for more splits until its rule can stop."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

import numpy as np

from dr_core.execution.backend import SERIAL_UNCACHED, Backend
from dr_core.execution.progress import Progress, Tracker
from dr_core.execution.sweep import Engine
from dr_core.experiment.assembly import with_half_scores
from dr_core.experiment.cost import plan_seconds, split_seconds
from dr_core.experiment.plan import Plan
from dr_core.experiment.tasks import count_embeddings, half_tasks
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.ranking import Ranking

Result = TypeVar("Result", Comparison, Ranking)
_SHARE_OF_A_LOOK = 0.6  # of what is left of the progress bar, if another look may follow


def sweep_and_confirm(
    plan: Plan,
    result_of: Callable[[Curves], Result],
    backend: Backend = SERIAL_UNCACHED,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Result:
    """The curves and then their confirmation, on the same workers and reported as one run."""
    tracker = Tracker(progress, cancel)
    if plan.halves:
        first_splits = plan.request.splits or 2
        own_seconds, later_seconds = plan_seconds(plan), first_splits * split_seconds(plan)
        n_later = 2 * first_splits * count_embeddings(half_tasks(plan.halves, [0]))
        tracker.begin_part(_SHARE_OF_A_LOOK * own_seconds / (own_seconds + later_seconds), n_later, later_seconds)
    with closing(Engine(plan, backend, tracker)) as engine:
        return _confirmed(engine, result_of(engine.curves()))


def confirm(
    plan: Plan,
    result: Result,
    backend: Backend = SERIAL_UNCACHED,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Result:
    """The result with the splits that its alpha and margin need. It goes on from those that it holds."""
    curves = _curves_of(result)
    request = replace(curves.request, confirm=True, splits=plan.request.splits)
    if request != curves.request or curves.halves is None:
        notes = tuple(note for note in curves.notes if note.kind != "confirmation")
        curves = replace(curves, request=request, halves=None, notes=notes, most_splits=plan.most_splits)
    curves = replace(curves, why_unconfirmed=plan.why_unconfirmed)
    with closing(Engine(plan, backend, Tracker(progress, cancel))) as engine:
        return _confirmed(engine, _with_curves(result, curves))


def _confirmed(engine: Engine, result: Result) -> Result:
    halves, curves = engine.plan.halves, _curves_of(result)
    # Two reducers that never both have a score on all rows cannot be compared on halves either.
    has_scores = (~np.isnan(curves.values[0])).sum(axis=0).max() >= 2
    while halves and has_scores and (n_splits := result.splits_wanted):
        engine.tracker.begin_part(1 if n_splits == curves.looks[-1].splits else _SHARE_OF_A_LOOK, splits=n_splits)
        outcomes = engine.outcomes_on(range(2 * curves.n_splits, 2 * n_splits), _constant(curves))
        curves = with_half_scores(halves, curves, outcomes, n_splits)
        result = _with_curves(result, curves)
    engine.tracker.finish()
    if halves and result.confirmation is None:
        reason = "no dimension has all the scores that it needs, and the notes give the cause"
        return _with_curves(result, replace(curves, why_unconfirmed=reason))
    return result


def _constant(curves: Curves) -> Callable[[object], Curves]:
    return lambda outcomes: curves


def _curves_of(result: Comparison | Ranking) -> Curves:
    return result.curves[0] if isinstance(result, Ranking) else result.curves


def _with_curves(result: Result, curves: Curves) -> Result:
    return replace(result, curves=(curves,)) if isinstance(result, Ranking) else replace(result, curves=curves)
