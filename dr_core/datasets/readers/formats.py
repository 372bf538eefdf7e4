"""Telling a file's format, and the tables that lead from a format to its reader."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
from scipy import sparse

from dr_core.datasets.readers import delimited, documents, excel, files, frames, genomics, matrices, records
from dr_core.datasets.readers.files import Contents, File, Text
from dr_core.datasets.readers.genomics import is_anndata
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.errors import DrCoreError, Question, explained, format_list, unknown
from dr_core.notes import Note

__all__ = ["existing_path", "is_anndata", "members", "name_of", "read_cells", "read_table"]

Options = Mapping[str, Any]

_PICKLE = rb"\x80[\x02-\x05]"
_OLD_OFFICE, _WORKBOOK = b"\xd0\xcf\x11\xe0", "xl/workbook.xml"
# By how the file starts.
_BINARY_FORMATS: dict[bytes, Callable[[File, Options, Limits], Table]] = {
    b"\x93NUMPY": matrices.read_npy,
    b"PAR1\x15": records.read_parquet,
    b"\x89HDF\r\n\x1a\n": genomics.read_hdf5,
    _OLD_OFFICE: excel.read_workbook,
}
_NUMBER = r"[-+]?[\d.]++(?:[eE][-+]?\d++)?"
# A label and two index:value pairs, after any comments and shorter rows. One pair alone could be a time of day.
_LIBSVM = (
    rf"(?:\s*+(?:#[^\r\n]*+|{_NUMBER}(?:[ \t]++qid:\d++)?(?:[ \t]++\d++:{_NUMBER})?[ \t]*+(?=[\r\n#])))*+"
    rf"\s*+{_NUMBER}(?:,\d++)*+(?:[ \t]++qid:\d++)?(?:[ \t]++(?!0\d)\d++:(?!0\d){_NUMBER}){{2}}"
)
_ARFF = r"(?:\s*+%[^\r\n]*+)*+\s*+@relation\b[^@]*+@attribute\b"
_JSON = r'[\s\[]*+\{\s*+"[^"]*+"\s*+:|\s*+\[\s*+(\[[\s\d\[\]-]|"[^"]*+"\s*+,)'
# By the file's ending, or by how its text starts. Any other text is delimited, or has a document on each line.
_TEXT_FORMATS: list[tuple[tuple[str, ...], str, Callable[[Text, Options], Table]]] = [
    ((".mtx",), r"%%?MatrixMarket", matrices.read_matrix_market),
    ((".arff",), _ARFF, records.read_arff),
    ((".libsvm", ".svmlight"), _LIBSVM, matrices.read_libsvm),
    ((), r'\s*"?!(series|sample)_', genomics.read_geo),
    ((".json", ".jsonl", ".ndjson"), _JSON, records.read_json),
]
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".data", ".dat")
_OTHER_ARCHIVES = (".tar", ".tgz", ".xz", ".bz2", ".7z", ".rar", ".zst")
_DECIMAL_MARKS = {"point": ".", "comma": ","}


def existing_path(source: str | PathLike[str], kind: str = "file", keys: Mapping[str, object] | None = None) -> Path:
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
    like = like or {}
    options = {name: value for name, value in options.items() if value is not None}
    options |= {"usual_decimal": like.get("decimal"), "index_base": like.get("index_base"), "width": like.get("width")}
    if decimal := options.get("decimal"):
        options["decimal"] = _DECIMAL_MARKS.get(decimal, decimal)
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
        file, contents, _ = unwrapped = _unwrapped(file, limits)
        if _is_workbook(file, contents):
            return excel.workbook_cells(file, options, limits)
        if contents is None and not _binary_reader(file):
            text = _as_text(file, options, limits)
            if not _text_reader(text):
                return delimited.delimited_cells(text, options)
        table = _read(*unwrapped, options, limits)
        frame = table.frame.assign(**table.spellings) if table.matrix is None else _as_frame(table, limits)
        if table.row_id:
            frame = frame[[table.row_id, *frame.columns.drop(table.row_id)]]
        rows = [frame.columns, *frame.astype(object).where(frame.notna(), None).to_numpy()]
        return frames.cells_frame(enumerate(([*map(frames.as_text, row)] for row in rows), 1), limits)


def _as_frame(table: Table, limits: Limits) -> pd.DataFrame:
    matrix: Any = table.matrix
    limits.check_shape(*matrix.shape)
    frame = pd.DataFrame(matrix.toarray() if sparse.issparse(matrix) else matrix)
    return frame.rename(columns=lambda at: f"column {at + 1}").join(table.frame)


def members(file: File, limits: Limits) -> list[File] | None:
    """The files in a folder, a zip or an .npz, without a README or the like. None for a file that is one table."""
    with _naming(file):
        if isinstance(file, Path) and not (file.is_file() or file.is_dir()):
            return None
        contents = files.contents_of(file, limits)
        if contents is None or {_WORKBOOK, "format.npy"} & set(map(str, contents)):
            return None
        return [get() for path, get in files.visible(contents).items() if not files.is_description(path)]


@contextmanager
def _naming(file: Any) -> Iterator[None]:
    with explained(f"{name_of(file)}:"):
        try:
            yield
        except OSError as error:
            raise DrCoreError(f"It cannot be read ({error.strerror or error}). Check the file.") from error
        except MemoryError:
            raise DrCoreError("It does not fit in this machine's memory. Save a part of the data.") from None


def _unwrapped(file: File, limits: Limits) -> tuple[File, Contents | None, list[Note]]:
    """The file without the gzip or the zip around it, the files in it if it has several, and notes."""
    if isinstance(file, Path) and file.is_dir():
        return file, files.contents_of(file, limits), []
    if isinstance(file, Path) and not file.is_file():  # a pipe can be read only once
        file = Upload(file.name, files.first_bytes(file, limits.bytes + 1))
    limits.check(bytes=files.size_of(file))
    file = files.without_gzip(file, limits)
    contents = files.contents_of(file, limits)
    shown = files.visible(contents or {})
    data = [path for path in shown if not files.is_description(path)] or list(shown)
    if len(data) != 1 or data[0].suffix == ".npy" or _is_zarr(contents or {}):
        return file, contents, []
    others = [path for path in shown if path != data[0]]
    note = Note("data", f"{data[0]} is read. The archive's other files are not: {format_list(others)}.")
    file = files.without_gzip(shown[data[0]](), limits)
    return file, files.contents_of(file, limits), [note] if others else []


def _read(file: File, contents: Contents | None, notes: list[Note], options: Options, limits: Limits) -> Table:
    if _is_workbook(file, contents):
        table = excel.read_workbook(file, options, limits)
    elif contents is not None:
        table = _read_several(contents, options, limits)
    elif read_binary := _binary_reader(file):
        table = read_binary(file, options, limits)
    else:
        text = _as_text(file, options, limits)
        if read_text := _text_reader(text):
            table = read_text(text, options)
        else:
            table = delimited.read_delimited(text, options, may_be_prose=_ending(file) not in _TABLE_ENDINGS)
        if not text.is_utf8:
            notes = [*notes, Note("data", f"The text was read as {text.encoding}."), files.ENCODING_ADVICE]
    table.notes[:0] = notes
    return table


def _read_several(contents: Contents, options: Options, limits: Limits) -> Table:
    if _is_zarr(contents):
        raise DrCoreError("It is a Zarr store, which is not read. Save the AnnData with write_h5ad.")
    if {"mimetype", "[Content_Types].xml"} & set(map(str, contents)):
        raise DrCoreError("It is a Word or other office file, but no Excel workbook. Save it as .xlsx, CSV or text.")
    shown = files.visible(contents)
    data = [path for path in shown if path.suffix == ".npy" or not files.is_description(path)]
    if data and len({path.stem for path in data if path.suffix == ".npy"}) == len(data):
        return matrices.read_arrays({path.stem: shown[path]() for path in data}, options, limits)
    return genomics.read_10x(shown, options, limits) or documents.read_folder(contents, options, limits)


def _ending(file: File) -> str:
    return PurePath(file.name).suffix.lower()


def _is_zarr(contents: Contents) -> bool:
    return any(path.name in (".zgroup", ".zarray", "zarr.json") for path in contents)


def _is_workbook(file: File, contents: Contents | None) -> bool:
    if isinstance(file, Path) and file.is_dir():
        return False
    return files.first_bytes(file, 4) == _OLD_OFFICE or _WORKBOOK in map(str, contents or ())


def _binary_reader(file: File) -> Callable[[File, Options, Limits], Table] | None:
    start = files.first_bytes(file)
    return next((read for signature, read in _BINARY_FORMATS.items() if start.startswith(signature)), None)


def _text_reader(text: Text) -> Callable[[Text, Options], Table] | None:
    start, ending = text.start(), _ending(text.file)
    matching = (read for endings, mark, read in _TEXT_FORMATS if ending in endings or re.match(mark, start, re.I))
    return next(matching, None)


def _as_text(file: File, options: Options, limits: Limits) -> Text:
    """Refuses the formats that are not read, so that none passes for documents."""
    if _ending(file) in _OTHER_ARCHIVES:
        raise DrCoreError("Of archives, only zip and gzip are read. Unpack it and give the folder, or zip that.")
    if re.match(_PICKLE, files.first_bytes(file, 2)):
        raise DrCoreError("It is a pickle, which could run code and is never opened. Save it as Parquet or CSV.")
    if not (kind := documents.other_kind(_ending(file))):
        try:
            text = files.as_text(file, options.get("encoding"), limits)
        except files.NotTextError as error:
            raise Question(f"{error} If it is text, name its encoding.", encoding=...) from None
        if not (kind := documents.other_kind(start=text.start())):
            return text
    raise DrCoreError(f"It is {kind}, which is not read. Save it as CSV, .xlsx, Parquet, NumPy or plain text.")
