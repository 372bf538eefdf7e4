"""The saved form of results: versioned JSON."""

import json
import math
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dr_core.arrays import Array
from dr_core.datasets.dataset import Source
from dr_core.errors import DrCoreError
from dr_core.experiment.curves import Curves, DataSummary
from dr_core.experiment.request import Request
from dr_core.stats.confirmation import N_HALVES

FORMAT_VERSION = 1


def envelope(kind: str, contents: dict[str, Any]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "kind": kind, **plain(contents)}


def plain(value: Any) -> Any:
    """The value in JSON's own types, with null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(contents: dict[str, Any]) -> str:
    """One line for each top-level field: readable, and compact where the numbers are."""
    lines = (f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in contents.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def write_json(contents: dict[str, Any], path: str | PathLike[str]) -> None:
    try:
        Path(path).write_text(to_json(contents), encoding="utf-8")
    except OSError as error:
        raise DrCoreError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def curves_to_dict(curves: Curves) -> dict[str, Any]:
    return {
        "dims": curves.dims,
        "scores": curves.values[0],
        "other_scores": curves.values[1:],
        "baselines": curves.baselines,
        "half_scores": curves.halves,
        "fit_seconds": curves.fit_seconds,
        "request": asdict(curves.request),
        "data": asdict(curves.data),
        "reducer_labels": curves.reducer_labels,
        "measure_labels": curves.measure_labels,
        "nested": curves.nested,
        "sweep_notes": curves.notes,
        "versions": curves.versions,
    }


def curves_from_dict(saved: dict[str, Any]) -> Curves:
    request = Request(**saved["request"])
    n_measures, n_reducers, n_dims = len(saved["measure_labels"]), len(request.reducers), len(request.dims)
    data, source = saved["data"], saved["data"]["source"]
    baselines, halves = saved.get("baselines") or None, saved.get("half_scores") or None
    if not 0 < len(_texts(request.measures)) <= n_measures or not _texts(request.reducers):
        raise ValueError("the request does not match the scores")
    return Curves(
        request=request,
        data=DataSummary(
            name=str(data["name"]),
            hash=str(data["hash"]),
            kind=str(data["kind"]),
            n_rows=int(data["n_rows"]),
            n_features=int(data["n_features"]),
            source=source and Source(str(source["key"]), dict(source["options"]), bool(source["builtin"])),
        ),
        reducer_labels=_texts(saved["reducer_labels"], n_reducers),
        measure_labels=_texts(saved["measure_labels"], n_measures),
        nested=tuple(bool(flag) for flag in _numbers(saved["nested"], n_reducers)),
        values=_numbers([saved["scores"], *saved["other_scores"]], n_measures, n_reducers, n_dims),
        fit_seconds=_numbers(saved["fit_seconds"], n_reducers, n_dims),
        notes=_texts(saved["sweep_notes"]),
        versions={str(name): str(version) for name, version in saved["versions"].items()},
        baselines=baselines and _numbers(baselines, 2, n_dims),
        halves=halves and _numbers(halves, len(request.measures), n_reducers, N_HALVES, n_dims),
    )


def _numbers(listed: Any, *shape: int) -> Array:
    values = np.array(listed, dtype=float)
    if values.shape != shape or np.isinf(values).any():
        raise ValueError(f"expected finite numbers in shape {shape}, found shape {values.shape}")
    return values


def _texts(listed: Any, length: int | None = None) -> tuple[str, ...]:
    if not all(isinstance(item, str) for item in listed) or length not in (None, len(listed)):
        raise ValueError("a list of names is incomplete")
    return tuple(listed)
