"""Each row's score, against the whole score and against oracles."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from dr_core import Dataset, DrCoreError, row_scores, score
from dr_core.choices import Choice
from dr_core.measures.measure import Pair, RowMean, stratified_folds
from dr_core.measures.space import Space
from dr_core.measures.table import MEASURES
from tests.measures.support import data_for

N = 60
RNG = np.random.default_rng(0)
LABELS = np.arange(N) % 3
X = RNG.normal(size=(N, 5)) + LABELS[:, None]
Y = X[:, :2] + 0.3 * RNG.normal(size=(N, 2))
BY_ROW = [key for key, entry in MEASURES.items() if entry.by_row]


def ranks(points):
    return cdist(points, points).argsort(axis=1).argsort(axis=1)


@pytest.mark.parametrize("key", [*BY_ROW, "mean:of=continuity+auc_r_nx+logistic_cv"])
def test_the_rows_average_to_the_score(key):
    for metric in ["euclidean", "cosine"] if key in MEASURES and MEASURES[key].can_use_cosine else [None]:
        rows = row_scores(data_for(key, X, LABELS), Y, key, metric=metric)
        assert rows.between(0, 1).all()
        assert rows.nunique() > 1
        assert rows.mean() == pytest.approx(score(data_for(key, X, LABELS), Y, key, metric=metric).value, abs=1e-13)


@pytest.mark.parametrize("key", [key for key in BY_ROW if key != "logistic_cv"])  # its folds follow the order
def test_a_score_follows_its_row_through_a_shuffle(key):
    order = np.random.default_rng(1).permutation(N)
    shuffled = row_scores(data_for(key, X[order], LABELS[order], order), Y[order], key)
    np.testing.assert_allclose(shuffled, row_scores(data_for(key, X, LABELS), Y, key).to_numpy()[order], atol=1e-9)


@pytest.mark.parametrize("key", sorted(set(MEASURES) - set(BY_ROW)))
def test_the_other_measures_have_no_rows_and_are_refused(key):
    choice, pair = Choice(MEASURES[key]), Pair(Space(X), Space(Y), LABELS, stratified_folds(LABELS, 0))
    assert not isinstance(choice.entry.compute(pair, **choice.settings), RowMean)
    with pytest.raises(DrCoreError, match=r"not a mean over rows.*such as trustworthiness"):
        row_scores(X, Y, key, LABELS)


def test_trustworthiness_and_continuity_follow_their_formula():
    k = 7
    for key, near, far in [("trustworthiness", ranks(Y), ranks(X)), ("continuity", ranks(X), ranks(Y))]:
        excess = np.where((near <= k) & (far > k), far - k, 0).sum(axis=1)
        np.testing.assert_allclose(row_scores(X, Y, key, k=k), 1 - 2 * excess / (k * (2 * N - 3 * k - 1)))


def test_the_area_under_r_nx_is_that_of_each_rows_own_curve():
    sizes = np.arange(1, N - 1)
    kept = np.array([(np.maximum(ranks(X), ranks(Y)) <= size).sum(axis=1) - 1 for size in sizes]).T / sizes
    areas = np.average(((N - 1) * kept - sizes) / (N - 1 - sizes), axis=1, weights=1 / sizes)
    np.testing.assert_allclose(row_scores(X, Y, "auc_r_nx"), (1 + areas) / 2)


def test_accuracies_mark_the_rows_that_scikit_learn_gets_right():
    for key, predicted in {
        "knn_error": KNeighborsClassifier(5).fit(Y, LABELS).predict(None),
        "logistic_train": LogisticRegression().fit(Y, LABELS).predict(Y),
    }.items():
        np.testing.assert_array_equal(row_scores(X, Y, key, LABELS), predicted == LABELS)


def test_a_patch_of_duplicates_has_no_score():
    data = np.vstack([np.full((4, 5), 50.0), X[4:]])
    rows = row_scores(data, Y, "procrustes_conformal", k=3)
    assert np.flatnonzero(rows.isna()).tolist() == [0, 1, 2, 3]
    assert rows.mean() == pytest.approx(score(data, Y, "procrustes_conformal", k=3).value)


def test_rows_keep_their_ids():
    frame = pd.DataFrame(X, [f"cell {row}" for row in range(N)])
    for data in (frame, Dataset(frame)):
        assert row_scores(data, Y, "knn_error", LABELS).index.equals(frame.index)
    assert row_scores(X, Y).index.tolist() == list(range(1, N + 1))
