"""A result's outline on a page. Its sentences are written in ``report/outline.py``, and only drawn here."""

from collections.abc import Iterable, Sequence

import numpy as np
import streamlit as st

from dr_core.dashboard.markdown import bullets, escape_markdown, table
from dr_core.dashboard.server.work import all_curves
from dr_core.dashboard.widgets import charts
from dr_core.dashboard.widgets.basics import chart
from dr_core.dashboard.widgets.frame import folded
from dr_core.report.figures.curves import figures_of
from dr_core.report.outline import Block, Code, Figure, Outline, Paragraph, Table
from dr_core.report.sentences import first_to_reach
from dr_core.results.comparison import Comparison
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.results.recommendation import Recommendation

Result = Comparison | Ranking | OwnScores | Recommendation
MOST_ROWS_SHOWN = 300


def body(outline: Outline, result: Result) -> None:
    """All that follows the lecture's test: the charts and tables, the notes, and the details folded away."""
    with st.container():
        blocks(outline.body, result)
    runs = all_curves(result) if isinstance(result, Comparison | Ranking) else ()
    notes(outline.notes, is_open=not runs or any(np.isnan(curves.values).any() for curves in runs))
    with st.container():
        for section in outline.details:
            if place := folded(section.title):
                with place:
                    blocks(section.blocks, result)
                    if section.name == "times" and isinstance(result, Comparison):
                        _smallest_dimension(result)


def blocks(parts: Iterable[Block], result: Result) -> None:
    for part in parts:
        match part:
            case Code(text):
                st.code(text, wrap_lines=True)
            case Paragraph(text):
                st.markdown(escape_markdown(text))
            case Table(_, frame):
                table(frame)
            case Figure("curves", description) if isinstance(result, Comparison):
                charts.show_with_way_to_inspect(result.curves, description)
            case Figure("curves", description) if isinstance(result, Ranking):
                charts.show_all(result.curves, description)
            case Figure("own scores") if isinstance(result, OwnScores) and len(result.scores) > MOST_ROWS_SHOWN:
                pass
            case Figure(name, description):
                for number, figure in enumerate(figures_of(result, name)):
                    chart(figure, f"{name} {number}", description)
                if name != "own scores":
                    st.caption(escape_markdown(description))


def notes(items: Sequence[str], is_open: bool = False) -> None:
    with st.container():
        if items:
            with st.expander(f"Notes ({len(items)})", expanded=is_open):
                bullets(items)


def _smallest_dimension(result: Comparison) -> None:
    typical = float(np.nan_to_num(result.scores.stack().median()))
    label = "How few dimensions are enough? Enter the score that you want"
    quality = st.number_input(label, 0.0, 1.0, round(typical, 2), 0.01, "%.3f", width=420)
    st.markdown(escape_markdown(first_to_reach(result, quality)))
