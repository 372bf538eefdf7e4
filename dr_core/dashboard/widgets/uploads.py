"""A viewer's own files. They live in that viewer's session only, and no path is ever taken from a page."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import streamlit as st

from dr_core.dashboard.markdown import POP_OVER, escape_markdown, table
from dr_core.dashboard.server.limits import upload_limits
from dr_core.dashboard.session.form import Form
from dr_core.dashboard.widgets import file_options
from dr_core.datasets.options import DIALECT_OPTIONS
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.datasets.roles import ColumnRole
from dr_core.errors import DrCoreError, format_list
from dr_core.report.reading import columns_table

T = TypeVar("T")
_MOST_COLUMNS_AS_TEXT = 300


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
        if stage not in self._stages or self._stages[stage][0] != inputs:
            self._stages.pop(stage, None)  # so that the old and the new are never in memory together
            self._stages[stage] = (inputs, work())
        result: T = self._stages[stage][1]
        return result

    def read_once(self, stage: str, inputs: object, read: Callable[[Limits], T]) -> T:
        """Like ``once``. All the files on a page may expand to no more than a single one may."""
        limits, held = upload_limits(), st.session_state["bytes held"]
        result = self.once(stage, inputs, lambda: read(limits))
        size = self.once(f"size of {stage}", inputs, lambda: _bytes_in(result))
        others = sum(held.values()) - held.get(self.identity, 0)
        if others and others + size > limits.unpacked_bytes:
            del self._stages[stage]
            raise DrCoreError(
                f"Together, your files expand to {others + size:,} bytes, and the limit is {limits.unpacked_bytes:,}. "
                "Upload fewer of them, or a part of the data."
            )
        held[self.identity] = max(size, held.get(self.identity, 0))
        return result

    def latest(self, stage: str) -> Any:
        return self._stages[stage][1] if stage in self._stages else None


def renew_budget() -> None:
    """The files that a page uses share one budget, which is counted anew each time that the page is drawn."""
    st.session_state["bytes held"] = {}


def _bytes_in(value: object) -> int:
    """Pickling reaches every array and text in it. Arrays are only handed to the callback, and are not copied."""
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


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


def draw_columns(columns: Sequence[ColumnRole]) -> None:
    """Every column, with its role and its first values."""
    shown = columns_table([column._asdict() for column in columns])
    if len(shown) > _MOST_COLUMNS_AS_TEXT:
        st.dataframe(shown)  # it draws only the rows that are in view
    elif len(shown):
        table(shown if any(column.role for column in columns) else shown.drop(columns="Read as"))


def ask_dialect(form: Form, width: Literal["content", "stretch"] = "content") -> dict[str, Any]:
    with st.popover(POP_OVER, width=width):
        for option in DIALECT_OPTIONS.values():
            file_options.draw(option, form)
    return file_options.chosen(DIALECT_OPTIONS, form)
