"""Finding the methods, the units and the scores in a table. The page, the command and Python all come through here.

A key is a column that says whose scores a row holds. The methods are either named in a key, or they are the headings.
"""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from dr_core.datasets.options import SCORE_OPTIONS, checked
from dr_core.datasets.readers.cells import number
from dr_core.datasets.readers.formats import existing_path
from dr_core.datasets.readers.table import Limits
from dr_core.datasets.scores import names
from dr_core.datasets.scores.cells import Sheet, line_name, read_sheet
from dr_core.datasets.scores.extras import doubt, find_extras, is_whole
from dr_core.datasets.scores.names import is_named, share_named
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
    return _Reader(sheet, options).scores()


class _Reader:
    def __init__(self, sheet: Sheet, options: Mapping[str, Any]) -> None:
        self.sheet, self.methods_in = sheet, options.get("methods_in")
        self.methods, self.keep, self.ignore = (sheet.listed(options.get(n)) for n in ("methods", "keep", "ignore"))
        self.method, self.unit, self.score = (
            sheet.column(options.get(f"{role}_column")) for role in ("method", "unit", "score")
        )
        self.cells, table, self.left_out = sheet.typed(self.keep + self.methods, self.ignore)
        self.numbers = table.frame.select_dtypes("number").astype(float).set_axis(self.cells.index)
        self.problems, self.spelled = table.problems, set(table.spellings)
        self.notes, self.guesses = [*sheet.notes, *(note.text for note in table.notes)], list(sheet.guesses)
        for name in (self.method, self.unit, self.score):
            if name is not None and name not in self.cells:
                raise DrCoreError(f"Column {quoted(name)} is empty or left out. Choose another.")
        self.keys = [name for name in self.cells if self._is_key(name)]
        self.values = [name for name in self.cells if name not in self.keys]
        # Runs are numbered. A ‘split’ of train and test is none.
        self.runs = [key for key in self.keys if is_named(key, names.RUN) and self.cells[key].str.contains(r"\d").any()]

    def scores(self) -> pd.DataFrame:
        method = self._method_column()
        is_long = method and (self.score or (not self.methods_in and self._repeats(method)))
        scores = self._long(method) if method and is_long else self._wide(method)
        scores = self._without_extras(scores, ("methods", "units") if not method or is_long else ("units", "methods"))
        if scores.shape[1] < 2 or scores.empty:
            words = [name for name in self.keys[1:] if name not in self.numbers]
            hint = f" Each must be one number, unlike {quoted(self.cells[words[-1]].iloc[0])}." if words else ""
            lost = f" Left out: {quoted_list(self.left_out)}." if self.left_out else ""
            raise DrCoreError(f"The table must have the scores of two or more methods.{hint}{lost}")
        self._refuse_mixed_units([name for name in scores if name in self.values])
        if self.left_out:
            reasons = format_list((f"{quoted(name)} ({why})" for name, why in self.left_out.items()), most=30)
            self.notes.append(f"Left out: {reasons}.")
            self.guesses.append(f"left out: {quoted_list(self.left_out, most=3)}")
        if self.ignore:
            self.notes.append(f"Left out as asked: {quoted_list(self.ignore, most=30)}.")
        scores.attrs = {"notes": self.notes, "guesses": self.guesses}
        scores.attrs["is_by_dimension"] = names.are_dimensions(scores.index)
        return scores

    def _is_key(self, name: str) -> bool:
        if name in (self.method, self.unit, self.score, *self.methods):
            return name in (self.method, self.unit)
        is_first, kinds = name == self.cells.columns[0], (names.UNIT, names.METHOD, names.ROW_NUMBER)
        if is_first and name in self.sheet.unclear:
            return name not in self.keep
        if name not in self.numbers:  # sizes such as 7B and 335M may pass for numbers with a mistake
            return name not in self.problems or is_named(name, names.RUN, names.COUNT, names.DESCRIPTION, *kinds)
        if is_whole(self.numbers[name]):
            return is_named(name, names.RUN) or (is_named(name, *kinds) and name not in self.keep)
        return is_first and self.cells.shape[1] > 2 and is_named(name, names.UNIT) and name not in self.keep

    def _count(self, *columns: str) -> int:
        """How many different combinations of values the columns have."""
        return len(self.cells[list(dict.fromkeys(columns))].drop_duplicates()) if columns else 1

    def _splits(self, column: str, keys: Sequence[str]) -> bool:
        """The column tells apart rows that the keys do not."""
        return self._count(column, *keys) > self._count(*keys)

    def _repeats(self, column: str) -> bool:
        """A leaderboard that lists a method twice falls short of this."""
        return 1 < self._count(column) <= 0.6 * len(self.cells)

    def _distinct(self, column: str) -> list[str]:
        return list(self.cells[column].unique()[:100])

    def _method_column(self) -> str | None:
        """None if the methods are the headings."""
        if self.method or (self.methods_in == "columns" and not self.score):
            return self.method
        keys = [key for key in self.keys if key != self.unit and self._count(key) > 1]
        words = [key for key in keys if key not in self.numbers]
        if set(self.methods) & set(self.values) and not self.methods_in:
            return None
        if holding := [key for key in words if self.cells[key].isin(self.methods).any()]:
            return holding[0]
        called = [key for key in keys if is_named(key, names.METHOD)]
        # Of ‘model’ and ‘model type’, the first says all that the second does.
        called = [key for key in called if not any(self._splits(other, [key]) for other in called)][:1] or called
        candidates = called or self._repeated_words(keys)
        if len(candidates) > 1 or (self.score and not candidates):
            raise Question(
                f"Which of {quoted_list(candidates or keys)} names the methods? Choose one.", method_column=...
            )
        if candidates and (self.score or self._repeats(candidates[0])):
            return candidates[0]
        side = next(iter(candidates or sorted(words, key=self._preference)), None)
        if self.methods_in and side is None:
            raise Question("No column names the method of each row. Choose one.", method_column=...)
        return side if side and (self.methods_in or (not self.unit and self._are_methods_in_rows(side))) else None

    def _repeated_words(self, keys: list[str]) -> list[str]:
        """The keys that may hold the methods of a long table, although their headings do not say so."""
        if not self.score and share_named(self.values, names.KNOWN_METHOD) > 0.3:
            return []
        repeated = [key for key in keys if self._count(key) < len(self.cells)]
        found = [
            key
            for key in repeated
            if key not in self.numbers
            and self._repeats(key)
            and not is_named(key, names.UNIT, names.RUN, names.METRIC_COLUMN)
            and self._splits(key, [other for other in (*repeated, self.unit) if other not in (key, None)])
            and (len(repeated) > 1 or len(keys) == 1 or len(self.values) == 1 or self.score)
        ]
        return [key for key in found if share_named(self._distinct(key), names.KNOWN_METHOD) > 0.3] or found

    def _are_methods_in_rows(self, corner: str) -> bool:
        top, side = [name for name in self.values if not is_named(name, *names.EXTRAS)][:100], self._distinct(corner)
        methods_on_top, methods_at_side = (share_named(found, names.KNOWN_METHOD) > 0.3 for found in (top, side))
        parts = corner.replace("\\", "/").split("/")
        for_rows = share_named(parts, names.METHOD) > 0
        for_columns = share_named(parts, names.UNIT, names.RUN, names.METRIC_COLUMN) > 0
        if corner.endswith(":"):  # it leads into the headings on its right
            for_rows, for_columns = for_columns, for_rows
        if for_rows != for_columns:  # the corner decides, unless the methods' names contradict it
            for_rows |= methods_at_side and not methods_on_top
            for_columns |= methods_on_top
        else:
            units = (names.KNOWN_UNIT, names.DIMENSION_VALUE)
            are_dimensions = all(name.isdecimal() for name in top) and "0" not in top
            for_rows = methods_at_side or share_named(top, *units) > 0.3 or (bool(top) and are_dimensions)
            for_columns = methods_on_top or share_named(side, *units) > 0.3
            # Nobody ranks many methods on two units.
            for_columns |= not for_rows and len(top) <= 2 and len(side) > 4 and not share_named(top, names.METRIC)
        if for_rows == for_columns and len(self.values) > 1:
            question = f"Are the methods the columns ({quoted_list(top, 3)}) or the rows ({quoted_list(side, 3)})?"
            raise Question(f"{question} Say which.", methods_in=...)
        return for_rows

    def _preference(self, key: str) -> tuple[bool, ...]:
        """Sorts the keys, with the one that best names the rows first."""
        is_serial = key in self.sheet.unclear or is_named(key, names.ROW_NUMBER)
        is_other = not is_named(key, names.UNIT)
        return self._count(key) < 2, is_named(key, names.RUN), is_other, key in self.numbers, is_serial

    def _telling_apart(self, found: list[str], is_long: bool) -> list[str]:
        """These keys, and the further ones that the rows need. Rows that are still alike are runs."""
        found = list(found)
        for key in sorted(self.keys + self._settings(found[0]), key=self._preference):
            is_serial = self._count(key) == len(self.cells) and (is_long or self.runs or key in self.numbers)
            is_run = key in self.runs and (not is_long or len(found) > 1)
            if not self._splits(key, found) or ((is_serial or is_run) and key not in self.keep):
                continue
            is_unit = len(found) == 1 or (is_named(key, names.UNIT) and not self.unit) if is_long else key in self.keys
            is_mixed = is_named(key, names.METRIC_COLUMN, names.RUN) and key not in self.runs
            if key not in self.keep and (is_mixed or not is_unit):
                raise Question(
                    f"Some rows differ only in {quoted(key)} ({quoted_list(self._distinct(key))}). To test one value "
                    "alone, save only its rows. Keep the column to use each value, or leave it out to average them.",
                    keep=key,
                    ignore=key,
                )
            found.append(key)
        self.values = [name for name in self.values if name not in found]
        self.left_out |= {key: "not used" for key in self.keys if key not in found and key not in self.sheet.unclear}
        return found

    def _settings(self, key: str) -> list[str]:
        """Columns of numbers whose values recur beside most values of the key, as scores do not."""
        if self._count(*self.keys) == len(self.cells) or len(self.values) < 2:
            return []
        return [
            name
            for name in self.values
            if name not in (self.score, *self.methods)
            and not is_named(name, names.SCORE, names.METRIC, names.KNOWN_METHOD)
            and self._repeats(name)
            and self._count(key, name) >= 0.75 * self._count(key) * self._count(name)
        ]

    def _long(self, method: str) -> pd.DataFrame:
        units = self._telling_apart([method, self.unit] if self.unit else [method], is_long=True)[1:]
        score = self.score or self._score_column(method, units)
        if not units:
            text = f"Nothing pairs the rows of {quoted(method)}: each method needs one score for each unit"
            raise Question(f"{text}, such as a data set or a dimension. Choose the units' column.", unit_column=...)
        self.left_out |= {name: "not used" for name in self.values if name != score}
        self.notes.append(
            f"Read in long form: methods in {quoted(method)}, units in {quoted_list(units)}, scores in {quoted(score)}."
        )
        self.guesses.append(f"{quoted(score)} by {quoted(method)} and {quoted_list(units)}")
        rows, columns = self._labels(units), self._labels([method]).astype(str)
        means = self._averaged(self._scores_in([score]).set_axis(pd.MultiIndex.from_arrays([rows, columns])))
        scores = means[score].unstack().reindex(index=rows.unique(), columns=columns.unique())
        for lines in (scores, scores.T):
            self._refuse_misspellings(lines.notna())
        return scores.rename_axis(columns=None)

    def _score_column(self, method: str, units: list[str]) -> str:
        found = [name for name in self.values if not is_named(name, names.DERIVED)] or self.values
        # A model's year and a data set's size are no scores.
        found = [name for name in found if self._splits(name, [method]) and self._splits(name, units)] or found
        others = [name for name in found if not is_named(name, names.DESCRIPTION)]
        usual = [
            name for name in others if len(others) == 1 and names.simplified(name) in ("accuracy", "error", "loss")
        ]
        found = [name for name in found if is_named(name, names.SCORE)] or usual or found
        if len(found) != 1:
            question = f"Which of {quoted_list(found or self.cells)} is the score?"
            advice = "Choose one. If they are tasks or methods, say where the methods are."
            raise Question(f"{question} {advice}", score_column=..., methods_in=...)
        return found[0]

    def _refuse_misspellings(self, has_score: pd.DataFrame) -> None:
        """Two similar names, of which each has scores only where the other has none."""
        incomplete = has_score[~has_score.all(axis=1) & ~has_score.index.isin(self.keep + self.ignore)]
        incomplete = incomplete.iloc[np.argsort(incomplete.sum(axis=1).to_numpy(), kind="stable")[:50]]
        for rare, places in incomplete.iterrows():
            apart = incomplete.index[~(incomplete & places).any(axis=1)].drop(rare, errors="ignore")
            spellings = {names.simplified(name): name for name in apart if isinstance(name, str)}
            if close := get_close_matches(names.simplified(str(rare)), spellings, n=1, cutoff=0.8):
                question = f"Is {quoted(rare)} a misspelling of {quoted(spellings[close[0]])}?"
                raise Question(f"{question} Correct it in the file or, if they are different, keep it.", keep=rare)

    def _wide(self, method: str | None) -> pd.DataFrame:
        side = method or self.unit or min(self.keys, key=self._preference, default=None)
        if not (method or self.unit) and all(key in self.sheet.unclear and key in self.numbers for key in self.keys):
            side = self._varied_setting() or side
        if not method and not self.methods_in and any(is_named(name, names.SCORE) for name in self.values):
            text = (
                "The table seems to have one row per score. Choose the methods' column, or say that they are columns."
            )
            raise Question(text, method_column=..., methods_in="columns")
        keys = self._telling_apart([side], is_long=False) if side else []
        if self.methods and not method:  # a bad cell does not matter in a method that was not asked for
            self.values = [name for name in self.values if name in self.methods or name not in self.problems]
        elif unclear := [name for name in self.values if name in self.sheet.unclear and name not in self.keep]:
            why = "The heading is empty or repeats an earlier one, as it does over spreads and ranks"
            text = f"Are there scores in {quoted_list(unclear)}? {why}. Keep such columns, or leave them out."
            raise Question(text, keep=unclear, ignore=unclear)
        scores = self._scores_in(self.values).set_axis(self._labels(keys))
        is_about_runs = method or self.unit or any(is_named(key, names.RUN, names.UNIT) for key in self.keys)
        if scores.index.has_duplicates and not is_about_runs:
            text = f"Names repeat in {quoted(side)}. Make it the units to average their rows, or leave it out."
            raise Question(text, unit_column=side, ignore=side)
        place = "row" if method else "column"
        where = f", {'named' if method else 'and units'} in {quoted_list(keys)}" if keys else ""
        self.notes.append(f"Read with one {place} per method{where}.")
        self.guesses += [] if self.methods_in else [f"methods in {place}s"]
        scores = self._averaged(scores)
        return scores.rename(index=str).T.rename_axis(index="unit", columns=None) if method else scores

    def _varied_setting(self) -> str | None:
        """The first column of numbers, if it runs in order like a dimension or a level of noise."""
        first = self.values[0] if len(self.values) > 2 else None
        if first not in self.numbers or first in self.keep + self.methods or is_named(first, names.KNOWN_METHOD):
            return None
        values = self.numbers[first]
        steps = np.diff(values)
        if len(steps) < 2 or not ((steps > 0).all() or (steps < 0).all()):
            return None
        is_even = bool(np.allclose(steps, steps[0]))
        if is_whole(values) and (not is_whole(self.numbers.to_numpy()) or (is_even and len(steps) > 3)):
            self.values.remove(first)
            self.guesses.append(f"units in {quoted(first)}")
            return first
        is_round = len(steps) > 2 and all(float(f"{value:.1g}") == value for value in values)
        if (is_even or is_round or is_whole(values)) and not self.methods:
            text = f"Is {quoted(first)} a method, or a setting that was varied? Its numbers run in order."
            raise Question(f"{text} Keep it as a method, or make it the units.", keep=first, unit_column=first)
        return None

    def _scores_in(self, columns: list[str]) -> pd.DataFrame:
        for name in columns:
            if name not in self.numbers:
                problem = self.problems.get(name, f"Column {quoted(name)} holds words, and no scores.")
                raise Question(f"{problem} Correct it, mark it as missing, or leave it out.", na=..., ignore=name)
        return self.numbers[columns]

    def _refuse_mixed_units(self, columns: list[str]) -> None:
        firsts = {name: self.cells.loc[self.numbers[name].notna().idxmax(), name] for name in columns}
        examples = {found.unit: name for name, cell in firsts.items() if (found := number(cell))}
        if len(examples) > 1:
            shown = format_list(f"{quoted(firsts[name])} in {quoted(name)}" for name in examples.values())
            raise DrCoreError(f"The scores have different units: {shown}. Write them all in the same one.")

    def _labels(self, keys: list[str]) -> pd.Index:
        """Each row's name. A row that has none is known by its line."""
        lines = self.cells.index.to_series().map(line_name)
        if not keys:
            return pd.Index(lines, name="row")
        numbered = [key for key in keys if key in self.numbers and key not in self.spelled]
        parts = [self.numbers[key].convert_dtypes() if key in numbered else self.cells[key] for key in keys]
        is_nameless = pd.concat([part.isna() | (part.astype(str) == "") for part in parts], axis=1)
        # In a leaderboard, a second key such as a variant may be empty.
        for name in lines[is_nameless.iloc[:, 0] & ~lines.isin(self.keep + self.methods)]:
            raise doubt(name, f"It has no name in {quoted(keys[0])}, as an average often has none")
        if len(keys) == 1 and not is_nameless.any(axis=None):
            return pd.Index(parts[0].tolist(), name=keys[0])
        joined = [" / ".join(filter(None, row)) for row in self.cells[keys].to_numpy()]
        return pd.Index(lines.where(is_nameless.iloc[:, 0], joined), name=" / ".join(keys))

    def _averaged(self, scores: pd.DataFrame) -> pd.DataFrame:
        if not scores.index.has_duplicates:
            return scores
        groups = scores.groupby(level=[0, 1] if scores.index.nlevels > 1 else 0, sort=False)
        least, most = groups.size().min(), groups.size().max()
        runs = [key for key in self.runs if key in self.left_out]
        self.left_out = {name: why for name, why in self.left_out.items() if name not in runs}
        advice = f" To make each run a unit of its own, keep {quoted_list(runs)}." if runs else ""
        count = most if least == most else f"{least} to {most}"
        self.notes.append(f"Repeated runs are averaged: {count} for each score.{advice}")
        self.guesses.append("runs averaged")
        return groups.mean()

    def _without_extras(self, scores: pd.DataFrame, order: tuple[str, str]) -> pd.DataFrame:
        """What the file has in its columns goes first, since a column of sizes would hide that a row is a mean."""
        known = dict.fromkeys([*self.sheet.names, *map(str, scores.index), *scores.columns])
        for name in self.keep + self.ignore:
            if name not in known:
                raise unknown("row or column", name, known)
        scores = scores.loc[~scores.index.astype(str).isin(self.ignore), ~scores.columns.isin(self.ignore)]
        for name in self.methods:
            if name not in scores:
                raise unknown("method", name, scores.columns)
        empty = [name for name in scores.columns[scores.isna().all()] if name not in self.methods]
        self.left_out |= dict.fromkeys(empty, "empty")
        scores = scores.drop(columns=empty)
        # An average cannot be a numbered dimension or fold, but it can be the last of some numbered rows.
        is_numbered = scores.index.dtype.kind in "if" and scores.index.name not in self.sheet.unclear
        for kind in order:
            lines = (scores if kind == "units" else scores.T).rename(index=str, columns=str)
            if scores.empty or (self.methods if kind == "methods" else is_numbered):
                continue
            found = find_extras(lines, self.keep, are_units=kind == "units", are_columns=kind == order[0])
            self.left_out |= {name: why for name, why in found.items() if why}
            self.guesses += [f"{quoted(name)} is no summary" for name, why in found.items() if not why]
            is_kept = ~lines.index.isin([name for name, why in found.items() if why])
            scores = scores.loc[is_kept] if kind == "units" else scores.loc[:, is_kept]
        if scores.index.name == "row" and not self.keys:
            scores.index = pd.RangeIndex(1, len(scores) + 1, name="row")
        return scores[list(dict.fromkeys(self.methods))] if self.methods else scores
