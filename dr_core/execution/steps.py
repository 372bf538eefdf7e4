"""The units of work that a sweep hands out, and the object that runs them in any process."""

from dataclasses import dataclass
from typing import Protocol

from dr_core.execution.recent import reuse_for
from dr_core.experiment.cells import Cell, Outcome, Task
from dr_core.experiment.fitting import Fitted, fit, score, with_shared_search
from dr_core.experiment.plan import Plan
from dr_core.experiment.split_data import SplitData

POLL_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Step:
    """A fit (``dim`` is None), or a fit and its scoring at one dimension. If ``fitted`` is given, it is that fit."""

    task: Task
    dim: int | None = None
    fitted: Fitted | None = None

    def failed(self, cause: str) -> "StepResult":
        if self.dim is None:
            return Fitted.failed(cause)
        return {cell: Outcome(None, cause) for cell in self.task.cells if cell.dim == self.dim}


class Scores(dict[Cell, Outcome]):
    """A step's cells. A new fit comes back with them, so that it outlives the worker that made it."""

    fitted: Fitted | None = None


StepResult = Fitted | dict[Cell, Outcome]
FinishedSteps = list[tuple[Step, StepResult]]
WORKER_DIED = "Its worker process died each time it was tried. If memory ran out, use fewer rows or fewer jobs."


class StepRunner:
    """Runs the steps of one plan. It keeps the split that it last worked on, because steps come split by split."""

    def __init__(self, plan: Plan, cache: bool = False) -> None:
        self._plan, self._cache = plan, cache
        self._data: SplitData | None = None

    def run(self, step: Step) -> StepResult:
        plan, task = self._plan.for_split(step.task.split), step.task
        reuse = reuse_for(plan, self._cache)
        if self._data is None or self._data.split.key != task.split:
            self._data = None  # frees the last split before the next is made
            self._data = reuse.split_data(task.split)
        data = self._data
        if step.dim is None:
            return with_shared_search(plan, data, task, step.fitted) if step.fitted else fit(plan, data, task)
        fitted = step.fitted or fit(plan, data, task)
        scores = Scores(score(plan, data, task, fitted, step.dim))
        reuse.keep_spaces(data)
        if not step.fitted and reuse.can_keep(task, fitted):
            scores.fitted = fitted
        return scores


class Executor(Protocol):
    """A place where steps run: this process, local workers or a Dask cluster."""

    @property
    def n_slots(self) -> int:
        """How many steps it takes at once."""

    def submit(self, step: Step) -> None: ...

    def collect(self) -> FinishedSteps:
        """The steps that have finished. Where other processes do the work, this waits only a moment."""

    def close(self) -> None:
        """Drops the steps that are under way."""
