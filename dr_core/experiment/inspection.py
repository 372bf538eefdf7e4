"""What lies behind the scores at one dimension."""

from dataclasses import dataclass, replace

import numpy as np

from dr_core.arrays import Array
from dr_core.datasets.dataset import sample_rows
from dr_core.errors import DrCoreError
from dr_core.experiment.isolation import isolated
from dr_core.experiment.plan import Plan
from dr_core.experiment.request import DEFAULT_SCORE_ROWS
from dr_core.experiment.steps import fit
from dr_core.experiment.tasks import ALL_ROWS, Task, expand
from dr_core.experiment.workspace import Workspace
from dr_core.measures.coranking import coranking_matrix, r_nx_curve
from dr_core.measures.distances import monotone_fit
from dr_core.measures.measure import K, Pair, below_half
from dr_core.measures.neighbourhoods import kept_neighbours
from dr_core.reducers.linear import principal_components

_SHEPARD_PAIRS = 1500
_RANK_BINS = 40


@dataclass(frozen=True)
class Portrait:
    """One embedding, cut down to what the figures need."""

    view: Array  # two columns
    distortion: Array  # each point's share of neighbours lost
    shepard: Array  # columns: original distance, embedded distance, monotone fit
    coranking: Array  # observed over expected pairs, by [original rank bin, embedded rank bin]
    r_nx: Array


@dataclass(frozen=True)
class Inspection:
    dim: int
    k: int
    rows: Array
    labels: Array | None
    snippets: list[str] | None
    rank_edges: Array
    portraits: tuple[Portrait | str, ...]  # a reducer that failed has its cause here


def tasks_at(plan: Plan, dim: int) -> list[Task]:
    """The sweep's own tasks, so with its seeds, but fitted on all labels where a reducer uses them."""
    return [
        replace(task, cells=())
        for task in expand(plan)
        if task.part == ALL_ROWS and task.side < len(plan.reducers) and dim in task.dims
    ]


def inspect_at(plan: Plan, dim: int) -> Inspection:
    data, request = plan.data, plan.request
    if data.n_rows < 4:
        raise DrCoreError("Inspecting needs at least 4 rows.")
    workspace = Workspace(data, request.seed, min(request.score_rows or DEFAULT_SCORE_ROWS, DEFAULT_SCORE_ROWS))
    rows = workspace.sample
    k = min(int(K.default), below_half(len(rows)))
    edges = np.unique(np.geomspace(1, len(rows), _RANK_BINS).astype(int).clip(max=len(rows) - 1))
    portraits: list[Portrait | str] = []
    for task in tasks_at(plan, dim):
        fitted = fit(workspace, task).first(dim)
        if fitted.width < dim:
            portraits.append(fitted.cause)
            continue
        pair = workspace.pair(fitted.embeddings[None], rows)
        with isolated():
            is_collapsed = pair.original.is_collapsed or pair.embedded.is_collapsed
            portraits.append("All its points coincide." if is_collapsed else _portrait(pair, k, edges))
    labels = None if data.labels is None else data.labels[rows]
    snippets = [" ".join(data.X[row][:200].split())[:60] for row in rows] if data.kind == "text" else None
    return Inspection(dim, k, rows, labels, snippets, edges, tuple(portraits))


def _portrait(pair: Pair, k: int, edges: Array) -> Portrait:
    points = pair.embedded.points
    if points.shape[1] == 1:
        view = np.column_stack([points, np.random.default_rng(0).random(pair.n)])
    else:
        view = points if points.shape[1] == 2 else principal_components(points, 2)
    order = pair.original.pair_order[0]
    drawn = sample_rows(len(order), _SHEPARD_PAIRS, seed=0)
    distances = (space.pair_distances[order[drawn]] for space in (pair.original, pair.embedded))
    widths = np.diff(edges, append=pair.n)
    by_chance = np.outer(widths, widths) * pair.n / (pair.n - 1)
    return Portrait(
        view=view.copy(),
        distortion=1 - kept_neighbours(pair, k),
        shepard=np.column_stack([*distances, monotone_fit(pair)[drawn]]),
        coranking=coranking_matrix(pair, edges) / by_chance,
        r_nx=r_nx_curve(pair),
    )
