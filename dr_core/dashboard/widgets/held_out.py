"""The choice of rows on which nothing is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from dr_core.dashboard.session.form import Form
from dr_core.dashboard.widgets import uploads
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Dataset, Source, history_of
from dr_core.datasets.new_rows import load_new_rows
from dr_core.errors import DrCoreError
from dr_core.options import FROM_FILE, OFFICIAL, Option

_KINDS = {
    "none": "None",
    "share": "A share of the rows",
    OFFICIAL: "The official test rows",
    "file": "New rows from a file",
}
_USUAL_SHARE = 0.25


@dataclass(frozen=True)
class HeldOutChoice:
    kind: str
    share: float | None = None
    file: uploads.OwnFile | None = None

    def value(self) -> float | str | None:
        """The request's ``holdout``."""
        if self.kind != "file":
            return OFFICIAL if self.kind == OFFICIAL else self.share
        if not self.file:
            raise DrCoreError("Upload the new rows under More options, or choose other held-out rows there.")
        return FROM_FILE + self.file.upload.name

    def new_rows(self, data: Dataset) -> Dataset | None:
        if not (file := self.file):
            return None
        inputs = (data.fingerprint, repr(history_of(data).source))
        return file.read_once("new rows", inputs, lambda limits: load_new_rows(file.upload, data, limits=limits))


def ask_held_out(option: Option, start: float | str | None, form: Form, sources: Sequence[Source]) -> HeldOutChoice:
    keys, first = form(option.name), _kind_of(start)
    # A choice that the data cannot serve stays in the menu and gets a message, so it never changes unnoticed.
    wanted = {"none", "share", first, st.session_state.get(keys["key"]), *_kinds_for(sources)}
    kinds = [kind for kind in _KINDS if kind in wanted]
    kind = st.selectbox(option.label, kinds, kinds.index(first), _KINDS.__getitem__, help=option.help, **keys)
    if kind == "share":
        share = start if isinstance(start, float) else _USUAL_SHARE
        share = st.number_input("Share held out", 0.0, 1.0, share, 0.05, "%g", **form("share"))
        return HeldOutChoice(kind, share)
    if kind == "file":
        about = "The same columns as the data. They are read as the data is, and nothing is fitted on them."
        return HeldOutChoice(kind, file=uploads.ask_file("New rows", "new rows", about))
    return HeldOutChoice(kind)


def _kind_of(holdout: float | str | None) -> str:
    if isinstance(holdout, str):
        return OFFICIAL if holdout == OFFICIAL else "file"
    return "none" if holdout is None else "share"


def _kinds_for(sources: Sequence[Source]) -> list[str]:
    """New rows belong to one data set."""
    if len(sources) != 1:
        return []
    if not sources[0].builtin:
        return ["file"]
    return [OFFICIAL] if DATASETS[sources[0].key].load_test_rows else []
