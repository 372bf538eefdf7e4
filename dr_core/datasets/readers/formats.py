"""Telling a file's format, and the tables that lead from a format to its reader."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from dr_core.datasets.readers import delimited, documents, files, frames, genomics, layout, matrices, records
from dr_core.datasets.readers.files import Contents, File, Text
from dr_core.datasets.readers.genomics import is_anndata
from dr_core.datasets.readers.table import Limits, Options, Table, Upload
from dr_core.errors import DrCoreError, explained, unknown

__all__ = ["existing_path", "is_anndata", "members", "name_of", "read_cells", "read_table"]

_WORKBOOK = PurePosixPath("xl/workbook.xml")
# By how the file starts.
_BINARY_FORMATS: dict[bytes, Callable[[File, Options, Limits], Table]] = {
    b"\x93NUM": matrices.read_npy,
    b"PAR1\x15": records.read_parquet,
    b"\x89HDF": genomics.read_hdf5,
    b"\xd0\xcf\x11\xe0": records.read_workbook,
}
# A label and two index:value pairs, on any line. One pair alone could be a time of day.
_LIBSVM = r"(?s:.*?)(?m:^)[-+\d.,e]++( qid:\d++)?([ \t]++(?!0\d)\d++:(?!0\d)[-+\d.e]++){2}"
# By the file's ending, or by how its text starts. Any other text is delimited, or has a document on each line.
_TEXT_FORMATS: list[tuple[tuple[str, ...], str, Callable[[Text, Options], Table]]] = [
    ((".mtx",), r"%%?MatrixMarket", matrices.read_matrix_market),
    ((".arff",), r"(\s*+%.*+)*+\s*+@relation\b[^@]*+@attribute\b", records.read_arff),
    ((".libsvm", ".svmlight"), rf"(?=\s*+[-+#\d]){_LIBSVM}", matrices.read_libsvm),
    ((), r'\s*"?!(series|sample)_', genomics.read_geo),
    ((".json", ".jsonl", ".ndjson"), r'[\s\[]*+\{\s*+"[^"]*+"\s*+:|\s*+\[\s*+(\[|"[^"]*+"\s*+,)', records.read_json),
]
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".data", ".dat")
_ADVICE = "Save it as CSV, .xlsx, Parquet, NumPy or plain text, and several files as a zip."


def existing_path(source: str | PathLike[str], kind: str = "file", keys: Options | None = None) -> Path:
    """``keys`` are the names that could have been meant instead of a path."""
    if not isinstance(source, str | PathLike):
        raise DrCoreError(f"A {kind} is named by its path, not by a {type(source).__name__}.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on a name such as ~data.csv)
    if str(source) and os.path.exists(path):  # noqa: PTH110 (Path's raises on a name that is too long)
        return path.resolve() if path.is_dir() else path
    if keys and not path.suffix and len(path.parts) < 2:
        raise DrCoreError(f"{unknown(kind, str(source), keys)} No file has that name either.")
    raise DrCoreError(f"There is no file or folder {str(source)!r}. Check the path.")


def name_of(file: Any) -> str:
    return "your AnnData" if is_anndata(file) else "your data" if isinstance(file, pd.DataFrame) else file.name


def read_table(file: Any, options: Options, limits: Limits, *, like: Options | None = None) -> Table:
    """Reads a path, an upload, a DataFrame or an AnnData.

    For new rows, ``like`` has the ``decimal``, ``index_base`` and ``width`` of the data.
    """
    like, options = like or {}, {name: value for name, value in options.items() if value is not None}
    options |= {"usual": like.get("decimal"), "index_base": like.get("index_base"), "width": like.get("width")}
    if decimal := options.get("decimal"):
        options["decimal"] = {"point": ".", "comma": ","}.get(decimal, decimal)
    with _naming(file):
        if isinstance(file, pd.DataFrame):
            if file.empty:
                raise DrCoreError(f"The DataFrame is empty: its shape is {file.shape}. Give one with rows and columns.")
            table = frames.from_frame(file, options, limits)
        elif is_anndata(file):
            table = genomics.from_anndata(file, options, limits)
        else:
            table = _read(*_unwrapped(file, limits), options, limits)
        if not table.parts and (options.get("layer") or options.get("obsm")):
            raise DrCoreError("Only AnnData has layers and obsm entries. Leave those options unset.")
    return table


def read_cells(file: File, options: Options, limits: Limits) -> pd.DataFrame:
    """The rows that are not empty, as strings indexed by their lines. Stored column names are the first row."""
    with _naming(file):
        file, contents = _unwrapped(file, limits)
        read_binary = _binary_reader(file, contents)
        if read_binary is records.read_workbook:
            stored, notes = records.chosen_sheet(file, options, limits)
            return _cells_frame(stored.items(), limits, notes=notes)
        if contents is None and not read_binary and not _text_reader(text := _as_text(file, options, limits)):
            separator = delimited.find_separator(text, options) or delimited.NO_SEPARATOR
            return _cells_frame(delimited.rows_of(text, separator), limits, separator=separator)
        table = _read(file, contents, options, limits)
        frame = table.frame.assign(**table.spellings)
        if table.matrix is not None:
            limits.check_shape(*table.matrix.shape)
            values = getattr(table.matrix, "toarray", table.matrix.copy)()
            frame = pd.DataFrame(values).rename(columns=lambda at: f"column {at + 1}").join(frame)
        frame = frame[sorted(frame, key=lambda name: name != table.row_id)]
        body = frame.astype(object).where(frame.notna(), None).to_numpy()
        return _cells_frame(enumerate([frame.columns, *body], 1), limits)


def _cells_frame(rows: Iterable[tuple[int, Any]], limits: Limits, **attributes: Any) -> pd.DataFrame:
    kept, width = {}, 0
    for line, row in layout.filled_rows(((line, list(map(frames.as_text, row))) for line, row in rows), []):
        kept[line], width = row, max(width, len(row))
        limits.check_shape(len(kept), width)
    if not kept:
        raise DrCoreError("The file is empty. Check that the export finished.")
    first, *others = kept.values()
    if all(len(row) == len(first) + 1 for row in others) and any(row[-1].strip() for row in others):
        first.insert(0, "")  # R writes no name over its row names
    frame = pd.DataFrame(kept.values(), index=list(kept), dtype=object).fillna("")
    frame.attrs = attributes
    return frame


def members(file: File, limits: Limits) -> list[File] | None:
    """The files in a folder, a zip or an .npz, without a README or the like. None for a file that is one table."""
    with _naming(file):
        is_pipe = isinstance(file, Path) and not (file.is_file() or file.is_dir())
        contents = None if is_pipe else files.contents_of(file, limits)
        if contents is None or _WORKBOOK in contents or PurePosixPath("format.npy") in contents:
            return None
        return [get() for get in files.data_files(contents).values()]


@contextmanager
def _naming(file: Any) -> Iterator[None]:
    with explained(f"{name_of(file)}:"):
        try:
            yield
        except OSError as error:
            raise DrCoreError(f"It cannot be read ({error.strerror or error}). Check the file.") from error
        except MemoryError:
            raise DrCoreError("It does not fit in this machine's memory. Save a part of the data.") from None


def _unwrapped(file: File, limits: Limits) -> tuple[File, Contents | None]:
    """The file without the gzip or the zip around it, and the files in it if it has several."""
    if isinstance(file, Path) and file.is_dir():
        return file, files.contents_of(file, limits)
    if isinstance(file, Path) and not file.is_file():  # a pipe can be read only once
        file = Upload(file.name, files.first_bytes(file, limits.bytes + 1))
    limits.check(bytes=files.size_of(file))
    file = files.without_gzip(file, limits)
    contents = files.contents_of(file, limits)
    data = files.data_files(contents or {})
    if len(data) != 1 or min(data).suffix == ".npy":
        return file, contents
    file = files.without_gzip(data[min(data)](), limits)
    return file, files.contents_of(file, limits)


def _read(file: File, contents: Contents | None, options: Options, limits: Limits) -> Table:
    if read_binary := _binary_reader(file, contents):
        return read_binary(file, options, limits)
    if contents is not None:
        return _read_several(contents, options, limits)
    text = _as_text(file, options, limits)
    if read_text := _text_reader(text):
        table = read_text(text, options)
    else:
        table = delimited.read_delimited(text, options, may_be_prose=not file.name.lower().endswith(_TABLE_ENDINGS))
    if not text.encoding.startswith("utf-8"):
        table.note(f"The text was read as {text.encoding}.", "encoding")
    return table


def _read_several(contents: Contents, options: Options, limits: Limits) -> Table:
    names, data = {path.name for path in contents}, files.data_files(contents)
    if names & {".zgroup", ".zarray", "zarr.json"}:
        raise DrCoreError("It is a Zarr store, which is not read. Save the AnnData with write_h5ad.")
    if names & {"mimetype", "[Content_Types].xml"}:
        raise DrCoreError(f"It is a Word or other office file, but no Excel workbook. {_ADVICE}")
    if data and len({path.stem for path in data if path.suffix == ".npy"}) == len(data):
        return matrices.read_arrays({path.stem: get() for path, get in data.items()}, options, limits)
    return genomics.read_10x(data, options, limits) or documents.read_folder(contents, options, limits)


def _binary_reader(file: File, contents: Contents | None) -> Callable[[File, Options, Limits], Table] | None:
    if contents is not None:
        return records.read_workbook if _WORKBOOK in contents else None
    start = files.first_bytes(file, 8)
    return next((read for signature, read in _BINARY_FORMATS.items() if start.startswith(signature)), None)


def _text_reader(text: Text) -> Callable[[Text, Options], Table] | None:
    start, name = text.start(), text.file.name.lower()
    matching = (read for endings, mark, read in _TEXT_FORMATS if name.endswith(endings) or re.match(mark, start, re.I))
    return next(matching, None)


def _as_text(file: File, options: Options, limits: Limits) -> Text:
    """Refuses the formats that are not read, so that none passes for documents."""
    if re.match(rb"\x80[\x02-\x05]", files.first_bytes(file, 2)):
        raise DrCoreError("It is a pickle, which could run code and is never opened. Save it as Parquet or CSV.")
    if ending := documents.OTHER_ENDINGS.search(file.name):
        raise DrCoreError(f"A {ending[0]} file is not read. {_ADVICE}")
    text = files.as_text(file, options.get("encoding"), limits)
    if documents.MARKED_UP.match(text.start()):
        raise DrCoreError(f"It is HTML, XML, PDF, RTF or LaTeX, which is not read. {_ADVICE}")
    return text
