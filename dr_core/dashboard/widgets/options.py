"""The controls of a request's options: the switch for tuning, and those under "More options"."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import streamlit as st

from dr_core.dashboard.server.engine import Plan, plan_seconds
from dr_core.dashboard.session.form import Form
from dr_core.dashboard.widgets.held_out import HeldOutChoice, ask_held_out
from dr_core.datasets.dataset import Source
from dr_core.errors import DrCoreError
from dr_core.options import OneOf, Option, Switch, WholeNumber
from dr_core.report.sentences import duration
from dr_core.results.settings import changed_values

USUAL_TRIALS = 8
_WHEN_EMPTY = {"metric": "To suit the data", "score_rows": "All", "splits": "As many as needed"}
_ABOUT_TUNING = (
    "Tries as many settings for one reducer as for another, and scores the best of each. "
    "The number of settings is under More options."
)


@dataclass(frozen=True)
class EnteredOptions:
    """What the controls hold. Nothing is checked until it is asked for, so a mistake hides no control."""

    options: Mapping[str, Option]
    entered: dict[str, Any]
    held_out: HeldOutChoice
    is_tuned: bool
    estimate_area: Any
    section: Any  # More options

    def values(self, as_if_tuned: bool = False) -> dict[str, Any]:
        """The values that differ from their defaults, or that were chosen in place of one that follows the data."""
        values = {
            name: self.options[name].parse(value) if isinstance(value, str) else self.options[name].check(value)
            for name, value in self.entered.items()
            if value is not None or not self.options[name].follows_data
        }
        values["holdout"] = self.options["holdout"].check(self.held_out.value())
        if not (self.is_tuned or as_if_tuned):
            del values["tune"]
        chosen = {name: value for name, value in values.items() if self.options[name].follows_data}
        return changed_values(values, self.options) | chosen

    def show_tuning_time(self, plans: Sequence[Plan], plans_with: Callable[[dict[str, Any]], Sequence[Plan]]) -> None:
        """Shows how long the tuned run takes. If it cannot run, ticking the switch gives the reason."""
        with suppress(DrCoreError):
            tuned = plans if self.is_tuned else plans_with(self.values(as_if_tuned=True))
            self.estimate_area.caption(f"about {duration(sum(map(plan_seconds, tuned)))}", width="content")


def ask_options(
    options: Mapping[str, Option],
    initial: Mapping[str, Any],
    form: Form,
    sources: Sequence[Source],
    tune_label: str,
    tune_area: Any,
) -> EnteredOptions:
    """The switch for tuning goes into ``tune_area``, and all else under More options."""
    row = tune_area.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False)
    is_tuned = row.checkbox(tune_label, "tune" in initial, help=_ABOUT_TUNING, **form("is tuned"))
    start = {name: None if option.follows_data else option.default for name, option in options.items()}
    start |= {"tune": USUAL_TRIALS, **initial}
    first = [options["tune"], options["metric"]]
    others = [option for option in options.values() if option not in first and option.name != "holdout"]
    with (section := st.expander("More options")):
        held_out = ask_held_out(options["holdout"], start["holdout"], form, sources)
        entered = {
            option.name: _control(option, start[option.name], form, is_disabled=option.name == "tune" and not is_tuned)
            for option in first + sorted(others, key=lambda option: not isinstance(option, Switch))
        }
    return EnteredOptions(options, entered, held_out, is_tuned, row, section)


def _control(option: Option, value: Any, form: Form, is_disabled: bool) -> Any:
    """A kind of option that has no control of its own is typed as it is in a link."""
    common: dict[str, Any] = {"help": option.help, "disabled": is_disabled, **form(option.name)}
    if isinstance(option, Switch):
        return st.checkbox(option.label, value, **common)
    if isinstance(option, OneOf):
        index, placeholder = None if value is None else option.choices.index(value), _WHEN_EMPTY.get(option.name)
        return st.selectbox(option.label, option.choices, index, str.capitalize, placeholder=placeholder, **common)
    if isinstance(option, WholeNumber):
        step = max(1, (option.default or 0) // 4)  # a step of 1 is of no use among thousands of rows
        placeholder = _WHEN_EMPTY.get(option.name)
        return st.number_input(option.label, option.low, option.high, value, step, placeholder=placeholder, **common)
    return st.text_input(option.label, option.format(value), **common)
