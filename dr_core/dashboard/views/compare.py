"""The Compare page: the verdict on two reducers, the lecture's test and the curves."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dr_core.dashboard.session import rush
from dr_core.dashboard.session.viewer import CompareState, current_viewer, viewer_of_session
from dr_core.dashboard.widgets import compare_form, confirmation, outline, run_status, sharing
from dr_core.dashboard.widgets.frame import errors_shown, page
from dr_core.report.outline import Outline, outline_of

_PURPOSE = "Which of two dimensionality reducers is better on your data? Choose them in the settings, and press Run."


def show() -> None:
    with page("Compare"):
        state = viewer_of_session().compare
        is_arrival, was_running = state.arrived is not None, state.run.job is not None
        viewer = current_viewer()
        run_status.follow_link(state)
        st.markdown(_PURPOSE)
        preview_area, run_area, first_line, status, test_area = (st.container() for _ in range(5))
        if is_arrival and state.run.job:
            with run_area:
                rush.hold_page_for(state.run.job)
                state.collect()
        # A new result's first lines are sent before the form, which takes far longer to draw.
        early = _expected_outline(state) if (is_arrival or was_running) and state.has_result_on_screen else None
        if early:
            _draw_first_lines(early, first_line, test_area)
            rush.let_short_runs_pass()
        with st.sidebar:
            settings, plans, is_run_pressed = compare_form.ask(state, preview_area)
            sharing.opening_section(viewer)
        with run_area, errors_shown():
            if is_run_pressed and plans:
                state.start(settings, plans)
            state.collect()
        state.retest(settings)
        state.follow_splits(plans)
        if not state.has_result_on_screen:
            if early:
                st.rerun()
            run_status.show_pending_run(state)
            return
        with status:
            compared_line = st.container()
            found = confirmation.follow_up(state)
        if not early:
            _draw_first_lines(found, first_line, test_area)
        elif (early.verdict, early.lecture) != (found.verdict, found.lecture):
            st.rerun()  # the form was changed just as the run ended, or the confirmation did not have to be waited for
        with compared_line:
            outline.compared(found.compared, state.is_example, state.is_stale(plans))
        outline.body(found, state.result)
        sharing.share_section(state.result)


def _expected_outline(state: CompareState) -> Outline:
    return confirmation.while_checking(state.result) if state.result.splits_wanted else outline_of(state.result)


def _draw_first_lines(found: Outline, first_line: DeltaGenerator, test_area: DeltaGenerator) -> None:
    with first_line:
        outline.headline(found.headline, found.caveat)
    with test_area:
        outline.lecture_test(found.lecture)
