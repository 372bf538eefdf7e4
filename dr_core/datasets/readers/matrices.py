"""Matrices: NumPy's .npy and .npz, LIBSVM and Matrix Market. Nothing is unpickled."""

import io
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.readers import cells, files, frames
from dr_core.datasets.readers.files import File, Text
from dr_core.datasets.readers.table import Limits, Options, Table, parsing
from dr_core.errors import DrCoreError, format_list

_LABEL_NAMES = ("y", "label", "labels", "class", "classes", "target")
_SPARSE_PARTS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets", "_is_array")
_STRAY = re.compile(rb"(?:\s*+%[^\n]*+)*+[-+.eE\d\s]*+.", re.DOTALL)


def matrix_table(matrix: Matrix, beside: Iterable[tuple[str, Any]], options: Options, limits: Limits) -> Table:
    """A matrix of features, and the columns that describe its rows."""
    table = frames.from_columns(beside, matrix.shape[0], options, limits)
    matrix = _as_floats(matrix, limits)
    table.matrix = matrix if sparse.issparse(matrix) else cells.without_codes(matrix, options.get("na", ()))
    return table


def _as_floats(matrix: Matrix, limits: Limits) -> Matrix:
    """A dense or CSR matrix. Single precision is kept, because coordinates are written as the data was stored."""
    dtype = np.float32 if matrix.dtype in (np.float16, np.float32) else float
    if not sparse.issparse(matrix):
        limits.check_shape(*matrix.shape)
        return np.asarray(matrix, dtype)
    limits.check_sparse_shape(*matrix.shape)
    with parsing("a sparse matrix"):
        if matrix.format in ("csr", "csc", "bsr"):
            # Compiled code trusts the indices, so a wrong one would crash the process.
            matrix = type(matrix)((matrix.data.astype(dtype), matrix.indices, matrix.indptr), matrix.shape, copy=True)
            matrix.check_format(full_check=True)
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("its row pointers decrease")
        rows = sparse.csr_matrix(matrix, dtype=dtype)
    rows.sum_duplicates()
    return rows


def read_npy(file: File, options: Options, limits: Limits) -> Table:
    return read_arrays({"array": file}, options, limits)


def _load_array(file: File, limits: Limits) -> Array:
    with files.opened(file) as stream, parsing("a NumPy array"):
        is_old = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise DrCoreError("The array holds Python objects, which are never unpickled. Save numbers or strings.")
        limits.check(cells=math.prod(shape), unpacked_bytes=math.prod(shape) * dtype.itemsize)
        stream.seek(0)
        return np.load(stream, allow_pickle=False)


def read_arrays(named: Mapping[str, File], options: Options, limits: Limits) -> Table:
    """The data is X, or else the largest array. Arrays with one value for each of its rows describe them."""
    arrays = {name: _load_array(file, limits) for name, file in named.items()}
    if {"format", "shape", "data"} <= arrays.keys():
        name, main = "the sparse matrix", _take_sparse(arrays, limits)
    else:
        largest = max(arrays, key=lambda key: (key.lower() not in _LABEL_NAMES, arrays[key].size, arrays[key].nbytes))
        name = next((key for key in ("X", "x", "data") if key in arrays), largest)
        main = arrays.pop(name)
    if main.ndim == 0 or 0 in main.shape or main.dtype.kind not in "biuf":
        raise DrCoreError("The array is empty, or holds more than real numbers. Save floats, with a row a point.")
    n_rows = main.shape[0]
    with parsing("a NumPy array"):
        beside = {key: each.ravel().tolist() for key, each in arrays.items() if each.shape in ((n_rows,), (n_rows, 1))}
    table = matrix_table(main if main.ndim == 2 else main.reshape(n_rows, -1), beside.items(), options, limits)
    table.label = next((key for key in table.frame if key.lower() in _LABEL_NAMES or len(beside) == 1), None)
    if main.ndim > 2:
        table.note(f"Each item of shape {main.shape[1:]} was flattened into one row.")
    if unused := [key for key in arrays if key not in beside]:
        table.note(f"The data is {name}. These arrays are not used: {format_list(unused)}.")
    return table


def _take_sparse(arrays: dict[str, Array], limits: Limits) -> Matrix:
    if arrays["shape"].shape != (2,) or arrays["shape"].dtype.kind not in "iu":
        raise DrCoreError("The sparse array does not have two dimensions. Save one with a row for each point.")
    limits.check_sparse_shape(*arrays["shape"].tolist())
    if arrays["data"].dtype.kind in "biu":  # repeated entries are added up, which would overflow a small type
        arrays["data"] = arrays["data"].astype(float)
    own = io.BytesIO()
    np.savez(own, **{key: arrays.pop(key) for key in _SPARSE_PARTS if key in arrays})  # type: ignore[arg-type]
    own.seek(0)
    with parsing("a sparse matrix"):
        return sparse.load_npz(own)


def read_libsvm(text: Text, options: Options) -> Table:
    """The format stores neither its width nor its first index, so new rows take both from the data."""
    from sklearn.datasets import load_svmlight_file

    limits, whole = text.limits, text.whole()
    limits.check(rows=whole.count("\n") / 2, cells=whole.count(":"))
    if index := re.search(r"[ \t]([1-9]\d{8,17})\d*:", whole):  # it would overflow in the parser
        limits.check(sparse_columns=int(index[1]))
    if re.search(r"^[-+\d.]+,", whole, re.MULTILINE):
        raise DrCoreError("Some rows of this LIBSVM file have several labels. Keep one label a row.")
    with parsing("LIBSVM"):
        stream = io.BytesIO(whole.encode().replace(b"\r", b"\n"))
        stored, labels, queries = load_svmlight_file(stream, zero_based=True, query_id=True)
    has_zero = bool((stored.indices == 0).any())
    base = int(not has_zero) if options.get("index_base") is None else options["index_base"]
    if base and has_zero:
        raise DrCoreError("Its indices count from 0, and those of the data from 1. Save both in the same way.")
    width = max(stored.shape[1] - base, options.get("width") or 1)
    matrix = sparse.csr_matrix((stored.data, stored.indices - base, stored.indptr), (len(labels), width))
    beside = [("label", labels), *([("qid", queries)] if len(queries) == len(labels) else [])]
    table = matrix_table(matrix, beside, options, limits)
    table.label, table.index_base = "label", base
    return table


def read_matrix_market(text: Text, options: Options) -> Table:
    table = matrix_table(load_matrix_market(text), (), options, text.limits)
    table.note("The matrix keeps its rows as stored. For 10x Genomics data, give the folder that has the barcodes.")
    return table


def load_matrix_market(text: Text) -> Matrix:
    from scipy.io import mminfo, mmread

    content = text.whole().encode()
    with parsing("Matrix Market"):
        n_rows, n_columns, n_entries, form, kind, _ = mminfo(io.BytesIO(content))
    text.limits.check(cells=n_rows * n_columns if form == "array" else n_entries)
    if kind == "complex" or not n_rows or not n_columns or n_entries > len(content):
        raise DrCoreError("The matrix is empty or complex, or the file is too short for its header. Save it again.")
    # The parser stops at a stray character without a word, and would read 1,5 as 1.
    if stray := _STRAY.match(content):
        line = content.count(b"\n", 0, stray.end() - 1) + 1
        raise DrCoreError(f"Line {line:,} of the matrix holds something other than numbers. Correct it.")
    with parsing("Matrix Market"):
        return mmread(io.BytesIO(content.replace(b" integer ", b" real ", 1) + b"\n"), spmatrix=False)
