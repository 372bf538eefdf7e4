"""Every reducer and measure once."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import trustworthiness

import dr_core
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from tests.support import case, compare_curves

EXTRAS = ("umap", "pacmap", "minilm")
# Noise can score 1 on these: one only punishes classes that are too far apart, and the other is a diagnostic.
BLIND_TO_NOISE = ("label_continuity", "k_max")


@pytest.fixture(scope="module")
def table():
    wine = dr_core.load_dataset("wine", rows=90)
    return dr_core.Dataset((wine.X - wine.X.min(axis=0))[:, :7], wine.labels)


@pytest.fixture(scope="module")
def texts():
    texts = case("short_texts")
    return dr_core.Dataset(texts.X[::3], texts.labels[::3])


def assert_whole(result):
    """A library's error does not stop a run. It leaves a gap in the scores, and its cause in the notes."""
    assert np.isfinite(result.curves.values).all(), result.notes
    assert "deprecat" not in " ".join([*result.notes, result.methods()]).lower()


@pytest.mark.parametrize("key", [key for key in REDUCERS if key not in EXTRAS])
def test_a_reducer_keeps_more_neighbours_than_chance(key, table, texts):
    result = compare_curves(texts if REDUCERS[key].needs_text else table, key, "pca", "trustworthiness", [2], jobs=1)
    assert_whole(result)
    assert result.scores.iloc[0, 0] > 0.5


@pytest.mark.parametrize("key", MEASURES)
def test_a_measure_prefers_the_data_itself_to_noise(key, table):
    noise = np.random.default_rng(0).normal(size=table.X.shape)
    if key == "batch_mixing":  # it prefers the noise, in which groups that lie apart in the data are mixed
        data = dr_core.Dataset(table.X, group_by=table.labels)
        assert dr_core.score(data, noise, key).value > dr_core.score(data, table.X, key).value
        return
    result = compare_curves(table, noise, table.X.copy(), key)
    assert_whole(result)
    of_noise, of_data = result.scores.iloc[0]
    assert of_data == pytest.approx(1) if key in BLIND_TO_NOISE else of_noise < of_data


def test_trustworthiness_is_scikit_learns(table):
    Y = PCA(2).fit_transform(table.X)
    found = dr_core.score(table.X, Y, "trustworthiness:k=7").value
    assert found == pytest.approx(trustworthiness(table.X, Y, n_neighbors=7))


@pytest.mark.parametrize("scale", [1, 1e30, 1e90])
def test_training_accuracy_is_scikit_learns_at_any_scale(table, scale):
    Y = PCA(2).fit_transform(table.X) / 30
    # Huge values leave the penalty without effect, and so do heavy rows.
    weights = np.full(len(Y), 1 if scale == 1 else 1e20)
    expected = LogisticRegression().fit(Y, table.labels, weights).score(Y, table.labels)
    assert dr_core.score(table.X, Y * scale, "logistic_train", labels=table.labels).value == pytest.approx(expected)


def test_tuning_on_held_out_texts_in_two_processes(texts):
    arguments = texts, "lsa", "doc2vec:epochs=2|4", "logistic_cv", [2, 3]
    alone, shared = (compare_curves(*arguments, holdout=0.3, tune=2, jobs=jobs) for jobs in (1, 2))
    assert_whole(shared)
    np.testing.assert_array_equal(shared.scores, alone.scores)
