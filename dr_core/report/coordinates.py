"""The coordinates of a data set's rows as a CSV, Parquet or NumPy file."""

import io

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.datasets.joins import ROW_NUMBER
from dr_core.errors import DrCoreError
from dr_core.report.tables import to_csv
from dr_core.results.recommendation import Recommendation

ENDINGS = (".csv", ".parquet", ".npy")


def recommended_file(result: Recommendation, data: Dataset, ending: str) -> bytes:
    if result.embedding is None and result.reducer is None:
        raise DrCoreError("The choice is no reduction, so there is no embedding to write. Use the data as it is.")
    if result.embedding is None or result.data.hash != data.fingerprint:
        raise DrCoreError("This result holds no embedding of this data. Run the recommendation again.")
    return coordinates_file(result.embedding, data, ending, result.data.group_by or "group")


def coordinates_file(embedding: Array, data: Dataset, ending: str, group_name: str = "") -> bytes:
    """With ``group_name``, a table also has the rows' groups, if they have any."""
    if history_of(data).encoder.is_float32:
        embedding = embedding.astype(np.float32)
    if ending == ".npy":
        file = io.BytesIO()
        np.save(file, np.ascontiguousarray(embedding), allow_pickle=False)
        return file.getvalue()
    if ending == ".parquet":
        return bytes(_table(embedding, data, group_name).to_parquet(index=False))
    if embedding.dtype == np.float32:  # written as they are, they would get 17 digits, of which 8 mean something
        embedding = embedding.astype(str).astype(float)
    table = _table(embedding, data, group_name)
    return to_csv(table.set_index(table.columns[0])).encode()


def _table(embedding: Array, data: Dataset, group_name: str) -> pd.DataFrame:
    """Return the rows' IDs, their labels if they have any, and the coordinates."""
    table = pd.DataFrame(embedding, columns=[f"dim_{number}" for number in range(1, embedding.shape[1] + 1)])
    history = history_of(data)
    encoder, ids = history.encoder, history.row_ids
    label_name = encoder.label if encoder.has_header and encoder.label else "label"
    numbers = None if ids.is_unique else history.keys.numbers  # IDs that repeat could not be matched again
    groups = (group_name, data.group_by if group_name else None)
    for name, values in (groups, (label_name, data.labels), (ROW_NUMBER, numbers), (str(ids.name or "id"), ids)):
        if values is not None:
            table.insert(0, f"{name} (data)" if name in table else name, values)
    return table
