"""The background work of all viewers: a queue of light jobs and one of heavy jobs. Nothing here calls Streamlit.

Each queue runs one job at a time. First results go before follow-ups, and within each kind the shortest goes first.
A running follow-up stops for a first result and starts again later, when it finds its finished scores in the store.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from dr_core.errors import DrCoreError, cause_of

_log = logging.getLogger(__name__)
_MOST_WAITING, _MOST_FINISHED = 512, 128

# Work is called with a function to report progress to, and one that says when to stop.
Work = Callable[[Callable[[Any], None], Callable[[], bool]], Any]


@dataclass(eq=False)
class Job:
    key: Hashable
    seconds: float  # estimated
    viewers: set[str] = field(default_factory=set)
    is_heavy: bool = False
    is_follow_up: bool = False
    progress: Any = None
    result: Any = None
    error: str | None = None
    finished: threading.Event = field(default_factory=threading.Event)
    is_giving_way: bool = False
    last_watched: float = field(default_factory=time.monotonic)
    last_report: float | None = None  # None while it waits

    @property
    def seconds_left(self) -> float:
        """A fit that overruns its estimate is expected to go on for as long as it has overrun."""
        since = self.last_report
        expected = float(getattr(self.progress, "seconds_left", self.seconds))
        return expected if since is None else abs(expected - (time.monotonic() - since))

    def report(self, progress: Any) -> None:
        self.progress, self.last_report = progress, time.monotonic()


class JobQueue:
    """Runs one light and one heavy job at a time, so that memory does not grow with the number of viewers."""

    def __init__(
        self,
        is_present: Callable[[str], bool],
        *,
        finished_bytes: float = 1e8,
        size_of: Callable[[Any], int] = lambda result: 0,
        grace_seconds: float = 60,  # for a reload to find its run again
        is_between_fits: Callable[[Job], bool] = lambda job: True,
        is_closing: Callable[[], bool] = lambda: False,
    ) -> None:
        def size(job: Job) -> float:
            return min(max(size_of(job.result), finished_bytes / _MOST_FINISHED), finished_bytes)

        self._is_present, self._is_between_fits, self._is_closing = is_present, is_between_fits, is_closing
        self._grace_seconds = grace_seconds
        self._lock = threading.RLock()
        self._waiting: dict[Job, Work] = {}
        self._running: dict[bool, Job] = {}  # by whether the job is heavy
        self._wanted: dict[Hashable, Job] = {}  # the waiting and running jobs that have not been cancelled
        self._finished: LRUCache[Hashable, Job] = LRUCache(finished_bytes, size)

    def join(self, key: Hashable, viewer: str) -> Job | None:
        """The waiting, running or finished job with this key, if there is one."""
        with self._lock:
            if job := self._wanted.get(key):
                job.viewers.add(viewer)
            return job or self._finished.get(key)

    def submit(
        self, key: Hashable, work: Work, viewer: str, seconds: float, is_heavy: bool = False, is_follow_up: bool = False
    ) -> Job:
        """Joins the job with this key, or starts one."""
        with self._lock:
            if job := self.join(key, viewer):
                return job
            if len(self._waiting) >= _MOST_WAITING:
                raise DrCoreError(f"The server is busy: {_MOST_WAITING} runs are waiting. Try again soon.")
            job = Job(key, seconds, {viewer}, is_heavy, is_follow_up)
            self._wanted[key], self._waiting[job] = job, work
            self._start_next(is_heavy)
            return job

    def forget(self, key: Hashable) -> None:
        """Drops a finished job, so that its work can be tried again."""
        with self._lock:
            self._finished.pop(key, None)

    def leave(self, job: Job, viewer: str) -> None:
        """The job goes on if anyone else is still watching it."""
        with self._lock:
            job.viewers.discard(viewer)
            if self._wanted.get(job.key) is job and not any(map(self._is_present, job.viewers)):
                del self._wanted[job.key]
                if self._waiting.pop(job, None):
                    job.error = "The run was cancelled."
                    job.finished.set()

    def unfinished(self, is_heavy: bool) -> list[Job]:
        """The jobs of one queue in their order, with the running one first."""
        with self._lock:
            waiting = [job for job in self._waiting if job.is_heavy == is_heavy]
            waiting.sort(key=lambda job: (job.is_follow_up, job.seconds))
            return [self._running[is_heavy], *waiting] if is_heavy in self._running else waiting

    def ahead_of(self, job: Job) -> list[Job]:
        order = self.unfinished(job.is_heavy)
        ahead = order[: order.index(job)] if job in order else []
        return [other for other in ahead if job.is_follow_up or not other.is_follow_up]

    def _start_next(self, is_heavy: bool) -> None:
        if is_heavy not in self._running and (order := self.unfinished(is_heavy)):
            job = self._running[is_heavy] = order[0]
            job.is_giving_way, job.last_report = False, time.monotonic()
            threading.Thread(target=self._run, args=(job, self._waiting.pop(job)), daemon=True).start()

    def _is_wanted(self, job: Job) -> bool:
        with self._lock:
            if any(map(self._is_present, job.viewers)):
                job.last_watched = time.monotonic()
            is_abandoned = time.monotonic() - job.last_watched > self._grace_seconds
            if (is_abandoned or self._is_closing()) and self._wanted.get(job.key) is job:
                del self._wanted[job.key]
            return self._wanted.get(job.key) is job

    def _should_stop(self, job: Job) -> bool:
        if job.is_follow_up and self._is_between_fits(job):
            job.is_giving_way = any(not other.is_follow_up for other in self.unfinished(job.is_heavy))
        return job.is_giving_way or not self._is_wanted(job)

    def _run(self, job: Job, work: Work) -> None:
        error = None
        try:
            if not self._is_wanted(job):
                raise DrCoreError("The run was stopped because nobody was watching it.")
            job.result = work(job.report, lambda: self._should_stop(job))
        except BaseException as raised:  # even SystemExit, or the queue would wait for ever
            if not isinstance(raised, DrCoreError):
                _log.exception("A job failed")
            error = cause_of(raised)
        with self._lock:
            del self._running[job.is_heavy]
            if error and job.is_giving_way and self._is_wanted(job):
                self._waiting[job], job.last_report = work, None
            else:
                self._finish(job, error)
            self._start_next(job.is_heavy)

    def _finish(self, job: Job, error: str | None) -> None:
        job.error, job.progress = error, None
        if self._wanted.get(job.key) is job:
            del self._wanted[job.key]
        if error is None:
            self._finished[job.key] = job
        job.finished.set()
