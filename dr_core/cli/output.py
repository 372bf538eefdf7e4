"""Printing and saving. A stream may be closed, or its encoding may lack a symbol."""

import codecs
import os
import sys
import unicodedata
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from dr_core.errors import DrCoreError, printable
from dr_core.writing import check_writable, to_json

_PLAIN = (
    dict.fromkeys("−–—·", "-")
    | {"‘": "'", "’": "'", "“": '"', "”": '"', "→": "->"}
    | {"×": "x", "±": "+/-", "²": "^2", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~"}
    | {"α": "alpha", "χ": "chi", "ρ": "rho", "σ": "sigma"}
)


def _plain(symbol: str) -> str:
    # Decomposing turns H₀ into H0, an ellipsis into three points, and ö into o and its accent.
    bare = "".join(part for part in unicodedata.normalize("NFKD", symbol) if not unicodedata.combining(part))
    return _PLAIN.get(symbol) or (bare if bare.isascii() else symbol.encode("ascii", "backslashreplace").decode())


def _spell_plainly(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_plain, error.object[error.start : error.end])), error.end


def prepare_streams() -> None:
    codecs.register_error("dr_core.plain", _spell_plainly)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="dr_core.plain")


def show(text: str) -> None:
    _print(text, sys.stdout)


def tell(text: str) -> None:
    """Print progress, a warning or an error."""
    _print(printable(text), sys.stderr)


def _print(text: str, stream: TextIO | None) -> None:
    """If the reader has left, as ``head`` does, the run goes on and keeps its exit status."""
    if stream is None:
        return
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        # Python flushes the stream again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def check_destinations(options: Namespace, inputs: Sequence[str]) -> None:
    """Call this before the run, so that a typing mistake costs neither its result nor one of its inputs."""
    if getattr(options, "export", None) is not None:
        from dr_core.report.documents import export_ending

        export_ending(options.export)
    paths = {f"--{name}": path for name in ("save", "export", "out") if (path := getattr(options, name, None))}
    if len(set(map(os.path.realpath, paths.values()))) < len(paths):
        raise DrCoreError(f"Two of {', '.join(paths)} name the same file. Give each its own.")
    for flag, path in paths.items():
        if os.path.isfile(path) and any(os.path.samefile(path, file) for given in inputs for file in _files_in(given)):  # noqa: PTH113, PTH121
            raise DrCoreError(f"{flag} would write over {path}, which this run reads. Give another name.")
        check_writable(path)


def _files_in(given: str) -> Iterable[Path]:
    """Return the file that a reader finds under this name, or all the files in that folder."""
    from dr_core.datasets.readers.formats import existing_path  # it loads pandas, which --help does without

    try:
        path = existing_path(given)
    except DrCoreError:  # it is a built-in data set or a reducer, or else the reader will say what is wrong
        return []
    return filter(Path.is_file, path.rglob("*") if path.is_dir() else [path])


def deliver(result: Any, options: Namespace, quality: float | None = None) -> None:
    """Save first, so that no trouble with printing costs the file. The result is printed even if saving fails."""
    from dr_core.report.outline import summary

    try:
        if options.save:
            result.save(options.save)
        if getattr(options, "export", None):
            result.export(options.export)
    finally:
        show(to_json(result.to_dict()).rstrip() if options.json else summary(result, options.details, quality))
