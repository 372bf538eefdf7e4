import csv

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import dr_core
from tests.browser.actions import enter, headline, metric, run, select, visit, wait_until_idle

ACTIVE_TEXTS = ["**bold** $x^2$", "<b>tag</b> <a href='#'>a</a>", "=SUM(A1) :smile:", "![i](x.png) a->b www.x.org"]
RENDERED = ".katex, a[href='#'], a[href*='x.org'], img[src*='x.png'], .js-plotly-plot tspan[style*='bold']"


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)
    wait_until_idle(page)


def test_a_semicolon_file_from_upload_to_decision_stays_in_its_session(page, site):
    wine = dr_core.load_dataset("wine")
    table = pd.DataFrame(wine.X).add_prefix("m").assign(grower=wine.labels, batch=np.resize(["x", "y"], 178))
    visit(page, site)
    select(page, "Data set", "Your own file")
    upload(page, "cellar.csv", table.to_csv(sep=";", decimal=",", index=False))
    expect(page.get_by_text("178 rows, 13 features, 2 classes in batch")).to_be_visible()
    select(page, "Label column", "grower")
    expect(page.get_by_text("178 rows, 13 features, 3 classes in grower")).to_be_visible()
    select(page, "Reducer A", "Random projection")
    select(page, "Reducer B", "PCA")
    select(page, "Quality measure", "Cross-validated accuracy")
    enter(page, "To d", 6)
    run(page)
    decision = "PCA is better than Random projection in Cross-validated accuracy"
    expect(headline(page)).to_contain_text(decision)
    expect(metric(page, "Decision")).to_have_text("Reject H₀")
    wait_until_idle(page)
    page.go_back()
    expect(headline(page)).to_contain_text("Isomap is better than PCA")
    page.go_forward()
    expect(headline(page)).to_contain_text(decision)
    wait_until_idle(page)
    expect(page.get_by_text("The settings have changed")).to_have_count(0)
    expect(page.get_by_label("To d", exact=True)).to_have_value("6")
    # A reload starts a new session, as another viewer of the same address would.
    page.reload()
    expect(page.get_by_test_id("stMain")).to_contain_text("the upload is gone")
    wait_until_idle(page)
    expect(page.get_by_text("cellar.csv")).to_have_count(0)


def test_a_saved_result_runs_again_with_its_own_settings(page, site, tmp_path):
    wine = dr_core.load_dataset("wine", standardize=False)
    table = pd.DataFrame(wine.X).add_prefix("m").assign(grower=wine.labels, batch=np.resize(["x", "y"], 178))
    table.loc[::9, "m1"] = np.nan
    table.to_csv(path := tmp_path / "cellar.csv", index=False)
    data = dr_core.load_dataset(path, label="grower", missing="impute", standardize=False)
    saved = dr_core.compare(data, "truncate", "pca", "knn_error:k=3", "3:9:3", seed=2, confirm=False)
    saved.save(tmp_path / "result.json")
    visit(page, site)
    page.get_by_text("Open an example or a saved result").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "result.json")
    expect(page.get_by_text("upload the data and press Run")).to_be_visible()
    page.locator(".st-key-data input[type=file]").set_input_files(path)
    expect(page.get_by_text("178 rows, 13 features, 3 classes in grower")).to_be_attached()
    wait_until_idle(page)
    run(page)
    expect(page.get_by_text("upload the data and press Run")).to_have_count(0)
    expect(headline(page)).to_contain_text("PCA")
    expect(headline(page)).not_to_contain_text("Checking")
    wait_until_idle(page)
    page.get_by_text("Share and download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Saved result (JSON)").click()
    again = dr_core.load_result(download.value.path())
    assert again.curves.data == saved.curves.data
    pd.testing.assert_frame_equal(again.scores, saved.scores)


def test_an_upload_outlives_back_and_forward_and_its_names_stay_text(page, site):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=ACTIVE_TEXTS)
    name = "$a$ *b* <i>c.csv"
    visit(page, site)
    select(page, "Data set", "Your own file")
    upload(page, name, table.assign(label=ACTIVE_TEXTS * 10).to_csv(index=False))
    for text in ACTIVE_TEXTS:
        expect(page.get_by_role("cell", name=text, exact=True)).to_be_visible()
    run(page)
    expect(headline(page)).to_contain_text("of 3 dimensions")
    wait_until_idle(page)
    page.go_back()
    expect(headline(page)).to_contain_text("Isomap is better than PCA")
    page.go_forward()
    expect(headline(page)).to_contain_text("of 3 dimensions")
    wait_until_idle(page)
    expect(page.get_by_text("The settings have changed")).to_have_count(0)
    expect(page.get_by_test_id("stCaptionContainer").filter(has_text=name).first).to_be_visible()
    page.get_by_role("link", name="Inspect").click()
    expect(page.locator(".legendtext")).to_contain_text(sorted(ACTIVE_TEXTS))
    expect(headline(page)).to_contain_text(name)
    expect(page.locator(RENDERED)).to_have_count(0)

    page.get_by_role("link", name="Your scores").click()
    box = page.get_by_role("textbox", name="Paste scores")
    box.fill((table + np.arange(4) * 3).to_csv(index=False))
    box.blur()
    expect(headline(page)).to_contain_text(f"{ACTIVE_TEXTS[-1]} ranks first")
    expect(page.locator(".legendtext")).to_have_text(ACTIVE_TEXTS)
    expect(page.locator(RENDERED)).to_have_count(0)
    wait_until_idle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Scores (CSV)").click()
    header = next(csv.reader(download.value.path().read_text().splitlines()))
    assert header[1:] == [f"'{text}" if text.startswith("=") else text for text in ACTIVE_TEXTS]


def test_a_file_outlives_a_change_of_page_until_it_is_removed(page, site):
    visit(page, f"{site}/scores")
    upload(page, "mine.csv", "d,old,new\n" + "".join(f"{d},0.5,0.{d + 50}\n" for d in range(2, 9)))
    expect(headline(page)).to_contain_text("new scored higher")
    for link, title in (("Learn", "Three steps"), ("Your scores", "new scored higher")):
        page.get_by_role("link", name=link).click()
        expect(headline(page)).to_contain_text(title)
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(headline(page)).to_contain_text("isomap scored higher")
