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

_EXACT = 2**53  # every float from here on is whole, and has lost digits
_MARKUP = re.compile(r'<[^<>]*>|"\w+":')  # tags, and the keys of JSON
_TOKEN = re.compile(r"[\w+/=]+")
_WORD = re.compile(r"([A-Za-z_/]++\d*+){1,2}")  # such as "rain", "mp3" or "h2o"


@dataclass(eq=False)
class Column:
    name: str
    values: pd.Series
    is_named: bool = True
    spelling: pd.Series | None = None
    problem: str = ""  # why a column of mostly numbers is none
    is_index: bool = False  # it was a DataFrame's index, so a number never names it
    is_annotation: bool = False  # it describes the rows, as AnnData's obs does, and is never a feature
    is_added: bool = False  # it comes from a file of labels

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Column":
        spelling = None if self.spelling is None else self.spelling.iloc[rows]
        return replace(self, values=self.values.iloc[rows], spelling=spelling)

    @cached_property
    def key(self) -> str:
        return simplified(self.name) if self.is_named else ""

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
    def is_whole(self) -> bool:
        if not self.is_numeric or self.is_empty:
            return False
        parts = (self.numbers[:20], self.numbers)  # the first rows settle it for most columns
        return self.numbers.dtype.kind != "f" or not any((np.abs(np.modf(part)[0]) > 0).any() for part in parts)

    @property
    def is_fractional(self) -> bool:
        return self.is_numeric and not self.is_whole and not self.is_empty

    @property
    def classes(self) -> pd.Series:
        """The values as classes or IDs, in which "01" is not "1"."""
        return self.values if self.spelling is None else self.spelling

    @cached_property
    def sizes(self) -> Array:
        """How many rows have each value, largest first."""
        sizes = self.classes.value_counts().to_numpy(int)
        return np.asarray(sizes[sizes > 0])

    @property
    def n_distinct(self) -> int:
        return len(self.sizes)

    @property
    def is_distinct(self) -> bool:
        return self.n_distinct == len(self)

    @property
    def repeats(self) -> bool:
        """Whether it has several words or whole numbers, and those repeat as classes do."""
        return not self.is_fractional and not self.problem and 1 < self.n_distinct <= max(2, len(self) / 2)

    @property
    def counts_rows(self) -> bool:
        if not self.is_numeric or self.numbers[-1] != self.numbers[0] + float(len(self) - 1):
            return False
        return bool((np.diff(self.numbers) == 1).all())

    def words(self, rows: Array | slice = slice(None)) -> Array:
        """These rows as strings, with "" where a value is missing."""
        codes, distinct = pd.factorize(self.classes.iloc[rows])
        return np.array([*map(as_word, distinct), ""], dtype=object)[codes]

    def labels(self, rows: Array | slice = slice(None)) -> Array:
        """These rows as integers if that changes none of them, as it would 007. A missing value makes them strings."""
        values = self.classes.iloc[rows]
        if self.is_numeric and self.spelling is None and not values.isna().any():
            numbers = self.numbers[rows]
            is_integer = numbers.dtype.kind == "f" and self.is_whole and np.abs(numbers).max(initial=0) < _EXACT
            return numbers.astype(np.int64) if is_integer else numbers
        words = self.words(rows)
        are_integers = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", word) for word in pd.unique(words))
        return words.astype(np.int64) if are_integers else words

    @cached_property
    def _sample(self) -> list[str]:
        return [text[:2000] for text in self.words(slice(None, None, 1 + len(self) // 200))]

    @cached_property
    def mean_length(self) -> float:
        """In words. Two characters of a script without spaces count as one word."""
        lengths = [len(text.split()) + sum(char > "\u0e00" for char in text[:400]) / 2 for text in self._sample]
        return float(np.mean(lengths))

    @property
    def is_prose(self) -> bool:
        return not self.is_numeric and self.mean_length >= 4

    @cached_property
    def holds_words(self) -> bool:
        """False for numbers, hashes, base64 and bare markup, in which few characters belong to words."""
        if self.is_numeric or self.problem:
            return False
        tokens: list[str] = [token for text in self._sample for token in _TOKEN.findall(_MARKUP.sub(" ", text))]
        n_in_words = len("".join(token for token in tokens if _WORD.fullmatch(token) or not token.isascii()))
        return n_in_words > 0.3 * len("".join(tokens))


def as_word(value: object) -> str:
    """The same text for 7, 7.0 and "7", since one file may hold as numbers what another holds as text."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < _EXACT:
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip())


def simplified(name: str) -> str:
    """A name's words in lower case, so that "userId", "User ID" and "user_id" are the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", " ", spaced.casefold()).strip()


def columns_of(table: Table) -> list[Column]:
    return [
        Column(
            name,
            values,
            is_named=table.has_header and name != f"column {number}",
            spelling=table.spellings.get(name),
            problem=table.problems.get(name, ""),
            is_index=name in table.index_names,
            is_annotation=table.matrix is not None,
        )
        for number, (name, values) in enumerate(table.frame.items(), 1)
    ]


def n_rows_of(table: Table) -> int:
    return len(table.frame) if table.matrix is None else int(table.matrix.shape[0])


def is_bare_array(table: Table) -> bool:
    return isinstance(table.matrix, np.ndarray) and not len(table.frame.columns) and not table.parts


def split_array(table: Table, limits: Limits) -> Table:
    """An array as a table of columns, so that one of them can be given a role."""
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
