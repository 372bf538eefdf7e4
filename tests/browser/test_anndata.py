import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy import sparse

import dr_core
from dr_core.report.outline import outline_of
from tests.browser.actions import headline, run, select, visit


def write_cells(path, anndata):
    """X_pca keeps the cells' structure, and X_blurred is its first two columns with noise."""
    rng = np.random.default_rng(0)
    kinds = np.resize(["B", "T", "NK"], 240)
    counts = rng.poisson(rng.gamma(1, 3, (3, 30))[np.arange(240) % 3]).astype(np.float32)
    left, values, _ = np.linalg.svd(counts - counts.mean(axis=0), full_matrices=False)
    components = (left * values)[:, :10]
    obs = pd.DataFrame(
        {"cell_type": kinds, "donor": [f"d{row // 4}" for row in range(240)]}, [f"cell{row}" for row in range(240)]
    )
    obsm = {"X_pca": components, "X_blurred": components[:, :2] + rng.normal(0, 20, (240, 2))}
    anndata.AnnData(sparse.csr_matrix(counts), obs, obsm=obsm).write_h5ad(path)


def test_an_h5ad_goes_from_upload_to_a_verdict_on_two_obsm_entries(page, site, tmp_path):
    write_cells(path := tmp_path / "cells.h5ad", pytest.importorskip("anndata"))
    visit(page, site)
    select(page, "Data set", "Your own file")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("240 rows, 30 features, 3 classes in cell_type")).to_be_visible()
    expect(page.get_by_role("checkbox", name="Normalise the counts")).to_be_checked()
    page.get_by_text("Normalise the counts", exact=True).click()
    select(page, "Reducer A", "obsm:X_blurred")
    select(page, "Reducer B", "obsm:X_pca")
    expect(page.get_by_text("tick “is nested” under it")).to_be_visible()
    page.get_by_text("B is nested").click()
    expect(page.get_by_text("Compared at d = 2")).to_be_visible()
    run(page)

    expect(headline(page)).to_contain_text("X_pca is better than X_blurred in Trustworthiness at d = 2")
    expect(page.get_by_text("these two embeddings, not the methods")).to_be_visible()
    expect(page.get_by_text("Statistic W")).to_have_count(0)
    data = dr_core.load_dataset(path, normalize=False)
    expected = dr_core.compare(data, "obsm:X_blurred", "obsm:X_pca:nested")
    expect(page.get_by_role("cell", name=f"{expected.scores.iloc[0, 1]:.4f}")).to_be_visible()
    expect(headline(page)).to_have_text(outline_of(expected).headline)
    page.get_by_role("link", name="Inspect").click()
    expect(page.locator(".js-plotly-plot")).to_have_count(2)

    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_text("Using cells.h5ad")).to_be_visible()
    expect(headline(page)).to_contain_text("X_pca is better")
    expect(page.get_by_text("The settings have changed")).to_have_count(0)
