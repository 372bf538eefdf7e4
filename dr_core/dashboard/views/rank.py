"""Three or more reducers, on one or more data sets and measures."""

import streamlit as st

from dr_core.dashboard.session.viewer import RankState, current_viewer
from dr_core.dashboard.widgets import confirmation, outline, rank_form, run_status
from dr_core.dashboard.widgets.frame import errors_shown, page
from dr_core.report.tables import to_csv
from dr_core.writing import to_json


def show() -> None:
    with page("Rank"):
        state = current_viewer().rank
        run_status.follow_link(state)
        with st.sidebar:
            settings, plans, is_run_pressed = rank_form.ask(state)
        with st.container(), errors_shown():
            if is_run_pressed:
                state.start(settings, plans)
            state.collect()
        state.retest(settings)
        state.follow_splits(plans)
        if state.has_result_on_screen:
            _draw_result(state, is_stale=state.is_stale(plans))
        else:
            run_status.show_pending_run(state)


def _draw_result(state: RankState, is_stale: bool) -> None:
    first_lines = st.container()
    with st.container():
        found = confirmation.follow_up(state)
    with first_lines:
        outline.headline(found.headline, found.caveat)
        outline.compared(found.compared, state.is_example, is_stale)
    ranking = state.result
    outline.body(found, ranking)
    with st.container(horizontal=True):
        st.download_button("Scores (CSV)", to_csv(ranking.scores), "scores.csv", on_click="ignore")
        st.download_button("Saved result (JSON)", to_json(ranking.to_dict()), "ranking.json", on_click="ignore")
