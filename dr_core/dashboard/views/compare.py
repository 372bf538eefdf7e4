"""The Compare page, which gives the verdict on two reducers, and the Rank page, which orders three or more."""

from typing import Any

import streamlit as st

from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.session import background
from dr_core.dashboard.session.viewer import PageState, current_viewer, viewer_of_session
from dr_core.dashboard.widgets import basics, outline, run_status, sharing
from dr_core.dashboard.widgets.frame import errors_shown, folded, page
from dr_core.dashboard.widgets.request_form import RequestForm
from dr_core.report.outline import Outline, outline_of


def show() -> None:
    with page("Compare"):
        state = viewer_of_session().compare
        if _draw(state, "Compare"):
            sharing.share_section(state.result)


def show_ranking() -> None:
    with page("Rank"):
        state = viewer_of_session().rank
        if _draw(state, "Rank") and (section := folded("Download")):
            with section:
                sharing.downloads(state.result, "ranking")


def _draw(state: PageState[Any], title: str) -> bool:
    """Draws the form with the result or the run, and says whether there is a result."""
    is_arrival, was_running = state.arrived is not None, state.run.job is not None
    viewer = current_viewer()
    with st.container():
        run_status.follow_address(state)
    notice = st.empty()
    if not state.is_ranking:
        st.container().markdown(basics.PURPOSE)
    preview_area, run_area, first_line, status, test_area = (st.container() for _ in range(5))

    def draw_first_lines(found: Outline) -> None:
        with first_line:
            basics.headline(found.headline, found.caveat)
        with test_area:
            basics.lecture_test(found.lecture)

    # The form takes as long to draw as a short run takes to finish, so a new result's first lines are sent before it.
    early = None
    with run_area:
        if is_arrival and state.run.job:
            background.wait_for_short_run(state.run.job)
        state.collect()
    if (is_arrival or was_running) and state.has_result_on_screen:
        early = (run_status.outline_while_checking if state.result.splits_wanted else outline_of)(state.result)
        draw_first_lines(early)
        background.let_short_runs_pass()
    with st.sidebar:
        form = RequestForm(state, preview_area)
        is_run_pressed = form.ask()
        sharing.opening_section(viewer, title)
    with run_area, errors_shown():
        if is_run_pressed:
            state.start(form.settings, form.plans)
        state.collect()
    state.follow_form(form.settings, form.plans)
    if names := state.absent_data:
        notice.info(
            f"This saved result's data, {escape_markdown(', '.join(names))}, is not here. Its scores and its test are "
            "complete. To inspect it or to run it again with its own settings, upload the data and press Run."
        )
    if not state.has_result_on_screen:
        if early:
            st.rerun()
        run_status.show_pending_run(state)
        return False
    with status:
        compared_line = st.container()
        found = run_status.confirm(state)
    if not early:
        draw_first_lines(found)
    elif (early.verdict, early.lecture) != (found.verdict, found.lecture):
        st.rerun()  # the form was changed just as the run ended, or the confirmation did not have to be waited for
    with compared_line:
        basics.compared(found.compared, state.origin == "example", state.is_stale(form.plans))
    outline.body(found, state.result)
    return True
