from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import FunctionTransformer

import dr_core
from benchmarks import calibration
from dr_core import Dataset, compare, load_dataset
from dr_core.datasets.dataset import subset
from dr_core.engine.confirming import run_confirmation
from dr_core.engine.plan import DatasetCache, SplitKey
from dr_core.engine.planning import plan_for
from dr_core.engine.splits import make_split
from dr_core.reducers.table import REDUCERS
from tests.support import compare_curves, has_note


def rows_of_half(data, seed, half):
    return make_split(plan_for(data, ["random_projection"] * 2, "q_nx:k=1", [1], seed=seed), SplitKey(half)).fitted


def half_of(data, seed, half):
    return subset(data, rows_of_half(data, seed, half))


def test_each_half_is_scaled_on_its_own_rows_only(wine):
    raw = load_dataset("wine", standardize=False)
    for part in (0, 1):
        own = half_of(raw, 0, part).X
        np.testing.assert_allclose(half_of(wine, 0, part).X, (own - own.mean(axis=0)) / own.std(axis=0), atol=1e-9)


def test_fits_see_one_half_and_no_held_out_label(monkeypatch):
    data = Dataset([f"row{row} shared words class{row % 2}" for row in range(80)], np.arange(80) % 2)
    calls = []

    class Spy(FunctionTransformer):
        def fit(self, X, y):
            calls.append((X, y))
            return super().fit(X)

    spy = replace(REDUCERS["lda"], build=lambda n_components, seed: Spy(lambda X: X[:, :1]))
    monkeypatch.setitem(REDUCERS, "lda", spy)
    compare(data, "random_projection", "lda", "logistic_cv", [1], splits=5)
    assert len(calls) == 55
    cache = DatasetCache.of(data)
    for fold, (X, y) in enumerate(calls[:5]):
        is_trained = cache.folds(seed=0) != fold
        np.testing.assert_array_equal(X, cache.features.matrix.toarray()[is_trained])
        np.testing.assert_array_equal(y, data.labels[is_trained])
        assert len(y) == 64
    # A half has its own 40 row words, and the 4 common ones.
    assert {X.shape for X, _ in calls[5:]} == {(32, 44)}
    halves = [rows_of_half(data, 0, half) for half in (0, 1)]
    assert sorted(np.concatenate(halves)) == list(range(80))


@pytest.mark.parametrize("measure", ["logistic_cv", "knn_error", "mean:of=distance_consistency+neighborhood_hit"])
def test_shuffled_labels_score_at_chance_with_discriminant_analysis(measure):
    rng = np.random.default_rng(0)
    data = Dataset(rng.normal(size=(240, 90)), rng.permutation(np.arange(240) % 3))
    result = compare(data, "pca", "lda", measure, [1, 2], splits=5)
    assert result.scores["lda"].max() < 1 / 3 + 0.09
    assert result.curves.halves[0, 1].mean() == pytest.approx(1 / 3, abs=0.05)
    assert compare_curves(data, "pca", "lda", "logistic_train", [2]).scores["lda"].min() > 0.65


def test_a_duplicate_does_not_leak_its_twins_label():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(60, 40)), rng.integers(2, size=60)
    once, thrice = (Dataset(np.tile(values, (copies, 1)), np.tile(labels, copies)) for copies in (1, 3))
    scores = [compare_curves(data, "pca", "lda", "logistic_cv", [1]).scores.loc[1, "lda"] for data in (once, thrice)]
    assert scores[1] == pytest.approx(scores[0], abs=0.05)


def test_the_confirmation_is_calibrated_where_the_lectures_test_is_not(monkeypatch):
    monkeypatch.setitem(REDUCERS, "view", None)  # so that it is removed afterwards
    calibration.register_views()
    verdicts = [calibration.simulate("learn_page", seed) for seed in range(6)]
    assert not any(verdict.names_a_winner for verdict in verdicts)
    assert any(verdict.by_lecture for verdict in verdicts)
    assert calibration.simulate("power_accuracy", 0).by_confirmation == 1


@pytest.mark.parametrize("seed", [5, 7])
def test_two_gaussian_projections_have_no_winner_whatever_the_lectures_test_says(wine, seed):
    result = compare(wine, "random_projection", "nested_random_projection", seed=seed, alternative="two-sided")
    assert result.test.p_value < 0.001
    assert result.confirmation.outcome == "too_little_evidence"


def test_a_clear_win_needs_two_splits_and_is_saved(wine, tmp_path):
    result = compare(wine, "random_projection", "pca", baselines=True, robustness=True)
    found = result.confirmation
    assert (found.outcome, found.n_rows, found.splits, result.curves.n_splits) == ("b_better", 89, 2, 2)
    assert result.retest(alternative="less", method="normal").confirmation == found
    result.save(tmp_path / "result.json")
    opened = dr_core.load_result(tmp_path / "result.json")
    assert (opened.confirmation, opened.to_dict()) == (found, result.to_dict())


def test_going_on_later_equals_confirming_at_once(wine):
    arguments = wine, "random_projection", "pca"
    plan, at_once = plan_for(wine, arguments[1:], None, None), compare(*arguments, alpha=0.001)
    retested = compare(*arguments).retest(alpha=0.001)
    assert retested.confirmation.needs_more_splits
    for earlier in (retested, compare_curves(*arguments, alpha=0.001)):
        later = run_confirmation(plan, earlier)
        np.testing.assert_array_equal(later.curves.halves, at_once.curves.halves)
        assert (later.confirmation, later.notes) == (at_once.confirmation, at_once.notes)
    # The replay stops where a run with these settings would have.
    assert at_once.retest(alpha=0.05).confirmation.splits == 2 < at_once.confirmation.splits


def test_a_number_of_splits_is_taken_exactly(wine):
    assert compare(wine, "random_projection", "pca", dims="2:4", splits=7).confirmation.splits == 7


def test_a_confirmation_that_cannot_run_is_no_error():
    values = np.random.default_rng(0).normal(size=(64, 50))
    for data, measure, dims, reason in [
        (values[:59], None, [2, 3], "at least 60 distinct rows"),
        (np.repeat(values[:30], 4, axis=0), None, [2, 3], "at least 60 distinct rows"),
        (values, "trustworthiness:k=16", [2], "largest k allowed is 15"),
        (values, None, [40], "31 dimensions at most"),
    ]:
        result = compare(data, "pca", "random_projection", measure, dims)
        assert (result.confirmation, result.splits_wanted) == (None, 0)
        assert reason in result.curves.why_unconfirmed
        assert result.scores.notna().all(axis=None)
    capped = compare(values, "pca", "random_projection", dims=[2, 31, 32], splits=5)
    assert capped.confirmation.dims == (2, 31)
    assert has_note(capped, "leaves out d = 32")


def test_crossing_curves_have_their_own_outcome():
    found = compare(load_dataset("digits", rows=700), "pca", "laplacian_eigenmaps", dims=[2, 20, 30]).confirmation
    assert (found.outcome, found.leaders) == ("depends_on_dimension", ("B", "A", "A"))


def test_a_reducer_against_itself_is_equal_after_two_splits(wine):
    found = compare(wine, "pca", "pca", dims="2:3").confirmation
    assert (found.outcome, found.splits, found.interval, found.p_value) == ("practically_equal", 2, (0, 0), 1)


def test_a_ranking_leads_with_those_that_cannot_be_told_from_the_best(wine):
    result = dr_core.rank(wine, ["random_projection", "pca", "truncated_svd"], dims="2:6")
    assert result.best == ("pca", "truncated_svd")  # on standardised data they are the same
    assert result.confirmation.query("confirmed")["behind"].tolist() == ["random_projection"] * 2
    assert dr_core.rank(wine, ["random_projection", "pca", "ica"], dims="2:3", confirm=False).best is None


def test_slow_fits_get_a_spread_of_dimensions_and_fewer_splits():
    plan = plan_for("digits", ["pca", "tsne"], None, None)
    assert (plan.halves.request.dims, plan.most_splits) == ((2, 6, 10, 16, 20), 10)
    assert [note.option for note in plan.halves.notes] == ["splits", "splits"]
    for exact in (
        plan_for("digits", ["pca", "tsne"], None, None, splits=20),
        plan_for("digits", ["pca"] * 2, None, None),
    ):
        assert (exact.halves.request.dims, exact.most_splits) == (plan.request.dims, 20)


def test_follow_up_questions(wine):
    result = compare_curves(wine, "random_projection", "pca", dims="2:7", baselines=True, robustness=True)
    assert result.scores.equals(compare_curves(wine, "random_projection", "pca", dims="2:7").scores)
    assert result.smallest_dim(result.scores.loc[4, "pca"])["pca"] == 4
    assert result.smallest_dim(1.0) == {"random_projection": None, "pca": None}
    assert (result.fit_seconds > 0).all(axis=None)
    np.testing.assert_allclose(result.baselines, [[1, 0.52]] * 6, atol=0.04)
    row = result.robustness.query("measure == 'Continuity' and first_dim == 5").iloc[0]
    direct = compare_curves(wine, "random_projection", "pca", "continuity", "5:7", alternative="two-sided").test
    assert (row.statistic, row.p_value) == (direct.statistic, direct.p_value)


def test_the_unreduced_baseline_of_text_is_its_tf_idf():
    rng = np.random.default_rng(0)
    labels = np.arange(90) % 3
    words = [[f"word{word}" for word in rng.integers(30, size=rng.integers(8, 40)) + 4 * label] for label in labels]
    texts = [" ".join(document) for document in words]

    def score_of(vectorizer):
        return dr_core.score(Dataset(texts, labels), vectorizer.fit_transform(texts).toarray(), "knn_error").value

    result = compare_curves(Dataset(texts, labels), "lsa", "random_projection", "knn_error", [2], baselines=True)
    assert result.baselines["unreduced"].item() == pytest.approx(score_of(TfidfVectorizer()))
    assert score_of(TfidfVectorizer()) != score_of(TfidfVectorizer(use_idf=False, norm=None))
