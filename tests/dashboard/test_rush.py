"""A link's decision is drawn before the form, and the form cannot contradict it."""

import pytest

from dr_core.dashboard.session import background
from dr_core.dashboard.widgets import compare_form, outline
from tests.pages import open_page, widget

WINE = {"v": "2", "data": "wine", "a": "random_projection", "b": "pca", "measure": "q_nx", "dims": "2:8"}


@pytest.fixture
def drawn(monkeypatch):
    order = []

    def note(module, name):
        draw = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: order.append(name) or draw(*arguments))

    note(compare_form, "ask")
    note(outline, "lecture_test")
    monkeypatch.setattr(background, "_MOMENT", 0)
    return order


def test_a_short_link_gets_its_decision_before_its_form(drawn, monkeypatch):
    monkeypatch.setattr("dr_core.dashboard.session.rush._LONGEST_HOLD", 60)
    app = open_page(**WINE, seed="71")
    assert drawn[:2] == ["lecture_test", "ask"]
    assert app.header[0].value.startswith("PCA scored higher")
    assert "178 rows" in app.main.caption[0].value


def test_the_decision_follows_a_test_that_is_changed_as_the_run_ends():
    app = open_page(**WINE)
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
