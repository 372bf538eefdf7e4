"""The program that a worker runs. It reads calls from standard input, and answers on standard output."""

import ctypes
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import psutil

from dr_core.errors import DrCoreError, cause_of

_PR_SET_PDEATHSIG = 1


def main(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers itself
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    if sys.platform == "linux":
        # The kernel can end a fit that holds the interpreter's lock, which that thread cannot.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")  # when memory runs out, this process goes first
    calls, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the answers
    function: Callable[..., Any] = int
    while calls.peek(1):
        packed, arguments = pickle.load(calls)
        try:
            function = unpack(packed) if packed else function
            del packed
            answer = cloudpickle.dumps((function(*arguments), None))
        except Exception as error:
            answer = pickle.dumps((None, cause_of(error)))
        answers.write(answer)
        answers.flush()
        del arguments, answer


def unpack(packed: bytes) -> Any:
    try:
        return pickle.loads(packed)
    except Exception as error:
        raise DrCoreError(
            f"A worker cannot load the run ({cause_of(error)}). Install the same packages there, or use jobs=1."
        ) from error


def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot end its workers."""
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
