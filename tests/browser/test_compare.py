import os
import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

import dr_core
from benchmarks.serving import free_port, serving
from tests.browser.actions import enter, headline, metric, run, select, visit
from tests.support import ROOT, run_command


def test_change_the_settings_run_read_the_verdict_and_move_the_margin(page, site):
    visit(page, site)
    select(page, "Data set", "Wine")
    select(page, "Reducer A", "Random projection")
    select(page, "Reducer B", "PCA")
    select(page, "Quality measure", "Continuity")
    enter(page, "To d", 6)
    run(page)
    expect(headline(page)).to_contain_text("PCA is better than Random projection in Continuity")
    expected = dr_core.compare("wine", "random_projection", "pca", "continuity", "2:6", confirm=False)
    expect(metric(page, "Statistic W")).to_have_text(f"{expected.test.statistic:g}")
    expect(metric(page, "Decision")).to_have_text("Reject H₀")
    page.get_by_text("Share and download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Table (CSV)").click()
    pd.testing.assert_frame_equal(pd.read_csv(download.value.path(), index_col=0).iloc[:, :2], expected.scores)

    page.get_by_text("More options").click()
    enter(page, "Margin", 0.5)
    expect(headline(page)).to_contain_text("practically equal")
    expect(page.get_by_text("The test differs from the verdict").first).to_be_visible()
    page.get_by_text("Open an example or a saved result").click()
    page.get_by_role("button", name="A crossover").click()
    expect(headline(page)).to_contain_text("Laplacian eigenmaps is better at d = 2")


def test_a_run_stops_on_cancel_and_survives_a_widget_and_a_reload(page, site):
    progress, cancel = page.get_by_text("of 26 done"), page.get_by_role("button", name="Cancel")
    visit(page, site)
    before = headline(page).inner_text()
    select(page, "Data set", "SciPy docstrings")
    enter(page, "Step", 4)
    run(page)
    expect(progress).to_be_visible()
    cancel.click()
    expect(headline(page)).to_have_text(before)

    run(page)
    expect(progress).to_be_visible()
    enter(page, "Step", 5)
    expect(progress).to_be_visible()
    page.wait_for_url("**scipy_docs**")
    page.reload()
    # The run is too heavy for a link to start, so it can only have been rejoined.
    expect(progress).to_be_visible()
    expect(page.locator(".scatterlayer .point").first).to_be_visible()
    cancel.click()
    expect(cancel).to_have_count(0)


def test_the_wheel_works_outside_the_checkout_and_its_first_visitor_may_follow_a_link(page, tmp_path):
    python = [sys.executable, "-m"]
    subprocess.run([*python, "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    wheel = next(tmp_path.glob("*.whl"))
    subprocess.run(
        [*python, "pip", "install", "--no-deps", "--no-compile", "--target", tmp_path / "site", wheel], check=True
    )
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    assert (
        "Reject"
        in run_command("compare", "wine", "random_projection", "pca", "--no-confirm", cwd=tmp_path, **installed).stdout
    )
    port = free_port()
    command = [str(tmp_path / "site" / "bin" / "dr-core"), "--port", str(port), "--no-browser"]
    with serving(command, port, cwd=tmp_path, env=os.environ | installed):
        link = "rank?v=2&data=wine&reducers=pca;truncate;random_projection&measure=q_nx&dims=2:6"
        visit(page, f"http://127.0.0.1:{port}/{link}")
        expect(headline(page)).to_contain_text("PCA is better than")
        expect(page.locator(".st-key-run button")).to_have_css("background-color", "rgb(23, 105, 170)")
