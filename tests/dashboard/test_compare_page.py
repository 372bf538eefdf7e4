import io
import json
from dataclasses import replace

import numpy as np
import pytest

from dr_core.engine.running import Backend
from dr_core.engine.sweep import sweep
from dr_core.measures.table import COMMON_MEASURES, MEASURES
from dr_core.report.sentences import hypotheses
from tests.pages import choose, list_all, metrics, open_page, settle, widget


def test_it_opens_on_a_finished_comparison():
    app = open_page()
    assert app.header[0].value.startswith("Isomap is better than PCA")
    assert metrics(app)[:3] == ["55", "0.000977", "Reject H₀"]


def test_changing_the_test_recomputes_no_score(monkeypatch):
    app = choose(open_page(), Data_set="wine", Reducer_B="random_projection")
    settle(app.button(key="run").click().run())
    assert "PCA scored higher" in app.header[0].value
    monkeypatch.setattr("dr_core.dashboard.session.background.Slot.start", lambda *_: pytest.fail("a run was started"))
    assert metrics(choose(app, Alternative="less"))[2] == "Reject H₀"
    assert metrics(choose(app, Alpha=0.001, Alternative="two-sided"))[2] == "Do not reject H₀"


def test_only_what_fits_is_offered():
    app = open_page()
    assert "Doc2Vec" not in widget(app.selectbox, "Reducer A").options
    assert any("Doc2Vec reads documents" in text.value for text in app.markdown)
    choose(app, Data_set="scipy_docs")
    assert [widget(app.selectbox, f"Reducer {side}").value for side in "AB"] == ["lsa", "doc2vec"]


def test_bad_settings_are_explained_and_erase_nothing():
    app = choose(open_page(), To_d=6)
    assert "at least 5 dimensions" in app.warning[0].value
    choose(app, To_d=100)
    assert "limit is 64" in app.error[0].value
    assert app.button(key="run").disabled
    assert app.header[0].value.startswith("Isomap is better than PCA")


def test_uploaded_embeddings_outlive_a_change_of_page(wine):
    file = io.BytesIO()
    np.savez(file, wine.X[:, :2], wine.X[:, :3])
    app = choose(open_page(), Data_set="wine", Reducer_B="file")
    app.file_uploader(key="embeddings B").upload("mine.npz", file.getvalue()).run()
    settle(app.button(key="run").click().run())
    app.switch_page("pages/learn.py").run().switch_page("app.py").run()
    assert not app.error
    assert "mine.npz" in app.header[0].value
    assert "have changed" not in app.main.caption[0].value


def test_a_result_keeps_its_own_embeddings_when_others_take_their_name(wine):
    def upload(columns):
        file = io.BytesIO()
        np.savez(file, columns[:, :2], columns[:, :3])
        app.file_uploader(key="embeddings B").set_value([("mine.npz", file.getvalue(), "application/zip")]).run()

    def run():
        state = settle(app.button(key="run").click().run()).session_state["viewer"].compare
        return state.result.curves, state.own_plans

    app = choose(open_page(), Data_set="wine", Reducer_B="file")
    upload(wine.X)
    first, _ = run()
    upload(wine.X[:, 5:])
    assert "have changed" in app.main.caption[0].value
    second, plans = run()
    assert not np.allclose(first.values, second.values)
    for curves in (first, second):
        plan = plans.plan(curves, replace(curves.request, confirm=False))
        np.testing.assert_allclose(sweep(plan, Backend(1)).values, curves.values)


def test_the_hypotheses_follow_the_alternative_and_the_verdict_does_not():
    app = open_page()
    verdict = app.header[0].value
    for alternative in ("greater", "less", "two-sided"):
        null, claim = hypotheses(alternative, "PCA", "Isomap")
        texts = [text.value for text in choose(app, Alternative=alternative).main.markdown]
        assert f"**The lecture's test on these curves**  \n**H₀:** {null}.  \n**H₁:** {claim}." in texts
        assert app.header[0].value == verdict


def test_short_menus_keep_what_is_in_use_and_one_click_lists_all():
    app = open_page(v="2", data="wine", a="pca", b="truncate", measure="q_nx", dims="2:3")
    assert (widget(app.selectbox, "Reducer B").value, widget(app.selectbox, "Quality measure").value) == (
        "truncate",
        "q_nx",
    )
    short = widget(app.selectbox, "Quality measure").options
    assert len(short) == len(COMMON_MEASURES) + 1
    full = widget(list_all(app).selectbox, "Quality measure").options
    assert (len(full), full[:10]) == (len(set(MEASURES) - {"batch_mixing"}), short[:10])  # the data has no groups
    choose(app, Quality_measure="pearson_r", Reducer_A="factor_analysis")
    widget(app.checkbox, "List all reducers and measures").uncheck().run()
    app.switch_page("pages/scores.py").run().switch_page("app.py").run()
    assert widget(app.selectbox, "Quality measure").value == "pearson_r"
    assert widget(app.selectbox, "Reducer A").value == "factor_analysis"


@pytest.mark.parametrize("path", ["app.py", "pages/rank.py"])
def test_the_loss_is_in_the_address(path):
    def scale(app):
        return json.loads(app.get("plotly_chart")[-1].proto.spec)["layout"]["yaxis"].get("type")

    app = open_page(path)
    assert scale(app) is None
    widget(app.toggle, "Loss on a log scale").set_value(True).run()
    assert scale(app) == scale(open_page(path, **app.query_params)) == "log"
