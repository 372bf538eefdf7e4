"""Whether a plan can run on a split of some size, and whether its groups and new rows are kept apart."""

import numbers
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.choices import Choice, format_value
from dr_core.datasets.dataset import Dataset, group_codes, history_of, row_keys, subset, telltale_columns
from dr_core.datasets.loading import load_test_rows
from dr_core.datasets.new_rows import load_new_rows
from dr_core.datasets.readers.table import Upload
from dr_core.engine.plan import DatasetCache, Plan, SplitSize
from dr_core.errors import DrCoreError, Question, explained, format_list, quoted
from dr_core.measures.measure import LabelUse, Measure, check_measure, measures_in, members_of
from dr_core.options import FROM_FILE, FROM_PYTHON, OFFICIAL
from dr_core.reducers.reducer import Reducer, check_reducer
from dr_core.stats.confirmation import MIN_EFFECTIVE_GROUPS, MIN_GROUPS, effective_groups

_MIN_ROWS_IN_A_SPLIT = 2
_SMALLEST_NEIGHBOURHOOD = 5  # that a default is lowered to, if the rows allow it


def largest_dim_at(plan: Plan, size: SplitSize) -> int:
    return min(choice.entry.max_dim(size.fitted, choice.settings).largest for choice in plan.reducers)


def with_defaults_lowered(plan: Plan, size: SplitSize) -> Plan:
    """A neighbourhood that we chose must not stop a run, so one that is too large becomes a third of the rows."""
    n_fitted = size.fitted.n_rows
    limits = dict.fromkeys(("n_neighbors", "perplexity"), n_fitted - 1)
    reducers = tuple(_lowered(choice, limits, n_fitted) for choice in plan.reducers)
    candidates = tuple(tuple(_lowered(choice, limits, n_fitted) for choice in each) for each in plan.candidates)
    measures = []
    for measure in plan.measures:
        members = measures_in([measure])
        n_rows = min(_rows_compared(plan, member, size) for member in members)
        largest = min(member.largest_k(n_rows) for member in members)
        measures.append(_lowered(measure, {"k": largest, "k1": largest - 1, "k2": largest}, n_rows))
    return replace(plan, reducers=reducers, candidates=candidates, measures=tuple(measures))


def _lowered(choice: Choice[Any], limits: Mapping[str, int], n_rows: int) -> Choice[Any]:
    if choice.entry.user_supplied:  # its settings are the user's own
        return choice
    settings, given, lowered = choice.settings, dict(choice.given), choice.lowered
    for parameter in (parameter for parameter in choice.entry.parameters if parameter.name in limits):
        limit = limits[parameter.name]
        is_default = parameter.name not in given or parameter.name in lowered
        if is_default and parameter.low <= limit < settings[parameter.name]:
            value = min(limit, max(n_rows // 3, _SMALLEST_NEIGHBOURHOOD))
            given[parameter.name] = parameter.read(value, choice.entry.key)
            lowered |= {parameter.name}
    return replace(choice, given=tuple(given.items()), lowered=lowered)


def lowered_settings(before: Plan, after: Plan) -> list[str]:
    """A phrase for each default that was lowered, such as "k = 7 for Trustworthiness in place of 12"."""
    earlier: list[Choice[Any]] = [*before.reducers, *before.measures]
    later: list[Choice[Any]] = [*after.reducers, *after.measures]
    phrases = (
        f"{name} = {format_value(value)} for {new.entry.label} in place of {format_value(old.settings[name])}"
        for old, new in zip(earlier, later, strict=False)
        for name, value in new.settings.items()
        if value != old.settings[name]
    )
    return list(dict.fromkeys(phrases))


def has_trials(plan: Plan) -> bool:
    return any(len(candidates) > 1 for candidates in plan.candidates)


def check_trials(plan: Plan, size: SplitSize) -> None:
    if plan.holds_out and size.n_held_out < _MIN_ROWS_IN_A_SPLIT:
        raise DrCoreError(
            f"Tuning scores each trial on rows that it has not learned from, and {size.fitted.n_rows:,} rows in "
            f"{plan.shape.n_classes:,} classes leave none to spare. There are too few rows per class to tune on. "
            "Use more rows, or do not tune."
            if plan.shape.n_classes
            else f"There are too few rows to tune on: {size.fitted.n_rows:,}. Use more rows, or do not tune."
        )
    with explained(f"Tuning {describe_size(size)}."):
        check_split(plan, size, plan.request.dims[0])


def check_split(plan: Plan, size: SplitSize, largest_dim: int, with_measures: bool = True) -> None:
    shape = size.fitted
    if shape.n_rows < plan.shape.n_rows:
        if min(shape.n_rows, size.n_held_out if plan.holds_out else shape.n_rows) < _MIN_ROWS_IN_A_SPLIT:
            raise DrCoreError("That is too few. Use more rows.")
        # That the labels are classes has been checked on all rows.
        shape = replace(shape, n_classes=min(shape.n_classes, max(2, shape.n_rows // 2)))
    for reducer in plan.reducers:
        check_reducer(reducer, plan.data.X, shape, largest_dim)
    for measure in plan.measures if with_measures else ():
        for member in members_of(measure):
            check_measure_at(plan, member, size)
            for reducer in plan.reducers if plan.request.holdout is None else ():
                _check_no_leak(reducer.entry, member.entry)


def _rows_compared(plan: Plan, measure: Measure, size: SplitSize) -> int:
    if measure.uses_base(plan.holds_out):
        return size.fitted.n_rows + plan.holds_out  # a held-out row is not among its own candidates
    n_rows = plan.rows_scored(measure, size.n_scored) if measure.has_local_part else plan.rows_in_space(measure, size)
    scored = plan.new_rows or plan.data
    if not measure.leaves_out_group(plan.holds_out) or (groups := group_codes(scored)) is None:
        return n_rows
    outside = n_rows + 1 - int(np.bincount(groups).max())
    # A part of the rows need not hold the largest group.
    return outside if n_rows == scored.n_rows else max(outside, n_rows // 2)


def check_measure_at(plan: Plan, measure: Choice[Measure], size: SplitSize) -> None:
    n_rows, n_classes = _rows_compared(plan, measure.entry, size), plan.shape.n_classes
    if DatasetCache.of(plan.data).strata is not None and size.n_scored < plan.shape.n_rows:
        n_classes = min(n_classes, max(2, n_rows // 2))
    if measure.entry.leaves_out_group(plan.holds_out) and (plan.new_rows or plan.data).group_by is not None:
        check_measure(measure, max(n_rows, size.n_scored), n_classes)
        with explained(f"{measure.entry.label} leaves out each row's own group."):
            check_measure(measure, n_rows, min(n_classes, 2))
    else:
        check_measure(measure, n_rows, n_classes, plan.data.group_by is not None)


def _check_no_leak(reducer: Reducer, measure: Measure) -> None:
    if reducer.supervised and measure.labels is LabelUse.ALL_AT_ONCE:
        raise DrCoreError(
            f"{reducer.label} is fitted on the labels, and {measure.label} would score it on those same "
            "labels. Hold rows out, or use a measure that does so itself, such as logistic_cv."
        )


def describe_size(size: SplitSize) -> str:
    scored = f" and scores {size.n_held_out:,} others" if size.n_held_out else ""
    return f"fits on {size.fitted.n_rows:,} rows{scored}"


class GroupCount(NamedTuple):
    given: int
    separate: int  # groups that share an equal row count as one
    effective: float


def count_groups(data: Dataset) -> GroupCount:
    groups = DatasetCache.of(data).groups
    return GroupCount(len(pd.unique(data.group_by)), int(groups.max()) + 1, effective_groups(groups))


def why_too_few_groups(data: Dataset, subject: str = "the data has") -> str | None:
    if data.group_by is None:
        return None
    count, column = count_groups(data), history_of(data).encoder.group
    way_out = f". If rows with the same {quoted(column)} are unrelated, choose no group column" if column else ""
    if count.separate < MIN_GROUPS:
        return f"a calibrated answer needs at least {MIN_GROUPS} groups, and {subject} {_described(count)}{way_out}"
    if count.effective < MIN_EFFECTIVE_GROUPS:
        return (
            f"{subject} {_described(count)}, but so unequal in size that they weigh as {count.effective:.1f}, and a "
            f"calibrated answer needs {MIN_EFFECTIVE_GROUPS}. Keep fewer rows of the largest groups{way_out}"
        )
    return None


def too_few_groups_warning(data: Dataset) -> Question | None:
    """What to say before a run whose groups allow no verdict."""
    if not (reason := why_too_few_groups(data)):
        return None
    return Question(f"This run will give scores but no verdict: {reason}.", **_way_out(data))


def _way_out(data: Dataset) -> dict[str, bool]:
    """Groups that were given as values came from no option."""
    return {"group_by": False} if history_of(data).encoder.group else {}


def check_groups_can_be_parted(data: Dataset, predicts_labels: bool) -> None:
    """For a run that learns from some groups and is scored on others."""
    if data.group_by is None:
        return
    count = count_groups(data)
    if count.separate < 2:
        raise Question(
            f"This run scores rows of groups that it has not learned from, and the data has {_described(count)}. "
            "Group by another column, or by none.",
            **_way_out(data),
        )
    lone = classes_in_one_group(data) if predicts_labels else []
    n_others = DatasetCache.of(data).shape.n_classes - len(lone)
    if lone and n_others < 2:
        which = f"The class {format_list(lone)}" if n_others and len(lone) == 1 else "Each class"
        which = f"Each of the classes {format_list(lone)}" if n_others and len(lone) > 1 else which
        raise DrCoreError(
            f"{which} lies within one group, so it could never be predicted from the other groups. "
            "Group by another column, or use a measure that reads no labels."
        )


def classes_in_one_group(data: Dataset) -> list[str]:
    """Their names, in quotes."""
    cache = DatasetCache.of(data)
    if data.group_by is None or data.labels is None:
        return []
    n_groups = pd.Series(cache.groups).groupby(cache.labels).nunique().to_numpy()
    return [quoted(str(name)) for name in np.unique(data.labels)[n_groups == 1]]


def check_no_shared_groups(new_rows: Dataset, data: Dataset) -> None:
    if new_rows.group_by is None or data.group_by is None:
        return
    if shared := sorted(set(map(str, new_rows.group_by)) & set(map(str, data.group_by))):
        raise DrCoreError(
            f"These groups have both new rows and training rows: {format_list([quoted(name) for name in shared])}. "
            "Keep each group on one side, or hold out a share of all the rows, which does so."
        )
    if blank := [row + 1 for row, group in enumerate(new_rows.group_by) if group == ""]:
        raise DrCoreError(
            f"Some new rows have no group (number {format_list(blank)}), so they may belong to a group of the "
            "training rows. Give every new row its group."
        )


def _described(count: GroupCount) -> str:
    groups = f"{count.separate:,} group{'' if count.separate == 1 else 's'}"
    return groups if count.separate == count.given else f"{groups} (of {count.given:,}, as some share equal rows)"


def read_holdout(given: Any, data: Dataset) -> tuple[float | str | None, Dataset | None]:
    """The request's value for what a user gave as ``holdout``, and the new rows if it holds any."""
    if isinstance(given, str | PathLike | Upload) and given != OFFICIAL:
        return FROM_FILE + (given.name if isinstance(given, Upload) else str(given)), load_new_rows(given, data)
    if given is None or isinstance(given, str | numbers.Number):
        return cast(float | str | None, given), None  # the request checks it
    return FROM_PYTHON, load_new_rows(given, data)


def official_rows(data: Dataset) -> Dataset:
    """The data set's own test rows. Any that repeat a training row are left out, with a note."""

    def load() -> Dataset:
        rows = load_test_rows(data)
        repeats = _repeats(rows, data)
        if repeats.any():
            rows = subset(rows, np.flatnonzero(~repeats))
            rows.notes = [*rows.notes, f"{repeats.sum():,} row(s) that repeat a training row were left out."]
        return rows

    return DatasetCache.of(data).shared("official test rows", load)


def check_new_rows(new_rows: Dataset, data: Dataset, needs_labels: bool) -> None:
    if new_rows.n_rows < 2:
        raise DrCoreError("There is only one new row. Give at least two to score.")
    repeats = DatasetCache.of(new_rows).shared("repeats", lambda: _repeats(new_rows, data), data.fingerprint)
    if repeats.any():
        raise DrCoreError(
            f"{repeats.sum():,} of the {new_rows.n_rows:,} new rows also occur among the training rows (number "
            f"{format_list((np.flatnonzero(repeats) + 1).tolist())}). The reducers would have seen them, so remove "
            "them from one side. Or hold out a share of all the rows, which keeps equal rows together."
        )
    if needs_labels and new_rows.labels is None:
        raise DrCoreError("The measure reads labels, and the new rows have none. Give their labels too.")
    if new_rows.labels is None or data.labels is None or DatasetCache.of(data).strata is None:
        return
    is_unknown = ~pd.Index(new_rows.labels).isin(data.labels)
    if is_unknown.any():
        names = [quoted(str(label)) for label in pd.unique(new_rows.labels[is_unknown])]
        raise DrCoreError(
            f"The new rows have classes that no training row has: {format_list(names)}. Nothing could predict them. "
            "Write the labels alike on both sides, or remove those rows."
        )


def codes_like(held_out: Dataset, fitted: Dataset) -> Array | None:
    """The held-out labels in the codes of the fitted rows. A class that those lack gets a code after theirs."""
    if held_out.labels is None or fitted.labels is None:
        return None
    classes = pd.Index(np.unique(fitted.labels))
    return classes.append(pd.Index(held_out.labels)).unique().get_indexer(held_out.labels)


def _repeats(new_rows: Dataset, data: Dataset) -> Array:
    """Marks the new rows that equal a row of the data."""
    # Standardised values of one row may differ in their last digits, depending on how the row was given.
    old, new = (rows.X.round(9) if history_of(data).preprocessing.standardize else rows.X for rows in (data, new_rows))
    if isinstance(old, np.ndarray):
        columns = zip(telltale_columns(old).T, telltale_columns(new).T, strict=True)
        old = old[np.all([pd.Index(of_old).isin(of_new) for of_old, of_new in columns], axis=0)]
    keys = list(row_keys(new))
    in_both = set(keys).intersection(row_keys(old))
    return np.array([key in in_both for key in keys])
