"""A page's view in its address, so that a reload, Back, Forward and a copied link show what was on screen.

A widget keeps its value there by taking ``widget``'s keywords in place of its own default and key:

    dim = st.selectbox("Dimension", dims, **address.widget("d", dims[0], dims))
    alpha = st.number_input("Alpha", 0.001, 0.5, **address.widget("alpha", 0.05, between=(0.001, 0.5)))

``read`` and ``keep`` do the same for any other value, and ``go_to`` opens another page on a view. Each page has its own
names. They are written as ``view.d=5``, so they never collide with the request's.

The address is read when a session starts and on Back and Forward. At any other time the session's own state is used,
because a click can carry a query that is out of date. A change adds a history entry, and arriving corrects its own.
"""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NoReturn
from urllib.parse import urlencode

import streamlit as st

from dr_core.choices import format_value
from dr_core.dashboard import PAGES
from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.session.background import Form
from dr_core.dashboard.session.viewer import Viewer, viewer_of_session
from dr_core.dashboard.streamlit_internals import is_back_or_forward, is_fragment_run

# The request that a page shows has plain names. One that it only carries along has a prefix, as in compare.data.
_SHOWN = {"Compare": "compare", "Inspect": "compare", "Learn": "compare", "Rank": "rank"}
_VIEW = "view"
_PARTS = ("compare", "rank", _VIEW)
# Streamlit can only add an entry. This rewrites the current one, unless the browser has moved on from it.
# Inside a frame, as on Community Cloud, the address bar belongs to the host page, which is told as Streamlit tells it.
_REWRITE = """<script>{
const query = new URLSearchParams(location.search), old = new URLSearchParams(%s), wanted = new URLSearchParams(%s);
const names = [...query.keys()].filter(name => !/^embed(_options)?$/i.test(name));
if (new Set(names).size === [...old].length && names.every(name => old.get(name) === query.getAll(name).pop())) {
  names.forEach(name => query.delete(name));
  history.replaceState(history.state, "", `${location.pathname}?${new URLSearchParams([...query, ...wanted])}`);
  window.parent.postMessage({ stCommVersion: 1, type: "SET_QUERY_PARAM", queryParams: location.search }, "*");
}
}</script>"""


def read(name: str, default: Any, among: Collection[Any] | None = None, between: tuple[Any, Any] | None = None) -> Any:
    """The view's value, which is one of ``among``, or else has the default's type: bool, int, float or str.

    A value that is not allowed gives the default. If it came from a link, the viewer is told so.
    """
    is_from_link = was_in_link(name)
    if (text := current_history().view.get(name)) is None:
        return default
    try:
        return _parse(text, default, among, between)
    except ValueError:
        if is_from_link:
            st.toast(escape_markdown(f'The link\'s {name}, "{text[:40]}", is not offered here, so it is left out.'))
        return default


def was_in_link(name: str) -> bool:
    """Whether the browser has just arrived with this name in the view. It is true once for each arrival."""
    unread = current_history().unread
    is_unread = name in unread
    unread.discard(name)
    return is_unread


def keep(name: str, value: Any, default: Any = None, among: Collection[Any] | None = None) -> None:
    """Puts a value in the address, or takes it out if it is the default. Give ``among`` if ``read`` is given it."""
    history = current_history()
    if value is None or value == default:
        history.view.pop(name, None)
    else:
        history.view[name] = format_value(value) if among is None else _option_name(value)
    if is_fragment_run():  # otherwise the page's frame does it
        history.publish()


def widget(
    name: str, default: Any, among: Collection[Any] | None = None, between: tuple[Any, Any] | None = None
) -> dict[str, Any]:
    """The keywords that tie a widget with one value to the view. The arguments are those of ``read``."""
    key, value = f"view:{current_history().page}:{name}", read(name, default, among, between)
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: keep(name, st.session_state[key], default, among)}


def fresh_form(name: str) -> Form:
    """Keys that start afresh on Back and Forward, for widgets whose defaults come from ``read``."""
    return Form(f"{name}-{current_history().n_visits}")


def go_to(page: str, **view: Any) -> NoReturn:
    """Opens the page with this title, with these values set in its view. Call it from a page, not from a callback."""
    history = current_history()
    history.prepare_switch(page, {name: format_value(value) for name, value in view.items()})
    # Streamlit adds a history entry if the query changes before the page does, so the new page changes it.
    st.switch_page(PAGES[page], query_params=history.published)


def _option_name(option: Any) -> str:
    """An option as it reads in an address: "The test unfolded" is the-test-unfolded."""
    return re.sub(r"[^\w.-]+", "-", str(option).lower())


def _parse(text: str, default: Any, among: Collection[Any] | None, between: tuple[Any, Any] | None) -> Any:
    if isinstance(among, range):
        return among[among.index(int(text))]
    if among is not None or isinstance(default, bool):
        options = [False, True] if among is None else list(among)
        return options[[_option_name(option) for option in options].index(_option_name(text))]
    value = text if default is None else type(default)(text)
    if between and not between[0] <= value <= between[1]:
        raise ValueError(text)
    return value


class History:
    """One viewer's place in the browser's history, with the view that they last had on each page."""

    def __init__(self, viewer: Viewer) -> None:
        self.page = ""
        self.n_visits = 0  # how often the address has been read
        self.unread: set[str] = set()  # the names of a link's view that no page has checked yet
        self.published: dict[str, str] = {}  # what the address bar holds
        self._viewer = viewer
        self._views: dict[str, dict[str, str]] = {page: {} for page in PAGES}
        self._arrival: dict[str, str] | None = None  # the query that the current entry had, until one is added
        self._is_settled = self._is_switching = False
        self._inspected: object = None

    @property
    def view(self) -> dict[str, str]:
        return self._views.setdefault(self.page, {})

    def enter(self, page: str) -> None:
        """Starts a run of a page, and takes from the address what is new in it."""
        query = st.query_params.to_dict()
        is_visit = not self.page or is_back_or_forward()
        is_new_page, self.page = page != self.page, page
        if is_visit:
            self.n_visits += 1
            for state in self._viewer.states:
                state.arrive(_own_part(query) if _SHOWN.get(page) == state.name else _part(query, state.name))
        if is_visit or (is_new_page and not self._is_switching):
            self._views[page] = _part(query, _VIEW)
            self.unread = set(self.view) if is_visit else set()
        if is_visit or is_new_page:
            self._arrival, self._is_settled, self._is_switching = query, False, False

    def rejoin_carried_runs(self) -> None:
        """Takes up a run that the address carries along, once, when the browser has arrived."""
        if not self._is_settled:
            for state in self._viewer.states:
                state.rejoin()

    def leave(self) -> None:
        """Ends a run of a page that was drawn to its end."""
        self._forget_stale_inspection()
        if not self._is_settled:
            self.published, self._is_settled = self.query_for(self.page), True
        self.publish()
        if self._arrival is not None and self._arrival != self.published:
            queries = (json.dumps(urlencode(query)) for query in (self._arrival, self.published))
            st.html(_REWRITE % tuple(queries), unsafe_allow_javascript=True)

    def publish(self) -> None:
        """Adds a history entry if what is on screen has changed."""
        for state in self._viewer.states:
            state.remember()
        query = self.query_for(self.page)
        if self._arrival is not None and query == self.published:
            return
        self.published, self._arrival = query, None
        if st.query_params.to_dict() != query:
            st.query_params.from_dict(query)

    def query_for(self, page: str) -> dict[str, str]:
        """The query that opens a page on the viewer's requests, and on the view that they last had there."""
        return self.queries()[page]

    def queries(self) -> dict[str, dict[str, str]]:
        """The query for every page."""
        addresses = {state.name: state.address for state in self._viewer.states}
        moved = [state.name for state in self._viewer.states if addresses[state.name] != state.first_address]
        queries = {}
        for page, view in self._views.items():
            shown = _SHOWN.get(page, "")
            queries[page] = addresses.get(shown, {}) | _prefixed(view, _VIEW)
            for name in moved:
                if name != shown:
                    queries[page] |= _prefixed(addresses[name], name)
        return queries

    def prepare_switch(self, page: str, view: Mapping[str, str]) -> None:
        self._views[page] |= view
        self._is_switching = True

    def _forget_stale_inspection(self) -> None:
        """A dimension or a row that was chosen in one comparison means nothing in the next."""
        state = self._viewer.compare
        settings, curves = state.settings, state.result.curves
        # Another share of the data leaves each row its number, but new rows from elsewhere have numbers of their own.
        holdout = settings.options.get("holdout")
        new_rows = holdout if isinstance(holdout, str) else "", curves.held_out.hash if curves.held_out else ""
        inspected = settings.sources, settings.reducers, settings.dims, curves.data.hash, new_rows
        if inspected != self._inspected and self.page != "Inspect":
            self._views["Inspect"] = {}
        self._inspected = inspected


def current_history() -> History:
    if "history" not in st.session_state:
        st.session_state["history"] = History(viewer_of_session())
    history: History = st.session_state["history"]
    return history


def _own_part(query: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in query.items() if not name.startswith(tuple(f"{part}." for part in _PARTS))}


def _part(query: Mapping[str, str], part: str) -> dict[str, str]:
    return {name.removeprefix(f"{part}."): value for name, value in query.items() if name.startswith(f"{part}.")}


def _prefixed(query: Mapping[str, str], part: str) -> dict[str, str]:
    return {f"{part}.{name}": value for name, value in query.items()}
