"""The saved form of curves and scores, and its checks."""

import math
import sys
from dataclasses import asdict
from typing import Any, TypeVar, get_args

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.dataset import MIN_ROWS, Source
from dr_core.datasets.options import EMBEDDING_OPTIONS, checked
from dr_core.notes import Kind, Note
from dr_core.options import Switch, read_dims
from dr_core.request import OPTIONS, Request
from dr_core.results.curves import Curves, DataSummary, HeldOut, Trial, Tuning
from dr_core.stats.confirmation import MIN_EFFECTIVE_GROUPS

_LARGEST_COUNT = 10**12
_LONGEST_SECONDS = 1e9
_ROUNDING = 1e-9  # by which a score may pass 0 or 1

T = TypeVar("T")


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
        "typed_reducers": curves.typed_reducers or curves.request.reducers,
        "embedding_hashes": curves.embedding_hashes,
        "reducer_labels": curves.reducer_labels,
        "measure_labels": curves.measure_labels,
        "nested": curves.nested,
        "embedding_options": curves.embedding_options or [{}] * len(curves.nested),
        "sweep_notes": [asdict(note) for note in curves.notes],
        "why_unconfirmed": curves.why_unconfirmed,
        "most_splits": curves.most_splits,
        "credits_averaging": curves.credits_averaging,
        "held_out": curves.held_out and asdict(curves.held_out),
        "tuning": curves.tuning and asdict(curves.tuning),
        "versions": curves.versions,
    }


def curves_from_dict(saved: dict[str, Any]) -> Curves:
    """Raises ValueError or KeyError for what no run could have saved."""
    request = _request(saved)
    measure_labels = read_list(saved, "measure_labels", str)
    n_measures, n_reducers, n_dims = len(measure_labels), len(request.reducers), len(request.dims)
    if not 0 < len(request.measures) <= n_measures or not request.reducers:
        raise ValueError("the request does not match the scores")
    baselines, halves = saved.get("baselines"), saved.get("half_scores")
    if baselines is not None:
        baselines = read_scores("baselines", baselines, 2, n_dims)
    if halves is not None:
        n_halves = len(halves[0][0]) if halves and halves[0] else 0
        halves = read_scores("half_scores", halves, len(request.measures), n_reducers, n_halves, n_dims)
    if (baselines is not None and not request.baselines) or (halves is not None and not request.confirm):
        raise ValueError("it holds baselines or half_scores that its request did not ask for")
    scores = [saved["scores"], *read_field(saved, "other_scores", list)]
    versions = read_field(saved, "versions", dict)
    data = _data_summary(read_field(saved, "data", dict))
    if halves is not None and (data.effective_groups or math.inf) < MIN_EFFECTIVE_GROUPS:
        raise ValueError("it holds half_scores of too few groups")
    tuning = None if saved.get("tuning") is None else _tuning(read_field(saved, "tuning", dict), request, data)
    held_out = None if saved.get("held_out") is None else _held_out(read_field(saved, "held_out", dict), data)
    _check_conditions(request, held_out, tuning)
    curves = Curves(
        request=request,
        data=data,
        typed_reducers=read_list(saved, "typed_reducers", str, n_reducers) if "typed_reducers" in saved else (),
        embedding_hashes=tuple(map(str, saved.get("embedding_hashes", ()))),
        reducer_labels=read_list(saved, "reducer_labels", str, n_reducers),
        measure_labels=measure_labels,
        nested=read_list(saved, "nested", bool, n_reducers),
        embedding_options=_embedding_options(saved, n_reducers),
        values=read_scores("scores", scores, n_measures, n_reducers, n_dims),
        fit_seconds=_numbers("fit_seconds", saved["fit_seconds"], (n_reducers, n_dims), _LONGEST_SECONDS),
        notes=tuple(map(_note, read_list(saved, "sweep_notes", dict))),
        versions={name: read_field(versions, name, str) for name in versions},
        baselines=baselines,
        halves=halves,
        held_out=held_out,
        tuning=tuning,
        why_unconfirmed=read_field(saved, "why_unconfirmed", str),
        most_splits=_count(saved, "most_splits", 2, 50),
        credits_averaging=read_field(saved, "credits_averaging", bool),
    )
    if halves is not None and halves.shape[2] not in [2 * look.splits for look in curves.looks]:
        raise ValueError("half_scores must hold the splits that its request asked for")
    return curves


def _embedding_options(saved: dict[str, Any], n_reducers: int) -> tuple[dict[str, Any], ...]:
    listed = read_list(saved, "embedding_options", dict, n_reducers) if "embedding_options" in saved else ()
    return tuple(checked(options, EMBEDDING_OPTIONS, "An embedding") for options in listed)


def _note(saved: dict[str, Any]) -> Note:
    if saved["kind"] not in get_args(Kind):
        raise ValueError("a note is of an unknown kind")
    return Note(saved["kind"], read_field(saved, "text", str), read_field(saved, "option", str))


def read_scores(name: str, listed: Any, *shape: int) -> Array:
    return _numbers(name, listed, shape, largest=1)


def score_table_from_dict(saved: dict[str, Any]) -> pd.DataFrame:
    """The scores of a saved test, which may be of any size and sign."""
    methods, units = read_list(saved, "methods", str), read_field(saved, "units", list)
    if len(methods) < 2 or len(set(methods)) < len(methods):
        raise ValueError("methods must hold two or more different names")
    if any(isinstance(unit, list | dict) for unit in units):
        raise ValueError("units must hold words or numbers")
    largest = sys.float_info.max
    values = _numbers("scores", saved["scores"], (len(methods), len(units)), largest, smallest=-largest)
    return pd.DataFrame(values.T, index=units, columns=methods)


def _request(saved: dict[str, Any]) -> Request:
    asked = read_field(saved, "request", dict)
    for name in ("reducers", "measures"):
        read_list(asked, name, str)
    for name, option in OPTIONS.items():
        if name in asked and isinstance(option, Switch):
            read_field(asked, name, bool)
    request = Request(**asked)
    # A request sorts its dimensions, which would pair them with the wrong scores.
    if not request.dims == read_list(asked, "dims", int) == read_list(saved, "dims", int):
        raise ValueError("dims must ascend, and be those of the request")
    return request


def _check_conditions(request: Request, held_out: HeldOut | None, tuning: Tuning | None) -> None:
    """Tuning needs no ``tune`` if a reducer lists candidates, and may hold rows out unasked."""
    if (request.holdout is not None and not held_out) or (request.tune is not None and not tuning):
        raise ValueError("it lacks the held_out or tuning that its request asked for")
    is_tuning_asked = request.tune is not None or any("|" in reducer for reducer in request.reducers)
    if (tuning and not is_tuning_asked) or (held_out and request.holdout is None and not tuning):
        raise ValueError("it holds held_out or tuning that its request did not ask for")


def _held_out(saved: dict[str, Any], data: DataSummary) -> HeldOut:
    n_fitted, new_rows_hash = _count(saved, "n_fitted", 1, data.n_rows), read_field(saved, "hash", str)
    most_scored = _LARGEST_COUNT if new_rows_hash else data.n_rows - n_fitted
    return HeldOut(n_fitted, _count(saved, "n_scored", 1, most_scored), new_rows_hash)


def _tuning(saved: dict[str, Any], request: Request, data: DataSummary) -> Tuning:
    n_reducers = len(request.reducers)
    trials = [
        Trial(
            reducer_index=_count(trial, "reducer_index", 0, n_reducers - 1),
            settings=read_field(trial, "settings", str),
            score=float(read_scores("a trial's score", trial["score"])),
            seconds=float(_numbers("a trial's seconds", trial["seconds"], (), _LONGEST_SECONDS)),
            cause=read_field(trial, "cause", str),
        )
        for trial in read_list(saved, "trials", dict)
    ]
    chosen, dims = read_list(saved, "chosen", str, n_reducers), read_dims(read_list(saved, "dims", int))
    tried = {(trial.reducer_index, trial.settings) for trial in trials}
    if any((index, chosen[index]) not in tried for index, _ in tried):
        raise ValueError("the chosen settings must be among the trials")
    if not set(dims) <= set(request.dims):
        raise ValueError("the trials' dims must be among those of the request")
    n_fitted = _count(saved, "n_fitted", 1, data.n_rows)
    return Tuning(
        chosen=chosen,
        trials=tuple(trials),
        dims=dims,
        n_fitted=n_fitted,
        n_held_out=_count(saved, "n_held_out", 0, data.n_rows - n_fitted),
        untuned=read_scores("untuned", saved["untuned"], n_reducers, len(request.dims)),
        untuned_labels=read_list(saved, "untuned_labels", str, n_reducers),
        measure_index=_count({"measure_index": 0, **saved}, "measure_index", 0, len(request.measures) - 1),
    )


def _data_summary(data: dict[str, Any]) -> DataSummary:
    if data["kind"] not in ("table", "text"):
        raise ValueError("the data's kind must be table or text")
    guesses = read_field(data, "guesses", dict) if "guesses" in data else {}
    n_groups = effective = None
    if data.get("n_groups") is not None:
        n_groups = _count(data, "n_groups", 1)
        effective = float(_numbers("effective_groups", read_field(data, "effective_groups", float), (), n_groups, 1))
    return DataSummary(
        name=read_field(data, "name", str),
        hash=read_field(data, "hash", str),
        kind=data["kind"],
        n_rows=_count(data, "n_rows", MIN_ROWS),
        n_features=_count(data, "n_features", 0),
        source=None if data["source"] is None else _source(read_field(data, "source", dict)),
        n_groups=n_groups,
        effective_groups=effective,
        group_by=None if data.get("group_by") is None else read_field(data, "group_by", str),
        label=None if data.get("label") is None else read_field(data, "label", str),
        n_classes=_count(data, "n_classes", 0) if "n_classes" in data else 0,
        is_standardized="is_standardized" in data and read_field(data, "is_standardized", bool),
        is_normalized="is_normalized" in data and read_field(data, "is_normalized", bool),
        looks_like_counts="looks_like_counts" in data and read_field(data, "looks_like_counts", bool),
        dominant_columns=read_list(data, "dominant_columns", str) if "dominant_columns" in data else (),
        options_in_memory=None if data.get("options_in_memory") is None else _options(data, "options_in_memory"),
        guesses={role: list(read_list(guesses, role, str)) for role in guesses},
    )


def _source(source: dict[str, Any]) -> Source:
    return Source(read_field(source, "key", str), _options(source, "options"), read_field(source, "builtin", bool))


def _options(saved: dict[str, Any], field: str) -> dict[str, Any]:
    options = read_field(saved, field, dict)
    for name, value in options.items():
        if not all(isinstance(item, str | int | float) for item in (value if isinstance(value, list) else [value])):
            raise ValueError(f"the data's option {name} must hold words or numbers")
    if "rows" in options:
        _count(options, "rows", MIN_ROWS, math.inf)
    return options


def read_field(saved: dict[str, Any], name: str, kind: type[T]) -> T:
    value = saved[name]
    if type(value) is not kind:
        raise ValueError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def _count(saved: dict[str, Any], name: str, least: int, most: float = _LARGEST_COUNT) -> int:
    if not least <= (count := read_field(saved, name, int)) <= most:
        raise ValueError(f"{name} is too {'small' if count < least else 'large'}")
    return count


def read_list(saved: dict[str, Any], name: str, kind: type[T], length: int | None = None) -> tuple[T, ...]:
    listed = read_field(saved, name, list)
    if any(type(item) is not kind for item in listed):
        raise ValueError(f"{name} must hold values of type {kind.__name__}")
    if length not in (None, len(listed)):
        raise ValueError(f"{name} must hold {length} values, not {len(listed)}")
    return tuple(listed)


def _numbers(name: str, listed: Any, shape: tuple[int, ...], largest: float, smallest: float = 0) -> Array:
    """Null stands for a missing value."""
    cells = np.array(listed, dtype=object)
    if cells.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {cells.shape}")
    for cell in cells.flat:
        if cell is not None and not (
            type(cell) in (int, float) and smallest - _ROUNDING <= cell <= largest + _ROUNDING
        ):
            raise ValueError(f"{name} must hold numbers from {smallest:g} to {largest:g}, not {cell!r:.20}")
    return cells.astype(float)
