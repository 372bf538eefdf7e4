import tracemalloc

import numpy as np
import pytest

from dr_core import Dataset, load_dataset
from dr_core.dashboard.server.limits import is_light
from dr_core.engine import cost
from dr_core.engine.cost import TooCostlyError, check_affordable, peak_bytes, plan_seconds
from dr_core.engine.planning import plan_for
from dr_core.engine.sweep import sweep
from dr_core.engine.tasks import all_tasks
from dr_core.measures.table import COMMON_MEASURES, MEASURES
from tests.measures.support import data_for

FREE_BYTES = 270e6  # on a host with 690 MB


def table(n_rows=600, n_features=20, n_classes=3):
    return Dataset(np.random.default_rng(n_rows).normal(size=(n_rows, n_features)), np.arange(n_rows) % n_classes)


TABLE = table()
TEXTS = Dataset([f"word{row % 7} word{row % 11} word{row % 13} " * 100 for row in range(200)])


def plan(data=TABLE, reducer="pca", measure="trustworthiness", dims="2", **options):
    return plan_for(data, [reducer, "random_projection"], measure, dims, confirm=False, **options)


def assert_costs_more(larger, smaller):
    assert plan_seconds(larger) > plan_seconds(smaller)
    assert peak_bytes(larger) > peak_bytes(smaller)


def refusal(refused, most_seconds=None):
    with pytest.raises(TooCostlyError) as caught:
        check_affordable(refused, FREE_BYTES, most_seconds)
    return caught.value


@pytest.mark.parametrize("key", ["isomap", "lle", "modified_lle", "hessian_lle", "ltsa", "laplacian_eigenmaps"])
def test_estimates_rise_with_the_neighbours_of_a_reducer(key):
    assert_costs_more(plan(reducer=f"{key}:n_neighbors=400"), plan(reducer=key))


@pytest.mark.parametrize(
    "key", [key for key, entry in MEASURES.items() if "k" in [parameter.name for parameter in entry.parameters]]
)
def test_estimates_rise_with_the_neighbours_of_a_measure(key):
    data = data_for(key, TABLE.X, TABLE.labels)
    larger, smaller = plan(data, measure=f"{key}:k=250"), plan(data, measure=key)
    assert plan_seconds(larger) > plan_seconds(smaller)
    # Patches are fitted in batches of a fixed size, and only small ones are kept.
    if not key.startswith(("procrustes", "nieqa", "mean", "q_y", "q_gb", "residual")):
        assert peak_bytes(larger) > peak_bytes(smaller)


@pytest.mark.parametrize("measure", ["logistic_cv", "logistic_train", "distance_consistency", "label_continuity"])
def test_estimates_rise_with_the_classes(measure):
    assert_costs_more(plan(table(n_classes=300), measure=measure), plan(measure=measure))


@pytest.mark.parametrize(
    "change",
    [
        {"data": table(n_features=500)},
        {"data": table(n_rows=1200)},
        {"dims": "15"},
        {"holdout": table(n_rows=3000)},
        {"measure": "koenig:k1=200,k2=300"},
        {"reducer": "isomap:n_neighbors=10|500"},
    ],
)
def test_estimates_rise_with_the_size_of_a_request(change):
    assert_costs_more(plan(**{"reducer": "isomap", **change}), plan(reducer="isomap"))


@pytest.mark.parametrize(
    ("data", "reducer", "setting"),
    [
        (TABLE, "mds", "max_iter=3000"),
        (TABLE, "ica", "max_iter=3000"),
        (TABLE, "nca", "max_iter=500"),
        (TEXTS, "topic_lda", "max_iter=100"),
        (TEXTS, "doc2vec", "epochs=500"),
        (TEXTS, "word2vec", "algorithm=skip_gram,window=50"),
    ],
)
def test_time_rises_with_iterations_epochs_and_windows(data, reducer, setting):
    assert plan_seconds(plan(data, f"{reducer}:{setting}")) > 3 * plan_seconds(plan(data, reducer))


def test_measures_that_share_a_form_of_the_original_pay_for_it_once():
    assert peak_bytes(plan(measure=["stress_raw", "stress_scale_optimal"])) == peak_bytes(plan(measure="stress_raw"))


@pytest.mark.parametrize(
    ("request_", "most_seconds"),
    [
        ({"data": "digits", "reducer": "modified_lle:n_neighbors=100"}, None),
        ({"data": table(50_000, 5, 500), "measure": "logistic_cv"}, None),
        ({"data": table(6000), "measure": "spearman_rho", "score_rows": None}, None),
        ({"reducer": "mds:max_iter=10000"}, 30),
    ],
)
def test_a_costly_run_is_refused_with_a_row_limit_that_fits(request_, most_seconds):
    refused = plan(**request_)
    error = refusal(refused, most_seconds)
    assert f"{error.rows:,}" in str(error)
    smaller = Dataset(refused.data.X[: error.rows], refused.data.labels[: error.rows])
    check_affordable(plan(**{**request_, "data": smaller}), FREE_BYTES, most_seconds)


@pytest.mark.parametrize("reducer", ["isomap", "kernel_pca", "laplacian_eigenmaps", "ica"])
def test_ordinary_runs_on_digits_fit_beside_a_worker_on_a_small_host(reducer):
    data = load_dataset("digits")
    for measure in COMMON_MEASURES:
        check_affordable(plan(data, reducer, measure, "2:20:2"), FREE_BYTES - 100e6, 300)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"measure": "recall"}, True),
        ({"reducer": "isomap", "measure": "mean"}, True),
        ({"data": table(20_000, 3), "measure": "recall", "score_rows": 100}, False),
        ({"reducer": "lle"}, False),
        ({"reducer": "factor_analysis"}, False),
        ({"data": table(100), "measure": "nieqa_local"}, False),
    ],
)
def test_only_work_whose_time_is_predictable_is_light(request_, expected):
    run = plan(**request_)
    assert plan_seconds(run) < 1.5
    assert is_light(run, all_tasks(run)) == expected


def test_the_row_limit_offered_leaves_room_for_the_neighbours():
    assert refusal(plan(table(3000), "modified_lle:n_neighbors=500")).rows is None


def test_a_search_that_the_dimensions_share_is_charged_to_the_fit():
    data = table(12_000)
    shared, apart = (plan(data, measure="recall", dims="4,8", metric=metric) for metric in ("euclidean", "cosine"))
    task = all_tasks(shared)[0]
    assert cost.fit_seconds(shared, task) > 5 * cost.fit_seconds(apart, task)
    assert cost.score_seconds(shared, task, 8) < cost.score_seconds(apart, task, 8) / 5


@pytest.mark.parametrize(
    "request_",
    [
        {"reducer": "isomap", "measure": "mean"},
        {"data": table(200), "reducer": "ltsa:n_neighbors=60"},
        {"measure": "topo_function_score:k=150"},
        {"measure": "recall:k=400", "holdout": 0.25},
        {"data": table(3000, 5, 600), "measure": "label_trustworthiness"},
        {"data": table(200, 4000), "measure": "procrustes"},
    ],
)
def test_what_a_run_allocates_stays_under_the_estimate(request_):
    run = plan(**request_)
    tracemalloc.start()
    try:
        sweep(run)
        allocated = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes(run) / 10 < allocated < peak_bytes(run)
