"""Every measure on rows that the reducer has not seen."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dr_core import DrCoreError, score
from dr_core.choices import choose
from dr_core.measures.measure import Base, Pair, check_measure, evaluate, members_of
from dr_core.measures.space import Space
from dr_core.measures.table import MEASURES

X, y = make_blobs(200, n_features=6, centers=4, cluster_std=4, random_state=0)
Y, IS_NEW = X[:, :2], np.arange(200) >= 120
# The fitted rows and the scored ones. The codes of the fitted rows' classes have no gaps.
SPLITS = {
    "all classes": (~IS_NEW, IS_NEW),
    "a class is not scored": (~IS_NEW, IS_NEW & (y != 1)),
    "a class is not fitted": (~IS_NEW & (y != 3), IS_NEW),
    "two rows": (~IS_NEW, np.arange(200) >= 198),
}
CLASSIFIERS = {
    "logistic_cv": make_pipeline(StandardScaler(), LogisticRegression()),
    "logistic_train": LogisticRegression(),
    "knn_error": KNeighborsClassifier(),
    "distance_consistency": NearestCentroid(),
}
every_split = pytest.mark.parametrize(("fitted", "scored"), SPLITS.values(), ids=list(SPLITS))


def held_out(key, fitted, scored, embedding=Y):
    base = Base(X[fitted], embedding[fitted], y[fitted], positions=None)
    pair = Pair(Space(X[scored]), Space(embedding[scored]), y[scored], base=base)
    return evaluate(choose(MEASURES, "measure", key), pair).value


@every_split
@pytest.mark.parametrize("key", CLASSIFIERS)
def test_predictions_equal_those_of_scikit_learn(key, fitted, scored):
    assert MEASURES[key].predicts
    expected = CLASSIFIERS[key].fit(Y[fitted], y[fitted]).score(Y[scored], y[scored])
    assert held_out(key, fitted, scored) == pytest.approx(expected)


@pytest.mark.parametrize("key", ["logistic_cv", "knn_error", "distance_consistency", "recall"])
def test_units_and_layout_do_not_matter(key):
    expected = held_out(key, ~IS_NEW, IS_NEW)
    for embedding in (Y * 1e-200, Y * 1e90, Y + 1e9, sparse.csr_matrix(Y + 1e9)):
        assert held_out(key, ~IS_NEW, IS_NEW, embedding) == pytest.approx(expected)


def test_new_rows_that_coincide_can_still_be_predicted():
    embedding = np.where(IS_NEW[:, None], 0.0, Y)
    expected = KNeighborsClassifier().fit(Y[~IS_NEW], y[~IS_NEW]).score(embedding[IS_NEW], y[IS_NEW])
    assert held_out("knn_error", ~IS_NEW, IS_NEW, embedding) == pytest.approx(expected)


@every_split
@pytest.mark.filterwarnings("ignore::dr_core.errors.DrCoreWarning")
def test_other_measures_score_the_rows_among_themselves_or_say_why_not(fitted, scored):
    def among_themselves(key):
        return score(X[scored], Y[scored], key, y[scored]).value

    def as_held_out(key):
        for member in members_of(choose(MEASURES, "measure", key)):
            check_measure(member, scored.sum(), len(set(y[scored])))
        return held_out(key, fitted, scored)

    def outcome(function, key):
        try:
            return function(key)
        except DrCoreError as error:
            return str(error)

    keys = [key for key, entry in MEASURES.items() if not entry.uses_base(is_held_out=True) and not entry.needs_groups]
    found = {key: outcome(as_held_out, key) for key in keys}
    assert found == pytest.approx({key: outcome(among_themselves, key) for key in keys})
    assert found["stress_raw"] > 0
