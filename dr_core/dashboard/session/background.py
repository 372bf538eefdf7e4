"""A viewer's background jobs: starting one, watching it and collecting its result."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from dr_core.dashboard.markdown import message_markdown
from dr_core.dashboard.server.jobs import Job
from dr_core.dashboard.server.work import JobSpec, shared_queue
from dr_core.report.sentences import duration

# Polls take time from the jobs, so a page that is further back in the queue asks less often.
_POLL_SECONDS, _POLL_SECONDS_PER_PLACE, _SLOWEST_POLL_SECONDS = 0.7, 0.25, 3
# A job that ends this soon is shown finished, with no flash of a progress bar.
_MOMENT = 0.25
# Work up to this estimate starts without being asked for.
LIGHT_SECONDS = 8
_WATCHED = "watched slots"


def _viewer_id() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


@dataclass(frozen=True)
class Slot:
    """Holds at most one job for each viewer, across reruns and pages."""

    name: str

    @property
    def job(self) -> Job | None:
        return st.session_state.get(f"job:{self.name}")

    def start(self, spec: JobSpec) -> None:
        job = shared_queue().submit(spec.key, spec.work, _viewer_id(), spec.seconds, spec.is_heavy, spec.is_follow_up)
        self._hold(job)

    def rejoin(self, key: Hashable) -> bool:
        """Takes up a job that the server already has, as after a reload, and says whether there was one."""
        if job := shared_queue().join(key, _viewer_id()):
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
            is_automatic = seconds + shared_queue().seconds_queued() <= unasked and st.session_state.get(asked) != key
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
        job = shared_queue().join(key, _viewer_id())
        if job and job.has_gaps and st.session_state.get(f"tried:{self.name}") != key:
            return None
        if job and not job.finished.is_set() and st.session_state.get(f"asked:{self.name}") == key:
            shared_queue().leave(job, _viewer_id())
            return None
        return job

    def cancel(self) -> None:
        if job := st.session_state.pop(f"job:{self.name}", None):
            shared_queue().leave(job, _viewer_id())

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
                show_progress(job)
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


def show_progress(job: Job) -> None:
    progress = job.progress
    st.progress(progress.fraction if progress else 0.0, _status(job, progress))


def _status(job: Job, progress: Any) -> str:
    if ahead := shared_queue().ahead_of(job):
        wait = sum(earlier.seconds_left for earlier in ahead)
        return f"Waiting: number {len(ahead)} in the queue, about {duration(wait)}"
    if progress is None:
        return f"Working, about {duration(job.seconds_left)} left"
    return f"{progress.done} of {progress.total} done, about {duration(job.seconds_left)} left"
