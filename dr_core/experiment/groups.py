"""Whether the groups that a user gave allow a confirmation, folds and held-out rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dr_core.datasets.dataset import Dataset, history_of
from dr_core.errors import DrCoreError, Question, format_list, quoted
from dr_core.experiment.dataset_cache import DatasetCache
from dr_core.stats.confirmation import MIN_EFFECTIVE_GROUPS, MIN_GROUPS, effective_groups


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
