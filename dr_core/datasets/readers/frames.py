"""Columns of any origin as a table. Vectors become several columns, and declared types are believed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dr_core.arrays import Array
from dr_core.datasets.readers import cells, layout
from dr_core.datasets.readers.table import Limits, Table
from dr_core.errors import DrCoreError, quoted, quoted_list
from dr_core.notes import Note

_NUMBER = r"(?:[+-]?(?:(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][+-]?\d++)?|inf)|nan|NaN)"
_VECTOR = re.compile(rf"\s*(?:array|tensor)?([\[({{]*)\s*{_NUMBER}(?:[\s,;]+{_NUMBER})+")
_WRAPPING = r"^\s*(array|tensor)|dtype=[\w.]+|np\.(float|int)\d+|[\[\](){},;]"
_INTERVAL = re.compile(r"(?<![a-z])(ci|interval|range|bounds)(?![a-z])", re.IGNORECASE)
_FEWEST_BARE_INTEGERS = 8
_BINARY = "as binary data"


class _LeftOutError(Exception):
    """A column holds neither numbers nor words. The argument completes the words "Left out"."""


def from_frame(frame: pd.DataFrame, options: Mapping[str, Any], limits: Limits) -> Table:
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


def from_cells(
    found: layout.Layout, columns: list[Any], lines: Array, options: Mapping[str, Any], limits: Limits, **marks: Any
) -> Table:
    """The columns of a text file or a sheet: arrays of numbers, and Arrow's strings."""
    series = {
        name: column if isinstance(column, np.ndarray) else pd.arrays.ArrowExtensionArray(column)
        for name, column in zip(found.names, columns, strict=True)
    }
    frame, lines, remarks = layout.without_remarks(pd.DataFrame(series, copy=False), lines)
    table = from_columns(frame.items(), len(frame), options, limits, lines=lines, **marks)
    table.has_header, table.notes = found.has_header, [*found.notes, *remarks, *table.notes]
    return table


def from_columns(
    named: Iterable[tuple[Any, Any]], n_rows: int, options: Mapping[str, Any], limits: Limits, **hints: Any
) -> Table:
    """Each column is a Series, an array or a list. ``hints`` are passed on to ``cells.typed``."""
    if not n_rows:
        raise DrCoreError("It has no rows of data. Check that the export finished.")
    names, columns, notes = [], [], []
    left_out: dict[str, list[str]] = {}
    n_cells = 0
    for name, values in named:
        column = values if isinstance(values, pd.Series) else pd.Series(values, dtype=getattr(values, "dtype", object))
        try:
            parts = list(_plain_columns(name, column, limits))
        except _LeftOutError as reason:
            left_out.setdefault(str(reason), []).append(name)
            continue
        if len(parts) > 1:
            notes.append(f"The vectors in {quoted(name)} are read as {len(parts):,} columns.")
        names += [name for name, _ in parts]
        columns += [values for _, values in parts]
        # A category's code takes a fraction of the memory of a number.
        n_cells += n_rows * len(parts) // (4 if column.dtype == "category" else 1)
        limits.check(rows=n_rows, columns=len(names), cells=n_cells)
    notes += [f"Left out {reason}: {quoted_list(names)}." for reason, names in left_out.items()]
    if left_out and not columns:
        raise DrCoreError(" ".join(["No column holds numbers or text.", *notes, "Save a table of numbers."]))
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(n_rows), copy=False)
    frame.columns = pd.Index(names, dtype=object)
    na, usual = options.get("na", ()), options.get("usual_decimal")
    table = cells.typed(frame, options.get("decimal"), na, usual=usual, is_stored="separator" not in hints, **hints)
    table.notes += [Note("data", text) for text in notes]
    return table


def _plain_columns(name: str, column: pd.Series, limits: Limits) -> Iterator[tuple[str, Any]]:
    """The column as one or more arrays of numbers, categories or strings."""
    if column.dtype == "category":
        words = np.array([as_text(value) for value in column.cat.categories], object)
        codes = column.cat.codes.to_numpy()
        # A category is stored once, but whatever writes the column out holds it once for each row.
        limits.check(unpacked_bytes=np.array([*map(len, words), 0])[codes].sum())
        merged, distinct = pd.factorize(words)
        yield name, pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(distinct, dtype=object))
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        is_long_id = column.dtype.kind in "iu" and max(int(column.max()), -int(column.min())) >= 2**53
        yield name, _strings(column.astype(str)) if is_long_id else column.to_numpy()
    elif column.dtype.kind == "f":
        yield name, column.to_numpy(float, na_value=np.nan)
    elif column.dtype.kind == "U" and isinstance(column.dtype, pd.ArrowDtype):
        yield from _printed_vectors(name, column.array, limits)
    else:
        yield from _python_values(name, column.astype(object).where(column.notna(), None).tolist(), limits)


def _strings(values: Iterable[object]) -> Any:
    return pd.arrays.ArrowExtensionArray(pa.array(map(as_text, values), pa.large_string()))


def as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, float) and re.fullmatch(r"-?\d+\.\d{3}", str(value)):
        return f"{value}0"  # so that its point cannot be taken for a thousands mark
    return "" if value is None else str(value).encode(errors="replace").decode()


def is_stored_number(value: object) -> bool:
    """An ID too long for a float is kept as text."""
    return isinstance(value, float) or (type(value) is int and abs(value) < 2**53)


def _python_values(name: str, values: list[Any], limits: Limits) -> Iterator[tuple[str, Any]]:
    known = [value for value in values if value is not None]
    if all(map(is_stored_number, known)):
        yield name, np.array(values, float)
    elif any(isinstance(value, list | tuple | np.ndarray) for value in known):
        yield from _lists(name, values, limits)
    elif any(isinstance(value, dict) or _is_binary(value) for value in known):
        raise _LeftOutError(_BINARY)
    else:
        yield from _printed_vectors(name, _strings(values), limits)


def _is_binary(value: object) -> bool:
    """Some programs store words as bytes."""
    return isinstance(value, bytes) and bool(re.search(r"[\x00-\x08\x0e-\x1f\ufffd]", value.decode(errors="replace")))


def _lists(name: str, values: list[Any], limits: Limits) -> Iterator[tuple[str, Any]]:
    if not all(value is None or isinstance(value, list | tuple | np.ndarray) for value in values):
        raise DrCoreError(f"{quoted(name)} holds lists in some rows and single values in others. Correct it.")
    rows = [row for row, value in enumerate(values) if value is not None and len(value)]
    if not rows:
        raise _LeftOutError("as empty")
    if isinstance(values[rows[0]][0], str):  # the words of a document
        yield name, _strings(None if words is None else " ".join(map(as_text, words)) for words in values)
        return
    try:
        first = _flat(values[rows[0]])
        limits.check_shape(len(values), len(first))
        matrix = np.full((len(first), len(values)), np.nan, np.float32 if first.dtype == np.float32 else float)
        for row in rows:
            matrix[:, row] = _flat(values[row]).reshape(len(first))
    except DrCoreError:
        raise
    except (ValueError, TypeError, OverflowError):
        raise _LeftOutError("as lists of unequal length, or of more than numbers") from None
    yield from ((f"{name or 'vector'}[{at}]", column) for at, column in enumerate(matrix))


def _flat(value: Any) -> Array:
    """Arrow gives a list of lists as an array of arrays."""
    return np.ravel(np.array(value.tolist()) if getattr(value, "dtype", None) == "O" else value)


def is_vector(cell: str) -> bool:
    """Whether the cell starts as Python, NumPy, PyTorch and pgvector print a vector."""
    match = _VECTOR.match(re.sub(r"np\.(?:float|int)\d+\(([^)]*)\)", r"\1", cell[:400]))
    if not match or match[1]:
        return bool(match)
    # Without brackets, a few whole numbers are more likely a date, a telephone number or 1 234 567.
    fewest = 2 if match[0].count(".") > 1 else _FEWEST_BARE_INTEGERS
    is_whole_cell = match.end() > 350 or match.end() == len(cell.rstrip())
    return is_whole_cell and len(re.findall(_NUMBER, match[0])) >= fewest and not cells.number(cell)


def _printed_vectors(name: str, column: Any, limits: Limits) -> Iterator[tuple[str, Any]]:
    strings = pa.chunked_array(pa.array(column))
    sample = [cell for cell in strings[:10].to_pylist() if cell and not cells.is_missing(cell)]
    if not sample or not all(map(is_vector, sample)) or _INTERVAL.search(name):
        if sample and all(re.fullmatch(rf"\s*\[+\s*{_NUMBER}\s*", cell[:60]) for cell in sample):
            raise DrCoreError(f"The vectors that start in {quoted(name)} are split. Put quotes around each vector.")
        yield name, column
        return
    bare = pc.ascii_trim_whitespace(pc.replace_substring_regex(strings, _WRAPPING, " "))
    bare = pc.if_else(pc.is_in(bare, pa.array(cells.MISSING_WORDS, pa.large_string())), None, bare)
    limits.check(cells=pc.sum(pc.count_substring_regex(bare, r"\S+")).as_py())
    try:
        vectors = pc.ascii_split_whitespace(bare).cast(pa.large_list(pa.float64()))
    except pa.ArrowInvalid:
        raise _LeftOutError("as lists of more than numbers, such as NumPy's ‘...’") from None
    yield from _lists(name, list(vectors.to_numpy()), limits)


def cells_frame(rows: Iterable[layout.Row], limits: Limits) -> pd.DataFrame:
    """The rows that are not empty, as strings indexed by their lines."""
    kept: dict[int, Sequence[str]] = {}
    width = 0
    for line, row in layout.filled_rows(rows, [], limits):
        kept[line], width = row, max(width, len(row))
        limits.check_shape(len(kept), width)
    if not kept:
        raise DrCoreError("The file is empty. Check that the export finished.")
    first, *others = kept.values()
    # R writes no name over its row names.
    if others and all(len(row) == len(first) + 1 for row in others) and any(row[-1].strip() for row in others):
        kept[min(kept)] = ["", *first]
    return pd.DataFrame([[*row, *[""] * (width - len(row))] for row in kept.values()], index=list(kept), dtype=object)
