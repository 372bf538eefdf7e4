"""The one join of embeddings, files of labels and new rows to the data: rows by ID, and columns by name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.columns import Column, as_word, simplified
from dr_core.datasets.roles import INDEX_NAME
from dr_core.errors import DrCoreError, quoted, quoted_list
from dr_core.notes import Note

ROW_NUMBER = "row"  # the name under which rows without IDs are numbered from 1
_GUARDED_FORMULA = re.compile(r"^'(?=\s*[=+\-@])")  # a CSV file that we write puts an apostrophe before these


@dataclass(frozen=True)
class RowKeys:
    """How the rows of a data set are known."""

    kept: Array  # their positions in their source
    n_source_rows: int
    id_columns: tuple[pd.Index, ...] = ()  # the likeliest first; another file may share any of them

    @property
    def numbers(self) -> pd.Index:
        return pd.Index(self.kept + 1, name=ROW_NUMBER)


class Match(NamedTuple):
    rows: Array  # the other side's row for each row of the data
    column: Column | None  # whose IDs were used
    notes: list[Note]


class _Join(NamedTuple):
    positions: Array  # of each wanted key among those that were found
    absent: pd.Index
    extra: pd.Index


def _join(found: pd.Index, wanted: pd.Index, what: str, kind: str) -> _Join:
    if found.equals(wanted):
        return _Join(np.arange(len(found)), wanted[:0], found[:0])
    for owner, keys in ((what, found), ("the data", wanted)):
        if not keys.is_unique:
            repeated = quoted_list(keys[keys.duplicated()].unique(), 3)
            raise DrCoreError(
                f"The {kind} repeat in {owner}: {repeated}. They cannot be matched until each is different."
            )
    positions = found.get_indexer(wanted)
    return _Join(positions, wanted[positions < 0], found[~found.isin(wanted)])


def match_columns(names: Sequence[str], wanted: Sequence[str], may_be_extra: Collection[str] = ()) -> Array:
    """Where each of the data's columns stands among those of the new rows."""
    join = _join(pd.Index(names, dtype=object), pd.Index(wanted, dtype=object), "the new rows", "names of columns")
    faults = [f"lack {quoted_list(join.absent)}"] if len(join.absent) else []
    if len(extra := join.extra[~join.extra.isin(may_be_extra)]):
        faults.append(f"have {quoted_list(extra)}, which the data does not have")
    if faults:
        raise DrCoreError(f"The new rows {', and '.join(faults)}. Give them the same columns as the data.")
    return join.positions


def match_rows(n_rows: int, offered: Sequence[Column], keys: RowKeys, what: str, is_chosen: bool = False) -> Match:
    """By ID if one of the offered columns shares its IDs with the data, and otherwise by order.

    ``is_chosen`` says that the user named the column, so that it is used whatever it looks like.
    """
    pairs = [
        _Pair(column, _comparable(column.words()), _comparable(ids), ids.name, keys)
        for column in offered
        for ids in _ids_to_try(column, keys, is_chosen)
    ]
    pairs = [pair for pair in pairs if is_chosen or pair.holds_ids]
    if best := max(pairs, key=lambda pair: pair.rank, default=None):
        return _by_id(best, keys, what)
    if any(map(_is_shuffled_index, offered)):
        raise DrCoreError(
            f"The index of {what} is shuffled, and the data has no such IDs to match it to. Sort its rows into the "
            "order of the data, or remove the index if they are in that order already."
        )
    rows = _by_order(n_rows, keys, what)
    they_have = any(not column.counts_rows for column in offered)
    we_have = any(first_number(ids, keys.kept) is None for ids in keys.id_columns)
    owner, other = (what, "the data") if they_have else ("the data", what)
    text = f"Rows were matched by order, because {owner} has IDs and {other} has none."
    return Match(rows, None, [Note("data", text)] if they_have or we_have else [])


def holds_the_ids(column: Column, keys: RowKeys) -> bool:
    """Whether a column has every ID of the data, whatever its name."""
    if not column.is_distinct:
        return False
    found = _comparable(column.words())
    return any(_comparable(ids).isin(found).all() for ids in keys.id_columns)


def first_number(ids: pd.Index, positions: Array) -> int | None:
    """0 or 1 if the IDs only count the rows from there, and otherwise None."""
    for start in (0, 1):
        if all(as_word(each) == str(position + start) for each, position in zip(ids, positions, strict=True)):
            return start
    return None


@dataclass
class _Pair:
    """A column of the other side beside one of the data's columns of IDs."""

    column: Column
    found: pd.Index
    wanted: pd.Index
    wanted_name: object
    keys: RowKeys

    @property
    def n_shared(self) -> int:
        return int(self.wanted.isin(self.found).sum())

    @property
    def is_index(self) -> bool:
        return not self.column.key or bool(INDEX_NAME.fullmatch(self.column.key))

    @property
    def has_same_name(self) -> bool:
        return self.wanted_name is not None and self.column.key == simplified(str(self.wanted_name))

    @property
    def rank(self) -> tuple[int, ...]:
        """A saved index may hold the same numbers as the IDs by chance, so a column with a name comes first."""
        has_names = not self.is_index, self.wanted_name is not None, self.has_same_name
        return self.n_shared, self.found.is_unique, *has_names, not self.column.counts_rows

    @property
    def holds_ids(self) -> bool:
        """Numbers that only count the rows are IDs if the other side has the same numbers."""
        theirs, ours = first_number(self.found, np.arange(len(self.found))), first_number(self.wanted, self.keys.kept)
        if theirs is None:
            return ours is None or self.n_shared > len(self.wanted) / 2
        # pandas and R number the rows that they save. That says nothing, even if the data's IDs are those numbers.
        if ours is not None or self.is_index:
            return theirs == ours and self.n_shared == len(self.wanted)
        return self.n_shared == len(self.wanted) or self.has_same_name


def _ids_to_try(column: Column, keys: RowKeys, is_chosen: bool) -> list[pd.Index]:
    has_own_ids = any(ids.is_unique for ids in keys.id_columns)
    may_be_numbers = not has_own_ids and (column.name == ROW_NUMBER or is_chosen)
    if may_be_numbers and column.is_whole and np.nanmin(column.numbers) >= 1:
        return [*keys.id_columns, keys.numbers]
    return list(keys.id_columns)


def _comparable(ids: Array | pd.Index) -> pd.Index:
    """IDs as text, without what saving them may have changed."""
    texts = [" ".join(_GUARDED_FORMULA.sub("", as_word(each)).split()) for each in ids]
    unpadded = [text.lstrip("0") or "0" if text.isdigit() else text for text in texts]
    return pd.Index(unpadded if len(set(unpadded)) == len(set(texts)) else texts, dtype=object)


def _is_shuffled_index(column: Column) -> bool:
    is_run = column.is_whole and column.is_distinct and np.ptp(column.numbers) == len(column) - 1
    return bool(is_run and not column.counts_rows)


def _by_order(n_rows: int, keys: RowKeys, what: str) -> Array:
    if n_rows not in (len(keys.kept), keys.n_source_rows):
        raise DrCoreError(
            f"The data has {len(keys.kept):,} rows, and {what} has {n_rows:,} rows. "
            "Give a row for each row of the data, in the same order."
        )
    return np.arange(n_rows) if n_rows == len(keys.kept) else keys.kept


def _by_id(pair: _Pair, keys: RowKeys, what: str) -> Match:
    found, wanted = pair.found, pair.wanted
    if len(found) in (len(wanted), keys.n_source_rows) and found[rows := _by_order(len(found), keys, what)].equals(
        wanted
    ):
        repeats = Note("data", "The IDs repeat but are in the same order on both sides, so rows were matched by order.")
        return Match(rows, pair.column, [] if wanted.is_unique else [repeats])
    join = _join(found, wanted, what, "IDs")
    # The data does not keep the IDs of the rows that it dropped, so only their number is known.
    if len(join.absent) or len(join.extra) > keys.n_source_rows - len(wanted):
        sides = (("the data", join.absent), (what, join.extra))
        differences = [f"{len(ids):,} only in {owner} ({quoted_list(ids, 3)})" for owner, ids in sides if len(ids)]
        raise DrCoreError(
            f"The IDs of {what} differ from the data's: {', and '.join(differences)}. Give both the same rows. "
            f"To match the rows by their order instead, remove {quoted(pair.column.name)} from {what}."
        )
    reordered = Note("data", f"Rows were matched by ID, because {what} has them in another order.")
    return Match(join.positions, pair.column, [reordered] if (np.diff(join.positions) < 0).any() else [])


def ids_in(column: Column, rows: Array) -> pd.Index:
    """A saved index has no name. It is written out as "id", which is never taken for mere row numbers."""
    ids = column.labels(rows)
    is_index = not column.key or (ids.dtype != object and INDEX_NAME.fullmatch(column.key))
    return pd.Index(ids, name=None if is_index else column.name)
