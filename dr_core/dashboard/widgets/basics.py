"""The top of a page, a result's first lines, and a chart.

A waking server draws these before it has loaded any numerical library, so this module imports none.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go
import streamlit as st

from dr_core.dashboard import PAGES
from dr_core.dashboard.markdown import escape_markdown, message_markdown
from dr_core.dashboard.streamlit_internals import Container

if TYPE_CHECKING:
    from dr_core.report.outline import LectureTest

PURPOSE = "Which of two dimensionality reducers is better on your data? Choose them in the settings, and press Run."
_STYLE = Path(__file__).with_name("page.css")
_SCRIPT = f'<script id="dr-script">{Path(__file__).with_name("page.js").read_text("utf-8")}</script>'
_ABOUT_LOSS = (
    "Draws 1 − score, which spreads curves that crowd near 1. Lower is then better. "
    "A score of exactly 1 lies on the dotted line marked 0. The test still uses the scores."
)


def page_top(title: str, queries: Mapping[str, dict[str, str]]) -> dict[str, Container]:
    """Sets the page's title and style, and gives the place of the link to each page."""
    st.set_page_config(page_title=f"{title} · dr-core", layout="wide")
    st.html(_STYLE)
    st.html(_SCRIPT, unsafe_allow_javascript=True)
    with st.container(horizontal=True, vertical_alignment="center", key="navigation"):
        st.markdown("**dr-core**", width="content")
        return {label: st.page_link(PAGES[label], label=label, query_params=queries.get(label)) for label in PAGES}


def headline(text: str, caveat: str = "") -> None:
    with st.container(key="verdict", gap="xxsmall"):
        st.header(message_markdown(text), anchor=False)
        if caveat:
            st.markdown(message_markdown(caveat))


def compared(line: str, is_recorded: bool = False, is_stale: bool = False, button: str = "Run") -> None:
    reminder = f" · :orange[**The settings have changed since: press {button}.**]" if is_stale else ""
    st.caption(escape_markdown(f"{line} · recorded run" if is_recorded else line) + reminder)


def lecture_test(test: LectureTest | None) -> None:
    with st.container(gap="xxsmall"):
        if not test:
            return
        title, null, alternative = map(escape_markdown, (test.title, test.null, test.alternative))
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            st.markdown(f"**{title}**  \n**H₀:** {null}.  \n**H₁:** {alternative}.", width="content")
            st.metric("Statistic W", test.statistic, help="The signed sum of the ranks of B − A.", width="content")
            st.metric("p-value", test.p_value, help="Of the Wilcoxon signed-rank test.", width="content")
            st.metric(f"Decision at α = {test.alpha:g}", test.decision, width="content")
        if test.remark:
            st.markdown(escape_markdown(test.remark))


def chart(
    figure: go.Figure, key: str, description: str, tools: tuple[str, ...] = (), is_clickable: bool = False
) -> list[dict[str, Any]]:
    """Gives the points that were clicked, if the chart is clickable. ``tools`` are further buttons for its toolbar."""
    # The toolbar's camera saves any chart as a PNG, at print resolution.
    config = {
        "displaylogo": False,
        "modeBarButtons": [[*tools, "toImage", "resetScale2d"]],
        "toImageButtonOptions": {"scale": 3},
    }
    common: dict[str, Any] = {"key": f"chart:{key}", "config": config, "alt": description}
    if is_clickable:
        return st.plotly_chart(figure, on_select="rerun", selection_mode="points", **common)["selection"]["points"]
    st.plotly_chart(figure, **common)
    return []


def ask_scale(**keywords: Any) -> bool:
    return st.toggle("Loss on a log scale", help=_ABOUT_LOSS, **keywords)


def ask_scale_and_invite_click(**keywords: Any) -> bool:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        is_loss = ask_scale(**keywords)
        st.caption("Click a dimension to inspect both embeddings there.", width="content")
    return is_loss


def clickable_curves(curves: go.Figure | dict[str, Any], about: str, n_clicks: int = 0) -> list[dict[str, Any]]:
    """Each click gives the chart a new key. Otherwise Back would find the point still selected, and go forward."""
    figure = go.Figure(curves)  # this sorts its keys, so the browser knows a recorded chart and a new one as the same
    # Plotly selects only markers, and only on the nearest curve. So a curve without markers gets invisible ones.
    figure.update_traces(selector={"mode": "lines"}, mode="lines+markers", marker_color="rgba(0, 0, 0, 0)")
    return chart(figure, f"curves {n_clicks}", about, is_clickable=True)
