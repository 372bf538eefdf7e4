from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.manifold import LocallyLinearEmbedding, SpectralEmbedding
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection

from dr_core import Dataset, DrCoreError, load_dataset, make_reducer, score
from dr_core.choices import Choice, Dependency
from dr_core.cli import main
from dr_core.engine.plan import DatasetCache
from dr_core.reducers import documents
from dr_core.reducers.features import Conditioner
from dr_core.reducers.reducer import why_unusable
from dr_core.reducers.table import REDUCERS
from dr_core.reducers.tangent_spaces import TangentSpaceEmbedding
from tests.reducers.support import briefly_trained, fit_transform
from tests.reducers.test_reducer_contracts import builtin_sample
from tests.support import ROOT, case, compare_curves, has_note
from tools.reference import reference_page


@pytest.fixture(scope="module")
def table():
    """Non-negative, with a connected neighbour graph and four classes."""
    rng = np.random.default_rng(0)
    sheet = rng.random((120, 3)) * [4, 2.5, 1]
    return Dataset(sheet @ rng.random((3, 8)) + 0.05 * rng.random((120, 8)), sheet[:, 0].astype(int))


@pytest.fixture(scope="module")
def texts():
    docs = load_dataset("scipy_docs", rows=120)
    return Dataset([" ".join(text.split()[:60]) for text in docs.X], docs.labels)


def require(entry):
    if entry.dependency and not entry.dependency.installed:
        pytest.skip(f"{entry.label} is not installed")


def embed(entry, data, n_components, seed=1):
    labels = DatasetCache.of(data).labels if entry.supervised else None
    return fit_transform(briefly_trained(entry.key), data.X, n_components, seed, labels)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("entry", REDUCERS.values(), ids=list(REDUCERS))
def test_contract(entry, table, texts):
    require(entry)
    data = texts if entry.needs_text else table
    if entry.key == "minilm":
        data = builtin_sample("scipy_docs")  # another test encodes these documents, and their vectors are cached
    wide = embed(entry, data, 3)
    assert wide.shape == (data.n_rows, 3)
    np.testing.assert_allclose(embed(entry, data, 3), wide, atol=1e-9)
    quality = score(data.X, wide, "trustworthiness").value
    assert quality > score(data.X, np.random.default_rng(0).permutation(wide), "trustworthiness").value
    if entry.nested:
        for key in ("trustworthiness", "stress_scale_optimal"):
            fresh, prefix = (score(data.X, each, key).value for each in (embed(entry, data, 2), wide[:, :2]))
            assert prefix == pytest.approx(fresh, abs=1e-3 if entry.approximate else 1e-9)
    result = compare_curves(data, briefly_trained(entry.key), "pca", dims=[2, 3], seed=3)
    assert result.scores.notna().all(axis=None)
    assert not any("compatibility_layout" in note for note in result.notes)
    largest = entry.max_dim(DatasetCache.of(data).shape, Choice(entry).settings).largest
    with pytest.raises(DrCoreError, match=f"limit is {largest},"):
        compare_curves(data, entry.key, entry.key, dims=[largest + 1])


@pytest.mark.parametrize("key", [key for key, entry in REDUCERS.items() if not (entry.needs_text or entry.needs_table)])
def test_table_reducers_run_on_text(key, texts):
    require(REDUCERS[key])
    result = compare_curves(texts, key, "lsa", "knn_error", [2])
    assert result.scores.notna().all(axis=None), result.notes


def test_doc2vec_has_two_algorithms(texts):
    scores = compare_curves(texts, "doc2vec:algorithm=dm,epochs=40", "doc2vec:epochs=40", "knn_error", [10]).scores
    assert (scores > np.unique(texts.labels, return_counts=True)[1].max() / texts.n_rows).all(axis=None)


def test_minilm_puts_paraphrases_together():
    require(REDUCERS["minilm"])
    sentences = ["A dog barks loudly.", "The puppy is making noise.", "Stocks fell sharply.", "Markets dropped today."]
    points = embed(REDUCERS["minilm"], Dataset(sentences), 3)
    assert cdist(points, points).argsort(axis=1)[:, 1].tolist() == [1, 0, 3, 2]


def test_diffusion_coordinates_give_the_diffusion_distance():
    points = np.random.default_rng(0).normal(size=(15, 20))
    embedding = fit_transform("diffusion_maps:n_neighbors=3,alpha=0,t=2", points, 14, 0)
    squares = cdist(points, points) ** 2
    kernel = np.exp(-squares / (2 * np.sort(squares)[:, 3].mean()))
    walk = np.linalg.matrix_power(kernel / kernel.sum(axis=1, keepdims=True), 2)
    expected = cdist(walk, walk, "seuclidean", V=kernel.sum(axis=1) / kernel.sum())
    np.testing.assert_allclose(cdist(embedding, embedding), expected, atol=1e-10)


def test_an_absent_extra_says_how_to_install_it(table):
    absent = replace(REDUCERS["umap"], dependency=Dependency(("no_such_module",), "Run pip install it"))
    assert "pip install" in why_unusable(absent, DatasetCache.of(table).shape)


def test_nmf_refuses_negative_values():
    with pytest.raises(DrCoreError, match="negative"):
        compare_curves(case("gauss_40x30"), "pca", "nmf", dims=[2])
    assert compare_curves(load_dataset("wine", standardize=False), "pca", "nmf", dims=[2]).test.n_missing == 0


def test_a_singular_fit_stays_in_its_cells():
    # Whether a library finds a nearly singular matrix singular depends on rounding, so this one is exactly so.
    class SingularAtThree(PCA):
        def fit_transform(self, X, y=None):
            np.linalg.inv(np.diag([1, self.n_components - 3]))
            return super().fit_transform(X)

    result = compare_curves(case("duplicates_240x4"), "pca", SingularAtThree(), dims=[2, 3, 4], jobs=1)
    assert result.scores.notna().to_numpy().T.tolist() == [[True, True, True], [True, False, True]]
    assert has_note(result, "d = 3", "no score", "Singular matrix")
    assert has_note(result, "duplicates")


def test_collinear_classes_give_no_score_at_a_width_they_lack():
    block = np.random.default_rng(0).normal(size=(20, 5))
    data = Dataset(np.vstack([block + shift for shift in (0, 3, 6, 9)]), np.repeat(range(4), 20))
    result = compare_curves(data, "pca", "lda", dims=[1, 2, 3])
    assert result.scores["lda"].notna().tolist() == [True, False, False]
    assert has_note(result, "gave 1 columns")


def test_any_transformer_is_a_reducer(wine, texts):
    np.testing.assert_allclose(*compare_curves(wine, "pca", PCA(), dims="2:6").scores.T.to_numpy())
    twins = compare_curves(wine, PCA(), PCA(whiten=True), dims="2:6").scores
    assert (twins.iloc[:, 0] > twins.iloc[:, 1]).all()
    seeded = [compare_curves(wine, "pca", GaussianRandomProjection(), dims=[2]).scores for _ in range(2)]
    assert seeded[0].equals(seeded[1])
    np.testing.assert_allclose(
        *compare_curves(wine, "lda", LinearDiscriminantAnalysis(), "logistic_cv", [1, 2]).scores.T.to_numpy()
    )
    pipeline = make_pipeline(TfidfVectorizer(), TruncatedSVD())
    assert compare_curves(texts, "lsa", pipeline, dims=[5]).test.n_missing == 0
    for unfit, message in ((StandardScaler(), "no n_components"), (PCA, "not a reducer")):
        with pytest.raises(DrCoreError, match=message):
            compare_curves(wine, "pca", unfit, dims=[2])


def test_the_reference_page_is_current():
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == reference_page(), "run make reference"


def test_laplacian_eigenmaps_is_scikit_learns_on_sparse_rows_too(wine):
    expected = score(wine, SpectralEmbedding(2, n_neighbors=10, random_state=0).fit_transform(wine.X)).value
    for X in (wine.X, sparse.csr_matrix(wine.X)):
        assert compare_curves(X, "pca", "laplacian_eigenmaps", dims=[2]).scores.iloc[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("key", ["classical_mds", "mds", "diffusion_maps", "kernel_pca"])
def test_distances_survive_far_from_the_origin(wine, key):
    near, far = (compare_curves(wine.X + shift, "pca", key, dims=[2]).scores.iloc[0, 1] for shift in (0, 1e8))
    assert far == pytest.approx(near, abs=1e-4)


def test_a_collapsed_embedding_is_noted(table):
    X = np.vstack([table.X, table.X[:12] + 100])
    result = compare_curves(X, "pca", "ltsa", dims=[1])
    assert has_note(result, "LTSA", "one point")
    assert has_note(result, "LTSA", "2 pieces")


@pytest.mark.parametrize("method", ["ltsa", "hessian"])
def test_tangent_spaces_place_new_rows_as_scikit_learn_does(table, method):
    known, new = table.X[:100], table.X[100:]
    model = TangentSpaceEmbedding(2, 0, 10, method).fit(known)
    peer = LocallyLinearEmbedding(n_neighbors=10).fit(known)
    peer.embedding_ = model.embedding_
    np.testing.assert_allclose(model.transform(new), peer.transform(new), atol=1e-10)


@pytest.mark.parametrize("name", ["digits", "wine", "breast_cancer", "iris", "swiss_roll"])
def test_ordinary_data_is_not_conditioned(name):
    X = load_dataset(name, standardize=False).X
    for rows in (X, sparse.csr_matrix(X), np.column_stack([X, np.ones(len(X))])):
        assert Conditioner().fit_transform(rows) is rows


def test_new_rows_are_conditioned_as_the_fitted_ones_and_stay_sparse():
    X = sparse.random(60, 20, density=0.2, rng=0).toarray() * 1e20
    X[:, 0] += 1e30
    step = Conditioner().fit(sparse.csr_matrix(X[:40]))
    new = step.transform(sparse.csr_matrix(X[40:]))
    assert new.nnz <= np.count_nonzero(X[40:])
    assert 1 < abs(new).max() < 8
    np.testing.assert_array_equal(np.ldexp(new.toarray(), step.exponent_) + step.centre_, X[40:])


def test_one_draw_of_random_directions_keeps_squared_distances_at_every_dimension(tmp_path):
    X, key, seen = np.random.default_rng(0).normal(size=(40, 300)), "nested_random_projection", []
    compare_curves(X, key, "truncate", lambda _, Y: seen.append(Y) or 0.5, [10, 160], jobs=1)
    for dim in (10, 160):
        alone = make_reducer(key, dim).fit_transform(X)
        assert np.sum(alone**2) / np.sum(X**2) == pytest.approx(1, abs=0.2)
        assert any(scored.shape == alone.shape and np.allclose(scored, alone) for scored in seen)
    np.save(tmp_path / "X.npy", X)
    out = tmp_path / "out.npy"
    assert main(["embed", str(tmp_path / "X.npy"), key, "--dim", "10", "--fit-dim", "160", "--out", str(out)]) == 0
    np.testing.assert_allclose(np.load(out), make_reducer(key, 10).fit_transform(X))


def test_minilm_is_one_named_checkpoint(monkeypatch):
    require(REDUCERS["minilm"])
    asked = []

    def download(repository, name, revision="main"):
        asked.append((repository, revision))
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(DrCoreError, match="could not be downloaded"):
        documents._model.__wrapped__()
    ((repository, revision),) = asked
    assert len(revision) == 40
    assert f"{repository} at {revision[:7]}" in REDUCERS["minilm"].citation
