"""Running tasks: stored scores are read first, and then each remaining task is fitted and scored."""

import heapq
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from multiprocessing import current_process
from typing import Any

from joblib import cpu_count

from dr_core.choices import Choice
from dr_core.engine.cluster import DASK, Cluster
from dr_core.engine.cost import (
    fit_seconds,
    peak_bytes,
    preparing_seconds,
    score_seconds,
    total_seconds,
)
from dr_core.engine.fitting import Fitted, fit, score
from dr_core.engine.keys import ScoreKeys, score_keys, versions_used
from dr_core.engine.memory import memory_available
from dr_core.engine.plan import Cell, Outcome, Plan, Task
from dr_core.engine.progress import Tracker
from dr_core.engine.splits import SplitData
from dr_core.engine.store import ScoreStore, default_folder, find_fit, keep_fit
from dr_core.engine.tasks import count_embeddings
from dr_core.engine.workers import Worker, WorkerDiedError, Workers
from dr_core.errors import DrCoreError, whole_number
from dr_core.results.curves import Curves

_SECONDS_PER_WORKER = 8  # a worker takes a few seconds to import the libraries, and must have more than that to do
_LIBRARY_BYTES = 3e8
_BYTES_PER_VALUE = 64  # the data, its packed copy and the forms prepared from it
_SHARE_OF_MEMORY = 0.7
_MOST_DEATHS = 2  # of workers on one call
_WORKER_DIED = "Its worker process died each time it was tried. If memory ran out, use fewer rows or fewer jobs."
_REPORT_SECONDS = 2  # between reports of the time left, while no call finishes


Outcomes = dict[Cell, Outcome]


@dataclass(frozen=True)
class Backend:
    """Where the work runs, and whether its scores and fits are kept. None of this changes a score."""

    jobs: int | None = None
    scheduler: Any = None  # a Dask scheduler's address, or a client
    cache: bool = True
    worker: Worker | None = None  # a server's, which keeps all the work out of this process

    def __post_init__(self) -> None:
        if self.jobs is not None:
            whole_number("jobs", self.jobs, 1)
        if not isinstance(self.cache, bool):
            raise DrCoreError(f"cache must be True or False, not {self.cache!r}. DR_CORE_CACHE names its folder.")
        if self.scheduler is None:
            return
        if self.jobs is not None:
            raise DrCoreError("Give jobs or a scheduler, not both: a cluster runs on the workers that it has.")
        if not DASK.installed:
            raise DrCoreError(f"A scheduler needs Dask. {DASK.how_to_install}.")
        if not (self.scheduler.strip() if isinstance(self.scheduler, str) else hasattr(self.scheduler, "nthreads")):
            raise DrCoreError(
                f"scheduler must be an address such as tcp://127.0.0.1:8786, or a Dask client, not {self.scheduler!r}."
            )


SERIAL_UNCACHED = Backend(jobs=1, cache=False)


def workers_for(plan: Plan, seconds: float) -> int:
    """As many workers as the work, the cores and the free memory allow. In a container, its limits apply."""
    worthwhile = int(seconds / _SECONDS_PER_WORKER)
    # A user's own code may rely on this process's state, so it leaves only when asked to.
    choices: list[Choice[Any]] = [*plan.reducers, *plan.measures]
    has_own_code = any(choice.entry.user_supplied for choice in choices)
    if worthwhile < 2 or has_own_code or current_process().daemon:
        return 1
    worker_bytes = _LIBRARY_BYTES + _BYTES_PER_VALUE * plan.shape.n_values + peak_bytes(plan)
    return max(1, min(worthwhile, int(cpu_count()), int(_SHARE_OF_MEMORY * memory_available() / worker_bytes)))


@dataclass(frozen=True, eq=False)
class _FitCall:
    task: Task


@dataclass(frozen=True, eq=False)
class _ScoreCall:
    task: Task
    fitted: Fitted
    dim: int


class _Runner:
    """The function that a pool calls, in whichever process. It keeps its last split, as calls come split by split."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._data: SplitData | None = None

    def __call__(self, call: _FitCall | _ScoreCall) -> Fitted | Outcomes:
        plan = self._plan.for_split(call.task.split)
        if self._data is None or self._data.split.key != call.task.split:
            self._data = None  # frees the last split before the next is made
            self._data = SplitData(plan, call.task.split)
        if isinstance(call, _FitCall):
            return fit(plan, self._data, call.task)
        return score(plan, self._data, call.task, call.fitted, call.dim)


class _ThisProcess:
    """A pool that makes each call at once."""

    n_slots = 1

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def submit(self, argument: object) -> Future[Any]:
        answer: Future[Any] = Future()
        answer.set_result(self._function(argument))
        return answer

    def wait(self, answers: Collection[Future[Any]]) -> None:
        pass

    def close(self) -> None:
        pass


class Engine:
    """The store and the pool, open until ``close``. A caller names a plan with ``turn_to``, then calls ``run``."""

    plan: Plan

    def __init__(self, backend: Backend, tracker: Tracker) -> None:
        self.tracker, self._backend = tracker, backend
        self._store = ScoreStore(default_folder())
        self._pool: _ThisProcess | Workers | Cluster | None = None

    def run(self, tasks: list[Task], curves_from: Callable[[Outcomes], Curves]) -> Outcomes:
        """The outcome of every cell of these tasks. ``curves_from`` gives each report of progress its curves."""
        if not tasks:
            return {}
        plan = self.plan.for_split(tasks[0].split)
        keys = {cell: key for task in tasks if self._backend.cache for cell, key in score_keys(plan, task).items()}
        outcomes = self._stored(keys)
        queue = _Queue(plan, self._without_stored(plan, tasks, outcomes), self._backend.cache)
        running: dict[Future[Any], _FitCall | _ScoreCall] = {}
        pool, report_due = self._pool_for_work_left() if queue else None, 0.0
        while True:
            if time.monotonic() >= report_due:
                self.tracker.report(partial(curves_from, dict(outcomes)))
                report_due = time.monotonic() + _REPORT_SECONDS
            if not (pool and (queue or running)):
                return outcomes
            self.tracker.stop_if_cancelled()
            while queue and len(running) < pool.n_slots:
                call, work = queue.pop()
                self.tracker.begin(call, work)
                running[pool.submit(call)] = call
            pool.wait(running)
            for answer in [answer for answer in running if answer.done()]:
                call = running.pop(answer)
                try:
                    scored = queue.record(call, answer.result())
                except WorkerDiedError:
                    if self._backend.worker:  # a server does not risk the same fit again
                        raise
                    scored = queue.retry_or_fail(call)
                self.tracker.end(call, n_embeddings=int(bool(scored)))
                if scored:
                    self._store.write({keys[cell].of(found): found for cell, found in scored.items() if cell in keys})
                    outcomes |= scored
                    report_due = 0.0

    def turn_to(self, plan: Plan) -> None:
        """Worker processes are kept from any earlier plan, because they are slow to start."""
        self.plan = plan
        if isinstance(self._pool, Workers):
            self._pool.function, self._pool.n_slots = _Runner(plan), 1
        elif self._pool:
            self._pool.close()
            self._pool = None

    def close(self) -> None:
        self._store.flush()
        if self._pool:
            self._pool.close()

    def _stored(self, keys: Mapping[Cell, ScoreKeys]) -> Outcomes:
        found = self._store.read(list({key for both in keys.values() for key in both}))
        return {cell: found[key] for cell, both in keys.items() for key in both if key in found}

    def _without_stored(self, plan: Plan, tasks: list[Task], stored: Outcomes) -> list[Task]:
        """A task keeps its n_components when some cells are stored, so the others come out as they would have."""
        if not stored:
            return tasks
        left = [replace(task, cells=tuple(cell for cell in task.cells if cell not in stored)) for task in tasks]
        left = [task for task in left if task.cells]
        n_stored = count_embeddings(tasks) - count_embeddings(left)
        self.tracker.skip(n_stored, total_seconds(plan, tasks) - total_seconds(plan, left))
        return left

    def _pool_for_work_left(self) -> _ThisProcess | Workers | Cluster:
        """A run that turns out to need more splits may move to workers, or get more of them."""
        backend, runner = self._backend, _Runner(self.plan)
        if backend.scheduler is not None:
            self._pool = self._pool or Cluster(runner, backend.scheduler, versions_used(self.plan))
            return self._pool
        n_workers = backend.jobs or workers_for(self.plan, self.tracker.work_left)
        if isinstance(self._pool, Workers):
            self._pool.n_slots = max(self._pool.n_slots, n_workers)
        elif n_workers > 1 or backend.worker:
            self._pool = Workers(runner, n_workers, backend.worker)
        else:
            self._pool = self._pool or _ThisProcess(runner)
        return self._pool


class _Queue:
    """The calls that are still to be made, split by split. A task's scorings join them once it has been fitted."""

    def __init__(self, plan: Plan, tasks: Sequence[Task], keeps_fits: bool) -> None:
        self._plan, self._keeps_fits = plan, keeps_fits
        self._unprepared = preparing_seconds(plan, list(tasks))
        self._heap: list[tuple[int, float, int, _FitCall | _ScoreCall]] = []
        self._arrival, self._deaths = count(), Counter[_FitCall | _ScoreCall]()
        for task in tasks:
            if keeps_fits and (fitted := find_fit(plan, task)):
                self._add_scorings(task, fitted)
            else:
                self._add(_FitCall(task))

    def __bool__(self) -> bool:
        return bool(self._heap)

    def pop(self) -> tuple[_FitCall | _ScoreCall, float]:
        """The next call and its estimated seconds. The first call on a split also has to prepare that split."""
        call = heapq.heappop(self._heap)[-1]
        if isinstance(call, _FitCall):
            return call, fit_seconds(self._plan, call.task)
        return call, score_seconds(self._plan, call.task, call.dim) + self._unprepared.pop(call.task.split, 0)

    def record(self, call: _FitCall | _ScoreCall, result: Any) -> Outcomes:
        """The scores that this result brings. A fit brings none yet."""
        if isinstance(call, _ScoreCall):
            return dict(result)
        if self._keeps_fits:
            keep_fit(self._plan, call.task, result)
        self._add_scorings(call.task, result)
        return {}

    def retry_or_fail(self, call: _FitCall | _ScoreCall) -> Outcomes:
        self._deaths[call] += 1
        if self._deaths[call] < _MOST_DEATHS:
            self._add(call)
            return {}
        if isinstance(call, _FitCall):
            return self.record(call, Fitted.failed(_WORKER_DIED))
        return {cell: Outcome(None, _WORKER_DIED) for cell in call.task.cells if cell.dim == call.dim}

    def _add_scorings(self, task: Task, fitted: Fitted) -> None:
        for dim in task.dims:
            self._add(_ScoreCall(task, fitted.first_columns(dim), dim))

    def _add(self, call: _FitCall | _ScoreCall) -> None:
        """A fit for several dimensions goes first, and a fit for one is scored as soon as it is done."""
        has_one_dim = len(call.task.dims) == 1
        if isinstance(call, _FitCall):
            turn = self._turn_of(call.task.dims[0]) if has_one_dim else -1
        else:
            turn = -2 if has_one_dim else self._turn_of(call.dim)
        heapq.heappush(self._heap, (call.task.split.half, turn, next(self._arrival), call))

    def _turn_of(self, dim: int) -> float:
        """The curve's shape shows early: first come its ends, then every 8th dimension, every 4th and so on."""
        dims = self._plan.request.dims
        if dim not in dims[1:-1]:
            return 0
        position = dims.index(dim)
        largest_power_of_two = position & -position
        return 1 / largest_power_of_two
