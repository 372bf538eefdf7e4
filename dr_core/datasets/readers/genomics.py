"""The formats of genomics: AnnData, 10x Genomics and GEO. The libraries for HDF5 are an extra."""

import io
import math
import re
import sys
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Matrix
from dr_core.datasets.readers import files, frames, matrices
from dr_core.datasets.readers.delimited import read_delimited
from dr_core.datasets.readers.files import Contents, File, Text
from dr_core.datasets.readers.table import Limits, Options, Table, Upload, parsing
from dr_core.errors import DrCoreError, Question, format_list, library_warnings_dropped
from dr_core.notes import Note
from dr_core.options import STORED

_STRING_BYTES = 64  # about what Python needs for a short string
_LEAST_NUMBER_BYTES = 4  # small integers become floats


def is_anndata(value: object) -> bool:
    """Whoever has an AnnData has imported the library, so this never needs to."""
    return isinstance(value, getattr(sys.modules.get("anndata"), "AnnData", ()))


def read_hdf5(file: File, options: Options, limits: Limits) -> Table:
    try:
        import anndata
        import h5py
    except ImportError as error:
        raise DrCoreError('HDF5 needs an extra. Run pip install ".[anndata]" in the dr-core folder.') from error
    copy = io.BytesIO(files.first_bytes(file))
    # The warnings are about older layouts, which are read all the same.
    with parsing("AnnData or Cell Ranger's HDF5"), library_warnings_dropped():
        with h5py.File(copy, "r+") as stored:
            limits.check(unpacked_bytes=_unpacked_bytes(stored, set()))
            if "obs" not in stored or "var" not in stored:
                return _read_cell_ranger(stored, options, limits)
            # uns is not used, and may hold types that only a newer anndata reads. Old layouts keep categories there.
            if "uns" in stored and "encoding-type" in stored.attrs:
                del stored["uns"]
        annotated = anndata.read_h5ad(copy)
    return from_anndata(annotated, options, limits)


def _unpacked_bytes(item: Any, seen: set[Any]) -> int:
    """From the headers alone. HDF5 can point into other files on this machine, and those are never followed."""
    import h5py

    if isinstance(item, h5py.Group):
        has_links = not all(isinstance(item.get(name, getlink=True), h5py.HardLink) for name in item)
    else:
        has_links = bool(item.external or item.is_virtual)
    if has_links or item.id in seen:
        raise DrCoreError("It holds HDF5 links, which are not followed. Save it again with write_h5ad.")
    seen.add(item.id)
    if isinstance(item, h5py.Group):
        return sum(_unpacked_bytes(member, seen) for member in item.values())
    each = _STRING_BYTES if item.dtype.hasobject else max(item.dtype.itemsize, _LEAST_NUMBER_BYTES)
    return each * max(int(item.size or 0), math.prod(item.chunks or ()))


def from_anndata(annotated: Any, options: Options, limits: Limits) -> Table:
    if not annotated.n_obs:
        raise DrCoreError("The AnnData has no rows. Check the filters that made it.")
    parts = {"X": annotated.X, "layer:raw": None if annotated.raw is None else annotated.raw.X}
    parts |= {f"layer:{name}": values for name, values in annotated.layers.items() if name}
    parts |= {f"{STORED}{name}": values for name, values in annotated.obsm.items()}
    parts = {key: values for key, values in parts.items() if _holds_numbers(values)}
    key, notes = _chosen_part(list(parts), options.get("layer"), options.get("obsm"))
    values = parts[key].to_memory() if hasattr(parts[key], "to_memory") else parts[key]  # it may still be on disk
    obs = annotated.obs
    has_ids = not obs.index.equals(pd.RangeIndex(len(obs)).astype(str))
    beside = [*([("obs_names", pd.Series(obs.index))] if has_ids else []), *((str(name), obs[name]) for name in obs)]
    table = matrices.matrix_table(values if sparse.issparse(values) else np.asarray(values), beside, options, limits)
    table.parts, table.row_id, table.notes = parts, "obs_names" if has_ids else None, table.notes + notes
    if not key.startswith(STORED):
        owner = annotated.raw if key == "layer:raw" and "raw" not in annotated.layers else annotated
        table.holds_cells, table.matrix_names = True, tuple(map(str, owner.var_names))
    return table


def _holds_numbers(values: Any) -> bool:
    if len(getattr(values, "shape", ())) != 2 or not values.shape[1]:
        return False
    dtypes = values.dtypes if isinstance(values, pd.DataFrame) else [getattr(values, "dtype", np.dtype(object))]
    return all(dtype.kind in "biuf" for dtype in dtypes)


def _chosen_part(keys: list[str], layer: str | None, obsm: str | None) -> tuple[str, list[Note]]:
    if layer and obsm:
        raise Question("The data is either a layer or an obsm entry. Choose one of them.", layer=..., obsm=...)
    key = f"layer:{layer}" if layer else f"{STORED}{obsm}" if obsm else "X"
    if key not in keys:
        raise Question(f"The AnnData has no {key}. Its parts are: {format_list(keys)}.", layer=..., obsm=...)
    notes = [Note("data", f"The data is {key}.")]
    for option in ("layer", "obsm") if key == "X" else ():
        if others := [each for each in keys if each.startswith(option)]:
            notes.append(Note("advice", f"The data could also be {format_list(others)}.", option))
    return key, notes


def _read_cell_ranger(stored: Any, options: Options, limits: Limits) -> Table:
    """Version 3 has one group called matrix, and version 2 has one for each genome."""
    groups = [group for group in stored.values() if hasattr(group, "keys") and {"barcodes", "indptr"} <= set(group)]
    if len(groups) != 1:
        raise DrCoreError("It is HDF5, but neither AnnData nor one matrix from Cell Ranger. Save it as .h5ad or CSV.")
    group = groups[0]
    n_features, n_cells = group["shape"][:].tolist()
    limits.check_sparse_shape(n_cells, n_features)
    matrix = sparse.csr_matrix((group["data"][:], group["indices"][:], group["indptr"][:]), (n_cells, n_features))
    names = "genes" if "genes" in group else "features/id"
    barcodes, genes = (group[path][:].astype(str).tolist() for path in ("barcodes", names))
    return _cells_by_genes(matrix, barcodes, genes, options, limits)


def read_10x(contents: Contents, options: Options, limits: Limits) -> Table | None:
    """A Matrix Market file beside its barcodes, or None if there is no such pair."""
    found, barcodes, features = (
        [path for path in contents if re.search(rf"{pattern}(\.gz)?$", path.name.lower())]
        for pattern in (r"\.mtx", r"barcodes\.(tsv|txt)", r"(features|genes)\.(tsv|txt)")
    )
    if not found or not (barcodes or features):
        return None
    if len(found) > 1 or len(barcodes) != 1:
        listed = format_list(found + barcodes)
        raise DrCoreError(f"It holds several 10x runs, or no barcodes.tsv: {listed}. Give all the files of one run.")

    def text_of(path: PurePosixPath) -> Text:
        return files.as_text(files.without_gzip(contents[path](), limits), options.get("encoding"), limits)

    def first_column(paths: list[PurePosixPath]) -> list[str]:
        whole = text_of(paths[0]).whole().strip() if paths else ""
        limits.check_sparse_shape(0, whole.count("\n") + whole.count("\r"))
        return [line.partition("\t")[0] for line in whole.splitlines()]

    matrix = matrices.load_matrix_market(text_of(found[0])).T
    return _cells_by_genes(matrix, first_column(barcodes), first_column(features), options, limits)


def _cells_by_genes(matrix: Matrix, barcodes: list[str], genes: list[str], options: Options, limits: Limits) -> Table:
    if len(barcodes) != matrix.shape[0] or len(genes) not in (0, matrix.shape[1]):
        raise DrCoreError(
            f"The matrix has {matrix.shape[0]:,} cells and {matrix.shape[1]:,} features, but {len(barcodes):,} "
            f"barcodes and {len(genes):,} features are listed. Use the files of one run, with no header line."
        )
    table = matrices.matrix_table(matrix, [("barcode", barcodes)], options, limits)
    table.note("It is read as 10x Genomics data, with a row for each cell and a column for each feature of any type.")
    return replace(table, row_id="barcode", holds_cells=True, matrix_names=tuple(genes))


def read_geo(text: Text, options: Options) -> Table:
    above, *rest = re.split(r'"?!series_matrix_table_(?:begin|end)[^\r\n]*', text.whole(), maxsplit=2)
    if len(rest) < 2:
        raise DrCoreError("This GEO file has no whole table below its ! lines. Download the series matrix again.")
    if not re.search(r"[\r\n]\s*\S", body := rest[0].strip("\r\n")):
        raise DrCoreError("This GEO table has no rows, as is usual for sequencing. Use the supplementary counts.")
    n_above = above.count("\n") + 1  # they are kept as empty lines, so that messages give the file's line numbers
    alone = Text(Upload("table", ("\n" * n_above + body).encode()), "utf-8", text.limits)
    table = read_delimited(alone, {**options, "header": n_above + 1})
    table.row_id, samples = table.frame.columns[0], table.frame.columns[1:]
    # A characteristic is written "tissue: liver", and one line may hold different ones for different samples.
    traits: dict[str, dict[str, str]] = {}
    for line in re.findall(r"!Sample_characteristics\w*\"?\t([^\r\n]*)", above):
        for sample, cell in zip(samples, line.split("\t"), strict=False):
            if characteristic := cell.strip('"'):
                trait, value = characteristic.split(":", 1) if ":" in cell else ("characteristics", characteristic)
                traits.setdefault(trait.strip(), {})[sample] = value.strip()
    if traits:
        named = ((trait, [values.get(sample) for sample in samples]) for trait, values in traits.items())
        annotations = frames.from_columns(named, len(samples), options, text.limits)
        table.column_annotations = annotations.frame.set_axis(samples)
    return table
