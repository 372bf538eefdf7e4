"""The steps of a sweep that are still to run, their order, and the progress made."""

import heapq
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import pandas as pd

from dr_core.experiment.cost import fit_seconds, score_seconds, total_seconds
from dr_core.experiment.curves import Curves, assemble
from dr_core.experiment.plan import Plan
from dr_core.experiment.steps import Fitted, Outcome, Step, StepResult
from dr_core.experiment.tasks import Cell, Task, coarse_to_fine


@dataclass(frozen=True)
class Progress:
    done: int  # embeddings scored: one for each reducer, dimension and half
    total: int
    reused: int  # of those done, how many came from the store
    fraction: float  # of the estimated work
    seconds_left: float
    _curves: Callable[[], Curves] = field(repr=False)

    @property
    def scores(self) -> pd.DataFrame:
        """The scores so far, NaN where still to come."""
        return self._curves().table()


def curves_so_far(progress: Progress) -> Curves:
    return progress._curves()


def count_embeddings(tasks: Sequence[Task]) -> int:
    return sum(len(task.dims) for task in tasks)


class Agenda:
    def __init__(self, plan: Plan, tasks: list[Task], stored: Mapping[Cell, Outcome], earlier: Curves | None) -> None:
        self._plan, self._earlier, self._outcomes = plan, earlier, dict(stored)
        # A task keeps its width when some of its cells are known, so the rest come out as they would have.
        remaining = [replace(task, cells=tuple(cell for cell in task.cells if cell not in stored)) for task in tasks]
        self.tasks = [task for task in remaining if task.cells]
        self._total = count_embeddings(tasks)
        self._done = self._reused = self._total - count_embeddings(self.tasks)
        self._whole_work, self.work_left = total_seconds(plan, tasks), total_seconds(plan, self.tasks)
        # The estimate corrects itself by the pace so far; starting both at a second damps that early on.
        self._seconds_estimated = self._seconds_taken = 1.0
        self._rounds = coarse_to_fine(plan.request.dims)
        self._arrival = count()
        self._waiting: list[tuple[tuple[float, ...], int, Step]] = []
        self._started: dict[Step, float] = {}
        for number, task in enumerate(self.tasks):
            self._add(Step(number) if len(task.dims) > 1 else Step(number, task.dims[0]))

    @property
    def is_finished(self) -> bool:
        return self._done == self._total

    @property
    def n_waiting(self) -> int:
        return len(self._waiting)

    @property
    def n_running(self) -> int:
        return len(self._started)

    def take(self) -> Step:
        step = heapq.heappop(self._waiting)[-1]
        self._started[step] = time.monotonic()
        return step

    def record(self, step: Step, result: StepResult) -> None:
        estimate = self._seconds(step)
        self.work_left -= estimate
        self._seconds_estimated += estimate
        self._seconds_taken += time.monotonic() - self._started.pop(step)
        if isinstance(result, Fitted):
            for dim in self.tasks[step.task].dims:
                self._add(Step(step.task, dim, result.first(dim)))
        else:
            self._outcomes.update(result)
            self._done += 1

    def progress(self, n_slots: int) -> Progress:
        left = 0.0 if self.is_finished else max(self.work_left, 0.0)
        under_way = sum(time.monotonic() - start for start in self._started.values())
        seconds = max(left * self._seconds_taken / self._seconds_estimated - under_way, 0.0)
        seconds /= max(min(n_slots, self._total - self._done), 1)
        fraction = max(1 - left / self._whole_work, 0.0) if left else 1.0
        plan, outcomes, earlier = self._plan, dict(self._outcomes), self._earlier
        return Progress(
            self._done, self._total, self._reused, fraction, seconds, lambda: assemble(plan, outcomes, earlier)
        )

    def _seconds(self, step: Step) -> float:
        task = self.tasks[step.task]
        fitting = 0.0 if step.fitted else fit_seconds(self._plan, task)
        return fitting + (0.0 if step.dim is None else score_seconds(self._plan, task, step.dim))

    def _add(self, step: Step) -> None:
        """Coarse to fine, so the curve's shape shows early; longest first in a round, so workers end together."""
        due = -1 if step.dim is None else self._rounds.get(step.dim, 0)
        rank = (self.tasks[step.task].part, due, -self._seconds(step))
        heapq.heappush(self._waiting, (rank, next(self._arrival), step))
