"""The cells of a score table as it is published: Markdown, bold winners, spreads and rows of remarks."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dr_core.datasets.readers.cells import are_numbers, distinct_names, is_missing, number, typed
from dr_core.datasets.readers.formats import read_cells
from dr_core.datasets.readers.layout import find_layout
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.scores import names
from dr_core.datasets.scores.names import is_named
from dr_core.errors import DrCoreError, Question, explained, format_list, quoted, unknown

_LONGEST_CELL = 200
_RULE = re.compile(r"[|:\s]*-[|:\s-]*")
_MARKUP = re.compile(
    r"(\*\*|__|`)(?P<a>.+?)\1|\[(?P<b>[^\]]+)\]\([^)]*\)|\\(?:text|math|under|emph)\w*\{(?P<c>.*?)\}"
    r"|</?(?:b|i|u|strong|em)>"
)
_SPREAD = re.compile(r"(?:±|\+/?[-−]|\\pm)\s*[\d.,]+(?:[eE]-?\d+)?\s*%?|[(\[][\s\d.,;%±+–−-]*\d[\s%]*[)\]]")
_STARS = "*_†‡§•↑↓$ \u00a0"


def line_name(line: int) -> str:
    """What a row is called if it has no name."""
    return f"line {line}"


@dataclass
class Sheet:
    cells: pd.DataFrame  # strings below their headings, indexed by line
    unclear: list[str]  # the columns whose heading is empty or repeats an earlier one
    dialect: Mapping[str, Any]
    notes: list[str]
    guesses: list[str]

    @cached_property
    def names(self) -> list[str]:
        """Every name that a column or a row may go by."""
        sides = [cells for at, (_, cells) in enumerate(self.cells.items()) if not at or not are_numbers(cells[:50])]
        found = [*self.cells, *(cell for cells in sides for cell in cells), *map(line_name, self.cells.index)]
        return list(dict.fromkeys(filter(None, found)))

    def listed(self, given: str | Sequence[str] | None) -> list[str]:
        if isinstance(given, str):
            return [given] if given in self.names else [name.strip() for name in given.split(",")]
        return list(given or ())

    def column(self, given: str | int | None) -> str | None:
        """By its name in any case, or by its number: 1 is the first and -1 the last."""
        if given is None or given in self.cells:
            return given if given is None else str(given)
        if re.fullmatch(r"-?[1-9]\d{0,8}", str(given)) and abs(int(given)) <= self.cells.shape[1]:
            return str(self.cells.columns[int(given) - (int(given) > 0)])
        alike = [name for name in self.cells if names.simplified(name) == names.simplified(str(given))]
        if len(alike) != 1:
            raise unknown("column", given, self.cells.columns)
        return str(alike[0])

    def typed(self, keep: Collection[str], ignore: Collection[str]) -> tuple[pd.DataFrame, Table, dict[str, str]]:
        """The cells that may be used, their values, and why the others are left out."""
        na, labels = self.dialect.get("na", ()), self.cells.iloc[:, 0]
        is_ignored = labels.isin(ignore) | labels.index.map(line_name).isin(ignore)
        cells = self.cells.loc[~is_ignored, ~self.cells.columns.isin(ignore)]
        remarks = {line: word for line, word in _remarks(cells).items() if word not in keep}
        cells = cells.drop(index=list(remarks))
        empty = [name for name, column in cells.items() if all(is_missing(cell, na) for cell in column)]
        cells = cells.drop(columns=empty)
        if cells.empty:
            raise DrCoreError("No scores are left. Check the file, and what is left out.")
        left_out = dict.fromkeys(remarks.values(), "a summary or a remark")
        left_out |= {name: "empty" for name in empty if name not in self.unclear}
        decimal, separator = self.dialect.get("decimal"), self.dialect.get("separator")
        return cells, typed(cells, decimal, na, cells.index.to_numpy(), separator=separator), left_out


def read_sheet(file: Path | Upload, options: Mapping[str, Any], limits: Limits) -> Sheet:
    written = read_cells(file, options, limits)
    notes = [note.text for note in written.attrs.get("notes", ())]
    options = {**options, "separator": written.attrs.get("separator")}
    with explained(f"{file.name}:"):
        if any(_is_rule(row, options["separator"]) for row in written.to_numpy()):
            if options["separator"] != "|":
                written = read_cells(file, options | {"separator": "|"}, limits)
            written = _markdown_table(written, options.get("header"))
            options["header"] = written.index[0]
        written = written.map(lambda cell: " ".join(unicodedata.normalize("NFC", cell).strip("\0").split()))
        cells = written.map(_bare)
        changed = written.to_numpy()[(written != cells).to_numpy()]
        sheet = _below_header(cells, options, limits)
    sheet.notes += notes
    if len(changed):
        example = max(changed, key=lambda cell: bool(_SPREAD.search(cell)))
        sheet.notes.append(f"Spreads and marks are dropped: {quoted(example)} is read as {_bare(example)}.")
    return sheet


def _is_rule(row: Sequence[str], separator: str | None) -> bool:
    """Whether this is the line below a Markdown table's header."""
    text = "".join(row)[:10_000]
    return bool(_RULE.fullmatch(text)) and (separator == "|" or "|" in text)


def _markdown_table(cells: pd.DataFrame, header: int | None) -> pd.DataFrame:
    """A table is a block of lines with bars, of which the second is a rule."""
    cells = cells.map(str.strip)
    cells = cells[(cells.iloc[:, 1:] != "").any(axis=1)]
    is_rule = pd.Series([_is_rule(row, "|") for row in cells.to_numpy()], cells.index)
    blocks = cells.groupby(cells.index - np.arange(len(cells)))
    tables = {block.index[0]: block for _, block in blocks if is_rule[block.index[1:2]].any()}
    if len(tables) != 1 and header not in tables:
        text = f"It holds {len(tables)} tables, on lines {format_list(tables)}. Give the line of the one to read."
        raise Question(text, header=...)
    table = tables.get(header, next(iter(tables.values())))
    table = table[~is_rule[table.index]]
    return table.loc[:, (table != "").any()].map(_without_markup)


def _without_markup(cell: str) -> str:
    while len(cell) <= _LONGEST_CELL and _MARKUP.search(cell):
        cell = _MARKUP.sub(r"\g<a>\g<b>\g<c>", cell)
    return cell


def _bare(cell: str) -> str:
    """The number in a cell such as ‘**0.81** ± 0.02’. Other cells stay as they are."""
    if len(cell) > _LONGEST_CELL:
        return cell
    bare = _SPREAD.sub("", _without_markup(cell).replace("$", "")).strip(_STARS)
    return bare if (found := number(bare)) and found.unit in ("", "%") else cell


def _below_header(cells: pd.DataFrame, options: Mapping[str, Any], limits: Limits) -> Sheet:
    rows = [(line, list(row)) for line, row in zip(cells.index, cells.to_numpy(), strict=True)]
    if options["separator"] == " ":  # a header that ends early there has no name over the rows' names
        rows = [(line, row[: max((at for at, cell in enumerate(row) if cell), default=0) + 1]) for line, row in rows]
    layout = find_layout(iter(rows), options, limits)
    first, (corner, *_) = layout.sample[0]
    # Headings may be numbers, such as dimensions. The cell in the corner shows that they are headings.
    is_corner = (not corner and any(cells.iloc[:, 0])) or is_named(corner, names.METHOD, names.UNIT)
    if not layout.has_header and options.get("header") is None and is_corner:
        layout = find_layout(iter(rows), {**options, "header": first}, limits)
    body, headings = cells.loc[layout.sample[0][0] :], layout.names
    if len(surplus := body.index[(body.iloc[:, len(headings) :] != "").any(axis=1)]):
        text = f"Line {surplus[0]} has more fields than the others. Put quotes around a field that holds the separator"
        raise Question(f"{text}, or name the separator.", separator=...)
    body = body.iloc[:, : len(headings)]
    unclear = [name for at, name in enumerate(headings, 1) if layout.has_header and _is_made_up(name, at)]
    # pandas puts the name of the rows on a line of its own, below the name of the columns.
    label, *rest = body.iloc[0]
    if len(body) > 1 and not any(rest) and " " not in label and is_named(label, names.METHOD, names.UNIT):
        body, headings = body.iloc[1:], distinct_names([label, *headings[1:]])
    notes = [note.text for note in layout.notes if note.kind == "data"]
    guesses = [] if layout.has_header or options.get("header") is not None else ["no header"]
    return Sheet(body.set_axis(headings, axis="columns"), unclear, options, notes, guesses)


def _is_made_up(heading: str, position: int) -> bool:
    return heading == f"column {position}" or heading.endswith(f"(column {position})")


def _remarks(cells: pd.DataFrame) -> dict[int, str]:
    """The rows that belong to no method and no unit, by their lines. Each comes with the word that shows it."""
    found = {}
    words = [name for name, column in cells.items() if not are_numbers(column[:50])]
    for line, row in zip(cells.index, cells.to_numpy(), strict=True):
        label, *others = [cell for cell in row if cell] or [line_name(line)]
        # A section's title, a source, or a tally such as 5/1/2.
        is_remark = not any(map(number, row)) and (not others or is_named(label, *names.EXTRAS))
        if is_remark or is_named(label, names.DERIVED):
            found[line] = label
    has_gap = (cells[words] == "").any(axis=1)
    for name, column in cells.items():
        is_among_numbers = name not in words or is_named(name, names.RUN)
        kinds = (names.AVERAGE, names.STATISTIC, names.DERIVED) if is_among_numbers else (names.ONLY_AVERAGE,)
        summaries = [cell for cell in column.unique() if not number(cell) and is_named(cell, *kinds)]
        found |= dict(column[column.isin(summaries) & (is_among_numbers | has_gap)].items())
    return found
