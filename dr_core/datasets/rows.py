"""Which rows of a file are used. Every row that is dropped is named in a note."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dr_core.arrays import Array, Matrix
from dr_core.datasets.columns import Column, n_rows_of, simplified
from dr_core.datasets.dataset import duplicate_groups, sample_rows
from dr_core.datasets.readers.table import Table
from dr_core.datasets.roles import Roles, unmeasured
from dr_core.errors import Question, format_list, quoted
from dr_core.notes import Note

SAMPLING_INFLATES = (
    "Sampling inflates neighbourhood scores, because k neighbours are a larger share of fewer rows, "
    "so compare them only with scores on as many rows."
)
_SUMMARY_ROW = re.compile(r"(grand |column )?(totals?|sums?|means?|averages?|avg|all|overall)")
_MEAN_COLUMN = re.compile(r"(.* )?(mean|average|avg|overall)( .*)?")
# How far a summary may be from the exact value, in standard deviations. Without a name, luck must be ruled out.
_NAMED_ROUNDING, _NAMELESS_ROUNDING = 0.25, 0.02


def places(table: Table, rows: Array) -> str:
    if table.lines is None:
        return f"row {format_list((rows + 1).tolist())}"
    return f"line {format_list(table.lines[rows].tolist())}"


def name_row(table: Table, ids: Column | None, position: int) -> str:
    details = [quoted(ids.values.iloc[position])] if ids and not ids.is_numeric else []
    if table.lines is not None and table.lines[position] != position + 1:
        details.append(f"line {table.lines[position]:,}")
    return f"row {position + 1:,}" + (f" ({', '.join(details)})" if details else "")


def usable_rows(table: Table, X: Matrix, roles: Roles, options: Mapping[str, Any], notes: list[Note]) -> Array:
    """The positions of the rows that have a label, if there is one, and the values that are needed."""
    kept = np.arange(n_rows_of(table))
    if roles.label:
        unlabelled = roles.label.classes.isna().to_numpy()
        if unlabelled.mean() > 0.5 and "label" not in options:
            raise Question(
                f"{unlabelled.sum():,} of {len(kept):,} rows have no value in {quoted(roles.label.name)}, which looks "
                "like the label. Fill it in (merged cells count once), go without a label, or name it to drop "
                "those rows.",
                label=...,
            )
        kept = _dropped(table, kept, unlabelled, "with no label", notes)
    if not isinstance(X, np.ndarray):
        return kept
    is_finite = np.isfinite(X)
    if options.get("missing") == "impute":
        return _dropped(table, kept, ~np.any(is_finite, axis=1)[kept], "with no value at all", notes)
    incomplete = ~np.all(is_finite, axis=1)[kept]
    if incomplete.sum() > len(kept) / 2:
        worst = max(roles.features, key=lambda column: column.values.isna().sum(), default=None)
        raise Question(
            f"{incomplete.sum():,} of {len(kept):,} rows have missing values"
            f"{f', most of them in {quoted(worst.name)}' if worst else ''}. Dropping them would lose most of the data. "
            "Impute them, or leave a column out.",
            missing="impute",
            ignore=...,
        )
    return _dropped(table, kept, incomplete, "with a missing or infinite value", notes)


def without_duplicates(table: Table, X: Any, kept: Array, options: Mapping[str, Any], notes: list[Note]) -> Array:
    if options.get("duplicates") != "drop" or not len(kept):
        return kept
    repeats = pd.Series(duplicate_groups(take(X, kept))).duplicated().to_numpy()
    return _dropped(table, kept, repeats, "that repeat an earlier row", notes)


def take(X: Any, rows: Array) -> Any:
    """These rows, in their order, of a matrix or a list of texts. If they are all its rows, nothing is copied."""
    if isinstance(X, list):
        return [X[row] for row in rows]
    return X if len(rows) == X.shape[0] else X[rows]


def limit_rows(n_rows: int, wanted: int | None, notes: list[Note]) -> Array:
    kept = sample_rows(n_rows, wanted or n_rows, seed=0)
    if len(kept) < n_rows:
        notes.append(Note("data", f"A fixed random sample of {len(kept):,} of the {n_rows:,} rows is used."))
        notes.append(Note("advice", SAMPLING_INFLATES, "rows"))
    return kept


def _dropped(table: Table, kept: Array, unwanted: Array, why: str, notes: list[Note]) -> Array:
    if unwanted.any():
        notes.append(Note("data", f"{unwanted.sum():,} row(s) {why} were dropped, at {places(table, kept[unwanted])}."))
    return np.asarray(kept[~unwanted])


def ends_in_summary(table: Table, columns: list[Column], answer: str | None) -> bool:
    """Whether the last row is to be dropped, as the sum or the mean of the rows above it."""
    if answer == "keep" or table.matrix is not None or len(table.frame) <= 5:
        return False
    words = [simplified(str(column.values.array[-1])) for column in columns if not column.is_numeric]
    is_named = any(map(_SUMMARY_ROW.fullmatch, words))
    numeric = [column for column in columns if column.is_numeric and np.isfinite(column.numbers[-1])]
    unused = unmeasured(table, numeric[:2], columns)  # a saved index counts on through the last row
    numeric = [column for column in numeric if column not in unused]
    rounding = _NAMED_ROUNDING if is_named else _NAMELESS_ROUNDING
    for name in ("sum", "mean"):
        if all(_is_summary(column.numbers, name, rounding) for column in numeric):
            if sum(np.nanmax(column.numbers) > np.nanmin(column.numbers) for column in numeric) < (
                2 if is_named else 3
            ):
                return False
            return is_named or _is_dropped(
                f"The last row, at {places(table, np.array([len(table.frame) - 1]))},", name, answer
            )
    return False


@np.errstate(over="ignore", invalid="ignore")
def _is_summary(values: Array, name: str, rounding: float) -> bool:
    above = values[:-1][np.isfinite(values[:-1])].astype(float)
    if not len(above):
        return False
    exact = above.sum() if name == "sum" else above.mean()
    # The range of the middle rows, unlike the standard deviation, is not widened by a fill value.
    spread = min(above.std(), float(np.ptp(np.quantile(above[:1000], [0.05, 0.95]))))
    return bool(abs(values[-1] - exact) <= rounding * spread + 1e-12 * abs(exact))


@np.errstate(over="ignore", invalid="ignore")
def mean_column(features: list[Column], answer: str | None) -> Column | None:
    """The feature to drop as the mean of the others: the first, the last, or one whose name says so."""
    numeric = [column for column in features if column.is_numeric]
    if answer == "keep" or len(numeric) < 3 or len(numeric[0]) <= 5:
        return None
    sample = np.array([column.numbers[:: 1 + len(column) // 100] for column in numeric], dtype=float)
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    for at, column in enumerate(numeric if sample.shape[1] > 5 else ()):
        is_named = bool(_MEAN_COLUMN.fullmatch(column.key))
        if is_named or at in (0, len(numeric) - 1):
            error = np.abs(sample[at] - (sample.sum(axis=0) - sample[at]) / (len(numeric) - 1)).max()
            spread = min(sample[at].std(), np.median(sample.std(axis=0)))
            if error < spread * (_NAMED_ROUNDING if is_named else _NAMELESS_ROUNDING):
                return column if is_named or _is_dropped(f"Column {quoted(column.name)}", "mean", answer) else None
    return None


def _is_dropped(subject: str, summary: str, answer: str | None) -> bool:
    if answer is None:
        raise Question(
            f"{subject} holds the {summary} of the others. Say whether to drop it or keep it.", summaries=...
        )
    return answer == "drop"
