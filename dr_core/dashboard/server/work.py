"""The kinds of work that pages ask for, and the queue that runs them."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pickle import PickleBuffer

import cloudpickle
import numpy as np
import streamlit as st
from streamlit import runtime
from streamlit.runtime import RuntimeState

from dr_core.dashboard.server.jobs import JobQueue, Work
from dr_core.dashboard.server.places import WORKER, place_of
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.engine.confirming import Result, confirm
from dr_core.engine.cost import plan_seconds, split_seconds
from dr_core.engine.dataset_cache import DatasetCache
from dr_core.engine.diagnostics import diagnose, diagnosing_seconds, recent_fits
from dr_core.engine.host import memory_limit
from dr_core.engine.plan import ALL_ROWS, Plan
from dr_core.engine.sweep import sweep, sweep_each
from dr_core.engine.tasks import all_tasks, half_tasks
from dr_core.errors import DrCoreError
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves, curves_to_dict
from dr_core.results.ranking import Ranking
from dr_core.writing import envelope, to_json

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


def sweep_job(plan: Plan) -> JobSpec:
    """A job that gives the plan's curves."""
    place = place_of([(plan, all_tasks(plan))])
    return JobSpec(
        key=_plan_key(plan),
        work=lambda report, stop: sweep(plan, place.backend(), report, stop),
        seconds=plan_seconds(plan),
        is_heavy=place.is_heavy,
    )


def sweeps_job(plans: Sequence[Plan]) -> JobSpec:
    """A job that gives a tuple with the curves of every plan."""
    place = place_of([(plan, all_tasks(plan)) for plan in plans])
    return JobSpec(
        key=("sweeps", *map(_plan_key, plans)),
        work=lambda report, stop: sweep_each(plans, place.backend(), report, stop),
        seconds=sum(map(plan_seconds, plans)),
        is_heavy=place.is_heavy,
    )


def all_curves(result: Comparison | Ranking) -> tuple[Curves, ...]:
    return result.curves if isinstance(result, Ranking) else (result.curves,)


def confirmation_job(plan: Plan, result: Result) -> JobSpec:
    """A job that gives the result's curves with the splits that its verdict needs. It is costed at the most splits."""
    (curves,), halves = all_curves(result), plan.halves
    if halves is None:
        raise DrCoreError(plan.why_unconfirmed)
    n_splits = max(plan.most_splits, result.splits_wanted) - curves.n_splits
    # Every half costs the same, and a page asks for this on each rerun.
    place = place_of([(halves, half_tasks(halves, range(1)))], 2 * min(n_splits, _USUAL_SPLITS))
    # The result may come from a viewer's file, so all of it is part of what makes two jobs the same.
    contents = to_json(envelope("curves", curves_to_dict(curves)))
    return JobSpec(
        key=(_plan_key(plan), contents, result.alpha, result.margin),
        work=lambda report, stop: all_curves(confirm(plan, result, place.backend(), report, stop)),
        seconds=n_splits * split_seconds(plan),
        is_heavy=place.is_heavy,
        is_follow_up=True,
    )


def diagnostics_job(plan: Plan, dim: int) -> JobSpec:
    """A job that gives the reducers' diagnostics at one dimension. It runs where the curves were computed."""
    place = place_of([(plan, [task for task in all_tasks(plan) if task.split == ALL_ROWS])])
    return JobSpec(
        key=(_plan_key(plan), dim),
        work=lambda report, stop: place.call(diagnose, plan, dim, recent_fits(plan, dim), cancel=stop),
        seconds=diagnosing_seconds(plan, dim),
        is_heavy=place.is_heavy,
    )


@st.cache_resource(show_spinner=False)
def shared_queue() -> JobQueue:
    return JobQueue(
        _is_connected,
        max_finished_bytes=_RESULTS_SHARE * memory_limit(),
        has_gaps=_has_gaps,
        size_of=_size_of,
        can_pause=lambda job: not (job.is_heavy and WORKER.is_busy),
        is_closing=_is_closing,
    )


def _is_closing() -> bool:
    return runtime.exists() and runtime.get_instance().state in (RuntimeState.STOPPING, RuntimeState.STOPPED)


def _size_of(result: object) -> int:
    """Arrays are counted without being copied."""
    arrays: list[PickleBuffer] = []
    rest = cloudpickle.dumps(result, protocol=5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def _is_connected(viewer: str) -> bool:
    return not runtime.exists() or bool(runtime.get_instance().is_active_session(viewer))


def _has_gaps(result: object) -> bool:
    """Whether a sweep, or one of a ranking's sweeps, lacks a score."""
    if isinstance(result, tuple):
        return any(map(_has_gaps, result))
    if not isinstance(result, Curves):
        return False
    return any(
        scores is not None and np.isnan(scores).any() for scores in (result.values, result.baselines, result.halves)
    )


def _plan_key(plan: Plan) -> Hashable:
    """The key covers the data's content and its names, so that one viewer's upload never reaches another's result."""
    reducers = tuple((choice.text, choice.entry.content_hash) for choice in plan.reducers)
    return (_data_key(plan.data), plan.new_rows and _data_key(plan.new_rows), plan.request, reducers)


def _data_key(data: Dataset) -> Hashable:
    source = history_of(data).source
    shown = "" if source and source.builtin else DatasetCache.of(data).shared("shown", lambda: _hash_of_shown(data))
    return (data.fingerprint, data.name, tuple(data.notes), repr(source), shown)


def _hash_of_shown(data: Dataset) -> str:
    """What Inspect shows of a row and the fingerprint leaves out: IDs, classes, groups, column names and units."""
    history = history_of(data)
    ids, encoder = history.row_ids, history.encoder
    by_row = [None if names is None else names.tolist() for names in (ids, data.labels, data.group_by)]
    columns = (ids.name, encoder.feature_names, encoder.features)
    scalers = history.preprocessing.scalers
    units = [scaler.inverse_transform(np.outer([0, 1], np.ones(data.X.shape[1]))).tolist() for scaler in scalers]
    return hashlib.sha256(repr((by_row, columns, units)).encode()).hexdigest()
