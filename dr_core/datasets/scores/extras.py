"""The rows and columns that stand beside the scores: summaries, counts, sizes and times.

A line is a row or a column. It is left out if its name and its numbers agree that it holds no scores. If only one of
them says so, the user is asked.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.scores import names
from dr_core.datasets.scores.names import is_named
from dr_core.errors import Question, quoted

_SUMMARIES = {"mean": "the mean", "median": "the median", "min": "the minimum", "max": "the maximum", "sum": "the sum"}
_MOST_NUMBERS_JUDGED = 200  # of each line


def find_extras(
    lines: pd.DataFrame, settled: Collection[str], *, are_units: bool, are_columns: bool
) -> dict[str, str | None]:
    """Why to leave out each extra line, by its name. None stands for a line that is kept in spite of its name.

    ``lines`` has one line in each row, whichever way the file had them. The user has decided on the ``settled`` ones.
    """
    if len(real := _plain(lines.T)) > 1:
        lines = lines.loc[:, real]
    lines = lines.iloc[:, :_MOST_NUMBERS_JUDGED].dropna(how="all")
    plain = lines.loc[_plain(lines)]
    found = {
        name: _reason(name, lines.loc[name], plain, are_units)
        for name in lines.index.difference(plain.index, sort=False)
        if name not in settled
    }
    return found | _unnamed_extras(plain, settled, are_units, are_columns)


def _unnamed_extras(
    plain: pd.DataFrame, settled: Collection[str], are_units: bool, are_columns: bool
) -> dict[str, str]:
    """Asks about a line whose numbers alone suggest an extra. Only a leaderboard's ‘Score’ needs no question."""
    found = {}
    # Beside well-known methods, a smaller difference is enough to doubt an unknown name.
    factor = 2 if names.share_named(plain.index, names.KNOWN_METHOD) > 0.5 else 5
    # Among many short lines, one is bound to look special. Then only the ends are examined, where summaries stand.
    last, width = len(plain) - 1, plain.shape[1]
    ends = {0, last - 2, last - 1, last} if width > 2 else {last}
    # A leaderboard may have an average for each kind of task.
    has_groups = are_units and are_columns and width > 2 and last < min(4 * width, 80)
    is_small = has_groups or (width > 2 and last < min(width + 3, 40))
    for at in (at for at in range(len(plain)) if is_small or at in ends):
        name, line, others = plain.index[at], plain.iloc[at], plain.drop(plain.index[at])
        if name in settled or is_named(name, names.KNOWN_METHOD, names.KNOWN_UNIT, names.DIMENSION_VALUE):
            continue
        if (at, last) == (1, 2) and not are_columns:  # the middle of three rows is no place for a summary
            continue
        # Other summaries may follow the mean.
        if _is_mean(line, others) or (2 < at < last < at + 3 and _is_mean(line, plain.iloc[:at])):
            if not is_named(name, names.SCORE):
                raise doubt(name, "Its numbers are the mean of the others")
            found[name] = "the mean"
        elif has_groups and any(_is_mean_of_some(line, part) for part in (plain.iloc[:at], plain.iloc[at + 1 :])):
            raise doubt(name, "Its numbers are the mean of some of the others")
        if (name, at) == ("p", last) and are_columns:
            raise doubt(name, "It is named like a p-value")
        # Errors differ in size from one data set to the next, so a unit stands out only among even ones.
        is_even = not are_units or others.max(axis=None) <= 20 * others.min(axis=None)
        if len(others) > 1 and (are_columns or at == last) and is_even and _is_unlike(line, others, factor):
            raise doubt(name, "Its numbers are unlike the others")
    return found


def doubt(name: str, why: str) -> Question:
    return Question(f"Does {quoted(name)} hold scores? {why}. Keep it, or leave it out.", keep=name, ignore=name)


def is_whole(values: Array | pd.Series) -> bool:
    return bool(np.all((values == np.rint(values)) | np.isnan(values)))


def _plain(lines: pd.DataFrame) -> list[str]:
    """The names that suggest nothing but scores."""
    open_names = [
        name
        for name in lines.index
        if not is_named(name, names.DERIVED, names.DESCRIPTION, names.STATISTIC)
        and not (is_named(name, names.COUNT) and is_whole(lines.loc[name]))
    ]
    plain = [name for name in open_names if not is_named(name, names.AVERAGE)]
    # Where there are only averages, such as pca_mean and umap_mean, those are the scores.
    return plain if len(plain) > 1 else [name for name in open_names if not is_named(name, names.ONLY_AVERAGE)]


def _reason(name: str, line: pd.Series, plain: pd.DataFrame, are_units: bool) -> str | None:
    if is_named(name, names.DERIVED):
        return "a spread, a difference or a rank"
    if plain.empty:
        return None
    if len(plain) > 1:
        for statistic, words in _SUMMARIES.items():
            if is_named(name, names.AVERAGE, names.STATISTIC) and _matches(line, plain, statistic):
                return words
    if is_named(name, names.COUNT, names.DESCRIPTION):
        if _is_unlike(line, plain, 2):
            return "a count, a size, a rank or a time"
        raise doubt(name, "It is named like a count, a size, a rank or a time, but its numbers are like the others")
    if are_units and is_named(name, names.AVERAGE):
        return "an average by its name"
    # Methods are called mean or max after the way they pool. An average of hidden scores lies among the others.
    is_between = len(plain) > 1 and not ((line < plain.min()) | (line > plain.max())).any()
    is_no_pooling = is_named(name, names.ONLY_AVERAGE) and not is_named(name, names.STATISTIC)
    if is_no_pooling or (is_between and is_named(name, names.AVERAGE)):
        raise doubt(name, "It is named like an average, but it is not the mean of the others")
    return None


def _is_mean(line: pd.Series, others: pd.DataFrame) -> bool:
    """Lines that are all but equal are each other's mean, and that says nothing."""
    is_tie = (others.max() - others.min()).max() <= 4 * _rounding(others)
    return len(others) > 1 and line.count() > 1 and not is_tie and _matches(line, others, "mean")


def _is_mean_of_some(line: pd.Series, others: pd.DataFrame) -> bool:
    """Of two or more neighbouring lines. Numbers of two digits would match some of them by chance."""
    others = others.loc[:, line.notna() & others.notna().all()]
    sums = np.vstack([np.zeros(others.shape[1]), others.cumsum()])
    first, last = np.triu_indices(len(sums), 2)
    gaps = np.abs((sums[last] - sums[first]) / (last - first)[:, None] - line[others.columns].to_numpy())
    tolerance = 2 * _rounding(others)
    is_precise = others.shape[1] > 2 and line.nunique() > 2 and tolerance < line.abs().max() / 300
    return bool(is_precise and (gaps <= tolerance).all(axis=1).any())


def _matches(line: pd.Series, others: pd.DataFrame, statistic: str) -> bool:
    """To within the rounding of both. Whole numbers beside fractions were not rounded."""
    slack = _rounding(others) * (len(others) if statistic == "sum" else 1)
    tolerance = slack + min(_rounding(line), max(0.05, _rounding(others)), 100 * _rounding(others))
    return bool((line - others.agg(statistic)).abs().max() <= tolerance)


def _rounding(numbers: pd.Series | pd.DataFrame) -> float:
    """Half of the last printed digit."""
    values = np.nan_to_num(numbers.to_numpy()).clip(-1e100, 1e100)
    digits = next((n for n in range(6) if np.allclose(values, values.round(n), rtol=1e-12, atol=0)), 6)
    return 0.5 * 10.0**-digits * (1 + 1e-6)


def _is_unlike(line: pd.Series, others: pd.DataFrame, factor: float) -> bool:
    """Whole numbers among fractions, or numbers of another size."""
    if line.nunique() > 1 and is_whole(line) and (others % 1 > 0).mean(axis=None) > 0.5:
        return True
    sizes, least, most = line.abs(), others.abs().min(axis=None), others.abs().max(axis=None)
    is_past_top = any(most <= top < sizes.median() / 1.5 for top in (1, 100))  # of shares and percentages
    return bool(sizes.median() > factor * most or sizes.median() < least / factor or is_past_top)
