"""What one viewer has on the pages. Compare and Rank each have a ``PageState``.

A page starts on an example. ``start`` begins a run and ``collect`` takes its result, which comes without its
confirmation. If the run is cancelled or fails, the earlier result is shown again. ``open`` shows a saved result.

Every state has an ``address``. ``arrive`` notes the one that the browser has gone to, and the page then follows it:
by ``recall`` if this session has been there, and otherwise by ``restore``.
"""

import secrets
from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

import streamlit as st
from cachetools import LRUCache

from dr_core.dashboard.server.engine import Plan, builtin_dataset, is_heavy_to_load, is_result_of, make_plan, plans_for
from dr_core.dashboard.server.limits import admit, can_admit
from dr_core.dashboard.server.work import all_curves, shared_queue, sweeps_job
from dr_core.dashboard.session.background import LIGHT_SECONDS, Form, Slot
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.errors import DrCoreError
from dr_core.examples.recordings import EXAMPLES, recorded, recorded_ranking
from dr_core.request import Request
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.links import Settings, is_link, link_to, read_link, write_link
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.results.recommendation import Recommendation

ResultT = TypeVar("ResultT", Comparison, Ranking)
_TEST = ("alternative", "alpha", "margin")
_PRIVATE = "private"  # stands in the address for a result that no link can carry, such as one on an upload


class OwnPlans:
    """The viewer's latest plans that hold an upload, which nothing else could load again."""

    def __init__(self) -> None:
        self._plans: deque[Plan] = deque(maxlen=3)

    def keep(self, plan: Plan) -> None:
        source = history_of(plan.data).source
        has_embeddings = any(reducer.entry.user_supplied for reducer in plan.reducers)
        if not (source and source.builtin) or has_embeddings or plan.new_rows:
            self._plans.append(plan)

    def holds(self, curves: Curves) -> bool:
        """Whether the data of these curves is built in or was uploaded in this session."""
        source = curves.data.source
        return bool(source and source.builtin) or any(plan.data.fingerprint == curves.data.hash for plan in self._plans)

    def plan(self, curves: Curves, request: Request) -> Plan:
        """Plans a request on the data that these curves came from."""
        source, wanted = curves.data.source, curves.held_out and curves.held_out.hash
        new_rows = next((plan.new_rows for plan in self._plans if plan.new_rows and plan.new_rows_hash == wanted), None)
        for plan in reversed(self._plans):
            is_alike = plan.data.fingerprint == curves.data.hash and plan.request.reducers == request.reducers
            if is_alike and curves.embedding_hashes in ((), plan.embedding_hashes):
                return admit(make_plan(plan.data, request, {each.text: each for each in plan.reducers}, new_rows))
        if curves.has_fixed_embeddings:
            raise DrCoreError("This result's embeddings are not here. Upload them and run the comparison again.")
        if not source or not source.builtin:
            raise DrCoreError("This result's data is not here. Upload it and run the comparison again.")
        return admit(make_plan(builtin_dataset(source), request, new_rows=new_rows))


@dataclass(frozen=True)
class _Asked:
    """The request behind a result or a run."""

    settings: Settings
    origin: Literal["example", "own", "saved"]
    token: str = field(default_factory=lambda: secrets.token_hex(4))  # its name in a private address


class PageState(Generic[ResultT]):
    def __init__(self, name: str, examples: Sequence[ResultT], own_plans: OwnPlans) -> None:
        self.name, self.own_plans = name, own_plans
        self.run, self.confirmation = Slot(name), Slot(f"confirm {name}")
        self.result: ResultT = examples[0]  # it stays while the next one is waiting or running
        self.is_ranking = isinstance(self.result, Ranking)
        self.arrived: dict[str, str] | None = None  # an address that no page has followed yet
        self.link_error: DrCoreError | None = None  # why the last address could not be followed
        self._examples: Sequence[ResultT] = examples
        self._shown = self._pending = _Asked(Settings.of(self.result), "example")
        self._visited: LRUCache[frozenset[tuple[str, str]], tuple[ResultT, _Asked]] = LRUCache(100)
        self._running_plans: Sequence[Plan] = ()
        self._is_waiting = False  # for the viewer to press Run, because a link asks for heavy work
        self._n_fills = 0
        self.reset()
        self.first_address = self.address  # an address with no settings shows the same

    @property
    def origin(self) -> str:
        return self._shown.origin

    @property
    def has_result_on_screen(self) -> bool:
        return not (self.run.job or self._is_waiting)

    @property
    def settings(self) -> Settings:
        """The settings of what is on screen, which the form may have moved on from."""
        if not self.has_result_on_screen:
            return self._pending.settings
        settings, asked = Settings.of(self.result), self._shown.settings
        return settings if asked.dims else replace(settings, dims=None, full_width=asked.full_width)

    @property
    def address(self) -> dict[str, str]:
        """The link to what is on screen, or else a private address, which means something in this session only."""
        if self.arrived is not None:
            return self.arrived or self.first_address
        if not self.has_result_on_screen:
            return write_link(self.settings) or {_PRIVATE: self._pending.token}
        link = link_to(self.result) if isinstance(self.result, Comparison) else write_link(self.settings)
        return link or {_PRIVATE: self._shown.token}

    @property
    def absent_data(self) -> list[str]:
        """The names of the data that a saved result on screen was scored on, and that this session does not have."""
        is_saved = self.has_result_on_screen and self.origin == "saved"
        return [one.data.name for one in all_curves(self.result) if is_saved and not self.own_plans.holds(one)]

    def fill_form(self, settings: Settings) -> None:
        """The form gets new widgets, which start from these settings."""
        self._n_fills += 1
        self.form, self.form_settings = Form(f"{self.name}{self._n_fills}"), settings

    def is_stale(self, plans: Sequence[Plan]) -> bool:
        """Whether the form has moved on from the result. That is unknown until a saved result's files are uploaded."""
        return not _is_result_of(self.result, plans) and (bool(plans) or self.origin != "saved")

    def arrive(self, query: Mapping[str, str]) -> None:
        """Notes where the browser has gone. Nothing is loaded until a page shows this state."""
        query = dict(query) if is_link(query) or _PRIVATE in query else {}
        self.arrived, self.link_error = None, None
        if (query or self.first_address) != self.address:
            self.arrived = query

    def remember(self) -> None:
        """Keeps the result under its address, for Back and Forward."""
        if self.arrived is None and self.has_result_on_screen:
            self._visited[frozenset(self.address.items())] = self.result, self._shown

    def recall(self, query: Mapping[str, str]) -> bool:
        """Goes to an address that needs no work, and says whether it was one."""
        if not query:
            self.reset()
        elif visited := self._visited.get(frozenset(query.items())):
            self._open(*visited)
        elif _PRIVATE in query:
            raise DrCoreError(
                "It stood for a run on an uploaded file. That run was stopped, or the upload is gone: a link holds no "
                "uploads, and a reload clears them. Upload the file and run it again."
            )
        return self.arrived is None

    def reset(self) -> None:
        self.open(self._examples[0], is_example=True)
        if self.is_ranking:  # with no dimensions in the form, each data set that is added gets a range that suits it
            self.fill_form(replace(self.form_settings, dims=None))

    def restore(self, settings: Settings) -> None:
        """Goes to a link's settings, without starting heavy work."""
        plans = plans_for(settings)
        job = sweeps_job(plans)
        self.fill_form(settings)
        self.confirmation.reset()
        if self.run.job and self.run.job.key != job.key:  # a run goes on if only the test differs
            self.run.cancel()
        self.arrived, self._pending, self._running_plans = None, _Asked(settings, "own"), ()
        if example := next(filter(None, (_reused(result, plans) for result in self._examples)), None):
            self.run.cancel()
            self._show(_tested(example, settings), _Asked(settings, "example"))
        elif job.seconds <= LIGHT_SECONDS and all(map(can_admit, plans)):
            self.start(settings, plans)
        else:
            self._is_waiting = not self.run.rejoin(job.key)

    def rejoin(self) -> None:
        """Follows an address that the page does not show if its run is under way, so that a reload keeps the run."""
        if self.arrived and (shared_queue().unfinished(is_heavy=True) or shared_queue().unfinished(is_heavy=False)):
            with suppress(DrCoreError):  # the page that shows this state will report it
                settings = read_link(self.arrived, self.is_ranking)
                is_loaded = not any(map(is_heavy_to_load, settings.sources))
                if is_loaded and self.run.rejoin(sweeps_job(plans_for(settings)).key):
                    self.restore(settings)

    def start(self, settings: Settings, plans: Sequence[Plan]) -> None:
        self.confirmation.reset()
        self.run.start(sweeps_job(plans))
        self._pending, self._running_plans = _Asked(settings, "own"), plans
        self._is_waiting, self.link_error = False, None

    def collect(self) -> None:
        """Takes the run's result if it has finished."""
        if curves := self.run.collect():
            for plan in self._running_plans:
                self.own_plans.keep(plan)
            result: Any = Ranking(curves) if self.is_ranking else Comparison(curves[0])
            self._show(_tested(result, self._pending.settings), self._pending)

    def follow_form(self, settings: Settings, plans: Sequence[Plan]) -> None:
        """Takes what needs no new curves from the form: the test, and the confirmation's number of splits."""
        test = {name: getattr(settings, name) for name in _TEST}
        self._pending = replace(self._pending, settings=replace(self._pending.settings, **test))
        self.result = _tested(_reused(self.result, plans) or self.result, settings)

    def open(self, result: ResultT, is_example: bool = False) -> None:
        """Shows a finished result, and fills the form with its settings."""
        curves, *others = all_curves(result)
        if not others and self.own_plans.holds(curves):  # the pages confirm what was turned off or interrupted
            if not curves.n_splits:
                result = with_curves(result, _unconfirmed(curves, curves.request.splits))
            elif curves.why_unconfirmed:
                result = with_curves(result, replace(curves, why_unconfirmed=""))
        self._open(result, _Asked(Settings.of(result), "example" if is_example else "saved"))

    def _open(self, result: ResultT, asked: _Asked) -> None:
        self.run.cancel()
        if result.curves is not self.result.curves:
            self.confirmation.reset()
        self.arrived, self.link_error = None, None
        self._show(result, asked)
        self.fill_form(self.settings)

    def _show(self, result: ResultT, asked: _Asked) -> None:
        self.result, self._shown, self._is_waiting = result, asked, False


def with_curves(result: ResultT, curves: Curves) -> ResultT:
    """A comparison, or a ranking on one data set, with other curves."""
    return replace(result, curves=(curves,)) if isinstance(result, Ranking) else replace(result, curves=curves)


def _is_result_of(result: ResultT, plans: Sequence[Plan]) -> bool:
    """A comparison tests only its first measure, and a ranking takes the mean of them all."""
    runs = all_curves(result)
    return len(runs) == len(plans) and all(
        is_result_of(curves, plan)
        and (isinstance(result, Comparison) or curves.request.measures == plan.request.measures)
        for curves, plan in zip(runs, plans, strict=True)
    )


def _reused(result: ResultT, plans: Sequence[Plan]) -> ResultT | None:
    """The result with the splits of these plans, if they would give its curves."""
    runs = all_curves(result)
    if len(runs) == len(plans) == 1 and runs[0].request.splits != plans[0].request.splits:
        result = with_curves(result, _unconfirmed(runs[0], plans[0].request.splits))
    return result if _is_result_of(result, plans) else None


def _unconfirmed(curves: Curves, splits: int | None) -> Curves:
    """The curves as they were before any confirmation, asking for one on this many splits."""
    request = replace(curves.request, confirm=True, splits=splits)
    notes = tuple(note for note in curves.notes if note.kind != "confirmation")
    return replace(curves, request=request, notes=notes, halves=None, why_unconfirmed="")


def _tested(result: ResultT, settings: Settings) -> ResultT:
    """The result under the test of these settings. If that is its own test, nothing is worked out again."""
    names = [name for name in _TEST if hasattr(result, name)]
    changes = {name: getattr(settings, name) for name in names if getattr(settings, name) != getattr(result, name)}
    return result.retest(**changes) if changes else result


@dataclass(frozen=True)
class SavedTest:
    file_name: str
    identity: str
    result: OwnScores


@dataclass
class Recommended:
    """What Recommend shows. A saved result has no key and no data until the form asks for the same."""

    key: Hashable = None  # of its job
    data: Dataset | None = None
    result: Recommendation | None = None
    is_linked: bool = False  # the browser has arrived at a request that the page has yet to follow


class Viewer:
    def __init__(self) -> None:
        own_plans = OwnPlans()
        self.compare = PageState("compare", [recorded(name) for name in EXAMPLES], own_plans)
        self.rank = PageState("rank", [recorded_ranking()], own_plans)
        self.states = self.compare, self.rank
        self.saved_test: SavedTest | None = None  # shown on Your scores until it is closed
        self.recommended = Recommended()
        self.saved_recommendation: Recommendation | None = None  # opened, and not yet taken by Recommend
        self.n_saved_recommendations = 0  # each gives the form new widgets


def viewer_of_session() -> Viewer:
    if "viewer" not in st.session_state:
        st.session_state["viewer"] = Viewer()
    viewer: Viewer = st.session_state["viewer"]
    return viewer


def current_viewer() -> Viewer:
    viewer = viewer_of_session()
    with st.container():
        viewer.compare.collect()  # Inspect and Learn show the comparison too, so any page takes its result
    return viewer
