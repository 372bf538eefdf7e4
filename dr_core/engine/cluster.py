"""A Dask cluster in the place of the local workers."""

import math
import pickle
import platform
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from typing import Any

from dr_core.choices import extra
from dr_core.engine.keys import library_versions
from dr_core.engine.worker_main import unpack
from dr_core.engine.workers import WorkerDiedError, pack
from dr_core.errors import DrCoreError, cause_of, library_warnings_dropped, note

DASK = extra("dask", "distributed")
_CONNECT_SECONDS = 4
_RECOUNT_SECONDS = 2
_SILENCE_SECONDS = 30


class Cluster:
    """A pool that calls one function. ``scheduler`` is an address, or a client, which is left open."""

    def __init__(self, function: Callable[[Any], Any], scheduler: Any, versions: dict[str, str]) -> None:
        self._packed, self._versions = pack(function), versions
        self._owns_client = isinstance(scheduler, str)
        self._client = _connect(scheduler) if self._owns_client else scheduler
        self._remote_function: Any = None
        self._running: dict[Future[Any], Any] = {}  # Dask's own future for each answer
        self._workers: set[str] = set()
        self._counted, self._has_warned = -math.inf, False

    @property
    def n_slots(self) -> int:
        """There is no slot until ``wait`` has found a worker, and checked its Python."""
        return len(self._workers)

    def submit(self, argument: object) -> Future[Any]:
        if self._remote_function is None:
            with library_warnings_dropped():  # about the size of the data
                # Unlike scattered data, a task's result is made again when the worker that holds it dies.
                self._remote_function = self._client.submit(_PackedFunction, self._packed, self._versions, pure=False)
        answer: Future[Any] = Future()
        # Both ways it travels as bytes, because Dask takes dataclasses and named tuples apart.
        self._running[answer] = self._client.submit(_call, self._remote_function, pickle.dumps(argument), pure=False)
        return answer

    def wait(self, answers: Collection[Future[Any]]) -> None:
        from distributed import KilledWorker

        try:
            self._count_workers()
            time.sleep(0.002 if answers else 0.05)
            # One answer is taken at a time, so that an error in one call cannot lose another's scores.
            if answer := next((answer for answer in answers if self._running[answer].done()), None):
                try:
                    answer.set_result(pickle.loads(self._running[answer].result(timeout=_RECOUNT_SECONDS)))
                except KilledWorker:
                    answer.set_exception(WorkerDiedError("A Dask worker died."))
                except TimeoutError:
                    return  # the result is on its way, or was lost with its worker and is being computed again
                del self._running[answer]
        except DrCoreError:
            raise
        except Exception as error:
            raise DrCoreError(
                f"The Dask cluster failed ({cause_of(error)}). Check that the scheduler is running, and that it "
                "and its workers have dr-core installed. Then run again: stored scores are not computed twice."
            ) from error

    def close(self) -> None:
        with suppress(Exception):
            if self._owns_client:
                self._client.close(timeout=_CONNECT_SECONDS)
            elif self._remote_function is not None:
                self._client.cancel([self._remote_function, *self._running.values()])

    def _count_workers(self) -> None:
        if self._client.status != "running":
            raise ConnectionError("the connection to the scheduler was lost")
        if time.monotonic() - self._counted < _RECOUNT_SECONDS:
            return
        try:
            workers = set(self._client.nthreads(callback_timeout=_SILENCE_SECONDS))
        except TimeoutError as error:
            raise TimeoutError(f"the scheduler gave no answer for {_SILENCE_SECONDS} seconds") from error
        if workers - self._workers:
            self._check_pythons()
        self._workers, self._counted = workers, time.monotonic()
        if not workers and not self._has_warned:
            self._has_warned = True
            note(f"Waiting for a worker. Start one with: dask worker {self._client.scheduler.address} --nthreads 1")

    def _check_pythons(self) -> None:
        """Code that one minor version of Python has pickled crashes another. Dask's report needs no pickle."""
        with suppress(TimeoutError):  # a worker that is too busy to answer checks itself when it opens the run
            report = self._client.sync(self._client.get_versions, callback_timeout=_SILENCE_SECONDS)
            _require_python(self._versions["python"], report["scheduler"]["host"]["python"], "the Dask scheduler")
            for address, versions in report["workers"].items():
                _require_python(self._versions["python"], versions["host"]["python"], f"the Dask worker at {address}")


class _PackedFunction:
    """It stays as bytes between workers, so that each checks its own versions before it opens them."""

    def __init__(self, packed: bytes, versions: dict[str, str]) -> None:
        self._packed, self._versions = packed, versions

    def __reduce__(self) -> tuple[Any, ...]:
        return _PackedFunction, (self._packed, self._versions)

    @cached_property
    def function(self) -> Any:
        """Scores are stored and reported under the client's versions, so those must be the ones that made them."""
        _require_python(self._versions["python"], platform.python_version(), "a Dask worker")
        for name, wanted in self._versions.items():
            if name != "python" and (found := _installed_version(name)) != wanted:
                raise DrCoreError(
                    f"{name} is {wanted} here and {found} on a Dask worker. Install {name}=={wanted} there."
                )
        return unpack(self._packed)


def _call(packed: _PackedFunction, argument: bytes) -> bytes:
    return pickle.dumps(packed.function(pickle.loads(argument)))


def _connect(address: str) -> Any:
    from distributed import Client, Security

    if address.startswith("tls://") and not Security().get_connection_args("client")["ssl_context"]:
        raise DrCoreError(f"{address} needs certificates. Set distributed.comm.tls in Dask's configuration.")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise DrCoreError(
            f"No Dask scheduler answers at {address} ({cause_of(error)}). Give the address that dask scheduler "
            "printed, as in tcp://127.0.0.1:8786, or leave the scheduler out to run on this machine."
        ) from error


def _require_python(wanted: str, found: str, where: str) -> None:
    wanted, found = (".".join(version.split(".")[:2]) for version in (wanted, found))
    if found != wanted:
        raise DrCoreError(f"Python is {wanted} here and {found} on {where}. Start it with Python {wanted}.")


def _installed_version(name: str) -> str:
    try:
        return library_versions().get(name) or library_versions(name)[name]
    except metadata.PackageNotFoundError:
        return "not installed"
