"""Worker processes on this machine, for the library and for the server alike.

A worker is a plain subprocess that runs ``worker_main``. The standard pools would import the user's script again, or
the Streamlit page, and cannot stop a call that is under way.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import cloudpickle
import psutil

from dr_core.engine.memory import memory_limit
from dr_core.errors import DrCoreError, cause_of

# A fit can fill tens of megabytes between two looks at its memory, so they are frequent.
POLL_SECONDS = 0.02
_USABLE_SHARE = 0.94  # of the host's memory, for the server and its workers together
_NICENESS = 5  # on a busy core, a server's worker then gets about a quarter of the time
_GRACE_SECONDS = 0.25  # a cancelled call that ends this soon spares the next one the start of a new process
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_CRASHED = "The run stopped because a fit crashed or ran out of memory. Try fewer rows or other settings."
_TOO_LARGE = "The run was stopped because it needed more memory than this server has. Try fewer rows or lower settings."

_living: set["_Process"] = set()


class WorkerDiedError(DrCoreError):
    """The process ended before it answered."""


def pack(function: Callable[..., Any]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise DrCoreError(
            f"Your reducer or measure cannot be sent to another process ({cause_of(error)}). Run it with jobs=1."
        ) from error


def spare_bytes() -> float:
    """What this process and its workers together may still take."""
    used = psutil.Process().memory_info().rss + sum(process.private_bytes() for process in _living.copy())
    return float(_USABLE_SHARE * memory_limit() - used)


class Worker:
    """Makes one call at a time in another process, which starts with the first call and again after it has died.

    A guarded worker belongs to a server. It runs at a low priority, and is killed if the memory runs out.
    """

    def __init__(self, is_guarded: bool = False) -> None:
        self.is_guarded = is_guarded
        self._process: _Process | None = None
        self._function: Callable[..., Any] | None = None
        self._answer: Future[Any] | None = None
        self._lock = threading.RLock()

    @property
    def is_busy(self) -> bool:
        return self._answer is not None and not self._answer.done()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """The process keeps the last function, so the same object is sent only once and keeps its state there."""
        with self._lock:
            if not (self._process and self._process.is_alive):
                self.close()
                self._process = _Process(_NICENESS if self.is_guarded else 0)
            packed = None if function is self._function else pack(function)
            self._function, self._answer = function, self._process.ask(packed, arguments)
            return self._answer

    def call(self, function: Callable[..., Any], *arguments: Any, cancel: Callable[[], bool]) -> Any:
        answer = self.submit(function, *arguments)
        try:
            while not futures.wait([answer], POLL_SECONDS).done:
                self.guard_memory()
                if cancel():
                    raise DrCoreError("The run was cancelled.")
            return answer.result()
        finally:
            self.release()

    def guard_memory(self) -> None:
        if self.is_guarded and self.is_busy and spare_bytes() < 0:
            self.close()
            raise DrCoreError(_TOO_LARGE)

    def release(self) -> None:
        """Ends any call that is under way, and frees the data that the process holds for its function."""
        with self._lock:
            if self._answer and not futures.wait([self._answer], _GRACE_SECONDS).done:
                self.close()
            elif self._process and self._process.is_alive:
                self._process.ask(pack(int), ())
                self._function = self._answer = None

    def leaves_room_for(self, needed_bytes: float) -> bool:
        """Whether this process can take so much more memory. An idle worker can be asked to make room."""
        return not self.is_busy or needed_bytes <= spare_bytes()

    def make_room(self, needed_bytes: float) -> None:
        """Ends an idle process if this one needs its memory."""
        with self._lock:
            if not self.is_busy and needed_bytes > spare_bytes():
                self.close()

    def close(self) -> None:
        with self._lock:
            if self._process:
                self._process.close()
            self._process = self._function = self._answer = None


class Workers:
    """A pool that calls one function. A server's worker is lent to it, and lives on afterwards."""

    def __init__(self, function: Callable[[Any], Any], n_slots: int, lent: Worker | None = None) -> None:
        self.n_slots = n_slots
        self.function, self._lent = function, lent
        self._workers = [lent] if lent else []

    def submit(self, argument: object) -> Future[Any]:
        if all(worker.is_busy for worker in self._workers):
            self._workers.append(Worker(is_guarded=self._lent is not None))
        idle = next(worker for worker in self._workers if not worker.is_busy)
        return idle.submit(self.function, argument)

    def wait(self, answers: Collection[Future[Any]]) -> None:
        futures.wait(answers, POLL_SECONDS, futures.FIRST_COMPLETED)
        for worker in self._workers:
            worker.guard_memory()

    def close(self) -> None:
        for worker in self._workers:
            if worker is self._lent:
                worker.release()
            else:
                worker.close()


class _Process:
    """A thread talks to the process, so that a full pipe blocks nobody else."""

    def __init__(self, niceness: int) -> None:
        self._calls: SimpleQueue[tuple[bytes, Future[Any]] | None] = SimpleQueue()
        self._family: list[psutil.Process] = []
        self._family_is_due = 0.0
        started: Future[psutil.Popen] = Future()
        threading.Thread(target=self._talk, args=(started,), name="dr-core worker", daemon=True).start()
        self._child = started.result()
        _living.add(self)
        if niceness:
            with suppress(psutil.Error):
                self._child.nice(
                    psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else self._child.nice() + niceness
                )

    @property
    def is_alive(self) -> bool:
        return self in _living and self._child.poll() is None

    def private_bytes(self) -> int:
        """Its children count too, since on Windows it may be only a launcher. Code that it shares does not count."""
        if time.monotonic() > self._family_is_due:  # looking for children is too slow to do at each poll
            self._family, self._family_is_due = self._with_children(), time.monotonic() + 0.5
        total = 0
        for process in self._family:
            with suppress(psutil.Error):
                memory = process.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
        return total

    def _with_children(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._child, *self._child.children(recursive=True)]
        return []

    def ask(self, packed_function: bytes | None, arguments: tuple[Any, ...]) -> Future[Any]:
        answer: Future[Any] = Future()
        self._calls.put((cloudpickle.dumps((packed_function, arguments)), answer))
        return answer

    def close(self) -> None:
        _living.discard(self)
        for process in self._with_children():
            with suppress(psutil.Error):
                process.kill()
        self._child.wait()
        self._calls.put(None)

    def _talk(self, started: Future[psutil.Popen]) -> None:
        # Linux ends the process with the thread that started it, so that must be this one.
        try:
            child = psutil.Popen(
                [sys.executable, "-P", "-m", "dr_core.engine.worker_main", str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                process_group=0,  # Ctrl-C is for the parent
            )
        except Exception as error:  # or the caller would wait for ever
            started.set_exception(error)
            return
        started.set_result(child)
        with suppress(OSError), child:
            while call := self._calls.get():
                self._exchange(*call)
                del call  # or the last result would stay in memory

    def _exchange(self, request: bytes, answer: Future[Any]) -> None:
        try:
            self._child.stdin.write(request)
            self._child.stdin.flush()
            result, cause = pickle.load(self._child.stdout)
        except Exception:
            self.close()  # whatever broke off the answer, the pipes are out of step now
            answer.set_exception(WorkerDiedError(_CRASHED))
            return
        if cause is None:
            answer.set_result(result)
        else:
            answer.set_exception(DrCoreError(cause))


@atexit.register
def _close_all() -> None:
    for process in _living.copy():
        process.close()
