"""What lies under Inspect's two plots: the selection, the open row, and where each reducer scores higher."""

import base64
import io
import zlib
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import streamlit as st
from PIL import Image

from dr_core.arrays import Array
from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.session import address
from dr_core.dashboard.widgets.basics import chart
from dr_core.dashboard.widgets.frame import errors_shown
from dr_core.report.figures.embeddings import MARKS, MAX_CLASSES, difference_figure
from dr_core.report.figures.style import Look
from dr_core.results.diagnostics import Diagnostics, Neighbour, Neighbours, difference_by, most_disagreed, neighbours_of
from dr_core.results.rows import RowContent, Rows

_HINT = "Click a point to see its row. Lasso points, or click a class in the legend, to light them up on both sides."
_SCRIPT = Path(__file__).with_name("linking.js").read_text("utf-8")
STYLE_SHEET = Path(__file__).with_name("explorer.css")
_KEY = "plot-link"
# The address names rows by their place in the data's source, so they stay the same when other rows are held out.
_OPEN, _LIT = "open", "lit"
_MAX_LISTED = 30
_TYPED, _NOTICE = "typed row", "typed row: notice"
_MAX_VALUES = 200
_MAX_CHARACTERS = 20_000


@st.fragment
def explore(inspection: Diagnostics, shown: list[Array | None], looks: Sequence[Look]) -> None:
    """A fragment, so that a click or a selection neither builds nor sends the plots again."""
    with errors_shown():
        _upgrade_old_link(inspection)
        row, selected = _open_row(inspection), _selected_points(inspection)
        neighbours = None if row is None else neighbours_of(inspection, row)
        _link_plots(inspection, shown, selected, row, neighbours)
        with st.container(horizontal=True, vertical_alignment="center", key="row-controls"):
            _row_picker(inspection)
            if row is not None:
                st.button("Close the row", on_click=address.keep, args=(_OPEN, None))
            if len(selected):
                st.button("Clear the selection", on_click=address.keep, args=(_LIT, None))
                st.markdown(_about_selection(inspection, selected), width="content")
            elif row is None:
                st.caption(_HINT, width="content")
        with st.container():
            if notice := st.session_state.pop(_NOTICE, None):
                st.info(escape_markdown(notice))
            if row is not None and neighbours:
                _row_panel(inspection, row, neighbours)
        if len(inspection.working_sides) == 2:
            section = st.expander("Where does B score higher?", **address.widget("wins", False))
            if section.open:
                with section:
                    _winners(inspection, looks)


def _upgrade_old_link(inspection: Diagnostics) -> None:
    """Links of earlier releases name rows by their place among those that were scored or shown."""
    if (row := address.read("row", None, range(inspection.n_rows))) is not None:
        _keep_row(inspection, row)
    if len(points := _read_set("selected", len(inspection.rows))):
        _keep_selection(inspection, points)
    for name in ("row", "selected"):
        address.keep(name, None)


def _keep_row(inspection: Diagnostics, row: int) -> None:
    address.keep(_OPEN, int(inspection.data.in_source[row]) + 1)


def _open_row(inspection: Diagnostics) -> int | None:
    if (number := address.read(_OPEN, None, range(1, inspection.data.n_source_rows + 1))) is None:
        return None
    if len(rows := np.flatnonzero(inspection.data.in_source == number - 1)):
        return int(rows[0])
    st.session_state.setdefault(_NOTICE, f"Row number {number:,} was open, but it is not among the rows scored here.")
    return None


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


def pack(points: Array, n_points: int) -> str:
    """A set of points as text for an address: one bit for each point, compressed."""
    bits = np.packbits(np.isin(np.arange(n_points), points))
    return base64.urlsafe_b64encode(zlib.compress(bits.tobytes())).decode().rstrip("=")


def unpack(text: str, n_points: int) -> Array:
    """Raises ValueError if the text is not a set of this many points."""
    n_bytes = -(-n_points // 8)
    try:
        bits = zlib.decompressobj().decompress(base64.urlsafe_b64decode(f"{text}=="), n_bytes + 1)
    except zlib.error as error:
        raise ValueError(text) from error
    if len(bits) != n_bytes:
        raise ValueError(text)
    return np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8))[:n_points])


def _read_set(name: str, size: int) -> Array:
    if text := address.read(name, ""):
        try:
            return unpack(text, size)
        except ValueError:
            st.toast("The link's selection does not fit this data, so it is left out.")
            address.keep(name, None)
    return np.array([], int)


def _selected_points(inspection: Diagnostics) -> Array:
    data = inspection.data
    return np.flatnonzero(np.isin(data.in_source[inspection.rows], _read_set(_LIT, data.n_source_rows)))


def _keep_selection(inspection: Diagnostics, points: Array) -> None:
    data = inspection.data
    address.keep(_LIT, pack(data.in_source[inspection.rows[points]], data.n_source_rows) if len(points) else None)


def _link_plots(
    inspection: Diagnostics, shown: list[Array | None], selected: Array, row: int | None, neighbours: Neighbours | None
) -> None:
    """Lights up the selection and marks the row in the plots, which draw ``shown``. Clicks come back to the address."""

    def on_opened() -> None:
        if opened := st.session_state[_KEY].opened:
            _keep_row(inspection, opened["row"] if "row" in opened else inspection.rows[opened["point"]])

    def on_selected() -> None:
        if chosen := st.session_state[_KEY].selected:
            _keep_selection(inspection, np.array(chosen["selected"], int))

    roles = [
        {} if row is None or not neighbours or points is None else _roles_of(inspection.point_of(row), neighbours, side)
        for side, points in enumerate(shown)
    ]
    data = {
        "selected": selected.tolist(),
        "around": [sorted({point for points in side.values() for point in points}) for side in roles],
        "marks": [{} if points is None else _marks(side, points) for side, points in zip(roles, shown, strict=True)],
    }
    link = st.components.v2.component("plot_link", js=_SCRIPT)
    link(key=_KEY, data=data, on_opened_change=on_opened, on_selected_change=on_selected)


def _roles_of(point: int | None, neighbours: Neighbours, side: int) -> dict[str, list[int]]:
    """The points to mark on one side: the row's own, and its neighbours by their fate."""
    fates = [(near.fates[side], near.point) for near in neighbours.in_data]
    fates += [("false", near.point) for near in neighbours.in_embeddings[side] or () if near.fates == ("false",)]
    roles: dict[str, list[int]] = {}
    for role, marked in [("row", point), *fates]:
        if role and marked is not None:
            roles.setdefault(role, []).append(marked)
    return roles


def _marks(roles: dict[str, list[int]], points: Array) -> dict[str, Any]:
    """The coordinates for each trace of marks. Spokes lead to the neighbours in the data, and None breaks a line."""
    ends = [*roles.get("kept", ()), *roles.get("lost", ())]
    spokes = [place for start in roles.get("row", ()) for end in ends for place in (start, end, None)]
    traces: dict[str, Sequence[int | None]] = {**roles, "spokes": spokes}
    return {
        role: {
            axis: [None if place is None else float(column[place]) for place in places]
            for axis, column in zip("xyz", points.T, strict=False)
        }
        for role, places in traces.items()
    }


def _row_picker(inspection: Diagnostics) -> None:
    """Opens a row by its ID, for those who cannot click on it."""

    def open_typed() -> None:
        if not (typed := st.session_state[_TYPED].strip()):
            return
        ids = inspection.data.ids.map(str)
        rows = np.flatnonzero(ids.str.strip() == typed)
        if not len(rows):
            st.session_state[_NOTICE] = f"No row here has the ID ‘{typed}’. The first row's ID is ‘{ids[0]}’."
            return
        if len(rows) > 1:
            st.session_state[_NOTICE] = f"{len(rows):,} rows have the ID ‘{typed}’. The first is shown."
        st.session_state[_TYPED] = ""
        _keep_row(inspection, int(rows[0]))

    label = "Open a row by its ID"
    st.text_input(label, key=_TYPED, on_change=open_typed, placeholder=label, label_visibility="collapsed", width=190)


def _row_panel(inspection: Diagnostics, row: int, neighbours: Neighbours) -> None:
    content = inspection.data.content(row)
    facts = [
        f"{name}: {value}" for name, value in (("Label", content.label), ("Group", content.group)) if value is not None
    ]
    scores = [
        f"{name} {side.row_scores[row]:.3f}"
        for name, side in zip("AB", inspection.embeddings, strict=True)
        if not isinstance(side, str) and inspection.has_score[row]
    ]
    facts.append(f"Score: {', '.join(scores)}" if scores else "This row is not in the sample that was scored.")
    lists = [_listed(inspection, row, "Nearest in the data", "", neighbours.in_data, ("A ", "B "))]
    for name, found in zip("AB", neighbours.in_embeddings, strict=True):
        if found:
            n_kept = sum(near.fates == ("kept",) for near in found)
            lists.append(_listed(inspection, row, f"Nearest in {name}", f"{n_kept} of {len(found)} kept", found, ("",)))
    st.html(
        f'<div class="dr-row{" dr-images" if inspection.data.image_shape else ""}">'
        f"<div><h3>Row {_escaped(content.id)}</h3><p>{'<br>'.join(map(_escaped, facts))}</p>{_whole_row(content)}</div>"
        f'<div class="dr-lists">{"".join(lists)}</div></div>'
    )
    st.caption(_key_to_marks(inspection, row))


def _listed(
    inspection: Diagnostics, row: int, title: str, remark: str, found: list[Neighbour], sides: tuple[str, ...]
) -> str:
    own_groups, other_groups, cards = inspection.data.groups, inspection.searched.groups, []
    for near in found[:_MAX_LISTED]:
        notes = [f"{side}{_marked(fate)}" for side, fate in zip(sides, near.fates, strict=True) if fate]
        if own_groups is not None and other_groups is not None and other_groups[near.row] == own_groups[row]:
            notes.append("<i>same group</i>")
        cards.append(_card(inspection.searched, near.row, notes, can_open=not inspection.searches_training_rows))
    return _card_list(title, remark, cards)


def _marked(fate: str) -> str:
    return f'<b style="color: {MARKS[fate].colour}" aria-hidden="true">{MARKS[fate].sign}</b> {fate}'


def _key_to_marks(inspection: Diagnostics, row: int) -> str:
    kept, lost, false = (f"{mark.sign} **{fate}**" for fate, mark in MARKS.items())
    sentences = [
        f"A {kept} neighbour is among the {inspection.k} nearest both in the data and in the embedding.",
        f"A {lost} one is so only in the data, and a {false} one only in the embedding.",
    ]
    if inspection.leaves_out_group and inspection.data.groups is not None:
        sentences.append("The score leaves out the neighbours that are marked *same group*, and uses the next nearest.")
    if inspection.k > _MAX_LISTED:
        sentences.append(f"The nearest {_MAX_LISTED} are listed.")
    if inspection.searches_training_rows:
        sentences.append("They are training rows, which the plots do not show.")
    elif inspection.point_of(row) is None:
        sentences.append("This row is not in the sample that the plots show.")
    else:
        sentences.append("In the plots, lines lead from the row to its neighbours in the data.")
    return " ".join(sentences)


_PARTS: dict[Literal["label", "group"], tuple[str, str]] = {"label": ("class", "classes"), "group": ("group", "groups")}
_SIDES: tuple[Literal["A", "B"], ...] = ("B", "A")


def _winners(inspection: Diagnostics, looks: Sequence[Look]) -> None:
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
        _card(inspection.data, row, [f"A {a:.3f}", f"B {b:.3f}"])
        for row, a, b in zip(table["position"], table["A"], table["B"], strict=True)
    )
    return _card_list(f"Rows where {winner} leads most" if len(table) else f"{winner} leads on no row", "", cards)


def _extremes(table: pd.DataFrame) -> pd.DataFrame:
    half = MAX_CLASSES // 2
    return table if len(table) <= MAX_CLASSES else pd.concat([table.head(half), table.tail(half)])


def _escaped(value: object) -> str:
    """Everything that comes from the data goes through here on its way into HTML."""
    return escape(str(value))


def _whole_row(content: RowContent) -> str:
    if content.image is not None:
        return _picture(content)
    if content.values is not None:
        return _values(content.values)
    document = content.text or ""
    body = _escaped(document[:_MAX_CHARACTERS]) if document.strip() else "<i>This document is empty.</i>"
    cut = f"<p>The first {_MAX_CHARACTERS:,} characters are shown.</p>" if len(document) > _MAX_CHARACTERS else ""
    return f'<div class="dr-document" tabindex="0">{body}</div>{cut}'


def _card(rows: Rows, row: int, notes: Iterable[str], can_open: bool = True) -> str:
    """A row in brief, over notes that are already HTML. ``linking.js`` opens the row when its card is pressed."""
    about = f"Row {rows.ids[row]}" + ("" if rows.labels is None else f" · {rows.labels[row]}")
    if rows.image_shape:
        body = _picture(rows.content(row))
    else:
        body = f"<span><b>{_escaped(about)}</b></span>" + (
            f'<span class="dr-snippet">{_escaped(rows.snippet(row))}</span>' if rows.is_text else ""
        )
    body += f'<span class="dr-notes">{"".join(f"<span>{note}</span>" for note in notes)}</span>'
    tag, action = ("button", f'type="button" data-row="{row}"') if can_open else ("div", "")
    return f'<li><{tag} class="dr-card" title="{_escaped(about)}" {action}>{body}</{tag}></li>'


def _card_list(title: str, remark: str, cards: Iterable[str]) -> str:
    return f"<section><h4>{_escaped(title)} <span>{_escaped(remark)}</span></h4><ol>{''.join(cards)}</ol></section>"


def _picture(content: RowContent) -> str:
    ink = np.nan_to_num(np.asarray(content.image, float))
    ink = (ink - ink.min()) / (np.ptp(ink) or 1)
    file = io.BytesIO()
    Image.fromarray((245 - 235 * ink).astype(np.uint8)).save(file, "png")
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<img class="dr-picture" alt="Row {_escaped(content.id)}" src="{source}">'


def _values(values: "pd.Series[float]") -> str:
    lines = "".join(
        f"<tr><th>{_escaped(name)}</th><td>{'missing' if np.isnan(value) else f'{value:.6g}'}</td></tr>"
        for name, value in values.iloc[:_MAX_VALUES].items()
    )
    cut = f"<p>The first {_MAX_VALUES} of {len(values):,} values are shown.</p>" if len(values) > _MAX_VALUES else ""
    return f'<div class="dr-table" tabindex="0"><table>{lines}</table></div>{cut}'
