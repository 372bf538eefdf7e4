"""What the reader of a result should know about how it was made."""

import re
from collections.abc import Iterator, Mapping

from dr_core.datasets.dataset import Dataset, notes_of
from dr_core.dims import describe_dims
from dr_core.errors import format_list
from dr_core.experiment.cells import ALL_ROWS, Cell, Outcome
from dr_core.experiment.dataset_cache import DatasetCache, fill_value_notes_of
from dr_core.experiment.groups import classes_in_one_group
from dr_core.experiment.plan import Plan
from dr_core.measures.measure import DISTANCES, LabelUse, measures_in
from dr_core.notes import Kind, Note
from dr_core.results.curves import HeldOut


def plan_notes(plan: Plan, held_out: HeldOut | None) -> Iterator[Note]:
    """What is done to the data, and what about it bears on the scores."""
    yield from (*fill_value_notes_of(plan.data), *notes_of(plan.data))
    if plan.new_rows is not None:
        own = (note for note in notes_of(plan.new_rows) if note.text not in plan.data.notes)
        yield from (note.prefixed("In the new rows: ") for note in (*fill_value_notes_of(plan.new_rows), *own))
    yield from (*_embedding_notes(plan), *plan.notes, *_tuning_notes(plan), *_group_notes(plan))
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
