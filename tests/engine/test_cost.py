import tracemalloc

import numpy as np
import pytest

from dr_core import Dataset
from dr_core.engine import cost
from dr_core.engine.arguments import plan_for
from dr_core.engine.cost import TooCostlyError, check_affordable, peak_bytes, plan_seconds
from dr_core.engine.sweep import sweep
from dr_core.engine.tasks import all_tasks
from dr_core.measures.table import MEASURES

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
    larger, smaller = plan(measure=f"{key}:k=250"), plan(measure=key)
    assert plan_seconds(larger) > plan_seconds(smaller)
    # Patches are fitted in batches of a fixed size, and only small ones are kept.
    if not key.startswith(("procrustes", "nieqa", "mean")):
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


def test_modified_lle_with_many_neighbours_is_refused_for_them():
    heavy = plan("digits", "modified_lle:n_neighbors=200")
    assert peak_bytes(heavy) > 8 * 1797 * 200**2
    assert plan_seconds(heavy) > 30
    assert "n_neighbors=200 of Modified LLE" in str(refusal(heavy))
    check_affordable(plan("digits", "modified_lle"), FREE_BYTES, 300)


def test_many_classes_are_refused_for_them():
    error = refusal(plan(table(50_000, 5, 500), measure="logistic_cv"))
    assert "500 classes" in str(error)
    assert f"{error.rows:,} would fit" in str(error)


@pytest.mark.parametrize(
    ("request_", "most_seconds", "cause"),
    [
        ({"reducer": "mds:max_iter=10000"}, 30, "max_iter=10000 of Metric MDS"),
        ({"measure": "procrustes:k=500", "dims": "2:20"}, 1, "k=500 of"),
        ({"reducer": "modified_lle:n_neighbors=10|400"}, None, "tuning"),
        ({"data": table(6000), "measure": "spearman_rho", "score_rows": None}, None, "rows scored"),
    ],
)
def test_a_refusal_names_its_cause(request_, most_seconds, cause):
    assert cause in str(refusal(plan(**request_), most_seconds))


def test_a_refusal_blames_no_setting_that_matters_little():
    error = refusal(plan(table(6000), "isomap:n_neighbors=12"))
    assert "n_neighbors" not in str(error)
    assert error.rows is not None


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
