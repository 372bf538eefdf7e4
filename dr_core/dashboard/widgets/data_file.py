"""The viewer's data file: the controls that say how to read it, and a preview of what was understood."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import streamlit as st

from dr_core.dashboard.markdown import IN_POP_OVER, POP_OVER, bullets, escape_markdown, message_markdown, spell
from dr_core.dashboard.server.engine import describe, too_few_groups_warning
from dr_core.dashboard.widgets import file_options, uploads
from dr_core.dashboard.widgets.uploads import OwnFile
from dr_core.datasets.columns import columns_of
from dr_core.datasets.dataset import history_of
from dr_core.datasets.loading import Reading, column_names, interpret
from dr_core.datasets.options import DIALECT_OPTIONS, FILE_OPTIONS, Column, File, Names, checked
from dr_core.datasets.readers.formats import read_table
from dr_core.datasets.readers.table import Limits, Table
from dr_core.datasets.roles import column_role
from dr_core.errors import DrCoreError, Question
from dr_core.options import Switch
from dr_core.report.reading import summary_sentence

KEY = "data"
_PARTS = ("layer", "obsm")  # of an AnnData; one menu chooses among them all
# These controls show the value in use, which follows the data until the viewer changes it.
_FOLLOWING = ("group_by", "standardize", "normalize")


def current() -> OwnFile | None:
    return uploads.held_file(KEY)


def read(file: OwnFile, most_rows: int | None = None) -> Reading:
    """The file as its controls now say to read it. They keep their values on pages that do not show them."""
    kind, _, entry = (file.form.value("matrix") or "X").partition(":")
    saved = file_options.chosen(DIALECT_OPTIONS, file.form) | ({kind: entry} if entry else {})
    saved = checked(saved, FILE_OPTIONS, "A file")
    table = file.read_once("table", saved, lambda limits: read_table(file.upload, saved, limits))
    file.matrices = list(table.parts)

    labels = uploads.held_file(_labels_key(file))
    second = {"labels_from": labels and labels.upload}
    layout = _chosen(file, list(table.frame.columns)) | second
    layout = saved | {name: layout[name] for name in ("transpose", "labels_from", "ignore")}
    file.column_names = file.read_once("names", layout, lambda limits: _names(table, layout, limits))

    options: dict[str, Any] = _chosen(file, file.column_names) | saved | second
    if most_rows:
        options["rows"] = min(most_rows, options["rows"] or most_rows)
    return file.read_once("reading", options, lambda limits: interpret(file.upload.name, table, options, limits))


def preview(file: OwnFile, place: Any, shown_hash: str) -> Reading:
    """Shows what was understood, with the controls that correct it. It folds away once its data has a result."""
    above = place.container()  # it is always there, so that the controls below keep their place
    try:
        reading = read(file)
        found = file.once("description", reading.data, lambda: describe(reading.data, spell, reading.columns))
    except DrCoreError as error:
        with place.expander("How your file is read", expanded=True):
            _draw_problem(file, error)
        raise DrCoreError("The file cannot be used as it is read now. See the preview.") from error
    if warning := too_few_groups_warning(reading.data):
        above.warning(message_markdown(warning))
    with place.expander("How your file is read", expanded=found["data_hash"] != shown_hash):
        st.markdown(f"**Understood:** {escape_markdown(summary_sentence(found))}")
        _draw_controls(file, dict.fromkeys(_FOLLOWING, False) | dict(history_of(reading.data).options))
        uploads.draw_columns(reading.columns)
        bullets(found["notes"])
    return reading


def _labels_key(file: OwnFile) -> str:
    """Labels belong to one data file, and do not pass to the next."""
    return f"labels of {file.identity}"


def _names(table: Table, layout: dict[str, Any], limits: Limits) -> list[str]:
    """The columns that can be given a role. If a step fails here, it fails again in the reading, which says why."""
    names: list[str] = []
    with suppress(DrCoreError):
        names = column_names(table, layout, limits)
    return list(dict.fromkeys([*names, *table.frame.columns]))  # a transposed file's own can still be left out


def _chosen(file: OwnFile, names: list[str]) -> dict[str, Any]:
    chosen = file_options.chosen(FILE_OPTIONS, file.form, names)
    following = {name: FILE_OPTIONS[name] for name in _FOLLOWING}
    return chosen | file_options.chosen(following, file.form.within("chosen"), names)


def _draw_problem(file: OwnFile, error: DrCoreError) -> None:
    st.error(message_markdown(error))
    answers = error.options if isinstance(error, Question) else {}
    file.matrices = file.matrices or [f"{name}:{answers[name]}" for name in _PARTS if name in answers]
    # A box that already showed the answer could not be changed to give it.
    opposites = {name: True for name in ("standardize", "normalize") if answers.get(name) is False}
    _draw_controls(file, _chosen(file, file.column_names) | opposites)
    if table := file.latest("table"):
        uploads.draw_columns(
            file.once("columns", id(table), lambda: [column_role(column, "") for column in columns_of(table)])
        )


def _draw_controls(file: OwnFile, in_use: Mapping[str, Any]) -> None:
    form = file.form

    def draw(name: str) -> None:
        option = FILE_OPTIONS[name]
        if isinstance(option, File):
            uploads.ask_file(option.label, _labels_key(file), option.help)
        elif name in _PARTS:
            first = 0 if file.matrices[0] == "X" else None
            st.selectbox(
                option.label, file.matrices, first, help="The part of the AnnData to reduce.", **form("matrix")
            )
        elif name in _FOLLOWING:
            form.set(name, bool(in_use[name]) if isinstance(option, Switch) else in_use[name])
            file_options.draw(
                option, form, file.column_names, on_change=lambda: form.within("chosen").set(name, form.value(name))
            )
        else:
            file_options.draw(option, form, file.column_names)

    shown = {name: option for name, option in FILE_OPTIONS.items() if name not in (*IN_POP_OVER, *_PARTS)}
    roles = [name for name, option in shown.items() if isinstance(option, Column | Names)]
    switches = [name for name, option in shown.items() if isinstance(option, Switch)]
    others = [name for name in shown if name not in (*roles, *switches)]
    if file.matrices:
        draw("layer")
    for row in (roles, others):
        for name, place in zip(row, st.columns(len(row), vertical_alignment="bottom"), strict=True):
            with place:
                draw(name)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover(POP_OVER):
            for name in IN_POP_OVER:
                draw(name)
        for name in switches:
            draw(name)
