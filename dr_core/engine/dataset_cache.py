"""Everything that depends on the data alone, prepared once for all fits."""

import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import ClassVar, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dr_core.arrays import Array
from dr_core.choices import derive_seed
from dr_core.datasets.dataset import Dataset, duplicate_groups, group_codes, history_of, label_codes
from dr_core.datasets.extreme_values import extreme_value_notes
from dr_core.measures.measure import stratified_folds
from dr_core.measures.space import Space
from dr_core.notes import Note
from dr_core.reducers.features import FeatureCache
from dr_core.reducers.reducer import Shape

T = TypeVar("T")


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
        return None if self.shape.n_classes > max(10, self.shape.n_rows / 2) else self.labels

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
