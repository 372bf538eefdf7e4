import os
import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

import dr_core
from benchmarks.serving import free_port, serving
from tests.browser.actions import enter, headline, metric, run, select, visit
from tests.support import ROOT, run_command


def test_change_the_settings_run_and_read_the_decision(page, site):
    visit(page, site)
    select(page, "Data set", "Wine")
    select(page, "Reducer A", "Random projection")
    select(page, "Reducer B", "PCA")
    select(page, "Quality measure", "Continuity")
    enter(page, "To d", 9)
    run(page)
    expect(headline(page)).to_contain_text("PCA is better than Random projection in Continuity")
    expected = dr_core.compare("wine", "random_projection", "pca", "continuity", "2:9", confirm=False)
    expect(metric(page, "Statistic W")).to_have_text(f"{expected.test.statistic:g}")
    expect(metric(page, "Decision")).to_have_text("Reject H₀")
    page.get_by_text("Share and download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Scores (CSV)").click()
    pd.testing.assert_frame_equal(pd.read_csv(download.value.path(), index_col=0).iloc[:, :2], expected.scores)


def test_a_run_survives_a_widget_and_stops_on_cancel(page, site):
    visit(page, site)
    select(page, "Data set", "SciPy docstrings")
    run(page)
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    enter(page, "Step", 1)
    expect(headline(page)).to_contain_text("of 6 dimensions")
    run(page)
    expect(page.get_by_text("of 102 done")).to_be_visible()
    expect(page.locator(".scatterlayer .point").first).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(headline(page)).to_contain_text("of 6 dimensions")


def test_the_wheel_works_outside_the_checkout(page, tmp_path):
    python = [sys.executable, "-m"]
    subprocess.run([*python, "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    wheel = next(tmp_path.glob("*.whl"))
    subprocess.run([*python, "pip", "install", "--no-deps", "--target", tmp_path / "site", wheel], check=True)
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    assert (
        "Reject"
        in run_command("compare", "wine", "random_projection", "pca", "--no-confirm", cwd=tmp_path, **installed).stdout
    )
    port = free_port()
    command = [str(tmp_path / "site" / "bin" / "dr-core"), "--port", str(port), "--no-browser"]
    with serving(command, port, cwd=tmp_path, env=os.environ | installed):
        visit(page, f"http://127.0.0.1:{port}")
        expect(page.locator(".st-key-run button")).to_have_css("background-color", "rgb(23, 105, 170)")
