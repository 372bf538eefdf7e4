"""What this server can afford to read and to run."""

import math

from dr_core.datasets.dataset import Dataset
from dr_core.datasets.readers.table import Limits
from dr_core.engine.cost import (
    TooCostlyError,
    check_affordable,
    fit_seconds,
    is_trusted,
    peak_bytes,
    preparing_seconds,
    score_seconds,
)
from dr_core.engine.memory import memory_limit, number_from_environment
from dr_core.engine.plan import Plan, Task
from dr_core.engine.purposes import Race, make_race
from dr_core.engine.recommending import race_seconds
from dr_core.engine.tasks import all_tasks
from dr_core.errors import DrCoreError

_MAX_UPLOAD = 200 * 2**20
# The libraries, the cached data sets and a class of viewers, before any job.
_RESIDENT_BYTES = 420e6
# The worker's own copy of the libraries takes 140 MB, of which the figure above has 40 to spare.
_WORKER_BYTES = 100e6
# Light work runs in the server's process, where a step cannot be interrupted and memory cannot be taken back.
_LIGHT_SECONDS, _LIGHT_STEP_SECONDS, _LIGHT_BYTES = 10, 1.5, 200e6
_SMALL_HOST_BYTES, _SMALL_HOST_MINUTES = 3e9, 5
_UNASKED_SHARE = 0.2  # of the longest run, for a confirmation that starts by itself


def upload_limits() -> Limits:
    """The limits are low because reading takes several times a file's size, and every viewer may hold a file."""
    size = int(min(_MAX_UPLOAD, memory_limit() / 100))
    return Limits(bytes=size, unpacked_bytes=4 * size, cells=size // 4)


def is_light(plan: Plan, tasks: list[Task], n_repeats: int = 1) -> bool:
    """Whether these tasks are certainly small, in every step and in all their repeats together."""
    preparing = preparing_seconds(plan, tasks)
    seconds = sum(preparing.values())
    for task in tasks:
        fitting, scoring = fit_seconds(plan, task), [score_seconds(plan, task, dim) for dim in task.dims]
        seconds += fitting + sum(scoring)
        longest_step = max(fitting + max(scoring), preparing[task.split])
        if n_repeats * seconds > _LIGHT_SECONDS or longest_step > _LIGHT_STEP_SECONDS or not is_trusted(plan, task):
            return False
    return peak_bytes(plan) <= _LIGHT_BYTES


def longest_run_seconds() -> float:
    """A small host limits a run, so that it does not keep other viewers waiting too long."""
    usual = _SMALL_HOST_MINUTES if memory_limit() < _SMALL_HOST_BYTES else math.inf
    return 60 * (number_from_environment("DR_CORE_MAX_MINUTES") or usual)


def unasked_confirmation_seconds() -> float:
    """A confirmation that may take longer than this waits for its button."""
    return _UNASKED_SHARE * longest_run_seconds()


def admit(plan: Plan) -> Plan:
    """Refuses a plan that this host cannot hold, or whose curves would take too long."""
    room = memory_limit() - _RESIDENT_BYTES
    if peak_bytes(plan) > room - _WORKER_BYTES and not is_light(plan, all_tasks(plan)):
        room -= _WORKER_BYTES
    check_affordable(plan, room, longest_run_seconds())
    return plan


def admitted_race(data: Dataset, purpose: str, quality: float | None, seed: int) -> Race:
    """A race among the candidates that this host can afford. All its work is done in the worker."""
    room, longest = memory_limit() - _RESIDENT_BYTES - _WORKER_BYTES, longest_run_seconds()
    race = make_race(data, purpose, quality, seed=seed, admit=lambda plan: check_affordable(plan, room, longest))
    if (seconds := race_seconds(race)) > longest:
        raise DrCoreError(
            f"This run needs about {math.ceil(seconds / 60)} min, and this server allows {longest / 60:g}. "
            "Set a row limit."
        )
    return race


def can_admit(plan: Plan) -> bool:
    try:
        admit(plan)
    except TooCostlyError:
        return False
    return True
