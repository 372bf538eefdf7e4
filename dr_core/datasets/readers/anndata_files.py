"""AnnData, as an .h5ad file or in memory. The anndata library is an extra, and is imported only to read a file."""

import io
import sys
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Matrix
from dr_core.datasets.readers.numpy_files import checked_csr
from dr_core.datasets.readers.structured import as_column
from dr_core.datasets.readers.table import Limits, Table, format_list, parsing
from dr_core.errors import DrCoreError, library_warnings_dropped, unknown
from dr_core.notes import Note

HDF5 = b"\x89HDF\r\n\x1a\n"
_ROW_ID = "obs_names"
_STRING_BYTES = 64  # about what Python needs for a short string


class _Part(NamedTuple):
    values: Any
    names: Any = ()  # of its columns


def is_anndata(value: object) -> bool:
    """Whoever has an AnnData has imported the library, so this never needs to."""
    return isinstance(value, getattr(sys.modules.get("anndata"), "AnnData", ()))


def read_h5ad(data: bytes, limits: Limits) -> Table:
    try:
        import anndata
        import h5py
    except ImportError as error:
        raise DrCoreError(
            'Reading an .h5ad file needs the anndata library. Run pip install ".[anndata]" in the dr-core folder.'
        ) from error
    # The warnings are of older layouts, which are read all the same.
    with parsing("AnnData"), library_warnings_dropped():
        with h5py.File(contents := io.BytesIO(data), "r+") as file:
            limits.check(unpacked_bytes=_unpacked_bytes(file, set()))
            if "obs" not in file or "var" not in file:
                raise DrCoreError("It is an HDF5 file but no AnnData. Save it as .h5ad, CSV, Parquet or NumPy.")
            # uns is not used, and may hold types that only a newer anndata reads. Old layouts keep categories there.
            if "uns" in file and "encoding-type" in file.attrs:
                del file["uns"]
        annotated = anndata.read_h5ad(contents)
    return anndata_table(annotated, limits)


def _unpacked_bytes(item: Any, seen: set[Any]) -> int:
    """From the headers alone. HDF5 can point into other files on this machine, and those are never followed."""
    import h5py

    is_group = isinstance(item, h5py.Group)
    if is_group:
        has_links = not all(isinstance(item.get(name, getlink=True), h5py.HardLink) for name in item)
    else:
        has_links = bool(item.external or item.is_virtual)
    if has_links or item.id in seen:
        raise DrCoreError("It holds HDF5 links, which are not followed. Save it again with write_h5ad.")
    seen.add(item.id)
    if is_group:
        return sum(_unpacked_bytes(member, seen) for member in item.values())
    return int(item.size or 0) * (_STRING_BYTES if item.dtype.hasobject else item.dtype.itemsize)


def anndata_table(annotated: Any, limits: Limits) -> Table:
    """The columns of ``obs``. The table has no matrix until ``choose_matrix`` picks one."""
    n_rows = annotated.n_obs
    if not n_rows:
        raise DrCoreError("The AnnData has no rows. Check the filters that made it.")
    limits.check_shape(n_rows, annotated.obs.shape[1])
    parts = {"X": _Part(annotated.X, annotated.var_names)}
    if annotated.raw is not None:
        parts["layer:raw"] = _Part(annotated.raw.X, annotated.raw.var_names)
    parts |= {f"layer:{name}": _Part(values, annotated.var_names) for name, values in annotated.layers.items() if name}
    parts |= {f"obsm:{name}": _Part(values) for name, values in annotated.obsm.items()}
    obs = annotated.obs
    has_ids = not obs.index.equals(pd.RangeIndex(n_rows).astype(str))
    cells = [(_ROW_ID, obs.index.to_series())] if has_ids else []
    cells += obs.items()
    return Table(
        names=[str(name) for name, _ in cells],
        columns=[_as_column(values) for _, values in cells],
        lines=np.arange(1, n_rows + 1),
        is_typed=True,
        row_id=_ROW_ID if has_ids else None,
        matrix_choices={key: part for key, part in parts.items() if _holds_numbers(part.values)},
    )


def choose_matrix(table: Table, layer: str | None, obsm: str | None, limits: Limits) -> Table:
    """An AnnData's table with X, a layer or an obsm entry as its matrix. Any other table stays as it is."""
    choices = table.matrix_choices
    if choices is None:
        if layer or obsm:
            raise DrCoreError("Only AnnData has layers (--layer) and obsm entries (--obsm). Leave them unset.")
        return table
    if layer and obsm:
        raise DrCoreError("The data is either a layer (--layer) or an obsm entry (--obsm). Choose one of them.")
    key = f"layer:{layer}" if layer else f"obsm:{obsm}" if obsm else "X"
    layers, entries = (
        [name.removeprefix(kind) for name in choices if name.startswith(kind)] for kind in ("layer:", "obsm:")
    )
    others = " or ".join(
        f"{kind} ({flag}: {format_list(names)})"
        for kind, flag, names in (("a layer", "--layer", layers), ("an obsm entry", "--obsm", entries))
        if names
    )
    if key not in choices:
        if layers and layer:
            raise unknown("layer", layer, layers)
        if entries and obsm:
            raise unknown("obsm entry", obsm, entries)
        absent = "layers" if layer else "obsm entries" if obsm else "X"
        raise DrCoreError(f"The AnnData has no {absent}. " + (f"Choose {others}." if others else "Check the data."))
    notes = [*table.notes, f"The data is {key}."]
    if others and key == "X":
        notes.append(Note("advice", f"The data could also be {others}.", "layer" if layers else "obsm"))
    values, names = choices[key]
    table = replace(table, holds_cells=not obsm, has_float32=np.float32 in _types(values))
    return replace(table, matrix=_loaded(values, limits), matrix_names=tuple(names), notes=notes)


def obsm_arrays(table: Table) -> dict[str, Any]:
    """The dense obsm entries, by their names."""
    return {
        key.removeprefix("obsm:"): values
        for key, (values, _) in (table.matrix_choices or {}).items()
        if key.startswith("obsm:") and isinstance(values, np.ndarray | pd.DataFrame)
    }


def _holds_numbers(values: Any) -> bool:
    if len(getattr(values, "shape", ())) != 2 or not values.shape[1]:
        return False
    return all(dtype.kind in "biuf" for dtype in _types(values))


def _types(values: Any) -> list[Any]:
    return list(values.dtypes) if isinstance(values, pd.DataFrame) else [getattr(values, "dtype", np.dtype(object))]


def _loaded(values: Any, limits: Limits) -> Matrix:
    if hasattr(values, "to_memory"):  # a sparse matrix that is still on disk
        values = values.to_memory()
    if not sparse.issparse(values):
        limits.check_shape(*values.shape)
        return np.asarray(values, dtype=float)
    limits.check(sparse_columns=values.shape[1])
    with parsing("a sparse matrix"):
        parts = values.data.astype(float), values.indices, values.indptr
        return checked_csr(type(values)(parts, values.shape, copy=True))


def _as_column(values: pd.Series) -> object:
    if values.dtype.kind == "f":
        return values.to_numpy(float, na_value=np.nan)
    return as_column(values.astype(object if values.dtype.kind in "iu" else str).where(values.notna(), None).tolist())
