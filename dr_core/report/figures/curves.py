"""A result's figures: the curves, their difference, their loss on a log scale, and a ranking's diagram."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dr_core.arrays import Array
from dr_core.errors import DrCoreError
from dr_core.reducers.table import CHANCE, UNREDUCED
from dr_core.report.conditions import size_of_halves
from dr_core.report.figures.charts import Band, Bars, Chart, Line, Series, paint
from dr_core.report.figures.race import race_chart
from dr_core.report.figures.style import NEUTRAL, Look, curve, figure, literal, looks, wrap, wrapped
from dr_core.report.outline import ChartName
from dr_core.report.standings import names_of
from dr_core.report.tables import score_format
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves, Tuning
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.results.recommendation import Recommendation
from dr_core.stats.friedman import RankResult
from dr_core.stats.signed_rank import DECIMALS, paired_differences

_NAME_LENGTH = 22  # on one line, so that a phone has room for the ranks


def plot(result: Comparison | Ranking | Recommendation) -> go.Figure:
    """Draw a result as an interactive Plotly figure.

    Parameters
    ----------
    result : Comparison, Ranking or Recommendation
        What ``compare``, ``rank``, ``recommend`` or ``load_result`` returned.

    Returns
    -------
    plotly.graph_objects.Figure
        Every reducer's score at each dimension. For a ranking over several data sets, the critical-difference diagram.
        For a recommendation, the last round of its race, with the choice marked.

    Raises
    ------
    DrCoreError
        If ``result`` is something else, or is a ranking in which no data set has a score for every reducer.

    Examples
    --------
    >>> result = dr_core.compare("wine", "pca", "isomap", dims="2:8")
    >>> dr_core.plot(result).write_html("curves.html")
    """
    if not isinstance(result, Comparison | Ranking | Recommendation):
        raise DrCoreError(f"plot takes the result of compare, rank or recommend, not a {type(result).__name__}.")
    return figures_of(result, main_chart_name(result))[0]


def main_chart_name(result: Comparison | Ranking | Recommendation) -> ChartName:
    if isinstance(result, Recommendation):
        return "race"
    return "ranks" if len(result.runs) > 1 else "curves"


def figures_of(result: Comparison | Ranking | Recommendation | OwnScores, name: ChartName) -> list[go.Figure]:
    """Draw a figure that the result's outline names. A ranking's curves are one figure for each data set."""
    if name == "ranks":
        return [critical_difference_figure(*_ranked(result))]
    if isinstance(result, OwnScores):
        return [own_scores_figure(result.scores)]
    hover = "x unified" if name == "curves" else "closest"
    return [paint(chart, hovermode=hover) for chart in charts_of(result, name)]


def charts_of(result: Comparison | Ranking | Recommendation, name: ChartName) -> list[Chart]:
    """Return the charts of a figure, for either painter."""
    if isinstance(result, Recommendation):
        return [race_chart(result)]
    if isinstance(result, Ranking):
        return [_ranks_chart(*_ranked(result))] if name == "ranks" else list(map(_ranked_chart, result.curves))
    if name == "curves":
        return [curves_chart(result.curves)]
    return [band_chart(result) if name == "band" else difference_chart(result)]


def _ranked(result: object) -> tuple[RankResult, Mapping[str, str], Mapping[str, Look]]:
    """Return the test, and each method's name and look."""
    if not isinstance(result, Ranking | OwnScores) or not isinstance(result.test, RankResult):
        raise DrCoreError("There is no ranking to draw, because every unit lacks a score. See the result's notes.")
    if isinstance(result, OwnScores):
        names = {name: name for name in result.names}
        return result.test, names, dict(zip(names, looks(result.names), strict=True))
    looks_by_name = dict(zip(result.labels, looks(result.curves[0].request.reducers), strict=True))
    return result.test, names_of(result), looks_by_name


def _ranks_chart(test: RankResult, names: Mapping[str, str], looks: Mapping[str, Look]) -> Chart:
    """The critical-difference diagram for print. Each grey bar has a row of its own, above those of the methods."""
    rank_of, grey, n_bars = dict(zip(test.names, test.mean_ranks, strict=True)), Look(NEUTRAL, "x"), len(test.groups)

    def span(name: str, low: float, high: float, row: int, **how: Any) -> Line:
        return Line(name=name, x=[low, high], y=np.full(2, row), has_markers=False, **how)

    about = "No two differ (Wilcoxon test with Holm's correction)"
    lines = [
        span(about, rank_of[group[0]] - 0.02, rank_of[group[-1]] + 0.02, row, look=grey, weight=4, in_legend=not row)
        for row, group in enumerate(test.groups)
    ]
    for row, (name, rank) in enumerate(rank_of.items(), n_bars):
        stem = Line(name=names[name], x=[rank, rank], y=np.array([-0.5, row]), look=looks[name], in_legend=False)
        lines += [replace(stem, has_markers=False, weight=0.6), replace(stem, x=[rank], y=stem.y[1:], weight=1.4)]
    rows = [*[""] * n_bars, *(f"{names[name]}: {rank:.2f}" for name, rank in rank_of.items()), ""]
    scale = f"Nemenyi's CD = {test.critical_difference:.2f}"
    lines.append(span(scale, 1, 1 + test.critical_difference, len(rows) - 1, look=grey._replace(dash="dot")))
    ticks = range(1, max(len(rank_of), math.ceil(1 + test.critical_difference)) + 1)
    row_height = 20 + 30 * max(len(wrap(name, _NAME_LENGTH)) for name in rows)
    x_title = "Mean rank (1 is best)"
    return Chart(series=lines, dims=ticks, x_title=x_title, y_title="", height=row_height * len(rows), rows=rows)


def _ranked_chart(curves: Curves) -> Chart:
    """Return the scores that are ranked, which for several measures are their mean."""
    if len(curves.values) > 1:
        mean = curves.values.mean(axis=0, keepdims=True)
        curves = replace(curves, values=mean, measure_labels=("Mean of the measures",))
    return replace(curves_chart(curves), x_title=f"Target dimension ({curves.data.name})")


def curves_chart(curves: Curves, measure: int = 0) -> Chart:
    labels = curves.reducer_labels
    names = [f"{side}: {label}" for side, label in zip("AB", labels, strict=True)] if len(labels) == 2 else labels
    lines = [
        Line(name=name, x=curves.dims, y=scores, look=look)
        for scores, name, look in zip(curves.values[measure], names, looks(curves.request.reducers), strict=True)
    ]
    # A ranking keeps its untuned scores for the mean of its measures only.
    if curves.tuning and measure == 0 and (len(labels) == 2 or len(curves.values) == 1):
        lines += _untuned_lines(curves, curves.tuning, lines)
    if curves.baselines is not None and measure == 0:
        lines += [
            Line(name=baseline.label, x=curves.dims, y=scores, look=Look(NEUTRAL, "circle", dash), has_markers=False)
            for scores, baseline, dash in zip(curves.baselines, (UNREDUCED, CHANCE), ("dash", "dot"), strict=True)
        ]
    height = 340 + 20 * len(lines)  # on a phone the legend takes one row per curve
    return Chart(series=lines, dims=curves.dims, y_title=curves.measure_labels[measure], height=height)


def _untuned_lines(curves: Curves, tuning: Tuning, tuned_lines: list[Line]) -> list[Line]:
    """A reducer that kept its given settings has no second curve."""
    return [
        Line(
            name=f"{label}, untuned",
            x=curves.dims,
            y=scores,
            look=tuned.look._replace(dash="dash"),
            has_markers=len(curves.dims) == 1,
            is_faint=True,
        )
        for scores, label, tuned in zip(tuning.untuned, tuning.untuned_labels, tuned_lines, strict=True)
        if not np.isnan(scores).all() and not np.allclose(scores, tuned.y, rtol=0, atol=1e-12, equal_nan=True)
    ]


def difference_chart(result: Comparison) -> Chart:
    curves = result.curves
    differences = paired_differences(*curves.values[0])
    bars = [
        Bars(
            name=f"{label} ahead",
            x=curves.dims,
            y=np.where(sign * differences > 0, differences, np.nan),
            colour=look.colour,
        )
        for sign, label, look in zip((-1, 1), curves.reducer_labels, looks(curves.request.reducers), strict=True)
    ]
    return Chart(series=bars, dims=curves.dims, y_title="Difference, B − A", height=280, has_zero_line=True)


def band_chart(result: Comparison) -> Chart:
    """Chart the confirmation's difference at each dimension, and mark where the band shows a lead."""
    found, curves = result.confirmation, result.curves
    if not found:
        raise DrCoreError("This result has no confirmation.")
    low, high = np.transpose(found.band).tolist()
    estimate, grey = np.array(found.differences), Look(NEUTRAL, "circle")
    series: list[Series] = [
        Band(name="Simultaneous band", x=found.dims, low=low, high=high),
        Line(name="Estimate", x=found.dims, y=estimate, look=grey, has_markers=False, in_legend=False),
    ]
    for side, label, look in zip("AB", curves.reducer_labels, looks(curves.request.reducers), strict=True):
        if side in found.leaders:
            leads = np.where(np.array(found.leaders) == side, estimate, np.nan)
            series.append(Line(name=f"{label} leads", x=found.dims, y=leads, look=look, has_line=False))
    y_title = f"B − A {size_of_halves(found, curves)}"
    return Chart(series=series, dims=curves.dims, y_title=y_title, height=300, has_zero_line=True)


def curves_figure(curves: Curves, measure: int = 0, unfinished: bool = False) -> go.Figure:
    """A finished curve breaks at a missing score. An unfinished one is drawn across the scores still to come."""
    return paint(curves_chart(curves, measure), connect_gaps=unfinished, hovermode="x unified")


def own_scores_figure(scores: pd.DataFrame) -> go.Figure:
    """Units that are numbers are joined by lines. Names have no order, so they get markers alone."""
    is_numeric = pd.api.types.is_numeric_dtype(scores.index)
    units = scores.index.tolist() if is_numeric else [literal(unit) for unit in scores.index]
    names = [str(name) for name in scores.columns]
    hover = f"%{{y:{score_format(scores)}}}"
    traces = [
        curve(units, values, name, look, mode="lines+markers" if is_numeric else "markers", hovertemplate=hover)
        for values, name, look in zip(scores.to_numpy().T, names, looks(names), strict=True)
    ]
    axis = {"type": "linear" if is_numeric else "category"}
    return figure(
        traces, str(scores.index.name), "Score", hovermode="x unified", xaxis=axis, yaxis={"exponentformat": "e"}
    )


def loss_figure(curves: Curves, measure: int = 0) -> go.Figure:
    """A log scale has no zero, so a score of 1 is drawn on a dotted line below all the others, which is labelled 0."""
    chart = curves_chart(curves, measure)
    lines = [line for line in chart.series if isinstance(line, Line)]
    losses = np.round(1 - np.array([line.y for line in lines]), DECIMALS).clip(0)
    positive = losses[losses > 0]
    low, high = (positive.min(), positive.max()) if positive.size else (0.01, 0.1)
    floor = low / max(3, (high / low) ** 0.2)
    drawn = [replace(line, y=_raised(loss, floor)) for line, loss in zip(lines, losses, strict=True)]
    figure = paint(replace(chart, series=drawn, y_title=f"1 − {chart.y_title}"), hovermode="x unified")
    for trace, loss in zip(figure.data, losses, strict=True):
        trace.update(customdata=loss.tolist(), hovertemplate="%{customdata:.3~g}")
    ticks = {value: f"{value:g}".replace("e-0", "e-") for value in _round_values(low / 1.5, high * 1.5)}
    bottom = low
    if (losses == 0).any():
        ticks[floor], bottom = "0", floor
        figure.add_hline(y=floor, line={"color": NEUTRAL, "dash": "dot", "width": 1})
    margin = max(0.18, 0.05 * math.log10(high / bottom))
    extent = [math.log10(bottom) - margin, math.log10(high) + margin]
    return figure.update_yaxes(type="log", tickvals=list(ticks), ticktext=list(ticks.values()), range=extent)


def _raised(loss: Array, floor: float) -> Array:
    return np.where(loss == 0, floor, loss)


def _round_values(low: float, high: float) -> list[float]:
    """Return powers of ten within the range, with more values between them the shorter it is."""
    n_decades = math.log10(high / low)
    digits = (1,) if n_decades > 3 else (1, 2, 5) if n_decades > 1 else (1, 1.5, 2, 3, 5, 7)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [digit * 10.0**power for power in powers for digit in digits if low <= digit * 10.0**power <= high]


def critical_difference_figure(test: RankResult, names: Mapping[str, str], looks: Mapping[str, Look]) -> go.Figure:
    """Each method has a row of its own, with the best at the top, so that long names stay legible on a phone."""
    k, n_bars = len(test.names), len(test.groups)
    rank_of = dict(zip(test.names, test.mean_ranks, strict=True))
    traces: list[dict[str, Any]] = [
        {
            "x": [rank_of[name]] * 2,
            "y": [-0.5 * n_bars - 0.6, row],
            "mode": "lines+markers",
            "name": literal(names[name]),
            "line": {"color": looks[name].colour, "width": 1.5},
            "marker": {
                "symbol": looks[name].marker,
                "size": [0, 14],
                "opacity": 1,
                "line": {"width": 1, "color": looks[name].colour},
            },
            "hovertemplate": "mean rank %{x:.2f}",
        }
        for row, name in enumerate(test.names)
    ]
    bars = [
        ([rank_of[group[0]] - 0.04, rank_of[group[-1]] + 0.04], -0.5 * row - 0.6)
        for row, group in enumerate(test.groups)
    ]
    traces += [
        {"x": ends, "y": [height] * 2, "mode": "lines", "line": {"color": NEUTRAL, "width": 7}, "hoverinfo": "skip"}
        for ends, height in bars
    ]
    scale = {"x": [1, 1 + test.critical_difference], "y": [k, k], "mode": "lines+markers", "hoverinfo": "skip"}
    traces.append(scale | {"line": {"color": NEUTRAL, "dash": "dot"}, "marker": {"symbol": "line-ns-open", "size": 12}})
    ticks = [
        *(wrapped(names[name], _NAME_LENGTH) for name in test.names),
        f"Nemenyi's CD = {test.critical_difference:.2f}",
    ]
    row_height = 34 + 18 * max(tick.count("<br>") for tick in ticks)
    return figure(
        traces,
        "Mean rank (1 is best)",
        "",
        height=130 + row_height * k + 17 * n_bars,
        showlegend=False,
        xaxis={"range": [0.8, k + 0.2], "dtick": 1, "side": "top"},
        yaxis={"tickvals": list(range(k + 1)), "ticktext": ticks, "range": [k + 0.5, -0.5 * n_bars - 0.6]},
    )
