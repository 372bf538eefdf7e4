"""The rows of one split, prepared once for all the fits on it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.dataset import Dataset, group_codes, label_codes, sample_rows, subset
from dr_core.datasets.new_rows import prepare_split
from dr_core.experiment.cells import NO_FOLD, SplitKey
from dr_core.experiment.dataset_cache import DatasetCache
from dr_core.experiment.holdout import codes_like
from dr_core.experiment.plan import Plan
from dr_core.experiment.splits import Split, fold_splits, make_split, split_seed
from dr_core.measures.measure import Base, Measure, Pair
from dr_core.measures.space import Space
from dr_core.reducers.features import Features
from dr_core.seeds import derive_seed


class View(NamedTuple):
    """How a measure sees the scored rows. Measures with the same view share their spaces."""

    n_rows: int  # all, or the sample
    n_queries: int  # the same
    leaves_out_group: bool
    metric: str


WorkedOut = dict[View, dict[str, Any]]  # of each original space


@dataclass(frozen=True)
class Embedding:
    """The coordinates of a split's fitted rows, and of its held-out rows if it has any."""

    fitted: Matrix
    held_out: Matrix | None = None

    @property
    def scored(self) -> Matrix:
        return self.fitted if self.held_out is None else self.held_out

    def first_columns(self, dim: int, divides_by_root_dim: bool = False) -> "Embedding":
        factor = max(self.fitted.shape[1] / dim, 1) ** 0.5 if divides_by_root_dim else 1
        parts = (part[:, :dim] for part in (self.fitted, self.held_out) if part is not None)
        return Embedding(*(part if factor == 1 else part * factor for part in parts))


class SplitData:
    """A split's rows as data sets of their own, with their folds, their scoring sample and its geometry."""

    def __init__(self, plan: Plan, key: SplitKey, earlier: WorkedOut | None = None) -> None:
        self.split = make_split(plan, key)
        self.fitted, self.held_out = _datasets(plan, self.split)
        self.scored = self.held_out or self.fitted
        cache, seed = DatasetCache.of(self.fitted), split_seed(plan.request.seed, key)
        self.features, self.labels = cache.features, cache.labels
        self.folds = None if self.held_out else cache.folds(seed)
        n_scored = self.scored.n_rows
        self.sample = sample_rows(n_scored, plan.request.score_rows or n_scored, derive_seed(seed, "sample"))
        self._scored_labels = codes_like(self.held_out, self.fitted) if self.held_out else label_codes(self.fitted)
        self._groups, self._holds_out = group_codes(self.scored), self.held_out is not None
        self._held_out_features: dict[Hashable, Matrix] = {}
        self._originals: dict[View, Space] = {}
        self._earlier = earlier or {}

    def worked_out(self) -> WorkedOut:
        """What a later run on the same split and sample can start from, as ``earlier``."""
        return self._earlier | {key: space.worked_out() for key, space in self._originals.items()}

    def splits(self, is_cross_fitted: bool) -> list[Split]:
        return fold_splits(self.split, self.folds) if is_cross_fitted and self.folds is not None else [self.split]

    def positions_of(self, rows: Array) -> Array:
        """Where these rows of the whole data set lie among this split's fitted rows."""
        return self.split.fitted.searchsorted(rows)

    def scored_features(self, features: Features) -> Matrix:
        """The scored rows, after steps such as a vocabulary that were fitted on the fitted rows."""
        if self.held_out is None:
            return features.values
        if features.key not in self._held_out_features:
            self._held_out_features[features.key] = features.transform(self.held_out.X)
        return self._held_out_features[features.key]

    def rows_to_score(self, is_subsampled: bool) -> Array:
        return self.sample if is_subsampled else np.arange(self.scored.n_rows)

    def view(self, measure: Measure, metric: str) -> View:
        n_queries = len(self.rows_to_score(measure.subsampled))
        n_rows = self.scored.n_rows if measure.takes_queries(self._holds_out) else n_queries
        return View(n_rows, n_queries, self._groups is not None and measure.leaves_out_group(self._holds_out), metric)

    def pair(self, embedding: Embedding, view: View, fold: int = NO_FOLD) -> Pair:
        """What a measure is given: the view's rows, in the original space and in the embedding."""
        is_sample = view.n_rows < self.scored.n_rows
        rows, selection = self.rows_to_score(is_sample), self.sample if is_sample else slice(None)
        queries = self.sample if view.n_queries < view.n_rows else None
        groups = self._groups if view.leaves_out_group else None
        original = self.features.original
        if view not in self._originals:
            self._originals[view] = Space(self.scored_features(original)[selection], True, view.metric, queries, groups)
            if view in self._earlier:
                self._originals[view].restore(self._earlier[view])
        embedded = embedding.scored[selection]
        embedded = embedded if sparse.issparse(embedded) else np.ascontiguousarray(embedded)
        return Pair(
            original=self._originals[view],
            embedded=Space(embedded, False, view.metric, queries, groups),
            labels=None if self._scored_labels is None else self._scored_labels[rows],
            folds=None if self.folds is None else self.folds[rows],
            scored_fold=None if fold == NO_FOLD else fold,
            given_labels=None if self.scored.labels is None else self.scored.labels[rows],
            base=Base(original.values, embedding.fitted, self.labels, positions=None if self.held_out else rows),
        )


def _datasets(plan: Plan, split: Split) -> tuple[Dataset, Dataset | None]:
    """The fitted rows and the held-out ones. Only the former have a say in imputing and scaling."""
    data = plan.data
    if len(split.fitted) == data.n_rows:
        return data, plan.new_rows
    if not plan.holds_out:
        return subset(data, split.fitted), None
    if plan.new_rows is not None and not split.key.is_tuning:
        return prepare_split(data, split.fitted, plan.new_rows, split.scored - data.n_rows)
    return prepare_split(data, split.fitted, data, split.scored)
