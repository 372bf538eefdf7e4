"""Figures of an embedding: its points, how it keeps the data's distances, and where it beats another."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dr_core.arrays import Array
from dr_core.measures.neighbourhoods import area_under
from dr_core.report.figures.style import COLOURS, MARKERS, NEUTRAL, Look, curve, figure, literal, translucent
from dr_core.results.diagnostics import Diagnostics, EmbeddingDiagnostics

MAX_CLASSES = 20
# SVG draws a small cloud sooner, and needs no graphics card.
_MAX_SVG_POINTS = 3000
_MAX_NAME = 44
_PALE = "#B9B4A6"
_MARKERS_3D = ("circle", "square", "diamond", "cross")
_NO_TICKS = {"showticklabels": False, "showgrid": False, "ticks": ""}


class Mark(NamedTuple):
    """How a neighbour is marked: its colour, its symbol in a plot and the same symbol in text."""

    colour: str
    symbol: str
    sign: str


MARKS = {
    "kept": Mark("#009E73", "circle-open", "○"),
    "lost": Mark("#D1495B", "square-open", "□"),
    "false": Mark("#8672D6", "diamond-open", "◇"),
}


class Scale(NamedTuple):
    """Points coloured by a number, from the first colour at ``low`` to the last at ``high``."""

    values: Array
    low: float
    high: float
    colours: tuple[str, ...]
    ends: tuple[str, str]  # what the two ends mean


def score_scale(scores: Array, all_scores: Array, look: Look) -> Scale:
    """Both reducers' scores span the same range, so that one colouring can be compared with the other."""
    low, high = float(np.nanmin(all_scores)), float(np.nanmax(all_scores))
    return Scale(scores, low if low < high else high - 1, high, ("#E3DFD3", look.colour), ("worse", "better"))


def difference_scale(differences: Array, looks: Sequence[Look]) -> Scale:
    """The scale is centred on 0. It ends before the most extreme rows, which would leave all others pale."""
    sizes = np.abs(differences[np.isfinite(differences) & (differences != 0)])
    reach = float(np.quantile(sizes, 0.95)) if len(sizes) else 1.0
    return Scale(differences, -reach, reach, (looks[0].colour, _PALE, looks[1].colour), ("A wins", "B wins"))


def shortened(name: object) -> str:
    """The middle is cut, since long names often differ only at their ends."""
    text, half = " ".join(str(name).split()), _MAX_NAME // 2
    return text if len(text) <= _MAX_NAME else f"{text[:half]}…{text[1 - half :]}"


def classes_of(labels: Array) -> list[tuple[str, Array]]:
    """Return each class with its points. Past the legend's limit, the smallest classes share the last entry."""
    names, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    n_named = len(names) if len(names) <= MAX_CLASSES else len(COLOURS)
    named = np.sort(np.argsort(-counts, kind="stable")[:n_named])
    classes = [(shortened(names[code]), np.flatnonzero(codes == code)) for code in named]
    if n_named < len(names):
        classes.append((f"{len(names) - n_named:,} others", np.flatnonzero(~np.isin(codes, named))))
    return classes


def cloud_figure(
    points: Array, axis_titles: Sequence[str], hover: Array, colouring: Array | Scale, side: int
) -> go.Figure:
    """Draw points of two or three columns, coloured by class or on a scale.

    ``customdata`` has each point's position, and the empty traces with a ``meta`` are for marking a row's neighbours.
    An axis with no title has no meaning, so it is not kept to the other's scale.
    """
    is_3d = points.shape[1] == 3
    kind = "scatter3d" if is_3d else "scatter" if len(points) <= _MAX_SVG_POINTS else "scattergl"
    size = 3 if is_3d else 9 if len(points) <= 300 else 6 if kind == "scatter" else 4

    def cloud(positions: Array, name: str, **marker: Any) -> dict[str, Any]:
        return {
            "type": kind,
            **dict(zip("xyz", points[positions].T.astype(np.float32), strict=False)),
            "mode": "markers",
            "name": literal(name),
            "showlegend": bool(name),
            "marker": {"size": size, "opacity": 0.85, "line": {"width": 0}, **marker},
            "customdata": positions.tolist(),
            "text": hover[positions],
            "hoverinfo": "text",
            **({} if is_3d else {"unselected": {"marker": {"opacity": 0.17 if kind == "scatter" else 0.05}}}),
        }

    if isinstance(colouring, Scale):
        is_missing, legend_height = np.isnan(colouring.values), 60
        scored = np.flatnonzero(~is_missing)
        traces = [cloud(scored, "", **_on_scale(colouring._replace(values=colouring.values[scored])))]
        if is_missing.any():
            traces.insert(0, cloud(np.flatnonzero(is_missing), "", color=NEUTRAL, size=2, opacity=0.3))
    else:
        classes = classes_of(colouring)
        symbols: tuple[str, ...] = _MARKERS_3D if is_3d else MARKERS[:7]
        if kind == "scattergl":  # WebGL prepares each symbol on its own, so one changes only when the colours repeat
            symbols = (MARKERS[0],) * len(COLOURS) + (MARKERS[1],) * len(COLOURS)
        traces = [
            cloud(positions, name, color=COLOURS[number % len(COLOURS)], symbol=symbols[number % len(symbols)])
            for number, (name, positions) in enumerate(classes)
        ]
        if len(classes) < len(np.unique(colouring)):
            # The rest are grey, and drawn first so that they hide no named class.
            traces = [cloud(classes[-1][1], classes[-1][0], color=_PALE) | {"legendrank": 2000}, *traces[:-1]]
        columns = max(1, 500 // (50 + 7 * max(len(name) for name, _ in classes)))
        legend_height = min(20 * -(-len(classes) // columns) + 10, 170)
    return figure(
        [*traces, *_marks(kind, 11 if size < 9 else 17)],
        "",
        "",
        height=400 + legend_height,
        meta={"side": side},
        hovermode="closest",
        margin={"l": 0 if is_3d else 30, "r": 4, "t": 4, "b": 0 if is_3d else 26},
        legend={
            "y": 0,
            "yref": "container",
            "font": {"size": 13},
            "itemsizing": "constant",
            "itemdoubleclick": False,
            "maxheight": max(legend_height, 30),
        },
        **(_scene(axis_titles) if is_3d else _plane(axis_titles)),
    )


def _on_scale(scale: Scale) -> dict[str, Any]:
    middle = (scale.low + scale.high) / 2
    bar = {
        "orientation": "h",
        "thickness": 10,
        "outlinewidth": 0,
        "len": 0.7,
        "y": 0,
        "yref": "container",
        "yanchor": "bottom",
        "tickfont": {"size": 13},
        "tickangle": 0,
        "tickvals": [scale.low, middle, scale.high],
        "ticktext": [f"{scale.low:.2g}<br>{scale.ends[0]}", f"{middle:.2g}", f"{scale.high:.2g}<br>{scale.ends[1]}"],
    }
    stops = np.linspace(0, 1, len(scale.colours)).tolist()
    return {
        "color": scale.values.astype(np.float32),
        "cmin": scale.low,
        "cmax": scale.high,
        "colorscale": list(zip(stops, scale.colours, strict=True)),
        "colorbar": bar,
    }


def _marks(kind: str, mark_size: int) -> list[dict[str, Any]]:
    is_3d = kind == "scatter3d"
    empty = {"type": kind, "showlegend": False, "hoverinfo": "skip"} | {axis: [] for axis in ("xyz" if is_3d else "xy")}
    unfaded = {} if is_3d else {"unselected": {"marker": {"opacity": 1}}}

    def outlined(role: str, colour: str, symbol: str, size: int) -> dict[str, Any]:
        marker = {"color": colour, "symbol": symbol, "size": size // 2 if is_3d else size, "line": {"width": 1.5}}
        return empty | unfaded | {"meta": role, "mode": "markers", "marker": marker}

    return [
        empty | {"meta": "spokes", "mode": "lines", "line": {"color": translucent(NEUTRAL, 0.7), "width": 1}},
        *(outlined(role, mark.colour, mark.symbol, mark_size) for role, mark in MARKS.items()),
        outlined("row", NEUTRAL, "circle-open" if is_3d else "circle-cross-open", 26),
    ]


def _axis(title: str) -> dict[str, Any]:
    return _NO_TICKS | {"title": {"text": literal(title), "font": {"size": 13}}}


def _plane(titles: Sequence[str]) -> dict[str, Any]:
    frame = {"showline": True, "linecolor": translucent(NEUTRAL, 0.35), "title_standoff": 16}
    to_scale = {"scaleanchor": "x"} if all(titles) else {}
    return {"xaxis": _axis(titles[0]) | frame, "yaxis": _axis(titles[1]) | frame | to_scale, "dragmode": "lasso"}


def _scene(titles: Sequence[str]) -> dict[str, Any]:
    grid = {
        "showgrid": True,
        "gridcolor": translucent(NEUTRAL, 0.25),
        "nticks": 4,
        "zeroline": False,
        "showspikes": False,
    }
    axes = {f"{axis}axis": _axis(title) | grid for axis, title in zip("xyz", titles, strict=True)}
    return {"scene": axes | {"aspectmode": "data", "dragmode": "turntable"}}


def difference_figure(differences: pd.Series, sizes: pd.Series, looks: Sequence[Look]) -> go.Figure:
    """Draw one bar for each class or group, in the colour of the reducer that does better on it."""
    reach = 1.1 * float(differences.abs().max()) or 1.0
    places = list(range(len(differences)))
    names = [literal(shortened(name)) for name in differences.index]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": differences.tolist(),
        "y": places,
        "marker": {"color": [looks[int(difference > 0)].colour for difference in differences]},
        "hovertext": [f"{name}, {size:,} rows" for name, size in zip(names, sizes, strict=True)],
        "hovertemplate": "%{hovertext}: %{x:+.4f}<extra></extra>",
    }
    return figure(
        [bars],
        "← A wins      B − A      B wins →",
        "",
        height=90 + 26 * len(differences),
        margin={"l": 10, "t": 10},
        xaxis={"range": [-reach, reach], "zeroline": True, "zerolinecolor": NEUTRAL, "nticks": 5},
        yaxis={"tickvals": places, "ticktext": names, "autorange": "reversed", "showgrid": False},
    )


def shepard_figure(embedding: EmbeddingDiagnostics, look: Look, metric: str) -> go.Figure:
    original, embedded, fitted = embedding.shepard.T
    traces = [
        {
            "x": original,
            "y": embedded,
            "mode": "markers",
            "name": "Pairs",
            "marker": {"size": 4, "color": translucent(look.colour, 0.4)},
        },
        {"x": original, "y": fitted, "mode": "lines", "name": "Monotone fit", "line": {"color": NEUTRAL, "width": 3}},
    ]
    distance = "Cosine distance" if metric == "cosine" else "Distance"
    return figure(traces, f"{distance} in the data", f"{distance} in the embedding", height=440)


def coranking_figure(inspection: Diagnostics, embedding: EmbeddingDiagnostics, look: Look) -> go.Figure:
    edges = [*inspection.rank_edges.tolist(), inspection.n_rows]
    heat = {
        "type": "heatmap",
        "x": edges,
        "y": edges,
        "z": np.log10(1 + embedding.coranking).round(3),
        "customdata": embedding.coranking.round(2),
        "zmin": 0,
        "zmax": np.log10(inspection.n_rows),
        "colorscale": [[0, translucent(look.colour, 0.03)], [1, look.colour]],
        "showscale": False,
        "hovertemplate": "%{customdata} times as many pairs as by chance<extra></extra>",
    }
    axis = {"type": "log", "dtick": 1, "showgrid": False}
    return figure(
        [heat],
        "Rank in the embedding",
        "Rank in the data",
        height=440,
        margin={"t": 10},
        xaxis=axis,
        yaxis=axis | {"autorange": "reversed"},
    )


def r_nx_figure(inspection: Diagnostics, names: Sequence[str], looks: Sequence[Look]) -> go.Figure:
    sizes = np.unique(np.geomspace(1, inspection.n_rows - 2, 40).round().astype(int))
    traces = [
        curve(sizes.tolist(), embedding.r_nx[sizes - 1], f"{name} (area {area_under(embedding.r_nx):.3f})", look)
        for embedding, name, look in zip(inspection.embeddings, names, looks, strict=True)
        if isinstance(embedding, EmbeddingDiagnostics)
    ]
    axes: dict[str, Any] = {"xaxis": {"type": "log", "dtick": 1}, "yaxis": {"rangemode": "tozero"}}
    return figure(traces, "Neighbourhood size K", "R_NX(K)", hovermode="x unified", **axes)
