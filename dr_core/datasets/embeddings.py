"""Embeddings computed elsewhere: one file or array for each dimension, with its rows put in the data's order."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.columns import Column, columns_of, find_column, n_rows_of, simplified, split_array
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.datasets.encoder import Encoder
from dr_core.datasets.extreme_values import extreme_value_notes
from dr_core.datasets.joins import Match, holds_the_ids, match_rows
from dr_core.datasets.labels import LABEL_NAMES
from dr_core.datasets.options import EMBEDDING_OPTIONS, checked
from dr_core.datasets.readers.formats import members, read_table
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.roles import ColumnRole, column_role, id_columns, is_named_for_a_role, unmeasured
from dr_core.datasets.values import as_matrix
from dr_core.errors import DrCoreError, Question, explained, quoted, quoted_list, taking_no_options, unknown
from dr_core.notes import Note

STORED = "obsm:"  # followed by the entry's name
NESTED = ":nested"  # follows an entry's name, or a path on the command line
_AXES = ("x", "y", "z")
_OUR_COORDINATE = re.compile(r"dim_\d+")  # as ``embed`` writes them

Embeddings = tuple[dict[int, Array], list[Note]]  # the arrays by their width, and notes on them


@dataclass(frozen=True, eq=False)
class Embedding:
    """An embedding made elsewhere, as a side of ``compare`` or ``rank``.

    Parameters
    ----------
    values : array, DataFrame, sparse matrix, path or str
        One row for each row of the data. Rows are matched by ID if both sides have IDs, and otherwise by order.
        A string is a path, or an entry of AnnData such as ``"obsm:X_pca"``. A dict or a list gives one embedding for
        each dimension.
    name : str, optional
        What results call it. The default is the name of the file or the entry.
    nested : bool, default False
        Whether its first d columns are its embedding in d dimensions, as with principal components. It then serves
        every dimension up to its width.
    id : str, int or False, optional
        The column that names its rows, or False to match the rows by order. By default it is detected.
    coordinates : list of str or int, optional
        The columns that are its coordinates. By default they are all its numbers but IDs, labels and groups.

    Examples
    --------
    >>> wine = dr_core.load_dataset("wine")
    >>> columns = dr_core.Embedding(wine.X, name="First columns", nested=True)
    >>> dr_core.compare(wine, columns, "pca", dims="2:4").dims
    [2, 3, 4]
    """

    values: Any = field(repr=False)
    _: KW_ONLY
    name: str | None = None
    nested: bool = False
    id: str | int | Literal[False] | None = None
    coordinates: Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        if self.name is not None and not (isinstance(self.name, str) and self.name.strip()):
            raise DrCoreError(f'The name of an embedding must be text, such as "my UMAP", not {self.name!r}.')
        if self.nested not in (True, False):
            raise DrCoreError(f"nested must be True or False, not {self.nested!r}.")
        _options(self.id, self.coordinates)


def stored_embedding(entry: str, data: Dataset, limits: Limits) -> Embeddings:
    """An entry of AnnData's ``obsm``."""
    stored = history_of(data).embeddings
    if not stored:
        raise DrCoreError(
            f"{data.name} holds no embeddings, so there is no {STORED}{entry}. They come from the obsm of AnnData, "
            "such as an .h5ad file."
        )
    if entry not in stored:
        raise unknown("obsm entry", entry, stored)
    limits.check_shape(*stored[entry].shape)  # small integers grow eightfold as floats
    values = _dense(stored[entry], f"{STORED}{entry}", limits)
    return {values.shape[1]: values}, extreme_value_notes(values)


def given_embeddings(
    given: Mapping[Any, Any] | Iterable[Any], data: Dataset, limits: Limits, id: Any = None, coordinates: Any = None
) -> Embeddings:
    """Arrays or DataFrames, in a list or by their width."""
    arrays, notes = [], []
    for dim, values in given.items() if isinstance(given, Mapping) else [(None, values) for values in given]:
        if isinstance(values, pd.DataFrame):
            table = read_table(values, {}, limits)
        else:
            matrix = as_matrix(values, "An embedding")
            table = Table(pd.DataFrame(index=range(matrix.shape[0])), matrix=matrix)
        what = "the embedding" if dim is None else f"the embedding at d = {dim}"
        points, found = _points(table, data, _options(id, coordinates), what, limits)
        width = points.shape[1]
        if isinstance(dim, int | np.integer) and dim != width:
            raise DrCoreError(
                f"The embedding given for d = {dim} has {width} columns. Give it {dim}, or declare a wide one as "
                "dr_core.Embedding(values, nested=True)."
            )
        arrays.append(points)
        notes += [*found, *(note.prefixed(f"At d = {width}: ") for note in extreme_value_notes(points))]
    return _by_width(arrays), notes


def read_embeddings(
    files: Iterable[Path | Upload], data: Dataset, limits: Limits, id: Any = None, coordinates: Any = None
) -> Embeddings:
    """The arrays in these files, folders, zips or .npz archives."""
    arrays: list[Array] = []
    notes: list[Note] = []
    for file in files:
        inside = members(file, limits)
        for member in [file] if inside is None else inside:
            table = None if inside and _is_named_as_labels(member) else _read(member, data, limits)
            if table is None or (inside and _holds_only_labels(table, data)):
                notes.append(Note("data", f"{member.name} was left out, as labels and no embedding."))
                continue
            points, found = _points(table, data, _options(id, coordinates), member.name, limits)
            arrays.append(points)
            limits.check(cells=sum(each.size for each in arrays))
            # An embedding's file takes no reading options, and its separator and column names do not matter.
            reading = [
                note for note in table.notes if note.kind != "advice" and note.option not in ("separator", "header")
            ]
            notes += [*(note.prefixed(f"{member.name}: ") for note in reading + extreme_value_notes(points)), *found]
    return _by_width(arrays), notes


def describe_embedding(
    file: Path | Upload, data: Dataset, limits: Limits, id: Any = None, coordinates: Any = None
) -> list[ColumnRole]:
    """The role of each column of a file, or of the first in an archive. An array has no columns to describe."""
    first = next((member for member in members(file, limits) or [file] if not _is_named_as_labels(member)), file)
    table = _read(first, data, limits)
    columns = columns_of(table)
    used: list[Column] = []
    row_id = None
    with suppress(DrCoreError):  # the columns are most needed when the options are wrong
        offered, used = _roles(table, columns, data, options := _options(id, coordinates))
        row_id = next(iter(offered), None)
        match = _match(table, offered, data, options, first.name)
        row_id, used = match.column, used if coordinates else _without_copies(used, match.rows, data)
    return [
        column_role(column, "id" if column is row_id else "coordinate" if column in used else "left out")
        for column in columns
    ]


def _options(id: Any, coordinates: Any) -> dict[str, Any]:
    return checked({"id": id, "coordinates": coordinates or None}, EMBEDDING_OPTIONS, "An embedding")


@taking_no_options()
def _read(file: Path | Upload, data: Dataset, limits: Limits) -> Table:
    table = read_table(file, {}, limits)
    # A header of numbers looks like a row, but the data tells how many rows there are.
    if table.lines is not None and not table.has_header and n_rows_of(table) == history_of(data).n_source_rows + 1:
        return read_table(file, {"header": int(table.lines[0])}, limits)
    return table


def _points(
    table: Table, data: Dataset, options: Mapping[str, Any], what: str, limits: Limits
) -> tuple[Array, list[Note]]:
    """The coordinates of the data's rows, and notes on how they were found."""
    if not n_rows_of(table):
        raise DrCoreError(f"There are no rows in {what}. Give a row for each row of the data.")
    if isinstance(table.matrix, np.ndarray) and not len(table.frame.columns) and any(options.values()):
        table = split_array(table, limits)
    columns = columns_of(table)
    with explained(f"In {what}:"):
        offered, used = _roles(table, columns, data, options)
    match = _match(table, offered, data, options, what)
    if table.matrix is not None:
        matrix = sparse.csr_matrix(table.matrix) if sparse.issparse(table.matrix) else table.matrix
        return _dense(matrix[match.rows], f"The array of {what}", limits), match.notes
    with explained(f"In {what}:"):
        if "coordinates" not in options:
            used = _without_copies(used, match.rows, data)
            _ask_if_in_doubt(used, data)
        if not used:
            raise Question("No column of numbers is left. Choose the coordinates.", coordinates=...)
        if wrong := next((column for column in used if not column.is_numeric), None):
            raise DrCoreError(wrong.problem or f"{quoted(wrong.name)} holds words, so it is no coordinate.")
        points = Encoder().encode(used, [], Limits())[match.rows]
        if not np.isfinite(points).all():
            raise DrCoreError("It has missing values. An embedding needs every row.")
    taken = {*used, *offered}
    unused = [column.name for column in columns if column not in taken]
    note = Note("data", f"Left out of {what}, as no coordinates: {quoted_list(unused)}.")
    return _dense(points, f"The table of {what}", limits), match.notes + [note] * bool(unused)


def _roles(
    table: Table, columns: list[Column], data: Dataset, options: Mapping[str, Any]
) -> tuple[list[Column], list[Column]]:
    """The columns that may hold IDs, and those that may be coordinates."""
    history = history_of(data)
    listed = [find_column(columns, name) for name in options.get("coordinates", ())]
    listed = listed or [column for column in columns if _OUR_COORDINATE.fullmatch(column.name)]
    chosen = set(listed)
    others = [column for column in columns if column not in chosen]
    has_fractions = any(column.is_fractional for column in columns)
    # On a grid of whole numbers, the first axis may well count the rows.
    left_out = unmeasured(table, [column for column in others if has_fractions or column.key not in _AXES], columns)
    left_out |= {column: "" for column in others if not column.is_numeric and column not in left_out}
    id_names = {simplified(str(ids.name)) for ids in history.keys.id_columns if ids.name is not None}
    offered = id_columns(table, left_out) + [
        column
        for column in others
        if not column.is_fractional
        and (
            column.key in id_names or ((has_fractions or not column.is_numeric) and holds_the_ids(column, history.keys))
        )
    ]
    if "id" in options:
        left_out |= dict.fromkeys(offered, "")
        offered = [] if options["id"] is False else [find_column(columns, options["id"])]
    described = _other_columns(data)
    sure = {simplified(name) for name in (history.label_name, history.group_name) if name}

    def is_coordinate(column: Column) -> bool:
        if column in offered or (column in left_out and not column.problem):
            return False
        has_role = column.key in sure or (column.key in described and not column.is_fractional)
        return column.key in _AXES or not (has_role or is_named_for_a_role(column))

    return list(dict.fromkeys(offered)), listed or list(filter(is_coordinate, others))


def _other_columns(data: Dataset) -> set[str]:
    """The simplified names of the data's columns that are no features."""
    encoder = history_of(data).encoder
    return {simplified(name) for name in {*encoder.columns} - {*encoder.features}} - {*_AXES}


def _match(table: Table, offered: list[Column], data: Dataset, options: Mapping[str, Any], what: str) -> Match:
    match = match_rows(n_rows_of(table), offered, history_of(data).keys, what, is_chosen="id" in options)
    return match._replace(notes=[]) if options.get("id") is False else match


def _without_copies(columns: list[Column], rows: Array, data: Dataset) -> list[Column]:
    """Leaves out the data's labels and groups, under any name. A supervised reducer may well set classes apart."""
    return [
        column
        for column in columns
        if _OUR_COORDINATE.fullmatch(column.name)
        or not (column.is_numeric and any(_is_copy(column.numbers[rows], of) for of in (data.labels, data.group_by)))
    ]


def _is_copy(values: Array, original: Array | None) -> bool:
    if original is None or (original.dtype != object and np.array_equal(values, original)):
        return original is not None
    if (values[:100] != np.rint(values[:100])).any():
        return False
    codes = pd.factorize(values)[0]
    return bool(codes.max() < len(codes) / 2 and np.array_equal(codes, pd.factorize(original)[0]))


def _ask_if_in_doubt(columns: list[Column], data: Dataset) -> None:
    whole = [
        column.name
        for column in columns
        if column.is_whole
        and 0 < np.nanmax(np.abs(column.numbers)) < 2**53
        and not _OUR_COORDINATE.fullmatch(column.name)
    ]
    if whole and any(column.is_fractional for column in columns):
        raise Question(
            f"There are whole numbers in {quoted_list(whole)} and fractions in the other columns. Whole numbers may be "
            "a label or an ID. Say which columns are the coordinates.",
            coordinates=...,
        )
    described = _other_columns(data)
    if 0 < len(shared := [column.name for column in columns if column.key in described]) < len(columns):
        raise Question(
            f"The data has {quoted_list(shared)} too, and not as features. Say which columns are the coordinates.",
            coordinates=...,
        )


def _is_named_as_labels(file: Path | Upload) -> bool:
    stem = Path(file.name).stem.lower()
    return stem in LABEL_NAMES and stem not in _AXES


def _holds_only_labels(table: Table, data: Dataset) -> bool:
    values = table.frame.to_numpy() if table.matrix is None else table.matrix
    if data.labels is None or sparse.issparse(values) or values.shape != (data.n_rows, 1):
        return False
    return bool(np.array_equal(pd.factorize(values[:, 0])[0], pd.factorize(data.labels)[0]))


def _dense(values: Matrix, what: str, limits: Limits) -> Array:
    if sparse.issparse(values):
        limits.check_shape(*values.shape)
        values = values.toarray()
    return np.asarray(as_matrix(values, what, is_shared=False))


def _by_width(arrays: list[Array]) -> dict[int, Array]:
    embeddings: dict[int, Array] = {}
    for values in arrays:
        if (width := values.shape[1]) in embeddings:
            raise DrCoreError(f"Two embeddings have {width} columns. Give one for each dimension.")
        embeddings[width] = values
    if not embeddings:
        raise DrCoreError("No embedding was found. Give one array or file for each dimension.")
    return dict(sorted(embeddings.items()))
