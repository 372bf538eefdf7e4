"""What the pages show around a run: a link's arrival, the wait, the progress and the confirmation that follows."""

from dataclasses import replace
from typing import Any

import streamlit as st

from dr_core.dashboard.markdown import escape_markdown, message_markdown
from dr_core.dashboard.server.engine import is_heavy_to_load, plans_for
from dr_core.dashboard.server.limits import admit, unasked_confirmation_seconds
from dr_core.dashboard.server.work import all_curves, confirmation_job
from dr_core.dashboard.session.viewer import PageState, ResultT, current_viewer, with_curves
from dr_core.dashboard.widgets.charts import show_unfinished
from dr_core.dashboard.widgets.frame import errors_shown
from dr_core.dashboard.widgets.request_form import run_label
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Source
from dr_core.errors import DrCoreError
from dr_core.measures.table import MEASURES
from dr_core.options import describe_dims
from dr_core.reducers.table import REDUCERS
from dr_core.report.outline import Outline, outline_of
from dr_core.request import OPTIONS
from dr_core.results.comparison import Comparison
from dr_core.results.links import Settings, read_link

_WHOSE = {"example": "The example", "own": "Your comparison", "saved": "A saved comparison"}


def shown_comparison() -> Comparison | None:
    """The comparison that the address names, for a page other than Compare. A caption says which it is.

    While its run is going or waiting, this shows the progress or the Run button and gives None.
    """
    state = current_viewer().compare
    with st.container():
        follow_address(state)
        state.collect()
        if not state.has_result_on_screen:
            if state.run.job:
                st.info(f"Your comparison is still running: {_request_line(state.settings)}. This page will follow.")
            show_pending_run(state, with_curves=False)
            return None
        curves = state.result.curves
        about = f"{' against '.join(curves.reducer_labels)} · {curves.data.name} · {curves.measure_labels[0]}"
        st.caption(f"**{_WHOSE[state.origin]}:** {escape_markdown(about)}")
    return state.result


def follow_address(state: PageState[Any]) -> None:
    """Goes to the address that the browser has arrived at, if it is new. A bad link gets a message."""
    if (query := state.arrived) is not None:
        job = state.run.job
        try:
            if not state.recall(query):
                settings = read_link(query, state.is_ranking)
                for source in filter(is_heavy_to_load, settings.sources):
                    ask_before_downloading(source)
                state.restore(settings)
        except DrCoreError as error:
            state.reset()
            state.link_error = error
        if job and job is not state.run.job:
            st.toast("Your run was stopped, because you went back or forward to another result.", duration="long")
    if state.link_error:
        st.error(f"This link cannot be opened, so an example is shown instead. {message_markdown(state.link_error)}")


def ask_before_downloading(source: Source) -> None:
    """A link never starts a download by itself. The page stops here until the viewer agrees."""
    entry, place = DATASETS[source.key], st.empty()
    with place.container():
        st.info(f"This link uses {entry.label}. {entry.summary}")
        if not st.button(f"Load {entry.label}", type="primary"):
            st.stop()
    place.empty()


def show_pending_run(state: PageState[Any], with_curves: bool = True) -> None:
    """Shows the progress of a run, or what a waiting one asks for, with its Run button."""
    if state.run.job:
        state.run.watch(show_unfinished if with_curves else None)
        return
    settings = state.settings
    st.info(f"This link asks for {_request_line(settings)}. The run is a long one, so it starts when you press Run.")
    with errors_shown():
        plans = [admit(plan) for plan in plans_for(settings)]
        details = [MEASURES[text].label if text in MEASURES else text for text in settings.measures]
        details.append(f"{sum(plan.data.n_rows for plan in plans):,} rows")
        details.append(describe_dims(settings.dims) if settings.dims else "each data set's usual dimensions")
        details += [f"{OPTIONS[name].label}: {OPTIONS[name].format(value)}" for name, value in settings.options.items()]
        st.caption(escape_markdown(" · ".join(details)))
        if st.button(run_label(plans), key="run_link", type="primary"):
            state.start(settings, plans)
            st.rerun()


def _request_line(settings: Settings) -> str:
    """The reducers and the data, as Markdown."""
    reducers = [REDUCERS[text].label if text in REDUCERS else text for text in settings.reducers]
    data = [DATASETS[source.key].label if source.builtin else "your file" for source in settings.sources]
    names = (", " if settings.is_ranking else " against ").join(reducers)
    return f"**{escape_markdown(names)}** on **{escape_markdown(', '.join(data))}**"


def confirm(state: PageState[ResultT]) -> Outline:
    """Computes the splits that the verdict still needs, and gives the outline of the result as it now stands.

    Until they are ready, it shows the progress, a button or the reason why they cannot be had.
    """
    if not state.result.splits_wanted:
        state.confirmation.cancel()
        return outline_of(state.result)
    (curves,) = all_curves(state.result)
    try:
        if curves.data.source and is_heavy_to_load(curves.data.source):
            raise DrCoreError("This result's data has to be downloaded first. Press Run to confirm it.")
        plan = state.own_plans.plan(curves, curves.request)
        if plan.halves is None:
            state.result = with_curves(state.result, replace(curves, why_unconfirmed=plan.why_unconfirmed))
            return outline_of(state.result)
        job = confirmation_job(plan, state.result)
        if found := state.confirmation.on_demand(job, "Check on new data", unasked=unasked_confirmation_seconds()):
            state.result = with_curves(state.result, found[0])
    except DrCoreError as error:
        state.confirmation.cancel()
        st.markdown(message_markdown(error))
    return outline_while_checking(state.result) if state.confirmation.job else outline_of(state.result)


def outline_while_checking(result: ResultT) -> Outline:
    """Splits that do not settle the question are left out, so the first line only describes the scores."""
    outline = outline_of(with_curves(result, replace(all_curves(result)[0], halves=None)))
    return replace(outline, headline=f"{outline.headline} Checking whether this holds on new data…", caveat="")
