import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, trustworthiness

import dr_core
from dr_core import DrCoreError
from tests.reducers.support import replace_fit
from tests.support import case, has_note
from tests.support import compare_curves as compare


def test_scores_equal_a_plain_loop(wine):
    result = compare(wine, "pca", "isomap:n_neighbors=10", "trustworthiness:k=7", range(2, 9))
    expected = [
        [
            trustworthiness(wine.X, model.fit_transform(wine.X), n_neighbors=7)
            for model in (PCA(dim), Isomap(n_components=dim, n_neighbors=10))
        ]
        for dim in range(2, 9)
    ]
    np.testing.assert_allclose(result.scores, expected, atol=1e-12)
    assert list(result.scores) == ["pca", "isomap:n_neighbors=10"]
    assert result.test == dr_core.signed_rank_test(*np.transpose(expected))


def test_a_score_depends_on_its_own_identity_only(wine):
    full = compare(wine, "pca", "random_projection", dims="2:8").scores
    swapped = compare(wine, "random_projection", "pca", dims=[7, 3]).scores
    assert_frame_equal(swapped[full.columns], full.loc[[3, 7]])
    reseeded = compare(wine, "pca", "random_projection", dims="2:8", seed=1).scores
    assert (reseeded["random_projection"] != full["random_projection"]).all()


def test_twins_get_different_seeds(wine):
    scores = compare(wine, "random_projection", "random_projection", dims="2:6").scores
    assert scores.columns.is_unique
    assert (scores.iloc[:, 0] != scores.iloc[:, 1]).all()


def test_a_nested_reducer_is_fitted_once(wine, monkeypatch):
    fitted = []
    replace_fit(monkeypatch, "pca", lambda X, n_components: fitted.append(n_components) or X[:, :n_components])
    compare(wine, "pca", "random_projection", dims="2:9")
    assert fitted == [9]


def test_progress_runs_coarse_to_fine_and_cancel_keeps_what_is_done(wine):
    seen = []
    with pytest.raises(dr_core.Cancelled) as stopped:
        compare(wine, "pca", "isomap", dims="2:10", progress=seen.append, cancel=lambda: seen[-1].done == 6)
    assert list(stopped.value.scores.dropna().index) == [2, 6, 10]
    assert [each.fraction for each in seen] == sorted(each.fraction for each in seen)


def test_large_data_is_scored_on_one_stated_sample(wine):
    result = compare(wine, "pca", "pca", dims="2:6", score_rows=50)
    assert has_note(result, "sample of 50")
    assert result.test.n_zero == 5
    assert not result.scores.equals(compare(wine, "pca", "pca", dims="2:6").scores)


def test_a_width_that_cannot_exist_is_refused():
    with pytest.raises(DrCoreError, match=r"cannot give 20 dimensions.*limit is 12"):
        compare(case("wide_12x30"), "lsa", "random_projection", "stress_scale_optimal", [2, 20])


@pytest.mark.parametrize("key", ["pca", "random_projection"])
def test_a_narrow_embedding_is_never_scored_as_a_wide_one(wine, monkeypatch, key):
    replace_fit(monkeypatch, key, lambda X, n_components: X[:, : min(n_components, 4)])
    result = compare(wine, key, "isomap", dims="2:6")
    assert list(result.scores.dropna().index) == [2, 3, 4]
    assert has_note(result, "d = 5, 6", "gave 4 columns")


def test_a_nested_fit_that_fails_keeps_the_dimensions_that_exist():
    result = compare(case("gauss_40x30"), "pca", "isomap:n_neighbors=5", dims="2:30")
    assert list(result.scores.dropna().index) == list(range(2, 24))
    assert has_note(result, "no score", "d = 24, 25, …, 30", "negative eigenvalues")
    assert result.test.n_missing == 7


def test_no_complete_pair_gives_no_verdict(wine, monkeypatch):
    replace_fit(monkeypatch, "pca", lambda X, n_components: 1 / 0)
    result = dr_core.compare(wine, "pca", "isomap", dims="2:6")
    assert (result.confirmation, result.splits_wanted) == (None, 0)
    assert result.curves.why_unconfirmed
    assert has_note(result, "ZeroDivisionError")
    assert not result.test.reject


def test_duplicates_against_themselves_are_perfect():
    data = case("duplicates_240x4")
    assert dr_core.score(data.X, data.X, "trustworthiness").value == 1


def test_too_large_a_neighbourhood_is_refused_before_any_fit(monkeypatch):
    replace_fit(monkeypatch, "pca", lambda X, n_components: pytest.fail("fitted"))
    with pytest.raises(DrCoreError, match="largest k allowed is 4"):
        compare(case("tiny_9x5"), "pca", "pca", "trustworthiness:k=6", [2, 3])


def test_a_library_warning_lands_in_the_notes(recwarn):
    islands = np.random.default_rng(0).normal(size=(60, 4)) + 100 * (np.arange(60) % 2)[:, None]
    assert has_note(compare(islands, "pca", "isomap", dims=[1, 2]), "Isomap", "connected components")
    assert not recwarn.list


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"a": "pcaa"}, "Did you mean 'pca'"),
        ({"a": "isomap:neighbours=3"}, "n_neighbors"),
        ({"a": "isomap:n_neighbors=2.5"}, "whole number"),
        ({"a": "isomap:n_neighbors=500"}, "177 or less"),
        ({"a": "isomap:10"}, "name=value"),
        ({"a": "doc2vec"}, "reads documents"),
        ({"measure": "logistic_cv"}, "needs labels"),
        ({"a": "kernel_pca:degree=2"}, "has no degree"),
        ({"a": "hessian_lle:n_neighbors=2"}, "Change the setting"),
        ({"measure": "mean:of=trustworthiness:k=5"}, "share its k"),
        ({"measure": np.array(["q_nx", "lcmc"])}, "not a measure"),
        ({"dims": "5:2"}, "no dimension"),
        ({"dims": "2:9:0"}, "step"),
        ({"dims": [2, 2]}, "twice"),
        ({"dims": [0, 1]}, "at least 1"),
        ({"dims": "1:999999999999"}, "1,000"),
        ({"dims": "2:14"}, "limit is 13"),
        ({"seed": -1}, "seed"),
        ({"alpha": 0}, "alpha"),
    ],
)
def test_bad_requests(wine, changes, message):
    with pytest.raises(DrCoreError, match=message):
        compare(**{"data": wine.X, "a": "pca", "b": "isomap", "dims": "2:6", **changes})


@pytest.mark.parametrize("alternative", ["greater", "less", "two-sided"])
def test_the_verdict_names_the_better_one_on_either_side(wine, alternative):
    pairs = [("pca", "random_projection"), ("random_projection", "pca")]
    results = [dr_core.compare(wine, *pair, dims="2:4", alternative=alternative) for pair in pairs]
    assert [result.confirmation.outcome for result in results] == ["a_better", "b_better"]


def test_results_survive_saving(tmp_path):
    result = compare(case("gauss_40x30"), "pca", "isomap:n_neighbors=5", dims="20:26", alternative="less")
    result.save(tmp_path / "result.json")
    opened = dr_core.load_result(tmp_path / "result.json")
    assert_frame_equal(opened.scores, result.scores)
    assert (opened.test, opened.notes, opened.to_dict()) == (result.test, result.notes, result.to_dict())
    assert [trace.y[0] for trace in dr_core.plot(opened).data] == result.scores.iloc[0].tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"scores": [[1]]}, "damaged"),
        ({"format_version": None}, "not a saved"),
    ],
)
def test_unreadable_results(wine, tmp_path, changes, message):
    path = tmp_path / "result.json"
    path.write_text(json.dumps(compare(wine, "pca", "pca", dims=[2]).to_dict() | changes))
    with pytest.raises(DrCoreError, match=message):
        dr_core.load_result(path)


def test_importing_loads_neither_streamlit_nor_gensim():
    code = "import sys, dr_core; print({'streamlit', 'gensim'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_cancelled_run_crosses_processes(wine):
    with pytest.raises(dr_core.Cancelled) as raised:
        compare(wine, "pca", "pca", cancel=lambda: True)
    assert_frame_equal(pickle.loads(pickle.dumps(raised.value)).scores, raised.value.scores)


def test_every_measure_that_counts_brings_its_caution(wine):
    assert has_note(compare(wine, "pca", "pca", "mean:of=trustworthiness+logistic_train", [2]), "training score")
    ranking = dr_core.rank(wine, ["pca"] * 3, ["trustworthiness", "logistic_train"], [2], confirm=False)
    assert has_note(ranking, "training score")
