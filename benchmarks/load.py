"""A class of viewers at once on one core, against an install from requirements.txt alone. Linux only.

A comparison counts as light if its page starts the verdict by itself, in whichever queue.
"""

import argparse
import asyncio
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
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
from dr_core.dashboard import PAGES
from dr_core.dashboard.markdown import message_markdown
from dr_core.report.outline import outline_of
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


class Visit(NamedTuple):
    """Waits are in seconds from when all viewers open their links."""

    link: Link
    test_wait: float  # for the curves and the lecture's test
    verdict_wait: float | None  # None if the page leaves the verdict to its button
    scores: str
    first_line: str


class Bare(NamedTuple):
    """What ``compare`` takes and gives."""

    seconds: float
    scores: str
    first_line: str


class Run(NamedTuple):
    curves_alone: float
    median_ratio: float
    longest_ratio: float
    n_light: float
    with_verdicts: float
    verdict_ratio: float
    ratio_to_all_work: float  # its unit adds the other comparisons' curves, which go before any verdict
    processor_seconds: float  # the server's, until the last verdict
    megabytes: float

    def __str__(self) -> str:
        return (
            f"bare curves {self.curves_alone:.1f} s; median wait for the test {self.median_ratio:.2f}×, longest "
            f"{self.longest_ratio:.2f}×. {self.n_light:g} light comparisons, bare with verdicts "
            f"{self.with_verdicts:.1f} s; longest wait for a verdict {self.verdict_ratio:.2f}×, or "
            f"{self.ratio_to_all_work:.2f}× with the others' curves in the unit. The server's "
            f"processor time {self.processor_seconds:.1f} s; {self.megabytes:.0f} MB"
        )


def audience_of(n_viewers: int) -> list[Link]:
    """Half of the viewers share five requests; each of the others has a seed of their own."""
    return [
        COMPARISONS[number % len(COMPARISONS)]._replace(seed=number if number >= n_viewers // 2 else 0)
        for number in range(n_viewers)
    ]


def through_compare(link: Link, confirm: bool) -> Bare:
    data = dr_core.load_dataset(link.data, rows=link.rows)
    seconds, result = timed(
        lambda: dr_core.compare(
            data, link.a, link.b, link.measure, link.dims, seed=link.seed, confirm=confirm, cache=False
        )
    )
    if confirm and result.confirmation is None:
        raise RuntimeError(f"{link} has no verdict")
    table = "".join(f"{value:.4f}" for value in result.scores.to_numpy().ravel())
    return Bare(seconds, p_text(result.test.p_value) + table, message_markdown(outline_of(result).headline))


def _bare_runs(links: list[Link], confirm: bool, core: int) -> dict[Link, Bare]:
    os.sched_setaffinity(0, {core})
    for link in COMPARISONS:  # small runs on other rows do the imports
        through_compare(link._replace(rows=100, dims="2,3"), confirm=False)
    return {link: through_compare(link, confirm) for link in dict.fromkeys(links)}


def baseline(links: list[Link], confirm: bool, core: int) -> dict[Link, Bare]:
    """Each different comparison once, in a new process, which remembers no fit."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_bare_runs, links, confirm, core).result()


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
    port: int, server: psutil.Process, audience: list[Link], is_restless: bool
) -> tuple[list[Visit], float]:
    """Gives each viewer's visit, and the server's processor time until the last verdict."""
    used: list[float] = []
    all_settled = asyncio.Event()

    async def attend(link: Link) -> Visit:
        async with viewer_at(port) as viewer:
            await wait_for_decision(viewer, link)
            test_wait = time.perf_counter() - start
            await viewer.until(viewer.is_settled)
            verdict_wait = None if viewer.button("start:confirm compare") else time.perf_counter() - start
            first_line = viewer.of_type("heading")[0].body
            used.append(processor_seconds(server) - used_before)
            if len(used) == len(audience):
                all_settled.set()
            if not is_restless:
                await all_settled.wait()
            return Visit(link, test_wait, verdict_wait, await tour(viewer), first_line)

    async with viewer_at(port) as lecturer:
        await lecturer.visit("")
        await lecturer.until(lecturer.is_settled)
    start, used_before = time.perf_counter(), processor_seconds(server)
    return await asyncio.gather(*map(attend, audience)), used[-1]


def run_once(python: str, audience: list[Link], is_restless: bool, core: int) -> Run:
    curves, port = baseline(audience, False, core), free_port()
    command = ["taskset", "-c", str(core), *streamlit_command(python, ROOT / "app.py", port)]
    with tempfile.TemporaryDirectory() as store:
        environment = os.environ | {"DR_CORE_MEMORY_MB": str(MEMORY_MB), "DR_CORE_CACHE": store}
        with serving(command, port, env=environment) as server:
            process = psutil.Process(server.pid)
            with memory_samples(process) as samples:
                visits, used = asyncio.run(lecture_hall(port, process, audience, is_restless))
            peak = max(*samples, peak_megabytes(server.pid))
    light = [visit for visit in visits if visit.verdict_wait]
    verdicts = baseline([visit.link for visit in light], True, core)
    answers = [(visit.scores, curves[visit.link].scores) for visit in visits]
    answers += [(visit.first_line, verdicts[visit.link].first_line) for visit in light]
    if wrong := [f"expected {expected}, and got {shown}" for shown, expected in answers if shown != expected]:
        raise RuntimeError("\n".join(wrong))
    left = Counter(f"{one.link.a} against {one.link.b} on {one.link.data}" for one in visits if one not in light)
    print(f"{len(light)} of {len(visits)} viewers got a verdict unasked. The others got its button: {dict(left)}")
    alone, with_verdicts = (sum(bare.seconds for bare in runs.values()) for runs in (curves, verdicts))
    ratios = [visit.test_wait / alone for visit in visits]
    last = max(visit.verdict_wait or 0 for visit in visits)
    verdict_ratios = last / with_verdicts, last / sum(bare.seconds for bare in (curves | verdicts).values())
    return Run(alone, median(ratios), max(ratios), len(verdicts), with_verdicts, *verdict_ratios, used, peak)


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
    *other_cores, core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, other_cores or {core})  # the viewers must not take the server's time
    with tempfile.TemporaryDirectory() as folder:
        python = arguments.python or new_install(folder)
        for number in range(1, arguments.runs + 1):
            runs.append(run_once(python, audience, arguments.restless, core))
            print(f"Run {number}: {runs[-1]}", flush=True)
    print(f"{len(audience)} viewers of {len(set(audience))} different comparisons got their own scores with no error.")
    print(f"Medians: {Run(*map(median, zip(*runs, strict=True)))}")
    print(f"Targets: under {MEMORY_MB} MB; with 30 viewers, a median of 0.4× for the test, and 1.5× for every verdict.")


if __name__ == "__main__":
    main()
