"""The keys under which scores are stored."""

import hashlib
import json
from typing import NamedTuple

from dr_core.choices import Choice
from dr_core.datasets.dataset import history_of
from dr_core.experiment.cells import Cell, Outcome, SplitKey, Task
from dr_core.experiment.dataset_cache import DatasetCache
from dr_core.experiment.plan import Plan
from dr_core.experiment.splits import make_split
from dr_core.experiment.versions import EXTREME_DATA_REVISION, library_versions
from dr_core.measures.measure import Measure, members_of


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:40]


class StoreKeys(NamedTuple):
    """A score is kept for fits of this size alone, or for all fits if a wider one would give the same score."""

    this_fit_only: str
    any_fit: str

    def of(self, outcome: Outcome) -> str:
        return self.any_fit if outcome.is_distinct else self.this_fit_only


def keys_of(plan: Plan, task: Task) -> dict[Cell, StoreKeys]:
    """Hashes of all that decides each score. A user's own code has no such hash, so its cells have no key."""
    choice = plan.reducer_of(task)
    reducer = choice.entry
    if reducer.user_supplied and not reducer.content_hash:
        return {}
    versions = dict(library_versions(*reducer.libraries))
    # The entries' revisions stand for dr-core's own version, so that an upgrade keeps the scores it leaves alone.
    del versions["dr-core"], versions["python"]
    fit: list[object] = [plan.data.fingerprint, plan.request.seed, task.split.half, task.seed, choice.identity]
    if not DatasetCache.of(plan.data).is_ordinary:
        fit.append(EXTREME_DATA_REVISION)
    if reducer.needs_non_negative and (origin := history_of(plan.data).preprocessing.origin):
        fit.append(origin)  # standardised values do not show it, and this reducer reads them uncentred
    if plan.holds_out or plan.tuning_share or task.split.is_tuning:
        new_rows = plan.new_rows_hash
        fit.append([new_rows, plan.held_out_share, plan.tuning_share, task.split.is_tuning, plan.request.score_rows])
    measures = [[_measure_key(plan, task.split, member) for member in members_of(measure)] for measure in plan.measures]
    always = task.n_components if reducer.approximate else None
    where_tied = task.n_components if reducer.partial_solver(plan.shape) else always

    def key(cell: Cell, n_components: int | None) -> str:
        return digest(
            fit, reducer.revision, reducer.content_hash, versions, measures[cell.measure_index], cell.dim, n_components
        )

    storable = (cell for cell in task.cells if not plan.measures[cell.measure_index].entry.user_supplied)
    return {cell: StoreKeys(key(cell, where_tied), key(cell, always)) for cell in storable}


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
