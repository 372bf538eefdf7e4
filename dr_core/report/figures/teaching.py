"""Tables, formulas and figures that unfold the test."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dr_core.arrays import Array
from dr_core.report.figures.charts import dimension_axis
from dr_core.report.figures.style import COLOURS, NEUTRAL, Look, curve, figure, looks, translucent
from dr_core.report.lessons import critical_text
from dr_core.report.sentences import p_text, rank_sum, signed
from dr_core.results.curves import Curves
from dr_core.stats.signed_rank import (
    SignedRankResult,
    compare_columns,
    null_deviation,
    null_distribution,
    paired_differences,
    signed_ranks,
)

_MOST_BARS = 130
_ALARM = COLOURS[1]


class Formulas(NamedTuple):
    """LaTeX with a test's numbers put in. The lines are short enough for a phone."""

    statistic: str
    exact: str
    normal: str


def paired_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the scores under headings that fit a phone, however long the reducers' names are."""
    return scores.set_axis(["A", "B"], axis=1).rename_axis("d")


def unfolded(scores: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """Return a table of the scores with their differences and signed ranks, and an array of the signed ranks."""
    differences = paired_differences(*scores.to_numpy().T)
    counts = np.nan_to_num(differences) != 0
    ranks = np.full(len(scores), np.nan)
    ranks[counts] = signed_ranks(differences[counts])
    steps = {
        "B − A": ["missing" if np.isnan(difference) else signed(difference, 4) for difference in differences],
        "Signed rank": ["left out" if np.isnan(rank) else signed(rank, 6) for rank in ranks],
    }
    return paired_table(scores).assign(**steps), ranks[counts]


def formulas(test: SignedRankResult) -> Formulas:
    n, deviation, statistic = test.n, null_deviation(test.n), f"{test.statistic:g}"
    level = test.alpha / 2 if test.alternative == "two-sided" else test.alpha
    event = {"greater": rf"W \ge {statistic}", "less": rf"W \le {statistic}"}.get(
        test.alternative, rf"|W| \ge {abs(test.statistic):g}"
    )
    quantile = level if test.alternative == "less" else 1 - level
    return Formulas(
        _aligned("W &= W_+ - W_-", f"&= {test.w_plus:g} - {test.w_minus:g} = {statistic}"),
        _aligned(f"p &= P({event})", rf"&= \text{{{p_text(test.p_value)}}}"),
        _aligned(
            r"\sigma &= \sqrt{n(n+1)(2n+1)/6}",
            rf"&= \sqrt{{{n} \cdot {n + 1} \cdot {2 * n + 1}/6}} = {deviation:.2f}",
            rf"z &= W / \sigma = {test.z:.2f}",
            rf"p &\approx \text{{{p_text(test.p_normal)}}}",
            rf"W_\text{{critical}} &= z_{{{quantile:.10g}}} \, \sigma",
            rf"&= {test.critical_value / deviation:.3f} \cdot {deviation:.2f} = {critical_text(test)}",
        ),
    )


def _aligned(*lines: str) -> str:
    return r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}"


def null_figure(ranks: Array, test: SignedRankResult) -> go.Figure:
    values, chances = null_distribution(ranks)
    upper, lower = chances[::-1].cumsum()[::-1], chances.cumsum()
    p_values = {"greater": upper, "less": lower, "two-sided": 2 * np.minimum(upper, lower)}[test.alternative]
    spacing = float(np.diff(values).min())
    width = spacing * np.ceil(np.ptp(values) / spacing / _MOST_BARS)
    edges = np.arange(values[0] - spacing / 2, values[-1] + width, width)
    middles, deviation = edges[:-1] + width / 2, null_deviation(test.n)
    rejects = p_values < test.alpha
    traces: list[dict[str, Any]] = [
        {
            "type": "bar",
            "x": middles,
            "y": np.histogram(values, edges, weights=chances * part)[0],
            "name": name,
            "showlegend": bool(part.any()),
            "marker": {"color": colour},
        }
        for part, name, colour in (
            (~rejects, "Exact chances", translucent(NEUTRAL, 0.6)),
            (rejects, "The exact test rejects", _ALARM),
        )
    ]
    smooth = np.linspace(values[0], values[-1], 200)
    bell = width * np.exp(-0.5 * (smooth / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))
    traces.append(curve(smooth.tolist(), bell, "Normal curve", Look(COLOURS[0], "circle"), mode="lines"))
    observed = f"Observed W = {rank_sum(test.statistic)}"
    traces.append(curve([test.statistic] * 2, np.array([0, bell.max()]), observed, Look(COLOURS[2], "diamond", "dash")))
    return figure(
        traces, "W, if every sign were a coin toss", "Chance", barmode="stack", bargap=0.1, legend_traceorder="normal"
    )


def thinned(curves: Curves, step: int) -> tuple[SignedRankResult, go.Figure]:
    """Return the two-sided test on every ``step``-th dimension, with the curves that it leaves."""
    values, dims = curves.values[0], curves.dims
    sides = list(zip(values, "AB", looks(curves.request.reducers), strict=True))
    traces = [
        curve(dims, scores, side, look, mode="lines", opacity=0.35, showlegend=False) for scores, side, look in sides
    ]
    traces += [
        curve(dims[::step], scores[::step], f"Seed {side}", look, mode="markers") for scores, side, look in sides
    ]
    test = compare_columns(values[0, ::step], values[1, ::step], "two-sided", "exact", 0.05)
    return test, figure(traces, "Target dimension", curves.measure_labels[0], height=320, xaxis=dimension_axis(dims))


def overfitting_figure(curves: Curves) -> go.Figure:
    """Draw curves whose two measures are the training and the held-out accuracy."""
    traces = [
        curve(curves.dims, curves.values[measure, side], f"{label}, {kind}", look._replace(dash=dash), mode=mode)
        for side, (label, look) in enumerate(zip(curves.reducer_names, looks(curves.request.reducers), strict=True))
        for measure, (kind, dash, mode) in enumerate(
            [("training", "dash", "lines"), ("held-out", "solid", "lines+markers")]
        )
    ]
    return figure(
        traces, "Target dimension", "Accuracy", height=420, hovermode="x unified", xaxis=dimension_axis(curves.dims)
    )


def false_alarm_figure(
    by_test: Sequence[float], by_confirmation: Sequence[bool], total: int, alpha: float
) -> go.Figure:
    """Each trial so far has the test's p-value, and whether the confirmation named a winner."""
    trials = range(1, len(by_test) + 1)
    promised = alpha * np.array([0, total])
    hover = {"hovertemplate": "%{y}"}
    traces = [
        curve(trials, np.cumsum(np.less(by_test, alpha)), "Signed-rank test", Look(_ALARM, "square"), **hover),
        curve(trials, np.cumsum(by_confirmation), "Confirmation", Look(COLOURS[0], "circle"), **hover),
        curve([0, total], promised, f"{alpha:.0%} of trials", Look(NEUTRAL, "circle", "dash"), mode="lines"),
    ]
    return figure(traces, "Trials", "False alarms so far", height=320, hovermode="x unified")
