"""Columns of any origin as a table. Vectors become several columns, and declared types are believed."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from dr_core.datasets.readers import cells
from dr_core.datasets.readers.table import Limits, Options, Table
from dr_core.errors import DrCoreError, quoted

# A number after a bracket, or else two fractions or eight whole numbers, since fewer may be a date or a telephone.
VECTOR = re.compile(
    r"\s*(?:(?:array|tensor)?[\[({]+\s*(?:np\.\w+\()?[+-]?\.?\d[\d.e+-]*+\)?(?:[\s,;]+(?:[+\-.\d]|n[ap])|(?<!\))$)"
    r"|(?:(?:[+-]?\d++\.[\de+-]*+(?:[\s,;]+|$)){2}|(?:[+-]?\d[\d.]*+(?:[\s,;]+|$)){8})[\s\d.,;e+-]*+$)"
)
_WRAPPING = re.compile(r"^\s*(array|tensor)|dtype=[\w.]+|np\.\w+|[\[\](){},;]")
_INTERVAL = re.compile(r"(?<![a-z])(ci|interval|range|bounds)(?![a-z])", re.IGNORECASE)


class _LeftOutError(Exception):
    """A column holds neither numbers nor words. The argument says what it holds."""


def from_frame(frame: pd.DataFrame, options: Options, limits: Limits) -> Table:
    """A DataFrame, whose index names the rows unless it only counts them."""
    is_numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    named = [("" if is_numbered else str(name), column) for name, column in frame.items()]
    levels = []
    if frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame))):
        levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    ids = next((level for level in levels if level.is_unique or len(levels) == 1), None)
    named += [(str(level.name or "index"), pd.Series(level, dtype="category")) for level in levels if level is not ids]
    if ids is not None:
        named.append((str(ids.name or "index"), pd.Series(ids)))
    table = from_columns(named, len(frame), options, limits)
    table.has_header = not is_numbered
    table.index_names = tuple(table.frame.columns[len(table.frame.columns) - len(levels) :])
    table.row_id = None if ids is None else table.frame.columns[-1]
    return table


def from_columns(named: Iterable[Any], n_rows: int, options: Options, limits: Limits, **hints: Any) -> Table:
    """``named`` has pairs of a name and a Series, an array or a list. ``hints`` are passed on to ``cells.typed``."""
    if not n_rows:
        raise DrCoreError("It has no rows of data. Check that the export finished.")
    names, columns, notes, n_cells = [], [], [], 0
    for name, values in named:
        column = pd.Series(values, dtype=getattr(values, "dtype", object), copy=False)
        try:
            parts = _plain_columns(name, column, limits)
        except _LeftOutError as reason:
            notes.append(f"Left out as {reason}: {quoted(name)}.")
            continue
        if len(parts) > 1:
            notes.append(f"The vectors in {quoted(name)} are read as {len(parts):,} columns.")
        names += [f"{name or 'vector'}[{at}]" for at in range(len(parts))] if len(parts) > 1 else [name]
        columns += parts
        n_cells += n_rows * len(parts) // (4 if column.dtype == "category" else 1)  # a code is smaller than a number
        limits.check(rows=n_rows, columns=len(names), cells=n_cells)
    if notes and not columns:
        raise DrCoreError(" ".join(["No column holds numbers or text.", *notes, "Save a table of numbers."]))
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(n_rows), copy=False)
    frame.columns = pd.Index(names, dtype=object)
    table = cells.typed(frame, options.get("decimal"), options.get("na", ()), usual=options.get("usual"), **hints)
    for text in notes:
        table.note(text)
    return table


def _plain_columns(name: str, column: pd.Series, limits: Limits) -> list[Any]:
    """The column as one or more arrays of numbers, categories or strings."""
    if column.dtype == "category":
        words, codes = np.array([*map(as_text, column.cat.categories)], object), column.cat.codes.to_numpy()
        # A category is stored once, but whatever writes the column out holds it once for each row.
        limits.check(unpacked_bytes=np.array([*map(len, words), 0])[codes].sum())
        return [categories(codes, words)]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "bf":
        return [column.to_numpy()]
    if (
        isinstance(column.dtype, np.dtype)
        and column.dtype.kind in "iu"
        and column.between(-(2**53), 2**53, "neither").all()
    ):
        return [column.to_numpy()]
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind == "U" and not _are_vectors(name, column[:10]):
        return [column.array]
    values = column.astype(object).where(column.notna(), None).tolist()
    if all(map(is_stored_number, values)):
        return [np.array(values, float)]
    if any(isinstance(value, list | tuple | np.ndarray) for value in values) or _are_vectors(name, values[:10]):
        return _vectors(name, values, limits)
    if any(isinstance(value, dict) or (isinstance(value, bytes) and not _is_text(value)) for value in values):
        raise _LeftOutError("binary data")
    return [np.array([*map(as_text, values)], object)]


def categories(codes: Any, words: Any) -> pd.Categorical:
    """Equal words become one category. The code -1 means missing."""
    merged, distinct = pd.factorize(np.array(words, object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(distinct, dtype=object))


def as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, float) and re.fullmatch(r"-?\d+\.\d{3}", str(value)):
        return f"{value}0"  # so that its point cannot be taken for a thousands mark
    return "" if value is None else str(value).encode(errors="replace").decode()


def is_stored_number(value: object) -> bool:
    """None is a missing number. An ID too long for a float is kept as text."""
    return value is None or isinstance(value, float) or (type(value) is int and abs(value) < 2**53)


def _is_text(value: bytes) -> bool:
    return not re.search(r"[\x00-\x08\x0e-\x1f\ufffd]", value.decode(errors="replace"))


def _are_vectors(name: str, sample: Iterable[Any]) -> bool:
    known = [cell for cell in sample if isinstance(cell, str) and not cells.is_missing(cell)]
    return bool(known) and all(VECTOR.match(cell[:400]) for cell in known) and not _INTERVAL.search(name)


def _vectors(name: str, values: list[Any], limits: Limits) -> list[Any]:
    """Lists of numbers, stored or printed, give a column for each position. Lists of words give one of documents."""
    rows = {row: value for row, value in enumerate(values) if value is not None}
    first: Any = next((value for value in rows.values() if not hasattr(value, "__len__") or len(value)), [])
    if isinstance(first, str) and first.count("[") > first.count("]"):
        raise DrCoreError(f"The vectors that start in {quoted(name)} are split. Put quotes around each vector.")
    if isinstance(first, list | np.ndarray) and len(first) and isinstance(first[0], str):
        return [np.array([" ".join(map(as_text, np.ravel(words).tolist())) for words in values], object)]
    try:
        first = _flat(first)
        limits.check_shape(len(values), len(first))
        matrix = np.full((len(first), len(values)), np.nan, np.float32 if first.dtype == np.float32 else float)
        for row, value in rows.items():
            if len(vector := _flat(value)):
                matrix[:, row] = vector.reshape(len(first))
    except DrCoreError:
        raise
    except (ValueError, TypeError, OverflowError):
        raise _LeftOutError("lists of unequal length, or of more than numbers") from None
    return list(matrix)


def _flat(value: Any) -> Any:
    if isinstance(value, str):
        return np.array([] if cells.is_missing(value) else _WRAPPING.sub(" ", value).split(), float)
    return np.ravel(value.tolist() if getattr(value, "dtype", None) == "O" else value)  # Arrow nests its arrays
