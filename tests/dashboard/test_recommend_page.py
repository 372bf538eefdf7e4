import numpy as np
import pandas as pd
import pytest

import dr_core
from dr_core.dashboard.server import limits, work
from dr_core.dashboard.views import recommend
from dr_core.engine.cost import peak_bytes
from dr_core.writing import to_json
from tests.pages import choose, first_line, open_page, open_saved, settle, widget

PAGE = "pages/recommend.py"
LINK = {"view.data": "wine", "view.rows": "120", "view.for": "search", "view.quality": "0.5", "view.seed": "3"}
COMPARE = "Compare with the runner-up"


@pytest.fixture(scope="module")
def expected():
    return dr_core.recommend(dr_core.load_dataset("wine", rows=120), "search", quality=0.5, seed=3, cache=False)


def viewer(app):
    return app.session_state["viewer"]


def is_stale(app):
    return any("have changed" in caption.value for caption in app.main.caption)


def upload(table):
    app = choose(open_page(PAGE), Data_set="file")
    return app.file_uploader(key="data").upload("mine.csv", table.to_csv(index=False).encode()).run()


def random_table(n_rows):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 12)) * 0.7 ** np.arange(12)).add_prefix("m")


def test_a_link_gives_the_librarys_choice_with_no_fit_in_the_server_and_the_form_can_move_on(expected, monkeypatch):
    def refuse(*arguments):
        raise AssertionError("The server fitted a reducer.")

    for name in ("running._ThisProcess", "recommending.find_or_fit"):
        monkeypatch.setattr(f"dr_core.engine.{name}", refuse)
    races = []
    monkeypatch.setattr(recommend, "admitted_race", lambda *asked: races.append(asked) or limits.admitted_race(*asked))
    app = open_page(PAGE, **LINK).run()
    found = viewer(app).recommended.result
    assert (found.reducer, found.dim, found.bits) == (expected.reducer, expected.dim, expected.bits)
    assert f"{expected.score:.3f}" in first_line(app)
    assert len(races) == 1
    assert not is_stale(app)
    assert viewer(open_page(PAGE, **LINK)).recommended.result is found

    assert is_stale(choose(app, Seed=4))
    assert COMPARE not in [button.label for button in app.button]
    assert app.session_state["history"].published == LINK
    assert not is_stale(settle(app.button(key="run").click().run()))
    assert app.session_state["history"].published == LINK | {"view.seed": "4"}


@pytest.mark.parametrize("is_uploaded", [False, True])
def test_one_click_runs_the_finalists_on_compare(is_uploaded):
    app = upload(random_table(90)) if is_uploaded else open_page(PAGE, **LINK)
    choose(widget(app.radio, "Purpose").set_value("search").run(), Quality=0.5)
    choice = viewer(settle(app.button(key="run").click().run())).recommended.result
    settle(widget(app.button, COMPARE).click().run().switch_page("app.py").run())
    curves = viewer(app).compare.result.curves
    assert curves.request.reducers == (choice.runner_up.heat.reducer, choice.reducer)
    assert curves.request.measures == ("recall" if choice.bits == 32 else f"recall:bits={choice.bits}",)
    assert (curves.data.hash, curves.request.metric) == (choice.data.hash, "cosine")
    assert choice.dim in curves.dims
    assert not is_stale(app)
    assert not app.error


def test_a_saved_recommendation_goes_from_compare_to_its_page_and_fills_the_form(expected):
    app = open_saved(to_json(expected.to_dict()), PAGE)
    assert f"{expected.score:.3f}" in first_line(app)
    assert app.session_state["history"].published == LINK
    assert not is_stale(app)
    assert [button.proto.label for button in app.get("download_button")] == ["Saved result (JSON)"]
    assert is_stale(choose(app, Quality=0.6))


@pytest.mark.parametrize(("n_rows", "message"), [(30, "at least 40 distinct rows"), (60, "needs labels")])
def test_bad_input_is_named_before_any_work(n_rows, message):
    app = widget(upload(random_table(n_rows)).radio, "Purpose").set_value("classify").run()
    assert message in app.error[0].value
    assert app.button(key="run").disabled


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"view.data": "digits", "view.for": "classify"}, "long run"),
        ({"view.data": "file", "view.for": "search"}, "holds no upload"),
        ({"view.data": "20newsgroups", "view.for": "search", "view.rows": "77"}, "This link uses"),
        ({"view.data": "wines", "view.for": "search"}, "wines"),
    ],
)
def test_a_link_that_cannot_start_says_why(query, message):
    app = open_page(PAGE, **query)
    assert message in [*app.info, *app.error][0].value
    assert viewer(app).recommended.key is None


@pytest.mark.parametrize("purpose", ["picture", "classify"])
def test_a_small_host_races_only_what_it_can_fit_on_all_rows_and_names_the_rest(purpose, monkeypatch):
    monkeypatch.setenv("DR_CORE_MEMORY_MB", "700")
    race = limits.admitted_race(dr_core.load_dataset("digits"), purpose, None, 0)
    for each in race.candidates:
        assert peak_bytes(race.test_plan(each.name, each.dims[-1], [race.measure], holds_out=False)) <= 180e6
    assert "too costly here" in race.notes[-1].text


def test_files_that_differ_only_in_their_stored_embeddings_share_no_job():
    anndata = pytest.importorskip("anndata")
    values = random_table(60).to_numpy()

    def key(columns):
        data = dr_core.load_dataset(anndata.AnnData(values, obsm={"X_mine": values[:, columns]}))
        return work.race_job(limits.admitted_race(data, "search", None, 0)).key

    assert key([0, 1]) == key([0, 1]) != key([2, 3])


@pytest.mark.parametrize(("width", "has_pair"), [(2, True), (3, False)])
def test_stored_embeddings_go_to_compare_only_if_they_share_the_chosen_dimension(
    width, has_pair, tmp_path, monkeypatch
):
    anndata = pytest.importorskip("anndata")
    values = random_table(60).to_numpy()
    obsm = {"X_one": values[:, :2], "X_other": values[:, 5 : 5 + width]}
    anndata.AnnData(values, obsm=obsm).write_h5ad(path := tmp_path / "cells.h5ad")
    monkeypatch.setattr("dr_core.engine.purposes.REDUCERS", {})
    app = choose(open_page(PAGE), Data_set="file").file_uploader(key="data").upload(path.name, path.read_bytes()).run()
    settle(widget(app.radio, "Purpose").set_value("cluster").run().button(key="run").click().run())
    assert viewer(app).recommended.result.runner_up
    assert (COMPARE in [button.label for button in app.button]) == has_pair
    if has_pair:
        settle(widget(app.button, COMPARE).click().run().switch_page("app.py").run())
        assert set(viewer(app).compare.result.curves.request.reducers) == {"file:obsm:X_one", "file:obsm:X_other"}
        assert not is_stale(app)
