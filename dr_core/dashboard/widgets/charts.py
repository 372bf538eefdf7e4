"""The quality curves on a page, with the choice of their scale."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.server.engine import Progress, curves_so_far
from dr_core.dashboard.session import address
from dr_core.dashboard.widgets.basics import ask_scale, ask_scale_and_invite_click, chart, clickable_curves
from dr_core.report import conditions
from dr_core.report.figures.curves import curves_figure, loss_figure
from dr_core.results.curves import Curves

_N_CLICKS = "clicks on the curves"


def show_with_way_to_inspect(curves: Curves, about: str) -> None:
    """A click on a dimension opens Inspect there."""
    is_loss = ask_scale_and_invite_click(**address.widget("loss", False))
    n_clicks = st.session_state.get(_N_CLICKS, 0)
    if points := clickable_curves(_figure(curves, 0, is_loss), about, n_clicks):
        st.session_state[_N_CLICKS] = n_clicks + 1
        address.go_to("Inspect", d=int(points[0]["x"]))


def show_all(all_curves: Sequence[Curves], about: str) -> None:
    """One chart for each data set and measure."""
    is_loss = ask_scale(**address.widget("loss", False))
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


def _figure(curves: Curves, measure: int, is_loss: bool) -> go.Figure:
    return loss_figure(curves, measure) if is_loss else curves_figure(curves, measure)
