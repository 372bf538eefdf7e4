"""The measure, the metric and the range that a request gets when it names none."""

import shlex

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import dr_core
from dr_core import Dataset, DrCoreError
from dr_core.cli import main
from dr_core.engine.planning import plan_for, ranking_plans
from dr_core.reducers.table import REDUCERS
from dr_core.report.code import command_line
from dr_core.results.links import read_link, write_link
from tests.support import compare_curves

VECTORS = normalize((np.random.default_rng(0).normal(size=(300, 48)) + 0.3) * 0.97 ** np.arange(48))


def request_for(data, measure=None, dims=None, reducers=("truncated_svd", "random_projection"), **options):
    return plan_for(data, reducers, measure, dims, confirm=False, **options).request


@pytest.mark.parametrize("vectors", [VECTORS, VECTORS.astype(np.float16), VECTORS.round(3), sparse.csr_matrix(VECTORS)])
def test_rows_of_length_one_get_recall_by_cosine_and_a_wide_range(vectors):
    request = request_for(vectors)
    assert (request.measures, request.metric, request.dims[-1]) == (("recall",), "cosine", 36)


def test_each_of_those_defaults_gives_way():
    assert request_for(VECTORS, metric="euclidean").metric == "euclidean"
    assert request_for(VECTORS, "stress_scale_optimal").metric == "euclidean"
    assert request_for(VECTORS, dims=[2]).metric == "euclidean"
    assert request_for(VECTORS, "trustworthiness", [4, 8]).metric == "cosine"
    request = request_for(2 * VECTORS)
    assert (request.measures, request.metric) == (("trustworthiness",), "euclidean")
    plans = ranking_plans([VECTORS, 2 * VECTORS], ["pca", "ica", "truncate"], None, [4])
    assert {(plan.request.measures, plan.request.metric) for plan in plans} == {(("trustworthiness",), "euclidean")}


def test_the_shortest_command_finds_the_dimension_that_a_search_needs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("vectors.npy", VECTORS)
    words = ["compare", "vectors.npy", "pca", "truncated_svd", "--no-confirm", "--save", "result.json"]
    assert main([*words, "--quality", "0.8"]) == 0
    assert "cosine" in capsys.readouterr().out.splitlines()[1]
    dim = dr_core.load_result("result.json").smallest_dim(0.8)["truncated_svd"]

    def neighbours(points):
        return NearestNeighbors(n_neighbors=10, metric="cosine").fit(points).kneighbors(return_distance=False)

    def recall(width):
        reduced = VECTORS @ np.linalg.svd(VECTORS, full_matrices=False)[2][:width].T
        return np.mean([np.isin(*row).mean() for row in zip(neighbours(VECTORS), neighbours(reduced), strict=True)])

    assert recall(dim - 2) < 0.8 <= recall(dim)

    assert main([*words, "--metric", "euclidean", "--dims", "4"]) == 0
    assert main([*shlex.split(command_line(dr_core.load_result("result.json")))[1:], "--save", "again.json"]) == 0
    assert dr_core.load_result("again.json").curves.request.metric == "euclidean"


@pytest.mark.parametrize("shape", [(80, 2), (80, 3), (80, 7), (80, 12), (80, 20), (80, 21), (12, 30)])
def test_a_default_range_stops_short_of_the_full_width(shape):
    X = np.random.default_rng(0).normal(size=shape)
    nested = dr_core.Embedding(X, nested=True)
    for reducers in (["pca", "random_projection"], ["pca", nested], [nested, nested]):
        assert 0 < request_for(X, reducers=reducers).dims[-1] < np.linalg.matrix_rank(X - X.mean(axis=0))


@pytest.mark.parametrize("key", ["iris", "swiss_roll", "s_curve", "wine"])
def test_so_does_that_of_a_built_in_data_set(key):
    assert request_for(key).dims[-1] == dr_core.load_dataset(key).n_features - 1


def test_an_old_ranking_link_keeps_its_ranges():
    settings = read_link({"v": "1", "data": "iris;wine", "reducers": "pca;ica;truncate", "measure": "q_nx"}, True)
    assert read_link(write_link(settings), is_ranking=True) == settings
    plans = ranking_plans(["iris", "wine"], settings.reducers, "q_nx", None, full_width=settings.full_width)
    assert [plan.request.dims[-1] for plan in plans] == [4, 12]


def test_the_first_line_names_a_reducer_that_cuts_the_range(wine):
    result = dr_core.rank(wine, ["pca", "lda", "truncate"], confirm=False)
    first_line, rest = result.summary().split("\n", 1)
    assert f"ends at d = 2 because of {REDUCERS['lda'].label}" in first_line
    assert "ends at" not in rest
    assert "ends at" not in dr_core.rank(wine, ["pca", "lda", "truncate"], dims="1:2", confirm=False).summary()
    assert "ends at" not in compare_curves(wine, "pca", "truncate").summary()


@pytest.mark.parametrize("n_classes", [40, 300])
def test_classes_of_two_rows_are_too_few_to_tune_on(n_classes):
    data = Dataset(np.random.default_rng(0).normal(size=(2 * n_classes, 4)), np.arange(2 * n_classes) // 2)
    with pytest.raises(DrCoreError, match="too few rows per class to tune on"):
        dr_core.compare(data, "kernel_pca", "pca", "knn_error", "1:2", tune=2)


def test_halves_with_two_rows_per_class_give_curves_and_no_verdict():
    data = Dataset(np.random.default_rng(0).normal(size=(1400, 4)), np.arange(1400) // 4)
    plan = plan_for(data, ["kernel_pca", "pca"], "knn_error", "1:2", tune=2, holdout=0.4)
    assert "too few rows per class" in plan.why_unconfirmed


def test_over_several_data_sets_a_tuned_reducer_keeps_the_name_that_it_was_given():
    data = [dr_core.load_dataset(key, rows=60) for key in ("wine", "breast_cancer")]
    result = dr_core.rank(data, ["isomap:n_neighbors=2|20", "isomap:n_neighbors=3|30", "pca"], dims=[2])
    assert {"isomap:n_neighbors=20", "isomap:n_neighbors=30"} & set(result.chosen["Wine"])
    assert not any("=20" in label or "=30" in label for label in (*result.labels.values(), *result.reducer_names))
    assert "Isomap (n_neighbors=20)" not in result.summary()
