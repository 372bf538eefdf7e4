"""The page for scores computed elsewhere."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.support import CASES, ROOT


def pasted(name="", text=""):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=60).run().switch_page("pages/scores.py").run()
    return app.text_area[0].set_value(text or (CASES / "scores" / name).read_text(encoding="utf-8")).run()


def control(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def shown(app):
    return " ".join(element.value for element in (*app.header, *app.subheader, *app.markdown))


def test_a_question_is_answered_by_the_control_that_it_names():
    app = pasted("long_repeated_runs.csv")
    assert "“Score column”" in app.error[0].value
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


@pytest.mark.parametrize(
    ("keys", "last", "name"),
    [("", ",", "line 6"), ("x,", "Snitt,x,", "Snitt / x")],
    ids=["no name", "two keys"],
)
def test_a_row_that_may_be_an_average_can_be_left_out(keys, last, name):
    sides = ["a,x,", "a,y,", "b,x,", "b,y,"] if keys else ["a,", "b,", "c,", "d,"]
    rows = zip([*sides, last], ["0.61,0.72", "0.93,0.95", "0.52,0.64", "0.74,0.89", "0.70,0.80"], strict=True)
    app = pasted(text=f"dataset,{'variant,' if keys else ''}pca,umap\n" + "\n".join(map("".join, rows)))
    assert f"“Leave out: {name}”" in app.error[0].value
    control(app.multiselect, "Leave out").select(name).run()
    assert not app.error
    assert "2 methods · 4 rows" in " ".join(caption.value for caption in app.caption)
