"""Telling formats apart by their content, and reading any of them into a table."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

from dr_core.datasets.readers import (
    anndata_files,
    excel,
    field_formats,
    folders,
    foreign,
    json_records,
    numpy_files,
    structured,
)
from dr_core.datasets.readers.delimited import read_delimited
from dr_core.datasets.readers.table import Dialect, Limits, Table, format_list, parsing
from dr_core.datasets.readers.text import ENCODING_HINT, Text, detect_encoding
from dr_core.datasets.readers.unpacking import GZIP, OLD_OFFICE, PARQUET, ZIP, gunzip
from dr_core.errors import DrCoreError
from dr_core.notes import Note

_OTHER_ARCHIVES = (b"\xfd7zXZ", b"BZh91AY", b"7z\xbc\xaf", b"Rar!\x1a")
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".data", ".dat"}
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}


@dataclass(frozen=True)
class Upload:
    """A file that is already in memory."""

    name: str
    contents: bytes


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Puts the file's name before an error that the user can mend."""
    try:
        yield
    except DrCoreError as error:
        raise DrCoreError(f"{name}: {error}") from error
    except OSError as error:
        raise DrCoreError(f"{name} cannot be read: {error.strerror or error}. Check the file.") from error


def contents_of(file: Path | Upload, limits: Limits) -> bytes:
    if isinstance(file, Upload):
        contents = file.contents
    else:
        limits.check(bytes=file.stat().st_size)
        with file.open("rb") as stream:
            contents = stream.read() if file.is_file() else stream.read(limits.bytes + 1)
    limits.check(bytes=len(contents))
    return contents


def open_zip(contents: bytes) -> zipfile.ZipFile | None:
    with parsing("a zip archive"):
        return zipfile.ZipFile(io.BytesIO(contents)) if contents.startswith(ZIP) else None


def read_table(file: Path | Upload, dialect: Dialect, limits: Limits) -> Table:
    with explained(file.name):
        if isinstance(file, Path) and file.is_dir():
            members = folders.folder_members(file, limits)
            return _read_10x(members, dialect, limits) or folders.documents_table(members, dialect, limits)
        path = file if isinstance(file, Path) and file.is_file() else None
        return _read(contents_of(file, limits), PurePath(file.name), dialect, limits, 0, path)


def _read(data: bytes, name: PurePath, dialect: Dialect, limits: Limits, depth: int, path: Path | None = None) -> Table:
    """``path`` is where the same bytes can be read again."""
    if depth > 1 and data.startswith((ZIP, GZIP)):
        raise DrCoreError("It is an archive within an archive. Unpack it first.")
    if data.startswith(_OTHER_ARCHIVES) or data[257:262] == b"ustar":
        raise DrCoreError("Of archives, only zip and gzip are read. Unpack it and give the folder, or zip that.")
    if data[:1] == b"\x80" and data[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05"):
        raise DrCoreError("It is a pickle, which could run code and is never opened. Save it as Parquet or CSV.")
    if data.startswith(GZIP):
        return _read(gunzip(data, limits), PurePath(name.stem), dialect, limits, depth + 1)
    if archive := open_zip(data):
        members = folders.zip_members(archive, limits)
        if "xl/workbook.xml" in archive.namelist():
            return excel.read_xlsx(data, dialect, limits)
        if "mimetype" in archive.namelist() or "[Content_Types].xml" in archive.namelist():
            raise DrCoreError(
                "It is a Word or other office file, but no Excel workbook. Save it as .xlsx, CSV or text."
            )
        return _read_archive(members, dialect, limits, depth)
    if data.startswith(numpy_files.MAGIC):
        return numpy_files.arrays_table({"array": numpy_files.read_array(data, limits)}, limits)
    if data.startswith(PARQUET) and (b"\0" in data[:100] or data.endswith(PARQUET) or name.suffix == ".parquet"):
        return structured.read_parquet(data, limits)
    if data.startswith(anndata_files.HDF5) and name.suffix.lower() in (".h5ad", ""):
        return anndata_files.read_h5ad(data, limits)
    if data.startswith(OLD_OFFICE):
        return excel.read_xls(data, dialect, limits)
    _refuse_foreign(foreign.kind_of_file(data, name.suffix))
    text = Text(path or data, dialect.encoding or detect_encoding(data), limits)
    del data  # so that the bytes and the table are not held together
    return _read_text(text, name.suffix.lower(), dialect, limits)


def _read_archive(members: folders.Members, dialect: Dialect, limits: Limits, depth: int) -> Table:
    shown = list(folders.visible(members))
    contents = [path for path in shown if not folders.is_about_the_rest(path)] or shown
    if table := _read_10x(members, dialect, limits):
        return table
    if contents and len({path.stem for path in contents if path.suffix == ".npy"}) == len(contents):
        arrays = {path.stem: numpy_files.read_array(members[path](), limits) for path in contents}
        return numpy_files.arrays_table(arrays, limits)
    if len(contents) != 1:
        return folders.documents_table(members, dialect, limits)
    table = _read(members[contents[0]](), contents[0], dialect, limits, depth + 1)
    if others := [path for path in shown if path != contents[0]]:
        table.notes.insert(0, f"{contents[0]} is read. The archive's other files are not: {format_list(others)}.")
    return table


def _read_10x(members: folders.Members, dialect: Dialect, limits: Limits) -> Table | None:
    """A Matrix Market file beside its barcodes, or None if there is no such pair."""
    shown = folders.visible(members)
    matrices, barcodes, features = (
        [path for path in shown if re.search(rf"{pattern}(\.gz)?$", path.name.lower())]
        for pattern in (r"\.mtx", r"barcodes\.(tsv|txt)", r"(features|genes)\.(tsv|txt)")
    )
    if not matrices or not (barcodes or features):
        return None
    if len(matrices) > 1 or len(barcodes) > 1:
        raise DrCoreError(f"It holds several 10x runs: {format_list(matrices + barcodes)}. Give the files of one.")
    if not barcodes:
        raise DrCoreError(f"{matrices[0]} has no barcodes.tsv beside it. Add that file.")

    def unpacked(path: PurePosixPath) -> bytes:
        data = shown[path]()
        return gunzip(data, limits) if data.startswith(GZIP) else data

    def lines(path: PurePosixPath, limit: str) -> list[str]:
        data = unpacked(path)
        text = "".join(Text(data, dialect.encoding or detect_encoding(data), limits)).strip()
        limits.check(**{limit: text.count("\n") + 1})
        return text.splitlines()

    names = lines(features[0], "sparse_columns") if features else None
    return field_formats.read_10x(unpacked(matrices[0]), lines(barcodes[0], "rows"), names, limits)


def _refuse_foreign(kind: str | None) -> None:
    if kind:
        raise DrCoreError(f"It is {kind}, which is not read. Save it as CSV, .xlsx, Parquet, NumPy or plain text.")


def _read_text(text: Text, suffix: str, dialect: Dialect, limits: Limits) -> Table:
    start = next(iter(text), "")
    if start.lstrip().startswith("<"):
        _refuse_foreign(foreign.kind_of_text("".join(text)))
    if suffix == ".mtx" or field_formats.MATRIX_MARKET_START.match(start):
        table = field_formats.read_matrix_market("".join(text).encode(), limits)
    elif suffix == ".arff" or field_formats.ARFF_START.match(start):
        table = field_formats.read_arff(text, limits)
    elif suffix in (".libsvm", ".svmlight") or field_formats.LIBSVM_START.match(start):
        table = field_formats.read_libsvm("".join(text), limits)
    elif field_formats.GEO_START.match(start):
        table = field_formats.read_geo("".join(text), dialect, limits)
    elif suffix in _JSON_SUFFIXES or json_records.START.match(start):
        table = json_records.read_json("".join(text), limits)
    else:
        table = read_delimited(text, dialect, limits, may_be_prose=suffix not in _TABLE_SUFFIXES)
    if text.encoding != "utf-8":
        table.notes[:0] = [f"The text was read as {text.encoding}.", Note("advice", ENCODING_HINT, "encoding")]
    return table
