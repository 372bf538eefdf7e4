from playwright.sync_api import expect

from tests.browser.actions import enter, headline, run, select, visit, wait_until_idle


def test_the_verdict_comes_by_itself_and_follows_the_margin(page, site):
    visit(page, f"{site}/?v=2&data=wine&a=random_projection&b=pca&measure=trustworthiness&dims=2:8")
    expect(headline(page)).to_contain_text("PCA is better than Random projection")
    page.get_by_text("More options").click()
    enter(page, "Margin", 0.5)
    expect(headline(page)).to_contain_text("practically equal")
    expect(page.get_by_text("The test differs from the verdict")).to_be_visible()
    page.get_by_text("Open an example or a saved result").click()
    page.get_by_role("button", name="A crossover").click()
    expect(headline(page)).to_contain_text("Laplacian eigenmaps is better at d = 2")


def test_the_rank_page(page, site):
    visit(page, f"{site}/rank")
    expect(page.get_by_text("Friedman χ²")).to_have_count(0)
    enter(page, "Dimensions", "2:4")
    select(page, "Data sets", "Wine")
    page.keyboard.press("Escape")
    wait_until_idle(page)
    expect(page.get_by_text("no pair can differ")).to_be_visible()
    run(page)
    expect(headline(page)).to_contain_text("over 2 data sets")
    expect(page.locator(".dr-table").first.locator("tbody tr").last).to_contain_text("Random projection")
