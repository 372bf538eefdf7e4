"""Checking and copying the tables, texts and labels that a caller gives."""

import copy
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.readers.formats import is_anndata
from dr_core.errors import DrCoreError

_LARGEST_VALUE = 1e100


def as_matrix(X: Any, what: str = "The data", allow_missing: bool = False, is_shared: bool = True) -> Matrix:
    """Float64: CSR if sparse, otherwise C-ordered and read-only. It is a copy, unless nobody else holds ``X``."""
    kinds = X.dtypes.items() if isinstance(X, pd.DataFrame) else ()
    if others := [str(name) for name, kind in kinds if not pd.api.types.is_numeric_dtype(kind)]:
        raise DrCoreError(
            f"{what} has columns that are not numbers: {', '.join(others)}. "
            "Drop them, or pass the label column as labels=."
        )
    try:
        if np.iscomplexobj(X):
            raise TypeError("it holds complex numbers")
        if sparse.issparse(X):
            matrix = sparse.csr_matrix(_widened(X), dtype=np.float64, copy=is_shared)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        else:
            values = X.to_numpy(np.float64, na_value=np.nan) if isinstance(X, pd.DataFrame) else X
            matrix = np.array(values, dtype=np.float64, order="C", copy=is_shared or None)
            matrix.flags.writeable = False
    except (TypeError, ValueError) as error:
        raise DrCoreError(f"{what} must be a table of real numbers or a list of texts: {error}.") from error
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise DrCoreError(f"{what} must have one row per point and one column per feature, not shape {matrix.shape}.")
    if not allow_missing:
        check_values(matrix, what)
    return matrix


def check_values(matrix: Matrix, what: str = "The data") -> None:
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.min(initial=0) >= -_LARGEST_VALUE and values.max(initial=0) <= _LARGEST_VALUE:  # NaN fails both
        return
    if n_bad := np.count_nonzero(~np.isfinite(values)):
        row = np.flatnonzero(~np.isfinite(np.asarray(matrix.sum(axis=1))))[0]
        raise DrCoreError(
            f"{what} has {n_bad:,} missing or infinite values, the first in row {row + 1:,}. Drop or impute them first."
        )
    row, column = np.unravel_index(abs(matrix).argmax(), matrix.shape)
    raise DrCoreError(
        f"{what} has values beyond {_LARGEST_VALUE:g}, whose distances overflow, such as {matrix[row, column]} in "
        f"row {row + 1:,}, feature {column + 1:,}. Rescale it, or drop the row if that value means missing."
    )


def _widened(X: Matrix) -> Matrix:
    """SciPy adds up repeated entries in their own type, even in ``astype``, and a small type overflows."""
    if X.format not in ("coo", "csr", "csc", "bsr"):
        return X
    widened = copy.copy(X)
    widened.data = X.data.astype(np.float64, copy=False)
    return widened


def as_texts(X: Any) -> tuple[str, ...]:
    """The texts in X, or nothing if it is not a column of texts."""
    if isinstance(X, str):
        raise DrCoreError(f"Dataset takes the values themselves. Use load_dataset({X[:60]!r}) to load by name.")
    if is_anndata(X):
        raise DrCoreError("Dataset takes the values themselves. Give an AnnData to load_dataset.")
    if isinstance(X, pd.Index | pd.api.extensions.ExtensionArray | pa.Array | pa.ChunkedArray):
        X = np.asarray(X, dtype=object)
    if not isinstance(X, list | tuple | pd.Series | np.ndarray) or getattr(X, "ndim", 1) != 1:
        return ()
    others = [row for row, item in enumerate(X) if not isinstance(item, str)]
    if len(others) == len(X):
        return ()
    if others:
        raise DrCoreError(f"Item {others[0]} of the texts is not a string. Drop it or replace it with ''.")
    return tuple(str(text) for text in X)


def as_labels(labels: Any, n_rows: int, what: str = "label") -> Array:
    values = np.array(labels, dtype=None if isinstance(labels, np.ndarray) else object)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise DrCoreError(
            f"There are {n_rows} rows but the {what}s have shape {values.shape}. Give one {what} per row."
        )
    values = values.ravel()
    if missing := int(pd.isna(values).sum()):
        raise DrCoreError(f"{missing:,} {what}s are missing. Drop those rows or give them a {what}.")
    if values.dtype == object:
        values = pd.Series(values).infer_objects().to_numpy()
    if values.dtype.kind not in "biuf":
        values = np.array([str(value) for value in values], dtype=object)
    values.flags.writeable = False
    return values
