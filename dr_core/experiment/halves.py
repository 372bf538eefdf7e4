"""The halves on which a confirmation is fitted, and what fits in them."""

import numpy as np

from dr_core.datasets.dataset import Dataset, subset
from dr_core.experiment.workspace import Prepared, derive_seed
from dr_core.reducers.inputs import Shape
from dr_core.stats.confirmation import MIN_ROWS, split_in_half


def half_of(data: Dataset, seed: int, part: int) -> Dataset:
    """Half ``part % 2`` of split ``part // 2``: a new data set, which shares nothing fitted with the other."""
    prepared = Prepared.of(data)
    in_first = split_in_half(prepared.groups, prepared.labels, derive_seed(seed, "split", part // 2))
    return subset(data, np.flatnonzero(in_first != bool(part % 2)))


def half_shape(shape: Shape) -> Shape:
    return shape.with_rows(shape.n_rows // 2)


def why_too_small(data: Dataset) -> str | None:
    distinct = Prepared.of(data).n_distinct_rows
    if distinct >= MIN_ROWS:
        return None
    return f"There is no confirmation: it needs at least {MIN_ROWS} distinct rows, and the data has {distinct}."
