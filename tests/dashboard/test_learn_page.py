from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dr_core.dashboard.views import learn
from dr_core.dashboard.views.learn import read_scores
from dr_core.errors import DrCoreError
from dr_core.examples import false_alarms
from dr_core.examples.false_alarms import run_trials
from tests.pages import choose, metrics, open_page, settle, widget


def lesson(app, title):
    return settle(app.get("button_group")[0].set_value(title).run())


def open_view(**view):
    return open_page("pages/learn.py", **{f"view.{name}": value for name, value in view.items()})


def open_table(**view):
    return open_view(lesson="the-test-unfolded", **{"from": "a-table-to-edit"}, **view)


def text(app):
    return " ".join(element.value for element in app.markdown)


def test_every_lesson():
    app = open_page("pages/learn.py")
    assert metrics(app)[0] == "55"
    assert "55 - 0 = 55" in lesson(app, "The test unfolded").latex[0].value
    assert "20 - 1 = 19" in app.radio[0].set_value("A table to edit").run().latex[0].value
    lesson(app, "A method against itself")
    assert any("6 pairs" in text.value and "Do not reject" in text.value for text in app.markdown)
    app.slider[0].set_value(1).run()
    assert any("46 pairs" in text.value and "Reject" in text.value for text in app.markdown)
    assert len(lesson(app, "Training and held-out").get("plotly_chart")) == 1


def test_a_link_carries_the_table_and_the_test_and_reset_undoes_both():
    app = open_table(b="0.68 0.78 0.83 0.84 0.92 0.92 0.94", alternative="two-sided", alpha="0.02")
    assert "26.5 - 1.5 = 25" in app.latex[0].value
    assert "statistic = 2.0\n" in app.code[0].value
    assert "p = 0.0469 is not below α = 0.02" in text(app)
    assert "p = 0.0469 is below α = 0.05" in text(choose(app, Alpha=0.05))
    assert app.session_state["viewer"].compare.result.alternative == "greater"
    widget(app.button, "Reset").click().run()
    assert "20 - 1 = 19" in app.latex[0].value
    assert [box.value for box in app.selectbox] == ["greater", 0.05]


def test_a_p_value_just_below_1_is_not_printed_as_1():
    b = " ".join(["0.51", *(f"0.{48 - step}" for step in range(10))])
    assert "p = 0.9995 is not below" in text(open_table(a=" ".join(["0.5"] * 11), b=b))  # 2047 of 2048 ways


def test_the_lesson_says_which_rule_is_which_when_they_disagree():
    app = open_table(a="0.1 0.2 0.3 0.4", b="0.2 0.4 0.6 0.8")
    assert "W = 10 is above the critical value 9.0. Reject H₀." in text(app)
    assert "p = 0.0625 is not below α = 0.05. Do not reject H₀." in text(app)
    assert "normal formula" in app.info[0].value


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("0,94", "decimal comma. Write it with a point: 0.94"),
        (",5", "decimal comma"),
        ("94", "from 0 to 1"),
        ("−0.1", "lies from 0 to 1"),
        ("1e999", "lies from 0 to 1"),
        *[(typed, "not a number") for typed in ("94%", "nan", "0.9_4", "0. 94", "1,000.5")],
    ],
)
def test_a_score_that_cannot_be_taken_as_typed_is_named(typed, message):
    with pytest.raises(DrCoreError, match=f"B in row 2 is ‘{typed}’.*{message}"):
        read_scores(pd.DataFrame([["0.1", "0.2"], ["0.3", typed]]))


def test_empty_cells_are_missing_and_the_table_has_limits():
    scores = read_scores(pd.DataFrame([[" 0", "1 "], ["", ""], [".5", ""]]))
    np.testing.assert_array_equal(scores, [[0, 1], [0.5, np.nan]])
    assert "No row has both" in open_table(a="", b="0.5").error[0].value
    assert "takes 100 rows" in open_table(a="0.5 " * 100).error[0].value


def test_viewers_get_different_trials_and_a_link_repeats_them(monkeypatch):
    monkeypatch.setattr(learn, "_N_TRIALS", 1)
    monkeypatch.setattr(false_alarms, "REQUEST", replace(false_alarms.REQUEST, dims=(2, 3)))
    apps = [settle(open_view(lesson="a-method-against-itself").button(key="run").click().run()) for _ in range(2)]
    first, second = (app.session_state["history"].view["trials"] for app in apps)
    assert first != second
    again = open_view(lesson="a-method-against-itself", trials=first)
    assert again.caption[-1].value == apps[0].caption[-1].value
    assert metrics(again) == metrics(apps[0])


def test_the_live_simulation_shows_the_gap(wine):
    tally = run_trials(wine, range(5), lambda _: None, lambda: False)
    assert np.less(tally.by_test, 0.05).sum() >= 2
    assert not any(tally.by_confirmation)
