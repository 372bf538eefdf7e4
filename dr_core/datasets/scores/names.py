"""The names that give a row or a column of a score table its role, and the check of its numbers against its name."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from dr_core.errors import Question, quoted


def _phrases(patterns: str) -> re.Pattern[str]:
    """Whole words anywhere in a name, unless ^ or $ ties them to one end. An underscore stands for a space."""
    return re.compile(rf"\b(?:{'|'.join(patterns.split()).replace('_', ' ')})\b")


METHOD = _phrases(
    "(method|model|reducer|algorithm|classifier|system|technique|approach|estimator)s?(_name)?$ ^variable$"
)
UNIT = _phrases(
    "(^d|^k|dims?|dimensions?|dimensionality|components|data_?sets?|^data|tasks?|benchmark|corpus|subject|student"
    "|pair|unit|language|noise|size|level)(_name|_id)?$"
)
RUN = _phrases("(seeds?|runs?|folds?|split|iteration|rep|repeat|repetition|replicate|trial|random_state)(_id)?$")
INDEX = _phrases("^(id|index|unnamed_0)$")
SCORE = _phrases("^(score|value|quality|result)$")
KNOWN_METHOD = _phrases(r"k?pca umap t_?sne isomap lle mds lsa lda nmf ica svd svm knn \w*bert\w* ours baseline")
AVERAGE = _phrases("mean average avg totals? overall geomean")
SUMMARY = _phrases(f"{AVERAGE.pattern} ^(median|min|minimum|max|maximum|sum|best|worst|all)$")
DERIVED = _phrases(
    r"\w+_(sd|se|sem|ci)$ (std|stdev|stddev|stderr|variance|deviation)$ ^std (avg|average|mean)_rank(s|ing)?$ "
    "^(b_a|diff|difference|δ|improvement|p_?val(ue)?|w_t_l|(25|50|75)_percent)$"
)
AMOUNT = _phrases(
    "^(n|num|number|percent) ^(id|p|sd|se|sem|ci|gain|delta|(overall_)?rank(s|ing)?)$ (count|year|tokens|dims?"
    "|dimensions?|samples|instances|features|classes|epochs|wins|ties|losses|time|runtime|duration|seconds|latency"
    "|speed|size|length|params|parameters|memory|usage|flops|cost|perc|pct|percentage|ratio|fraction)$"
)
_DIMENSION = "(d|k|rank|(n_|num_)?(dims?|dimensions?|components)|dimensionality)"
_DIMENSION_COLUMN = _phrases(f"^{_DIMENSION}$ (dims?|dimensions?)$")
DIMENSION_VALUE = _phrases(rf"^{_DIMENSION}_?\d+$ ^\d+_?(d|dims?|dimensions?|components)$")
_OTHER_SCALE = 3  # the factor by which a line must lie outside all other numbers


def is_named(name: object, *kinds: re.Pattern[str]) -> bool:
    """Case and punctuation do not count, nor does a remark in brackets, as in ‘Average (56 tasks)’."""
    text = re.sub(r"(?<=.)[(\[].*", "", str(name)[:200]).replace("#", " number ").replace("%", " percent ")
    words = re.sub(r"[\W_]+", " ", text.casefold()).strip()
    return any(kind.search(words) for kind in kinds)


def any_named(labels: Iterable[object], *kinds: re.Pattern[str]) -> bool:
    return any(is_named(label, *kinds) for label in labels)


def are_dimensions(units: pd.Index) -> bool:
    """Their column is named like a dimension, or each is written like ‘d=2’. Joined keys count if one of them does."""
    is_heading = any_named(str(units.name).split(" / "), _DIMENSION_COLUMN)
    return is_heading or all(any_named(str(unit).split(" / "), DIMENSION_VALUE) for unit in units)


def doubt(name: str, why: str) -> Question:
    return Question(f"Does {quoted(name)} hold scores? {why}. Keep it, or leave it out.", keep=name, ignore=name)


def find_extras(lines: pd.DataFrame, keep: Collection[str], *, are_units: bool, are_columns: bool) -> dict[str, str]:
    """The lines whose name and numbers agree that they hold no scores, each with the reason. Doubts are asked about.

    A line is a row or a column of the file. Either way, it is a column of ``lines``.
    """
    only_means = all(is_named(name, DERIVED, AVERAGE) for name in lines)  # such as pca_mean and umap_mean
    named = [name for name in lines if is_named(name, DERIVED) or (is_named(name, SUMMARY, AMOUNT) and not only_means)]
    plain = lines.drop(columns=named)
    extras = {name: why for name in named if name not in keep and (why := _reason(lines[name], plain, are_units))}
    plain = lines.drop(columns=[name for name in named if name in extras or name in keep])
    # Extra columns may stand anywhere, but extra rows stand first or among the last.
    for name in [*plain.columns[: 100 if are_columns else 1], *plain.columns[-3:]]:
        if plain.shape[1] > 2 and name not in keep and not is_named(name, KNOWN_METHOD, DIMENSION_VALUE):
            line, others, before = plain[name], plain.drop(columns=name), plain.loc[:, :name].iloc[:, :-1]
            if _is_summary(line, others if before.empty else before, "mean"):
                raise doubt(name, "Its numbers are the mean of the others")
            # Errors differ in size from one data set to the next, so a unit stands out only among similar ones.
            is_comparable = not are_units or others.max(axis=None) <= 10 * others.min(axis=None)
            if is_comparable and _is_unlike(line, others):
                raise doubt(name, "Its numbers are unlike the others")
    return extras


def _reason(line: pd.Series, plain: pd.DataFrame, are_units: bool) -> str:
    if is_named(line.name, DERIVED):
        return "a spread, a difference or a rank"
    for statistic in ("mean", "median", "min", "max", "sum"):
        if is_named(line.name, SUMMARY) and _is_summary(line, plain, statistic):
            return f"the {statistic}"
    if are_units and is_named(line.name, AVERAGE):
        return "an average by its name"
    if is_named(line.name, AMOUNT) and not plain.empty and _is_unlike(line, plain):
        return "a count, a size, a rank or a time"
    if is_named(line.name, AVERAGE, AMOUNT):
        raise doubt(str(line.name), "It is named like an average, a count or a size, but its numbers do not show it")
    return ""  # a method may be called max or best


def _is_summary(line: pd.Series, others: pd.DataFrame, statistic: str) -> bool:
    """To within the rounding of both. Lines that are all but equal are each other's mean, and that says nothing."""
    rounding = 0.501 * (10.0 ** -max(decimals(line), 1) + 10.0 ** -decimals(others))
    do_differ = (others.max(axis=1) - others.min(axis=1)).max() > 2 * rounding
    return bool(do_differ and line.count() > 1 and (line - others.agg(statistic, axis=1)).abs().max() <= rounding)


def _is_unlike(line: pd.Series, others: pd.DataFrame) -> bool:
    """The numbers have another size, or they are rounder than the others and look like a count or a setting."""
    size, least, most = line.abs().median(), others.min(axis=None), others.abs().max(axis=None)
    is_far = size > _OTHER_SCALE * most or size < least / _OTHER_SCALE or most <= 1 < size
    is_setting = line.nunique() > 3 and (line.is_monotonic_increasing or line.is_monotonic_decreasing)
    is_count = line.nunique() > 1 and decimals(line) == 0
    return bool(is_far or ((is_count or is_setting) and decimals(line) < decimals(others)))


def decimals(numbers: pd.Series | pd.DataFrame) -> int:
    """How many digits after the point the numbers have, up to six."""
    values = np.nan_to_num(numbers.to_numpy(float)).clip(-1e100, 1e100)
    return next((n for n in range(6) if np.allclose(values, values.round(n), rtol=1e-12, atol=0)), 6)
