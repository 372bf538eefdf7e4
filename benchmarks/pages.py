"""Time from asking for a page to its first chart, against a bare Streamlit page with one Plotly chart.

It needs two idle cores. A waking server loads its libraries while the browser draws, as they would on two machines.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from benchmarks.serving import QUIET_BROWSER, ROOT, find_browser, free_port, serving, streamlit_command
from dr_core.dashboard import PAGES

_BARE = "import plotly.graph_objects as go, streamlit as st\nst.plotly_chart(go.Figure(go.Scatter(y=[1, 3, 2])))\n"
_STAMP_FIRST_CHART = """new MutationObserver((_, observer) => {
    if (!document.querySelector('.js-plotly-plot .trace')) return;
    window.firstChart = performance.now();
    observer.disconnect();
}).observe(document, {childList: true, subtree: true})"""
# A waking server's first screen has a sidebar with no control in it yet.
_STAMP_FINISHED = """document.querySelector('[data-test-script-state=notRunning]')
    && !document.querySelector('.stApp:not(:has(.stException)) .stSidebar:not(:has(input))') && performance.now()"""
_ROUNDS, _LAUNCHES = 9, 5


def visit(browser: Browser, url: str) -> tuple[float, float]:
    """Seconds to the first chart and to the finished page, for a new viewer with an empty browser cache."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.add_init_script(_STAMP_FIRST_CHART)
    page.goto(url)
    chart = page.wait_for_function("window.firstChart", timeout=120_000).json_value()
    finished = page.wait_for_function(_STAMP_FINISHED, timeout=120_000).json_value()
    if errors := page.locator(".stException").all_inner_texts():
        raise RuntimeError(f"{url} shows an error: {errors[0]}")
    page.close()
    return float(chart) / 1000, float(finished) / 1000


@contextmanager
def site_of(script: Path) -> Iterator[str]:
    """The address of a new server with an empty store."""
    port = free_port()
    command = streamlit_command(sys.executable, script, port)
    with (
        tempfile.TemporaryDirectory() as store,
        serving(command, port, cwd=script.parent, env=os.environ | {"DR_CORE_CACHE": store}),
    ):
        yield f"http://127.0.0.1:{port}"


def cold_start(browser: Browser, script: Path) -> list[float]:
    """Seconds from launching the server to the first chart, and to the finished page."""
    start = time.monotonic()
    with site_of(script) as site:
        listening = time.monotonic() - start
        return [listening + seconds for seconds in visit(browser, site)]


def report_cold_starts(browser: Browser, bare: Path) -> None:
    """The first turn is left out, because it may also read the libraries from disk and compile them."""
    turns = [[cold_start(browser, script) for script in (bare, ROOT / "app.py")] for _ in range(1 + _LAUNCHES)][1:]
    (baseline, _), (chart, finished) = np.median(turns, axis=0)
    print(
        f"From launch to the first chart, median of {_LAUNCHES}: bare {baseline:.2f} s; dr-core {chart:.2f} s, "
        f"{chart / baseline:.2f}× (target: at most 1.5×). Its page is finished after {finished:.2f} s.",
        flush=True,
    )


def report_warm_pages(browser: Browser, bare: Path, names: list[str]) -> None:
    with site_of(bare) as bare_site, site_of(ROOT / "app.py") as site:
        urls = {"bare": bare_site} | {
            name: f"{site}/{Path(PAGES[name]).stem if '/' in PAGES[name] else ''}" for name in names
        }
        if "Recommend" in urls:  # it has no example, so the first round makes the result that the others find
            urls["Recommend"] += "?view.data=wine&view.for=search"
        rounds = [{name: visit(browser, url)[0] for name, url in urls.items()} for _ in range(1 + _ROUNDS)][1:]
    medians = {name: statistics.median(timings[name] for timings in rounds) for name in urls}
    for name, seconds in medians.items():
        print(f"{name}: {seconds:.2f} s, {seconds / medians['bare']:.2f}× (target: at most 1.5×)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--cold", action="store_true", help="only the cold start")
    only.add_argument("--page", action="append", choices=PAGES, help="only this page, warm; may be repeated")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=QUIET_BROWSER)
        bare = Path(folder, "bare.py")
        bare.write_text(_BARE)
        if not arguments.page:
            report_cold_starts(browser, bare)
        if not arguments.cold:
            report_warm_pages(browser, bare, arguments.page or list(PAGES))


if __name__ == "__main__":
    main()
