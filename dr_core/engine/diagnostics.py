"""Both reducers' fits at one dimension, row by row: what Inspect and ``compare_rows`` show."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes

from dr_core.arrays import Array, Matrix
from dr_core.choices import derive_seed
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import history_of, sample_rows
from dr_core.engine.cost import fit_seconds, total_seconds
from dr_core.engine.fitting import Fitted, KnownPairs, isolated, pairs_to_score
from dr_core.engine.keys import fit_key
from dr_core.engine.plan import ALL_ROWS, Cell, Plan, Task
from dr_core.engine.splits import Coordinates, SplitData
from dr_core.engine.store import add_fits, find_fit, find_or_fit
from dr_core.engine.tasks import all_tasks
from dr_core.errors import DrCoreError, UndefinedScoreError, cause_of
from dr_core.measures.measure import (
    K,
    below_half,
    evaluate_rows,
    mean_of_members,
    measures_in,
    members_of,
    why_no_row_scores,
)
from dr_core.measures.neighbourhoods import share_in_both
from dr_core.measures.search import nearest_rows
from dr_core.measures.space import Space
from dr_core.request import DEFAULT_SCORE_ROWS
from dr_core.results.diagnostics import MAX_AXES, MAX_POINTS, Diagnostics, EmbeddingDiagnostics, PairSample
from dr_core.results.rows import Rows

_OVERHEAD_SECONDS = 0.2
# Each query of a view of ranks sorts all rows while the viewer waits, so large data gets fewer queries.
_MOST_RANKS, _FEWEST_QUERIES = 20_000_000, 200


def diagnosing_seconds(plan: Plan, dim: int) -> float:
    tasks = tasks_at(plan, dim)
    if why_no_row_scores(plan.measures[0]):
        return _OVERHEAD_SECONDS + sum(fit_seconds(plan, task) for task in tasks)
    return _OVERHEAD_SECONDS + total_seconds(plan, tasks)


def recent_fits(plan: Plan, dim: int) -> dict[str, Fitted]:
    """What this process has kept of the fits that ``diagnose`` needs, for sending to a worker."""
    # Inspect shows a supervised reducer's fit on all rows, and may score its fits on the folds.
    tasks = [variant for task in tasks_at(plan, dim) for variant in (task, replace(task, cells=()))]
    return {key: fitted for task in tasks if (key := fit_key(plan, task)) and (fitted := find_fit(plan, task))}


def diagnose(plan: Plan, dim: int, sent_fits: Mapping[str, Fitted] | None = None) -> Diagnostics:
    """A tuned plan must have its settings fixed first, by ``Plan.with_chosen``."""
    if plan.size_of(ALL_ROWS).n_scored < 4:
        raise DrCoreError("Inspecting needs at least 4 rows.")
    add_fits(sent_fits or {})
    data, tasks = SplitData(plan, ALL_ROWS), tasks_at(plan, dim)
    metric, seed = plan.request.metric, derive_seed(plan.request.seed, "inspect")
    paired = data.sample[sample_rows(len(data.sample), DEFAULT_SCORE_ROWS, seed)]
    original = data.scored_features(data.features.original)
    tested = list(measures_in(plan.measures[:1]))
    uses_training = plan.holds_out and any(entry.uses_base(True) for entry in tested)
    searched = data.features.matrix if uses_training else original
    k = min(
        int(plan.measures[0].settings.get("k", min(int(K.default), below_half(data.scored.n_rows)))),
        searched.shape[0] - 1,
    )

    sides = {task: _fit_shown(plan, data, task, paired) for task in tasks}
    fits = {task: side for task, side in sides.items() if isinstance(side, Fitted)}
    embeddings = [fitted.embeddings[ALL_ROWS] for fitted in fits.values()]
    bases = [embedding.fitted if uses_training else embedding.scored for embedding in embeddings]
    scores, fallback = _tested_scores(plan, data, fits)
    with isolated():
        if fallback:
            spaces = [(searched, original), *zip(bases, (embedding.scored for embedding in embeddings), strict=True)]
            scores = _shares_kept(spaces, paired, k, metric, uses_training)
        rows = _rows_to_show(data.scored.n_rows, data.sample, seed)
        views = aligned([embedding.scored[rows] for embedding in embeddings], MAX_AXES)
    viewed = paired[sample_rows(len(paired), max(_MOST_RANKS // data.scored.n_rows, _FEWEST_QUERIES), seed)]
    placed, order = _placed_rows(data)
    found = {
        task: EmbeddingDiagnostics(
            coordinates=embedding.scored,
            placed=np.concatenate(embedding.parts)[order] if data.held_out else embedding.scored,
            view=view if dim > 1 else np.column_stack([view, np.random.default_rng(seed).random(len(rows))]),
            row_scores=values,
            scores=values[rows],
            searched=base,
            pairs=PairSample(original, embedding.scored, viewed, metric),
        )
        for task, embedding, base, view, values in zip(fits, embeddings, bases, views, scores, strict=True)
    }
    source = history_of(plan.data).source
    builtin = DATASETS[source.key] if source and source.builtin else None
    scored = Rows(data.scored, builtin)
    return Diagnostics(
        dim=dim,
        metric=metric,
        data=scored,
        placed=placed,
        rows=rows,
        embeddings=tuple(side if isinstance(side, str) else found[task] for task, side in sides.items()),
        measure=f"Share of neighbours kept (k={k})" if fallback else plan.measures[0].label,
        fallback=fallback and f"{fallback} Each row is scored by the share of its nearest neighbours that it kept.",
        is_cross_fitted=not fallback and any(is_cross_fitted(plan, task) for task in fits),
        leaves_out_group=not fallback and any(entry.leaves_out_group(plan.holds_out) for entry in tested),
        k=k,
        searched=Rows(data.fitted, builtin) if uses_training else scored,
        original=original,
        searched_original=searched,
        n_paired=len(viewed),
    )


def _placed_rows(data: SplitData) -> tuple[pd.DataFrame, Array]:
    """Every row that gets coordinates, in the data's order, and where each lies among the fitted and held-out rows."""
    fitted = Rows(data.fitted).table()
    if not data.held_out:
        return fitted, np.arange(len(fitted))
    order = np.concatenate([data.split.fitted, data.split.scored]).argsort()
    parts = [fitted.assign(part="training"), Rows(data.held_out).table().assign(part="held out")]
    return pd.concat(parts).iloc[order], order


def _fit_shown(plan: Plan, data: SplitData, task: Task, paired: Array) -> Fitted | str:
    """The fit that is shown, or why there is none. Without cells, a supervised reducer sees all labels."""
    dim = task.dims[0]
    fitted = find_or_fit(plan, data, replace(task, cells=()))
    if fitted.n_components < dim:
        return fitted.cause
    wide = fitted.first_columns(dim).embeddings[ALL_ROWS]
    # Copies let go of the further columns of a nested fit.
    embedding = Coordinates(*map(np.ascontiguousarray, wide.parts))
    spaces = (data.scored_features(data.features.original), embedding.scored)
    if any(Space(points[paired], metric=plan.request.metric).is_collapsed for points in spaces):
        return "All its points coincide."
    return replace(fitted, embeddings={ALL_ROWS: embedding}, n_components=dim)


def _tested_scores(plan: Plan, data: SplitData, fits: dict[Task, Fitted]) -> tuple[list[Array], str]:
    """Each side's scores by the tested measure, or else a sentence on why there are none."""
    if reason := why_no_row_scores(plan.measures[0]):
        return [], reason
    try:
        scored = {task: find_or_fit(plan, data, task) if is_cross_fitted(plan, task) else fits[task] for task in fits}
        return [score_each_row(plan, data, task, fitted) for task, fitted in scored.items()], ""
    except Exception as error:  # as in a sweep, a measure that fails costs only its scores
        return [], f"{plan.measures[0].label} has no score for each row here. {cause_of(error).rstrip('.')}."


def _shares_kept(
    spaces: Sequence[tuple[Matrix, Matrix]], rows: Array, k: int, metric: str, are_held_out: bool
) -> list[Array]:
    """Each space is the rows to search and the scored rows. The data's comes first, and then each side's."""
    true, *sides = (
        nearest_rows(base, points[rows], k, metric, None if are_held_out else rows) for base, points in spaces
    )
    shares = np.full((len(sides), spaces[0][1].shape[0]), np.nan)
    for share, found in zip(shares, sides, strict=True):
        share[rows] = share_in_both(true, found)
    return list(shares)


def _rows_to_show(n_rows: int, sample: Array, seed: int) -> Array:
    """The scoring sample is taken first, so that as many points as possible have a score."""
    order = np.random.default_rng(seed).random(n_rows)
    order[sample] -= 1
    return np.sort(order.argsort()[:MAX_POINTS])


def tasks_at(plan: Plan, dim: int) -> list[Task]:
    """The sweep's task for each reducer, with its seed, cut down to the tested measure at this dimension."""
    return [
        replace(task, cells=(Cell(ALL_ROWS, task.reducer_index, task.candidate_index, dim, 0),))
        for task in all_tasks(plan)
        if task.split == ALL_ROWS and task.reducer_index < len(plan.reducers) and dim in task.dims
    ]


def is_cross_fitted(plan: Plan, task: Task) -> bool:
    return any(plan.is_cross_fitted(plan.reducer_of(task).entry, entry) for entry in measures_in(plan.measures[:1]))


def score_each_row(plan: Plan, data: SplitData, task: Task, fitted: Fitted) -> Array:
    """A score for each scored row, or NaN if it is outside the measure's sample. The task is one of ``tasks_at``."""
    dim = task.dims[0]
    fitted = fitted.first_columns(dim)
    if fitted.n_components < dim:
        raise UndefinedScoreError(fitted.cause)
    pairs: KnownPairs = {}
    members = []
    with isolated():
        for measure in members_of(plan.measures[0]):
            values, rows = np.full(data.scored.n_rows, np.nan), data.rows_to_score(measure.entry.subsampled)
            for pair in pairs_to_score(plan, data, task, fitted.embeddings, measure.entry, pairs):
                values[rows[pair.scored]] = evaluate_rows(measure, pair)[pair.scored]
            members.append(values)
    return mean_of_members(members)


def aligned(embeddings: Sequence[Array], max_axes: int) -> list[Array]:
    """The first axes of each embedding, centred, with the later embeddings rotated and reflected onto the first.

    Above two dimensions, the first embedding is turned to its principal axes, so its first two show the most of it.
    The others are matched to it in all dimensions at once, so any choice of axes shows corresponding directions.
    """
    if not embeddings:
        return []
    first, *others = (points - points.mean(axis=0) for points in (Space(given).points for given in embeddings))
    axes = (_principal_axes(first) if first.shape[1] > 2 else np.eye(first.shape[1]))[:, :max_axes]
    return [first @ axes, *(other @ (orthogonal_procrustes(other, first)[0] @ axes) for other in others)]


def _principal_axes(centred: Array) -> Array:
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    # A rule for the signs keeps a picture from flipping between one dimension and the next.
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
