import threading

import pytest

from dr_core.dashboard.server import work
from dr_core.dashboard.session import background
from dr_core.results.links import page_options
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
    "compare": ("app.py", {"a": "pca", "b": "random_projection"}),
    "rank": ("pages/rank.py", {"reducers": "pca;lsa;random_projection"}),
}


@pytest.mark.parametrize("name", PAGES)
def test_both_pages_go_through_the_same_states(monkeypatch, name):
    path, reducers = PAGES[name]
    link = {"v": "2", "data": "wine", "rows": "40", "measure": "q_nx", "dims": "2,3", "score_rows": "33", **reducers}
    released, sweep_each = threading.Event(), work.sweep_each
    monkeypatch.setattr(work, "sweep_each", lambda *arguments: released.wait(60) and sweep_each(*arguments))
    monkeypatch.setattr("dr_core.dashboard.session.viewer.LIGHT_SECONDS", -1)

    def status_and_address(app):
        buttons = {button.key for button in app.main.button}
        status = "waiting" if "run_link" in buttons else "running" if f"cancel:{name}" in buttons else "finished"
        return status, {key: "".join(value) for key, value in app.query_params.items()}

    assert "recorded run" in open_page(path).main.caption[0].value
    app = open_page(path, **link)
    status, address = status_and_address(app)
    assert status == "waiting"
    assert link.items() <= address.items()
    assert status_and_address(app.button(key="run").click().run()) == ("running", address)
    released.set()
    assert status_and_address(settle(app)) == ("finished", address)
    assert "have changed" not in app.main.caption[0].value


@pytest.mark.parametrize("name", PAGES)
def test_more_options_has_a_control_for_every_declared_option(name):
    path, _ = PAGES[name]
    section = widget(open_page(path).sidebar.expander, "More options")
    controls = [*section.checkbox, *section.number_input, *section.text_input, *section.selectbox]
    assert {control.label for control in controls} == {
        option.label for option in page_options(name == "rank").values()
    } | {"Margin"}


def test_the_decision_follows_a_test_that_is_changed_as_the_run_ends():
    app = open_page(**WINE | {"measure": "q_nx"})
    widget(app.number_input, "To d").set_value(7).run()
    state = app.session_state["viewer"].compare
    with pytest.MonkeyPatch.context() as patch:  # the run ends unseen
        patch.setattr(background.Slot, "collect", lambda _: None)
        patch.setattr(background.Slot, "watch", lambda *_: None)
        app.button(key="run").click().run()
    assert app.session_state["job:compare"].finished.wait(60)
    widget(app.selectbox, "Alpha").set_value(0.001).run()
    assert state.result.curves.dims[-1] == 7
    assert [(metric.label, metric.value) for metric in app.metric][2:] == [
        ("Decision at α = 0.001", "Do not reject H₀")
    ]
