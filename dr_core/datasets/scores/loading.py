"""Finding the methods, the units and the scores in a table. A key is a column that says whose scores a row holds."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import pandas as pd

from dr_core.datasets.options import SCORE_OPTIONS, checked
from dr_core.datasets.readers.cells import number
from dr_core.datasets.readers.formats import existing_path
from dr_core.datasets.readers.table import Limits
from dr_core.datasets.scores import names
from dr_core.datasets.scores.cells import Sheet, read_sheet, with_numbers
from dr_core.datasets.scores.names import KNOWN_METHOD, METHOD, RUN, UNIT, any_named, is_named
from dr_core.errors import DrCoreError, Question, format_list, quoted, quoted_list, unknown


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
        One row per unit and one column per method. Its ``attrs["notes"]`` says how the file was read, and
        ``attrs["guesses"]`` has a few words on each choice that was made for you.
        ``attrs["is_by_dimension"]`` is true if the units are dimensions, which are not independent of each other.

    Examples
    --------
    >>> scores = dr_core.load_scores("scores.csv", methods=["pca", "umap"])
    >>> test = dr_core.signed_rank_test(scores["pca"], scores["umap"])
    """
    columns = {"method_column": method_column, "unit_column": unit_column, "score_column": score_column}
    given = {"methods": methods, "methods_in": methods_in, "keep": keep, "ignore": ignore, **columns, **dialect}
    options = checked(given, SCORE_OPTIONS, "load_scores")
    return arrange_scores(read_sheet(existing_path(path), options, Limits()), options)


def arrange_scores(sheet: Sheet, options: Mapping[str, Any]) -> pd.DataFrame:
    """``options`` are checked ones."""
    methods, keep, ignore = (sheet.listed(options.get(name)) for name in ("methods", "keep", "ignore"))
    method, unit, score = given = [sheet.column(options.get(f"{role}_column")) for role in ("method", "unit", "score")]
    sheet, way = with_numbers(sheet, options, keep + methods, ignore), options.get("methods_in")
    if lost := [name for name in given if name and name not in sheet.cells]:
        raise DrCoreError(f"Column {quoted(lost[0])} is empty or left out. Choose another.")
    found = [name for name in sheet.cells if name not in (*given, *methods) and _is_key(sheet, name, keep)]
    found.sort(key=lambda key: (_is_index(sheet, key), is_named(key, RUN), not is_named(key, UNIT)))
    keys = [*filter(None, (unit, method)), *found]
    values = [name for name in sheet.cells if name not in keys]
    if not method and (score or not (way == "columns" or set(methods) & set(values))):
        method = _method_key(sheet, found, values, methods, is_told=bool(score or way))
    joined = keep + ([unit] if unit else [key for key in keys if is_named(key, UNIT)])
    if method and (score or (not way and _repeats(sheet.cells[method]))):
        scores, is_turned = _long(sheet, keys, method, score or _score_column(values), joined), False
    else:
        if keys and not (method or unit) and sheet.cells.duplicated(keys).any():
            text = f"Names repeat in {quoted(keys[0])}. Make it the units to average their rows, or choose the methods."
            raise Question(text, unit_column=keys[0], method_column=...)
        scores, is_turned = _wide(sheet, keys, method, values if method else methods or values, joined), bool(method)

    # The file's columns are judged before its rows, since a column of sizes would hide that a row is a mean.
    for are_columns in (True, False):
        are_units = are_columns == is_turned
        scores = scores.loc[:, ~scores.columns.astype(str).isin(ignore)]
        if methods and not are_units:
            if absent := [name for name in methods if name not in scores.columns.astype(str)]:
                raise unknown("method", absent[0], scores.columns)
            scores = scores.rename(columns=str)[list(dict.fromkeys(methods))]
        elif not scores.empty and scores.columns.dtype.kind not in "if":
            sheet.left_out |= (extras := names.find_extras(scores, keep, are_units=are_units, are_columns=are_columns))
            scores = scores.drop(columns=list(extras))
        scores = scores.T
    scores = scores.rename(index=str).T.rename_axis(index="unit", columns=None) if is_turned else scores
    if scores.shape[1] < 2 or scores.empty:
        raise DrCoreError("The table must have the scores of two or more methods, with one number in each cell.")
    if sheet.left_out:
        reasons = format_list((f"{quoted(name)} ({why})" for name, why in sheet.left_out.items()), most=30)
        sheet.notes[f"Left out: {reasons}."] = f"left out: {quoted_list(sheet.left_out, most=3)}"
    scores.attrs = {"notes": list(sheet.notes), "guesses": list(filter(None, sheet.notes.values()))}
    scores.attrs["is_by_dimension"] = names.are_dimensions(scores.index)
    return scores


def _is_key(sheet: Sheet, name: str, keep: list[str]) -> bool:
    """The keys are the columns of words, a saved index, and the numbers that are named like a unit or a run."""
    if name not in sheet.numbers or is_named(sheet.cells[name].iloc[0], names.DIMENSION_VALUE):
        return name not in sheet.problems or is_named(name, UNIT, RUN, METHOD, names.AMOUNT)
    is_setting = name == sheet.cells.columns[0] or not names.decimals(sheet.numbers[name])
    is_unit = _is_index(sheet, name) or (is_named(name, UNIT) and (is_setting or _repeats(sheet.cells[name])))
    return (is_unit and name not in keep) or (is_setting and is_named(name, RUN))


def _is_index(sheet: Sheet, name: str) -> bool:
    if name != sheet.cells.columns[0] or name not in sheet.numbers:
        return False
    is_counter = name == "column 1" and names.decimals(sheet.numbers[name]) == 0 < names.decimals(sheet.numbers)
    return is_counter or name in sheet.unclear or is_named(name, names.INDEX)


def _repeats(column: pd.Series) -> bool:
    """Most rows share their value with another row. A leaderboard that lists one method twice falls short of this."""
    return column.nunique() > 1 and column.duplicated(keep=False).mean() > 0.5


def _splits(sheet: Sheet, column: str, keys: list[str]) -> bool:
    """The column tells apart rows that the keys do not."""
    return bool((sheet.cells.duplicated(keys) != sheet.cells.duplicated([*keys, column])).any())


def _method_key(sheet: Sheet, keys: list[str], values: list[str], methods: list[str], is_told: bool) -> str | None:
    """The key that names the methods, or None if the headings do. ``is_told`` means that an option asks for a key."""
    cells, are_on_top = sheet.cells, any_named(values, KNOWN_METHOD)
    keys = [key for key in keys if cells[key].nunique() > 1]
    called = (
        [key for key in keys if cells[key].isin(methods).any()]
        or [key for key in keys if is_named(key, METHOD) and not key.endswith(":")]  # a colon leads into the headings
        or [key for key in keys if not are_on_top and any_named(cells[key].unique(), KNOWN_METHOD)]
    )
    if len(called) > 1 or (is_told and len(called or keys) != 1):
        raise Question(f"Which of {quoted_list(called or cells)} names the methods? Choose one.", method_column=...)
    corner = next(iter(called + keys), None)
    if corner is None or is_told or (called and _repeats(cells[corner])):
        return corner
    parts = re.split(r"[/\\]", corner)
    in_rows = bool(called) or any_named(values, names.DIMENSION_VALUE) or any_named(parts[:-1], METHOD)
    in_columns = are_on_top or corner.endswith(":") or any_named(parts, UNIT, RUN)
    # With no sign at all, the columns must at least be fewer than the rows, as methods are fewer than units.
    if (in_rows and in_columns) or not (in_rows or in_columns or len(values) < len(cells)):
        text = f"Are the methods the columns ({quoted_list(values, 3)}) or the rows ({quoted_list(cells[corner], 3)})?"
        raise Question(f"{text} Say which.", methods_in=...)
    return corner if in_rows else None


def _score_column(values: list[str]) -> str:
    found = [name for name in values if not is_named(name, names.DERIVED)]
    if len(found := [name for name in found if is_named(name, names.SCORE)] or found) != 1:
        text = f"Which column is the score? There are numbers in {quoted_list(values) or 'none'}."
        raise Question(f"{text} Choose one, or say where the methods are.", score_column=..., methods_in=...)
    return found[0]


def _long(sheet: Sheet, keys: list[str], method: str, score: str, joined: list[str]) -> pd.DataFrame:
    first = [key for key in keys if _splits(sheet, key, [method])][:1]
    others = [*keys, *(name for name in sheet.cells if name not in (*keys, score))]
    units = _telling_apart(sheet, [method, *first], others, joined)[1:]
    rows, columns = _labels(sheet, units, joined), _labels(sheet, [method], joined).astype(str)
    scores = _averaged(sheet, [score], [rows, columns])[score].unstack().loc[rows.unique(), columns.unique()]
    # If a name is spelt in two ways, each spelling has scores only where the other has none.
    for has_score in (scores.notna().T, scores.notna()):
        partial = has_score[~has_score.all(axis=1) & ~has_score.index.astype(str).isin(joined)].head(100)
        if not (overlaps := (partial @ partial.T).stack()).all():
            rare, usual = sorted(overlaps.idxmin(), key=lambda name: partial.loc[name].sum())
            text = f"Nothing pairs {quoted(rare)} with {quoted(usual)}, but each method needs one score for each unit."
            advice = "Choose the units or correct a misspelling. Otherwise keep it, or leave it out."
            raise Question(f"{text} {advice}", unit_column=..., keep=str(rare), ignore=str(rare))
    note = f"Read in long form: methods in {quoted(method)}, units in {quoted_list(units)}, scores in {quoted(score)}."
    sheet.notes[note] = f"{quoted(score)} by {quoted(method)} and {quoted_list(units)}"
    return scores.rename_axis(columns=None)


def _wide(sheet: Sheet, keys: list[str], method: str | None, values: list[str], joined: list[str]) -> pd.DataFrame:
    """The scores as the file has them, which is with the methods in the rows if there is a ``method``."""
    first = [method] if method else [key for key in keys if sheet.cells[key].nunique() > 1][:1]
    found = _telling_apart(sheet, first, keys, joined) if first else []
    place, where = "row" if method else "column", f", {'named' if method else 'and units'} in {quoted_list(found)}"
    sheet.notes[f"Read with one {place} per method{where if found else ''}."] = f"methods in {place}s"
    return _averaged(sheet, values, [_labels(sheet, found, joined)])


def _telling_apart(sheet: Sheet, found: list[str], others: list[str], joined: list[str]) -> list[str]:
    """The keys found so far, and those of ``joined`` that the rows need. Any other difference must be one of runs."""
    for key in (key for key in others if key in joined):
        found = [*found, key] if _splits(sheet, key, found) else found
    # Runs are numbered, which a ‘split’ into train and test is not.
    runs = [key for key in others if is_named(key, RUN) and sheet.cells[key].str.contains(r"\d").any()]
    shared = [run for run in runs if not sheet.cells[run].is_unique]
    for key in (key for key in others if key not in found + runs and not _is_index(sheet, key)):
        if _splits(sheet, key, found + shared):
            text = f"Some rows differ only in {quoted(key)} ({quoted_list(sheet.cells[key].unique())})."
            advice = "Keep it to use each value, leave it out to average them, or say that it names the methods."
            raise Question(f"{text} {advice}", keep=key, ignore=key, method_column=key)
        sheet.left_out[key] = "not used"
    return found


def _labels(sheet: Sheet, keys: list[str], keep: list[str]) -> pd.Index:
    """Each row's name, which is made of its keys. A row that has none is known by its line."""
    if nameless := [line for key in keys[:1] for line, cell in sheet.cells[key].items() if not (cell or line in keep)]:
        raise names.doubt(nameless[0], f"It has no name in {quoted(keys[0])}, as an average often has none")
    if len(keys) == 1 and keys[0] in sheet.numbers and sheet.cells[keys[0]].str.fullmatch(r"-?\d[\d.,]*").all():
        return pd.Index(sheet.numbers[keys[0]].convert_dtypes().tolist(), name=keys[0])
    rows = zip(sheet.cells.index, sheet.cells[keys].to_numpy(), strict=True)
    return pd.Index([" / ".join(filter(None, row)) or line for line, row in rows], name=" / ".join(keys) or "row")


def _averaged(sheet: Sheet, columns: list[str], labels: list[pd.Index]) -> pd.DataFrame:
    """The numbers in these columns. Rows with the same labels are runs, and are averaged."""
    if bad := [name for name in columns if name not in sheet.numbers]:
        problem = sheet.problems.get(bad[0], f"There are no scores in a column {quoted(bad[0])}.")
        raise Question(f"{problem} Correct it, mark it as missing, or leave it out.", na=..., ignore=bad[0])
    units = {found.unit: cell for name in columns for cell in sheet.cells[name] if (found := number(cell))}
    if len(units) > 1:
        raise Question(f"The scores have different units: {quoted_list(units.values())}. Leave one out.", ignore=...)
    groups = sheet.numbers[columns].groupby(labels, sort=False)
    if (most := groups.size().max()) > 1:
        advice = "To make each run a unit of its own, keep the column that numbers them."
        sheet.notes[f"Repeated runs are averaged: {most} at most for each score. {advice}"] = "runs averaged"
    return groups.mean()
