"""The confirmation follows the curves on Compare and on Rank, and gives the verdict that Python gives."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import streamlit as st

import dr_core
from dr_core.dashboard.markdown import escape_markdown
from dr_core.dashboard.server import work
from dr_core.report.outline import outline_of
from dr_core.writing import to_json
from tests.pages import choose, first_line, metrics, new_seed, open_page, open_saved, settle, start_page, widget
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("confirming")
CHECKING = "Checking whether this holds on new data"
PATHS = {"compare": "app.py", "rank": "pages/rank.py"}
REDUCERS = ["random_projection", "pca", "truncate"]
on_both_pages = pytest.mark.parametrize("name", PATHS)


def link(name="compare", **changes):
    reducers = {"a": REDUCERS[0], "b": REDUCERS[1]} if name == "compare" else {"reducers": ";".join(REDUCERS)}
    return {"v": "2", "data": "wine", "measure": "q_nx", "dims": "2,3", "seed": new_seed()} | reducers | changes


def in_python(name, query, **options):
    options |= {"measure": "q_nx", "dims": "2,3", "seed": int(query["seed"])}
    if name == "compare":
        return dr_core.compare("wine", query["a"], query["b"], **options)
    return dr_core.rank("wine", REDUCERS, options.pop("measure"), **options)


def verdict_of(result):
    return escape_markdown(outline_of(result).verdict)


def result_of(app, name="compare"):
    return getattr(app.session_state["viewer"], name).result


def checking(name, query):
    app = start_page(PATHS[name], **query)
    while f"job:{name}" in app.session_state:
        assert app.session_state[f"job:{name}"].finished.wait(60)
        app.run()
    return app


@pytest.fixture
def released(monkeypatch):
    """No confirmation ends until this is set."""
    event, confirm = threading.Event(), work.run_confirmation

    def held_back(plan, result, backend, report, stop):
        while not event.wait(0.01) and not stop():
            pass
        return confirm(plan, result, backend, report, stop)

    monkeypatch.setattr(work, "run_confirmation", held_back)
    yield event
    event.set()


@on_both_pages
def test_the_curves_come_first_and_two_viewers_share_the_verdict(name, released, monkeypatch):
    # AppTest gives every session the same id.
    monkeypatch.setattr("dr_core.dashboard.session.background.session_id", lambda: id(st.session_state["viewer"]))
    query = link(name)
    app, other = checking(name, query), checking(name, query)
    assert CHECKING in first_line(app)
    assert "better" not in first_line(app)
    assert app.get("plotly_chart")
    assert app.session_state[f"job:confirm {name}"] is other.session_state[f"job:confirm {name}"]
    numbers = metrics(app)
    assert len(numbers) == (3 if name == "compare" else 0)

    app.button(key=f"cancel:confirm {name}").click().run()
    assert "no verdict" in first_line(app.run())
    released.set()
    assert first_line(settle(other)) == verdict_of(in_python(name, query))
    assert first_line(settle(app.run())) == first_line(other)
    assert metrics(app) == numbers


def test_a_cancelled_confirmation_waits_for_its_button_or_for_run(released):
    app = checking("compare", link())
    for key in ("start:confirm compare", "run"):
        app.button(key="cancel:confirm compare").click().run()
        assert "job:confirm compare" not in app.run().session_state
        assert CHECKING in first_line(app.button(key=key).click().run())
    released.set()
    assert result_of(settle(app)).confirmation


@on_both_pages
def test_a_confirmation_that_is_too_heavy_for_the_host_keeps_its_button(name, monkeypatch):
    monkeypatch.setattr("dr_core.dashboard.server.limits._UNASKED_SHARE", 1e-6)
    monkeypatch.setenv("DR_CORE_MAX_MINUTES", "5")
    app = open_page(PATHS[name], **link(name))
    assert "no verdict" in first_line(app)
    assert CHECKING not in first_line(app)
    settle(app.button(key=f"start:confirm {name}").click().run())
    assert result_of(app, name).confirmation is not None


def test_another_margin_replays_the_splits_and_fetches_more_if_it_must():
    query = link(margin="0.9")
    app = open_page(**query)
    before = result_of(app)
    assert before.confirmation.outcome == "practically_equal"
    assert result_of(settle(choose(app, Margin=0.8))).curves is before.curves

    margin = round(abs(before.confirmation.estimate), 2)
    after = result_of(settle(choose(app, Margin=margin, Alpha=0.1)))
    assert after.curves.n_splits > before.curves.n_splits
    np.testing.assert_array_equal(after.curves.halves[:, :, : 2 * before.curves.n_splits], before.curves.halves)
    assert first_line(app) == verdict_of(in_python("compare", query, margin=margin, alpha=0.1))


def test_a_number_of_splits_keeps_the_curves_and_confirms_again():
    app = open_page(**link())
    before, splits = result_of(app), widget(app.number_input, "Splits of the confirmation")
    assert (splits.value, splits.placeholder, widget(app.number_input, "Margin").value) == (
        None,
        "As many as needed",
        0.001,
    )
    after = result_of(settle(splits.set_value(7).run()))
    assert "have changed" not in app.main.caption[0].value
    assert "".join(app.query_params["splits"]) == "7"
    assert after.curves.values is before.curves.values
    assert after.confirmation.splits == 7


def test_too_few_rows_give_the_reason_and_no_button():
    app = open_page(**link(rows="40"))
    assert "distinct rows" in first_line(app)
    assert not app.error
    assert not any(button.label.startswith("Check") for button in app.button)


def test_a_saved_result_without_a_verdict_gets_one():
    query = link()
    app = open_saved(to_json(in_python("compare", query, confirm=False).to_dict()))
    assert first_line(app) == verdict_of(in_python("compare", query))


def test_a_saved_result_goes_on_from_where_it_was_interrupted():
    query = link()
    early = in_python("compare", query, margin=0.9)
    margin = round(abs(early.confirmation.estimate), 2)
    stopped = replace(early, margin=margin, curves=replace(early.curves, why_unconfirmed="it was interrupted"))
    app = open_saved(to_json(stopped.to_dict()))
    assert result_of(app).curves.n_splits > early.curves.n_splits
    assert first_line(app) == verdict_of(in_python("compare", query, margin=margin))


@pytest.mark.parametrize("confirm", [False, True])
def test_a_saved_result_whose_data_is_absent_stays_as_it_is(wine, confirm):
    result = dr_core.compare(dr_core.Dataset(wine.X), "random_projection", "pca", "q_nx", "2,3", confirm=confirm)
    app = open_saved(to_json(result.to_dict()))
    assert first_line(app) == verdict_of(result)
    assert "is not here" in app.info[0].value
    assert CHECKING not in first_line(settle(choose(app, Alpha=0.001)))
    assert not app.error


@pytest.mark.parametrize(("name", "file"), [("compare", "comparison_v1.json"), ("rank", "ranking_v1.json")])
def test_a_result_of_the_first_version_keeps_its_splits(name, file):
    path = ROOT / "tests" / "data" / "saved" / file
    app, saved = open_saved(path.read_text(encoding="utf-8"), PATHS[name]), dr_core.load_result(path)
    assert first_line(app) == verdict_of(saved)
    assert result_of(app, name).to_dict() == saved.to_dict()
    assert "have changed" not in app.main.caption[0].value
