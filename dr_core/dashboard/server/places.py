"""Where a job computes: light work in the server's own process, and all other work outside it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dr_core.dashboard.server.limits import is_light
from dr_core.engine.cost import peak_bytes
from dr_core.engine.plan import Plan, Task
from dr_core.engine.running import Backend
from dr_core.engine.workers import Worker
from dr_core.errors import DrCoreError

# It starts with the first heavy job and then stays, so that it still has the embeddings which Inspect asks for.
WORKER = Worker(is_guarded=True)


@dataclass(frozen=True)
class Place:
    is_heavy: bool
    needed_bytes: float

    def backend(self) -> Backend:
        """Only the operator's environment chooses the backend, so no viewer can name a scheduler."""
        jobs, scheduler = os.environ.get("DR_CORE_JOBS"), os.environ.get("DR_CORE_SCHEDULER")
        if jobs and not (jobs.isdecimal() and int(jobs)):
            raise DrCoreError(f"DR_CORE_JOBS must be a whole number of at least 1, not {jobs!r}.")
        if jobs and scheduler:
            raise DrCoreError("Set DR_CORE_JOBS or DR_CORE_SCHEDULER, not both: a cluster runs on the workers it has.")
        if scheduler:
            return Backend(scheduler=scheduler)
        if self.is_heavy:
            return Backend(int(jobs) if jobs else None, worker=WORKER)
        WORKER.make_room(self.needed_bytes)
        return Backend(jobs=1)

    def call(self, function: Callable[..., Any], *arguments: Any, cancel: Callable[[], bool]) -> Any:
        if self.is_heavy:
            return WORKER.call(function, *arguments, cancel=cancel)
        WORKER.make_room(self.needed_bytes)
        return function(*arguments)


def place_of(parts: Sequence[tuple[Plan, list[Task]]], n_repeats: int = 1) -> Place:
    """Light work that would not fit in memory beside a heavy fit takes its turn in the worker too."""
    needed_bytes = max(peak_bytes(plan) for plan, _ in parts)
    stays_here = all(is_light(plan, tasks, n_repeats) for plan, tasks in parts) and WORKER.leaves_room_for(needed_bytes)
    return Place(not stays_here, needed_bytes)
