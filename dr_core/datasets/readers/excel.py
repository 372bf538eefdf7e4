"""Excel workbooks, old and new."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from dr_core.datasets.readers import files, frames, layout
from dr_core.datasets.readers.files import File
from dr_core.datasets.readers.table import Limits, Table, parsing
from dr_core.errors import DrCoreError, Question, format_list, library_warnings_dropped, unknown
from dr_core.notes import Note

_KIND = "an Excel workbook"
_ROWS_TO_JUDGE = 30
Rows = Iterator[Sequence[Any]]


def read_workbook(file: File, options: Mapping[str, Any], limits: Limits) -> Table:
    stored, notes = _chosen_sheet(file, options, limits)
    # The header and the titles are found in the cells as they look. Numbers are then taken as they are stored.
    empty: list[int] = []
    rows = layout.filled_rows(_as_shown(stored), empty, limits)
    found = layout.find_layout(rows, options, limits)
    columns, lines, _ = layout.gather(chain(found.sample, rows), len(found.names), limits)
    for at, values in enumerate(zip(*(stored[line] for line in lines), strict=True)):
        if all(value is None or frames.is_stored_number(value) for value in values):
            columns[at] = np.array(values, float)
    table = frames.from_cells(found, columns, lines, options, limits)
    table.notes = [*notes, *table.notes, *layout.gap_notes(lines[: len(table.frame)], empty)]
    return table


def workbook_cells(file: File, options: Mapping[str, Any], limits: Limits) -> pd.DataFrame:
    stored, notes = _chosen_sheet(file, options, limits)
    frame = frames.cells_frame(_as_shown(stored), limits)
    frame.attrs["notes"] = notes
    return frame


def _as_shown(stored: dict[int, Sequence[Any]]) -> Iterator[layout.Row]:
    return ((line, list(map(frames.as_text, stored.get(line, ())))) for line in range(1, max(stored, default=0) + 1))


def _chosen_sheet(
    file: File, options: Mapping[str, Any], limits: Limits
) -> tuple[dict[int, Sequence[Any]], list[Note]]:
    """The rows that hold values, by their numbers, and notes on the choice."""
    content = files.first_bytes(file, files.size_of(file))
    with library_warnings_dropped(), parsing(_KIND):  # the warnings are about styles, which are not read
        sheets, hidden = _xlsx_sheets(content) if content.startswith(files.ZIP) else _xls_sheets(content)
        candidates = _candidates(list(sheets), hidden, options.get("sheet"))
        tops = {name: list(islice(sheets[name], _ROWS_TO_JUDGE)) for name in candidates}
        # The first sheet that holds a table is read, so that a cover sheet is passed over.
        sizes = {name: sum(len(row) - row.count(None) for row in top) for name, top in tops.items()}
        chosen = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
        rows = _filled(chain(tops[chosen], sheets[chosen]), limits)
    others = [f"{name} (hidden)" if name in hidden else name for name in sheets if name != chosen]
    advice = Note("advice", f"The other sheets are: {format_list(others)}.", "sheet")
    return rows, [Note("data", f"The sheet {chosen} is read."), advice] if others else []


def _candidates(names: list[str], hidden: list[str], wanted: str | int | None) -> list[str]:
    if wanted is None:
        if len(hidden) == len(names):
            raise Question("The workbook has no visible sheet. Name a hidden one.", sheet=...)
        return [name for name in names if name not in hidden]
    known = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if str(wanted) not in known:
        raise unknown("sheet", wanted, names)
    return [known[str(wanted)]]


def _filled(stored: Iterable[Sequence[Any]], limits: Limits) -> dict[int, Sequence[Any]]:
    rows = {}
    width = n_characters = 0
    for line, row in enumerate(stored, 1):
        if line > 2 * Limits.rows:
            limits.check(rows=line)
        # Cells that hold only a format come as None, and may reach to the edge of the sheet.
        if n_filled := len(row) - row.count(None):
            ends = (end for end, value in enumerate(row, 1) if value is not None)
            rows[line] = row[: next(islice(ends, n_filled - 1, None))]
            width = max(width, len(rows[line]))
            # A workbook stores a repeated string once.
            n_characters += sum(len(value) for value in rows[line] if isinstance(value, str))
            limits.check_shape(len(rows) - 1, width)
            limits.check(unpacked_bytes=n_characters)
    return {line: (*row, *[None] * (width - len(row))) for line, row in rows.items()}


def _xlsx_sheets(content: bytes) -> tuple[dict[str, Rows], list[str]]:
    import openpyxl

    sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs write wrong ones
    hidden = [sheet.title for sheet in sheets if sheet.sheet_state != "visible"]
    return {sheet.title: iter(sheet.iter_rows(values_only=True)) for sheet in sheets}, hidden


def _xls_sheets(content: bytes) -> tuple[dict[str, Rows], list[str]]:
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        others = {xlrd.XL_CELL_ERROR: "#VALUE!", xlrd.XL_CELL_EMPTY: None, xlrd.XL_CELL_BOOLEAN: bool(cell.value)}
        return others.get(cell.ctype, cell.value)

    try:
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), ragged_rows=True)
    except Exception as error:
        raise DrCoreError(
            "It is a Word or other Office file, or a workbook that has a password or is damaged. "
            "Save it as plain text, CSV or an unprotected .xlsx."
        ) from error
    rows: dict[str, Rows] = {sheet.name: (list(map(value, row)) for row in sheet.get_rows()) for sheet in book.sheets()}
    return rows, [sheet.name for sheet in book.sheets() if sheet.visibility]
