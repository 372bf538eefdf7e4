"""The viewer's data file: the controls that say how to read it, and a preview of what was understood."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import streamlit as st

from dr_core.dashboard.markdown import escape_markdown, message_markdown
from dr_core.dashboard.server.engine import describe, too_few_groups_warning
from dr_core.dashboard.server.limits import upload_limits
from dr_core.dashboard.widgets import uploads
from dr_core.dashboard.widgets.text import bullets, table
from dr_core.dashboard.widgets.uploads import OwnFile
from dr_core.datasets.assembly import Reading
from dr_core.datasets.columns import Column
from dr_core.datasets.dataset import schema_of
from dr_core.datasets.label_files import read_label_file
from dr_core.datasets.loading import arrange, interpret
from dr_core.datasets.readers.table import Table
from dr_core.datasets.settings import OPTIONS
from dr_core.errors import DrCoreError
from dr_core.report.text.reading import columns_table, summary_sentence

KEY = "data"
_WORDS = {"drop": "Drop", "keep": "Keep", "impute": "Impute the median", "one_hot": "One-hot encode"}
_TITLES = {"missing": "Rows with missing values", "categorical": "Categorical columns", "duplicates": "Duplicate rows"}
_ABOUT_GROUPS = "A donor, patient or author. The rows of a group stay on one side of every split."
_ABOUT_COUNTS = "Scales each row to the median row total, and then takes log(1 + x)."
# These controls show the value in use, which follows the data until the viewer changes it.
_FOLLOWING = ("group_by", "standardize", "normalize")
_ABOUT_LABELS = "A table with one row per point, such as metadata.tsv. Its columns can be the label or the group."


def current() -> OwnFile | None:
    return uploads.held_file(KEY)


def read(file: OwnFile, most_rows: int | None = None) -> Reading:
    """The file as its controls now say to read it. They keep their values on pages that do not show them."""
    form, labels = file.form, uploads.held_file(_labels_key(file))
    options = uploads.dialect(form)
    source, columns = file.columns(options)
    options = options | {"transpose": form.value("transpose") or None, "labels_from": labels and labels.upload}
    file.matrices = list(source.matrix_choices or ())
    file.column_names = file.once("names", options, lambda: _names(source, columns, options))
    options = options | _selection(file)
    if most_rows:
        options["rows"] = min(most_rows, options["rows"] or most_rows)
    name = file.upload.name
    return file.once("reading", options, lambda: interpret(name, source, columns, options, upload_limits()))


def preview(file: OwnFile, place: Any, shown_hash: str) -> Reading:
    """Shows what was understood, with the controls that correct it. It folds away once its data has a result."""
    found = None
    try:
        reading = read(file)
        found = file.once("description", reading.data, lambda: describe(reading.data, reading))
    except DrCoreError as error:
        problem = message_markdown(error)
    above = place.container()  # it is always there, so that the controls below keep their place
    if found and (warning := too_few_groups_warning(reading.data)):
        above.warning(message_markdown(warning))
    with place.expander("How your file is read", expanded=not found or found["data_hash"] != shown_hash):
        if not found:
            st.error(problem)
            _draw_controls(file, _selection(file))
            raise DrCoreError("The file cannot be used as it is read now. See the preview.")
        st.markdown(f"**Understood:** {escape_markdown(summary_sentence(found))}")
        _draw_controls(file, schema_of(reading.data).options)
        if found["columns"]:
            table(columns_table(found))
        bullets(found["notes"])
    return reading


def _labels_key(file: OwnFile) -> str:
    """Labels belong to one data file, and do not pass to the next."""
    return f"labels of {file.identity}"


def _names(source: Table, columns: list[Column], options: dict[str, Any]) -> list[str]:
    """The columns that can be given a role. If a step fails here, it fails again in the reading, which says why."""
    names = uploads.column_names(columns)
    with suppress(DrCoreError):
        if options["transpose"]:
            source, columns = arrange(source, columns, options, upload_limits())
            names = uploads.column_names(columns) + names  # one of the file's own can still be left out
        if labels := options["labels_from"]:
            names = uploads.column_names(read_label_file(labels, source, columns, upload_limits())[0]) + names
    return list(dict.fromkeys(names))


def _selection(file: OwnFile) -> dict[str, Any]:
    """A name that is no longer a column's counts as not chosen, since its control drops it too."""
    form, offered = file.form, {False, *file.column_names}
    chosen = {"rows": form.value("rows")} | {name: form.value(f"chosen {name}") for name in _FOLLOWING}
    if chosen["group_by"] not in offered:
        chosen["group_by"] = None
    kind, _, entry = (form.value("matrix") or "X").partition(":")
    if entry:
        chosen[kind] = entry
    for role in ("label", "text"):
        chosen[role] = form.value(role) if form.value(role) in offered else None
    for role in ("features", "ignore"):
        chosen[role] = [name for name in form.value(role) or () if name in offered] or None
    return chosen | {name: None if form.value(name) == OPTIONS[name][0] else form.value(name) for name in _TITLES}


def _draw_controls(file: OwnFile, in_use: Mapping[str, Any]) -> None:
    form, names = file.form, file.column_names

    def following(name: str) -> dict[str, Any]:
        form.set(name, in_use.get(name) or False)
        return {"on_change": lambda: form.set(f"chosen {name}", form.value(name)), **form(name)}

    def show_group(option: str | bool) -> str:
        return "(no group column)" if option is False else str(option)

    def one(place: Any, name: str, label: str) -> None:
        def show(option: str | bool) -> str:
            return f"(no {label.lower()})" if option is False else str(option)

        place.selectbox(label, [False, *names], None, show, placeholder="Detect", **form(name))

    label, group, source, *others = st.columns(4 if file.matrices else 5)
    one(label, "label", "Label column")
    group.selectbox(
        "Group column", [False, *names], format_func=show_group, help=_ABOUT_GROUPS, **following("group_by")
    )
    if file.matrices:
        first = 0 if file.matrices[0] == "X" else None
        source.selectbox("Matrix", file.matrices, first, help="The part of the AnnData to reduce.", **form("matrix"))
    else:
        one(source, "text", "Text column")
        others[0].multiselect("Feature columns", names, placeholder="Detect", **form("features"))
    others[-1].multiselect("Leave out", names, placeholder="Nothing more", **form("ignore"))
    *places, last = st.columns(4)
    for place, (name, title) in zip(places, _TITLES.items(), strict=True):
        place.selectbox(title, OPTIONS[name], format_func=_WORDS.__getitem__, **form(name))
    last.number_input("Row limit", 2, value=None, step=100, placeholder="All rows", **form("rows"))
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("How it was saved"):
            st.checkbox(
                "Transpose", help="Each of the file's columns is a point, such as a sample.", **form("transpose")
            )
            uploads.ask_file("Labels from a second file", _labels_key(file), _ABOUT_LABELS)
            uploads.draw_dialect(form)
        st.checkbox("Standardise the features", **following("standardize"))
        st.checkbox("Normalise the counts", help=_ABOUT_COUNTS, **following("normalize"))
