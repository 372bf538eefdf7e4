"""A user's own transformers, functions and pandas objects."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.manifold import trustworthiness
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from dr_core import Dataset, DrCoreError, rank, score, signed_rank_test
from tests.support import compare_curves as compare
from tests.support import has_note


def test_a_function_gets_the_labels_as_given(wine):
    def share_of_first(X, Y, labels):
        return np.mean(labels == wine.labels[0])

    assert score(wine, wine.X, share_of_first).value == 59 / 178
    assert (compare(wine, "pca", "pca", share_of_first, [2]).scores == 59 / 178).all(axis=None)


def test_a_function_may_return_a_score(wine):
    own = compare(wine, "pca", "pca", lambda X, Y: score(X, Y), [2, 3])
    np.testing.assert_allclose(own.scores, compare(wine, "pca", "pca", dims=[2, 3]).scores)


def test_partial_least_squares_is_fitted_on_the_targets(wine):
    target = np.exp(wine.X[:, 0])
    expected = score(wine, PLSRegression(2).fit(wine.X, target).transform(wine.X)).value
    assert compare(Dataset(wine.X, target), "pca", PLSRegression(), dims=[2]).scores.iloc[0, 1] == pytest.approx(
        expected
    )


def test_a_nested_pipeline_gets_labels(wine):
    nested = make_pipeline("passthrough", make_pipeline(LinearDiscriminantAnalysis()))
    result = compare(wine, "lda", nested, "knn_error", [1, 2])
    assert (result.test.n_zero, result.scores.columns[1]) == (2, "LinearDiscriminantAnalysis()")


def test_settings_tell_transformers_apart(wine):
    assert list(compare(wine, PCA(whiten=True), PCA(3), dims=[2]).scores) == ["PCA(whiten=True)", "PCA()"]


def test_a_note_does_not_lend_one_figure_to_every_dimension(wine):
    assert has_note(compare(wine, "pca", "pca", lambda X, Y: Y.shape[1], [2, 3]), "gave 2", "those at d = 2")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: rank(data, dict.fromkeys(["pca", "ica", "isomap"], PCA())), "a list"),
        (lambda data: compare(data, "pca", GaussianMixture()), "not a reducer"),
        (lambda data: compare(data, "pca", "pca", lambda Y: 1), "not a measure"),
        (lambda data: score(data, data.X, lambda X, Y: None), "one number"),
        (lambda data: score(data, data.X, trustworthiness, k=5), "settings"),
        (lambda data: score(data, data.X, "trustworthiness:k=5", k=12), "once"),
        (lambda data: compare(data, "pca", "pca", dims=[2]).smallest_dim("0.9"), "0 to 1"),
        (lambda data: signed_rank_test(pd.Series([1, 2]), pd.Series([2, 3])[::-1]), "different orders"),
    ],
)
def test_mistakes_are_refused(wine, call, message):
    with pytest.raises(DrCoreError, match=message):
        call(wine)
