"""A DataFrame in memory, which is read as a file with the same columns would be."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dr_core.datasets.readers.structured import as_column, typed_table
from dr_core.datasets.readers.table import Limits, Table
from dr_core.errors import DrCoreError


def frame_table(frame: pd.DataFrame, limits: Limits) -> Table:
    if frame.empty:
        raise DrCoreError(f"The DataFrame is empty: its shape is {frame.shape}. Give one with rows and columns.")
    table = typed_table(((str(name), series_cells(values)) for name, values in frame.items()), len(frame), limits)
    if frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        table = replace(table, names=[""] * len(table.names), has_header=False)
    return replace(table, index=frame.index)


def series_cells(values: pd.Series) -> object:
    """Floats for numbers, and otherwise text. Text keeps all the digits of a long ID."""
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(float, na_value=np.nan)
        if values.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            return numbers
    return as_column(values.astype(object).where(values.notna(), None).tolist())
