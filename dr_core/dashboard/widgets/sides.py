"""The two sides of a comparison: a reducer, or embeddings that were made elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from dr_core.choices import Choice
from dr_core.dashboard.markdown import bullets, escape_markdown, message_markdown
from dr_core.dashboard.server.engine import as_reducer, default_dims
from dr_core.dashboard.server.limits import upload_limits
from dr_core.dashboard.session.form import Form
from dr_core.dashboard.widgets import controls, file_options, menus, uploads
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.datasets.embeddings import STORED, Embedding, describe_embedding
from dr_core.datasets.options import EMBEDDING_OPTIONS
from dr_core.options import describe_dims
from dr_core.errors import DrCoreError
from dr_core.reducers.reducer import Reducer
from dr_core.results.curves import Curves
from dr_core.results.settings import UPLOAD

_FROM_FILES = UPLOAD.key
_ABOUT_FILES = "Made elsewhere: one array or file for each dimension. Rows are matched by ID, or else by order."
_ABOUT_NESTED = "Its first d columns are its embedding in d dimensions, as with principal components."


@dataclass(frozen=True)
class Side:
    """What a side's controls hold. Nothing is read until it is asked for, so a mistake hides no control."""

    name: str
    text: str
    files: list[uploads.OwnFile] = field(default_factory=list)
    is_nested: bool = False

    def choice(self, data: Dataset, place: Any, shown: Curves) -> Choice[Reducer]:
        """Uploaded embeddings get a preview in ``place``. It folds away once they have a result."""
        if self.text != _FROM_FILES:
            return as_reducer(self.text, data, upload_limits(), nested=self.is_nested)
        if not self.files:
            raise DrCoreError(f"Upload the embeddings for {self.name}: a table or an array, or one for each dimension.")
        title = f"How the embeddings for {self.name} are read"
        try:
            choice = self._read(data)
        except DrCoreError as error:
            with place.expander(title, expanded=True):
                st.error(message_markdown(error))
                self._draw_columns()
            raise DrCoreError(f"The embeddings for {self.name} cannot be used yet. See the preview.") from error
        has_result = shown.data.hash == data.fingerprint and choice.text in shown.request.reducers
        with place.expander(title, expanded=not has_result):
            understood = f"{data.n_rows:,} rows, at {describe_dims(choice.entry.fixed_dims)}."
            st.markdown(f"**Understood:** {escape_markdown(understood)}")
            self._draw_columns()
            bullets(note.text for note in choice.entry.notes)
        return choice

    def _read(self, data: Dataset) -> Choice[Reducer]:
        """The first file holds the controls, which apply to all."""
        first, sent = self.files[0], [file.upload for file in self.files]
        options = file_options.chosen(EMBEDDING_OPTIONS, first.form, first.column_names)
        columns = first.read_once(
            "columns", (data, options), lambda limits: describe_embedding(first.upload, data, limits, **options)
        )
        first.column_names = [column.name for column in columns]
        side = Embedding(sent, nested=self.is_nested, **options)
        inputs = (data, sent, self.is_nested, options)
        return first.read_once("embeddings", inputs, lambda limits: as_reducer(side, data, limits))

    def _draw_columns(self) -> None:
        first = self.files[0]
        if columns := first.latest("columns"):  # an array has none
            file_options.draw_in_a_row(list(EMBEDDING_OPTIONS.values()), first.form, first.column_names)
            if len(self.files) > 1:
                st.caption(escape_markdown(f"The columns of {first.upload.name}. A choice applies to every file."))
            uploads.draw_columns(columns)


def ask_side(name: str, first: str, data: Dataset, menu: menus.Menu, form: Form) -> Side:
    widths = {STORED + entry: values.shape[1] for entry, values in history_of(data).embeddings.items()}
    stored = {
        key: menus.MenuItem(label=key, summary=f"An embedding in your file, with {width} columns.")
        for key, width in widths.items()
    }
    from_files = menus.MenuItem(label="Embeddings from files", summary=_ABOUT_FILES)
    menu = replace(menu, offered=stored | menu.offered | {_FROM_FILES: from_files})
    start = _FROM_FILES if first.startswith(f"{_FROM_FILES}:") else first
    text = controls.pick(f"Reducer {name}", menu, start, form.within(name), takes_candidates=True)
    files = (
        uploads.ask_files(f"Embeddings for {name}", f"embeddings {name}", _ABOUT_FILES) if text == _FROM_FILES else []
    )
    may_be_nested = len(files) == 1 or widths.get(text, 0) > 2
    is_nested = may_be_nested and st.checkbox(f"{name} is nested", help=_ABOUT_NESTED, **form(name, text, "nested"))
    return Side(name, text, files, is_nested)


def read_sides(sides: Sequence[Side], data: Dataset, place: Any, shown: Curves) -> list[Choice[Reducer]]:
    """A fault in one side does not hide the preview of the other."""
    chosen, errors = [], []
    for side in sides:
        try:
            chosen.append(side.choice(data, place, shown))
        except DrCoreError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return chosen


def usual_dims(data: Dataset, chosen: Sequence[Choice[Reducer]]) -> tuple[int, ...]:
    try:
        return default_dims(data, chosen)
    except DrCoreError as error:
        widths = [choice.entry.fixed_dims for choice in chosen if choice.entry.fixed_dims and not choice.entry.nested]
        if len(max(widths, key=max)) > 1:
            raise
        # The engine's message says how to declare an embedding nested in Python or in a command.
        held = ", and ".join(f"{choice.entry.label} has {describe_dims(choice.entry.fixed_dims)}" for choice in chosen)
        raise DrCoreError(
            f"The embeddings have no dimension in common: {held}. If the first columns of the wider one are an "
            "embedding too, as principal components are, tick “is nested” under it."
        ) from error
