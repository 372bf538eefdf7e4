"""Excel workbooks, old and new."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from dr_core.datasets.readers.cells.layout import tabulate
from dr_core.datasets.readers.structured import as_column, as_text
from dr_core.datasets.readers.table import Dialect, Limits, Table, format_list, parsed, parsing
from dr_core.errors import DrCoreError, library_warnings_dropped, unknown
from dr_core.notes import Note

_KIND = "an Excel workbook"
_ROWS_TO_JUDGE = 30
Rows = Iterator[Sequence[Any]]


def read_xlsx(data: bytes, dialect: Dialect, limits: Limits) -> Table:
    import openpyxl

    with library_warnings_dropped():  # about styles, which are not read
        with parsing(_KIND):
            sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write wrong ones
        rows = {sheet.title: parsed(_KIND, sheet.iter_rows(values_only=True)) for sheet in sheets}
        return _read_book(rows, [sheet.title for sheet in sheets if sheet.sheet_state != "visible"], dialect, limits)


def read_xls(data: bytes, dialect: Dialect, limits: Limits) -> Table:
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            with parsing(_KIND):
                return xlrd.xldate_as_datetime(cell.value, book.datemode)
        others = {xlrd.XL_CELL_ERROR: "#VALUE!", xlrd.XL_CELL_EMPTY: None, xlrd.XL_CELL_BOOLEAN: bool(cell.value)}
        return others.get(cell.ctype, cell.value)

    if not any(stream.encode("utf-16-le") in data for stream in ("Workbook", "WORKBOOK", "Book", "BOOK")):
        raise DrCoreError(
            "It is a Word or other Office file, or a workbook that has a password or is cut short. "
            "Save it as plain text, CSV or an unprotected .xlsx."
        )
    with parsing(_KIND):
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), ragged_rows=True)
    rows: dict[str, Rows] = {
        sheet.name: (list(map(value, cells)) for cells in parsed(_KIND, sheet.get_rows())) for sheet in book.sheets()
    }
    return _read_book(rows, [sheet.name for sheet in book.sheets() if sheet.visibility], dialect, limits)


def _read_book(sheets: dict[str, Rows], hidden: list[str], dialect: Dialect, limits: Limits) -> Table:
    known = {str(number): name for number, name in enumerate(sheets, 1)} | {name: name for name in sheets}
    if dialect.sheet is None:
        candidates = [name for name in sheets if name not in hidden]
    elif str(dialect.sheet) in known:
        candidates = [known[str(dialect.sheet)]]
    else:
        raise unknown("sheet", dialect.sheet, sheets)
    if not candidates:
        raise DrCoreError("The workbook has no visible sheet. Name a hidden one (--sheet), or save it again.")
    tops = {name: list(islice(sheets[name], _ROWS_TO_JUDGE)) for name in candidates}
    # The first sheet that holds a table, so that a cover sheet is passed over.
    sizes = {name: sum(len(row) - row.count(None) for row in top) for name, top in tops.items()}
    chosen = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
    table = _read_sheet(chain(tops[chosen], sheets[chosen]), dialect, limits)
    if others := [f"{name} (hidden)" if name in hidden else name for name in sheets if name != chosen]:
        advice = Note("advice", f"The other sheets (--sheet) are: {format_list(others)}.", "sheet")
        table.notes[:0] = [f"The sheet {chosen} is read.", advice]
    return table


def _read_sheet(stored: Iterable[Sequence[Any]], dialect: Dialect, limits: Limits) -> Table:
    rows: dict[int, Sequence[Any]] = {}
    width = 0
    for line, row in enumerate(stored, 1):
        # Cells that hold only a format come as None, and may reach to the edge of the sheet.
        if n_filled := len(row) - row.count(None):
            ends = (end for end, value in enumerate(row, 1) if value is not None)
            rows[line] = row[: next(islice(ends, n_filled - 1, None))]
            width = max(width, len(rows[line]))
            limits.check_shape(len(rows) - 1, width)
    rows = {line: (*row, *[None] * (width - len(row))) for line, row in rows.items()}
    # The header, titles and totals are found in the cells as they look. The values are then taken as they are stored.
    shown = ((line, list(map(as_text, rows.get(line, ())))) for line in range(1, max(rows, default=0) + 1))
    table = tabulate(shown, dialect, limits, is_ragged=True)
    starts = [  # a column of vectors has become several, which are floats already
        at
        for at, name in enumerate(table.names)
        if name.endswith("[0]") or not isinstance(table.columns[at], np.ndarray)
    ]
    for at, values in zip(starts, zip(*(rows[line] for line in table.lines), strict=True), strict=True):
        if isinstance(column := as_column(values), np.ndarray):
            table.columns[at] = column
    table.is_typed = True
    return table
