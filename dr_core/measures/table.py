"""Every measure in menu order, the mean of several, and a user's own function as a measure."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dr_core.choices import Choice, Parameter, choose
from dr_core.errors import DrCoreError, UndefinedScoreError
from dr_core.measures import growth
from dr_core.measures.classes import CLASS_MEASURES
from dr_core.measures.clusters import CLUSTER_MEASURES
from dr_core.measures.distances import DISTANCE_MEASURES
from dr_core.measures.measure import K, LabelUse, Measure, Pair, Score, Settings, as_is, evaluate
from dr_core.measures.neighbourhoods import CORANKING_MEASURES, NEIGHBOURHOOD_MEASURES
from dr_core.measures.shapes import GEODESIC_MEASURES, PATCH_MEASURES

COMMON_MEASURES = (
    "trustworthiness",
    "continuity",
    "recall",
    "auc_r_nx",
    "stress_scale_optimal",
    "spearman_rho",
    "logistic_cv",
    "logistic_train",
    "knn_error",
    "mean",
)
_SAME_QUANTITY = {"lcmc": "q_nx", "r_nx": "q_nx", "recall": "q_nx"}


def _members(settings: Settings) -> tuple[Choice[Measure], ...]:
    keys = settings["of"].replace("+", " ").split()
    if any(":" in key for key in keys):
        raise DrCoreError("The members of a mean share its k and take no other setting. Write mean:of=a+b,k=5.")
    members = [choose(AVERAGEABLE, "measure for a mean", key) for key in keys]
    quantities = [_SAME_QUANTITY.get(key, key) for key in keys]
    if not keys or len(set(quantities)) < len(keys):
        raise DrCoreError(
            f"The mean of {settings['of']!r} must count each quantity once, and q_nx, r_nx, lcmc and recall are the "
            "same. Write, for example, mean:of=trustworthiness+spearman_rho."
        )
    return tuple(
        choose(AVERAGEABLE, "measure", member.text, {"k": settings["k"]}) if "k" in member.settings else member
        for member in members
    )


def _mean(pair: Pair, **settings: object) -> Score:
    return as_is(float(np.mean([evaluate(member, pair).value for member in _members(settings)])))


_MEAN = Measure(
    key="mean",
    label="Mean of measures",
    group="Combined",
    summary="This is the mean score of several measures, with equal weights.",
    citation="Gracia et al. 2014",
    compute=_mean,
    growth=growth.all_ranks,
    parameters=(
        Parameter(
            name="of",
            default="stress_scale_optimal+spearman_rho+trust_continuity+auc_r_nx+procrustes_conformal",
            help="The measures, joined by +.",
        ),
        replace(K, help="Size of each point's neighbourhood, for every member that has a k."),
    ),
    our_reading=True,
    members=_members,
)

_ALL = (
    *NEIGHBOURHOOD_MEASURES,
    *CORANKING_MEASURES,
    *PATCH_MEASURES,
    *DISTANCE_MEASURES,
    *GEODESIC_MEASURES,
    *CLASS_MEASURES,
    *CLUSTER_MEASURES,
    _MEAN,
)
_BY_KEY = {entry.key: entry for entry in _ALL}
MEASURES = {key: _BY_KEY[key] for key in (*COMMON_MEASURES, *_BY_KEY)}
AVERAGEABLE = {key: entry for key, entry in MEASURES.items() if not entry.diagnostic and not entry.members}


def measure_from(function: Callable[..., Any]) -> Measure:
    """Wrap ``function(X, Y)`` or ``function(X, Y, labels)``, which returns a score from 0 (worst) to 1 (best).

    A function with a parameter named ``metric`` can use cosine, and is then called with ``metric="cosine"``.
    """
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    try:
        signature = inspect.signature(function)
    except ValueError as error:
        raise DrCoreError(f"{name} cannot be called with these settings. Check their names.") from error
    parameters = signature.parameters
    required = [
        parameter
        for parameter in parameters.values()
        if parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    needs_metric = "metric" in parameters and parameters["metric"].default is inspect.Parameter.empty
    required = [parameter for parameter in required if parameter.name != "metric"]
    label_name = required[2].name if len(required) > 2 else "labels" if "labels" in parameters else None
    keywords = [*([label_name] if label_name else []), *(["metric"] if needs_metric else [])]
    try:
        signature.bind("X", "Y", **dict.fromkeys(keywords))
    except TypeError as error:
        raise DrCoreError(
            f"{name}{signature} is not a measure. Give a function of (X, Y) or (X, Y, labels)."
        ) from error
    return Measure(
        key=f"{name}()",
        label=name,
        group="Yours",
        compute=partial(_call, function, label_name, needs_metric),
        growth=growth.neighbour_lists,
        labels=LabelUse.ALL_AT_ONCE if label_name else LabelUse.NONE,
        subsampled=False,
        can_use_cosine="metric" in parameters,
        user_supplied=True,
    )


def takes_metric(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind_partial(metric="cosine")
    except (TypeError, ValueError):
        return False
    return True


def _call(function: Callable[..., Any], label_name: str | None, needs_metric: bool, pair: Pair) -> Score:
    labels = {label_name: pair.given_labels.copy()} if label_name else {}
    # The function's own default stands unless cosine was asked for.
    metric = {"metric": pair.original.metric} if needs_metric or pair.original.metric == "cosine" else {}
    found = function(pair.original.given, pair.embedded.given.copy(), **labels, **metric)
    if isinstance(found, Score):
        return found
    try:
        value = float(found)
    except (TypeError, ValueError) as error:
        raise UndefinedScoreError(f"The function gave a {type(found).__name__}. Return one number.") from error
    if not -1e-9 <= value <= 1 + 1e-9:
        raise UndefinedScoreError(f"The function gave {value:g}. Map it to a score from 0 to 1, with 1 best.")
    return as_is(value)
