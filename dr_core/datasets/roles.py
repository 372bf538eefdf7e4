"""What each column is for. An option decides first, then the format, then a short list of names and a few rules.

Where a column could be either of two things, and that would change the result, the user is asked.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dr_core.datasets.columns import Column, as_word, find_column
from dr_core.datasets.defaults import can_be_groups, group_columns
from dr_core.datasets.labels import LABEL_NAMES, SURE_LABEL_NAMES, guess_label, is_among_counts, is_copy, pick_label
from dr_core.datasets.readers.table import Table
from dr_core.errors import DrCoreError, Question, quoted, quoted_list
from dr_core.notes import Note

TEXT_NAMES = ("text", "document", "doc", "message", "content", "body", "sentence", "review", "abstract", "tweet")
INDEX_NAME = re.compile(r"index|idx|row( ?(number|no|names?))?|(unnamed|level|index level) \d+")
_OWNERS = (
    "subject|participant|patient|donor|respondent|sample|specimen|case|record|user|customer|client|account|member|"
    "student|employee|order|invoice|item|product|movie|ticket|serial|cell|row"
)
_ID_NAME = re.compile(rf"(.* )?(id|uid|uuid|guid)|id .*|({_OWNERS})id|{INDEX_NAME.pattern}")
# These name an ID only if no two rows share a value.
_CASE_NAME = re.compile(rf"({_OWNERS})( ?(no|nr|num|number|code|key))?|.* (no|nr)|(.* )?(barcode|isbn|sku|identifier)")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)|date .*")
_RELATED_NAME = re.compile(r"(author|user) ?(id|name)?")
_MAX_ONE_HOT = 100

AS_ID, AS_ASKED, AS_CATEGORICAL = "as an ID", "as asked", "as categorical"
_AS_ANNOTATION, _BESIDE_TEXT = "as a description of the rows", "because the text is reduced"


class ColumnRole(NamedTuple):
    name: str
    role: str
    first_values: tuple[str, ...]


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
        named = (
            (self.label, "The label is", "label"),
            (self.text, "The text is", "text"),
            (self.group, "The rows are grouped by", "group_by"),
        )
        notes = [Note("data", f"{words} {quoted(column.name)}.", option) for column, words, option in named if column]
        for reason in dict.fromkeys(self.left_out.values()):
            names = [column.name for column, why in self.left_out.items() if why == reason]
            notes.append(Note("data", f"Left out {reason}: {quoted_list(names, 12)}."))
        return notes + self.advice

    def guesses(self, table: Table, options: Mapping[str, Any]) -> dict[str, list[str]]:
        """The columns, by role, that neither an option nor the format decided. The groups are always shown anyway."""
        row_id = self.ids[0] if self.ids else None
        single = {"label": (self.label, table.label), "text": (self.text, table.text), "id": (row_id, table.row_id)}
        guesses = {
            role: [column.name]
            for role, (column, declared) in single.items()
            if column and column.name != declared and role not in options
        }
        unused = [
            column.name
            for column, why in self.left_out.items()
            if why != AS_ASKED and column is not row_id and not column.is_annotation and column.name != table.row_id
        ]
        return guesses | ({"left_out": unused} if unused else {})


def assign_roles(table: Table, columns: list[Column], options: Mapping[str, Any], is_frame: bool = False) -> Roles:
    roles, listed = _given_roles(table, columns, options)
    roles.left_out |= unmeasured(table, [column for column in roles.free(columns) if column not in listed], columns)

    def label_among(free: list[Column], advice: list[Note]) -> Column | None:
        if roles.label or options.get("label") is False:
            return roles.label
        if "labels_from" in options:
            return pick_label([column for column in free if column.is_added], advice, must_choose=True)
        if about := [column for column in free if column.is_annotation]:
            return pick_label(about, advice, must_choose=False)
        return None if table.text else guess_label(free, listed, advice, by_name_only=is_frame)

    free = [column for column in roles.free(columns) if column not in listed]
    if "group_by" not in options:
        unused = [column for column, why in roles.left_out.items() if why == AS_ID and column.name != table.row_id]
        roles.group = _likely_group([*free, *unused])
    label = label_among(roles.free(columns), roles.advice)
    if roles.group and "group_by" not in options:
        # A donor column that is the only possible label, or a copy of the label, cannot be the groups.
        if not label and roles.group in free:
            with suppress(Question):
                rivals = [column for column in columns if column is roles.group or column in free]
                label = roles.group if label_among(rivals, []) is roles.group else None
        if label and (label is roles.group or is_copy(roles.group, label)):
            roles.group = None
    roles.label = label
    if roles.group:
        roles.left_out.pop(roles.group, None)
    elif "group_by" not in options:
        roles.advice += _grouping_advice(columns)

    if table.matrix is None and not roles.text and "text" not in options and not listed:
        roles.text = _guess_text([column for column in roles.free(columns) if not column.is_annotation])
    for column in roles.free(columns):
        if reason := _why_no_feature(column, columns, roles, listed, options):
            roles.left_out[column] = reason
        else:
            roles.features.append(column)
    if not listed:
        _ask_about_ids(roles.features)
    roles.ids = id_columns(table, roles.left_out)
    if roles.ids and not roles.ids[0].is_numeric and roles.left_out[roles.ids[0]] != AS_ASKED:
        roles.left_out[roles.ids[0]] = AS_ID
    return roles


def _given_roles(table: Table, columns: list[Column], options: Mapping[str, Any]) -> tuple[Roles, set[Column]]:
    """The roles that the user gave, or else the format, and the features if the user listed them."""

    def named(option: str, declared: str | None = None) -> Column | None:
        reference = options.get(option, declared)
        return None if reference is None or reference is False else find_column(columns, reference)

    listed, ignored = ({find_column(columns, name) for name in options.get(key, ())} for key in ("features", "ignore"))
    declared_label = None if "labels_from" in options else table.label
    roles = Roles(named("label", declared_label), named("text", table.text), named("group_by"))
    if "label" not in options and roles.label in {roles.group, roles.text, *listed, *ignored}:
        roles.label = None
    if roles.label and roles.label is roles.group:
        raise Question(
            f"{quoted(roles.label.name)} cannot be both the label and the groups, because no class would be on both "
            "sides of a split. Choose another column for one of them.",
            label=...,
            group_by=...,
        )
    for role, column in (("is the label", roles.label), ("holds the groups", roles.group)):
        if column and (column is roles.text or column in listed):
            raise DrCoreError(f"{quoted(column.name)} {role}, so it cannot be reduced too. Choose another.")
    if listed and (roles.text or table.matrix is not None):
        raise DrCoreError("Feature columns can be chosen in a table of columns only, not beside a text or an array.")
    roles.left_out = {column: AS_ASKED for column in roles.free(columns) if column in ignored}
    return roles, listed


def unmeasured(table: Table, candidates: Sequence[Column], columns: list[Column]) -> dict[Column, str]:
    """The candidates that measure nothing, such as IDs and dates, each with the reason."""
    filled = [column for column in columns if not column.is_empty]
    reasons = {
        column: AS_ID if column.name == table.row_id else _why_unmeasured(column, filled) for column in candidates
    }
    return {column: reason for column, reason in reasons.items() if reason}


def _why_unmeasured(column: Column, columns: list[Column]) -> str | None:
    if column.is_empty:
        return "as empty"
    if _ID_NAME.fullmatch(column.key) and not column.is_fractional and not is_among_counts(column, columns):
        return AS_ID
    if len(columns) < 2 or not column.is_numeric:
        return None
    # Days since 1970 or 1900, as R and Excel count them, are above this.
    if _DATE_NAME.fullmatch(column.key) and np.nanmin(column.numbers) > 3000:
        return "as a date"
    if _CASE_NAME.fullmatch(column.key) and column.is_whole and column.is_distinct:
        return AS_ID
    is_first = column is columns[0]
    if column.counts_rows and len(column) >= (5 if is_first else 20) and (is_first or column.numbers[0] in (0, 1)):
        return "as a row number"
    if not is_first or not column.is_whole:
        return None
    if not column.is_named and columns[1].is_named and column.n_distinct > len(column) / 5:
        return "as a saved index"
    if column.is_named and not re.search(r"\b(code|number|no|nr)\b", column.key):
        return None
    others = [np.nanmax(np.abs(other.numbers)) for other in columns[1:50] if other.is_numeric]
    is_long = np.nanmedian(column.numbers) >= max(10_000, 100 * np.median(others or [0]))
    return AS_ID if is_long and column.n_distinct >= 0.8 * len(column) else None


def _ask_about_ids(features: list[Column]) -> None:
    """NO is a number or nitric oxide, and a name that ends in "id" may be a word."""
    doubtful = [
        column.name
        for column in features
        if re.fullmatch("no|nr|.*id", column.key) and column.is_whole and column.is_distinct and len(column) >= 10
    ]
    if doubtful:
        raise Question(
            f"Every row has a whole number of its own in {quoted_list(doubtful)}, which could be an ID or a "
            "measurement. Leave it out, or list the features.",
            ignore=...,
            features=...,
        )


def id_columns(table: Table, left_out: Mapping[Column, str]) -> list[Column]:
    """The columns that may name the rows. Distinct values come first, and then those that do not only count rows."""
    named = [column for column, why in left_out.items() if why in (AS_ID, "as a row number", "as a saved index")]
    # Names with a few repeats are IDs with a fault, which must not pass for having none.
    names = [
        column
        for column in left_out
        if not column.is_numeric and column.n_distinct > 0.9 * len(column) and not column.is_prose
    ]
    found = [column for column in dict.fromkeys([*named, *names]) if column.n_distinct > len(column) / 2]
    return sorted(found, key=lambda each: (not each.is_distinct, each.counts_rows, each.name != table.row_id))


def _likely_group(columns: list[Column]) -> Column | None:
    for column in (columns[at] for at in group_columns([column.key for column in columns])):
        if not column.is_prose and can_be_groups(column.numbers if column.is_numeric else column.values.to_numpy()):
            return column
    return None


def _grouping_advice(columns: list[Column]) -> list[Note]:
    people = [columns[at] for at in group_columns([column.key for column in columns])]
    related = [*people, *(column for column in columns if _RELATED_NAME.fullmatch(column.key))]
    return [
        Note(
            "advice",
            f"Several rows share each value of {quoted(column.name)}. If such rows are related, make it the groups, "
            "or the answer may look surer than it is.",
            "group_by",
        )
        for column in related
        if column.repeats
    ][:1]


def _guess_text(columns: list[Column]) -> Column | None:
    """The longest column of words, beside fewer than three columns of numbers."""
    n_numeric = sum(column.is_numeric for column in columns)
    wordy = [column for column in columns if n_numeric < 3 and column.holds_words]
    by_name = [column for column in wordy if column.key in TEXT_NAMES]
    longest = max(by_name or wordy, key=lambda column: column.mean_length, default=None)
    if longest and (longest.is_prose or (not n_numeric and (by_name or longest.n_distinct > max(2, len(longest) / 2)))):
        return longest
    return None


def _why_no_feature(
    column: Column, columns: list[Column], roles: Roles, listed: set[Column], options: Mapping[str, Any]
) -> str | None:
    if column.is_annotation or roles.text:
        return _AS_ANNOTATION if column.is_annotation else _BESIDE_TEXT
    if listed and column not in listed:
        return AS_ASKED
    if not listed and roles.label and is_copy(column, roles.label):
        return "as a copy of the label"
    if not listed and column.key in SURE_LABEL_NAMES and not is_among_counts(column, columns):
        return "as a label by its name"
    if column.is_numeric or column.problem:  # the encoder reports the problem
        return None
    can_encode = column.n_distinct <= _MAX_ONE_HOT and not column.is_distinct
    if can_encode and options.get("categorical") == "one_hot":
        return None
    if listed and can_encode:
        raise Question(f"Column {quoted(column.name)} holds categories. Encode them.", categorical="one_hot")
    if listed:
        raise DrCoreError(f"Column {quoted(column.name)} holds words, with too many values to encode. Leave it out.")
    return AS_CATEGORICAL if can_encode else "as names or free text"


def is_named_for_a_role(column: Column) -> bool:
    return column.key in LABEL_NAMES or bool(_ID_NAME.fullmatch(column.key) or group_columns([column.key]))


def column_role(column: Column, role: str) -> ColumnRole:
    first = column.classes.array[:3]
    return ColumnRole(
        column.name,
        role,
        tuple("" if gap else as_word(cell)[:200] for cell, gap in zip(first, first.isna(), strict=True)),
    )
