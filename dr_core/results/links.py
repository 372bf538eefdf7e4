"""The settings of a comparison or a ranking, and their versioned form as the parameters of a URL."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from dr_core.choices import Parameter, choose, format_value
from dr_core.datasets.builtin import DATASETS, NEWSGROUPS
from dr_core.datasets.dataset import MIN_ROWS, Source
from dr_core.errors import DrCoreError, unknown
from dr_core.measures.table import MEASURES
from dr_core.options import OFFICIAL, Option, format_dims, read_dims
from dr_core.reducers.table import REDUCERS
from dr_core.request import OPTIONS
from dr_core.results.comparison import Comparison
from dr_core.results.curves import DataSummary
from dr_core.results.migrations import LINK_VERSION, upgrade_link, upgrade_ranking_link
from dr_core.results.ranking import Ranking
from dr_core.stats import ALTERNATIVES, DEFAULT_MARGIN
from dr_core.stats.signed_rank import check_settings

LARGEST_IN_A_BROWSER = 2**53 - 1
_LIST_MARK = ";"
# Mail programs, social networks and embedding pages append parameters that start like this.
_FOREIGN_PREFIXES = ("utm_", "fbclid", "gclid", "embed")
_DATA_PARAMETERS = (
    Parameter(name="rows", default=0, help="", low=MIN_ROWS),
    Parameter(name="standardize", default=False, help=""),
    Parameter(name="strip", default=False, help=""),
)
_PARAMETERS = (
    Parameter(name="alternative", default="greater", help="", options=ALTERNATIVES),
    Parameter(name="alpha", default=0.05, help="", low=0, high=1),
    Parameter(name="margin", default=DEFAULT_MARGIN, help="", low=0, high=1),
    Parameter(name="full_width", default=False, help=""),
)
_SHARED_KEYS = ("v", "data", "rows", "standardize", "strip", "groups", "measure", "dims", "alpha", "margin")
_COMPARISON_KEYS, _RANKING_KEYS = ("a", "b", "alternative"), ("reducers", "full_width")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a page's form holds and its link carries. A comparison has one source and two reducers."""

    sources: tuple[Source, ...]
    reducers: tuple[str, ...]
    measures: tuple[str, ...]
    dims: tuple[int, ...] | None  # None gives each data set of a ranking its usual range
    is_ranking: bool = False
    full_width: bool = False  # those ranges may include the data's full width, as in links of version 1
    options: dict[str, Any] = field(default_factory=dict)  # only those that differ from their defaults
    embeddings: dict[str, dict[str, Any]] = field(default_factory=dict)  # how each one made elsewhere is read
    alpha: float = 0.05
    alternative: str = "greater"  # a ranking does not use it
    margin: float = DEFAULT_MARGIN

    @classmethod
    def of(cls, result: Comparison | Ranking) -> "Settings":
        """The settings that would give this result again."""
        is_ranking = isinstance(result, Ranking)
        all_curves = result.curves if isinstance(result, Ranking) else (result.curves,)
        first, request = all_curves[0], all_curves[0].request
        sources = tuple(_source_of(curves.data) for curves in all_curves)
        options = changed_values(request.changed_options, page_options(is_ranking))
        if not all(source.builtin for source in sources):
            options["metric"] = request.metric  # the default could be another one for this data
        reading = first.embedding_options or ({},) * len(request.reducers)
        return cls(
            sources=sources,
            reducers=request.reducers,
            measures=request.measures,
            dims=request.dims if all(curves.dims == request.dims for curves in all_curves) else None,
            is_ranking=is_ranking,
            options=options,
            embeddings={
                text: reading[side] | {"nested": first.nested[side]}
                for side, text in enumerate(request.reducers)
                if first.is_fixed(side)
            },
            alpha=result.alpha,
            alternative=getattr(result, "alternative", "greater"),
            margin=result.margin,
        )


def _source_of(data: DataSummary) -> Source:
    """Data that was given in Python has no source, so it is described as a file that would be read alike."""
    steps = {"standardize": data.is_standardized, "normalize": data.is_normalized}
    return data.source or Source(data.name, steps | (data.options_in_memory or {}), builtin=False)


def page_options(is_ranking: bool) -> dict[str, Option]:
    """The options that a page offers and that its links carry."""
    return {name: each for name, each in OPTIONS.items() if each.in_links and (each.in_rankings or not is_ranking)}


def changed_values(values: Mapping[str, Any], options: Mapping[str, Option]) -> dict[str, Any]:
    """The values that belong to these options and differ from their defaults."""
    return {name: value for name, value in values.items() if name in options and value != options[name].default}


def names_new_rows(holdout: float | str | None) -> bool:
    """Whether a request's ``holdout`` stands for rows that the user gave, which no link or saved result holds."""
    return isinstance(holdout, str) and holdout != OFFICIAL


def is_link(query: Mapping[str, str]) -> bool:
    """Whether the query holds any setting. Parameters that another program appended do not count."""
    return not {*_SHARED_KEYS, *_COMPARISON_KEYS, *_RANKING_KEYS, *page_options(False)}.isdisjoint(query)


def link_to(result: Comparison) -> dict[str, str]:
    """The link to a comparison. A link gives the exact test, so a result by the normal formula has none."""
    return write_link(Settings.of(result)) if result.method == "exact" else {}


def write_link(settings: Settings) -> dict[str, str]:
    """The link's parameters, or none if the settings need something that a link cannot carry, such as an upload."""
    sources, options = settings.sources, page_options(settings.is_ranking)
    if not all(source.builtin and source.options == sources[0].options for source in sources):
        return {}
    values: dict[str, Any] = {"v": LINK_VERSION, "data": [source.key for source in sources], **sources[0].options}
    if settings.is_ranking:
        values |= {"reducers": settings.reducers, "measure": settings.measures}
    else:
        a, b = settings.reducers
        values |= {"a": a, "b": b, "measure": settings.measures[0], "alternative": settings.alternative}
    values |= {"dims": format_dims(settings.dims or ()), "alpha": settings.alpha, "margin": settings.margin}
    if settings.full_width and not settings.dims:
        values["full_width"] = True
    values |= {name: options[name].format(value) for name, value in ({"seed": 0} | settings.options).items()}
    query = as_query(values)
    try:
        read_link(query, settings.is_ranking)
    except DrCoreError:
        return {}
    return query


def as_query(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: _LIST_MARK.join(map(str, value)) if isinstance(value, list | tuple) else format_value(value)
        for name, value in values.items()
    }


def read_link(query: Mapping[str, str], is_ranking: bool = False) -> Settings:
    options = page_options(is_ranking)
    if is_ranking:
        query = upgrade_ranking_link(query)
        _check_keys(query, [*_SHARED_KEYS, *_RANKING_KEYS, *options], ("data", "reducers", "measure"))
        data, reducers, measures = (query[name].split(_LIST_MARK) for name in ("data", "reducers", "measure"))
    else:
        query = upgrade_link(query)
        _check_keys(query, [*_SHARED_KEYS, *_COMPARISON_KEYS, *options], ("data", "a", "b", "measure", "dims"))
        data, reducers, measures = [query["data"]], [query["a"], query["b"]], [query["measure"]]
    settings = Settings(
        sources=tuple(read_source(key, query) for key in data),
        reducers=tuple(choose(REDUCERS, "reducer", text).text for text in reducers),
        measures=tuple(choose(MEASURES, "measure", text).text for text in measures),
        dims=None if is_ranking and not query.get("dims") else read_dims(query["dims"]),
        is_ranking=is_ranking,
        options=_read_options(query, options),
        **_read_parameters(query, _PARAMETERS),
    )
    check_settings("two-sided" if is_ranking else settings.alternative, settings.alpha)
    return settings


def _check_keys(query: Mapping[str, str], allowed: list[str], required: Collection[str]) -> None:
    if query.get("v") != str(LINK_VERSION):
        raise DrCoreError(f"The link has version {query.get('v', 'none')}, and this app reads up to {LINK_VERSION}.")
    for name in query:
        if name not in allowed and not name.startswith(_FOREIGN_PREFIXES):
            raise unknown("link setting", name, allowed)
    if absent := [name for name in required if name not in query]:
        raise DrCoreError(f"The link lacks {', '.join(absent)}. It may have been cut short, so ask for it again.")


def read_source(key: str, query: Mapping[str, str]) -> Source:
    if key not in DATASETS:
        raise unknown("data set", key, DATASETS)
    defaults = {"standardize": DATASETS[key].standardize, "strip": False}
    given = _read_parameters(query, _DATA_PARAMETERS)
    options = {name: value for name, value in given.items() if value != defaults.get(name)}
    if "groups" in query:
        options["groups"] = query["groups"].split(_LIST_MARK)
        if strangers := [name for name in options["groups"] if name not in NEWSGROUPS]:
            raise unknown("newsgroup", strangers[0], NEWSGROUPS)
    return Source(key, options)


def _read_options(query: Mapping[str, str], options: Mapping[str, Option]) -> dict[str, Any]:
    values = {name: option.parse(query[name].strip()) for name, option in options.items() if name in query}
    if names_new_rows(values.get("holdout")):
        raise DrCoreError(f'A link cannot carry new rows. Its holdout must be a share, such as 0.25, or "{OFFICIAL}".')
    for name, value in values.items():
        if isinstance(value, int) and value > LARGEST_IN_A_BROWSER:
            raise DrCoreError(f"{name} of the link must be at most {LARGEST_IN_A_BROWSER:,}, not {value}.")
    return changed_values(values, options)


def _read_parameters(query: Mapping[str, str], parameters: Collection[Parameter]) -> dict[str, Any]:
    return {each.name: each.read(query[each.name], "the link") for each in parameters if each.name in query}
