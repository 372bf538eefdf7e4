"""Time from asking for a page to its first chart, against a bare Streamlit page with one Plotly chart."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.serving import QUIET_BROWSER, ROOT, find_browser, free_port, serving, streamlit_command
from dr_core.dashboard.widgets.frame import PAGES

_BARE = "import plotly.graph_objects as go, streamlit as st\nst.plotly_chart(go.Figure(go.Scatter(y=[1, 3, 2])))\n"
_STAMP_FIRST_CHART = """new MutationObserver((_, observer) => {
    if (!document.querySelector('.js-plotly-plot .trace')) return;
    window.firstChart = performance.now();
    observer.disconnect();
}).observe(document, {childList: true, subtree: true})"""
_ROUNDS = 9


def first_chart(browser: Browser, url: str) -> float:
    """Seconds, for a new viewer with an empty browser cache."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.add_init_script(_STAMP_FIRST_CHART)
    page.goto(url)
    milliseconds = page.wait_for_function("window.firstChart", timeout=120_000).json_value()
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.close()
    return float(milliseconds) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", action="append", choices=PAGES, help="only this page; may be repeated")
    pages = {name: PAGES[name] for name in parser.parse_args().page or PAGES}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright, ExitStack() as servers:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=QUIET_BROWSER)
        Path(folder, "bare.py").write_text(_BARE)
        sites = {}
        for name, script in (("bare", Path(folder, "bare.py")), ("dr-core", ROOT / "app.py")):
            port, start = free_port(), time.monotonic()
            command = streamlit_command(sys.executable, script, port)
            servers.enter_context(serving(command, port, cwd=script.parent, env=os.environ | {"DR_CORE_CACHE": folder}))
            sites[name] = f"http://127.0.0.1:{port}"
            listening = time.monotonic() - start
            print(f"Cold start of {name}, launch to first chart: {listening + first_chart(browser, sites[name]):.1f} s")
        urls = {"bare": sites["bare"]} | {
            name: f"{sites['dr-core']}/{Path(path).stem if '/' in path else ''}" for name, path in pages.items()
        }
        if "Recommend" in urls:  # it has no example, so the first round makes the result that the others find
            urls["Recommend"] += "?view.data=wine&view.for=search"
        rounds = [{name: first_chart(browser, url) for name, url in urls.items()} for _ in range(1 + _ROUNDS)][1:]
    medians = {name: statistics.median(timings[name] for timings in rounds) for name in urls}
    for name, seconds in medians.items():
        print(f"{name}: {seconds:.2f} s, {seconds / medians['bare']:.2f}× (target: at most 1.5×)")


if __name__ == "__main__":
    main()
