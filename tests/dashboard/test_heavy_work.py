"""Whatever a heavy fit does in the worker, the server goes on answering."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count

import numpy as np
import psutil
import pytest

from dr_core.choices import Choice
from dr_core.dashboard.server import limits, work
from dr_core.dashboard.server.jobs import JobQueue
from dr_core.dashboard.server.work import WORKER
from dr_core.engine.confirming import run_confirmation
from dr_core.engine.diagnostics import diagnose
from dr_core.engine.planning import make_plan
from dr_core.engine.sweep import sweep
from dr_core.request import Request
from dr_core.results.comparison import Comparison
from tests.pages import open_page
from tests.support import ROOT

WINE = {"v": "2", "data": "wine", "a": "random_projection", "b": "pca", "measure": "q_nx", "dims": "2,3"}
_FILL = "import time; input(); held = b'x' * 600_000_000; time.sleep(150)"


def plan_of(data, seed):
    return make_plan(data, Request(("pca", "random_projection"), ("q_nx",), (2, 3), seed))


def submit(spec):
    return work.shared_queue().submit(spec.key, spec.work, "viewer", spec.seconds, spec.is_heavy)


def outcome(job):
    assert job.finished.wait(120)
    return job.error or job.result


def eventually(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start_fit(data, seed, misbehave, folder):
    """Starts a long job whose first fit calls ``misbehave``, and gives it with the id of the process that fits."""
    note = folder / f"{seed}.pid"

    def build(*_, **__):
        note.with_suffix(".new").write_text(str(os.getpid()))
        note.with_suffix(".new").rename(note)
        misbehave()

    plan = plan_of(data, seed)
    entry = replace(plan.reducers[0].entry, build=build)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "_LIGHT_SECONDS", 0)
        spec = work.sweeps_job([replace(plan, reducers=(Choice(entry), plan.reducers[1]))])
    assert spec.is_heavy
    job = submit(spec)
    eventually(note.exists)
    return job, int(note.read_text())


def test_a_crash_too_much_memory_and_cancel_each_end_one_job_only(wine, tmp_path, monkeypatch):
    monkeypatch.setenv("DR_CORE_JOBS", "1")
    job, pid = start_fit(wine, 9101, lambda: os.kill(os.getpid(), 9), tmp_path)
    assert "a fit crashed" in outcome(job)
    assert not psutil.pid_exists(pid)

    child_note = tmp_path / "child.pid"

    def fill_in_a_child():
        child = subprocess.Popen([sys.executable, "-c", _FILL], stdin=subprocess.PIPE)
        child_note.write_text(str(child.pid))
        child.communicate(b"\n")

    with monkeypatch.context() as patch:
        patch.setenv("DR_CORE_MEMORY_MB", str(psutil.Process().memory_info().rss / 1e6 + 400))
        for seed, fill in ((9102, lambda: (np.ones(75_000_000), time.sleep(600))), (9106, fill_in_a_child)):
            job, pid = start_fit(wine, seed, fill, tmp_path)
            assert "more memory than this server has" in outcome(job)
            assert not psutil.pid_exists(pid)
    eventually(lambda: has_ended(int(child_note.read_text())))

    job, pid = start_fit(wine, 9103, lambda: time.sleep(600), tmp_path)
    assert psutil.Process(pid).nice() != psutil.Process().nice() or psutil.Process().nice() == 19
    assert "PCA" in open_page(**WINE, seed="9104").header[0].value  # light work goes on meanwhile
    work.shared_queue().leave(job, "viewer")
    assert "Cancelled" in outcome(job)
    assert not psutil.pid_exists(pid)

    monkeypatch.setattr(limits, "_LIGHT_SECONDS", 0)
    monkeypatch.setenv("DR_CORE_JOBS", "2")
    plan = plan_of(wine, 9105)
    specs = [work.sweeps_job([plan]), work.diagnostics_job(plan, 2)]
    assert all(spec.is_heavy for spec in specs)
    (curves,), diagnostics = map(outcome, [submit(spec) for spec in specs])
    np.testing.assert_array_equal(curves.values, sweep(plan).values)
    for found, expected in zip(diagnostics.embeddings, diagnose(plan, 2).embeddings, strict=True):
        np.testing.assert_array_equal(found.coordinates, expected.coordinates)

    pid = WORKER.call(os.getpid, cancel=bool)
    assert WORKER.call(os.getpid, cancel=bool) == pid  # it stays between jobs
    WORKER.make_room(float("inf"))
    assert not psutil.pid_exists(pid)


def test_a_confirmation_that_gave_way_has_the_scores_of_one_that_did_not(wine):
    plan, queue, starts = plan_of(wine, 9108), JobQueue(lambda viewer: True), []
    result = Comparison(sweep(plan))
    spec = work.confirmation_job(plan, result)

    def interrupted(report, stop):
        checks = count()
        starts.append(None)

        def stop_after_a_few_fits():
            if len(starts) == 1 and next(checks) == 8:
                queue.submit("first", lambda *_: "first", "viewer", 1)
            return stop()

        return spec.work(report, stop_after_a_few_fits)

    (curves,) = outcome(queue.submit(spec.key, interrupted, "viewer", spec.seconds, is_follow_up=True))
    assert len(starts) == 2
    np.testing.assert_array_equal(curves.halves, run_confirmation(plan, result).curves.halves)


def test_a_link_with_very_many_neighbours_leaves_a_small_server_answering(monkeypatch):
    monkeypatch.setenv("DR_CORE_MEMORY_MB", "690")
    app = open_page(
        v="2", data="digits", a="pca", b="modified_lle:n_neighbors=200", measure="trustworthiness", dims="2"
    )
    assert "memory" in app.error[0].value
    assert "PCA" in open_page(**WINE, seed="9107").header[0].value


_SERVER = """
import os, sys
from dr_core.engine.workers import Worker
worker = Worker(is_guarded=True)
print(worker.call(os.getpid, cancel=bool), flush=True)
worker.submit(lambda: (print("fitting", flush=True), sum(range(10**13))))  # the sum holds the interpreter's lock
sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a process with its parent")
def test_no_worker_outlives_a_server_that_is_killed():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", _SERVER], cwd=ROOT, text=True, **pipes) as server:
        worker = psutil.Process(int(server.stdout.readline()))
        assert "fitting\n" in server.stderr
        server.kill()

    try:
        eventually(lambda: has_ended(worker.pid))
    finally:
        if not has_ended(worker.pid):
            worker.kill()
