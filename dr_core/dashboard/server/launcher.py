"""Starting the dashboard from the command line."""

from pathlib import Path

from dr_core.errors import DrCoreError

_PACKAGE = Path(__file__).resolve().parents[2]


def launch(port: int | None, open_browser: bool) -> None:
    from dr_core.dashboard.streamlit_internals import run_command  # the other commands do without Streamlit

    if port is not None and not 1 <= port <= 65535:
        raise DrCoreError(f"The port must be from 1 to 65535, not {port}.")
    packaged = _PACKAGE / "_app" / "app.py"
    script = packaged if packaged.exists() else _PACKAGE.parent / "app.py"
    flags = ["--server.address=127.0.0.1", "--server.showEmailPrompt=false"]
    if port:
        flags.append(f"--server.port={port}")
    if not open_browser:
        flags.append("--server.headless=true")
    run_command(["run", str(script), *flags])
