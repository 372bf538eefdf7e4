"""Which columns are the label, the groups, the text and the features, and why the rest are left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from dr_core.datasets.columns import Column, find_column
from dr_core.datasets.defaults import can_be_groups, group_columns
from dr_core.datasets.readers.cells.layout import TEXT_NAMES
from dr_core.datasets.readers.cells.numbers import holds_words
from dr_core.datasets.readers.table import Notes, Table, quoted
from dr_core.datasets.roles.identifiers import find_id_column, why_useless
from dr_core.datasets.roles.labels import (
    SURE_LABEL_NAMES,
    grouping_hint,
    guess_label,
    is_class_like,
    label_from_file,
    label_from_obs,
    repeats_label,
)
from dr_core.errors import DrCoreError

Reference = str | int
_MAX_ONE_HOT = 100
_NAMES, _NO_WORDS = "as names or free text", "as neither numbers nor words"


@dataclass(frozen=True)
class Selection:
    """The user's corrections. None means that the data decides, and False that there is no such column."""

    label: Reference | bool | None = None
    text: Reference | bool | None = None
    group_by: Reference | bool | None = None
    features: Sequence[Reference] | None = None
    ignore: Sequence[Reference] = ()
    categorical: str = "drop"
    missing: str = "drop"
    duplicates: str = "keep"
    standardize: bool | None = None
    normalize: bool | None = None
    rows: int | None = None


@dataclass
class Roles:
    label: Column | None = None
    text: Column | None = None
    features: list[Column] = field(default_factory=list)
    left_out: dict[Column, str] = field(default_factory=dict)
    group: Column | None = None
    row_id: Column | None = None  # one of those left out
    notes: Notes = field(default_factory=list)  # on other readings, and how to choose them


def assign_roles(table: Table, columns: list[Column], chosen: Selection, added: Sequence[Column] = ()) -> Roles:
    """``added`` are the columns of a file of labels. They hold the label, and are never features."""
    everything = [*columns, *added]
    roles = _named_roles(table, everything, chosen, added)
    listed = None if chosen.features is None else {find_column(columns, name) for name in chosen.features}
    for role, column in (("is the label", roles.label), ("holds the groups", roles.group)):
        if column and (column is roles.text or column in (listed or ())):
            raise DrCoreError(f"{quoted(column.name)} {role}, so it cannot be reduced too. Choose another.")
    if listed and (roles.text or table.matrix is not None):
        raise DrCoreError("Feature columns can be chosen in a table of columns only, not beside a text or an array.")

    def free(among: Sequence[Column]) -> list[Column]:
        used = (roles.label, roles.text, roles.group)
        return [column for column in among if column not in roles.left_out and column not in used]

    ignored = {find_column(everything, name) for name in chosen.ignore}
    for column in free(everything):
        if column in ignored:
            roles.left_out[column] = "as asked"
        elif column.name == table.row_id:
            roles.left_out[column] = "as an ID"
        elif column not in (listed or ()) and (reason := why_useless(column, everything)):
            roles.left_out[column] = reason

    is_plain = table.matrix is None and not table.text
    if chosen.label is None and added:
        roles.label = label_from_file(free(added), roles.notes)
    elif chosen.label is None and table.matrix_choices is not None:
        roles.label = label_from_obs(free(columns), roles.notes)
    elif chosen.label is None and is_plain and not roles.label:
        candidates = [column for column in free(columns) if column not in (listed or ())]
        roles.label = guess_label(candidates, free(columns), roles.notes)
    roles.left_out |= dict.fromkeys(free(added), "as part of the file of labels")
    if is_plain and chosen.text is None and listed is None:
        roles.text = _guess_text(free(columns))
    for column in free(columns):
        if reason := _why_no_feature(column, roles, table, chosen, listed):
            roles.left_out[column] = reason
        else:
            roles.features.append(column)
    stated = next((column for column in columns if column.name == table.row_id), None)
    roles.row_id = stated or find_id_column(list(roles.left_out), everything)
    if roles.row_id and roles.left_out.get(roles.row_id) in (_NAMES, _NO_WORDS):
        roles.left_out[roles.row_id] = "as an ID"
    if chosen.group_by is None:
        roles.notes += grouping_hint([column for column in everything if not (chosen.label and column is roles.label)])
    return roles


def default_group(table: Table, columns: list[Column], chosen: Selection, added: Sequence[Column]) -> Column | None:
    """A column that is plainly a donor or subject, unless it has another role or is the only possible label."""
    everything = [*columns, *added]
    given = (chosen.label, chosen.text, *chosen.ignore, *(chosen.features or ()))
    taken = [find_column(everything, name) for name in given if name is not None and name is not False]
    for column in (everything[at] for at in group_columns([column.name for column in everything])):
        if column in taken or column.name == table.row_id or column.is_prose or not can_be_groups(column.labels):
            continue
        label = assign_roles(table, columns, replace(chosen, group_by=column.name), added).label
        label = label or assign_roles(table, columns, chosen, added).label
        if not (label and (label is column or repeats_label(column, label))):
            return column
    return None


def _named_roles(table: Table, columns: list[Column], chosen: Selection, added: Sequence[Column]) -> Roles:
    """The roles that the user gave, or else the format."""

    def named(reference: Reference | bool | None, stated: str | None = None) -> Column | None:
        reference = stated if reference is None else reference
        return None if reference is None or reference is False else find_column(columns, reference)

    label = named(chosen.label, None if added else table.label)
    if chosen.label is None and label in map(named, [*chosen.ignore, *(chosen.features or ())]):
        label = None
    roles = Roles(label, named(chosen.text, table.text), group=named(chosen.group_by))
    if label and label is roles.group:
        if chosen.label is not None:
            raise DrCoreError(
                f"{quoted(label.name)} cannot be both the label (--label) and the groups (--group-by), because no "
                "class would be on both sides of a split. Choose another column for one of them."
            )
        roles.label = None
    return roles


def _guess_text(columns: list[Column]) -> Column | None:
    n_numeric = sum(column.numbers is not None for column in columns)
    if n_numeric >= 3:
        return None
    wordy = [column for column in columns if column.numbers is None and holds_words(column.sample)]
    by_name = [column for column in wordy if column.key in TEXT_NAMES]
    longest = max(by_name or wordy, key=lambda column: column.mean_length, default=None)
    if longest and (longest.is_prose or (not n_numeric and (by_name or not is_class_like(longest)))):
        return longest
    return None


def _why_no_feature(
    column: Column, roles: Roles, table: Table, chosen: Selection, listed: set[Column] | None
) -> str | None:
    if roles.text or table.matrix is not None:
        return "because the text is reduced" if roles.text else "because the array is reduced"
    if listed is not None and column not in listed:
        return "as asked"
    if listed is None and roles.label and repeats_label(column, roles.label):
        return "as a copy of the label"
    if listed is None and column.key in SURE_LABEL_NAMES:
        return "as a label by its name"
    if column.numbers is not None:
        return None
    can_encode = column.n_distinct <= _MAX_ONE_HOT and column.n_distinct < len(column.cells)
    if can_encode and chosen.categorical == "one_hot":
        return None
    if listed:
        fix = (
            "Set categorical to one_hot, or leave it out"
            if can_encode
            else "It has too many values to encode. Leave it out"
        )
        raise DrCoreError(f"Column {quoted(column.name)} holds words, not numbers. {fix}.")
    if can_encode:
        return "as categorical"
    return _NAMES if holds_words(column.sample) else _NO_WORDS
