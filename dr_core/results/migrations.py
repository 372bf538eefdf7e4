"""Bringing saved results and links of earlier releases up to date. Each means the defaults of its own day."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from dr_core.choices import format_spec, key_of, split
from dr_core.datasets.scores.names import are_dimensions

LINK_VERSION = 2
_SPLITS_OF_VERSION_1 = 5
_TEXT_DEFAULTS_OF_VERSION_1: dict[str, dict[str, object]] = {
    "lsa": {"weighting": "counts", "stop_words": "none"},
    "doc2vec": {"algorithm": "dm", "window": 5, "min_count": 5, "epochs": 3, "tokens": "spaces"},
    "word2vec": {"algorithm": "cbow", "window": 5, "min_count": 5, "epochs": 5, "tokens": "spaces"},
}
# Version 1 recorded these two facts in its notes alone, in words that can no longer change.
_EXTREME_VALUE_IN_VERSION_1 = "Correct it or drop its row."
_UNITS_IN_VERSION_1 = re.compile(r"^Read .*? units in (.*?)(?:, scores in .*)?$")


def upgrade_link(query: Mapping[str, str]) -> Mapping[str, str]:
    if query.get("v") != "1":
        return query
    sides = (name for name in ("a", "b", "reducers") if name in query)
    query = {**query, **{name: ";".join(map(_upgrade_reducer, query[name].split(";"))) for name in sides}}
    return {"splits": str(_SPLITS_OF_VERSION_1), "margin": "0", **query, "v": "2"}


def upgrade_ranking_link(query: Mapping[str, str]) -> Mapping[str, str]:
    """In version 1, each data set's usual range could include its full width."""
    has_usual_ranges = query.get("v") == "1" and not query.get("dims")
    return upgrade_link({**query, "full_width": "true"} if has_usual_ranges else query)


def upgrade_result(saved: dict[str, Any]) -> dict[str, Any]:
    if saved["format_version"] != 1:
        return saved
    if saved["kind"] == "test":
        return _upgrade_own_scores(saved)
    settings = {"margin": 0.0, **saved["settings"]}
    if saved["kind"] == "ranking":
        return {**saved, "settings": settings, "curves": [_upgrade_curves(curves) for curves in saved["curves"]]}
    return {**_upgrade_curves(saved), "settings": settings}


def _upgrade_curves(saved: dict[str, Any]) -> dict[str, Any]:
    """Version 1 took one look at a fixed number of splits, gave no credit for averaging, and had plain notes."""
    saved = _with_text_defaults(saved)
    request = {"confirm": False, "splits": _SPLITS_OF_VERSION_1, **saved["request"]}
    texts = saved["sweep_notes"]
    if not isinstance(texts, list):
        raise ValueError("sweep_notes must be a list")
    notes = [
        {"kind": "extreme value" if _EXTREME_VALUE_IN_VERSION_1 in text else "data", "text": text, "option": ""}
        for text in texts
    ]
    could_not_run = request["confirm"] and saved.get("half_scores") is None
    return {
        **saved,
        "request": request,
        "data": _upgrade_data(saved["data"]),
        "sweep_notes": notes,
        "why_unconfirmed": "it could not run, as the notes explain" if could_not_run else "",
        "most_splits": request["splits"],
        "credits_averaging": False,
    }


def _upgrade_data(data: dict[str, Any]) -> dict[str, Any]:
    """Version 1 standardised, normalised and grouped a file's rows only when it was asked to."""
    source = data["source"]
    if source is None or source["builtin"]:
        return data
    options = {"standardize": False, "normalize": False, "group_by": False, **source["options"]}
    return {**data, "source": {**source, "options": options}}


def _with_text_defaults(saved: dict[str, Any]) -> dict[str, Any]:
    typed, tuning = saved["request"]["reducers"], saved.get("tuning")
    if tuning:
        trials = [{**trial, "settings": _upgrade_reducer(trial["settings"])} for trial in tuning["trials"]]
        tuning = {**tuning, "chosen": list(map(_upgrade_reducer, tuning["chosen"])), "trials": trials}
    request = {**saved["request"], "reducers": list(map(_upgrade_reducer, typed))}
    return {**saved, "request": request, "typed_reducers": typed, "tuning": tuning}


def _upgrade_reducer(text: object) -> str:
    if not isinstance(text, str):
        raise ValueError("reducers must be named by words")
    defaults = _TEXT_DEFAULTS_OF_VERSION_1.get(key_of(text))
    return format_spec(key_of(text), {**defaults, **split(text)[1]}) if defaults else text


def _upgrade_own_scores(saved: dict[str, Any]) -> dict[str, Any]:
    """The earliest files have their settings among the fields of their test."""
    names = ("alternative", "alpha", "method") if len(saved["methods"]) == 2 else ("alpha",)
    settings = saved["settings"] if "settings" in saved else {name: saved["test"][name] for name in names}
    columns = "".join(units for note in saved["notes"] for units in _UNITS_IN_VERSION_1.findall(note))
    units = pd.Index(saved["units"], name=" / ".join(re.findall("‘(.*?)’", columns)))
    return {**saved, "settings": settings, "is_by_dimension": are_dimensions(units)}
