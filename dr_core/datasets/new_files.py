"""Reading a file of new rows with the options and the column roles of an earlier data set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dr_core.arrays import Array, Matrix
from dr_core.datasets.assembly import file_fill_value_notes, read_labels, stacked, usable_rows
from dr_core.datasets.columns import Column, remark_notes, simplified, typed_columns
from dr_core.datasets.dataset import Dataset, preprocessing_of, schema_of
from dr_core.datasets.files import name_of, read_columns
from dr_core.datasets.loading import arrange
from dr_core.datasets.readers.formats import Upload, explained
from dr_core.datasets.readers.numpy_files import split_matrix
from dr_core.datasets.readers.table import Dialect, Limits, Notes, Table, format_list, quoted, quoted_list, texts_of
from dr_core.datasets.roles.assignment import Roles, Selection, assign_roles
from dr_core.datasets.roles.identifiers import find_id_column, read_ids, why_useless
from dr_core.datasets.schema import ONE_HOT_SEPARATOR, Schema
from dr_core.errors import DrCoreError


@dataclass
class RawRows:
    """New rows before any imputing or scaling."""

    values: Any  # a matrix, with NaN where a value is missing, or texts
    labels: Any = None
    row_ids: pd.Index | None = None
    notes: Notes = field(default_factory=list)
    group_by: Any = None


def read_new_file(file: Path | Upload, like: Dataset, limits: Limits, keep_unlabelled: bool) -> RawRows:
    schema = schema_of(like)
    table, columns = _read_columns(file, schema, limits)
    with explained(name_of(file)):
        roles = _roles(table, columns, like)
        notes = [*table.notes, *remark_notes(roles.features)]
        if roles.features and not (schema.has_header and table.has_header):
            notes.append("The columns were matched to the data's by position, because one of the two has no names.")
        if unknown := [quoted(column.name) for column in roles.left_out if column.name not in schema.columns]:
            notes.append(f"These columns are not used: {format_list(unknown)}.")
        X = roles.text.strings if roles.text else _features(table, roles, schema, notes, limits)
        chosen = Selection(
            label=True,  # it counts as named, so rows without one are dropped however many they are
            missing="impute" if preprocessing_of(like).impute else "drop",
            duplicates=schema.options.get("duplicates", "keep"),
        )
        kept = usable_rows(table, X, replace(roles, label=None) if keep_unlabelled else roles, chosen, notes)
        if not len(kept):
            raise DrCoreError(f"No usable row is left. {' '.join(texts_of(notes))}")
    X = X[kept]
    if not roles.text and len(kept) > 1:
        notes = [*file_fill_value_notes(X, table, roles, kept, preprocessing_of(like).standardize), *notes]
    id_column = next((column for column in roles.left_out if column.name in (schema.row_id, table.row_id)), None)
    ids = read_ids(id_column or find_id_column(list(roles.left_out), columns), kept)
    labels = _labels(roles.label, kept, like, notes) if roles.label else None
    ids = pd.Index(kept + 1, name="row") if ids is None else ids
    return RawRows(X, labels, ids, notes, _groups(columns, schema, kept))


def check_same_columns(missing: Sequence[str], extra: Sequence[str]) -> None:
    faults = [f"lack {quoted_list(missing)}"] if missing else []
    if extra:
        faults.append(f"have {quoted_list(extra)}, which the data does not have")
    if faults:
        raise DrCoreError(f"The new rows {', and '.join(faults)}. Give them the same columns as the data.")


def by_name(
    X: Matrix, names: Sequence[str], wanted: Sequence[str], notes: Notes, one_hot: Iterable[str] = ()
) -> Matrix:
    """The columns of X in the order of ``wanted``. The features in ``one_hot`` may have other categories than it."""
    if not names or not wanted or tuple(names) == tuple(wanted):
        return X
    if len(set(names)) < len(names) or len(set(wanted)) < len(wanted):
        raise DrCoreError("Two columns have the same name, so they cannot be matched. Give each its own name.")
    prefixes = tuple(f"{feature}{ONE_HOT_SEPARATOR}" for feature in one_hot)
    absent, others = sorted({*wanted} - {*names}), sorted({*names} - {*wanted})
    check_same_columns(*([name for name in found if not name.startswith(prefixes)] for found in (absent, others)))
    notes += _unseen_categories_notes(others)
    positions = pd.Index(names).get_indexer(wanted)
    return np.where(positions < 0, 0, X[:, positions]) if absent else X[:, positions]


def _unseen_categories_notes(names: Sequence[str]) -> list[str]:
    note = f"These categories are not in the data, and are encoded as all zeros: {quoted_list(names)}."
    return [note] if names else []


def _read_columns(file: Path | Upload, schema: Schema, limits: Limits) -> tuple[Table, list[Column]]:
    """A few rows may not show whether the first is a header, so the earlier file decides that."""
    options = dict(schema.options)
    is_turned = options.get("transpose")  # then the schema's columns were the file's rows
    if schema.columns and not schema.has_header and not is_turned:
        options["header"] = 0
    table, columns = read_columns(file, options, limits, schema.decimal)
    if schema.has_header and not table.has_header and not table.is_typed and not is_turned:
        first_row = {simplified(column.strings[0]) for column in columns}
        if first_row & {simplified(name) for name in schema.columns} - {""} and len(table.lines) > 1:
            table, columns = read_columns(file, options | {"header": int(table.lines[0])}, limits, schema.decimal)
    if table.matrix_choices is None:
        options |= {"layer": None, "obsm": None}  # a plain table holds those values already
    with explained(name_of(file)):
        table, columns = arrange(table, columns, options, limits)
    is_bare = isinstance(table.matrix, np.ndarray) and not columns
    if is_bare and not schema.has_header and table.matrix.shape[1] == len(schema.columns):
        table = split_matrix(table, limits)
        columns = typed_columns(table, Dialect())
    return table, columns


def _roles(table: Table, columns: list[Column], like: Dataset) -> Roles:
    schema = schema_of(like)
    if like.kind == "table" and table.text:
        raise DrCoreError("The new rows are documents, and the data is a table. Give a table with the data's columns.")
    matched = _match_columns(table, columns, schema)
    if table.matrix is None and (schema.features or schema.text in matched):
        roles = _remembered_roles(columns, matched, schema)
        if roles.label is None and schema.label is None and like.labels is not None:
            # The labels were given beside a DataFrame, so their column's name is not known.
            listed = [column.name for column in roles.features]
            roles.label = assign_roles(table, columns, Selection(features=listed, text=False)).label
            roles.left_out = {column: why for column, why in roles.left_out.items() if column is not roles.label}
        if roles.features:
            _check_features(roles, columns, matched, schema)
    else:
        roles = _detected_roles(table, columns, like)
    if roles.label and pd.isna(roles.label.labels).all():
        roles.label = None
    return roles


def _match_columns(table: Table, columns: list[Column], schema: Schema) -> dict[str, Column]:
    """The file's columns under the names that they have in the earlier one."""
    if table.matrix is not None or table.text:
        return {}
    if schema.has_header:
        exact = {column.name: column for column in columns}
        loose = {column.key: column for column in columns if column.name not in schema.columns and column.key}
        found = {name: exact.get(name) or loose.pop(simplified(name), None) for name in schema.columns}
        matched = {name: column for name, column in found.items() if column}
        if schema.features and not matched.keys() & set(schema.features):
            check_same_columns(schema.features, [])
        return matched
    unlabelled = [name for name in schema.columns if name != schema.label]
    for names in (schema.columns, unlabelled, schema.features):
        if len(names) == len(columns):
            return dict(zip(names, columns, strict=True))
    if schema.features:
        raise DrCoreError(
            f"The new rows have {len(columns):,} columns, and the data's file has {len(schema.columns):,}. "
            "Give them the same columns in the same order. The label may be left out."
        )
    return {}


def _remembered_roles(columns: list[Column], matched: dict[str, Column], schema: Schema) -> Roles:
    for name, column in matched.items():
        column.name = name
    features = [matched[name] for name in schema.features if name in matched]
    roles = Roles(matched.get(schema.label or ""), matched.get(schema.text or ""), features)
    used = {roles.label, roles.text, *features}
    roles.left_out = {column: "as in the data" for column in columns if column not in used}
    return roles


def _check_features(roles: Roles, columns: list[Column], matched: dict[str, Column], schema: Schema) -> None:
    """A further column of numbers is refused, unless it is an ID or the data's features were listed by name."""
    extra = [
        column.name
        for column in roles.left_out
        if column.name not in matched and column.numbers is not None and not why_useless(column, columns)
    ]
    missing = [name for name in schema.features if name not in matched]
    check_same_columns(missing, [] if "features" in schema.options else extra)


def _detected_roles(table: Table, columns: list[Column], like: Dataset) -> Roles:
    """For data with no columns to match, such as an array, or a file that says itself what its columns are for."""
    if like.kind == "text":
        roles = assign_roles(table, columns, Selection())
        if not roles.text:
            name = schema_of(like).text
            where = f"in a column named {quoted(name)}" if name else "in a column named ‘text’"
            raise DrCoreError(f"The data is documents, and none were found in the new rows. Give them {where}.")
        return roles
    label = schema_of(like).label
    is_shared = table.matrix is not None and any(column.name == label for column in columns)
    roles = assign_roles(table, columns, Selection(label=label if is_shared else None, text=False))
    if table.matrix is None and len(roles.features) < like.X.shape[1]:
        # In a few rows, a feature can look like a label or a row number.
        numeric = [column for column in columns if column.numbers is not None]
        if len(numeric) == like.X.shape[1] and not any(column.was_named for column in roles.left_out):
            return Roles(None if roles.label in numeric else roles.label, None, numeric)
    return roles


def _features(table: Table, roles: Roles, schema: Schema, notes: Notes, limits: Limits) -> Matrix:
    if table.matrix is not None:
        return by_name(table.matrix, table.matrix_names, schema.matrix_names, notes)
    if not roles.features:
        raise DrCoreError("The new rows have no column of numbers, and the data is a table. Give the data's columns.")
    unseen = [
        f"{column.name}{ONE_HOT_SEPARATOR}{word}"
        for column in roles.features
        if column.name in schema.categories
        for word in sorted(set(column.words) - {None, *schema.categories[column.name]})
    ]
    notes += _unseen_categories_notes(unseen)
    return stacked(roles.features, schema, limits)


def _groups(columns: list[Column], schema: Schema, kept: Array) -> Array | None:
    """New rows need no groups. If only some have one, the others have an empty group."""
    column = next((column for column in columns if column.name == schema.group), None)
    if column is None or not (is_given := ~pd.isna(column.labels[kept])).any():
        return None
    groups = np.full(len(kept), "", object)
    groups[is_given] = read_labels(column, kept[is_given], [])
    return groups


def _labels(column: Column, kept: Array, like: Dataset, notes: Notes) -> Array:
    """Words if the data's labels are words, so that the class 1 of both is one class. A missing label is empty."""
    are_words = like.labels is not None and like.labels.dtype == object
    if are_words or pd.isna(column.labels[kept]).any():
        return np.array([word or "" for word in column.words[kept]], dtype=object)
    return read_labels(column, kept, notes)
