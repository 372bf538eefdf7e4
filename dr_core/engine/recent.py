"""The fits that this process made last, so that another measure, another k or Inspect refits nothing."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np
from cachetools import LRUCache

from dr_core.engine.fitting import Fitted, fit
from dr_core.engine.host import memory_limit
from dr_core.engine.keys import fit_key
from dr_core.engine.plan import Plan, Task
from dr_core.engine.splits import Coordinates, SplitData
from dr_core.errors import cause_of

_SHARE_OF_MEMORY, _MAX_BYTES = 0.04, 4e8
_RECORD_BYTES = 2000  # around the arrays of one fit
_lock = threading.Lock()


@cache
def kept_fits() -> LRUCache[str, Fitted]:
    return LRUCache(min(_SHARE_OF_MEMORY * memory_limit(), _MAX_BYTES), getsizeof=_bytes_of)


def _bytes_of(fitted: Fitted) -> int:
    return _RECORD_BYTES + sum(part.nbytes for each in fitted.embeddings.values() for part in each.parts)


def find(plan: Plan, task: Task) -> Fitted | None:
    key = fit_key(plan, task)
    with _lock:
        return kept_fits().get(key) if key else None


def keep(plan: Plan, task: Task, fitted: Fitted) -> None:
    """A fit that failed, or that memory cut short, is not kept, because it may do better next time."""
    key, is_sound = fit_key(plan, task), fitted.embeddings and fitted.cause != cause_of(MemoryError())
    if key and is_sound and _bytes_of(fitted) <= kept_fits().maxsize:
        # An embedding may be a view of the data, which its owner can edit. The searches belong to one request.
        copies = {split: Coordinates(*map(np.copy, each.parts)) for split, each in fitted.embeddings.items()}
        add({key: replace(fitted, embeddings=copies, nearest={})})


def add(fits: Mapping[str, Fitted]) -> None:
    with _lock:
        kept_fits().update(fits)


def find_or_fit(plan: Plan, data: SplitData, task: Task) -> Fitted:
    if not (fitted := find(plan, task)):
        keep(plan, task, fitted := fit(plan, data, task))
    return fitted
