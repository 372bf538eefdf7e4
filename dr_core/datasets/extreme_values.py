"""Finding a value, such as 1e20 written for "missing", that swamps all the others."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.errors import quoted
from dr_core.notes import Note

_RATIO = 1e4  # a value swamps the rest if it lies this many times farther out than they spread
_MAX_VALUES = 4


class _Extreme(NamedTuple):
    value: float
    row: int  # of its first cell
    column: int
    n_cells: int


@np.errstate(over="ignore", invalid="ignore")  # the largest float is a fill value too
def extreme_value_notes(
    X: Matrix,
    name_row: Callable[[int], str] = lambda row: f"row {row + 1:,}",
    names: tuple[str, ...] = (),
    standardized: bool = False,
) -> list[Note]:
    """A note for each swamping value. X is as it was before any standardising, and may hold NaN."""
    effect = (
        "swamps its column: after standardising, the column's other values are all but equal"
        if standardized
        else "swamps all distances: beside it the other values barely count, so reducers may seem perfect or identical"
    )
    notes = []
    for found in _in_single_columns(X) if standardized else _in_table(X):
        column = quoted(names[found.column]) if names else f"{found.column + 1:,}"
        others = f" (and in {found.n_cells - 1:,} more)" if found.n_cells > 1 else ""
        text = (
            f"The value {repr(found.value).removesuffix('.0')} in {name_row(found.row)}, column {column}{others} "
            f"{effect}. Correct it or drop its row. In a data file, it can be named as a code for a missing value."
        )
        notes.append(Note("extreme value", text, "na"))
    return notes


def _least_spreads(X: Array) -> Array:
    """How far each column spreads at least, whichever values are set aside. A few rows show that for most tables."""
    sample = X[:: 1 + len(X) // 100]
    gaps = np.sort(np.nan_to_num(np.diff(np.sort(sample, axis=0), axis=0), posinf=0), axis=0)
    return gaps[-_MAX_VALUES - 1] if len(gaps) > _MAX_VALUES else np.zeros(X.shape[1])


def _in_single_columns(X: Array) -> list[_Extreme]:
    """Standardising puts each column on a scale of its own, so each is judged alone."""
    are_whole = (X[:100] % 1 == 0).all(axis=0)  # two whole numbers are at least 1 apart
    spreads = np.fmax.reduce(X) - np.fmin.reduce(X)
    found: dict[float, _Extreme] = {}
    for column in np.flatnonzero(spreads / _RATIO > np.maximum(_least_spreads(X), are_whole)):
        for each in _in_table(X[:, [column]]):
            first = found.get(each.value, each._replace(column=int(column), n_cells=0))
            found[each.value] = first._replace(n_cells=first.n_cells + each.n_cells)
    return list(found.values())[:_MAX_VALUES]


def _in_table(X: Matrix) -> list[_Extreme]:
    """Sets aside the outermost values, one by one, until the rest are tiny beside them."""
    X = X.tocsc() if sparse.issparse(X) else X
    cells = X.data if sparse.issparse(X) else X
    least = 0 if sparse.issparse(X) else _least_spreads(X).max()
    if not cells.size or (np.fmax.reduce(cells, axis=None) - np.fmin.reduce(cells, axis=None)) / _RATIO <= least:
        return []
    suspects: dict[float, int] = {}  # each with a column that holds it
    swamping: dict[float, int] = {}
    spreads = _spreads_without(X, [])
    while len(suspects) < _MAX_VALUES and (spread := spreads.max()) / _RATIO > least:
        column = int(spreads.argmax())
        values = np.setdiff1d(_column_of(X, column), list(suspects))
        values = values[np.isfinite(values)]
        inner = values[_MAX_VALUES:-_MAX_VALUES]
        if len(inner) and np.ptp(inner) > spread / _RATIO:
            break  # this column stays wide whatever is set aside
        centre = np.median(values) if len(values) > 2 else 0.0
        suspects[float(values[np.abs(values - centre).argmax()])] = column
        spreads = _spreads_without(X, list(suspects))
        if 0 < spreads.max() < spread / _RATIO:
            swamping = suspects.copy()
    found = []
    for value, column in swamping.items():
        rows = np.flatnonzero(_column_of(X, column) == value)
        n_cells = np.count_nonzero(cells == value) if value else len(rows)  # zero is ordinary in the other columns
        found.append(_Extreme(value, int(rows[0]), column, int(n_cells)))
    return found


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
