"""The one place that decides whether a cell is a number, a word or missing."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dr_core.arrays import Array
from dr_core.datasets.readers.table import Table
from dr_core.errors import quoted, quoted_list
from dr_core.notes import Note

MISSING_WORDS = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "<NA>")
# These mean missing only among numbers, because a word such as "none" can be a class.
_MISSING_NUMBERS = frozenset((
    *MISSING_WORDS, "na", "NAN", "None", "none", "missing", "-", "--", "–", "—", ".", "\\N", "#DIV/0!", "#VALUE!",
    "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV", "#WERT!", "#ZAHL!",
))  # fmt: skip
_TRUTH = {"true": 1.0, "false": 0.0}
_WITH_UNIT = re.compile(
    r"(?P<sign>[+-]?)(?P<currency>[$€£¥]?) ?(?P<digits>[+-]?(?:[.,]?\d[\d.,' ’]*(?:[eE][+-]?\d+)?|[iI]nf(?:inity)?))"
    r" ?(?P<unit>[^\d\s.,+-][^\d\s]{0,7})?"
)
_THOUSANDS = {".": "[,' ’]", ",": "[.' ’]"}  # by the decimal mark
_WELL_FORMED = {
    mark: re.compile(rf"[+-]?(([1-9]\d{{0,2}}({gap}\d{{3}})+|\d*)([{mark}]\d*)?([eE][+-]?\d+)?|[iI]nf(inity)?)")
    for mark, gap in _THOUSANDS.items()
}
_SAMPLE = 40
_PROSE_LENGTH = 20


class Number(NamedTuple):
    values: dict[str, float]  # by each decimal mark with which the cell is well formed
    unit: str


@lru_cache(maxsize=4096)
def _parsed(cell: str) -> Number | None:
    match = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell).replace("−", "-").strip())
    if not match:
        return None
    digits = match["sign"] + match["digits"].strip()
    values = {
        mark: float(re.sub(_THOUSANDS[mark], "", digits).replace(",", "."))
        for mark, pattern in _WELL_FORMED.items()
        if pattern.fullmatch(digits)
    }
    return Number(values, match["currency"] + (match["unit"] or "")) if values else None


def number(cell: str) -> Number | None:
    """The cell as a number, if it is one with either decimal mark."""
    return _parsed(cell) if len(cell) <= 60 else None


def is_missing(cell: str, na: Collection[str] = ()) -> bool:
    return cell.strip() in _MISSING_NUMBERS or cell.strip() in na


def are_numbers(cells: Iterable[str], na: Collection[str] = ()) -> bool:
    """Whether most of the cells that are not missing are numbers."""
    found = [number(cell) is not None for cell in cells if not is_missing(cell, na)]
    return 2 * sum(found) > len(found)


def marks_shown(cells: Collection[str]) -> set[str]:
    """The decimal marks that these cells leave in no doubt. 1,234 and 1.234 show neither."""
    marked = (number(cell) for cell in cells if "." in cell or "," in cell)
    marks = {mark for found in marked if found and len(found.values) == 1 for mark in found.values}
    return marks if marks and are_numbers(cells) else set()


def distinct_names(names: Iterable[object]) -> list[str]:
    """A column with no name is called by its number, which also tells repeated names apart."""
    distinct: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = unicodedata.normalize("NFC", str(given)) or f"column {position}"
        while name in distinct:
            name = f"{name} (column {position})"
        distinct[name] = None
    return list(distinct)


class _Column(NamedTuple):
    values: Any
    is_spelled: bool = False  # the numbers lose something that their spelling holds
    problem: str = ""
    remark: str = ""


def typed(
    frame: pd.DataFrame,
    decimal: str | None = None,
    na: Sequence[str] = (),
    lines: Array | None = None,
    *,
    shown: Collection[str] = (),
    usual: str | None = None,
    separator: str | None = None,
    is_stored: bool = False,
) -> Table:
    """Turns the columns of strings that hold numbers into numbers. Numbers and categories stay what they are.

    Without ``decimal``, a column has the mark that it shows, or else the one that the other columns show. ``shown`` has
    the marks of columns that are parsed already, and ``usual`` is the mark to assume if no column shows one.
    ``is_stored`` says that the format stores numbers as numbers, so a point in one column says nothing about another.
    """
    columns = dict(zip(distinct_names(frame.columns), (column for _, column in frame.items()), strict=True))
    strings = {
        name: _as_arrow(column)
        for name, column in columns.items()
        if column.dtype.kind not in "biuf" and column.dtype != "category"
    }
    samples = {name: _sample(cells) for name, cells in strings.items()}
    marks = {name: marks_shown(sample) for name, sample in samples.items()}
    in_file = set(shown).union(*marks.values())
    file_mark = decimal or (_only(in_file) if in_file else usual)
    if is_stored and file_mark == ".":
        file_mark = decimal
    codes = [float(word.replace(",", ".")) for word in na if re.fullmatch(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?", word)]

    table = Table(frame, lines=lines, decimal=file_mark)
    values: dict[str, Any] = {}
    remarks: dict[str, list[str]] = {}
    for name, column in columns.items():
        if name in strings:
            mark = decimal or _only(marks[name]) or file_mark
            reader = _StringColumn(name, strings[name], na, lines)
            read = reader.read(samples[name], mark, is_contested=len(in_file) > 1, separator=separator)
            if read.is_spelled:
                table.spellings[name] = reader.words()
            if read.problem:
                table.problems[name] = read.problem
            if read.remark:
                remarks.setdefault(read.remark, []).append(name)
            values[name] = read.values
        elif column.dtype == "category":
            values[name] = column.array.remove_categories([word for word in {*na} if word in column.cat.categories])
        else:
            values[name] = column.to_numpy()
        # A code such as -99 is the same code when it is written -99.0.
        if codes and values[name].dtype.kind in "iuf":
            values[name] = np.where(np.isin(values[name], codes), np.nan, values[name])
    table.frame = pd.DataFrame(values, index=pd.RangeIndex(len(frame)), copy=False)
    table.notes = [Note("data", f"In {quoted_list(names)}, {remark}.") for remark, names in remarks.items()]
    return table


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _as_arrow(column: pd.Series) -> Any:
    cells = pa.array(column, from_pandas=True)
    cells = (cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells).cast(pa.large_string())
    return cells.fill_null("") if cells.null_count else cells


def _sample(cells: Any) -> set[str]:
    return set(cells[:: 1 + len(cells) // _SAMPLE].to_pylist())


class _StringColumn:
    """A column as its distinct cells, each of which is read once."""

    def __init__(self, name: str, cells: Any, na: Sequence[str], lines: Array | None) -> None:
        encoded = cells.dictionary_encode()
        self.name, self.na, self.lines = name, na, lines
        self.distinct, self.codes = encoded.dictionary, encoded.indices.to_numpy()

    def words(self) -> pd.Series:
        """Documents stay as they are written. Other words lose their padding, so that it makes no further class."""
        words = [cell.rstrip("\0") for cell in self.distinct.to_pylist()]
        if 2 * len(words) > len(self.codes) and sum(map(len, words)) > _PROSE_LENGTH * len(words):
            return pd.Series(np.array([word or None for word in words], object)[self.codes], dtype=object)
        missing = {*MISSING_WORDS, *self.na}
        tidy = (unicodedata.normalize("NFC", word.strip()) for word in words)
        known = np.array([None if word in missing else word for word in tidy], object)
        return pd.Series(known[self.codes], dtype=object)

    def read(self, sample: set[str], mark: str | None, is_contested: bool, separator: str | None) -> _Column:
        if (column := self._plain(mark)) is not None:
            return column
        cells = [cell.strip("\0").strip() for cell in self.distinct.to_pylist()]
        known = [cell for cell in cells if not is_missing(cell, self.na)]
        if known and all(cell.lower() in _TRUTH for cell in known):
            values = np.array([_TRUTH.get(cell.lower(), np.nan) for cell in cells])
            return _Column(values[self.codes], is_spelled=True, remark="true is read as 1 and false as 0")
        # The sample counts a cell once, however often it occurs, so the rows are counted before the column is judged.
        if not are_numbers(sample, self.na) and len(known) > _SAMPLE and not are_numbers(known[:300]):
            return _Column(self.words())
        return self._written_by_hand(cells, mark, is_contested, separator)

    def _plain(self, mark: str | None) -> _Column | None:
        """The quick way, for a column of nothing but digits, the decimal mark and the usual words for missing."""
        cells = self.distinct
        if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        if mark == ",":
            cells = pc.replace_substring(cells, ",", ".")
        missing = pc.is_in(self.distinct, pa.array([*MISSING_WORDS, *self.na], pa.large_string()))
        try:
            values = pc.if_else(missing, None, cells).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        except pa.ArrowInvalid:
            return None
        return _Column(values[self.codes], self._is_spelled(values))

    def _is_spelled(self, values: Array) -> bool:
        """True for 007, for an ID too long for a float, and for 1.10 beside 1.1, but not for 1.0 beside 1."""
        known = values[np.isfinite(values)]
        if (known != np.rint(known)).any():
            return len(pd.unique(known)) < len(known)
        is_padded = pc.any(pc.match_substring_regex(self.distinct, r"^ *0\d")).as_py()
        return bool(is_padded or (np.abs(known) >= 2**53).any())

    def _written_by_hand(
        self, cells: list[str], mark: str | None, is_contested: bool, separator: str | None
    ) -> _Column:
        counts = np.bincount(self.codes, minlength=len(cells))
        known = {at: number(cell) for at, cell in enumerate(cells) if not is_missing(cell, self.na)}
        numbers = {at: found for at, found in known.items() if found}
        units = Counter(found.unit for found in numbers.values())
        unit, n_with_unit = units.most_common(1)[0] if units else ("", 0)
        are_letters = all(len(each) == 1 and each.isalpha() for each in units)
        are_codes = (len(units) > 2 or are_letters) and n_with_unit < 0.9 * len(numbers)  # such as 1a, 2b, 3c
        if are_codes or (known and 2 * counts[list(numbers)].sum() <= counts[list(known)].sum()):
            return _Column(self.words())

        remark = f"the unit {quoted(unit)} was dropped" if unit else ""
        mark = mark or next((next(iter(found.values)) for found in numbers.values() if len(found.values) == 1), None)
        in_doubt = [] if mark else [at for at, found in numbers.items() if found.values["."] != found.values[","]]
        if in_doubt:
            # With three digits after every mark, 850 beside 2.608 suggests thousands.
            has_comma = any("," in cells[at] for at in in_doubt)
            has_hundreds = any(re.fullmatch(r"[+-]?\d{3}", cell) for cell in cells)
            if is_contested or has_hundreds or (has_comma and separator != ";"):
                sign = "comma" if has_comma else "point"
                return self._problem(cells, in_doubt[0], f"may have a decimal {sign} or a thousands {sign}")
            if has_comma:
                mark, remark = ",", "the comma is read as a decimal mark, as is usual between semicolons"

        values = np.full(len(cells), math.nan)
        for at, found in known.items():
            if not found or found.unit != unit:
                return self._problem(cells, at, "is not one")
            if (mark or ".") not in found.values:
                return self._problem(cells, at, f"is not one with a decimal {'comma' if mark == ',' else 'point'}")
            values[at] = found.values[mark or "."]
        return _Column(values[self.codes], bool(unit) or "none" in cells or self._is_spelled(values), remark=remark)

    def _problem(self, cells: list[str], at: int, what: str) -> _Column:
        row = int(np.argmax(self.codes == at))
        place = f"in row {row + 1:,}" if self.lines is None else f"on line {self.lines[row]:,}"
        problem = f"Column {quoted(self.name)} holds numbers, but {quoted(cells[at])} {place} {what}."
        return _Column(self.words(), problem=problem)
