"""One viewer's wine comparison while another runs t-SNE, and how soon the core is free again. One core; Linux only."""

import argparse
import asyncio
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from statistics import median

import psutil

from benchmarks.load import COMPARISONS, MEMORY_MB, Link, wait_for_decision
from benchmarks.serving import ROOT, free_port, serving, streamlit_command
from benchmarks.timing import memory_samples, processor_seconds
from benchmarks.viewer import Viewer, viewer_at

TSNE = Link("digits", "pca", "tsne", "trustworthiness", "2:12", 1797)
_SEEDS = count(1)  # so that no run finds another's scores
_FITTING_SECONDS = 4  # of the worker's processor time, by which its imports are done


async def wine_seconds(port: int) -> float:
    async with viewer_at(port) as viewer:
        start = time.perf_counter()
        await wait_for_decision(viewer, COMPARISONS[0]._replace(seed=next(_SEEDS)))
        seconds = time.perf_counter() - start
        await viewer.until(viewer.is_settled)
        return seconds


async def seconds_until(holds: Callable[[], bool]) -> float:
    start = time.perf_counter()
    async with asyncio.timeout(300):
        while not holds():
            await asyncio.sleep(0.01)
    return time.perf_counter() - start


def has_ended(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() == psutil.STATUS_ZOMBIE)
    return True


async def start_tsne(viewer: Viewer, server: psutil.Process) -> psutil.Process:
    """Gives the worker, once it is fitting."""
    link = TSNE._replace(seed=next(_SEEDS))
    await viewer.visit("", {"v": "2"} | {name: str(value) for name, value in link._asdict().items()})
    await viewer.until(viewer.is_settled)
    await viewer.click("run")
    await seconds_until(lambda: any(processor_seconds(child) > _FITTING_SECONDS for child in server.children()))
    return server.children()[0]


async def lesson(port: int, server: psutil.Process, ending: signal.Signals) -> dict[str, float]:
    await wine_seconds(port)  # the server does its imports
    seconds = {"wine alone": await wine_seconds(port)}
    async with viewer_at(port) as viewer:
        worker = await start_tsne(viewer, server)
        seconds["wine beside t-SNE"] = await wine_seconds(port)
        await viewer.click(next(b.id for b in viewer.of_type("button") if b.label == "Cancel").split("-", 2)[-1])
        seconds["Cancel"] = await seconds_until(lambda: has_ended(worker) or worker.status() == psutil.STATUS_SLEEPING)
        if not has_ended(worker):  # its step ended in time, and the next run must count from zero
            worker.kill()
    async with viewer_at(port) as viewer:
        worker = await start_tsne(viewer, server)
        server.send_signal(ending)
        seconds["stopping the server"] = await seconds_until(lambda: has_ended(worker) and has_ended(server))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="to run the server with")
    python, runs = parser.parse_args().python, []
    for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGKILL):
        port, core = free_port(), max(os.sched_getaffinity(0))
        command = ["taskset", "-c", str(core), *streamlit_command(python, ROOT / "app.py", port)]
        with tempfile.TemporaryDirectory() as store:
            environment = os.environ | {"DR_CORE_MEMORY_MB": str(MEMORY_MB), "DR_CORE_CACHE": store}
            with serving(command, port, env=environment) as started:
                server = psutil.Process(started.pid)
                with memory_samples(server) as samples:
                    runs.append(asyncio.run(lesson(port, server, ending)))
        times = "; ".join(f"{name} {seconds:.2f} s" for name, seconds in runs[-1].items())
        print(f"With {ending.name}: {times}; {max(samples):.0f} MB", flush=True)
    alone, beside, cancel, stop = ([run[name] for run in runs] for name in runs[0])
    print(
        f"Medians: wine takes {median(alone):.2f} s alone and {median(beside):.2f} s beside t-SNE "
        f"(target: {2 * median(alone) + 1:.2f} s). The core is free {median(cancel):.2f} s after Cancel, and at most "
        f"{max(stop):.2f} s after the server is stopped (target: 2 s)."
    )


if __name__ == "__main__":
    main()
