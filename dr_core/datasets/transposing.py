"""Tables that were saved with one column per point, as gene expression usually is."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from dr_core.datasets.columns import Column
from dr_core.datasets.readers.table import Limits, Table, format_list, quoted
from dr_core.datasets.roles.identifiers import find_id_column, why_useless
from dr_core.errors import DrCoreError
from dr_core.notes import Note

_ROW_ID = "sample"
_TRANSPOSED = "The table was transposed: each of the file's columns is a row here."
_SAMPLE_NAME = re.compile(r"(sample|cell|patient|subject|gsm|[sed]rr|tcga)[\W_]*\d|.*[acgt]{12}", re.IGNORECASE)
_FEATURE_HEADING = re.compile(r"(gene|probe|transcript|protein|feature|otu|hugo)s?( ?(id|name|symbol))?|id ref")
_GENE_NAME = re.compile(r"(gene|probe|ens[a-z]*[gt])[\W_]*\d|.*_at$", re.IGNORECASE)


def transposed(table: Table, columns: list[Column], ignore: Sequence[object], limits: Limits) -> Table:
    """The header becomes the row IDs, and the ID column the header. ``ignore`` may name the file's own columns."""
    if table.text or table.matrix_choices is not None:
        what = "Documents" if table.text else "AnnData, whose rows are always its observations,"
        raise DrCoreError(f"{what} cannot be transposed. Turn that off (--transpose).")
    points = [] if table.matrix is not None else _point_columns(columns, ignore)
    unused = [column for column in columns if column not in points]
    heading = find_id_column(unused, columns) or next((column for column in unused if column.numbers is None), None)
    notes = [*table.notes, _TRANSPOSED]
    if names := [quoted(column.name) for column in unused if column is not heading or not points]:
        notes.append(f"Left out before transposing: {format_list(names)}.")
    if table.matrix is not None:
        matrix = table.matrix.T
        limits.check(rows=matrix.shape[0])
        matrix = sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
        return Table([], [], np.arange(1, matrix.shape[0] + 1), notes, is_typed=True, matrix=matrix)

    limits.check_shape(len(points), len(table.lines))
    turned = Table(
        names=list(heading.strings) if heading else [""] * len(table.lines),
        columns=_rows_as_columns(points),
        lines=np.array([column.position + 1 for column in points]),
        notes=notes,
        has_header=heading is not None or table.has_header,
        is_typed=True,
    )
    if not table.has_header:
        return turned
    ids = pa.array([column.name for column in points], pa.large_string())
    return replace(turned, names=[_ROW_ID, *turned.names], columns=[ids, *turned.columns], row_id=_ROW_ID)


def _point_columns(columns: list[Column], ignore: Sequence[object]) -> list[Column]:
    numeric = [column for column in columns if column.numbers is not None and not column.is_empty]
    points = [column for column in numeric if column.name not in ignore]
    if points and not why_useless(points[-1], columns):  # otherwise the points have names such as ID_7
        points = [column for column in points if not why_useless(column, columns)]
    if not points:
        raise DrCoreError("It has no column of numbers, so it cannot be transposed. Turn that off (--transpose).")
    return points


def _rows_as_columns(points: list[Column]) -> list[object]:
    """A row that holds words, such as the samples' classes, keeps its cells as they were written."""
    values = np.column_stack([column.numbers for column in points if column.numbers is not None])
    rows: list[object] = list(values)
    wordy: set[int] = set()
    for position, column in enumerate(points):
        if column.problem:
            strays = [row for row in np.flatnonzero(np.isnan(values[:, position])) if column.words[row]]
            if not strays:
                raise DrCoreError(column.problem)
            wordy.update(map(int, strays))
    for row in wordy:
        rows[row] = pa.array([column.strings[row] for column in points], pa.large_string())
    return rows


def transposing_hint(features: list[Column], id_column: Column | None) -> list[Note]:
    """A note if the columns are named like samples, or the rows like genes."""
    if len(features) < 2 or id_column is None:
        return []
    if (
        all(_SAMPLE_NAME.match(column.name) for column in features[-5:])
        or _FEATURE_HEADING.fullmatch(id_column.key)
        or all(map(_GENE_NAME.match, id_column.strings[:5]))
    ):
        advice = (
            f"Each row, such as {quoted(id_column.strings[0])}, is one point. If the points are the columns, such as "
            f"{quoted(features[-1].name)}, transpose the table (--transpose)."
        )
        return [Note("advice", advice, "transpose")]
    return []
