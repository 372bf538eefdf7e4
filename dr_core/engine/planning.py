"""Making a plan, and checking all of it against the data before anything is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dr_core.choices import Choice, choose
from dr_core.datasets.dataset import Dataset
from dr_core.engine import checks
from dr_core.engine.checks import check_groups_can_be_parted, check_no_shared_groups
from dr_core.engine.confirming import with_halves
from dr_core.engine.dataset_cache import DatasetCache
from dr_core.engine.holdout import check_new_rows, official_rows
from dr_core.engine.plan import ALL_ROWS, Plan, SplitKey, SplitSize
from dr_core.engine.splits import actual_size
from dr_core.engine.tuning import asks_for_tuning, candidates_for
from dr_core.errors import DrCoreError, explained, format_list
from dr_core.measures.euclidean import zero_rows
from dr_core.measures.measure import LabelUse, Measure, measures_in
from dr_core.measures.table import MEASURES
from dr_core.notes import Note
from dr_core.options import OFFICIAL, describe_dims
from dr_core.reducers.reducer import Reducer, check_reducer, suited_to, why_no_new_rows
from dr_core.reducers.table import REDUCERS
from dr_core.request import Request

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
