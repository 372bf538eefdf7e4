"""From the arguments that a user gives to plans."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dr_core.arrays import Array
from dr_core.choices import Choice, choose
from dr_core.datasets.dataset import Dataset, rehash
from dr_core.datasets.embeddings import (
    NESTED,
    STORED,
    Embedding,
    given_embeddings,
    read_embeddings,
    stored_embedding,
)
from dr_core.datasets.loading import load_dataset
from dr_core.datasets.options import EMBEDDING_OPTIONS, checked
from dr_core.datasets.readers.formats import existing_path, is_anndata
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.engine.defaults import (
    check_widths,
    cut_range_notes,
    default_dims,
    default_measure,
    default_metric,
    has_unit_rows,
)
from dr_core.engine.holdout import read_holdout
from dr_core.engine.keys import EXTREME_DATA_REVISION
from dr_core.engine.plan import ALL_ROWS, Plan
from dr_core.engine.planning import make_plan
from dr_core.errors import DrCoreError, explained
from dr_core.measures.measure import Measure
from dr_core.measures.space import Space
from dr_core.measures.table import MEASURES, measure_from
from dr_core.notes import Note
from dr_core.options import read_dims
from dr_core.reducers.reducer import Reducer
from dr_core.reducers.supplied import reducer_from, reducer_from_embeddings
from dr_core.reducers.table import REDUCERS
from dr_core.request import Request
from dr_core.results.curves import numbered
from dr_core.stats.friedman import MAX_METHODS


def ranking_plans(
    data: Any, reducers: Sequence[Any], measure: Any, dims: str | Iterable[int] | None, **options: Any
) -> list[Plan]:
    datasets = [as_dataset(source) for source in (data if isinstance(data, list | tuple) else [data])]
    if not isinstance(reducers, list | tuple) or not 3 <= len(reducers) <= MAX_METHODS:
        raise DrCoreError(f"Ranking takes a list of 3 to {MAX_METHODS} reducers. For two, use compare.")
    if not datasets or len({dataset.fingerprint for dataset in datasets}) < len(datasets):
        raise DrCoreError("Give at least one data set, and each of them once.")
    if len(datasets) > 1:
        options["confirm"] = False  # the other data sets are the new data
    if len(datasets) > 1 and not isinstance(options.get("holdout"), float | None):
        raise DrCoreError("New rows belong to one data set. With several, hold out a share of each, such as 0.25.")
    if measure is None:
        usual = {default_measure(dataset) for dataset in datasets}
        measure = usual.pop() if len(usual) == 1 else "trustworthiness"
    if options.get("metric") is None and not all(map(has_unit_rows, datasets)):
        options["metric"] = "euclidean"  # all data sets are scored alike
    same_dims, plans = None if dims is None else read_dims(dims), []
    for dataset in datasets:
        with explained(f"{dataset.name}:"):
            plans.append(plan_for(dataset, reducers, measure, same_dims, **options))
    if len({(plan.request.reducers, plan.request.measures) for plan in plans}) > 1:
        # A default follows the size of the data. All data sets are ranked under the same settings.
        smallest = min(plans, key=lambda plan: plan.size_of(ALL_ROWS).n_scored)
        return [_with_settings_of(smallest, plan) for plan in plans]
    return plans


def _with_settings_of(model: Plan, plan: Plan) -> Plan:
    request = replace(plan.request, reducers=model.request.reducers, measures=model.request.measures)
    choices: list[Choice[Any]] = [*plan.reducers, *plan.measures]
    supplied = {choice.text: choice for choice in choices if choice.entry.user_supplied}
    return replace(make_plan(plan.data, request, supplied), notes=plan.notes, typed_reducers=plan.typed_reducers)


def as_dataset(data: Any) -> Dataset:
    if isinstance(data, str | PathLike | pd.DataFrame) or is_anndata(data):
        return load_dataset(data)
    if not isinstance(data, Dataset):
        return Dataset(data)
    rehash(data)
    return data


def plan_for(
    data: Any,
    reducers: Sequence[Any],
    measure: Any,
    dims: str | Iterable[int] | None,
    metric: str | None = None,
    full_width: bool = False,
    **options: Any,
) -> Plan:
    dataset = as_dataset(data)
    chosen = _told_apart([as_reducer(reducer, dataset) for reducer in reducers])
    listed = (
        measure if isinstance(measure, list | tuple) else [default_measure(dataset) if measure is None else measure]
    )
    measures = _told_apart([as_measure(given, {}) for given in listed])
    if not measures or len({choice.identity for choice in measures}) < len(measures):
        raise DrCoreError("Give at least one measure, and each of them once.")
    holdout, new_rows = read_holdout(options.pop("holdout", None), dataset)
    used_dims = default_dims(dataset, chosen, full_width) if dims is None else read_dims(dims)
    request = Request(
        tuple(choice.text for choice in chosen),
        tuple(choice.text for choice in measures),
        used_dims,
        holdout=holdout,
        metric=default_metric(dataset, measures, used_dims) if metric is None else metric,
        **options,
    )
    check_widths(chosen, request.dims)
    everything: list[Choice[Any]] = [*chosen, *measures]
    supplied = {choice.text: choice for choice in everything if choice.entry.user_supplied}
    plan = make_plan(dataset, request, supplied, new_rows, has_default_dims=dims is None)
    return plan if dims is not None else replace(plan, notes=(*cut_range_notes(dataset, chosen), *plan.notes))


def as_reducer(given: Any, data: Dataset, limits: Limits | None = None, nested: bool = False) -> Choice[Reducer]:
    """A string is a key or an entry of the data, and never a path, so text from a viewer reads no file."""
    if isinstance(given, Choice):
        return given
    if isinstance(given, str) and not given.startswith(STORED):
        return choose(REDUCERS, "reducer", given)
    if not isinstance(given, Embedding | str | PathLike | Upload | Mapping | list | tuple) and not _is_array(given):
        return Choice(reducer_from(given))
    side = given if isinstance(given, Embedding) else Embedding(given)
    values, nested = side.values, nested or side.nested
    if isinstance(values, str) and values.endswith(NESTED):
        values, nested = values.removesuffix(NESTED), True
    name, embeddings, notes = _embeddings_in(values, side, data, limits or Limits())
    reducer = reducer_from_embeddings((side.name or name or "your embeddings").strip(), embeddings, notes, nested)
    options = checked({"id": side.id, "coordinates": side.coordinates or None}, EMBEDDING_OPTIONS, "An embedding")
    reducer = replace(reducer, embedding_options=options)
    if not all(Space(points).is_ordinary for points in embeddings.values()):
        reducer = replace(reducer, revision=reducer.revision + EXTREME_DATA_REVISION)
    return Choice(reducer)


def _is_array(given: Any) -> bool:
    return hasattr(given, "shape") and not hasattr(given, "get_params")


def _embeddings_in(
    given: Any, side: Embedding, data: Dataset, limits: Limits
) -> tuple[str | None, dict[int, Array], list[Note]]:
    """Their name if they bring one, the embeddings by their width, and notes on them."""
    if isinstance(given, str) and given.startswith(STORED):
        return given, *stored_embedding(given.removeprefix(STORED), data, limits)
    if isinstance(given, str | PathLike):
        given = existing_path(given)
    name, given = _split_name(given if isinstance(given, Mapping | list | tuple) else [given])
    if not isinstance(given, Mapping) and any(isinstance(item, str) for item in given):
        raise DrCoreError("Give the files of embeddings as pathlib.Path objects, not as strings.")
    if given and all(isinstance(item, Path | Upload) for item in given):
        if name is None and len(given) == 1:
            name = next(iter(given)).name
        return name, *read_embeddings(given, data, limits, side.id, side.coordinates)
    return name, *given_embeddings(given, data, limits, side.id, side.coordinates)


def _split_name(given: Any) -> tuple[str | None, Any]:
    """The name and the embeddings in ``{name: {dim: array}}``. Embeddings in any other form have no name."""
    if not isinstance(given, Mapping) or not any(isinstance(value, Mapping) for value in given.values()):
        return None, given
    name, embeddings = next(iter(given.items()))
    if len(given) > 1 or not isinstance(name, str) or not name.strip():
        raise DrCoreError('Give each reducer\'s embeddings under one name, as in {"my UMAP": {2: array, 3: array}}.')
    return name.strip(), embeddings


def as_measure(given: Any, settings: dict[str, Any]) -> Choice[Measure]:
    if isinstance(given, str):
        return choose(MEASURES, "measure", given, settings)
    if not callable(given):
        raise DrCoreError(
            f"{given!r} is not a measure. Give a key such as 'trustworthiness', or a function of X and Y."
        )
    return Choice(measure_from(partial(given, **settings)))


def _told_apart(choices: list[Choice[Any]]) -> list[Choice[Any]]:
    """Two of the user's own objects may share a name and differ in everything else."""
    keys = numbered([choice.entry.key for choice in choices])
    return [
        Choice(replace(choice.entry, key=key)) if choice.entry.user_supplied else choice
        for choice, key in zip(choices, keys, strict=True)
    ]
