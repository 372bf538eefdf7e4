"""Training accuracy beside cross-validated accuracy."""

from dataclasses import replace

import streamlit as st

from dr_core.dashboard.server.work import sweep_job
from dr_core.dashboard.session import address
from dr_core.dashboard.session.background import Slot
from dr_core.dashboard.session.viewer import current_viewer
from dr_core.dashboard.views.learn.pairs import COMPARISON
from dr_core.dashboard.widgets import outline
from dr_core.dashboard.widgets.charts import chart
from dr_core.dashboard.widgets.run_status import shown_comparison
from dr_core.examples.recordings import BOTH_ACCURACIES, recorded
from dr_core.report.figures import teaching
from dr_core.report.text import compared
from dr_core.results.curves import Curves

_ACCURACIES = Slot("accuracies")
_LECTURE = "The lecture's run"


def show() -> None:
    st.header("Training accuracy flatters high dimensions", anchor=False)
    st.markdown(
        "Every added dimension gives the classifier more weights with which to memorise its training rows. Only "
        "rows that it has not seen show whether the dimension carries information. The cross-validated score "
        "uses such rows, and also standardises the features."
    )
    sources = [_LECTURE, COMPARISON]
    source = st.radio("Scores from", sources, horizontal=True, **address.widget("accuracies", _LECTURE, sources))
    if curves := recorded("lecture").curves if source == _LECTURE else _scored_both_ways():
        outline.compared(compared.line([curves]), is_recorded=source == _LECTURE)
        chart(teaching.overfitting_figure(curves), "overfitting", "Training and cross-validated accuracy by dimension")


def _scored_both_ways() -> Curves | None:
    if not (result := shown_comparison()):
        return None
    request = replace(result.curves.request, measures=BOTH_ACCURACIES, confirm=False, baselines=False, robustness=False)
    plan = current_viewer().compare.own_plans.plan(result.curves, request)
    curves: Curves | None = _ACCURACIES.on_demand(sweep_job(plan), "Score both ways")
    return curves
