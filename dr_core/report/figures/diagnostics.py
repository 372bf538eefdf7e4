"""Figures of one embedding against its data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from dr_core.measures.coranking import area_under
from dr_core.report.figures.style import NEUTRAL, Look, curve, figure, translucent
from dr_core.results.diagnostics import Diagnostics, EmbeddingDiagnostics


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
