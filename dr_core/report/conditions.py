"""What was compared and how: the line under the verdict, the confirmation's procedure, and what tuning chose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.choices import Choice, choose, key_of
from dr_core.errors import DrCoreError, quoted_list
from dr_core.notes import Note
from dr_core.options import OFFICIAL, describe_dims
from dr_core.report.sentences import counted, joined, number, p_text
from dr_core.stats.confirmation import Confirmation
from dr_core.stats.signed_rank import DECIMALS

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.comparison import Comparison
    from dr_core.results.curves import Curves, DataSummary, Tuning
    from dr_core.results.own_scores import OwnScores
    from dr_core.results.ranking import Ranking
    from dr_core.results.recommendation import Recommendation

_SEPARATOR = " · "
_MEASURED = {
    "logistic_cv": "the share of labels that logistic regression predicts correctly",
    "cluster_ari": "how well k-means clusters match the labels (adjusted Rand index)",
    "recall": "the share of a row's nearest neighbours that are found again",
}


def compared_line(runs: Sequence[Curves]) -> str:
    """Write the line under the verdict. There is one run for each data set."""
    first = runs[0]
    phrases = [
        # New rows may come without groups, and then nobody knows whether they share some with the data.
        *(_about_data(run.data, run.request.measures, not (run.held_out and run.held_out.hash)) for run in runs),
        joined(first.measure_labels) if len(first.chosen) > 2 and len(runs) + len(first.measure_labels) > 2 else "",
        describe_dims(first.dims) if all(curves.dims == first.dims for curves in runs) else "",
        _settings(runs),
        f"scored on {scored_rows(runs)}",
        "the new rows are on another scale" if any(map(_is_about_scale, first.notes)) else "",
        "cosine distance" if first.request.metric == "cosine" else "",
    ]
    return _SEPARATOR.join(filter(None, phrases))


def own_scores_line(result: OwnScores) -> str:
    phrases = [
        counted(len(result.names), "method"),
        counted(len(result.scores), result.unit),
        f"{'higher' if result.higher_is_better else 'lower'} is better",
        *result.scores.attrs.get("guesses", ()),
    ]
    return _SEPARATOR.join(phrases)


def recommended_line(result: Recommendation) -> str:
    phrases = [
        _about_data(result.data, [result.measure], keeps_groups=isinstance(result.holdout, float)),
        f"{counted(len({heat.reducer for heat in result.heats}), 'candidate')} for the purpose {result.purpose}",
        f"scored by {_MEASURED[result.measure]}",
        "cosine distance" if result.purpose == "search" else "",
    ]
    return _SEPARATOR.join(filter(None, phrases))


def _about_data(data: DataSummary, measures: Sequence[str], keeps_groups: bool) -> str:
    group_column = f" of {data.group_by}" if data.group_by else ""
    kept_whole, labels = " kept whole" if keeps_groups else "", _labels(data, measures)
    phrases = [
        data.name,
        counted(data.n_rows, "document" if data.kind == "text" else "row"),
        "" if data.kind == "text" else counted(data.n_features, "feature"),
        "counts normalised" if data.is_normalized else "",
        "standardised" if data.is_standardized else "",
        "values that look like raw counts (not normalised)" if data.looks_like_counts else "",
        f"distances decided by {joined(data.dominant_columns)} (not standardised)" if data.dominant_columns else "",
        labels,
        f"{counted(data.n_groups, 'group')}{group_column}{kept_whole}" if data.n_groups else "",
        *_guesses(data, is_label_named=bool(labels)),
    ]
    return ", ".join(filter(None, phrases))


def _guesses(data: DataSummary, is_label_named: bool) -> list[str]:
    """Name the roles that the reader gave to columns, so that a wrong guess is seen at once."""
    words = {"label": "label", "text": "text", "id": "ID", "left_out": "left out"}
    if is_label_named:
        del words["label"]
    guesses = data.guesses
    return [f"{word} {quoted_list(guesses[role], 3)}" for role, word in words.items() if guesses.get(role)]


def _is_about_scale(note: Note) -> bool:
    return (note.kind, note.option) == ("warning", "holdout")


def _labels(data: DataSummary, measures: Sequence[str]) -> str:
    if not data.n_classes or not any(map(_reads_labels, measures)):
        return ""
    return f"{data.n_classes:,} classes of {data.label}" if data.label else f"{data.n_classes:,} classes"


def _reads_labels(measure: str) -> bool:
    from dr_core.measures.measure import LabelUse, members_of
    from dr_core.measures.table import MEASURES

    choice = known_choice(MEASURES, measure)
    return not choice or any(member.entry.labels is not LabelUse.NONE for member in members_of(choice))


def _settings(runs: Sequence[Curves]) -> str:
    """The verdict names the reducers without their settings, so those are given here."""
    first = runs[0]
    sides = range(len(first.chosen))
    if all(map(first.is_fixed, sides)):
        return "embeddings made elsewhere"
    tuned = sorted({trial.reducer_index for curves in runs if curves.tuning for trial in curves.tuning.trials})
    if len(tuned) == len(sides):
        kind = "tuned settings"
    elif tuned:
        kind = f"settings tuned for {joined(first.named_as_given.reducer_names[side] for side in tuned)} only"
    else:
        kind = "default settings" if all(_has_defaults(first, side) for side in sides) else "settings as given"
    changed = [label for label in first.reducer_labels if label not in first.reducer_names]
    is_same_everywhere = all(curves.chosen == first.chosen for curves in runs)
    return f"{kind}: {joined(changed)}" if changed and is_same_everywhere else kind


def _has_defaults(curves: Curves, side: int) -> bool:
    """A value that was filled in to suit the data is a default. The defaults of an earlier release are not."""
    from dr_core.reducers.table import REDUCERS

    typed = known_choice(REDUCERS, (curves.typed_reducers or curves.chosen)[side])
    used = known_choice(REDUCERS, curves.chosen[side])
    if typed is None or used is None or typed.changed:
        return False
    return all(typed.settings[name] == 0 for name in used.changed)


def known_choice(table: Mapping[str, Any], spec: str) -> Choice[Any] | None:
    """Return None for a user's own object, and for settings that only another version knows."""
    try:
        return choose(table, "entry", spec)
    except DrCoreError:
        return None


def scored_rows(runs: Sequence[Curves]) -> str:
    first = runs[0]
    rows = "documents" if all(curves.data.kind == "text" for curves in runs) else "rows"
    if not first.held_out:
        return f"the fitted {rows}"
    count = f"{first.held_out.n_scored:,} " if len(runs) == 1 else ""
    return f"the {count}official test posts" if first.request.holdout == OFFICIAL else f"{count}held-out {rows}"


def procedure(found: Confirmation, curves: Curves) -> str:
    groups = f", with each of the {curves.data.n_groups:,} groups kept whole" if curves.data.n_groups else ""
    return (
        f"The rows were split {found.splits} times into two disjoint halves{groups}, and {_work_in_a_half(curves)}. "
        f"The mean difference was given a two-sided t test with {round(found.degrees_of_freedom, 2):g} degrees of "
        f"freedom, and differences of up to {number(found.margin)} counted as practically equal. "
        f"{_stopping_rule(curves, found.alpha)}"
    )


def _stopping_rule(curves: Curves, alpha: float) -> str:
    if curves.request.splits:
        return f"The number of splits was fixed beforehand, and alpha was {alpha:g}."
    splits = joined(str(look.splits) for look in curves.looks)
    levels = joined(f"{look.share_of_alpha * alpha:.3g}" for look in curves.looks)
    return (
        f"A sequential rule for alpha = {alpha:g} set the number of splits: it tests after {splits} splits, at levels "
        f"of {levels}, and stops early if the answer is clear or more splits are unlikely to give one."
    )


def limits(curves: Curves) -> str:
    unit = "groups" if curves.data.n_groups else "rows"
    if curves.has_fixed_embeddings:
        scope = "The answer is for the embeddings as given, and another run of their methods could change it."
        return f"{scope} It assumes unrelated {unit}."
    scope = "The answer is for half as many new rows from the same source."
    return f"{scope} It assumes unrelated {unit}, and has little power when seeds matter most."


def _work_in_a_half(curves: Curves) -> str:
    fitted = "tuned and fitted" if curves.tuning else "fitted"
    refitted = [name for index, name in enumerate(curves.reducer_names) if not curves.is_fixed(index)]
    if not refitted:
        return "the embeddings were scored on the rows of each, with nothing refitted"
    if curves.has_fixed_embeddings:
        verb = "was" if len(refitted) == 1 else "were"
        return f"only {joined(refitted)} {verb} {fitted} afresh in each"
    work = f"everything was {fitted} afresh in each"
    if not curves.held_out:
        return work
    return f"{work}, and scored on {'its own half of the new rows' if curves.held_out.hash else 'rows held out of it'}"


def size_of_halves(found: Confirmation, curves: Curves) -> str:
    """A half that sets rows aside is fitted on fewer rows than it has."""
    about = "about " if curves.data.n_groups else ""
    return f"{'on halves of' if _sets_rows_aside(curves) else 'at'} {about}{found.n_rows:,} rows"


def _sets_rows_aside(curves: Curves) -> bool:
    return curves.held_out is not None or curves.tuning is not None


def without_halving(curves: Curves) -> str:
    return "without halving" if _sets_rows_aside(curves) else "on all rows"


def interval_name(found: Confirmation) -> str:
    return f"{100 * found.level:.10g}% interval"


def figures_line(found: Confirmation, curves: Curves) -> str:
    low, high = map(number, found.interval)
    covered, same = (f" and {describe_dims(found.dims)}", ", at those dimensions") if found.dims_left_out else ("", "")
    p_value = "no p-value" if found.p_value is None else f"p = {p_text(found.p_value)}"
    return (
        f"The mean difference B − A {size_of_halves(found, curves)}{covered} is {number(found.estimate)} "
        f"({interval_name(found)} {low} to {high}, {p_value}). "
        f"{without_halving(curves).capitalize()}{same}, it is {number(found.all_rows_difference)}."
    )


def tuning_lines(runs: Sequence[Curves]) -> list[str]:
    """Say what tuning chose, and how. The list is empty without tuning."""
    lines = []
    for curves in runs:
        if curves.tuning and curves.tuning.trials:
            own = [_chosen_settings(curves, curves.tuning), _tuning_procedure(curves, curves.tuning)]
            lines += [f"{curves.data.name}: {' '.join(own)}"] if len(runs) > 1 else own
    return lines


def _chosen_settings(curves: Curves, tuning: Tuning) -> str:
    counts = np.bincount([trial.reducer_index for trial in tuning.trials], minlength=len(tuning.chosen))
    choices = [
        f"{_settings_in_words(chosen)} for {name} ({count} settings tried)"
        for name, chosen, count in zip(curves.named_as_given.reducer_names, tuning.chosen, counts, strict=True)
        if count
    ]
    return f"Tuning chose {joined(choices)}."


def _tuning_procedure(curves: Curves, tuning: Tuning) -> str:
    """Say how the trials were scored."""
    if len(curves.reducer_labels) > 2 and len(curves.request.measures) > 1:
        measure = "the mean of the measures"
    else:
        measure = curves.measure_labels[tuning.measure_index]
    rows = "documents" if curves.data.kind == "text" else "rows"
    if tuning.n_held_out:
        n_available = curves.held_out.n_fitted if curves.held_out else curves.data.n_rows
        is_sample = tuning.n_fitted + tuning.n_held_out < n_available
        where = (
            f"fitted on {tuning.n_fitted:,} {rows} and scored on {tuning.n_held_out:,} others, all "
            f"{'sampled' if is_sample else 'taken'} from the {n_available:,} training {rows}"
        )
    elif tuning.n_fitted < curves.data.n_rows:
        where = f"fitted and scored on a sample of {tuning.n_fitted:,} of the {curves.data.n_rows:,} {rows}"
    else:
        where = f"fitted and scored on all {tuning.n_fitted:,} {rows}"
    afterwards = (
        f"The held-out {rows} took no part." if tuning.n_held_out else "The best was refitted with a fresh seed."
    )
    return f"Settings were judged by {measure} at {describe_dims(tuning.dims)}, {where}. {afterwards}"


def trials_table(result: Comparison | Ranking) -> pd.DataFrame:
    """List every trial as text, in the order of the candidates. The table is empty without tuning."""
    runs = result.runs
    rows = [
        (
            curves.data.name,
            curves.named_as_given.reducer_names[trial.reducer_index],
            _settings_in_words(trial.settings),
            "failed" if np.isnan(trial.score) else f"{trial.score:.4f}",
            f"{trial.seconds:,.2f} s",
            trial.cause or ("chosen" if trial.settings == curves.chosen[trial.reducer_index] else ""),
        )
        for curves in runs
        if curves.tuning
        for trial in curves.tuning.trials
    ]
    table = pd.DataFrame(rows, columns=["Data set", "Reducer", "Settings", "Selection score", "Time", "Outcome"])
    return table.set_index("Data set") if len(runs) > 1 else table.drop(columns="Data set").set_index("Reducer")


def _settings_in_words(reducer: str) -> str:
    return reducer.removeprefix(key_of(reducer))[1:].replace(",", ", ") or "the defaults"


def change_of_leader(runs: Sequence[Curves]) -> str:
    """Say so if another reducer scored highest before tuning. Otherwise the text is empty."""
    tunings = [curves.tuning for curves in runs if curves.tuning]
    if len(tunings) < len(runs):
        return ""
    # A comparison is about its first measure, and a ranking about the mean of its measures.
    tuned = [curves.values[0] if len(curves.chosen) == 2 else curves.values.mean(axis=0) for curves in runs]
    untuned = [tuning.untuned for tuning in tunings]
    complete = [~np.isnan(np.vstack(pair)).any(axis=0) for pair in zip(untuned, tuned, strict=True)]
    before, after = _leader(untuned, complete), _leader(tuned, complete)
    if before is None or after is None or before == after or runs[0].is_same_method(before, after):
        return ""
    names = runs[0].named_as_given.reducer_names
    best = "highest mean score" if len(runs) == 1 else "best mean rank"
    return f"Tuning changes the order: {names[before]} has the {best} untuned, and {names[after]} once tuned."


def _leader(scores: Sequence[Array], complete: Sequence[Array]) -> int | None:
    """Find the reducer whose mean score ranks best over the data sets, or None if several share that place."""
    means = [values[:, dims].mean(axis=1) for values, dims in zip(scores, complete, strict=True) if dims.any()]
    ranks = pd.DataFrame(means).round(DECIMALS).rank(axis=1, ascending=False).mean()
    best = np.flatnonzero(ranks == ranks.min())
    return int(best[0]) if len(best) == 1 else None
