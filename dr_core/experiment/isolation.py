"""Running library code on one thread, with its warnings collected."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from scipy.sparse import SparseEfficiencyWarning
from threadpoolctl import ThreadpoolController

from dr_core.errors import DrCoreError

# Warning filters and BLAS thread limits belong to the whole process.
_PROCESS_STATE = threading.RLock()
_FOR_PROGRAMMERS = (
    DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning, SparseEfficiencyWarning,
)  # fmt: skip


@lru_cache(maxsize=1)
def _thread_pools(n_modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def isolated() -> Iterator[list[str]]:
    """Yields the list that this thread's warnings go to.

    BLAS sums in another order on more threads, and an unconverged solver magnifies the difference.
    One thread makes a score the same whatever the number of cores or workers.
    """
    notes: list[str] = []
    thread = threading.get_ident()
    with _PROCESS_STATE, warnings.catch_warnings(), _thread_pools(len(sys.modules)).limit(limits=1):
        show = warnings.showwarning

        def collect(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
            if threading.get_ident() != thread:
                show(message, category, *rest, **named)
            elif not issubclass(category, _FOR_PROGRAMMERS) and (line := _first_line(message)) not in notes:
                notes.append(line)

        warnings.simplefilter("always")
        warnings.showwarning = collect
        yield notes


def cause_of(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer rows."
    return str(error) if isinstance(error, DrCoreError) else f"{type(error).__name__}: {_first_line(error)}"


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0].rstrip(": ")[:400]
