"""The Compare page's sidebar."""

from dataclasses import replace
from typing import Any

import streamlit as st

from dr_core.choices import Choice, choose
from dr_core.dashboard.markdown import bullets, message_markdown
from dr_core.dashboard.server.datasets import builtin_dataset
from dr_core.dashboard.server.engine import (
    Plan,
    TooCostlyError,
    default_measure,
    default_metric,
    largest_dim,
    make_plan,
)
from dr_core.dashboard.server.limits import admit
from dr_core.dashboard.session.viewer import CompareState
from dr_core.dashboard.widgets import controls, data_file, menus, uploads
from dr_core.dashboard.widgets.frame import errors_shown
from dr_core.dashboard.widgets.options import ask_options
from dr_core.dashboard.widgets.run_button import run_button
from dr_core.dashboard.widgets.sides import ask_side, read_sides, usual_dims
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.measures.table import MEASURES
from dr_core.reducers.reducer import Reducer
from dr_core.report.sentences import too_few_pairs
from dr_core.results.settings import UPLOAD, Settings, comparison_options

_USUAL_PAIR = {"table": ("pca", "isomap"), "text": ("lsa", "doc2vec")}
_OWN = UPLOAD.key
_ABOUT_FILES = (
    "A table (CSV, Excel, Parquet, JSON Lines, NumPy, ARFF), AnnData (.h5ad), Cell Ranger's .h5, "
    "one document per line, or a zip with one folder per class."
)


def ask(state: CompareState, preview_area: Any) -> tuple[Settings, list[Plan], bool]:
    """Returns the form's settings, their plan if they are valid, and whether Run was pressed."""
    form, settings = state.form, state.form_settings
    request_area, test_area, tune_area, warning_area, advice_area, button_area = (st.container() for _ in range(6))
    # Embeddings are uploaded after the data, so their previews stand above its preview, where they are seen.
    embeddings_area, data_area = preview_area.container(), preview_area.container()
    with test_area:
        alternative, alpha = controls.pick_test(settings.alternative, settings.alpha, form)
    settings = replace(settings, alternative=alternative, alpha=alpha)
    data, plan, refused = None, None, []
    with request_area, errors_shown():
        data = _ask_data(state, data_area)
    with advice_area:
        sources = [history_of(data).source or UPLOAD] if data else []
        options = ask_options(comparison_options(), settings.options, form, sources, "Tune both reducers", tune_area)
    with options.section:
        settings = replace(settings, margin=controls.pick_margin(settings.margin, form))
    with request_area, errors_shown():
        if data:
            reducers, measures = menus.reducer_menu(data), menus.measure_menu(data)
            refused = reducers.refused + measures.refused
            settings, embeddings = _ask_request(settings, state, data, reducers, measures, embeddings_area)
            settings, new_rows = replace(settings, options=options.values()), options.held_out.new_rows(data)
            plan = _plan(data, settings, embeddings, new_rows)
            options.show_tuning_time(
                [plan], lambda tuned: [_plan(data, replace(settings, options=tuned), embeddings, new_rows)]
            )
    with warning_area:
        plan = plan and _if_affordable(plan, state, settings)
        if (
            plan
            and len(plan.request.dims) > 1
            and (warning := too_few_pairs(len(plan.request.dims), alternative, alpha))
        ):
            st.warning(warning)
    plans = [plan] if plan else []
    with button_area:
        is_pressed = run_button(plans)
    if refused:
        with advice_area.expander(f"Not offered for this data ({len(refused)})"):
            bullets(refused)
    return settings, plans, is_pressed


def _plan(data: Dataset, settings: Settings, embeddings: dict[str, Choice[Reducer]], new_rows: Dataset | None) -> Plan:
    request = settings.request
    if "metric" not in settings.options:
        measures = [choose(MEASURES, "measure", text) for text in request.measures]
        request = replace(request, metric=default_metric(data, measures, request.dims))
    return make_plan(data, request, embeddings, new_rows)


def _if_affordable(plan: Plan, state: CompareState, settings: Settings) -> Plan | None:
    try:
        return admit(plan)
    except TooCostlyError as error:
        st.error(message_markdown(error))
        (source,) = settings.sources
        if error.rows and source.builtin:
            smaller = replace(settings, sources=(replace(source, options=source.options | {"rows": error.rows}),))
            st.button(f"Use {error.rows:,} rows", on_click=state.fill_form, args=(smaller,), width="stretch")
        elif error.rows and (file := data_file.current()):
            st.button(f"Use {error.rows:,} rows", on_click=file.form.set, args=("rows", error.rows), width="stretch")
        return None


def _ask_data(state: CompareState, preview_area: Any) -> Dataset | None:
    start, form = state.form_settings.sources[0], state.form
    labels = {key: entry.label for key, entry in DATASETS.items()} | {_OWN: "Your own file"}
    place, settings = controls.row_with_settings("Data set")
    first = list(labels).index(start.key if start.builtin else _OWN)
    key = place.selectbox("Data set", list(labels), first, labels.__getitem__, **form("data"))
    if key != _OWN:
        with settings:
            source = controls.pick_builtin(key, start, form)
        return builtin_dataset(source)
    settings.markdown(f"{_ABOUT_FILES} Only you can see it.")
    file = uploads.ask_file("File", data_file.KEY, _ABOUT_FILES)
    return data_file.preview(file, preview_area, state.result.curves.data.hash).data if file else None


def _ask_request(
    start: Settings, state: CompareState, data: Dataset, reducers: menus.Menu, measures: menus.Menu, preview_area: Any
) -> tuple[Settings, dict[str, Choice[Reducer]]]:
    """Returns the settings with the chosen reducers, measure and dimensions, and any uploaded embeddings."""
    source = history_of(data).source or UPLOAD
    is_same_data = source.key == start.sources[0].key
    pair = start.reducers if is_same_data else _USUAL_PAIR[data.kind]
    form = state.form.within(data.kind)
    sides = [ask_side(name, first, data, reducers, form) for name, first in zip("AB", pair, strict=True)]
    first_measure = start.measures[0] if is_same_data else default_measure(data)
    # The measure that was chosen for other tables gives way when vectors are uploaded.
    for_vectors = ["vectors"] if default_measure(data) == "recall" else []
    measure = controls.pick("Quality measure", measures, first_measure, form.within("measure", *for_vectors))
    menus.offer_full_menus()
    chosen = read_sides(sides, data, preview_area, state.result.curves)
    if chosen[0].entry.user_supplied and chosen[0].text == chosen[1].text:
        chosen[1] = Choice(replace(chosen[1].entry, key=f"{chosen[1].text} (B)"))
    embeddings = {choice.text: choice for choice in chosen if choice.entry.user_supplied}
    usual = usual_dims(data, chosen)
    fixed_dims = [choice.entry.fixed_dims for choice in embeddings.values()]
    dims_form = form.within(source.key, *fixed_dims)
    dims: tuple[int, ...]
    if any(fixed_dims) and len(usual) == 1:
        st.caption(f"Compared at d = {usual[0]}.")
        dims = usual
    elif source.builtin:
        dims = controls.pick_dims(start.dims if start.dims and is_same_data and not embeddings else usual, dims_form)
    else:
        dims = controls.pick_following_dims(usual, largest_dim(data, chosen), dims_form)
    specs = tuple(choice.text for choice in chosen)
    return replace(start, sources=(source,), reducers=specs, measures=(measure,), dims=dims), embeddings
