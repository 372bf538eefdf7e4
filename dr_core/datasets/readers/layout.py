"""Finding the table in the rows of a text file or a sheet: titles above it, its header, and remarks below it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import Any, NamedTuple

import numpy as np

from dr_core.datasets.readers import frames
from dr_core.datasets.readers.cells import are_numbers, distinct_names, is_missing, number
from dr_core.datasets.readers.table import Limits, Options, Table
from dr_core.errors import DrCoreError, Question, quoted
from dr_core.notes import Note

Row = tuple[int, list[str]]  # its line in the file, and its cells

TEXT_NAMES = {"text", "document", "doc", "message", "content", "body", "sentence", "review", "abstract", "tweet"}
COLUMN_NAMES = TEXT_NAMES | {
    "label", "labels", "class", "classes", "target", "category", "species", "quality", "diagnosis", "outcome", "topic",
    "sentiment", "group", "cluster", "type", "y", "id", "name", "sample", "title", "model", "method", "dataset", "task",
}  # fmt: skip
_SUMMARY_NAMES = ("total", "grand total", "sum", "gesamt", "mean", "average", "avg", "median", "st", "sd", "min", "max")
_SAMPLE_ROWS, _SAMPLE_COLUMNS, _SAMPLE_CELLS, _MOST_TITLES, _MOST_DETAILS = 120, 60, 100_000, 40, 8


class Layout(NamedTuple):
    names: list[str]
    has_header: bool
    sample: list[Row]  # the first rows of data
    notes: list[Note]
    numeric: list[int]  # the positions of the columns of numbers, among the first columns


def filled_rows(rows: Iterable[Row], empty: list[int]) -> Iterator[Row]:
    """The lines of the other rows are added to ``empty``."""
    for line, cells in rows:
        if any(map(str.strip, cells)):
            yield line, cells
        else:
            empty.append(line)
            Limits().check(rows=len(empty) // 2)


def first_rows(rows: Iterator[Row], most: int = _SAMPLE_ROWS) -> list[Row]:
    """The next rows, of which there are fewer if they are very wide."""
    first = list(islice(rows, 10))
    width = max((len(cells) for _, cells in first), default=1)
    return first + list(islice(rows, min(most, _SAMPLE_CELLS // width)))


def usual_width(rows: Sequence[Row]) -> int:
    """The first third may be titles."""
    return Counter(len(cells) for _, cells in rows[len(rows) // 3 :]).most_common(1)[0][0]


def find_layout(rows: Iterator[Row], options: Options, limits: Limits) -> Layout:
    """Takes a sample from ``rows``, which are not empty, and leaves the rest in it."""
    told = options.get("header")
    top = first_rows(row for row in rows if row[0] >= (told or 0))
    if told and (not top or top[0][0] != told):
        raise Question(f"Line {told:,} cannot be the header, as it is empty or absent. Give another.", header=...)
    if not top:
        raise DrCoreError("The file is empty. Check that the export finished.")
    sample = _Sample(top, options.get("na", ()))
    start, has_header = sample.find_start() if told is None else (0, bool(told))
    body = start + has_header
    while has_header and body < len(top) and sample.are_units(body):
        body += 1
    if body == len(top):
        raise DrCoreError("The file has a header but no rows of data. Check that the export finished.")
    notes = [_skipped(*top[at]) for at in range(body) if at != start]
    names = [" ".join(cell.split()) for cell in top[start][1]] if has_header else []
    if len(names) == sample.width - 1 and any(sample.column(sample.width - 1, body)):
        names.insert(0, "")  # R writes no name over its row names
    names += [""] * (sample.width - len(names))
    limits.check(columns=len(names))
    if not has_header:
        text = f"The file has no header, so its columns are named column 1 to column {len(names)}."
        notes.append(Note("data", text, "header"))
    elif (told or 0) > 1 or not (told or sample.n_words(start) > sample.n_numbers(start) or sample.is_known(start)):
        notes.append(Note("data", f"Line {top[start][0]:,} is read as the column names.", "header"))
    return Layout(distinct_names(names), has_header, top[body:], notes, sample.numeric)


def rows_of_data(rows: Iterable[Row], layout: Layout) -> Iterator[Row]:
    """Leaves out last rows that are a remark alone in its row, or have a word such as Total in place of a number."""
    held = []
    for line, cells in chain(layout.sample, rows):
        held.append((line, cells))
        column, word = next((at, cell.strip()) for at, cell in enumerate(cells) if cell.strip())
        is_alone = len(layout.names) > 2 and not any(cells[column + 1 :])
        is_summary = column in layout.numeric and word.lower().startswith(_SUMMARY_NAMES)
        if not (is_alone or is_summary) or number(word) or len(held) > _MOST_DETAILS or line == layout.sample[0][0]:
            yield from held
            held.clear()
    layout.notes.extend(_skipped(*row) for row in held)


def _skipped(line: int, cells: Iterable[str]) -> Note:
    return Note("data", f"Line {line:,} is not part of the table and was skipped: {quoted(' '.join(cells))}.")


class _Sample:
    """The first rows of a file. ``at`` is a row's position among them."""

    def __init__(self, rows: list[Row], na: Sequence[str]) -> None:
        self.lines, self.na, self.width = [line for line, _ in rows], na, usual_width(rows)
        self.rows = [[cell.strip() for cell in cells] for _, cells in rows]
        self.judged = sorted({*range(min(self.width, _SAMPLE_COLUMNS)), self.width - 1})
        self.numeric = [column for column in self.judged if are_numbers(self.column(column, len(rows) // 3), na)]

    def column(self, column: int, start: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.rows[start:]]

    def over(self, at: int, columns: list[int]) -> list[tuple[str, list[str]]]:
        """The row's cells in these columns, unless they are missing, each with the cells below it."""
        stacks = (self.column(column, at) for column in columns)
        return [(cell, below) for cell, *below in stacks if not is_missing(cell, self.na)]

    def n_numbers(self, at: int) -> int:
        return sum(number(cell) is not None for cell, _ in self.over(at, self.numeric))

    def n_words(self, at: int) -> int:
        """How many words the row has in the columns of numbers."""
        return len(self.over(at, self.numeric)) - self.n_numbers(at)

    def are_units(self, at: int) -> bool:
        """Whether the columns of numbers have only words here. One word may be a mistake, unless it stands alone."""
        is_alone = len(self.over(at, self.judged)) == 1 < self.width
        return not self.n_numbers(at) and (self.n_words(at) > 1 or (self.n_words(at) == 1 and is_alone))

    def find_start(self) -> tuple[int, bool]:
        """The table's first row, and whether it is a header. A title fills at most half of the usual cells."""
        filled = [sum(map(bool, row)) for row in self.rows]
        usual = np.median(filled[len(filled) // 3 :])
        full = [at for at, count in enumerate(filled[:_MOST_TITLES]) if 2 * count > usual] or [0]
        data = [at for at in full if self.n_numbers(at) > self.n_words(at)]
        # Details of the export may be as wide as a narrow table. They end at an empty line above the header.
        early = [at for at in full[:_MOST_DETAILS] if sum(row < at for row in data) <= 2]
        starts = [at for at in early[1:] if self.lines[at] - self.lines[at - 1] > 1 and self.is_header(at)]
        full = full[full.index(starts[-1]) :] if starts else full
        if headers := list(takewhile(self.is_header, full)):  # group names and units repeat or leave gaps
            return max(headers, key=lambda at: len(set(self.rows[at]) - {""})), True
        if late := [self.lines[at] for at in early if self.n_words(at) > max(self.n_numbers(at), 1)]:
            raise Question(f"Line {late[0]} holds names below numbers. Say which line is the header.", header=late[0])
        is_sparse = [len(row) == self.width and not self.n_words(at) for at, row in enumerate(self.rows[: full[0]])]
        return next((at for at in range(full[0]) if is_sparse[at] and filled[at] > 1), full[0]), False

    def is_header(self, at: int) -> bool:
        """A header has words over numbers, a usual name, a scale, or short new words over classes or documents."""
        if self.n_words(at) >= max(self.n_numbers(at), 1) or self.is_known(at) or self.is_scale(at):
            return True
        cells = self.over(at, self.judged)
        if self.numeric or any(cell in below or len(cell) > 30 or len(cell.split()) > 3 for cell, below in cells):
            return False
        has_classes = any(1 < len(set(below)) <= len(below) / 5 for _, below in cells)
        return has_classes or all(sum(text.count(" ") > 2 for text in below) >= 0.9 * len(below) for _, below in cells)

    def is_known(self, at: int) -> bool:
        words = [(cell, below) for cell, below in self.over(at, self.judged) if not number(cell)]
        are_new = all(cell not in below for cell, below in words)
        return are_new and any(cell.lower() in COLUMN_NAMES for cell, _ in words)

    def is_scale(self, at: int) -> bool:
        """Whether the row's numbers name the columns, as 0, 1, 2 or years do: in order, and unlike those below."""
        cells = [(cell, below) for cell, below in self.over(at, self.numeric) if number(cell) and below]
        names = _values([cell for cell, _ in cells])
        if len(names) < 2 or sorted(set(names)) not in (names, names[::-1]):
            return False
        is_count = names[0] in (0, 1) and (np.diff(names) == 1).all()
        are_unlike = [_is_unlike(cell, below) for cell, below in cells]
        return (len(names) > 3 or any(are_unlike)) if is_count else (len(names) > 2 and all(are_unlike))


def _values(cells: list[str]) -> list[float]:
    return [next(iter(found.values.values())) for found in map(number, cells) if found]


def _is_unlike(cell: str, below: list[str]) -> bool:
    """Whether it is a whole number over fractions, or lies far outside their range."""
    if cell.isdecimal() and np.mean([not each.lstrip("-").isdecimal() for each in below]) > 0.8:
        return True
    value, *others = _values([cell, *below])
    return len(others) > 4 and max(min(others) - value, value - max(others)) > 3 * (max(others) - min(others))


def as_table(layout: Layout, columns: Any, lines: list[int], options: Options, limits: Limits, **hints: Any) -> Table:
    named = zip(layout.names, columns, strict=True)
    table = frames.from_columns(named, len(lines), options, limits, lines=np.array(lines), **hints)
    table.has_header, table.notes = layout.has_header, [*layout.notes, *table.notes]
    return table
