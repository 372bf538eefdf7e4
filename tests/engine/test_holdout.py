"""Scores on held-out rows, against plain scikit-learn pipelines."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dr_core
from dr_core import Dataset, DrCoreError, DrCoreWarning, load_dataset, load_result, rank
from dr_core.engine.plan import ALL_ROWS, SplitKey
from dr_core.engine.planning import plan_for
from dr_core.engine.splits import make_split
from tests.support import compare_curves as compare
from tests.support import has_note, outcome_of

X, y = load_wine(return_X_y=True)
Z = StandardScaler().fit_transform(X)
IS_NEW = np.arange(len(X)) % 4 == 0
TRAIN, NEW = Dataset(Z[~IS_NEW], y[~IS_NEW]), Dataset(Z[IS_NEW], y[IS_NEW])


def accuracy(steps, train, train_labels, new, new_labels):
    return make_pipeline(*steps, StandardScaler(), LogisticRegression()).fit(train, train_labels).score(new, new_labels)


def recall(model, base, queries, metric):
    def nearest(rows, asked):
        return NearestNeighbors(n_neighbors=10, metric=metric, algorithm="brute").fit(rows).kneighbors(asked)[1]

    found = nearest(model.fit_transform(base), model.transform(queries))
    return np.mean([len(set(a) & set(b)) / 10 for a, b in zip(nearest(base, queries), found, strict=True)])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_table_scores_as_a_plain_pipeline(metric):
    result = compare(TRAIN, "pca", "truncated_svd", ["recall", "logistic_cv"], [2, 5], holdout=NEW, metric=metric)
    for column, dim in enumerate([2, 5]):
        for side, model in enumerate([PCA(dim), TruncatedSVD(dim, algorithm="arpack")]):
            expected = recall(model, TRAIN.X, NEW.X, metric), accuracy([model], TRAIN.X, y[~IS_NEW], NEW.X, y[IS_NEW])
            np.testing.assert_allclose(result.curves.values[:, side, column], expected, atol=1e-12)


def test_text_scores_as_a_plain_pipeline():
    docs = load_dataset("scipy_docs", rows=240)
    train, new = Dataset(docs.X[::2], docs.labels[::2]), Dataset(docs.X[1::2], docs.labels[1::2])
    result = compare(
        train,
        "pca",
        "lsa:weighting=tfidf,stop_words=none",
        ["recall", "logistic_cv"],
        [8],
        holdout=new,
        metric="cosine",
    )
    vectorizer = TfidfVectorizer().fit(train.X)
    base, queries = vectorizer.transform(train.X), vectorizer.transform(new.X)
    # LSA's randomised solver differs a little from the exact one.
    for side, (model, atol) in enumerate([(PCA(8), 1e-12), (TruncatedSVD(8, algorithm="arpack"), 0.03)]):
        expected = recall(model, base, queries, "cosine"), accuracy([model], base, train.labels, queries, new.labels)
        np.testing.assert_allclose(result.curves.values[:, side, 0], expected, atol=atol)


def test_other_measures_score_the_new_rows_among_themselves_and_votes_come_from_the_training_rows():
    result = compare(TRAIN, "pca", "lda", ["trustworthiness:k=5", "knn_error:k=1"], [2], holdout=NEW)
    for side, model in enumerate([PCA(2), LinearDiscriminantAnalysis()]):
        votes = make_pipeline(model, KNeighborsClassifier(1)).fit(TRAIN.X, TRAIN.labels)
        expected = trustworthiness(NEW.X, model.transform(NEW.X), n_neighbors=5), votes.score(NEW.X, NEW.labels)
        np.testing.assert_allclose(result.curves.values[:, side, 0], expected, atol=1e-12)


def test_imputing_and_scaling_learn_from_the_training_rows_alone(tmp_path):
    table = pd.DataFrame(np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)).add_prefix("x")
    table.loc[IS_NEW, "x0"] += 3
    for name, rows in (("all", slice(None)), ("train", ~IS_NEW), ("new", IS_NEW)):
        table.assign(label=y)[rows].to_csv(tmp_path / f"{name}.csv", index=False)

    def expected(fitted, scored):
        steps = [SimpleImputer(strategy="median"), StandardScaler(), PCA(2)]
        placed = make_pipeline(*steps).fit(table.iloc[fitted]).transform(table.iloc[scored])
        return np.abs(placed).mean() / 10

    def size(X, Y):
        return np.abs(Y).mean() / 10

    options = {"label": "label", "missing": "impute", "standardize": True}
    given = compare(
        load_dataset(tmp_path / "train.csv", **options), "pca", "pca", size, [2], holdout=tmp_path / "new.csv"
    )
    assert given.scores.iloc[0, 0] == pytest.approx(expected(~IS_NEW, IS_NEW), abs=1e-9)
    data = load_dataset(tmp_path / "all.csv", **options)
    split = make_split(plan_for(data, ["pca", "pca"], size, [2], holdout=0.25), ALL_ROWS)
    drawn = compare(data, "pca", "pca", size, [2], holdout=0.25)
    assert drawn.scores.iloc[0, 0] == pytest.approx(expected(split.fitted, split.scored), abs=1e-9)


def test_the_new_rows_change_no_fitted_value_and_no_chosen_setting():
    def run(new):
        fitted = []

        class Spy(PCA):
            def transform(self, X):
                fitted.append(self.components_.tobytes())
                return super().transform(X)

        result = compare(TRAIN, Spy(), "kernel_pca", "logistic_cv", [2, 3], holdout=new, tune=4)
        return fitted, result.chosen, result.trials["selection_score"].tolist(), result.scores.to_numpy().tolist()

    plain, changed = run(NEW), run(Dataset(3 * NEW.X[::2] + 1, NEW.labels[::-2]))
    assert plain[0]
    assert plain[:3] == changed[:3]
    assert plain[3] != changed[3]


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_disjoint_and_stratified_and_keep_duplicates_whole(seed):
    data = Dataset(np.vstack([Z, Z[:40]]), np.r_[y, y[:40]])
    plan = plan_for(data, ["pca", "isomap"], "logistic_cv", [2], holdout=0.3, tune=2, confirm=True, seed=seed)
    used = {}
    for half in (-1, 0, 1):
        split, tuning = make_split(plan, SplitKey(half)), make_split(plan, SplitKey(half, is_tuning=True))
        assert set(split.fitted % len(Z)).isdisjoint(split.scored % len(Z))
        assert set(tuning.fitted % len(Z)).isdisjoint(tuning.scored % len(Z))
        assert {*tuning.fitted, *tuning.scored} == set(split.fitted)
        used[half] = np.r_[split.fitted, split.scored]
        wanted = 0.3 * np.bincount(data.labels[used[half]])
        assert np.abs(np.bincount(data.labels[split.scored]) - wanted).max() <= 1
    assert sorted([*used[0], *used[1]]) == list(range(data.n_rows))


def test_the_confirmation_halves_the_new_rows_too():
    plan = plan_for(TRAIN, ["pca", "isomap"], "logistic_cv", [2], holdout=NEW, confirm=True, splits=6)
    first, second = (make_split(plan, SplitKey(half)).scored - TRAIN.n_rows for half in (10, 11))
    assert sorted([*first, *second]) == list(range(NEW.n_rows))
    result = dr_core.compare(TRAIN, "random_projection", "pca", "recall", "2:5", holdout=NEW, splits=6)
    assert result.curves.halves.shape == (1, 2, 12, 4)
    assert result.confirmation.outcome == "b_better"


def test_more_splits_keep_the_first_five(wine):
    five, ten = (dr_core.compare(wine, "pca", "random_projection", dims=[2], splits=n) for n in (5, 10))
    np.testing.assert_array_equal(ten.curves.halves[:, :, :10], five.curves.halves)
    found = ten.confirmation
    assert found.interval[1] - found.estimate == pytest.approx(2.228139 * found.standard_error)  # t on 10 degrees


def test_baselines_robustness_and_ranking_work_on_held_out_rows(wine, tmp_path):
    result = compare(
        wine, "pca", "lda", "recall", [1, 2], holdout=0.3, baselines=True, robustness=True, metric="cosine"
    )
    assert (result.baselines["unreduced"] == 1).all()
    assert (result.baselines["chance"] < 0.2).all()
    assert not np.isnan(result.curves.values).any()
    ranking = rank(wine, ["pca", "isomap", "truncate"], "recall", [2, 3], holdout=0.3, tune=2, confirm=False)
    for saved in (result, ranking):
        saved.save(tmp_path / "result.json")
        assert load_result(tmp_path / "result.json").to_dict() == saved.to_dict()


def test_the_store_tells_holdouts_and_metrics_apart(store):
    options = [{}, {"holdout": 0.25}, {"holdout": 0.5}, {"holdout": NEW}, {"holdout": NEW.X[:30]}, {"metric": "cosine"}]
    for expected in (0, 4):
        for changes in options:
            seen = []
            result = compare(TRAIN, "pca", "truncate", "recall", [2, 3], progress=seen.append, **changes)
            assert seen[-1].reused == expected
            assert outcome_of(result) == outcome_of(
                compare(TRAIN, "pca", "truncate", "recall", [2, 3], cache=False, **changes)
            )


def test_the_official_test_posts(newsgroups):
    data = load_dataset("20newsgroups", groups=["sci.med", "rec.autos"], rows=200)
    result = compare(data, "lsa", "lsa:weighting=tfidf", dims=[10], holdout="official")
    assert (result.curves.held_out.n_fitted, result.curves.held_out.n_scored) == (200, 792)
    assert result.scores.iloc[0, 1] > 0.8


def test_only_queries_are_sampled():
    result = compare(TRAIN, "pca", "truncate", "recall", [13], holdout=NEW, score_rows=20)
    assert has_note(result, "queries", "20 of the 45 held-out rows")
    assert (result.scores == 1).all(axis=None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"holdout": NEW.X[:, :5]}, "13"),
        ({"holdout": Dataset(NEW.X, NEW.labels + 1)}, "classes that no training row has"),
        ({"holdout": np.vstack([NEW.X, TRAIN.X[:2]])}, r"2 of the 47 new rows also occur.*46"),
        ({"holdout": NEW.X, "measure": "logistic_cv"}, "new rows have none"),
        ({"holdout": 0.02}, "at least 10"),
        ({"holdout": 0.98}, "at least 10"),
        ({"holdout": 25}, "between 0 and 1"),
        ({"holdout": True}, "between 0 and 1"),
        ({"holdout": float("nan")}, "between 0 and 1"),
        ({"holdout": "official"}, "20newsgroups"),
        ({"holdout": "absent.csv"}, "no file"),
        ({"holdout": 0.1, "measure": "trustworthiness:k=12"}, "scores 13 others.*largest k"),
        *(({"holdout": 0.3, "b": key}, "cannot place new rows") for key in ("tsne", "mds", "laplacian_eigenmaps")),
        ({"holdout": 0.3, "b": {2: TRAIN.X[:, :2]}}, "cannot place new rows"),
        ({"metric": "manhattan"}, "euclidean, cosine"),
        ({"metric": "cosine", "measure": "stress_raw"}, "cannot use the cosine"),
        ({"metric": "cosine", "measure": "logistic_cv"}, "compares no rows"),
        ({"metric": "cosine", "data": np.vstack([Z, np.zeros(13)])}, "zero vectors.*179"),
        ({"metric": "cosine", "holdout": np.vstack([NEW.X, np.zeros(13)])}, "new rows are zero vectors"),
        ({"splits": 2}, "at least 5"),
    ],
)
def test_bad_input_is_refused_before_any_work(changes, message):
    request = {"data": TRAIN, "a": "pca", "b": "isomap", "measure": "recall", "dims": [2], **changes}
    with pytest.raises(DrCoreError, match=message):
        compare(**request, progress=lambda _: pytest.fail("the work began"))


def test_splits_without_the_confirmation_are_said_to_do_nothing(wine):
    with pytest.warns(DrCoreWarning, match="no effect without the confirmation"):
        compare(wine, "pca", "truncate", dims=[2], splits=10)
    with pytest.warns(DrCoreWarning, match="no effect without the confirmation"):
        rank(wine, ["pca", "truncate", "random_projection"], dims=[2], splits=10, confirm=False)
