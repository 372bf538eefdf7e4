"""Both reducers' fits at one dimension, as the record that Inspect explores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dr_core.arrays import Array, Matrix
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import history_of, sample_rows
from dr_core.errors import DrCoreError
from dr_core.experiment.alignment import aligned
from dr_core.experiment.cells import ALL_ROWS, Task
from dr_core.experiment.cost import fit_seconds, total_seconds
from dr_core.experiment.fitting import Fitted
from dr_core.experiment.isolation import cause_of, isolated
from dr_core.experiment.plan import Plan
from dr_core.experiment.reuse import NOTHING_KEPT, RecentWork, Reuse
from dr_core.experiment.row_scores import is_cross_fitted, score_each_row, tasks_at
from dr_core.experiment.split_data import Embedding, SplitData
from dr_core.measures.measure import K, below_half, measures_in, why_no_row_scores
from dr_core.measures.neighbourhoods import share_in_both
from dr_core.measures.search import nearest_rows
from dr_core.measures.space import Space
from dr_core.request import DEFAULT_SCORE_ROWS
from dr_core.results.diagnostics import MAX_AXES, MAX_POINTS, Diagnostics, EmbeddingDiagnostics
from dr_core.results.pair_views import PairSample
from dr_core.results.row_content import Rows
from dr_core.seeds import derive_seed

_OVERHEAD_SECONDS = 0.2
# Each query of a view of ranks sorts all rows while the viewer waits, so large data gets fewer queries.
_MOST_RANKS, _FEWEST_QUERIES = 20_000_000, 200


def diagnosing_seconds(plan: Plan, dim: int) -> float:
    tasks = tasks_at(plan, dim)
    if why_no_row_scores(plan.measures[0]):
        return _OVERHEAD_SECONDS + sum(fit_seconds(plan, task) for task in tasks)
    return _OVERHEAD_SECONDS + total_seconds(plan, tasks)


def diagnose(plan: Plan, dim: int, recent: RecentWork = NOTHING_KEPT) -> Diagnostics:
    """A tuned plan must have its settings fixed first, by ``Plan.with_chosen``."""
    if plan.size_of(ALL_ROWS).n_scored < 4:
        raise DrCoreError("Inspecting needs at least 4 rows.")
    reuse = Reuse(plan, recent)
    data, tasks = reuse.split_data(ALL_ROWS), tasks_at(plan, dim)
    metric, seed = plan.request.metric, derive_seed(plan.request.seed, "inspect")
    paired = data.sample[sample_rows(len(data.sample), DEFAULT_SCORE_ROWS, seed)]
    original = data.scored_features(data.features.original)
    uses_training = plan.holds_out and any(entry.uses_base(True) for entry in measures_in(plan.measures[:1]))
    searched = data.features.matrix if uses_training else original
    k = min(
        int(plan.measures[0].settings.get("k", min(int(K.default), below_half(data.scored.n_rows)))),
        searched.shape[0] - 1,
    )

    sides = {task: _fit_shown(reuse, data, task, paired) for task in tasks}
    fits = {task: side for task, side in sides.items() if isinstance(side, Fitted)}
    embeddings = [fitted.embeddings[ALL_ROWS] for fitted in fits.values()]
    bases = [embedding.fitted if uses_training else embedding.scored for embedding in embeddings]
    scores, fallback = _tested_scores(reuse, data, fits)
    reuse.keep_spaces(data)
    with isolated():
        if fallback:
            spaces = [(searched, original), *zip(bases, (embedding.scored for embedding in embeddings), strict=True)]
            scores = _shares_kept(spaces, paired, k, metric, uses_training)
        rows = _rows_to_show(data.scored.n_rows, data.sample, seed)
        views = aligned([embedding.scored[rows] for embedding in embeddings], MAX_AXES)
    viewed = paired[sample_rows(len(paired), max(_MOST_RANKS // data.scored.n_rows, _FEWEST_QUERIES), seed)]
    found = {
        task: EmbeddingDiagnostics(
            coordinates=embedding.scored,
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
        rows=rows,
        embeddings=tuple(side if isinstance(side, str) else found[task] for task, side in sides.items()),
        measure=f"Share of neighbours kept (k={k})" if fallback else plan.measures[0].label,
        fallback=fallback and f"{fallback} Each row is scored by the share of its nearest neighbours that it kept.",
        is_cross_fitted=not fallback and any(is_cross_fitted(plan, task) for task in fits),
        k=k,
        searched=Rows(data.fitted, builtin) if uses_training else scored,
        original=original,
        searched_original=searched,
        n_paired=len(viewed),
    )


def _fit_shown(reuse: Reuse, data: SplitData, task: Task, paired: Array) -> Fitted | str:
    """The fit that is shown, or why there is none. Without cells, a supervised reducer sees all labels."""
    dim = task.dims[0]
    fitted = reuse.fit(data, replace(task, cells=()))
    if fitted.n_components < dim:
        return fitted.cause
    wide = fitted.first_columns(dim).embeddings[ALL_ROWS]
    # Copies let go of the further columns of a nested fit.
    embedding = Embedding(*(np.ascontiguousarray(part) for part in (wide.fitted, wide.held_out) if part is not None))
    spaces = (data.scored_features(data.features.original), embedding.scored)
    if any(Space(points[paired], metric=reuse.plan.request.metric).is_collapsed for points in spaces):
        return "All its points coincide."
    return replace(fitted, embeddings={ALL_ROWS: embedding}, n_components=dim)


def _tested_scores(reuse: Reuse, data: SplitData, fits: dict[Task, Fitted]) -> tuple[list[Array], str]:
    """Each side's scores by the tested measure, or else a sentence on why there are none."""
    plan = reuse.plan
    if reason := why_no_row_scores(plan.measures[0]):
        return [], reason
    try:
        scored = {task: reuse.fit(data, task) if is_cross_fitted(plan, task) else fits[task] for task in fits}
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
