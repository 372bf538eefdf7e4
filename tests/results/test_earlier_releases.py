"""Results that earlier releases saved open whole. The samples were written by those releases, and are never edited."""

import json

import pytest
from scipy import stats

from dr_core import load_result
from dr_core.results.opening import read_any_result
from tests.support import ROOT

SAVED = ROOT / "tests" / "data" / "saved"
CONFIRMED = ["comparison", "ten_splits", "tuned_groups"]
RANKINGS = ["ranking", "confirmed_ranking", "two_data_sets"]
ALL = [*CONFIRMED, *RANKINGS, "extreme_value", "too_few_rows", "own_scores", "test_pair", "test_ranking"]


def sample(name):
    path = SAVED / f"{name}_v1.json"
    return json.loads(path.read_text()), load_result(path)


def reopened(saved):
    return read_any_result(json.dumps(saved).encode(), "sample.json")


def assert_holds(opened, saved, where="the result"):
    if isinstance(saved, dict):
        for name, value in saved.items():
            assert_holds(opened[name], value, f"{where}.{name}")
    elif isinstance(saved, list):
        assert len(opened) == len(saved), where
        for position, value in enumerate(saved):
            assert_holds(opened[position], value, f"{where}[{position}]")
    else:
        assert opened == (pytest.approx(saved, rel=1e-9) if isinstance(saved, float) else saved), where


@pytest.mark.parametrize("name", [name for name in ALL if not name.startswith("test_")])
def test_scores_settings_and_notes_are_kept(name):
    saved, result = sample(name)
    for run in saved.get("curves", [saved]):
        run.pop("is_swamped", None)
        if "sweep_notes" in run:
            run["sweep_notes"] = [{"text": text} for text in run["sweep_notes"]]
    if name == "ranking":
        # The sample holds the χ² approximation. Of the 6⁴ ways to rank four rows, 54 are as extreme.
        saved["test"]["p_value"] = 54 / 6**4
    if name in CONFIRMED:
        del saved["confirmation"]
    assert_holds(result.to_dict(), saved | {"format_version": 2})


@pytest.mark.parametrize("name", CONFIRMED)
def test_a_confirmation_keeps_its_splits_and_error_and_becomes_two_sided(name):
    saved, result = sample(name)
    old, found = saved["confirmation"], result.confirmation
    splits = len(saved["half_scores"][0][0]) // 2
    assert (found.splits, found.margin, found.outcome) == (splits, old["margin"], old["outcome"])
    assert (found.estimate, found.standard_error) == pytest.approx((old["estimate"], old["standard_error"]))
    assert found.interval == pytest.approx(old["interval"])
    t = abs(old["estimate"]) / old["standard_error"]
    assert found.p_value == pytest.approx(2 * stats.t.sf(t, old.get("degrees_of_freedom", splits)))
    assert not result.retest(alpha=1e-6).splits_wanted


def test_a_confirmed_ranking_has_no_margin_and_gains_its_best():
    _, result = sample("confirmed_ranking")
    assert (result.margin, result.best) == (0, ("pca",))
    assert {found.splits for found in result.pairs.values()} == {5}


@pytest.mark.parametrize(("name", "was_asked_for"), [("extreme_value", False), ("too_few_rows", True)])
def test_a_result_without_a_confirmation_waits_for_none(name, was_asked_for):
    _, result = sample(name)
    assert (result.confirmation, result.splits_wanted) == (None, 0)
    assert bool(result.curves.why_unconfirmed) == was_asked_for


def test_the_caution_stays_with_the_note_on_the_extreme_value():
    saved, result = sample("extreme_value")
    extreme, dropped = saved["sweep_notes"]
    assert [note.kind for note in result.curves.notes] == ["extreme value", "data"]
    in_new_rows = reopened(saved | {"sweep_notes": [dropped, f"In the new rows: {extreme}"]})
    assert [note.kind for note in in_new_rows.curves.notes] == ["data", "extreme value"]
    assert not reopened(saved | {"sweep_notes": ["The value of each assay was logged."]}).curves.is_swamped


@pytest.mark.parametrize(
    ("note", "is_by_dimension"),
    [
        ("Read with one column per method and units in ‘d’.", True),
        ("Read with one column per method and units in ‘fold’.", False),
        ("Read in long form: methods in ‘method’, units in ‘data’ and ‘dim’, scores in ‘score’.", True),
        ("Read in long form: methods in ‘method’, units in ‘task’, scores in ‘d’.", False),
    ],
)
def test_own_scores_still_know_whether_their_units_are_dimensions(note, is_by_dimension):
    saved, _ = sample("own_scores")
    assert reopened(saved | {"notes": [note], "reading_notes": [note]}).is_by_dimension == is_by_dimension


@pytest.mark.parametrize("name", ALL)
def test_saving_again_changes_nothing(name, tmp_path):
    _, result = sample(name)
    result.save(tmp_path / "again.json")
    again = load_result(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["format_version"] == 2
    assert (again.to_dict(), again.summary()) == (result.to_dict(), result.summary())
