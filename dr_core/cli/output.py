"""Printing and saving a result."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

from dr_core.cli.streams import show
from dr_core.datasets.readers.formats import existing_path
from dr_core.errors import DrCoreError
from dr_core.writing import check_writable, to_json


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...
    def save(self, path: str) -> None: ...


def check_destination(path: str | None, inputs: Iterable[str], flag: str = "--save") -> None:
    """Before the run, so that a typing mistake costs neither its result nor one of its inputs."""
    if not path:
        return
    if os.path.isfile(path) and any(os.path.samefile(path, file) for given in inputs for file in _files_in(given)):  # noqa: PTH113, PTH121
        raise DrCoreError(f"{flag} would write over {path}, which this run reads. Give another name.")
    check_writable(path)


def _files_in(given: str) -> Iterable[Path]:
    """The file that a reader finds under this name, or all the files in that folder."""
    try:
        path = existing_path(given)
    except DrCoreError:  # it is a built-in data set or a reducer, or else the reader will say what is wrong
        return []
    return filter(Path.is_file, path.rglob("*") if path.is_dir() else [path])


def deliver(result: Result, text: Callable[[], str], options: Namespace) -> None:
    """Saves first, so that no trouble with printing costs the file. The result is printed even if saving fails."""
    try:
        if options.save:
            result.save(options.save)
    finally:
        show(to_json(result.to_dict()).rstrip() if options.json else text())
