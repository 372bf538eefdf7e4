"""Small files that expand to a great deal, each sent from a browser to a new server of 690 MB. Linux only.

It needs the ``anndata`` extra. It fails if a server passes its memory or stops answering.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import anndata
import numpy as np
import pandas as pd
from playwright.sync_api import Page, expect, sync_playwright
from scipy import sparse

from benchmarks.serving import QUIET_BROWSER, ROOT, find_browser, free_port, serving, streamlit_command
from benchmarks.timing import peak_megabytes

MEMORY_MB = 690
RNG = np.random.default_rng(0)
LONG_WORDS = [letter * 125_000 for letter in "ab"]


def sparse_embedding(path: Path) -> None:
    n_digits = 1797
    places = (np.arange(n_digits), RNG.integers(50_000, size=n_digits))
    sparse.save_npz(path, sparse.csr_matrix((RNG.random(n_digits), places), (n_digits, 50_000)))


def long_categories(path: Path) -> None:
    words = pd.Categorical.from_codes(np.arange(2000) % 2, LONG_WORDS)
    pd.DataFrame({"a": RNG.random(2000), "b": RNG.random(2000), "c": words}).to_parquet(path)


def long_nominal_values(path: Path) -> None:
    """A sparse row that leaves a nominal attribute out has its first value."""
    head = f"@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute c {{{','.join(LONG_WORDS)}}}\n@data\n"
    path.write_text(head + "".join(f"{{0 {a:.3f},1 {b:.3f}}}\n" for a, b in RNG.random((2000, 2))))


def hashed_features(path: Path) -> None:
    path.write_text("".join(f"{row % 2} 1:{row + 1} {300 + 7 * row}:2 9999999:{row + 1}\n" for row in range(200)))


def empty_matrix(path: Path) -> None:
    path.write_text("%%MatrixMarket matrix coordinate real general\n1000000 10000000 2\n1 1 1\n2 2 1\n")


def wide_obsm(path: Path) -> None:
    cells = anndata.AnnData(RNG.random((2000, 5), np.float32), obsm={"X_wide": np.zeros((2000, 13_000), np.int8)})
    cells.write_h5ad(path, compression="gzip")


def ordinary_cells(path: Path) -> None:
    n_cells, kinds = 60_000, [f"CD{number}-positive, alpha-beta memory T cell of the blood" for number in range(12)]
    obs = pd.DataFrame(
        {
            f"annotation_{number}": pd.Categorical.from_codes(RNG.integers(12, size=n_cells), kinds)
            for number in range(25)
        },
        [f"cell{row}" for row in range(n_cells)],
    )
    anndata.AnnData(RNG.poisson(2, (n_cells, 20)).astype(np.float32), obs).write_h5ad(path, compression="gzip")


class Case(NamedTuple):
    name: str
    write: Callable[[Path], None]
    is_embedding: bool = False  # of digits
    must_be_read: bool = False


CASES = [
    Case("sparse_side.npz", sparse_embedding, is_embedding=True),
    Case("long_categories.parquet", long_categories),
    Case("long_nominal_values.arff", long_nominal_values),
    Case("hashed.libsvm", hashed_features),
    Case("tall.mtx", empty_matrix),
    Case("wide_obsm.h5ad", wide_obsm),
    Case("ordinary_cells.h5ad", ordinary_cells, must_be_read=True),
]


def wait_until_idle(page: Page) -> None:
    page.wait_for_timeout(500)  # a change reaches the server a moment after the click
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def select(page: Page, label: str, option: str) -> None:
    page.get_by_role("combobox", name=label).fill(option)
    page.get_by_role("option", name=option).first.click()
    wait_until_idle(page)


def send(page: Page, case: Case, path: Path) -> str:
    """Returns what the preview says."""
    if case.is_embedding:
        select(page, "Data set", "Digits")
        select(page, "Reducer A", "Embeddings from files")
    else:
        select(page, "Data set", "Your own file")
    page.locator("input[type=file]").set_input_files(path)
    preview = page.get_by_test_id("stMain").get_by_test_id("stExpander").filter(has_text="read").first
    answer = preview.get_by_role("alert").or_(preview.locator("p", has_text="Understood")).first
    expect(answer).to_be_visible()
    wait_until_idle(page)
    return answer.inner_text()


def still_answers(page: Page) -> bool:
    has_crashed = page.get_by_test_id("stException").count()
    page.get_by_role("link", name="Your scores").click()
    try:
        expect(page.get_by_role("textbox", name="Paste scores")).to_be_visible()
    except AssertionError:
        return False
    return not has_crashed


def holds(page: Page, case: Case, folder: Path) -> bool:
    case.write(path := folder / case.name)
    port = free_port()
    environment = os.environ | {"DR_CORE_MEMORY_MB": str(MEMORY_MB), "DR_CORE_CACHE": str(folder)}
    with serving(streamlit_command(sys.executable, ROOT / "app.py", port), port, env=environment) as server:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator(".st-key-run button")).to_be_visible()
        wait_until_idle(page)
        before = peak_megabytes(server.pid)
        said = send(page, case, path)
        peak, answers = peak_megabytes(server.pid), still_answers(page)
    print(
        f"{case.name} ({path.stat().st_size / 1e3:,.1f} KB): from {before:.0f} MB to a peak of {peak:.0f} MB "
        f"(target {MEMORY_MB}); {'still answers' if answers else 'DOES NOT ANSWER'}.\n  {said[:200]}",
        flush=True,
    )
    return answers and peak < MEMORY_MB and (said.startswith("Understood") or not case.must_be_read)


def main() -> None:
    """Words on the command line pick cases by name."""
    cases = [case for case in CASES if not sys.argv[1:] or any(word in case.name for word in sys.argv[1:])]
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=[*QUIET_BROWSER, "--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 1000}, reduced_motion="reduce")
        failed = [case.name for case in cases if not holds(page, case, Path(folder))]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
