"""Which column is the label when neither the user nor the format names one."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.columns import Column, simplified
from dr_core.datasets.defaults import group_columns
from dr_core.errors import Question, format_list, quoted, quoted_list
from dr_core.notes import Note

SURE_LABEL_NAMES = ("label", "labels", "class", "target")
LABEL_NAMES = (
    *SURE_LABEL_NAMES, "classes", "category", "species", "cultivar", "quality", "diagnosis", "outcome", "topic",
    "sentiment", "group", "cluster", "type", "y",
)  # fmt: skip
_MAX_CODES = 30  # more whole numbers than this are no classes


def guess_label(
    columns: list[Column], features: Collection[Column], advice: list[Note], by_name_only: bool = False
) -> Column | None:
    """In a plain table: a column with a label's name, or else class numbers at an end, or words that repeat.

    ``by_name_only`` is for a DataFrame. If all its columns are numbers, it is usually the features alone.
    """
    by_name_only = by_name_only and all(column.is_numeric for column in columns)
    if len(columns) < 2:
        return None
    candidates = [column for column in columns if column not in features]
    label = _named_label(candidates, columns, SURE_LABEL_NAMES if by_name_only else LABEL_NAMES)
    if label or by_name_only:
        return label

    ends = [column for column in (columns[-1], columns[0]) if column not in features]
    words = [column for column in dict.fromkeys([*ends, *candidates]) if not column.is_numeric and column.repeats]
    # A column with gaps, or with one remark in it, is the less likely label.
    words = sorted(
        (column for column in words if not column.is_prose),
        key=lambda column: (column.sizes[1] < 2, column.sizes.sum() < len(column)),
    )
    if words:
        ends = [end for end in ends if end is columns[-1] and end.is_whole and end.n_distinct <= 10]
        words.sort(key=lambda column: not any(is_copy(end, column) for end in ends))
        ends = [end for end in ends if not is_copy(end, words[0])]
    label = next((end for end in ends if _holds_class_numbers(end, columns, advice)), next(iter(words), None))
    if label and (rivals := [column.name for column in words if column is not label and not is_copy(column, label)]):
        text = f"The label was guessed. If it is another column, such as {quoted_list(rivals, 12)}, choose that."
        advice.append(Note("advice", text, "label"))
    return label


def _named_label(candidates: list[Column], columns: list[Column], names: tuple[str, ...]) -> Column | None:
    has_x = any(column.key == "x" for column in columns)
    named = [column for column in candidates if column.key in names and not (has_x and column.key == "y")]
    named.sort(key=lambda column: names.index(column.key))
    classes = [column for column in named if column.repeats and not (column.is_prose and column.n_distinct > 100)]
    # A column called target is kept from the features even if it is continuous.
    found = classes + [
        column for column in named if column.key in SURE_LABEL_NAMES and (column.is_numeric or column.problem)
    ]
    label = next((column for column in found if not is_among_counts(column, columns)), None)
    if found and not label:
        raise _label_or_feature(found[0], "is named like a label, but stands among counts")
    return label


def _holds_class_numbers(end: Column, columns: list[Column], advice: list[Note]) -> bool:
    """Whether a first or last column is the label. It needs far fewer values than the other columns."""
    if not (end.is_whole and end.repeats and end.n_distinct <= _MAX_CODES):
        return False
    is_last = end is columns[-1]
    others = columns[-2::-1] if is_last else columns[1:]
    peers = others[:: 1 + len(others) // 50]
    is_even = end.sizes[-1] >= max(2, end.sizes.mean() / 2)
    has_few_values = end.n_distinct <= 0.6 * np.median([peer.n_distinct for peer in peers])
    is_one_of_many_counts = not is_even and len(peers) >= 20 and all(map(_is_count, [end, *peers]))
    if has_few_values and not is_one_of_many_counts:
        if not end.is_named and (is_last or is_even or end.n_distinct <= 3):
            return True  # files without a header keep to this custom
        if any(peer.is_prose for peer in peers) and not any(peer.is_numeric for peer in peers):
            return True  # beside documents, it could be no feature
        neighbour = others[0]
        is_like_neighbour = neighbour.is_whole and neighbour.n_distinct <= end.n_distinct + (
            3 if end.n_distinct > 2 else 0
        )
        is_yes_or_no = end.n_distinct == 2 and np.nanmax(end.numbers) == 1 and not all(map(_is_count, peers))
        if is_last and not is_like_neighbour and (is_yes_or_no or (is_even and _are_numbered(end))):
            return True
        if is_last or (end.n_distinct <= 10 and (is_even or end.n_distinct == 2)):
            raise _label_or_feature(end, f"has only {end.n_distinct} different whole numbers")
    tops = [np.nanmax(peer.numbers) for peer in peers if peer.is_numeric]
    if has_few_values or (is_even and tops and np.nanmax(end.numbers) != np.median(tops)):
        text = f"{quoted(end.name)} is used as a feature, but its {end.n_distinct} whole numbers could be classes."
        advice.append(Note("advice", f"{text} If it is the label, say so.", "label"))
    return False


def _are_numbered(column: Column) -> bool:
    """Classes are numbered from 0 or 1, with no gaps."""
    lowest, highest = np.nanmin(column.numbers), np.nanmax(column.numbers)
    return bool(lowest in (0, 1) and highest - lowest + 1 == column.n_distinct)


def _label_or_feature(column: Column, why: str) -> Question:
    return Question(
        f"{quoted(column.name)} {why}, so it could be the label or a feature. Name the label, or say that there is "
        "none.",
        label=...,
    )


def _is_count(column: Column) -> bool:
    return column.is_whole and bool(np.nanmin(column.numbers) >= 0)


def is_among_counts(column: Column, columns: list[Column]) -> bool:
    """In a table of word counts, "class" and "id" are words like the others, and so are no guide to a role."""
    at = columns.index(column)
    if not (0 < at < len(columns) - 1 and column.name.isalpha() and column.name.islower() and column.repeats):
        return False
    return all(each.is_whole and np.nanmin(each.numbers) == 0 for each in columns[max(0, at - 2) : at + 3])


def pick_label(columns: list[Column], advice: list[Note], must_choose: bool) -> Column | None:
    """Among columns that describe the rows, as in a file of labels or AnnData's obs: the only one that has classes."""
    found = [
        column for column in columns if column.repeats and (not column.is_numeric or column.n_distinct <= _MAX_CODES)
    ]
    if must_choose:
        found = found or [column for column in columns if column.repeats]
        found = [column for column in found if column.key in SURE_LABEL_NAMES] or found
    if len(found) == 1:
        may_be_other = (found[0].is_numeric and found[0].key not in LABEL_NAMES) or group_columns([found[0].key])
        if must_choose or not may_be_other:
            return found[0]
    names = quoted_list([column.name for column in found or columns], 12)
    if must_choose and found:
        raise Question(
            f"Several columns could be the label: {names}. Choose one, or say that there is none.", label=...
        )
    if found or (must_choose and columns):
        advice.append(Note("advice", f"No label is used. To use one, choose it from {names}.", "label"))
    return None


def is_copy(column: Column, label: Column) -> bool:
    """Whether the column tells the same classes apart as the label does, under any names."""
    if column.is_fractional or len(label) < 5 * label.n_distinct or column.n_distinct != label.n_distinct:
        return False
    pairs = pd.DataFrame({"column": column.classes.array, "label": label.classes.array})
    return len(pairs.dropna().drop_duplicates()) == label.n_distinct


def spelling_notes(labels: Array) -> list[Note]:
    spellings: dict[str, list[str]] = {}
    for label in pd.unique(labels) if labels.dtype == object else ():
        # Signs tell classes apart, as in -1, CD4+ and >50K.
        signs = "".join(filter("+<>".__contains__, label)) + "-" * ("-" in label.strip("'\"")[:1] + label[-1:])
        spellings.setdefault(simplified(label.casefold()) + signs, []).append(quoted(label))
    alike = [" and ".join(each) for key, each in spellings.items() if key and len(each) > 1]
    text = f"These labels differ only in case or punctuation, and count as different classes: {format_list(alike)}."
    return [Note("data", text)] if alike else []
