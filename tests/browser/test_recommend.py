import numpy as np
import pandas as pd
from playwright.sync_api import expect

import dr_core
from tests.browser.actions import enter, headline, run, select, wait_until_idle


def test_from_an_upload_to_a_downloaded_embedding_and_on_to_compare(page, site, tmp_path):
    values = np.random.default_rng(0).normal(size=(120, 3)) @ np.random.default_rng(1).normal(size=(3, 16))
    table = pd.DataFrame(values, pd.Index([f"item-{row}" for row in range(120)], name="id")).add_prefix("m")
    table.to_csv(path := tmp_path / "items.csv")
    expected = dr_core.recommend(path, "search", quality=0.8)

    page.goto(f"{site}/recommend")
    select(page, "Data set", "Your own file")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("120 rows, 16 features")).to_be_visible()
    page.get_by_text("Search", exact=True).click()
    enter(page, "Quality", 0.8)
    run(page)
    expect(headline(page)).to_contain_text(f"its neighbour recall is {expected.score:.3f}")
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    wait_until_idle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Embedding (CSV)").click()
    embedding = pd.read_csv(download.value.path(), index_col="id")
    assert list(embedding.index) == list(table.index)
    np.testing.assert_allclose(embedding, expected.embedding, atol=1e-8)

    page.get_by_role("button", name="Compare with the runner-up").click()
    expect(page).to_have_title("Compare · dr-core")
    expect(page.get_by_test_id("stCaptionContainer").filter(has_text="120 rows").first).to_be_visible()
    expect(page.get_by_text("The settings have changed")).to_have_count(0)
    page.go_back()
    expect(headline(page)).to_contain_text(f"its neighbour recall is {expected.score:.3f}")
