"""Charts on a page, and the quality curves with the choice of their scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.server.engine import Progress, curves_so_far
from dr_core.dashboard.session import address
from dr_core.report import conditions
from dr_core.report.figures.curves import curves_figure, loss_figure
from dr_core.results.curves import Curves

_ABOUT_LOSS = (
    "Draws 1 − score, which spreads curves that crowd near 1. Lower is then better. "
    "A score of exactly 1 lies on the dotted line marked 0. The test still uses the scores."
)
_N_CLICKS = "clicks on the curves"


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


def show_with_way_to_inspect(curves: Curves, about: str) -> None:
    """A click on a dimension opens Inspect there."""
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        is_loss = _ask_scale()
        st.caption("Click a dimension to inspect both embeddings there.", width="content")
    # Each click gives the chart a new key. Otherwise Back would find the point still selected, and go forward again.
    n_clicks = st.session_state.get(_N_CLICKS, 0)
    # Plotly selects only markers, and only on the nearest curve. So a curve without markers gets invisible ones.
    figure = _figure(curves, 0, is_loss).update_traces(
        selector={"mode": "lines"}, mode="lines+markers", marker_color="rgba(0, 0, 0, 0)"
    )
    if points := chart(figure, f"curves {n_clicks}", about, is_clickable=True):
        st.session_state[_N_CLICKS] = n_clicks + 1
        address.go_to("Inspect", d=int(points[0]["x"]))


def show_all(all_curves: Sequence[Curves], about: str) -> None:
    """One chart for each data set and measure."""
    is_loss = _ask_scale()
    for position, curves in enumerate(all_curves):
        if len(all_curves) > 1:
            st.subheader(escape_markdown(curves.data.name), anchor=False)
        for measure in range(len(curves.measure_labels)):
            chart(_figure(curves, measure, is_loss), f"curves {position} {measure}", about)


def show_unfinished(progress: Progress) -> None:
    curves = curves_so_far(progress)
    st.caption(escape_markdown(conditions.compared_line([curves])))
    if curves.tuning and (trials := curves.tuning.trials) and np.isnan(curves.values).all():
        st.info(f"Tuning tries {len(trials)} settings first. The curves appear once the best have been fitted.")
    else:
        chart(curves_figure(curves, unfinished=True), "partial", "The quality curves so far")


def _ask_scale() -> bool:
    return st.toggle("Loss on a log scale", help=_ABOUT_LOSS, **address.widget("loss", False))


def _figure(curves: Curves, measure: int, is_loss: bool) -> go.Figure:
    return loss_figure(curves, measure) if is_loss else curves_figure(curves, measure)
