from collections import Counter
from functools import partial

import numpy as np
import pytest
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from sklearn.base import clone
from sklearn.datasets import fetch_20newsgroups
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dr_core import Dataset, DrCoreError, load_dataset, load_result, make_reducer, score
from dr_core.engine.plan import DatasetCache
from dr_core.engine.planning import plan_for
from dr_core.examples.recordings import recorded
from dr_core.reducers.gensim_kernel import _DrawnAhead, infer
from dr_core.report import conditions
from tests.reducers.support import fit_transform
from tests.support import case, compare_curves, has_note

LECTURE_DOC2VEC = "doc2vec:algorithm=dm,epochs=3,tokens=spaces"


@pytest.fixture(scope="module")
def docs():
    return load_dataset("scipy_docs", rows=200)


@pytest.mark.parametrize(
    ("weighting", "vectorizer"),
    [
        ("counts", CountVectorizer),
        ("tfidf", TfidfVectorizer),
        ("log_tfidf", partial(TfidfVectorizer, sublinear_tf=True)),
    ],
)
@pytest.mark.parametrize("stop_words", ["english", None])
def test_lsa_has_the_singular_values_of_the_document_term_matrix(docs, weighting, vectorizer, stop_words):
    embedding = fit_transform(f"lsa:weighting={weighting},stop_words={stop_words or 'none'}", docs.X, 20, 0)
    exact = np.linalg.svd(vectorizer(stop_words=stop_words).fit_transform(docs.X).toarray(), compute_uv=False)
    np.testing.assert_allclose(np.linalg.norm(embedding, axis=0), exact[:20], rtol=0.02)


@pytest.mark.parametrize("dm", [0, 1])
def test_inference_is_gensims_own_given_the_same_random_draws(docs, monkeypatch, dm):
    documents = [text.split() for text in docs.X[:30]]
    tagged = [TaggedDocument(tokens, [row]) for row, tokens in enumerate(documents)]
    model = Doc2Vec(tagged, vector_size=8, dm=dm, epochs=4, workers=1)
    starts = iter((np.random.default_rng(5).random((30, 8), dtype=np.float32) - 0.5) / 8)
    monkeypatch.setattr("gensim.models.doc2vec.pseudorandom_weak_vector", lambda *_, **__: next(starts))
    model.random = np.random.RandomState(3)
    expected = [model.infer_vector(tokens) for tokens in documents]
    model.random = np.random.RandomState(3)
    np.testing.assert_allclose(infer(model, documents, np.random.default_rng(5)), expected, atol=1e-6)


@pytest.mark.parametrize("algorithm", ["dm", "dbow"])
def test_numbered_words_and_padded_vectors_change_nothing(docs, algorithm):
    documents = [text.encode("ascii", "ignore").decode().split() for text in docs.X[:40]]
    tagged = [TaggedDocument(tokens, [row]) for row, tokens in enumerate(documents)]
    plain = Doc2Vec(vector_size=10, dm=int(algorithm == "dm"), min_count=1, epochs=3, workers=1, seed=7)
    plain.build_vocab(tagged)
    rng = np.random.default_rng(7)
    plain.random = _DrawnAhead(rng)
    plain.train(tagged, total_examples=40, epochs=3)
    texts = tuple(map(" ".join, documents))
    ours = fit_transform(f"doc2vec:algorithm={algorithm},min_count=1,epochs=3,tokens=spaces", texts, 10, 7)
    np.testing.assert_allclose(ours, infer(plain, documents, rng), atol=1e-3)


def test_empty_documents_are_counted():
    data = case("text_small")
    counts = Counter(" ".join(data.X).split())
    n_empty = sum(all(counts[word] < 5 for word in text.split()) for text in data.X)
    assert n_empty > 0
    assert has_note(compare_curves(data, "lsa", LECTURE_DOC2VEC, dims=[2, 4]), f"{n_empty} document(s) are empty")


def test_cut_documents_are_counted():
    data = case("text_long")
    n_long = sum(len(text.split()) > 10_000 for text in data.X)
    assert has_note(
        compare_curves(data, "lsa", LECTURE_DOC2VEC, "logistic_train", [2]), f"{n_long} document(s) were cut"
    )


@pytest.mark.parametrize("key", ["doc2vec", "word2vec"])
def test_under_training_is_noted_and_the_default_mends_it(key):
    result = compare_curves(case("short_texts"), f"{key}:epochs=1", key, "logistic_cv", [10])
    assert result.scores.iloc[0, 0] < 0.7 < 0.95 < result.scores.iloc[0, 1]
    (note,) = (note for note in result.notes if "under-trained" in note)
    assert "epochs=1 is too few" in note
    assert f"Set epochs={170 if key == 'doc2vec' else 60} or more" in note


def test_the_defaults_classify_new_posts(newsgroups):
    groups = ["comp.graphics", "rec.sport.baseball", "sci.space", "talk.politics.mideast"]
    posts = fetch_20newsgroups(categories=groups, remove=("headers",))
    data = Dataset(posts.data[:800], posts.target[:800])
    result = compare_curves(data, "lsa", "doc2vec", "logistic_cv", [30], holdout=0.25, jobs=1)
    assert (result.scores >= 0.85).all(axis=None), result.scores
    assert not has_note(result, "under-trained")


@pytest.mark.parametrize("key", ["doc2vec", "word2vec"])
def test_epochs_follow_the_whole_corpus(key):
    def epochs(n_texts, spec=key):
        texts = [f"word{row} " + "some more words here " * 50 for row in range(n_texts)]
        plan = plan_for(texts, ["lsa", spec], "q_nx", [2], holdout=0.25)
        assert plan.halves.reducers == plan.reducers
        return plan.reducers[1].settings["epochs"]

    assert [epochs(100), epochs(800), epochs(100, f"{key}:epochs=7")] == [100, 40, 7]


def test_short_documents_get_more_passes_of_doc2vec():
    texts = [f"word{row} " + "some more words " * 3 for row in range(16_000)]
    plan = plan_for(texts, ["doc2vec", "word2vec"], "q_nx", [2], confirm=False)
    assert [reducer.settings["epochs"] for reducer in plan.reducers] == [200, 40]


def test_the_epochs_that_were_used_are_named_and_saved(tmp_path):
    texts = case("short_texts")
    compare_curves(texts, "lsa", "word2vec", "knn_error", [2], jobs=1).save(tmp_path / "result.json")
    result = load_result(tmp_path / "result.json")
    assert result.curves.request.reducers == ("lsa", "word2vec:epochs=100")
    assert list(result.curves.table()) == ["lsa", "word2vec"]
    assert "default settings: Averaged word2vec (epochs=100)" in conditions.compared_line([result.curves])


def test_the_lectures_settings_keep_the_seeds_of_its_recorded_run(docs):
    plan = plan_for(docs, ["lsa:weighting=counts,stop_words=none", LECTURE_DOC2VEC], "q_nx", [2], confirm=False)
    assert plan.request.reducers == recorded("lecture").curves.request.reducers
    assert [reducer.identity for reducer in plan.reducers] == ["lsa", "doc2vec"]


def test_lsa_takes_a_table_as_it_is(wine):
    expected = make_reducer("truncated_svd", 2).fit_transform(wine.X)
    np.testing.assert_allclose(clone(make_reducer("lsa", 2)).fit_transform(wine.X), expected)
    assert "weighting = counts" in compare_curves(wine, "lsa", "pca", dims=[2]).methods()
    for setting in ("weighting=log_tfidf", "stop_words=english"):
        with pytest.raises(DrCoreError, match=f"{setting} needs text"):
            compare_curves(wine, f"lsa:{setting}", "pca", dims=[2])


def test_texts_of_stop_words_alone_are_refused():
    with pytest.raises(DrCoreError, match="Set stop_words=none"):
        make_reducer("lsa", 1).fit(["to be or so", "the one", "and the other"])


def test_no_word_reaches_min_count():
    data = Dataset([f"word{row} other{row}" for row in range(30)], [0, 1] * 15)
    with pytest.raises(DrCoreError, match=r"No word appears 2 times.*Set min_count to 1"):
        compare_curves(data, "lsa", "doc2vec", dims=[2])


def test_logistic_measures_equal_scikit_learn(digits):
    points, labels = digits.X[:, 18:24], digits.labels
    trained = LogisticRegression().fit(points / 16, labels).score(points / 16, labels)
    assert score(digits.X, points / 16, "logistic_train", labels).value == trained
    folds = PredefinedSplit(DatasetCache.of(digits).folds(seed=0))
    predicted = cross_val_predict(make_pipeline(StandardScaler(), LogisticRegression()), points, labels, cv=folds)
    assert score(digits.X, points, "logistic_cv", labels).value == np.mean(predicted == labels)


def test_the_recorded_lecture_run_agrees_with_the_lectures_code():
    result = recorded("lecture")
    assert (result.dims, result.curves.data.n_rows) == (list(range(50, 501, 10)), 11_314)
    np.testing.assert_allclose(result.scores.loc[[50, 270, 500]].T, [[0.5, 0.85, 0.93], [0.43, 0.44, 0.44]], atol=0.03)


def test_lsa_keeps_negations():
    embedding = make_reducer("lsa", 3).fit_transform(["the film is good", "the film is not good", "a bad meal"] * 2)
    assert np.linalg.norm(embedding[0] - embedding[1]) > 1e-3
