import threading

import pytest

from dr_core.dashboard.server import work
from dr_core.dashboard.session.page_state import Status
from dr_core.results.settings import comparison_options, ranking_options
from tests.pages import open_page, settle, widget

WINE = {"v": "2", "data": "wine", "a": "random_projection", "b": "pca", "measure": "continuity", "dims": "2:8"}


@pytest.fixture
def no_runs(monkeypatch):
    monkeypatch.setattr("dr_core.dashboard.session.background.Slot.start", lambda *_: pytest.fail("a run was started"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"v": "9"}, "version 9"),
        ({"b": "doc2vec"}, "reads documents"),
        ({"dims": "2:99"}, "limit is 13"),
        ({"data": "pyproject.toml"}, "Unknown data set"),
        ({"holdout": "file:pyproject.toml"}, "cannot carry new rows"),
        ({"holdout": "official"}, "no official test rows"),
        ({"measure": "q_nx:k=3|5"}, "lists candidates"),
    ],
)
def test_a_bad_link_gets_a_message_and_the_example(no_runs, changes, message):
    app = open_page(**WINE | changes)
    assert message in app.error[0].value
    assert app.header[0].value.startswith("Isomap is better than PCA")


def test_a_link_starts_no_heavy_run_and_no_download(no_runs, monkeypatch):
    app = open_page(**WINE | {"data": "digits", "b": "tsne"})
    assert "press Run" in app.info[0].value
    assert widget(app.selectbox, "Reducer B").value == "tsne"
    monkeypatch.setattr("sklearn.datasets.fetch_20newsgroups", lambda **_: pytest.fail("a download was started"))
    for holdout in ("", "official"):
        app = open_page(**WINE | {"data": "20newsgroups", "rows": "77", "holdout": holdout})
        assert app.button[0].label == "Load 20 Newsgroups"


def test_a_links_settings_stay_in_the_address_and_count_as_current():
    app = open_page(**WINE | {"rows": "50", "margin": "0.02", "standardize": "true"})
    assert app.query_params["margin"] in ("0.02", ["0.02"])
    assert "have changed" not in app.main.caption[0].value


PAGES = {
    "compare": ("app.py", {"a": "pca", "b": "random_projection"}, comparison_options),
    "rank": ("pages/rank.py", {"reducers": "pca;lsa;random_projection"}, ranking_options),
}


@pytest.mark.parametrize("name", PAGES)
def test_both_pages_go_through_the_same_states(monkeypatch, name):
    path, reducers, _ = PAGES[name]
    link = {"v": "2", "data": "wine", "rows": "40", "measure": "q_nx", "dims": "2,3", "score_rows": "33", **reducers}
    released, sweep_each = threading.Event(), work.sweep_each
    monkeypatch.setattr(work, "sweep_each", lambda *arguments: released.wait(60) and sweep_each(*arguments))
    monkeypatch.setattr("dr_core.dashboard.session.page_state.LIGHT_SECONDS", -1)

    def status_and_address(app):
        with monkeypatch.context() as patch:
            patch.setattr("streamlit.session_state", dict(app.session_state.items()))
            status = getattr(app.session_state["viewer"], name).status
        return status, {key: "".join(value) for key, value in app.query_params.items()}

    assert status_and_address(open_page(path))[0] is Status.EXAMPLE
    app = open_page(path, **link)
    status, address = status_and_address(app)
    assert status is Status.WAITING
    assert link.items() <= address.items()
    assert status_and_address(app.button(key="run").click().run()) == (Status.RUNNING, address)
    released.set()
    assert status_and_address(settle(app)) == (Status.FINISHED, address)
    assert "have changed" not in app.main.caption[0].value


@pytest.mark.parametrize("name", PAGES)
def test_more_options_has_a_control_for_every_declared_option(name):
    path, _, options = PAGES[name]
    section = widget(open_page(path).sidebar.expander, "More options")
    controls = [*section.checkbox, *section.number_input, *section.text_input, *section.selectbox]
    assert {control.label for control in controls} == {option.label for option in options().values()} | {"Margin"}
