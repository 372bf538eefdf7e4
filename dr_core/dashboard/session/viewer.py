"""What one viewer has on the pages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import streamlit as st

from dr_core.dashboard.server.datasets import builtin_dataset
from dr_core.dashboard.server.engine import Plan, is_result_of, make_plan, ranking_plans
from dr_core.dashboard.session.own_plans import OwnPlans
from dr_core.dashboard.session.page_state import PageState
from dr_core.datasets.dataset import Dataset
from dr_core.errors import DrCoreError
from dr_core.examples.recordings import EXAMPLES, recorded, recorded_ranking
from dr_core.results import links
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.results.settings import Settings, names_new_rows


class CompareState(PageState[Comparison]):
    def __init__(self, own_plans: OwnPlans) -> None:
        super().__init__("compare", recorded("clear_win"), own_plans)

    @property
    def link(self) -> dict[str, str]:
        return links.link_to(self.result) if self.has_result_on_screen else super().link

    def read_link(self, query: Mapping[str, str]) -> Settings:
        return links.read_comparison_link(query)

    def write_link(self, settings: Settings) -> dict[str, str]:
        return links.write_comparison_link(settings)

    def plans(self, settings: Settings) -> list[Plan]:
        return [make_plan(builtin_dataset(settings.sources[0]), settings.request)]

    def gives(self, plans: Sequence[Plan], result: Comparison) -> bool:
        return any(is_result_of(result.curves, plan) for plan in plans)

    def _examples(self) -> Iterable[Comparison]:
        return map(recorded, EXAMPLES)

    def _result_from(self, curves: tuple[Curves, ...]) -> Comparison:
        return Comparison(curves[0])

    def _tested(self, result: Comparison, settings: Settings) -> Comparison:
        return result.retest(alternative=settings.alternative, alpha=settings.alpha, margin=settings.margin)


class RankState(PageState[Ranking]):
    def __init__(self, own_plans: OwnPlans) -> None:
        super().__init__("rank", recorded_ranking(), own_plans)
        self._clear_dims()

    def reset(self) -> None:
        super().reset()
        self._clear_dims()

    def _clear_dims(self) -> None:
        # With no dimensions in the form, any data set that the viewer adds gets a range that suits it.
        self.fill_form(replace(self.form_settings, dims=None))

    def read_link(self, query: Mapping[str, str]) -> Settings:
        return links.read_ranking_link(query)

    def write_link(self, settings: Settings) -> dict[str, str]:
        return links.write_ranking_link(settings)

    def plans(self, settings: Settings, upload: Dataset | None = None, new_rows: Dataset | None = None) -> list[Plan]:
        datasets = [upload if upload and not source.builtin else builtin_dataset(source) for source in settings.sources]
        options = settings.options | {"full_width": settings.full_width}
        # The engine would take the name of the new rows for a path, so it gets the rows themselves.
        if names_new_rows(options.get("holdout")):
            if new_rows is None:
                raise DrCoreError("New rows from a file go with uploaded data. Hold out a share instead.")
            options = options | {"holdout": new_rows}
        return ranking_plans(datasets, settings.reducers, settings.measures, settings.dims, **options)

    def gives(self, plans: Sequence[Plan], result: Ranking) -> bool:
        return len(plans) == len(result.curves) and all(
            is_result_of(curves, plan) and curves.request.measures == plan.request.measures
            for plan, curves in zip(plans, result.curves, strict=True)
        )

    def _examples(self) -> Iterable[Ranking]:
        return [recorded_ranking()]

    def _result_from(self, curves: tuple[Curves, ...]) -> Ranking:
        return Ranking(curves)

    def _tested(self, result: Ranking, settings: Settings) -> Ranking:
        return result.retest(alpha=settings.alpha, margin=settings.margin)


@dataclass(frozen=True)
class SavedTest:
    file_name: str
    identity: str
    result: OwnScores


@dataclass
class Viewer:
    compare: CompareState
    rank: RankState
    saved_test: SavedTest | None = None  # shown on Your scores until it is closed

    @property
    def states(self) -> tuple[CompareState, RankState]:
        return self.compare, self.rank


def viewer_of_session() -> Viewer:
    if "viewer" not in st.session_state:
        own_plans = OwnPlans()
        st.session_state["viewer"] = Viewer(CompareState(own_plans), RankState(own_plans))
    viewer: Viewer = st.session_state["viewer"]
    return viewer


def current_viewer() -> Viewer:
    viewer = viewer_of_session()
    with st.container():
        viewer.compare.collect()  # Inspect and Learn show the comparison too, so any page takes its result
    return viewer
