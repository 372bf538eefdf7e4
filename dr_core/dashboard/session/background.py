"""What outlives one run of a page: the values of a viewer's widgets, and the viewer's background jobs."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import streamlit as st

from dr_core.dashboard.markdown import message_markdown
from dr_core.dashboard.server.jobs import Job
from dr_core.dashboard.server.work import JobSpec, has_gaps, shared_queue
from dr_core.dashboard.streamlit_internals import session_id
from dr_core.report.sentences import duration

# Polls take time from the jobs, so a page that is further back in the queue asks less often.
_POLL_SECONDS, _POLL_SECONDS_PER_PLACE, _SLOWEST_POLL_SECONDS = 0.7, 0.25, 3
# A job that ends this soon is shown finished, with no flash of a progress bar.
_MOMENT = 0.25
# Work up to this estimate starts without being asked for.
LIGHT_SECONDS = 8
_SHORT_SECONDS = 1.5  # a run with a longer estimate has curves to show as it goes
_LONGEST_WAIT, _LONGEST_PAUSE = 6, 2.5  # for a page's own short run, and for those of other viewers
_WATCHED = "watched slots"


@dataclass(frozen=True)
class Form:
    """A family of widget keys. Their values outlive a change of page, and a form with a new name starts afresh."""

    name: str

    def __call__(self, *parts: object) -> dict[str, Any]:
        return {"key": self.within(*parts).name, "persist_state": "session"}

    def within(self, *parts: object) -> "Form":
        return Form("-".join(map(str, (self.name, *parts))))

    def value(self, *parts: object) -> Any:
        """What a widget holds, or None if it has never been drawn."""
        return st.session_state.get(self.within(*parts).name)

    def show(self, name: str, value: Any) -> None:
        """Puts a value into a widget that is about to be drawn."""
        key = self.within(name).name
        if key not in st.session_state or st.session_state[key] != value:
            st.session_state[key] = value


@dataclass(frozen=True)
class Slot:
    """Holds at most one job for each viewer, across reruns and pages."""

    name: str

    @property
    def job(self) -> Job | None:
        return st.session_state.get(f"job:{self.name}")

    def start(self, spec: JobSpec) -> None:
        """Joins the same work if the server has it, unless some of its scores failed."""
        queue = shared_queue()
        if (known := queue.join(spec.key, session_id())) and has_gaps(known.result):
            queue.forget(spec.key)
        self._hold(queue.submit(spec.key, spec.work, session_id(), spec.seconds, spec.is_heavy, spec.is_follow_up))

    def rejoin(self, key: Hashable) -> bool:
        """Takes up a job that the server already has, as after a reload, and says whether there was one."""
        if job := shared_queue().join(key, session_id()):
            self._hold(job)
        return job is not None

    def on_demand(
        self, spec: JobSpec, action: str, draw: Callable[[Any], None] | None = None, unasked: float = LIGHT_SECONDS
    ) -> Any:
        """Returns the result if it is ready. Otherwise shows progress, or a button.

        The button is for work that was cancelled, or that would take more than ``unasked`` seconds.
        """
        key, seconds, asked = spec.key, spec.seconds, f"asked:{self.name}"
        if job := self.job if self.job and self.job.key == key else self._known(key):
            self._hold(job)
        else:
            self.cancel()
            queued = sum(job.seconds_left for job in shared_queue().unfinished(is_heavy=False) if not job.is_follow_up)
            is_automatic = seconds + queued <= unasked and st.session_state.get(asked) != key
            place = st.empty()
            if is_automatic or place.button(f"{action} (about {duration(seconds)})", key=f"start:{self.name}"):
                place.empty()
                self.start(spec)
        if self.job:
            st.session_state[asked] = st.session_state[f"tried:{self.name}"] = key
        result = self.collect()
        if result is not None:
            del st.session_state[asked]
        if self.job:
            self.watch(draw)
        return result

    def _known(self, key: Hashable) -> Job | None:
        """A job that someone else started, unless this viewer has cancelled it or has yet to try its failed cells."""
        job = shared_queue().join(key, session_id())
        if job and has_gaps(job.result) and st.session_state.get(f"tried:{self.name}") != key:
            return None
        if job and not job.finished.is_set() and st.session_state.get(f"asked:{self.name}") == key:
            shared_queue().leave(job, session_id())
            return None
        return job

    def cancel(self) -> None:
        if job := st.session_state.pop(f"job:{self.name}", None):
            shared_queue().leave(job, session_id())

    def reset(self) -> None:
        """Cancels, and lets ``on_demand`` start afresh: by itself, and with another try at the cells that failed."""
        self.cancel()
        st.session_state.pop(f"asked:{self.name}", None)
        st.session_state.pop(f"tried:{self.name}", None)

    def collect(self) -> Any:
        """Returns a finished job's result and empties the slot. If the job failed, its error is shown."""
        job = self.job
        if not job or not job.finished.is_set():
            return None
        self.cancel()
        if job.error:
            st.error(message_markdown(job.error))
        return job.result

    def watch(self, draw: Callable[[Any], None] | None = None) -> None:
        """Shows the progress, the time left and a Cancel button, and passes the progress to ``draw``."""
        st.session_state.setdefault(_WATCHED, set()).add(self.name)
        n_ahead = len(shared_queue().ahead_of(self.job)) if self.job else 0

        @st.fragment(run_every=min(_POLL_SECONDS + n_ahead * _POLL_SECONDS_PER_PLACE, _SLOWEST_POLL_SECONDS))
        def poll() -> None:
            job = self.job
            if not job or job.finished.is_set():
                st.rerun()
            with st.container(horizontal=True, vertical_alignment="bottom"):
                _show_progress(job, st)
                if st.button("Cancel", key=f"cancel:{self.name}"):
                    self.cancel()
                    st.toast("Cancelled.")
                    st.rerun()
            if draw and (progress := job.progress):
                draw(progress)

        poll()

    def _hold(self, job: Job) -> None:
        if job is not self.job:
            self.cancel()
            st.session_state[f"job:{self.name}"] = job
            job.finished.wait(_MOMENT)


@contextmanager
def left_work_shown(page: str) -> Iterator[None]:
    """Shows, above a page, every unfinished job that the page itself does not show, with its Cancel button."""
    place = st.container()
    watched = st.session_state[_WATCHED] = set[str]()
    yield
    homes = st.session_state.setdefault("pages of slots", {})
    homes |= dict.fromkeys(watched - homes.keys(), page)
    slots = [Slot(key.removeprefix("job:")) for key in map(str, st.session_state) if key.startswith("job:")]
    for slot in sorted(slots, key=lambda slot: slot.name):
        if slot.name not in watched and (job := slot.job) and not job.finished.is_set():
            with place, st.container(border=True, gap="xxsmall"):
                home = f" on {homes[slot.name]}" if slot.name in homes else ""
                st.caption(f"The work that you started{home} is still going.")
                slot.watch()


def wait_for_short_run(job: Job) -> None:
    """Shows only the progress for a few seconds, while a light job is short or waits for others.

    Drawing a page and running a light job share one interpreter, so drawing now would delay every viewer's result.
    """
    place, deadline = st.empty(), time.monotonic() + _LONGEST_WAIT
    while not (job.is_heavy or job.finished.is_set()) and time.monotonic() < deadline:
        if job.seconds > _SHORT_SECONDS and not shared_queue().ahead_of(job):
            break
        _show_progress(job, place)
        job.finished.wait(_POLL_SECONDS)
    place.empty()


def let_short_runs_pass() -> None:
    deadline = time.monotonic() + _LONGEST_PAUSE
    for job in shared_queue().unfinished(is_heavy=False):
        if job.seconds <= _SHORT_SECONDS and not job.is_follow_up:
            job.finished.wait(max(0, deadline - time.monotonic()))


def _show_progress(job: Job, place: Any) -> None:
    progress, left = job.progress, f"about {duration(job.seconds_left)} left"
    text = f"{progress.done} of {progress.total} done, {left}" if progress else f"Working, {left}"
    if ahead := shared_queue().ahead_of(job):
        text = f"Waiting: number {len(ahead)} in the queue, about {duration(sum(one.seconds_left for one in ahead))}"
    place.progress(progress.fraction if progress else 0.0, text)
