"""Taking a result away, and opening one."""

from dataclasses import replace
from urllib.parse import urlencode

import streamlit as st

from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.session import address
from dr_core.dashboard.session.viewer import SavedTest, Viewer
from dr_core.dashboard.widgets import uploads
from dr_core.dashboard.widgets.frame import errors_shown, folded
from dr_core.examples.recordings import EXAMPLES, RECORDINGS, recorded
from dr_core.report.code import command_line, python_code
from dr_core.report.documents import html_report, latex_table, main_figures
from dr_core.report.figures.charts import render
from dr_core.report.methods import methods_paragraph
from dr_core.report.tables import score_table, to_csv
from dr_core.results.comparison import Comparison
from dr_core.results.links import link_to
from dr_core.results.opening import read_any_result
from dr_core.results.own_scores import OwnScores
from dr_core.writing import to_json


def _downloads(result: Comparison) -> None:
    """The files are made before any click. Streamlit loses a made-on-click file if the click meets a rerun."""
    saved = to_json(result.to_dict())
    if st.session_state.get("downloads", (None,))[0] != saved:
        st.session_state["downloads"] = (saved, _files(result, saved))
    with st.container(horizontal=True):
        for label, (name, content) in st.session_state["downloads"][1].items():
            st.download_button(label, content, name, key=f"download:{name}", on_click="ignore")


def _files(result: Comparison, saved: str) -> dict[str, tuple[str, str | bytes]]:
    return {
        "Scores (CSV)": ("scores.csv", to_csv(score_table(result))),
        "Saved result (JSON)": ("result.json", saved),
        "Report (HTML)": ("report.html", html_report(result)),
        "Figure (SVG)": ("curves.svg", render(main_figures(result), "svg")),
        "Figure (PNG)": ("curves.png", render(main_figures(result), "png")),
    }


def share_section(result: Comparison, has_link: bool = True) -> None:
    if not (section := folded("Share and download")):
        return
    with section:
        curves = result.curves
        if len(measures := range(len(curves.request.measures))) > 1:
            labels = [escape_markdown(label) for label in curves.measure_labels]
            measure = st.radio(
                "Measure to export", measures, format_func=labels.__getitem__, key="measure to export", horizontal=True
            )
            result = replace(result, curves=curves.with_primary_measure(measure))
        buttons = st.container()  # filled last, since painting the figures takes a second
        query = link_to(result) if has_link else {}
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
            _downloads(result)


def opening_section(viewer: Viewer) -> None:
    if not (section := folded("Open an example or a saved result")):
        return
    with section, errors_shown():
        for name in EXAMPLES:
            if st.button(RECORDINGS[name].title, width="stretch"):
                viewer.compare.open(recorded(name), is_example=True)
                st.rerun()
        sent = uploads.file_picker("Saved result", "saved result")
        if sent and st.session_state.get("opened file") != sent.file_id:
            result = read_any_result(sent.getvalue(), sent.name)
            st.session_state["opened file"] = sent.file_id
            if isinstance(result, Comparison):
                viewer.compare.open(result)
                st.rerun()
            if isinstance(result, OwnScores):
                viewer.saved_test = SavedTest(sent.name, sent.file_id, result)
                address.go_to("Your scores")
            viewer.rank.open(result)
            address.go_to("Rank")
