"""The array types that every layer passes around, and the arithmetic that is the same for dense and sparse ones."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
# A dense array or a SciPy CSR matrix. SciPy ships no types, so a union would say no more.
Matrix: TypeAlias = Any


def times_power_of_two(values: Matrix, exponent: int) -> Matrix:
    """Multiply by ``2 ** exponent``. This is exact, but a product beyond the range of floats becomes 0 or infinite."""
    if not exponent:
        return values
    if sparse.issparse(values):
        scaled = values.copy()
        scaled.data = times_power_of_two(values.data, exponent)
        return scaled
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(values, exponent)


def batches(n_rows: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def minus_row(X: Matrix, row: Array) -> Matrix:
    """Subtract ``row`` from every row. A sparse matrix stays sparse."""
    return X - sparse.csr_matrix(np.ones((X.shape[0], 1))) @ sparse.csr_matrix(row) if sparse.issparse(X) else X - row
