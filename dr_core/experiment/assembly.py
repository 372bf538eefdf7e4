"""From the outcomes of a plan's cells to its curves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dr_core.datasets.dataset import Dataset, history_of
from dr_core.datasets.defaults import dominant_columns, look_like_raw_counts
from dr_core.experiment.cells import ALL_ROWS, NO_HALF, Cell, Outcome, SplitKey
from dr_core.experiment.dataset_cache import DatasetCache
from dr_core.experiment.groups import count_groups
from dr_core.experiment.notes import outcome_notes, plan_notes
from dr_core.experiment.plan import Plan
from dr_core.experiment.splits import make_split
from dr_core.experiment.tuning import chosen_candidates, selection_score, trial_dims, trial_outcomes
from dr_core.experiment.versions import versions_used
from dr_core.reducers.baselines import UNREDUCED
from dr_core.reducers.reducer import uncentred_note
from dr_core.results.curves import Curves, DataSummary, HeldOut, numbered
from dr_core.results.tuning import Trial, Tuning


def with_half_scores(halves: Plan, curves: Curves, outcomes: Mapping[Cell, Outcome], n_splits: int) -> Curves:
    """The curves with further splits. ``outcomes`` holds those of the splits that are new."""
    scored = {cell: outcome for cell, outcome in outcomes.items() if not cell.split.is_tuning}
    values = np.full((len(halves.measures), len(halves.reducers), 2 * n_splits, len(curves.dims)), np.nan)
    if curves.halves is not None:
        values[:, :, : 2 * curves.n_splits] = curves.halves
    for cell, outcome in scored.items():
        values[cell.measure_index, cell.reducer_index, cell.split.half, curves.dims.index(cell.dim)] = outcome.value
    # The halves' warnings repeat those of all rows, so only their failures are reported.
    failures = {cell: Outcome(None, outcome.cause) for cell, outcome in scored.items() if outcome.value is None}
    notes = [note.prefixed("On a half, ") for note in outcome_notes(halves, failures, curves.reducer_labels)]
    return replace(curves, halves=values, notes=tuple(dict.fromkeys((*curves.notes, *halves.notes, *notes))))


def assemble(plan: Plan, outcomes: Mapping[Cell, Outcome]) -> Curves:
    """The curves so far, without a confirmation. Cells with no outcome yet are missing."""
    dims, n_reducers = plan.request.dims, len(plan.reducers)
    chosen = [*chosen_candidates(plan, outcomes, NO_HALF), *(0 for _ in plan.reducers_and_baselines[n_reducers:])]
    reducers = [plan.candidates_of(index)[candidate] for index, candidate in enumerate(chosen)]
    labels = numbered([reducer.label for reducer in reducers])
    scored = _of_candidates(outcomes, chosen)
    values = np.full((len(plan.measures), len(reducers), len(dims)), np.nan)
    fit_seconds = np.full(values.shape[1:], np.nan)
    for cell, outcome in scored.items():
        if outcome.value is not None:
            column = slice(None) if reducers[cell.reducer_index].entry is UNREDUCED else dims.index(cell.dim)
            values[cell.measure_index, cell.reducer_index, column] = outcome.value
            fit_seconds[cell.reducer_index, column] = outcome.fit_seconds
    held_out = _held_out(plan)
    is_centred = history_of(plan.data).preprocessing.standardize
    uncentred = {uncentred_note(each.entry): None for each in reducers if is_centred and each.entry.needs_non_negative}
    notes = (*plan_notes(plan, held_out), *uncentred, *outcome_notes(plan, scored, labels))
    return Curves(
        request=plan.request,
        data=_data_summary(plan),
        reducer_labels=labels[:n_reducers],
        measure_labels=tuple(choice.label for choice in plan.measures),
        nested=tuple(choice.entry.nested for choice in plan.reducers),
        values=values[:, :n_reducers],
        fit_seconds=fit_seconds[:n_reducers],
        notes=notes,
        versions=versions_used(plan),
        baselines=values[0, n_reducers:] if plan.request.baselines else None,
        held_out=held_out,
        tuning=_tuning(plan, outcomes, chosen[:n_reducers]) if plan.candidates else None,
        why_unconfirmed=plan.why_unconfirmed,
        most_splits=plan.most_splits,
        credits_averaging=plan.data.group_by is None,  # with a few groups, the credit gives too many false wins
        typed_reducers=plan.typed_reducers,
        embedding_options=tuple(dict(choice.entry.embedding_options) for choice in plan.reducers),
    )


def _data_summary(plan: Plan) -> DataSummary:
    data, history = plan.data, history_of(plan.data)
    looks_like_counts, dominant = DatasetCache.of(data).shared("scales", lambda: _about_scales(data))
    summary = DataSummary(
        name=data.name,
        hash=data.fingerprint,
        kind=data.kind,
        n_rows=data.n_rows,
        n_features=plan.shape.n_features,
        source=history.source,
        group_by=history.group_name,
        label=history.label_name,
        n_classes=plan.shape.n_classes,
        is_standardized=history.preprocessing.standardize,
        is_normalized=history.preprocessing.normalize,
        looks_like_counts=looks_like_counts,
        dominant_columns=dominant,
        options_in_memory=history.options_in_memory,
        guesses=dict(history.guesses),
    )
    if data.group_by is None:
        return summary
    grouped = [rows for rows in (data, plan.new_rows) if rows and rows.group_by is not None]
    effective = min(count_groups(rows).effective for rows in grouped)
    return replace(summary, n_groups=count_groups(data).separate, effective_groups=effective)


def _about_scales(data: Dataset) -> tuple[bool, tuple[str, ...]]:
    """Whether the values look like raw counts, and the few columns that decide the distances, if there are such."""
    if data.kind == "text":
        return False, ()
    dominant = dominant_columns(data.X) if isinstance(data.X, np.ndarray) else []
    return look_like_raw_counts(data.X), tuple(map(history_of(data).encoder.name_of, dominant))


def _of_candidates(outcomes: Mapping[Cell, Outcome], chosen: Sequence[int]) -> dict[Cell, Outcome]:
    return {
        cell: outcome
        for cell, outcome in outcomes.items()
        if cell.split == ALL_ROWS and cell.candidate_index == chosen[cell.reducer_index]
    }


def _held_out(plan: Plan) -> HeldOut | None:
    if not plan.holds_out:
        return None
    split = make_split(plan, ALL_ROWS)
    return HeldOut(len(split.fitted), len(split.scored), plan.new_rows_hash or "")


def _tuning(plan: Plan, outcomes: Mapping[Cell, Outcome], chosen: Sequence[int]) -> Tuning:
    dims, n_measures = plan.request.dims, plan.n_tested_measures
    untuned = np.full((n_measures, len(plan.reducers), len(dims)), np.nan)
    for cell, outcome in _of_candidates(outcomes, [0] * len(plan.reducers_and_baselines)).items():
        if cell.measure_index < n_measures and cell.reducer_index < len(plan.reducers):
            untuned[cell.measure_index, cell.reducer_index, dims.index(cell.dim)] = outcome.value
    trials = []
    for index, candidates in enumerate(plan.candidates):
        tried = trial_outcomes(plan, outcomes, NO_HALF, index) if len(candidates) > 1 else []
        for candidate, trial in zip(candidates, tried, strict=False):
            fits = trial[:1] if candidate.entry.nested else trial[::n_measures]
            cause = next((outcome.cause for outcome in trial if outcome.value is None), "")
            seconds = sum(outcome.fit_seconds for outcome in fits)
            trials.append(Trial(index, candidate.text, selection_score(trial), seconds, cause))
    split = make_split(plan, SplitKey(is_tuning=True))
    return Tuning(
        chosen=tuple(plan.candidates[index][candidate].text for index, candidate in enumerate(chosen)),
        trials=tuple(trials),
        dims=trial_dims(plan, NO_HALF),
        n_fitted=len(split.fitted),
        n_held_out=len(split.scored) if plan.holds_out else 0,
        untuned=untuned.mean(axis=0),
        untuned_labels=numbered([candidates[0].label for candidates in plan.candidates]),
    )
