from playwright.sync_api import expect

from tests.browser.actions import centre, headline, metric, run, visit, wait_until_idle
from tests.support import compare_curves

LINK = "v=2&data=wine&a=isomap:n_neighbors=7&b=pca&measure=continuity:k=5&dims=2:6&seed=4&alternative=two-sided"


def download(page, label, folder):
    wait_until_idle(page)
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def test_a_link_gives_its_result_whose_report_opens_offline_and_whose_file_opens_again(page, site, browser, tmp_path):
    visit(page, f"{site}/?{LINK}")
    expected = compare_curves("wine", "isomap:n_neighbors=7", "pca", "continuity:k=5", "2:6", alternative="two-sided")
    expect(page.get_by_test_id("stCaptionContainer").filter(has_text="Isomap (n_neighbors=7)")).to_be_visible()
    expect(metric(page, "p-value")).to_have_text(f"{expected.test.p_value:.3g}")
    expect(page.get_by_label("To d", exact=True)).to_have_value("6")
    expect(page.get_by_text("The settings have changed")).to_have_count(0)
    expect(page.get_by_text("The confirmation", exact=True)).to_be_visible()
    page.get_by_text("Share and download").click()
    report, saved = download(page, "Report (HTML)", tmp_path), download(page, "Saved result (JSON)", tmp_path)

    offline, requests = browser.new_context(offline=True).new_page(), []
    offline.on("request", lambda request: requests.append(request.url))
    offline.goto(report.as_uri())
    expect(offline.locator("h1")).to_contain_text("in Continuity (k=5)")
    assert offline.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True] * 3
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    offline.close()

    page.get_by_text("Open an example or a saved result").click()
    page.get_by_role("button", name="A crossover").click()
    expect(headline(page)).to_contain_text("Laplacian eigenmaps")
    page.locator("input[type=file]").set_input_files(saved)
    expect(headline(page)).to_contain_text("in Continuity (k=5)")


def test_both_sides_are_tuned_and_the_link_opens_the_same_result(page, site):
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(page, f"{site}/?v=2&data=wine&a=isomap&b=kernel_pca&measure=continuity&dims=2:4")
    page.get_by_text("Tune both reducers").click()
    wait_until_idle(page)
    expect(page.locator(".st-key-run button")).to_be_in_viewport(ratio=1)
    run(page)
    page.get_by_text("Tuning", exact=True).click()
    choices = page.get_by_text("Tuning chose")
    expect(choices).to_contain_text("for Isomap")
    expect(choices).to_contain_text("for Kernel PCA")
    page.wait_for_url("**tune=8**")
    expect(page.get_by_role("cell", name="chosen")).to_have_count(2)

    other = page.context.new_page()
    visit(other, page.url)
    expect(metric(other, "p-value")).to_have_text(metric(page, "p-value").inner_text())
    other.get_by_text("Tuning", exact=True).click()
    expect(other.get_by_text("Tuning chose")).to_have_text(choices.text_content())
    expect(other.get_by_text("tuned settings")).to_be_visible()
    expect(other.get_by_role("checkbox", name="Tune both reducers")).to_be_checked()
    other.close()

    # The faint untuned curve has no markers to select, and a click on it must still lead to Inspect.
    plot = page.locator(".js-plotly-plot").first
    plot.scroll_into_view_if_needed()
    untuned = plot.locator('.scatterlayer .trace[style*="opacity: 0."] .point').nth(1)
    page.mouse.move(*centre(untuned), steps=3)
    expect(plot.locator(".hoverlayer .legend")).to_be_visible()
    page.mouse.click(*centre(untuned))
    page.wait_for_url("**/embeddings?*view.d=3*")
