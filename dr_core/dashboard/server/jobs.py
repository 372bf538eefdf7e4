"""One bounded queue of background work, shared by all viewers. Nothing here calls Streamlit.

Light and heavy jobs have a lane each, and in each lane one job has the turn. A job that has started has a thread, and
gives up its turn when it asks whether to stop: the answer comes only once it has the turn again.
"""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from dr_core.errors import DrCoreError, cause_of

_log = logging.getLogger(__name__)

_AGEING_SECONDS = 30  # after this wait a job counts as half its length, after twice this as a third, and so on
_FOLLOW_UP_SECONDS = 300  # for how long a follow-up lets every first result pass
# A paused job keeps its memory, so only a much shorter one may interrupt it.
_RUNNING_ADVANTAGE, _PAUSED_ADVANTAGE = 4, 2
_PAUSED_POLL_SECONDS = 0.5

# Called with a function to report progress to, and one that says when to stop.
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
    result_bytes: int = 0
    error: str | None = None
    has_gaps: bool = False  # part of the result failed, perhaps for a passing cause
    finished: threading.Event = field(default_factory=threading.Event)
    submitted: float = field(default_factory=time.monotonic)
    last_watched: float = field(default_factory=time.monotonic)
    _earlier_turns: float = 0.0  # in seconds
    _turn_began: float | None = None
    _run_at_report: float = 0.0

    @property
    def seconds_run(self) -> float:
        began = self._turn_began
        return self._earlier_turns + (0.0 if began is None else time.monotonic() - began)

    @property
    def seconds_left(self) -> float:
        """No report comes in the middle of a fit. One that overruns is expected to go on for as long again."""
        expected = float(getattr(self.progress, "seconds_left", self.seconds))
        return abs(expected - (self.seconds_run - self._run_at_report))

    def report(self, progress: Any) -> None:
        self.progress, self._run_at_report = progress, self.seconds_run

    def set_turn(self, has_turn: bool) -> None:
        self._earlier_turns, self._turn_began = self.seconds_run, time.monotonic() if has_turn else None


class _Lane:
    """Unfinished jobs, of which one runs at a time."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.unstarted: dict[Job, Work] = {}
        self.running: Job | None = None

    def in_order(self) -> list[Job]:
        """First results before follow-ups, and the shortest first. Waiting makes a job count as shorter."""
        now = time.monotonic()

        def rank(job: Job) -> tuple[bool, float]:
            waited = now - job.submitted - job.seconds_run
            length = max(job.seconds, job.seconds_run) / (1 + waited / _AGEING_SECONDS)
            if job not in self.unstarted:
                length /= _RUNNING_ADVANTAGE if job is self.running else _PAUSED_ADVANTAGE
            return job.is_follow_up and waited < _FOLLOW_UP_SECONDS, length

        return sorted(self.jobs, key=rank)


class JobQueue:
    """Runs one light and one heavy job at a time, so that memory does not grow with the number of viewers."""

    def __init__(
        self,
        is_present: Callable[[str], bool],
        *,
        max_waiting: int = 512,
        max_finished: int = 128,
        max_finished_bytes: float = float("inf"),
        grace_seconds: float = 60,
        has_gaps: Callable[[Any], bool] = lambda result: False,
        size_of: Callable[[Any], int] = lambda result: 0,
        can_pause: Callable[[Job], bool] = lambda job: True,
        is_closing: Callable[[], bool] = lambda: False,
    ) -> None:
        self._is_present, self._has_gaps, self._size_of = is_present, has_gaps, size_of
        self._can_pause, self._is_closing = can_pause, is_closing
        self._max_waiting, self._max_finished, self._max_finished_bytes = max_waiting, max_finished, max_finished_bytes
        self._grace_seconds = grace_seconds  # long enough for a reload to find its run again
        self._lock = threading.Condition()
        self._light, self._heavy = _Lane(), _Lane()
        self._active: dict[Hashable, Job] = {}
        self._finished: OrderedDict[Hashable, Job] = OrderedDict()

    def join(self, key: Hashable, viewer: str) -> Job | None:
        """The waiting, running or finished job with this key, if there is one."""
        with self._lock:
            if key in self._finished:
                self._finished.move_to_end(key)
                return self._finished[key]
            if job := self._active.get(key):
                job.viewers.add(viewer)
            return job

    def submit(
        self, key: Hashable, work: Work, viewer: str, seconds: float, is_heavy: bool = False, is_follow_up: bool = False
    ) -> Job:
        """Joins the job with this key, or starts one. A finished job with gaps is run again."""
        with self._lock:
            if (job := self.join(key, viewer)) and not job.has_gaps:
                return job
            job = Job(key, seconds, {viewer}, is_heavy, is_follow_up)
            lane = self._lane_of(job)
            if len(lane.jobs) > self._max_waiting:
                raise DrCoreError(f"The server is busy: {self._max_waiting} runs are waiting. Try again soon.")
            self._finished.pop(key, None)
            self._active[key], lane.unstarted[job] = job, work
            lane.jobs.append(job)
            if not lane.running:
                self._pass_turn(lane)
            return job

    def leave(self, job: Job, viewer: str) -> None:
        """The job goes on if anyone else is still watching it."""
        with self._lock:
            job.viewers.discard(viewer)
            if self._active.get(job.key) is job and not any(map(self._is_present, job.viewers)):
                del self._active[job.key]
                if self._lane_of(job).unstarted.pop(job, None):
                    self._finish(job, error="The run was cancelled.")
                self._lock.notify_all()

    def ahead_of(self, job: Job) -> list[Job]:
        """The jobs that this one waits for, as things stand."""
        with self._lock:
            lane = self._lane_of(job)
            if not lane.running or lane.running is job or job not in lane.jobs:
                return []
            order = lane.in_order()
            return order[: order.index(job)] or [lane.running]

    @property
    def is_busy(self) -> bool:
        return bool(self._light.jobs or self._heavy.jobs)

    def seconds_queued(self) -> float:
        """The light work still to do. Heavy work delays none of it, and follow-ups give way to it."""
        with self._lock:
            return sum(job.seconds_left for job in self._light.jobs if not job.is_follow_up)

    def _lane_of(self, job: Job) -> _Lane:
        return self._heavy if job.is_heavy else self._light

    def _pass_turn(self, lane: _Lane) -> None:
        first = next(iter(lane.in_order()), None)
        if first is lane.running:
            return
        for job in filter(None, (lane.running, first)):
            job.set_turn(job is first)
        lane.running = first
        self._lock.notify_all()
        if first and (work := lane.unstarted.pop(first, None)):
            threading.Thread(target=self._run, args=(first, work), name="dr-core job", daemon=True).start()

    def _should_stop(self, job: Job) -> bool:
        with self._lock:
            lane = self._lane_of(job)
            if self._is_wanted(job) and self._can_pause(job):
                self._pass_turn(lane)
            while self._is_wanted(job):
                if lane.running is job:
                    return False
                self._lock.wait(_PAUSED_POLL_SECONDS)
            return True

    def _is_wanted(self, job: Job) -> bool:
        if any(map(self._is_present, job.viewers)):
            job.last_watched = time.monotonic()
        is_abandoned = time.monotonic() - job.last_watched > self._grace_seconds
        if (is_abandoned or self._is_closing()) and self._active.get(job.key) is job:
            del self._active[job.key]
        return self._active.get(job.key) is job

    def _run(self, job: Job, work: Work) -> None:
        try:
            if self._should_stop(job):
                raise DrCoreError("The run was stopped because nobody was watching it.")
            result = work(job.report, lambda: self._should_stop(job))
            job.result, job.result_bytes, job.has_gaps = result, self._size_of(result), self._has_gaps(result)
        except BaseException as error:  # even SystemExit, or the lane would wait for ever
            if not isinstance(error, DrCoreError):
                _log.exception("A job failed")
            self._finish(job, error=cause_of(error))
        else:
            self._finish(job)

    def _finish(self, job: Job, error: str | None = None) -> None:
        with self._lock:
            job.error, job.progress = error, None
            if self._active.get(job.key) is job:
                del self._active[job.key]
            if error is None:
                self._keep(job)
            lane = self._lane_of(job)
            lane.jobs.remove(job)
            job.finished.set()
            if lane.running is job:
                self._pass_turn(lane)

    def _keep(self, job: Job) -> None:
        kept = self._finished
        kept[job.key] = job
        while len(kept) > 1 and (
            len(kept) > self._max_finished or sum(old.result_bytes for old in kept.values()) > self._max_finished_bytes
        ):
            kept.popitem(last=False)
