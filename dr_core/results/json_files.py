"""The versioned JSON in which every kind of result is printed and saved."""

import json
import math
from os import PathLike
from typing import Any

import numpy as np

from dr_core.writing import write_file

FORMAT_VERSION = 2


def envelope(kind: str, contents: dict[str, Any]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "kind": kind, **json_safe(contents)}


def json_safe(value: Any) -> Any:
    """The value in JSON's own types, with null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        return json_safe(value.tolist())
    if isinstance(value, dict):
        return {str(key): json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(contents: dict[str, Any]) -> str:
    """One line for each top-level field: readable, and compact where the numbers are."""
    lines = (f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in contents.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def write_json(contents: dict[str, Any], path: str | PathLike[str]) -> None:
    write_file(path, to_json(contents).encode())
