"""These fail when a release of Streamlit drops a private name that the dashboard uses."""

import re
from pathlib import Path

import streamlit
from streamlit.testing.v1 import AppTest

from dr_core.dashboard import streamlit_internals
from tests.support import ROOT

SOURCES = {
    path: path.read_text("utf-8") for path in (ROOT / "dr_core").rglob("*") if path.suffix in (".py", ".css", ".js")
}


def test_one_module_imports_from_inside_streamlit():
    inside = re.compile(r"^\s*(from streamlit[ .]|import streamlit\.)", re.MULTILINE)
    assert [path.name for path, text in SOURCES.items() if inside.search(text)] == ["streamlit_internals.py"]


def test_the_python_names_are_still_there():
    def script():
        import streamlit as st

        from dr_core.dashboard import streamlit_internals as inside

        st.session_state["found"] = [
            bool(inside.session_id()),
            isinstance(st.container(), inside.Container),
            inside.is_back_or_forward(),
            inside.is_fragment_run(),
            inside.is_closing(),
        ]

    assert AppTest.from_function(script).run(timeout=60).session_state["found"] == [True, True, False, False, False]
    assert callable(streamlit_internals.runtime.Runtime.is_active_session)


def test_the_front_end_still_has_the_names_in_our_styles_and_scripts():
    name = re.compile(r"\bst[A-Z]\w+")
    used = {found for text in SOURCES.values() for found in name.findall(text)}
    scripts = "".join(path.read_text("utf-8") for path in (Path(streamlit.__file__).parent / "static").rglob("*.js"))
    assert {"stSidebarCollapseButton", "stCommVersion"} <= used
    assert used - set(re.findall(r"st[A-Z]\w+", scripts)) == set()
    assert "SET_QUERY_PARAM" in scripts
