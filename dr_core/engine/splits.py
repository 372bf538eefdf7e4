"""Which rows are fitted and which are scored, and those rows prepared once for all the fits on them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.choices import derive_seed
from dr_core.datasets.dataset import Dataset, group_codes, sample_rows, subset
from dr_core.datasets.new_rows import prepare_split
from dr_core.engine.checks import codes_like
from dr_core.engine.memory import cache_bytes
from dr_core.engine.plan import (
    MAX_TUNING_ROWS,
    NO_FOLD,
    NO_HALF,
    VALIDATION_SHARE,
    DatasetCache,
    Plan,
    SplitKey,
    SplitSize,
)
from dr_core.measures.measure import Base, Measure, Pair
from dr_core.measures.space import Space
from dr_core.reducers.features import Features
from dr_core.stats.confirmation import split_in_half


@dataclass(frozen=True, eq=False)
class Split:
    """Both arrays hold ascending row numbers. New rows that were given are numbered after the data's own."""

    key: SplitKey
    fitted: Array
    scored: Array


def make_split(plan: Plan, key: SplitKey) -> Split:
    """All rows or one of the confirmation's halves, less the rows that are set aside within it."""
    data, seed = plan.data, split_seed(plan.request.seed, key._replace(is_tuning=False))
    rows, held_out = _rows_of_half(data, plan.request.seed, key.half), None
    if plan.new_rows is not None:
        held_out = data.n_rows + _rows_of_half(plan.new_rows, derive_seed(plan.request.seed, "new rows"), key.half)
    elif plan.held_out_share:
        rows, held_out = _set_aside(data, rows, plan.held_out_share, derive_seed(seed, "holdout"))
    elif plan.tuning_share:
        for_curves, for_tuning = _set_aside(data, rows, plan.tuning_share, derive_seed(seed, "holdout"))
        rows = for_tuning if key.is_tuning else for_curves
    if key.is_tuning:
        rows = rows[sample_rows(len(rows), MAX_TUNING_ROWS, derive_seed(seed, "tuning rows"))]
        if plan.holds_out:
            rows, held_out = _set_aside(data, rows, VALIDATION_SHARE, derive_seed(seed, "validation"))
    return Split(key, rows, rows if held_out is None else held_out)


def actual_size(plan: Plan, key: SplitKey) -> SplitSize:
    """``Plan.size_of`` only estimates this, because groups and classes are not shared out row by row."""
    if not (plan.holds_out or plan.tuning_share or DatasetCache.of(plan.data).is_grouped):
        return plan.size_of(key)
    split = make_split(plan, key)
    return SplitSize(plan.shape.with_rows(len(split.fitted)), len(split.scored) if plan.holds_out else 0)


def fold_splits(split: Split, folds: Array) -> list[Split]:
    """One split for each fold, which scores that fold and fits on the others."""
    return [
        Split(split.key._replace(fold=fold), split.fitted[folds != fold], split.fitted[folds == fold])
        for fold in np.unique(folds).tolist()
    ]


def split_seed(seed: int, key: SplitKey) -> int:
    """The seed of the folds and samples that are drawn within a split."""
    of_half = seed if key.half == NO_HALF else derive_seed(seed, "half", key.half)
    return derive_seed(of_half, "tuning") if key.is_tuning else of_half


def _rows_of_half(data: Dataset, seed: int, half: int) -> Array:
    if half == NO_HALF:
        return np.arange(data.n_rows)
    cache = DatasetCache.of(data)
    repeat, is_second = divmod(half, 2)
    labels = cache.labels if cache.has_one_label_per_group else None
    in_first = split_in_half(cache.groups, labels, derive_seed(seed, "split", repeat), not cache.is_grouped)
    return np.flatnonzero(in_first != bool(is_second))


def _set_aside(data: Dataset, rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    """The rows that stay, and this share of each class. A group stays whole, and no class is taken entirely."""
    cache = DatasetCache.of(data)
    _, first_rows, groups, sizes = np.unique(cache.groups[rows], True, True, True)
    labels = cache.strata if cache.has_one_label_per_group else None
    strata = np.zeros(len(sizes), int) if labels is None else labels[rows[first_rows]]
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), strata))
    totals = np.bincount(strata, sizes)
    # How many rows of its class come before each group, in the shuffled order.
    before = np.empty(len(sizes))
    before[order] = sizes[order].cumsum() - sizes[order] - (totals.cumsum() - totals)[strata[order]]
    is_aside = (before + sizes / 2 <= share * totals[strata]) & (before + sizes < totals[strata])
    if cache.is_grouped and len(sizes) > 1 and not is_aside.any():
        is_aside[order[totals[strata[order]].argmax()]] = True  # every group is larger than the share
    return rows[~is_aside[groups]], rows[is_aside[groups]]


class View(NamedTuple):
    """How a measure sees the scored rows. Measures with the same view share their spaces."""

    n_rows: int  # all, or the sample
    n_queries: int  # the same
    leaves_out_group: bool
    metric: str


@dataclass(frozen=True)
class Coordinates:
    """The coordinates of a split's fitted rows, and of its held-out rows if it has any."""

    fitted: Matrix
    held_out: Matrix | None = None

    @property
    def scored(self) -> Matrix:
        return self.fitted if self.held_out is None else self.held_out

    @property
    def parts(self) -> list[Matrix]:
        return [part for part in (self.fitted, self.held_out) if part is not None]

    def first_columns(self, dim: int, divides_by_root_dim: bool = False) -> "Coordinates":
        factor = max(self.fitted.shape[1] / dim, 1) ** 0.5 if divides_by_root_dim else 1
        return Coordinates(*(part[:, :dim] if factor == 1 else part[:, :dim] * factor for part in self.parts))


class SplitData:
    """A split's rows as data sets of their own, with their folds, their scoring sample and its geometry."""

    def __init__(self, plan: Plan, key: SplitKey) -> None:
        self.split = make_split(plan, key)
        self.fitted, self.held_out = _datasets(plan, self.split)
        self.scored = self.held_out or self.fitted
        cache, seed = DatasetCache.of(self.fitted), split_seed(plan.request.seed, key)
        self.features, self.labels = cache.features, cache.labels
        self.folds = None if self.held_out else cache.folds(seed)
        n_scored = self.scored.n_rows
        self.sample = sample_rows(n_scored, plan.request.score_rows or n_scored, derive_seed(seed, "sample"))
        self._scored_labels = codes_like(self.held_out, self.fitted) if self.held_out else self.labels
        self._groups, self._holds_out = group_codes(self.scored), self.held_out is not None
        self._held_out_features: dict[Hashable, Matrix] = {}
        self._originals: dict[View, Space] = {}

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

    def pair(self, embedding: Coordinates, view: View, fold: int = NO_FOLD) -> Pair:
        """What a measure is given: the view's rows, in the original space and in the embedding."""
        is_sample = view.n_rows < self.scored.n_rows
        rows, selection = self.rows_to_score(is_sample), self.sample if is_sample else slice(None)
        queries = self.sample if view.n_queries < view.n_rows else None
        groups = self._groups if view.leaves_out_group else None
        original = self.features.original
        if view not in self._originals:
            points = self.scored_features(original)[selection]
            self._originals[view] = Space(points, True, view.metric, queries, groups, cache_bytes())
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
            groups=None if self._groups is None else self._groups[rows],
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
