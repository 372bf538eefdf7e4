"""``dr-core embed``: fit one reducer, and write its coordinates to a CSV, Parquet or NumPy file."""

import io
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.choices import Choice, choose
from dr_core.cli.arguments import spell
from dr_core.cli.commands import inputs, load
from dr_core.cli.output import check_destination, tell
from dr_core.datasets.dataset import Dataset, history_of, notes_of
from dr_core.datasets.joins import ROW_NUMBER
from dr_core.datasets.new_rows import load_new_rows
from dr_core.engine.fitting import isolated
from dr_core.errors import DrCoreError, Question, cause_of, format_list, whole_number
from dr_core.reducers.model import make_reducer
from dr_core.reducers.reducer import Reducer, uncentred_note, why_no_new_rows
from dr_core.reducers.table import REDUCERS
from dr_core.report.reading import note_text
from dr_core.report.tables import to_csv
from dr_core.writing import write_file

_ENDINGS = (".csv", ".parquet", ".npy")


def run_embed(options: Namespace) -> None:
    ending = Path(options.out).suffix.lower()
    if ending not in _ENDINGS:
        raise DrCoreError(f"--out cannot write {options.out}. Give a name that ends in one of {', '.join(_ENDINGS)}.")
    check_destination(options.out, inputs(options, options.data), "--out")
    reducer = choose(REDUCERS, "reducer", options.reducer)
    n_components = _fitted_dimension(reducer.entry, options.dim, options.fit_dim)
    if options.apply is not None and not reducer.entry.places_new_rows:
        raise DrCoreError(f"{why_no_new_rows(reducer.entry)} Put all rows in one file and leave out --apply.")

    data = load(options.data, options)
    new = None if options.apply is None else load_new_rows(options.apply, data, keep_unlabelled=True)
    for note in notes_of(data):
        tell(note_text(note, spell))
    for note in notes_of(new) if new else ():
        tell(f"{options.apply}: {note_text(note, spell)}")
    history = history_of(new or data)
    # A sample of the data, or its distinct rows, may have been asked for. New rows are wanted one for one.
    lost = np.setdiff1d(np.arange(history.n_source_rows), history.kept).tolist() if new else history.unusable
    if lost and ending == ".npy":
        raise Question(
            f"{options.apply or options.data}: row {format_list(row + 1 for row in lost)} would be dropped, and a "
            ".npy file has no IDs, so later rows would shift. Write .csv or .parquet instead. To keep such rows, "
            "impute their missing values or go without a label.",
            missing="impute",
            label=False,
        )

    embedding = _embed(options.reducer, reducer, n_components, options.seed, data, new)
    if history_of(data).encoder.is_float32:
        embedding = embedding.astype(np.float32)
    write_file(options.out, _contents(embedding[:, : options.dim], new or data, ending))
    tell(f"Wrote {len(embedding):,} row(s) in {options.dim} dimension(s) to {options.out}.")


def _fitted_dimension(reducer: Reducer, dim: int, fit_dim: int | None) -> int:
    whole_number("--dim", dim, 1)
    if fit_dim is None or fit_dim == dim:
        return dim
    if not reducer.nested:
        raise DrCoreError(
            f"{reducer.label} is not nested: its first columns are not its solution in fewer dimensions, so a "
            "comparison fits it at each dimension. Leave out --fit-dim."
        )
    fit_dim = whole_number("--fit-dim", fit_dim, dim)
    # Such a reducer's wider fit has the same first columns, but at the wrong scale.
    return dim if reducer.divides_by_root_dim else fit_dim


def _embed(
    spec: str, reducer: Choice[Reducer], n_components: int, seed: int, data: Dataset, new: Dataset | None
) -> Array:
    model = make_reducer(spec, n_components, seed)
    origin = history_of(data).preprocessing.origin if reducer.entry.needs_non_negative else None
    if origin:
        tell(uncentred_note(reducer.entry).text)
    with isolated() as notes:
        try:
            embedding = model.fit_transform(data.X - origin if origin else data.X, data.labels)
            if new is not None:
                embedding = model.transform(new.X - origin if origin else new.X)
        except DrCoreError:
            raise
        except Exception as error:
            raise DrCoreError(f"{reducer.label} failed, and nothing was written. {cause_of(error)}") from error
    for note in notes:
        tell(f"{reducer.label}: {note}")
    return embedding


def _contents(embedding: Array, data: Dataset, ending: str) -> bytes:
    if ending == ".npy":
        file = io.BytesIO()
        np.save(file, np.ascontiguousarray(embedding), allow_pickle=False)
        return file.getvalue()
    if ending == ".parquet":
        return bytes(_table(embedding, data).to_parquet(index=False))
    if embedding.dtype == np.float32:  # written as they are, they would get 17 digits, of which 8 mean something
        embedding = embedding.astype(str).astype(float)
    table = _table(embedding, data)
    return to_csv(table.set_index(table.columns[0])).encode()


def _table(embedding: Array, data: Dataset) -> pd.DataFrame:
    """Return the rows' IDs, their labels if they have any, and the coordinates."""
    table = pd.DataFrame(embedding, columns=[f"dim_{number}" for number in range(1, embedding.shape[1] + 1)])
    history = history_of(data)
    encoder, ids = history.encoder, history.row_ids
    label_name = encoder.label if encoder.has_header and encoder.label else "label"
    numbers = None if ids.is_unique else history.keys.numbers  # IDs that repeat could not be matched again
    for name, values in ((label_name, data.labels), (ROW_NUMBER, numbers), (str(ids.name or "id"), ids)):
        if values is not None:
            table.insert(0, f"{name} (data)" if name in table else name, values)
    return table
