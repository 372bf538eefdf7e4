import dr_core
from dr_core.datasets.dataset import Source
from dr_core.results.links import Settings, read_link
from dr_core.writing import to_json
from tests.pages import choose, open_page, open_saved, settle, widget

RANK = "pages/rank.py"


def query(app):
    """On arrival a script in the browser rewrites the address, which AppTest does not see."""
    return app.session_state["history"].published


def address(app):
    return read_link(query(app), is_ranking=True)


def test_it_opens_on_a_current_example_that_its_address_restores():
    app = open_page(RANK)
    assert app.main.caption[0].value.endswith("recorded run")
    assert open_page(RANK, **query(app)).main.caption[0].value.endswith("recorded run")
    assert "have changed" in choose(app, Seed=3).main.caption[0].value
    assert address(app).options == {}


def test_a_saved_ranking_keeps_its_level_and_fills_the_form():
    data, reducers = dr_core.load_dataset("wine", rows=50), ["pca", "ica", "random_projection"]
    ranking = dr_core.rank(data, reducers, "q_nx", "2:9", alpha=0.001, margin=0.02, seed=2)
    app = open_saved(to_json(ranking.to_dict()), RANK)
    assert "have changed" not in app.main.caption[0].value
    assert address(app) == Settings(
        sources=(Source("wine", {"rows": 50}),),
        reducers=tuple(reducers),
        measures=("q_nx",),
        dims=tuple(range(2, 10)),
        is_ranking=True,
        options={"seed": 2},
        alpha=0.001,
        margin=0.02,
    )


def test_a_ranking_too_large_for_the_host_is_offered_smaller(monkeypatch):
    monkeypatch.setenv("DR_CORE_MEMORY_MB", "500")
    app = open_page(RANK, v="2", data="digits", reducers="pca;isomap;ica", measure="q_nx", dims="2:3")
    assert "MB of memory" in app.error[0].value
    next(button for button in app.button if button.label.startswith("Use ")).click().run()
    settle(app.button(key="run").click().run())
    assert "highest mean score" in app.header[0].value
    assert address(app).sources[0].options["rows"] == widget(app.number_input, "Row limit").value < 1797


def test_one_data_set_shows_scores_by_dimension_and_folds_friedmans_test_away():
    app = open_page(RANK)
    assert any("<th>dimension</th>" in table.proto.body for table in app.get("html"))
    assert not any("p = " in text.value for text in app.markdown)
    app.session_state["section:Friedman's test over the dimensions"] = True
    assert any("Friedman χ²" in text.value for text in app.run().markdown)
