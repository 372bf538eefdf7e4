"""Text in figures stays whole, and curves can be told apart."""

import html
from itertools import combinations

import numpy as np
import pytest

from dr_core.examples.recordings import recorded
from dr_core.reducers.table import COMMON_REDUCERS, REDUCERS
from dr_core.report.documents import main_figures
from dr_core.report.figures.charts import Chart, Line, painted
from dr_core.report.figures.style import MARKERS, looks, wrapped

SENTENCE = "Kernel PCA (" + ", ".join(f"setting_{number}=12345" for number in range(9)) + ")"


def chart_of(names, **titles):
    lines = [
        Line(name=name, x=[2, 3, 4], y=np.array([0.1, 0.2, 0.4]) * (number + 1), look=look)
        for number, (name, look) in enumerate(zip(names, looks(names), strict=True))
    ]
    return Chart(series=lines, dims=[2, 3, 4], height=280, **{"y_title": "Score"} | titles)


CASES = {
    "the false alarm": lambda: main_figures(recorded("false_alarm")),
    "long names": lambda: [chart_of([SENTENCE, "W" * 200, "_private $x$"])] * 2,
    "wide names in two columns": lambda: [chart_of(["W" * 28, "M" * 28])],
    "long titles": lambda: [chart_of(["a", "b"], y_title=SENTENCE * 2, x_title="W" * 150), chart_of(["a"])],
    "every reducer": lambda: [chart_of([entry.label for entry in REDUCERS.values()])],
}


@pytest.mark.parametrize("case", CASES)
def test_legends_and_titles_lie_within_the_image_and_cover_nothing(case):
    charts = CASES[case]()
    with painted(charts) as canvas:
        canvas.draw_without_rendering()
        parts = [part for axes in canvas.axes for part in (axes, axes.get_legend(), axes.xaxis.label, axes.yaxis.label)]
        boxes = [part.get_window_extent() for part in parts]
    assert all(canvas.bbox.contains(*box.min) and canvas.bbox.contains(*box.max) for box in boxes)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    for axes, chart in zip(canvas.axes, charts, strict=True):
        assert axes.bbox.width > 4 * canvas.dpi
        assert axes.bbox.height > 1.5 * canvas.dpi
        shown = ["".join(text.get_text().split()) for text in axes.get_legend().get_texts()]
        assert shown == ["".join(series.name.split()) for series in chart.series]


def test_wrapping_loses_nothing_and_adds_no_markup():
    name = "<b>R&D</b> $5 " * 6 + "end"
    lines = wrapped(name).split("<br>")
    assert len(lines) > 1
    assert not any("<" in line or "$" in line for line in lines)
    assert " ".join(map(html.unescape, lines)) == name


def test_each_common_reducer_has_a_marker_to_itself_in_any_company():
    keys = list(dict.fromkeys([*COMMON_REDUCERS, *recorded("ranking").curves[0].request.reducers]))
    alone = [looks([key])[0][:2] for key in keys]
    assert len({marker for _, marker in alone}) == len(keys)
    assert [look[:2] for look in looks(keys)] == alone


def test_no_two_curves_share_a_marker_while_there_are_enough():
    random = np.random.default_rng(0)
    for _ in range(50):
        keys = random.choice([*REDUCERS, "mine", "pca:whiten=true"], len(MARKERS)).tolist()
        assert len({look.marker for look in looks(keys)}) == len(keys)
