"""One process, worker processes and a Dask cluster, with their deaths."""

import os
import platform
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache

import numpy as np
import psutil
import pytest
from sklearn.decomposition import PCA

import dr_core
from benchmarks.serving import free_port, serving
from dr_core import Cancelled, DrCoreError, load_dataset
from dr_core.engine import running
from dr_core.engine.planning import plan_for
from dr_core.errors import DrCoreWarning
from tests.pages import open_page, settle
from tests.support import compare_curves as compare
from tests.support import has_note, outcome_of, stored_count, wait_until

pytestmark = pytest.mark.xdist_group("workers")

TEXT = ("lsa", "doc2vec:epochs=8", "knn_error", "2:13")
COMMAND = ["compare", "scipy_docs", *TEXT[:2], "--rows", "150", "--measure", TEXT[2], "--dims", TEXT[3], "--jobs", "2"]
COMMAND.append("--no-confirm")
N_SCORES = 24


@cache
def documents():
    return load_dataset("scipy_docs", rows=150)


def on_text(**options):
    return outcome_of(compare(documents(), *TEXT, **options))


def on_table(**options):
    further = {"baselines": True, "robustness": True}
    return outcome_of(dr_core.compare("wine", "isomap", "lda", "knn_error", [1, 2], **further, **options))


@cache
def alone(experiment):
    return experiment(jobs=1, cache=False)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def local_workers(pid=None):
    found, parent = [], psutil.Process(pid)
    for child in parent.children():
        with suppress(psutil.Error):
            if "dr_core.engine.worker_main" in child.cmdline():
                found.append(child)
    return found


def once_under_way(action, seen):
    """A progress callback that acts once, with some scores done and most to come."""

    def report(progress):
        if progress.done >= 5 and all(earlier.done < 5 for earlier in seen):
            action()
        seen.append(progress)

    return report


def test_two_processes_give_the_same_verdict_and_serve_the_whole_run():
    workers = set()
    assert on_table(jobs=2, progress=lambda _: workers.update(local_workers())) == alone(on_table)
    assert alone(on_table)["confirmation"]["splits"] > 2
    assert (len(workers), local_workers()) == (2, [])


def test_a_killed_worker_loses_nothing(store):
    seen, killed = [], []

    def kill():
        killed.append(local_workers()[0])
        killed[0].kill()

    assert on_text(jobs=2, progress=once_under_way(kill, seen)) == alone(on_text)
    assert (len(killed), stored_count(store), local_workers()) == (1, N_SCORES, [])


def assert_a_fatal_fit_fails_alone(wine, **options):
    class Fatal(PCA):
        def fit_transform(self, X):
            return os._exit(1) if self.n_components == 3 else super().fit_transform(X)

    result = compare(wine, PCA(), Fatal(), dims="2:4", **options)
    assert result.scores.isna().to_numpy().tolist() == [[False, False], [False, True], [False, False]]
    assert has_note(result, "d = 3", "worker process died")


def test_a_fit_that_kills_every_worker_fails_alone(wine):
    assert_a_fatal_fit_fails_alone(wine, jobs=2)


def test_cancel_waits_for_no_worker_and_leaves_no_thread():
    too_large_for_a_pipe, before = np.random.default_rng(0).random((300, 500)), set(threading.enumerate())
    with pytest.raises(Cancelled):
        compare(too_large_for_a_pipe, "pca", "pca", lambda X, Y: time.sleep(999), [2], jobs=2, cancel=local_workers)
    assert not local_workers()
    wait_until(lambda: set(threading.enumerate()) <= before, seconds=20)


def test_a_script_without_a_main_guard_can_use_workers_with_its_own_measure(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import dr_core\n"
        "def half(X, Y): return 0.5\n"
        "print(dr_core.compare('iris', 'pca', 'pca', half, [2], confirm=False, jobs=2).scores.sum(axis=1).item())\n"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True).stdout == "1.0\n"


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_an_interrupted_command_leaves_no_worker_and_resumes(store):
    command = [sys.executable, "-m", "dr_core", *COMMAND]
    # A shell's background job starts with Ctrl-C ignored.
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        wait_until(lambda: stored_count(store) >= 8)
        finished, workers = stored_count(store), local_workers(process.pid)
        os.killpg(process.pid, signal.SIGINT)
        remarks = process.communicate(timeout=60)[1]
    wait_until(lambda: not any(map(is_alive, workers)), seconds=20)
    assert len(workers) == 2
    assert (process.returncode, "Traceback" in remarks) == (130, False)
    seen = []
    assert on_text(jobs=1, progress=seen.append) == alone(on_text)
    assert finished <= seen[0].reused < N_SCORES


def test_the_default_follows_the_work_the_cores_and_the_memory(wine, monkeypatch):
    plan = plan_for(wine, ["pca", "isomap"], None, None)
    monkeypatch.setattr(running, "cpu_count", lambda: 8)
    monkeypatch.setattr(running, "memory_available", lambda: 64e9)
    assert [running.workers_for(plan, seconds) for seconds in (1, 30, 3600)] == [1, 3, 8]
    assert running.workers_for(plan_for(wine, ["pca", PCA()], None, None), 3600) == 1
    monkeypatch.setattr(running, "memory_available", lambda: 1.2e9)
    assert running.workers_for(plan, 3600) == 2
    monkeypatch.undo()
    monkeypatch.setenv("DR_CORE_MEMORY_MB", "690")
    assert running.workers_for(plan, 3600) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jobs": 0}, "at least 1"),
        ({"jobs": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"progress": True}, "must be a function"),
        ({"cache": "folder"}, "DR_CORE_CACHE"),
        ({"jobs": 2, "measure": lambda X, Y, lock=threading.Lock(): 0.5}, "jobs=1"),  # noqa: B008
    ],
)
def test_bad_settings(wine, options, message):
    with pytest.raises(DrCoreError, match=message):
        compare(wine, "pca", "pca", **options)


@pytest.fixture
def dask():
    return pytest.importorskip("distributed", reason="needs the dask extra")


@pytest.fixture
def cluster(dask, tmp_path, monkeypatch):
    """A client of a real scheduler, and a function that adds workers. All of it is on loopback."""
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    port, command = free_port(), [sys.executable, "-m", "dask"]
    address, flags = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    scheduling = [*command, "scheduler", *flags, "--port", str(port)]
    with ExitStack() as stack:
        scheduler = stack.enter_context(serving(scheduling, port, **quiet))
        client = stack.enter_context(dask.Client(address, set_as_default=False))

        def add_workers(count, nanny="--no-nanny"):
            working = [*command, "worker", address, *flags, "--nthreads", "1", nanny]
            workers = [stack.enter_context(subprocess.Popen(working, **quiet)) for _ in range(count)]
            for worker in workers:
                stack.callback(worker.kill)
            client.wait_for_workers(count, timeout=120)
            return workers

        yield client, add_workers, scheduler


def test_a_cluster_from_its_late_workers_to_the_loss_of_its_scheduler(cluster, store, monkeypatch):
    """One cluster goes through all of it, because each worker takes seconds to start."""
    client, add_workers, scheduler = cluster
    address, workers = client.scheduler.address, []

    def add_once_warned():
        if warned.list and not workers:
            workers.extend(add_workers(2))

    def n_executed():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    with pytest.warns(DrCoreWarning, match="Waiting for a worker") as warned:
        on_the_cluster = on_table(scheduler=client, cache=False, cancel=add_once_warned)
    assert on_the_cluster == alone(on_table)
    assert min(n_executed().values()) > 1

    before = sum(n_executed().values())
    monkeypatch.setenv("DR_CORE_SCHEDULER", address)
    link = {"v": "2", "data": "iris", "a": "random_projection", "b": "pca", "measure": "continuity", "dims": "1:3"}
    assert not settle(open_page(**link, seed="8786")).exception
    assert sum(n_executed().values()) >= before + 6

    store.unlink()
    assert on_text(scheduler=address, progress=once_under_way(workers[0].kill, [])) == alone(on_text)
    assert (len(client.nthreads()), stored_count(store)) == (1, N_SCORES)

    with monkeypatch.context() as patch:
        patch.setattr(running, "versions_used", lambda plan: {"python": platform.python_version(), "scipy": "0.1"})
        with pytest.raises(DrCoreError, match=r"scipy is 0\.1 here and .* on a Dask worker"):
            on_table(scheduler=client)

    store.unlink()
    seen = []
    with pytest.raises(DrCoreError, match="scheduler is running"):
        on_text(scheduler=address, progress=once_under_way(scheduler.kill, seen))
    assert stored_count(store) == seen[-1].done >= 5


def test_a_fatal_fit_fails_alone_on_a_cluster(cluster, wine):
    client, add_workers, _ = cluster
    add_workers(1, "--nanny")
    assert_a_fatal_fit_fails_alone(wine, scheduler=client)


def test_a_silent_scheduler_is_an_error(cluster, wine, monkeypatch):
    client, _, scheduler = cluster
    monkeypatch.setattr("dr_core.engine.cluster._SILENCE_SECONDS", 1)
    monkeypatch.setattr("dr_core.engine.cluster._CONNECT_SECONDS", 2)
    process = psutil.Process(scheduler.pid)
    with pytest.raises(DrCoreError, match="no answer for 1 seconds"):
        compare(wine, "pca", "pca", scheduler=client.scheduler.address, cancel=process.suspend)
    process.resume()


@pytest.fixture
def threaded_cluster(dask):
    """In this process, so that a test can change what its parts report."""
    options = {"processes": False, "host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with dask.LocalCluster(n_workers=0, threads_per_worker=1, **options) as in_process:  # noqa: SIM117
        with dask.Client(in_process, set_as_default=False) as client:
            yield in_process, client


@pytest.mark.filterwarnings("ignore:Waiting for a worker")
@pytest.mark.parametrize("odd_one", ["scheduler", "worker", "late worker"])
def test_another_python_is_refused_before_anything_is_sent(threaded_cluster, wine, monkeypatch, odd_one):
    in_process, client = threaded_cluster
    report = {"host": {"python": "3.9.1.final.0"}, "packages": {}}
    monkeypatch.setattr("dr_core.engine.cluster._RECOUNT_SECONDS", 0.1)
    monkeypatch.setattr(client, "submit", lambda *_, **__: pytest.fail("work was sent"))
    if odd_one == "scheduler":
        monkeypatch.setitem(in_process.scheduler.handlers, "versions", lambda packages: report)
    else:
        monkeypatch.setattr("distributed.Worker.versions", lambda self, packages=None: report)
    polls = []

    def add_a_worker_later():
        polls.append(None)
        if len(polls) == 3:
            in_process.scale(1)

    if odd_one != "late worker":
        in_process.scale(1)
        client.wait_for_workers(1)
    with pytest.raises(DrCoreError, match=rf"here and 3\.9 on the Dask {odd_one.split()[-1]}"):
        compare(wine, "pca", "pca", scheduler=client, cancel=add_a_worker_later)


def test_a_worker_that_no_report_covered_checks_its_python_before_it_opens_the_run(threaded_cluster, wine, monkeypatch):
    in_process, client = threaded_cluster
    in_process.scale(1)
    client.wait_for_workers(1)
    here = platform.python_version()

    def version():
        return here if threading.current_thread() is threading.main_thread() else "3.9.1"

    monkeypatch.setattr(platform, "python_version", version)
    monkeypatch.setattr("dr_core.engine.cluster.unpack", lambda packed: 1 / 0)
    with pytest.raises(DrCoreError, match=r"here and 3\.9 on a Dask worker"):
        compare(wine, "pca", "pca", scheduler=client)


def test_an_unreachable_scheduler(dask, monkeypatch):
    monkeypatch.setattr("dr_core.engine.cluster._CONNECT_SECONDS", 0.2)
    with pytest.raises(DrCoreError, match=r"No Dask scheduler answers at tcp://127\.0\.0\.1"):
        on_table(scheduler=f"tcp://127.0.0.1:{free_port()}")
    with pytest.raises(DrCoreError, match="needs certificates"):
        on_table(scheduler=f"tls://127.0.0.1:{free_port()}")
