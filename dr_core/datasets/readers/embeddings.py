"""Embeddings computed elsewhere: one file or array for each dimension, with its rows put in the data's order."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array
from dr_core.datasets.assembly import Reading
from dr_core.datasets.columns import Column
from dr_core.datasets.dataset import Dataset, label_codes, notes_of, origin_of, stored_embeddings
from dr_core.datasets.fill_values import as_extreme, fill_value_notes
from dr_core.datasets.loading import read_file
from dr_core.datasets.readers import folders
from dr_core.datasets.readers.formats import Upload, contents_of, explained, open_zip
from dr_core.datasets.readers.table import LABEL_NAMES, Limits
from dr_core.datasets.roles.identifiers import read_ids, why_useless
from dr_core.datasets.row_matching import is_named_as_ids, match_rows
from dr_core.datasets.values import as_matrix
from dr_core.errors import DrCoreError, unknown
from dr_core.notes import Note

STORED = "obsm:"  # followed by the entry's name
NESTED = ":nested"  # follows an entry's name, or a path on the command line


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

    def __post_init__(self) -> None:
        if self.name is not None and not (isinstance(self.name, str) and self.name.strip()):
            raise DrCoreError(f'The name of an embedding must be text, such as "my UMAP", not {self.name!r}.')
        if self.nested not in (True, False):
            raise DrCoreError(f"nested must be True or False, not {self.nested!r}.")


def stored_embedding(entry: str, data: Dataset) -> tuple[dict[int, Array], list[Note]]:
    """An entry of AnnData's ``obsm``, keyed by its width, and notes on it."""
    stored = stored_embeddings(data)
    if not stored:
        raise DrCoreError(
            f"{data.name} holds no embeddings, so there is no {STORED}{entry}. They come from the obsm of AnnData, "
            "such as an .h5ad file."
        )
    if entry not in stored:
        raise unknown("obsm entry", entry, stored)
    values = _dense(stored[entry], f"{STORED}{entry}")
    return {values.shape[1]: values}, as_extreme(fill_value_notes(values))


def given_embeddings(given: Mapping[Any, Any] | Iterable[Any], data: Dataset) -> tuple[dict[int, Array], list[Note]]:
    """Arrays or DataFrames keyed by their width, and notes on them."""
    arrays = []
    notes: list[Note] = []
    for dim, values in given.items() if isinstance(given, Mapping) else [(None, values) for values in given]:
        values, ids = _without_ids(values, data) if isinstance(values, pd.DataFrame) else (values, [])
        matrix = _dense(values, "An embedding")
        width = matrix.shape[1]
        if isinstance(dim, int | np.integer) and dim != width:
            raise DrCoreError(
                f"The embedding given for d = {dim} has {width} columns. Give it {dim}, or declare a wide one as "
                "dr_core.Embedding(values, nested=True)."
            )
        rows, matching = match_rows(len(matrix), ids, data, f"the embedding at d = {width}")
        arrays.append(matrix[rows])
        notes += [Note("data", text) for text in matching]
        notes += [note.prefixed(f"At d = {width}: ") for note in as_extreme(fill_value_notes(arrays[-1]))]
    return _by_width(arrays), notes


def read_embeddings(
    files: Iterable[Path | Upload], data: Dataset, limits: Limits
) -> tuple[dict[int, Array], list[Note]]:
    """The arrays in these files, folders, zips or .npz archives, keyed by their width, and notes on them."""
    arrays = []
    notes: list[Note] = []
    for file in files:
        with explained(file.name):
            members = _members(file, limits)
            uploads = {path: Upload(path.name, read()) for path, read in folders.visible(members).items()}
        for path, upload in uploads.items():
            is_other = folders.is_about_the_rest(path) or _is_label_name(path.stem.lower())
            reading = None if is_other else _read_one(upload, data, limits)
            if not reading or (reading.data.n_features == 1 and _equals_labels(reading.data.X[:, 0], data)):
                notes.append(Note("data", f"{upload.name} was left out, as labels or a description and no embedding."))
                continue
            matrix = _dense(reading.data.X, upload.name)
            rows, matching = match_rows(len(matrix), _id_columns(reading, data), data, upload.name)
            arrays.append(matrix[rows])
            notes += [note.prefixed(f"{upload.name}: ") for note in notes_of(reading.data) if _bears_on_embedding(note)]
            notes += [Note("data", text) for text in matching]
    return _by_width(arrays), notes


def _bears_on_embedding(note: Note) -> bool:
    """An embedding's file takes no reading options, and its separator and column names do not matter."""
    return note.kind != "advice" and note.option not in ("separator", "header")


def _read_one(upload: Upload, data: Dataset, limits: Limits) -> Reading:
    options: dict[str, Any] = dict.fromkeys(("label", "text", "group_by", "standardize", "normalize"), False)
    reading = read_file(upload, options, limits)
    is_one_too_long = reading.data.n_rows == origin_of(data)[1] + 1
    if is_one_too_long and reading.columns and not any(column.was_named for column in reading.columns):
        reading = read_file(upload, options := options | {"header": 1}, limits)
    no_coordinates = [
        column.name
        for column in reading.roles.features
        if column.is_whole and (_is_label(column, data) or (column.was_named and is_named_as_ids(column.name, data)))
    ]
    if no_coordinates:
        reading = read_file(upload, options | {"ignore": no_coordinates}, limits)
    kept, n_rows = origin_of(reading.data)
    if len(kept) < n_rows:
        raise DrCoreError(f"{upload.name} has missing values. An embedding needs every row.")
    return reading


def _id_columns(reading: Reading, data: Dataset) -> list[pd.Index]:
    """Every column that may identify the rows, since a file can hold both row numbers and barcodes."""
    rows = np.arange(reading.data.n_rows)
    found = []
    for column in reading.roles.left_out:
        # One repeat must not turn a column of IDs into something else, or it would go unreported.
        are_names = column.numbers is None and column.n_distinct > len(rows) / 2
        may_be_ids = are_names or why_useless(column, reading.columns) or is_named_as_ids(column.name, data)
        if may_be_ids and not column.is_empty and (ids := read_ids(column, rows)) is not None:
            found.append(ids.rename(column.name if column.was_named else None))
    return found


def _without_ids(frame: pd.DataFrame, data: Dataset) -> tuple[pd.DataFrame, list[pd.Index]]:
    """The coordinates, and the index and columns that may identify the rows."""
    are_ids = np.array(
        [
            (column.dtype.kind != "f" and is_named_as_ids(name, data))
            or (not pd.api.types.is_numeric_dtype(column) and column.nunique() > len(frame) / 2)
            for name, column in frame.items()
        ],
        dtype=bool,
    )
    return frame.loc[:, ~are_ids], [*(pd.Index(ids) for _, ids in frame.loc[:, are_ids].items()), frame.index]


def _dense(values: Any, what: str) -> Array:
    matrix = as_matrix(values, what)
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _by_width(arrays: list[Array]) -> dict[int, Array]:
    embeddings: dict[int, Array] = {}
    for values in arrays:
        if (width := values.shape[1]) in embeddings:
            raise DrCoreError(f"Two embeddings have {width} columns. Give one for each dimension.")
        values.flags.writeable = False
        embeddings[width] = values
    if not embeddings:
        raise DrCoreError("No embedding was found. Give one array or file for each dimension.")
    return dict(sorted(embeddings.items()))


def _is_label(column: Column, data: Dataset) -> bool:
    return _is_label_name(column.key) or _equals_labels(column.categories, data)


def _is_label_name(name: str) -> bool:
    return name in LABEL_NAMES and name != "y"


def _equals_labels(values: Array, data: Dataset) -> bool:
    codes = label_codes(data)
    return codes is not None and np.array_equal(pd.factorize(values)[0], pd.factorize(codes)[0])


def _members(file: Path | Upload, limits: Limits) -> folders.Members:
    if isinstance(file, Path) and file.is_dir():
        return folders.folder_members(file, limits)
    contents = contents_of(file, limits)
    archive = open_zip(contents)
    if archive and not {"xl/workbook.xml", "format.npy"} & set(archive.namelist()):
        return folders.zip_members(archive, limits)
    return {PurePosixPath(file.name): lambda: contents}
