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

from dr_core.arrays import Array
from dr_core.datasets.columns import EXACT, Column, columns_of, find_column, n_rows_of, simplified, split_array
from dr_core.datasets.dataset import Dataset, as_matrix, history_of
from dr_core.datasets.defaults import group_columns
from dr_core.datasets.encoder import Encoder
from dr_core.datasets.extreme_values import extreme_value_notes
from dr_core.datasets.joins import match_rows, possible_ids
from dr_core.datasets.options import EMBEDDING_OPTIONS, checked
from dr_core.datasets.readers.formats import members, read_table
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.roles import ID_NAME, LABEL_NAMES, ColumnRole, column_role
from dr_core.errors import DrCoreError, Question, explained, quoted, quoted_list, taking_no_options, unknown
from dr_core.notes import Note
from dr_core.options import STORED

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
    if not (stored := history_of(data).embeddings):
        cause = f"{data.name} holds no embeddings, so there is no {STORED}{entry}."
        raise DrCoreError(f"{cause} They come from the obsm of AnnData, such as an .h5ad file.")
    if entry not in stored:
        raise unknown("obsm entry", entry, stored)
    limits.check_shape(*stored[entry].shape)  # small integers grow eightfold as floats
    values = np.asarray(as_matrix(stored[entry], f"{STORED}{entry}", is_shared=False))
    return {values.shape[1]: values}, extreme_value_notes(values)


def given_embeddings(
    given: Mapping[Any, Any] | Iterable[Any], data: Dataset, limits: Limits, id: Any = None, coordinates: Any = None
) -> Embeddings:
    """Arrays or DataFrames, in a list or by their width."""
    found: Embeddings = {}, []
    for dim, values in given.items() if isinstance(given, Mapping) else [(None, values) for values in given]:
        if isinstance(values, pd.DataFrame):
            table = read_table(values, {}, limits)
        else:
            table = Table(pd.DataFrame(), matrix=as_matrix(values, "An embedding"))
        what = "the embedding" if dim is None else f"the embedding at d = {dim}"
        width = _add(found, table, data, _options(id, coordinates), what, limits)
        if isinstance(dim, int | np.integer) and dim != width:
            fix = f"Give it {dim}, or declare a wide one as dr_core.Embedding(values, nested=True)."
            raise DrCoreError(f"The embedding given for d = {dim} has {width} columns. {fix}")
    return _in_order(found)


def read_embeddings(
    files: Iterable[Path | Upload], data: Dataset, limits: Limits, id: Any = None, coordinates: Any = None
) -> Embeddings:
    """The arrays in these files, folders, zips or .npz archives."""
    found: Embeddings = {}, []
    for file in files:
        for member in members(file, limits) or [file]:
            if member is not file and Path(member.name).stem.lower() in LABEL_NAMES:
                found[1].append(
                    Note("data", f"{member.name} was left out, because its name says that it holds labels.")
                )
                continue
            table = _read(member, data, limits)
            # An embedding's file takes no reading options, and its separator and column names do not matter.
            notes = [note for note in table.notes if note.option not in ("separator", "header")]
            found[1].extend(note.prefixed(f"{member.name}: ") for note in notes if note.kind != "advice")
            _add(found, table, data, _options(id, coordinates), member.name, limits)
    return _in_order(found)


def describe_embedding(
    file: Path | Upload, data: Dataset, limits: Limits, id: Any = None, coordinates: Any = None
) -> list[ColumnRole]:
    """The role of each column of a file, or of the first in an archive. An array has no columns to describe."""
    table = _read((members(file, limits) or [file])[0], data, limits)
    columns, roles = columns_of(table), {}
    with suppress(DrCoreError):  # the columns are most needed when the options are wrong
        offered, used = _roles(table, columns, data, _options(id, coordinates))
        roles = dict.fromkeys(used, "coordinate") | dict.fromkeys(offered, "id")
    return [column_role(column, roles.get(column, "left out")) for column in columns]


def _options(id: Any, coordinates: Any) -> dict[str, Any]:
    return checked({"id": id, "coordinates": coordinates or None}, EMBEDDING_OPTIONS, "An embedding")


@taking_no_options()
def _read(file: Path | Upload, data: Dataset, limits: Limits) -> Table:
    table = read_table(file, {}, limits)
    # A header of numbers looks like a row, but the data tells how many rows there are.
    if table.lines is not None and not table.has_header and n_rows_of(table) == history_of(data).n_source_rows + 1:
        return read_table(file, {"header": int(table.lines[0])}, limits)
    return table


def _add(found: Embeddings, table: Table, data: Dataset, options: Mapping[str, Any], what: str, limits: Limits) -> int:
    """Adds the table's coordinates, in the order of the data's rows, and gives their width."""
    arrays, notes = found
    if not n_rows_of(table):
        raise DrCoreError(f"There are no rows in {what}. Give a row for each row of the data.")
    if any(options.values()) or (table.matrix is not None and table.matrix.shape[1] == 1):
        table = split_array(table, limits)  # a single column may be the labels
    columns, values = columns_of(table), table.matrix
    with explained(f"In {what}:"):
        offered, used = _roles(table, columns, data, options)
        if values is None:
            _check_coordinates(used, data, is_sure="coordinates" in options)
            values = Encoder().encode(used, [], Limits())
    rows, _, matching = match_rows(n_rows_of(table), offered, history_of(data).keys, what, bool(options.get("id")))
    limits.check(cells=len(rows) * values.shape[1] + sum(each.size for each in arrays.values()))
    values = sparse.csr_matrix(values)[rows].toarray() if sparse.issparse(values) else values[rows]
    if (width := values.shape[1]) in arrays:
        raise DrCoreError(f"Two embeddings have {width} columns. Give one for each dimension.")
    arrays[width] = np.asarray(as_matrix(values, f"The array of {what}", is_shared=False))
    notes += [] if options.get("id") is False else matching
    taken = {*used, *offered}
    if unused := [column.name for column in columns if column not in taken]:
        notes.append(Note("data", f"Left out of {what}, as no coordinates: {quoted_list(unused)}."))
    notes += [note.prefixed(f"In {what}: ") for note in extreme_value_notes(arrays[width])]
    return int(width)


def _roles(
    table: Table, columns: list[Column], data: Dataset, options: Mapping[str, Any]
) -> tuple[list[Column], list[Column]]:
    """The columns that may hold IDs, and the coordinates: those listed, our own, or all numbers with no other role."""
    history = history_of(data)
    listed = [find_column(columns, name) for name in options.get("coordinates", ())]
    listed = listed or [column for column in columns if _OUR_COORDINATE.fullmatch(column.name)]
    others = [column for column in columns if column not in listed and column.key not in _AXES]
    offered = possible_ids(table, others, columns, history.keys.id_columns)
    names = {*LABEL_NAMES, *(simplified(name) for name in (history.label_name, history.group_name) if name)}
    names |= _unused_names(data) & {column.key for column in others if not column.is_fractional}
    left_out = {each for each in others if each.key in names or ID_NAME.fullmatch(each.key)} | {*offered}
    left_out |= {each for each in others if group_columns([each.key])}
    left_out |= {each for each in columns if each.is_empty or not (each.is_numeric or each.problem)}
    if "id" in options:
        offered = [] if options["id"] is False else [find_column(columns, options["id"])]
    return offered, listed or [column for column in columns if column not in left_out and column not in offered]


def _unused_names(data: Dataset) -> set[str]:
    """The simplified names of the data's columns that are no features."""
    encoder = history_of(data).encoder
    return {simplified(name) for name in {*encoder.columns} - {*encoder.features}} - {*_AXES}


def _check_coordinates(columns: list[Column], data: Dataset, is_sure: bool) -> None:
    """Asks about a column that could be a label or an ID. Whole numbers pass only as a grid, such as x and y."""
    if not columns:
        raise Question("No column of numbers is left. Choose the coordinates.", coordinates=...)
    if wrong := next((column for column in columns if not column.is_numeric), None):
        raise DrCoreError(wrong.problem or f"{quoted(wrong.name)} holds words, so it is no coordinate.")
    if is_sure or _OUR_COORDINATE.fullmatch(columns[0].name):
        return
    whole = [column for column in columns if column.is_whole and 0 < np.nanmax(np.abs(column.numbers)) < EXACT]
    is_grid = len(whole) == len(columns) > 1 and (len(whole) == 2 or all(each.key in _AXES for each in whole))
    labels, names = None if data.labels is None else set(data.labels), _unused_names(data)
    known = [each for each in columns if each.key in names or (labels and set(each.numbers) == labels)]
    if doubtful := [column.name for column in dict.fromkeys(known if is_grid else whole + known)]:
        cause = f"{quoted_list(doubtful)} could be a label or an ID, as whole numbers or as a column of the data."
        raise Question(f"{cause} Take it out, or say which columns are the coordinates.", coordinates=...)


def _in_order(found: Embeddings) -> Embeddings:
    if not found[0]:
        raise DrCoreError("No embedding was found. Give one array or file for each dimension.")
    return dict(sorted(found[0].items())), found[1]
