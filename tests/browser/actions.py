"""What a viewer does on a page."""

from playwright.sync_api import expect


def wait_until_idle(page, delay=400):
    # A widget's change reaches the server a moment after the click.
    page.wait_for_timeout(delay)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def visit(page, url):
    page.goto(url)
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    wait_until_idle(page, delay=0)


def open_tab(page, name):
    page.locator(".st-key-navigation").get_by_role("link", name=name).click()
    expect(page).to_have_title(f"{name} · dr-core")
    wait_until_idle(page)


def select(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    wait_until_idle(page)


def enter(page, label, value):
    box = page.get_by_label(label, exact=True)
    box.fill(str(value))
    box.press("Enter")
    wait_until_idle(page)


def run(page):
    page.locator(".st-key-run button").click()


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def point(page, position):
    return page.locator(".scatterlayer .trace").first.locator(".point").nth(position)


def headline(page):
    return page.get_by_test_id("stMain").locator("h2").first


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue").first
