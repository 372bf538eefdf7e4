"""What every file format is read into, and the limits and errors that all readers share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from dr_core.arrays import Array, Matrix
from dr_core.errors import DrCoreError
from dr_core.notes import Note

Row = tuple[int, list[str]]  # its line in the file, and its cells
Notes = list[str | Note]  # plain text is a fact about the data

LABEL_NAMES = (
    "label", "labels", "class", "classes", "target", "category", "species", "quality", "diagnosis", "outcome",
    "topic", "sentiment", "group", "cluster", "type", "y",
)  # fmt: skip
TEXT_NAMES = ("text", "document", "doc", "message", "content", "body", "sentence", "review", "abstract", "tweet")


@dataclass(frozen=True)
class Limits:
    bytes: int = 1_000_000_000
    unpacked_bytes: int = 2_000_000_000
    rows: int = 1_000_000
    columns: int = 100_000
    sparse_columns: int = 10_000_000
    cells: int = 100_000_000
    line_length: int = 5_000_000

    def check(self, **sizes: float) -> None:
        for name, size in sizes.items():
            if size > (limit := getattr(self, name)):
                what = name.replace("_", " ")
                raise DrCoreError(
                    f"The file has at least {int(size):,} {what}, and the limit is {limit:,}. Save a part of it."
                )

    def check_shape(self, rows: int, columns: int) -> None:
        self.check(rows=rows, columns=columns, cells=rows * columns)

    def line_too_long(self) -> DrCoreError:
        return DrCoreError(
            f"A line has more than {self.line_length:,} characters, which is the limit. "
            "Put each row or document on a line of its own."
        )


@dataclass(frozen=True)
class Dialect:
    """How a file was saved. What is left as None is detected."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None  # the line of the column names, from 1; 0 if there is none
    sheet: str | int | None = None
    na: Sequence[str] = ()  # further words for a missing value
    holds_scores: bool = False  # set by the reader of scores, which judges rows such as Mean itself


@dataclass
class Table:
    names: list[str]
    columns: list[Any]  # each an Arrow array of strings, or a NumPy array of floats
    lines: Array  # each row's number in the file, for messages
    notes: Notes = field(default_factory=list)
    has_header: bool = True
    is_typed: bool = False  # numbers were stored as numbers, so no decimal mark holds for the whole file
    separator: str | None = None
    decimals: dict[int, str] = field(default_factory=dict)  # the marks that the reader found, by column
    # Some formats say what the columns are for. Then nothing is guessed.
    matrix: Matrix = None  # all the features
    text: str | None = None
    label: str | None = None
    row_id: str | None = None
    # AnnData only: what could be the matrix, under "X", "layer:NAME" and "obsm:NAME". The options layer=NAME and
    # obsm=NAME choose among them, and until then ``matrix`` is None.
    matrix_choices: dict[str, Any] | None = None
    matrix_names: tuple[str, ...] = ()  # of the matrix's columns, if the format names them
    holds_cells: bool = False  # the matrix is one of cells by genes, whose counts are normalised by default
    has_float32: bool = False  # some values were stored in single precision
    index: Any = None  # of a DataFrame


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Parsers raise almost anything on damaged bytes. Wrap only the library's call, so that our own bugs show."""
    try:
        yield
    except (DrCoreError, MemoryError):
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise DrCoreError(f"It cannot be read as {kind} and may be damaged ({detail}). Save it again.") from error


def parsed(kind: str, items: Iterable[Any]) -> Iterator[Any]:
    """For a parser that reads as it is iterated. What the loop's own body raises is left alone."""
    with parsing(kind):
        yield from items


def texts_of(notes: Iterable[str | Note]) -> list[str]:
    return [note.text if isinstance(note, Note) else note for note in notes]


def format_list(items: Sequence[object], most: int = 6) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def quoted_list(items: Iterable[object], most: int = 6) -> str:
    return format_list([quoted(item) for item in items], most)


def quoted(text: object) -> str:
    flat = " ".join(str(text)[:1000].split())
    return f"‘{flat[:50]}{'…' if len(flat) > 50 else ''}’"
