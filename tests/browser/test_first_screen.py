from playwright.sync_api import expect

from tests.browser.actions import headline, metric, visit, wait_until_idle

PROJECTOR = {"width": 1280, "height": 800}


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def point(page, position):
    return page.locator(".scatterlayer .trace").first.locator(".point").nth(position)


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
    for position, dim in [(2, 6), (2, 6), (4, 10)]:
        page.mouse.move(*centre(point(page, position)), steps=3)
        expect(page.locator(".hoverlayer .legend")).to_be_visible()
        page.mouse.click(*centre(point(page, position)))
        page.wait_for_url(f"**/embeddings?*view.d={dim}*")
        page.go_back()
        expect(page.get_by_text("Click a dimension")).to_be_visible()
        wait_until_idle(page)
        assert "embeddings" not in page.url


def test_a_swipe_over_the_curves_stays_and_a_tap_leads_to_inspect(browser, site):
    with browser.new_context(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        visit(page, site)
        point(page, 2).scroll_into_view_if_needed()
        (x, y), touch = centre(point(page, 2)), context.new_cdp_session(page)
        touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
        for step in range(1, 6):
            touch.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [{"x": x, "y": y - 20 * step}]})
        page.wait_for_timeout(300)  # a finger that has come to rest does not fling the page
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        wait_until_idle(page)
        assert "embeddings" not in page.url
        assert centre(point(page, 2))[1] < y - 40
        page.touchscreen.tap(*centre(point(page, 4)))
        page.wait_for_url("**/embeddings?*view.d=10*")


def test_the_first_click_on_run_counts(page, site):
    page.set_viewport_size(PROJECTOR)
    visit(page, f"{site}/rank?v=2&data=wine&reducers=pca;truncate;random_projection&measure=recall&dims=2:9")
    page.get_by_label("Dimensions", exact=True).fill("2:4")
    press_run_slowly(page)
    page.wait_for_url("**dims=2*4&**")
    page.get_by_role("combobox", name="Data sets").click()
    page.get_by_role("option", name="Handwritten digits").click()
    wait_until_idle(page)
    press_run_slowly(page)
    expect(headline(page)).to_contain_text("over 2 data sets")
    last_control = page.get_by_text("More options")
    before = centre(last_control)
    page.get_by_role("combobox", name="Reducers").focus()
    assert centre(last_control) == before

    visit(page, f"{site}/?v=2&data=wine&a=pca&b=random_projection&measure=recall&dims=2:9")
    page.get_by_label("To d", exact=True).fill("4")  # so few bring up a warning
    press_run_slowly(page)
    page.wait_for_url("**dims=2*4&**")
