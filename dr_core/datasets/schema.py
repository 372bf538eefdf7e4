"""What a data set remembers of its columns, so that new rows can be matched to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

ONE_HOT_SEPARATOR = "="


@dataclass(frozen=True)
class Schema:
    """Every field is empty for an array, a list of texts or built-in data."""

    columns: tuple[str, ...] = ()  # all of the source's columns, in their order
    has_header: bool = False  # otherwise the names are only "column 1", "column 2" and so on
    features: tuple[str, ...] = ()
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of the one-hot encoded features
    matrix_names: tuple[str, ...] = ()  # in place of features, where they came as one matrix, as an AnnData's genes do
    label: str | None = None
    text: str | None = None
    group: str | None = None
    row_id: str | None = None
    ids_only_count_rows: bool = False  # as a saved index 0, 1, 2 does
    options: Mapping[str, Any] = field(
        default_factory=dict
    )  # the reading options that were given, or that followed from the data
    decimal: str | None = None  # the decimal mark that the file showed
    is_float32: bool = False  # the values were stored in single precision

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Schema":
        if frame.columns.equals(pd.RangeIndex(frame.shape[1])):
            return cls()
        names = tuple(map(str, frame.columns))
        return cls(columns=names, has_header=True, features=names)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of ``X``, as in ``island=Dream`` where it is one-hot. Empty if there are none."""
        names: list[str] = []
        for feature in self.features if self.has_header else ():
            if feature in self.categories:
                names += [f"{feature}{ONE_HOT_SEPARATOR}{category}" for category in self.categories[feature]]
            else:
                names.append(feature)
        return tuple(names)
