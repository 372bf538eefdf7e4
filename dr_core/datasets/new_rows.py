"""New rows in the units of a data set: they go through its encoder, and then through its imputer and scaler."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.arranging import arrange, without_summary_rows
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.columns import Column, n_rows_of, simplified, split_array
from dr_core.datasets.dataset import (
    Dataset,
    History,
    as_matrix,
    as_texts,
    history_of,
    notes_of,
    rehash,
    sample_rows,
    subset,
    with_history,
)
from dr_core.datasets.defaults import are_counts, are_whole, is_on_another_scale, lies_far_outside, row_totals
from dr_core.datasets.joins import RowKeys, match_columns, possible_ids
from dr_core.datasets.loading import file_extremes, usable_rows, values_of
from dr_core.datasets.options import DIALECT_OPTIONS
from dr_core.datasets.preprocessing import check_can_normalize, imputation_note, missing_cells
from dr_core.datasets.readers.formats import existing_path, is_anndata, read_table
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.roles import LABEL_NAMES, Roles, guess_text, unmeasured
from dr_core.errors import DrCoreError, explained, quoted_list
from dr_core.notes import Note

_SUBJECT = "The table of new rows"
_ANOTHER_SCALE = (
    "The new rows are on another scale than the data, so their coordinates may mean little. Give both in the same "
    "units, such as both as raw counts or both as logarithms."
)


def load_new_rows(
    source: Any, like: Dataset, *, limits: Limits | None = None, keep_unlabelled: bool = False
) -> Dataset:
    """Rows that were not fitted, in the same columns and units as ``like.X``.

    ``source`` is a path, an Upload, a Dataset, an array, a DataFrame, a sparse matrix or a list of texts. Its values
    count as raw, except that a Dataset's own imputing and scaling are undone first. If a file has labels, its rows
    without one are dropped, unless ``keep_unlabelled`` gives them an empty label.
    """
    limits, name, labels, groups = limits or Limits(), "new rows", None, None
    source = existing_path(source) if isinstance(source, str | PathLike) else source
    if isinstance(source, Dataset):
        rehash(source)
        own, name, labels, groups = history_of(source), source.name, source.labels, source.group_by
        X = _in_order_of(like, own.preprocessing.to_raw(source.X), own.encoder.feature_names * own.encoder.has_header)
        notes = [note for note in notes_of(source) if note.option not in ("missing", "standardize", "normalize")]
        history = History(own.keys, was_read=own.was_read, notes=tuple(notes))
    elif isinstance(source, Path | Upload | pd.DataFrame) or is_anndata(source):
        name = source.name if isinstance(source, Path | Upload) else name
        table, columns = _read(source, like, limits)
        with explained(f"{name}:"):
            X, labels, groups, history = _encoded(table, columns, like, limits, keep_unlabelled)
    else:
        X = as_texts(source) or as_matrix(source, _SUBJECT, allow_missing=True)
        n_rows = len(X) if isinstance(X, tuple) else X.shape[0]
        history = History(RowKeys(np.arange(n_rows), n_rows, (source.index,) if isinstance(source, pd.Series) else ()))
    if isinstance(X, list | tuple) != (like.kind == "text"):
        kinds = ("documents", "a table") if like.kind == "text" else ("a table", "documents")
        raise DrCoreError(f"The data is {kinds[0]}, and the new rows are {kinds[1]}. Give them in the data's form.")
    if like.kind == "table":
        X, history = _in_units_of(like, X, history, limits)
    return with_history(X, labels, groups, name, replace(history, encoder=history_of(like).encoder))


def prepare_split(data: Dataset, rows: Array, new: Dataset, new_rows: Array) -> tuple[Dataset, Dataset]:
    """These rows of ``data``, and those of ``new`` imputed and scaled by what was fitted to the former alone.

    ``new`` is ``data`` itself, or comes from ``load_new_rows(..., like=data)``.
    """
    fitted = subset(data, rows)
    return fitted, subset(new, new_rows, fitted)


def _read(file: Any, like: Dataset, limits: Limits) -> tuple[Table, list[Column]]:
    """A few rows may not show their decimal mark, their width or whether they have a header, so the data decides."""
    encoder, earlier = history_of(like).encoder, history_of(like).options
    is_file = isinstance(file, Path | Upload)
    parts = ("layer", "obsm") if is_anndata(file) or (is_file and ".h5" in file.name.lower()) else ()
    options = {name: earlier[name] for name in (*DIALECT_OPTIONS, *parts) if name in earlier}
    facts = {"decimal": encoder.decimal, "index_base": encoder.index_base, "width": like.n_features}
    if is_file and earlier.get("transpose"):
        turning = {name: earlier[name] for name in ("transpose", "ignore", "na") if name in earlier}
        return arrange(read_table(file, options, limits, like=facts), turning, limits)
    if encoder.columns and not encoder.has_header and encoder.index_base is None:
        options["header"] = 0
    table = read_table(file, options, limits, like=facts)
    is_open = encoder.has_header and not table.has_header and len(table.frame) > 1
    if is_open and table.lines is not None and {*map(str, table.frame.iloc[0])} & {*encoder.columns}:
        table = read_table(file, options | {"header": int(table.lines[0])}, limits, like=facts)
    is_like_data = not encoder.has_header and table.matrix is not None and table.matrix.shape[1] == len(encoder.columns)
    return arrange(split_array(table, limits) if is_like_data else table, {}, limits)


def _encoded(
    table: Table, columns: list[Column], like: Dataset, limits: Limits, keep_unlabelled: bool
) -> tuple[Any, Array | None, Array | None, History]:
    """The raw values, the labels and the groups of the usable rows, and their history."""
    earlier = history_of(like)
    table, columns = without_summary_rows(table, columns, earlier.options.get("summaries"))
    notes = list(table.notes)
    roles = _roles(table, columns, like, notes)
    X = _in_order_of(like, values_of(table, roles, earlier.encoder, notes, limits), table.matrix_names)
    if None not in (table.index_base, earlier.encoder.index_base) and (beyond := X[:, like.n_features :]).shape[1]:
        notes.append(Note("data", f"{beyond.nnz:,} value(s) of features that never occur in the data were left out."))
        X = X[:, : like.n_features]  # LIBSVM stores no width
    # The label counts as named, so rows without one are dropped however many they are.
    options = {**earlier.options, "label": True}
    X, kept, unusable = usable_rows(table, X, replace(roles, label=None) if keep_unlabelled else roles, options, notes)
    if not len(kept):
        raise DrCoreError(f"No usable row is left. {' '.join(note.text for note in notes)}")
    if len(kept) > 1 and not roles.text and X.shape[1] == like.n_features:
        notes[:0] = file_extremes(X, table, roles, kept, earlier.encoder, earlier.preprocessing.standardize)
    history = History(RowKeys.of(roles.ids, kept, n_rows_of(table)), was_read=True, unusable=unusable, notes=(*notes,))
    return X, _written_like(roles.label, kept, like.labels), _written_like(roles.group, kept, like.group_by), history


def _written_like(column: Column | None, rows: Array, earlier: Array | None) -> Array | None:
    """Words if the data's are words, so that the class 1 of both is one class."""
    if column is None:
        return None
    return column.words(rows) if earlier is not None and earlier.dtype == object else column.labels(rows)


def _in_order_of(like: Dataset, X: Any, names: Sequence[str]) -> Any:
    """A matrix with its columns in the data's order, if both sides have names."""
    encoder = history_of(like).encoder
    if not (names and encoder.has_header and encoder.features) or names == encoder.feature_names:
        return X
    return X[:, match_columns(names, encoder.feature_names)]


def _roles(table: Table, columns: list[Column], like: Dataset, notes: list[Note]) -> Roles:
    """The roles that the columns have in the data, found by name, or by position if a side has no names."""
    history = history_of(like)
    encoder, features = history.encoder, history.encoder.features
    if history.source and history.source.builtin:  # its features have names, which the new rows need not use
        names = tuple(DATASETS[history.source.key].feature_names())
        features = names if {*names} <= {*table.frame} else ()
    if table.matrix is None and not table.text and encoder.columns and not (encoder.has_header and table.has_header):
        columns = _named_by_position(columns, table, like)
        notes.append(Note("data", "The columns were matched to the data's by position, as one side has no names."))
    taken = set(features if table.matrix is None else ())
    spare = [column for column in columns if column.name not in taken and not column.is_empty]

    def named(*names: str | None) -> Column | None:
        keys = [simplified(name) for name in names if name]
        return next((column for key in keys for column in spare if simplified(column.name) == key), None)

    usual = LABEL_NAMES if like.labels is not None and not encoder.label else ()
    label = named(encoder.label, table.label, history.label_name, *usual)
    roles = Roles(label, named(table.text, encoder.text), named(encoder.group, history.group_name))
    if like.kind == "text" and not roles.text:
        roles.text = guess_text(roles.free(columns))
    roles.left_out = unmeasured(table, roles.free(spare), columns)
    free = roles.free(columns)
    if table.matrix is None and not roles.text and features:
        may_stay = "features" in history.options
        extra = [each.name for each in free if may_stay or not each.is_numeric or each.name in encoder.columns]
        roles.features = [free[at] for at in match_columns([column.name for column in free], features, extra)]
    elif table.matrix is None and not roles.text:
        roles.features = [column for column in free if column.is_numeric or column.problem]
        notes.append(Note("data", "The columns were matched to the data's by position, as the data has no names."))
    taken = {column.name for column in (*roles.features, roles.label, roles.text, roles.group) if column}
    unused = [column for column in columns if column.name not in taken]
    if unknown := [column.name for column in unused if column.name not in (*encoder.columns, table.row_id)]:
        notes.append(Note("data", f"These columns are not used: {quoted_list(unknown)}."))
    roles.ids = [each for each in unused if each.name == history.row_ids.name] or possible_ids(table, unused, columns)
    return roles


def _named_by_position(columns: list[Column], table: Table, like: Dataset) -> list[Column]:
    """The columns under the names of all the data's columns, of all but its label, or of its features."""
    encoder = history_of(like).encoder
    for given in (columns, [column for column in columns if column.name != table.row_id]):
        for names in (encoder.columns, [name for name in encoder.columns if name != encoder.label], encoder.features):
            if len(names) == len(given) and {*encoder.features} <= {*names}:
                return [replace(column, name=name) for column, name in zip(given, names, strict=True)]
    if not encoder.features:
        return columns
    counts = f"The new rows have {len(columns):,} columns, and the data has {len(encoder.columns):,}."
    raise DrCoreError(f"{counts} Give them the same columns in the same order. The label may be left out.")


def _in_units_of(like: Dataset, values: Matrix, history: History, limits: Limits) -> tuple[Matrix, History]:
    """The values imputed and scaled as the data was, and sparse if that is."""
    if values.shape[1] != like.n_features:
        counts = f"The new rows have {values.shape[1]:,} features, and the data has {like.n_features:,}."
        raise DrCoreError(f"{counts} Give them the same columns as the data.")
    if not values.shape[0]:
        raise DrCoreError("The table of new rows is empty. Give at least one row.")
    steps, notes = replace(history_of(like).preprocessing, imputed=None, totals=None), list(history.notes)
    raw = as_matrix(values, _SUBJECT, allow_missing=steps.impute)
    if sparse.issparse(like.X):
        raw = sparse.csr_matrix(raw)
    elif sparse.issparse(raw):
        limits.check_shape(*raw.shape)
        raw = raw.toarray()
    if steps.impute and (gaps := missing_cells(raw)) is not None:
        steps = replace(steps, imputed=gaps)
        notes.append(Note("data", f"{imputation_note(gaps)} The medians are the data's, not the new rows'.", "missing"))
    if steps.normalize:
        check_can_normalize(raw, "the new rows have")
        steps = replace(steps, totals=row_totals(raw))
        notes.append(Note("data", "The new rows were normalised to the data's median row total.", "normalize"))
    X = steps.from_raw(raw)
    if _is_out_of_scale(like, raw, X):
        notes.append(Note("warning", _ANOTHER_SCALE, "holdout"))
    if steps.standardize:
        text = "The new rows were standardised with the data's means and standard deviations."
        notes.append(Note("data", text, "standardize"))
    return X, replace(history, preprocessing=steps, notes=tuple(notes))


def _is_out_of_scale(like: Dataset, raw: Matrix, X: Matrix) -> bool:
    rows, steps = sample_rows(like.n_rows, 1000, seed=0), history_of(like).preprocessing
    own = like.X[rows]
    own_raw = steps.for_rows(rows).to_raw(own)
    if steps.normalize:  # then the size of a row's counts does not matter
        return are_counts(own_raw) and not are_whole(raw)
    return is_on_another_scale(raw, own_raw) or lies_far_outside(X, own)
