import io
import json
import re
from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd
import pytest

from dr_core import Dataset, score
from dr_core.dashboard.widgets.explorer import pack, unpack
from dr_core.engine.diagnostics import diagnose
from dr_core.engine.planning import plan_for
from dr_core.engine.sweep import sweep
from dr_core.measures.neighbourhoods import area_under
from dr_core.report.documents import embedding_csv
from tests.pages import choose, open_page, settle, widget
from tests.support import case

WINE = {"v": "2", "data": "wine", "a": "pca", "b": "random_projection", "measure": "q_nx", "dims": "1,2,5"}


def inspect(request=None, **view):
    return open_page("pages/embeddings.py", **WINE | (request or {}), **{f"view.{k}": v for k, v in view.items()})


def figures(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


def html(app):
    return "".join(element.proto.body for element in app.get("html"))


def view_of(app):
    return {name[5:]: "".join(value) for name, value in app.query_params.items() if name.startswith("view.")}


def test_it_shows_the_very_embeddings_that_were_scored(wine):
    plan = plan_for(wine, ["pca", "random_projection"], "auc_r_nx", [2, 5])
    scores = sweep(plan).table()
    for dim in (2, 5):
        embeddings = diagnose(plan, dim).embeddings
        np.testing.assert_allclose([(1 + area_under(side.r_nx)) / 2 for side in embeddings], scores.loc[dim])
    flat = diagnose(plan, 2).embeddings[1]
    assert flat.score == pytest.approx(score(wine.X, flat.view, "auc_r_nx").value)
    assert (np.diff(flat.shepard[:, 2]) >= 0).all()


def test_a_failed_side_gives_its_cause():
    plan = plan_for(case("gauss_40x30"), ["pca", "isomap:n_neighbors=5"], None, [2, 30])
    assert "negative eigenvalues" in diagnose(plan, 30).embeddings[1]


def test_the_page_draws_every_view_at_any_dimension():
    app = inspect()
    assert "heights are random" in app.caption[-1].value
    assert widget(app.button, "Previous dimension").disabled
    assert view_of(settle(widget(app.button, "Next dimension").click().run())) == {"d": "2"}
    settle(choose(app, Dimension=5))
    for view, n_charts in {"Shepard diagrams": 2, "Co-ranking": 2, "R_NX curves": 1, "Embeddings": 2}.items():
        assert len(figures(settle(app.get("button_group")[0].set_value(view).run()))) == n_charts
    assert "rotated and reflected" in app.caption[-1].value


def test_a_link_opens_its_view(wine):
    view = {"d": "5", "3d": "true", "x": "4", "colour": "difference", "open": "8", "wins": "true"}
    app = inspect(lit=pack([1, 2, 60], wine.n_rows), **view)
    a, b, by_class = figures(app)
    assert [a["layout"]["scene"][f"{axis}axis"]["title"]["text"][-1] for axis in "xyz"] == ["4", "1", "2"]
    assert b["data"][0]["marker"]["cmin"] == -b["data"][0]["marker"]["cmax"]
    assert len(by_class["data"][0]["x"]) == 3
    assert "<h3>Row 8</h3>" in html(app)
    assert "Rows where A leads most" in html(app)
    assert any("**3 rows** are selected" in text.value for text in app.markdown)
    assert view.items() <= view_of(app).items()


def test_a_row_is_opened_by_its_id_and_an_unknown_one_is_named():
    app = inspect(d="2")
    app.text_input[0].set_value("999").run()
    assert "No row here has the ID ‘999’" in app.info[0].value
    settle(app.text_input[0].set_value(" 1 ").run())
    assert "<th>alcohol</th><td>14.23</td>" in html(app)
    assert view_of(app)["open"] == "1"


def test_the_open_row_and_the_selection_are_the_same_rows_whichever_are_held_out(wine):
    held_out = diagnose(plan_for(wine, ["pca", "random_projection"], "q_nx", [2], holdout=0.25), 2).data.ids
    number, other = held_out[30], min(set(range(1, 179)) - set(held_out))
    lit = pack([number - 1, other - 1], wine.n_rows)
    for request, count in (({}, "**2 rows**"), ({"holdout": "0.25"}, "**1 row**")):
        app = inspect(request, d="2", open=str(number), lit=lit)
        assert f"<h3>Row {number}</h3>" in html(app)
        assert any(count in text.value for text in app.markdown)
    app = inspect({"holdout": "0.25"}, d="2", open=str(other))
    assert "<h3>" not in html(app)
    assert f"Row number {other} " in app.info[0].value

    # A link of an earlier release gives places among the held-out rows.
    old = inspect({"holdout": "0.25"}, d="2", row="30", selected=pack([30], len(held_out))).session_state["history"]
    assert old.view == {"d": "2", "open": str(number), "lit": pack([number - 1], wine.n_rows)}


def inspect_own(monkeypatch, data, reducers, measure):
    found = diagnose(plan_for(data, reducers, measure, [2]), 2)
    monkeypatch.setattr("dr_core.dashboard.views.inspection.fitted_again", lambda plan, dim: found)
    return inspect(d="2", open="1")


def test_neighbours_of_the_rows_own_group_are_marked(monkeypatch):
    rng, groups = np.random.default_rng(0), np.repeat(range(15), 3)
    X = rng.normal(size=(15, 4))[groups] + rng.normal(size=(45, 4)) / 100
    app = inspect_own(monkeypatch, Dataset(X, groups % 2, group_by=groups), ["pca", "truncate"], "knn_error:k=5")
    cards = html(app).split("Nearest in A")[0].split("<li>")[1:]
    assert ["same group" in card for card in cards] == [True, True, False, False, False]
    assert any("leaves out" in caption.value for caption in app.caption)


def test_a_document_and_its_neighbours_are_shown_as_text(monkeypatch):
    rng = np.random.default_rng(0)
    topics = ["orbit moon rocket star comet planet", "goal puck skate team rink coach"]
    texts = [f"<a href='#'>a</a> {' '.join(rng.choice(topic.split(), 12))}" for topic in topics for _ in range(20)]
    shown = html(inspect_own(monkeypatch, Dataset(texts), ["lsa", "random_projection"], "q_nx:k=5"))
    assert "<a " not in shown
    assert f'tabindex="0">{escape(texts[0])}<' in shown
    rows = [int(row) for row in re.findall(r'data-row="(\d+)"', shown.split("Nearest in A")[0])]
    assert len(rows) == 5
    assert all(row < 20 and escape(texts[row][:40]) in shown for row in rows)


def test_the_file_has_the_training_rows_and_the_held_out_ones_in_the_datas_order():
    X = np.random.default_rng(0).normal(size=(40, 4))
    found = diagnose(plan_for(Dataset(X), ["pca", "truncate"], "q_nx", [2], holdout=0.25), 2)
    table = pd.read_csv(io.StringIO(embedding_csv(found, found.embeddings[1])), index_col="id")
    assert table.index.tolist() == list(range(1, 41))
    assert table.index[table["part"] == "held out"].tolist() == found.data.ids.tolist()
    np.testing.assert_allclose(table[["dim_1", "dim_2"]], X[:, :2], rtol=1e-12)


def test_compare_offers_the_winners_embedding(confirming):
    app = open_page(**WINE | {"dims": "2:4", "measure": "continuity"})
    app.session_state["section:Share and download"] = app.session_state["embeddings wanted"] = True
    app.run()
    for _ in range(2):  # a test's rerun closes the section, so it is opened again after the fits
        settle(app).session_state["section:Share and download"] = app.session_state["embeddings wanted"] = True
        app.run()
    labels = [button.proto.label for button in app.get("download_button")]
    assert labels[-2:] == ["A: PCA, the winner (CSV)", "B: Random projection (CSV)"]


def test_the_other_side_can_be_explored_when_one_fails(monkeypatch):
    def without_a(*arguments):
        found = diagnose(*arguments)
        return replace(found, embeddings=("It did not converge.", found.embeddings[1]))

    monkeypatch.setattr("dr_core.dashboard.server.work.diagnose", without_a)
    app = inspect({"seed": "7"}, open="1")
    assert len(figures(app)) == 1
    assert "It did not converge." in app.warning[0].value
    assert widget(app.selectbox, "Colour by").options == ["Label", "Score under B"]
    assert "Nearest in B" in html(app)
    assert "Nearest in A" not in html(app)


@pytest.mark.parametrize("n_points", [1, 8, 1797, 20_000])
def test_a_selection_survives_the_address(n_points):
    points = np.flatnonzero(np.random.default_rng(n_points).random(n_points) < 0.3)
    np.testing.assert_array_equal(unpack(pack(points, n_points), n_points), points)
    for text in ("nonsense", "é", pack(points, n_points + 8)):
        with pytest.raises(ValueError):
            unpack(text, n_points)
