"""Where each reducer scores higher: by class, by group and row by row."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
import streamlit as st

from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.widgets.charts import chart
from dr_core.dashboard.widgets.explorer.cards import card, card_list
from dr_core.report.figures.embeddings import MAX_CLASSES, difference_figure
from dr_core.report.figures.style import Look
from dr_core.results.diagnostics import Diagnostics
from dr_core.results.row_differences import difference_by, most_disagreed

_PARTS: dict[Literal["label", "group"], tuple[str, str]] = {"label": ("class", "classes"), "group": ("group", "groups")}
_SIDES: tuple[Literal["A", "B"], ...] = ("B", "A")


def winners(inspection: Diagnostics, looks: Sequence[Look]) -> None:
    st.caption(f"{escape_markdown(inspection.measure)}, row by row, from 0 to 1. Press a row to open it.")
    lists = "".join(_rows_won(inspection, side) for side in _SIDES)
    st.html(
        f'<div class="{"dr-images" if inspection.data.image_shape else ""}"><div class="dr-lists">{lists}</div></div>'
    )
    tables = {names: table for part, names in _PARTS.items() if (table := difference_by(inspection, part)) is not None}
    for column, ((one, many), table) in zip(st.columns(len(tables) or 1), tables.items(), strict=False):
        with column:
            st.markdown(f"**The mean difference by {one}**")
            shown = _extremes(table)
            chart(difference_figure(shown["difference"], shown["rows"], looks), f"by {one}", f"B minus A by {one}")
            if len(shown) < len(table):
                st.caption(f"Of {len(table):,} {many}, these are the {len(shown) // 2} at each end.")


def _rows_won(inspection: Diagnostics, winner: Literal["A", "B"]) -> str:
    table = most_disagreed(inspection, winner=winner)
    cards = (
        card(inspection.data, row, [f"A {a:.3f}", f"B {b:.3f}"])
        for row, a, b in zip(table["position"], table["A"], table["B"], strict=True)
    )
    return card_list(f"Rows where {winner} leads most" if len(table) else f"{winner} leads on no row", "", cards)


def _extremes(table: pd.DataFrame) -> pd.DataFrame:
    half = MAX_CLASSES // 2
    return table if len(table) <= MAX_CLASSES else pd.concat([table.head(half), table.tail(half)])
