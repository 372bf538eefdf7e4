"""Files as bytes and as text, and the files inside folders and archives."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import chardet

from dr_core.datasets.readers.table import Limits, Upload, parsing
from dr_core.errors import DrCoreError, Question

File = Path | Upload
Contents = dict[PurePosixPath, Callable[[], File]]  # a member of an archive is unpacked only when it is called

ZIP = b"PK\x03\x04"
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "gb18030", "big5hkscs", "cp949",
)  # fmt: skip
_BLOCK = 2**22
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/|Thumbs\.db$|desktop\.ini$)")
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|citation|index)(\.(txt|md|rst|cff))?|.*\.names", re.IGNORECASE)


def opened(file: File) -> IO[bytes]:
    return io.BytesIO(file.content) if isinstance(file, Upload) else file.open("rb")


def size_of(file: File) -> int:
    return len(file.content) if isinstance(file, Upload) else file.stat().st_size


def first_bytes(file: File, count: int = -1) -> bytes:
    with opened(file) as stream:
        return stream.read(count)


def detect_encoding(file: File) -> str | None:
    """None for a binary file. The detector is shown the first part of the file that is more than plain ASCII."""
    with opened(file) as stream:
        blocks = iter(partial(stream.read, _BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    return chardet.detect(sample, max_bytes=_BLOCK, include_encodings=_ENCODINGS, compat_names=False)["encoding"]


@dataclass(frozen=True)
class Text:
    """A text file. Each pass decodes it anew, so that a large file is never held beside its table."""

    file: File
    encoding: str
    limits: Limits

    @contextmanager
    def _decoded(self) -> Iterator[IO[str]]:
        with opened(self.file) as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, newline="")
            except LookupError as error:
                raise Question(f"Unknown encoding {self.encoding!r}. Try utf-8 or cp1252.", encoding=...) from error
            except UnicodeError as error:
                n_valid = stream.tell() - len(getattr(error, "object", "")) + getattr(error, "start", 0)
                line = first_bytes(self.file, max(n_valid, 0)).count(b"\n") + 1
                problem = f"Line {line:,} is not valid {self.encoding}."
                raise Question(f"{problem} Save the file as UTF-8, or name its encoding.", encoding=...) from error

    def start(self, count: int = 200_000) -> str:
        with self._decoded() as text:
            return text.read(count).removeprefix("\ufeff")

    def whole(self) -> str:
        return self.start(-1)

    def lines(self) -> Iterator[str]:
        """Each line keeps its ending."""
        most = self.limits.line_length
        with self._decoded() as text:
            for line in iter(partial(text.readline, most + 3), ""):
                if len(line) > most + 2:
                    raise DrCoreError(f"A line has more than {most:,} characters, which is the limit. Split it.")
                yield line.removeprefix("\ufeff")


def as_text(file: File, encoding: str | None, limits: Limits) -> Text:
    if not (encoding := encoding or detect_encoding(file)):
        advice = "Save it as CSV, .xlsx, Parquet or NumPy. If it is text, name its encoding."
        raise Question(f"It is a binary file of a kind that is not read. {advice}", encoding=...)
    return Text(file, encoding, limits)


def without_gzip(file: File, limits: Limits) -> File:
    """A gzip does not state its true size, so it is measured before any of it is kept."""
    if first_bytes(file, 2) != b"\x1f\x8b":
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
        paths = sorted(filter(Path.is_file, file.rglob("*")))
        limits.check(rows=len(paths), unpacked_bytes=sum(map(size_of, paths)))
        return {PurePosixPath(path.relative_to(file).as_posix()): partial(Path, path) for path in paths}
    if first_bytes(file, 4) != ZIP:
        return None
    with parsing("a zip archive"):
        archive = zipfile.ZipFile(file if isinstance(file, Path) else opened(file))
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
    limits.check(rows=len(entries), unpacked_bytes=sum(entry.file_size for entry in entries))
    contents: Contents = {_path_of(entry): partial(_unpacked, archive, entry) for entry in entries}
    # With other kinds of compression, zipfile unpacks more than it is asked for.
    is_usual = all(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries)
    if not is_usual or len(contents) < len(entries):
        raise DrCoreError("The archive has an unusual compression, or two files of one name. Zip the folder again.")
    return dict(sorted(contents.items()))


def _path_of(entry: zipfile.ZipInfo) -> PurePosixPath:
    name = entry.filename
    with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
        name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/"))


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Upload:
    with parsing("a zip archive"), archive.open(entry) as stream:
        return Upload(_path_of(entry).name, stream.read(entry.file_size))


def visible(contents: Contents) -> Contents:
    return {path: get for path, get in contents.items() if not _HIDDEN.search(str(path))}


def data_files(contents: Contents) -> Contents:
    """The visible files, without a README, a licence or the like."""
    return {path: get for path, get in visible(contents).items() if not _ABOUT.fullmatch(path.name)}
