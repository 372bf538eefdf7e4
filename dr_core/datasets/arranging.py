"""A table with one row per point and all that describes the points: transposing, and labels from a second file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.datasets.columns import Column, columns_of, is_bare_array, n_rows_of, simplified, split_array
from dr_core.datasets.joins import RowKeys, holds_the_ids, ids_in, match_rows
from dr_core.datasets.labels import LABEL_NAMES
from dr_core.datasets.readers.cells import typed
from dr_core.datasets.readers.formats import existing_path, read_table
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.roles import id_columns, unmeasured
from dr_core.errors import DrCoreError, quoted, quoted_list, taking_no_options
from dr_core.notes import Note

_SAMPLE = "sample"  # the column that holds the header of a transposed table


def arrange(table: Table, options: Mapping[str, Any], limits: Limits) -> tuple[Table, list[Column]]:
    if not n_rows_of(table):
        raise DrCoreError("It has no rows of data.")
    about: list[Column] = []
    if options.get("transpose"):
        table, about = _transposed(table, options, limits)
    names_a_column = any(options.get(name) for name in ("label", "group_by", "ignore", "features"))
    if is_bare_array(table) and names_a_column and "labels_from" not in options:
        table = split_array(table, limits)
    columns = _indicators_as_numbers(table, columns_of(table))
    if file := options.get("labels_from"):
        about, note = _label_file(file if isinstance(file, Upload) else existing_path(file), table, columns, limits)
        table = replace(table, notes=[*table.notes, note])
    taken = {column.name for column in columns}
    for column in about:
        while column.name in taken:
            column.name += " (second)"
        columns.append(replace(column, is_annotation=True, is_added=bool(file)))
    return table, columns


def _indicators_as_numbers(table: Table, columns: list[Column]) -> list[Column]:
    """A table of nothing but the categories 0 and 1, such as one of the words in documents, is encoded already."""
    others = [column for column in columns if column.name not in (table.label, table.row_id)]
    if table.matrix is not None or not all(
        isinstance(kind := column.values.dtype, pd.CategoricalDtype) and set(map(str, kind.categories)) == {"0", "1"}
        for column in others
    ):
        return columns
    for column in others:
        column.values = column.values.astype(float)
    return columns


def _transposed(table: Table, options: Mapping[str, Any], limits: Limits) -> tuple[Table, list[Column]]:
    """The header becomes the IDs, and the ID column the header. Also gives what the file says about its columns."""
    if table.text or table.parts:
        what = "Documents" if table.text else "AnnData, whose rows are always its observations,"
        raise DrCoreError(f"{what} cannot be transposed. Turn that off.")
    columns = columns_of(table)
    points = [] if table.matrix is not None else _point_columns(table, columns, options.get("ignore", ()))
    unused = sorted(set(columns) - set(points), key=columns.index)
    heading = next(iter(_ids(table, unused, columns) or [each for each in unused if not each.is_numeric]), None)
    notes = [*table.notes, Note("data", "The table was transposed: each of the file's columns is a row here.")]
    if names := [column.name for column in unused if column is not heading]:
        notes.append(Note("data", f"Left out before transposing: {quoted_list(names)}."))
    features = list(heading.words()) if heading else []
    about = None
    if table.matrix is not None:
        ids, matrix = list(table.matrix_names), table.matrix.T
        limits.check(rows=matrix.shape[0])
        matrix = sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
        turned = Table(pd.DataFrame(index=range(matrix.shape[0])), matrix=matrix, matrix_names=tuple(features))
    else:
        limits.check_shape(len(points), n_rows_of(table))
        ids = [column.name for column in points] if table.has_header else []
        turned = _rows_as_columns(points, _distinct(features or [""] * n_rows_of(table), bool(ids)), table, options)
        turned.has_header = bool(heading)
        if table.column_annotations is not None:
            about = Table(table.column_annotations.reindex(ids).reset_index(drop=True))
    if ids:
        turned.frame = pd.concat([pd.DataFrame({_SAMPLE: ids}), turned.frame], axis=1)
        turned.row_id = _SAMPLE
    return replace(turned, notes=notes + turned.notes), columns_of(about) if about else []


def _point_columns(table: Table, columns: list[Column], ignore: Sequence[object]) -> list[Column]:
    """``ignore`` may name the file's own columns."""
    points = [
        column
        for column in columns
        if (column.is_numeric or column.problem) and not column.is_empty and column.name not in (*ignore, table.row_id)
    ]
    unused = unmeasured(table, points, columns)
    if points and points[-1] not in unused:  # otherwise the points have names such as ID_7
        points = [column for column in points if column not in unused]
    if not points:
        raise DrCoreError("It has no column of numbers, so it cannot be transposed. Turn that off.")
    return points


def _distinct(names: Sequence[str], has_ids: bool) -> list[str]:
    distinct = dict.fromkeys([_SAMPLE] * has_ids)
    for number, name in enumerate(names, 1 + has_ids):
        name = name or f"column {number}"
        while name in distinct:
            name = f"{name} (column {number})"
        distinct[name] = None
    return list(distinct)[has_ids:]


def _rows_as_columns(points: list[Column], names: list[str], table: Table, options: Mapping[str, Any]) -> Table:
    if all(column.is_numeric for column in points):
        return Table(pd.DataFrame(np.array([column.numbers for column in points]), columns=names, copy=False))
    # A row of words, such as the samples' classes, made every column words, so the cells are read again.
    mark = table.decimal or "."
    cells = [
        [word.replace(".", mark) for word in column.words()] if column.is_numeric else column.words()
        for column in points
    ]
    turned = typed(pd.DataFrame(cells, columns=names), mark, options.get("na", ()), np.arange(1, len(points) + 1))
    return replace(turned, lines=None)


def _ids(table: Table, candidates: list[Column], columns: list[Column]) -> list[Column]:
    words = {column: "" for column in candidates if not column.is_numeric}
    return id_columns(table, words | unmeasured(table, candidates, columns))


def _label_file(file: Path | Upload, table: Table, columns: list[Column], limits: Limits) -> tuple[list[Column], Note]:
    """The file's columns in the order of the table's rows, and a note on how they were matched."""
    everything = np.arange(n_rows_of(table))
    keys = RowKeys(everything, len(everything), tuple(ids_in(ids, everything) for ids in _ids(table, columns, columns)))
    second = _read_label_file(file, keys, limits)
    added = columns_of(second)
    offered = _ids(second, added, added) if len(added) > 1 else []
    offered += [column for column in added if len(added) > 1 and column not in offered and holds_the_ids(column, keys)]
    match = match_rows(len(second.frame), offered, keys, file.name)
    if len(added) == 1 and not added[0].is_named:
        added[0].name = Path(file.name).name
    how = f"by the IDs in {quoted(match.column.name)}" if match.column else "by their order, as they share no IDs"
    note = Note("data", f"The rows of {file.name} were matched to the data's {how}.")
    return [column.take(match.rows) for column in added if column is not match.column], note


@taking_no_options()
def _read_label_file(file: Path | Upload, keys: RowKeys, limits: Limits) -> Table:
    """Words alone do not show a header. As in Embedding Projector, several columns have one and one column has none."""
    dialect: dict[str, Any] = {"separator": "\t"} if ".tsv" in file.name.lower() else {}
    table = read_table(file, dialect, limits)
    if is_bare_array(table):
        return split_array(table, limits)
    if not len(table.frame.columns):
        raise DrCoreError(f"{file.name} has no column that could hold labels. Give a table with one row per point.")
    is_single = len(table.frame.columns) == 1
    if table.lines is None or (table.has_header and not is_single):
        return table
    dialect = {"separator": "\t"} if is_single else dialect
    table = read_table(file, dialect | {"header": 0}, limits)
    if is_single:
        first, *rest = columns_of(table)[0].words()
        has_header = first not in rest and (len(rest) == keys.n_source_rows or simplified(first) in LABEL_NAMES)
    else:
        first_row = [column.words(slice(1))[0] for column in columns_of(table)]
        has_header = not any(ids.astype(str).isin(first_row).any() for ids in keys.id_columns)
        has_header = has_header and len(table.frame) != keys.n_source_rows
    line = 1 if table.lines is None else int(table.lines[0])
    return read_table(file, dialect | {"header": line}, limits) if has_header else table
