"""What every page has around it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import streamlit as st

from dr_core.dashboard import PAGES
from dr_core.dashboard.markdown import message_markdown
from dr_core.dashboard.session.address import current_history
from dr_core.dashboard.session.background import left_work_shown
from dr_core.dashboard.streamlit_internals import Container
from dr_core.dashboard.widgets.basics import page_top
from dr_core.dashboard.widgets.uploads import renew_budget
from dr_core.errors import DrCoreError


@cache
def _spare_the_libraries_from_collection() -> None:
    """A full collection would spend 0.1 s on the libraries. Nothing in them is ever garbage."""
    gc.collect()
    gc.freeze()


@contextmanager
def page(title: str) -> Iterator[None]:
    history = current_history()
    history.enter(title)
    renew_budget()
    _spare_the_libraries_from_collection()
    queries = history.queries()
    links = page_top(title, queries)
    with left_work_shown(title):
        with errors_shown():
            yield
        history.rejoin_carried_runs()
    history.leave()
    for label, query in history.queries().items():
        if query != queries[label]:  # the page has changed what its links must carry
            links[label].page_link(PAGES[label], label=label, query_params=query)


@contextmanager
def errors_shown() -> Iterator[None]:
    """Community Cloud hides the message of an uncaught error, so expected ones are shown here."""
    try:
        yield
    except DrCoreError as error:
        st.error(message_markdown(error))


def folded(label: str) -> Container | None:
    """Draws an expander, and returns it only if it is open, so that closed contents are not computed."""
    section = st.expander(label, key=f"section:{label}", on_change="rerun")
    return section if section.open else None
