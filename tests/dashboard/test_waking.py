import subprocess
import sys
import threading

import pytest
import streamlit as st

from dr_core.dashboard.views import waking
from dr_core.examples.recordings import EXAMPLES, recorded
from dr_core.results.links import link_to
from tests.pages import open_page, start_page
from tests.support import ROOT

_UNTIL_THE_FIRST_CHART = """
import os, sys, streamlit as st
from streamlit.testing.v1 import AppTest

def stop(*arguments, **keywords):
    print("chart", *{"sklearn", "scipy", "pandas"}.intersection(sys.modules), flush=True)
    os._exit(0)

st.plotly_chart = stop
AppTest.from_file(sys.argv[1], default_timeout=120).run()
"""


@pytest.fixture
def asleep(monkeypatch):
    monkeypatch.setattr(waking, "_is_awake", threading.Event())
    monkeypatch.setattr(waking, "_HEAD_START_SECONDS", 0)


def elements_of(block, place=()):
    if not hasattr(block, "children"):
        return {} if block.type == "empty" else {place: block.proto}
    parts = (elements_of(child, (*place, index)) for index, child in block.children.items())
    return {place: element for part in parts for place, element in part.items()}


def test_the_first_chart_comes_after_pandas_and_before_scikit_learn():
    """Plotly looks for pandas in sys.modules, where another viewer's thread could leave it half imported."""
    command = [sys.executable, "-c", _UNTIL_THE_FIRST_CHART, ROOT / "app.py"]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout == "chart pandas\n"


def test_the_first_screen_is_the_top_of_compare(asleep, monkeypatch):
    """If the words or the chart have changed, run `make record ARGS=clear_win`."""
    with monkeypatch.context() as patch:
        patch.setattr(st, "rerun", st.stop)
        first = elements_of(start_page().main)
    real = elements_of(open_page().main)
    assert list(first) == list(real)[: len(first)]
    kinds = {place: type(element).__name__ for place, element in first.items()}
    assert {"Heading", "Metric", "PlotlyChart"} <= set(kinds.values())
    for place, element in first.items():
        if kinds[place] in ("PageLink", "Checkbox"):  # they do not know the viewer's address yet
            assert element.label == real[place].label
        else:
            assert element == real[place]


@pytest.mark.parametrize(("name", "is_shown"), [(EXAMPLES[0], True), (EXAMPLES[1], False)])
def test_a_link_gets_the_first_screen_only_if_it_leads_there(asleep, monkeypatch, name, is_shown):
    monkeypatch.setattr(st, "rerun", st.stop)
    app = start_page(**link_to(recorded(name)))
    assert not app.exception
    assert bool(app.get("plotly_chart")) == is_shown
