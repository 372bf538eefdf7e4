"""From a user's arguments to a plan, all of which is checked against the data before anything is computed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.choices import Choice, choose
from dr_core.datasets.dataset import Dataset, rehash
from dr_core.datasets.embeddings import (
    NESTED,
    Embedding,
    given_embeddings,
    read_embeddings,
    stored_embedding,
)
from dr_core.datasets.loading import load_dataset
from dr_core.datasets.options import EMBEDDING_OPTIONS, checked
from dr_core.datasets.readers.formats import existing_path, is_anndata
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.engine import checks
from dr_core.engine.checks import (
    check_groups_can_be_parted,
    check_new_rows,
    check_no_shared_groups,
    official_rows,
    read_holdout,
)
from dr_core.engine.confirming import with_halves
from dr_core.engine.defaults import (
    check_widths,
    cut_range_notes,
    default_dims,
    default_measure,
    default_metric,
    has_unit_rows,
)
from dr_core.engine.keys import EXTREME_DATA_REVISION
from dr_core.engine.plan import ALL_ROWS, DatasetCache, Plan, SplitKey, SplitSize
from dr_core.engine.splits import actual_size, make_split
from dr_core.engine.tasks import asks_for_tuning, candidates_for
from dr_core.errors import DrCoreError, explained, format_list
from dr_core.measures.euclidean import zero_rows
from dr_core.measures.measure import LabelUse, Measure, measures_in
from dr_core.measures.space import Space
from dr_core.measures.table import MEASURES, measure_from
from dr_core.notes import Note
from dr_core.options import OFFICIAL, STORED, describe_dims, read_dims
from dr_core.reducers.reducer import Reducer, check_reducer, suited_to, why_no_new_rows
from dr_core.reducers.supplied import reducer_from, reducer_from_embeddings
from dr_core.reducers.table import REDUCERS
from dr_core.request import Request
from dr_core.results.curves import numbered
from dr_core.stats.friedman import MAX_METHODS

# When tuning reads labels and the request holds nothing out, this share of the rows is set aside.
_SHARE_SET_ASIDE = 0.25
_MIN_ROWS_IN_A_SHARE = 10
_OTHERS = (
    "trustworthiness:k=5",
    "trustworthiness",
    "trustworthiness:k=30",
    "continuity",
    "stress_scale_optimal",
    "knn_error",
)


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


def make_plan(
    data: Dataset,
    request: Request,
    supplied: Mapping[str, Choice[Any]] | None = None,
    new_rows: Dataset | None = None,
    has_default_dims: bool = False,
) -> Plan:
    """``supplied`` holds the caller's own reducers and measures, under their names in the request."""
    own = supplied or {}
    reducers = tuple(own.get(text) or choose(REDUCERS, "reducer", text) for text in request.reducers)
    measures = tuple(own.get(text) or choose(MEASURES, "measure", text) for text in request.measures)
    asked = _with_automatic_settings(Plan(data, request, reducers, measures, typed_reducers=request.reducers))
    for reducer in reducers:
        _check_fixed(reducer.entry, request)
    plan = checks.with_defaults_lowered(asked, asked.size_of(ALL_ROWS))
    checks.check_split(plan, plan.size_of(ALL_ROWS), request.dims[-1], with_measures=request.holdout is None)
    plan = _with_holdout(asked, new_rows)
    _check_metric(plan)
    is_tuned = asks_for_tuning(reducers, request.tune)
    plan = _with_rows_for_tuning(plan) if is_tuned else plan
    if plan.held_out_share or plan.tuning_share or (_predicts_labels(plan) and not plan.holds_out):
        check_groups_can_be_parted(data, _predicts_labels(plan))
    plan = _fitted_to_rows(plan, has_default_dims)
    plan = _with_candidates(plan) if is_tuned else plan
    plan = _with_lowered_defaults_named(plan, asked)
    plan = with_halves(plan) if request.confirm else plan
    if request.robustness:
        others = [other for other in other_measures(plan.measures) if _suits(plan, other)]
        plan = replace(plan, measures=(*plan.measures, *others))
    return plan


def _with_automatic_settings(plan: Plan) -> Plan:
    """They follow the whole data set, so every split uses the same values. The request then holds them."""
    reducers = tuple(suited_to(plan.shape, reducer) for reducer in plan.reducers)
    sides = zip(plan.request.reducers, plan.reducers, reducers, strict=True)
    texts = tuple(text if after is before else after.text for text, before, after in sides)
    return replace(plan, reducers=reducers, request=replace(plan.request, reducers=texts))


def _with_holdout(plan: Plan, new_rows: Dataset | None) -> Plan:
    holdout = plan.request.holdout
    if holdout is None:
        return plan
    for reducer in plan.reducers:
        if not reducer.entry.places_new_rows:
            raise DrCoreError(f"{why_no_new_rows(reducer.entry)} Or hold no rows out.")
    if isinstance(holdout, float):
        return replace(plan, held_out_share=holdout)
    new_rows = official_rows(plan.data) if holdout == OFFICIAL else new_rows
    if new_rows is None:
        raise DrCoreError("The new rows of this request are not here. Give them again, or hold out a share instead.")
    check_new_rows(new_rows, plan.data, _reads_labels(plan))
    check_no_shared_groups(new_rows, plan.data)
    return replace(plan, new_rows=new_rows)


def _with_rows_for_tuning(plan: Plan) -> Plan:
    if _reads_labels(plan) and not plan.holds_out:
        # The labels that a curve is scored on must have no part in choosing its settings.
        if all(reducer.entry.places_new_rows for reducer in plan.reducers):
            plan = replace(plan, held_out_share=_SHARE_SET_ASIDE)
        elif any(reducer.entry.fixed_dims for reducer in plan.reducers):
            raise DrCoreError(
                "Tuning by labels sets rows aside, and embeddings computed elsewhere cannot be fitted without them. "
                "Tune by a measure that reads no labels, such as trustworthiness."
            )
        else:
            plan = replace(plan, tuning_share=_SHARE_SET_ASIDE)
    return plan


def _with_candidates(plan: Plan) -> Plan:
    plan = replace(plan, candidates=tuple(candidates_for(plan, reducer) for reducer in plan.reducers))
    size = plan.size_of(ALL_ROWS)
    for reducer, candidates in zip(plan.reducers, plan.candidates, strict=True):
        for candidate in candidates if reducer.alternatives else ():
            with explained(f"One of the candidates, {candidate.text}, cannot run."):
                check_reducer(candidate, plan.data.X, size.fitted, plan.request.dims[-1])
    if checks.has_trials(plan):
        size = actual_size(plan, SplitKey(is_tuning=True))
        plan = checks.with_defaults_lowered(plan, size)
        checks.check_trials(plan, size)
    return plan


def _fitted_to_rows(plan: Plan, has_default_dims: bool) -> Plan:
    """Suits the defaults to the rows that are left once some are set aside, and checks the request on those."""
    size = actual_size(plan, ALL_ROWS)
    plan = checks.with_defaults_lowered(plan, size)
    if not (plan.holds_out or plan.tuning_share):
        return plan
    _check_share(plan, size)
    _check_held_out_groups(plan)
    if has_default_dims:
        largest = max(checks.largest_dim_at(plan, size), 1)
        dims = tuple(dim for dim in plan.request.dims if dim <= largest) or (largest,)
        plan = replace(plan, request=replace(plan.request, dims=dims))
    with explained(f"This run {checks.describe_size(size)}."):
        checks.check_split(plan, size, plan.request.dims[-1])
    return plan


def _check_share(plan: Plan, size: SplitSize) -> None:
    if plan.held_out_share and min(size.fitted.n_rows, size.n_held_out) < _MIN_ROWS_IN_A_SHARE:
        raise DrCoreError(
            f"Holding out a share of {plan.held_out_share:g} leaves {size.fitted.n_rows:,} rows to fit and "
            f"{size.n_held_out:,} to score, and each part needs at least {_MIN_ROWS_IN_A_SHARE}. Choose a share nearer "
            "to a half, or use more rows."
        )


def _check_held_out_groups(plan: Plan) -> None:
    measure = next((measure for measure in measures_in(plan.measures) if measure.needs_groups), None)
    if measure is None or plan.data.group_by is None or not plan.holds_out:
        return
    groups = plan.new_rows.group_by if plan.new_rows else plan.data.group_by[make_split(plan, ALL_ROWS).scored]
    if groups is None or len(pd.unique(groups)) < 2:
        raise DrCoreError(
            f"{measure.label} needs at least two groups among the held-out rows. Hold out more groups, or no rows."
        )


def _with_lowered_defaults_named(plan: Plan, asked: Plan) -> Plan:
    """The request then holds the values that are used, and a note says what they replace."""
    if not (lowered := checks.lowered_settings(asked, plan)):
        return plan
    request = replace(
        plan.request,
        reducers=tuple(choice.text for choice in plan.reducers),
        measures=tuple(choice.text for choice in plan.measures),
    )
    note = Note("method", f"There are few rows, so this run uses {' and '.join(lowered)}.")
    return replace(plan, request=request, notes=(note,))


def _suits(plan: Plan, measure: Choice[Measure]) -> bool:
    try:
        checks.check_measure_at(plan, measure, plan.size_of(ALL_ROWS))
        if measure.entry.judges_by_other_rows and plan.new_rows is None:
            check_groups_can_be_parted(plan.data, predicts_labels=True)
    except DrCoreError:
        return False
    lacks_labels = plan.new_rows is not None and plan.new_rows.labels is None
    has_metric = plan.metric_of(measure.entry) == plan.request.metric
    return has_metric and not (lacks_labels and measure.entry.labels is not LabelUse.NONE)


def _check_metric(plan: Plan) -> None:
    if plan.request.metric != "cosine":
        return
    measures = measures_in(plan.measures)
    # A classifier compares no rows, so it may stand beside a measure that does.
    unable = [measure for measure in measures if measure.compares_rows and not measure.can_use_cosine]
    if unable or not any(measure.can_use_cosine for measure in measures):
        measure = (unable or measures)[0]
        reason = "is defined by Euclidean distances" if measure.compares_rows else "compares no rows"
        if measure.user_supplied:
            reason = "takes no argument named metric"
        raise DrCoreError(
            f"{measure.label} {reason}, so it cannot use the cosine metric. Use the Euclidean metric, or a measure "
            "of neighbours such as recall, trustworthiness or knn_error."
        )
    original = DatasetCache.of(plan.data).features.original
    _check_no_zero_rows(original.values, "the data", plan.shape.is_text)
    if plan.new_rows is not None:
        _check_no_zero_rows(original.transform(plan.new_rows.X), "the new rows", plan.shape.is_text)


def _check_no_zero_rows(values: Any, where: str, is_text: bool) -> None:
    if len(rows := np.flatnonzero(zero_rows(values))):
        what = "hold no known word, so their vectors are zero" if is_text else "are zero vectors"
        raise DrCoreError(
            f"{len(rows):,} row(s) of {where} {what} (number {format_list((rows + 1).tolist())}). A zero vector has "
            "no direction, so its cosine is undefined. Remove those rows, or use the Euclidean metric."
        )


def _check_fixed(reducer: Reducer, request: Request) -> None:
    if reducer.fixed_dims and (absent := sorted(set(request.dims) - set(reducer.fixed_dims))):
        raise DrCoreError(
            f"{reducer.label} has no embedding at {describe_dims(absent)}. "
            f"Choose from {describe_dims(reducer.fixed_dims)}."
        )


def _reads_labels(plan: Plan) -> bool:
    return any(measure.labels is not LabelUse.NONE for measure in measures_in(plan.measures))


def _predicts_labels(plan: Plan) -> bool:
    return any(measure.judges_by_other_rows for measure in measures_in(plan.measures))


def other_measures(chosen: Sequence[Choice[Measure]]) -> tuple[Choice[Measure], ...]:
    """A few cheap measures, and the tested one at other k if it has a k."""
    tested = chosen[0]
    candidates = [choose(MEASURES, "measure", text) for text in _OTHERS]
    if "k" in tested.settings and not tested.entry.members:
        at_other_k = [Choice(tested.entry, tuple((dict(tested.given) | {"k": k}).items())) for k in (5, 12, 30)]
        candidates = at_other_k + [each for each in candidates if not each.changed]
    others = {choice.identity: choice for choice in candidates}
    return tuple(choice for identity, choice in others.items() if identity not in {each.identity for each in chosen})
