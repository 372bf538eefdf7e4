"""One way in for every data set: the page, the command and Python all come through here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array
from dr_core.datasets.arranging import arrange, mean_column, places, without_summary_rows
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.columns import Column, is_bare_array, n_rows_of
from dr_core.datasets.dataset import (
    MIN_ROWS,
    Dataset,
    History,
    Source,
    as_matrix,
    duplicate_groups,
    history_of,
    sample_rows,
    with_history,
)
from dr_core.datasets.defaults import are_counts, dominant_columns, has_mixed_units, look_like_raw_counts
from dr_core.datasets.encoder import Encoder
from dr_core.datasets.extreme_values import extreme_value_notes
from dr_core.datasets.joins import RowKeys
from dr_core.datasets.options import BUILTIN_OPTIONS, FILE_OPTIONS, checked
from dr_core.datasets.preprocessing import Preprocessing, check_can_normalize, imputation_note, missing_cells
from dr_core.datasets.readers.formats import existing_path, is_anndata, name_of, read_table
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.roles import AS_CATEGORICAL, ColumnRole, Roles, assign_roles, column_role
from dr_core.errors import DrCoreError, Question, explained, format_list, quoted, quoted_list, unknown
from dr_core.notes import Note
from dr_core.options import STORED

_STANDARDISED = Note("data", "Each feature was standardised to mean 0 and standard deviation 1.", "standardize")
_NORMALISED = "Each row's counts were scaled to the median row total, then taken as log(1 + x)."
_SAMPLING_INFLATES = (
    "Sampling inflates neighbourhood scores, because k neighbours are a larger share of fewer rows, "
    "so compare them only with scores on as many rows."
)


@dataclass(frozen=True)
class Reading:
    """A data set, and how the file was understood to give it."""

    data: Dataset
    columns: list[ColumnRole]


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
        ``summaries`` is "drop" or "keep", for last rows such as a total, or a column that is the mean of the others.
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
        return read_file(source, options).data
    if not isinstance(source, str | PathLike):
        takes = "load_dataset takes a key or a path, a DataFrame or an AnnData."
        raise DrCoreError(f"{takes} For a {type(source).__name__}, use dr_core.Dataset.")
    return read_file(existing_path(source, "data set", DATASETS), options).data


def load_builtin(key: str, options: Mapping[str, Any]) -> Dataset:
    """Never touches a path, so it is safe for keys that a viewer supplies."""
    if key not in DATASETS:
        raise unknown("data set", key, DATASETS)
    entry = DATASETS[key]
    allowed = ("rows", *(["standardize"] if entry.kind == "table" else []), *entry.options)
    given = checked(options, {name: BUILTIN_OPTIONS[name] for name in allowed}, key)
    X, labels, notes = entry.load(**{name: given[name] for name in entry.options if name in given})
    kept = _sample(len(labels), given.get("rows"), notes)
    standardize = bool(given.get("standardize", entry.standardize))
    X, preprocessing = Preprocessing(standardize=standardize).fit(take(X, kept))
    notes += [_STANDARDISED] * standardize
    history = History(RowKeys(kept, len(labels)), Encoder(), preprocessing, was_read=True, notes=tuple(notes))
    history = replace(history, source=Source(key, given), label_name=entry.label_name)
    return with_history(X, labels[kept], None, entry.label, history)


def load_test_rows(data: Dataset) -> Dataset:
    """All the official test rows of a built-in data set. A row limit applies to its training rows only."""
    source = history_of(data).source
    entry = DATASETS[source.key] if source and source.builtin else None
    if source is None or entry is None or entry.load_test_rows is None:
        keys = ", ".join(key for key, builtin in DATASETS.items() if builtin.load_test_rows)
        raise DrCoreError(f"This data has no official test rows; only {keys} has. Hold out a share, such as 0.25.")
    options = {name: source.options[name] for name in entry.options if name in source.options}
    X, labels, notes = entry.load_test_rows(**options)
    return Dataset(X, labels, name="the official test rows", notes=[note.text for note in notes])


def read_file(file: Path | Upload | Any, options: Mapping[str, Any], limits: Limits | None = None) -> Reading:
    """``file`` may also be an AnnData or a DataFrame."""
    limits, given = limits or Limits(), checked(options, FILE_OPTIONS, "A file")
    table = read_table(file, given, limits)
    return interpret(name_of(file), table, given, limits, in_memory=not isinstance(file, Path | Upload))


def column_names(table: Table, options: Mapping[str, Any], limits: Limits) -> list[str]:
    """The columns that can be given a role."""
    return [column.name for column in arrange(table, checked(options, FILE_OPTIONS, "A file"), limits)[1]]


def interpret(name: str, table: Table, options: Mapping[str, Any], limits: Limits, in_memory: bool = False) -> Reading:
    """The table is left as it is, so it can be interpreted again with other options."""
    given = checked(options, FILE_OPTIONS, "A file")
    chosen, is_table = dict(given), table.matrix is None
    if given.get("transpose"):
        chosen["ignore"] = [each for each in given.get("ignore", ()) if each not in table.frame.columns]
    elif table.column_annotations is not None:
        advice = "The samples are the file's columns. To make them the points, transpose it."
        table = replace(table, notes=[*table.notes, Note("advice", advice, "transpose")])
    if is_bare_array(table) and "labels_from" not in given:  # an array is taken as it is
        chosen = {"label": False, "summaries": "keep"} | chosen
    with explained(f"{name}:"):
        table, columns = without_summary_rows(*arrange(table, given, limits), chosen.get("summaries"))
        roles = assign_roles(table, columns, chosen, is_frame=in_memory)
        if "features" not in chosen and (mean := mean_column(roles.features, chosen.get("summaries"))):
            roles.features.remove(mean)
            roles.left_out[mean] = "as the mean of the others"
        X, history = _prepare(table, Encoder.fit(table, columns, roles), roles, given, is_table, limits)
        labels = roles.label.labels(history.kept) if roles.label else None
        groups = _groups(table, roles.group, history.kept) if roles.group else None
        used, notes = dict(history.options), (*history.notes, *_spelling_notes(labels))
        origin: Any = {"options_in_memory": used} if in_memory else {"source": Source(name, used, builtin=False)}
        data = with_history(X, labels, groups, name, replace(history, notes=notes, **origin))
    return Reading(data, [column_role(column, roles.role_of(column)) for column in columns])


def _prepare(
    table: Table, encoder: Encoder, roles: Roles, given: Mapping[str, Any], may_scale: bool, limits: Limits
) -> tuple[Any, History]:
    """The values of the rows that are kept, imputed and scaled, and the record of that."""
    notes, used = [*table.notes, *roles.notes()], dict(given)
    if roles.group:
        used.setdefault("group_by", roles.group.name)
    if file := given.get("labels_from"):
        used["labels_from"] = file.name if isinstance(file, Upload) else str(file)
    if encoder.categories:
        notes.append(Note("data", f"One-hot encoded, with all zeros where missing: {quoted_list(encoder.categories)}."))
    X, kept, unusable = usable_rows(table, values_of(table, roles, encoder, notes, limits), roles, given, notes)
    if len(kept) < MIN_ROWS:
        facts = " ".join(note.text for note in notes)
        raise DrCoreError(f"Only {len(kept)} usable row(s) are left, and {MIN_ROWS} are needed. {facts}")
    # The defaults are chosen before the sample, which is treated as all rows are.
    if table.holds_cells and "normalize" not in given and are_counts(X):
        used["normalize"] = True
    if may_scale and not (roles.text or "standardize" in given or used.get("normalize")):
        is_mixed = has_mixed_units(X, encoder.feature_names if encoder.has_header else ())
        used |= {"standardize": True} if is_mixed and not extreme_value_notes(X) else {}  # it would hide a fill value
    sample = _sample(len(kept), given.get("rows"), notes)
    X, kept = take(X, sample), kept[sample]
    notes[:0] = file_extremes(X, table, roles, kept, encoder, bool(used.get("standardize")))
    X, preprocessing = _steps(X, used, notes).fit(X)
    obsm = {key.removeprefix(STORED): part for key, part in table.parts.items() if key.startswith(STORED)}
    return X, History(
        RowKeys.of(roles.ids, kept, n_rows_of(table)),
        encoder,
        preprocessing,
        was_read=True,
        options=used,
        label_name=encoder.label,
        group_name=encoder.group,
        guesses=roles.guesses(table, given),
        unusable=unusable,
        embeddings={name: np.asarray(part)[kept] for name, part in obsm.items() if not sparse.issparse(part)},
        notes=tuple(notes),
    )


def values_of(table: Table, roles: Roles, encoder: Encoder, notes: list[Note], limits: Limits) -> Any:
    """A list of texts, or a matrix with NaN where a value is missing."""
    if roles.text:
        return ["" if pd.isna(text) else str(text) for text in roles.text.classes.tolist()]
    if table.matrix is not None:
        return as_matrix(table.matrix, allow_missing=True)
    if roles.features:
        return encoder.encode(roles.features, notes, limits)
    facts = f"No column of numbers or text is left to reduce. {' '.join(note.text for note in notes)}"
    if AS_CATEGORICAL in roles.left_out.values():
        raise Question(f"{facts} Encode the categories as numbers.", categorical="one_hot")
    raise Question(f"{facts} Choose the columns.", features=..., text=...)


def usable_rows(
    table: Table, X: Any, roles: Roles, options: Mapping[str, Any], notes: list[Note]
) -> tuple[Any, Array, tuple[int, ...]]:
    """The rows that are kept, their positions, and the positions of those that lack a label or a value."""

    def without(rows: Array, unwanted: Array, why: str) -> Array:
        if n_dropped := unwanted.sum():
            notes.append(Note("data", f"{n_dropped:,} row(s) {why} were dropped, at {places(table, rows[unwanted])}."))
        return np.asarray(rows[~unwanted])

    kept = everything = np.arange(n_rows_of(table))
    if roles.label:
        unlabelled = roles.label.classes.isna().to_numpy()
        if unlabelled.mean() > 0.5 and "label" not in options:
            raise Question(
                f"{unlabelled.sum():,} of {len(kept):,} rows have no value in {quoted(roles.label.name)}, which looks "
                "like the label. Fill it in (merged cells count once), go without a label, or name it to drop them.",
                label=...,
            )
        kept = without(kept, unlabelled, "with no label")
    if isinstance(X, np.ndarray) and options.get("missing") == "impute":
        kept = without(kept, ~np.any(np.isfinite(X), axis=1)[kept], "with no value at all")
    elif isinstance(X, np.ndarray):
        incomplete = ~np.all(np.isfinite(X), axis=1)[kept]
        if incomplete.sum() > len(kept) / 2:
            worst = max(roles.features, key=lambda column: column.values.isna().sum(), default=None)
            where = f", most of them in {quoted(worst.name)}" if worst else ""
            cause = f"{incomplete.sum():,} of {len(kept):,} rows have missing values{where}, which is too many to drop."
            raise Question(f"{cause} Impute them, or leave a column out.", missing="impute", ignore=...)
        kept = without(kept, incomplete, "with a missing or infinite value")
    unusable = tuple(np.delete(everything, kept).tolist())
    if options.get("duplicates") == "drop" and len(kept):
        repeats = pd.Series(duplicate_groups(take(X, kept))).duplicated().to_numpy()
        kept = without(kept, repeats, "that repeat an earlier row")
    return take(X, kept), kept, unusable


def take(X: Any, rows: Array) -> Any:
    """These rows, in their order, of a matrix or a list of texts. If they are all its rows, nothing is copied."""
    if isinstance(X, list):
        return [X[row] for row in rows]
    return X if len(rows) == X.shape[0] else X[rows]


def _sample(n_rows: int, wanted: int | None, notes: list[Note]) -> Array:
    kept = sample_rows(n_rows, wanted or n_rows, seed=0)
    if len(kept) < n_rows:
        notes.append(Note("data", f"A fixed random sample of {len(kept):,} of the {n_rows:,} rows is used."))
        notes.append(Note("advice", _SAMPLING_INFLATES, "rows"))
    return kept


def file_extremes(X: Any, table: Table, roles: Roles, kept: Array, encoder: Encoder, standardized: bool) -> list[Note]:
    """Notes on extreme values, which name the row and the column as the file does."""

    def name_row(row: int) -> str:
        at = int(kept[row])
        details = [quoted(ids.values.iloc[at]) for ids in roles.ids[:1] if not ids.is_numeric]
        details += [f"line {table.lines[at]:,}"] if table.lines is not None and table.lines[at] != at + 1 else []
        return f"row {at + 1:,}" + (f" ({', '.join(details)})" if details else "")

    names = tuple(name if encoder.has_header else name.removeprefix("column ") for name in encoder.feature_names)
    return [] if roles.text else extreme_value_notes(X, name_row, names, standardized)


def _steps(X: Any, options: Mapping[str, Any], notes: list[Note]) -> Preprocessing:
    """The steps to fit, with a note for each, and advice on those that are not taken."""
    is_dense, is_text = isinstance(X, np.ndarray), isinstance(X, list)
    standardize, normalize = bool(options.get("standardize")), bool(options.get("normalize"))
    if standardize and not is_dense:
        raise DrCoreError("Only a dense table can be standardised, not text or a sparse matrix. Turn that off.")
    if normalize and is_text:
        raise DrCoreError("Only counts can be normalised, and this data is text. Turn that off.")
    if normalize:
        check_can_normalize(X, "the data has")
        notes.append(Note("data", _NORMALISED, "normalize"))
    elif "normalize" not in options and not is_text and look_like_raw_counts(X):
        advice = "The values look like raw counts, so the rows' totals may decide the distances. Consider normalising."
        notes.append(Note("advice", advice, "normalize"))
    impute = is_dense and options.get("missing") == "impute"
    gaps = missing_cells(X) if impute else None
    if gaps is not None:
        notes.append(Note("data", imputation_note(gaps), "missing"))
    is_swamped = any(note.kind == "extreme value" for note in notes)
    if standardize:
        notes.append(_STANDARDISED)
    elif is_dense and not (is_swamped or normalize) and dominant_columns(X):
        advice = "The features are used unscaled, and a few hold most of the variance. Consider standardising."
        notes.append(Note("advice", advice, "standardize"))
    return Preprocessing(impute, standardize, gaps, normalize=normalize)


def _groups(table: Table, column: Column, kept: Array) -> Array:
    if (absent := column.classes.isna().to_numpy()[kept]).any():
        cause = f"{absent.sum():,} row(s) have no group in {quoted(column.name)}, at {places(table, kept[absent])}."
        raise Question(f"{cause} Fill them in, choose another column, or go without groups.", group_by=False)
    return column.labels(kept)


def _spelling_notes(labels: Array | None) -> list[Note]:
    """Signs are kept, because they tell classes apart, as in -1, CD4+ and >50K."""
    spellings: dict[str, list[str]] = {}
    for label in pd.unique(labels) if labels is not None and labels.dtype == object else ():
        spellings.setdefault(re.sub(r"[^\w+<>-]|_|\b-\b", "", label.casefold()), []).append(quoted(label))
    alike = [" and ".join(each) for key, each in spellings.items() if key and len(each) > 1]
    text = f"These labels differ only in case or punctuation, and count as different classes: {format_list(alike)}."
    return [Note("data", text)] if alike else []
