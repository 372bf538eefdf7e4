"""From a path and its options to a file's columns. Data sets and tables of scores both start here."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dr_core.datasets.columns import Column, typed_columns
from dr_core.datasets.readers.anndata_files import anndata_table, is_anndata
from dr_core.datasets.readers.formats import Upload, explained, read_table
from dr_core.datasets.readers.frames import frame_table
from dr_core.datasets.readers.table import Dialect, Limits, Table
from dr_core.errors import DrCoreError, unknown, whole_number

DIALECT_OPTIONS = tuple(option.name for option in fields(Dialect) if option.name != "holds_scores")
_LISTS = ("groups", "features", "ignore")


def existing_path(source: str | PathLike[str], kind: str = "file", keys: Mapping[str, object] | None = None) -> Path:
    if not isinstance(source, str | PathLike):
        raise DrCoreError(f"A {kind} is named by its path, not by a {type(source).__name__}.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on a name such as ~data.csv)
    try:
        if str(source) and path.exists():
            return path.resolve() if path.is_dir() else path
    except (OSError, ValueError):
        pass
    if keys and not path.suffix and len(path.parts) < 2:
        raise DrCoreError(f"{unknown(kind, str(source), keys)} No file has that name either.")
    raise DrCoreError(f"There is no file or folder {str(source)!r}. Check the path.")


def given_options(options: Mapping[str, Any], allowed: tuple[str, ...], owner: str) -> dict[str, Any]:
    """The options that were set, in plain types that can be saved."""
    given = {name: value for name, value in options.items() if value is not None}
    if given.get("transpose") is False:
        del given["transpose"]
    for name, value in given.items():
        if name not in allowed:
            raise DrCoreError(f"{owner} does not take {name}. Its options are: {', '.join(allowed)}.")
        if name in (*_LISTS, "na") and isinstance(value, str):
            given[name] = [value] if name == "na" else [item.strip() for item in value.split(",")]
        elif name in (*_LISTS, "na"):
            listed = value if isinstance(value, Iterable) else [value]
            given[name] = [item if isinstance(item, int) and name != "na" else str(item) for item in listed]
        elif name in ("rows", "header"):
            given[name] = whole_number(name, int(value) if isinstance(value, bool) else value, 0)
        elif name in ("standardize", "normalize", "strip", "transpose"):
            if value not in (True, False):
                raise DrCoreError(f"{name} must be True or False, not {value!r}.")
            given[name] = bool(value)
        elif name in ("separator", "encoding", "layer", "obsm") and not isinstance(value, str):
            raise DrCoreError(f"{name} must be a string, not {value!r}.")
        elif name == "group_by" and not isinstance(value, str | int):
            raise DrCoreError("group_by names a column here. To give the groups themselves, use dr_core.Dataset.")
        elif name == "labels_from" and not isinstance(value, str | PathLike | Upload):
            raise DrCoreError("labels_from is a file's path. To give the labels themselves, use dr_core.Dataset.")
    return given


def name_of(file: Path | Upload) -> str:
    """An AnnData or a DataFrame in memory is read wherever a file is."""
    return "your AnnData" if is_anndata(file) else "your data" if isinstance(file, pd.DataFrame) else file.name


def read_columns(
    file: Path | Upload,
    options: Mapping[str, Any],
    limits: Limits,
    usual_decimal: str | None = None,
    holds_scores: bool = False,
) -> tuple[Table, list[Column]]:
    given = given_options({name: options.get(name) for name in DIALECT_OPTIONS}, DIALECT_OPTIONS, "A file")
    dialect = Dialect(**given, holds_scores=holds_scores)
    if isinstance(file, pd.DataFrame):
        table = frame_table(file, limits)
    else:
        table = anndata_table(file, limits) if is_anndata(file) else read_table(file, dialect, limits)
    with explained(name_of(file)):
        return table, typed_columns(table, dialect, usual_decimal)
