"""A viewer's own files. They live in that viewer's session only, and no path is ever taken from a page."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import streamlit as st

from dr_core.dashboard.markdown import POP_OVER, escape_markdown
from dr_core.dashboard.server.limits import upload_limits
from dr_core.dashboard.session.form import Form
from dr_core.dashboard.widgets import file_options
from dr_core.datasets.options import DIALECT_OPTIONS
from dr_core.datasets.readers.table import Upload
from dr_core.errors import format_list

T = TypeVar("T")


@dataclass
class OwnFile:
    """An upload, with the last thing that each stage of reading made of it."""

    upload: Upload
    identity: str
    # What the menus offer. It comes from the last reading that got so far, so an error empties no menu.
    column_names: list[str] = field(default_factory=list)
    matrices: list[str] = field(default_factory=list)  # of AnnData: X, layers and obsm entries
    _stages: dict[str, tuple[object, Any]] = field(default_factory=dict)

    @property
    def form(self) -> Form:
        return Form(f"file-{self.identity}")

    def once(self, stage: str, inputs: object, work: Callable[[], T]) -> T:
        if self._stages.get(stage, (None,))[0] != inputs:
            self._stages[stage] = (inputs, work())
        result: T = self._stages[stage][1]
        return result


def file_picker(label: str, key: str, **options: Any) -> Any:
    megabytes = max(1, upload_limits().bytes // 2**20)
    return st.file_uploader(label, key=key, max_upload_size=megabytes, **options)


def held_files(key: str) -> list[OwnFile]:
    files: list[OwnFile] = st.session_state.get(f"files:{key}", [])
    return files


def held_file(key: str) -> OwnFile | None:
    return next(iter(held_files(key)), None)


def ask_files(label: str, key: str, help: str, allows_several: bool = True) -> list[OwnFile]:
    """The uploads outlive their widget, which a change of page empties."""

    def hold() -> None:
        sent, known = st.session_state[key] or [], {file.identity: file for file in held_files(key)}
        st.session_state[f"files:{key}"] = [
            known.get(file.file_id) or OwnFile(Upload(file.name, file.getvalue()), file.file_id)
            for file in (sent if isinstance(sent, list) else [sent])
        ]

    is_in_widget = file_picker(label, key, help=help, on_change=hold, accept_multiple_files=allows_several)
    files = held_files(key)
    if files and not is_in_widget:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(escape_markdown(f"Using {format_list([file.upload.name for file in files])}"))
            st.button("Remove", f"remove {key}", on_click=st.session_state.pop, args=(f"files:{key}",), type="tertiary")
    return files


def ask_file(label: str, key: str, help: str) -> OwnFile | None:
    ask_files(label, key, help, allows_several=False)
    return held_file(key)


def ask_dialect(form: Form, width: Literal["content", "stretch"] = "content") -> dict[str, Any]:
    with st.popover(POP_OVER, width=width):
        for option in DIALECT_OPTIONS.values():
            file_options.draw(option, form)
    return file_options.chosen(DIALECT_OPTIONS, form)
