"""Where a sweep runs, and whether it keeps its scores. None of this changes a score."""

from dataclasses import dataclass
from multiprocessing import current_process
from typing import Any

from joblib import cpu_count

from dr_core.choices import Choice
from dr_core.errors import DrCoreError, whole_number
from dr_core.execution.cluster import DASK, Cluster
from dr_core.execution.forking import can_fork
from dr_core.execution.guarded import GuardedWorker, GuardedWorkers
from dr_core.execution.host import memory_available
from dr_core.execution.local import InProcess, LocalWorkers
from dr_core.execution.queue import StepQueue
from dr_core.execution.steps import Executor, StepRunner
from dr_core.experiment.cost import peak_bytes
from dr_core.experiment.plan import Plan
from dr_core.experiment.versions import versions_used

# A worker takes a few seconds to import the libraries, and must have more than that to do.
_SECONDS_PER_WORKER = 8
_SECONDS_PER_FORK = 2
_LIBRARY_BYTES = 3e8
_BYTES_PER_VALUE = 64  # the data, its packed copy and the forms prepared from it
_SHARE_OF_MEMORY = 0.7


@dataclass(frozen=True)
class Backend:
    jobs: int | None = None
    scheduler: Any = None  # a Dask scheduler's address, or a client
    cache: bool = True
    worker: GuardedWorker | None = None  # a server's, which keeps every step out of this process

    def __post_init__(self) -> None:
        if self.jobs is not None and whole_number("jobs", self.jobs, 1) > 1 and current_process().daemon:
            raise DrCoreError("A daemon process, such as a worker of a pool, cannot start workers. Use jobs=1.")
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

    def n_workers(self, plan: Plan, queue: StepQueue) -> int:
        """How many workers this work deserves. A cluster counts as one, since it has its own."""
        if self.scheduler is not None:
            return 1
        return max(min(self.jobs or workers_for(plan, queue.work_left), queue.n_embeddings_left), 1)

    def open(self, plan: Plan, n_workers: int) -> Executor:
        runner = StepRunner(plan, self.cache)
        if self.scheduler is not None:
            return Cluster(runner, self.scheduler, versions_used(plan))
        if self.worker:
            return GuardedWorkers(runner, self.worker, n_workers)
        return LocalWorkers(runner, n_workers) if n_workers > 1 else InProcess(runner)


SERIAL_UNCACHED = Backend(jobs=1, cache=False)


def workers_for(plan: Plan, seconds: float) -> int:
    """As many workers as the work, the cores and the free memory allow. In a container, its limits apply."""
    worthwhile = int(seconds / (_SECONDS_PER_FORK if can_fork() else _SECONDS_PER_WORKER))
    # A user's own code may rely on this process's state, so it leaves only when asked to.
    choices: list[Choice[Any]] = [*plan.reducers, *plan.measures]
    has_own_code = any(choice.entry.user_supplied for choice in choices)
    if worthwhile < 2 or has_own_code or current_process().daemon:
        return 1
    worker_bytes = _LIBRARY_BYTES + _BYTES_PER_VALUE * plan.shape.n_values + peak_bytes(plan)
    return max(1, min(worthwhile, int(cpu_count()), int(_SHARE_OF_MEMORY * memory_available() / worker_bytes)))
