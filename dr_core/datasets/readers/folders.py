"""Folders and zip archives, and the documents in them."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa

from dr_core.datasets.readers import foreign, json_records, unpacking
from dr_core.datasets.readers.table import Dialect, Limits, Notes, Table, format_list
from dr_core.datasets.readers.text import ENCODING_HINT, NotTextError, Text, detect_encoding
from dr_core.errors import DrCoreError
from dr_core.notes import Note

Members = dict[PurePosixPath, Callable[[], bytes]]
_SYSTEM_FILES = {"__MACOSX", "Thumbs.db", "desktop.ini"}
_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|dev)(?![a-z])", re.IGNORECASE)
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|citation|index)(\.(txt|md|rst|cff))?|.*\.names", re.IGNORECASE)
_TABLES = {
    ".csv", ".tsv", ".data", ".parquet", ".jsonl", ".xlsx", ".xls", ".npy", ".npz", ".arff", ".libsvm", ".mtx", ".h5ad",
}  # fmt: skip
_NOT_DOCUMENTS = {*_TABLES - {".data"}, ".json", ".zip", ".gz"}
_ONLY_NUMBERS = re.compile(r"(?=\D*+\d)(?:[\W\d_e]|nan?|inf)*+", re.IGNORECASE)
_UTF8_FLAG = 0x800
# Posts hold codes for bold, backspace and the like. Two of 20 Newsgroups would pass for binary and be skipped.
_TERMINAL_CODES = bytes.maketrans(b"\x02\x08\x1a\x1b", b"    ")


def folder_members(folder: Path, limits: Limits) -> Members:
    members: Members = {}
    size = 0
    for path in folder.rglob("*"):
        if path.is_file():
            members[PurePosixPath(path.relative_to(folder).as_posix())] = path.read_bytes
            limits.check(rows=len(members), unpacked_bytes=(size := size + path.stat().st_size))
    return members


def zip_members(archive: zipfile.ZipFile, limits: Limits) -> Members:
    """Nothing is written to disk, and a member is never read past its stated size."""
    files = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
    limits.check(rows=len(files), unpacked_bytes=sum(each.file_size for each in files))
    if any(
        each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or each.flag_bits & 1 for each in files
    ):
        raise DrCoreError("The archive is encrypted or uses an unusual compression. Save it as an ordinary zip.")
    members: Members = {_path(member): partial(unpacking.read_member, archive, member, limits) for member in files}
    if len(members) < len(files):
        raise DrCoreError("The archive holds two files of the same name. Zip the folder again.")
    return members


def _path(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/"))


def visible(members: Members) -> Members:
    def is_hidden(path: PurePosixPath) -> bool:
        return any(part.startswith(".") or part in _SYSTEM_FILES for part in path.parts)

    return {path: members[path] for path in sorted(members) if not is_hidden(path)}


def is_about_the_rest(path: PurePosixPath) -> bool:
    """A README, a licence or the like."""
    return bool(_ABOUT.fullmatch(path.name))


def documents_table(everything: Members, dialect: Dialect, limits: Limits) -> Table:
    members = visible(everything)
    notes: Notes = []
    if n_hidden := len(everything) - len(members):
        notes.append(f"{n_hidden:,} hidden or system file(s) were skipped.")
    tables = [path for path in members if PurePosixPath(path.name.lower().removesuffix(".gz")).suffix in _TABLES]
    if tables and 2 * len(tables) >= sum(not is_about_the_rest(path) for path in members):
        raise DrCoreError(f"It holds tables, not documents: {format_list(tables)}. Give one of them on its own.")
    level = _class_level(list(members))
    texts, labels, outside = [], [], []
    others: dict[str, list[PurePosixPath]] = {}
    encodings: Counter[str] = Counter()
    for path, read in members.items():
        if level is not None and len(path.parts) <= level + 1:
            outside.append(path)
            continue
        try:
            text, encoding = _document(path, read, dialect, limits)
        except NotTextError as error:
            others.setdefault(str(error), []).append(path)
            continue
        except DrCoreError as error:
            raise DrCoreError(f"{path}: {error}") from error
        texts.append(text)
        labels.append("" if level is None else path.parts[level].encode(errors="replace").decode())
        encodings[encoding] += 1
    skipped = [
        f"{len(paths):,} file(s) were skipped as {why}: {format_list(paths)}."
        for why, paths in ({"in no class's folder": outside} | others).items()
        if paths
    ]
    # A few stray notes among images or tables are no corpus.
    if not texts or (sum(map(len, others.values())) > len(texts) and len(texts) <= 2 * len(set(labels))):
        raise DrCoreError(
            " ".join(["It holds too few plain-text documents.", *skipped, "Give each class a folder of text files."])
        )
    notes += skipped
    if guessed := [f"{count:,} file(s) were read as {name}." for name, count in encodings.items() if name != "utf-8"]:
        notes += [*guessed, Note("advice", ENCODING_HINT, "encoding")]
    table = Table(["text"], [pa.array(texts, pa.large_string())], np.arange(1, len(texts) + 1), notes, text="text")
    if level is not None:
        table.names, table.label = ["text", "folder"], "folder"
        table.columns.append(pa.array(labels))
        if len(parents := sorted({"/".join(path.parts[:level]) for path in members if path not in outside})) > 1:
            notes.append(f"Classes of the same name were joined across: {format_list(parents)}.")
    return table


def _document(path: PurePosixPath, read: Callable[[], bytes], dialect: Dialect, limits: Limits) -> tuple[str, str]:
    """The text and its encoding. The message of a NotTextError says what the file is instead."""
    if path.suffix.lower() in _NOT_DOCUMENTS:
        raise NotTextError("not plain text")
    if kind := foreign.kind_of_file(data := read(), path.suffix):
        raise NotTextError(kind)
    try:
        encoding = dialect.encoding or detect_encoding(data.translate(_TERMINAL_CODES))
    except NotTextError:
        raise NotTextError("not plain text") from None
    text = "".join(Text(data, encoding, limits))
    if kind := foreign.kind_of_text(text):
        raise NotTextError(kind)
    if json_records.START.match(text) or _ONLY_NUMBERS.fullmatch(text):
        raise NotTextError("numbers or JSON, not words")
    return text, encoding


def _class_level(paths: list[PurePosixPath]) -> int | None:
    """How deep the class folders lie: below a wrapping folder, and below splits such as train and test."""
    level = 0
    while True:
        children: dict[str, set[str]] = {}
        for parts in (path.parts[level:-1] for path in paths if len(path.parts) > level + 1):
            children.setdefault(parts[0], set()).update(parts[1:2])
        if not children:
            return None
        are_splits = all(_SPLIT.search(name) for name in children) and all(children.values())
        if len(children) > 1 and not are_splits:
            return level
        level += 1
