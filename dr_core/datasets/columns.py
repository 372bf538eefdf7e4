"""A table's columns, and the plain facts about them from which their roles follow."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.readers.table import Limits, Table
from dr_core.errors import DrCoreError, unknown

EXACT = 2**53  # every float from here on is whole, and has lost digits


@dataclass(eq=False)
class Column:
    name: str
    key: str  # the simplified name, or "" if the file gives none
    values: pd.Series
    classes: pd.Series  # the values as classes or IDs, in which "01" is not "1"
    problem: str = ""  # why a column of mostly numbers is none
    is_index: bool = False  # it was a DataFrame's index, so a number never names it
    is_annotation: bool = False  # it describes the rows, as AnnData's obs does, and is never a feature
    is_added: bool = False  # it comes from a file of labels

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Column":
        return replace(self, values=self.values.iloc[rows], classes=self.classes.iloc[rows])

    @cached_property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "biuf"

    @cached_property
    def numbers(self) -> Array:
        """The values of a numeric column, with NaN where one is missing. They are not copied if NumPy holds them."""
        is_plain = isinstance(self.values.dtype, np.dtype) and self.values.dtype.kind != "b"
        return np.asarray(self.values if is_plain else self.values.to_numpy(float, na_value=np.nan))

    @cached_property
    def is_empty(self) -> bool:
        return bool(pd.isna(self.values.array[0]) and self.values.isna().all())

    @cached_property
    def is_fractional(self) -> bool:
        """The first rows settle it for most columns."""
        return self.is_numeric and any((abs(np.modf(part)[0]) > 0).any() for part in (self.numbers[:20], self.numbers))

    @property
    def is_whole(self) -> bool:
        return self.is_numeric and not self.is_fractional and not self.is_empty

    @cached_property
    def n_distinct(self) -> int:
        return int(self.classes.nunique())

    @property
    def is_distinct(self) -> bool:
        return self.n_distinct == len(self)

    @property
    def repeats(self) -> bool:
        """Whether it has several words or whole numbers, and those repeat as classes do."""
        return not self.is_fractional and not self.problem and 1 < self.n_distinct <= max(2, len(self) / 2)

    @property
    def counts_rows(self) -> bool:
        return self.is_whole and bool((np.diff(self.numbers) == 1).all())

    @cached_property
    def sample(self) -> list[str]:
        return [text[:2000] for text in self.words(slice(None, None, 1 + len(self) // 200))]

    @cached_property
    def mean_length(self) -> float:
        """In words. Two characters of a script without spaces count as one word."""
        lengths = [len(text.split()) + sum(char > "\u0e00" for char in text[:400]) / 2 for text in self.sample]
        return float(np.mean(lengths))

    @property
    def is_prose(self) -> bool:
        return not self.is_numeric and self.mean_length >= 4

    def words(self, rows: Array | slice = slice(None)) -> Array:
        """These rows as strings, with "" where a value is missing."""
        codes, distinct = pd.factorize(self.classes.iloc[rows])
        return np.array([*map(as_word, distinct), ""], dtype=object)[codes]

    def labels(self, rows: Array) -> Array:
        """These rows as integers if that changes none of them, as it would 007. A missing value makes them strings."""
        if self.classes.dtype.kind in "biuf" and not self.classes.iloc[rows].isna().any():
            numbers = self.numbers[rows]
            is_integer = numbers.dtype.kind == "f" and self.is_whole and np.abs(numbers).max(initial=0) < EXACT
            return numbers.astype(np.int64) if is_integer else numbers
        words = self.words(rows)
        are_integers = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", word) for word in pd.unique(words))
        return words.astype(np.int64) if are_integers else words


def as_word(value: object) -> str:
    """The same text for 7, 7.0 and "7", since one file may hold as numbers what another holds as text."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < EXACT:
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip())


def simplified(name: str) -> str:
    """A name's words in lower case, so that "userId", "User ID" and "user_id" are the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", " ", spaced.casefold()).strip()


def columns_of(table: Table) -> list[Column]:
    columns = []
    for number, (name, values) in enumerate(table.frame.items(), 1):
        key = simplified(name) if table.has_header and name != f"column {number}" else ""
        facts = table.problems.get(name, ""), name in table.index_names, table.matrix is not None
        columns.append(Column(name, key, values, table.spellings.get(name, values), *facts))
    return columns


def n_rows_of(table: Table) -> int:
    return len(table.frame) if table.matrix is None else int(table.matrix.shape[0])


def is_bare_array(table: Table) -> bool:
    return isinstance(table.matrix, np.ndarray) and not len(table.frame.columns) and not table.parts


def split_array(table: Table, limits: Limits) -> Table:
    """A bare array as a table of columns, so that one of them can be given a role. Any other table stays as it is."""
    if not is_bare_array(table):
        return table
    values = np.asarray(table.matrix)
    limits.check_shape(*values.shape)
    names = [f"column {number}" for number in range(1, values.shape[1] + 1)]
    return replace(table, frame=pd.DataFrame(values, columns=names), has_header=False, matrix=None)


def find_column(columns: Sequence[Column], reference: str | int) -> Column:
    """By name, in any case, or by number: 1 is the first and -1 the last."""
    named = [column for column in columns if column.name == reference]
    numbered = [column for column in columns if not column.is_index]
    if not named and re.fullmatch(r"-?[1-9][0-9]{0,8}", str(reference)) and abs(int(reference)) <= len(numbered):
        return numbered[int(reference) - (int(reference) > 0)]
    wanted = simplified(str(reference)).replace(" ", "")
    named = named or [column for column in columns if wanted and simplified(column.name).replace(" ", "") == wanted]
    if len(named) == 1:
        return named[0]
    error = unknown("column", reference, (column.name for column in columns))
    raise DrCoreError(f"{error} Or give its number, counting from 1.")
