"""t-SNE against scikit-learn. Descent magnifies rounding, so its parts are compared closely, and a fit by quality."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.manifold._t_sne import _joint_probabilities, _kl_divergence

from dr_core import DrCoreError, load_dataset, make_reducer
from dr_core.engine.planning import plan_for
from dr_core.reducers import growth, tsne
from tests.support import case, compare_curves, has_note

# These rows need two tiles of unequal size.
DIGITS = load_dataset("digits", rows=301).X
FEW = DIGITS[:100]


def start_of(X, dim):
    start = PCA(dim, svd_solver="full").fit_transform(X)
    return start * (1e-4 / start[:, 0].std())


def affinities(X, perplexity):
    whole = np.zeros((X.shape[0], X.shape[0]))
    for tile in tsne.affinity_tiles(X, perplexity):
        whole[tile.rows, tile.columns] = tile.affinities
        whole[tile.columns, tile.rows] = tile.affinities.T
    return whole


def library_affinities(X, perplexity):
    return _joint_probabilities(cdist(X, X, "sqeuclidean"), perplexity, 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize("perplexity", [5, 30, 250])
def test_the_affinities_match_scikit_learn(perplexity, form):
    expected = squareform(library_affinities(DIGITS, perplexity))
    np.testing.assert_allclose(affinities(form(DIGITS), perplexity), expected, rtol=1e-3, atol=1e-9)


def test_an_outlier_leaves_the_other_affinities_alone():
    found = affinities(np.vstack([FEW, FEW[0] * 1e11]), 10)
    np.testing.assert_allclose(found[:-1, :-1] * 101, affinities(FEW, 10) * 100, rtol=1e-3, atol=1e-9)
    assert found.sum() == pytest.approx(1)


def test_repeated_rows_share_their_affinity_equally():
    found = affinities(np.repeat(FEW[:3], 20, axis=0), 5)
    np.testing.assert_allclose(found, (np.kron(np.eye(3), np.ones((20, 20))) - np.eye(60)) / (60 * 19), atol=1e-9)


@pytest.mark.parametrize(("spread", "exaggeration"), [(1e-4, 12), (1, 12), (5, 1)])
@pytest.mark.parametrize("dim", [1, 2, 3, 4, 7, 8, 13, 50])
def test_the_gradient_and_the_divergence_match_scikit_learn(dim, spread, exaggeration):
    embedding = (spread * (np.random.default_rng(dim).normal(size=(301, dim)) / dim**0.5 + 3)).astype(np.float32)
    P, others = library_affinities(DIGITS, 30), (max(dim - 1, 1), 301, dim)
    flat = embedding.ravel().astype(float)
    divergence = tsne.Divergence(tsne.affinity_tiles(DIGITS, 30))
    found, expected = divergence.gradient(embedding, exaggeration), _kl_divergence(flat, P * exaggeration, *others)[1]
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-4 * np.abs(expected).max())
    assert divergence.latest_value() == pytest.approx(_kl_divergence(flat, P, *others)[0], rel=1e-4)


@pytest.mark.parametrize("dim", [2, 5, 50])
def test_far_points_give_no_overflow_and_no_subnormal_numbers(dim):
    embedding = np.random.default_rng(0).normal(size=(100, dim)).astype(np.float32) * 1e4
    divergence = tsne.Divergence(tsne.affinity_tiles(FEW, 5))
    with np.errstate(all="raise"):
        assert np.isfinite(divergence.gradient(np.repeat(embedding[:50], 2, axis=0))).all()


def test_the_schedule_matches_scikit_learn(monkeypatch):
    """Both phases are cut short, so that they end before rounding has parted the two paths."""
    monkeypatch.setattr(tsne, "_EARLY_STEPS", 4)
    monkeypatch.setattr(TSNE, "_EXPLORATION_MAX_ITER", 4)
    model = TSNE(5, init=start_of(DIGITS, 5), method="exact", learning_rate=301 / 48, max_iter=10)
    found = tsne.exact_tsne(DIGITS, start_of(DIGITS, 5), 30, max_iter=10)
    # fit_transform would refuse so few steps.
    expected = model._fit(DIGITS)
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(("slope", "n_steps"), [(0, 50), (1, 400)], ids=["no gradient", "no progress"])
def test_descent_stops_by_the_rules_of_scikit_learn(slope, n_steps):
    class Stuck:
        def gradient(self, embedding, exaggeration):
            return np.full_like(embedding, slope)

        def latest_value(self):
            return 1.0

    assert tsne._descend(Stuck(), np.zeros((3, 2)), range(1000), momentum=0.8, exaggeration=1) == n_steps


@pytest.mark.parametrize("dim", [2, 8])
def test_a_fit_repeats_and_is_as_trustworthy_as_that_of_scikit_learn(dim):
    found, again = (make_reducer("tsne:max_iter=400", dim, seed=seed).fit_transform(DIGITS) for seed in (0, 1))
    peer = TSNE(dim, init=start_of(DIGITS, dim), method="exact", learning_rate=301 / 48, max_iter=400)
    expected = peer.fit_transform(DIGITS)
    np.testing.assert_array_equal(found, again)
    assert trustworthiness(DIGITS, found) == pytest.approx(trustworthiness(DIGITS, expected), abs=0.005)


def test_few_rows_keep_their_neighbours_above_two_dimensions():
    X = DIGITS[:150]
    scores = [trustworthiness(X, make_reducer("tsne", dim).fit_transform(X), n_neighbors=12) for dim in (2, 3, 5)]
    assert min(scores) > 0.94
    assert scores[2] > scores[0]


@pytest.mark.filterwarnings("ignore:.*approximation")
def test_many_rows_go_to_barnes_hut_at_three_dimensions_with_a_note(monkeypatch):
    monkeypatch.setitem(growth.APPROXIMATE_TSNE_ABOVE, 3, 39)
    X, spec = case("gauss_40x30").X, "tsne:perplexity=7,max_iter=300"
    expected = TSNE(3, perplexity=7, learning_rate=40 / 12 / 4, max_iter=300, init=start_of(X, 3)).fit_transform(X)
    np.testing.assert_allclose(pdist(make_reducer(spec, 3).fit_transform(X)), pdist(expected), atol=1e-6)
    result = compare_curves(X, "pca", spec, dims=[2, 3, 4], jobs=1)
    assert result.scores.notna().all(axis=None)
    assert has_note(result, "at d = 3", "approximation")
    assert sum("approximation" in note for note in result.notes) == 1


@pytest.mark.filterwarnings("ignore:.*approximation")
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_the_approximation_is_repeatable_and_as_good_as_the_exact_method(form, digits, monkeypatch):
    exact = make_reducer("tsne", 2).fit_transform(digits.X)
    monkeypatch.setitem(growth.APPROXIMATE_TSNE_ABOVE, 2, 100)
    first, again = (make_reducer("tsne", 2).fit_transform(form(digits.X)) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, exact)
    assert trustworthiness(digits.X, first) == pytest.approx(trustworthiness(digits.X, exact), abs=0.01)


def test_only_three_dimensions_are_offered_above_5000_rows():
    X = np.random.default_rng(0).random((5001, 5))
    plan_for(X[:5000], ["pca", "tsne"], "trustworthiness", [5])
    plan_for(X, ["pca", "tsne"], "trustworthiness", [3])
    with pytest.raises(DrCoreError, match="at most 5,000 rows; the data has 5,001"):
        compare_curves(X, "pca", "tsne", dims=[4])
