"""Reload, Back and Forward show what was on screen."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.actions import headline, open_tab, run, select, visit, wait_until_idle
from tests.support import ROOT

WINE = "v=2&data=wine&a=random_projection&b=pca&measure=continuity&dims=2:4"
# Too heavy for a link to start, so any progress after a reload is the first run's.
HEAVY = "v=2&data=digits&a=pca&b=tsne&measure=continuity&dims=2:3&seed=7"
# Like Community Cloud, this host shows the app in a frame, and keeps the page and the query that the app reports.
HOST = """<iframe width="1240" height="960"></iframe><script>
const show = (path, query) => history.replaceState(null, "", `/${query}#${path}`);
document.querySelector("iframe").src = `SITE/${location.hash.slice(1)}${location.search}`;
addEventListener("message", ({ data }) => {
  if (data.stCommVersion !== 1) return;
  if (data.type === "SET_QUERY_PARAM") show(location.hash.slice(1), data.queryParams);
  if (data.type === "SET_CURRENT_PAGE_NAME") show(data.currentPageName, location.search);
});
</script>"""


@pytest.fixture
def host(site, tmp_path):
    (tmp_path / "index.html").write_text(HOST.replace("SITE", site))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def query(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def n_entries(page):
    wait_until_idle(page)
    return page.evaluate("history.length")


def main(page):
    return page.get_by_test_id("stMain")


def test_back_and_forward_over_two_runs(page, site):
    before = page.evaluate("history.length")
    visit(page, f"{site}/?{WINE}")
    expect(headline(page)).to_contain_text("PCA is better than Random projection")
    expect(page).to_have_url(re.compile("alpha=0.05"))
    assert n_entries(page) == before + 1
    shown = [(query(page), headline(page).inner_text())]
    for label, option in (("Quality measure", "Trustworthiness"), ("Reducer B", "Truncated SVD")):
        select(page, label, option)
        run(page)
        expect(headline(page)).to_contain_text(option)
        expect(headline(page)).not_to_contain_text("Checking")
        wait_until_idle(page)
        shown.append((query(page), headline(page).inner_text()))
    assert len({sentence for _, sentence in shown}) == 3

    for move, position in ((page.go_back, 1), (page.go_back, 0), (page.go_forward, 1), (page.go_forward, 2)):
        move()
        expect(headline(page)).to_have_text(shown[position][1])
        assert n_entries(page) == before + 3
        assert query(page) == shown[position][0]
        expect(page.get_by_text("The settings have changed")).to_have_count(0)


def test_a_reload_keeps_the_comparison_and_the_view_on_every_page(page, site):
    whose = "Your comparison: Random projection against PCA"
    visit(page, f"{site}/embeddings?{WINE}&alpha=0.01&view.d=5")
    expect(main(page)).to_contain_text(whose)
    before, inspected = n_entries(page), query(page)
    assert inspected["view.d"] == "5"
    page.reload()
    expect(main(page)).to_contain_text(whose)
    assert (n_entries(page), query(page)) == (before, inspected)

    open_tab(page, "Learn")
    page.get_by_text("The test unfolded").click()
    expect(page).to_have_url(re.compile("view.lesson"))
    page.reload()
    expect(headline(page)).to_have_text("From differences to a p-value")
    expect(main(page)).to_contain_text(whose)
    page.go_back()
    expect(headline(page)).to_contain_text("Three steps")

    open_tab(page, "Your scores")
    page.reload()
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    open_tab(page, "Compare")
    expect(headline(page)).to_contain_text("PCA is better than Random projection")
    assert query(page)["alpha"] == "0.01"
    assert n_entries(page) == before + 3


def test_the_host_of_a_frame_is_told_the_address(page, host):
    page.goto(host)
    app = page.frames[1]
    app.get_by_text("Open an example or a saved result").click()
    app.locator("input[type=file]").set_input_files(ROOT / "dr_core/examples/recorded/ranking.json")
    expect(page).to_have_url(re.compile("reducers=.*#rank"))
    wait_until_idle(app)
    assert query(page) == query(app)
    shown = headline(app).inner_text()
    page.reload()
    expect(headline(page.frame_locator("iframe"))).to_have_text(shown)
    expect(page.frame_locator("iframe").get_by_text("cannot be opened")).to_have_count(0)


def test_a_reload_in_mid_run_finds_the_run_on_every_page(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site}/?{HEAVY}")
    expect(main(page)).to_contain_text("This link asks for PCA against t-SNE")
    main(page).get_by_role("button", name=re.compile(r"Run \(about")).click()
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_be_visible()
    # Inspect and Learn show the comparison in the same way, and the lecture only carries it along.
    for name in ("Inspect", "Lecture example"):
        open_tab(page, name)
        page.reload()
        expect(cancel).to_be_visible()
        expect(main(page)).to_contain_text("still going" if name == "Lecture example" else "still running")
    cancel.click()
    expect(cancel).to_have_count(0)
