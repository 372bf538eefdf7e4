"""One way in for score tables: the page, the command and Python all come through here."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import pandas as pd

from dr_core.datasets.columns import Column, find_column, remark_notes
from dr_core.datasets.files import DIALECT_OPTIONS, existing_path
from dr_core.datasets.readers.table import Limits, Table, quoted, texts_of
from dr_core.datasets.scores.cells import read_score_columns
from dr_core.datasets.scores.choices import Choices, listed
from dr_core.datasets.scores.extras import without_extras
from dr_core.datasets.scores.long import read_long
from dr_core.datasets.scores.names import are_dimensions
from dr_core.datasets.scores.wide import UNNAMED_ROW, read_wide
from dr_core.datasets.settings import METHODS_IN
from dr_core.errors import DrCoreError, unknown


def load_scores(
    path: str | PathLike[str],
    *,
    methods: Sequence[str] | None = None,
    method_column: str | int | None = None,
    unit_column: str | int | None = None,
    score_column: str | int | None = None,
    methods_in: str | None = None,
    keep: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    **dialect: Any,
) -> pd.DataFrame:
    """Read scores that were computed elsewhere, for ``signed_rank_test`` or ``rank_scores``.

    Summaries, counts and times are left out, and repeated runs are averaged. If the table can be read in two ways,
    the error names the option that settles it.

    Parameters
    ----------
    path : str or path
        A table in wide form (one column or one row per method) or long form (one row per score).
    methods : list of str, optional
        The methods to use, in this order. By default all are used.
    method_column, unit_column, score_column : str or int, optional
        The columns of a long file, by name or by number from 1. By default they are detected. A unit is what the
        scores are paired by, such as a dimension or a data set.
    methods_in : {"columns", "rows"}, optional
        Which way round a wide table is. By default it is detected.
    keep, ignore : list of str, optional
        The names of rows and columns to use although they look like no scores, and of those to leave out.
    **dialect
        How the file was saved: ``header``, ``separator``, ``decimal``, ``encoding``, ``sheet`` and ``na``.

    Returns
    -------
    DataFrame
        One row per unit and one column per method. Its ``attrs["notes"]`` says how the file was read.
        ``attrs["is_by_dimension"]`` is true if the units are dimensions, which are not independent of each other.

    Examples
    --------
    >>> scores = dr_core.load_scores("scores.csv", methods=["pca", "umap"])
    >>> test = dr_core.signed_rank_test(scores["pca"], scores["umap"])
    """
    for name in dialect:
        if name not in DIALECT_OPTIONS:
            raise unknown("option", name, DIALECT_OPTIONS)
    table, columns = read_score_columns(existing_path(path), dialect, Limits())
    known = names_in(columns)
    choices = Choices(
        methods=_as_list(methods, known),
        method_column=method_column,
        unit_column=unit_column,
        score_column=score_column,
        methods_in=methods_in,
        keep=_as_list(keep, known),
        ignore=_as_list(ignore, known),
    )
    return arrange_scores(table, columns, choices)


def _as_list(given: str | Iterable[object] | None, known: Sequence[str]) -> list[str]:
    if isinstance(given, str) and given not in known:
        return [name.strip() for name in given.split(",")]
    return [given] if isinstance(given, str) else [str(name) for name in (() if given is None else given)]


def names_in(columns: list[Column]) -> list[str]:
    """Every name that a column or a row of the table may go by."""
    labels = [column for column in columns if column.numbers is None or column.problem or column is columns[0]]
    words = (word for column in labels for word in column.words if word)
    return list(dict.fromkeys([*(column.name for column in columns), *words]))


def arrange_scores(table: Table, columns: list[Column], choices: Choices) -> pd.DataFrame:
    if choices.methods_in not in (None, *METHODS_IN):
        raise unknown("place for the methods", choices.methods_in, METHODS_IN)
    method, unit, score = (
        None if name is None else find_column(columns, name)
        for name in (choices.method_column, choices.unit_column, choices.score_column)
    )
    notes = texts_of(table.notes)
    if empty := [column.name for column in columns if column.is_empty and column.was_named]:
        notes.append(f"Left out as empty: {listed(empty)}.")
    if choices.ignore:
        notes.append(f"Left out as asked: {listed(choices.ignore)}.")
    usable = [column for column in columns if not column.is_empty and column.name not in choices.ignore]
    if not usable:
        raise DrCoreError("No column of scores is left. Check the file, and what is left out (--ignore).")
    scores, in_rows = None, False
    if score or not choices.methods_in:
        scores = read_long(usable, method, unit, score, choices, notes)
    if scores is None:
        scores, in_rows = read_wide(usable, table, method, unit, choices, notes)
    known = dict.fromkeys([*names_in(columns), *map(str, scores.index), *scores.columns])
    for name in (*choices.keep, *choices.ignore):
        if name not in known:
            raise unknown("row or column", name, known)
    by_name = {column.name: column for column in usable}
    for name in choices.methods:
        if name not in scores.columns or name in choices.ignore:
            raise unknown("method", name, scores.columns.difference(choices.ignore, sort=False))
    scores = _with_numbered_units(without_extras(scores, choices, in_rows, notes))
    if choices.methods:
        scores = scores[list(dict.fromkeys(choices.methods))]
    _check(scores, usable, notes)
    if not in_rows:
        _refuse_mixed_units([by_name[name] for name in scores.columns if name in by_name])
    used = [column for column in usable if score or column.name in (*scores.columns, *scores.index)]
    scores.attrs["notes"] = notes + remark_notes(used or usable)
    scores.attrs["is_by_dimension"] = are_dimensions(scores.index)
    return scores


def _with_numbered_units(scores: pd.DataFrame) -> pd.DataFrame:
    """Dimensions are numbers again once a row such as ‘Mean’ is gone."""
    labels = scores.index
    if labels.name != "unit" and all(
        isinstance(label, str) and label.isdecimal() and len(label) < 10 for label in labels
    ):
        return scores.set_axis(labels.astype(int))
    return scores


def _check(scores: pd.DataFrame, columns: list[Column], notes: list[str]) -> None:
    for label in (*scores.index, *scores.columns):
        if str(label).startswith(UNNAMED_ROW):
            raise DrCoreError(f"A score has no owner: {label} is no summary of the others. Fill in its name.")
    if scores.shape[1] < 2 or scores.empty:
        example = next((column for column in reversed(columns) if column.numbers is None and column.position), None)
        hint = f" Each score must be one number, unlike {quoted(example.strings[0])}." if example else ""
        found = 0 if scores.empty else scores.shape[1]
        raise DrCoreError(
            f"Scores of two or more methods are needed, and the table has {found}. {' '.join(notes)}{hint}"
        )


def _refuse_mixed_units(columns: list[Column]) -> None:
    if other := next((column for column in columns if column.unit != columns[0].unit), None):
        a, b = (f"{quoted(column.strings[0])} in {quoted(column.name)}" for column in (columns[0], other))
        raise DrCoreError(f"The scores have different units: {a}, and {b}. Write them all in the same one.")
