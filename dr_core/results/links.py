"""A page's settings as the parameters of a URL, in a versioned form."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from dr_core.choices import Parameter, choose, format_value, parse_bool
from dr_core.datasets.builtin import DATASETS, NEWSGROUPS
from dr_core.datasets.dataset import MIN_ROWS, Source
from dr_core.errors import DrCoreError, unknown
from dr_core.measures.table import MEASURES
from dr_core.options import OFFICIAL, Option, format_dims, read_dims
from dr_core.reducers.table import REDUCERS
from dr_core.results.comparison import Comparison
from dr_core.results.migrations import LINK_VERSION, upgrade_link, upgrade_ranking_link
from dr_core.results.settings import (
    Settings,
    changed_values,
    comparison_options,
    names_new_rows,
    ranking_options,
    ranking_sources,
)
from dr_core.stats import ALTERNATIVES, DEFAULT_MARGIN
from dr_core.stats.signed_rank import check_settings

_LIST_MARK = ";"
_LARGEST_IN_A_BROWSER = 2**53 - 1
# Mail programs, social networks and embedding pages append parameters that start like this.
_FOREIGN_PREFIXES = ("utm_", "fbclid", "gclid", "embed")

_DATA_PARAMETERS = (
    Parameter(name="rows", default=0, help="", low=MIN_ROWS),
    Parameter(name="standardize", default=False, help=""),
    Parameter(name="strip", default=False, help=""),
)
_TEST_PARAMETERS = (
    Parameter(name="alternative", default="greater", help="", options=ALTERNATIVES),
    Parameter(name="alpha", default=0.05, help="", low=0, high=1),
    Parameter(name="margin", default=DEFAULT_MARGIN, help="", low=0, high=1),
)
_COMPARISON_KEYS = (
    *("v", "data", "groups", "a", "b", "measure", "dims"),
    *(parameter.name for parameter in _DATA_PARAMETERS + _TEST_PARAMETERS),
)
_RANKING_KEYS = ("v", "data", "reducers", "measure", "dims", "alpha", "margin", "rows", "full_width")
# These options are written even at their defaults. Any other is written only if it was changed.
_ALWAYS_IN_COMPARISONS = ("seed", "score_rows", "baselines", "robustness")
_ALWAYS_IN_RANKINGS = ("seed",)


def is_link(query: Mapping[str, str]) -> bool:
    """Whether the query holds any setting. Parameters that another program appended do not count."""
    return not {*_COMPARISON_KEYS, *_RANKING_KEYS, *comparison_options()}.isdisjoint(query)


def link_to(result: Comparison) -> dict[str, str]:
    """The link to a comparison. A link gives the exact test, so a result by the normal formula has none."""
    return write_comparison_link(Settings.of(result)) if result.method == "exact" else {}


def write_comparison_link(settings: Settings) -> dict[str, str]:
    """The link's parameters, or none if the settings need something that a link cannot carry, such as an upload."""
    (source,), (a, b) = settings.sources, settings.reducers
    if not source.builtin:
        return {}
    values = {
        "data": source.key,
        **source.options,
        "a": a,
        "b": b,
        "measure": settings.measures[0],
        "dims": format_dims(settings.dims or ()),
        **_write_options(settings, comparison_options(), _ALWAYS_IN_COMPARISONS),
        **{parameter.name: getattr(settings, parameter.name) for parameter in _TEST_PARAMETERS},
    }
    return _query_if_readable(values, read_comparison_link)


def read_comparison_link(query: Mapping[str, str]) -> Settings:
    query, options = upgrade_link(query), comparison_options()
    _check_keys(query, [*_COMPARISON_KEYS, *options], required=("data", "a", "b", "measure", "dims"))
    settings = Settings(
        sources=(_read_source(query),),
        reducers=tuple(choose(REDUCERS, "reducer", query[side]).text for side in "ab"),
        measures=(choose(MEASURES, "measure", query["measure"]).text,),
        dims=read_dims(query["dims"]),
        options=_read_options(query, options),
        **_read_parameters(query, _TEST_PARAMETERS),
    )
    check_settings(settings.alternative, settings.alpha)
    return settings


def write_ranking_link(settings: Settings) -> dict[str, str]:
    """The link's parameters, or none unless every data set is built in and has no option but one shared row limit."""
    keys = [source.key for source in settings.sources]
    if settings.sources != ranking_sources(keys, settings.rows):
        return {}
    values = {
        "data": keys,
        "reducers": settings.reducers,
        "measure": settings.measures,
        "dims": format_dims(settings.dims or ()),
        "alpha": settings.alpha,
        "margin": settings.margin,
        **_write_options(settings, ranking_options(), _ALWAYS_IN_RANKINGS),
    }
    if settings.full_width and not settings.dims:
        values["full_width"] = True
    if settings.rows:
        values["rows"] = settings.rows
    return _query_if_readable(values, read_ranking_link)


def read_ranking_link(query: Mapping[str, str]) -> Settings:
    query, options = upgrade_ranking_link(query), ranking_options()
    _check_keys(query, [*_RANKING_KEYS, *options], required=("data", "reducers", "measure"))
    rows = _read_parameters(query, _DATA_PARAMETERS).get("rows")
    settings = Settings(
        sources=ranking_sources(_read_names(query["data"], "data set", list(DATASETS)), rows),
        reducers=tuple(choose(REDUCERS, "reducer", text).text for text in query["reducers"].split(_LIST_MARK)),
        measures=tuple(choose(MEASURES, "measure", text).text for text in query["measure"].split(_LIST_MARK)),
        dims=read_dims(query["dims"]) if query.get("dims") else None,
        full_width=parse_bool(query.get("full_width", "false"), "full_width of the link"),
        options=_read_options(query, options),
        **_read_parameters(query, _TEST_PARAMETERS),
    )
    check_settings("two-sided", settings.alpha)
    return settings


def _write_options(settings: Settings, options: Mapping[str, Option], always: Collection[str]) -> dict[str, str]:
    return {
        name: option.format(settings.options.get(name, option.default))
        for name, option in options.items()
        if name in settings.options or name in always
    }


def _read_options(query: Mapping[str, str], options: Mapping[str, Option]) -> dict[str, Any]:
    values = {name: option.parse(query[name].strip()) for name, option in options.items() if name in query}
    if names_new_rows(values.get("holdout")):
        raise DrCoreError(f'A link cannot carry new rows. Its holdout must be a share, such as 0.25, or "{OFFICIAL}".')
    for name, value in values.items():
        if isinstance(value, int) and value > _LARGEST_IN_A_BROWSER:
            raise DrCoreError(f"{name} of the link must be at most {_LARGEST_IN_A_BROWSER:,}, not {value}.")
    return changed_values(values, options)


def _read_parameters(query: Mapping[str, str], parameters: Sequence[Parameter]) -> dict[str, Any]:
    return {
        parameter.name: parameter.read(query[parameter.name], "the link")
        for parameter in parameters
        if parameter.name in query
    }


def _read_source(query: Mapping[str, str]) -> Source:
    key = query["data"]
    if key not in DATASETS:
        raise unknown("data set", key, DATASETS)
    defaults = {"standardize": DATASETS[key].standardize, "strip": False}
    given = _read_parameters(query, _DATA_PARAMETERS)
    options = {name: value for name, value in given.items() if value != defaults.get(name)}
    if "groups" in query:
        options["groups"] = _read_names(query["groups"], "newsgroup", NEWSGROUPS)
    return Source(key, options)


def _read_names(listed: str, kind: str, known: Sequence[str]) -> list[str]:
    names = listed.split(_LIST_MARK)
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
    return names


def _check_keys(query: Mapping[str, str], allowed: Sequence[str], required: Sequence[str]) -> None:
    if query.get("v") != str(LINK_VERSION):
        raise DrCoreError(f"The link has version {query.get('v', 'none')}, and this app reads up to {LINK_VERSION}.")
    for name in query:
        if name not in allowed and not name.startswith(_FOREIGN_PREFIXES):
            raise unknown("link setting", name, allowed)
    if absent := [name for name in required if name not in query]:
        raise DrCoreError(f"The link lacks {', '.join(absent)}. It may have been cut short, so ask for it again.")


def _query_if_readable(values: Mapping[str, Any], read: Callable[[Mapping[str, str]], Settings]) -> dict[str, str]:
    query = {"v": str(LINK_VERSION)} | {
        name: _LIST_MARK.join(map(str, value)) if isinstance(value, list | tuple) else format_value(value)
        for name, value in values.items()
    }
    try:
        read(query)
    except DrCoreError:
        return {}
    return query
