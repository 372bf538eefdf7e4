"""Timing, memory and the table that benchmarks print."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import TypeVar

import psutil

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def taking_turns(sides: Sequence[Callable[[], T]], n_runs: int) -> tuple[list[float], list[T]]:
    """Each side's median processor time, and its last result. A slow spell of the machine falls on all sides."""
    seconds: list[list[float]] = [[] for _ in sides]
    for _ in range(n_runs):
        results = []
        for work, taken in zip(sides, seconds, strict=True):
            start = time.process_time()
            results.append(work())
            taken.append(time.process_time() - start)
    return list(map(median, seconds)), results


def peak_megabytes(process: int | str = "self") -> float:
    """Linux only. Unlike getrusage, this does not inherit the parent's peak."""
    line = next(each for each in Path(f"/proc/{process}/status").read_text().splitlines() if each.startswith("VmHWM"))
    return int(line.split()[1]) * 1024 / 1e6


def megabytes_in_use(process: psutil.Process) -> float:
    """Resident memory of the process and all its children."""
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            # Until a new child runs its own program, it shows its parent's memory, which it only shares.
            if each is process or each.cmdline() not in ([], process.cmdline()):
                total += each.memory_info().rss
    return total / 1e6


def processor_seconds(process: psutil.Process) -> float:
    """Of the process and all its children, those that have ended included."""
    total = 0.0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            times = each.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


@contextmanager
def memory_samples(process: psutil.Process) -> Iterator[list[float]]:
    """Yields the list to which the megabytes in use are added every 10 ms."""
    samples, stop = [megabytes_in_use(process)], threading.Event()

    def watch() -> None:
        while not stop.wait(0.01):
            samples.append(megabytes_in_use(process))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        stop.set()
        watcher.join()


def measured(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds, and the megabytes by which the work raised this process's peak above its starting size."""
    before = megabytes_in_use(psutil.Process())
    return timed(work)[0], peak_megabytes() - before


def report_speed_up(title: str, ours: float, peers: dict[str, float], target: float) -> None:
    theirs = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in peers.items())
    print(
        f"{title}: dr-core {ours:.2f} s; {theirs}; {min(peers.values()) / ours:.1f}× (target {target:g}×)", flush=True
    )
