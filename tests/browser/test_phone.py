"""Charts and navigation on a touch screen, and what a keyboard or a screen reader meets."""

from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.browser.actions import centre, headline, point, visit, wait_until_idle

AXES = "plot => JSON.stringify([plot._fullLayout.xaxis.range, plot._fullLayout.yaxis.range])"
LONG_NAMES = ["a fine-tuned sentence encoder with whitening, cut to its first 128 columns", "WWW MMM " * 6 + "END"]


@pytest.fixture
def phone(browser):
    context = browser.new_context(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True)
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()


def swipe_down(page, x, y):
    touch = page.context.new_cdp_session(page)
    touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
    for step in range(1, 9):
        finger = {"x": x + 3 * step, "y": y + 15 * step}
        touch.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [finger]})
    page.wait_for_timeout(300)  # a finger that has come to rest does not fling the page
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def assert_a_swipe_only_scrolls(phone, start):
    plot, main = phone.locator(".js-plotly-plot").first, phone.get_by_test_id("stMain")
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    axes, top, address = plot.evaluate(AXES), main.evaluate("main => main.scrollTop"), phone.url
    swipe_down(phone, *centre(start))
    wait_until_idle(phone)
    assert main.evaluate("main => main.scrollTop") < top - 50
    assert plot.evaluate(AXES) == axes
    assert phone.url == address
    expect(plot.locator(".selectionlayer path")).to_have_count(0)


def test_a_swipe_over_a_chart_only_scrolls_the_page_and_a_tap_leads_to_inspect(phone, site):
    visit(phone, site)
    assert_a_swipe_only_scrolls(phone, point(phone, 2))
    point(phone, 4).scroll_into_view_if_needed()
    phone.touchscreen.tap(*centre(point(phone, 4)))
    phone.wait_for_url("**/embeddings?*view.d=10*")
    expect(phone.locator(".st-key-linked-plots .js-plotly-plot")).to_have_count(2)
    wait_until_idle(phone)
    assert_a_swipe_only_scrolls(phone, phone.locator(".js-plotly-plot .nsewdrag").first)


def test_run_closes_the_drawer_of_settings(phone, site):
    visit(phone, f"{site}/?v=2&data=wine&a=pca&b=random_projection&measure=q_nx&dims=2:3")
    phone.get_by_test_id("stExpandSidebarButton").tap()
    phone.get_by_label("To d", exact=True).fill("4")
    phone.locator(".st-key-run button").tap()
    phone.wait_for_url("**dims=2*4&**")
    expect(phone.locator(".st-key-run button")).not_to_be_in_viewport()
    headline(phone).tap(trial=True)  # nothing lies over it


def test_long_legends_are_whole_and_clear_of_the_toolbar_and_a_tap_shows_a_score(phone, site):
    visit(phone, f"{site}/scores")
    phone.get_by_test_id("stExpandSidebarButton").tap()
    rows = [["dimension", *LONG_NAMES], *([str(dim), f"0.{dim}1", f"0.{dim}7"] for dim in range(2, 9))]
    phone.get_by_role("textbox", name="Paste scores").fill("\n".join(map("\t".join, rows)))
    phone.get_by_role("button", name="Collapse sidebar").tap()
    plot = phone.locator(".js-plotly-plot")
    expect(plot.locator(".legendtext").last).to_contain_text("END")
    wait_until_idle(phone)

    frame, toolbar = plot.bounding_box(), plot.locator(".modebar").bounding_box()
    for entry in plot.locator(".legendtext").all():
        box = entry.bounding_box()
        assert frame["x"] <= box["x"] < box["x"] + box["width"] <= frame["x"] + frame["width"]
        assert box["y"] >= toolbar["y"] + toolbar["height"]

    assert plot.locator(".nsewdrag").bounding_box()["width"] > 0.7 * frame["width"]

    plot.locator(".scatterlayer .point").nth(3).tap(force=True)
    expect(plot.locator(".hoverlayer")).to_contain_text("0.57")

    links = [link.bounding_box() for link in phone.locator(".st-key-navigation a").all()]
    assert list(Counter(round(link["y"]) for link in links).values()) == [4, 3]
    assert links[0]["y"] + links[0]["height"] < links[4]["y"]


def test_buttons_have_names_of_their_own_and_focus_has_a_mark_of_its_own(page, site):
    visit(page, site)
    expect(page.get_by_role("button", name="Settings: Reducer B")).to_be_visible()
    expect(page.get_by_role("button", name="Reset axes", exact=True)).to_have_count(0)
    tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    names = Counter(node["name"]["value"] for node in tree if not node["ignored"] and node["role"]["value"] == "button")
    assert [name for name, count in names.items() if count > 1 or not name] == []

    current, following = page.locator(".st-key-navigation a").all()[:2]
    expect(current).to_have_attribute("aria-current", "page")
    current.focus()
    page.keyboard.press("Tab")
    expect(following).to_be_focused()
    expect(following).to_have_css("outline-style", "solid")
    expect(following).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(current).to_have_css("outline-style", "none")


def test_a_download_works_on_its_first_click_even_as_the_page_reruns(page, site):
    visit(page, site)
    page.get_by_text("Share and download").click()
    starts = {"Figure (PNG)": b"\x89PNG", "Figure (SVG)": b"<?xml"}
    for last_dim, (label, start) in enumerate(starts.items(), start=12):
        button = page.get_by_role("button", name=label)
        button.scroll_into_view_if_needed()
        wait_until_idle(page)
        # The field sends its value as the press takes its focus away, so the page reruns before the release.
        page.get_by_label("To d", exact=True).fill(str(last_dim))
        with page.expect_download() as started:
            button.click(delay=300)
        assert started.value.path().read_bytes().startswith(start)
