"""The single controls of a request. Each starts from a given value and returns what it now holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import streamlit as st

from dr_core.choices import Parameter, Value, format_spec, split
from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.session.background import Form
from dr_core.datasets.builtin import DATASETS, NEWSGROUPS
from dr_core.datasets.dataset import MIN_ROWS, Source
from dr_core.measures.measure import Measure
from dr_core.measures.table import AVERAGEABLE, COMMON_MEASURES, MEASURES
from dr_core.options import OneOf, Option, Switch, WholeNumber, format_dims, read_dims
from dr_core.reducers.reducer import Reducer
from dr_core.reducers.table import COMMON_REDUCERS, REDUCERS
from dr_core.results.links import LARGEST_IN_A_BROWSER

ALTERNATIVE_LABELS = {"greater": "B is better", "less": "A is better", "two-sided": "Either is better"}
USUAL_TRIALS = 8
FROM_FILES = "file"  # the key of uploaded data, and of uploaded embeddings, in a menu
DATA_LABELS = {key: entry.label for key, entry in DATASETS.items()} | {FROM_FILES: "Your own file"}
ABOUT_DATA = (
    "A table (CSV, Excel, Parquet, JSON Lines, NumPy, ARFF), AnnData (.h5ad), Cell Ranger's .h5, "
    "one document per line, or a zip with one folder per class. Only you can see it."
)
_MENUS = Form("menus")  # one choice for both pages, which a link does not reset
_WHEN_EMPTY = {"metric": "To suit the data", "score_rows": "All", "splits": "As many as needed"}

# A menu holds reducers or measures by key. An embedding that was made elsewhere has a sentence in their place.
Menu = Mapping[str, Reducer | Measure | str]


def offer_full_menus() -> None:
    about = f"The menus list the common ones. In all there are {len(REDUCERS)} reducers and {len(MEASURES)} measures."
    st.checkbox("List all reducers and measures", help=about, **_MENUS("all"))


def _listed(menu: Menu, in_use: Iterable[str | None]) -> dict[str, str]:
    """The labels of the common entries. The others follow if the viewer asked for all, or if they are in use."""
    common, others, wanted = {}, {}, set(menu if _MENUS.value("all") else in_use)
    for key, entry in menu.items():
        if isinstance(entry, str):
            common[key] = "Embeddings from files" if key == FROM_FILES else key
        elif key in (COMMON_MEASURES if isinstance(entry, Measure) else COMMON_REDUCERS):
            common[key] = entry.label
        elif key in wanted:
            others[key] = f"{entry.label} · {entry.group.lower()}" if isinstance(entry, Measure) else entry.label
    return common | others


def row_with_settings(label: str) -> tuple[Any, Any]:
    """A row for a menu, and beside it a pop-over for its settings."""
    row = st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall")
    return row.container(), row.popover("", icon=":material/tune:", help=f"{label}: settings")


def pick(label: str, menu: Menu, start: str, form: Form) -> str:
    """One entry of the menu with its parameters, in their text form."""
    start_key, given = (start, {}) if start in menu or start.partition(":")[0] not in menu else split(start)
    labels = _listed(menu, in_use=(start_key, form.value()))
    place, settings = row_with_settings(label)
    first = list(labels).index(start_key) if start_key in labels else 0
    key: str = place.selectbox(label, list(labels), first, labels.__getitem__, **form())
    entry, given = menu[key], given if key == start_key else {}
    if isinstance(entry, str):
        settings.markdown(entry)
        return key
    with settings:
        st.markdown(f"**{escape_markdown(entry.label)}.** {entry.summary}")
        st.caption(entry.citation + (". Our reading of the paper." if getattr(entry, "our_reading", False) else ""))
        values, candidates = _ask_parameters(entry, given, form.within(key))
    if candidates:
        st.caption(escape_markdown(f"Candidates: {_as_text(candidates)}"))
    if caution := getattr(entry, "caution", ""):
        st.caption(f":orange[:material/warning:] {caution}")
    return format_spec(key, values | candidates)


def _ask_parameters(entry: Reducer | Measure, given: Mapping[str, str], form: Form) -> tuple[Any, dict[str, str]]:
    """The values that were given or changed, and the parameters for which the viewer lists values to tune among."""
    place, values, candidates = st.container(), {}, {name: text for name, text in given.items() if "|" in text}
    given = {name: text for name, text in given.items() if name not in candidates}
    if entry.parameters and isinstance(entry, Reducer):
        about = "Values to tune among, as in `n_neighbors=5|10|20`. Put a comma between two settings."
        more = {"placeholder": f"{entry.parameters[0].name}=…|…", "help": about, **form("candidates")}
        candidates = split(f"{entry.key}:{st.text_input('Your own candidates', _as_text(candidates), **more)}")[1]
    with place:
        for parameter in entry.parameters:
            name = parameter.name
            first = parameter.read(given[name], entry.key) if name in given else parameter.default
            value = _parameter(parameter, first, form(name) | {"disabled": name in candidates})
            if value != parameter.default or name in given:
                values[name] = value
    return values, candidates


def _as_text(settings: Mapping[str, str]) -> str:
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


def pick_several(label: str, menu: Menu, start: Sequence[str], about: str, form: Form) -> list[str]:
    """Entries of the menu. The viewer can also type one with its parameters."""
    in_use = [*start, *(form.value() or ())]
    labels = _listed(menu, in_use)
    offered, more = list(dict.fromkeys([*labels, *in_use])), {"help": about, "accept_new_options": True, **form()}
    return st.multiselect(label, offered, start, lambda text: labels.get(text, text), select_all=False, **more)


def pick_rows(start: int | None, form: Form) -> int | None:
    return st.number_input("Row limit", MIN_ROWS, value=start, step=100, placeholder="All rows", **form("rows"))


def pick_data(start: Source, form: Form) -> Source | None:
    """One built-in data set with its options, or None for the viewer's own file."""
    place, more = row_with_settings("Data set")
    offered, first = list(DATA_LABELS), start.key if start.builtin and start.key in DATASETS else FROM_FILES
    key = place.selectbox("Data set", offered, offered.index(first), DATA_LABELS.__getitem__, **form("data"))
    if key == FROM_FILES:
        more.markdown(ABOUT_DATA)
        return None
    with more:
        return pick_builtin(start if key == first else Source(key), form.within(key))


def pick_builtin(start: Source, form: Form) -> Source:
    """The options of a built-in data set. Those at their default are left out."""
    entry, given = DATASETS[start.key], start.options
    st.markdown(f"**{entry.label}.** {entry.summary}")
    st.caption(entry.credit)
    options: dict[str, Any] = {"rows": pick_rows(given.get("rows"), form)}
    if entry.kind == "table":
        scaled = st.checkbox("Standardise", bool(given.get("standardize", entry.standardize)), **form("scale"))
        options["standardize"] = None if scaled == entry.standardize else scaled
    if "groups" in entry.options:
        first = [name for name in given.get("groups", ()) if name in NEWSGROUPS]
        groups = st.multiselect("Groups", NEWSGROUPS, first, placeholder="All", **form("groups"))
        strip = st.checkbox("Strip headers, signatures and quotes", bool(given.get("strip")), **form("strip"))
        options |= {"groups": groups or None, "strip": strip or None}
    return Source(start.key, {name: value for name, value in options.items() if value is not None})


def pick_dims(first: tuple[int, ...], usual: tuple[int, ...], largest: int, form: Form) -> tuple[int, ...]:
    """A range that follows the usual one when that changes, unless the viewer has set one that still fits."""
    memory = f"range:{form.name}"
    last_usual, entered, start, n_restarts = st.session_state.get(memory, (usual, first, first, 0))
    if usual != last_usual and (entered == last_usual or entered[-1] > largest):
        start, n_restarts = usual, n_restarts + 1
    form, written = form.within(n_restarts), format_dims(start)
    if len(start) > 2 and ":" not in written:
        written = st.text_input("Dimensions", written, help="As 2:20:2, or a list.", **form("list"))
    else:
        fields = {"From d": start[0], "To d": start[-1], "Step": start[1] - start[0] if len(start) > 1 else 1}
        places = zip(st.columns(3, gap="xsmall"), fields.items(), strict=True)
        written = ":".join(str(place.number_input(name, 1, value=n, **form(name))) for place, (name, n) in places)
    st.session_state[memory] = usual, read_dims(written), start, n_restarts
    return read_dims(written)


def pick_test(alternative: str | None, alpha: float, form: Form) -> tuple[str, float]:
    """A ranking has no alternative, so it gives None and is asked for alpha alone."""
    place: Any = st
    if alternative:
        (left, place), keys = st.columns([3, 2], gap="xsmall"), list(ALTERNATIVE_LABELS)
        first, show = keys.index(alternative), ALTERNATIVE_LABELS.__getitem__
        alternative = left.selectbox("Alternative", keys, first, show, **form("alternative"))
    levels = sorted({0.001, 0.01, 0.05, 0.1, alpha})
    alpha = float(place.selectbox("Alpha", levels, levels.index(alpha), "{:g}".format, **form("alpha")))
    return alternative or "two-sided", alpha


def pick_option(option: Option, value: Any, form: Form, is_disabled: bool = False) -> Any:
    """A value that has no control of its own is typed as it is in a link, and is returned as text."""
    common: dict[str, Any] = {"help": option.help, "disabled": is_disabled, **form(option.name)}
    if isinstance(option, Switch):
        return st.checkbox(option.label, value, **common)
    common["placeholder"] = _WHEN_EMPTY.get(option.name)
    if isinstance(option, OneOf):
        index = None if value is None else option.choices.index(value)
        return st.selectbox(option.label, option.choices, index, str.capitalize, **common)
    if isinstance(option, WholeNumber) and (value or 0) <= LARGEST_IN_A_BROWSER:
        step = max(1, (option.default or 0) // 4)  # a step of 1 is of no use among thousands of rows
        return st.number_input(option.label, option.low, option.high, value, step, **common)
    return st.text_input(option.label, option.format(value), **common)
