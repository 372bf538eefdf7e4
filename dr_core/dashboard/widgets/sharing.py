"""Sharing and downloading a result and its embeddings, and opening a saved one."""

from dataclasses import replace
from urllib.parse import urlencode

import streamlit as st

from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.server.engine import Plan
from dr_core.dashboard.server.work import diagnostics_job
from dr_core.dashboard.session import address
from dr_core.dashboard.session.background import Slot
from dr_core.dashboard.session.viewer import SavedTest, Viewer, current_viewer
from dr_core.dashboard.widgets import uploads
from dr_core.dashboard.widgets.frame import errors_shown, folded
from dr_core.errors import DrCoreError
from dr_core.examples.recordings import EXAMPLES, RECORDINGS, recorded
from dr_core.report.code import command_line, python_code
from dr_core.report.documents import EXPORTS, embedding_csv, exported, latex_table
from dr_core.report.methods import methods_paragraph
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.diagnostics import Diagnostics
from dr_core.results.links import link_to
from dr_core.results.opening import read_any_result
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.results.recommendation import Recommendation
from dr_core.stats.confirmation import A_BETTER, B_BETTER
from dr_core.writing import to_json

_HOMES = {Comparison: "Compare", Recommendation: "Recommend", Ranking: "Rank", OwnScores: "Your scores"}


def plan_as_scored(curves: Curves) -> Plan:
    """The plan with the settings that tuning chose. A result saved by another release may have had others to try."""
    plan = current_viewer().compare.own_plans.plan(curves, replace(curves.request, confirm=False))
    for candidates, chosen in zip(plan.candidates, curves.chosen, strict=False):
        if chosen not in (candidate.text for candidate in candidates):
            raise DrCoreError(f"Tuning chose {chosen}, which is no candidate here. Run the comparison again.")
    return plan.with_chosen(curves.chosen)


def fitted_again(plan: Plan, dim: int) -> Diagnostics | None:
    """Both embeddings at this dimension. Until they are ready, it shows the progress or a button and gives None."""
    with st.container():
        inspection: Diagnostics | None = Slot("inspect").on_demand(diagnostics_job(plan, dim), "Fit both again")
    return inspection


def embedding_downloads(inspection: Diagnostics, result: Comparison) -> None:
    outcome = result.confirmation.outcome if result.confirmation else None
    sides = zip("AB", result.curves.reducer_names, inspection.embeddings, (A_BETTER, B_BETTER), strict=True)
    with st.container(horizontal=True):
        for letter, name, side, winning in sides:
            label = escape_markdown(f"{letter}: {name}{', the winner' if outcome == winning else ''}")
            if isinstance(side, str):
                st.warning(f"{label} has no embedding at this dimension. {escape_markdown(side)}")
            else:
                content, file = embedding_csv(inspection, side), f"embedding_{letter}_{inspection.dim}d.csv"
                st.download_button(f"{label} (CSV)", content, file, "text/csv", on_click="ignore")
    parts = " The column “part” says which were held out." if "part" in inspection.placed else ""
    st.caption(f"Each file has {len(inspection.placed):,} rows, with their coordinates as they were fitted.{parts}")


def _offer_embeddings(result: Comparison) -> None:
    """They wait for a click, because both reducers may have to be fitted again."""
    if st.toggle("Download the embeddings", key="embeddings wanted"):
        dim = st.selectbox("Dimension of the embeddings", result.curves.dims, width=220)
        with errors_shown():
            if inspection := fitted_again(plan_as_scored(result.curves), dim):
                embedding_downloads(inspection, result)


def downloads(result: Comparison | Ranking, name: str) -> None:
    """The files are made before any click. Streamlit loses a made-on-click file if the click meets a rerun."""
    saved = to_json(result.to_dict())
    if st.session_state.get("downloads", (None,))[0] != saved:
        st.session_state["downloads"] = saved, {ending: exported(result, ending) for ending in EXPORTS}
    files, labels = {".json": saved, **st.session_state["downloads"][1]}, {".json": "Saved result (JSON)", **EXPORTS}
    with st.container(horizontal=True):
        for ending, content in files.items():
            st.download_button(labels[ending], content, name + ending, key=f"download:{ending}", on_click="ignore")


def share_section(result: Comparison, is_own: bool = True) -> None:
    """Only the viewer's own comparison comes with a link and with its embeddings."""
    if not (section := folded("Share and download")):
        return
    with section:
        curves, shown_result = result.curves, result
        if len(measures := range(len(curves.request.measures))) > 1:
            labels = [escape_markdown(label) for label in curves.measure_labels]
            measure = st.radio(
                "Measure to export", measures, format_func=labels.__getitem__, key="measure to export", horizontal=True
            )
            result = replace(result, curves=curves.with_primary_measure(measure))
        buttons = st.container()  # It is filled last, because painting the figures takes a second.
        if is_own:
            with st.container():
                _offer_embeddings(shown_result)
        query = link_to(result) if is_own else {}
        texts = {
            "Link": query and f"{st.context.url or ''}?{urlencode(query, safe=':,')}",
            "Methods": methods_paragraph(result),
            "LaTeX table": latex_table(result),
            "Python": python_code(result),
            "Command line": command_line(result),
        }
        shown = {name: text for name, text in texts.items() if text}
        languages = {"LaTeX table": "latex", "Python": "python", "Command line": "bash"}
        for tab, (name, text) in zip(st.tabs(list(shown)), shown.items(), strict=True):
            tab.code(text, languages.get(name), wrap_lines=True)
        with buttons:
            downloads(result, "result")


def opening_section(viewer: Viewer, page: str) -> None:
    """Any saved result can be opened here. It is shown on the page for its kind."""
    examples = EXAMPLES if page == "Compare" else ()
    if not (section := folded("Open an example or a saved result" if examples else "Open a saved result")):
        return
    with section, errors_shown():
        for name in examples:
            if st.button(RECORDINGS[name].title, key=f"example-{name}", width="stretch"):
                viewer.compare.open(recorded(name), is_example=True)
                st.rerun()
        sent = uploads.file_picker("Saved result", "saved result")
        if sent and st.session_state.get("opened file") != sent.file_id:
            result = read_any_result(sent.getvalue(), sent.name)
            st.session_state["opened file"] = sent.file_id
            if isinstance(result, Comparison):
                viewer.compare.open(result)
            elif isinstance(result, OwnScores):
                viewer.saved_test = SavedTest(sent.name, sent.file_id, result)
            elif isinstance(result, Recommendation):
                viewer.saved_recommendation = result
            else:
                viewer.rank.open(result)
            if (home := _HOMES[type(result)]) != page:
                address.go_to(home)
            st.rerun()
