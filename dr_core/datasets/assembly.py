"""From a file's columns and their roles to a data set, with a note for every step."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.columns import Column, remark_notes, simplified
from dr_core.datasets.dataset import MIN_ROWS, Dataset, Source, duplicate_groups, sample_rows, with_history
from dr_core.datasets.defaults import are_counts, dominant_columns, has_mixed_units, look_like_raw_counts
from dr_core.datasets.fill_values import as_extreme, fill_value_notes
from dr_core.datasets.preprocessing import Preprocessing, missing_cells
from dr_core.datasets.readers.anndata_files import obsm_arrays
from dr_core.datasets.readers.table import Limits, Notes, Table, format_list, quoted, quoted_list, texts_of
from dr_core.datasets.roles.assignment import Roles, Selection
from dr_core.datasets.roles.identifiers import only_counts_rows, read_ids
from dr_core.datasets.schema import Schema
from dr_core.datasets.settings import OPTIONS
from dr_core.datasets.transposing import transposing_hint
from dr_core.datasets.values import Unshared
from dr_core.errors import DrCoreError, unknown, whole_number
from dr_core.notes import Note

STANDARDISED = Note("data", "Each feature was standardised to mean 0 and standard deviation 1.", "standardize")
NORMALISED = Note(
    "data", "Each row's counts were scaled to the median row total, then taken as log(1 + x).", "normalize"
)
SAMPLING_INFLATES = (
    "Sampling inflates neighbourhood scores, because k neighbours are a larger share of fewer rows, "
    "so compare them only with scores on as many rows."
)


@dataclass(frozen=True)
class Reading:
    """A data set, and how the file was understood to give it."""

    data: Dataset
    columns: list[Column]
    roles: Roles

    def role_of(self, column: Column) -> str:
        if column in self.roles.left_out:
            return f"left out {self.roles.left_out[column]}"
        return {self.roles.label: "label", self.roles.text: "text", self.roles.group: "group"}.get(column, "feature")


def limit_rows(n_rows: int, wanted: object, notes: Notes) -> Array:
    kept = sample_rows(n_rows, n_rows if wanted is None else whole_number("rows", wanted, MIN_ROWS), seed=0)
    if len(kept) < n_rows:
        notes.append(f"A fixed random sample of {len(kept):,} of the {n_rows:,} rows is used.")
        notes.append(Note("advice", SAMPLING_INFLATES, "rows"))
    return kept


def assemble(
    table: Table, columns: list[Column], roles: Roles, chosen: Selection, source: Source, limits: Limits
) -> Dataset:
    for name, allowed in OPTIONS.items():
        if getattr(chosen, name) not in allowed:
            raise unknown(f"setting for {name}", getattr(chosen, name), allowed)
    notes = [*table.notes, *_column_notes(roles)]
    if not source.options.get("transpose"):
        notes += transposing_hint(roles.features, roles.row_id)
    schema = _schema(table, columns, roles, source)
    X = roles.text.strings if roles.text else _features(table, roles, schema, notes, limits)
    is_dense = not roles.text and not sparse.issparse(X)
    if chosen.standardize and not is_dense:
        raise DrCoreError("Only a dense table can be standardised, not text or a sparse matrix. Turn that off.")
    kept = usable_rows(table, X, roles, chosen, notes)
    if not roles.text and len(kept) >= MIN_ROWS:  # before the row limit, so that a sample is treated as all rows are
        chosen, used = _with_defaults(X if len(kept) == X.shape[0] else X[kept], table, schema, chosen)
        source = replace(source, options=source.options | used)
        is_float32 = table.has_float32 and _fits_float32(X)
        schema = replace(schema, options=source.options, is_float32=is_float32)
    elif chosen.normalize and roles.text:
        raise DrCoreError("Only counts can be normalised (--normalize), and this data is text. Turn that off.")
    kept = kept[limit_rows(len(kept), chosen.rows, notes)]
    if len(kept) < MIN_ROWS:
        raise DrCoreError(
            f"Only {len(kept)} usable row(s) are left, and {MIN_ROWS} are needed. {' '.join(texts_of(notes))}"
        )

    X = X if len(kept) == len(table.lines) else X[kept]
    swamping = [] if roles.text else file_fill_value_notes(X, table, roles, kept, bool(chosen.standardize))
    unfitted = Preprocessing() if roles.text else _preprocessing(X, chosen, notes, bool(swamping))
    X, preprocessing = unfitted.fit(X.tolist() if roles.text else X)
    if is_dense and table.matrix is None:
        X = X.view(Unshared)
    labels = read_labels(roles.label, kept, notes) if roles.label else None
    groups = _read_groups(roles.group, kept, table.lines) if roles.group else None
    return with_history(
        Dataset(X, labels, group_by=groups, name=source.key, notes=[*swamping, *notes]),
        preprocessing,
        source=source,
        origin=(kept, len(table.lines)),
        schema=schema,
        row_ids=_row_ids(table, roles, kept),
        names=(schema.label, schema.group),
        embeddings={name: np.asarray(values, dtype=float)[kept] for name, values in obsm_arrays(table).items()},
    )


def _with_defaults(X: Matrix, table: Table, schema: Schema, chosen: Selection) -> tuple[Selection, dict[str, bool]]:
    """The choices with the steps that the data calls for, and those steps as options."""
    if chosen.normalize is None and table.holds_cells and are_counts(X):
        return replace(chosen, normalize=True), {"normalize": True}
    is_open = chosen.standardize is None and not chosen.normalize and table.matrix is None
    # Standardising would hide a fill value and not mend it.
    if is_open and has_mixed_units(X, schema.feature_names) and not fill_value_notes(X):
        return replace(chosen, standardize=True), {"standardize": True}
    return chosen, {}


def _fits_float32(X: Matrix) -> bool:
    values = X.data if sparse.issparse(X) else X[:1000]
    with np.errstate(over="ignore"):
        return np.array_equal(values, values.astype(np.float32), equal_nan=True)


def _row_ids(table: Table, roles: Roles, kept: Array) -> pd.Index | None:
    """A DataFrame's index names its rows, unless it only counts them and a column holds IDs."""
    ids = read_ids(roles.row_id, kept)
    if table.index is None or (ids is not None and table.index.equals(pd.RangeIndex(len(table.index)))):
        return ids
    return table.index[kept]


def usable_rows(table: Table, X: Matrix, roles: Roles, chosen: Selection, notes: Notes) -> Array:
    """The positions of the rows that are kept. Every row that is dropped is named in the notes."""
    is_dense = not roles.text and not sparse.issparse(X)
    kept = np.arange(len(table.lines))

    def drop(unwanted: Array, why: str) -> Array:
        if unwanted.any():
            lines = table.lines[kept[unwanted]].tolist()
            notes.append(f"{len(lines):,} row(s) {why} were dropped, at line {format_list(lines)}.")
        return kept[~unwanted]

    if is_dense and len(X) > 5 and X[-1].all():
        sums = X[:-1].sum(axis=0, where=~np.isnan(X[:-1]))  # nansum would copy the table
        kept = drop((kept == kept[-1]) & np.allclose(X[-1], sums, rtol=1e-5, atol=0), "holding the columns' totals")
    if roles.label:
        unlabelled = pd.isna(roles.label.labels[kept])
        if unlabelled.mean() > 0.5 and chosen.label is None:
            raise DrCoreError(
                f"{unlabelled.sum():,} of {len(kept):,} rows have no value in {quoted(roles.label.name)}, which looks "
                "like the label. Fill it in (merged cells count once), go without (--no-label), or name it (--label) "
                "to drop those rows."
            )
        kept = drop(unlabelled, "with no label")
    if is_dense and chosen.missing == "drop":
        incomplete = ~np.all(np.isfinite(X), axis=1)[kept]
        _refuse_to_drop_most(incomplete, roles)
        kept = drop(incomplete, "with a missing or infinite value")
    elif is_dense:
        kept = drop(~np.any(np.isfinite(X), axis=1)[kept], "with no value at all")
    if chosen.duplicates == "drop":
        groups = duplicate_groups(X[kept].tolist() if roles.text else X[kept])
        kept = drop(pd.Series(groups).duplicated().to_numpy(), "that repeat an earlier row")
    return kept


def _schema(table: Table, columns: list[Column], roles: Roles, source: Source) -> Schema:
    marks = {column.decimal for column in roles.features if column.decimal}
    return Schema(
        columns=tuple(column.name for column in columns),
        has_header=any(column.was_named for column in columns),
        features=tuple(column.name for column in roles.features),
        categories={
            column.name: tuple(pd.Categorical(column.categories).categories)
            for column in roles.features
            if column.numbers is None
        },
        matrix_names=table.matrix_names,
        group=roles.group.name if roles.group else None,
        label=roles.label.name if roles.label else None,
        text=roles.text.name if roles.text else None,
        row_id=roles.row_id.name if roles.row_id else None,
        ids_only_count_rows=bool(roles.row_id and only_counts_rows(roles.row_id)),
        options=source.options,
        decimal=marks.pop() if len(marks) == 1 else None,
    )


def _read_groups(column: Column, kept: Array, lines: Array) -> Array:
    if (absent := pd.isna(column.labels[kept])).any():
        raise DrCoreError(
            f"{absent.sum():,} row(s) have no group in {quoted(column.name)}, at line "
            f"{format_list(lines[kept[absent]].tolist())}. Fill them in, choose another column (--group-by), "
            "or go without groups (--no-group-by)."
        )
    return read_labels(column, kept, [])


def _column_notes(roles: Roles) -> Notes:
    notes: Notes = [
        Note("data", f"The {role} is {quoted(each.name)}.", role)
        for role, each in (("label", roles.label), ("text", roles.text))
        if each
    ]
    if roles.group:
        notes.append(Note("data", f"The rows are grouped by {quoted(roles.group.name)}.", "group_by"))
    for reason in dict.fromkeys(roles.left_out.values()):
        names = [quoted(column.name) for column, why in roles.left_out.items() if why == reason]
        notes.append(f"Left out {reason}: {format_list(names, 12)}.")
    return [*notes, *roles.notes, *remark_notes(roles.features)]


def _features(table: Table, roles: Roles, schema: Schema, notes: Notes, limits: Limits) -> Matrix:
    if table.matrix is not None:
        return table.matrix
    if not roles.features:
        raise DrCoreError(
            f"No column of numbers or text is left to reduce. {' '.join(texts_of(notes))} Choose the columns."
        )
    if schema.categories:
        notes.append(f"One-hot encoded, with all zeros where missing: {quoted_list(schema.categories)}.")
    return stacked(roles.features, schema, limits)


def stacked(features: list[Column], schema: Schema, limits: Limits) -> Array:
    """The columns side by side, one-hot encoded where the schema lists their categories."""
    categories = schema.categories
    limits.check_shape(len(features[0].cells), len(features) + sum(len(words) - 1 for words in categories.values()))
    parts = []
    for column in features:
        if column.name in categories:
            parts.append(column.words[:, np.newaxis] == np.array(categories[column.name], dtype=object))
        elif column.problem or column.numbers is None:
            raise DrCoreError(
                column.problem
                or f"Column {quoted(column.name)} holds words, and in the data it holds numbers. "
                "Correct it, or name a word for missing (--na)."
            )
        else:
            parts.append(column.numbers)
    return np.column_stack(parts).astype(float, copy=False)


def _refuse_to_drop_most(incomplete: Array, roles: Roles) -> None:
    if incomplete.sum() <= len(incomplete) / 2:
        return
    gaps = {each.name: np.isnan(each.numbers).sum() for each in roles.features if each.numbers is not None}
    worst = f", most of them in {quoted(max(gaps, key=gaps.__getitem__))}" if gaps else ""
    raise DrCoreError(
        f"{incomplete.sum():,} of {len(incomplete):,} rows have missing values{worst}. Dropping them would lose most "
        "of the data. Impute them (--missing impute), or leave that column out (--ignore)."
    )


def file_fill_value_notes(X: Matrix, table: Table, roles: Roles, kept: Array, standardized: bool) -> list[Note]:
    def name_row(row: int) -> str:
        position, line = kept[row], table.lines[kept[row]]
        ids = [column for column in roles.left_out if column.numbers is None and column.n_distinct == len(table.lines)]
        details = [quoted(str(column.categories[position])) for column in ids[:1]]
        if line != position + 1:
            details.append(f"line {line:,}")
        return f"row {position + 1:,}" + (f" ({', '.join(details)})" if details else "")

    def name_column(position: int) -> str:
        if table.matrix is not None:
            return f"column {position + 1:,}"
        widths = [column.n_distinct if column.numbers is None else 1 for column in roles.features]
        column = roles.features[np.cumsum(widths).searchsorted(position, side="right")]
        return f"column {quoted(column.name)}" if column.was_named else column.name

    return as_extreme(fill_value_notes(X, name_row, name_column, standardized))


def imputation_note(gaps: Array) -> str:
    return f"{gaps.sum():,} missing value(s) were replaced by their column's median."


def _preprocessing(X: Matrix, chosen: Selection, notes: Notes, is_swamped: bool) -> Preprocessing:
    is_dense = not sparse.issparse(X)
    if chosen.normalize:
        check_can_normalize(X)
        notes.append(NORMALISED)
    elif chosen.normalize is None and look_like_raw_counts(X):
        advice = "The values look like raw counts, so the rows' totals may decide the distances. See --normalize."
        notes.append(Note("advice", advice, "normalize"))
    gaps = missing_cells(X) if is_dense else None
    if gaps is not None:
        notes.append(Note("data", imputation_note(gaps), "missing"))
    if chosen.standardize:
        notes.append(STANDARDISED)
    elif is_dense and not (is_swamped or chosen.normalize) and dominant_columns(X):
        advice = "The features are used unscaled, and a few hold most of the variance. Consider standardising."
        notes.append(Note("advice", advice, "standardize"))
    impute = is_dense and chosen.missing == "impute"
    return Preprocessing(impute, bool(chosen.standardize), gaps, normalize=bool(chosen.normalize))


def check_can_normalize(X: Matrix, subject: str = "the data has") -> None:
    if ((X.data if sparse.issparse(X) else X) < 0).any():
        raise DrCoreError(
            f"Only counts can be normalised, and {subject} negative values. Give the counts, or turn it off "
            "(--no-normalize)."
        )


def read_labels(column: Column, kept: Array, notes: Notes) -> Array:
    labels = column.labels[kept]
    if labels.dtype != object:
        return labels.astype(np.int64) if column.is_whole and np.abs(labels).max() < 2**53 else labels
    spellings: dict[str, list[str]] = {}
    for label in dict.fromkeys(labels):
        # Signs tell classes apart, as in CD4+ and >50K.
        spellings.setdefault(simplified(label) + "".join(filter("+<>".__contains__, label)), []).append(quoted(label))
    if alike := [" and ".join(each) for key, each in spellings.items() if key and len(each) > 1]:
        notes.append(
            f"These labels differ only in case or punctuation, and count as different classes: {format_list(alike)}."
        )
    return labels
