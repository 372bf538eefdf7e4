"""The confirmation and the follow-up questions, in words."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd
from scipy.special import stdtr

from dr_core.experiment.comparison import Comparison
from dr_core.report.sentences import p_text, signed
from dr_core.stats.confirmation import (
    A_BETTER,
    B_BETTER,
    DEPENDS_ON_SAMPLE_SIZE,
    N_SPLITS,
    NO_SPREAD,
    PRACTICALLY_EQUAL,
    TOO_LITTLE_EVIDENCE,
    Confirmation,
)
from dr_core.stats.signed_rank import paired_differences

QUESTION = "Does it hold on new data?"
LIMITS = (
    "The rows were split five times into two halves, and everything was fitted afresh in each. The answer is for "
    "half as many rows from the same source. It assumes unrelated rows, and has little power when seeds matter most."
)


def outcome_sentence(found: Confirmation, a: str, b: str) -> str:
    if found.outcome == PRACTICALLY_EQUAL and found.standard_error < NO_SPREAD and abs(found.estimate) < NO_SPREAD:
        return f"{a} and {b} are practically equal: their scores are identical in every half."
    if found.p_value is None and found.outcome == TOO_LITTLE_EVIDENCE:
        return "There is too little evidence: every half gives the same difference, so it cannot be tested."
    on_halves, on_all = (b, a) if found.estimate > 0 else (a, b)
    return {
        B_BETTER: f"{b} is better than {a} on new data.",
        A_BETTER: f"{a} is better than {b} on new data.",
        PRACTICALLY_EQUAL: f"{a} and {b} are practically equal: the interval lies within ±{found.margin:g}.",
        TOO_LITTLE_EVIDENCE: "There is too little evidence to say which is better on new data.",
        DEPENDS_ON_SAMPLE_SIZE: f"It depends on sample size: {on_halves} leads on half the rows, {on_all} on all.",
    }[found.outcome]


def figures_line(found: Confirmation) -> str:
    low, high = map(signed, found.interval)
    return (
        f"Mean difference B − A at {found.n_rows:,} rows: {signed(found.estimate)}, "
        f"{100 * (1 - found.alpha):g}% interval {low} to {high}, {_p_values(found)}. "
        f"On all rows: {signed(found.all_rows_difference)}."
    )


def _p_values(found: Confirmation) -> str:
    """A one-sided p-value says nothing for a lead on the other side, so that side's is given too."""
    if found.p_value is None:
        return "no p-value"
    if found.alternative == "two-sided":
        return f"p = {p_text(found.p_value)} (two-sided)"
    asked, other = "BA" if found.alternative == "greater" else "AB"
    if found.p_value <= 0.5:
        return f"p = {p_text(found.p_value)} for {asked} being better"
    reverse = float(stdtr(N_SPLITS, -abs(found.estimate) / found.standard_error))
    return f"p = {p_text(reverse)} for {other} being better ({p_text(found.p_value)} for {asked})"


def disagreement(result: Comparison) -> str | None:
    """Why the lecture's test and the confirmation differ, when they do."""
    found, test = result.confirmation, result.test
    if not found:
        return None
    side = "greater" if test.statistic > 0 else "less"
    rejects = test.reject or (
        test.alternative not in (side, "two-sided") and result.retest(alternative=side).test.reject
    )
    by_test = (B_BETTER if test.statistic > 0 else A_BETTER) if rejects else None
    by_halves = found.outcome if found.outcome in (A_BETTER, B_BETTER) else None
    if by_test == by_halves:
        return None
    if by_halves:
        why = "it ranks a few dimensions' differences, while the confirmation averages their sizes"
    elif found.outcome == PRACTICALLY_EQUAL:
        why = "it counts a steady lead however small it is"
    elif found.outcome == DEPENDS_ON_SAMPLE_SIZE:
        why = "it sees one sample size only"
    else:
        why = "it takes each dimension as fresh evidence, though all of them share the same rows"
    return f"The signed-rank test says otherwise because {why}."


def leads_sentence(result: Comparison) -> str | None:
    """Where each reducer leads: by the band if there is one, otherwise on this sample if the curves cross."""
    names = dict(zip("AB", result.curves.reducer_labels, strict=True))
    if found := result.confirmation:
        dims, leaders = found.dims, found.leaders
    else:
        a, b = result.curves.values[0]
        dims = result.curves.dims
        leaders = tuple("B" if gap > 0 else "A" if gap < 0 else None for gap in paired_differences(a, b))
    sides = [side for side in dict.fromkeys(leaders) if side]
    if not found and (len(sides) < 2 or len(list(groupby(filter(None, leaders)))) > 3):
        return None
    if not sides:
        return "At no single dimension is a lead shown."
    leads = " and ".join(f"{names[side]} leads at {_runs(dims, leaders, side)}" for side in sides)
    opening = "" if len(sides) < 2 else "The curves cross: " if found else "On this sample the curves cross: "
    return f"{opening}{leads}" + ("; elsewhere no lead is shown." if found and None in leaders else ".")


def _runs(dims: Sequence[int], leaders: Sequence[str | None], side: str) -> str:
    runs = [
        [dim for dim, _ in run]
        for key, run in groupby(zip(dims, leaders, strict=True), lambda each: each[1])
        if key == side
    ]
    return "d = " + ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def summary_lines(result: Comparison) -> list[str]:
    """The outcome first, then what supports it."""
    found = result.confirmation
    opening = [outcome_sentence(found, *result.curves.reducer_labels), figures_line(found)] if found else []
    return [line for line in (*opening, leads_sentence(result), disagreement(result)) if line]


def effort_table(result: Comparison, quality: float | None) -> pd.DataFrame:
    curves = result.curves
    times = []
    for seconds, is_nested in zip(curves.fit_seconds, curves.nested, strict=True):
        known = seconds[~np.isnan(seconds)][: 1 if is_nested else None]
        times.append(f"{known.sum():.2g} s" if known.sum() < 10 else f"{known.sum():,.0f} s")
        times[-1] += f" for {len(known)} fit{'' if len(known) == 1 else 's'}"
    table = pd.DataFrame({"Time to fit": times}, pd.Index(curves.reducer_labels, name="Reducer"))
    if quality is not None:
        reached = [
            "not in this range" if dim is None else f"d = {dim}" for dim in result.smallest_dim(quality).values()
        ]
        table.insert(0, f"First reaches {quality:g}", reached)
    return table


def robustness_table(result: Comparison) -> pd.DataFrame:
    a, b = result.curves.reducer_labels
    cells: dict[str, dict[str, str]] = {}
    for row in result.robustness.itertuples():
        leader, wins = (b, row.b_ahead) if row.statistic > 0 else (a, row.a_ahead)
        text = (
            f"{leader}, {wins} of {row.a_ahead + row.b_ahead} (p = {p_text(row.p_value)})" if row.statistic else "even"
        )
        cells.setdefault(row.measure, {})[f"d = {row.first_dim}–{row.last_dim}"] = text
    return pd.DataFrame.from_dict(cells, orient="index").rename_axis("Measure")
