"""What a data set remembers of its columns, so that its own rows and new ones become features in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.columns import Column
from dr_core.datasets.joins import match_columns
from dr_core.datasets.readers.table import Limits, Table
from dr_core.datasets.roles import Roles
from dr_core.errors import Question, quoted, quoted_list
from dr_core.notes import Note

_BLOCK = 2048  # rows; filling a block at a time keeps the writes in the processor's cache


@dataclass(frozen=True)
class Encoder:
    """Every field is empty for an array, a list of texts or built-in data."""

    columns: tuple[str, ...] = ()  # all of the source's columns, in their order
    features: tuple[str, ...] = ()  # columns, or the names of a matrix's columns, such as an AnnData's genes
    has_header: bool = False  # otherwise the names are only "column 1", "column 2" and so on
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of the one-hot encoded features
    label: str | None = None
    text: str | None = None
    group: str | None = None
    row_id: str | None = None
    decimal: str | None = None  # the decimal mark that the file showed
    index_base: int | None = None  # LIBSVM's first index
    is_float32: bool = False  # the values were stored in single precision

    @classmethod
    def fit(cls, table: Table, columns: Sequence[Column], roles: Roles) -> "Encoder":
        label, text, group, row_id = (
            column.name if column else None
            for column in (roles.label, roles.text, roles.group, next(iter(roles.ids), None))
        )
        numeric = [column.values for column in roles.features if column.is_numeric]
        stored = numeric if table.matrix is None else [table.matrix]
        return cls(
            columns=tuple(column.name for column in columns if table.matrix is not None or not column.is_annotation),
            features=table.matrix_names or tuple(column.name for column in roles.features),
            has_header=table.has_header and bool(columns) if table.matrix is None else bool(table.matrix_names),
            categories={
                column.name: tuple(sorted(set(column.words()) - {""}))
                for column in roles.features
                if not column.is_numeric and not column.problem
            },
            label=label,
            text=text,
            group=group,
            row_id=row_id,
            decimal=table.decimal,
            index_base=table.index_base,
            is_float32=bool(stored) and all(values.dtype == np.float32 for values in stored),
        )

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Encoder":
        if frame.columns.equals(pd.RangeIndex(frame.shape[1])):
            return cls()
        names = tuple(map(str, frame.columns))
        return cls(names, names, has_header=True)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of ``X``, as in ``island=Dream`` where it is one-hot. Empty if there are none."""
        return tuple(
            name
            for feature in self.features
            for name in (
                [f"{feature}={word}" for word in self.categories[feature]] if feature in self.categories else [feature]
            )
        )

    def name_of(self, position: int) -> str:
        return self.feature_names[position] if self.features else f"column {position + 1}"

    def encode(self, features: Sequence[Column], notes: list[Note], limits: Limits) -> Array:
        """These columns side by side, with NaN where a number is missing. They carry the names of ``self.features``."""
        n_rows, width = len(features[0]), sum(len(self.categories.get(column.name, "1")) for column in features)
        limits.check_shape(n_rows, width)
        parts: list[Array] = []
        unseen: list[str] = []
        for column in features:
            if column.name in self.categories:
                words, known = column.words(), self.categories[column.name]
                parts += [words == word for word in known]
                unseen += [f"{column.name}={word}" for word in sorted(set(words) - {"", *known})]
            elif column.is_numeric or column.is_empty:
                parts.append(column.numbers if column.is_numeric else np.full(n_rows, np.nan))
            else:
                problem = (
                    column.problem or f"Column {quoted(column.name)} holds words, and in the data it holds numbers."
                )
                raise Question(
                    f"{problem} Correct it, say how it is to be read, or leave it out.", na=..., decimal=..., ignore=...
                )
        notes += _unseen_notes(unseen)
        X = np.empty((n_rows, width))
        for start in range(0, n_rows, _BLOCK):
            X[start : start + _BLOCK] = np.array([part[start : start + _BLOCK] for part in parts], dtype=float).T
        return X

    def align(self, X: Matrix, own: "Encoder", notes: list[Note]) -> Matrix:
        """The values that another encoder made, in this one's columns if both sides have names."""
        if not (self.has_header and own.has_header and self.features) or own.feature_names == self.feature_names:
            return X
        names, wanted = own.feature_names, self.feature_names
        one_hot = tuple(f"{feature}=" for feature in own.categories.keys() & self.categories.keys())
        absent, unseen = (
            sorted(name for name in {*these} - {*those} if name.startswith(one_hot))
            for these, those in ((wanted, names), (names, wanted))
        )
        notes += _unseen_notes(unseen)
        if absent and not sparse.issparse(X):
            X, names = np.hstack([X, np.zeros((len(X), len(absent)))]), (*names, *absent)
        return X[:, match_columns(names, wanted, may_be_extra=unseen)]


def _unseen_notes(names: Sequence[str]) -> list[Note]:
    text = f"These categories are not in the data, and are encoded as all zeros: {quoted_list(names)}."
    return [Note("data", text)] if names else []
