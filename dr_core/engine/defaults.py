"""What a request gets when it names no measure, no metric or no dimensions."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.extmath import row_norms

from dr_core.choices import Choice
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.datasets.embeddings import NESTED
from dr_core.engine.plan import DatasetCache
from dr_core.errors import DrCoreError
from dr_core.measures.measure import Measure, measures_in
from dr_core.notes import Note
from dr_core.options import STORED, describe_dims, read_dims
from dr_core.reducers.reducer import Reducer

# Nested embeddings that share more dimensions than this get the usual range.
_MOST_SHARED_DIMS = 50
_LEAST_VECTOR_WIDTH = 8
_LENGTH_TOLERANCE = 0.01  # allows for half precision, and for a file with few decimals
_VECTOR_DIMS = 18  # about how many dimensions the range of vectors has
_LARGEST_SPARSE_DIM = 500
_LARGEST_PICTURE = 3


def has_unit_rows(data: Dataset) -> bool:
    """Rows of length 1, such as sentence vectors, are made to be searched by their direction."""
    if (data.n_features or 0) < _LEAST_VECTOR_WIDTH:
        return False
    return DatasetCache.of(data).shared("unit rows", lambda: np.allclose(row_norms(data.X), 1, 0, _LENGTH_TOLERANCE))


def default_measure(data: Dataset) -> str:
    if data.kind == "text" and data.labels is not None:
        return "logistic_cv"
    return "recall" if has_unit_rows(data) else "trustworthiness"


def default_metric(data: Dataset, measures: Sequence[Choice[Measure]], dims: Sequence[int]) -> str:
    """A picture is read by distance on the page, so it keeps the Euclidean metric whatever the data."""
    comparing = [measure for measure in measures_in(measures) if measure.compares_rows]
    can_use_cosine = comparing and all(measure.can_use_cosine and not measure.user_supplied for measure in comparing)
    return "cosine" if can_use_cosine and max(dims) > _LARGEST_PICTURE and has_unit_rows(data) else "euclidean"


def largest_dim(data: Dataset, reducers: Sequence[Choice[Reducer]]) -> int:
    shape = DatasetCache.of(data).shape
    return max(1, min(choice.entry.max_dim(shape, choice.settings).largest for choice in reducers))


def default_dims(data: Dataset, reducers: Sequence[Choice[Reducer]], full_width: bool = False) -> tuple[int, ...]:
    """The range stops short of the data's full width, where nothing is reduced, unless ``full_width`` is set."""
    fixed = [choice.entry for choice in reducers if choice.entry.fixed_dims]
    if not all(reducer.nested for reducer in fixed):
        return _shared_dims(fixed)
    largest = largest_dim(data, reducers)
    if not full_width:
        shape = DatasetCache.of(data).shape
        largest = max(1, min(largest, shape.n_features - 1, shape.n_rows - 2))
    if len(fixed) == len(reducers) and largest <= _MOST_SHARED_DIMS:
        return tuple(dim for dim in _shared_dims(fixed) if dim <= largest)
    dims = _usual_dims(data)
    if dims[-1] <= largest:
        return dims
    return tuple(range(1 if largest < 7 else 2, largest + 1, 1 + largest // 16))


def _usual_dims(data: Dataset) -> tuple[int, ...]:
    if (source := history_of(data).source) and source.builtin:
        return read_dims(DATASETS[source.key].dims)
    if not has_unit_rows(data):
        return read_dims("10:100:10" if data.kind == "text" else "2:20:2")
    shape = DatasetCache.of(data).shape
    largest = 3 * shape.n_features // 4
    largest = min(largest, _LARGEST_SPARSE_DIM) if shape.is_sparse else largest
    step = max(2, largest // _VECTOR_DIMS)
    return tuple(reversed(range(largest, step - 1, -step)))


def cut_range_notes(data: Dataset, reducers: Sequence[Choice[Reducer]]) -> tuple[Note, ...]:
    """A note if some reducers end the default range sooner than the others would have."""
    ends = [default_dims(data, [choice])[-1] for choice in reducers]
    if min(ends) == max(ends) or any(choice.entry.fixed_dims for choice in reducers):
        return ()
    names = dict.fromkeys(choice.entry.label for choice, end in zip(reducers, ends, strict=True) if end == min(ends))
    text = f"The range ends at d = {min(ends)} because of {' and '.join(names)}, and would reach {max(ends)} otherwise."
    return (Note("range", text, "dims"),)


def _shared_dims(fixed: Sequence[Reducer]) -> tuple[int, ...]:
    if shared := set.intersection(*(set(reducer.fixed_dims) for reducer in fixed)):
        return tuple(sorted(shared))
    held = ", and ".join(f"{reducer.label} has {describe_dims(reducer.fixed_dims)}" for reducer in fixed)
    widest = max((reducer for reducer in fixed if not reducer.nested), key=lambda reducer: reducer.fixed_dims[-1])
    fix = _how_to_nest(widest) if len(widest.fixed_dims) == 1 else "Give embeddings of the same width."
    raise DrCoreError(f"The embeddings have no dimension in common: {held}. {fix}")


def check_widths(reducers: Sequence[Choice[Reducer]], dims: Sequence[int]) -> None:
    """Refuses to cut a wide embedding short unless it was declared nested, and says how to declare it."""
    for reducer in (choice.entry for choice in reducers):
        if len(reducer.fixed_dims) == 1 and (narrower := [dim for dim in dims if dim < reducer.fixed_dims[0]]):
            raise DrCoreError(
                f"{reducer.label} has no embedding at {describe_dims(narrower)}: it has {reducer.fixed_dims[0]} "
                f"columns. {_how_to_nest(reducer)}"
            )


def _how_to_nest(reducer: Reducer) -> str:
    name = reducer.key.removeprefix("file:")
    how = (
        f"write {name}{NESTED}"
        if name.startswith(STORED)
        else f"add {NESTED} to its path in a command, or use dr_core.Embedding(values, nested=True) in Python"
    )
    return (
        f"If the first columns of {reducer.label} are an embedding too, as principal components are, declare it "
        f"nested: {how}."
    )
