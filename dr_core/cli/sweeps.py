"""What the commands that read a data set or run a sweep have in common."""

import os
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from dr_core.cli.arguments import DATA_OPTIONS, spelled
from dr_core.cli.output import deliver
from dr_core.cli.progress import CommandProgress
from dr_core.cli.streams import tell
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Dataset
from dr_core.datasets.embeddings import NESTED, STORED, Embedding
from dr_core.datasets.loading import load_dataset
from dr_core.datasets.options import EMBEDDING_OPTIONS
from dr_core.engine.checks import too_few_groups_warning
from dr_core.engine.progress import curves_so_far
from dr_core.errors import DrCoreError
from dr_core.reducers.table import REDUCERS
from dr_core.report.outline import summary
from dr_core.request import OPTIONS
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.ranking import Ranking

Result = TypeVar("Result", Comparison, Ranking)
# The flags that go to ``api.compare`` and ``api.rank`` under their own names, where the command has them.
_KEYWORDS = ("measure", "dims", *OPTIONS, "alternative", "alpha", "method", "margin", "jobs", "scheduler", "cache")


def load(source: str, options: Namespace) -> Dataset:
    return load_dataset(source, **{name: getattr(options, name) for name in DATA_OPTIONS})


def warn_of_few_groups(data: Dataset, options: Namespace) -> None:
    if options.confirm and (warning := too_few_groups_warning(data)):
        tell(spelled(warning))


def sides(given: Sequence[str], options: Namespace) -> list[str | Embedding]:
    """Each is a reducer's key or an entry of the data, or else the path of embeddings."""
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
    key = given.partition(":")[0]
    path = given if os.path.lexists(given) else given.removesuffix(NESTED)
    is_a_name = key in REDUCERS or given.startswith(STORED) or not (os.path.lexists(path) or Path(key).suffix)
    return None if is_a_name else path


def inputs(options: Namespace, *arguments: str) -> list[str]:
    """Every path that the run may read."""
    others = (getattr(options, name, None) for name in ("labels_from", "apply", "holdout"))
    given = [str(path) for path in (*arguments, *others) if path and path not in DATASETS]
    return [*given, *(path.removesuffix(NESTED) for path in given)]


def keywords(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _KEYWORDS if name in options}


def run_and_deliver(
    run: Callable[[CommandProgress], Result], result_of: Callable[[Curves], Result], options: Namespace
) -> None:
    """Ctrl-C during the confirmation still prints and saves the curves, which ``result_of`` makes a result."""

    def show(result: Result) -> None:
        deliver(result, lambda: summary(result, options.details, getattr(options, "quality", None)), options)

    progress = CommandProgress()
    try:
        with closing(progress):
            result = run(progress)
    except KeyboardInterrupt:
        if progress.latest and progress.latest.splits:
            show(result_of(replace(curves_so_far(progress.latest), halves=None, why_unconfirmed="it was interrupted")))
        raise
    show(result)
    runs = result.curves if isinstance(result, Ranking) else [result.curves]
    if all(np.isnan(curves.values[: len(curves.request.measures)]).all() for curves in runs):
        raise DrCoreError("The run gave no score at all. Its notes give the causes.")
