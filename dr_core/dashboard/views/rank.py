"""Three or more reducers, on one or more data sets and measures."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from dr_core.dashboard import arrival, controls, follow_up, server, uploads, verdict
from dr_core.dashboard.background import LIGHT_SECONDS, Slot
from dr_core.dashboard.frame import chart, errors_shown, page
from dr_core.dashboard.ranking_blocks import show_ranks
from dr_core.dashboard.text import plain, table
from dr_core.dashboard.viewer import Viewer, current_viewer
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Source
from dr_core.experiment.api import ranking_plans
from dr_core.experiment.cost import plan_seconds
from dr_core.experiment.links import RankOrder, read_rank_link, write_rank_link
from dr_core.experiment.plan import Plan
from dr_core.experiment.ranking import Ranking
from dr_core.experiment.recordings import recorded_ranking
from dr_core.experiment.request import spell_dims
from dr_core.experiment.saving import to_json
from dr_core.experiment.sweep import sweep_each
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from dr_core.report import ranking as words
from dr_core.report.confirmation import QUESTION
from dr_core.report.figures import curves_figure
from dr_core.report.sentences import duration
from dr_core.report.tables import to_csv

_RUN, _CONFIRM = Slot("rank"), Slot("confirm ranking")
_FORM = controls.Form("rank")


def show() -> None:
    with page("Rank"):
        viewer = current_viewer()
        with st.container():
            arrival.follow_link("rank", read_rank_link, _restore)
        with st.sidebar:
            order = _ask(st.session_state.get("rank start") or _example())
            with errors_shown():
                plans = _plans(order)
                if warning := words.too_few_units_in(plans, order.alpha):
                    st.warning(warning)
                if st.button(f"Run (about {duration(_seconds(plans))})", key="run", type="primary", width="stretch"):
                    viewer.keep(plans[0])
                    _start(order, plans)
        with st.container():
            if curves := _RUN.collect():
                viewer.ranking = Ranking(curves)
                _CONFIRM.cancel()
        if _RUN.job:
            _RUN.watch(verdict.partial_curves)
        elif st.session_state.get("rank start") and not st.session_state.get("rank asked") and not viewer.ranking:
            st.info(arrival.WAITING)
            return
        else:
            _draw(viewer, (viewer.ranking or recorded_ranking()).retest(alpha=order.alpha))
        asked = st.session_state.get("rank asked")
        arrival.show_address(write_rank_link(replace(asked, alpha=order.alpha)) if asked else {})


def _example() -> RankOrder:
    request = recorded_ranking().curves[0].request
    return RankOrder(["digits"], request.reducers, request.measures, spell_dims(request.dims))


def _restore(order: RankOrder) -> None:
    arrival.ask_before_loading([Source(key) for key in order.data])
    plans = _plans(order)
    st.session_state["rank start"] = order
    if _RUN.rejoin(_key(plans)) or _seconds(plans) <= LIGHT_SECONDS:
        _start(order, plans)


def _ask(start: RankOrder) -> RankOrder:
    own = uploads.uploaded_data()
    labels = {key: entry.label for key, entry in DATASETS.items()} | ({"file": own.data.name} if own else {})
    about = "A file that you upload on the Compare page is offered here too."
    return RankOrder(
        st.multiselect("Data sets", list(labels), start.data, labels.__getitem__, help=about, **_FORM("data")),
        _several("Reducers", REDUCERS, start.reducers, "Type one to set it up, as in isomap:n_neighbors=20."),
        _several("Quality measures", MEASURES, start.measures, "Several count as their mean. Type one to set its k."),
        st.text_input(
            "Dimensions", start.dims, placeholder="Each data set's usual range",
            help="As 2:20:2, or a list. Leave it empty for a range that suits each data set.", **_FORM("dims"),
        ).strip(),
        controls.pick_alpha(start.alpha, _FORM),
    )  # fmt: skip


def _several(label: str, entries: Mapping[str, Any], start: Sequence[str], about: str) -> list[str]:
    def name(text: str) -> str:
        return controls.menu_label(entries[text]) if text in entries else text

    options = list(dict.fromkeys([*entries, *start]))
    return st.multiselect(label, options, start, name, accept_new_options=True, help=about, **_FORM(label))


def _plans(order: RankOrder) -> list[Plan]:
    own = uploads.uploaded_data()
    datasets = [own.data if own and key == "file" else server.builtin(Source(key)) for key in order.data]
    return [server.admit(plan) for plan in ranking_plans(datasets, order.reducers, order.measures, order.dims or None)]


def _seconds(plans: list[Plan]) -> float:
    return sum(map(plan_seconds, plans))


def _key(plans: list[Plan]) -> Hashable:
    return ("ranking", *map(server.job_key, plans))


def _start(order: RankOrder, plans: list[Plan]) -> None:
    _RUN.start(_key(plans), lambda report, stop: sweep_each(plans, server.runner(), report, stop), _seconds(plans))
    st.session_state["rank asked"] = order


def _draw(viewer: Viewer, ranking: Ranking) -> None:
    first = ranking.curves[0]
    verdict.headline(words.headline(ranking.test, ranking.labels, ranking.unit))
    about = [", ".join(each.data.name for each in ranking.curves), ", ".join(first.measure_labels)]
    st.caption(plain(" · ".join(about + ([] if viewer.ranking else ["recorded run"]))))
    if ranking.test:
        show_ranks(ranking.test, ranking.labels, first.request.reducers, ranking.unit, ranking)
    for position, curves in enumerate(ranking.curves):
        st.subheader(plain(curves.data.name), anchor=False)
        for measure in range(len(curves.measure_labels)):
            chart(curves_figure(curves, measure), f"curves {position} {measure}", "Every reducer's quality curve")
    if len(ranking.curves) == 1 and ranking.test:
        st.subheader(QUESTION, anchor=False)
        st.caption(words.DIMENSION_CAVEAT)
        ranking = replace(ranking, curves=(follow_up.confirmed(viewer, first, _CONFIRM),))
        if ranking.confirmation is not None:
            table(words.confirmation_table(ranking.confirmation, ranking.labels))
    verdict.notes(ranking.notes, expanded=not ranking.test or ranking.test.n_missing > 0)
    with st.container(horizontal=True):
        st.download_button("Scores (CSV)", lambda: to_csv(ranking.scores), "scores.csv", on_click="ignore")
        st.download_button("Saved result (JSON)", lambda: to_json(ranking.to_dict()), "ranking.json", on_click="ignore")
