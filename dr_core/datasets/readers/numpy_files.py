"""NumPy's .npy and .npz, dense or sparse. Nothing is unpickled."""

import io
import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.readers.structured import as_column
from dr_core.datasets.readers.table import LABEL_NAMES, Limits, Table, format_list, parsing
from dr_core.errors import DrCoreError

MAGIC = b"\x93NUMPY"
_KIND = "a NumPy array"


def read_array(data: bytes, limits: Limits) -> Array:
    file = io.BytesIO(data)
    with parsing(_KIND):
        is_old = np.lib.format.read_magic(file) == (1, 0)
        shape, _, kind = (np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0)(file)
    if kind.hasobject:
        raise DrCoreError("The array holds Python objects, which are never unpickled. Save it as numbers or strings.")
    limits.check(cells=math.prod(shape))
    if math.prod(shape) * kind.itemsize > len(data) - file.tell():
        raise DrCoreError(f"The file is too short for its array of shape {shape}. Save it again.")
    with parsing(_KIND):
        return np.load(io.BytesIO(data), allow_pickle=False)


def arrays_table(arrays: dict[str, Array], limits: Limits) -> Table:
    """The largest array is the data; those with one value for each of its rows are its other columns."""
    has_float32 = any(array.dtype.kind == "f" and array.itemsize <= 4 for array in arrays.values())
    arrays = dict(arrays)
    if {"format", "shape", "data"} <= set(arrays):
        name, main = "the sparse matrix", _take_sparse(arrays, limits)
    else:
        name = next((key for key in ("X", "x", "data") if key in arrays), None) or max(
            arrays, key=lambda key: (key.lower() not in LABEL_NAMES, arrays[key].size, arrays[key].nbytes)
        )
        main = arrays.pop(name)
    if main.ndim == 0 or 0 in main.shape:
        raise DrCoreError("The array has no rows or no columns. Save one with a row for each point.")
    n_rows = main.shape[0]
    limits.check(rows=n_rows)
    table = Table([], [], np.arange(1, n_rows + 1), is_typed=True, has_float32=has_float32)
    beside = {key: each.ravel() for key, each in arrays.items() if each.shape in ((n_rows,), (n_rows, 1))}
    if main.dtype.names:
        beside = {field: main[field] for field in main.dtype.names if main[field].ndim == 1} | beside
        arrays |= {field: main[field] for field in main.dtype.names}
    elif main.dtype.kind in "US" and main.ndim == 1:
        beside, table.text = {name: main} | beside, name
    elif main.dtype.kind not in "biuf":
        raise DrCoreError(f"The array holds {main.dtype.name}, not real numbers. Save it as floats.")
    elif sparse.issparse(main):
        table.matrix = main
    else:
        limits.check_shape(n_rows, math.prod(main.shape[1:]))
        table.matrix = main.reshape(n_rows, -1).astype(float)
        if main.ndim > 2:
            table.notes.append(f"Each item of shape {main.shape[1:]} was flattened into one row.")
    table.names, table.columns = list(beside), [_as_column(each) for each in beside.values()]
    if not main.dtype.names:
        others = [key for key in beside if key != name]
        table.label = next(
            (key for key in others if key.lower() in LABEL_NAMES), others[0] if len(others) == 1 else None
        )
    if unused := [key for key in arrays if key not in beside]:
        table.notes.append(f"The data is {name}. These arrays are not used: {format_list(unused)}.")
    return table


def split_matrix(table: Table, limits: Limits) -> Table:
    """A bare array as numbered columns, so that one of them can be the label or be left out."""
    limits.check_shape(*table.matrix.shape)
    names = [f"column {number}" for number in range(1, table.matrix.shape[1] + 1)]
    return replace(table, names=names, columns=list(table.matrix.T), matrix=None, has_header=False)


def _as_column(values: Array) -> object:
    if values.dtype.kind in "iu":
        return as_column(values.tolist())
    if values.dtype.kind in "bf":
        return values.astype(float)
    if values.dtype.kind == "S":
        return pa.array([word.decode(errors="backslashreplace") for word in values.tolist()], pa.large_string())
    with parsing(_KIND):
        return pa.array(values.astype(str).tolist(), pa.large_string())


def _take_sparse(arrays: dict[str, Array], limits: Limits) -> sparse.csr_matrix:
    if arrays["shape"].shape != (2,) or arrays["shape"].dtype.kind not in "iu":
        raise DrCoreError("The sparse array does not have two dimensions. Save one with a row for each point.")
    limits.check(rows=arrays["shape"][0], sparse_columns=arrays["shape"][1])
    own = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets", "_is_array")
    if arrays["data"].dtype.kind in "biuf":
        # Repeated entries are added up, which would overflow a small type.
        arrays["data"] = arrays["data"].astype(float)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **{key: arrays.pop(key) for key in own if key in arrays})
    file.seek(0)
    with parsing("a sparse matrix"):
        return checked_csr(sparse.load_npz(file))


def checked_csr(matrix: Matrix) -> sparse.csr_matrix:
    """Compiled code trusts the indices, so a wrong one would crash the process. Raises ValueError, as SciPy does."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("its row pointers decrease")
    matrix = sparse.csr_matrix(matrix)
    matrix.sum_duplicates()
    return matrix
