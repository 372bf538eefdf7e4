import os
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import QUIET_BROWSER, find_browser, free_port, serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    if not find_browser():
        pytest.skip("needs Chromium on the path, or named by DR_CORE_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=QUIET_BROWSER)


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 1000})
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()


@contextmanager
def dashboard(folder):
    port = free_port()
    command = [sys.executable, "-m", "dr_core", "--port", str(port), "--no-browser"]
    # With this limit only quick confirmations start by themselves, so that no test leaves a long one behind.
    settings = {"DR_CORE_CACHE": str(folder / "store"), "DR_CORE_MAX_MINUTES": "4"}
    with serving(command, port, env=os.environ | settings):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    """The server that a worker's tests share, since each start takes seconds."""
    with dashboard(tmp_path_factory.mktemp("site")) as url:
        yield url


@pytest.fixture
def cold_site(browser, tmp_path):
    """A server that has only just started, for a test that needs an empty store or leaves a long run behind."""
    with dashboard(tmp_path) as url:
        yield url
