"""A control for each kind of option that says how to read a file."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from dr_core.dashboard.markdown import value_in_words
from dr_core.dashboard.session.background import Form
from dr_core.datasets.options import Column, Line, Mark, Names, Words
from dr_core.options import OneOf, Option, Switch, WholeNumber

_MOST_NAMES_LISTED = 2000


def draw(option: Option, form: Form, names: Sequence[str] = (), **more: Any) -> None:
    """``names`` are the columns to choose from. Of very many, the first and last are listed, and any can be typed."""
    half = _MOST_NAMES_LISTED // 2
    listed, is_cut = [*names[:half], *names[half:][-half:]], len(names) > _MOST_NAMES_LISTED
    label, show = option.label, partial(value_in_words, option)
    more = {"help": option.help, **form(option.name), **more}
    match option:
        case Switch():
            st.checkbox(label, **more)
        case WholeNumber():
            step, empty = (1, "Detect") if isinstance(option, Line) else (100, "All rows")
            st.number_input(label, option.low, value=None, step=step, placeholder=empty, **more)
        case OneOf():
            first = option.choices.index(option.default) if option.default else None
            st.selectbox(label, option.choices, first, show, placeholder="Detect", **more)
        case Mark():
            others = option.takes_others
            st.selectbox(
                label, list(option.names.values()), None, placeholder="Detect", accept_new_options=others, **more
            )
        case Column():
            choices = [False, *listed] if option.may_be_absent else listed
            st.selectbox(label, choices, None, show, placeholder="Detect", accept_new_options=is_cut, **more)
        case Names():
            empty = "Nothing more" if option.name in ("ignore", "keep", "na") else "Detect"
            is_open = is_cut or isinstance(option, Words)
            st.multiselect(label, listed, placeholder=empty, accept_new_options=is_open, **more)
        case _:
            st.text_input(label, placeholder="Detect", **more)


def draw_in_a_row(options: Sequence[Option], form: Form, names: Sequence[str] = ()) -> None:
    for option, place in zip(options, st.columns(len(options)), strict=True):
        with place:
            draw(option, form, names)


def chosen(options: Mapping[str, Option], form: Form, names: Sequence[str] = ()) -> dict[str, Any]:
    """What their controls hold, with None for one that is empty or at its default.

    A name that is no longer a column's counts as not chosen, since its control drops it too.
    """
    offered = {False, *names}

    def held(option: Option) -> Any:
        value = form.value(option.name)
        if isinstance(option, Column):
            return value if value in offered else None
        if isinstance(option, Names):
            return [name for name in value or () if name in offered or isinstance(option, Words)] or None
        return None if value in ("", option.default) and not option.follows_data else value

    return {name: held(option) for name, option in options.items()}
