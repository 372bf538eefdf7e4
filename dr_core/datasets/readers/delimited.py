"""Delimited text: which separator it has, and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dr_core.arrays import Array
from dr_core.datasets.readers import cells, documents, frames, layout
from dr_core.datasets.readers.files import Text
from dr_core.datasets.readers.layout import Layout, Row
from dr_core.datasets.readers.table import Limits, Table
from dr_core.errors import DrCoreError, Question, quoted
from dr_core.notes import Note

# A file with semicolons is full of decimal commas, and never the reverse, so the rarer separators go first.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_NO_SEPARATOR = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')
_INTEGER = re.compile(r"-?[0-9]{1,7}")
_FENCE = re.compile(r"```\w*\s*")
# Quoted text and aligned columns hold more separators than fields, so the count before splitting is lenient.
_SEPARATORS_PER_COLUMN = 5
_SAMPLE_LINES = 100


class _StrayQuoteError(DrCoreError):
    pass


@dataclass(frozen=True)
class Delimited:
    text: Text
    separator: str
    has_quotes: bool = True

    def rows(self) -> Iterator[Row]:
        """The csv module is strict about quotes and counts lines, so it reads whatever is irregular."""
        first_line = n_separators = 0

        def lines() -> Iterator[str]:
            nonlocal first_line, n_separators
            is_preamble = True
            for number, line in enumerate(self.text.lines(), 1):
                if not first_line and (_FENCE.fullmatch(line) or (number == 1 and _EXCEL_HINT.match(line))):
                    continue
                first_line = first_line or number
                n_separators += line.count(self.separator)
                if n_separators > _SEPARATORS_PER_COLUMN * Limits.columns:
                    self.text.limits.check(columns=n_separators)
                is_preamble = is_preamble and line.startswith("# ")  # NumPy writes its header as a comment
                content = line[2:] if is_preamble else line
                yield content.strip().replace("\t", " ") + "\n" if self.separator == " " else content

        csv.field_size_limit(2**31 - 1)
        quoting: Any = csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE
        try:
            for row in csv.reader(
                lines(), delimiter=self.separator, quoting=quoting, strict=True, skipinitialspace=True
            ):
                yield first_line, row
                first_line = n_separators = 0
        except csv.Error as error:
            raise _StrayQuoteError(
                f"Line {first_line:,} has a stray quotation mark. Double it, or remove it."
            ) from error

    def sample(self) -> tuple[list[Row], bool]:
        """The first rows, and whether their quotes pair up."""
        try:
            return layout.first_rows(layout.filled_rows(self.rows(), [], self.text.limits)), self.has_quotes
        except _StrayQuoteError:
            if not self.has_quotes:
                raise
            return replace(self, has_quotes=False).sample()


def read_delimited(text: Text, options: Mapping[str, Any], may_be_prose: bool = False) -> Table:
    opening = _opening(text)
    is_prose = may_be_prose and documents.holds_words(opening)
    separator = find_separator(text, options, is_prose)
    if separator is None and is_prose:
        return documents.read_lines(text)
    source = Delimited(text, separator or _NO_SEPARATOR)
    if separator == "\t" and _quotes_join_rows(source):
        source = replace(source, has_quotes=False)
    try:
        table = _read(source, options)
    except _StrayQuoteError as stray:
        if opening[0].startswith('"') and separator != "\t":
            raise  # a file that quotes its fields is damaged, not merely unquoted
        try:
            table = _read(source := replace(source, has_quotes=False), options)
        except DrCoreError:
            raise stray from None
    if not source.has_quotes:
        table.notes.append(Note("data", "Quotation marks do not pair up, so they are read as part of the text."))
    if separator is None and table.frame.shape[1] == 1 and table.frame.dtypes.iloc[0].kind != "f":
        _refuse_if_wordless(opening)
    if separator not in (None, ",", _NO_SEPARATOR):
        name = _SEPARATORS.get(source.separator, separator)
        table.notes.insert(0, Note("data", f"Fields are separated by: {name}.", "separator"))
    return table


def _opening(text: Text) -> list[str]:
    filled = (line for line in islice(text.lines(), 100 * _SAMPLE_LINES) if line.strip() and not _FENCE.fullmatch(line))
    return [line[:1000].strip() for line in islice(filled, _SAMPLE_LINES)]


def _refuse_if_wordless(lines: list[str]) -> None:
    if not cells.are_numbers(lines) and not documents.holds_words(lines):
        raise Question(
            f"Lines such as {quoted(lines[-1])} are neither documents nor rows of a table. "
            "Give each line the same number of values, or name the separator.",
            separator=...,
        )


def find_separator(text: Text, options: Mapping[str, Any], is_prose: bool = False) -> str | None:
    """The separator that splits the most lines into the same number of fields, or None if none splits them."""
    start, opening = text.start(), _opening(text)
    if told := options.get("separator"):
        return {name: mark for mark, name in _SEPARATORS.items()}.get(told, told.replace("\\t", "\t"))
    if hint := _EXCEL_HINT.match(start):
        return hint[1]
    if not opening or opening[0].strip('"').lower() in layout.TEXT_NAMES:
        return _NO_SEPARATOR
    if _is_one_column(opening):
        return None
    if _is_aligned_by_tabs(opening):
        return " "
    merits: dict[str, tuple[Any, ...]] = {}
    shares: dict[str, float] = {}
    for separator in filter(start.__contains__, _SEPARATORS):
        try:
            rows, quotes_pair_up = Delimited(text, separator).sample()
        except DrCoreError:  # too many fields, which long documents may well have between their spaces
            if merits or documents.holds_words(opening):
                continue
            raise
        if not rows or (width := layout.usual_width(rows)) < 2:
            continue
        body = [row for _, row in rows[len(rows) // 3 :]]
        if len(regular := [row for row in body if len(row) == width]) < 0.6 * len(body):
            continue
        columns = list(islice(zip(*regular[:30], strict=True), 50))
        # A bar within an ID leaves the rest of the line looking like a vector.
        n_numeric = sum(cells.are_numbers(each) or (separator != "|" and frames.is_vector(each[0])) for each in columns)
        shares[separator] = n_numeric / len(columns)
        # Sentences hold spaces and commas too, so there the fields must look like those of a table.
        is_numeric = shares[separator] >= 0.5 or (n_numeric > 1 and _has_names_over(rows, columns))
        if separator == " " and not is_numeric:
            continue
        if is_prose and separator != "\t" and not (is_numeric or _has_label(rows[0][1], regular, separator)):
            continue
        regularity = sum(len(row) == width for _, row in rows) / len(rows)
        has_decimal_commas = separator == " " and list(merits) == [","] and _beats_comma(columns, shares)
        merits[separator] = (quotes_pair_up or separator == "\t", regularity, n_numeric > 0, has_decimal_commas)
    return max(merits, key=merits.__getitem__, default=None)


def _beats_comma(columns: list[tuple[str, ...]], shares: dict[str, float]) -> bool:
    """Whether lines such as 1,5 2,5 hold decimal commas between spaces."""
    return shares[" "] > shares[","] and any(cells.marks_shown(column) == {","} for column in columns)


def _is_one_column(lines: list[str]) -> bool:
    """Whether each line is one vector in brackets, or one number below a name."""
    if all(
        re.fullmatch(r'"?[\[({][^\])}]*([\])}]"?)?', line) and frames.is_vector(line.strip('"')) for line in lines[1:]
    ):
        return len(lines) > 1
    return not re.search(r"[,;\t| ]", lines[0]) and not cells.number(lines[0]) and all(map(cells.number, lines[1:]))


def _is_aligned_by_tabs(lines: list[str]) -> bool:
    """Whether a few lines of numbers have a further tab, though they have as many values as the rest."""
    widths = [width for width, _ in Counter(line.count("\t") + 1 for line in lines).most_common()]
    is_aligned = len(widths) > 1 and all(len(line.split()) == widths[0] for line in lines)
    return is_aligned and not documents.holds_words(lines)


def _has_names_over(rows: list[Row], columns: list[tuple[str, ...]]) -> bool:
    pairs = zip(rows[0][1], columns, strict=False)
    n_named = sum(not cells.number(name) and cells.are_numbers(column) for name, column in pairs)
    return n_named > 1 and len(rows) > 3 and len({len(row) for _, row in rows}) == 1


def _has_label(first: list[str], body: list[list[str]], separator: str) -> bool:
    if len(first) == len(body[0]) and any(cell.strip().lower() in layout.COLUMN_NAMES for cell in first):
        return True
    ends = [{row[end] for row in body} for end in (0, -1)]
    return separator != "," and len(body[0]) == 2 and any(1 < len(end) <= len(body) / 3 for end in ends)


def _quotes_join_rows(source: Delimited) -> bool:
    """Whether every line is a whole row, and yet two stray quotes would join some of them."""
    if not any('"' in line for line in source.text.lines()):
        return False
    n_tabs = Counter(line.count("\t") for line in source.text.lines() if line.strip())
    try:
        return len(n_tabs) == 1 and sum(any(map(str.strip, row)) for _, row in source.rows()) < n_tabs.total()
    except _StrayQuoteError:
        return True


def _read(source: Delimited, options: Mapping[str, Any]) -> Table:
    limits = source.text.limits
    empty: list[int] = []
    short: list[int] = []
    rows = layout.filled_rows(source.rows(), empty, limits)
    found = layout.find_layout(rows, options, limits)
    mark, fractions, integers = _plain_columns(found, options.get("decimal"))
    if regular := _read_regular(source, found, mark, fractions, integers):
        columns, lines, empty = regular
    else:
        columns, lines, short = layout.gather(chain(found.sample, rows), len(found.names), limits)
    shown = {mark} if fractions else set()
    table = frames.from_cells(found, columns, lines, options, limits, shown=shown, separator=source.separator)
    table.notes += layout.gap_notes(lines[: len(table.frame)], empty, short)
    return table


def _plain_columns(found: Layout, decimal: str | None) -> tuple[str, list[str], list[str]]:
    """The decimal mark, and the columns of fractions and of integers whose spelling seems not to matter."""
    by_mark: dict[str, list[str]] = {}
    integers = []
    sample = [row for _, row in found.sample[:20] if len(row) == len(found.names)]
    for name, *column in zip(found.names, *sample, strict=True) if sample else ():
        # Classes repeat, and section 1.10 is not section 1.1.
        are_measured = len(column) / 2 < len(set(column)) == len({cell.rstrip("0") for cell in column})
        if all(map(_INTEGER.fullmatch, column)):
            integers.append(name)
        elif are_measured and len(marks := cells.marks_shown(column)) == 1:
            by_mark.setdefault(marks.pop(), []).append(name)
    mark = decimal or max(by_mark, key=lambda mark: len(by_mark[mark]), default=".")
    return mark, by_mark.get(mark, []), integers


def _read_regular(
    source: Delimited, found: Layout, mark: str, fractions: list[str], integers: list[str]
) -> tuple[list[Any], Array, list[int]] | None:
    """Arrow's columns, their lines and the empty lines, for a table of numbers with one whole row on each line.

    Arrow is several times quicker than the csv module, but it forgives stray quotes, so it is not given documents.
    """
    text, separator, (first_line, first_row) = source.text, source.separator, found.sample[0]
    if separator == " " or not separator.isascii() or not cells.are_numbers(first_row[:200]):
        return None
    padded = re.compile(re.escape(separator) + '"?0[0-9x]')  # such as 007, whose spelling is kept
    lines, empty = [], []
    for number, line in islice(enumerate(text.lines(), 1), first_line - 1, None):
        if line[:1] in ("\r", "\n"):
            empty.append(number)
        elif not line.lstrip(f'{separator}" \t\r\n') or ('"' in line and f'{separator} "' in line):
            return None
        else:
            lines.append(number)
            integers = [] if integers and padded.search(separator + line) else integers
        if not number % 10_000:
            text.limits.check(rows=max(len(lines), len(empty) // 2))
    text.limits.check_shape(len(lines), len(found.names))
    types = dict.fromkeys(found.names, pa.large_string()) | dict.fromkeys(fractions, pa.float64())
    # A column that starts with integers may go on with fractions.
    for attempt in [types | dict.fromkeys(integers, pa.int32()), types] if integers else [types]:
        with suppress(pa.ArrowInvalid, UnicodeError):  # a line of another width, or a word among the numbers
            batches = arrow_csv.open_csv(
                pa.OSFile(str(text.file)) if isinstance(text.file, Path) else pa.BufferReader(text.file.content),
                arrow_csv.ReadOptions(
                    column_names=found.names,
                    skip_rows=first_line - 1,
                    encoding="utf8" if text.is_utf8 else text.encoding,
                    use_threads=False,
                    block_size=max(2**20, 2000 * len(found.names)),
                ),
                arrow_csv.ParseOptions(delimiter=separator, quote_char='"' if source.has_quotes else False),
                arrow_csv.ConvertOptions(column_types=attempt, decimal_point=mark, null_values=cells.MISSING_WORDS),
            )
            columns = _collected(batches, len(lines))
            return (columns, np.array(lines), empty) if columns else None
    return None


def _collected(batches: Any, n_rows: int) -> list[Any] | None:
    """Numbers go straight to their arrays, so that none is held twice. None if quotes have joined some lines."""
    columns: list[Any] = [[] if kind == pa.large_string() else np.empty(n_rows) for kind in batches.schema.types]
    end = 0
    for batch in batches:
        start, end = end, end + batch.num_rows
        for column, values in zip(columns, batch.columns, strict=True):
            if isinstance(column, list):
                column.append(values)
            else:
                column[start:end] = values.to_numpy(zero_copy_only=False)
    return [pa.chunked_array(each) if isinstance(each, list) else each for each in columns] if end == n_rows else None


def delimited_cells(text: Text, options: Mapping[str, Any]) -> pd.DataFrame:
    source = Delimited(text, find_separator(text, options) or _NO_SEPARATOR)
    source = replace(source, has_quotes=source.sample()[1])
    frame = frames.cells_frame(source.rows(), text.limits)
    frame.attrs["separator"] = source.separator
    return frame
