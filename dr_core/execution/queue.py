"""The steps of a sweep that are still to run, their order, and the progress made."""

import heapq
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from dr_core.execution.progress import Progress
from dr_core.execution.recent import reuse_for
from dr_core.execution.steps import Scores, Step, StepResult
from dr_core.experiment.cells import Cell, Outcome, SplitKey, Task
from dr_core.experiment.cost import fit_seconds, preparing_seconds, score_seconds, total_seconds
from dr_core.experiment.fitting import Fitted
from dr_core.experiment.plan import Plan
from dr_core.experiment.tasks import count_embeddings
from dr_core.results.curves import Curves

_LAST_STEPS = 16  # for each worker


class StepQueue:
    def __init__(self, plan: Plan, cache: bool = False) -> None:
        self._reuse = reuse_for(plan, cache)
        self._plan = plan
        self.outcomes: dict[Cell, Outcome] = {}
        self._total = self._done = self._reused = self._n_forecast = 0
        self._whole_work = self.work_left = self._forecast_work = self._fraction = 0.0
        # The estimate is corrected by the pace so far. Starting both at one second damps that early on.
        self._seconds_estimated = self._seconds_taken = 1.0
        self._rounds = _coarse_to_fine(plan.request.dims)
        self._arrival = count()
        self._waiting: list[tuple[tuple[float, ...], int, Step]] = []
        self._started: dict[Step, tuple[float, float]] = {}  # when, and with what estimate
        self._unprepared: dict[SplitKey, float] = {}  # seconds that each split's first scoring will take on top

    def add(self, tasks: list[Task], stored: Mapping[Cell, Outcome], forecast: list[Task]) -> None:
        """``forecast`` stands for the tasks that the next call will add, so that progress counts them already."""
        self.outcomes.update(stored)
        # A task keeps its n_components when some cells are stored, so the others come out as they would have.
        remaining = [replace(task, cells=tuple(cell for cell in task.cells if cell not in stored)) for task in tasks]
        remaining = [task for task in remaining if task.cells]
        n_reused = count_embeddings(tasks) - count_embeddings(remaining)
        self._done, self._reused = self._done + n_reused, self._reused + n_reused
        n_forecast, forecast_work = count_embeddings(forecast), total_seconds(self._plan, forecast)
        self._total += count_embeddings(tasks) + n_forecast - self._n_forecast
        self._whole_work += total_seconds(self._plan, tasks) + forecast_work - self._forecast_work
        self.work_left += total_seconds(self._plan, remaining) + forecast_work - self._forecast_work
        self._n_forecast, self._forecast_work = n_forecast, forecast_work
        self._unprepared |= preparing_seconds(self._plan, remaining)
        for task in remaining:
            self._add(self._with_recent_fit(Step(task) if len(task.dims) > 1 else Step(task, task.dims[0])))

    @property
    def n_embeddings_left(self) -> int:
        return self._total - self._done

    @property
    def n_waiting(self) -> int:
        return len(self._waiting)

    @property
    def n_running(self) -> int:
        return len(self._started)

    def take(self, n_slots: int = 1) -> Step:
        # Another run may have made the fit while this step waited.
        step = self._with_recent_fit(self._pop(n_slots))
        preparing = 0.0 if step.dim is None else self._unprepared.pop(step.task.split, 0.0)
        self._started[step] = time.monotonic(), self._seconds(step) + preparing
        return step

    def record(self, step: Step, result: StepResult) -> None:
        start, estimate = self._started.pop(step)
        self.work_left -= estimate
        self._seconds_estimated += estimate
        self._seconds_taken += time.monotonic() - start
        fitted = result.fitted if isinstance(result, Scores) else result
        if isinstance(fitted, Fitted) and not step.fitted:
            self._reuse.keep_fit(step.task, fitted)
        if isinstance(result, Fitted):
            for dim in step.task.dims:
                self._add(Step(step.task, dim, result.first_columns(dim)))
        else:
            self.outcomes.update(result)
            self._done += 1

    def progress(self, n_slots: int, curves: Callable[[], Curves]) -> Progress:
        left = max(self.work_left, 0.0) if self.n_embeddings_left else 0.0
        seconds = self._seconds_left(left, n_slots)
        self._fraction = max(1 - left / self._whole_work, self._fraction) if left else 1.0
        return Progress(self._done, self._total, self._reused, self._fraction, seconds, curves)

    def _seconds_left(self, work_left: float, n_slots: int) -> float:
        """A step that overruns is expected to go on for as long as it has overrun, and it slows the pace already."""
        now, pace = time.monotonic(), self._seconds_taken / self._seconds_estimated
        running = [(now - start, estimate) for start, estimate in self._started.values()]
        own = [abs(estimate * pace - spent) for spent, estimate in running]
        late = [(spent, estimate) for spent, estimate in running if spent > estimate * pace]
        taken = self._seconds_taken + sum(spent for spent, _ in late)
        estimated = self._seconds_estimated + sum(estimate for _, estimate in late)
        waiting = max(work_left - sum(estimate for _, estimate in running), 0.0) * taken / estimated
        return max([(waiting + sum(own)) / max(min(n_slots, self.n_embeddings_left), 1), *own])

    def _seconds(self, step: Step) -> float:
        fitting = 0.0 if step.fitted else fit_seconds(self._plan, step.task)
        return fitting + (0.0 if step.dim is None else score_seconds(self._plan, step.task, step.dim))

    def _with_recent_fit(self, step: Step) -> Step:
        if step.fitted or not (fitted := self._reuse.find_fit(step.task)):
            return step
        self.work_left -= fit_seconds(self._plan, step.task)
        return replace(step, fitted=fitted)

    def _pop(self, n_slots: int) -> Step:
        """Near the end the longest step goes first, whatever its round, so that short ones fill the workers' gaps."""
        if n_slots > 1 and self.n_waiting <= _LAST_STEPS * n_slots:
            seconds = [self._seconds(step) for *_, step in self._waiting]
            if sum(seconds) <= 2 * n_slots * max(seconds):
                step = self._waiting.pop(seconds.index(max(seconds)))[-1]
                heapq.heapify(self._waiting)
                return step
        return heapq.heappop(self._waiting)[-1]

    def _add(self, step: Step) -> None:
        """Coarse to fine, so the curve's shape shows early. Longest first within a round, so workers end together."""
        due = -1 if step.dim is None else self._rounds.get(step.dim, 0)
        priority = (step.task.split.half, due, -self._seconds(step))
        heapq.heappush(self._waiting, (priority, next(self._arrival), step))


def _coarse_to_fine(dims: Sequence[int]) -> dict[int, int]:
    """The round in which each dimension is due: the ends first, then the middles of the gaps."""
    rounds = {dims[0]: 0, dims[-1]: 0}
    gaps = [(0, len(dims) - 1, 1)]
    while gaps:
        low, high, depth = gaps.pop()
        if high - low > 1:
            middle = (low + high) // 2
            rounds[dims[middle]] = depth
            gaps += [(low, middle, depth + 1), (middle, high, depth + 1)]
    return rounds
