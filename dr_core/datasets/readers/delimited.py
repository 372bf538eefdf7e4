"""Delimited text: which separator it has, and its rows."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dr_core.datasets.readers import cells, documents, files, frames, layout
from dr_core.datasets.readers.files import Text
from dr_core.datasets.readers.layout import Layout, Row
from dr_core.datasets.readers.table import Limits, Options, Table
from dr_core.errors import DrCoreError, Question, format_list, quoted
from dr_core.notes import Note

# Decimal commas occur between all other separators, so the comma comes last.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", " ": "space", ",": "comma"}
NO_SEPARATOR = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')
_SEPARATORS_PER_COLUMN = 5  # quoted text and aligned columns hold more separators than fields
_STRINGS = {pa.large_string(): pd.ArrowDtype(pa.large_string())}


class _StrayQuoteError(DrCoreError):
    pass


def rows_of(text: Text, separator: str, has_quotes: bool = True) -> Iterator[Row]:
    """The csv module is strict about quotes, so that a stray one joins no rows."""
    taken: dict[int, int] = {}  # the lines of the current row, each with its number of separators

    def lines() -> Iterator[str]:
        n_separators = 0
        for number, line in enumerate(text.lines(), 1):
            if taken or not (line.startswith("```") or _EXCEL_HINT.match(line)):
                n_separators = (n_separators if taken else 0) + taken.setdefault(number, line.count(separator))
                if n_separators > _SEPARATORS_PER_COLUMN * Limits.columns:
                    text.limits.check(columns=n_separators)
                content = line.removeprefix("# ") if number == 1 else line  # NumPy writes its header as a comment
                yield content.strip().replace("\t", " ") + "\n" if separator == " " else content

    csv.field_size_limit(2**31 - 1)
    quoting: Any = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
    try:
        for row in csv.reader(lines(), delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True):
            if separator == "\t" and len(taken) > 1 and set(taken.values()) == {len(row) - 1}:
                raise csv.Error("each of the joined lines is a whole row")
            yield min(taken), row
            taken.clear()
    except csv.Error as error:
        raise _StrayQuoteError(f"Line {min(taken):,} has a stray quotation mark. Double it, or remove it.") from error


def read_delimited(text: Text, options: Options, may_be_prose: bool = False) -> Table:
    opening = _opening(text)
    is_prose = may_be_prose and documents.holds_words(opening)
    separator = find_separator(text, options, is_prose)
    if separator is None and is_prose:
        return documents.read_lines(text)
    try:
        table = _read(text, separator or NO_SEPARATOR, options, has_quotes=True)
    except _StrayQuoteError as stray:
        if opening[0].startswith('"') and separator != "\t":
            raise  # a file that quotes its fields is damaged, not merely unquoted
        try:
            table = _read(text, separator or NO_SEPARATOR, options, has_quotes=False)
        except DrCoreError:
            raise stray from None
        table.note("Quotation marks do not pair up, so they are read as part of the text.")
    is_one_of_words = separator is None and [kind.kind for kind in table.frame.dtypes] in ([], ["O"])
    if is_one_of_words and not cells.are_numbers(opening) and not documents.holds_words(opening):
        problem = f"Lines such as {quoted(opening[-1])} are neither documents nor rows of a table."
        raise Question(f"{problem} Give each line the same number of values, or name the separator.", separator=...)
    if separator not in (None, ",", NO_SEPARATOR):
        table.note(f"Fields are separated by: {_SEPARATORS.get(separator or '', separator)}.", "separator")
    return table


def _read(text: Text, separator: str, options: Options, has_quotes: bool) -> Table:
    empty: list[int] = []
    rows = layout.filled_rows(rows_of(text, separator, has_quotes), empty)
    found = layout.find_layout(rows, options, text.limits)
    sample = list(zip(*(row for _, row in found.sample[:20]), strict=False))
    # Classes repeat, and their spelling may matter, since section 1.10 is not section 1.1.
    marks = [cells.marks_shown(column) if 2 * len(set(column)) > len(column) else set() for column in sample]
    mark = options.get("decimal") or ("," if {","} in marks else ".")
    fractions = {name: pa.float64() for name, shown in zip(found.names, marks, strict=False) if shown == {mark}}
    numbers = fractions or _integer_columns(text, separator, dict(zip(found.names, sample, strict=False)))
    if numbers and has_quotes and (regular := _read_regular(text, separator, found, numbers, mark)):
        (columns, lines), options = regular, {**options, "usual": mark} if fractions else options
        empty = sorted(set(range(lines[0], lines[-1])) - set(lines))
    else:
        columns, lines = _gather(layout.rows_of_data(rows, found), found, text.limits)
    table = layout.as_table(found, columns, lines, options, text.limits, separator=separator)
    if empty := [line for line in empty if lines[0] < line < lines[-1]]:
        table.note(f"{len(empty):,} empty row(s) were skipped, at line {format_list(empty)}.")
    return table


def _integer_columns(text: Text, separator: str, sample: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    """Arrow's type for each column of integers. There are none if a spelling such as 007 or 0x1F would be lost."""
    integers = {name: pa.int32() for name, column in sample.items() if all(map(str.isdecimal, column))}
    padded = re.compile(re.escape(separator) + '"?0[0-9xX]')
    return {} if integers and any(padded.search(separator + line) for line in text.lines()) else integers


def _gather(rows: Iterator[Row], found: Layout, limits: Limits) -> tuple[list[Any], list[int]]:
    """The columns as Arrow's strings, and the lines. The last cells of a line that ends early are missing."""
    width, batches = len(found.names), []
    lines: list[int] = []
    short: list[int] = []
    while batch := layout.first_rows(rows, 1000):
        limits.check_shape(len(lines) + len(batch), width)
        for line, row in batch:
            if any(map(str.strip, row[width:])):
                text = f"Line {line:,} has {len(row)} fields where the table has {width}. Put quotes around"
                raise Question(f"{text} each field that holds the separator, or name the separator.", separator=...)
            lines.append(line)
            short += [line] * (len(row) < width)
            row[width:] = [""] * (width - len(row))
        batches.append(pa.array([cell for _, row in batch for cell in row], pa.large_string()))
    if short:
        found.notes.append(Note("data", f"Lines that end early have missing values: {format_list(short)}."))
    strings, batches = pa.concat_arrays(batches), []
    return [pd.arrays.ArrowExtensionArray(strings[at::width]) for at in range(width)], lines


def _read_regular(text: Text, separator: str, found: Layout, numbers: dict[str, Any], mark: str) -> Any:
    """What ``_gather`` gives, but several times faster. None unless each line is a whole row, with no padding."""
    if separator == " " or f"{separator} " in text.start():
        return None
    first = found.sample[0][0]
    filled = (at for at, line in enumerate(text.lines(), 1) if at >= first and line.lstrip(f'{separator}" \r\n'))
    lines = list(islice(filled, text.limits.rows + 1))
    text.limits.check_shape(len(lines), len(found.names))
    types = dict.fromkeys(found.names, pa.large_string()) | numbers
    reading = arrow_csv.ReadOptions(skip_rows=first - 1, column_names=found.names, encoding=text.encoding)
    reading.use_threads = False
    converting = arrow_csv.ConvertOptions(column_types=types, decimal_point=mark, null_values=cells.MISSING_WORDS)
    with suppress(ValueError), files.opened(text.file) as stream:  # a line of another width, or a word among numbers
        parsed = arrow_csv.read_csv(stream, reading, arrow_csv.ParseOptions(delimiter=separator), converting)
        frame = parsed.to_pandas(split_blocks=True, self_destruct=True, types_mapper=_STRINGS.get, use_threads=False)
        pa.default_memory_pool().release_unused()
        if len(frame) == len(lines) and frame[-1:][list(numbers)].notna().any(axis=None):  # or it may end with a remark
            return [column for _, column in frame.items()], lines
    return None


def _opening(text: Text) -> list[str]:
    return [line[:1000].strip() for line in islice(text.lines(), 100) if line.strip()]


def find_separator(text: Text, options: Options, is_prose: bool = False) -> str | None:
    """The separator that splits the first lines most regularly, or None if none splits them."""
    start, (first, *others) = text.start(), _opening(text) or [""]
    if told := options.get("separator"):
        return {name: mark for mark, name in _SEPARATORS.items()}.get(told, told.replace("\\t", "\t"))
    if hint := _EXCEL_HINT.match(start):
        return hint[1]
    if first.strip('"').lower() in layout.TEXT_NAMES:
        return NO_SEPARATOR
    is_one_name = not re.search(r"[,;\t| ]", first) and not cells.number(first)
    is_one_vector = [re.fullmatch(r"[\[({][^\])}]*[\])}]?", line) and frames.VECTOR.match(line) for line in others]
    if others and (all(is_one_vector) or (is_one_name and all(map(cells.number, others)))):
        return None
    merits = {}
    for separator in filter(start.__contains__, _SEPARATORS):
        try:
            merits[separator] = _merit(text, separator, is_prose)
        except DrCoreError:  # too many fields, which long documents may well have between their spaces
            if not (any(merits.values()) or documents.holds_words([first, *others])):
                raise
    return max(filter(merits.get, merits), key=merits.__getitem__, default=None)


def _merit(text: Text, separator: str, is_prose: bool) -> tuple[float, ...]:
    """Whether quotes pair up, the share of regular rows, and the columns of numbers. Empty if it gives no table."""
    try:
        rows, are_paired = layout.first_rows(layout.filled_rows(rows_of(text, separator), [])), True
    except _StrayQuoteError:
        rows, are_paired = layout.first_rows(layout.filled_rows(rows_of(text, separator, False), [])), False
    if not rows or (width := layout.usual_width(rows)) < 2:
        return ()
    body = [row for _, row in rows[len(rows) // 3 :]]
    if len(regular := [row for row in body if len(row) == width]) < 0.6 * len(body):
        return ()
    regularity = sum(len(row) == width for _, row in rows) / len(rows)
    if separator == "\t":
        return True, regularity, 2
    columns = list(islice(zip(*regular, strict=True), 50))
    are_numeric = list(map(cells.are_numbers, columns))
    # Sentences hold spaces and commas too, so there the fields must look like those of a table.
    n_named = sum(is_so and not cells.number(name) for name, is_so in zip(rows[0][1], are_numeric, strict=False))
    is_numeric = 2 * sum(are_numeric) >= len(columns) or (n_named > 1 and regularity == 1)
    has_name = len(rows[0][1]) == width and any(name.strip().lower() in layout.COLUMN_NAMES for name in rows[0][1])
    has_classes = separator != "," and width == 2 and any(1 < len(set(each)) <= len(each) / 3 for each in columns)
    if not is_numeric and (separator == " " or (is_prose and not has_name and not has_classes)):
        return ()
    return are_paired, regularity, min(sum(are_numeric), 2)
