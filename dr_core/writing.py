"""Writing files: the versioned JSON of results, and replacing a file so that a failure keeps the earlier one."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dr_core.errors import DrCoreError

FORMAT_VERSION = 2
_STANDARD_STREAMS = (1, 2)


def envelope(kind: str, contents: dict[str, Any]) -> dict[str, Any]:
    """Return the contents with their format's version, in JSON's own types and with null for NaN."""
    text = json.dumps(contents, default=lambda value: value.tolist() if hasattr(value, "tolist") else asdict(value))
    return {"format_version": FORMAT_VERSION, "kind": kind, **json.loads(text, parse_constant=lambda name: None)}


def to_json(contents: dict[str, Any]) -> str:
    """Write one line for each top-level field, which is readable and keeps the tables of numbers compact."""
    lines = (f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in contents.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a place that ``write_file`` cannot write to. Call it before the work that the file will hold."""
    with _explained(path):
        if target := _file_to_replace(Path(path)):
            with _draft_beside(target):
                pass


def write_file(path: str | os.PathLike[str], contents: bytes) -> None:
    """Replace a file whole or not at all. A link is followed, and permissions are kept."""
    with _explained(path):
        if target := _file_to_replace(Path(path)):
            with _draft_beside(target) as draft:
                if target.exists():
                    shutil.copymode(target, draft)
                with draft.open("wb") as file:
                    file.write(contents)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
        else:
            # Opening /dev/stdout again would empty the file that it is redirected to.
            stream = _standard_stream(Path(path))
            with open(stream or path, "wb", closefd=not stream) as file:
                file.write(contents)


def _file_to_replace(path: Path) -> Path | None:
    """Return None for what can only be written in place: a device, a pipe, or a file in a read-only folder."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or not target.parent.is_dir():
        raise DrCoreError(f"Cannot write {path}. Give a file name in a folder that exists.")
    try:
        path.stat()
    except FileNotFoundError:
        return target
    if _standard_stream(path):
        return None
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return target if target.is_file() and os.access(target.parent, os.W_OK) else None


def _standard_stream(path: Path) -> int | None:
    for descriptor in _STANDARD_STREAMS:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".dr-core-{secrets.token_hex(8)}.tmp")
    draft.touch(exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DrCoreError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
