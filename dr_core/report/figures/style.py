"""One colour and one marker for each reducer, and the layout that all figures share."""

import html
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from dr_core.arrays import Array
from dr_core.choices import key_of
from dr_core.reducers.table import REDUCERS

# Hues after Okabe and Ito, at lightnesses that stand out on both white and near-black.
COLOURS = ("#1F7FC4", "#DD6410", "#009E73", "#C4629E", "#B88A00", "#3AA6D0", "#8672D6", "#7A9A01", "#D1495B", "#A0755A")
MARKERS = (
    *("circle", "square", "diamond", "triangle-up", "triangle-down", "x", "star", "cross"),
    *("pentagon", "hourglass", "diamond-tall", "triangle-right", "bowtie", "diamond-wide", "hexagram", "triangle-left"),
)
NEUTRAL = "#858B94"
# The common reducers come first, for a marker each. The pairs compared most get the hues easiest to tell apart.
_FIRST = (
    "pca",
    "isomap",
    "random_projection",
    "umap",
    "tsne",
    "lda",
    "kernel_pca",
    "laplacian_eigenmaps",
    "lle",
    "factor_analysis",
    "lsa",
    "doc2vec",
    "minilm",
    "ica",
    "mds",
    "truncated_svd",
    "nested_random_projection",
)
_SLOTS = {key: slot for slot, key in enumerate(dict.fromkeys((*_FIRST, *REDUCERS)))}
# In letters of ordinary width. This much fits across a phone, and along the side of a low chart.
_LINE_LENGTH = 30
_Y_TITLE_LENGTH = 28


class Look(NamedTuple):
    colour: str
    marker: str
    dash: str = "solid"


def looks(reducers: Sequence[str]) -> list[Look]:
    """Give each reducer its own look. A look changes only if an earlier curve of the figure is too similar."""
    keys = [key_of(text) for text in reducers]
    chosen: list[Look] = []
    for position, key in enumerate(keys):
        colours, markers = [look.colour for look in chosen], [look.marker for look in chosen]
        slot = _SLOTS.get(key, position)
        colour, marker = COLOURS[slot % len(COLOURS)], MARKERS[slot % len(MARKERS)]
        is_copy = key in _SLOTS and key in keys[:position]
        if is_copy or key not in _SLOTS:
            colour = _first_free(COLOURS[1:] if is_copy else COLOURS, colours, otherwise=colour)
        if marker in markers:
            marker = _first_free(MARKERS, markers, otherwise=marker)
        chosen.append(Look(colour, marker, "dot" if is_copy else "dash" if colour in colours else "solid"))
    return chosen


def _first_free(options: Sequence[str], taken: Sequence[str], otherwise: str) -> str:
    return next((option for option in options if option not in taken), otherwise)


def wrap(text: str, length: int = _LINE_LENGTH) -> list[str]:
    """Break a text into lines about as wide as ``length`` ordinary letters. Capitals and ideographs count more."""
    width = sum(map(_letter_width, text))
    if width <= length:
        return [text]
    return textwrap.wrap(text, int(length * len(text) / width), break_on_hyphens=False)


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%" or unicodedata.east_asian_width(letter) in "WF":
        return 1.9
    return 1.3 if letter.isupper() else 0.6 if letter in " iljt.,:()" else 1.1


def wrapped(text: str, length: int = _LINE_LENGTH) -> str:
    """Escape a text and break it into lines, since Plotly would cut it off at the edge of the chart."""
    return "<br>".join(map(literal, wrap(text, length)))


def literal(text: object) -> str:
    """Escape a text, since Plotly reads HTML, TeX and %{...} templates."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def figure(traces: Sequence[Any], x_title: str, y_title: str, height: int = 380, **layout: Any) -> go.Figure:
    axis = {
        "automargin": True,
        "zeroline": False,
        "tickfont": {"size": 14},
        "gridcolor": translucent(NEUTRAL, 0.2),
    }
    result = go.Figure(
        list(traces),
        {
            "template": "none",
            "height": height,
            "font": {"size": 15},
            "margin": {"l": 72, "r": 10, "t": 40, "b": 10},
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "font": {"size": 15}},
            "xaxis": {**axis, "title": {"text": wrapped(x_title), "font": {"size": 15}}},
            "yaxis": {**axis, "title": {"text": wrapped(y_title, _Y_TITLE_LENGTH), "font": {"size": 15}}},
        },
    )
    return result.update_layout(**layout) if layout else result


def marker_size(n_points: int) -> int:
    return 10 if n_points <= 24 else 7


def curve(x: Sequence[Any], y: Array, name: str, look: Look, **more: Any) -> dict[str, Any]:
    return {
        "type": "scatter",
        "x": list(x),
        "y": np.asarray(y).tolist(),
        "name": wrapped(name),
        "mode": "lines+markers",
        "line": {"color": look.colour, "width": 3, "dash": look.dash},
        "marker": {"symbol": look.marker, "size": marker_size(len(x))},
        "hovertemplate": "%{y:.4f}",
        **more,
    }
