"""Opening saved results. msgspec checks the type of each field, and this module checks that the fields agree."""

import json
import math
import sys
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec import ValidationError, convert

from dr_core.arrays import Array
from dr_core.datasets.dataset import MIN_ROWS
from dr_core.datasets.options import EMBEDDING_OPTIONS, checked
from dr_core.errors import DrCoreError
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves, DataSummary, Tuning
from dr_core.results.migrations import upgrade_result
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.results.recommendation import FAISS_STORAGE, MEASURE_LABELS, PURPOSES, Recommendation
from dr_core.stats.confirmation import MIN_EFFECTIVE_GROUPS
from dr_core.stats.friedman import MAX_METHODS
from dr_core.stats.signed_rank import check_settings
from dr_core.writing import FORMAT_VERSION

_LONGEST_SECONDS = 1e9
_ROUNDING = 1e-9  # a score may pass 0 or 1 by this much


def load_result(path: str | PathLike[str]) -> Comparison | Ranking | Recommendation | OwnScores:
    """Open a saved result.

    Parameters
    ----------
    path : str or path
        A file written by a result's ``save``, by ``--save`` or ``--json``, or by the dashboard.

    Returns
    -------
    Comparison, Ranking, Recommendation or OwnScores
        The kind of result that was saved. Its test is worked out again from the saved scores.
        A recommendation opens as it was saved, without its embedding.

    Raises
    ------
    DrCoreError
        If the file is missing, damaged, or in the format of a later release.

    Examples
    --------
    >>> dr_core.compare("wine", "random_projection", "pca", dims="2:6").save("result.json")
    >>> dr_core.load_result("result.json").dims
    [2, 3, 4, 5, 6]
    """
    try:
        contents = Path(path).read_bytes()
    except OSError as error:
        raise DrCoreError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return read_any_result(contents, str(path))


def read_any_result(contents: bytes, name: str) -> Comparison | Ranking | Recommendation | OwnScores:
    try:
        saved = json.loads(contents)
        version = saved["format_version"]
        if type(version) is not int or version < 1:
            raise ValueError("no format has this version")
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise DrCoreError(f"{name} is not a saved dr-core result. Choose a file that save wrote.") from error
    if version > FORMAT_VERSION:
        raise DrCoreError(
            f"{name} has format version {version}, and this dr-core reads up to {FORMAT_VERSION}. Upgrade it."
        )
    if saved.get("kind") in ("table", "text"):
        raise DrCoreError(f"{name} reports on a file, and holds no run. Choose a saved comparison or ranking.")
    try:
        return _build(upgrade_result(saved))
    except KeyError as error:
        raise DrCoreError(f"{name} is damaged (the field {error} is missing). Save it again.") from error
    except (ValidationError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise DrCoreError(f"{name} is damaged ({str(error).rstrip('.')}). Save it again.") from error


def _build(saved: dict[str, Any]) -> Comparison | Ranking | Recommendation | OwnScores:
    if saved["kind"] == "test":
        return _own_scores(saved)
    if saved["kind"] == "recommendation":
        return _recommendation(saved)
    if saved["kind"] == "ranking":
        runs = tuple(map(_curves, saved["curves"]))
        is_shared = len({(curves.request.reducers, curves.measure_labels) for curves in runs}) == 1
        _require(is_shared, "its data sets do not share their reducers and measures")
        _require(3 <= len(runs[0].columns) <= MAX_METHODS, f"a ranking holds 3 to {MAX_METHODS} reducers")
        return Ranking(runs, **saved["settings"])
    curves = _curves(saved)
    _require(saved["kind"] == "comparison" and len(curves.columns) == 2, "it holds no comparison of two reducers")
    return Comparison(curves, **saved["settings"])


def _recommendation(saved: dict[str, Any]) -> Recommendation:
    result = convert(saved | {"embedding": None}, Recommendation, dec_hook=_array)
    finalists = [each for each in (result.winner, result.runner_up) if each]
    _require(result.purpose in PURPOSES and result.measure in MEASURE_LABELS, "its purpose or its measure is unknown")
    has_raced = all(each.heat in result.heats and each.heat.score is not None for each in finalists)
    _require(has_raced, "the winner and the runner-up must be among the heats that have a score")
    _require((result.lead is None) == (result.runner_up is None), "a lead and a runner-up must come together")
    allowed_bits = FAISS_STORAGE if result.purpose == "search" else [None]
    _require(all(heat.bits in allowed_bits for heat in result.heats), "the bits do not suit the purpose")
    scores = [result.unreduced, result.chance, result.quality, *(heat.score for heat in result.heats)]
    scores += [value for each in finalists for value in (each.score, *each.interval)]
    _check_numbers("scores", np.array(scores, float), (len(scores),))
    _check_data(result.data)
    return result


def _curves(saved: dict[str, Any]) -> Curves:
    renamed = {
        "values": [saved["scores"], *saved["other_scores"]],
        "halves": saved.get("half_scores"),
        "notes": saved["sweep_notes"],
    }
    if tuning := saved.get("tuning"):  # a trial that failed was saved with null for NaN
        trials = [{key: math.nan if value is None else value for key, value in t.items()} for t in tuning["trials"]]
        renamed["tuning"] = tuning | {"trials": trials}
    curves = convert(saved | renamed, Curves, dec_hook=_array)
    # A request sorts its dimensions, which would pair them with the wrong scores.
    is_in_order = list(curves.dims) == saved["request"]["dims"] == saved["dims"]
    _require(is_in_order, "dims must ascend, and be those of the request")
    _check_scores(curves)
    _check_conditions(curves)
    _check_data(curves.data)
    if curves.tuning:
        _check_tuning(curves.tuning, curves)
    options = (checked(given, EMBEDDING_OPTIONS, "An embedding") for given in curves.embedding_options)
    return replace(curves, embedding_options=tuple(options))


def _check_scores(curves: Curves) -> None:
    n_measures, n_reducers, n_dims = len(curves.request.measures), len(curves.request.reducers), len(curves.dims)
    _require(0 < n_measures <= len(curves.measure_labels), "the request does not match the scores")
    optional = filter(None, (curves.typed_reducers, curves.embedding_options))
    lengths = set(map(len, (curves.reducer_labels, curves.nested, *optional)))
    _require(lengths == {n_reducers}, f"the reducers' labels and settings must be lists of {n_reducers}")
    _check_numbers("scores", curves.values, (len(curves.measure_labels), n_reducers, n_dims))
    _check_numbers("fit_seconds", curves.fit_seconds, (n_reducers, n_dims), high=_LONGEST_SECONDS)
    if curves.baselines is not None:
        _check_numbers("baselines", curves.baselines, (2, n_dims))
    if curves.halves is not None:
        is_at_a_look = curves.halves.ndim == 4 and curves.n_splits in [look.splits for look in curves.looks]
        _require(is_at_a_look, "half_scores must hold the splits that its request asked for")
        _check_numbers("half_scores", curves.halves, (n_measures, n_reducers, 2 * curves.n_splits, n_dims))
        n_groups = curves.data.effective_groups or math.inf
        _require(n_groups >= MIN_EFFECTIVE_GROUPS, "it holds half_scores of too few groups")


def _check_conditions(curves: Curves) -> None:
    """Tuning needs no ``tune`` if a reducer lists candidates, and it may hold rows out without being asked to."""
    request, held_out = curves.request, curves.held_out
    for name, part, is_needed, is_allowed in (
        ("baselines", curves.baselines, False, request.baselines),
        ("half_scores", curves.halves, False, request.confirm),
        ("held_out", held_out, request.holdout, request.holdout or curves.tuning),
        ("tuning", curves.tuning, request.tune, request.tune or any("|" in text for text in request.reducers)),
    ):
        _require(part is not None or not is_needed, f"it lacks the {name} that its request asked for")
        _require(part is None or is_allowed, f"it holds {name} that its request did not ask for")
    if held_out:
        n_rows_used = held_out.n_fitted + (0 if held_out.hash else held_out.n_scored)
        _require(n_rows_used <= curves.data.n_rows, "held_out counts more rows than the data has")


def _check_tuning(tuning: Tuning, curves: Curves) -> None:
    n_reducers, n_trials = len(curves.request.reducers), len(tuning.trials)
    _require(len(tuning.chosen) == len(tuning.untuned_labels) == n_reducers, "tuning must name every reducer")
    tried = {(trial.reducer_index, trial.settings) for trial in tuning.trials}
    has_a_choice = {index for index, _ in tried & set(enumerate(tuning.chosen))}
    _require(has_a_choice == {index for index, _ in tried}, "the chosen settings must be among the trials")
    _require(tuning.dims and set(tuning.dims) <= set(curves.dims), "tuning's dims must be among those of the request")
    _require(tuning.n_fitted + tuning.n_held_out <= curves.data.n_rows, "tuning counts more rows than the data has")
    _require(tuning.measure_index < len(curves.request.measures), "measure_index names no measure")
    _check_numbers("untuned", tuning.untuned, (n_reducers, len(curves.dims)))
    _check_numbers("trials' scores", np.array([trial.score for trial in tuning.trials]), (n_trials,))
    _check_numbers("trials' seconds", np.array([t.seconds for t in tuning.trials]), (n_trials,), high=_LONGEST_SECONDS)


def _check_data(data: DataSummary) -> None:
    if data.n_groups:
        _require(1 <= (data.effective_groups or 0) <= data.n_groups + _ROUNDING, "effective_groups is out of range")
    for options in (data.source.options if data.source else {}, data.options_in_memory or {}):
        for name, value in options.items():
            is_plain = all(isinstance(item, str | int | float) for item in np.array(value, object).flat)
            _require(is_plain, f"the data's option {name} must hold words or numbers")
        rows = options.get("rows", MIN_ROWS)
        _require(type(rows) is int and rows >= MIN_ROWS, "the data's option rows must be a number of rows")


@dataclass
class _SavedTest:
    methods: list[str]
    units: list[str | int | float | bool | None]
    scores: Array  # (method, unit)
    higher_is_better: bool
    is_by_dimension: bool
    settings: dict[str, Any]
    notes: list[str]
    reading_notes: list[str] | None = None  # the earliest files have them only among ``notes``
    reading_guesses: tuple[str, ...] = ()


def _own_scores(contents: dict[str, Any]) -> OwnScores:
    saved = convert(contents, _SavedTest, dec_hook=_array)
    _require(2 <= len(saved.methods) == len(set(saved.methods)), "methods must hold two or more different names")
    largest = sys.float_info.max
    _check_numbers("scores", saved.scores, (len(saved.methods), len(saved.units)), -largest, largest)
    scores = pd.DataFrame(saved.scores.T, saved.units, saved.methods)
    scores.attrs.update(is_by_dimension=saved.is_by_dimension, guesses=list(saved.reading_guesses))
    result = OwnScores(scores, saved.higher_is_better, **saved.settings)
    check_settings(result.alternative, result.alpha, result.method)
    test_notes = result.notes  # this runs the test, so scores that cannot be tested are refused on opening
    other_notes = [note for note in saved.notes if note not in test_notes]
    scores.attrs["notes"] = other_notes if saved.reading_notes is None else saved.reading_notes
    return result


def _array(kind: type, listed: Any) -> Array:
    """Convert a field for msgspec, which knows no arrays. Null stands for a missing value."""
    cells = np.array(listed, dtype=object)
    _require(all(cell is None or type(cell) in (int, float) for cell in cells.flat), "a table must hold numbers")
    return cells.astype(float)


def _check_numbers(name: str, values: Array, shape: tuple[int, ...], low: float = 0, high: float = 1) -> None:
    _require(values.shape == shape, f"{name} must have shape {shape}, not {values.shape}")
    if (outside := values[(values < low - _ROUNDING) | (values > high + _ROUNDING)]).size:
        raise ValueError(f"{name} must hold numbers from {low:g} to {high:g}, not {outside[0]:g}")


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)
