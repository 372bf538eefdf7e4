"""The lecture's three steps."""

import streamlit as st

from dr_core.dashboard.views.learn.pairs import pick_pairs
from dr_core.dashboard.widgets import outline
from dr_core.dashboard.widgets.charts import chart
from dr_core.dashboard.widgets.text import table
from dr_core.dims import describe_dims
from dr_core.report.figures.curves import curves_figure, own_scores_figure
from dr_core.report.outline import outline_of
from dr_core.report.text import sentences
from dr_core.results.own_scores import OwnScores


def show() -> None:
    st.header("Three steps from two reducers to one decision", anchor=False)
    if not (pairs := pick_pairs()):
        return
    curves = pairs.comparison.curves if pairs.comparison else None
    st.subheader("1. Choose the dimensions", anchor=False)
    dims = f": {describe_dims(curves.dims)}." if curves else ". Each row of the table is one, from d = 2 up."
    st.markdown(f"A reducer can win at one dimension and lose at another, so try several{dims}")
    st.subheader("2. Score both reducers at each", anchor=False)
    st.markdown("A quality measure gives each embedding a score from 0 to 1. Each row is a pair; each column, a curve.")
    left, right = st.columns([3, 2], gap="large")
    with right:
        scores = pairs.scores()
    with left:
        chart(curves_figure(curves) if curves else own_scores_figure(scores), "curves", "The two quality curves")
    if curves:
        with right:
            table(scores)
    st.subheader("3. Test the pairs", anchor=False)
    st.markdown("If neither reducer were better, each pair would be as likely to favour one as the other.")
    outline.lecture_test(outline_of(OwnScores(scores, alternative=pairs.alternative, alpha=pairs.alpha)).lecture)
    st.markdown(f"{sentences.SCOPE} The verdict on Compare does, and “A method against itself” shows why it is needed.")
