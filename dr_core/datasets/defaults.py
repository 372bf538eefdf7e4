"""The defaults that follow the data: standardising, normalising and groups.

These are pure functions of arrays and names. A table has one row per point, and NaN where a value is missing.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array, Matrix

_SAMPLED_ROWS, _SAMPLED_CELLS = 5000, 2_000_000
_WIDE = 30  # columns; few tables of separate measurements have more
_SERIES = re.compile(r"(pc|pca|comp|component|dim|emb|embedding|pixel|px|band|channel)[\W_]*\d[\d\W_]*", re.IGNORECASE)
_NUMBER_IN_NAME = re.compile(r"\D*(\d+(?:\.\d+)?)\D*")
_PERSON = re.compile(
    r"(donor|patient|subject|participant|individual|speaker|animal|mouse) ?(id|no|nr|number|name|code)?"
)
_SAMPLE = re.compile(r"sample ?(id|name)?")


def has_mixed_units(X: Array, names: Sequence[str] = ()) -> bool:
    """Whether the columns' spreads differ widely, and nothing shows that the columns share a unit."""
    sample, spreads = _sample(X), _spreads(X)
    sample, spreads = sample[:, spreads > 0], spreads[spreads > 0]
    if not _differ_widely(spreads) or _is_named_as_series(names) or _has_unit_rows(X) or _are_components(X):
        return False
    if _has_gap(spreads):
        return True
    return not (_are_amounts(sample) or _are_bands(spreads) or _are_coordinates(sample))


def dominant_columns(X: Array) -> list[int]:
    """The positions of a few columns that hold 90% of the variance and so decide the distances, if there are such."""
    spreads = _spreads(X)
    if not _differ_widely(spreads[spreads > 0]):
        return []
    order = np.argsort(-spreads, kind="stable")
    variances = (spreads[order] / spreads.max()) ** 2
    n_needed = int(np.searchsorted(variances.cumsum(), 0.9 * variances.sum())) + 1
    return order[:n_needed].tolist() if n_needed <= min(5, len(spreads) / 2) else []


def _sample(X: Matrix) -> Matrix:
    """Evenly spaced rows. Their infinite values count as missing."""
    rows = X[:: 1 + max(X.shape[0] // _SAMPLED_ROWS, min(X.size // _SAMPLED_CELLS, X.shape[0] // 200))]
    return rows if sparse.issparse(rows) else np.where(np.isfinite(rows), rows, np.nan)


def _spreads(X: Array) -> Array:
    """Each column's standard deviation, or 0 if it is constant but for rounding."""
    sample = _sample(X)
    largest = np.fmax.reduce(np.abs(sample), initial=np.finfo(float).tiny)
    relative = np.ma.masked_invalid(sample / largest).std(axis=0).filled(0)
    return np.where(relative > 1e-14, relative * largest, 0)


def _differ_widely(spreads: Array) -> bool:
    if len(spreads) < 2:
        return False
    lower_quartile = np.quantile(spreads, 0.25, method="lower")
    return bool(spreads.max() > min(12 * lower_quartile, 100 * spreads.min()))


def _has_gap(spreads: Array) -> bool:
    """Some columns spread ten times as far as all the others. Within one unit, the spreads leave no such gap."""
    upper_half = np.sort(spreads)[(len(spreads) - 1) // 2 :]
    return bool((upper_half[1:] > 10 * upper_half[:-1]).any())


def _is_named_as_series(names: Sequence[str]) -> bool:
    """As in PC1, PC2, or as wavelengths and years are. Names such as V1, V2 only count the columns, and say nothing."""
    if names and all(map(_SERIES.fullmatch, names)):
        return True
    numbers = [float(found[1]) for name in names if (found := _NUMBER_IN_NAME.fullmatch(name))]
    if len(numbers) < max(len(names), 10):
        return False
    return min(numbers) > 10 and abs(np.sign(np.diff(numbers)).sum()) == len(numbers) - 1


def _has_unit_rows(X: Array) -> bool:
    """Sentence vectors have length 1, and shares add up to 1."""
    rows = np.nan_to_num(_sample(X))
    sizes = (np.hypot.reduce(rows, axis=1), rows.sum(axis=1))
    return any(np.mean(np.abs(size - 1) < 0.01) > 0.9 for size in sizes)


def _are_components(X: Array) -> bool:
    """Principal components are uncorrelated, and each spreads less than the one before."""
    first = X[:, :10]
    spreads = _spreads(first)
    if not np.isfinite(first).all() or not spreads.all() or (spreads[1:] > 1.05 * spreads[:-1]).any():
        return False
    correlations = np.corrcoef(first / spreads, rowvar=False) - np.eye(first.shape[1])
    # In a part of the rows they are only roughly uncorrelated, but ten centred columns in order are no accident.
    is_centred = (np.abs(first.mean(axis=0)) < spreads / 2)[1:].all()
    return bool(np.abs(correlations).max() < 0.002 or (first.shape[1] == 10 and is_centred))


def _are_amounts(X: Array) -> bool:
    """Counts, word weights and pixels are never negative, and most of their columns reach zero."""
    reach_zero, is_wide = (X == 0).any(axis=0).mean() >= 0.5, X.shape[1] >= _WIDE
    if are_counts(X):
        return bool(is_wide or (reach_zero and X.shape[1] >= 5))
    return bool(is_wide and reach_zero and not (X < 0).any())


def _are_bands(spreads: Array) -> bool:
    """In a spectrum, the spread changes gradually from one column to the next."""
    steps = np.abs(np.diff(np.log2(spreads)))
    return len(spreads) >= _WIDE and bool(np.mean(steps < 1) >= 0.85)


def _are_coordinates(X: Array) -> bool:
    """Learned vectors take both signs in nearly every column. A thousand columns come from one instrument."""
    has_both_signs = (X < 0).any(axis=0) & (X > 0).any(axis=0)
    return bool(X.shape[1] >= 1000 or (X.shape[1] >= _WIDE and has_both_signs.mean() >= 0.9))


def are_counts(X: Matrix) -> bool:
    """Whether the values are whole numbers from 0 up."""
    sample = _sample(X)
    values = sample.data if sparse.issparse(sample) else sample[~np.isnan(sample)]
    return bool(values.size and values.min() >= 0 and values.max() > 0 and (values == np.rint(values)).all())


def look_like_raw_counts(X: Matrix) -> bool:
    """Counts whose rows differ much in their totals. Pixels and ratings differ from counts by having a top value."""
    sample = _sample(X)
    if not are_counts(sample):
        return False
    if sparse.issparse(sample):
        tops = sample.max(axis=0).toarray().ravel()
    elif _are_amounts(sample) and not _has_gap(_spreads(sample)[_spreads(sample) > 0]):
        tops = np.fmax.reduce(sample, initial=0)
    else:
        return False
    n_positive, totals = (sample > 0).sum(), row_totals(sample)
    if n_positive < np.prod(sample.shape) / 2 and (sample == 1).sum() < n_positive / 20:
        return False  # counts that are mostly 0 are often 1, and ink on a page is not
    has_top_value = np.sum(tops >= 0.98 * tops.max()) > max(2, np.count_nonzero(tops) / 10)
    return bool(tops.max() > 1 and not has_top_value and totals.std() > 0.25 * totals.mean())


def row_totals(X: Matrix) -> Array:
    return np.asarray(X.sum(axis=1)).ravel() if sparse.issparse(X) else np.nansum(X, axis=1)


def median_total(totals: Array) -> float:
    """As in scanpy, empty rows have no say."""
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def normalized(X: Matrix, total: float) -> Matrix:
    """Each row scaled to this total, and then log(1 + x). An empty row stays empty, and sparse data stays sparse."""
    totals = row_totals(X)
    scaled = _rows_times(X, total / np.where(totals > 0, totals, 1))
    values = scaled.data if sparse.issparse(scaled) else scaled
    np.log1p(values, out=values)
    return scaled


def denormalized(X: Matrix, total: float, totals: Array) -> Matrix:
    """The counts that ``normalized`` was given, whose rows had these totals. Whole numbers come back exactly."""
    counts = _rows_times(X.expm1() if sparse.issparse(X) else np.expm1(X), totals / total)
    values = counts.data if sparse.issparse(counts) else counts
    np.rint(values, out=values, where=np.abs(values - np.rint(values)) < 1e-11 * values)
    return counts


def _rows_times(X: Matrix, factors: Array) -> Matrix:
    if not sparse.issparse(X):
        return X * factors[:, np.newaxis]
    scaled = sparse.csr_matrix(X, dtype=float, copy=True)
    scaled.data *= np.repeat(factors, np.diff(scaled.indptr))
    return scaled


def is_on_another_scale(new: Matrix, X: Matrix) -> bool:
    """Whether a typical new row is much longer or shorter than nearly all rows of X, or only one side holds counts."""
    new, X = _sample(new), _sample(X)
    if (look_like_raw_counts(X) and not are_whole(new)) or (look_like_raw_counts(new) and not are_whole(X)):
        return True
    shortest, longest = np.quantile(_lengths(X), [0.01, 0.99])
    return not shortest / 2 <= np.median(_lengths(new)) <= 2 * longest


def lies_far_outside(new: Matrix, X: Matrix) -> bool:
    """Whether a typical new row is much farther from the centre of X than nearly all rows of X are."""
    new, X = _sample(new), _sample(X)
    centre = 0 if sparse.issparse(X) else X.mean(axis=0)
    return bool(np.median(_lengths(new - centre)) > 3 * np.quantile(_lengths(X - centre), 0.99))


def are_whole(X: Matrix) -> bool:
    values = X.data if sparse.issparse(X) else np.nan_to_num(X)
    return bool((values == np.rint(values)).all())


def _lengths(X: Matrix) -> Array:
    return np.sqrt(row_totals(X.power(2))) if sparse.issparse(X) else np.hypot.reduce(np.nan_to_num(X), axis=1)


def group_columns(names: Sequence[str]) -> list[int]:
    """The positions of the names that suggest related rows. A donor comes before a sample, as one gives several."""
    words = [re.sub(r"[\W_]+", " ", name.casefold()).strip() for name in names]
    return [at for pattern in (_PERSON, _SAMPLE) for at, name in enumerate(words) if pattern.fullmatch(name)]


def can_be_groups(values: Array) -> bool:
    """Whether these words or numbers repeat as the names of groups do, and not as a measurement or a count does."""
    sizes = pd.Series(values).value_counts()
    if sizes.sum() < len(values) / 2 or not 2 <= len(sizes) <= 0.9 * sizes.sum():
        return False
    if values.dtype.kind not in "iuf":
        return True
    # A table of word counts may well have a column for "patient", and 0 or 1 may say who is one.
    is_count = sizes.get(0, 0) >= 0.1 * len(values) and (sizes.max() > 2 * sizes.min() or len(sizes) == 2)
    return bool((sizes.index % 1 == 0).all() and not is_count)
