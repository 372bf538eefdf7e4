"""New rows on which the reducers are scored, checked against the rows on which they are fitted."""

import numbers
from os import PathLike
from typing import Any, cast

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.datasets.dataset import Dataset, history_of, row_keys, subset, telltale_columns
from dr_core.datasets.loading import load_test_rows
from dr_core.datasets.new_rows import load_new_rows
from dr_core.datasets.readers.table import Upload
from dr_core.engine.dataset_cache import DatasetCache
from dr_core.errors import DrCoreError, format_list, quoted
from dr_core.options import FROM_FILE, FROM_PYTHON, OFFICIAL


def read_holdout(given: Any, data: Dataset) -> tuple[float | str | None, Dataset | None]:
    """The request's value for what a user gave as ``holdout``, and the new rows if it holds any."""
    if isinstance(given, str | PathLike | Upload) and given != OFFICIAL:
        return FROM_FILE + (given.name if isinstance(given, Upload) else str(given)), load_new_rows(given, data)
    if given is None or isinstance(given, str | numbers.Number):
        return cast(float | str | None, given), None  # the request checks it
    return FROM_PYTHON, load_new_rows(given, data)


def official_rows(data: Dataset) -> Dataset:
    """The data set's own test rows. Any that repeat a training row are left out, with a note."""

    def load() -> Dataset:
        rows = load_test_rows(data)
        repeats = _repeats(rows, data)
        if repeats.any():
            rows = subset(rows, np.flatnonzero(~repeats))
            rows.notes = [*rows.notes, f"{repeats.sum():,} row(s) that repeat a training row were left out."]
        return rows

    return DatasetCache.of(data).shared("official test rows", load)


def check_new_rows(new_rows: Dataset, data: Dataset, needs_labels: bool) -> None:
    if new_rows.n_rows < 2:
        raise DrCoreError("There is only one new row. Give at least two to score.")
    repeats = DatasetCache.of(new_rows).shared("repeats", lambda: _repeats(new_rows, data), data.fingerprint)
    if repeats.any():
        raise DrCoreError(
            f"{repeats.sum():,} of the {new_rows.n_rows:,} new rows also occur among the training rows (number "
            f"{format_list((np.flatnonzero(repeats) + 1).tolist())}). The reducers would have seen them, so remove "
            "them from one side. Or hold out a share of all the rows, which keeps equal rows together."
        )
    if needs_labels and new_rows.labels is None:
        raise DrCoreError("The measure reads labels, and the new rows have none. Give their labels too.")
    if new_rows.labels is None or data.labels is None or DatasetCache.of(data).strata is None:
        return
    is_unknown = ~pd.Index(new_rows.labels).isin(data.labels)
    if is_unknown.any():
        names = [quoted(str(label)) for label in pd.unique(new_rows.labels[is_unknown])]
        raise DrCoreError(
            f"The new rows have classes that no training row has: {format_list(names)}. Nothing could predict them. "
            "Write the labels alike on both sides, or remove those rows."
        )


def codes_like(held_out: Dataset, fitted: Dataset) -> Array | None:
    """The held-out labels in the codes of the fitted rows. A class that those lack gets a code after theirs."""
    if held_out.labels is None or fitted.labels is None:
        return None
    classes = pd.Index(np.unique(fitted.labels))
    return classes.append(pd.Index(held_out.labels)).unique().get_indexer(held_out.labels)


def _repeats(new_rows: Dataset, data: Dataset) -> Array:
    """Marks the new rows that equal a row of the data."""
    # Standardised values of one row may differ in their last digits, depending on how the row was given.
    old, new = (rows.X.round(9) if history_of(data).preprocessing.standardize else rows.X for rows in (data, new_rows))
    if isinstance(old, np.ndarray):
        columns = zip(telltale_columns(old).T, telltale_columns(new).T, strict=True)
        old = old[np.all([pd.Index(of_old).isin(of_new) for of_old, of_new in columns], axis=0)]
    keys = list(row_keys(new))
    in_both = set(keys).intersection(row_keys(old))
    return np.array([key in in_both for key in keys])
