"""From the outcomes of a plan's cells to its curves and their notes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dr_core.datasets.dataset import Dataset, group_codes, history_of, notes_of
from dr_core.datasets.defaults import dominant_columns, look_like_raw_counts
from dr_core.datasets.roles import ColumnRole
from dr_core.engine.checks import classes_in_one_group, count_groups
from dr_core.engine.keys import versions_used
from dr_core.engine.plan import ALL_ROWS, NO_HALF, Cell, DatasetCache, Outcome, Plan, SplitKey, fill_value_notes_of
from dr_core.engine.splits import make_split
from dr_core.engine.tasks import chosen_candidates, selection_score, trial_dims, trial_outcomes
from dr_core.errors import format_list
from dr_core.measures.clusters import own_group_share
from dr_core.measures.measure import DISTANCES, LabelUse, measures_in
from dr_core.notes import Kind, Note
from dr_core.options import describe_dims
from dr_core.reducers.reducer import uncentred_note
from dr_core.reducers.table import UNREDUCED
from dr_core.report.reading import Spelling, note_text
from dr_core.results.curves import Curves, DataSummary, HeldOut, Trial, Tuning, numbered
from dr_core.writing import envelope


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
        data=data_summary(plan),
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
        embedding_hashes=plan.embedding_hashes,
        embedding_options=tuple(dict(choice.entry.embedding_options) for choice in plan.reducers),
    )


def data_summary(plan: Plan) -> DataSummary:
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


def data_notes(data: Dataset) -> list[Note]:
    return [*fill_value_notes_of(data), *notes_of(data)]


def plan_notes(plan: Plan, held_out: HeldOut | None) -> Iterator[Note]:
    """What is done to the data, and what about it bears on the scores."""
    yield from data_notes(plan.data)
    if plan.new_rows is not None:
        own = (note for note in notes_of(plan.new_rows) if note.text not in plan.data.notes)
        yield from (note.prefixed("In the new rows: ") for note in (*fill_value_notes_of(plan.new_rows), *own))
    yield from (*_embedding_notes(plan), *plan.notes, *_tuning_notes(plan), *_group_notes(plan))
    yield from _batch_notes(plan)
    yield from _sampling_notes(plan, held_out.n_scored if held_out else plan.size_of(ALL_ROWS).n_scored)
    if plan.shape.is_text and any(measure.subsampled for measure in measures_in(plan.measures)):
        yield Note("method", "Distances between the original documents are those of L2-normalised TF-IDF vectors.")
    yield from duplicate_note(plan.data)
    for measure in dict.fromkeys(measures_in(plan.measures[: len(plan.request.measures)])):
        if plan.holds_out and measure.labels is LabelUse.TRAINING:
            text = "Its classifier learns from the training rows, and is scored on the held-out ones."
            yield Note("method", f"{measure.label}: {text}", "holdout")
        elif measure.caution:
            yield Note("advice", f"{measure.label}: {measure.caution}", "measure")
        if plan.metric_of(measure) != plan.request.metric:
            yield Note("method", f"{measure.label} compares no rows, so the metric does not affect it.", "metric")


def _embedding_notes(plan: Plan) -> Iterator[Note]:
    reads_labels = any(measure.labels is not LabelUse.NONE for measure in measures_in(plan.measures))
    for reducer in (choice.entry for choice in plan.reducers if choice.entry.fixed_dims):
        yield from (note.prefixed(f"{reducer.label}: ") for note in reducer.notes)
        if reads_labels:
            text = f"{reducer.label} was computed elsewhere, so dr-core cannot tell whether it has seen the labels."
            yield Note("method", text)


def _group_notes(plan: Plan) -> Iterator[Note]:
    if plan.data.group_by is None:
        return
    if plan.new_rows is not None and plan.new_rows.group_by is None:
        text = "The new rows have no groups, so it was not checked that they come from other groups than the data."
        yield Note("warning", text, "holdout")
    is_judged = plan.new_rows is None and any(entry.judges_by_other_rows for entry in measures_in(plan.measures))
    if is_judged and (lone := classes_in_one_group(plan.data)):
        text = f"These classes lie within one group, so the other groups cannot predict them: {format_list(lone)}."
        yield Note("data", text, "group_by")


def _batch_notes(plan: Plan) -> Iterator[Note]:
    cache, groups, metric = DatasetCache.of(plan.data), group_codes(plan.data), plan.request.metric
    if groups is None:
        return
    share, by_chance = cache.shared(
        "own group", lambda: own_group_share(cache.features.matrix, groups, cache.strata, metric), metric
    )
    if share > (1 + by_chance) / 2:  # nearer to all of them than to a random mix
        text = (
            f"In the data, {share:.0%} of a row's nearest neighbours are of its own group, against {by_chance:.0%} by "
            "chance. If that is a batch effect, measures such as trustworthiness reward keeping it, while cluster_ari "
            "and batch_mixing reward removing it."
        )
        yield Note("batch effect", text, "measure")


def _tuning_notes(plan: Plan) -> Iterator[Note]:
    if plan.tuning_share:
        text = (
            f"Tuning read labels, so {plan.tuning_share:.0%} of the rows were kept for it alone. The curves were "
            "fitted and scored on the others."
        )
        yield Note("method", text, "tune")
    elif plan.held_out_share and plan.request.holdout is None:
        text = f"Tuning reads labels, so {plan.held_out_share:.0%} of the rows were held out for scoring the curves."
        yield Note("method", text, "tune")
    for reducer, candidates in zip(plan.reducers, plan.candidates, strict=False):
        if len(candidates) == 1 and plan.request.tune is None:
            text = f"{reducer.label} was given no candidates, so it was not tuned. Set tune to treat all sides alike."
            yield Note("advice", text, "tune")
        elif len(candidates) == 1 and plan.request.tune != 1:
            text = f"{reducer.label} has no other settings to try here, so it is scored as given."
            yield Note("method", text, "tune")


def _sampling_notes(plan: Plan, n_rows: int) -> Iterator[Note]:
    sampled = [measure for measure in measures_in(plan.measures) if plan.rows_scored(measure, n_rows) < n_rows]
    rows = "held-out rows" if plan.holds_out else "rows"
    sample = f"a seeded sample of {plan.request.score_rows or 0:,} of the {n_rows:,} {rows}"
    if any(measure.uses_base(plan.holds_out) for measure in sampled):
        text = f"The queries are {sample}. Each is searched for among all the rows that were fitted."
        yield Note("method", text, "score_rows")
    if any(measure.takes_queries(plan.holds_out) for measure in sampled):
        text = f"Neighbours and ranks are found for {sample}, the same for every reducer, among all the {rows}."
        yield Note("method", text, "score_rows")
    if any(measure.group == DISTANCES for measure in sampled):
        text = f"Measures of distances score the pairs within {sample}, the same for every reducer."
        yield Note("method", text, "score_rows")


def duplicate_note(data: Dataset) -> list[Note]:
    repeats = data.n_rows - DatasetCache.of(data).n_distinct_rows
    if not repeats:
        return []
    text = (
        f"{repeats:,} of the {data.n_rows:,} rows {'is a duplicate' if repeats == 1 else 'are duplicates'} "
        "of an earlier row. They are kept, and tied distances are ordered by row."
    )
    return [Note("data", text)]


def outcome_notes(plan: Plan, outcomes: Mapping[Cell, Outcome], labels: tuple[str, ...]) -> list[Note]:
    """One note for each distinct failure or warning, with the dimensions at which it came up."""
    found: dict[tuple[Kind, str, str], dict[int, str]] = {}
    for cell, outcome in sorted(outcomes.items()):
        reducer, measure = labels[cell.reducer_index], plan.measures[cell.measure_index].label
        remarks: list[tuple[Kind, str, str]] = [("warning", reducer, text) for text in outcome.fit_notes]
        remarks += [("warning", f"{measure} of {reducer}", text) for text in outcome.score_notes]
        if outcome.value is None:
            which = f" on {measure}" if len(plan.measures) > 1 else ""
            remarks.append(("failure", f"{reducer} has no score{which}", outcome.cause))
        for kind, subject, text in remarks:
            # Libraries' messages that differ only in their figures are one event.
            event = (kind, subject, re.sub(r"[-+]?\d[\d.e+-]*", "#", text))
            found.setdefault(event, {}).setdefault(cell.dim, text)
    return [Note(kind, _merged(subject, texts)) for (kind, subject, _), texts in found.items()]


def _merged(subject: str, texts: dict[int, str]) -> str:
    first = min(texts)
    which = f" (The figures are those at d = {first}.)" if len(set(texts.values())) > 1 else ""
    return f"{subject} at {describe_dims(sorted(texts))}: {texts[first]}{which}"


def describe(data: Dataset, spell: Spelling, columns: Sequence[ColumnRole] = ()) -> dict[str, Any]:
    """For text, ``n_features`` counts the distinct words."""
    shape, encoder = DatasetCache.of(data).shape, history_of(data).encoder
    contents = {
        "n_rows": data.n_rows,
        "n_features": shape.n_features,
        "label": encoder.label,
        "text": encoder.text,
        "n_classes": shape.n_classes,
        "data_hash": data.fingerprint,
        "columns": [column._asdict() for column in columns],
        "notes": [note_text(note, spell) for note in (*notes_of(data), *duplicate_note(data))],
    }
    return envelope(data.kind, contents)
