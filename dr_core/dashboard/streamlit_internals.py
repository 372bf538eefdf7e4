"""Every name that the dashboard takes from inside Streamlit. Any minor release may change them.

So requirements.txt caps Streamlit's version. Before raising the cap, run tests/dashboard/test_streamlit_internals.py.
It also checks the test IDs, classes and messages that our style sheets and scripts rely on.
"""

from streamlit import runtime
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

Container = DeltaGenerator


def session_id() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def is_back_or_forward() -> bool:
    """Whether the browser's Back or Forward button caused this run of the page."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)


def is_fragment_run() -> bool:
    context = get_script_run_ctx()
    return bool(context and context.fragment_ids_this_run)


def is_connected(session: str) -> bool:
    return not runtime.exists() or bool(runtime.get_instance().is_active_session(session))


def is_closing() -> bool:
    closing = (runtime.RuntimeState.STOPPING, runtime.RuntimeState.STOPPED)
    return runtime.exists() and runtime.get_instance().state in closing


def run_command(arguments: list[str]) -> None:
    """Runs the ``streamlit`` command in this process."""
    from streamlit.web import cli

    cli.main(arguments, prog_name="streamlit")
