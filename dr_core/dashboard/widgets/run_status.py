"""What the pages show around a run: a link's arrival, the wait, the progress and whose result it is."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from dr_core.dashboard.markdown import escape_markdown, message_markdown
from dr_core.dashboard.server.datasets import is_heavy_to_load
from dr_core.dashboard.server.engine import Plan, plan_seconds
from dr_core.dashboard.server.limits import admit
from dr_core.dashboard.session.page_state import Origin, PageState, Status
from dr_core.dashboard.session.viewer import current_viewer
from dr_core.dashboard.widgets.charts import show_unfinished
from dr_core.dashboard.widgets.frame import errors_shown
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Source
from dr_core.options import describe_dims
from dr_core.errors import DrCoreError
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from dr_core.report.sentences import duration
from dr_core.request import OPTIONS
from dr_core.results.comparison import Comparison
from dr_core.results.settings import Settings

_WHOSE = {Origin.EXAMPLE: "The example", Origin.OWN: "Your comparison", Origin.SAVED: "A saved comparison"}


def shown_comparison() -> Comparison | None:
    """The comparison that the address names, for a page other than Compare. A caption says which it is.

    While its run is going or waiting, this shows the progress or the Run button and gives None. The page runs again
    when the run ends. Call it once per run of a page:

        if not (result := run_status.shown_comparison()):
            return
    """
    state = current_viewer().compare
    with st.container():
        _follow(state)
        state.collect()
        if not state.has_result_on_screen:
            if state.status is Status.RUNNING:
                st.info(f"Your comparison is still running: {_request_line(state.settings)}. This page will follow.")
            show_pending_run(state, with_curves=False)
            return None
        curves = state.result.curves
        about = f"{' against '.join(curves.reducer_labels)} · {curves.data.name} · {curves.measure_labels[0]}"
        st.caption(f"**{_WHOSE[state.origin]}:** {escape_markdown(about)}")
    return state.result


def follow_link(state: PageState[Any]) -> None:
    """Goes to the address that the browser has arrived at, if it is new. A bad link gets a message."""
    with st.container():
        _follow(state)
        if names := state.absent_data:
            st.info(
                f"This saved result's data, {escape_markdown(', '.join(names))}, is not here. Its scores and its test "
                "are complete. To inspect it or to run it again, upload the data and press Run."
            )


def _follow(state: PageState[Any]) -> None:
    if (query := state.arrived) is not None:
        try:
            if not state.recall(query):
                settings = state.read_link(query)
                _ask_before_loading(settings.sources)
                state.restore(settings)
        except DrCoreError as error:
            state.reset()
            state.link_error = error
    if state.link_error:
        st.error(f"This link cannot be opened, so an example is shown instead. {message_markdown(state.link_error)}")


def show_pending_run(state: PageState[Any], with_curves: bool = True) -> None:
    """Shows the progress of a run, or what a waiting one asks for, with its Run button."""
    if state.status is Status.RUNNING:
        state.run.watch(show_unfinished if with_curves else None)
        return
    settings = state.settings
    st.info(f"This link asks for {_request_line(settings)}. The run is a long one, so it starts when you press Run.")
    with errors_shown():
        plans = [admit(plan) for plan in state.plans(settings)]
        st.caption(escape_markdown(_details_line(settings, plans)))
        if st.button(f"Run (about {duration(sum(map(plan_seconds, plans)))})", key="run_link", type="primary"):
            state.start(settings, plans)
            st.rerun()


def _request_line(settings: Settings) -> str:
    """The reducers and the data, as Markdown."""
    reducers = [REDUCERS[text].label if text in REDUCERS else text for text in settings.reducers]
    data = [DATASETS[source.key].label if source.builtin else "your file" for source in settings.sources]
    names = (" against " if len(reducers) == 2 else ", ").join(reducers)
    return f"**{escape_markdown(names)}** on **{escape_markdown(', '.join(data))}**"


def _details_line(settings: Settings, plans: Sequence[Plan]) -> str:
    measures = [MEASURES[text].label if text in MEASURES else text for text in settings.measures]
    rows = f"{sum(plan.data.n_rows for plan in plans):,} rows"
    dims = describe_dims(settings.dims) if settings.dims else "each data set's usual dimensions"
    options = [f"{OPTIONS[name].label}: {OPTIONS[name].format(value)}" for name, value in settings.options.items()]
    return " · ".join([*measures, rows, dims, *options])


def _ask_before_loading(sources: Sequence[Source]) -> None:
    """A link never starts a download by itself. The page stops here until the viewer agrees."""
    for source in filter(is_heavy_to_load, sources):
        entry, place = DATASETS[source.key], st.empty()
        with place.container():
            st.info(f"This link uses {entry.label}. {entry.summary}")
            is_wanted = st.button(f"Load {entry.label}", type="primary")
        if not is_wanted:
            st.stop()
        place.empty()
