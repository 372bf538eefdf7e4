"""The state machine that Compare and Rank share.

A page starts on an EXAMPLE. ``start`` leads to RUNNING, and ``collect`` from there to FINISHED. A cancelled or failed
run goes back to the result that was on screen. ``restore`` takes a link's settings to an EXAMPLE if one matches, to
RUNNING if the work is light or already under way, and otherwise to WAITING. ``open`` shows a result from any state.
A result comes without its confirmation, which the page that shows it runs in the slot ``confirmation``.

Every state has an ``address``. ``arrive`` notes the one that the browser has gone to, and a page that shows this state
then follows it: by ``recall`` if this session has been there, and otherwise by ``restore``.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Generic, TypeVar

from dr_core.dashboard.server.datasets import is_heavy_to_load
from dr_core.dashboard.server.engine import Plan
from dr_core.dashboard.server.limits import can_admit
from dr_core.dashboard.server.work import all_curves, shared_queue, sweeps_job
from dr_core.dashboard.session.background import LIGHT_SECONDS, Slot
from dr_core.dashboard.session.form import Form
from dr_core.dashboard.session.own_plans import OwnPlans
from dr_core.errors import DrCoreError
from dr_core.reducers.table import REDUCERS
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.links import is_link
from dr_core.results.ranking import Ranking
from dr_core.results.settings import Settings, names_new_rows

ResultT = TypeVar("ResultT", Comparison, Ranking)

# Stands in the address for a result that no link can carry, such as one on an upload.
_PRIVATE = "private"
_MOST_REMEMBERED = 100


class Status(Enum):
    EXAMPLE = auto()  # a recorded result is on screen
    WAITING = auto()  # a link asks for heavy work, which starts when the viewer presses Run
    RUNNING = auto()
    FINISHED = auto()  # the viewer's own result is on screen


class Origin(Enum):
    EXAMPLE = auto()
    OWN = auto()
    SAVED = auto()


@dataclass(frozen=True)
class _Provenance:
    """How a result came to be on screen."""

    origin: Origin
    asked: Settings  # with no dimensions, if a ranking left them to each data set
    token: str  # names it in a private address


class PageState(ABC, Generic[ResultT]):
    """One viewer's state on one page. A subclass supplies what differs between a comparison and a ranking."""

    def __init__(self, name: str, example: ResultT, own_plans: OwnPlans) -> None:
        self.name, self.own_plans = name, own_plans
        self.run, self.confirmation = Slot(name), Slot(f"confirm {name}")
        self.result: ResultT = example  # it stays while the next one is waiting or running
        self.form_settings = Settings.of(example)  # what the form was last filled with
        self.arrived: dict[str, str] | None = None  # an address that no page has followed yet
        self.link_error: DrCoreError | None = None  # why the last address could not be followed
        self._requested = self.form_settings  # what is waiting or running
        self._session, self._n_tokens = secrets.token_hex(3), 0
        self._requested_token = self._new_token()
        self._provenance = _Provenance(Origin.EXAMPLE, self.form_settings, self._requested_token)
        self._visited: dict[frozenset[tuple[str, str]], tuple[ResultT, _Provenance]] = {}
        self._started: dict[Hashable, Sequence[Plan]] = {}  # the plans of the latest run, under its job's key
        self._is_waiting = False
        self._n_fills = 0
        self._first_example: ResultT = example
        self.first_address = self.address  # an address with no settings shows the same

    @abstractmethod
    def read_link(self, query: Mapping[str, str]) -> Settings: ...

    @abstractmethod
    def write_link(self, settings: Settings) -> dict[str, str]: ...

    @abstractmethod
    def plans(self, settings: Settings) -> list[Plan]:
        """One plan for each data set."""

    @abstractmethod
    def gives(self, plans: Sequence[Plan], result: ResultT) -> bool:
        """Whether running these plans would give this result."""

    @abstractmethod
    def _examples(self) -> Iterable[ResultT]: ...

    @abstractmethod
    def _result_from(self, curves: tuple[Curves, ...]) -> ResultT: ...

    @abstractmethod
    def _tested(self, result: ResultT, settings: Settings) -> ResultT:
        """The result under the test of these settings."""

    @property
    def status(self) -> Status:
        if self.run.job:
            return Status.RUNNING
        if self._is_waiting:
            return Status.WAITING
        return Status.EXAMPLE if self.is_example else Status.FINISHED

    @property
    def origin(self) -> Origin:
        return self._provenance.origin

    @property
    def is_example(self) -> bool:
        return self.origin is Origin.EXAMPLE

    @property
    def has_result_on_screen(self) -> bool:
        return self.status in (Status.EXAMPLE, Status.FINISHED)

    @property
    def settings(self) -> Settings:
        """The settings of what is on screen, which the form may have moved on from."""
        if not self.has_result_on_screen:
            return self._requested
        settings = Settings.of(self.result)
        asked = self._provenance.asked
        return settings if asked.dims else replace(settings, dims=None, full_width=asked.full_width)

    @property
    def link(self) -> dict[str, str]:
        """The link that restores what is on screen. It is empty if no link can."""
        return self.write_link(self.settings)

    @property
    def address(self) -> dict[str, str]:
        """The link, or else a private address, which means something in this session only."""
        if self.arrived is not None:
            return self.arrived or self.first_address
        if link := self.link:
            return link
        return {_PRIVATE: self._provenance.token if self.has_result_on_screen else self._requested_token}

    @property
    def form(self) -> Form:
        return Form(f"{self.name}{self._n_fills}")

    def fill_form(self, settings: Settings) -> None:
        self.form_settings = settings
        self._n_fills += 1

    def is_stale(self, plans: Sequence[Plan]) -> bool:
        """Whether the form has moved on from the result."""
        if self.origin is Origin.SAVED and not (self.link and plans):
            return False  # the form never held it, or its data cannot be loaded
        return not self.gives(plans, self.result)

    @property
    def absent_data(self) -> list[str]:
        """The names of the data that a saved result on screen was scored on, and that this session does not have."""
        is_saved = self.has_result_on_screen and self.origin is Origin.SAVED
        return [one.data.name for one in all_curves(self.result) if is_saved and not self.own_plans.holds(one)]

    def arrive(self, query: Mapping[str, str]) -> None:
        """Notes where the browser has gone. Nothing is loaded until a page shows this state."""
        query = dict(query) if is_link(query) or _PRIVATE in query else {}
        self.arrived, self.link_error = None, None
        if (query or self.first_address) != self.address:
            self.arrived = query

    def remember(self) -> None:
        """Keeps the result under its address, for Back and Forward."""
        if self.arrived is None and self.has_result_on_screen:
            key = frozenset(self.address.items())
            self._visited.pop(key, None)
            self._visited[key] = self.result, self._provenance
            if len(self._visited) > _MOST_REMEMBERED:
                del self._visited[next(iter(self._visited))]

    def recall(self, query: Mapping[str, str]) -> bool:
        """Goes to an address that needs no work, and says whether it was one. Raises if a private one is gone."""
        if not query:
            self.reset()
        elif visited := self._visited.get(frozenset(query.items())):
            self._open(*visited)
        elif _PRIVATE not in query:
            return False
        elif query[_PRIVATE].startswith(self._session):
            raise DrCoreError("Its run on your file was stopped, or its result is no longer kept. Run it again.")
        else:
            raise DrCoreError(
                "It showed a result from an uploaded file. A link does not hold uploads, and a reload clears them, "
                "so the upload is gone. Upload the file again."
            )
        return True

    def reset(self) -> None:
        self.open(self._first_example, is_example=True)

    def restore(self, settings: Settings) -> None:
        """Goes to a link's settings, without starting heavy work."""
        plans = self.plans(settings)
        job = sweeps_job(plans)
        self.fill_form(settings)
        self.confirmation.reset()
        if self.run.job and self.run.job.key != job.key:  # a run goes on if only the test differs
            self.run.cancel()
        self.arrived, self._requested, self._is_waiting = None, settings, True
        if example := next(filter(None, (self._reused(result, plans) for result in self._examples())), None):
            self.run.cancel()
            self._show(self._tested(example, settings), _Provenance(Origin.EXAMPLE, settings, self._new_token()))
        elif job.seconds <= LIGHT_SECONDS and all(map(can_admit, plans)):
            self.start(settings, plans)
        else:
            self._is_waiting = not self.run.rejoin(job.key)

    def rejoin(self) -> None:
        """Follows an address that the page only carries along if its run is under way, so that a reload keeps it."""
        if not self.arrived or not shared_queue().is_busy:
            return
        with suppress(DrCoreError):  # the page that shows this state will report it
            settings = self.read_link(self.arrived)
            is_at_hand = not any(map(is_heavy_to_load, settings.sources))
            if is_at_hand and self.run.rejoin(sweeps_job(self.plans(settings)).key):
                self.restore(settings)

    def start(self, settings: Settings, plans: Sequence[Plan]) -> None:
        self.confirmation.reset()
        self.run.start(job := sweeps_job(plans))
        self._requested, self._requested_token, self._is_waiting = settings, self._new_token(), False
        self.link_error = None
        self._started = {job.key: plans}

    def collect(self) -> None:
        """Takes the run's result if it has finished."""
        if (job := self.run.job) and (curves := self.run.collect()):
            for plan in self._started.pop(job.key, ()):
                self.own_plans.keep(plan)
            result = self._tested(self._result_from(curves), self._requested)
            self._show(result, _Provenance(Origin.OWN, self._requested, self._requested_token))

    def retest(self, settings: Settings) -> None:
        """Takes the form's test, both for the result and for the run to come. The curves are not scored again."""
        self._requested = _with_test_of(settings, self._requested)
        if _with_test_of(settings, shown := Settings.of(self.result)) != shown:
            self.result = self._tested(self.result, settings)

    def follow_splits(self, plans: Sequence[Plan]) -> None:
        """If the form differs from the result in its splits alone, the curves stay and the confirmation follows."""
        self.result = self._reused(self.result, plans) or self.result

    def open(self, result: ResultT, is_example: bool = False) -> None:
        """Shows a finished result. The form takes its settings if a link could carry them, or else only its test."""
        origin = Origin.EXAMPLE if is_example else Origin.SAVED
        curves, *others = all_curves(result)
        if not others and self.own_plans.holds(curves):  # the pages confirm what was turned off or interrupted
            if not curves.n_splits:
                result = with_curves(result, _to_confirm(curves, curves.request.splits))
            elif curves.why_unconfirmed:
                result = with_curves(result, replace(curves, why_unconfirmed=""))
        self._open(result, _Provenance(origin, Settings.of(result), self._new_token()))

    def _open(self, result: ResultT, provenance: _Provenance) -> None:
        self.run.cancel()
        if result.curves is not self.result.curves:
            self.confirmation.reset()
        self.arrived, self.link_error = None, None
        self._show(result, provenance)
        settings = self.settings
        if query := self.write_link(settings):
            self.fill_form(self.read_link(query))
        elif provenance.origin is Origin.OWN and _fits_the_form(settings):
            self.fill_form(settings)
        else:
            self.fill_form(_with_test_of(settings, self.form_settings))

    def _reused(self, result: ResultT, plans: Sequence[Plan]) -> ResultT | None:
        """The result with the splits of these plans, if they would give its curves."""
        if not plans:
            return None
        curves, splits = all_curves(result), plans[0].request.splits
        if len(curves) == 1 and curves[0].request.splits != splits:
            result = with_curves(result, _to_confirm(curves[0], splits))
        return result if self.gives(plans, result) else None

    def _show(self, result: ResultT, provenance: _Provenance) -> None:
        self.result, self._provenance, self._is_waiting = result, provenance, False

    def _new_token(self) -> str:
        self._n_tokens += 1
        return f"{self._session}-{self._n_tokens}"


def with_curves(result: ResultT, curves: Curves) -> ResultT:
    """A comparison, or a ranking on one data set, with other curves."""
    return replace(result, curves=(curves,)) if isinstance(result, Ranking) else replace(result, curves=curves)


def _to_confirm(curves: Curves, splits: int | None) -> Curves:
    """The curves as they were before any confirmation, asking for one on this many splits."""
    request = replace(curves.request, confirm=True, splits=splits)
    notes = tuple(note for note in curves.notes if note.kind != "confirmation")
    return replace(curves, request=request, notes=notes, halves=None, why_unconfirmed="")


def _with_test_of(source: Settings, settings: Settings) -> Settings:
    return replace(settings, alternative=source.alternative, alpha=source.alpha, margin=source.margin)


def _fits_the_form(settings: Settings) -> bool:
    """Whether a fresh form could hold these settings. Uploaded embeddings and new rows belong to the old one."""
    are_built_in = all(text.partition(":")[0] in REDUCERS for text in settings.reducers)
    return are_built_in and not names_new_rows(settings.options.get("holdout"))
