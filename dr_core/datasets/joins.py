"""The one join of embeddings, files of labels and new rows to the data: rows by ID, and columns by name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.columns import Column, as_word
from dr_core.datasets.readers.table import Table
from dr_core.datasets.roles import INDEX_NAME, id_columns, unmeasured
from dr_core.errors import DrCoreError, quoted, quoted_list
from dr_core.notes import Note

ROW_NUMBER = "row"  # the name under which rows without IDs are numbered from 1
_GUARDED_FORMULA = re.compile(r"^'(?=\s*[=+\-@])")  # a CSV file that we write puts an apostrophe before these
_Ids = tuple[pd.Index, ...]  # the columns that name the same rows


@dataclass(frozen=True)
class RowKeys:
    """How the rows of a data set are known."""

    kept: Array  # their positions in their source
    n_source_rows: int
    id_columns: _Ids = ()  # the likeliest first; another file may share any of them

    @classmethod
    def of(cls, columns: Sequence[Column], kept: Array, n_source_rows: int) -> "RowKeys":
        """A saved index gets no name. It is written out as "id", which is never taken for mere row numbers."""
        ids = (pd.Index(column.labels(kept), name=None if _is_index(column) else column.name) for column in columns)
        return cls(kept, n_source_rows, tuple(ids))

    @property
    def numbers(self) -> pd.Index:
        return pd.Index(self.kept + 1, name=ROW_NUMBER)


def first_number(ids: pd.Index, positions: Array) -> int | None:
    """0 or 1 if the IDs only count the rows from there, and otherwise None."""
    for start in (0, 1):
        if all(as_word(each) == str(position + start) for each, position in zip(ids, positions, strict=True)):
            return start
    return None


def possible_ids(table: Table, candidates: list[Column], columns: list[Column], known: _Ids = ()) -> list[Column]:
    """The candidates that look like IDs, and those that hold the ``known`` IDs under any name."""
    words = {column: "" for column in candidates if not column.is_numeric}
    found = id_columns(table, words | unmeasured(table, candidates, columns))
    for ids in known:
        others = [each for each in candidates if each not in found and not each.is_fractional and each.is_distinct]
        found += [each for each in others if each.name == ids.name or _holds(each, ids)]
    return found


def match_columns(names: Sequence[str], wanted: Sequence[str], may_be_extra: Collection[str] = ()) -> Array:
    """Where each of the data's columns stands among those of the new rows."""
    positions, absent, extra = _join(pd.Index(names), pd.Index(wanted), "the new rows", "names of columns")
    faults = [f"lack {quoted_list(absent)}"] if len(absent) else []
    if len(extra := extra[~extra.isin(may_be_extra)]):
        faults.append(f"have {quoted_list(extra)}, which the data does not have")
    if faults:
        raise DrCoreError(f"The new rows {', and '.join(faults)}. Give them the same columns as the data.")
    return positions


def match_rows(
    n_rows: int, offered: Sequence[Column], keys: RowKeys, what: str, is_chosen: bool = False
) -> tuple[Array, Column | None, list[Note]]:
    """The other side's row for each row of the data, the column whose IDs were used, and notes.

    Rows are matched by the column that holds the data's IDs, or by order if a side has none. The numbers that pandas
    and R give to the rows that they save are no IDs, unless the user chose them.
    """
    counters = [each for each in offered if _is_index(each) and each.counts_rows and each.numbers[0] in (0, 1)]
    theirs = [column for column in offered if is_chosen or column not in counters]
    ours = [ids for ids in keys.id_columns if first_number(ids, keys.kept) is None]
    pairs = [(column, ids) for column in theirs for ids in keys.id_columns]
    if not any(ids.is_unique for ids in keys.id_columns):
        pairs[:0] = [(column, keys.numbers) for column in theirs if is_chosen or column.name == ROW_NUMBER]
    # A saved index may hold the same numbers as the IDs by chance, so columns with names come first.
    pairs.sort(key=lambda pair: (not pair[0].is_distinct, pair[0].name != pair[1].name, _is_index(pair[0])))
    for column, ids in pairs:
        if _holds(column, ids):
            return _by_id(column, ids, keys, what)
    for column, ids in pairs:
        if is_chosen or column.name == ids.name or first_number(ids, keys.kept) is None:
            return _by_id(column, ids, keys, what)  # both sides have IDs, so this refuses them and names the difference
    for column in theirs:
        numbers = column.numbers if column.is_whole else np.zeros(1)
        if (numbers[1:] < numbers[:-1]).any() and np.nanmedian(numbers) - np.nanmin(numbers) < n_rows:
            raise DrCoreError(
                f"The index of {what} is shuffled, and the data has no such IDs to match it to. Sort its rows into "
                "the order of the data, or remove the index if they are in that order already."
            )
    if n_rows not in (len(keys.kept), keys.n_source_rows):
        counts = f"The data has {len(keys.kept):,} rows, and {what} has {n_rows:,} rows."
        raise DrCoreError(f"{counts} Give a row for each row of the data, in the same order.")
    owner, other = ("the data", what) if ours else (what, "the data")
    note = Note("data", f"Rows were matched by order, because {owner} has IDs and {other} has none.")
    has_ids = ours or any(not column.counts_rows for column in theirs)
    return np.arange(n_rows) if n_rows == len(keys.kept) else keys.kept, None, [note] if has_ids else []


def _by_id(column: Column, ids: pd.Index, keys: RowKeys, what: str) -> tuple[Array, Column, list[Note]]:
    found, wanted = _comparable(column.words()), _comparable(ids)
    in_order = keys.kept if len(found) == keys.n_source_rows != len(wanted) else np.arange(len(found))
    if found[in_order].equals(wanted):
        repeats = Note("data", "The IDs repeat but are in the same order on both sides, so rows were matched by order.")
        return in_order, column, [] if wanted.is_unique else [repeats]
    positions, absent, extra = _join(found, wanted, what, "IDs")
    # The data does not keep the IDs of the rows that it dropped, so only their number is known.
    if len(absent) or len(extra) > keys.n_source_rows - len(wanted):
        sides = (("the data", absent), (what, extra))
        differences = [f"{len(own):,} only in {owner} ({quoted_list(own, 3)})" for owner, own in sides if len(own)]
        raise DrCoreError(
            f"The IDs of {what} differ from the data's: {', and '.join(differences)}. Give both the same rows. "
            f"To match the rows by their order instead, remove {quoted(column.name)} from {what}."
        )
    reordered = Note("data", f"Rows were matched by ID, because {what} has them in another order.")
    return positions, column, [reordered] if (np.diff(positions) < 0).any() else []


def _join(found: pd.Index, wanted: pd.Index, what: str, kind: str) -> tuple[Array, pd.Index, pd.Index]:
    """Where each wanted key was found, the keys that were not, and the keys that were not wanted."""
    for owner, keys in ((what, found), ("the data", wanted)):
        if not keys.is_unique:
            repeated = quoted_list(keys[keys.duplicated()].unique(), 3)
            raise DrCoreError(f"The {kind} repeat in {owner}: {repeated}. Make each different, so that they match.")
    positions = found.get_indexer(wanted)
    return positions, wanted[positions < 0], found[~found.isin(wanted)]


def _holds(column: Column, ids: pd.Index) -> bool:
    return bool(_comparable(ids).isin(_comparable(column.words())).all())


def _is_index(column: Column) -> bool:
    return not column.key or (column.is_numeric and bool(INDEX_NAME.fullmatch(column.key)))


def _comparable(ids: Array | pd.Index) -> pd.Index:
    """IDs as text, without what saving them may have changed."""
    texts = [" ".join(_GUARDED_FORMULA.sub("", as_word(each)).split()) for each in ids]
    unpadded = [text.lstrip("0") or "0" if text.isdigit() else text for text in texts]
    return pd.Index(unpadded if len(set(unpadded)) == len(set(texts)) else texts, dtype=object)
