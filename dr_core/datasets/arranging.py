"""A table with one row per point and all that describes the points: transposing, labels from a file, and summaries."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.columns import Column, columns_of, n_rows_of, simplified, split_array
from dr_core.datasets.joins import RowKeys, match_rows, possible_ids
from dr_core.datasets.readers.cells import typed
from dr_core.datasets.readers.formats import existing_path, read_table
from dr_core.datasets.readers.table import Limits, Table, Upload
from dr_core.datasets.roles import LABEL_NAMES, unmeasured
from dr_core.errors import DrCoreError, Question, format_list, quoted, quoted_list, taking_no_options
from dr_core.notes import Note

_SAMPLE = "sample"  # the column that holds the header of a transposed table
_Statistics = Mapping[str, Callable[[Array], Any]]
_SUM_OR_MEAN: _Statistics = {"sum": np.nansum, "mean": np.nanmean}
_SUMMARY_ROWS: Mapping[str, _Statistics] = {  # what a row may hold, by its name
    "(grand |column )?(totals?|sums?|summe|gesamt|means?|averages?|avg|all|overall)": _SUM_OR_MEAN,
    "median": {"median": np.nanmedian},
    "min(imum)?": {"minimum": np.nanmin},
    "max(imum)?": {"maximum": np.nanmax},
    "sd|std?( ?dev)?|standard deviation": {"spread": np.nanstd, "sample spread": partial(np.nanstd, ddof=1)},
}
_FEWEST_SUMMED_ROWS, _MOST_SUMMARY_ROWS = 5, 8
_MEAN_COLUMN = re.compile(r"(.* )?(mean|average|avg|overall)( .*)?")
_Check = tuple[Any, Any, Array]  # what was found, its exact value, and the column whose range gives the scale


def arrange(table: Table, options: Mapping[str, Any], limits: Limits) -> tuple[Table, list[Column]]:
    if not n_rows_of(table):
        raise DrCoreError("It has no rows of data.")
    about: list[Column] = []
    if options.get("transpose"):
        table, about = _transposed(table, options, limits)
    if any(options.get(name) for name in ("label", "group_by", "ignore", "features")) and "labels_from" not in options:
        table = split_array(table, limits)
    columns = columns_of(table)
    if file := options.get("labels_from"):
        about, note = _label_file(file if isinstance(file, Upload) else existing_path(file), table, columns, limits)
        table = replace(table, notes=[*table.notes, note])
    for column in about:
        name = f"{column.name} (second)" if column.name in table.frame else column.name
        columns.append(replace(column, name=name, is_annotation=True, is_added=bool(file)))
    return table, columns


def _transposed(table: Table, options: Mapping[str, Any], limits: Limits) -> tuple[Table, list[Column]]:
    """The header becomes the IDs, and the ID column the header. Also gives what the file says about its columns."""
    if table.text or table.parts:
        raise DrCoreError("Documents and AnnData cannot be transposed, as their rows are the points. Turn that off.")
    notes = [*table.notes, Note("data", "The table was transposed: each of the file's columns is a row here.")]
    if table.matrix is not None:
        limits.check(rows=table.matrix.shape[1])
        frame = pd.DataFrame({_SAMPLE: table.matrix_names} if table.matrix_names else {})
        return Table(frame, notes=notes, matrix=table.matrix.T), []
    columns = columns_of(table)
    ignored = (*options.get("ignore", ()), table.row_id)
    points = [each for each in columns if (each.is_numeric or each.problem) and each.name not in ignored]
    unused = unmeasured(table, [each for each in points if not each.is_empty], columns)
    are_named_as_ids = bool(points) and points[-1] in unused  # the points may have names such as ID_7
    points = [each for each in points if not each.is_empty and (are_named_as_ids or each not in unused)]
    if not points:
        raise DrCoreError("It has no column of numbers, so it cannot be transposed. Turn that off.")
    limits.check_shape(len(points), len(table.frame))
    others = sorted(set(columns) - set(points), key=columns.index)
    heading = next(iter(possible_ids(table, others, columns) or [each for each in others if not each.is_numeric]), None)
    if left_out := [column.name for column in others if column is not heading]:
        notes.append(Note("data", f"Left out before transposing: {quoted_list(left_out)}."))
    names = dict.fromkeys([_SAMPLE])
    for number, name in enumerate(heading.words() if heading else [""] * len(table.frame), 1 + table.has_header):
        names[f"{name} (column {number})" if name in names else name or f"column {number}"] = None
    if all(column.is_numeric for column in points):
        turned = Table(pd.DataFrame(np.array([each.numbers for each in points]), columns=[*names][1:], copy=False))
    else:  # a row of words, such as the samples' classes, made every column words, so the cells are read again
        mark = table.decimal or "."
        rows = [[word.replace(".", mark) if each.is_numeric else word for word in each.words()] for each in points]
        turned = typed(
            pd.DataFrame(rows, columns=[*names][1:]), mark, options.get("na", ()), np.arange(1, len(points) + 1)
        )
    ids, about = [column.name for column in points], table.column_annotations
    if table.has_header:
        turned.frame, turned.row_id = pd.concat([pd.DataFrame({_SAMPLE: ids}), turned.frame], axis=1), _SAMPLE
    turned = replace(turned, has_header=bool(heading), lines=None, notes=notes + turned.notes)
    return turned, [] if about is None else columns_of(Table(about.reindex(ids).reset_index(drop=True)))


def _label_file(file: Path | Upload, table: Table, columns: list[Column], limits: Limits) -> tuple[list[Column], Note]:
    """The file's columns in the order of the table's rows, and a note on how they were matched."""
    keys = RowKeys.of(possible_ids(table, columns, columns), np.arange(n_rows_of(table)), n_rows_of(table))
    second = _read_label_file(file, keys.n_source_rows, limits)
    if not (added := columns_of(second)):
        raise DrCoreError(f"{file.name} has no column that could hold labels. Give a table with one row per point.")
    if len(added) == 1 and not added[0].key:
        added[0].name = Path(file.name).name
    offered = possible_ids(second, added, added, keys.id_columns) if len(added) > 1 else []
    rows, ids, _ = match_rows(len(second.frame), offered, keys, file.name)
    how = f"by the IDs in {quoted(ids.name)}" if ids else "by their order, as they share no IDs"
    note = Note("data", f"The rows of {file.name} were matched to the data's {how}.")
    return [column.take(rows) for column in added if column is not ids], note


@taking_no_options()
def _read_label_file(file: Path | Upload, n_rows: int, limits: Limits) -> Table:
    """Several columns have a header. A single one has none, unless a line is spare or a label's name is on top."""
    table = split_array(read_table(file, {"separator": "\t"} if ".tsv" in file.name.lower() else {}, limits), limits)
    is_single = len(table.frame.columns) == 1
    if table.lines is None or (table.has_header and not is_single):
        return table
    dialect = {"separator": "\t"} if is_single or ".tsv" in file.name.lower() else {}
    table = read_table(file, dialect | {"header": 0}, limits)
    first, *rest = columns_of(table)[-1].words()
    has_header = first not in rest and (len(rest) == n_rows or simplified(first) in LABEL_NAMES or not is_single)
    line = 1 if table.lines is None else int(table.lines[0])
    return read_table(file, dialect | {"header": line}, limits) if has_header else table


def places(table: Table, rows: Array) -> str:
    word, numbers = ("row", rows + 1) if table.lines is None else ("line", table.lines[rows])
    return f"{word} {format_list(numbers.tolist())}"


def without_summary_rows(table: Table, columns: list[Column], answer: str | None) -> tuple[Table, list[Column]]:
    """Drops last rows that sum up the rows above them. One without a telling name can only be a sum or a mean."""
    if table.matrix is not None or (n_rows := len(table.frame)) <= _FEWEST_SUMMED_ROWS:
        return table, columns
    upwards = range(n_rows - 1, _FEWEST_SUMMED_ROWS - 1, -1)[:_MOST_SUMMARY_ROWS]
    named = list(takewhile(bool, (_statistics_named(columns, row) for row in upwards)))
    statistics = dict(zip(upwards, named or [_SUM_OR_MEAN], strict=False))
    unused = unmeasured(table, columns[:2], columns)  # a saved index counts on through the last row
    numeric = [each.numbers for each in columns if each.is_numeric and each not in unused]

    def sums_up(row: int, n_above: int) -> bool:
        parts = [(each[row], each[:n_above]) for each in numeric if np.isfinite(each[row])]
        parts = [(found, above) for found, above in parts if np.isfinite(above).sum() > 1]
        for summary, compute in statistics[row].items():
            checks = ((found, compute(np.asarray(above, float)), above) for found, above in parts)
            claim = f"The last row, at {places(table, np.array([row]))}, holds the {summary}"
            if _is_dropped(claim, checks, 2 if named else 3, bool(named), answer):
                return True
        return False

    for first in sorted(statistics):  # the first of the named rows may be data, such as a person called Max
        if all(sums_up(row, first) for row in range(first, n_rows)):
            text = f"The last row(s), at {places(table, np.arange(first, n_rows))}, sum up the others and were dropped."
            shorter = replace(table, frame=table.frame.iloc[:first], notes=[*table.notes, Note("data", text)])
            return shorter, [column.take(slice(first)) for column in columns]
    return table, columns


def _statistics_named(columns: list[Column], row: int) -> _Statistics:
    """What the row's name says that it holds. A word that other rows have too is a class, and no name."""
    for words in (column.values for column in columns if not column.is_numeric):
        name = simplified(str(word := words.array[row]))
        for pattern, statistics in _SUMMARY_ROWS.items():
            if re.fullmatch(pattern, name) and (words == word).sum() == 1:
                return statistics
    return {}


@np.errstate(over="ignore", invalid="ignore")
def mean_column(features: list[Column], answer: str | None) -> Column | None:
    """The feature to drop as the mean of the others: the first, the last, or one whose name says so."""
    numeric = [column for column in features if column.is_numeric]
    sample = np.array([column.numbers[:: 1 + len(column) // 100] for column in numeric], dtype=float, ndmin=2)
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    for at, column in enumerate(numeric if len(numeric) > 2 and sample.shape[1] > 5 else ()):
        if (is_named := bool(_MEAN_COLUMN.fullmatch(column.key))) or at in (0, len(numeric) - 1):
            checks = [(sample[at], np.delete(sample, at, axis=0).mean(axis=0), sample[at])]
            if _is_dropped(f"Column {quoted(column.name)} holds the mean", checks, 1, is_named, answer):
                return column
    return None


@np.errstate(over="ignore", invalid="ignore")
def _is_dropped(claim: str, checks: Iterable[_Check], least: int, is_named: bool, answer: str | None) -> bool:
    """A summary is within rounding of its exact value in every check, and at least ``least`` of the columns vary."""
    tolerance = 0.08 if is_named else 0.006  # without a name, luck must be ruled out
    for found, exact, column in checks:
        spread = np.ptp(np.nanquantile(column[np.isfinite(column)][:1000].astype(float), [0.05, 0.95]))
        if not np.all(np.abs(found - exact) <= tolerance * spread + 1e-12 * np.abs(exact)):
            return False
        least -= np.nanmax(column) > np.nanmin(column)
    if least <= 0 and answer is None and not is_named:
        raise Question(f"{claim} of the others. Say whether to drop it or keep it.", summaries=...)
    return bool(least <= 0 and answer != "keep")
