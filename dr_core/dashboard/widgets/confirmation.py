"""The confirmation on Compare and Rank: a job that follows the curves, and whose verdict replaces the first line."""

from dataclasses import replace

import streamlit as st

from dr_core.dashboard.markdown import message_markdown
from dr_core.dashboard.server.datasets import is_heavy_to_load
from dr_core.dashboard.server.engine import Plan
from dr_core.dashboard.server.limits import unasked_confirmation_seconds
from dr_core.dashboard.server.work import all_curves, confirmation_job
from dr_core.dashboard.session.page_state import PageState, ResultT, with_curves
from dr_core.errors import DrCoreError
from dr_core.report.outline import Outline, outline_of

_CHECKING = "Checking whether this holds on new data…"


def follow_up(state: PageState[ResultT]) -> Outline:
    """Computes the splits that the verdict still needs, and gives the outline of the result as it now stands.

    Until they are ready, it shows the progress, a button or the reason why they cannot be had.
    """
    if not state.result.splits_wanted:
        state.confirmation.cancel()
        return outline_of(state.result)
    (curves,) = all_curves(state.result)
    try:
        plan = _plan(state)
        if plan.halves is None:
            state.result = with_curves(state.result, replace(curves, why_unconfirmed=plan.why_unconfirmed))
            return outline_of(state.result)
        job = confirmation_job(plan, state.result)
        found = state.confirmation.on_demand(job, "Check on new data", unasked=unasked_confirmation_seconds())
    except DrCoreError as error:
        state.confirmation.cancel()
        st.markdown(message_markdown(error))
        return outline_of(state.result)
    if found:
        state.result = with_curves(state.result, found[0])
    return while_checking(state.result) if state.confirmation.job else outline_of(state.result)


def while_checking(result: ResultT) -> Outline:
    """Splits that do not settle the question are left out, so the first line only describes the scores."""
    (curves,) = all_curves(result)
    outline = outline_of(with_curves(result, replace(curves, halves=None)))
    return replace(outline, headline=f"{outline.headline} {_CHECKING}", caveat="")


def _plan(state: PageState[ResultT]) -> Plan:
    (curves,) = all_curves(state.result)
    if (source := curves.data.source) and source.builtin and is_heavy_to_load(source):
        raise DrCoreError("This result's data has to be downloaded first. Press Run to confirm it.")
    return state.own_plans.plan(curves, curves.request)
