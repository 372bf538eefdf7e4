import threading
from types import SimpleNamespace

import pytest

from dr_core import DrCoreError
from dr_core.dashboard.server import jobs
from dr_core.dashboard.server.jobs import Job, JobQueue


class Gate:
    """Work that runs until it is opened or told to stop."""

    def __init__(self):
        self.started, self.opened, self.calls = threading.Event(), threading.Event(), 0

    def __call__(self, report, should_stop):
        self.calls += 1
        self.started.set()
        while not self.opened.wait(0.005):
            if should_stop():
                raise DrCoreError("stopped")
        return "result"


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.opened.set()


def finished(job):
    assert job.finished.wait(30)
    return job.result, job.error


def test_identical_requests_share_one_run_that_outlives_one_cancel(gate):
    queue = JobQueue(lambda viewer: True)
    job = queue.submit("key", gate, "first", 1)
    assert queue.submit("key", gate, "second", 1) is job
    queue.leave(job, "first")
    gate.opened.set()
    assert finished(job) == ("result", None)
    assert queue.submit("key", gate, "third", 1) is job
    assert gate.calls == 1


def test_the_last_cancel_stops_the_run_and_it_can_start_again(gate):
    queue = JobQueue(lambda viewer: True)
    job = queue.submit("key", gate, "only", 1)
    gate.started.wait(30)
    queue.leave(job, "only")
    again = queue.submit("key", lambda *_: "second try", "only", 1)
    assert (finished(job), finished(again)) == ((None, "stopped"), ("second try", None))


def test_abandoned_work_stops(gate):
    present = {"viewer"}
    queue = JobQueue(present.__contains__, grace_seconds=0.05)
    job = queue.submit("key", gate, "viewer", 1)
    gate.started.wait(30)
    present.clear()
    assert finished(job) == (None, "stopped")


def test_the_line_is_bounded_and_has_places(gate):
    queue = JobQueue(lambda viewer: True)
    jobs = [queue.submit(key, gate, "viewer", 1) for key in range(300)]
    assert [len(queue.ahead_of(job)) for job in jobs[:3]] == [0, 1, 2]
    with pytest.raises(DrCoreError, match="busy"):
        for key in range(300, 10_000):
            jobs.append(queue.submit(key, gate, "viewer", 1))
    queue.leave(jobs.pop(1), "viewer")
    assert queue.ahead_of(jobs[1]) == [jobs[0]]
    gate.opened.set()
    assert {finished(job) for job in jobs} == {("result", None)}


def test_a_crash_ends_one_job_only():
    queue = JobQueue(lambda viewer: True)
    jobs = [queue.submit(1, lambda *_: 1 / 0, "viewer", 1), queue.submit(2, lambda *_: "fine", "viewer", 1)]
    assert [finished(job) for job in jobs] == [(None, "ZeroDivisionError: division by zero"), ("fine", None)]


@pytest.mark.parametrize("is_heavy", [False, True])
def test_the_shortest_goes_first_and_follow_ups_go_last(gate, is_heavy):
    queue, order = JobQueue(lambda viewer: True), []
    queue.submit("running", gate, "viewer", 3000, is_heavy)
    jobs = [
        queue.submit(name, lambda *_, name=name: order.append(name), "viewer", seconds, is_heavy, name == "follow-up")
        for name, seconds in {"follow-up": 1, "long": 2000, "short": 100}.items()
    ]
    assert [job.key for job in queue.ahead_of(jobs[1])] == ["running", "short"]
    gate.opened.set()
    finished(jobs[0])
    assert order == ["short", "long", "follow-up"]


def test_a_running_follow_up_lets_a_first_result_pass_and_then_finishes(gate):
    queue = JobQueue(lambda viewer: True)
    follow_up = queue.submit("follow-up", gate, "viewer", 1, is_follow_up=True)
    assert gate.started.wait(30)
    assert finished(queue.submit("first", lambda *_: "first", "viewer", 100)) == ("first", None)
    assert not follow_up.finished.is_set()
    gate.opened.set()
    assert finished(follow_up) == ("result", None)


def test_a_follow_up_does_not_stop_in_the_middle_of_a_fit(gate):
    asked = threading.Semaphore(0)
    queue = JobQueue(lambda viewer: True, is_between_fits=lambda job: asked.release())
    follow_up = queue.submit("follow-up", gate, "viewer", 1, is_follow_up=True)
    first = queue.submit("first", lambda *_: "first", "viewer", 1)
    assert all(asked.acquire(timeout=30) for _ in range(5))
    assert not first.finished.is_set()
    gate.opened.set()
    assert (finished(follow_up), finished(first), gate.calls) == (("result", None), ("first", None), 1)


def test_light_work_does_not_wait_for_heavy_work(gate):
    queue = JobQueue(lambda viewer: True)
    heavy = queue.submit("heavy", gate, "viewer", 300, is_heavy=True)
    assert finished(queue.submit("light", lambda *_: "done", "viewer", 1)) == ("done", None)
    assert not heavy.finished.is_set()


def test_a_closing_server_stops_its_jobs(gate):
    closing = threading.Event()
    queue = JobQueue(lambda viewer: True, is_closing=closing.is_set)
    running, waiting = (queue.submit(key, gate, "viewer", 1) for key in range(2))
    gate.started.wait(30)
    closing.set()
    assert finished(running)[1] and finished(waiting)[1]
    assert gate.calls == 1


def test_finished_results_are_dropped_by_size():
    queue = JobQueue(lambda viewer: True, finished_bytes=10, size_of=len)

    def kept_after(key, size):
        finished(queue.submit(key, lambda *_: bytes(size), "viewer", 1))
        return [old for old in range(key + 1) if queue.join(old, "viewer")]

    assert [kept_after(key, size) for key, size in enumerate([4, 4, 4, 50])] == [[0], [0, 1], [1, 2], [3]]


def test_the_time_left_follows_a_fit_that_overruns(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(jobs, "time", SimpleNamespace(monotonic=lambda: now[0]))
    job = Job("key", seconds=9)
    job.report(SimpleNamespace(seconds_left=5))
    now[0] = 2
    assert job.seconds_left == 3
    now[0] = 65
    assert job.seconds_left == 60
