"""Running a plan: stored scores first, then the remaining steps, with progress and cancellation."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import pandas as pd

from dr_core.errors import DrCoreError
from dr_core.experiment.agenda import Agenda, Progress, count_embeddings, curves_so_far
from dr_core.experiment.cost import total_seconds
from dr_core.experiment.curves import Curves
from dr_core.experiment.plan import Plan
from dr_core.experiment.runner import HERE_AND_AFRESH, Runner
from dr_core.experiment.steps import Fitted
from dr_core.experiment.store import Store, default_folder, keys_of
from dr_core.experiment.tasks import expand, half_tasks

_REPORT_SECONDS = 2  # between reports of the time left, while no step finishes


class Cancelled(DrCoreError):
    """The ``cancel`` callback stopped the run. ``scores`` holds what was finished."""

    scores: pd.DataFrame


def _cancelled_at(progress: Progress) -> Cancelled:
    error = Cancelled(f"Cancelled after {progress.done} of {progress.total} embeddings.")
    error.scores = progress.scores
    return error


def sweep(
    plan: Plan,
    runner: Runner = HERE_AND_AFRESH,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
    earlier: Curves | None = None,
) -> Curves:
    """With ``earlier``, the same request's curves without a confirmation, only the halves are computed."""
    for name, callback in (("progress", progress), ("cancel", cancel)):
        if callback is not None and not callable(callback):
            raise DrCoreError(f"{name} must be a function, not {callback!r}. See docs/python.md.")
    tasks = half_tasks(plan) if earlier else expand(plan)
    keys = {cell: both for task in tasks for cell, both in keys_of(plan, task).items()} if runner.cache else {}
    store = Store(default_folder())
    found = store.read(list({key for both in keys.values() for key in both}))
    stored = {cell: found[key] for cell, both in keys.items() for key in both if key in found}
    agenda = Agenda(plan, tasks, stored, earlier)
    with closing(runner.open(plan, agenda)) as executor:
        report_due = 0.0
        while True:
            if progress and time.monotonic() >= report_due:
                progress(agenda.progress(executor.n_slots))
                report_due = time.monotonic() + _REPORT_SECONDS
            if agenda.is_finished:
                return curves_so_far(agenda.progress(executor.n_slots))
            if cancel and cancel():
                raise _cancelled_at(agenda.progress(executor.n_slots))
            while agenda.n_waiting and agenda.n_running < executor.n_slots:
                executor.submit(agenda.take())
            for step, result in executor.collect():
                if not isinstance(result, Fitted):
                    store.write({keys[cell].of(each): each for cell, each in result.items() if cell in keys})
                agenda.record(step, result)
                report_due = 0.0


def sweep_each(
    plans: Sequence[Plan],
    runner: Runner = HERE_AND_AFRESH,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> tuple[Curves, ...]:
    """One plan after another, reported as one run."""
    tasks = [expand(plan) for plan in plans]
    sizes = [count_embeddings(each) for each in tasks]
    work = [total_seconds(plan, each) for plan, each in zip(plans, tasks, strict=True)]
    reused, latest = [0] * len(plans), list[Progress]()

    def report(position: int, own: Progress) -> None:
        reused[position] = own.reused
        fraction = min((sum(work[:position]) + own.fraction * work[position]) / sum(work), 1.0)
        done, left = sum(sizes[:position]) + own.done, own.seconds_left + sum(work[position + 1 :])
        latest[:] = [
            replace(own, done=done, total=sum(sizes), reused=sum(reused), fraction=fraction, seconds_left=left)
        ]
        if progress:
            progress(latest[0])

    try:
        return tuple(sweep(plan, runner, partial(report, position), cancel) for position, plan in enumerate(plans))
    except Cancelled:
        raise _cancelled_at(latest[0]) from None
