"""Finding the table in the rows of a text file or a sheet: titles above, the header, empty rows and remarks below."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dr_core.arrays import Array
from dr_core.datasets.readers.cells import are_numbers, distinct_names, is_missing, number
from dr_core.datasets.readers.table import Limits
from dr_core.errors import DrCoreError, Question, format_list, quoted
from dr_core.notes import Note

Row = tuple[int, list[str]]  # its line in the file, and its cells

TEXT_NAMES = frozenset({
    "text", "document", "doc", "message", "content", "body", "sentence", "review", "abstract", "tweet",
})  # fmt: skip
# A row that holds one of these words is the header, whatever else it holds.
COLUMN_NAMES = TEXT_NAMES | {
    "label", "labels", "class", "classes", "target", "category", "species", "quality", "diagnosis", "outcome", "topic",
    "sentiment", "group", "cluster", "type", "y", "id", "name", "sample", "title", "model", "method", "dataset", "task",
}  # fmt: skip
_SUMMARY_NAMES = ("total", "grand total", "sum", "gesamt", "mean", "average", "avg", "median", "st", "sd", "min", "max")
_SAMPLE_ROWS, _SAMPLE_COLUMNS, _SAMPLE_CELLS, _MOST_TITLES, _MOST_REMARKS = 120, 60, 300_000, 40, 8
_BATCH_CELLS = 100_000


@dataclass
class Layout:
    names: list[str]
    has_header: bool
    sample: list[Row]  # the first rows of data
    notes: list[Note]


def filled_rows(rows: Iterable[Row], empty: list[int], limits: Limits) -> Iterator[Row]:
    """The lines of the other rows are added to ``empty``."""
    for line, cells in rows:
        if any(map(str.strip, cells)):
            yield line, cells
        else:
            empty.append(line)
            if len(empty) > 2 * limits.rows:
                limits.check(rows=len(empty))


def first_rows(rows: Iterable[Row], most: int = _SAMPLE_ROWS) -> list[Row]:
    """A sample to judge a file by, which has fewer rows if they are very wide."""
    sample, n_cells = [], 0
    for row in islice(rows, most):
        sample.append(row)
        if (n_cells := n_cells + len(row[1])) > _SAMPLE_CELLS and len(sample) >= 10:
            break
    return sample


def usual_width(rows: Sequence[Row]) -> int:
    """The first third may be titles."""
    return Counter(len(cells) for _, cells in rows[len(rows) // 3 :]).most_common(1)[0][0]


def find_layout(rows: Iterator[Row], options: Mapping[str, Any], limits: Limits) -> Layout:
    """Takes a sample from ``rows``, which are not empty, and leaves the rest in it."""
    told = options.get("header")
    above = []
    for row in rows if told else ():
        above = [row]
        if row[0] >= options["header"]:
            break
    top = above + first_rows(rows)
    if not top:
        raise DrCoreError("The file is empty. Check that the export finished.")
    if told and top[0][0] != told:
        raise Question(f"Line {told:,} cannot be the header, as it is empty or absent. Give another.", header=...)
    judge = _Top(top, options.get("na", ()))
    start, has_header = judge.find_start() if told is None else (0, bool(told))
    n_taken = start + 1 + judge.count_unit_rows(start + 1) if has_header else start
    if n_taken == len(top):
        raise DrCoreError("The file has a header but no rows of data. Check that the export finished.")
    notes = [_skipped(*top[at]) for at in range(n_taken) if at != start]
    if told and told > 1:
        notes.insert(0, Note("data", f"The lines above line {told:,} were skipped.", "header"))
    names = [" ".join(cell.split()) for cell in top[start][1]] if has_header else []
    # R writes no name over its row names. A separator at the end of each line adds an empty cell instead.
    if has_header and len(names) == judge.width - 1 and any(judge.column(judge.width - 1, n_taken)):
        names.insert(0, "")
    names += [""] * (judge.width - len(names))
    limits.check(columns=len(names))
    if not has_header:
        text = f"The file has no header, so its columns are named column 1 to column {len(names)}."
        notes.append(Note("data", text, "header"))
    elif told is None and judge.is_in_doubt(start):
        notes.append(Note("data", f"Line {top[start][0]} is read as the column names."))
        notes.append(Note("advice", f"If line {top[start][0]} is data, say that there is no header.", "header"))
    return Layout(distinct_names(names), has_header, top[n_taken:], notes)


def _skipped(line: int, cells: Iterable[str]) -> Note:
    return Note("data", f"Line {line:,} is not part of the table and was skipped: {quoted(' '.join(cells))}.")


class _Top:
    """The first rows of a file. A header is a row of words over the columns that hold numbers further down."""

    def __init__(self, rows: list[Row], na: Sequence[str]) -> None:
        self.rows, self.na, self.width = rows, na, usual_width(rows)
        lower = len(rows) // 3
        self.usual_fill = np.median([sum(map(bool, map(str.strip, cells))) for _, cells in rows[lower:]])
        judged = sorted({*range(min(self.width, _SAMPLE_COLUMNS)), self.width - 1})
        self.numeric = [column for column in judged if are_numbers(self.column(column, lower), na)]
        self.wordy = [column for column in judged if column not in self.numeric]

    def cell(self, at: int, column: int) -> str:
        cells = self.rows[at][1]
        return cells[column].strip() if column < len(cells) else ""

    def column(self, column: int, start: int) -> list[str]:
        return [self.cell(at, column) for at in range(start, len(self.rows))]

    def counts(self, at: int) -> tuple[int, int]:
        """How many numbers, and how many words, this row has in the columns of numbers."""
        cells = [cell for column in self.numeric if not is_missing(cell := self.cell(at, column), self.na)]
        n_numbers = sum(number(cell) is not None for cell in cells)
        return n_numbers, len(cells) - n_numbers

    def is_full(self, at: int) -> bool:
        return bool(2 * sum(map(bool, map(str.strip, self.rows[at][1]))) > self.usual_fill)

    def block_start(self, at: int) -> int:
        """The first row after the nearest empty line above."""
        while at and self.rows[at - 1][0] == self.rows[at][0] - 1:
            at -= 1
        return at

    def find_start(self) -> tuple[int, bool]:
        """The position of the table's first row, and whether that row is a header."""
        full = [at for at in range(min(len(self.rows), _MOST_TITLES)) if self.is_full(at)] or [0]
        counts = {at: self.counts(at) for at in full}
        data = [at for at in full if counts[at][0] > counts[at][1]]
        # One word among the numbers may be a mistake in a cell, so it makes a header only above all the data.
        worded = [
            at
            for at in full
            if counts[at][1] >= max(counts[at][0], 1)
            and sum(row < at for row in data) <= (2 if counts[at][1] > 1 else int(self.has_known_name(at)))
        ]
        if worded:
            block = self.block_start(worded[-1])
            # Group names above the header, and units below it, repeat or leave gaps.
            candidates = [at for at in worded if at >= block]
            header = max(candidates, key=lambda at: len(set(map(str.strip, self.rows[at][1])) - {""}))
            if sum(block <= at < header for at in data) > 1:
                line = self.rows[header][0]
                raise Question(
                    f"Line {line} holds names below lines of numbers, so there may be several header lines. "
                    "Say which line names the columns.",
                    header=line,
                )
            return header, True
        first = data[0] if data else full[0]
        if not data:  # a table of words may follow a preamble
            starts = [at for at in full[:8] if at == self.block_start(at) or self.rows[at - 1][1][0].startswith("#")]
            first = next((at for at in starts if self.has_known_name(at)), first)
        if self.has_known_name(first) or self.is_scale(first) or self.heads_words(first):
            return first, True
        # Rows of data with many missing values are not full.
        while first and len(self.rows[first - 1][1]) == self.width and self.is_sparse_data(first - 1):
            first -= 1
        return first, False

    def is_sparse_data(self, at: int) -> bool:
        n_numbers, n_words = self.counts(at)
        return not n_words and (n_numbers > 0 or sum(map(bool, self.rows[at][1])) > 1)

    def is_new(self, at: int, column: int) -> bool:
        return self.cell(at, column) not in self.column(column, at + 1)

    def has_known_name(self, at: int) -> bool:
        columns = [*self.numeric, *self.wordy]
        named = [column for column in columns if self.cell(at, column).lower() in COLUMN_NAMES]
        return bool(named) and all(self.is_new(at, column) for column in [*named, *self.wordy] if self.cell(at, column))

    def is_scale(self, at: int) -> bool:
        """Whether the row's numbers name the columns, as 0, 1, 2 or years do: in order, and unlike those below."""
        found = {column: each for column in self.numeric if (each := number(self.cell(at, column)))}
        names = np.array([next(iter(each.values.values())) for each in found.values()])
        if len(names) < 2 or at + 1 == len(self.rows) or not np.isfinite(names).all():
            return False
        steps = np.diff(names)
        if not ((steps > 0).all() or (steps < 0).all()):
            return False
        below = [self.column(column, at + 1) for column in found]
        are_whole = all(self.cell(at, column).isdecimal() for column in found) and steps[0] > 0
        over_fractions = [np.mean([not cell.lstrip("-").isdecimal() for cell in cells]) > 0.8 for cells in below]
        is_count = (steps == 1).all() and (names[0] <= 1 or 1900 < names[0] < 2100)
        if are_whole and is_count and (len(names) > 3 or any(over_fractions)):
            return True
        return len(names) > 2 and ((are_whole and all(over_fractions)) or all(map(_is_far_from, names, below)))

    def heads_words(self, at: int) -> bool:
        """Whether short, new words stand over a table that has no numbers, but has classes or documents."""
        if self.numeric or not all(self.is_new(at, column) for column in self.wordy if self.cell(at, column)):
            return False
        below = [self.column(column, at + 1) for column in self.wordy if self.cell(at, column)]
        has_classes = any(1 < len(set(cells)) <= len(cells) / 5 for cells in below)
        is_prose = all(sum(len(cell.split(None, 4)) > 3 for cell in cells) >= 0.9 * len(cells) for cells in below)
        are_short = all(len(cell) <= 30 and len(cell.split()) <= 3 for cell in self.rows[at][1])
        return are_short and (has_classes or is_prose)

    def is_in_doubt(self, header: int) -> bool:
        n_numbers, n_words = self.counts(header)
        return n_words <= n_numbers and not self.has_known_name(header)

    def count_unit_rows(self, start: int) -> int:
        """Below the header there may be units, or a rule of dashes."""
        for at in range(start, min(start + 4, len(self.rows))):
            n_numbers, n_words = self.counts(at)
            is_bare = not any(self.cell(at, column) for column in self.wordy)
            are_units = n_words > n_numbers and (n_words > 1 or (is_bare and self.width > 1))
            if not (are_units or not "".join(self.rows[at][1]).strip("-–—: ")):
                return at - start
        return 0


def _is_far_from(value: float, cells: list[str]) -> bool:
    below = [next(iter(found.values.values())) for found in map(number, cells) if found]
    return len(below) > 4 and max(min(below) - value, value - max(below)) > 3 * (max(below) - min(below))


def gather(rows: Iterator[Row], width: int, limits: Limits) -> tuple[list[Any], Array, list[int]]:
    """The rows as Arrow columns of strings, their lines, and the lines that end early."""
    chunks: list[list[Any]] = [[] for _ in range(width)]
    lines: list[int] = []
    short = []
    while batch := list(islice(rows, max(10, _BATCH_CELLS // width))):
        limits.check_shape(len(lines) + len(batch), width)
        for line, cells in batch:
            lines.append(line)
            if len(cells) < width:
                short.append(line)
                cells += [""] * (width - len(cells))
            elif any(map(str.strip, cells[width:])):
                raise Question(
                    f"Line {line:,} has {len(cells)} fields where the table has {width}. "
                    "Put quotes around each field that holds the separator, or name the separator.",
                    separator=...,
                )
        for column, values in zip(chunks, zip(*(cells for _, cells in batch), strict=False), strict=False):
            column.append(pa.array(values, pa.large_string()))
    return [pa.chunked_array(column) for column in chunks], np.array(lines), short


def without_remarks(frame: pd.DataFrame, lines: Array) -> tuple[pd.DataFrame, Array, list[Note]]:
    """Drops last rows that cannot be data: a remark alone in its row, or a word such as Total in place of a number."""
    ends = [column.array[-30:] for _, column in islice(frame.items(), 200)]
    tail = [["" if pd.isna(cell) else str(cell).strip() for cell in row] for row in zip(*ends, strict=True)]
    notes: list[Note] = []
    while len(tail) > 2 and len(notes) < _MOST_REMARKS:
        cells = tail.pop()
        column, word = next(((at, cell) for at, cell in enumerate(cells) if cell), (0, ""))
        above = [row[column] for row in tail]
        is_alone = len(cells) > 2 and sum(map(bool, cells)) == 1
        is_summary = word.lower().startswith(_SUMMARY_NAMES) and are_numbers(above)
        if number(word) or is_missing(word) or word in above or not (is_alone or is_summary):
            break
        notes.insert(0, _skipped(lines[-1 - len(notes)], cells))
    return (frame.iloc[: -len(notes)], lines[: -len(notes)], notes) if notes else (frame, lines, notes)


def gap_notes(lines: Array, empty: Iterable[int], short: Iterable[int] = ()) -> list[Note]:
    notes = []
    if ended := [line for line in short if line <= lines[-1]]:
        notes.append(f"{len(ended):,} line(s) end early, and their last cells count as missing: {format_list(ended)}.")
    if inner := [line for line in empty if lines[0] < line < lines[-1]]:
        notes.append(f"{len(inner):,} empty row(s) were skipped, at line {format_list(inner)}.")
    return [Note("data", text) for text in notes]
