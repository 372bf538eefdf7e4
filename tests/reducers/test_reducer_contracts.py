"""What every reducer promises, seen through ``compare`` alone, so that it holds however the reducers are built."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn import decomposition, manifold, random_projection
from sklearn.cluster import FeatureAgglomeration
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.neighbors import NeighborhoodComponentsAnalysis

from dr_core import Dataset, DrCoreError, compare, load_dataset, score
from dr_core.datasets.builtin import DATASETS
from dr_core.engine.planning import plan_for
from dr_core.engine.tasks import all_tasks
from dr_core.reducers.table import REDUCERS
from tests.support import compare_curves, has_note

pytestmark = pytest.mark.filterwarnings("ignore")

UNIX_TIME = 1.7e9
OTHER = "nested_random_projection"
TABLE_KEYS = [key for key, entry in REDUCERS.items() if not entry.needs_text]
KEEP_THE_ORIGIN = ("truncated_svd", "lsa", "nmf", "feature_agglomeration", "truncate")
SHIFT_INVARIANT = [key for key in TABLE_KEYS if key not in KEEP_THE_ORIGIN]
KEEP_UNITS = [key for key in TABLE_KEYS if REDUCERS[key].keeps_units]
# Their solvers stop short of a unique optimum, so a rounding error or another starting scale moves the points.
ITERATIVE = ("tsne", "umap", "pacmap", "nca", "nmf", "factor_analysis", "ica")

_rng = np.random.default_rng(0)
_sheet = _rng.random((80, 3)) * [4, 2.5, 1]
X = _sheet @ _rng.random((3, 6)) + 0.05 * _rng.random((80, 6))
LABELS = _sheet[:, 0].astype(int)
OFFSET = np.eye(6)[0] * UNIX_TIME


def require(reducer):
    entry = REDUCERS[reducer.partition(":")[0]]
    if entry.dependency and not entry.dependency.installed:
        pytest.skip(f"{entry.label} is not installed")


def embed(reducer, rows, labels=LABELS, dim=2):
    """The embedding that ``compare`` scores. The measure's score is its place among those captured."""
    require(reducer)
    captured = []

    def capture(X, Y):
        captured.append(Y)
        return len(captured) - 1

    result = compare_curves(Dataset(rows, labels), reducer, OTHER, capture, [dim], jobs=1)
    assert result.scores.notna().all(axis=None), result.notes
    return captured[int(result.scores.iloc[0, 0])]


def seed_of(reducer, rows=None):
    return all_tasks(plan_for(rows or Dataset(X, LABELS), [reducer, OTHER], "trustworthiness", [2]))[0].seed


@cache
def ordinary(reducer, form):
    return embed(reducer, form(X))


def assert_same_layout(reducer, found, expected):
    if reducer in ITERATIVE:
        assert score(X, found).value == pytest.approx(score(X, expected).value, abs=0.03)
    else:
        found, expected = pdist(found), pdist(expected)
        np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-3)


FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])


def test_the_entries_declare_their_invariances():
    assert [key for key in REDUCERS if REDUCERS[key].shift_invariant] == SHIFT_INVARIANT
    assert [key for key in REDUCERS if REDUCERS[key].scale_invariant] == TABLE_KEYS
    assert {"pca", "mds", "classical_mds", "isomap", "random_projection"} <= set(KEEP_UNITS)


@FORMS
@pytest.mark.parametrize("key", SHIFT_INVARIANT)
def test_an_offset_changes_nothing(key, form):
    assert_same_layout(key, embed(key, form(X + OFFSET)), ordinary(key, form))


@FORMS
@pytest.mark.parametrize("factor", [1e-25, 1e90])
@pytest.mark.parametrize("key", TABLE_KEYS)
def test_a_scale_changes_nothing_but_the_units(key, factor, form):
    found, expected = embed(key, form(X * factor)), ordinary(key, form)
    assert_same_layout(key, found, expected)
    if key in KEEP_UNITS:
        assert pdist(found / factor).max() == pytest.approx(pdist(expected).max(), rel=1e-3)


@pytest.mark.parametrize("key", ["kernel_pca", "tsne", "isomap"])
def test_an_offset_and_a_scale_together_change_nothing(key):
    assert_same_layout(key, embed(key, (X + OFFSET) * 1e-25), ordinary(key, np.asarray))


def test_a_given_gamma_is_in_the_units_of_the_data():
    found = embed("kernel_pca:gamma=1e-17", X * 1e8 + OFFSET * 1e8)
    np.testing.assert_allclose(pdist(found), pdist(embed("kernel_pca:gamma=0.1", X)), atol=1e-5)


@pytest.mark.parametrize("kernel", ["poly", "cosine"])
def test_a_kernel_that_depends_on_the_origin_keeps_it(kernel):
    expected = decomposition.KernelPCA(2, kernel=kernel, gamma=1 / X.var(axis=0).sum()).fit_transform(X + 1000)
    assert_same_layout("kernel_pca", embed(f"kernel_pca:kernel={kernel}", X + 1000), expected)


@pytest.mark.parametrize("key", REDUCERS)
def test_equal_rows_are_said_to_coincide(key):
    require(key)
    forms = [] if REDUCERS[key].needs_table else [["word word"] * 80]
    forms += [] if REDUCERS[key].needs_text else [np.full((80, 3), 0.1)]
    for rows in forms:
        result = compare_curves(Dataset(rows, LABELS), key, OTHER, "trustworthiness", [1])
        assert result.scores.isna().all(axis=None)
        assert has_note(result, REDUCERS[key].label, "All rows of the data coincide")


@pytest.mark.parametrize("key", TABLE_KEYS)
def test_degenerate_rows_give_a_score_or_its_cause(key):
    require(key)
    nearly_equal = np.ones((80, 3))
    nearly_equal[-1] = 2
    for rows in (nearly_equal, X[:, :1]):
        result = compare_curves(Dataset(rows, LABELS), key, OTHER, "trustworthiness", [1])
        assert result.scores.iloc[0].notna().iloc[1]
        assert 0 <= result.scores.iloc[0, 0] <= 1 or has_note(result, REDUCERS[key].label, "no score")


@cache
def builtin_sample(name):
    data = load_dataset(name, rows=70 if DATASETS[name].kind == "text" else 100)
    return Dataset([" ".join(text.split()[:40]) for text in data.X], data.labels) if data.kind == "text" else data


@pytest.mark.parametrize("key", REDUCERS)
def test_defaults_score_on_every_builtin_data_set_that_offers_them(key):
    require(key)
    entry = REDUCERS[key]
    for name in (name for name, builtin in DATASETS.items() if not builtin.downloads):
        data = builtin_sample(name)
        if data.kind == "table" and (entry.needs_text or (entry.needs_non_negative and data.X.min() < 0)):
            continue
        if data.kind == "text" and entry.needs_table:
            continue
        dim = min(2, len(set(data.labels)) - 1) if key == "lda" else 2
        result = compare_curves(data, key, OTHER, "trustworthiness", [dim], jobs=1)
        assert result.scores.notna().all(axis=None), (name, result.notes)


def principal_components(rows):
    return decomposition.PCA(2, svd_solver="full").fit_transform(rows)


def umap(seed):
    return pytest.importorskip("umap").UMAP(7, 2, min_dist=0.4, random_state=seed, n_jobs=1)


def locally_linear(method):
    return lambda seed: manifold.LocallyLinearEmbedding(n_neighbors=14, method=method, random_state=seed)


LIBRARY_MODELS = {
    "pca": lambda seed: decomposition.PCA(2),
    "truncated_svd": lambda seed: decomposition.TruncatedSVD(2, random_state=seed),
    "factor_analysis": lambda seed: decomposition.FactorAnalysis(2, random_state=seed),
    "nmf:max_iter=7": lambda seed: decomposition.NMF(2, max_iter=7, random_state=seed),
    "random_projection": lambda seed: random_projection.GaussianRandomProjection(2, random_state=seed),
    "sparse_random_projection": lambda seed: random_projection.SparseRandomProjection(2, random_state=seed),
    "feature_agglomeration": lambda seed: FeatureAgglomeration(2),
    "isomap:n_neighbors=6": lambda seed: manifold.Isomap(n_neighbors=6),
    "kernel_pca:gamma=0.7": lambda seed: decomposition.KernelPCA(2, kernel="rbf", gamma=0.7),
    "kernel_pca:gamma_factor=5": lambda seed: decomposition.KernelPCA(2, kernel="rbf", gamma=5 / X.var(axis=0).sum()),
    "kernel_pca:kernel=poly,gamma=0.2,degree=2": lambda seed: decomposition.KernelPCA(
        2, kernel="poly", gamma=0.2, degree=2
    ),
    "lle:n_neighbors=14": locally_linear("standard"),
    "modified_lle:n_neighbors=14": locally_linear("modified"),
    "laplacian_eigenmaps:n_neighbors=14": lambda seed: manifold.SpectralEmbedding(2, n_neighbors=14, random_state=seed),
    "classical_mds": lambda seed: manifold.ClassicalMDS(2),
    "mds:max_iter=3": lambda seed: manifold.MDS(2, n_init=1, init="classical_mds", max_iter=3),
    "umap:n_neighbors=7,min_dist=0.4": umap,
    "pacmap:n_neighbors=6": lambda seed: pytest.importorskip("pacmap").PaCMAP(2, 6, random_state=seed >> 1),
    "nca:max_iter=2": lambda seed: NeighborhoodComponentsAnalysis(2, max_iter=2, random_state=seed),
    "lda": lambda seed: LinearDiscriminantAnalysis(n_components=2),
}


@pytest.mark.parametrize("reducer", LIBRARY_MODELS)
def test_a_wrapped_reducer_matches_its_library(reducer):
    found = embed(reducer, X)
    labels = [LABELS] if REDUCERS[reducer.partition(":")[0]].supervised else []
    expected = LIBRARY_MODELS[reducer](seed_of(reducer)).fit_transform(X.copy(), *labels)
    np.testing.assert_allclose(pdist(found), pdist(expected), atol=1e-6)


@FORMS
def test_truncate_keeps_the_first_columns(form):
    np.testing.assert_array_equal(embed("truncate", form(X + OFFSET), dim=3), (X + OFFSET)[:, :3])


def test_truncate_refuses_text():
    with pytest.raises(DrCoreError, match="needs a table, and this data is text"):
        compare_curves(builtin_sample("scipy_docs"), "lsa", "truncate", dims=[2])


def test_ica_matches_its_library():
    model = decomposition.FastICA(2, max_iter=1, random_state=seed_of("ica:max_iter=1"))
    np.testing.assert_allclose(embed("ica:max_iter=1", X), model.fit_transform(principal_components(X)), atol=1e-9)


def test_text_reducers_match_their_libraries():
    texts = list(builtin_sample("scipy_docs").X)
    exact = decomposition.TruncatedSVD(2, algorithm="arpack").fit_transform(TfidfVectorizer().fit_transform(texts))
    np.testing.assert_allclose(
        pdist(embed("lsa:weighting=tfidf,stop_words=none", texts, None)), pdist(exact), atol=0.02
    )
    counts = CountVectorizer().fit_transform(texts)
    seed = seed_of("topic_lda:max_iter=2", texts)
    topics = decomposition.LatentDirichletAllocation(2, max_iter=2, random_state=seed).fit_transform(counts)
    np.testing.assert_allclose(embed("topic_lda:max_iter=2", texts, None), topics, atol=1e-9)


@pytest.mark.parametrize(("tokens", "split"), [("spaces", str.split), ("words", CountVectorizer().build_analyzer())])
def test_word2vec_matches_gensim(tokens, split):
    reducer = f"word2vec:algorithm=skip_gram,window=2,min_count=1,epochs=7,tokens={tokens}"
    texts = list(builtin_sample("scipy_docs").X)
    found, documents = embed(reducer, texts, None), [split(text) for text in texts]
    settings = {"sg": 1, "window": 2, "min_count": 1, "epochs": 7, "seed": seed_of(reducer, texts)}
    model = pytest.importorskip("gensim.models").Word2Vec(documents, vector_size=2, workers=1, **settings)
    np.testing.assert_allclose(found, [model.wv[words].mean(axis=0) for words in documents], atol=1e-5)


@pytest.mark.parametrize(("name", "expected"), [("digits", 0.885), ("breast_cancer", 0.812), ("wine", 0.880)])
def test_ltsa_and_hessian_lle_work_on_real_data(name, expected):
    result = compare_curves(name, "ltsa", "hessian_lle", "trustworthiness", [2], jobs=1)
    assert result.scores.loc[2, "ltsa"] == pytest.approx(expected, abs=0.003)
    assert result.scores.loc[2, "hessian_lle"] > 0.75
    assert not has_note(result, "one point")


@pytest.mark.parametrize("n_rows", [100, 600], ids=["dense solver", "sparse solver"])
@pytest.mark.parametrize("key", ["ltsa", "hessian_lle"])
def test_tangent_methods_recover_a_flat_sheet_with_repeated_rows(key, n_rows):
    rng = np.random.default_rng(1)
    sheet = rng.random((n_rows, 2))[np.r_[:n_rows, [0] * 20]]
    found = embed(key, sheet @ rng.normal(size=(2, 5)), None)
    affine = np.column_stack([found, np.ones(len(found))])
    np.testing.assert_allclose(affine @ np.linalg.lstsq(affine, sheet)[0], sheet, atol=1e-6)


def test_perplexity_is_checked_against_the_half():
    result = compare(X, "pca", "tsne:perplexity=50", dims=[2])
    assert result.confirmation is None
    assert "perplexity of 50 must be below the 40 rows" in result.curves.why_unconfirmed


@pytest.mark.parametrize("n_rows", [9, 80])
@pytest.mark.parametrize("key", ["lda", "nca"])
def test_continuous_labels_are_refused_before_any_work(key, n_rows):
    with pytest.raises(DrCoreError, match=f"needs classes, and the {n_rows} rows have {n_rows} different labels"):
        compare_curves(Dataset(X[:n_rows], X[:n_rows, 0]), "pca", key, "pearson_r", [2])


def test_metric_mds_leaks_no_note_about_its_library():
    assert not has_note(compare_curves(X, "pca", "mds", dims=[2]), "MDS")
