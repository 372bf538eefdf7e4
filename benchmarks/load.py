"""A class of viewers at once on one core, against an install from requirements.txt alone. Linux only."""

import argparse
import asyncio
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

import dr_core
from benchmarks.serving import ROOT, free_port, serving, streamlit_command
from benchmarks.timing import memory_samples, peak_megabytes, processor_seconds, timed
from benchmarks.viewer import Viewer, viewer_at
from dr_core.dashboard.session.address import PAGES
from dr_core.report.sentences import p_text


class Link(NamedTuple):
    data: str
    a: str
    b: str
    measure: str
    dims: str
    rows: int
    seed: int = 0


COMPARISONS = [
    Link("wine", "random_projection", "pca", "trustworthiness", "2:12", 178),
    Link("digits", "pca", "isomap", "trustworthiness", "2:20:2", 1797),
    Link("breast_cancer", "random_projection", "kernel_pca", "stress_scale_optimal", "2:20:2", 569),
    Link("scipy_docs", "lsa", "doc2vec:epochs=3", "logistic_cv", "10:50:10", 300),
    Link("digits", "random_projection", "pca", "auc_r_nx", "2:20:2", 600),
]
MEMORY_MB = 690


class Run(NamedTuple):
    baseline: float
    median_ratio: float
    longest_ratio: float
    processor_seconds: float  # the server's, until the last decision
    megabytes: float

    def __str__(self) -> str:
        return (
            f"compare alone {self.baseline:.1f} s; median wait {self.median_ratio:.2f}×, longest "
            f"{self.longest_ratio:.2f}×; the server's processor time {self.processor_seconds:.1f} s; "
            f"{self.megabytes:.0f} MB"
        )


def audience_of(n_viewers: int) -> list[Link]:
    """Half of the viewers share five requests; each of the others has a seed of their own."""
    return [
        COMPARISONS[number % len(COMPARISONS)]._replace(seed=number if number >= n_viewers // 2 else 0)
        for number in range(n_viewers)
    ]


def through_compare(link: Link) -> tuple[float, str]:
    """The seconds that ``compare`` takes for the curves, and the p-value and scores that the pages must show."""
    data = dr_core.load_dataset(link.data, rows=link.rows)
    seconds, result = timed(
        lambda: dr_core.compare(
            data, link.a, link.b, link.measure, link.dims, seed=link.seed, confirm=False, cache=False
        )
    )
    table = "".join(f"{value:.4f}" for value in result.scores.to_numpy().ravel())
    return seconds, p_text(result.test.p_value) + table


def baseline(audience: list[Link], core: int) -> tuple[float, dict[Link, str]]:
    """Call it in a new process, which remembers no fit."""
    os.sched_setaffinity(0, {core})
    for link in COMPARISONS:  # small runs on other rows do the imports
        through_compare(link._replace(rows=100, dims="2,3"))
    runs = {link: through_compare(link) for link in dict.fromkeys(audience)}
    return sum(seconds for seconds, _ in runs.values()), {link: answer for link, (_, answer) in runs.items()}


async def wait_for_decision(viewer: Viewer, link: Link) -> None:
    def has_decision() -> bool:
        return any(metric.label.startswith("Decision") for metric in viewer.of_type("metric"))

    await viewer.visit("", {"v": "2"} | {name: str(value) for name, value in link._asdict().items()})
    await viewer.until(lambda: has_decision() or viewer.is_settled())
    if not has_decision():  # the link is too heavy to start by itself
        await viewer.click("run")
        await viewer.until(has_decision)


async def tour(viewer: Viewer) -> str:
    """Opens every page, and gives the lecture's p-value on Compare and the scores on Learn."""
    await viewer.until(viewer.is_settled)
    shown = next(metric.body for metric in viewer.of_type("metric") if metric.label == "p-value")
    for path in list(PAGES.values())[1:]:
        await viewer.visit(Path(path).stem)
        await viewer.until(viewer.is_settled)
        if not viewer.of_type("plotly_chart") and not viewer.of_type("button"):
            raise RuntimeError(f"{path} shows nothing")
        if path.endswith("learn.py"):
            table = next(html.body for html in viewer.of_type("html") if "<table" in html.body)
            shown += "".join(re.findall(r"<td>(\d\.\d{4})</td>", table))
    return str(shown)


async def lecture_hall(
    port: int, server: psutil.Process, audience: list[Link], answers: dict[Link, str], is_restless: bool
) -> tuple[list[float], float]:
    """Gives each viewer's wait for the decision, and the server's processor time until the last of them."""
    waits: list[float] = []
    used: list[float] = []
    all_decided = asyncio.Event()

    async def attend(link: Link) -> None:
        async with viewer_at(port) as viewer:
            await wait_for_decision(viewer, link)
            waits.append(time.perf_counter() - start)
            if len(waits) == len(audience):
                used.append(processor_seconds(server) - used_before)
                all_decided.set()
            if not is_restless:
                await all_decided.wait()
            if (shown := await tour(viewer)) != answers[link]:
                raise RuntimeError(f"expected {answers[link]}, and got {shown}")

    async with viewer_at(port) as lecturer:
        await lecturer.visit("")
        await lecturer.until(lecturer.is_settled)
    start, used_before = time.perf_counter(), processor_seconds(server)
    await asyncio.gather(*map(attend, audience))
    return waits, used[0]


def run_once(python: str, audience: list[Link], is_restless: bool) -> Run:
    port, core = free_port(), max(os.sched_getaffinity(0))
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, answers = pool.submit(baseline, audience, core).result()
    command = ["taskset", "-c", str(core), *streamlit_command(python, ROOT / "app.py", port)]
    with tempfile.TemporaryDirectory() as store:
        environment = os.environ | {"DR_CORE_MEMORY_MB": str(MEMORY_MB), "DR_CORE_CACHE": store}
        with serving(command, port, env=environment) as server:
            process = psutil.Process(server.pid)
            with memory_samples(process) as samples:
                waits, used = asyncio.run(lecture_hall(port, process, audience, answers, is_restless))
            peak = max(*samples, peak_megabytes(server.pid))
    return Run(seconds, median(waits) / seconds, max(waits) / seconds, used, peak)


def new_install(folder: str) -> str:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python = f"{folder}/bin/python"
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", ROOT / "requirements.txt"], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="of such an install; by default a new one is made")
    parser.add_argument("--viewers", type=int, default=30)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--restless", action="store_true", help="open the other pages while others still wait")
    arguments = parser.parse_args()
    audience, runs = audience_of(arguments.viewers), []
    with tempfile.TemporaryDirectory() as folder:
        python = arguments.python or new_install(folder)
        for number in range(1, arguments.runs + 1):
            runs.append(run_once(python, audience, arguments.restless))
            print(f"Run {number}: {runs[-1]}", flush=True)
    print(f"{len(audience)} viewers of {len(set(audience))} different comparisons got their own scores with no error.")
    print(f"Medians: {Run(*map(median, zip(*runs, strict=True)))}")
    print(f"Targets: under {MEMORY_MB} MB; with 30 viewers, a median wait of 0.4× and a longest of 1.5×.")


if __name__ == "__main__":
    main()
