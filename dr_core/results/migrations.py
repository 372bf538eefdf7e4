"""Bringing saved results and links of earlier releases up to date. Each means the defaults of its own day."""

from collections.abc import Mapping
from typing import Any

LINK_VERSION = 2
_SPLITS_OF_VERSION_1 = 5


def upgrade_link(query: Mapping[str, str]) -> Mapping[str, str]:
    if query.get("v") != "1":
        return query
    return {"splits": str(_SPLITS_OF_VERSION_1), "margin": "0", **query, "v": "2"}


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
    request = {"confirm": False, "splits": _SPLITS_OF_VERSION_1, **saved["request"]}
    texts = saved["sweep_notes"]
    if not isinstance(texts, list):
        raise ValueError("sweep_notes must be a list")
    notes = [{"kind": "data", "text": text, "option": ""} for text in texts]
    if saved.get("is_swamped"):
        # Version 1 did not record which note it was. Those on the data's values came first.
        notes[:1] = [{**note, "kind": "extreme value"} for note in notes[:1]]
    could_not_run = request["confirm"] and saved.get("half_scores") is None
    return {
        **saved,
        "request": request,
        "sweep_notes": notes,
        "why_unconfirmed": "it could not run, as the notes explain" if could_not_run else "",
        "most_splits": request["splits"],
        "credits_averaging": False,
    }


def _upgrade_own_scores(saved: dict[str, Any]) -> dict[str, Any]:
    """The earliest files have their settings among the fields of their test."""
    names = ("alternative", "alpha", "method") if len(saved["methods"]) == 2 else ("alpha",)
    settings = saved["settings"] if "settings" in saved else {name: saved["test"][name] for name in names}
    return {**saved, "settings": settings, "is_by_dimension": False}
