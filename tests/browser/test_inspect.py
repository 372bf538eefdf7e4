import numpy as np
from playwright.sync_api import expect
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from dr_core.engine.diagnostics import diagnose
from dr_core.engine.planning import plan_for
from tests.browser.actions import enter, open_tab, run, select, visit

K = 12
PLOTS = "[...document.querySelectorAll('.st-key-linked-plots .js-plotly-plot')]"
LIT = f"{PLOTS}.map(plot => plot.data.flatMap(trace => (trace.selectedpoints ?? []).map(at => trace.customdata[at])))"


def lit_on_both_sides(page, count):
    # Both sides are read in the moment that they are lit, because a redrawn plot is unlit for an instant.
    both = f"{LIT}.filter(points => points.length === {count})"
    a, b = map(sorted, page.wait_for_function(f"{both}.length === 2 && {both}").json_value())
    assert a == b
    return a


def listed(page, title):
    return page.locator(".dr-row section").filter(has=page.get_by_role("heading", name=title)).locator(".dr-card")


def rows_of(cards):
    return [int(row) for row in cards.evaluate_all("cards => cards.map(card => card.dataset.row)")]


def test_selections_light_up_both_sides_and_a_digit_shows_its_neighbours(page, site):
    X, digits = load_digits(return_X_y=True)
    visit(page, f"{site}/embeddings")
    plot = page.locator(".js-plotly-plot").last
    plot.locator(".legendtoggle").nth(3).click()
    assert lit_on_both_sides(page, (digits == 3).sum()) == np.flatnonzero(digits == 3).tolist()
    page.get_by_role("button", name="Clear the selection").click()
    lit_on_both_sides(page, 0)

    box = plot.bounding_box()
    page.mouse.move(box["x"] + 250, box["y"] + 150)
    page.mouse.down()
    for x, y in ((400, 150), (400, 300), (250, 300)):
        page.mouse.move(box["x"] + x, box["y"] + y)
    page.mouse.up()
    count = int(page.get_by_text("are selected").inner_text().split()[0])
    lassoed = lit_on_both_sides(page, count)
    assert 0 < len(lassoed) < len(X)
    page.reload()
    assert lit_on_both_sides(page, count) == lassoed
    page.get_by_role("button", name="Clear the selection").click()
    lit_on_both_sides(page, 0)

    plot.locator(".scatterlayer .point").first.click(force=True)
    expect(listed(page, "Nearest in the data").locator("img")).to_have_count(K)
    row = int(page.locator(".dr-row h3").inner_text().split()[1]) - 1
    assert digits[row] == 0
    true, distances = rows_of(listed(page, "Nearest in the data")), cdist(X[[row]], X)[0]
    np.testing.assert_allclose(distances[true], np.sort(distances)[1 : K + 1])
    for number, side in enumerate("AB"):
        cards = listed(page, f"Nearest in {side}")
        fates = ["kept" if other in true else "false" for other in rows_of(cards)]
        expect(cards).to_contain_text(fates)
        n_marked = f"{PLOTS}[{number}].data.find(trace => trace.meta === 'lost').x.length"
        page.wait_for_function(f"{n_marked} === {fates.count('false')}")
    listed(page, "Nearest in the data").first.press("Enter")
    expect(page.locator(".dr-row h3")).to_have_text(f"Row {true[0] + 1}")


def test_the_open_row_stays_the_same_row_when_other_rows_are_held_out(page, site):
    plan = plan_for("wine", ["pca", "random_projection"], "q_nx", [2, 3], holdout=0.25)
    number = diagnose(plan, 2).data.ids[30]
    visit(page, f"{site}/embeddings?v=2&data=wine&a=pca&b=random_projection&measure=q_nx&dims=2:3")
    enter(page, "Open a row by its ID", number)
    expect(page.locator(".dr-row h3")).to_have_text(f"Row {number}")
    open_tab(page, "Compare")
    page.get_by_text("More options").click()
    select(page, "Held-out rows", "A share of the rows")
    run(page)
    page.wait_for_url("**holdout=0.25**")
    open_tab(page, "Inspect")
    expect(page.get_by_text("These are the held-out rows")).to_be_visible()
    expect(page.locator(".dr-row h3")).to_have_text(f"Row {number}")
