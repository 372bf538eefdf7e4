"""One way in for every data set: the page, the command and Python all come through here."""

from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dr_core.datasets.assembly import STANDARDISED, Reading, assemble, limit_rows
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.columns import Column, typed_columns, without_codes
from dr_core.datasets.dataset import Dataset, Source, source_of, with_history, without_source
from dr_core.datasets.files import DIALECT_OPTIONS, existing_path, given_options, name_of, read_columns
from dr_core.datasets.label_files import read_label_file
from dr_core.datasets.preprocessing import Preprocessing
from dr_core.datasets.readers.anndata_files import choose_matrix, is_anndata
from dr_core.datasets.readers.formats import Upload, explained
from dr_core.datasets.readers.numpy_files import split_matrix
from dr_core.datasets.readers.table import Dialect, Limits, Table
from dr_core.datasets.roles.assignment import Selection, assign_roles, default_group
from dr_core.datasets.roles.labels import SURE_LABEL_NAMES
from dr_core.datasets.transposing import transposed
from dr_core.errors import DrCoreError, unknown

_SELECTION_OPTIONS = tuple(option.name for option in fields(Selection))
FILE_OPTIONS = (*DIALECT_OPTIONS, *_SELECTION_OPTIONS, "transpose", "labels_from", "layer", "obsm")


def load_dataset(source: str | PathLike[str] | Any, **options: Any) -> Dataset:
    """Load a built-in data set by its key, a file or folder by its path, a DataFrame or an AnnData.

    Parameters
    ----------
    source : str, path, DataFrame or AnnData
        A key such as ``"digits"``, a table, an array, a file of documents, or a folder with a sub-folder per class.
    **options
        ``label`` and ``text`` name a column, or are False if there is none; by default they are detected.
        ``group_by`` names a column, such as the donor, whose rows stay on one side of every split. A column
        that is plainly a donor or subject is used unless ``group_by=False``.
        ``labels_from`` is the path of a second file that holds the label or the groups.
        ``transpose=True`` reads a table that has one column per point.
        ``layer`` or ``obsm`` names the part of an AnnData to use in place of its X.
        ``features`` and ``ignore`` list the columns to use or to leave out.
        ``missing`` is "drop" or "impute", ``categorical`` is "drop" or "one_hot", and ``duplicates`` is "keep" or
        "drop"; the first is the default.
        ``standardize`` scales each feature to mean 0 and variance 1. It is on for a table in mixed units.
        ``normalize`` scales each row of counts to the median total and takes log(1 + x). It is on for counts in
        AnnData and 10x files.
        ``rows`` keeps a fixed random sample of that size.
        ``header``, ``separator``, ``decimal``, ``encoding``, ``sheet`` and ``na`` say how a file was saved.
        ``groups`` and ``strip`` choose among 20 Newsgroups' groups, and drop headers, signatures and quotes.

    Returns
    -------
    Dataset
        Its ``notes`` tell everything that was done to the data.

    Examples
    --------
    >>> load_dataset("wine", rows=100)
    <Dataset 'Wine': table, 100 rows>
    """
    if isinstance(source, str) and source in DATASETS:
        return load_builtin(source, options)
    if is_anndata(source) or isinstance(source, pd.DataFrame):
        return without_source(read_file(source, options).data)
    if not isinstance(source, str | PathLike):
        kind = type(source).__name__
        raise DrCoreError(
            f"load_dataset takes a key or a path, a DataFrame or an AnnData. For a {kind}, use dr_core.Dataset."
        )
    return read_file(existing_path(source, "data set", DATASETS), options).data


def load_builtin(key: str, options: Mapping[str, Any]) -> Dataset:
    """Never touches a path, so it is safe for keys that a viewer supplies."""
    if key not in DATASETS:
        raise unknown("data set", key, DATASETS)
    entry = DATASETS[key]
    given = given_options(options, ("rows", *(["standardize"] if entry.kind == "table" else []), *entry.options), key)
    X, labels, notes = entry.load(**{name: given[name] for name in entry.options if name in given})
    kept = limit_rows(len(labels), given.get("rows"), notes)
    rows = [X[row] for row in kept] if entry.kind == "text" else X[kept]
    standardize = bool(given.get("standardize", entry.standardize))
    if standardize:
        notes.append(STANDARDISED)
    rows, preprocessing = Preprocessing(standardize=standardize).fit(rows)
    data = Dataset(rows, labels[kept], name=entry.label, notes=notes)
    return with_history(
        data, preprocessing, source=Source(key, given), origin=(kept, len(labels)), names=(entry.label_name, None)
    )


def load_test_rows(data: Dataset) -> Dataset:
    """All the official test rows of a built-in data set. A row limit applies to its training rows only."""
    source = source_of(data)
    entry = DATASETS[source.key] if source and source.builtin else None
    if source is None or entry is None or entry.load_test_rows is None:
        keys = ", ".join(key for key, builtin in DATASETS.items() if builtin.load_test_rows)
        raise DrCoreError(f"This data has no official test rows; only {keys} has. Hold out a share, such as 0.25.")
    X, labels, notes = entry.load_test_rows(
        **{name: source.options[name] for name in entry.options if name in source.options}
    )
    return Dataset(X, labels, name="the official test rows", notes=notes)


def arrange(
    table: Table, columns: list[Column], options: Mapping[str, Any], limits: Limits
) -> tuple[Table, list[Column]]:
    """The table with one row per point: transposed if asked, and for AnnData with the chosen matrix."""
    if options.get("transpose"):
        table = transposed(table, columns, options.get("ignore") or (), limits)
        columns = typed_columns(table, Dialect(na=options.get("na") or ()))
    table = choose_matrix(table, options.get("layer"), options.get("obsm"), limits)
    if isinstance(table.matrix, np.ndarray):
        table = replace(table, matrix=without_codes(table.matrix, options.get("na") or ()))
    return table, columns


def interpret(name: str, table: Table, columns: list[Column], options: Mapping[str, Any], limits: Limits) -> Reading:
    given = given_options(options, FILE_OPTIONS, "A file")
    chosen = Selection(**{key: value for key, value in given.items() if key in _SELECTION_OPTIONS})
    if given.get("transpose"):
        used_up = {column.name for column in columns}
        chosen = replace(chosen, ignore=[reference for reference in chosen.ignore if reference not in used_up])
    with explained(name):
        table, columns = arrange(table, columns, given, limits)
        added: list[Column] = []
        if label_file := given.get("labels_from"):
            is_upload = isinstance(label_file, Upload)
            given["labels_from"] = label_file.name if is_upload else str(label_file)
            added, note = read_label_file(
                label_file if is_upload else existing_path(label_file), table, columns, limits
            )
            table = replace(table, notes=[*table.notes, note])
        elif _is_bare_array(table) and (chosen.label or chosen.group_by or chosen.ignore or chosen.features):
            table = split_matrix(table, limits)
            columns, chosen = typed_columns(table, Dialect()), replace(chosen, label=chosen.label or False)
            chosen = replace(chosen, standardize=bool(chosen.standardize))
        if chosen.label is None and table.index is not None and not added and all(map(_is_measured, columns)):
            chosen = replace(chosen, label=False)  # a DataFrame of numbers is usually the features alone
        if chosen.group_by is None and (group := default_group(table, columns, chosen, added)):
            given["group_by"], chosen = group.name, replace(chosen, group_by=group.name)
        roles = assign_roles(table, columns, chosen, added)
        data = assemble(table, columns, roles, chosen, Source(name, given, builtin=False), limits)
        return Reading(data, [*columns, *added], roles)


def _is_measured(column: Column) -> bool:
    return column.numbers is not None and column.key not in SURE_LABEL_NAMES


def _is_bare_array(table: Table) -> bool:
    return isinstance(table.matrix, np.ndarray) and not table.columns and table.matrix_choices is None


def read_file(file: Path | Upload | Any, options: Mapping[str, Any], limits: Limits | None = None) -> Reading:
    """``file`` may also be an AnnData or a DataFrame."""
    limits = limits or Limits()
    given_options(options, FILE_OPTIONS, "A file")
    return interpret(name_of(file), *read_columns(file, options, limits), options, limits)
