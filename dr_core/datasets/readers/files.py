"""Files as bytes and as text, and the files inside folders and archives."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import chardet

from dr_core.datasets.readers.table import Limits, Upload, parsing
from dr_core.errors import DrCoreError, Question
from dr_core.notes import Note

File = Path | Upload
Contents = dict[PurePosixPath, Callable[[], File]]  # a member of an archive is unpacked only when it is called

ZIP, GZIP = b"PK\x03\x04", b"\x1f\x8b"
ENCODING_ADVICE = Note("advice", "If letters look wrong, name the encoding.", "encoding")
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "gb18030", "big5hkscs", "cp949",
)  # fmt: skip
_BLOCK = 2**22
_SYSTEM_FILES = {"__MACOSX", "Thumbs.db", "desktop.ini"}
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|citation|index)(\.(txt|md|rst|cff))?|.*\.names", re.IGNORECASE)
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1


class NotTextError(DrCoreError):
    pass


def opened(file: File) -> IO[bytes]:
    return io.BytesIO(file.content) if isinstance(file, Upload) else file.open("rb")


def size_of(file: File) -> int:
    return len(file.content) if isinstance(file, Upload) else file.stat().st_size


def first_bytes(file: File, count: int = 512) -> bytes:
    with opened(file) as stream:
        return stream.read(count)


def detect_encoding(file: File) -> str:
    """The detector is shown the first part of the file that is more than plain ASCII."""
    with opened(file) as stream:
        blocks = iter(partial(stream.read, _BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    found = chardet.detect(sample, max_bytes=_BLOCK, include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] is None:
        raise NotTextError(
            f"It is a binary file ({found['mime_type']}), which is not read. Save it as CSV, .xlsx, Parquet or NumPy."
        )
    return found["encoding"]


@dataclass(frozen=True)
class Text:
    """A text file. Each pass decodes it anew, so that a large file is never held beside its table."""

    file: File
    encoding: str
    limits: Limits

    def _pieces(self, read: Callable[[IO[str]], str]) -> Iterator[str]:
        with opened(self.file) as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, newline="")
                yield read(text).removeprefix("\ufeff")
                yield from iter(partial(read, text), "")
            except LookupError as error:
                raise Question(f"Unknown encoding {self.encoding!r}. Try utf-8 or cp1252.", encoding=...) from error
            except UnicodeError as error:
                n_valid = stream.tell() - len(getattr(error, "object", "")) + getattr(error, "start", 0)
                line = first_bytes(self.file, max(n_valid, 0)).count(b"\n") + 1
                raise Question(
                    f"Line {line:,} is not valid {self.encoding}. Save the file as UTF-8, or name its encoding.",
                    encoding=...,
                ) from error

    def start(self) -> str:
        return next(self._pieces(lambda text: text.read(200_000)))

    def whole(self) -> str:
        return "".join(self._pieces(lambda text: text.read(_BLOCK)))

    def lines(self) -> Iterator[str]:
        """Each line keeps its ending."""
        most = self.limits.line_length
        for line in self._pieces(lambda text: text.readline(most + 3)):
            if len(line) > most + 2:
                raise DrCoreError(
                    f"A line has more than {most:,} characters, which is the limit. "
                    "Put each row or document on a line of its own."
                )
            yield line

    @property
    def is_utf8(self) -> bool:
        return self.encoding.startswith("utf-8")


def as_text(file: File, encoding: str | None, limits: Limits) -> Text:
    return Text(file, encoding or detect_encoding(file), limits)


def without_gzip(file: File, limits: Limits) -> File:
    """A gzip does not state its true size, so it is measured before any of it is kept."""
    if first_bytes(file, 2) != GZIP:
        return file
    with opened(file) as packed, parsing("gzip"), gzip.open(packed) as stream:
        while stream.read(_BLOCK):
            limits.check(unpacked_bytes=stream.tell())
        size = stream.tell()
        stream.seek(0)
        return Upload(file.name.removesuffix(".gz"), stream.read(size))


def contents_of(file: File, limits: Limits) -> Contents | None:
    """The files in a folder or a zip, in order, or None for any other file."""
    if isinstance(file, Path) and file.is_dir():
        contents: Contents = {}
        size = 0
        for path in filter(Path.is_file, file.rglob("*")):
            contents[PurePosixPath(path.relative_to(file).as_posix())] = partial(Path, path)
            limits.check(rows=len(contents), unpacked_bytes=(size := size + size_of(path)))
        return dict(sorted(contents.items()))
    if first_bytes(file, 4) != ZIP:
        return None
    with parsing("a zip archive"):
        archive = zipfile.ZipFile(file if isinstance(file, Path) else opened(file))
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
    limits.check(rows=len(entries), unpacked_bytes=sum(entry.file_size for entry in entries))
    # With other kinds of compression, zipfile unpacks more than it is asked for.
    usual = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(entry.compress_type not in usual or entry.flag_bits & _ENCRYPTED for entry in entries):
        raise DrCoreError("The archive is encrypted or uses an unusual compression. Save it as an ordinary zip.")
    contents = {_path_of(entry): partial(_unpacked, archive, entry) for entry in entries}
    if len(contents) < len(entries):
        raise DrCoreError("The archive holds two files of the same name. Zip the folder again.")
    return dict(sorted(contents.items()))


def _path_of(entry: zipfile.ZipInfo) -> PurePosixPath:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/"))


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Upload:
    with parsing("a zip archive"), archive.open(entry) as stream:
        return Upload(_path_of(entry).name, stream.read(entry.file_size))


def visible(contents: Contents) -> Contents:
    return {
        path: get
        for path, get in contents.items()
        if not any(part.startswith(".") or part in _SYSTEM_FILES for part in path.parts)
    }


def is_description(path: PurePosixPath) -> bool:
    """Whether it is a README, a licence or the like."""
    return bool(_ABOUT.fullmatch(path.name))
