"""One way in for every data set: the page, the command and Python all come through here."""

from collections.abc import Mapping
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
from dr_core.datasets.columns import Column, is_bare_array, n_rows_of
from dr_core.datasets.dataset import MIN_ROWS, Dataset, History, Source, history_of, with_history
from dr_core.datasets.defaults import are_counts, dominant_columns, has_mixed_units, look_like_raw_counts
from dr_core.datasets.encoder import Encoder
from dr_core.datasets.extreme_values import extreme_value_notes
from dr_core.datasets.joins import RowKeys, ids_in
from dr_core.datasets.labels import spelling_notes
from dr_core.datasets.options import BUILTIN_OPTIONS, FILE_OPTIONS, checked
from dr_core.datasets.preprocessing import Preprocessing, check_can_normalize, imputation_note, missing_cells
from dr_core.datasets.readers.formats import existing_path, is_anndata, name_of, read_table
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.roles import AS_CATEGORICAL, ColumnRole, Roles, assign_roles, column_role
from dr_core.datasets.rows import (
    ends_in_summary,
    limit_rows,
    mean_column,
    name_row,
    places,
    take,
    usable_rows,
    without_duplicates,
)
from dr_core.datasets.values import as_matrix
from dr_core.errors import DrCoreError, Question, explained, quoted, quoted_list, unknown
from dr_core.notes import Note

STANDARDISED = Note("data", "Each feature was standardised to mean 0 and standard deviation 1.", "standardize")
NORMALISED = Note(
    "data", "Each row's counts were scaled to the median row total, then taken as log(1 + x).", "normalize"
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
        ``summaries`` is "drop" or "keep", for a last row or a column that is the mean of the others.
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
    allowed = ("rows", *(["standardize"] if entry.kind == "table" else []), *entry.options)
    given = checked(options, {name: BUILTIN_OPTIONS[name] for name in allowed}, key)
    X, labels, notes = entry.load(**{name: given[name] for name in entry.options if name in given})
    kept = limit_rows(len(labels), given.get("rows"), notes)
    standardize = bool(given.get("standardize", entry.standardize))
    X, preprocessing = Preprocessing(standardize=standardize).fit(take(X, kept))
    history = History(
        RowKeys(kept, len(labels)),
        preprocessing=preprocessing,
        was_read=True,
        source=Source(key, given),
        label_name=entry.label_name,
        notes=(*notes, *[STANDARDISED] * standardize),
    )
    return with_history(X, labels[kept], None, entry.label, history)


def load_test_rows(data: Dataset) -> Dataset:
    """All the official test rows of a built-in data set. A row limit applies to its training rows only."""
    source = history_of(data).source
    entry = DATASETS[source.key] if source and source.builtin else None
    if source is None or entry is None or entry.load_test_rows is None:
        keys = ", ".join(key for key, builtin in DATASETS.items() if builtin.load_test_rows)
        raise DrCoreError(f"This data has no official test rows; only {keys} has. Hold out a share, such as 0.25.")
    X, labels, notes = entry.load_test_rows(
        **{name: source.options[name] for name in entry.options if name in source.options}
    )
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
    chosen = dict(given)
    if given.get("transpose"):
        chosen["ignore"] = [each for each in given.get("ignore", ()) if each not in table.frame.columns]
    elif table.column_annotations is not None:
        advice = Note(
            "advice", "The samples are the file's columns. To make them the points, transpose it.", "transpose"
        )
        table = replace(table, notes=[*table.notes, advice])
    if is_bare_array(table) and "labels_from" not in given:  # an array is taken as it is
        chosen = {"label": False, "summaries": "keep"} | chosen
    may_scale = table.matrix is None
    with explained(f"{name}:"):
        table, columns = without_summary_row(*arrange(table, given, limits), chosen)
        roles = assign_roles(table, columns, chosen, is_frame=in_memory)
        if "features" not in chosen and (mean := mean_column(roles.features, chosen.get("summaries"))):
            roles.features.remove(mean)
            roles.left_out[mean] = "as the mean of the others"
        X, history = _prepare(table, columns, roles, given, may_scale, limits)
        labels = roles.label.labels(history.kept) if roles.label else None
        groups = _groups(table, roles.group, history.kept) if roles.group else None
        used = dict(history.options)
        history = replace(
            history,
            source=None if in_memory else Source(name, used, builtin=False),
            options_in_memory=used if in_memory else None,
            notes=(*history.notes, *(() if labels is None else spelling_notes(labels))),
        )
        data = with_history(X, labels, groups, name, history)
    return Reading(data, [column_role(column, roles.role_of(column)) for column in columns])


def without_summary_row(table: Table, columns: list[Column], options: Mapping[str, Any]) -> tuple[Table, list[Column]]:
    if not ends_in_summary(table, columns, options.get("summaries")):
        return table, columns
    last = len(table.frame) - 1
    note = Note("data", f"The last row, at {places(table, np.array([last]))}, sums up the others and was dropped.")
    shorter = replace(table, frame=table.frame.iloc[:last], notes=[*table.notes, note])
    return shorter, [column.take(slice(last)) for column in columns]


def _prepare(
    table: Table, columns: list[Column], roles: Roles, given: Mapping[str, Any], may_scale: bool, limits: Limits
) -> tuple[Any, History]:
    """The values of the rows that are kept, imputed and scaled, and the record of that."""
    encoder, notes, used = Encoder.fit(table, columns, roles), [*table.notes, *roles.notes()], dict(given)
    if roles.group:
        used.setdefault("group_by", roles.group.name)
    if file := given.get("labels_from"):
        used["labels_from"] = file.name if isinstance(file, Upload) else str(file)
    X = _values(table, roles, encoder, notes, limits)
    usable = usable_rows(table, X, roles, given, notes)
    kept = without_duplicates(table, X, usable, given, notes)
    if len(kept) < MIN_ROWS:
        facts = " ".join(note.text for note in notes)
        raise DrCoreError(f"Only {len(kept)} usable row(s) are left, and {MIN_ROWS} are needed. {facts}")
    X = take(X, kept)
    used |= _default_steps(X, table, encoder, given, may_scale)  # before the sample, which is treated as all rows are
    sample = limit_rows(len(kept), given.get("rows"), notes)
    X, kept = take(X, sample), kept[sample]
    if not roles.text:
        notes[:0] = file_extremes(X, table, roles, kept, encoder, bool(used.get("standardize")))
    X, preprocessing = _steps(X, used, notes).fit(X)
    obsm = {key.removeprefix("obsm:"): part for key, part in table.parts.items() if key.startswith("obsm:")}
    return X, History(
        RowKeys(kept, n_rows_of(table), tuple(ids_in(column, kept) for column in roles.ids)),
        encoder,
        preprocessing,
        was_read=True,
        options=used,
        label_name=encoder.label,
        group_name=encoder.group,
        guesses=roles.guesses(table, given),
        unusable=lost_rows(table, usable),
        embeddings={name: np.asarray(part)[kept] for name, part in obsm.items() if not sparse.issparse(part)},
        notes=tuple(notes),
    )


def _values(table: Table, roles: Roles, encoder: Encoder, notes: list[Note], limits: Limits) -> Any:
    if roles.text:
        return texts_in(roles.text)
    if table.matrix is not None:
        return as_matrix(table.matrix, allow_missing=True)
    if not roles.features:
        facts = f"No column of numbers or text is left to reduce. {' '.join(note.text for note in notes)}"
        if AS_CATEGORICAL in roles.left_out.values():
            raise Question(f"{facts} Encode the categories as numbers.", categorical="one_hot")
        raise Question(f"{facts} Choose the columns.", features=..., text=...)
    if encoder.categories:
        notes.append(Note("data", f"One-hot encoded, with all zeros where missing: {quoted_list(encoder.categories)}."))
    return encoder.encode(roles.features, notes, limits)


def texts_in(column: Column) -> list[str]:
    return ["" if pd.isna(text) else str(text) for text in column.classes.tolist()]


def lost_rows(table: Table, usable: Array) -> tuple[int, ...]:
    return tuple(np.delete(np.arange(n_rows_of(table)), usable).tolist())


def file_extremes(
    X: Matrix, table: Table, roles: Roles, kept: Array, encoder: Encoder, standardized: bool
) -> list[Note]:
    ids, names = next(iter(roles.ids), None), encoder.feature_names if encoder.has_header else ()
    if not encoder.has_header and encoder.features:
        names = tuple(name.removeprefix("column ") for name in encoder.feature_names)
    return extreme_value_notes(X, lambda row: name_row(table, ids, int(kept[row])), names, standardized)


def _default_steps(
    X: Any, table: Table, encoder: Encoder, given: Mapping[str, Any], may_scale: bool
) -> dict[str, bool]:
    """The steps that the data calls for, as options."""
    if isinstance(X, list):
        return {}
    if "normalize" not in given and table.holds_cells and are_counts(X):
        return {"normalize": True}
    is_open = may_scale and "standardize" not in given and not given.get("normalize")
    # Standardising would hide a fill value and not mend it.
    if (
        is_open
        and has_mixed_units(X, encoder.feature_names if encoder.has_header else ())
        and not extreme_value_notes(X)
    ):
        return {"standardize": True}
    return {}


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
        notes.append(NORMALISED)
    elif "normalize" not in options and not is_text and look_like_raw_counts(X):
        advice = "The values look like raw counts, so the rows' totals may decide the distances. Consider normalising."
        notes.append(Note("advice", advice, "normalize"))
    impute = is_dense and options.get("missing") == "impute"
    gaps = missing_cells(X) if impute else None
    if gaps is not None:
        notes.append(Note("data", imputation_note(gaps), "missing"))
    is_swamped = any(note.kind == "extreme value" for note in notes)
    if standardize:
        notes.append(STANDARDISED)
    elif is_dense and not (is_swamped or normalize) and dominant_columns(X):
        advice = "The features are used unscaled, and a few hold most of the variance. Consider standardising."
        notes.append(Note("advice", advice, "standardize"))
    return Preprocessing(impute, standardize, gaps, normalize=normalize)


def _groups(table: Table, column: Column, kept: Array) -> Array:
    if (absent := column.classes.isna().to_numpy()[kept]).any():
        raise Question(
            f"{absent.sum():,} row(s) have no group in {quoted(column.name)}, at {places(table, kept[absent])}. "
            "Fill them in, choose another column, or go without groups.",
            group_by=False,
        )
    return column.labels(kept)
