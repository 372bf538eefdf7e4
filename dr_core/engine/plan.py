"""A checked request with its data (``Plan``), the units of its work (``Task``), and what is known of the data."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dr_core.arrays import Array
from dr_core.choices import Choice, choose, derive_seed
from dr_core.datasets.dataset import Dataset, duplicate_groups, group_codes, history_of, label_codes
from dr_core.datasets.extreme_values import extreme_value_notes
from dr_core.measures.growth import ScoreCost
from dr_core.measures.measure import LabelUse, Measure, are_classes, measures_in, stratified_folds
from dr_core.measures.space import Space
from dr_core.notes import Note
from dr_core.reducers.features import FeatureCache
from dr_core.reducers.reducer import Reducer, Shape
from dr_core.reducers.table import CHANCE, REDUCERS, UNREDUCED
from dr_core.request import Request
from dr_core.stats import MOST_SPLITS

NO_HALF = NO_FOLD = -1
MAX_TUNING_ROWS = 3000
# A smaller base is quick to search anyway, and more dimensions are better spread over the workers.
_FEWEST_ROWS_TO_SHARE_SEARCH, _MOST_DIMS_TO_SHARE_SEARCH = 10_000, 16
VALIDATION_SHARE = 0.25  # of the tuning rows, on which trials are scored when the curves are scored on held-out rows
T = TypeVar("T")


class SplitKey(NamedTuple):
    """The name of a split. Seeds and stored scores depend on it, and a worker finds the rows from it."""

    half: int = NO_HALF  # halves 2r and 2r + 1 are the two sides of the confirmation's r-th split
    is_tuning: bool = False  # the rows on which settings are chosen, drawn from all rows or from that half
    fold: int = NO_FOLD  # the fold that a supervised reducer is not fitted on


ALL_ROWS = SplitKey()


class Cell(NamedTuple):
    """The place of one score in a result."""

    split: SplitKey
    reducer_index: int
    candidate_index: int  # 0 stands for the settings as given
    dim: int
    measure_index: int


@dataclass(frozen=True)
class Outcome:
    """The contents of a cell."""

    value: float | None
    cause: str = ""  # why the value is missing
    fit_seconds: float = 0.0
    fit_notes: tuple[str, ...] = ()
    score_notes: tuple[str, ...] = ()
    is_distinct: bool = False  # no tied eigenvalue leaves the choice of these columns open


@dataclass(frozen=True)
class Task:
    """One fit, scored at one or more dimensions. It refers to the plan by position, so it is cheap to send."""

    split: SplitKey
    reducer_index: int
    candidate_index: int
    seed: int
    n_components: int
    cells: tuple[Cell, ...]

    @cached_property
    def dims(self) -> list[int]:
        return sorted({cell.dim for cell in self.cells})


class SplitSize(NamedTuple):
    fitted: Shape
    n_held_out: int

    @property
    def n_scored(self) -> int:
        return self.n_held_out or self.fitted.n_rows


@dataclass(frozen=True)
class Plan:
    data: Dataset
    request: Request
    reducers: tuple[Choice[Reducer], ...]
    measures: tuple[Choice[Measure], ...]  # the request's, then those of the robustness grid
    new_rows: Dataset | None = None  # held-out rows that were given, in the units of the data
    held_out_share: float = 0.0  # of the data's own rows
    tuning_share: float = 0.0  # rows kept for tuning alone, when a reducer cannot place held-out rows
    candidates: tuple[tuple[Choice[Reducer], ...], ...] = ()  # for each reducer, as given first; empty without tuning
    halves: "Plan | None" = None  # what the confirmation computes on each half, if it can run
    why_unconfirmed: str = ""  # a clause on why it cannot
    most_splits: int = MOST_SPLITS
    notes: tuple[Note, ...] = ()  # on defaults that were changed to suit the data
    typed_reducers: tuple[str, ...] = ()  # before any default was filled in or lowered
    assumed_rows: int | None = None  # to cost a smaller run without making it

    @property
    def reducers_and_baselines(self) -> tuple[Choice[Reducer], ...]:
        return (*self.reducers, Choice(UNREDUCED), Choice(CHANCE)) if self.request.baselines else self.reducers

    @property
    def shape(self) -> Shape:
        shape = DatasetCache.of(self.data).shape
        return shape.with_rows(self.assumed_rows) if self.assumed_rows else shape

    @property
    def holds_out(self) -> bool:
        return self.new_rows is not None or self.held_out_share > 0

    @property
    def embedding_hashes(self) -> tuple[str, ...]:
        """Of the sides that were made elsewhere. Two files of one name may hold different embeddings."""
        return tuple(choice.entry.content_hash for choice in self.reducers if choice.entry.content_hash)

    @property
    def n_tested_measures(self) -> int:
        """A comparison tests its first measure, and a ranking the mean of all. Tuning chooses by the same."""
        return len(self.request.measures) if len(self.reducers) > 2 else 1

    def for_split(self, key: SplitKey) -> "Plan":
        return self.halves if self.halves and key.half != NO_HALF else self

    def candidates_of(self, index: int) -> tuple[Choice[Reducer], ...]:
        return self.candidates[index] if index < len(self.candidates) else (self.reducers_and_baselines[index],)

    def reducer_of(self, task: Task) -> Choice[Reducer]:
        return self.candidates_of(task.reducer_index)[task.candidate_index]

    def is_cross_fitted(self, reducer: Reducer, measure: Measure) -> bool:
        """Whether the reducer is fitted once for each fold, so that it has not seen the labels that are scored."""
        return reducer.supervised and measure.labels is LabelUse.ROW_BY_ROW and not self.holds_out

    def metric_of(self, measure: Measure) -> str:
        return self.request.metric if measure.can_use_cosine else "euclidean"

    def rows_scored(self, measure: Measure, n_rows: int) -> int:
        limit = self.request.score_rows
        return min(n_rows, limit) if limit and measure.subsampled else n_rows

    def rows_in_space(self, measure: Measure, size: SplitSize) -> int:
        return size.n_scored if measure.takes_queries(self.holds_out) else self.rows_scored(measure, size.n_scored)

    @cached_property
    def new_rows_hash(self) -> str | None:
        """A fingerprint leaves out the names of the classes, so this adds which classes of the data they are."""
        if self.new_rows is None:
            return None
        if self.new_rows.labels is None or self.data.labels is None:
            return self.new_rows.fingerprint
        classes = pd.Index(np.unique(self.data.labels))
        codes = classes.get_indexer(np.unique(self.new_rows.labels)).tolist()
        if codes == list(range(len(classes))):
            return self.new_rows.fingerprint
        return hashlib.sha256(f"{self.new_rows.fingerprint}{codes}".encode()).hexdigest()

    def size_of(self, key: SplitKey) -> SplitSize:
        """About what ``make_split`` gives, for checks and costs."""
        kind = key.half == NO_HALF, key.is_tuning
        if kind not in self._sizes:  # a confirmation's estimate asks a thousand times
            self._sizes[kind] = self._size_of(key)
        return self._sizes[kind]

    @cached_property
    def _sizes(self) -> dict[tuple[bool, bool], SplitSize]:
        return {}

    @cached_property
    def known_costs(self) -> dict[tuple[str, SplitSize, int], ScoreCost]:
        return {}

    @cached_property
    def known_row_counts(self) -> dict[SplitKey, int]:
        return {}

    def _size_of(self, key: SplitKey) -> SplitSize:
        parts = 1 if key.half == NO_HALF else 2
        n_rows, n_new = self.shape.n_rows // parts, self.new_rows.n_rows // parts if self.new_rows else 0
        n_aside = round(n_rows * (self.held_out_share or self.tuning_share))
        n_rows, n_held_out = n_rows - n_aside, n_aside if self.held_out_share else n_new
        if key.is_tuning:
            n_rows = min(n_aside if self.tuning_share else n_rows, MAX_TUNING_ROWS)
            n_held_out = round(n_rows * VALIDATION_SHARE) if self.holds_out else 0
            n_rows -= n_held_out
        return SplitSize(self.shape.with_rows(n_rows), n_held_out)

    def with_chosen(self, chosen: Sequence[str]) -> "Plan":
        """The plan that repeats a tuned result's fits, on the same rows and without its trials."""
        if not self.candidates:
            return self
        # A saved result may have chosen settings that are no longer among the candidates.
        reducers = [
            {each.text: each for each in candidates}.get(text) or choose(REDUCERS, "reducer", text)
            for candidates, text in zip(self.candidates, chosen, strict=True)
        ]
        return replace(self, reducers=tuple(reducers), candidates=(), halves=None)


def shares_search(plan: Plan, task: Task, n_rows: int) -> bool:
    """Whether one search serves all the task's dimensions. Under cosine, each dimension scales rows in its own way."""
    is_large = n_rows >= _FEWEST_ROWS_TO_SHARE_SEARCH
    return is_large and plan.request.metric != "cosine" and 1 < len(task.dims) <= _MOST_DIMS_TO_SHARE_SEARCH


def ways_of_fitting(plan: Plan, task: Task) -> tuple[bool, ...]:
    """What the task's measures need: False for a fit on the whole split, and True for a fit on each fold."""
    measures = measures_in(plan.measures[index] for index in {cell.measure_index for cell in task.cells})
    ways = {plan.is_cross_fitted(plan.reducer_of(task).entry, measure) for measure in measures}
    return tuple(sorted(ways or {False}))


class DatasetCache:
    """What holds for a data set under any request. It lives until the data set changes or goes."""

    _known: ClassVar["WeakKeyDictionary[Dataset, DatasetCache]"] = WeakKeyDictionary()
    _lock = threading.Lock()

    def __init__(self, data: Dataset) -> None:
        self._X, self._fingerprint = data.X, data.fingerprint
        self.features = FeatureCache(data.X, history_of(data).preprocessing.origin)
        self.labels, self._given_groups = label_codes(data), group_codes(data)

    @classmethod
    def of(cls, data: Dataset) -> "DatasetCache":
        fingerprint = data.fingerprint
        with cls._lock:
            known = cls._known.get(data)
            # Equal values that were assigned again may have other names, and the earlier ones may yet be edited.
            if known is None or known._fingerprint != fingerprint or known._X is not data.X:
                cls._known[data] = cls(data)
            return cls._known[data]

    @cached_property
    def shape(self) -> Shape:
        return self.features.shape(0 if self.labels is None else int(self.labels.max()) + 1)

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether the values are of a size, and near enough to the origin, to be computed with as they are."""
        return self.features.is_text or Space(self._X).is_ordinary

    @cached_property
    def _duplicates(self) -> Array:
        return duplicate_groups(self._X)

    @cached_property
    def groups(self) -> Array:
        """A number for each row, shared by rows that no split may part: equal rows, and those of a given group."""
        if self._given_groups is None:
            return self._duplicates
        holds_row = sparse.csr_matrix((np.ones(len(self._duplicates)), (self._given_groups, self._duplicates)))
        links = sparse.bmat([[None, holds_row], [holds_row.T, None]])
        return connected_components(links, directed=False)[1][self._given_groups]

    @property
    def is_grouped(self) -> bool:
        return self._given_groups is not None

    @cached_property
    def has_one_label_per_group(self) -> bool:
        """Whether groups can be shared out by class. A patient has one disease, but cells of many types."""
        if not self.is_grouped or self.labels is None:
            return True
        return bool((self.labels[np.unique(self.groups, return_index=True)[1]][self.groups] == self.labels).all())

    @property
    def n_distinct_rows(self) -> int:
        return int(self._duplicates.max()) + 1

    @property
    def strata(self) -> Array | None:
        """The labels, if they are classes rather than measurements."""
        return self.labels if are_classes(self.shape.n_classes, self.shape.n_rows) else None

    def shared(self, kind: Hashable, build: Callable[[], T], variant: Hashable = None) -> T:
        return self.features.shared(kind, build, variant)

    def folds(self, seed: int) -> Array | None:
        """A group shares a fold, or a held-out row's label would be trained on through its twin or its relatives."""
        if self.labels is None:
            return None
        first_rows = np.unique(self.groups, return_index=True)[1]
        return stratified_folds(self.labels[first_rows], derive_seed(seed, "folds"))[self.groups]


def fill_value_notes_of(data: Dataset) -> list[Note]:
    """For values that were given directly. A file's values are examined as it is read."""
    history = history_of(data)
    if data.kind == "text" or history.was_read:
        return []

    def name_row(row: int) -> str:
        return f"row {row + 1:,}" + (f" (index {history.row_ids[row]})" if history.keys.id_columns else "")

    names = history.encoder.feature_names
    return DatasetCache.of(data).shared("fill values", lambda: extreme_value_notes(data.X, name_row, names))
