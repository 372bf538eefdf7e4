from playwright.sync_api import expect

from tests.browser.actions import metric, visit, wait_until_idle


def choose(page, text):
    page.get_by_text(text, exact=True).first.click()
    wait_until_idle(page)


def test_an_edited_score_moves_the_statistic_and_outlives_another_lesson(page, site):
    visit(page, f"{site}/learn")
    choose(page, "A table to edit")
    expect(metric(page, "Statistic W")).to_have_text("19")
    # The table is a canvas, so its first cell has a place and no role.
    page.locator(".dvn-scroller").dblclick(position={"x": 100, "y": 52}, delay=100)
    cell = page.locator("#portal input")
    cell.fill("0.99")
    cell.press("Enter")
    # The largest difference, of rank 6, changes its sign.
    expect(metric(page, "Statistic W")).to_have_text("7")
    choose(page, "A method against itself")
    expect(page.get_by_text("Count the false alarms")).to_be_visible()
    choose(page, "The method")
    expect(metric(page, "Statistic W")).to_have_text("7")
