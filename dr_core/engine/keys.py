"""When two pieces of work are the same. The store, the recent fits and the pages all ask here."""

import hashlib
import json
import platform
from collections.abc import Hashable
from dataclasses import replace
from functools import cache
from importlib import metadata
from typing import NamedTuple

import numpy as np

from dr_core.choices import Choice
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.engine.plan import Cell, DatasetCache, Outcome, Plan, SplitKey, Task, ways_of_fitting
from dr_core.engine.splits import make_split
from dr_core.measures.measure import Measure, members_of
from dr_core.options import OFFICIAL
from dr_core.reducers.table import UNREDUCED
from dr_core.results.curves import Curves, curves_to_dict
from dr_core.version import __version__
from dr_core.writing import envelope, to_json

_ALWAYS_USED = ("numpy", "scipy", "scikit-learn")
# A revision for data of extreme size or offset alone, so that scores of ordinary data keep their keys.
EXTREME_DATA_REVISION = 2


@cache
def library_versions(*extra: str) -> dict[str, str]:
    installed = {name: metadata.version(name) for name in (*_ALWAYS_USED, *extra)}
    return {"dr-core": __version__, "python": platform.python_version(), **installed}


def versions_used(plan: Plan) -> dict[str, str]:
    return dict(library_versions(*(name for choice in plan.reducers for name in choice.entry.libraries)))


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:40]


class ScoreKeys(NamedTuple):
    """A score is kept for fits of this size alone, or for all fits if a wider one would give the same score."""

    this_fit_only: str
    any_fit: str

    def of(self, outcome: Outcome) -> str:
        return self.any_fit if outcome.is_distinct else self.this_fit_only


def task_key(plan: Plan, task: Task) -> list[object] | None:
    """All that decides a task's fit, but for its width. A user's own code cannot be hashed, so it has no key."""
    choice = plan.reducer_of(task)
    reducer = choice.entry
    if reducer.user_supplied and not reducer.content_hash:
        return None
    # The entries' revisions stand for dr-core's own version, so that an upgrade keeps the scores it leaves alone.
    versions = dict(library_versions(*reducer.libraries))
    del versions["dr-core"], versions["python"]
    fit: list[object] = [plan.data.fingerprint, plan.request.seed, task.split.half, task.seed, choice.identity]
    # What follows is added only where it applies, so that the scores which earlier releases stored keep their keys.
    if not DatasetCache.of(plan.data).is_ordinary:
        fit.append(EXTREME_DATA_REVISION)
    if reducer.needs_non_negative and (origin := history_of(plan.data).preprocessing.origin):
        fit.append(origin)  # standardised values do not show it, and this reducer reads them uncentred
    if plan.holds_out or plan.tuning_share or task.split.is_tuning:
        new_rows = plan.new_rows_hash
        fit.append([new_rows, plan.held_out_share, plan.tuning_share, task.split.is_tuning, plan.request.score_rows])
    return [fit, reducer.revision, reducer.content_hash, versions]


def fit_key(plan: Plan, task: Task) -> str | None:
    """The key of a task's embeddings in memory. The unreduced data and embeddings made elsewhere need none."""
    reducer = plan.reducer_of(task).entry
    if reducer.user_supplied or reducer.key == UNREDUCED.key:
        return None
    return digest(task_key(plan, task), task.n_components, ways_of_fitting(plan, task))


def score_keys(plan: Plan, task: Task) -> dict[Cell, ScoreKeys]:
    """The keys of a task's scores in the store."""
    if not (of_task := task_key(plan, task)):
        return {}
    reducer = plan.reducer_of(task).entry
    measures = [[_measure_key(plan, task.split, member) for member in members_of(measure)] for measure in plan.measures]
    always = task.n_components if reducer.approximate else None
    where_tied = task.n_components if reducer.partial_solver(plan.shape) else always

    def keys_of(cell: Cell) -> ScoreKeys:
        key = {width: digest(*of_task, measures[cell.measure_index], cell.dim, width) for width in {where_tied, always}}
        return ScoreKeys(key[where_tied], key[always])

    return {cell: keys_of(cell) for cell in task.cells if not plan.measures[cell.measure_index].entry.user_supplied}


def plan_key(plan: Plan) -> Hashable:
    """The key of a server's job. It covers the data's names too, so one viewer never sees those of another's upload."""
    reducers = tuple((choice.text, choice.entry.content_hash) for choice in plan.reducers)
    return (data_key(plan.data), plan.new_rows and data_key(plan.new_rows), plan.request, reducers)


def confirmation_key(plan: Plan, curves: Curves, alpha: float, margin: float) -> Hashable:
    """The curves may come from a viewer's file, so all that they hold is part of the key."""
    return (plan_key(plan), to_json(envelope("curves", curves_to_dict(curves))), alpha, margin)


def is_result_of(curves: Curves, plan: Plan) -> bool:
    """Whether running the plan would give these curves, or those of their first measures."""
    source, measures = history_of(plan.data).source, curves.request.measures[: len(plan.request.measures)]
    # A built-in data set's hash can differ in its last digits between machines.
    is_builtin = source is not None and source.builtin
    is_same = curves.data.source == source if is_builtin else curves.data.hash == plan.data.fingerprint
    if plan.new_rows is not None and plan.request.holdout != OFFICIAL:
        is_same &= curves.held_out is not None and curves.held_out.hash == plan.new_rows_hash
        curves = replace(curves, request=replace(curves.request, holdout=plan.request.holdout))  # under any name
    is_same &= curves.embedding_hashes in ((), plan.embedding_hashes)  # version 1 of saved results has none
    return is_same and plan.request == replace(curves.request, measures=measures, confirm=plan.request.confirm)


def data_key(data: Dataset) -> Hashable:
    source = history_of(data).source
    shown = "" if source and source.builtin else DatasetCache.of(data).shared("shown", lambda: _hash_of_shown(data))
    return (data.fingerprint, data.name, tuple(data.notes), repr(source), shown)


def _hash_of_shown(data: Dataset) -> str:
    """What Inspect shows of a row and the fingerprint leaves out: IDs, classes, groups, column names and units."""
    history = history_of(data)
    ids, encoder = history.row_ids, history.encoder
    by_row = [None if names is None else names.tolist() for names in (ids, data.labels, data.group_by)]
    columns = (ids.name, encoder.feature_names, encoder.features)
    scalers = history.preprocessing.scalers
    units = [scaler.inverse_transform(np.outer([0, 1], np.ones(data.X.shape[1]))).tolist() for scaler in scalers]
    return hashlib.sha256(repr((by_row, columns, units)).encode()).hexdigest()


def _measure_key(plan: Plan, split: SplitKey, measure: Choice[Measure]) -> list[object]:
    key: list[object] = [measure.identity, measure.entry.revision, plan.rows_scored(measure.entry, plan.data.n_rows)]
    if measure.entry.takes_queries(plan.holds_out) and _is_sampled(plan, split):
        key.append("queries")
    is_grouped = any(rows is not None and rows.group_by is not None for rows in (plan.data, plan.new_rows))
    if measure.entry.leaves_out_group(plan.holds_out) and is_grouped:
        key.append("other groups")
    metric = plan.metric_of(measure.entry)
    return key if metric == "euclidean" else [*key, metric]


def _is_sampled(plan: Plan, split: SplitKey) -> bool:
    limit = plan.request.score_rows
    if not limit or limit >= max(plan.data.n_rows, plan.new_rows.n_rows if plan.new_rows else 0):
        return False
    if split not in plan.known_row_counts:
        plan.known_row_counts[split] = len(make_split(plan, split).scored)
    return plan.known_row_counts[split] > limit
