"""New rows in the units of a data set: the same columns, and its fitted imputer and scaler."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.assembly import check_can_normalize, imputation_note
from dr_core.datasets.dataset import (
    Dataset,
    NewRows,
    groups_in,
    notes_of,
    notice_edits,
    preprocessing_of,
    row_ids_of,
    sample_rows,
    schema_of,
    subset,
    take_rows,
    with_history,
)
from dr_core.datasets.defaults import are_counts, are_whole, is_on_another_scale, lies_far_outside, row_totals
from dr_core.datasets.files import existing_path
from dr_core.datasets.new_files import RawRows, by_name, check_same_columns, read_new_file
from dr_core.datasets.preprocessing import missing_cells
from dr_core.datasets.readers.anndata_files import is_anndata
from dr_core.datasets.readers.formats import Upload
from dr_core.datasets.readers.table import Limits
from dr_core.datasets.schema import ONE_HOT_SEPARATOR, Schema
from dr_core.datasets.values import as_matrix, as_texts
from dr_core.errors import DrCoreError
from dr_core.notes import Note

_NAME = "new rows"
_SUBJECT = "The table of new rows"
ANOTHER_SCALE = Note(
    "warning",
    "The new rows are on another scale than the data, so their coordinates may mean little. Give both in the same "
    "units, such as both as raw counts or both as logarithms.",
    "holdout",
)


def load_new_rows(
    source: Any, like: Dataset, *, limits: Limits | None = None, keep_unlabelled: bool = False
) -> Dataset:
    """Rows that were not fitted, in the same columns and units as ``like.X``.

    ``source`` is a path, an Upload, a Dataset, an array, a DataFrame, a sparse matrix or a list of texts. Its values
    count as raw, except that a Dataset's own imputing and scaling are undone first. If a file has labels, its rows
    without one are dropped, unless ``keep_unlabelled`` gives them an empty label.
    """
    notice_edits(like)
    limits = limits or Limits()
    if isinstance(source, str | PathLike):
        source = existing_path(source)
    if isinstance(source, Path | Upload) or is_anndata(source):
        name = _NAME if is_anndata(source) else source.name
        return _in_units_of(like, read_new_file(source, like, limits, keep_unlabelled), name, limits)
    if not isinstance(source, Dataset):
        return _in_units_of(like, _given_rows(source, like), _NAME, limits)
    notice_edits(source)
    steps = preprocessing_of(like).steps
    if steps and preprocessing_of(source).steps is steps:
        return source  # it is in these units already, and going there and back would round its values
    return _in_units_of(like, _dataset_rows(source, like), source.name, limits)


def prepare_split(data: Dataset, rows: Array, new: Dataset, new_rows: Array) -> tuple[Dataset, Dataset]:
    """These rows of ``data``, and those of ``new`` imputed and scaled by what was fitted to the former alone.

    ``new`` is ``data`` itself, or comes from ``load_new_rows(..., like=data)``.
    """
    fitted = subset(data, rows)
    X, labels = take_rows(new, new_rows)
    X, preprocessing = preprocessing_of(fitted).redo(X, preprocessing_of(new).for_rows(new_rows))
    held_out = NewRows(X, labels, group_by=groups_in(new, new_rows), name=new.name, notes=notes_of(new))
    return fitted, with_history(held_out, preprocessing, schema=schema_of(data), row_ids=row_ids_of(new)[new_rows])


def _in_units_of(like: Dataset, raw: RawRows, name: str, limits: Limits) -> Dataset:
    preprocessing, notes = replace(preprocessing_of(like), imputed=None, totals=None), list(raw.notes)
    X: Any = as_texts(raw.values)
    if like.kind == "text" and not X:
        raise DrCoreError("The data is documents, so the new rows must be a list of one or more texts.")
    if like.kind == "table":
        if X:
            raise DrCoreError("The new rows are documents, and the data is a table. Give a table with its columns.")
        X = _table_like(like, raw.values, limits)
        if preprocessing.impute and (gaps := missing_cells(X)) is not None:
            preprocessing = replace(preprocessing, imputed=gaps)
            imputed = f"{imputation_note(gaps)} The medians are those of the data, not of the new rows."
            notes.append(Note("data", imputed, "missing"))
        if preprocessing.normalize:
            check_can_normalize(X, "the new rows have")
            preprocessing = replace(preprocessing, totals=row_totals(X))
            notes.append(Note("data", "The new rows were normalised to the data's median row total.", "normalize"))
        given, X = X, preprocessing.from_raw(X)
        if _is_out_of_scale(like, given, X):
            notes.append(ANOTHER_SCALE)
        if preprocessing.standardize:
            scaled = "The new rows were standardised with the data's means and standard deviations."
            notes.append(Note("data", scaled, "standardize"))
    data = NewRows(X, raw.labels, group_by=raw.group_by, name=name, notes=notes)
    return with_history(data, preprocessing, schema=schema_of(like), row_ids=raw.row_ids)


def _is_out_of_scale(like: Dataset, raw: Matrix, X: Matrix) -> bool:
    rows, steps = sample_rows(like.n_rows, 1000, seed=0), preprocessing_of(like)
    own = like.X[rows]
    own_raw = steps.for_rows(rows).to_raw(own)
    if steps.normalize:  # then the size of a row's counts does not matter
        return are_counts(own_raw) and not are_whole(raw)
    return is_on_another_scale(raw, own_raw) or lies_far_outside(X, own)


def _table_like(like: Dataset, values: Any, limits: Limits) -> Matrix:
    """The values as a matrix of the same width as the data's, and sparse if that is."""
    X = as_matrix(values, _SUBJECT, allow_missing=preprocessing_of(like).impute)
    if X.shape[1] != like.n_features:
        raise DrCoreError(
            f"The new rows have {X.shape[1]:,} features, and the data has {like.n_features:,}. "
            "Give them the same columns as the data."
        )
    if not X.shape[0]:
        raise DrCoreError("The table of new rows is empty. Give at least one row.")
    if sparse.issparse(like.X):
        return sparse.csr_matrix(X)
    limits.check_shape(*X.shape)
    return X.toarray() if sparse.issparse(X) else X


def _given_rows(source: Any, like: Dataset) -> RawRows:
    if not isinstance(source, pd.DataFrame):
        return RawRows(source, row_ids=source.index if isinstance(source, pd.Series) else None)
    schema = schema_of(like)
    if not (schema.has_header and Schema.of_frame(source).has_header):
        return RawRows(source, row_ids=source.index)
    frame = source.rename(columns=str)
    raw = RawRows(frame, frame.get(schema.label), source.index)
    if schema.group in frame and frame[schema.group].notna().any():
        raw.group_by = ["" if pd.isna(group) else group for group in frame[schema.group].convert_dtypes()]
    if schema.row_id in frame:
        raw.row_ids = pd.Index(frame[schema.row_id])
    if like.kind == "text":
        check_same_columns([] if schema.text in frame else [str(schema.text)], [])
        raw.values = frame[schema.text]
        return raw
    unused = [name for name in frame if name in schema.columns and name not in schema.features]
    categorical = [name for name in schema.categories if name in frame]
    frame = pd.get_dummies(frame.drop(columns=unused), columns=categorical, prefix_sep=ONE_HOT_SEPARATOR)
    names = Schema.of_frame(frame).features
    raw.values = by_name(
        as_matrix(frame, _SUBJECT, allow_missing=True), names, schema.feature_names, raw.notes, categorical
    )
    return raw


def _dataset_rows(source: Dataset, like: Dataset) -> RawRows:
    raw = RawRows(
        preprocessing_of(source).to_raw(source.X), source.labels, row_ids_of(source), group_by=source.group_by
    )
    own, wanted = schema_of(source), schema_of(like)
    one_hot = own.categories.keys() & wanted.categories.keys()
    raw.values = by_name(raw.values, own.feature_names, wanted.feature_names, raw.notes, one_hot)
    # The source's own imputing and scaling have just been undone.
    raw.notes += [note for note in notes_of(source) if note.option not in ("missing", "standardize", "normalize")]
    return raw
