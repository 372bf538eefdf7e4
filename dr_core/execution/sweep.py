"""Running a plan: stored scores first, then the remaining steps, with progress and cancellation."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial

from dr_core.execution.backend import SERIAL_UNCACHED, Backend
from dr_core.execution.progress import Progress, Tracker
from dr_core.execution.queue import StepQueue
from dr_core.execution.steps import Executor
from dr_core.execution.store import ScoreStore, default_folder
from dr_core.execution.store_keys import StoreKeys, keys_of
from dr_core.experiment.assembly import assemble
from dr_core.experiment.cells import Cell, Outcome, SplitKey, Task
from dr_core.experiment.cost import plan_seconds
from dr_core.experiment.fitting import Fitted
from dr_core.experiment.plan import Plan
from dr_core.experiment.tasks import ON_ALL_ROWS, all_tasks, count_embeddings, curve_tasks, trial_tasks
from dr_core.results.curves import Curves

Outcomes = Mapping[Cell, Outcome]
_REPORT_SECONDS = 2  # between reports of the time left, while no step finishes


def sweep(
    plan: Plan,
    backend: Backend = SERIAL_UNCACHED,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Curves:
    """The plan's curves, without a confirmation."""
    return sweep_each([plan], backend, progress, cancel)[0]


def sweep_each(
    plans: Sequence[Plan],
    backend: Backend = SERIAL_UNCACHED,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> tuple[Curves, ...]:
    """One plan after another, reported as one run."""
    tracker, all_curves = Tracker(progress, cancel), []
    for position, plan in enumerate(plans):
        later = plans[position + 1 :]
        own_seconds, later_seconds = plan_seconds(plan), sum(map(plan_seconds, later))
        n_later = sum(count_embeddings(all_tasks(other)) for other in later)
        tracker.begin_part(own_seconds / (own_seconds + later_seconds), n_later, later_seconds)
        with closing(Engine(plan, backend, tracker)) as engine:
            all_curves.append(engine.curves())
    return tuple(all_curves)


class Engine:
    """The store and the workers, open for one plan until ``close``."""

    def __init__(self, plan: Plan, backend: Backend, tracker: Tracker) -> None:
        self.plan, self.tracker, self._backend = plan, tracker, backend
        self._store, self._keys = ScoreStore(default_folder()), dict[Cell, StoreKeys]()
        self._executor: Executor | None = None
        self._n_workers = 0

    def curves(self) -> Curves:
        return assemble(self.plan, self.outcomes_on(ON_ALL_ROWS, partial(assemble, self.plan)))

    def outcomes_on(self, halves: Sequence[int], curves_from: Callable[[Outcomes], Curves]) -> Outcomes:
        """Runs any trials, and then the curves. ``curves_from`` gives a report of progress its curves."""
        plan = self.plan.for_split(SplitKey(halves[0]))
        queue = StepQueue(plan, self._backend.cache)
        if trials := trial_tasks(plan, halves):
            self._enqueue(plan, queue, trials, forecast=curve_tasks(plan, halves, None))
            self._work_off(queue, curves_from)
        self._enqueue(plan, queue, curve_tasks(plan, halves, queue.outcomes), forecast=[])
        self._work_off(queue, curves_from)
        return queue.outcomes

    def close(self) -> None:
        if self._executor:
            self._executor.close()
        self._executor = None

    def _enqueue(self, plan: Plan, queue: StepQueue, tasks: list[Task], forecast: list[Task]) -> None:
        storable = tasks if self._backend.cache else []
        self._keys = {cell: both for task in storable for cell, both in keys_of(plan, task).items()}
        found = self._store.read(list({key for both in self._keys.values() for key in both}))
        stored = {cell: found[key] for cell, both in self._keys.items() for key in both if key in found}
        queue.add(tasks, stored, forecast)

    def _executor_for(self, queue: StepQueue) -> Executor:
        """The workers stay from one part of a run to the next, unless the new part deserves more of them."""
        n_workers = self._backend.n_workers(self.plan, queue)
        if self._executor is None or n_workers > self._n_workers:
            self.close()
            self._executor, self._n_workers = self._backend.open(self.plan, n_workers), n_workers
        return self._executor

    def _work_off(self, queue: StepQueue, curves_from: Callable[[Outcomes], Curves]) -> None:
        executor, keys, report_due = self._executor_for(queue), self._keys, 0.0
        while True:
            if time.monotonic() >= report_due:
                self.tracker.report(queue.progress(executor.n_slots, partial(curves_from, dict(queue.outcomes))))
                report_due = time.monotonic() + _REPORT_SECONDS
            if not (queue.n_waiting or queue.n_running):
                return
            self.tracker.stop_if_cancelled()
            while queue.n_waiting and queue.n_running < executor.n_slots:
                executor.submit(queue.take(executor.n_slots))
            for step, result in executor.collect():
                if not isinstance(result, Fitted):
                    self._store.write({keys[cell].of(found): found for cell, found in result.items() if cell in keys})
                queue.record(step, result)
                report_due = 0.0
