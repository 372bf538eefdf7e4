"""What every reader gives, and the limits within which it works."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dr_core.arrays import Array, Matrix
from dr_core.errors import DrCoreError
from dr_core.notes import Note


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory, and so names no path on this machine."""

    name: str
    content: bytes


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
        """Every reader calls this with what a file will expand to, before it is expanded."""
        for name, size in sizes.items():
            if size > (limit := getattr(self, name)):
                what = name.replace("_", " ")
                raise DrCoreError(
                    f"The file has at least {int(size):,} {what}, and the limit is {limit:,}. Save a part of it."
                )

    def check_shape(self, rows: int, columns: int) -> None:
        self.check(rows=rows, columns=columns, cells=rows * columns)

    def check_sparse_shape(self, rows: int, columns: int) -> None:
        """Even an empty row or column takes memory, for its name and its statistics, so it counts as a cell."""
        self.check(rows=rows, sparse_columns=columns, cells=rows + columns)


@dataclass
class Table:
    """A file's contents, with one row per record.

    A column of ``frame`` holds numbers if its type is numeric or Boolean, with NaN where one is missing. Any other
    column is words: categorical where the file declares categories, and otherwise strings. Nothing that reads a table
    looks at a cell again to decide whether it is a number.
    """

    frame: pd.DataFrame  # its names are distinct strings, and its index counts from 0; it may have no columns
    has_header: bool = True  # otherwise the names are "column 1", "column 2" and so on
    lines: Array | None = None  # each row's line in the file, where it has lines
    # Columns of numbers whose spelling tells values apart, as in "01" and "1". A label or an ID uses the spelling.
    spellings: dict[str, pd.Series] = field(default_factory=dict)
    # Columns of words that are mostly numbers, each with a sentence that names the first cell that is none.
    problems: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    decimal: str | None = None  # the decimal mark that the file showed

    # What the format declares, so that it need not be guessed.
    row_id: str | None = None  # a column, such as a Parquet index or obs_names
    index_names: tuple[str, ...] = ()  # the last columns, made from an index, which have no number among the others
    label: str | None = None
    text: str | None = None
    matrix: Matrix | None = None  # all the features; the columns of ``frame`` are then annotations
    matrix_names: tuple[str, ...] = ()
    holds_cells: bool = False  # the matrix is one of cells by genes
    parts: dict[str, Any] = field(default_factory=dict)  # AnnData's "X", "layer:NAME" and "obsm:NAME"
    column_annotations: pd.DataFrame | None = None  # GEO's sample characteristics, by column name
    index_base: int | None = None  # LIBSVM's first index, which new rows must share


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
