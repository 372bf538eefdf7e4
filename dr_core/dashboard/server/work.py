"""The kinds of work that pages ask for. Light work runs in the server's own process, and the rest in a worker."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pickle import PickleBuffer
from typing import Any

import cloudpickle
import joblib
import numpy as np
import streamlit as st

from dr_core.dashboard.server.jobs import JobQueue, Work
from dr_core.dashboard.server.limits import is_light
from dr_core.dashboard.streamlit_internals import is_closing, is_connected
from dr_core.datasets.dataset import history_of
from dr_core.engine.confirming import Result, run_confirmation
from dr_core.engine.cost import peak_bytes, plan_seconds, split_seconds
from dr_core.engine.diagnostics import diagnose, diagnosing_seconds, recent_fits
from dr_core.engine.keys import confirmation_key, data_key, plan_key
from dr_core.engine.memory import memory_limit
from dr_core.engine.plan import ALL_ROWS, Plan, Task
from dr_core.engine.purposes import Race
from dr_core.engine.recommending import race_seconds, run_race
from dr_core.engine.running import Backend
from dr_core.engine.sweep import sweep_each
from dr_core.engine.tasks import all_tasks, half_tasks
from dr_core.engine.workers import Worker
from dr_core.errors import DrCoreError
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.ranking import Ranking

# It starts with the first heavy job and then stays, so that later jobs do not wait for its imports.
WORKER = Worker(is_guarded=True)
_RESULTS_SHARE = 0.04  # of the memory, for finished results
_USUAL_SPLITS = 5  # a confirmation is light work if this many splits are


@dataclass(frozen=True)
class JobSpec:
    """Work that has not been submitted yet. Viewers who ask for the same key share one job."""

    key: Hashable
    work: Work
    seconds: float  # estimated
    is_heavy: bool = False
    is_follow_up: bool = False  # it lets first results go ahead


def sweeps_job(plans: Sequence[Plan]) -> JobSpec:
    """A job that gives a tuple with the curves of every plan."""
    is_heavy = any(_is_heavy(plan, all_tasks(plan)) for plan in plans)
    key, seconds = ("sweeps", *map(plan_key, plans)), sum(map(plan_seconds, plans))
    return JobSpec(key, lambda *calls: sweep_each(plans, _backend(plans, is_heavy), *calls), seconds, is_heavy)


def confirmation_job(plan: Plan, result: Result) -> JobSpec:
    """A job that gives the result's curves with the splits that its verdict needs. It is costed at the most splits."""
    (curves,), halves = all_curves(result), plan.halves
    if halves is None:
        raise DrCoreError(plan.why_unconfirmed)
    n_splits = max(plan.most_splits, result.splits_wanted) - curves.n_splits
    is_heavy = _is_heavy(halves, half_tasks(halves, range(1)), n_repeats=2 * min(n_splits, _USUAL_SPLITS))
    return JobSpec(
        key=confirmation_key(plan, curves, result.alpha, result.margin),
        work=lambda *calls: all_curves(run_confirmation(plan, result, _backend([halves], is_heavy), *calls)),
        seconds=n_splits * split_seconds(plan),
        is_heavy=is_heavy,
        is_follow_up=True,
    )


def diagnostics_job(plan: Plan, dim: int) -> JobSpec:
    """A job that gives the reducers' diagnostics at one dimension."""
    is_heavy = _is_heavy(plan, [task for task in all_tasks(plan) if task.split == ALL_ROWS])

    def work(report: object, stop: Callable[[], bool]) -> Any:
        if is_heavy:
            return WORKER.call(diagnose, plan, dim, recent_fits(plan, dim), cancel=stop)
        WORKER.make_room(peak_bytes(plan))
        return diagnose(plan, dim)

    return JobSpec((plan_key(plan), dim), work, diagnosing_seconds(plan, dim), is_heavy)


def race_job(race: Race) -> JobSpec:
    """A job that gives a recommendation. Even with a cluster, the worker makes the last fits."""
    stored = joblib.hash(dict(history_of(race.data).embeddings))  # they are candidates, but not in the fingerprint
    return JobSpec(
        key=("race", data_key(race.data), stored, race.purpose, race.quality, race.seed),
        work=lambda *calls: run_race(race, replace(_backend((), is_heavy=True), worker=WORKER), *calls),
        seconds=race_seconds(race),
        is_heavy=True,
    )


def _is_heavy(plan: Plan, tasks: list[Task], n_repeats: int = 1) -> bool:
    """Light work that would not fit in memory beside a heavy fit also waits for the worker."""
    return not (is_light(plan, tasks, n_repeats) and WORKER.leaves_room_for(peak_bytes(plan)))


def _backend(plans: Sequence[Plan], is_heavy: bool) -> Backend:
    """Only the operator's environment chooses the backend, so no viewer can name a scheduler."""
    jobs, scheduler = os.environ.get("DR_CORE_JOBS"), os.environ.get("DR_CORE_SCHEDULER")
    if jobs and not (jobs.isdecimal() and int(jobs)):
        raise DrCoreError(f"DR_CORE_JOBS must be a whole number of at least 1, not {jobs!r}.")
    if jobs and scheduler:
        raise DrCoreError("Set DR_CORE_JOBS or DR_CORE_SCHEDULER, not both: a cluster runs on the workers it has.")
    if scheduler:
        return Backend(scheduler=scheduler)
    if is_heavy:
        return Backend(int(jobs) if jobs else None, worker=WORKER)
    WORKER.make_room(max(map(peak_bytes, plans)))
    return Backend(jobs=1)


@st.cache_resource(show_spinner=False)
def shared_queue() -> JobQueue:
    return JobQueue(
        is_connected,
        finished_bytes=_RESULTS_SHARE * memory_limit(),
        size_of=bytes_in,
        is_between_fits=lambda job: not (job.is_heavy and WORKER.is_busy),
        is_closing=is_closing,
    )


def bytes_in(value: object) -> int:
    """Pickling reaches every array and text in a value. Arrays are counted without being copied."""
    arrays: list[PickleBuffer] = []
    rest = cloudpickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def all_curves(result: Comparison | Ranking) -> tuple[Curves, ...]:
    return result.curves if isinstance(result, Ranking) else (result.curves,)


def has_gaps(result: object) -> bool:
    """Whether a job's curves lack a score, perhaps for a cause that has passed."""
    if isinstance(result, tuple):
        return any(map(has_gaps, result))
    parts = (result.values, result.baselines, result.halves) if isinstance(result, Curves) else ()
    return any(scores is not None and np.isnan(scores).any() for scores in parts)
