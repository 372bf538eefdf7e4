"""The Rank page's sidebar."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from dr_core.dashboard.markdown import message_markdown
from dr_core.dashboard.server.engine import Plan, TooCostlyError, too_few_groups_warning
from dr_core.dashboard.server.limits import admit
from dr_core.dashboard.session.form import Form
from dr_core.dashboard.session.viewer import RankState
from dr_core.dashboard.widgets import controls, data_file, menus
from dr_core.dashboard.widgets.frame import errors_shown
from dr_core.dashboard.widgets.options import ask_options
from dr_core.dashboard.widgets.run_button import run_button
from dr_core.dashboard.widgets.uploads import OwnFile
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import MIN_ROWS, Dataset
from dr_core.datasets.embeddings import NESTED, STORED
from dr_core.errors import explained
from dr_core.measures.table import MEASURES
from dr_core.options import format_dims, read_dims
from dr_core.reducers.table import REDUCERS
from dr_core.report import standings as words
from dr_core.results.settings import UPLOAD, Settings, ranking_options, ranking_sources


def ask(state: RankState) -> tuple[Settings, list[Plan], bool]:
    """Returns the form's settings, their plans if they are valid, and whether Run was pressed."""
    form, start = state.form, state.form_settings
    file = data_file.current()
    keys = _ask_data(start, file.upload.name if file else None, form)
    about = "Type one to set it up, as in `isomap:n_neighbors=20`, or to tune it, as in `isomap:n_neighbors=5|20`."
    stored = [key for key in file.matrices if key.startswith(STORED)] if file and UPLOAD.key in keys else []
    embeddings = [key + ending for key in stored for ending in ("", NESTED)]
    reducers = _several("Reducers", REDUCERS, start.reducers, about, form, embeddings)
    measures = _several(
        "Quality measures", MEASURES, start.measures, "Several count as their mean. Type one to set its k.", form
    )
    menus.offer_full_menus()
    dims = st.text_input(
        "Dimensions",
        format_dims(start.dims or ()),
        placeholder="Each data set's usual range",
        help="As 2:20:2, or a list. Leave it empty for a range that suits each data set.",
        **form("dims"),
    ).strip()
    alpha_place, rows_place = st.columns(2, gap="xsmall")
    with alpha_place:
        alpha = controls.pick_alpha(start.alpha, form)
    rows = rows_place.number_input("Row limit", MIN_ROWS, value=start.rows, step=100, placeholder="All", **form("rows"))
    tune_area, warning_area = st.container(), st.container()
    settings = replace(start, sources=ranking_sources(keys, rows), reducers=reducers, measures=measures, alpha=alpha)
    options = ask_options(ranking_options(), start.options, form, settings.sources, "Tune all reducers", tune_area)
    with options.section:
        settings = replace(settings, margin=controls.pick_margin(start.margin, form))
    plans: list[Plan] = []
    runnable: list[Plan] = []
    with warning_area, errors_shown():
        settings = replace(settings, dims=read_dims(dims) if dims else None, options=options.values())
        data = _uploaded_data(file, rows) if file and UPLOAD in settings.sources else None
        new_rows = options.held_out.new_rows(data) if data else None
        plans = state.plans(settings, data, new_rows)
        options.show_tuning_time(plans, lambda tuned: state.plans(replace(settings, options=tuned), data, new_rows))
        runnable = plans if _can_run(form, settings, plans) else []
    with st.container():
        return settings, plans, run_button(runnable)


def _uploaded_data(file: OwnFile, rows: int | None) -> Dataset:
    with explained("The controls for reading this file are on the Compare page."):
        return data_file.read(file, rows).data


def _ask_data(start: Settings, upload_name: str | None, form: Form) -> list[str]:
    labels = {key: entry.label for key, entry in DATASETS.items()}
    if upload_name:
        labels[UPLOAD.key] = upload_name
    about = "A file that you upload on the Compare page is offered here too, read as it is there."
    chosen = [source.key for source in start.sources]
    return st.multiselect("Data sets", list(labels), chosen, labels.__getitem__, help=about, **form("data"))


def _several(
    label: str, entries: Mapping[str, Any], start: Sequence[str], about: str, form: Form, more: Sequence[str] = ()
) -> tuple[str, ...]:
    menu, in_use = menus.Menu.of(entries, {}), [*start, *(form.value(label) or ())]

    def name(text: str) -> str:
        return menu.offered[text].menu_label if text in menu.offered else text

    offered = list(dict.fromkeys([*more, *menu.listed(in_use), *in_use]))
    chosen = st.multiselect(
        label, offered, start, name, accept_new_options=True, select_all=False, help=about, **form(label)
    )
    return tuple(chosen)


def _can_run(form: Form, settings: Settings, plans: list[Plan]) -> bool:
    """Shows what stands in the way of a run, or would make it pointless."""
    try:
        for plan in plans:
            admit(plan)
    except TooCostlyError as error:
        st.error(message_markdown(error))
        if error.rows:
            st.button(f"Use {error.rows:,} rows", on_click=form.set, args=("rows", error.rows), width="stretch")
        return False
    if len(plans) == 1 and (about_groups := too_few_groups_warning(plans[0].data)):
        st.warning(message_markdown(about_groups))
    if len(plans) > 1 and (warning := words.too_few_units_in([plan.request for plan in plans], settings.alpha)):
        st.warning(warning)
    return True
