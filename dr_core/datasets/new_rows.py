"""New rows in the units of a data set: they go through its encoder, and then through its imputer and scaler."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.arranging import arrange
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.columns import Column, is_bare_array, n_rows_of, simplified, split_array
from dr_core.datasets.dataset import Dataset, History, history_of, notes_of, rehash, sample_rows, subset, with_history
from dr_core.datasets.defaults import are_counts, are_whole, is_on_another_scale, lies_far_outside, row_totals
from dr_core.datasets.encoder import Encoder
from dr_core.datasets.joins import RowKeys, ids_in, match_columns
from dr_core.datasets.labels import LABEL_NAMES, guess_label
from dr_core.datasets.loading import file_extremes, lost_rows, texts_in, without_summary_row
from dr_core.datasets.options import DIALECT_OPTIONS
from dr_core.datasets.preprocessing import check_can_normalize, imputation_note, missing_cells
from dr_core.datasets.readers.formats import existing_path, is_anndata, read_table
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.roles import Roles, assign_roles, id_columns, unmeasured
from dr_core.datasets.rows import take, usable_rows, without_duplicates
from dr_core.datasets.values import as_matrix, as_texts
from dr_core.errors import DrCoreError, explained, quoted, quoted_list
from dr_core.notes import Note

_NAME = "new rows"
_SUBJECT = "The table of new rows"
_ARE_DOCUMENTS = "The new rows are documents, and the data is a table. Give a table with the data's columns."
ANOTHER_SCALE = Note(
    "warning",
    "The new rows are on another scale than the data, so their coordinates may mean little. Give both in the same "
    "units, such as both as raw counts or both as logarithms.",
    "holdout",
)


@dataclass
class _RawRows:
    """New rows in the data's columns, before any imputing or scaling."""

    values: Any  # a matrix, with NaN where a value is missing, or texts
    history: History
    labels: Array | None = None
    groups: Array | None = None


def load_new_rows(
    source: Any, like: Dataset, *, limits: Limits | None = None, keep_unlabelled: bool = False
) -> Dataset:
    """Rows that were not fitted, in the same columns and units as ``like.X``.

    ``source`` is a path, an Upload, a Dataset, an array, a DataFrame, a sparse matrix or a list of texts. Its values
    count as raw, except that a Dataset's own imputing and scaling are undone first. If a file has labels, its rows
    without one are dropped, unless ``keep_unlabelled`` gives them an empty label.
    """
    limits, name = limits or Limits(), _NAME
    source = existing_path(source) if isinstance(source, str | PathLike) else source
    if isinstance(source, Dataset):
        rehash(source)
        steps = history_of(like).preprocessing.steps
        if steps and history_of(source).preprocessing.steps is steps:
            return source  # it is in these units already, and going there and back would round its values
        name, raw = source.name, _dataset_rows(source, like)
    elif isinstance(source, Path | Upload | pd.DataFrame) or is_anndata(source):
        name = source.name if isinstance(source, Path | Upload) else name
        raw = _file_rows(source, name, like, limits, keep_unlabelled)
    else:
        values = as_texts(source) or as_matrix(source, _SUBJECT, allow_missing=True)
        n_rows = len(values) if isinstance(values, tuple) else values.shape[0]
        ids = (source.index,) if isinstance(source, pd.Series) else ()
        raw = _RawRows(values, History(RowKeys(np.arange(n_rows), n_rows, ids)))
    return _in_units_of(like, raw, name, limits)


def prepare_split(data: Dataset, rows: Array, new: Dataset, new_rows: Array) -> tuple[Dataset, Dataset]:
    """These rows of ``data``, and those of ``new`` imputed and scaled by what was fitted to the former alone.

    ``new`` is ``data`` itself, or comes from ``load_new_rows(..., like=data)``.
    """
    fitted = subset(data, rows)
    return fitted, subset(new, new_rows, fitted)


def _dataset_rows(source: Dataset, like: Dataset) -> _RawRows:
    own = history_of(source)
    # The source's own imputing and scaling are undone here.
    notes = [note for note in notes_of(source) if note.option not in ("missing", "standardize", "normalize")]
    X = own.preprocessing.to_raw(source.X)
    if source.kind == "table":
        X = history_of(like).encoder.align(X, own.encoder, notes)
    history = History(own.keys, was_read=own.was_read, notes=tuple(notes))
    return _RawRows(X, history, source.labels, source.group_by)


def _file_rows(file: Any, name: str, like: Dataset, limits: Limits, keep_unlabelled: bool) -> _RawRows:
    earlier = history_of(like)
    encoder = earlier.encoder
    table, columns = _read(file, like, limits)
    with explained(f"{name}:"):
        table, columns = without_summary_row(table, columns, {"summaries": earlier.options.get("summaries")})
        notes = list(table.notes)
        roles = _roles(table, columns, like, notes)
        if roles.text:
            X: Any = texts_in(roles.text)
        elif table.matrix is None:
            X = encoder.encode(roles.features, notes, limits)
        else:
            own = Encoder(features=table.matrix_names, has_header=bool(table.matrix_names))
            X = encoder.align(as_matrix(table.matrix, _SUBJECT, allow_missing=True), own, notes)
            X = X if None in (table.index_base, encoder.index_base) else _within_width(X, like.X.shape[1], notes)
        # The label counts as named, so rows without one are dropped however many they are.
        options = {"label": True, "missing": "impute" if earlier.preprocessing.impute else "drop"}
        usable = usable_rows(table, X, replace(roles, label=None) if keep_unlabelled else roles, options, notes)
        kept = without_duplicates(table, X, usable, earlier.options, notes)
        if not len(kept):
            raise DrCoreError(f"No usable row is left. {' '.join(note.text for note in notes)}")
    X = take(X, kept)
    if not roles.text and len(kept) > 1 and X.shape[1] == like.n_features:
        notes[:0] = file_extremes(X, table, roles, kept, encoder, earlier.preprocessing.standardize)
    keys = RowKeys(kept, n_rows_of(table), tuple(ids_in(column, kept) for column in roles.ids))
    history = History(keys, was_read=True, unusable=lost_rows(table, usable), notes=tuple(notes))
    return _RawRows(
        X, history, _written_like(roles.label, kept, like.labels), _written_like(roles.group, kept, like.group_by)
    )


def _within_width(X: Matrix, width: int, notes: list[Note]) -> Matrix:
    """LIBSVM stores no width. A feature beyond the data's last is 0 in all its rows, so nothing was fitted to it."""
    if X.shape[1] > width:
        text = f"{X[:, width:].nnz:,} value(s) of features that never occur in the data were left out."
        notes.append(Note("data", text))
    return X[:, :width]


def _written_like(column: Column | None, rows: Array, earlier: Array | None) -> Array | None:
    """Words if the data's are words, so that the class 1 of both is one class."""
    if column is None:
        return None
    return column.words(rows) if earlier is not None and earlier.dtype == object else column.labels(rows)


def _read(file: Any, like: Dataset, limits: Limits) -> tuple[Table, list[Column]]:
    """A few rows may not show their decimal mark, their width or whether they have a header, so the data decides."""
    encoder, earlier = history_of(like).encoder, history_of(like).options
    is_turned = bool(earlier.get("transpose")) and isinstance(file, Path | Upload)
    options = {name: earlier[name] for name in (*DIALECT_OPTIONS, "layer", "obsm") if name in earlier}
    if not is_anndata(file) and not (isinstance(file, Path | Upload) and ".h5" in file.name.lower()):
        options = {name: options[name] for name in DIALECT_OPTIONS if name in options}  # a table is those values
    if encoder.columns and not encoder.has_header and encoder.index_base is None and not is_turned:
        options["header"] = 0
    facts = {"decimal": encoder.decimal, "index_base": encoder.index_base, "width": like.n_features}
    table = read_table(file, options, limits, like=facts)
    may_have_header = encoder.has_header and not table.has_header and not is_turned and len(table.frame) > 1
    if may_have_header and table.lines is not None and {*map(str, table.frame.iloc[0])} & {*encoder.columns}:
        table = read_table(file, options | {"header": int(table.lines[0])}, limits, like=facts)
    if is_bare_array(table) and not encoder.has_header and np.asarray(table.matrix).shape[1] == len(encoder.columns):
        table = split_array(table, limits)
    own_columns = [each for each in earlier.get("ignore", ()) if each in table.frame.columns]
    turning = {"transpose": True, "ignore": own_columns, "na": earlier.get("na", ())} if is_turned else {}
    return arrange(table, turning, limits)


def _roles(table: Table, columns: list[Column], like: Dataset, notes: list[Note]) -> Roles:
    """The roles that the columns have in the data. If it has no columns, as an array has none, they are found anew."""
    encoder = _with_builtin_names(like, columns)
    if like.kind == "table" and table.text:
        raise DrCoreError(_ARE_DOCUMENTS)
    by_name = table.matrix is not None or (encoder.has_header and table.has_header)
    columns = _renamed(columns, encoder, by_name, table)
    named = {column.name: column for column in columns if not column.is_empty}
    label = named.get(encoder.label or "") or named.get(table.label or "")
    roles = Roles(label, named.get(table.text or encoder.text or ""), named.get(encoder.group or ""))
    if like.kind == "text" and not roles.text:
        with explained("The data is documents."):
            roles = assign_roles(table, columns, {})
        if not roles.text:
            where = quoted(encoder.text or "text")
            raise DrCoreError(
                f"The data is documents, and the new rows have none. Give them in a column named {where}."
            )
    free = roles.free(columns)
    features = set(encoder.features) if table.matrix is None else set()
    roles.left_out |= unmeasured(table, [column for column in free if column.name not in features], columns)
    if like.kind == "table" and table.matrix is None:
        roles.features = _features(roles, columns, like, encoder)
        if not by_name:
            notes.append(Note("data", "The columns were matched to the data's by position, as one side has no names."))
    if not roles.label and not encoder.label and like.labels is not None and not roles.text:
        roles.label = _own_label(roles, columns)
    used = set(roles.features)
    roles.left_out |= {column: "" for column in roles.free(columns) if column not in used}
    if unknown := [column.name for column in roles.left_out if column.name not in (*encoder.columns, table.row_id)]:
        notes.append(Note("data", f"These columns are not used: {quoted_list(unknown)}."))
    own_id = [column for column in roles.left_out if column.name == encoder.row_id]
    roles.ids = own_id or id_columns(table, roles.left_out)
    return roles


def _with_builtin_names(like: Dataset, columns: list[Column]) -> Encoder:
    """Built-in data has no columns. But if the new rows have the names of its features, they are matched by those."""
    source = history_of(like).source
    names = tuple(DATASETS[source.key].feature_names()) if source and source.builtin else ()
    if names and {*names} <= {column.name for column in columns}:
        return Encoder(names, names, has_header=True)
    return history_of(like).encoder


def _renamed(columns: list[Column], encoder: Encoder, by_name: bool, table: Table) -> list[Column]:
    """The columns under the names that they have in the data."""
    if by_name:
        known, present = {*encoder.columns, *encoder.features}, {column.name for column in columns}
        absent = {simplified(name): name for name in sorted(known - present) if simplified(name)}
        return [each if each.name in known else replace(each, name=absent.pop(each.key, each.name)) for each in columns]
    if table.text:
        return columns
    unlabelled = [name for name in encoder.columns if name != encoder.label]
    for given in (columns, [column for column in columns if column.name != table.row_id]):
        for names in (encoder.columns, unlabelled, encoder.features):
            if len(names) == len(given) and {*encoder.features} <= {*names}:
                return [replace(column, name=name) for column, name in zip(given, names, strict=True)]
    if encoder.features:
        raise DrCoreError(
            f"The new rows have {len(columns):,} columns, and the data has {len(encoder.columns):,}. "
            "Give them the same columns in the same order. The label may be left out."
        )
    return columns


def _features(roles: Roles, columns: list[Column], like: Dataset, encoder: Encoder) -> list[Column]:
    """A further column of numbers is refused, unless it is an ID or a label, or the data's features were listed."""
    history, free = history_of(like), roles.free(columns)
    if not encoder.features:
        return _features_by_position(roles, columns, like)
    may_be_label = not roles.label and not encoder.label and like.labels is not None
    spare = [
        column.name
        for column in free
        if not column.is_numeric
        or column.name in encoder.columns
        or "features" in history.options
        or (may_be_label and (column.name == history.label_name or column.key in LABEL_NAMES))
    ]
    return [free[at] for at in match_columns([column.name for column in free], encoder.features, spare)]


def _features_by_position(roles: Roles, columns: list[Column], like: Dataset) -> list[Column]:
    numeric = [column for column in columns if (column.is_numeric or column.problem) and column is not roles.label]
    measured = [column for column in numeric if column not in roles.left_out and column is not roles.group]
    if len(measured) > like.X.shape[1] and not roles.label:
        roles.label = guess_label(roles.free(columns), (), [])
        measured = [column for column in measured if column is not roles.label]
    # In a few rows, a feature can look like a row number.
    if len(measured) < len(numeric) == like.X.shape[1] and not any(column.is_named for column in roles.left_out):
        roles.left_out, measured = {}, numeric
    if not measured:
        raise DrCoreError("The new rows have no column of numbers, and the data is a table. Give the data's columns.")
    return measured


def _own_label(roles: Roles, columns: list[Column]) -> Column | None:
    """For data whose labels came from no column: the new rows' column that is named or looks like a label."""
    features = set(roles.features)
    unused = [column for column in roles.free(columns) if column not in features]
    by_name = [column for column in unused if column.key in LABEL_NAMES]
    classes = by_name or [column for column in unused if column.repeats and not column.is_numeric]
    return classes[0] if len(classes) == 1 else None


def _in_units_of(like: Dataset, raw: _RawRows, name: str, limits: Limits) -> Dataset:
    earlier = history_of(like)
    steps, notes = replace(earlier.preprocessing, imputed=None, totals=None), list(raw.history.notes)
    X, are_texts = raw.values, isinstance(raw.values, list | tuple)
    if like.kind == "text" and not are_texts:
        raise DrCoreError("The data is documents, so the new rows must be a list of one or more texts.")
    if like.kind == "table":
        if are_texts:
            raise DrCoreError(_ARE_DOCUMENTS)
        given = _table_like(like, X, limits)
        if steps.impute and (gaps := missing_cells(given)) is not None:
            steps = replace(steps, imputed=gaps)
            imputed = f"{imputation_note(gaps)} The medians are those of the data, not of the new rows."
            notes.append(Note("data", imputed, "missing"))
        if steps.normalize:
            check_can_normalize(given, "the new rows have")
            steps = replace(steps, totals=row_totals(given))
            notes.append(Note("data", "The new rows were normalised to the data's median row total.", "normalize"))
        X = steps.from_raw(given)
        if _is_out_of_scale(like, given, X):
            notes.append(ANOTHER_SCALE)
        if steps.standardize:
            scaled = "The new rows were standardised with the data's means and standard deviations."
            notes.append(Note("data", scaled, "standardize"))
    history = replace(raw.history, encoder=earlier.encoder, preprocessing=steps, notes=tuple(notes))
    return with_history(X, raw.labels, raw.groups, name, history)


def _table_like(like: Dataset, values: Matrix, limits: Limits) -> Matrix:
    """The values as a matrix of the same width as the data's, and sparse if that is."""
    if values.shape[1] != like.n_features:
        raise DrCoreError(
            f"The new rows have {values.shape[1]:,} features, and the data has {like.n_features:,}. "
            "Give them the same columns as the data."
        )
    if not values.shape[0]:
        raise DrCoreError("The table of new rows is empty. Give at least one row.")
    X = as_matrix(values, _SUBJECT, allow_missing=history_of(like).preprocessing.impute)
    if sparse.issparse(like.X):
        return sparse.csr_matrix(X)
    limits.check_shape(*X.shape)
    return X.toarray() if sparse.issparse(X) else X


def _is_out_of_scale(like: Dataset, raw: Matrix, X: Matrix) -> bool:
    rows, steps = sample_rows(like.n_rows, 1000, seed=0), history_of(like).preprocessing
    own = like.X[rows]
    own_raw = steps.for_rows(rows).to_raw(own)
    if steps.normalize:  # then the size of a row's counts does not matter
        return are_counts(own_raw) and not are_whole(raw)
    return is_on_another_scale(raw, own_raw) or lies_far_outside(X, own)
