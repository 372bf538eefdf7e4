"""What a result says about its settings, its rows and its tuning."""

import json
from dataclasses import replace

import pytest

import dr_core
from dr_core.examples.recordings import recorded
from dr_core.report import conditions
from dr_core.report.code import command_line
from dr_core.report.conditions import trials_table
from dr_core.report.documents import html_report, latex_table
from dr_core.report.figures.teaching import overfitting_figure
from dr_core.report.lessons import second_act_answer
from dr_core.report.outline import summary
from dr_core.results.comparison import Comparison
from dr_core.results.opening import read_any_result
from dr_core.results.ranking import Ranking
from tests.made_up_results import build_curves, with_holdout, with_tuning

A_LEADS = [[0.7] * 6, [0.51] * 6]
B_LEADS = [[0.75] * 6, [0.76] * 6]


@pytest.fixture(scope="module")
def tuned():
    sides, measures = ("pca", "kernel_pca:gamma=3|0.02"), ["logistic_cv", "continuity"]
    return dr_core.compare("wine", *sides, measures, [2, 3], holdout=0.3, cache=False, confirm=False)


def phrases(curves, **changes):
    return conditions.compared_line([replace(curves, request=replace(curves.request, **changes))]).split(" · ")


def test_the_line_under_the_verdict_gives_the_settings_and_the_scored_rows():
    plain, fitted = build_curves(B_LEADS), "scored on the fitted rows"
    assert phrases(plain) == ["Wine, 178 rows, 13 features", "d = 2, 3, …, 7", "default settings", fitted]
    assert phrases(plain, reducers=("pca", "isomap:n_neighbors=33"))[2] == "settings as given"
    assert phrases(plain, metric="cosine")[-1] == "cosine distance"
    assert phrases(with_tuning(with_holdout(plain), A_LEADS))[2:] == ["tuned settings", "scored on 44 held-out rows"]
    assert phrases(with_tuning(plain, A_LEADS, [1]))[2] == "settings tuned for Isomap only"
    assert phrases(with_tuning(plain, B_LEADS, []))[2] == "default settings"


def test_the_line_under_the_verdict_names_the_label_only_if_a_measure_reads_it():
    plain = build_curves(B_LEADS)
    facts = {"label": "cultivar", "n_classes": 3, "is_standardized": True, "n_groups": 12, "group_by": "farm"}
    curves = replace(plain, data=replace(plain.data, **facts))
    assert phrases(curves)[0] == "Wine, 178 rows, 13 features, standardised, 12 groups of farm kept whole"
    for measure in ("logistic_cv", "mean:of=trustworthiness+knn_error"):
        assert "standardised, 3 classes of cultivar, 12 groups" in phrases(curves, measures=(measure,))[0]


def test_a_change_of_order_is_in_the_default_summary():
    comparison = Comparison(with_tuning(build_curves(B_LEADS), A_LEADS))
    ranking = Ranking((with_tuning(build_curves([*B_LEADS, [0.1] * 6]), [*A_LEADS, [0.1] * 6]),))
    for result in (comparison, ranking):
        for text in (result.summary(), result.methods()):
            assert "Tuning changes the order: PCA has the highest mean score untuned, and Isomap once tuned." in text


@pytest.mark.parametrize(
    ("scores", "standing"),
    [
        (B_LEADS, "Isomap scored higher at 6 of 6 dimensions, by 1.0 points"),
        (B_LEADS[::-1], "PCA scored higher at 6 of 6 dimensions, by 1.0 points"),
        ([[0.5] * 6, [0.54, 0.48] * 3], "Isomap scored higher at 3 of 6 dimensions, by 1.0 points"),
    ],
)
def test_the_second_act_names_whichever_scored_higher(scores, standing):
    result = Comparison(with_tuning(with_holdout(build_curves(scores), "official"), A_LEADS))
    assert second_act_answer(result) == (
        f"Tuned on the training set and scored on the 44 official test posts, {standing} on average; "
        "untuned, PCA leads by 19.0 points."
    )


def test_equal_candidates_are_a_false_alarm_whatever_each_side_chose():
    curves = with_tuning(build_curves(B_LEADS, reducers=["isomap", "isomap"]), A_LEADS)
    curves = replace(curves, tuning=replace(curves.tuning, chosen=("isomap", "isomap:k=1")))
    text = Comparison(curves).summary()
    assert "is a false alarm" in text
    assert "changes the order" not in text


def test_every_view_gives_the_settings_that_were_scored(tuned):
    assert tuned.chosen == ("pca", "kernel_pca:gamma=0.02")
    for text in (tuned.summary(details=True), tuned.methods(), tuned._repr_html_(), html_report(tuned)):
        assert "Tuning chose gamma=0.02 for Kernel PCA (2 settings tried)." in text
        assert f"{tuned.curves.held_out.n_scored} held-out rows" in text
    for text in (tuned.summary(), latex_table(tuned)):
        assert "Kernel PCA (gamma=0.02)" in text
    assert "gamma=3" not in tuned.summary()
    assert "gamma = 0.02" in tuned.methods()
    assert trials_table(tuned)["Outcome"].tolist() == ["", "chosen"]
    assert "0.9 in Cross-validated accuracy: PCA first reaches it at d = 2" in summary(tuned, quality=0.9)


def test_only_a_curve_that_tuning_changed_is_drawn_behind(tuned):
    (faint,) = [trace for trace in dr_core.plot(tuned).data if trace.opacity]
    given = dr_core.compare("wine", "pca", "kernel_pca:gamma=3", "logistic_cv", [2, 3], holdout=0.3, confirm=False)
    assert (faint.name.replace("<br>", " "), list(faint.y)) == (
        "Kernel PCA (gamma=3.0), untuned",
        given.scores.iloc[:, 1].tolist(),
    )


def test_another_measure_keeps_the_one_that_chose(tuned):
    other = replace(tuned, curves=tuned.curves.with_primary_measure(1))
    other = read_any_result(json.dumps(other.to_dict()).encode(), "other.json")
    assert "judged by Cross-validated accuracy" in other.summary(details=True)
    assert command_line(other) == command_line(tuned)
    assert len(dr_core.plot(other).data) == 2


TRIAL = {"reducer_index": 0, "settings": "pca", "score": None, "seconds": 1, "cause": ""}


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("tuning", None, "lacks the tuning"),
        ("held_out", None, "lacks the held_out"),
        ("held_out", {"n_scored": 100}, "held_out counts more rows"),
        ("held_out", {"n_fitted": 0}, ">= 1.*held_out.n_fitted"),
        ("tuning", {"chosen": ["pca", "lle"]}, "among the trials"),
        ("tuning", {"dims": [99]}, "among those of the request"),
        ("tuning", {"n_held_out": 500}, "tuning counts more rows"),
        ("tuning", {"untuned": [[2] * 6] * 2}, "from 0 to 1"),
        ("tuning", {"measure_index": 1}, "measure_index"),
        ("tuning", {"trials": [{"reducer_index": 2}]}, "missing.*trials"),
        ("tuning", {"trials": [TRIAL | {"reducer_index": 2}]}, "among the trials"),
        ("tuning", {"trials": [TRIAL | {"score": 7}]}, "from 0 to 1"),
        ("request", {"tune": None}, "did not ask for"),
        ("request", {"holdout": 7}, "share between"),
        ("request", {"metric": "taxi"}, "taxi"),
    ],
)
def test_damaged_tuning_or_held_out_rows_are_refused(field, change, message):
    saved = Comparison(with_tuning(with_holdout(build_curves(B_LEADS)), A_LEADS)).to_dict()
    saved[field] = change and saved[field] | change
    with pytest.raises(dr_core.DrCoreError, match=f"is damaged.*({message})"):
        read_any_result(json.dumps(saved).encode(), "sent.json")


def test_the_legend_of_the_two_accuracies_leaves_out_the_settings():
    names = [trace.name for trace in overfitting_figure(recorded("lecture").curves).data]
    assert names == ["LSA, training", "LSA, held-out", "Doc2Vec, training", "Doc2Vec, held-out"]
