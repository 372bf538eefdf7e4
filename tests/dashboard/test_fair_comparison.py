"""Tuning, held-out rows and the distance, on the pages."""

import threading

import numpy as np
import pandas as pd
import pytest

import dr_core
from dr_core.engine import fitting
from dr_core.results.own_scores import OwnScores
from dr_core.writing import to_json
from tests.pages import choose, open_page, open_saved, settle, widget

WINE = {"v": "2", "data": "wine", "a": "pca", "b": "kernel_pca", "measure": "q_nx", "dims": "2,3"}
RANK = "pages/rank.py"


def address(app):
    return {name: "".join(value) for name, value in app.query_params.items()}


def result_of(app, page="compare"):
    return getattr(app.session_state["viewer"], page).result


def run(app):
    return settle(app.button(key="run").click().run())


def csv_of(wine, rows):
    return pd.DataFrame(wine.X[rows]).add_prefix("x").assign(label=wine.labels[rows]).to_csv(index=False).encode()


def with_new_rows(wine, new_rows):
    app = choose(open_page(), Data_set="file")
    app.file_uploader(key="data").upload("old.csv", csv_of(wine, slice(0, None, 2))).run()
    choose(app, Reducer_B="random_projection", Quality_measure="recall", To_d=3, Held_out_rows="file")
    assert "Upload the new rows" in app.error[0].value
    return app.file_uploader(key="new rows").upload("new.csv", new_rows).run()


def test_a_tuned_run_equals_pythons_and_can_be_inspected():
    app = open_page(**WINE)
    assert "default settings · scored on the fitted rows" in app.main.caption[0].value
    widget(app.checkbox, "Tune both reducers").check().run()
    run(choose(app, Settings_to_try=3, Held_out_rows="share", Share_held_out=0.3, Distance="cosine"))
    expected = dr_core.compare(
        "wine", "pca", "kernel_pca", "q_nx", "2,3", tune=3, holdout=0.3, metric="cosine", confirm=False
    )
    np.testing.assert_array_equal(result_of(app).scores, expected.scores)
    assert {"tune": "3", "holdout": "0.3", "metric": "cosine"}.items() <= address(app).items()
    assert "held-out rows · cosine distance" in app.main.caption[0].value
    app.session_state["section:Tuning"] = True
    assert any("Tuning chose" in text.value for text in app.run().markdown)

    settle(app.switch_page("pages/embeddings.py").run())
    assert len(app.get("plotly_chart")) == 2
    assert "held-out rows" in app.caption[-1].value


def test_the_form_keeps_a_links_candidates():
    app = open_page(**WINE | {"b": "isomap:n_neighbors=8|20"})
    assert "have changed" not in app.main.caption[0].value
    assert address(app)["b"] == "isomap:n_neighbors=8|20"
    box = next(box for box in app.text_input if box.value == "n_neighbors=8|20")
    assert "empty candidate" in box.set_value("n_neighbors=8|").run().error[0].value
    assert app.button(key="run").disabled


def test_the_page_says_when_trials_are_running(monkeypatch):
    fit_at, is_fitting, released = fitting._fit_at, threading.Event(), threading.Event()
    app = open_page(**WINE | {"seed": "4201"})
    monkeypatch.setattr(fitting, "_fit_at", lambda *given: is_fitting.set() or (released.wait(60) and fit_at(*given)))
    widget(app.checkbox, "Tune both reducers").check().run().button(key="run").click().run()
    is_fitting.wait(60)
    app.run()
    released.set()
    assert app.info[0].value.startswith("Tuning")
    assert not app.get("plotly_chart")
    settle(app)


def test_uploaded_new_rows_are_scored_and_confirmed_and_reach_nobody_else(wine, confirming):
    first, second = (run(with_new_rows(wine, csv_of(wine, slice(start, None, 4)))) for start in (1, 3))
    curves = result_of(first).curves
    assert (curves.held_out.n_fitted, curves.held_out.n_scored) == (89, 45)
    assert result_of(second).curves.held_out.n_scored == 44
    assert curves.halves is not None
    assert list(address(first)) == ["private"]

    first.switch_page(RANK).run()
    widget(first.multiselect, "Data sets").set_value(["file"])
    widget(first.multiselect, "Reducers").set_value(["pca", "ica", "random_projection"])
    widget(first.text_input, "Dimensions").set_value("2,3").run()
    run(choose(first, Held_out_rows="file"))
    assert result_of(first, "rank").curves[0].held_out == curves.held_out
    assert "have changed" not in first.main.caption[0].value


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace(b"x3", b"other"), "x3"),
        (lambda text: text.replace(b"class_1", b"unheard"), "classes that no training row has"),
        (None, "also occur among the training rows"),
    ],
)
def test_bad_new_rows_get_their_message_before_any_work(wine, change, message):
    app = with_new_rows(wine, change(csv_of(wine, slice(1, None, 2))) if change else csv_of(wine, slice(None)))
    assert message in app.error[0].value
    assert app.button(key="run").disabled


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"Held_out_rows": "share", "Share_held_out": 0.002}, "each part needs at least"),
        ({"Held_out_rows": "share", "Share_held_out": 1.0}, "between 0 and 1"),
        ({"Held_out_rows": "share", "Reducer_B": "tsne"}, "Or hold no rows out"),
        ({"Distance": "cosine"}, "cannot use the cosine metric"),
    ],
)
def test_bad_options_get_their_message_before_any_work(values, message):
    app = choose(open_page(), **values)
    assert message in app.error[0].value
    assert app.button(key="run").disabled


def test_a_tuned_ranking_follows_its_link():
    link = {"v": "2", "data": "wine", "reducers": "pca;isomap:n_neighbors=8|20;kernel_pca", "measure": "q_nx"}
    link |= {"dims": "2,3", "tune": "2", "holdout": "0.3"}
    app = open_page(RANK, **link)
    assert widget(app.checkbox, "Tune all reducers").value
    assert link.items() <= address(app).items()
    assert "have changed" not in app.main.caption[0].value
    app.session_state["section:Tuning"] = True
    assert any("Tuning chose" in text.value for text in app.run().markdown)


def test_a_saved_test_opens_on_your_scores():
    saved = OwnScores(pd.DataFrame({"old": np.arange(8.0) * 2 + 1, "new": np.arange(8.0)}), False, alpha=0.01)
    app = open_saved(to_json(saved.to_dict()), "pages/scores.py")
    assert app.header[0].value.startswith("new is better than old")
    assert app.metric[2].label == "Decision at α = 0.01"
    assert "isomap" in widget(app.button, "Close it").click().run().header[0].value.lower()
