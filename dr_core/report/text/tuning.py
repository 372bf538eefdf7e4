"""What tuning tried and chose, in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dr_core.arrays import Array
from dr_core.dims import describe_dims
from dr_core.report.text.compared import scored_rows
from dr_core.report.text.sentences import counted, joined, mean_gap, who_scored_higher
from dr_core.results.tuning import Tuning
from dr_core.stats.rounding import DECIMALS
from dr_core.stats.signed_rank import paired_differences

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.comparison import Comparison
    from dr_core.results.curves import Curves
    from dr_core.results.ranking import Ranking


def runs_of(result: Comparison | Ranking) -> Sequence[Curves]:
    """The curves of each data set."""
    return result.curves if isinstance(result.curves, tuple) else [result.curves]


def tuning_lines(runs: Sequence[Curves]) -> list[str]:
    """What tuning chose, and how. The list is empty without tuning."""
    lines = []
    for curves in runs:
        if curves.tuning and curves.tuning.trials:
            own = [_choices(curves, curves.tuning), _procedure(curves, curves.tuning)]
            lines += [f"{curves.data.name}: {' '.join(own)}"] if len(runs) > 1 else own
    return lines


def _choices(curves: Curves, tuning: Tuning) -> str:
    counts = np.bincount([trial.reducer_index for trial in tuning.trials], minlength=len(tuning.chosen))
    choices = [
        f"{_settings(chosen)} for {name} ({count} settings tried)"
        for name, chosen, count in zip(curves.named_as_given.reducer_names, tuning.chosen, counts, strict=True)
        if count
    ]
    return f"Tuning chose {joined(choices)}."


def _procedure(curves: Curves, tuning: Tuning) -> str:
    """How the trials were scored."""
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
    """Every trial as text, in the order in which they were listed. It is empty without tuning."""
    runs = runs_of(result)
    rows = [
        (
            curves.data.name,
            curves.named_as_given.reducer_names[trial.reducer_index],
            _settings(trial.settings),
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


def _settings(reducer: str) -> str:
    return reducer.partition(":")[2].replace(",", ", ") or "the defaults"


def change_of_leader(runs: Sequence[Curves]) -> str:
    """It is empty unless another reducer scored highest before tuning."""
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
    """The reducer whose mean score ranks best over the data sets, or None if several share that place."""
    means = [values[:, dims].mean(axis=1) for values, dims in zip(scores, complete, strict=True) if dims.any()]
    ranks = pd.DataFrame(means).round(DECIMALS).rank(axis=1, ascending=False).mean()
    best = np.flatnonzero(ranks == ranks.min())
    return int(best[0]) if len(best) == 1 else None


def second_act_answer(result: Comparison) -> str:
    """Who scored higher once both are tuned, with the gap in points beside the untuned one."""
    curves = result.curves
    a, b = curves.reducer_names
    differences = paired_differences(*curves.values[0])
    scored, gap = differences[~np.isnan(differences)], mean_gap(curves.values[0])
    if not scored.size:
        return who_scored_higher(differences, a, b)
    standing = f"{a} and {b} are level on average"
    if gap:
        standing = (
            f"{b if gap > 0 else a} scored higher at {np.sum(scored * gap > 0)} of "
            f"{counted(scored.size, 'dimension')}, by {_points(gap)} on average"
        )
    before = mean_gap(curves.tuning.untuned) if curves.tuning else np.nan
    untuned = "" if np.isnan(before) else "; untuned, they are level"
    if abs(before) > 0:
        untuned = f"; untuned, {b if before > 0 else a} leads by {_points(before)}"
    return f"Tuned and scored on {scored_rows([curves])}, {standing}{untuned}."


def _points(gap: float) -> str:
    return "under 0.1 points" if abs(gap) < 0.0005 else f"{100 * abs(gap):.1f} points"
