from dataclasses import replace

import pytest
from scipy.stats import wilcoxon

import dr_core
from dr_core.dashboard.views import lecture
from dr_core.examples.recordings import recorded
from dr_core.report.lessons import second_act_answer
from tests.pages import choose, metrics, open_page, settle, widget


def test_the_lecture_page_answers_at_once_and_runs_live(monkeypatch):
    data = dr_core.load_dataset("scipy_docs", rows=120)
    monkeypatch.setattr(lecture, "builtin_dataset", lambda source: data)
    monkeypatch.setattr(lecture, "_SMALL_REQUEST", replace(lecture._SMALL_REQUEST, dims=(4, 8)))
    app = open_page("pages/lecture.py")
    assert app.header[0].value.startswith("LSA scored higher than Doc2Vec at 46 of 46")
    assert any("`lsa:weighting=counts,stop_words=none`" in text.value for text in app.markdown)
    statistic, p_value = wilcoxon(*recorded("lecture").curves.values[0])
    assert metrics(app)[:3] == ["−1,081", "1", "Do not reject H₀"]
    printed = f">Test Statistic: {statistic}\np-value: {p_value}\nReject H_0<"
    assert any(printed in element.proto.body for element in app.get("html"))
    n_recorded = len(app.get("plotly_chart"))
    settle(choose(app, Documents="600 SciPy docstrings (no download)").button(key="run").click().run())
    assert len(app.get("plotly_chart")) == n_recorded + 2
    view = {f"view.{name}": value for name, value in app.session_state["history"].view.items()}
    again = open_page("pages/lecture.py", **view)
    assert widget(again.selectbox, "Documents").value == "600 SciPy docstrings (no download)"
    assert metrics(again) == metrics(app)
    assert any("120 documents at d = 4 to 8" in text.value and "d = 50 to 500" in text.value for text in app.markdown)
    for is_tuned in (True, False):
        settle(widget(app.checkbox, "Tune both reducers").set_value(is_tuned).run())
        assert any("have changed" in caption.value for caption in app.caption) == is_tuned


def test_a_link_to_a_live_run_starts_no_download(monkeypatch):
    monkeypatch.setattr(lecture, "is_heavy_to_load", lambda source: True)
    monkeypatch.setattr(lecture, "builtin_dataset", lambda source: pytest.fail("The posts were loaded."))
    app = open_page("pages/lecture.py", **{"view.run": "20newsgroups-tuned"})
    assert app.button(key="download").label.startswith("Run on 600 posts from 4 newsgroups, tuned")


def test_the_second_act_and_the_live_run_are_tuned(monkeypatch):
    data = dr_core.load_dataset("scipy_docs", rows=120)
    result = dr_core.compare(
        data, "lsa", "doc2vec:epochs=1|2", "logistic_cv", "4,8", holdout=0.25, tune=2, confirm=False
    )
    monkeypatch.setattr(lecture, "builtin_dataset", lambda source: data)
    smaller = replace(lecture._SMALL_TUNED_REQUEST, reducers=result.curves.request.reducers, dims=(4, 8), tune=2)
    monkeypatch.setattr(lecture, "_SMALL_TUNED_REQUEST", smaller)
    app = open_page("pages/lecture.py", **{"view.act": "2"})
    assert app.header[0].value == second_act_answer(recorded("lecture_tuned"))
    choose(app, Documents="600 SciPy docstrings (no download)")
    widget(app.checkbox, "Tune both reducers").check()
    settle(app.button(key="run").click().run())
    assert f"**{second_act_answer(result)}**" in [text.value for text in app.markdown]
    app.session_state["section:Share and download"] = True
    assert len(app.run().get("download_button")) == 7
