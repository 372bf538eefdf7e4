"""A chart as a plain record, and its two painters.

Plotly paints it on the pages. Matplotlib paints exported images, because Plotly would need a browser for those.
"""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from dr_core.arrays import Array
from dr_core.report.figures.style import NEUTRAL, Look, curve, figure, marker_size, translucent, wrap, wrapped

FAINT_OPACITY = 0.45
_LEGEND_LINE_PIXELS = 20
_ZERO_LINE = {"zeroline": True, "zerolinecolor": NEUTRAL, "zerolinewidth": 1.5, "rangemode": "tozero"}
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
_MATPLOTLIB_STYLE = {
    "font.size": 11,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # many journals refuse the default kind of font
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_SETTINGS_LOCK = threading.Lock()  # Matplotlib's settings are global
_WIDTH_INCHES = 7.5
_TICKS_INCHES = 0.9  # beside the axes, with padding
_PADDING_INCHES = 0.55  # above and below the axes, with the ticks
_PIXELS_PER_INCH = 165  # from a chart's height on a page to the height of its axes
# These are counted in letters.
_LEGEND_WIDTH = 64
_LEGEND_COLUMN_WIDTH = 28
_Y_TITLE_WIDTH = 28


@dataclass(frozen=True, kw_only=True)
class Line:
    name: str
    x: Sequence[float]
    y: Array  # NaN where missing
    look: Look
    has_line: bool = True
    has_markers: bool = True
    in_legend: bool = True
    is_faint: bool = False  # it lies behind the others, for reference
    weight: float = 1  # multiplies the width of the line and the size of the markers


@dataclass(frozen=True, kw_only=True)
class Bars:
    name: str
    x: Sequence[int]
    y: Array  # NaN where there is no bar
    colour: str


@dataclass(frozen=True, kw_only=True)
class Band:
    name: str
    x: Sequence[int]
    low: Sequence[float]
    high: Sequence[float]


Series = Line | Bars | Band


@dataclass(frozen=True, kw_only=True)
class Chart:
    """Series over the target dimension. All text is plain, and each painter escapes it in its own way."""

    series: Sequence[Series]
    dims: Sequence[float]  # the ticks of the x axis
    y_title: str
    height: int  # in pixels on a page
    x_title: str = "Target dimension"
    has_zero_line: bool = False
    is_log: bool = False  # of the x axis
    rows: Sequence[str] = ()  # with these, y is a row's number from the top, and x is a score or a rank


def dimension_range(dims: Sequence[float]) -> tuple[float, float]:
    margin = 0.04 * (dims[-1] - dims[0]) + 0.4
    return dims[0] - margin, dims[-1] + margin


def _x_range(chart: Chart) -> tuple[float, float]:
    first, last = chart.dims[0], chart.dims[-1]
    if chart.is_log:
        return first / 1.2, last * 1.2
    return (first - (last - first) / 20, last + (last - first) / 20) if chart.rows else dimension_range(chart.dims)


def dimension_ticks(dims: Sequence[float]) -> list[float] | None:
    """Return one tick per dimension, or None if so many would not fit."""
    return list(dims) if len(dims) <= 12 else None


def paint(chart: Chart, connect_gaps: bool = False, **layout: Any) -> go.Figure:
    traces = [_trace(series, connect_gaps) for series in chart.series]
    axes: dict[str, Any] = {
        "xaxis": dimension_axis(chart.dims) | {"range": _x_range(chart)},
        "yaxis": _zero_axis(chart) if chart.has_zero_line else {},
    }
    if chart.is_log:
        axes["xaxis"] |= {"type": "log", "range": np.log10(_x_range(chart)).tolist()}
    if chart.rows:
        names, n_rows = list(map(wrapped, chart.rows)), len(chart.rows)
        axes["yaxis"] = {"tickvals": list(range(n_rows)), "ticktext": names, "range": [n_rows - 0.5, -0.5]}
        traces = [trace | {"hovertemplate": "%{x:.4f}"} for trace in traces]
    height = chart.height + _LEGEND_LINE_PIXELS * sum(trace["name"].count("<br>") for trace in traces)
    return figure(traces, chart.x_title, chart.y_title, height, barmode="overlay", bargap=0.5, **axes, **layout)


def _zero_axis(chart: Chart) -> dict[str, Any]:
    """With nothing but zeros to scale by, Plotly would put 0 at the foot of the axis."""
    values = [[*series.low, *series.high] if isinstance(series, Band) else series.y for series in chart.series]
    is_flat = not any(np.nan_to_num(part).any() for part in values)
    return _ZERO_LINE | ({"range": [-0.1, 0.1]} if is_flat else {})


def dimension_axis(dims: Sequence[float]) -> dict[str, Any]:
    return {"range": dimension_range(dims), "showgrid": False, "tickvals": dimension_ticks(dims)}


def _trace(series: Series, connect_gaps: bool) -> dict[str, Any]:
    if isinstance(series, Bars):
        return {
            "type": "bar",
            "x": list(series.x),
            "y": series.y.tolist(),
            "name": wrapped(series.name),
            "marker": {"color": series.colour},
            "hovertemplate": "%{x}: %{y:+.4f}<extra></extra>",
        }
    if isinstance(series, Band):
        return {
            "x": [*series.x, *reversed(series.x)],
            "y": [*series.high, *reversed(series.low)],
            "name": wrapped(series.name),
            "mode": "lines",
            "fill": "toself",
            "hoverinfo": "skip",
            "line": {"width": 1, "color": translucent(NEUTRAL, 0.4)},
            "fillcolor": translucent(NEUTRAL, 0.25),
        }
    mode = "+".join(part for part, shown in [("lines", series.has_line), ("markers", series.has_markers)] if shown)
    trace = curve(
        series.x, series.y, series.name, series.look, mode=mode, connectgaps=connect_gaps, showlegend=series.in_legend
    )
    if series.weight != 1:
        trace["line"]["width"] *= series.weight
        trace["marker"] |= {"size": trace["marker"]["size"] * series.weight, "line": {"width": 2}}
    return trace | {"opacity": FAINT_OPACITY, "zorder": -1} if series.is_faint else trace


_MARKERS: dict[str, Any] = {
    "circle": "o",
    "circle-open": "o",
    "square": "s",
    "diamond": "D",
    "triangle-up": "^",
    "triangle-down": "v",
    "x": "X",
    "star": "*",
    "cross": "P",
    "pentagon": "p",
    "hourglass": [(-1, -1), (1, -1), (-1, 1), (1, 1), (-1, -1)],
    "diamond-tall": "d",
    "triangle-right": ">",
    "bowtie": [(-1, -1), (-1, 1), (1, -1), (1, 1), (-1, -1)],
    "diamond-wide": [(-1, 0), (0, 0.6), (1, 0), (0, -0.6), (-1, 0)],
    "hexagram": (6, 1, 0),
    "triangle-left": "<",
}


def render(charts: Sequence[Chart], file_format: str) -> bytes:
    """Paint the charts one above the other, on white."""
    file = io.BytesIO()
    with painted(charts) as canvas:
        canvas.savefig(file, format=file_format, dpi=200)
    return file.getvalue()


@contextmanager
def painted(charts: Sequence[Chart]) -> Iterator[Any]:
    """Yield a Matplotlib figure, which must be drawn or saved within the block."""
    import matplotlib
    from matplotlib.figure import Figure

    with _SETTINGS_LOCK, matplotlib.rc_context(_MATPLOTLIB_STYLE):  # type: ignore[arg-type]
        canvas = Figure(layout="constrained")
        canvas.get_layout_engine().set(w_pad=0.1, hspace=0)  # type: ignore[union-attr, call-arg]
        column = canvas.subplots(len(charts), squeeze=False)[:, 0]
        for axes, chart in zip(column, charts, strict=True):
            _paint_axes(axes, chart)
        _fit_to_text(canvas, charts)
        yield canvas


def _fit_to_text(canvas: Any, charts: Sequence[Chart]) -> None:
    """The image grows to hold its legends and titles, as measured, so that they neither get cut nor crush the axes."""

    def inches(artists: list[Any]) -> Any:
        return np.transpose([artist.get_window_extent().size for artist in artists]) / canvas.dpi

    legend_widths, legend_heights = inches([axes.get_legend() for axes in canvas.axes])
    x_title_widths, x_title_heights = inches([axes.xaxis.label for axes in canvas.axes])
    y_title_widths, y_title_heights = inches([axes.yaxis.label for axes in canvas.axes])
    heights = np.maximum([chart.height / _PIXELS_PER_INCH for chart in charts], y_title_heights)
    width = max(*legend_widths, *x_title_widths) + max(y_title_widths) + _TICKS_INCHES + 0.2
    height = sum(heights + legend_heights + x_title_heights + _PADDING_INCHES)
    canvas.axes[0].get_gridspec().set_height_ratios(heights)
    canvas.set_size_inches(max(_WIDTH_INCHES, width), height)


def _fill(text: str, width: int) -> str:
    return "\n".join(wrap(text, width))


def _in_legend(series: Series) -> bool:
    return isinstance(series, Bars | Band) or series.in_legend


def _legend_labels(chart: Chart) -> list[str]:
    return [_fill(series.name, _LEGEND_WIDTH) for series in chart.series if _in_legend(series)]


def _legend_columns(chart: Chart) -> int:
    return 2 if max(map(len, _legend_labels(chart))) <= _LEGEND_COLUMN_WIDTH else 1


def _paint_axes(axes: Any, chart: Chart) -> None:
    artists = [_paint_series(axes, series) for series in chart.series]
    axes.legend(
        [artist for artist, series in zip(artists, chart.series, strict=True) if _in_legend(series)],
        _legend_labels(chart),
        frameon=False,
        ncols=_legend_columns(chart),
        loc="lower left",
        bbox_to_anchor=(0, 1),
    )
    y_title = _fill(chart.y_title.replace("+", " + "), _Y_TITLE_WIDTH)  # a mean breaks between its members
    x_title = _fill(chart.x_title, _LEGEND_WIDTH)
    axes.set(xlabel=x_title, ylabel=y_title, axisbelow=True)
    axes.set(xscale="log" if chart.is_log else "linear", xlim=_x_range(chart))
    axes.minorticks_off()
    if chart.rows:
        axes.set_yticks(range(len(chart.rows)), [_fill(name, _Y_TITLE_WIDTH) for name in chart.rows])
        axes.set_ylim(len(chart.rows) - 0.5, -0.5)
    if ticks := dimension_ticks(chart.dims):
        axes.set_xticks(ticks, [f"{tick:.10g}" for tick in ticks])
    else:
        axes.locator_params(axis="x", integer=True)
    if chart.has_zero_line:
        axes.axhline(0, color=NEUTRAL, linewidth=1)
    axes.grid(axis="y", alpha=0.3)


def _paint_series(axes: Any, series: Series) -> Any:
    """Return the artist that stands for the series in the legend."""
    from matplotlib.patches import Patch

    if isinstance(series, Bars):
        spacing = np.diff(series.x).min() if len(series.x) > 1 else 1
        axes.bar(series.x, np.nan_to_num(series.y), spacing / 2, color=series.colour)
        return Patch(color=series.colour)
    if isinstance(series, Band):
        return axes.fill_between(series.x, series.low, series.high, color=NEUTRAL, alpha=0.25, linewidth=1)
    return axes.plot(
        series.x,
        series.y,
        color=series.look.colour,
        linestyle=_DASHES[series.look.dash] if series.has_line else "",
        marker=_MARKERS[series.look.marker] if series.has_markers else "",
        markersize=0.6 * marker_size(len(series.x)) * series.weight,
        linewidth=1.5 * series.weight,
        fillstyle="none" if series.look.marker.endswith("-open") else "full",
        **({"alpha": FAINT_OPACITY, "zorder": 1.9} if series.is_faint else {}),
    )[0]
