"""``make_reducer``: every reducer as a scikit-learn estimator that keeps its model."""

import gc
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.manifold import TSNE
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from dr_core import Dataset, DrCoreError
from dr_core.choices import choose
from dr_core.reducers.features import FeatureCache
from dr_core.reducers.linear import UncentredSVD
from dr_core.reducers.model import make_reducer
from dr_core.reducers.supplied import reducer_from
from dr_core.reducers.table import REDUCERS
from tests.reducers.test_reducer_contracts import LABELS, X, embed, require
from tests.support import compare_curves

pytestmark = pytest.mark.filterwarnings("ignore")

NO_MAP = ["laplacian_eigenmaps", "classical_mds", "mds", "tsne"]
# They optimise all the rows of a call together.
JOINT = ("umap", "pacmap", "nmf")
# They place a row by another calculation than the fit's, so a fitted row lands near its place and not on it.
INEXACT = (*JOINT, "lle", "modified_lle", "hessian_lle", "ltsa", "doc2vec")
N_FITTED = 64

_rng = np.random.default_rng(0)
TEXTS = [
    " ".join([f"only{row}", *(f"topic{label}word{word}" for word in _rng.integers(8, size=12)), "shared"])
    for row, label in enumerate(LABELS)
]


def rows_for(key):
    require(key)
    return TEXTS if REDUCERS[key].needs_text or key == "lsa" else X


@pytest.mark.parametrize("key", [key for key in REDUCERS if key not in NO_MAP])
def test_a_reducer_places_new_rows_through_clone_pipeline_and_pickle(key):
    rows = rows_for(key)
    known, new = rows[:N_FITTED], rows[N_FITTED:]
    pipeline = clone(make_pipeline(make_reducer("doc2vec:epochs=40" if key == "doc2vec" else key, 3, seed=4)))
    fitted = pipeline.fit_transform(known, LABELS[:N_FITTED])
    placed = pipeline.transform(new)
    assert placed.shape == (len(new), 3)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(pipeline)).transform(new), placed, atol=1e-6)
    # Chance is about one in four.
    assert np.mean(LABELS[cdist(placed, fitted).argmin(axis=1)] == LABELS[N_FITTED:]) > 0.4
    if key not in JOINT:
        np.testing.assert_allclose(pipeline.transform(new[5:6]), placed[5:6], atol=1e-6)
        np.testing.assert_allclose(pipeline.transform(new[::-1]), placed[::-1], atol=1e-6)
    if key not in INEXACT:
        np.testing.assert_allclose(pipeline.transform(known), fitted, atol=1e-6)


@pytest.mark.parametrize("key", [key for key in REDUCERS if key not in ("umap", "pacmap", "minilm")])
def test_fit_transform_is_the_embedding_that_a_comparison_scores(key):
    rows = rows_for(key)
    np.testing.assert_array_equal(make_reducer(key, 2).fit_transform(rows, LABELS), embed(key, rows))


def test_a_reducer_without_a_map_says_why_it_has_no_transform():
    assert [key for key, entry in REDUCERS.items() if not entry.places_new_rows] == NO_MAP
    for key in NO_MAP:
        assert not hasattr(make_reducer(key, 2), "transform")
        with pytest.raises(AttributeError, match=f"{REDUCERS[key].label} cannot place new rows"):
            make_reducer(key, 2).transform(X)
    assert make_pipeline(StandardScaler(), make_reducer("classical_mds", 2)).fit_transform(X).shape == (80, 2)
    assert reducer_from(PCA()).places_new_rows
    assert not reducer_from(TSNE()).places_new_rows


def test_lsa_places_new_texts_by_words_that_one_document_uses():
    known = ["aa aa aa bb cc", "cc dd ee ee", "cc ff", "cc ff"]
    new = ["aa", "bb ee unseen", "dd ff aa"]
    vectorizer = CountVectorizer().fit(known)
    directions = np.linalg.svd(vectorizer.transform(known).toarray())[2][:3]
    placed = make_reducer("lsa:weighting=counts", 3).fit(known).transform(new)
    np.testing.assert_allclose(abs(placed), abs(vectorizer.transform(new) @ directions.T), atol=1e-5)


def test_imputing_and_scaling_are_learned_from_the_fitted_rows():
    holed = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    ours = make_reducer("pca", 2, standardize=True, impute=True).fit(holed[:60])
    peer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), PCA(2)).fit(holed[:60])
    np.testing.assert_allclose(ours.transform(holed[60:]), peer.transform(holed[60:]), atol=1e-9)


@pytest.mark.parametrize("key", ["pca", "isomap", "diffusion_maps"])
def test_new_rows_may_be_sparse_or_dense_and_of_any_magnitude(key):
    expected = abs(make_reducer(key, 2).fit(X[:60]).transform(X[60:]))
    unit = 1e30 if REDUCERS[key].keeps_units else 1
    for fitted_form, new_form in ((np.asarray, sparse.coo_array), (sparse.csc_matrix, np.asarray)):
        placed = make_reducer(key, 2).fit(fitted_form(X[:60] * 1e30)).transform(new_form(X[60:] * 1e30))
        np.testing.assert_allclose(abs(placed) / unit, expected, atol=1e-6)


def test_a_grid_search_sets_the_dimension_and_the_settings():
    pipeline = Pipeline([("reduce", make_reducer("kernel_pca:gamma=1e6", 1)), ("knn", KNeighborsClassifier(3))])
    grid = {"reduce__n_components": [1, 3], "reduce__gamma": [1e6, 0.1]}
    best = GridSearchCV(pipeline, grid, cv=2, error_score=0).fit(X, LABELS).best_estimator_["reduce"]
    assert best.get_params()["gamma"] == 0.1
    np.testing.assert_array_equal(
        best.transform(X), make_reducer("kernel_pca:gamma=0.1", best.n_components).fit(X).transform(X)
    )
    assert "gamma=0.1" in repr(best)
    assert "gamma" in best._repr_html_()
    assert best.set_params(reducer="isomap:n_neighbors=7").get_params()["n_neighbors"] == 7


def test_data_frames_keep_their_index_and_must_keep_their_columns():
    frame = pd.DataFrame(X, columns=list("abcdef"), index=range(100, 180))
    model = make_reducer("pca", 2, standardize=True).set_output(transform="pandas")
    for output in (model.fit_transform(frame), clone(model).fit(frame).transform(frame)):
        assert (list(output), list(output.index)) == (["pca0", "pca1"], list(frame.index))
    with pytest.raises(DrCoreError, match="feature names"):
        model.transform(frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_reducer("pcaa", 2), "Did you mean 'pca'"),
        (lambda: make_reducer(PCA(), 2), "not the name of a reducer"),
        (lambda: make_reducer("pca", 0), "n_components must be a whole number"),
        (lambda: make_reducer("pca", 7).fit(X), "limit is 6.*Set the dimension to 6"),
        (lambda: make_reducer("isomap", 2).set_params(n_neighbors=1).fit(X), "n_neighbors of isomap"),
        (lambda: make_reducer("lda", 2).fit(X), "Give them as y"),
        (lambda: make_reducer("lda", 2).fit(X, LABELS[1:]), "one label for each"),
        (lambda: make_reducer("topic_lda", 2).fit(X), "reads documents"),
        (lambda: make_reducer("pca", 2).fit(X * np.nan), "impute=True"),
        (lambda: make_reducer("pca", 2, standardize=True).fit(TEXTS), "dense tables"),
        (lambda: make_reducer("pca", 2).fit(X).transform(X[:, :5]), "5 features"),
        (lambda: make_reducer("pca", 2).fit(X).transform(TEXTS), "fitted on a table"),
        (lambda: make_reducer("lsa", 2).fit(TEXTS).transform("one text"), "list of texts"),
        (lambda: make_reducer("lsa", 2).fit([*TEXTS, None]), "Item 80"),
        (lambda: make_reducer("nmf", 2).fit(X).transform(-X), "negative"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises(DrCoreError, match=message):
        call()


def test_a_setting_is_an_attribute():
    model = make_reducer("isomap", 2)
    assert model.n_neighbors == model.get_params()["n_neighbors"] != 40
    model.n_neighbors = 40
    assert clone(model).n_neighbors == pickle.loads(pickle.dumps(model)).n_neighbors == 40
    np.testing.assert_array_equal(model.fit_transform(X), make_reducer("isomap:n_neighbors=40", 2).fit_transform(X))
    assert not hasattr(model, "perplexity")
    model.perplexity = 5
    with pytest.raises(DrCoreError, match="perplexity"):
        model.fit(X)


def test_only_nmf_is_tagged_as_needing_positive_values():
    assert [key for key in REDUCERS if get_tags(make_reducer(key, 2)).input_tags.positive_only] == ["nmf"]


def test_transform_needs_a_fit():
    with pytest.raises(NotFittedError):
        make_reducer("pca", 2).transform(X)


def test_reducers_and_settings_share_their_steps():
    cache = FeatureCache(tuple(TEXTS))
    specs = ("doc2vec:min_count=5", "word2vec", "doc2vec:min_count=1", "pca", "lsa:weighting=tfidf,stop_words=none")
    doc2vec, word2vec, rare, pca, lsa = (cache.for_reducer(choose(REDUCERS, "reducer", spec)) for spec in specs)
    assert doc2vec.values is word2vec.values
    assert doc2vec.key == word2vec.key != rare.key
    assert pca.values is cache.matrix
    assert lsa.steps[:2] == cache.original.steps


def test_a_sweep_keeps_no_model():
    def count_models():
        gc.collect()
        return sum(type(thing) is UncentredSVD for thing in gc.get_objects())

    before, data = count_models(), Dataset(TEXTS)
    result = compare_curves(data, "lsa", "truncated_svd", dims=[2, 3], jobs=1)
    assert result.scores.notna().all(axis=None)
    assert count_models() == before
