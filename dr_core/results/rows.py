"""A data set's rows as their owner knows them: documents, images, or values with their names."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array
from dr_core.datasets.builtin import Builtin
from dr_core.datasets.dataset import Dataset, history_of

_SNIPPET_LENGTH = 60


@dataclass(frozen=True, eq=False)
class RowContent:
    id: Hashable
    label: Any  # None without labels
    group: Any  # None without groups
    text: str | None = None  # a document, whole
    # A table's row by feature name, as it was read: before scaling, and NaN where it was imputed.
    # A sparse row lists only the values that are not zero.
    values: "pd.Series[float] | None" = None
    image: Array | None = None  # the same values as rows of pixels, where more ink is a larger value


class Rows:
    """A data set's rows, read one at a time and never copied."""

    def __init__(self, data: Dataset, builtin: Builtin | None = None) -> None:
        self._data, self._builtin = data, builtin
        self.ids, self.labels, self.groups = history_of(data).row_ids, data.labels, data.group_by
        # A row's position in its file stays the same whichever rows are held out or dropped.
        self.in_source, self.n_source_rows = history_of(data).kept, history_of(data).n_source_rows
        self.is_text = data.kind == "text"
        self.image_shape = builtin.image_shape if builtin else None

    def __len__(self) -> int:
        return self._data.n_rows

    def table(self) -> pd.DataFrame:
        """The rows by their IDs, with any ``label`` and ``group``."""
        columns = {"label": self.labels, "group": self.groups}
        return pd.DataFrame({name: values for name, values in columns.items() if values is not None}, self.ids)

    def scored(self, a: Array, b: Array) -> pd.DataFrame:
        """The same table, after each row's score under ``A`` and ``B`` and their ``difference``."""
        scores = pd.DataFrame({"A": a, "B": b, "difference": b - a}, self.ids)
        return pd.concat([scores, self.table()], axis=1)

    def snippet(self, row: int) -> str:
        return " ".join(self._data.X[row][:200].split())[:_SNIPPET_LENGTH]

    def content(self, row: int) -> RowContent:
        label, group = (None if values is None else values[row] for values in (self.labels, self.groups))
        about = RowContent(self.ids[row], label, group)
        if self.is_text:
            return replace(about, text=self._data.X[row])
        rows, steps = np.array([row]), history_of(self._data).preprocessing
        raw = steps.for_rows(rows).to_raw(self._data.X[rows])
        if sparse.issparse(raw):
            return replace(about, values=pd.Series(raw.data, self._feature_names[raw.indices]))
        image = raw.reshape(self.image_shape) if self.image_shape else None
        return replace(about, values=pd.Series(raw[0], self._feature_names), image=image)

    @cached_property
    def _feature_names(self) -> pd.Index:
        encoder, n_features = history_of(self._data).encoder, self._data.X.shape[1]
        builtin = self._builtin.feature_names() if self._builtin else ()
        for names in (builtin, encoder.feature_names):
            if len(names) == n_features:
                return pd.Index(names)
        return pd.Index([f"column {number}" for number in range(1, n_features + 1)])
