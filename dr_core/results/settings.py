"""Everything that a viewer chooses on Compare or on Rank, as one plain value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dr_core.datasets.dataset import Source
from dr_core.options import OFFICIAL, Option
from dr_core.request import OPTIONS, Request
from dr_core.results.comparison import Comparison
from dr_core.results.ranking import Ranking
from dr_core.stats import DEFAULT_MARGIN

UPLOAD = Source("file", builtin=False)


def comparison_options() -> dict[str, Option]:
    """The options that the Compare page offers and that its links carry."""
    return {name: option for name, option in OPTIONS.items() if option.in_links}


def ranking_options() -> dict[str, Option]:
    """The options that the Rank page offers and that its links carry."""
    return {name: option for name, option in comparison_options().items() if option.in_rankings}


def names_new_rows(holdout: float | str | None) -> bool:
    """Whether a request's ``holdout`` stands for rows that the user gave, which no link or saved result holds."""
    return isinstance(holdout, str) and holdout != OFFICIAL


def changed_values(values: Mapping[str, Any], options: Mapping[str, Option]) -> dict[str, Any]:
    """The values that belong to these options and differ from their defaults."""
    return {name: value for name, value in values.items() if name in options and value != options[name].default}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a page's form holds and its link carries. A comparison has one source and two reducers."""

    sources: tuple[Source, ...]
    reducers: tuple[str, ...]
    measures: tuple[str, ...]
    dims: tuple[int, ...] | None  # None gives each data set of a ranking its usual range
    full_width: bool = False  # those ranges may include the data's full width, as in links of version 1
    options: dict[str, Any] = field(default_factory=dict)  # only those that differ from their defaults
    alpha: float = 0.05
    alternative: str = "greater"  # a ranking does not use it
    margin: float = DEFAULT_MARGIN

    @classmethod
    def of(cls, result: Comparison | Ranking) -> "Settings":
        """The settings that would give this result again."""
        if isinstance(result, Comparison):
            all_curves, options = [result.curves], comparison_options()
            test: dict[str, Any] = {"alternative": result.alternative}
        else:
            all_curves, options, test = list(result.curves), ranking_options(), {}
        request = all_curves[0].request
        return cls(
            sources=tuple(curves.data.source or UPLOAD for curves in all_curves),
            reducers=request.reducers,
            measures=request.measures,
            dims=request.dims if all(curves.dims == request.dims for curves in all_curves) else None,
            options=changed_values(request.changed_options, options),
            alpha=result.alpha,
            margin=result.margin,
            **test,
        )

    @property
    def request(self) -> Request:
        """The request of a comparison, which always names its dimensions."""
        return Request(self.reducers, self.measures, self.dims or (), **self.options)

    @property
    def rows(self) -> int | None:
        """The row limit of a ranking, which applies to all of its built-in data sets."""
        return next((source.options.get("rows") for source in self.sources if source.builtin), None)


def ranking_sources(keys: list[str], rows: int | None) -> tuple[Source, ...]:
    """The data sets with these keys. An upload gets its row limit when it is read."""
    return tuple(UPLOAD if key == UPLOAD.key else Source(key, {"rows": rows} if rows else {}) for key in keys)
