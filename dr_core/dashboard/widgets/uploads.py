"""A viewer's own files, with the controls that say how to read them and a preview of what was understood.

The files live in that viewer's session only, and no path is ever taken from a page or from a saved result.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from dr_core.choices import Choice
from dr_core.dashboard.markdown import IN_POP_OVER, POP_OVER, bullets, escape_markdown, message_markdown, spell, table
from dr_core.dashboard.server.engine import as_reducer, describe, too_few_groups_warning
from dr_core.dashboard.server.limits import upload_limits
from dr_core.dashboard.server.work import bytes_in
from dr_core.dashboard.session.background import Form
from dr_core.dashboard.widgets import file_options
from dr_core.datasets.columns import columns_of
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.datasets.embeddings import Embedding, describe_embedding
from dr_core.datasets.loading import Reading, column_names, interpret
from dr_core.datasets.options import DIALECT_OPTIONS, EMBEDDING_OPTIONS, FILE_OPTIONS, Column, Mark, Names, checked
from dr_core.datasets.readers.formats import read_table
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.datasets.roles import ColumnRole, column_role
from dr_core.errors import DrCoreError, Question, format_list
from dr_core.options import OneOf, Option, Switch, WholeNumber, describe_dims
from dr_core.reducers.reducer import Reducer
from dr_core.report.reading import columns_table, summary_sentence
from dr_core.results.curves import Curves

T = TypeVar("T")
_MOST_COLUMNS_AS_TEXT = 300
_PARTS = ("layer", "obsm")  # of an AnnData; one menu chooses among them all


@dataclass
class OwnFile:
    """An upload, how to read it, and the last thing that each stage of reading made of it."""

    upload: Upload
    identity: str
    options: dict[str, Any] = field(default_factory=dict)  # its controls show and change these
    restored: dict[Form, bool] = field(default_factory=dict)  # whether each form that it has met set its options
    # What the menus offer comes from the last reading that got so far, so an error empties no menu.
    column_names: list[str] = field(default_factory=list)
    matrices: list[str] = field(default_factory=list)
    stages: dict[str, tuple[object, Any]] = field(default_factory=dict)

    def restore(self, form: Form, options: Mapping[str, Any] | None) -> bool:
        """Takes the options of the result that filled a form, and says whether there were any. Later changes stay."""
        if form not in self.restored:
            self.restored[form] = options is not None
            self.options = self.options if options is None else dict(options)
        return self.restored[form]

    def once(self, stage: str, inputs: object, work: Callable[[], T]) -> T:
        if stage not in self.stages or self.stages[stage][0] != inputs:
            self.stages.pop(stage, None)  # so that the old and the new are never in memory together
            self.stages[stage] = (inputs, work())
        result: T = self.stages[stage][1]
        return result

    def read_once(self, stage: str, inputs: object, read: Callable[[Limits], T]) -> T:
        """Like ``once``. All the files on a page may expand to no more than a single one may."""
        limits, held = upload_limits(), st.session_state["bytes held"]
        result = self.once(stage, inputs, lambda: read(limits))
        size = self.once(f"size of {stage}", inputs, lambda: bytes_in(result))
        others = sum(held.values()) - held.get(self.identity, 0)
        if others and others + size > limits.unpacked_bytes:
            del self.stages[stage]
            raise DrCoreError(
                f"Together, your files expand to {others + size:,} bytes, and the limit is {limits.unpacked_bytes:,}. "
                "Upload fewer of them, or a part of the data."
            )
        held[self.identity] = max(size, held.get(self.identity, 0))
        return result

    def latest(self, stage: str) -> Any:
        return self.stages[stage][1] if stage in self.stages else None

    def draw_control(self, option: Option, default: Any = None) -> None:
        """The control shows the default until the viewer chooses a value."""
        form, name, value = Form(f"file-{self.identity}"), option.name, self.options.get(option.name, default)
        named = value if isinstance(value, list) else [] if value is None or value is False else [value]
        # A saved result may name a column by its number, or one that this file lacks.
        names = list(dict.fromkeys([*self.column_names, *named]))

        def take() -> None:
            self.options[name] = file_options.chosen({name: option}, form, names)[name]
            if self.options[name] is None:
                del self.options[name]

        form.show(name, _as_shown(option, value))
        file_options.draw(option, form, names, on_change=take)


def _as_shown(option: Option, value: Any) -> Any:
    match option:
        case Switch():
            return bool(value)
        case Names():
            return value or []
        case Mark():
            return value and option.format(value)
        case OneOf():
            return value or option.default
        case Column() | WholeNumber():
            return value
    return "" if value is None else str(value)


def renew_budget() -> None:
    """The files that a page uses share one budget, which is counted anew each time that the page is drawn."""
    st.session_state["bytes held"] = {}


def file_picker(label: str, key: str, **options: Any) -> Any:
    return st.file_uploader(label, key=key, max_upload_size=max(1, upload_limits().bytes // 2**20), **options)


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
    return next(iter(ask_files(label, key, help, allows_several=False)), None)


def held_files(key: str) -> list[OwnFile]:
    return list(st.session_state.get(f"files:{key}", []))


def read_data(file: OwnFile, place: Any, shown_hashes: Sequence[str]) -> Dataset:
    """Reads the file and draws its preview in ``place``. The preview folds away once its data has a result."""
    above = place.container()  # it is always there, so that the controls below keep their place
    try:
        reading = _read(file)
        found = file.once("description", reading.data, lambda: describe(reading.data, spell, reading.columns))
    except DrCoreError as error:
        with place.expander("How your file is read", expanded=True):
            _draw_problem(file, error)
        raise DrCoreError("The file cannot be used as it is read now. See the preview.") from error
    if warning := too_few_groups_warning(reading.data):
        above.warning(message_markdown(warning))
    with place.expander("How your file is read", expanded=found["data_hash"] not in shown_hashes):
        st.markdown(f"**Understood:** {escape_markdown(summary_sentence(found))}")
        _draw_controls(file, {"group_by": False, **history_of(reading.data).options})
        _draw_columns(reading.columns)
        bullets(found["notes"])
    return reading.data


def _read(file: OwnFile) -> Reading:
    options = checked(file.options, FILE_OPTIONS, "A file")
    if labels := held_files(f"labels of {file.identity}"):
        file.options.pop("labels_from", None)
        options["labels_from"] = labels[0].upload
    elif "labels_from" in options:
        raise Question(f"The result took its labels from {options['labels_from']}. Upload that too.", labels_from=...)
    saved = {name: value for name, value in options.items() if name in (*DIALECT_OPTIONS, *_PARTS)}
    cells = file.read_once("table", saved, lambda limits: read_table(file.upload, saved, limits))
    file.matrices, names = list(cells.parts), []
    with suppress(DrCoreError):  # the reading below fails in the same way, and says why
        names = file.read_once("names", options, lambda limits: column_names(cells, options, limits))
    file.column_names = list(dict.fromkeys([*names, *cells.frame.columns]))  # a transposed file's own can be left out
    return file.read_once("reading", options, lambda limits: interpret(file.upload.name, cells, options, limits))


def _draw_problem(file: OwnFile, error: DrCoreError) -> None:
    st.error(message_markdown(error))
    answers = error.options if isinstance(error, Question) else {}
    file.matrices = file.matrices or (["X"] if "layer" in answers else [])  # the message lists the parts to type
    # A box that already showed the answer could not be changed to give it.
    _draw_controls(file, {name: True for name in ("standardize", "normalize") if answers.get(name) is False})
    if cells := file.latest("table"):
        _draw_columns(file.once("columns", id(cells), lambda: [column_role(each, "") for each in columns_of(cells)]))


def _draw_controls(file: OwnFile, defaults: Mapping[str, Any]) -> None:
    shown = [option for name, option in FILE_OPTIONS.items() if name not in (*IN_POP_OVER, *_PARTS)]
    if file.matrices:
        _draw_matrix_menu(file)
    _draw_row(file, [option for option in shown if isinstance(option, Column | Names)], defaults)
    _draw_row(file, [option for option in shown if not isinstance(option, Column | Names | Switch)], defaults)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover(POP_OVER):
            for option in (FILE_OPTIONS[name] for name in IN_POP_OVER):
                if option.name == "labels_from":
                    ask_file(option.label, f"labels of {file.identity}", option.help)
                else:
                    file.draw_control(option)
        for option in shown:
            if isinstance(option, Switch):
                file.draw_control(option, defaults.get(option.name))


def _draw_row(file: OwnFile, options: Sequence[Option], defaults: Mapping[str, Any]) -> None:
    for option, place in zip(options, st.columns(len(options), vertical_alignment="bottom"), strict=True):
        with place:
            file.draw_control(option, defaults.get(option.name))


def _draw_matrix_menu(file: OwnFile) -> None:
    form = Form(f"file-{file.identity}")

    def take() -> None:
        kind, _, entry = (form.value("matrix") or "X").partition(":")
        others = {name: value for name, value in file.options.items() if name not in _PARTS}
        file.options = others | ({kind: entry} if kind in _PARTS else {})

    form.show("matrix", next((f"{name}:{file.options[name]}" for name in _PARTS if name in file.options), "X"))
    about = "The part of the AnnData to reduce. You can also type one, as in `layer:counts`."
    st.selectbox("Matrix", file.matrices, None, help=about, on_change=take, accept_new_options=True, **form("matrix"))


def read_embeddings(
    files: Sequence[OwnFile], name: str, is_nested: bool, data: Dataset, place: Any, shown: Curves
) -> Choice[Reducer]:
    """Reads one reducer's embeddings and draws their preview. The options of the first file apply to all."""
    first, sent, options = files[0], [file.upload for file in files], dict(files[0].options)
    title = escape_markdown(f"How the embeddings for {name} are read")

    def draw_columns() -> None:
        if columns := first.latest("columns"):  # an array has none
            first.column_names = [column.name for column in columns]
            _draw_row(first, list(EMBEDDING_OPTIONS.values()), {})
            if len(files) > 1:
                st.caption(escape_markdown(f"The columns of {first.upload.name}. A choice applies to every file."))
            _draw_columns(columns)

    try:
        first.read_once("columns", (data, options), lambda limits: describe_embedding(sent[0], data, limits, **options))
        side, inputs = Embedding(sent, nested=is_nested, **options), (data, sent, is_nested, options)
        choice = first.read_once("embeddings", inputs, lambda limits: as_reducer(side, data, limits))
    except DrCoreError as error:
        with place.expander(title, expanded=True):
            st.error(message_markdown(error))
            draw_columns()
        raise DrCoreError(f"The embeddings for {name} cannot be used yet. See the preview.") from error
    has_result = shown.data.hash == data.fingerprint and choice.text in shown.request.reducers
    with place.expander(title, expanded=not has_result):
        st.markdown(f"**Understood:** {data.n_rows:,} rows, at {describe_dims(choice.entry.fixed_dims)}.")
        draw_columns()
        bullets(note.text for note in choice.entry.notes)
    return choice


def _draw_columns(columns: Sequence[ColumnRole]) -> None:
    """Draws every column, with its role and its first values."""
    shown = columns_table([column._asdict() for column in columns])
    if len(shown) > _MOST_COLUMNS_AS_TEXT:
        st.dataframe(shown)  # it draws only the rows that are in view
    elif len(shown):
        table(shown if any(column.role for column in columns) else shown.drop(columns="Read as"))
