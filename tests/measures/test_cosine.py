"""Measures under the cosine metric, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.manifold import trustworthiness
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from dr_core import DrCoreError, score
from dr_core.engine.diagnostics import diagnose
from dr_core.engine.planning import plan_for
from dr_core.errors import DrCoreWarning
from dr_core.measures.space import Space
from dr_core.measures.table import MEASURES
from tests.measures.support import data_for
from tests.support import compare_curves

X = np.random.default_rng(0).normal(size=(80, 8)) + 0.5
Y, LABELS = X[:, :3], (X[:, 0] > X[:, 4]).astype(int)


def test_values_equal_those_of_the_libraries():
    def cosine(key):
        return score(X, Y, key, LABELS, metric="cosine").raw

    assert cosine("trustworthiness") == pytest.approx(trustworthiness(X, normalize(Y), n_neighbors=12, metric="cosine"))
    assert cosine("continuity") == pytest.approx(trustworthiness(Y, normalize(X), n_neighbors=12, metric="cosine"))
    assert cosine("spearman_rho") == pytest.approx(spearmanr(pdist(X, "cosine"), pdist(Y, "cosine")).statistic)
    votes = KNeighborsClassifier(metric="cosine").fit(Y, LABELS).predict(None)
    assert cosine("knn_error") == pytest.approx(np.mean(votes != LABELS))
    parts = cosine("continuity"), score(X, Y, "logistic_cv", LABELS).value
    assert cosine("mean:of=continuity+logistic_cv") == pytest.approx(np.mean(parts))


@pytest.mark.parametrize("key", [key for key, entry in MEASURES.items() if entry.can_use_cosine])
def test_the_lengths_of_rows_do_not_matter(key):
    lengths = 10.0 ** np.random.default_rng(0).integers(-300, 1, size=(2, len(X), 1))
    expected = score(data_for(key, normalize(X), LABELS), normalize(Y), key).value
    for layout in (np.asarray, sparse.csr_matrix):
        data = data_for(key, layout(X * lengths[0]), LABELS)
        assert score(data, Y * lengths[1], key, metric="cosine").value == pytest.approx(expected)


@pytest.mark.parametrize("n_zero", [3, 120])
def test_zero_rows_are_similar_to_no_row(n_zero):
    points = np.vstack([np.zeros((n_zero, 3)), Y])
    expected = cosine_distances(points)[np.triu_indices(len(points), 1)]
    np.testing.assert_allclose(Space(points, metric="cosine").pair_distances ** 2 / 2, expected, atol=1e-12)


def test_embeddings_that_lose_directions_are_noted():
    with pytest.warns(DrCoreWarning, match="similarity to every row counts as 0"):
        score(X, Y * (np.arange(80) > 2)[:, None], "recall", metric="cosine")
    with pytest.warns(DrCoreWarning, match="two points"):
        score(X, Y[:, :1], metric="cosine")
    with pytest.raises(DrCoreError, match="coincide in direction"):
        score(X, np.abs(Y[:, :1]) * [0.3, 0.7], metric="cosine")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"measure": "stress_raw"}, "cannot use the cosine"),
        ({"measure": "mean"}, "cannot use the cosine"),
        ({"measure": "logistic_cv", "labels": LABELS}, "compares no rows"),
        ({"measure": lambda X, Y: 1}, "cannot use the cosine"),
        ({"X": X * (np.arange(80) != 4)[:, None]}, "zero vectors"),
        ({"metric": "manhattan"}, "euclidean, cosine"),
    ],
)
def test_score_refuses_what_compare_refuses(changes, message):
    with pytest.raises(DrCoreError, match=message):
        score(**{"X": X, "Y": Y, "metric": "cosine", **changes})


def test_a_function_with_a_metric_argument_is_told_the_metric():
    values = {"its own": 0.1, "euclidean": 0.2, "cosine": 0.3, "manhattan": 0.4}

    def optional(X, Y, metric="its own"):
        return values[metric]

    def required(X, Y, metric):
        return values[metric]

    for function, metric, expected in [
        (optional, "euclidean", 0.1),
        (required, "euclidean", 0.2),
        (optional, "cosine", 0.3),
    ]:
        assert compare_curves(X, "pca", "pca", function, [2], metric=metric).scores.iloc[0, 0] == expected
    assert score(X, Y, optional, metric="manhattan").value == 0.4


def test_the_shepard_diagram_shows_cosine_distances():
    shown = diagnose(plan_for(X[:30], ["pca", "pca"], "recall", [2], metric="cosine"), 2).embeddings[0].shepard
    np.testing.assert_allclose(shown[:, 0], np.sort(pdist(X[:30], "cosine")))
