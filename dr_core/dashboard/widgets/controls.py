"""The widgets that make up a request."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from dr_core.choices import Parameter, Value, format_spec, split
from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.session.form import Form
from dr_core.dashboard.widgets.menus import Menu, MenuItem
from dr_core.datasets.builtin import DATASETS, NEWSGROUPS
from dr_core.datasets.dataset import MIN_ROWS, Source
from dr_core.measures.table import AVERAGEABLE, MEASURES
from dr_core.options import format_dims, read_dims

ALTERNATIVE_LABELS = {"greater": "B is better", "less": "A is better", "two-sided": "Either is better"}


def row_with_settings(label: str) -> tuple[Any, Any]:
    """A row for a menu, and beside it a pop-over for its settings."""
    row = st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall")
    menu = row.container()
    return menu, row.popover("", icon=":material/tune:", help=f"{label}: settings")


def pick(label: str, menu: Menu, start: str, form: Form, takes_candidates: bool = False) -> str:
    """An entry of the menu with its parameters, in their text form."""
    start_key, start_settings = split(start)
    keys = menu.listed(in_use=(start_key, form.value()))
    place, settings = row_with_settings(label)
    key = place.selectbox(
        label,
        keys,
        keys.index(start_key) if start_key in keys else 0,
        lambda key: menu.offered[key].menu_label,
        **form(),
    )
    entry, changed = menu.offered[key], {}
    start_settings = start_settings if key == start_key else {}
    start_candidates = {name: text for name, text in start_settings.items() if "|" in text}
    with settings:
        st.markdown(f"**{escape_markdown(entry.label)}.** {entry.summary}")
        st.caption(entry.citation)
        parameter_area = st.container()
        candidates = _ask_candidates(key, entry, start_candidates, form) if takes_candidates else {}
    with parameter_area:
        for parameter in entry.parameters:
            given = None if parameter.name in start_candidates else start_settings.get(parameter.name)
            first = parameter.default if given is None else parameter.read(given, key)
            value = _parameter(parameter, first, form(key, parameter.name) | {"disabled": parameter.name in candidates})
            if value != parameter.default or given is not None:
                changed[parameter.name] = value
    if candidates:
        st.caption(escape_markdown(f"Candidates: {_listed(candidates)}"))
    if entry.caution:
        st.caption(f":orange[:material/warning:] {entry.caution}")
    return format_spec(key, changed | candidates)


def _ask_candidates(key: str, entry: MenuItem, start: Mapping[str, str], form: Form) -> dict[str, str]:
    """The settings for which the viewer lists values to choose among."""
    if not entry.parameters:
        return {}
    typed = st.text_input(
        "Your own candidates",
        _listed(start),
        placeholder=f"{entry.parameters[0].name}=…|…",
        help="Values to tune among, as in `n_neighbors=5|10|20`. Put a comma between two settings.",
        **form(key, "candidates"),
    )
    return split(f"{key}:{typed}")[1]


def _listed(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={text}" for name, text in settings.items())


def _parameter(parameter: Parameter, value: Value, keys: dict[str, Any]) -> Any:
    label, about = escape_markdown(parameter.name), {"help": parameter.help, **keys}
    if isinstance(value, bool):
        return st.checkbox(label, value, **about)
    if parameter.options:
        return st.selectbox(label, parameter.options, parameter.options.index(str(value)), **about)
    if isinstance(value, str):
        members = value.replace("+", " ").split()
        return "+".join(st.multiselect("Measures", list(AVERAGEABLE), members, lambda key: MEASURES[key].label, **keys))
    number = type(value)
    return st.number_input(label, number(parameter.low), number(parameter.high), value, **about)


def pick_builtin(key: str, start: Source | None, form: Form) -> Source:
    """The options of a built-in data set. Those at their default are left out."""
    entry, given = DATASETS[key], start.options if start and start.key == key else {}
    st.markdown(f"**{entry.label}.** {entry.summary}")
    st.caption(entry.credit)
    options: dict[str, Any] = {
        "rows": st.number_input(
            "Row limit",
            MIN_ROWS,
            value=given.get("rows"),
            step=100,
            placeholder="All rows",
            **form(key, "rows"),
        )
    }
    if entry.kind == "table":
        scaled = st.checkbox("Standardise", given.get("standardize", entry.standardize), **form(key, "scale"))
        options["standardize"] = None if scaled == entry.standardize else scaled
    if "groups" in entry.options:
        groups = st.multiselect("Groups", NEWSGROUPS, given.get("groups"), placeholder="All", **form("groups"))
        strip = st.checkbox("Strip headers, signatures and quotes", given.get("strip", False), **form("strip"))
        options |= {"groups": groups or None, "strip": strip or None}
    return Source(key, {name: value for name, value in options.items() if value is not None})


def pick_dims(start: Sequence[int], form: Form) -> tuple[int, ...]:
    written = format_dims(start)
    if len(start) > 2 and ":" not in written:
        return read_dims(st.text_input("Dimensions", written, help="As 2:20:2, or a list.", **form("list")))
    step = start[1] - start[0] if len(start) > 1 else 1
    columns = st.columns(3, gap="xsmall")
    fields = (("From d", start[0]), ("To d", start[-1]), ("Step", step))
    numbers = [
        column.number_input(label, 1, value=value, **form(label))
        for column, (label, value) in zip(columns, fields, strict=True)
    ]
    return read_dims(":".join(map(str, numbers)))


def pick_following_dims(usual: tuple[int, ...], largest: int, form: Form) -> tuple[int, ...]:
    """A range that follows the usual one when that changes, unless the viewer has set one that still fits."""
    memory = f"range:{form.name}"
    last_usual, entered, start, n_restarts = st.session_state.get(memory, (usual, usual, usual, 0))
    if usual != last_usual and (entered == last_usual or entered[-1] > largest):
        start, n_restarts = usual, n_restarts + 1
    entered = pick_dims(start, form.within(n_restarts))
    st.session_state[memory] = usual, entered, start, n_restarts
    return entered


def pick_alpha(start: float, form: Form) -> float:
    levels = sorted({0.001, 0.01, 0.05, 0.1, start})
    return float(st.selectbox("Alpha", levels, levels.index(start), "{:g}".format, **form("alpha")))


def pick_margin(start: float, form: Form) -> float:
    about = "The verdict counts differences up to this size as practically equal."
    return st.number_input("Margin", 0.0, 1.0, float(start), 0.001, "%g", help=about, **form("margin"))


def pick_test(alternative: str, alpha: float, form: Form) -> tuple[str, float]:
    left, right = st.columns([3, 2], gap="xsmall")
    keys = list(ALTERNATIVE_LABELS)
    chosen = left.selectbox(
        "Alternative", keys, keys.index(alternative), ALTERNATIVE_LABELS.__getitem__, **form("alternative")
    )
    with right:
        return chosen, pick_alpha(alpha, form)
