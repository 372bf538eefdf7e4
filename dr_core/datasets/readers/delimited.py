"""Delimited text: which separator it has, and its rows."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa

from dr_core.datasets.readers import cells, documents, frames, layout
from dr_core.datasets.readers.files import Text
from dr_core.datasets.readers.layout import Row
from dr_core.datasets.readers.table import Limits, Options, Table
from dr_core.errors import DrCoreError, Question, quoted

# Decimal commas occur between all other separators, so the comma comes last.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", " ": "space", ",": "comma"}
_NO_SEPARATOR = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')
_SEPARATORS_PER_COLUMN = 5  # quoted text and aligned columns hold more separators than fields


class _StrayQuoteError(DrCoreError):
    pass


def rows_of(text: Text, separator: str, has_quotes: bool = True) -> Iterator[Row]:
    """A line is split at the separator. If it has quotes, the csv module reads it, and any lines that they join."""
    csv.field_size_limit(text.limits.line_length)
    lines = enumerate(text.lines(), 1)
    taken: list[int] = []  # how many separators each line of the row has

    def counted(line: str) -> str:
        taken.append(line.count(separator) + (taken[-1] if taken else 0))
        Limits().check(columns=taken[-1] // _SEPARATORS_PER_COLUMN)
        return line.strip(" \r\n").replace("\t", " ") + "\n" if separator == " " else line

    for number, line in lines:
        taken.clear()
        if number == 1 and _EXCEL_HINT.match(line):
            continue
        line = counted(line.removeprefix("# ") if number == 1 else line)  # NumPy writes its header as a comment
        if not (has_quotes and '"' in line):
            yield number, line.split() if separator == " " else line.rstrip("\r\n").split(separator)
            continue
        following = (counted(line) for _, line in lines)
        try:
            row = next(csv.reader(chain([line], following), delimiter=separator, strict=True, skipinitialspace=True))
            if separator == "\t" and len(taken) > 1 and taken[-1] == len(taken) * (len(row) - 1) > 0:
                raise csv.Error("each of the joined lines is a whole row")
        except csv.Error as error:
            raise _StrayQuoteError(f"Line {number:,} has a stray quotation mark. Double it, or remove it.") from error
        yield number, row


def read_delimited(text: Text, options: Options, may_be_prose: bool = False) -> Table:
    opening = _opening(text)
    is_prose = may_be_prose and documents.holds_words(opening)
    separator = find_separator(text, options, is_prose)
    if separator is None and is_prose:
        return documents.read_lines(text)
    try:
        table = _read(text, separator or _NO_SEPARATOR, options, has_quotes=True)
    except _StrayQuoteError as stray:
        if opening[0].startswith('"') and separator != "\t":
            raise  # a file that quotes its fields is damaged, not merely unquoted
        try:
            table = _read(text, separator or _NO_SEPARATOR, options, has_quotes=False)
        except DrCoreError:
            raise stray from None
        table.note("Quotation marks do not pair up, so they are read as part of the text.")
    is_one_of_words = separator is None and [kind.kind for kind in table.frame.dtypes] in ([], ["O"])
    if is_one_of_words and not cells.are_numbers(opening) and not documents.holds_words(opening):
        problem = f"Lines such as {quoted(opening[-1])} are neither documents nor rows of a table."
        raise Question(f"{problem} Give each line the same number of values, or name the separator.", separator=...)
    if separator not in (None, ",", _NO_SEPARATOR):
        table.note(f"Fields are separated by: {_SEPARATORS.get(separator or '', separator)}.", "separator")
    return table


def _read(text: Text, separator: str, options: Options, has_quotes: bool) -> Table:
    rows = rows_of(text, separator, has_quotes)
    try:
        return layout.read_rows(rows, options, text.limits, is_quick=True, separator=separator)
    except pa.ArrowInvalid:  # a column of fractions holds something else as well, so its text is needed
        return layout.read_rows(rows_of(text, separator, has_quotes), options, text.limits, separator=separator)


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
        return _NO_SEPARATOR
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


def written_rows(text: Text, options: Options) -> tuple[Iterator[Row], str]:
    """The rows as they are written, and their separator."""
    separator = find_separator(text, options) or _NO_SEPARATOR
    return rows_of(text, separator), separator
