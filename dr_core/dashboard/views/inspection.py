"""The Inspect page: both embeddings at one dimension, to show why the curves differ."""

from collections.abc import Iterator, Sequence

import numpy as np
import streamlit as st

from dr_core.arrays import Array
from dr_core.dashboard.markdown import escape_markdown, message_markdown
from dr_core.dashboard.server.engine import Plan
from dr_core.dashboard.session import address
from dr_core.dashboard.widgets import run_status
from dr_core.dashboard.widgets.basics import chart
from dr_core.dashboard.widgets.explorer import STYLE_SHEET, explore
from dr_core.dashboard.widgets.frame import folded, page
from dr_core.dashboard.widgets.sharing import embedding_downloads, fitted_again, plan_as_scored
from dr_core.report.figures import embeddings as figures
from dr_core.report.figures.embeddings import coranking_figure, r_nx_figure, shepard_figure
from dr_core.report.figures.style import Look, literal, looks
from dr_core.results.curves import Curves
from dr_core.results.diagnostics import MAX_AXES, Diagnostics, EmbeddingDiagnostics, point_differences

# One view is drawn at a time, because each holds thousands of marks and fills a projector.
_VIEWS = ("Embeddings", "Shepard diagrams", "Co-ranking", "R_NX curves")
_TOOLS = ("lasso2d", "select2d", "zoom2d", "pan2d")
_TOOLS_3D = ("tableRotation", "zoom3d", "pan3d", "resetCameraDefault3d")
# Hover text is most of what is sent for a point, so a large cloud has only the ID and the label.
_MAX_POINTS_IN_DETAIL = 5000


def show() -> None:
    with page("Inspect"):
        st.html(STYLE_SHEET)
        heading = st.empty()
        if not (result := run_status.shown_comparison()):
            return
        curves = result.curves
        a, b = curves.reducer_labels
        heading.header(escape_markdown(f"{a} and {b} on {curves.data.name}"), anchor=False)
        controls = st.container(horizontal=True, vertical_alignment="bottom")
        with controls:
            dim = _choose_dimension(curves.dims)
            view = st.pills("View", _VIEWS, required=True, wrap=True, **address.widget("show", _VIEWS[0], _VIEWS))
        plan = plan_as_scored(curves)
        if not (inspection := fitted_again(plan, dim)):
            return
        if view == "Embeddings" and inspection.working_sides:
            reducer_looks = looks(curves.request.reducers)
            with controls:
                colouring, axes = _choose_colouring(inspection, reducer_looks), _choose_axes(dim)
            shown = _draw_plots(inspection, curves.reducer_labels, colouring, axes)
            explore(inspection, shown, reducer_looks)
            if section := folded("Download the embeddings"):
                with section:
                    embedding_downloads(inspection, result)
            about = _about_embeddings(inspection)
        else:
            about = _draw_pairs(view, inspection, curves)
        st.caption(escape_markdown(" ".join([*about, *_about_fitting(plan, curves)])))


def _choose_dimension(dims: Sequence[int]) -> int:
    tied = address.widget("d", dims[0], dims)
    place = dims.index(st.session_state[tied["key"]])

    def step(label: str, sign: str, to: int) -> None:
        is_offered = 0 <= to < len(dims)
        arguments = ("d", dims[to if is_offered else place], dims[0], dims)
        st.button(
            label, icon=sign, key=f"step-{to - place}", disabled=not is_offered, on_click=address.keep, args=arguments
        )

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xxsmall", width="content", key="dimension"):
        dim: int = st.selectbox("Dimension", dims, width=90, **tied)
        step("Previous dimension", ":material/chevron_left:", place - 1)
        step("Next dimension", ":material/chevron_right:", place + 1)
    return dim


def _draw_pairs(view: str, inspection: Diagnostics, curves: Curves) -> list[str]:
    """Draws a view of all pairs of rows, and gives the sentences that explain it."""
    names, reducer_looks = curves.reducer_labels, looks(curves.request.reducers)
    if view == "R_NX curves" and inspection.working_sides:
        chart(r_nx_figure(inspection, names, reducer_looks), "r_nx", "R_NX curves of both reducers")
        about = "The share of the K nearest neighbours that is kept, from 0 for chance to 1 for all."
    elif view == "Co-ranking":
        for number, side in _side_by_side(inspection, names):
            figure = coranking_figure(inspection, side, reducer_looks[number])
            chart(figure, f"coranking {number}", f"Co-ranking matrix of reducer {'AB'[number]}")
        about = (
            "Stronger colour means more pairs than chance would give. A perfect embedding fills the diagonal only. "
            "Below it lie false neighbours; above it, neighbours torn apart."
        )
    else:
        for number, side in _side_by_side(inspection, names):
            figure = shepard_figure(side, reducer_looks[number], inspection.metric)
            chart(figure, f"shepard {number}", f"Shepard diagram of reducer {'AB'[number]}")
        about = "A dot is a pair of rows. The tighter the dots follow the line, the better distances are kept."
    if not inspection.working_sides:
        return []
    return [about, *_sample(inspection.n_paired, inspection, "is used")]


def _about_embeddings(inspection: Diagnostics) -> list[str]:
    sentences = []
    if len(inspection.working_sides) == 2:
        sentences.append("B is rotated and reflected to match A, which changes none of its distances.")
    if inspection.dim == 1:
        sentences.append("The one axis runs across, and the heights are random.")
    elif inspection.dim > 2:
        offered = f", and the first {MAX_AXES} are offered" if inspection.dim > MAX_AXES else ""
        sentences.append(
            f"The {inspection.dim} axes are in order of width{offered}. Neighbours are found in all of them."
        )
    sentences.append(inspection.fallback or f"A row's score is its own part of the measure: {inspection.measure}.")
    if inspection.metric == "cosine":
        sentences.append("Rows are compared by cosine distance, so their direction counts and their length does not.")
    sentences += _sample(len(inspection.rows), inspection, "is shown")
    return sentences + _sample(int(inspection.has_score.sum()), inspection, "is scored")


def _sample(size: int, inspection: Diagnostics, use: str) -> list[str]:
    return [f"A sample of {size:,} of the {inspection.n_rows:,} rows {use}."] if size < inspection.n_rows else []


def _about_fitting(plan: Plan, curves: Curves) -> list[str]:
    if curves.held_out:
        return ["These are the held-out rows, placed by reducers that were fitted without them."]
    if any(choice.entry.supervised for choice in plan.reducers):
        return ["A supervised reducer is fitted here on all labels, so its classes look cleaner than it scores."]
    return []


def _side_by_side(inspection: Diagnostics, names: Sequence[str]) -> Iterator[tuple[int, EmbeddingDiagnostics]]:
    """Gives each side that has an embedding, while its column is the place to draw in."""
    for number, (column, side) in enumerate(zip(st.columns(2), inspection.embeddings, strict=True)):
        with column:
            st.markdown(f"**{'AB'[number]}:** {escape_markdown(names[number])}")
            if isinstance(side, str):
                st.warning(f"There is no embedding at this dimension. {message_markdown(side)}")
            else:
                yield number, side


def _choose_colouring(inspection: Diagnostics, looks: Sequence[Look]) -> Array | figures.Scale:
    """Gives each point's class, or a scale."""
    classes = {"Label": inspection.labels, "Group": inspection.groups}
    options: dict[str, Array | figures.Scale] = {name: of for name, of in classes.items() if of is not None}
    scores = np.concatenate([side.scores for side in inspection.working_sides])
    if len(inspection.working_sides) == 2:
        options["Difference"] = figures.difference_scale(point_differences(inspection), looks)
    for name, side, look in zip("AB", inspection.embeddings, looks, strict=True):
        if not isinstance(side, str):
            options[f"Score under {name}"] = figures.score_scale(side.scores, scores, look)
    names = list(options)
    return options[st.selectbox("Colour by", names, width=160, **address.widget("colour", names[0], names))]


def _choose_axes(dim: int) -> list[int]:
    """Gives the two or three columns of the view to draw."""
    if dim <= 2:
        return [0, 1]
    is_3d = st.toggle("3-D", **address.widget("3d", False))
    free, chosen = list(range(1, min(dim, MAX_AXES) + 1)), []
    with st.popover("Axes"):
        for name, label in list(zip("xyz", ("Across", "Up", "Depth"), strict=True))[: 3 if is_3d else 2]:
            axis = st.selectbox(label, free, format_func="Axis {}".format, **address.widget(name, free[0], free))
            free = [other for other in free if other != axis]
            chosen.append(axis - 1)
    return chosen


def _draw_plots(
    inspection: Diagnostics, names: Sequence[str], colouring: Array | figures.Scale, axes: list[int]
) -> list[Array | None]:
    """Gives the points that each side shows."""
    shown: list[Array | None] = [None, None]
    titles = ["Axis 1", ""] if inspection.dim == 1 else [f"Axis {axis + 1}" for axis in axes]
    hover = _hover_texts(inspection)
    with st.container(key="linked-plots"):
        for number, side in _side_by_side(inspection, names):
            shown[number] = points = side.view[:, axes]
            figure = figures.cloud_figure(points, titles, hover, colouring, number)
            chart(
                figure,
                f"embedding {number}",
                f"Embedding of reducer {'AB'[number]}",
                tools=_TOOLS_3D if len(axes) == 3 else _TOOLS,
            )
    return shown


def _hover_texts(inspection: Diagnostics) -> Array:
    lines = [[f"Row {literal(figures.shortened(name))}" for name in inspection.ids]]
    if inspection.labels is not None:
        lines.append([f"Label: {literal(figures.shortened(label))}" for label in inspection.labels])
    if len(inspection.rows) <= _MAX_POINTS_IN_DETAIL:
        if inspection.snippets:
            lines.append([*map(literal, inspection.snippets)])
        for name, side in zip("AB", inspection.embeddings, strict=True):
            if not isinstance(side, str):
                lines.append([f"{name}: {'no score' if np.isnan(score) else f'{score:.3f}'}" for score in side.scores])
    return np.array(["<br>".join(parts) for parts in zip(*lines, strict=True)], object)
