"""The ``dr-core`` command."""

import warnings
from collections.abc import Sequence
from importlib import import_module

from tqdm import tqdm

from dr_core.cli.arguments import build_parser, spelled
from dr_core.cli.streams import prepare_streams, tell
from dr_core.errors import DrCoreError, printable


def _show_warning(message: Warning | str, *where: object, **named: object) -> None:
    with tqdm.external_write_mode(nolock=True):  # takes a progress bar off the line, and draws it again below
        tell(printable(f"dr-core: {message}"))


def main(argv: Sequence[str] | None = None) -> int:
    prepare_streams()
    try:
        options = build_parser().parse_args(argv)
        command = import_module(f"dr_core.cli.commands.{options.command or 'dashboard'}")
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # A user of the command cannot mend our calls. Python's -W option still comes first.
            warnings.simplefilter("ignore", FutureWarning, append=True)
            command.run(options)
    except DrCoreError as error:
        tell(printable(f"dr-core: {spelled(error)}"))
        return 2
    except KeyboardInterrupt:
        tell("\ndr-core: interrupted.")
        return 130
    return 0
