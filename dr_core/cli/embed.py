"""The commands that write coordinates: ``embed`` fits a given reducer, and ``recommend`` chooses one."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from dr_core import api
from dr_core.arrays import Array
from dr_core.choices import Choice, choose
from dr_core.cli.arguments import spell
from dr_core.cli.commands import CommandProgress, inputs, load
from dr_core.cli.output import check_destinations, deliver, tell
from dr_core.datasets.dataset import Dataset, history_of, notes_of
from dr_core.datasets.new_rows import load_new_rows
from dr_core.engine.fitting import isolated
from dr_core.errors import DrCoreError, Question, cause_of, format_list, whole_number
from dr_core.reducers.model import make_reducer
from dr_core.reducers.reducer import Reducer, uncentred_note, why_no_new_rows
from dr_core.reducers.table import REDUCERS
from dr_core.report.coordinates import ENDINGS, coordinates_file, recommended_file
from dr_core.report.reading import note_text
from dr_core.results.recommendation import PURPOSES
from dr_core.writing import write_file

_KEYWORDS = ("quality", "holdout", "reducers", "seed", "jobs", "scheduler", "cache")


def run_recommend(options: Namespace) -> None:
    if options.purpose not in PURPOSES:
        raise DrCoreError(f"Say what the reduction is for, with --for and one of: {', '.join(PURPOSES)}.")
    ending = "" if options.out is None else _ending(options.out)
    check_destinations(options, inputs(options, options.data))
    data = load(options.data, options)
    _refuse_shifted_rows(options.data, history_of(data).unusable, ending)
    with closing(CommandProgress()) as progress:
        given = {name: getattr(options, name) for name in _KEYWORDS}
        result = api.recommend(data, options.purpose, progress=progress, **given)
    deliver(result, options)
    if ending:
        write_file(options.out, recommended_file(result, data, ending))
        unrounded = f" The values are not yet rounded to {result.bits} bit(s)." if (result.bits or 32) < 32 else ""
        tell(f"Wrote {data.n_rows:,} row(s) in {result.dim} dimension(s) to {options.out}.{unrounded}")


def run_embed(options: Namespace) -> None:
    ending = _ending(options.out)
    check_destinations(options, inputs(options, options.data))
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
    _refuse_shifted_rows(options.apply or options.data, lost, ending)

    embedding = _embed(options.reducer, reducer, n_components, options.seed, data, new)
    write_file(options.out, coordinates_file(embedding[:, : options.dim], new or data, ending))
    tell(f"Wrote {len(embedding):,} row(s) in {options.dim} dimension(s) to {options.out}.")


def _ending(out: str) -> str:
    if (ending := Path(out).suffix.lower()) not in ENDINGS:
        raise DrCoreError(f"--out cannot write {out}. Give a name that ends in one of {', '.join(ENDINGS)}.")
    return ending


def _refuse_shifted_rows(source: str, lost: Sequence[int], ending: str) -> None:
    if lost and ending == ".npy":
        raise Question(
            f"{source}: row {format_list(row + 1 for row in lost)} would be dropped, and a "
            ".npy file has no IDs, so later rows would shift. Write .csv or .parquet instead. To keep such rows, "
            "impute their missing values or go without a label.",
            missing="impute",
            label=False,
        )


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
