"""What a data set remembers of its columns, so that its own rows and new ones become features in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.columns import Column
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
    decimal: str | None = None  # the decimal mark that the file showed
    index_base: int | None = None  # LIBSVM's first index
    is_float32: bool = False  # the values were stored in single precision

    @classmethod
    def fit(cls, table: Table, columns: Sequence[Column], roles: Roles) -> "Encoder":
        categorical = [column for column in roles.features if not column.is_numeric and not column.problem]
        numeric = [column.values for column in roles.features if column.is_numeric]
        stored = numeric if table.matrix is None else [table.matrix]
        return cls(
            columns=tuple(column.name for column in columns if table.matrix is not None or not column.is_annotation),
            features=table.matrix_names or tuple(column.name for column in roles.features),
            has_header=table.has_header and bool(columns) if table.matrix is None else bool(table.matrix_names),
            categories={column.name: tuple(sorted(set(column.words()) - {""})) for column in categorical},
            label=roles.label.name if roles.label else None,
            text=roles.text.name if roles.text else None,
            group=roles.group.name if roles.group else None,
            decimal=table.decimal,
            index_base=table.index_base,
            is_float32=bool(stored) and all(values.dtype == np.float32 for values in stored),
        )

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Encoder":
        names = tuple(map(str, frame.columns))
        return cls() if frame.columns.equals(pd.RangeIndex(len(names))) else cls(names, names, has_header=True)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of ``X``, as in ``island=Dream`` where it is one-hot. Empty if there are none."""
        one_hot = {name: [f"{name}={word}" for word in words] for name, words in self.categories.items()}
        return tuple(name for feature in self.features for name in one_hot.get(feature, [feature]))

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
                cause = column.problem or f"Column {quoted(column.name)} holds words, and it should hold numbers."
                fix = "Correct it, say how it is to be read, or leave it out."
                raise Question(f"{cause} {fix}", na=..., decimal=..., ignore=...)
        if unseen:
            text = f"These categories are not in the data, and are encoded as all zeros: {quoted_list(unseen)}."
            notes.append(Note("data", text))
        X = np.empty((n_rows, width))
        for start in range(0, n_rows, _BLOCK):
            X[start : start + _BLOCK] = np.array([part[start : start + _BLOCK] for part in parts], dtype=float).T
        return X
