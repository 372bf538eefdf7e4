import re

from playwright.sync_api import expect

from tests.browser.actions import metric, run, visit, wait_until_idle


def choose(page, text):
    page.get_by_text(text, exact=True).first.click()
    wait_until_idle(page)


def type_first_score(page, text):
    # The table is a canvas, so its first cell has a place and no role.
    page.locator(".dvn-scroller").dblclick(position={"x": 100, "y": 52}, delay=100)
    cell = page.locator("#portal textarea")
    cell.fill(text)
    cell.press("Enter")


def test_an_edited_score_outlives_another_lesson_back_and_a_reload(page, site):
    visit(page, f"{site}/learn?view.from=a-table-to-edit")
    expect(metric(page, "Statistic W")).to_have_text("19")
    type_first_score(page, "0,99")
    expect(page.get_by_test_id("stAlert")).to_contain_text("A in row 1 is ‘0,99’, with a decimal comma")
    type_first_score(page, "0.99")
    # The largest difference, of rank 6, changes its sign.
    expect(metric(page, "Statistic W")).to_have_text("7")
    choose(page, "A method against itself")
    expect(page.get_by_text("Count the false alarms")).to_be_visible()
    page.go_back()
    expect(metric(page, "Statistic W")).to_have_text("7")
    choose(page, "Reset")
    expect(metric(page, "Statistic W")).to_have_text("19")
    page.go_back()
    expect(metric(page, "Statistic W")).to_have_text("7")
    page.reload()
    expect(metric(page, "Statistic W")).to_have_text("7")


def test_a_reload_rejoins_the_lectures_live_run(page, site):
    visit(page, f"{site}/lecture?view.act=2&view.documents=600-scipy-docstrings-no-download-&view.tune=true")
    run(page)
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_be_visible()
    page.wait_for_url("**view.run=*")
    page.reload()
    # The run is too long to start by itself, so it can only have been rejoined.
    expect(page.get_by_text("Tuning tries")).to_be_visible()
    expect(page.get_by_text(re.compile(r"^[1-9]\d* of \d+ done"))).to_be_visible()
    expect(page.get_by_role("checkbox", name="Tune both reducers")).to_be_checked()
    cancel.click()
    expect(page.get_by_role("button", name="Run on 600 SciPy docstrings, tuned")).to_be_visible()
