"""Recent embeddings and prepared spaces, kept in memory for later requests on the same data."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np

from dr_core.datasets.dataset import history_of
from dr_core.experiment.bounded_cache import BoundedCache, bytes_held
from dr_core.experiment.cells import NO_HALF, SplitKey, Task
from dr_core.experiment.fitting import Fitted, fit, ways_of_fitting
from dr_core.experiment.isolation import cause_of
from dr_core.experiment.plan import Plan
from dr_core.experiment.split_data import Embedding, SplitData
from dr_core.reducers.baselines import UNREDUCED


class RecentWork:
    """Each kind has half of the room, so that spaces, which are large and quick to prepare, push out no fit."""

    def __init__(self, max_bytes: float) -> None:
        self.fits, self.spaces = BoundedCache(max_bytes / 2), BoundedCache(max_bytes / 2)


NOTHING_KEPT = RecentWork(0)


class Reuse:
    """One plan's access to recent work. The keys hold the data's content, so a copy of it finds the same work."""

    def __init__(self, plan: Plan, recent: RecentWork = NOTHING_KEPT) -> None:
        self.plan, self._recent = plan, recent

    def split_data(self, split: SplitKey) -> SplitData:
        return SplitData(self.plan, split, self._recent.spaces.get(self._spaces_key(split)))

    def keep_spaces(self, data: SplitData) -> None:
        """The confirmation's many halves would push the space of all rows out, so theirs are not kept."""
        if self._recent.spaces.max_bytes and data.split.key.half == NO_HALF:
            self._recent.spaces.put(self._spaces_key(data.split.key), data.worked_out())

    def fit(self, data: SplitData, task: Task) -> Fitted:
        """A recent fit if there is one, and otherwise a new one, which is kept."""
        fitted = self.find_fit(task)
        if fitted is None:
            self.keep_fit(task, fitted := fit(self.plan, data, task))
        return fitted

    def find_fit(self, task: Task) -> Fitted | None:
        """A wider fit serves under the same rule as its stored scores do: its columns must be the same."""
        if not self._has_key(task) or not (found := self._recent.fits.get(self._fit_key(task))):
            return None
        n_asked: int = found[0]
        fitted: Fitted = found[1]
        if n_asked == task.n_components:
            return fitted
        is_partial = self.plan.reducer_of(task).entry.partial_solver(self.plan.shape)
        # A fit that came from another process may have been cut down to the columns that were asked for.
        n_usable = min(n_asked, fitted.n_distinct if is_partial else fitted.n_components)
        return fitted.first_columns(task.n_components) if task.n_components <= n_usable else None

    def can_keep(self, task: Task, fitted: Fitted) -> bool:
        """A fit that failed, or that memory cut short, may do better next time."""
        is_sound = bool(fitted.embeddings) and fitted.cause != cause_of(MemoryError())
        room = self._recent.fits.max_bytes
        return room > 0 and is_sound and self._has_key(task) and bytes_held(fitted.embeddings) <= room

    def keep_fit(self, task: Task, fitted: Fitted) -> None:
        if self.can_keep(task, fitted):
            embeddings = {split: _copy(embedding) for split, embedding in fitted.embeddings.items()}
            # The searches that were made ahead belong to one request's measures.
            kept = replace(fitted, embeddings=embeddings, nearest={})
            self._recent.fits.put(self._fit_key(task), (task.n_components, kept))

    def _has_key(self, task: Task) -> bool:
        """A name says nothing about a user's own object, and the unreduced data is no fit."""
        reducer = self.plan.reducer_of(task).entry
        return not reducer.user_supplied and reducer.key != UNREDUCED.key

    def _fit_key(self, task: Task) -> Hashable:
        reducer = self.plan.reducer_of(task)
        width = None if reducer.entry.nested and not reducer.entry.approximate else task.n_components
        return self._rows_key, task.split, reducer.identity, task.seed, width, ways_of_fitting(self.plan, task)

    def _spaces_key(self, split: SplitKey) -> Hashable:
        return self._rows_key, split, self.plan.request.score_rows

    @cached_property
    def _rows_key(self) -> Hashable:
        """All that ``make_split`` reads from the plan."""
        plan = self.plan
        data = plan.data.fingerprint, history_of(plan.data).preprocessing.origin
        return data, plan.new_rows_hash, plan.request.seed, plan.held_out_share, plan.tuning_share


def _copy(embedding: Embedding) -> Embedding:
    """An embedding may be a view of the data, which its owner can edit."""
    return Embedding(*(np.copy(part) for part in (embedding.fitted, embedding.held_out) if part is not None))
