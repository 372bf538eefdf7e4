"""The sidebar's Run button."""

from collections.abc import Sequence

import streamlit as st

from dr_core.dashboard.server.engine import Plan, plan_seconds
from dr_core.report.sentences import duration

# A press on Run takes the focus from a control, which may then shrink or bring up a warning. If that moved the button
# before the release, the click would be lost. So it is pinned to the foot of the sidebar, below the part that scrolls.
# For the sake of the other controls, a multiselect does not grow by a line when it has the focus.
_PINNED = """<style>
[data-testid="stSidebar"] { contain: layout; }
[data-testid="stSidebarContent"] { height: calc(100% - 4rem); border-bottom: 1px solid rgba(133, 139, 148, 0.3); }
[data-testid="stSidebar"] .st-key-run { position: fixed; inset: auto 1.875rem 0.75rem; width: auto; }
[data-testid="stSidebar"] .stMultiSelect input { min-width: 8px !important; }
</style>"""


def run_button(plans: Sequence[Plan]) -> bool:
    """It is disabled without plans. Give it a container of its own, so that no message can take its place."""
    st.html(_PINNED)
    label = f"Run (about {duration(sum(map(plan_seconds, plans)))})" if plans else "Run"
    return st.button(label, key="run", type="primary", width="stretch", disabled=not plans)
