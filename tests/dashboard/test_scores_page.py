"""The page for scores computed elsewhere."""

from streamlit.testing.v1 import AppTest

from tests.support import CASES, ROOT


def pasted(name):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=60).run().switch_page("pages/scores.py").run()
    return app.text_area[0].set_value((CASES / "scores" / name).read_text(encoding="utf-8")).run()


def control(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def shown(app):
    return " ".join(element.value for element in (*app.header, *app.subheader, *app.markdown))


def test_a_question_is_answered_by_the_control_that_it_names():
    app = pasted("long_repeated_runs.csv")
    assert "is the score? Name it (“Score column”)" in app.error[0].value
    control(app.selectbox, "Score column").select("accuracy").run()
    assert not app.error
    assert "umap ranks first" in shown(app)
    assert "Repeated runs are averaged" in shown(app)


def test_a_summary_stays_out_until_it_is_kept():
    app = pasted("leaderboard_average.csv")
    control(app.multiselect, "Methods").set_value(["first", "second"]).run()
    assert "‘Avg’ (the mean)" in shown(app)
    assert "With 4 differing pairs, the test cannot reject" in shown(app)
    control(app.multiselect, "Keep").select("Avg").run()
    assert shown(app).startswith("second is better than first")
