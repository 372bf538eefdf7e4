"""An embedding as the contents of a CSV, Parquet or NumPy file."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.datasets.joins import ROW_NUMBER
from dr_core.errors import DrCoreError, Question, format_list
from dr_core.report.tables import to_csv


def _table(embedding: Array, data: Dataset) -> pd.DataFrame:
    """The rows' IDs, their labels if they have any, and the coordinates."""
    table = pd.DataFrame(embedding, columns=[f"dim_{number}" for number in range(1, embedding.shape[1] + 1)])
    history = history_of(data)
    encoder, ids = history.encoder, history.row_ids
    label_name = encoder.label if encoder.has_header and encoder.label else "label"
    numbers = None if ids.is_unique else history.keys.numbers  # IDs that repeat could not be matched again
    for name, values in ((label_name, data.labels), (ROW_NUMBER, numbers), (str(ids.name or "id"), ids)):
        if values is not None:
            table.insert(0, f"{name} (data)" if name in table else name, values)
    return table


def _csv(embedding: Array, data: Dataset) -> bytes:
    if embedding.dtype == np.float32:  # written as they are, they would get 17 digits, of which 8 mean something
        embedding = embedding.astype(str).astype(float)
    table = _table(embedding, data)
    return to_csv(table.set_index(table.columns[0])).encode()


def _parquet(embedding: Array, data: Dataset) -> bytes:
    return bytes(_table(embedding, data).to_parquet(index=False))


def _npy(embedding: Array, data: Dataset) -> bytes:
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(embedding), allow_pickle=False)
    return file.getvalue()


_ENCODERS = {".csv": _csv, ".parquet": _parquet, ".npy": _npy}


def check_no_row_is_lost(path: str, lost: Sequence[int], source: str) -> None:
    """Only its place tells which row of an array is which, so a dropped row would shift all that follow it."""
    if lost and encoder_for(path) is _npy:
        raise Question(
            f"{source}: row {format_list(row + 1 for row in lost)} would be dropped, and a .npy file has no IDs, so "
            "later rows would shift. Write .csv or .parquet instead. To keep such rows, impute their missing values "
            "or go without a label.",
            missing="impute",
            label=False,
        )


def encoder_for(path: str) -> Callable[[Array, Dataset], bytes]:
    """The function that gives the contents of a file with this ending."""
    ending = Path(path).suffix.lower()
    if ending not in _ENCODERS:
        raise DrCoreError(f"--out cannot write {path}. Give a name that ends in one of {', '.join(_ENCODERS)}.")
    return _ENCODERS[ending]
