"""The cells of a score table as it is published: in Markdown, and with bold winners, spreads and rows of remarks."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from dr_core.datasets.readers.cells import distinct_names, is_missing, number, typed
from dr_core.datasets.readers.formats import read_cells
from dr_core.datasets.readers.layout import find_layout
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.datasets.scores.names import DERIVED, METHOD, SUMMARY, UNIT, doubt, is_named
from dr_core.errors import DrCoreError, quoted, unknown

_LONGEST_CELL = 200
_MARKUP = re.compile(r"\*\*|`|\[([^\]]+)\]\([^)]*\)")
_SPREAD = re.compile(r"(?:±|\+/?[-−])\s*[\d.,]+(?:[eE]-?\d+)?\s*%?|[(\[][\s\d.,;%±+–−-]*\d[\s%]*[)\]]")


@dataclass
class Sheet:
    cells: pd.DataFrame  # strings below their headings, in rows that are called "line 2" and so on
    names: list[str]  # every name that a column or a row may go by
    unclear: list[str]  # the columns whose heading is empty or repeats an earlier one
    separator: str | None
    notes: dict[str, str]  # each with a few words for the line under the verdict, if it is a guess
    numbers: pd.DataFrame = field(default_factory=pd.DataFrame)  # the columns that hold nothing but numbers
    problems: dict[str, str] = field(default_factory=dict)  # why a column of mostly numbers is not among them
    left_out: dict[str, str] = field(default_factory=dict)  # the reason for each name

    def listed(self, given: str | Sequence[str] | None) -> list[str]:
        if isinstance(given, str):
            given = [given] if given in self.names else [name.strip() for name in given.split(",")]
        for name in given or ():
            if name not in self.names and not number(name) and not set(name.split(" / ")) <= set(self.names):
                raise unknown("row or column", name, self.names)
        return list(given or ())

    def column(self, given: str | int | None) -> str | None:
        """By its name in any case, or by its number: 1 is the first and -1 the last."""
        for at, name in enumerate(self.cells):
            if str(given).casefold() in (name.casefold(), str(at + 1), str(at - self.cells.shape[1])) and given:
                return str(given if given in self.cells else name)
        if given is not None:
            raise unknown("column", given, self.cells.columns)
        return None


def read_sheet(file: Path | Upload, options: Mapping[str, Any], limits: Limits) -> Sheet:
    written = read_cells(file, options, limits)
    notes, separator = {note.text: "" for note in written.attrs.get("notes", ())}, written.attrs.get("separator")
    rows = written.sum(axis=1) + ("|" if separator == "|" else "")
    if len(rules := rows.index[rows.str.fullmatch(r"[|:\s-]+") & rows.str.contains(r"-[:\s]*\|")]):
        if len(rules) > 1:
            raise DrCoreError(f"The file holds {len(rules)} Markdown tables. Save the one to test by itself.")
        written = read_cells(file, {**options, "separator": "|"}, limits).loc[rules[0] - 1 :].drop(rules)
        written = written.map(lambda cell: _MARKUP.sub(r"\1", cell[:_LONGEST_CELL]).strip())
        written = written[(written.iloc[:, 1:] != "").any(axis=1)].pipe(lambda rows: rows.loc[:, (rows != "").any()])
    written = written.map(lambda cell: " ".join(unicodedata.normalize("NFC", cell).strip("\0").split()))
    cells = written.map(_bare)
    if len(changed := written.to_numpy()[(written != cells).to_numpy()]):
        notes[f"Spreads and marks are dropped: {quoted(changed[0])} is read as {_bare(changed[0])}."] = ""

    layout = find_layout(zip(cells.index, map(list, cells.to_numpy()), strict=True), options, limits)
    headings, body = layout.names, cells.loc[layout.sample[0][0] :]
    notes |= {note.text: "" if layout.has_header else "no header" for note in layout.notes}
    corner, *others = body.iloc[0]
    if is_named(corner, METHOD, UNIT) and not any(others):  # pandas gives the corner a line of its own
        headings, body = distinct_names([corner, *(headings[:-1] if separator == " " else headings[1:])]), body.iloc[1:]
    body = body.set_axis(headings, axis="columns").rename(index="line {}".format)
    unclear = [name for name in headings if layout.has_header and re.search(r"(^|\()column \d+\)?$", name)]
    names = [*headings, *(cell for cell in body.to_numpy().ravel("F") if cell and not number(cell)), *body.iloc[:, 0]]
    return Sheet(body, list(dict.fromkeys(filter(None, [*names, *body.index]))), unclear, separator, notes)


def _bare(cell: str) -> str:
    """The number in a cell such as ‘**0.81** ± 0.02’. Other cells stay as they are."""
    bare = _SPREAD.sub("", cell).strip("*_†‡ ") if len(cell) <= _LONGEST_CELL else ""
    return bare if (found := number(bare)) and found.unit in ("", "%") else cell


def with_numbers(sheet: Sheet, options: Mapping[str, Any], keep: list[str], ignore: list[str]) -> Sheet:
    """A copy that has its numbers read, and has no remarks, empty columns or ignored lines."""
    cells, na = sheet.cells, options.get("na", ())
    cells = cells.loc[~(cells.iloc[:, 0].isin(ignore) | cells.index.isin(ignore)), ~cells.columns.isin(ignore)]
    remarks = {line: word for line, word in _remarks(cells).items() if word not in keep}
    cells = cells.drop(index=list(remarks))
    empty = [name for name in cells if all(is_missing(cell, na) for cell in cells[name])]
    if (cells := cells.drop(columns=empty)).empty:
        raise DrCoreError("No scores are left. Check the file, and what is left out.")
    if unclear := [name for name in cells.columns[1:] if name in sheet.unclear and name not in keep]:
        raise doubt(unclear[0], "Its heading is empty or repeats an earlier one, or a line has too many fields")
    lines = cells.index.str.removeprefix("line ").astype(int).to_numpy()
    table = typed(cells, options.get("decimal"), na, lines, separator=sheet.separator)
    numbers = table.frame.select_dtypes("number").astype(float).set_axis(cells.index)
    notes = sheet.notes | {note.text: "" for note in table.notes}
    left_out = dict.fromkeys(remarks.values(), "a summary or a remark") | dict.fromkeys(ignore, "as asked")
    left_out |= {name: "empty" for name in empty if name not in sheet.unclear}
    return replace(sheet, cells=cells, numbers=numbers, problems=table.problems, notes=notes, left_out=left_out)


def _remarks(cells: pd.DataFrame) -> dict[str, str]:
    """The rows that belong to no method and no unit, each with the word that shows it."""
    found, is_number = {}, cells.map(number).notna().to_numpy()
    is_numeric = is_number.mean(axis=0) > 0.5
    for line, row, are_numbers in zip(cells.index, cells.to_numpy(), is_number, strict=True):
        label, *others = [cell for cell in row if cell] or [line]
        if is_named(label, DERIVED) or not (are_numbers.any() or (others and row[0])):  # a spread, a title or units
            found[line] = label
        elif words := [cell for cell in row[is_numeric & ~are_numbers] if is_named(cell, SUMMARY)]:
            found[line] = words[0]  # such as Mean in place of a dimension or a seed
    return found
