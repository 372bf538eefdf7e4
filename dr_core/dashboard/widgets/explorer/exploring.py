"""What lies under the two plots: the selection, the open row, where each scores higher, and the downloads."""

from collections.abc import Sequence

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dr_core.arrays import Array
from dr_core.dashboard.session import address
from dr_core.dashboard.widgets.explorer.plots import working_sides
from dr_core.dashboard.widgets.explorer.row_panel import picker_notice, row_panel, row_picker
from dr_core.dashboard.widgets.explorer.selection import link_plots, selected_points
from dr_core.dashboard.widgets.explorer.winners import winners
from dr_core.dashboard.widgets.frame import errors_shown, folded
from dr_core.report.export.embedding_table import embedding_csv
from dr_core.report.figures.style import Look
from dr_core.results.diagnostics import Diagnostics
from dr_core.results.row_neighbours import neighbours_of

_HINT = "Click a point to see its row. Lasso points, or click a class in the legend, to light them up on both sides."


@st.fragment
def explore(inspection: Diagnostics, shown: list[Array | None], looks: Sequence[Look]) -> None:
    """A fragment, so that a click or a selection neither builds nor sends the plots again."""
    with errors_shown():
        row, selected = address.read("row", None, range(inspection.n_rows)), selected_points(inspection)
        neighbours = None if row is None else neighbours_of(inspection, row)
        link_plots(inspection, shown, selected, row, neighbours)
        with st.container(horizontal=True, vertical_alignment="center", key="row-controls"):
            row_picker(inspection)
            if row is not None:
                st.button("Close the row", on_click=address.keep, args=("row", None))
            if len(selected):
                st.button("Clear the selection", on_click=address.keep, args=("selected", None))
                st.markdown(_about_selection(inspection, selected), width="content")
            elif row is None:
                st.caption(_HINT, width="content")
        with st.container():
            picker_notice()
            if neighbours:
                row_panel(inspection, row, neighbours)
        if len(working_sides(inspection)) == 2 and (section := _winners_section()):
            with section:
                winners(inspection, looks)


def _winners_section() -> DeltaGenerator | None:
    section = st.expander("Where does B score higher?", **address.widget("wins", False))
    return section if section.open else None


def _about_selection(inspection: Diagnostics, selected: Array) -> str:
    scored = selected[inspection.has_score[inspection.rows[selected]]]
    means = [
        f"{np.mean(side.scores[scored]):.3f} under {name}"
        for name, side in zip("AB", inspection.embeddings, strict=True)
        if not isinstance(side, str) and len(scored)
    ]
    count = "**1 row** is selected." if len(selected) == 1 else f"**{len(selected):,} rows** are selected."
    whose = "The mean score" if len(scored) == len(selected) else f"The mean score of the {len(scored):,} with a score"
    return f"{count} {whose} is {' and '.join(means)}." if means else count


def downloads(inspection: Diagnostics) -> None:
    if not (section := folded("Download the embeddings")):
        return
    with section:
        with st.container(horizontal=True):
            for name, side in zip("AB", inspection.embeddings, strict=True):
                if not isinstance(side, str):
                    content, file = embedding_csv(inspection.data, side), f"embedding_{name}_{inspection.dim}d.csv"
                    st.download_button(f"Embedding {name} (CSV)", content, file, "text/csv", on_click="ignore")
        st.caption(
            f"Each file has all {inspection.n_rows:,} rows with their coordinates as fitted, not as turned here."
        )
