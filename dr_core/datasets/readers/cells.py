"""The one place that decides whether a cell is a number, a word or missing."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dr_core.arrays import Array
from dr_core.datasets.readers.table import Table
from dr_core.errors import quoted

MISSING_WORDS = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "<NA>")
# These mean missing only among numbers, because a word such as "none" can be a class.
_MISSING_NUMBERS = (
    *MISSING_WORDS, "na", "NAN", "None", "none", "missing", "-", "--", "–", "—", ".", "\\N", "#DIV/0!", "#VALUE!",
    "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV", "#WERT!", "#ZAHL!",
)  # fmt: skip
_THOUSANDS = {".": "[,' ’]", ",": "[.' ’]"}  # by the decimal mark
_NUMBERS = {
    mark: re.compile(
        rf"(?P<sign>[+-]?)(?P<currency>[$€£¥]?)(?P<digits>[+-]?(?=[{mark}]?\d)([1-9]\d{{0,2}}({gap}\d{{3}})+|\d*)"
        rf"([{mark}]\d+|\.(?!\d))?([eE][+-]?\d+)?|[iI]nf(inity)?) ?(?P<unit>([^\d\s.,;|+-][^\d\s;|]{{0,7}})?)"
    )
    for mark, gap in _THOUSANDS.items()
}
_SAMPLE, _LONGEST_NUMBER, _PROSE_LENGTH = 60, 60, 20


class Number(NamedTuple):
    values: dict[str, float]  # by each decimal mark with which the cell is well formed
    unit: str


def number(cell: str) -> Number | None:
    """The cell as a number, if it is one with either decimal mark."""
    return _parsed(cell) if len(cell) <= _LONGEST_NUMBER else None


@lru_cache(maxsize=4096)
def _parsed(cell: str) -> Number | None:
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-").strip("\0").strip()
    values, unit = {}, ""
    for mark, pattern in _NUMBERS.items():
        if match := pattern.fullmatch(cell):
            with suppress(ValueError):  # two signs
                values[mark] = float(match["sign"] + re.sub(_THOUSANDS[mark], "", match["digits"]).replace(",", "."))
                unit = match["currency"] + match["unit"]
    return Number(values, unit) if values else None


def is_missing(cell: str, na: Collection[str] = ()) -> bool:
    return cell.strip() in _MISSING_NUMBERS or cell.strip() in na


def are_numbers(cells: Iterable[str], na: Collection[str] = ()) -> bool:
    """Whether most of the cells that are not missing are numbers."""
    found = [number(cell) is not None for cell in cells if not is_missing(cell, na)]
    return 2 * sum(found) > len(found)


def marks_shown(cells: Collection[str]) -> set[str]:
    """The decimal marks that these cells leave in no doubt. 1,234 and 1.234 show neither."""
    marks = {mark for found in map(number, cells) if found and len(found.values) == 1 for mark in found.values}
    return marks if are_numbers(cells) else set()


def distinct_names(names: Iterable[object]) -> list[str]:
    """A column with no name is called by its number, which also tells repeated names apart."""
    distinct: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = unicodedata.normalize("NFC", str(given)) or f"column {position}"
        while name in distinct:
            name = f"{name} (column {position})"
        distinct[name] = None
    return list(distinct)


def without_codes(values: Array, na: Sequence[str]) -> Array:
    """NaN replaces the numbers that the user named as missing. -99 is the same code when it is written -99.0."""
    codes = [float(word.replace(",", ".")) for word in na if re.fullmatch(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?", word)]
    if not codes:
        return values
    # In single precision, a code such as 1e20 is stored as the nearest value of that precision.
    stored = np.array(codes, values.dtype if values.dtype.kind == "f" else float)
    return np.where(np.isin(values, stored), np.nan, values)


def typed(
    frame: pd.DataFrame,
    decimal: str | None = None,
    na: Sequence[str] = (),
    lines: Array | None = None,
    *,
    usual: str | None = None,
    separator: str | None = None,
) -> Table:
    """Turns the columns of strings that hold numbers into numbers. Numbers and categories stay what they are.

    Without ``decimal``, a column has the mark that it shows, or else the one that the others show, or else ``usual``.
    """
    columns = dict(zip(distinct_names(frame.columns), (column for _, column in frame.items()), strict=True))
    strings = {
        name: pa.chunked_array(pa.array(column, pa.large_string(), from_pandas=True)).fill_null("")
        for name, column in columns.items()
        if column.dtype.kind not in "biuf" and column.dtype != "category"
    }
    marks = {name: marks_shown(cells[:: 1 + len(cells) // _SAMPLE].to_pylist()) for name, cells in strings.items()}
    in_file: set[Any] = set().union(*marks.values()) or {usual}
    table = Table(frame, lines=lines, decimal=decimal or _only(in_file))

    read: dict[str, Any] = {}
    for name, column in columns.items():
        if name in strings:
            likely = None if len(in_file) > 1 else "," if separator == ";" else "."
            mark = decimal or _only(marks[name]) or table.decimal
            read[name] = _Strings(name, strings[name], na, table).read(mark, likely)
        elif column.dtype == "category":
            read[name] = column.array.remove_categories(column.cat.categories.intersection(list(na)))
        else:
            read[name] = column.to_numpy()
        if read[name].dtype.kind in "iuf":
            read[name] = without_codes(read[name], na)
    table.frame = pd.DataFrame(read, index=pd.RangeIndex(len(frame)), copy=False)
    return table


def _only(marks: set[Any]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


class _Strings:
    """A column as its distinct cells, each of which is read once. What is noticed is recorded in ``table``."""

    def __init__(self, name: str, strings: Any, na: Sequence[str], table: Table) -> None:
        encoded = strings.combine_chunks().dictionary_encode()
        self.name, self.na, self.table = name, na, table
        self.distinct, self.codes = encoded.dictionary, encoded.indices.to_numpy()
        self.cells: list[str] = self.distinct.to_pylist()

    def words(self) -> pd.Series:
        """Documents stay as they are written. Other words lose their padding, so that it makes no further class."""
        words, missing = [cell.rstrip("\0") for cell in self.cells], {""}
        if 2 * len(words) <= len(self.codes) or sum(map(len, words)) <= _PROSE_LENGTH * len(words):
            words, missing = [unicodedata.normalize("NFC", word.strip()) for word in words], {*MISSING_WORDS, *self.na}
        return pd.Series(np.array([None if word in missing else word for word in words], object)[self.codes])

    def read(self, mark: str | None, likely: str | None) -> Any:
        """Numbers, if most cells are numbers. Their spelling is kept if it tells more, as in 007 or 1.10 beside 1.1."""
        is_known = np.array([not is_missing(cell, self.na) for cell in self.cells])
        known = self.codes[is_known[self.codes]]
        sample = [self.cells[code] for code in known[:: 1 + len(known) // _SAMPLE]]
        if sample and all(cell.strip().lower() in ("true", "false") for cell in compress(self.cells, is_known)):
            self.table.note(f"In {quoted(self.name)}, true is read as 1 and false as 0.")
            self.table.spellings[self.name] = words = self.words()
            return words.str.lower().map({"true": 1.0, "false": 0.0}).to_numpy(float)
        if sample and not are_numbers(sample):
            return self.words()
        mark = mark or _only(marks_shown([cell for cell in self.cells if "." in cell or "," in cell]))
        if not mark and (doubt := next((cell for cell in self.cells if _is_ambiguous(cell)), None)):
            # With three digits after every mark, 850 beside 2.608 suggests thousands.
            mark = "," if "," in doubt else "."
            if likely not in (mark, ",") or any(re.fullmatch(r"[+-]?\d{3}", cell) for cell in self.cells):
                sign = "comma" if mark == "," else "point"
                return self.refuse(doubt, f"may have a decimal {sign} or a thousands {sign}")
            if mark == ",":
                self.table.note(f"In {quoted(self.name)}, the comma is read as a decimal mark.", "decimal")
        if mark != ",":
            with suppress(ValueError):  # a column of plain numbers is converted at once
                return self.numbers(pc.if_else(is_known, self.distinct, "nan").cast(pa.float64()).to_numpy())
        return self.written_by_hand(mark or ".")

    def written_by_hand(self, mark: str) -> Any:
        """Numbers may be missing, and may have thousands marks and one unit that all of them share."""
        known = {cell: number(cell) for cell in self.cells if not is_missing(cell, self.na)}
        units = [found.unit for found in known.values() if found]
        values = {}
        for cell, found in known.items():
            if not found or found.unit != units[0] or mark not in found.values:
                return self.refuse(cell, "is not one" + " with the same decimal mark and unit" * bool(found))
            values[cell] = found.values[mark]
        if any(units):
            self.table.note(f"In {quoted(self.name)}, the unit {quoted(units[0])} was dropped.")
        return self.numbers(np.array([values.get(cell, np.nan) for cell in self.cells]), any(units))

    def numbers(self, values: Array, has_unit: bool = False) -> Array:
        known = values[np.isfinite(values)]
        if (known == np.rint(known)).all():
            is_spelled = any(re.match(r" *0\d", cell) for cell in self.cells) or any(np.abs(known) >= 2**53)
        else:
            is_spelled = len(pd.unique(known)) < len(known)
        if is_spelled or has_unit or "none" in self.cells:
            self.table.spellings[self.name] = self.words()
        return values[self.codes]

    def refuse(self, cell: str, what: str) -> pd.Series:
        row = int(np.argmax(self.codes == self.cells.index(cell)))
        place = f"in row {row + 1:,}" if self.table.lines is None else f"on line {self.table.lines[row]:,}"
        problem = f"Column {quoted(self.name)} holds numbers, but {quoted(cell)} {place} {what}."
        self.table.problems[self.name] = problem
        return self.words()


def _is_ambiguous(cell: str) -> bool:
    found = number(cell) if "." in cell or "," in cell else None
    return found is not None and len(set(found.values.values())) > 1
