"""The first screen of a server that has just started.

SciPy and scikit-learn are slow to load, and the opening example needs neither. So its recorded words and chart are
drawn first. Each stands in the place that it has on Compare, so that nothing moves when the real page takes over.
"""

import json
import threading
from importlib import import_module
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

import streamlit as st

from dr_core.dashboard.widgets import basics

_HEAD_START_SECONDS = 1.25  # for the browser to fetch and run Plotly, which the imports would slow down
_is_awake = threading.Event()


def show_example_while_loading() -> None:
    if _is_awake.is_set():
        return
    screen = json.loads(files("dr_core.examples").joinpath("recorded/first_screen.json").read_bytes())
    if st.query_params.to_dict() in ({}, screen["link"]):
        draw(screen)
        _is_awake.wait(_HEAD_START_SECONDS)
    import_module("dr_core.dashboard.views.compare")
    _is_awake.set()
    st.rerun()


def draw(screen: dict[str, Any]) -> None:
    basics.page_top("Compare", {})
    st.sidebar.caption("Loading the settings…")
    # The places without a name are for messages and progress.
    *_, purpose, previews, _, first_line, status, test_area, body = (st.container() for _ in range(11))
    purpose.markdown(basics.PURPOSE)
    previews.container()  # it leaves the same gap as on Compare
    with first_line:
        basics.headline(screen["headline"], screen["caveat"])
    with status, st.container():
        basics.compared(screen["compared"], is_recorded=True)
    with test_area:
        lecture: Any = SimpleNamespace(**screen["lecture"])
        basics.lecture_test(lecture)
    with body:
        basics.ask_scale_and_invite_click(disabled=True)
        import_module("pandas")  # Plotly fails if it finds that another viewer's thread is still importing it
        basics.clickable_curves(screen["figure"], screen["about"])
