"""Reload, Back and Forward show what was on screen."""

import re
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from tests.browser.actions import headline, run, select, visit, wait_until_idle

WINE = "v=2&data=wine&a=random_projection&b=pca&measure=continuity&dims=2:6"
# Too heavy for a link to start, so any progress after a reload is the first run's.
HEAVY = "v=2&data=digits&a=pca&b=tsne&measure=continuity&dims=2:3&seed=7"


def query(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def n_entries(page):
    wait_until_idle(page)
    return page.evaluate("history.length")


def open_tab(page, name):
    page.locator(".st-key-navigation").get_by_role("link", name=name).click()
    expect(page).to_have_title(f"{name} · dr-core")
    wait_until_idle(page)


def main(page):
    return page.get_by_test_id("stMain")


def test_back_and_forward_over_two_runs(page, site):
    before = page.evaluate("history.length")
    visit(page, f"{site}/?{WINE}")
    expect(headline(page)).to_contain_text("PCA is better than Random projection")
    expect(page).to_have_url(re.compile("alpha=0.05"))
    assert n_entries(page) == before + 1
    shown = [(query(page), headline(page).inner_text())]
    for label, option in (("Quality measure", "Trustworthiness"), ("Reducer B", "Isomap")):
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

    open_tab(page, "Lecture example")
    page.reload()
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    open_tab(page, "Compare")
    expect(headline(page)).to_contain_text("PCA is better than Random projection")
    assert query(page)["alpha"] == "0.01"
    assert n_entries(page) == before + 3


def test_a_reload_in_mid_run_finds_the_run_on_every_page(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site}/?{HEAVY}")
    expect(main(page)).to_contain_text("This link asks for PCA against t-SNE")
    main(page).get_by_role("button", name=re.compile(r"Run \(about")).click()
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_be_visible()
    for name in ("Inspect", "Learn", "Lecture example"):
        open_tab(page, name)
        page.reload()
        expect(cancel).to_be_visible()
        expect(main(page)).to_contain_text("still going" if name == "Lecture example" else "still running")
    cancel.click()
    expect(cancel).to_have_count(0)
