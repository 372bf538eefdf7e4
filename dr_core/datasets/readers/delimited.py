"""Delimited text, and text with a document a line."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from dr_core.datasets.readers.cells.layout import first_rows, tabulate
from dr_core.datasets.readers.cells.numbers import holds_words, split_number
from dr_core.datasets.readers.cells.records import Records, StrayQuoteError
from dr_core.datasets.readers.cells.vectors import starts_like_vector
from dr_core.datasets.readers.table import LABEL_NAMES, TEXT_NAMES, Dialect, Limits, Notes, Table, quoted
from dr_core.datasets.readers.text import lines_of, most_lines
from dr_core.errors import DrCoreError
from dr_core.notes import Note

# A semicolon file is full of decimal commas, and never the reverse, so the rarer separators go first.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_FENCE = re.compile(r"\A\s*```\w*[ \t]*(?=[\r\n])|^```\s*\Z", re.MULTILINE)
_SAMPLE_ROWS = 100
_NO_SEPARATOR = "\x1f"
_FASTTEXT_LABEL = "__label__"


def read_delimited(text: Iterable[str], dialect: Dialect, limits: Limits, may_be_prose: bool) -> Table:
    """``text`` is blocks of whole lines, which are gone through several times."""
    start = next(iter(text), "")
    if re.match(r"\s*```", start):
        text = [start := _FENCE.sub("", "".join(text))]
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', start):
        text, dialect = ["".join(text)[hint.end() :]], replace(dialect, separator=dialect.separator or hint[1])
    opening = list(islice((line[:1000].strip() for line in lines_of(text, limits) if not line.isspace()), _SAMPLE_ROWS))
    is_prose = may_be_prose and holds_words(opening)
    separator = _named(dialect.separator) if dialect.separator else _detect(text, opening, limits, is_prose)
    if separator is None and is_prose:
        return _document_lines(text, limits)
    table = _parse(text, separator or _NO_SEPARATOR, dialect, limits)
    if separator is None and len(table.columns) == 1:
        _refuse_uneven_numbers(opening)
    table.separator = separator
    if separator not in (None, ",", _NO_SEPARATOR):
        name = SEPARATORS.get(str(separator), separator)
        table.notes.insert(0, Note("data", f"Fields are separated by: {name}.", "separator"))
    return table


def _named(separator: str) -> str:
    separator = {name: mark for mark, name in SEPARATORS.items()}.get(separator, separator.replace("\\t", "\t"))
    if len(separator) != 1 or separator in '"\r\n':
        raise DrCoreError(f"The separator must be one character or one of {', '.join(SEPARATORS.values())}.")
    return separator


def _refuse_uneven_numbers(lines: list[str]) -> None:
    others = [line for line in lines if not split_number(line)]
    if 2 * len(others) > len(lines) and not holds_words(others):
        raise DrCoreError(
            f"Lines such as {quoted(others[-1])} are neither documents nor rows of a table. "
            "Give each line the same number of values, or name the separator (--separator)."
        )


def _parse(text: Iterable[str], separator: str, dialect: Dialect, limits: Limits) -> Table:
    try:
        if separator == "\t" and any('"' in block for block in text) and _quotes_swallow_rows(text, limits):
            raise StrayQuoteError
        return tabulate(Records(text, separator, limits), dialect, limits)
    except StrayQuoteError as stray:
        try:
            table = tabulate(Records(text, separator, limits, has_quotes=False), dialect, limits)
        except DrCoreError:
            if stray.args:
                raise stray from None
            raise
        if re.match(r'\s*"', next(iter(text))) and separator != "\t":
            raise  # a file that quotes its fields is damaged, not merely unquoted
    table.notes.append("Quotation marks do not pair up, so they are read as part of the text, a row a line.")
    return table


def _quotes_swallow_rows(text: Iterable[str], limits: Limits) -> bool:
    """Every line is a whole row, yet two stray quotes would join some of them."""
    tabs = Counter(line.count("\t") for line in lines_of(text, limits) if line.strip())
    rows = Records(text, "\t", limits)
    return len(tabs) == 1 and sum(any(map(str.strip, cells)) for _, cells in rows) < tabs.total()


def _sample(
    text: Iterable[str], separator: str, limits: Limits, has_quotes: bool = True
) -> tuple[list[list[str]], bool]:
    filled = (row for row in Records(text, separator, limits, has_quotes) if any(map(str.strip, row[1])))
    try:
        return [cells for _, cells in first_rows(filled, _SAMPLE_ROWS)], has_quotes
    except StrayQuoteError:
        return _sample(text, separator, limits, has_quotes=False)


def _detect(text: Iterable[str], opening: list[str], limits: Limits, may_be_prose: bool) -> str | None:
    if opening and opening[0].strip('"').lower() in TEXT_NAMES:
        return _NO_SEPARATOR
    if all(starts_like_vector(line.strip('"'), needs_bracket=True) for line in opening[1:] or opening) and not any(
        re.search(r'[])}]"?\s*[^\s\])}",]|[])}]"?,\s*\S', line) for line in opening
    ):
        return None
    numeric_share: dict[str, float] = {}
    merits: dict[str, tuple[bool, float]] = {}
    if _is_aligned_by_tabs(opening):
        return " "
    start = next(iter(text), "")
    for separator in filter(start.__contains__, SEPARATORS):
        try:
            rows, is_well_quoted = _sample(text, separator, limits)
        except DrCoreError:  # too many fields, which long documents may well have between their spaces
            if merits or ((may_be_prose or separator == " ") and holds_words(opening)):
                continue
            raise
        body = rows[len(rows) // 3 :]
        if not body:
            continue
        width, count = Counter(map(len, body)).most_common(1)[0]
        if width < 2 or count < 0.6 * len(body):
            continue
        cells = [cell for row in body[:30] for cell in row[:50]]
        numeric_share[separator] = sum(split_number(cell) is not None for cell in cells) / len(cells)
        if separator != " " and _has_vectors(rows):
            return max(merits, key=merits.__getitem__, default=separator)  # the spaces lie within the vectors
        is_numeric = numeric_share[separator] >= 0.5 or _has_named_numbers(rows)
        ends = [{row[end] for row in body} for end in (0, -1)]
        has_class = separator != "," and width == 2 and any(1 < len(each) <= len(body) / 3 for each in ends)
        is_named = len(rows[0]) == width and any(cell.strip().lower() in TEXT_NAMES + LABEL_NAMES for cell in rows[0])
        if separator == " " and not is_numeric:
            continue
        if may_be_prose and separator != "\t" and not (is_numeric or is_named or has_class):
            continue
        merits[separator] = (is_well_quoted or separator == "\t", round(count / len(body), 1))
    if " " in merits and numeric_share[" "] > numeric_share.get(",", 1):
        merits.pop(",", None)  # decimal commas between spaces
    return max(merits, key=merits.__getitem__, default=None)


def _is_aligned_by_tabs(lines: list[str]) -> bool:
    """A few lines of numbers have a further tab, and as many values as the rest."""
    widths = [width for width, _ in Counter(line.count("\t") + 1 for line in lines).most_common()]
    return len(widths) > 1 and all(len(line.split()) == widths[0] for line in lines) and not holds_words(lines)


def _has_vectors(rows: list[list[str]]) -> bool:
    """Whole numbers need a header, since 1,5 2 3 4 is more likely a row with a decimal comma."""
    if len(rows) < 2 or len(set(map(len, rows))) > 1:
        return False
    return any(
        all(map(starts_like_vector, cells)) and ("." in cells[0] or not starts_like_vector(name))
        for name, *cells in islice(zip(*rows[:10], strict=True), 50)
    )


def _has_named_numbers(rows: list[list[str]]) -> bool:
    """Every line has the same fields, and two or more are numbers under a word."""
    if len(rows) < 4 or len(set(map(len, rows))) > 1:
        return False
    columns = islice(zip(*rows, strict=True), 50)
    return sum(not split_number(name) and all(map(split_number, cells)) for name, *cells in columns) >= 2


def _document_lines(text: Iterable[str], limits: Limits) -> Table:
    limits.check(rows=most_lines(text) / 4)
    lines = [line.strip() for line in lines_of(text, limits)]
    kept = np.flatnonzero([bool(line) for line in lines])
    limits.check(rows=len(kept))
    notes: Notes = ["Each line is read as one document."]
    if n_empty := kept[-1] + 1 - len(kept):
        notes.append(f"{n_empty:,} empty line(s) were skipped.")
    documents = [lines[at] for at in kept]
    if not all(line.startswith(_FASTTEXT_LABEL) for line in documents):
        return Table(["text"], [pa.array(documents, pa.large_string())], kept + 1, notes, text="text")
    if any(line.count(_FASTTEXT_LABEL) > 1 for line in documents):
        raise DrCoreError("Some lines have several labels. Keep one label a line.")
    labels, _, texts = zip(*(line.removeprefix(_FASTTEXT_LABEL).partition(" ") for line in documents), strict=True)
    columns = [pa.array(texts, pa.large_string()), pa.array(labels)]
    return Table(["text", "label"], columns, kept + 1, notes, text="text", label="label")
