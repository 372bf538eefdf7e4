"""Finding a value, such as 1e20 written for "missing", that swamps all the others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.notes import Note

# A value swamps the rest if it lies this many times farther out than they spread.
_SWAMPING_RATIO = 1e4
_MAX_DISTINCT_VALUES = 4


@dataclass(frozen=True)
class FillValue:
    value: float
    row: int  # of its first cell
    column: int
    n_cells: int


@np.errstate(over="ignore")  # the largest float is a fill value too
def fill_value_notes(
    X: Matrix,
    name_row: Callable[[int], str] = lambda row: f"row {row + 1:,}",
    name_column: Callable[[int], str] = lambda column: f"column {column + 1:,}",
    standardized: bool = False,
) -> list[str]:
    """A note for each swamping value. X is as it was before any standardising, and may hold NaN."""
    effect = (
        "swamps its column: after standardising, the column's other values are all but equal"
        if standardized
        else "swamps all distances: beside it the other values barely count, so reducers may seem perfect or identical"
    )
    notes = []
    for fill in _in_single_columns(X) if standardized else _in_table(X):
        value = repr(fill.value).removesuffix(".0")
        others = f" (and in {fill.n_cells - 1:,} more)" if fill.n_cells > 1 else ""
        notes.append(
            f"The value {value} in {name_row(fill.row)}, {name_column(fill.column)}{others} {effect}. "
            f"Correct it or drop its row. If it means missing in a data file, say so with --na={value}."
        )
    return notes


def as_extreme(texts: list[str]) -> list[Note]:
    return [Note("extreme value", text, "na") for text in texts]


def _in_table(X: Matrix) -> list[FillValue]:
    found = []
    for value, column in _swamping_values(X.tocsc() if sparse.issparse(X) else X):
        rows = np.flatnonzero(_column_of(X, column) == value)
        # Zero is an ordinary value in the other columns.
        n_cells = np.count_nonzero((X.data if sparse.issparse(X) else X) == value) if value else len(rows)
        found.append(FillValue(value, int(rows[0]), column, int(n_cells)))
    return found


def _in_single_columns(X: Array) -> list[FillValue]:
    """Standardising puts each column on a scale of its own, so each is judged alone."""
    gaps = np.nan_to_num(np.diff(np.sort(np.where(np.isfinite(X), X, np.nan), axis=0), axis=0))
    widest, narrowest = gaps.max(axis=0), gaps.min(axis=0, where=gaps > 0, initial=np.inf)
    has_chasm = (widest / _SWAMPING_RATIO > narrowest) & (widest > gaps.sum(axis=0) / (_MAX_DISTINCT_VALUES + 1))
    found: dict[float, FillValue] = {}
    for column in np.flatnonzero(has_chasm):
        for fill in _in_table(X[:, [column]]):
            first = found.get(fill.value, FillValue(fill.value, fill.row, int(column), 0))
            found[fill.value] = FillValue(first.value, first.row, first.column, first.n_cells + fill.n_cells)
    return list(found.values())[:_MAX_DISTINCT_VALUES]


def _swamping_values(X: Matrix) -> list[tuple[float, int]]:
    """Sets aside the outermost values, each with a column that holds it, until the rest are tiny beside them."""
    suspects: list[tuple[float, int]] = []
    swamping: list[tuple[float, int]] = []
    spreads = _spreads_without(X, [])
    while len(suspects) < _MAX_DISTINCT_VALUES and (spread := spreads.max()) > 0:
        column = int(spreads.argmax())
        values = np.setdiff1d(_column_of(X, column), [value for value, _ in suspects])
        values = values[np.isfinite(values)]
        inner = values[_MAX_DISTINCT_VALUES:-_MAX_DISTINCT_VALUES]
        if len(inner) and np.ptp(inner) > spread / _SWAMPING_RATIO:
            break  # this column stays wide whatever is set aside, which spares further passes
        centre = np.median(values) if len(values) > 2 else 0.0
        suspects.append((float(values[np.abs(values - centre).argmax()]), column))
        spreads = _spreads_without(X, [value for value, _ in suspects])
        if 0 < spreads.max() < spread / _SWAMPING_RATIO:
            swamping = suspects.copy()
    return swamping


def _column_of(X: Matrix, column: int) -> Array:
    return X[:, [column]].toarray().ravel() if sparse.issparse(X) else X[:, column]


def _spreads_without(X: Matrix, unwanted: list[float]) -> Array:
    """The range of each column of a dense or CSC matrix; negative where no value is left."""
    values = X.data if sparse.issparse(X) else X
    counts = np.isfinite(values)
    for value in unwanted:
        counts &= values != value
    if not sparse.issparse(X):
        return X.max(axis=0, where=counts, initial=-np.inf) - X.min(axis=0, where=counts, initial=np.inf)
    n_stored = np.diff(X.indptr)
    high = np.where((n_stored < X.shape[0]) & (0 not in unwanted), 0, -np.inf)
    low = -high
    columns = np.repeat(np.arange(X.shape[1]), n_stored)[counts]
    np.maximum.at(high, columns, values[counts])
    np.minimum.at(low, columns, values[counts])
    return high - low
