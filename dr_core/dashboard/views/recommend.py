"""The Recommend page, which goes from data and a purpose to one choice. Its request is the view in its address."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from dr_core.dashboard.server import engine
from dr_core.dashboard.server.engine import SEARCH_QUALITY, Plan, Race
from dr_core.dashboard.server.limits import admit, admitted_race
from dr_core.dashboard.server.work import JobSpec, race_job
from dr_core.dashboard.session import address
from dr_core.dashboard.session.background import LIGHT_SECONDS, Slot
from dr_core.dashboard.session.viewer import Recommended, Viewer, current_viewer
from dr_core.dashboard.streamlit_internals import Container
from dr_core.dashboard.widgets import basics, controls, outline, run_status, sharing, uploads
from dr_core.dashboard.widgets.controls import FROM_FILES
from dr_core.dashboard.widgets.frame import errors_shown, page
from dr_core.datasets.dataset import Source, history_of
from dr_core.errors import DrCoreError
from dr_core.report.documents import recommendation_csv
from dr_core.report.outline import outline_of
from dr_core.report.sentences import duration
from dr_core.results.links import LARGEST_IN_A_BROWSER, Settings, as_query, changed_values, page_options, read_source
from dr_core.results.recommendation import Recommendation
from dr_core.writing import to_json

_ABOUT = "Which reducer and dimension should you use? Choose data and a purpose in the settings, and press Recommend."
_PURPOSES = {
    "picture": "A plot in 2D that keeps neighbours together",
    "classify": "The fewest dimensions that predict the labels",
    "cluster": "The fewest dimensions that keep the clusters",
    "search": "The fewest bytes that find the nearest rows",
}
_USUAL_DATA = Source("digits")
_DATA_OPTIONS = ("rows", "standardize", "strip", "groups")
_RUN = Slot("recommend")
_MOST_VALUES_WRITTEN_AHEAD = 100_000  # a larger embedding is written only when its button is pressed


class _Ready(NamedTuple):
    """What the form asks for, and the job that would run it."""

    race: Race
    job: JobSpec


def show() -> None:
    with page("Recommend"):
        viewer = current_viewer()
        st.markdown(_ABOUT)
        notice, preview, answer = st.container(), st.container(), st.container()
        with notice:
            start = _follow_address(viewer)
        with st.sidebar:
            ready = _ask(start, viewer, preview)
            label = f"Recommend (about {duration(ready.job.seconds)})" if ready else "Recommend"
            is_pressed = st.button(label, "run", type="primary", width="stretch", disabled=not ready)
            sharing.opening_section(viewer, "Recommend")
        with answer, errors_shown():
            if is_pressed and ready:
                _RUN.start(ready.job)
                viewer.recommended = Recommended(ready.job.key, ready.race.data)
                _keep(history_of(ready.race.data).source, ready.race)
            elif viewer.recommended.is_linked:
                viewer.recommended = _rejoin_or_start(ready)
            shown = viewer.recommended
            shown.result = _RUN.collect() or shown.result
            if _RUN.job:
                _RUN.watch()
            elif shown.result:
                _draw(shown.result, shown, ready, viewer)


def _follow_address(viewer: Viewer) -> Source:
    """Takes a saved result that was just opened, or notes a link's arrival. Gives the data that the form starts on."""
    if saved := viewer.saved_recommendation:
        _RUN.cancel()
        _keep(saved.data.source, saved)
        viewer.recommended, viewer.saved_recommendation = Recommended(result=saved), None
        viewer.n_saved_recommendations += 1
    key = address.read("data", None)
    if address.was_in_link("for") or key is None:
        viewer.recommended = Recommended(is_linked=key is not None)
    if key is None:
        if _RUN.job:
            _RUN.cancel()
            st.toast("Your run was stopped, because you went back to before it.", duration="long")
        return _USUAL_DATA
    if key == FROM_FILES:
        if not uploads.held_files("data"):
            st.info("A link or a saved result holds no upload. To run this again, upload the data in the settings.")
        return Source(key, builtin=False)
    with errors_shown():
        source = read_source(key, {name: text for name in _DATA_OPTIONS if (text := address.read(name, None))})
        if viewer.recommended.key is None and engine.is_heavy_to_load(source):
            run_status.ask_before_downloading(source)
        return source
    viewer.recommended.is_linked = False  # other data must not run in its place
    return _USUAL_DATA


def _rejoin_or_start(ready: _Ready | None) -> Recommended:
    """As on Compare, a link starts only a short run by itself."""
    if ready:
        race, job = ready
        if _RUN.rejoin(job.key):
            return Recommended(job.key, race.data)
        if job.seconds <= LIGHT_SECONDS:
            _RUN.start(job)
            return Recommended(job.key, race.data)
        st.info("This link asks for a long run, so it starts when you press Recommend.")
    _RUN.cancel()
    return Recommended()


def _keep(source: Source | None, asked: Race | Recommendation) -> None:
    data = as_query({"data": source.key, **source.options}) if source and source.builtin else {"data": FROM_FILES}
    for name in ("data", *_DATA_OPTIONS):
        address.keep(name, data.get(name))
    address.keep("for", asked.purpose)
    address.keep("quality", asked.quality)
    address.keep("seed", asked.seed, 0)


def _ask(start: Source, viewer: Viewer, preview: Container) -> _Ready | None:
    """Draws the form. Gives the race and its job if the settings are valid and the server can afford them."""
    form, shown = address.fresh_form(f"recommend{viewer.n_saved_recommendations}"), viewer.recommended.result
    data_area, keys, quality = st.container(), list(_PURPOSES), None
    first = keys.index(address.read("for", keys[0], keys))
    purpose = st.radio("Purpose", keys, first, str.capitalize, captions=list(_PURPOSES.values()), **form("for"))
    if purpose == "search":
        about = "The share of a query's nearest rows that the search must still find."
        usual = address.read("quality", SEARCH_QUALITY, between=(0.01, 1))
        quality = round(st.number_input("Quality", 0.01, 1.0, usual, 0.01, "%g", help=about, **form("quality")), 10)
    with st.expander("More options"):
        seeds = (0, LARGEST_IN_A_BROWSER)
        seed = st.number_input("Seed", *seeds, address.read("seed", 0, between=seeds), **form("seed"))
    with data_area, errors_shown():
        if source := controls.pick_data(start, form):
            data = engine.builtin_dataset(source)
        elif file := uploads.ask_file("File", "data", controls.ABOUT_DATA):
            saved = shown.data.source if shown and shown.embedding is None else None
            file.restore(form, saved.options if saved and not saved.builtin else None)
            data = uploads.read_data(file, preview, [shown.data.hash] if shown else [])
        else:
            return None
        asked = (data, purpose, quality, seed)
        if st.session_state.get("race", (None,))[0] != asked:  # checking every candidate takes a moment
            race = admitted_race(*asked)
            st.session_state["race"] = asked, _Ready(race, race_job(race))
        ready: _Ready = st.session_state["race"][1]
        return ready
    return None


def _draw(result: Recommendation, shown: Recommended, ready: _Ready | None, viewer: Viewer) -> None:
    if ready and shown.key is None and _is_result_of(result, ready.race):
        shown.key, shown.data = ready.job.key, ready.race.data
    is_current = ready is not None and ready.job.key == shown.key
    found = outline_of(result)
    basics.headline(found.headline, found.caveat)
    basics.compared(found.compared, is_stale=not is_current and bool(ready or shown.key), button="Recommend")
    with st.container(horizontal=True):
        if shown.data and result.embedding is not None:
            write = partial(recommendation_csv, result, shown.data)
            content = write if result.embedding.size > _MOST_VALUES_WRITTEN_AHEAD else write()
            st.download_button("Embedding (CSV)", content, "embedding.csv", "text/csv", on_click="ignore")
        st.download_button("Saved result (JSON)", to_json(result.to_dict()), "recommendation.json", on_click="ignore")
        pair = _finalists(result, ready.race) if ready and is_current else None
        is_wanted = pair and st.button("Compare with the runner-up")
    if pair and is_wanted:
        settings, plan = pair
        with errors_shown():
            viewer.compare.start(settings, [admit(plan)])
            viewer.compare.fill_form(settings)
            viewer.compare.arrived = None  # a link that the address carried along would replace this run
            address.go_to("Compare")
    if result.embedding is None and result.reducer:
        st.caption("A saved result holds no embedding. Press Recommend to make it again.")
    outline.body(found, result)


def _is_result_of(result: Recommendation, race: Race) -> bool:
    source = history_of(race.data).source
    # A built-in data set's hash can differ in its last digits between machines.
    is_same = result.data.source == source if source and source.builtin else result.data.hash == race.data.fingerprint
    names = ("purpose", "quality", "seed", "holdout")
    return is_same and not result.reducers and all(getattr(result, name) == getattr(race, name) for name in names)


def _finalists(result: Recommendation, race: Race) -> tuple[Settings, Plan] | None:
    """The runner-up as A and the winner as B, if both can give the chosen dimension."""
    if not (result.reducer and result.runner_up):
        return None
    names = (result.runner_up.heat.reducer, result.reducer)
    theirs, ours = ({heat.dim for heat in result.heats if heat.reducer == name} for name in names)
    options = changed_values({"seed": result.seed, "holdout": result.holdout}, page_options(is_ranking=False))
    try:
        reducers = [engine.as_reducer(name, race.data) for name in names]
        settings = Settings(
            sources=tuple(filter(None, [history_of(race.data).source])),
            reducers=tuple(choice.text for choice in reducers),
            measures=(race.measure_at(result.bits),),
            dims=tuple(sorted(ours & theirs | {result.dim})),
            options=options | {"metric": race.metric},
            embeddings={choice.text: {"nested": False} for choice in reducers if choice.entry.user_supplied},
        )
        return settings, engine.plans_for(settings, [race.data], reducers)[0]
    except DrCoreError:
        return None
