from playwright.sync_api import expect

from tests.browser.actions import centre, headline, metric, point, visit, wait_until_idle

PROJECTOR = {"width": 1280, "height": 800}


def press_run_slowly(page):
    """The button is held for long enough that the page answers the loss of focus before the release."""
    page.mouse.move(*centre(page.locator(".st-key-run button")))
    page.mouse.down()
    wait_until_idle(page)
    page.mouse.up()


def test_the_result_fits_and_a_click_on_it_leads_to_inspect_and_back(page, site):
    page.set_viewport_size(PROJECTOR)
    visit(page, site)
    for part in (headline(page), metric(page, "p-value")):
        expect(part).to_be_in_viewport(ratio=1)
    expect(point(page, 2)).to_be_in_viewport()
    for position, dim in [(2, 6), (2, 6)]:
        page.mouse.move(*centre(point(page, position)), steps=3)
        expect(page.locator(".hoverlayer .legend")).to_be_visible()
        page.mouse.click(*centre(point(page, position)))
        page.wait_for_url(f"**/embeddings?*view.d={dim}*")
        page.go_back()
        expect(page.get_by_text("Click a dimension")).to_be_visible()
        wait_until_idle(page)
        assert "embeddings" not in page.url


def test_the_first_click_on_run_counts(page, site):
    page.set_viewport_size(PROJECTOR)
    visit(page, f"{site}/rank?v=2&data=wine&reducers=pca;truncated_svd;random_projection&measure=recall&dims=2:5")
    page.get_by_label("Dimensions", exact=True).fill("2:4")
    press_run_slowly(page)
    page.wait_for_url("**dims=2*4&**")
    page.get_by_role("combobox", name="Data sets").click()
    page.get_by_role("option", name="Breast cancer").click()
    wait_until_idle(page)
    expect(page.get_by_text("no pair can differ")).to_be_visible()
    press_run_slowly(page)
    expect(headline(page)).to_contain_text("over 2 data sets")
    expect(page.locator(".dr-table").first.locator("tbody tr").last).to_contain_text("Random projection")
    last_control = page.get_by_text("More options")
    before = centre(last_control)
    page.get_by_role("combobox", name="Reducers").focus()
    assert centre(last_control) == before

    visit(page, f"{site}/?v=2&data=wine&a=pca&b=random_projection&measure=recall&dims=2:6")
    page.get_by_label("To d", exact=True).fill("4")  # so few bring up a warning
    press_run_slowly(page)
    page.wait_for_url("**dims=2*4&**")
