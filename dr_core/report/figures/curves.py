"""The quality curves and their difference."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dr_core.errors import DrCoreError
from dr_core.reducers.baselines import CHANCE, UNREDUCED
from dr_core.report.figures.chart import Band, Bars, Chart, Line, Series
from dr_core.report.figures.plotly_painter import paint
from dr_core.report.figures.ranking import critical_difference_figure
from dr_core.report.figures.style import NEUTRAL, Look, curve, figure, literal, looks
from dr_core.report.outline import ChartName
from dr_core.report.text.confirmation import size_of_halves
from dr_core.report.text.ranking import names_of
from dr_core.report.text.tables import score_format
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.results.tuning import Tuning
from dr_core.stats.ranking import RankResult
from dr_core.stats.signed_rank import paired_differences


def plot(result: Comparison | Ranking) -> go.Figure:
    """Draw a result as an interactive Plotly figure.

    Parameters
    ----------
    result : Comparison or Ranking
        What ``compare``, ``rank`` or ``load_result`` returned.

    Returns
    -------
    plotly.graph_objects.Figure
        Every reducer's score at each dimension. For a ranking over several data sets, the critical-difference diagram.

    Raises
    ------
    DrCoreError
        If ``result`` is something else, or is a ranking in which no data set has a score for every reducer.

    Examples
    --------
    >>> result = dr_core.compare("wine", "pca", "isomap", dims="2:8")
    >>> dr_core.plot(result).write_html("curves.html")
    """
    if not isinstance(result, Comparison | Ranking):
        raise DrCoreError(f"plot takes the result of compare or rank, not a {type(result).__name__}.")
    has_data_sets = isinstance(result, Ranking) and len(result.curves) > 1
    return figures_of(result, "ranks" if has_data_sets else "curves")[0]


def figures_of(result: Comparison | Ranking | OwnScores, name: ChartName) -> list[go.Figure]:
    """A figure of the result's outline. A ranking's curves are one figure for each data set."""
    if name == "ranks":
        return [_ranks_figure(result)]
    if isinstance(result, OwnScores):
        return [own_scores_figure(result.scores)]
    hover = "x unified" if name == "curves" else "closest"
    return [paint(chart, hovermode=hover) for chart in charts_of(result, name)]


def charts_of(result: Comparison | Ranking, name: ChartName) -> list[Chart]:
    """The same for either painter. The list is empty for a figure that only Plotly draws."""
    if isinstance(result, Ranking):
        return [_ranked_chart(curves) for curves in result.curves] if name == "curves" else []
    if name == "curves":
        return [curves_chart(result.curves)]
    return [band_chart(result) if name == "band" else difference_chart(result)]


def _ranks_figure(result: Comparison | Ranking | OwnScores) -> go.Figure:
    if isinstance(result, Comparison) or not isinstance(result.test, RankResult):
        raise DrCoreError("There is no ranking to draw, because every unit lacks a score. See the result's notes.")
    if isinstance(result, OwnScores):
        return critical_difference_figure(
            result.test,
            {name: name for name in result.names},
            dict(zip(result.names, looks(result.names), strict=True)),
        )
    looks_by_name = dict(zip(result.labels, looks(result.curves[0].request.reducers), strict=True))
    return critical_difference_figure(result.test, names_of(result), looks_by_name)


def _ranked_chart(curves: Curves) -> Chart:
    """The scores that are ranked, which for several measures are their mean."""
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
    """The confirmation's difference at each dimension, marked where the band shows a lead."""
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
