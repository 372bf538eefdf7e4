"""The memory that this machine allows."""

import os
from functools import cache
from pathlib import Path

import psutil

from dr_core.errors import DrCoreError

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")


def number_from_environment(name: str) -> float | None:
    text = os.environ.get(name)
    try:
        if not text or 0 < float(text) < float("inf"):
            return float(text) if text else None
    except ValueError:
        pass
    raise DrCoreError(f"{name} must be a positive number, not {text!r}.")


def memory_limit() -> float:
    """In bytes: the least of the machine's memory, its control groups' limits and DR_CORE_MEMORY_MB."""
    stated = number_from_environment("DR_CORE_MEMORY_MB")
    return min(psutil.virtual_memory().total, *_group_limits(), stated * 1e6 if stated else float("inf"))


def memory_available() -> float:
    """In bytes: what further processes could take."""
    return min(psutil.virtual_memory().available, memory_limit() - psutil.Process().memory_info().rss)


def cache_bytes() -> float:
    """The size of each of the two caches in memory: the recent fits, and the distances in large data."""
    return min(0.04 * memory_limit(), 3e8)


@cache
def _group_limits() -> list[int]:
    groups = [Path()]
    for line in _read(_OWN_GROUPS).splitlines():
        own = Path(line.rpartition(":")[2].lstrip("/"))
        groups += [own, *own.parents]
    files = [
        file for group in set(groups) for file in (group / "memory.max", "memory" / group / "memory.limit_in_bytes")
    ]
    return [int(text) for text in (_read(_CGROUPS / file).strip() for file in files) if text.isdigit()]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
