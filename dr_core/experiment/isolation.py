"""Running library code on one thread, with its warnings collected."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from scipy.sparse import SparseEfficiencyWarning
from threadpoolctl import ThreadpoolController

from dr_core.errors import DrCoreError, collecting

# BLAS thread limits belong to the whole process.
_PROCESS_STATE = threading.RLock()
_FOR_PROGRAMMERS = (ImportWarning, ResourceWarning, SparseEfficiencyWarning)


@lru_cache(maxsize=1)
def _thread_pools(n_modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def isolated() -> Iterator[list[str]]:
    """Yields the list that this thread's notes and warnings go to.

    BLAS sums in another order on more threads, and an unconverged solver magnifies the difference.
    One thread makes a score the same whatever the number of cores or workers.
    """
    notes: list[str] = []

    def collect(warning: Warning) -> None:
        if not isinstance(warning, _FOR_PROGRAMMERS) and (line := _first_line(warning)) not in notes:
            notes.append(line)

    with _PROCESS_STATE, _thread_pools(len(sys.modules)).limit(limits=1), collecting(collect):
        yield notes


def cause_of(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer rows."
    return str(error) if isinstance(error, DrCoreError) else f"{type(error).__name__}: {_first_line(error)}"


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0].rstrip(": ")[:400]
