import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from dr_core import Comparison, DrCoreError, Ranking
from dr_core.report.documents import EXPORTS, exported, main_figures
from tests.made_up_results import build_curves, with_names

STARTS = {".csv": b"d", ".tex": b"\\begin", ".html": b"<!doc", ".svg": b"<?xml", ".png": b"\x89PNG", ".pdf": b"%PDF"}
SCORES = np.array([[0.9, 0.8, 0.7], [0.6, 0.6, 0.9], [0.5, np.nan, 0.4], [0.9, 0.1, 0.5]])
HOSTILE = "=1+1 <script> & 5% $x_1$"


def curves_of(scores, name="Wine"):
    return with_names(build_curves(np.tile(scores, (3, 1)).T, name=name), (HOSTILE, "B", "C")[: len(scores)])


def ranking():
    return Ranking(tuple(curves_of(row, name) for row, name in zip(SCORES, ("*a", "@b", "c", "d"), strict=True)))


@pytest.mark.parametrize("ending", EXPORTS)
def test_the_ending_chooses_the_format(tmp_path, ending):
    ranking().export(path := tmp_path / f"result{ending.upper()}")
    assert path.read_bytes().startswith(STARTS[ending])
    assert b"<script" not in path.read_bytes() or ending == ".csv"


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(DrCoreError, match=r"\.csv, \.tex"):
        Comparison(curves_of([0.5, 0.6])).export(tmp_path / "result.docx")
    assert not list(tmp_path.iterdir())


def test_a_rankings_table_has_data_sets_by_methods_with_ranks():
    table = pd.read_csv(io.BytesIO(exported(ranking(), ".csv")), index_col=0)
    assert table.index.tolist() == ["*a", "'@b", "c", "d"]
    assert table.columns[[0, 3]].tolist() == [f"'{HOSTILE}", f"'{HOSTILE} rank"]
    assert_allclose(table.iloc[[0, 1, 3], :3], SCORES[[0, 1, 3]])
    assert_allclose(table.iloc[:, 3:], rankdata(-SCORES, axis=1))
    assert_allclose(sorted(table.iloc[:, 3:].mean()), ranking().test.mean_ranks)
    latex = exported(ranking(), ".tex").decode()
    assert r"Data set & =1+1 \textless{}script\textgreater{} \& 5\% \$x\_1\$ & B & C \\" in latex
    assert r"{*}a & 0.9000 (1) & 0.8000 (2) & 0.7000 (3) \\" in latex
    assert r"c & -- & -- & -- \\" in latex
    assert r"Mean rank & 1.50 & 2.50 & 2.00 \\" in latex


def test_a_rankings_figure_is_the_diagram_only_for_several_data_sets():
    (diagram,), (curves,) = main_figures(ranking()), main_figures(Ranking((curves_of(SCORES[0]),)))
    dots = {line.name: (line.x[0], diagram.rows[int(line.y[0])]) for line in diagram.series if len(line.x) == 1}
    assert dots == {HOSTILE: (1.5, f"{HOSTILE}: 1.50"), "C": (2, "C: 2.00"), "B": (2.5, "B: 2.50")}
    assert_allclose([line.y[0] for line in curves.series], SCORES[0])


def test_a_rankings_report_has_the_methods_paragraph():
    assert "Friedman 1937" in exported(ranking(), ".html").decode()
