"""What each column is for. An option decides first, then the format, then a short list of names and a few rules.

Where a column could be either of two things, and that would change the result, the user is asked.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dr_core.datasets.columns import Column, find_column
from dr_core.datasets.defaults import can_be_groups, group_columns
from dr_core.datasets.readers.documents import holds_words
from dr_core.datasets.readers.table import Table
from dr_core.errors import DrCoreError, Question, quoted, quoted_list
from dr_core.notes import Note

_SURE_LABEL_NAMES = ("label", "labels", "class", "target")
LABEL_NAMES = (
    *_SURE_LABEL_NAMES, "classes", "category", "species", "cultivar", "quality", "diagnosis", "outcome", "topic",
    "sentiment", "group", "cluster", "type", "y",
)  # fmt: skip
_TEXT_NAMES = ("text", "document", "doc", "message", "content", "body", "sentence", "review", "abstract", "tweet")
_OWNERS = (
    "subject|participant|patient|donor|respondent|sample|specimen|case|record|user|customer|client|account|member|"
    "student|employee|order|invoice|item|product|movie|ticket|serial|cell|row"
)
INDEX_NAME = re.compile(r"index|idx|row( ?(number|no|names?))?|(unnamed|level|index level) \d+")
ID_NAME = re.compile(rf"(.* )?(id|uid|uuid|guid|barcode)|id .*|({_OWNERS})id|{INDEX_NAME.pattern}")
_DOUBTFUL_NAME = re.compile(r".*id|(.* )?(no|nr|num|number|code|key|identifier|isbn|sku)")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)|date .*")
_FIRST_DAY = 3000  # days since 1970 or 1900, as R and Excel count them, are above this
_MAX_CLASS_NUMBERS, _MAX_ONE_HOT = 30, 100
_AS_ID, _AS_ASKED, AS_CATEGORICAL = "as an ID", "as asked", "as categorical"


class ColumnRole(NamedTuple):
    name: str
    role: str
    first_values: tuple[str, ...]


def column_role(column: Column, role: str) -> ColumnRole:
    return ColumnRole(column.name, role, tuple(word[:200] for word in column.words(slice(3))))


@dataclass
class Roles:
    label: Column | None = None
    text: Column | None = None
    group: Column | None = None
    features: list[Column] = field(default_factory=list)
    left_out: dict[Column, str] = field(default_factory=dict)  # with the reason
    ids: list[Column] = field(default_factory=list)  # those left out that may name the rows, the likeliest first
    advice: list[Note] = field(default_factory=list)

    def free(self, columns: Sequence[Column]) -> list[Column]:
        taken = {self.label, self.text, self.group, *self.left_out}
        return [column for column in columns if column not in taken]

    def role_of(self, column: Column) -> str:
        if column in self.left_out:
            return f"left out {self.left_out[column]}"
        return {self.label: "label", self.text: "text", self.group: "group"}.get(column, "feature")

    def notes(self) -> list[Note]:
        columns = {"label": self.label, "text": self.text, "group_by": self.group}
        words = {"label": "The label is", "text": "The text is", "group_by": "The rows are grouped by"}
        notes = [Note("data", f"{words[role]} {quoted(each.name)}.", role) for role, each in columns.items() if each]
        for reason in dict.fromkeys(self.left_out.values()):
            names = [column.name for column, why in self.left_out.items() if why == reason]
            notes.append(Note("data", f"Left out {reason}: {quoted_list(names, 12)}."))
        return notes + self.advice

    def guesses(self, table: Table, options: Mapping[str, Any]) -> dict[str, list[str]]:
        """The columns, by role, that neither an option nor the format decided. The groups are always shown anyway."""
        unused = [column for column, why in self.left_out.items() if why != _AS_ASKED and not column.is_annotation]
        found: dict[str, Sequence[Column | None]] = {"label": [self.label], "text": [self.text], "id": self.ids[:1]}
        found["left_out"] = [column for column in unused if column not in self.ids[:1]]
        declared = (table.label, table.text, table.row_id)
        names = {role: [each.name for each in found[role] if each and each.name not in declared] for role in found}
        return {role: names[role] for role in names if names[role] and role not in options}


def assign_roles(table: Table, columns: list[Column], options: Mapping[str, Any], is_frame: bool = False) -> Roles:
    roles, listed = _given_roles(table, columns, options)
    roles.left_out |= unmeasured(table, [column for column in roles.free(columns) if column not in listed], columns)
    group = None if "group_by" in options else _likely_group(table, columns, roles, listed)
    free = roles.free(columns)
    if not roles.label and "label" not in options:
        others = [column for column in free if column is not group]
        added = [column for column in others if column.is_added]
        if about := added if "labels_from" in options else [column for column in others if column.is_annotation]:
            roles.label = _annotated_label(about, roles.advice)
        elif not table.text and "labels_from" not in options:
            roles.label = _guess_label(others, listed, roles.advice, is_frame)
        is_plain = group and group in free and group.repeats and (group.is_added or not group.is_annotation)
        if group and is_plain and not group.is_numeric and not roles.label:
            roles.label = group  # the donors' names are the only possible label
    if group and not (roles.label and (roles.label is group or _is_copy(group, roles.label))):
        roles.group = group
        roles.left_out.pop(group, None)
    elif "group_by" not in options:
        roles.advice += _grouping_advice(columns)
    if table.matrix is None and not roles.text and "text" not in options and not listed:
        roles.text = guess_text([column for column in roles.free(columns) if not column.is_annotation])
    for column in roles.free(columns):
        if reason := _why_no_feature(column, columns, roles, listed, options):
            roles.left_out[column] = reason
    roles.features, roles.ids = roles.free(columns), id_columns(table, roles.left_out)
    if roles.ids and roles.left_out[roles.ids[0]] != _AS_ASKED:
        roles.left_out[roles.ids[0]] = _AS_ID
    return roles


def _given_roles(table: Table, columns: list[Column], options: Mapping[str, Any]) -> tuple[Roles, set[Column]]:
    """The roles that the user gave, or else the format, and the features if the user listed them."""
    declared = {"label": None if "labels_from" in options else table.label, "text": table.text, "group_by": None}
    names = [options.get(role, name) for role, name in declared.items()]
    label, text, group = (None if name is None or name is False else find_column(columns, name) for name in names)
    listed, ignored = ({find_column(columns, name) for name in options.get(key, ())} for key in ("features", "ignore"))
    if "label" not in options and label in {group, text, *listed, *ignored}:
        label = None
    if label and label is group:
        why = "cannot be both the label and the groups, because no class would be on both sides of a split"
        raise Question(f"{quoted(label.name)} {why}. Choose another column for one of them.", label=..., group_by=...)
    for role, column in (("is the label", label), ("holds the groups", group)):
        if column and (column is text or column in listed):
            raise DrCoreError(f"{quoted(column.name)} {role}, so it cannot be reduced too. Choose another.")
    if listed and (text or table.matrix is not None):
        raise DrCoreError("Feature columns can be chosen in a table of columns only, not beside a text or an array.")
    left_out = {column: _AS_ASKED for column in columns if column in ignored and column not in (label, text, group)}
    return Roles(label, text, group, left_out=left_out), listed


def unmeasured(table: Table, candidates: Sequence[Column], columns: list[Column]) -> dict[Column, str]:
    """The candidates that measure nothing, such as IDs and dates, each with the reason."""
    filled = [column for column in columns if not column.is_empty]
    reasons = {column: "as empty" for column in candidates if column.is_empty}
    for column in (column for column in candidates if not column.is_empty):
        if column.name == table.row_id or _is_id(column, filled):
            reasons[column] = _AS_ID
        elif _DATE_NAME.fullmatch(column.key) and column.is_numeric and np.nanmin(column.numbers) > _FIRST_DAY:
            reasons[column] = "as a date"
    return reasons


def _is_id(column: Column, columns: list[Column]) -> bool:
    """An ID has an ID's name, counts the rows, or stands first as a saved index or as long, distinct numbers."""
    if not column.is_fractional and ID_NAME.fullmatch(column.key):
        return not _is_among_counts(column, columns)
    if not column.is_whole or len(columns) < 2:
        return False
    if re.fullmatch(f"({_OWNERS})( (no|nr|number|code))?", column.key) and column.is_distinct:
        return True
    if column is not columns[0]:
        return len(column) >= 20 and column.numbers[0] in (0, 1) and column.counts_rows
    if (column.counts_rows and len(column) >= 5) or (not column.key and columns[1].key):
        return column.n_distinct > len(column) / 5
    tops = [np.nanmax(np.abs(other.numbers)) for other in columns[1:50] if other.is_numeric]
    is_long = np.nanmedian(column.numbers) >= max(10_000, 100 * np.median(tops or [0]))
    return bool(is_long and column.n_distinct >= 0.8 * len(column) and re.search("^$|code|number", column.key))


def _is_among_counts(column: Column, columns: list[Column]) -> bool:
    """In a table of word counts, "class" and "id" are words like the others, and so are no guide to a role."""
    at = columns.index(column)
    is_word = 0 < at < len(columns) - 1 and column.name.isalpha() and column.name.islower() and column.repeats
    return is_word and all(each.is_whole and np.nanmin(each.numbers) == 0 for each in columns[at - 1 : at + 2])


def id_columns(table: Table, left_out: Mapping[Column, str]) -> list[Column]:
    """The columns that may name the rows. Distinct values come first, and then those that do not only count rows."""
    named = [column for column, why in left_out.items() if why == _AS_ID and column.n_distinct > len(column) / 2]
    # Names with a few repeats are IDs with a fault, which must not pass for having none.
    words = [each for each in left_out if not (each.is_numeric or each.is_prose) and each.n_distinct > 0.9 * len(each)]
    found = dict.fromkeys(named + words)
    return sorted(found, key=lambda each: (not each.is_distinct, each.counts_rows, each.name != table.row_id))


def _guess_label(columns: list[Column], listed: set[Column], advice: list[Note], is_frame: bool) -> Column | None:
    """A column with a label's name, or else class numbers at an end, or else words that repeat."""
    by_name_only = is_frame and all(column.is_numeric for column in columns)  # it usually holds the features alone
    candidates = [column for column in columns if column not in listed and len(columns) > 1]
    has_x = any(column.key == "x" for column in columns)  # then y is an axis
    names = [name for name in (_SURE_LABEL_NAMES if by_name_only else LABEL_NAMES) if not (has_x and name == "y")]
    named = sorted((each for each in candidates if each.key in names), key=lambda each: names.index(each.key))
    targets = [each for each in named if each.key in _SURE_LABEL_NAMES and (each.is_numeric or each.problem)]
    label = next(iter([column for column in named if column.repeats] + targets), None)
    if label and _is_among_counts(label, columns):
        raise _label_or_feature(label, "is named like a label, but stands among counts")
    if label or by_name_only or not candidates:
        return label
    ends = [column for column in (columns[-1], columns[0]) if column not in listed]
    words = [column for column in dict.fromkeys(ends + candidates) if column.repeats and not column.is_numeric]
    words = [column for column in words if not column.is_prose]
    # A column with gaps, or with one remark in it, is the less likely label.
    words.sort(key=lambda column: (column.classes.value_counts().iloc[1] < 2, column.classes.hasnans))
    if words:  # then only a last column of a few numbers comes before them, unless it is their code
        ends = [end for end in ends if end is columns[-1] and end.is_whole and end.n_distinct <= 10]
        if coded := [column for column in words for end in ends if _is_copy(end, column)]:
            return coded[0]
    return next((end for end in ends if _holds_class_numbers(end, columns, advice)), next(iter(words), None))


def _holds_class_numbers(end: Column, columns: list[Column], advice: list[Note]) -> bool:
    """Few whole numbers beside columns with many more are the label in a plain case, and are asked about otherwise."""
    if not (end.is_whole and end.repeats and end.n_distinct <= _MAX_CLASS_NUMBERS):
        return False
    is_last, sizes = end is columns[-1], end.classes.value_counts()
    others = (columns[-2::-1] if is_last else columns[1:])[:: 1 + len(columns) // 50]
    is_even = sizes.min() >= max(2, sizes.mean() / 2)
    has_few = end.n_distinct <= 0.6 * np.median([other.n_distinct for other in others])
    if not (has_few and (is_last or len(sizes) <= (10 if is_even else 2 if end.key else 3))):
        if has_few or (is_even and not end.key):
            text = f"{quoted(end.name)} is used as a feature, but its {end.n_distinct} whole numbers could be classes."
            advice.append(Note("advice", f"{text} If it is the label, say so.", "label"))
        return False
    has_fractions = any(other.is_fractional for other in others)
    if not end.key and (is_even or end.n_distinct == 2 or has_fractions):
        return True  # files without a header keep to this custom
    if any(other.is_prose for other in others) and not any(other.is_numeric for other in others):
        return True  # beside documents, it could be no feature
    lowest, highest = np.nanmin(end.numbers), np.nanmax(end.numbers)
    is_numbered = highest == 1 or (is_even and lowest in (0, 1) and highest - lowest < end.n_distinct)
    if is_last and is_numbered and has_fractions and (not others[0].is_whole or others[0].n_distinct > 2 * len(sizes)):
        return True
    raise _label_or_feature(end, f"has only {end.n_distinct} different whole numbers")


def _label_or_feature(column: Column, why: str) -> Question:
    text = f"{quoted(column.name)} {why}, so it could be the label or a feature."
    return Question(f"{text} Name the label, or say that there is none.", label=...)


def _annotated_label(columns: list[Column], advice: list[Note]) -> Column | None:
    """The only column of classes in a file of labels or in AnnData's obs. In obs, whole numbers may be counts."""
    is_file, found = columns[0].is_added, [column for column in columns if column.repeats]
    few = [column for column in found if not column.is_numeric or column.n_distinct <= _MAX_CLASS_NUMBERS]
    found = ([column for column in found if column.key in _SURE_LABEL_NAMES] or few or found) if is_file else few
    if len(found) == 1 and (is_file or not found[0].is_numeric or found[0].key in LABEL_NAMES):
        return found[0]
    names = quoted_list([column.name for column in found or columns], 12)
    if is_file and found:
        raise Question(f"Several columns could be the label: {names}. Choose one, or go without.", label=...)
    if is_file or found:
        advice.append(Note("advice", f"No label is used. To use one, choose it from {names}.", "label"))
    return None


def _is_copy(column: Column, label: Column) -> bool:
    """Whether the column tells the same classes apart as the label does, under any names."""
    if column.is_fractional or len(label) < 5 * label.n_distinct or column.n_distinct != label.n_distinct:
        return False
    pairs = pd.DataFrame({"column": column.classes.array, "label": label.classes.array})
    return len(pairs.dropna().drop_duplicates()) == label.n_distinct


def _likely_group(table: Table, columns: list[Column], roles: Roles, listed: set[Column]) -> Column | None:
    """The first column that is named like a donor, repeats as groups do, and has no other role."""
    for column in (columns[at] for at in group_columns([column.key for column in columns])):
        is_taken = column in (roles.label, roles.text, *listed) or roles.left_out.get(column) == _AS_ASKED
        values = column.numbers if column.is_numeric else column.values.to_numpy()
        if not (is_taken or column.name == table.row_id or column.is_prose) and can_be_groups(values):
            return column
    return None


def _grouping_advice(columns: list[Column]) -> list[Note]:
    for column in columns:
        if (re.fullmatch("(author|user) ?(id|name)?", column.key) or group_columns([column.key])) and column.repeats:
            text = "If such rows are related, make it the groups, or the answer may look surer than it is."
            return [Note("advice", f"Several rows share each value of {quoted(column.name)}. {text}", "group_by")]
    return []


def guess_text(columns: list[Column]) -> Column | None:
    """The longest column of words, beside fewer than three columns of numbers."""
    n_numeric = sum(column.is_numeric for column in columns)
    words = [column for column in columns if n_numeric < 3 and not (column.is_numeric or column.problem)]
    wordy = [column for column in words if holds_words(column.sample)]
    by_name = [column for column in wordy if column.key in _TEXT_NAMES]
    longest = max(by_name or wordy, key=lambda column: column.mean_length, default=None)
    if longest and (longest.is_prose or (not n_numeric and (by_name or longest.n_distinct > max(2, len(longest) / 2)))):
        return longest
    return None


def _why_no_feature(
    column: Column, columns: list[Column], roles: Roles, listed: set[Column], options: Mapping[str, Any]
) -> str | None:
    if column.is_annotation or roles.text:
        return "as a description of the rows" if column.is_annotation else "because the text is reduced"
    if listed and column not in listed:
        return _AS_ASKED
    if not listed and roles.label and _is_copy(column, roles.label):
        return "as a copy of the label"
    if not listed and column.key in _SURE_LABEL_NAMES and not _is_among_counts(column, columns):
        return "as a label by its name"
    if not listed and _DOUBTFUL_NAME.fullmatch(column.key) and column.is_whole and column.n_distinct == len(column) > 9:
        text = f"No two rows share a number in {quoted(column.name)}, so it could be an ID or a measurement."
        raise Question(f"{text} Leave it out, or list the features.", ignore=..., features=...)
    can_encode = not column.is_numeric and column.n_distinct <= _MAX_ONE_HOT and not column.is_distinct
    if column.is_numeric or column.problem or (can_encode and options.get("categorical") == "one_hot"):
        return None  # the encoder reports a problem
    if listed:
        text = f"Column {quoted(column.name)} holds words. Leave it out, or encode it if it has few categories."
        raise Question(text, categorical="one_hot")
    return AS_CATEGORICAL if can_encode else "as names or free text"
