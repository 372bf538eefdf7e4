"""Score tables as they are published: Markdown, bold winners, spreads and rows of remarks."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dr_core.datasets.columns import Column, typed_columns
from dr_core.datasets.files import read_columns
from dr_core.datasets.readers.cells.numbers import is_missing, split_number
from dr_core.datasets.readers.formats import Upload, explained
from dr_core.datasets.readers.table import Dialect, Limits, Table, format_list, quoted, texts_of
from dr_core.datasets.scores import names
from dr_core.errors import DrCoreError

_MOST_MARKDOWN_BYTES = 5_000_000
_LONGEST_CELL = 200
_EMPHASIS = re.compile(r"(\*\*|__|`)(.+?)\1|\\(?:textbf|mathbf|textit|underline|emph)\{(.*?)\}|</?(?:b|i|u|strong|em)>")
_LINK = re.compile(r"\[([^\]]+)\]\([^)]*\)")
_STARS = "*_†‡§•↑↓ \u00a0"
_SPREAD = re.compile(
    r"\s*(?:(?:±|\+/?-|\+/−|\\pm)\s*[\d.,]+(?:[eE]-?\d+)?\s*%?|[(\[][\s\d.,;%±+–−-]*\d[\s%]*[)\]])[*†‡\s]*"
)


def read_score_columns(file: Path | Upload, dialect: Mapping[str, Any], limits: Limits) -> tuple[Table, list[Column]]:
    """Like ``read_columns``, but a cell such as ``**0.81** ± 0.02`` is a number."""
    markdown = _markdown_as_delimited(file, dialect)
    file, dialect = markdown or (file, dialect)
    as_name = _without_markup if markdown else str  # elsewhere, stars and brackets are part of a name
    table, columns = read_columns(file, dialect, limits, holds_scores=True)
    if table.matrix is not None:
        raise DrCoreError("Scores need named columns. Save them as CSV or Excel.")
    if dialect.get("header") is None and not table.has_header and (line := _header_line(table, columns)):
        table, columns = read_columns(file, {**dialect, "header": line}, limits, holds_scores=True)

    notes = texts_of(table.notes)
    written = [column for column in columns if column.numbers is None or column.problem or column.unit]
    tidied = {column: _tidied(column, as_name) for column in written}
    if changed := [(old, new) for column in written for old, new in _decorated(column, tidied[column])]:
        old, new = max(changed, key=lambda pair: bool(_SPREAD.search(pair[0])))
        notes.append(f"Spreads and marks beside the scores are dropped: {quoted(old)} is read as {new}.")
    is_kept = _rows_of_scores([tidied.get(column, column.strings) for column in columns], columns, table, notes)
    cells = [
        pa.array(tidied[column][is_kept], pa.string())
        if column in tidied
        else column.cells.take(np.flatnonzero(is_kept))
        for column in columns
    ]
    plain_names = [as_name(name) for name in table.names]
    table = replace(table, names=plain_names, columns=cells, lines=table.lines[is_kept], notes=[*notes])
    return table, typed_columns(table, Dialect(decimal=dialect.get("decimal"), na=columns[0].na))


def _markdown_as_delimited(file: Path | Upload, dialect: Mapping[str, Any]) -> tuple[Upload, Mapping[str, Any]] | None:
    """A Markdown table without its outer bars. All other lines are emptied, so that messages count lines rightly."""
    if isinstance(file, Path) and (not file.is_file() or file.stat().st_size > _MOST_MARKDOWN_BYTES):
        return None
    with explained(file.name):
        contents = file.contents if isinstance(file, Upload) else file.read_bytes()
    if len(contents) > _MOST_MARKDOWN_BYTES or b"|" not in contents:
        return None
    lines = contents.removeprefix(b"\xef\xbb\xbf").splitlines()
    headers = [at for at in range(1, len(lines)) if _is_rule(lines[at]) and b"|" in lines[at - 1]]
    # A rule inside a table sets off its last rows, and starts no new one.
    headers = [at for at in headers if at < 2 or b"|" not in lines[at - 2]]
    if not headers:
        return None
    if len(headers) > 1 and dialect.get("header") not in headers:
        raise DrCoreError(
            f"{file.name} holds {len(headers)} tables, on lines {format_list(headers)}. "
            "Give the line of the one to read (--header)."
        )
    header = dialect["header"] if len(headers) > 1 else headers[0]
    rows = [b""] * (header - 1)
    for line in lines[header - 1 :]:
        if b"|" not in line:
            break
        rows.append(b"" if _is_rule(line) else line.strip().removeprefix(b"|").removesuffix(b"|"))
    return Upload(file.name, b"\n".join(rows)), {**dialect, "separator": "|", "header": header}


def _is_rule(line: bytes) -> bool:
    return b"|" in line and b"-" in line and not line.strip(b" \t|:-")


def _without_markup(cell: str) -> str:
    if len(cell) > _LONGEST_CELL:
        return cell
    return _EMPHASIS.sub(lambda match: match[2] or match[3] or "", _LINK.sub(r"\1", cell)).strip()


def _bare_number(cell: str) -> str | None:
    if len(cell) > _LONGEST_CELL:
        return None
    plain = _without_markup(cell)
    bare = _SPREAD.sub("", plain.replace("$", "") if "\\pm" in plain else plain).strip(_STARS)
    return bare if split_number(bare) else None


def _tidied(column: Column, as_name: Callable[[str], str]) -> np.ndarray:
    """Bare numbers if the column is mostly numbers, and otherwise names."""
    cells = [cell or "" for cell in column.strings]
    bare = {cell: _bare_number(cell) for cell in set(cells)}
    known = [cell for cell in cells if not is_missing(cell, column.na)]
    is_numeric = 2 * sum(bare[cell] is not None for cell in known) > len(known)
    tidy = {cell: number if is_numeric and number else as_name(cell) for cell, number in bare.items()}
    return np.array([tidy[cell] for cell in cells], dtype=object)


def _decorated(column: Column, tidied: np.ndarray) -> list[tuple[str, str]]:
    pairs = zip(column.strings, tidied, strict=True)
    return [(old, new) for old, new in pairs if old and old.strip() != new and split_number(new)]


def _header_line(table: Table, columns: list[Column]) -> int | None:
    """Cells with spreads look like words, so the names above them may have been taken for data."""
    for row in range(min(len(table.lines), 10)):
        cells = [column.strings[row] or "" for column in columns]
        if sum(_bare_number(cell) is not None and not split_number(cell.strip(_STARS[1:])) for cell in cells):
            return int(table.lines[row - 1]) if row and _is_header_over(columns, row) else None
    return None


def _is_header_over(columns: list[Column], row: int) -> bool:
    above = [column.strings[row - 1] or "" for column in columns if _bare_number(column.strings[row] or "")]
    return all(not split_number(cell) or cell.strip().isdecimal() for cell in above)


def _rows_of_scores(cells: list[np.ndarray], columns: list[Column], table: Table, notes: list[str]) -> np.ndarray:
    """False for the rows that cannot be read as scores: a tally such as 5/1/2, or the mean of some runs."""
    is_kept = np.ones(len(table.lines), dtype=bool)
    for column, written in zip(columns, cells, strict=True):
        if names.suggests(names.RUN, column.name) and (column.numbers is None or column.problem):
            summaries = {cell for cell in set(written) if _is_summary_word(cell)}
            is_kept &= ~np.isin(written, list(summaries))
    usual = [_usual_unit(written) for written in cells]
    suspects = {label for label in set(cells[0]) if label and not label[0].isdigit() and names.is_suspect(label)}
    for row in np.flatnonzero(np.isin(cells[0], list(suspects))):
        found = [
            (split_number(written[row]) or (None, None))[1] == unit
            for written, unit in zip(cells[1:], usual[1:], strict=True)
            if unit is not None and not is_missing(written[row] or "", columns[0].na)
        ]
        is_kept[row] &= 2 * sum(found) >= len(found)
    if not is_kept.any():
        return ~is_kept
    if skipped := [f"{table.lines[row]} ({quoted(cells[0][row])})" for row in np.flatnonzero(~is_kept)]:
        notes.append(f"Left out as a tally or a summary, and no score: line {format_list(skipped)}.")
    return is_kept


def _is_summary_word(cell: str) -> bool:
    return cell.strip(". ").isalpha() and (names.suggests(names.SUMMARY, cell) or names.suggests(names.DERIVED, cell))


def _usual_unit(cells: np.ndarray) -> str | None:
    """None for a column of words."""
    sample = [split_number(cell) for cell in cells[:50] if cell and not is_missing(cell)]
    return Counter(part[1] if part else None for part in sample).most_common(1)[0][0] if sample else None
