import threading
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest

import dr_core
from dr_core.dashboard.server import work
from dr_core.dashboard.session import address
from dr_core.examples.recordings import recorded
from tests.pages import open_page, settle, widget

WINE = {"v": "2", "data": "wine", "rows": "40", "a": "random_projection", "b": "pca", "measure": "q_nx", "dims": "2:4"}


def link_to(app, label):
    link = next(link.proto for link in app.get("page_link") if link.proto.label == label)
    return dict(parse_qsl(link.query_string))


def state_of(app):
    return app.session_state["viewer"].compare


def text_of(app):
    return " ".join(element.value for element in [*app.main.caption, *app.info, *app.warning, *app.error])


@pytest.fixture
def held_back(monkeypatch):
    """No sweep ends until the test does."""
    released = threading.Event()
    for name in ("run_confirmation", "sweep_each"):
        sweep = getattr(work, name)
        monkeypatch.setattr(work, name, lambda *arguments, sweep=sweep: released.wait(60) and sweep(*arguments))
    yield released
    released.set()


def go_back_to(app, query, monkeypatch):
    app.query_params = dict(query)
    with monkeypatch.context() as patch:
        patch.setattr(address, "is_back_or_forward", lambda: True)
        return app.run()


@pytest.mark.parametrize(
    ("default", "limits", "accepted", "refused"),
    [
        (False, {}, {"true": True, "false": False}, ["yes", ""]),
        (2, {"among": (2, 4, 8)}, {"8": 8}, ["3", "x"]),
        (None, {"among": range(50)}, {"0": 0, "49": 49}, ["50", "-1", "1.5"]),
        (0.05, {"between": (0.001, 0.5)}, {"0.01": 0.01}, ["nan", "inf", "0", "0,01"]),
        ("A b", {"among": ["A b", "R_NX curves"]}, {"r_nx-curves": "R_NX curves"}, ["r_nx"]),
    ],
)
def test_a_view_value_is_checked(monkeypatch, default, limits, accepted, refused):
    told, history = [], SimpleNamespace(view={}, unread=set())
    monkeypatch.setattr(address, "current_history", lambda: history)
    monkeypatch.setattr("streamlit.toast", told.append)
    for text, value in (accepted | dict.fromkeys(refused, default)).items():
        history.view, history.unread = {"x": text}, {"x"}
        assert address.read("x", default, **limits) == value
        address.keep("x", value, default, limits.get("among"))
        assert history.view == ({} if value == default else {"x": text})
    assert len(told) == len(refused)


def test_links_carry_both_requests_across_every_page():
    app = open_page(**WINE | {"alpha": "0.01"})
    compared = link_to(app, "Compare")
    assert WINE.items() <= compared.items()
    assert link_to(app, "Inspect") == link_to(app, "Learn") == compared
    app = open_page("pages/rank.py", **link_to(app, "Rank"))
    widget(app.selectbox, "Alpha").set_value(0.1).run()
    ranked = link_to(app, "Rank")
    app = open_page("pages/scores.py", **link_to(app, "Your scores"))
    assert link_to(app, "Rank") == ranked
    assert (ranked["alpha"], ranked["compare.alpha"]) == ("0.1", "0.01")
    assert compared.items() <= link_to(app, "Compare").items()


def test_a_query_is_followed_on_back_and_not_when_a_click_carries_an_old_one(monkeypatch):
    app = open_page(**WINE)
    widget(app.selectbox, "Alpha").set_value(0.1).run()
    app.query_params = dict(WINE)
    assert app.run().query_params["alpha"] == "0.1"
    assert widget(go_back_to(app, WINE, monkeypatch).selectbox, "Alpha").value == 0.05
    assert go_back_to(app, {}, monkeypatch).header[0].value.startswith("Isomap is better than PCA")


def test_the_margin_survives_a_run():
    app = open_page(**WINE | {"rows": "80", "dims": "2:6"})
    widget(app.number_input, "Margin").set_value(0.03).run()
    widget(app.number_input, "To d").set_value(5).run()
    app.button(key="run").click().run()
    assert app.query_params["margin"] == "0.03"
    assert (state_of(settle(app)).result.margin, app.query_params["dims"]) == (0.03, "2:5")


def test_work_stays_in_view_on_another_page_and_stops_when_an_example_is_opened(held_back):
    app = open_page()
    widget(app.number_input, "To d").set_value(7).run()
    app.button(key="run").click().run()
    app.switch_page("pages/scores.py").run()
    assert "started on Compare is still going" in text_of(app)
    app.button(key="cancel:compare").click().run()
    assert "job:compare" not in app.session_state

    widget(app.switch_page("app.py").run().number_input, "To d").set_value(20)
    widget(app.number_input, "Splits of the confirmation").set_value(6).run()
    if "job:confirm compare" not in app.session_state:
        app.button(key="start:confirm compare").click().run()
    assert "job:confirm compare" in app.session_state
    app.session_state["section:Open an example or a saved result"] = True
    app.run().session_state["section:Open an example or a saved result"] = True
    next(button for button in app.sidebar.button if "alarm" in button.label).click().run()
    assert state_of(app).result.curves is recorded("false_alarm").curves
    assert "job:confirm compare" not in app.session_state


def test_a_saved_result_says_that_its_data_is_absent(monkeypatch):
    data = dr_core.Dataset(dr_core.load_dataset("wine").X[:30], name="cellar.csv")
    result = dr_core.compare(data, "pca", "random_projection", "q_nx", "2:3", confirm=False)
    app = open_page()
    with monkeypatch.context() as patch:
        patch.setattr("streamlit.session_state", {})
        state_of(app).open(result)
    shown = text_of(app.run())
    assert "is not here" in app.info[0].value
    assert "have changed" not in shown
    assert list(app.query_params) == ["private"]
    assert "the upload is gone" in text_of(open_page("pages/learn.py", **app.query_params))


def test_your_scores_keeps_its_test_and_says_when_pasted_scores_are_gone():
    app = open_page("pages/scores.py")
    widget(app.selectbox, "Alpha").set_value(0.01).run()
    app.text_area[0].set_value("d,old,new\n2,0.1,0.2\n3,0.2,0.4\n4,0.3,0.7").run()
    assert app.query_params == {"view.alpha": "0.01", "view.scores": "private"}
    app = open_page("pages/scores.py", **app.query_params)
    assert widget(app.selectbox, "Alpha").value == 0.01
    assert "a link does not hold" in app.warning[0].value


def test_going_back_says_that_it_stopped_the_run(held_back, monkeypatch):
    app = open_page()
    widget(app.number_input, "To d").set_value(9).run().button(key="run").click().run()
    assert "was stopped" in go_back_to(app, {}, monkeypatch).toast[0].value
    assert "job:compare" not in app.session_state
