"""Which column is the label when the user names none. A column in doubt stays where it is, and a note asks."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from dr_core.datasets.columns import Column
from dr_core.datasets.readers.table import LABEL_NAMES, Notes, quoted, quoted_list
from dr_core.errors import DrCoreError
from dr_core.notes import Note

SURE_LABEL_NAMES = ("label", "labels", "class", "target")
_MAX_CLASS_CODES = 30
_GROUP_NAME = re.compile(
    r"(donor|patient|subject|participant|individual|author|speaker|user|animal|mouse) ?(id|no|nr|number|name|code)?"
)


def is_class_like(column: Column) -> bool:
    is_discrete = column.numbers is None or column.is_whole
    return is_discrete and column.n_distinct <= max(2, len(column.cells) / 2) and not column.is_prose


def has_classes(column: Column) -> bool:
    return is_class_like(column) and column.n_distinct > 1


def _names_of(columns: list[Column]) -> str:
    return quoted_list([column.name for column in columns], 12)


def _advice(text: str) -> Note:
    return Note("advice", text, "label")


def guess_label(candidates: list[Column], everything: list[Column], notes: Notes) -> Column | None:
    """Among the columns of a plain table: by its name, or else words that repeat, or class numbers at either end."""
    if len(everything) < 2:
        return None
    has_x = any(column.key == "x" for column in everything)
    by_name = [column for column in candidates if column.key in LABEL_NAMES and not (has_x and column.key == "y")]
    by_name.sort(key=lambda column: LABEL_NAMES.index(column.key))
    # A column called target is kept from the features even if it is continuous.
    continuous = [column for column in by_name if column.key in SURE_LABEL_NAMES and column.numbers is not None]
    if named := [*filter(has_classes, by_name), *continuous]:
        return named[0]

    ends = [column for column in (everything[-1], everything[0]) if column in candidates]
    words = [column for column in dict.fromkeys((*ends, *candidates)) if column.numbers is None and has_classes(column)]
    numbered = [end for end in ends if end.is_whole and has_classes(end) and end.n_distinct <= _MAX_CLASS_CODES]
    peers = [column for column in everything[:: 1 + len(everything) // 50] if column not in numbered[:1]]
    codes = [end for end in numbered if _has_few_values(end, peers) and not _may_be_count(end, peers)]
    label: Column | None
    if everything[-1] in codes and codes[0].n_distinct <= 10:
        label = next((column for column in words if repeats_label(column, codes[0])), codes[0])
    else:
        label = min(words, key=_flaws_as_label, default=next(iter(codes), None))

    if label is None:
        notes += [
            _advice(
                f"{quoted(end.name)} is used as a feature, but its {end.n_distinct} whole numbers could be classes. "
                "If it is the label, say so (--label)."
            )
            for end in numbered
            if _has_few_values(end, peers) or (_is_even(end) and _has_own_range(end, peers))
        ]
    elif rivals := [column for column in (*words, *codes) if column is not label and not repeats_label(column, label)]:
        notes.append(
            _advice(f"The label was guessed. If it is another column, such as {_names_of(rivals)}, say so (--label).")
        )
    return label


def _could_be_labels(columns: list[Column]) -> list[Column]:
    """For columns that describe the rows, where a class may have a long name and stored numbers are mostly counts."""
    return [
        column
        for column in columns
        if 1 < column.n_distinct <= max(2, len(column.cells) / 2)
        and (column.numbers is None or column.is_whole)
        and (_is_stated_as_classes(column) or column.n_distinct <= _MAX_CLASS_CODES)
    ]


def _is_stated_as_classes(column: Column) -> bool:
    """Clusters named "0", "1" and "2" are stored as words."""
    return not isinstance(column.cells, np.ndarray) or column.key in LABEL_NAMES


def label_from_obs(columns: list[Column], notes: Notes) -> Column | None:
    candidates = _could_be_labels(columns)
    if len(candidates) == 1 and _is_stated_as_classes(candidates[0]) and not _GROUP_NAME.fullmatch(candidates[0].key):
        return candidates[0]
    if candidates:
        notes.append(_advice(f"No label is used. To use one, choose it (--label) from {_names_of(candidates)}."))
    return None


def label_from_file(columns: list[Column], notes: Notes) -> Column | None:
    candidates = _could_be_labels(columns) or list(filter(has_classes, columns))
    candidates = [column for column in candidates if column.key in SURE_LABEL_NAMES] or candidates
    if len(candidates) > 1:
        raise DrCoreError(
            f"Several columns could be the label: {_names_of(candidates)}. Choose one (--label) or none (--no-label)."
        )
    if columns and not candidates:
        notes.append(
            _advice(f"No label is used, as no classes repeat in {_names_of(columns)}. To use one, name it (--label).")
        )
    return next(iter(candidates), None)


def grouping_hint(columns: list[Column]) -> list[Note]:
    for column in columns:
        if _GROUP_NAME.fullmatch(column.key) and is_class_like(column) and column.n_distinct > 1:
            advice = (
                f"Several rows share each value of {quoted(column.name)}. If such rows are related, keep them on one "
                "side of every split (--group-by), or the answer may look surer than it is."
            )
            return [Note("advice", advice, "group_by")]
    return []


def repeats_label(column: Column, label: Column) -> bool:
    if len(label.cells) < 5 * label.n_distinct or not (column.numbers is None or column.is_whole):
        return False
    if column.n_distinct != label.n_distinct:
        return False
    pairs = pd.DataFrame({"column": column.categories, "label": label.categories}).dropna().drop_duplicates()
    return len(pairs) == label.n_distinct


def _class_sizes(column: Column) -> pd.Series:
    return pd.Series(column.categories).value_counts()


def _flaws_as_label(column: Column) -> tuple[bool, bool]:
    sizes = _class_sizes(column)
    return sizes.iloc[1] < 2, sizes.sum() < len(column.cells)


def _has_few_values(column: Column, peers: list[Column]) -> bool:
    return bool(column.n_distinct <= 0.6 * np.median([peer.n_distinct for peer in peers if peer is not column] or [0]))


def _is_even(column: Column) -> bool:
    sizes = _class_sizes(column)
    return bool(sizes.min() >= max(2, 0.5 * sizes.mean()))


def _has_own_range(column: Column, peers: list[Column]) -> bool:
    """Digits beside pixels have, and one answer on a scale of 1 to 5 beside the others has not."""
    own, *others = (np.nanmax(other.numbers) for other in (column, *peers) if other.numbers is not None)
    return bool(others) and bool(own != np.median(others))


def _may_be_count(column: Column, peers: list[Column]) -> bool:
    """A rare gene or word among other counts has few values too. They thin out, and it is named like the rest."""
    numeric = [peer for peer in peers if peer.numbers is not None and peer is not column]
    if not numeric or not all(peer.is_whole for peer in numeric):
        return False
    sizes = _class_sizes(column).sort_index()
    starts_at_zero = sizes.index[0] == 0
    falls_from_zero = starts_at_zero and len(sizes) <= 3 and (np.diff(sizes) < 0).all()
    if not falls_from_zero and (_is_even(column) or (len(sizes) <= 3 and not starts_at_zero)):
        return False
    if not column.was_named:
        return len(numeric) >= 20
    own, *stems = (re.sub(r"[\d ]+", "", other.key) for other in (column, *numeric))
    stem, count = Counter(stems).most_common(1)[0]
    if count > max(1, 0.8 * len(stems)):  # a series, such as pixel1, pixel2
        return own == stem
    are_symbols = np.mean([bool(re.fullmatch(r"[A-Z].*\d.*|[A-Z-]{3,6}", peer.name)) for peer in numeric]) > 0.5
    return not column.name.islower() if are_symbols else len(numeric) >= 20 and not falls_from_zero
