"""The record behind Inspect, and ``compare_rows``."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group
from sklearn.datasets import load_digits, load_wine
from sklearn.neighbors import NearestNeighbors

from dr_core import Dataset, DrCoreError, compare_rows, load_dataset
from dr_core.engine import diagnostics
from dr_core.engine.diagnostics import aligned, diagnose
from dr_core.engine.planning import plan_for
from dr_core.engine.sweep import sweep
from dr_core.results.diagnostics import difference_by, most_disagreed, neighbours_of, point_differences, row_table
from tests.support import case
from tests.support import compare_curves as compare

X = np.random.default_rng(0).normal(size=(90, 6)) * [6, 5, 4, 3, 2, 1]
FRAME = pd.DataFrame(X, [f"cell {row}" for row in range(90)], list("uvwxyz"))
DATA = Dataset(FRAME, np.digitize(X[:, 0] + X[:, 3], [-3, 3]), group_by=np.arange(90) // 5)
SIDES = ["random_projection", "pca"]


def inspect(data=DATA, sides=SIDES, measure=None, dim=2, **options):
    return diagnose(plan_for(data, sides, measure, [dim], **options), dim)


@pytest.mark.parametrize(
    ("sides", "measure", "options", "n_scored"),
    [
        (SIDES, "trustworthiness", {}, 90),
        (SIDES, "mrre", {"score_rows": 40, "metric": "cosine", "seed": 3}, 40),
        (SIDES, "recall", {"score_rows": 40}, 40),
        (SIDES, "recall", {"holdout": X[:20] + 1, "metric": "cosine"}, 20),
        (SIDES, "logistic_cv", {"score_rows": 40}, 90),
        (SIDES, "knn_error", {"holdout": Dataset(FRAME[:20] + 1, DATA.labels[:20])}, 20),
        (SIDES, "mean:of=continuity+q_nx", {}, 90),
        (["pca", "lda"], "knn_error", {"score_rows": 40}, 40),
        (["pca", "lda"], "logistic_cv", {}, 90),
        (["pca", "lda"], "mean:of=continuity+neighborhood_hit", {}, 90),
        (["pca", "isomap:n_neighbors=4|30"], "continuity", {}, 90),
        ([{1: X[:, 4:5], 2: X[:, 4:]}, "pca"], "auc_r_nx", {}, 90),
    ],
)
def test_the_rows_average_to_the_scores_on_the_curves(sides, measure, options, n_scored):
    plan = plan_for(DATA, sides, measure, [1, 2], **options)
    curves = sweep(plan)
    for dim in (1, 2):
        record, expected = diagnose(plan.with_chosen(curves.chosen), dim), curves.table().loc[dim]
        np.testing.assert_allclose([side.score for side in record.embeddings], expected, atol=1e-13)
        assert (record.fallback, record.has_score.sum()) == ("", n_scored)
        assert record.is_cross_fitted == (sides[1] == "lda")
    pd.testing.assert_frame_equal(compare_rows(DATA, *sides, measure, [1, 2], dim=2, **options), row_table(record))


def test_compare_rows_has_the_defaults_of_compare(wine):
    rows = compare_rows("wine", *SIDES, dim=3, holdout=0.3)
    np.testing.assert_allclose(rows[["A", "B"]].mean(), compare("wine", *SIDES, holdout=0.3).scores.loc[3])
    np.testing.assert_array_equal(rows["label"], wine.labels[rows.index - 1])
    assert len(compare_rows("wine", *SIDES, dim=1)) == 178


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((DATA, *SIDES, "spearman_rho"), "not a mean over rows"),
        ((DATA, *SIDES, None, [2, 3]), "dim is 4, but dims holds only"),
        ((DATA, "pca", np.ones((90, 4))), "B has no score at dimension 4.*coincide"),
    ],
)
def test_compare_rows_says_why_there_are_none(arguments, message):
    with pytest.raises(DrCoreError, match=message):
        compare_rows(*arguments, dim=4)


@pytest.mark.parametrize(
    ("measure", "reason"), [("spearman_rho", "not a mean over rows"), ("mean:of=q_nx+logistic_cv", "different rows")]
)
def test_other_measures_fall_back_to_the_neighbours_that_are_shown(measure, reason):
    record = inspect(measure=measure, score_rows=40)
    assert reason in record.fallback
    assert (record.measure, record.has_score.sum()) == ("Share of neighbours kept (k=12)", 40)
    for row in np.flatnonzero(record.has_score)[:5]:
        kept = np.mean([np.equal(near.fates, "kept") for near in neighbours_of(record, row).in_data], axis=0)
        np.testing.assert_allclose([side.row_scores[row] for side in record.embeddings], kept)


@pytest.mark.parametrize("dim", [1, 2, 3, 6])
def test_alignment_recovers_a_turned_copy_and_changes_no_distance(dim):
    turn = ortho_group.rvs(dim, random_state=dim) if dim > 1 else np.eye(1)
    turn[0] *= -np.sign(np.linalg.det(turn))  # a reflection
    given = [X[:, :dim], X[:, :dim] @ turn + 7, np.sin(X[:, -dim:])]
    views = aligned(given, max_axes=6)
    np.testing.assert_allclose(views[1], views[0], atol=1e-10)
    for view, points in zip(views, given, strict=True):
        np.testing.assert_allclose(pdist(view), pdist(points), atol=1e-10)
    assert (np.diff(views[0].var(axis=0)) < 0).all()
    np.testing.assert_allclose(aligned(given, max_axes=2)[2], views[2][:, :2], atol=1e-10)


def test_the_download_is_the_embedding_as_it_was_given():
    for side, given in zip(inspect(sides=[X[:, :4], -X[:, 2:]], dim=4).embeddings, [X[:, :4], -X[:, 2:]], strict=True):
        np.testing.assert_array_equal(side.coordinates, given)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("measure", "holds_out"), [("q_nx", False), ("q_nx", True), ("recall", True)])
def test_neighbours_are_those_of_scikit_learn(metric, measure, holds_out):
    new = np.random.default_rng(1).normal(size=(30, 6)) * 4 if holds_out else None
    record = inspect(X, ["pca", "random_projection"], f"{measure}:k=5", dim=3, metric=metric, holdout=new)
    assert record.searches_training_rows == (measure == "recall")

    def nearest(base, queries):
        search = NearestNeighbors(n_neighbors=5, metric=metric).fit(base if measure == "recall" else queries)
        return search.kneighbors(queries if measure == "recall" else None, return_distance=False)

    true = nearest(X, new if holds_out else X)
    sides = [nearest(side.searched, side.coordinates) for side in record.embeddings]
    for row in (0, 11, 29):
        found = neighbours_of(record, row)
        assert [near.row for near in found.in_data] == true[row].tolist()
        for index, side in enumerate(sides):
            assert [near.fates[index] for near in found.in_data] == [
                "kept" if other in side[row] else "lost" for other in true[row]
            ]
            assert [(near.row, *near.fates) for near in found.in_embeddings[index]] == [
                (other, "kept" if other in true[row] else "false") for other in side[row]
            ]
            assert record.embeddings[index].row_scores[row] == np.isin(side[row], true[row]).mean()


def test_a_sample_of_points_holds_every_scored_row(monkeypatch):
    monkeypatch.setattr(diagnostics, "MAX_POINTS", 50)
    record = inspect(score_rows=30)
    side = record.embeddings[1]
    assert (len(record.rows), len(side.view), len(side.coordinates), record.n_rows) == (50, 50, 90, 90)
    assert np.isfinite(side.scores).sum() == 30
    assert record.ids.equals(FRAME.index[record.rows])
    np.testing.assert_allclose(pdist(side.view), pdist(side.coordinates[record.rows]))
    assert [record.point_of(row) for row in record.rows] == list(range(50))
    assert sum(record.point_of(row) is None for row in range(90)) == 40


def test_differences_by_class_and_group_add_up_to_the_whole():
    record = inspect()
    a, b = record.embeddings
    for column, values in {"label": DATA.labels, "group": DATA.group_by}.items():
        table = difference_by(record, column)
        assert np.average(table["difference"], weights=table["rows"]) == pytest.approx(b.score - a.score)
        assert table["difference"].iloc[0] == pytest.approx((b.scores - a.scores)[values == table.index[0]].mean())
    assert difference_by(inspect(X), "label") is None


def test_the_rows_of_most_disagreement_come_first_and_ties_never():
    record = inspect()
    top = most_disagreed(record, 5)
    np.testing.assert_allclose(top["difference"].abs(), np.sort(np.abs(point_differences(record)))[::-1][:5])
    assert top.index.equals(FRAME.index[top["position"]])
    assert len(most_disagreed(record, 90, winner="A")) == (point_differences(record) < -1e-12).sum()
    assert most_disagreed(inspect(sides=[X[:, :2], -X[:, :2]])).empty


def test_the_other_side_stays_when_one_fails():
    record = inspect(case("gauss_40x30"), ["isomap:n_neighbors=5", "pca"], dim=30)
    assert "negative eigenvalues" in record.embeddings[0]
    assert record.embeddings[1].score == 1
    assert {near.fates for near in neighbours_of(record, 0).in_data} == {(None, "kept")}
    assert most_disagreed(record).empty


def test_a_held_out_row_shows_its_values_as_they_were_read():
    content = inspect(load_dataset("wine"), holdout=0.3).data.content(7)
    expected = load_wine(as_frame=True).data.iloc[content.id - 1]
    pd.testing.assert_series_equal(content.values, expected, check_names=False)


def test_a_digit_is_an_image(digits):
    content = inspect(digits).data.content(7)
    np.testing.assert_array_equal(content.image, load_digits().images[content.id - 1])


def test_a_document_is_whole_and_a_sparse_row_lists_what_it_has():
    words = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"]
    texts = [" ".join(np.random.default_rng(row).choice(words, 30)) for row in range(30)]
    assert inspect(texts, ["lsa", "random_projection"]).data.content(4).text == texts[4]
    values = inspect(sparse.csr_matrix(X * (X > 0))).data.content(4).values
    assert values.to_dict() == {f"column {number}": value for number, value in enumerate(X[4], 1) if value > 0}
