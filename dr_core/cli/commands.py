"""The commands that read a data set or the tables: ``compare``, ``rank``, ``inspect`` and ``list``."""

import math
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from dr_core import api
from dr_core.choices import format_spec, key_of
from dr_core.cli.arguments import DATA_OPTIONS, spell, spelled
from dr_core.cli.output import check_destinations, deliver, show, tell
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Dataset
from dr_core.datasets.embeddings import NESTED, Embedding
from dr_core.datasets.loading import load_dataset, read_file
from dr_core.datasets.options import EMBEDDING_OPTIONS
from dr_core.datasets.readers.formats import existing_path
from dr_core.engine.assembly import describe
from dr_core.engine.checks import too_few_groups_warning
from dr_core.engine.progress import Progress, ProgressBar, curves_so_far, progress_line
from dr_core.errors import DrCoreError
from dr_core.measures.table import MEASURES
from dr_core.options import STORED
from dr_core.reducers.table import REDUCERS
from dr_core.report.reading import reading_text
from dr_core.report.sentences import paragraphs
from dr_core.report.standings import too_few_units
from dr_core.request import OPTIONS
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.ranking import Ranking
from dr_core.writing import to_json

# The flags that go to ``api.compare`` and ``api.rank`` under their own names, where the command has them.
_KEYWORDS = ("measure", "dims", *OPTIONS, "alternative", "alpha", "method", "margin", "jobs", "scheduler", "cache")
_LOG_INTERVAL_SECONDS = 10


def run_compare(options: Namespace) -> None:
    if options.quality is not None and not 0 <= options.quality <= 1:
        raise DrCoreError(f"--quality is a score from 0 to 1, not {options.quality:g}.")
    (data,), (a, b) = _read([options.data], [options.a, options.b], options)
    without_verdict = partial(
        Comparison, alternative=options.alternative, alpha=options.alpha, method=options.method, margin=options.margin
    )
    _sweep(partial(api.compare, data, a, b), without_verdict, options, options.quality)


def run_rank(options: Namespace) -> None:
    sources = [options.data] if os.path.lexists(options.data) else [name.strip() for name in options.data.split(",")]
    datasets, reducers = _read(sources, options.reducers, options)
    can_rank = len(datasets) > 1 and len(reducers) > 2 and 0 < options.alpha < 1
    if can_rank and (warning := too_few_units(len(datasets), len(reducers), options.alpha, "data set")):
        tell(warning)
    _sweep(partial(api.rank, datasets, reducers), lambda run: Ranking((run,), options.alpha, options.margin), options)


def _read(sources: list[str], given: list[str], options: Namespace) -> tuple[list[Dataset], list[str | Embedding]]:
    check_destinations(options, inputs(options, *sources, *given))
    reducers = _sides(given, options)
    datasets = [load(source, options) for source in sources]
    if len(datasets) == 1 and options.confirm and (warning := too_few_groups_warning(datasets[0])):
        tell(spelled(warning))
    return datasets, reducers


def _sweep(
    run: Callable[..., Any], result_of: Callable[[Curves], Any], options: Namespace, quality: float | None = None
) -> None:
    """Ctrl-C during the confirmation still prints and saves the curves, which ``result_of`` turns into a result."""
    progress = CommandProgress()
    try:
        with closing(progress):
            result = run(progress=progress, **{name: getattr(options, name) for name in _KEYWORDS if name in options})
    except KeyboardInterrupt:
        if progress.latest and progress.latest.splits:
            curves = replace(curves_so_far(progress.latest), halves=None, why_unconfirmed="it was interrupted")
            deliver(result_of(curves), options, quality)
        raise
    deliver(result, options, quality)
    if all(np.isnan(curves.values[: len(curves.request.measures)]).all() for curves in result.runs):
        raise DrCoreError("The run gave no score at all. Its notes give the causes.")


def run_inspect(options: Namespace) -> None:
    if options.file in DATASETS:
        found = describe(load(options.file, options), spell)
    else:
        path = existing_path(options.file, "data set", DATASETS)
        reading = read_file(path, {name: getattr(options, name) for name in DATA_OPTIONS})
        found = describe(reading.data, spell, reading.columns)
    show(to_json(found).rstrip() if options.json else reading_text(found))


def run_list(options: Namespace) -> None:
    tables: dict[str, Any] = {"Data sets": DATASETS, "Reducers": REDUCERS, "Measures": MEASURES}
    show(paragraphs(*(f"{title}\n" + "\n".join(map(_row, table.values())) for title, table in tables.items())))


def _row(entry: Any) -> str:
    lines = [f"  {entry.key:<30}{entry.label}. {entry.summary}"]
    if parameters := getattr(entry, "parameters", ()):
        defaults = {parameter.name: parameter.default for parameter in parameters}
        lines.append(f"{'':32}{format_spec(entry.key, defaults)}")
    if (needs := getattr(entry, "dependency", None)) and not needs.installed:
        lines.append(f"{'':32}Not installed. {needs.how_to_install}")
    return "\n".join(lines)


def load(source: str, options: Namespace) -> Dataset:
    return load_dataset(source, **{name: getattr(options, name) for name in DATA_OPTIONS})


def _sides(given: Sequence[str], options: Namespace) -> list[str | Embedding]:
    """Each side is a reducer's key, an entry of the data, or else the path of embeddings."""
    paths = {place: path for place, text in enumerate(given) if (path := _embedding_path(text))}
    chosen: dict[int, dict[str, Any]] = {place: {} for place in paths}
    for name, option in EMBEDDING_OPTIONS.items():
        if not (values := getattr(options, name)):
            continue
        if not paths or len(values) not in (1, len(paths)):
            raise DrCoreError(
                f"{option.flag} is given {len(values)} time(s), and the run has {len(paths)} file(s) of embeddings. "
                "Give it once for all of them, or once for each."
            )
        for place, value in zip(paths, cycle(values)):
            chosen[place][name] = None if value == "" else value
    return [
        Embedding(Path(paths[place]), nested=paths[place] != text, **chosen[place]) if place in paths else text
        for place, text in enumerate(given)
    ]


def _embedding_path(given: str) -> str | None:
    key = key_of(given)
    path = given if os.path.lexists(given) else given.removesuffix(NESTED)
    is_a_name = key in REDUCERS or given.startswith(STORED) or not (os.path.lexists(path) or Path(key).suffix)
    return None if is_a_name else path


def inputs(options: Namespace, *arguments: str) -> list[str]:
    """Return every path that the run may read."""
    others = (getattr(options, name, None) for name in ("labels_from", "apply", "holdout"))
    given = [str(path) for path in (*arguments, *others) if path and path not in DATASETS]
    return [*given, *(path.removesuffix(NESTED) for path in given)]


class CommandProgress:
    """A progress callback that draws a bar on a terminal, and writes a line now and then to a log."""

    def __init__(self) -> None:
        self.latest: Progress | None = None
        self._bar = ProgressBar(sys.stderr) if sys.stderr is not None and sys.stderr.isatty() else None
        self._logged_at = -math.inf

    def __call__(self, progress: Progress) -> None:
        self.latest = progress
        if self._bar:
            self._bar(progress)
        elif progress.fraction >= 1 or time.monotonic() - self._logged_at >= _LOG_INTERVAL_SECONDS:
            self._logged_at = time.monotonic()
            tell(progress_line(progress))

    def close(self) -> None:
        if self._bar:
            self._bar.close()
