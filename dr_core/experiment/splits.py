"""Which rows a fit learns from, and which rows it is scored on."""

from dataclasses import dataclass

import numpy as np

from dr_core.arrays import Array
from dr_core.datasets.dataset import Dataset, sample_rows
from dr_core.experiment.cells import NO_HALF, SplitKey
from dr_core.experiment.dataset_cache import DatasetCache
from dr_core.experiment.plan import MAX_TUNING_ROWS, VALIDATION_SHARE, Plan, SplitSize
from dr_core.seeds import derive_seed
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
