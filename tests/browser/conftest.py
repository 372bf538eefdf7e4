import os
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import QUIET_BROWSER, find_browser, free_port, serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    if not find_browser():
        pytest.skip("needs Chromium on the path, or named by DR_CORE_BROWSER")
    with sync_playwright() as playwright:
        # Drawing on an emulated graphics card takes more time than the pages do.
        yield playwright.chromium.launch(executable_path=find_browser(), args=[*QUIET_BROWSER, "--disable-gpu"])


@pytest.fixture(scope="package")
def desktop(browser):
    """Its tabs share the scripts that they have loaded, and each has a session of its own."""
    with browser.new_context(viewport={"width": 1280, "height": 1000}, reduced_motion="reduce") as context:
        context.set_default_timeout(60_000)
        yield context


@pytest.fixture
def page(desktop):
    with desktop.new_page() as page:
        yield page


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    """The server that all tests share. A test that starts a long run cancels it."""
    port = free_port()
    command = [sys.executable, "-m", "dr_core", "--port", str(port), "--no-browser"]
    # With this limit only quick confirmations start by themselves, so that no test leaves a long one behind.
    settings = {"DR_CORE_CACHE": str(tmp_path_factory.mktemp("site")), "DR_CORE_MAX_MINUTES": "8"}
    with serving(command, port, env=os.environ | settings):
        yield f"http://127.0.0.1:{port}"
