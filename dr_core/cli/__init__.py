"""The ``dr-core`` command."""

import os
import sys
import warnings
from collections.abc import Sequence

from dr_core.cli.arguments import build_parser
from dr_core.errors import DrCoreError
from dr_core.report.terminal import paragraphs


def _show_warning(message: Warning | str, *where: object, **named: object) -> None:
    print(paragraphs(f"dr-core: {message}"), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        # A console with a narrow code page should lose a symbol, not the result.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        options = build_parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            options.run(options)
        sys.stdout.flush()
    except DrCoreError as error:
        print(paragraphs(f"dr-core: {error}"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\ndr-core: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
