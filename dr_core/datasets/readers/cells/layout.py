"""Finding the table in rows of cells: titles above, the header, empty rows and totals below."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dr_core.datasets.readers.cells.body import Body
from dr_core.datasets.readers.cells.footers import drop_footer
from dr_core.datasets.readers.cells.numbers import is_missing, split_number
from dr_core.datasets.readers.cells.records import Records
from dr_core.datasets.readers.cells.vectors import expand_vectors
from dr_core.datasets.readers.table import (
    LABEL_NAMES,
    TEXT_NAMES,
    Dialect,
    Limits,
    Notes,
    Row,
    Table,
    format_list,
    quoted,
)
from dr_core.datasets.readers.text import most_lines
from dr_core.errors import DrCoreError
from dr_core.notes import Note

_COLUMN_NAMES = {*LABEL_NAMES, *TEXT_NAMES, "id", "name", "sample", "title", "model", "method", "dataset", "task"}
_SAMPLE_ROWS, _SAMPLE_COLUMNS, _MAX_TITLE_ROWS = 120, 60, 40
_SAMPLE_CELLS = 300_000


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _at(cells: Sequence[str], column: int) -> str:
    return cells[column].strip() if column < len(cells) else ""


def _rough_value(cell: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return np.nan
    return value if abs(value) < 1e100 else np.nan


class _Top:
    """The first rows of a file, from which its layout is judged."""

    def __init__(self, rows: list[Row], dialect: Dialect) -> None:
        self.rows, self._na = rows, dialect.na
        self.is_header_in_doubt = False
        body = [cells for _, cells in rows[len(rows) // 3 :]]
        self.width = Counter(map(len, body)).most_common(1)[0][0]
        self._usual_fill = float(np.median([_filled(cells) for cells in body]))
        self._judged = sorted({*range(min(self.width, _SAMPLE_COLUMNS)), self.width - 1})
        self._numeric = [column for column in self._judged if self._lean([_at(cells, column) for cells in body]) > 0]

    def _lean(self, cells: Iterable[str]) -> int:
        """Numbers less words."""
        return sum(0 if is_missing(cell, self._na) else 1 if split_number(cell) else -1 for cell in cells)

    def _row_lean(self, position: int) -> int:
        cells = self.rows[position][1] if position < len(self.rows) else []
        return self._lean(_at(cells, column) for column in self._numeric)

    def _is_full(self, position: int) -> bool:
        return _filled(self.rows[position][1]) > 0.5 * self._usual_fill

    def find(self) -> tuple[int | None, int]:
        """The positions of the header, if there is one, and of the first row of data."""
        top = range(min(len(self.rows), _MAX_TITLE_ROWS))
        first = next((at for at in top if self._is_full(at) and self._row_lean(at) > 0 <= self._row_lean(at + 1)), None)
        if first is None:
            first = next((at for at in top if self._is_full(at)), 0)
            after_gap = [at for at in top[first + 1 : 8] if self.rows[at][0] > self.rows[at - 1][0] + 1]
            first = next((at for at in after_gap if self._has_known_name(at)), first)
        named = [at for at in range(first) if self._is_full(at) and self._row_lean(at) < 0]
        if not named:
            if self._names_despite_numbers(first):
                self.is_header_in_doubt = not self._has_known_name(first)
                return first, first + 1
            while first and not self._row_lean(first - 1) < 0 and self._is_data_shaped(first - 1):
                first -= 1
            return None, first
        # Group names above the header and units below it repeat or leave gaps; a blank line ends a preamble.
        run = [at for at in named if self.rows[named[-1]][0] - self.rows[at][0] == named[-1] - at]
        header = max(run, key=lambda at: len({cell.strip() for cell in self.rows[at][1]} - {""}))
        return header, 1 + max(at for at in range(first) if self._row_lean(at) < 0)

    def _is_data_shaped(self, position: int) -> bool:
        cells = self.rows[position][1]
        return len(cells) == self.width and (self._row_lean(position) > 0 or _filled(cells) > 1)

    def _has_known_name(self, position: int) -> bool:
        return any(cell.strip().lower() in _COLUMN_NAMES for cell in self.rows[position][1])

    def _numbers_are_names(self, cells: list[str], below: list[list[str]]) -> bool:
        columns = [
            column for column in self._numeric if _at(cells, column).isdecimal() and len(_at(cells, column)) < 10
        ]
        written = [column for column in self._numeric if split_number(_at(cells, column))]
        names = [int(_at(cells, column)) for column in columns]
        if len(names) < 2 or columns != written or (np.diff(names) <= 0).any() or not below:
            return False
        under = [[_at(each, column) for each in below] for column in columns]
        has_fractions = [
            sum(not cell.lstrip("-").isdecimal() for cell in column) > 0.8 * len(column) for column in under
        ]
        is_count = (np.diff(names) == 1).all() and (names[0] <= 1 or 1900 < names[0] < 2100)
        return bool((is_count and (len(names) > 3 or any(has_fractions))) or (len(names) > 2 and all(has_fractions)))

    def _numbers_are_a_scale(self, cells: list[str], below: list[list[str]]) -> bool:
        """Wavelengths or years: in order, and each far from all the values under it."""
        values = np.array([[_rough_value(_at(row, column)) for column in self._numeric] for row in (cells, *below)])
        values = values[:, np.isfinite(values).sum(axis=0) > 5]
        values = values[:, np.isfinite(values[0])]
        if values.shape[1] < 3 or len(set(np.sign(np.diff(values[0])))) > 1 or values[0, 0] == values[0, 1]:
            return False
        low, high = np.nanmin(values[1:], axis=0), np.nanmax(values[1:], axis=0)
        return bool((np.maximum(low - values[0], values[0] - high) > 3 * (high - low)).all())

    def _names_despite_numbers(self, position: int) -> bool:
        """A header that is mostly numbers, such as 0, 1, 2 or years, or that stands over text columns only."""
        cells, below = self.rows[position][1], [each for _, each in self.rows[position + 1 :]]
        over_numbers = [_at(cells, column) for column in self._numeric]
        if any(cell.lower() in _COLUMN_NAMES for cell in over_numbers) or self._numbers_are_names(cells, below):
            return True
        if self._numbers_are_a_scale(cells, below):
            return True
        wordy = [column for column in self._judged if column not in self._numeric and _at(cells, column)]
        values = {column: [_at(each, column) for each in below] for column in wordy}
        new = [column for column in wordy if _at(cells, column) not in values[column]]
        if not wordy or len(new) < len(wordy):
            return False
        if not below or self._has_known_name(position):
            return True
        repeats = any(1 < len(set(column)) <= len(column) / 5 for column in values.values())
        is_prose = all(np.mean([len(cell.split()) > 3 for cell in column]) > 0.9 for column in values.values())
        are_short = all(len(cell) <= 30 and len(cell.split()) <= 3 for cell in cells)
        return (repeats or is_prose) and are_short and not self._numeric


def first_rows(rows: Iterable[Row], most: int = _SAMPLE_ROWS) -> list[Row]:
    """A sample to judge the layout by, with fewer rows if they are very wide."""
    head, n_cells = [], 0
    for row in rows:
        head.append(row)
        n_cells += len(row[1])
        if len(head) >= most or (n_cells > _SAMPLE_CELLS and len(head) >= 10):
            break
    return head


def tabulate(rows: Iterable[Row], dialect: Dialect, limits: Limits, is_ragged: bool = False) -> Table:
    """``is_ragged``: the format leaves out empty cells at the end of a row."""
    blanks: list[int] = []
    stream = _without_blanks(rows, blanks, limits)
    head = first_rows(stream, _SAMPLE_ROWS + (dialect.header or 0))
    if not head:
        raise DrCoreError("The file is empty. Check that the export finished.")
    if is_ragged:
        widest = max(len(cells) for _, cells in head)
        head = [(line, cells + [""] * (widest - len(cells))) for line, cells in head]
    top = _Top(head, dialect)
    header, start = top.find() if dialect.header is None else _as_told(head, dialect.header)
    if header is not None and start < len(head) and not "".join(head[start][1]).strip("-–—: "):
        start += 1  # a rule, or a row of units that are all "-"
    skipped = [row for position, row in enumerate(head[:start]) if position != header]
    notes: Notes = [
        f"Line {line} is not part of the table and was skipped: {quoted(' '.join(cells))}." for line, cells in skipped
    ]
    if header is None:
        names = [f"column {number}" for number in range(1, top.width + 1)]
        unnamed = f"The file has no header, so its columns are named column 1 to column {top.width}."
        notes.append(Note("data", unnamed, "header"))
    else:
        names = _names(head[header][1], top.width, head[start:])
        if top.is_header_in_doubt:
            notes.append(f"Line {head[header][0]} is read as the column names.")
            notes.append(Note("advice", f"If line {head[header][0]} is data, say so (--no-header).", "header"))
    if start == len(head):
        head += first_rows(stream)
    if start == len(head):
        raise DrCoreError("The file has a header but no rows of data. Check that the export finished.")
    body, records = Body(len(names), limits), rows if isinstance(rows, Records) else None
    if records:
        body.expect_numbers(head[start : start + 40], most_lines(records.blocks), dialect.decimal)
    body.read(head[start:], stream, records)
    table = Table(names, body.columns(), np.array(body.lines), notes, header is not None, decimals=body.decimals)
    drop_footer(table, dialect.holds_scores)
    if not is_ragged and (short := np.intersect1d(body.short_lines, table.lines).tolist()):
        notes.append(f"{len(short):,} line(s) end early, and their last cells count as missing: {format_list(short)}.")
    if inner := [line for line in blanks if table.lines[0] < line < table.lines[-1]]:
        notes.append(f"{len(inner):,} empty row(s) were skipped, at line {format_list(inner)}.")
    expand_vectors(table, limits)
    return table


def _without_blanks(rows: Iterable[Row], blanks: list[int], limits: Limits) -> Iterator[Row]:
    for line, cells in rows:
        if any(map(str.strip, cells)):
            yield line, cells
        else:
            blanks.append(line)
            if len(blanks) > 2 * limits.rows:
                limits.check(rows=len(blanks))


def _as_told(head: list[Row], header_line: int) -> tuple[int | None, int]:
    if not header_line:
        return None, 0
    lines = [line for line, _ in head]
    if header_line not in lines:
        raise DrCoreError(f"Line {header_line} cannot be the header: it is empty or absent. Give another (--header).")
    return lines.index(header_line), lines.index(header_line) + 1


def _names(cells: list[str], width: int, body: list[Row]) -> list[str]:
    names = [" ".join(cell.split()) for cell in cells]
    # R writes no name over its row names; a trailing separator adds an empty cell instead.
    if len(names) == width - 1 and any(_at(each, width - 1) for _, each in body):
        names.insert(0, "")
    return names + [""] * (width - len(names))
