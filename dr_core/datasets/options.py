"""The options that say how to read a file. Their flags, controls, checks and exported code follow from here.

Nothing heavy is imported, so that the command's help needs no pandas. An option that is None is not set.
"""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

from dr_core.errors import DrCoreError
from dr_core.options import OneOf, Option, Switch, WholeNumber


@dataclass(frozen=True, kw_only=True)
class Text(Option):
    default: None = None
    metavar: str = "NAME"

    def check(self, value: Any) -> Any:
        if not isinstance(value, str):
            raise DrCoreError(f"{self.name} must be a string, not {value!r}.")
        return value


@dataclass(frozen=True, kw_only=True)
class Mark(Text):
    """One character, which may be given by its name. It is checked into the character."""

    names: Mapping[str, str]  # by character
    takes_others: bool = False

    def check(self, value: Any) -> str:
        text = super().check(value).replace("\\t", "\t")
        mark: str = {name: mark for mark, name in self.names.items()}.get(text, text)
        if mark not in self.names and not (self.takes_others and len(mark) == 1 and mark not in '"\r\n'):
            others = "one character or " if self.takes_others else ""
            raise DrCoreError(f"{self.name} must be {others}one of {', '.join(self.names.values())}, not {value!r}.")
        return mark

    def format(self, value: Any) -> str:
        return self.names.get(value, str(value))


@dataclass(frozen=True, kw_only=True)
class Name(Text):
    """A name, or a number from 1, where -1 is the last."""

    def check(self, value: Any) -> str | int:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Integral):
            raise DrCoreError(f"{self.name} takes a name or a number, not a {type(value).__name__}.")
        return value if isinstance(value, str) else int(value)


@dataclass(frozen=True, kw_only=True)
class Column(Name):
    metavar: str = "COL"
    may_be_absent: bool = False  # False then says that no column has this role

    def check(self, value: Any) -> str | int:
        if value is False and self.may_be_absent:
            return False
        if isinstance(value, Iterable) and not isinstance(value, str):
            raise DrCoreError(f"{self.name} names a column here. To give the values themselves, use dr_core.Dataset.")
        return super().check(value)

    @property
    def flag(self) -> str:
        return "--embedding-id" if self.name == "id" else super().flag  # --id would seem to be about the data


@dataclass(frozen=True, kw_only=True)
class Names(Text):
    """A list of names or numbers. One string is a list with commas."""

    metavar: str = "LIST"
    is_split_later: bool = False  # by a reader that knows whether the whole string is a name

    def check(self, value: Any) -> Any:
        if isinstance(value, str):
            return value if self.is_split_later else [item.strip() for item in value.split(",")]
        listed = value if isinstance(value, Iterable) else [value]
        return [item if isinstance(item, int) and not self.is_split_later else str(item) for item in listed]


@dataclass(frozen=True, kw_only=True)
class Words(Names):
    """A list of words. One string is one word, since a word such as "-9,9" may hold a comma."""

    metavar: str = "WORD"

    def check(self, value: Any) -> list[str]:
        return [
            str(word) for word in (value if isinstance(value, Iterable) and not isinstance(value, str) else [value])
        ]


@dataclass(frozen=True, kw_only=True)
class File(Text):
    """A path, or an upload."""

    metavar: str = "FILE"

    def check(self, value: Any) -> Any:
        from dr_core.datasets.readers.table import Upload  # it imports pandas

        if not isinstance(value, str | PathLike | Upload):
            raise DrCoreError(f"{self.name} is a file's path. To give the values themselves, use dr_core.Dataset.")
        return value


@dataclass(frozen=True, kw_only=True)
class YesOrNo(Switch):
    def check(self, value: Any) -> bool:
        if isinstance(value, Iterable) or value not in (True, False):
            raise DrCoreError(f"{self.name} must be True or False, not {value!r}.")
        return bool(value)


@dataclass(frozen=True, kw_only=True)
class Line(WholeNumber):
    """A line's number from 1, or 0 for none. True and False stand for 1 and 0."""

    default: None = None
    low: int = 0
    metavar: str = "LINE"

    def check(self, value: Any) -> int | None:
        return super().check(int(value) if isinstance(value, bool) else value)


@dataclass(frozen=True, kw_only=True)
class Way(OneOf):
    default: str | None = None
    words: Mapping[str, str] = field(default_factory=dict)  # for the pages, where a choice needs more than its key


def _named(**options: Option) -> dict[str, Option]:
    return {name: replace(option, name=name) for name, option in options.items()}


SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
DECIMAL_MARKS = {".": "point", ",": "comma"}

DIALECT_OPTIONS = _named(
    header=Line(label="Header line", help="The line of the column names, or 0 if the first line is data."),
    separator=Mark(
        label="Separator", help="A character, or tab or space.", metavar="CHAR", names=SEPARATORS, takes_others=True
    ),
    decimal=Mark(label="Decimal mark", help="Point or comma.", metavar="MARK", names=DECIMAL_MARKS),
    encoding=Text(label="Encoding", help="As in utf-8, utf-16 or cp1252."),
    sheet=Name(label="Sheet", help="A workbook's sheet, by name or by number from 1."),
    na=Words(label="Further words for missing", help="A further word or code for a missing value, such as -99."),
)

FILE_OPTIONS = DIALECT_OPTIONS | _named(
    label=Column(label="Label column", help="The column of classes.", may_be_absent=True),
    group_by=Column(
        label="Group column",
        help="A donor, patient or author. The rows of a group stay on one side of every split.",
        may_be_absent=True,
    ),
    text=Column(label="Text column", help="The column of documents.", may_be_absent=True),
    features=Names(label="Feature columns", help="Use these columns and no others.", metavar="COLS"),
    ignore=Names(label="Leave out", help="Leave these columns out.", metavar="COLS"),
    layer=Text(label="Matrix", help="Use this layer of an AnnData in place of X."),
    obsm=Text(label="Matrix", help="Use this obsm entry of an AnnData in place of X."),
    missing=Way(
        label="Rows with missing values",
        help="Drop a row that lacks a value, or impute the column's median.",
        default="drop",
        choices=("drop", "impute"),
        words={"impute": "Impute the median"},
    ),
    categorical=Way(
        label="Categorical columns",
        help="Drop a column of categories, or give each category a column of 0 and 1.",
        default="drop",
        choices=("drop", "one_hot"),
        words={"one_hot": "One-hot encode"},
    ),
    duplicates=Way(
        label="Duplicate rows", help="Keep or drop repeated rows.", default="keep", choices=("keep", "drop")
    ),
    summaries=Way(
        label="Means and totals",
        help="Drop or keep last rows, or a column, that sum up the others, as a total or a mean does.",
        choices=("drop", "keep"),
    ),
    rows=WholeNumber(label="Row limit", help="Use a fixed random sample of this many rows.", default=None, low=2),
    standardize=YesOrNo(
        label="Standardise the features",
        help="Scale each feature to mean 0 and variance 1. It is on for a table in mixed units.",
        follows_data=True,
    ),
    normalize=YesOrNo(
        label="Normalise the counts",
        help="Scale each row to the median row total, then take log(1 + x). It is on for AnnData and 10x counts.",
        follows_data=True,
    ),
    transpose=YesOrNo(label="Transpose", help="Each of the file's columns is a point, such as a sample."),
    labels_from=File(label="Labels from a second file", help="A table with one row per point: its label or its group."),
)

BUILTIN_OPTIONS = {name: FILE_OPTIONS[name] for name in ("rows", "standardize")} | _named(
    groups=Names(label="Newsgroups", help="For 20newsgroups: the groups to keep."),
    strip=YesOrNo(label="Strip", help="For 20newsgroups: drop headers, signatures and quotes."),
)

SCORE_OPTIONS = DIALECT_OPTIONS | _named(
    methods=Names(label="Methods", help="The methods to use. Of two, A comes first.", is_split_later=True),
    method_column=Column(label="Method column", help="The column that gives each row's method."),
    unit_column=Column(label="Unit column", help="The column that gives each row's unit, such as its data set."),
    score_column=Column(label="Score column", help="The column that gives each row's score."),
    methods_in=Way(label="Methods are in", help="Which way round a wide table is.", choices=("columns", "rows")),
    keep=Names(label="Keep", help="Use these rows or columns, whatever they seem to be.", is_split_later=True),
    ignore=Names(label="Leave out", help="Leave these rows or columns out.", is_split_later=True),
)

EMBEDDING_OPTIONS = _named(
    id=Column(label="ID column", help="The column of an embedding that names its rows.", may_be_absent=True),
    coordinates=Names(
        label="Coordinates", help="The columns of an embedding that are its coordinates.", metavar="COLS"
    ),
)

# What a question or a note can name. Data and scores spell ``ignore`` alike.
READING_OPTIONS = SCORE_OPTIONS | EMBEDDING_OPTIONS | BUILTIN_OPTIONS | FILE_OPTIONS


def negated(flag: str) -> str:
    return flag.replace("--", "--no-", 1)


def flag_words(option: Option, value: Any) -> list[str]:
    """The words of a command that give this value. For ``...``, the flag alone."""
    if value is ... or value is True:
        return [option.flag]
    if value is False:
        return [negated(option.flag)] if isinstance(option, Column | Line) or option.follows_data else []
    texts = [str(item) for item in value] if isinstance(value, list | tuple) else [option.format(value)]
    if not isinstance(option, Words) and not (isinstance(option, Names) and option.is_split_later):
        texts = [",".join(texts)]
    # A value that starts with a dash is joined to its flag, or it would be read as another flag.
    return [word for text in texts for word in ([f"{option.flag}={text}"] if text[:1] == "-" else [option.flag, text])]


def checked(given: Mapping[str, Any], allowed: Mapping[str, Option], owner: str) -> dict[str, Any]:
    """The options that were set, in plain types that can be saved. Checking them again changes nothing."""
    found = {}
    for name, value in given.items():
        if value is None or (name == "transpose" and value is False):
            continue
        if name not in allowed:
            raise DrCoreError(f"{owner} does not take {name}. Its options are: {', '.join(allowed)}.")
        found[name] = allowed[name].check(value)
    return found
