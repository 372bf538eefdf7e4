import numpy as np
import pytest
from sklearn.datasets import make_circles

import dr_core
from dr_core import Dataset, DrCoreError, load_result, rank
from dr_core.engine.cost import plan_seconds
from dr_core.engine.plan import ALL_ROWS, SplitKey
from dr_core.engine.planning import plan_for
from dr_core.engine.splits import make_split
from tests.support import compare_curves as compare
from tests.support import has_note


def test_tuning_finds_a_kernel_that_separates_circles():
    data = Dataset(*make_circles(240, noise=0.05, factor=0.3, random_state=0))
    result = compare(data, "pca", "kernel_pca:gamma=0.001", "logistic_cv", [2], tune=8)
    assert result.curves.tuning.untuned[1, 0] < 0.7
    assert result.scores.iloc[0, 1] > 0.95
    assert has_note(result, "25% of the rows were held out")
    assert has_note(result, "PCA has no other settings")


def test_tuning_on_shuffled_labels_stays_at_chance():
    """The best of many trials is well above chance, and none of that luck reaches the curve."""
    candidates = "kernel_pca:gamma=" + "|".join(f"{gamma:.3g}" for gamma in np.geomspace(0.01, 3, 12))
    curves, best_trials = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        data = Dataset(rng.normal(size=(120, 5)), rng.permutation(np.arange(120) % 2))
        result = compare(data, "kernel_pca", candidates, "knn_error:k=3", [3], seed=seed)
        curves.append(result.scores.iloc[0])
        best_trials.append(result.trials["selection_score"].max())
    untuned, tuned = np.mean(curves, axis=0)
    # One score has a standard deviation of 0.09, so a mean of 20 has 0.02.
    assert np.mean(best_trials) > 0.6
    assert tuned == pytest.approx(0.5, abs=0.05)
    assert tuned < untuned + 0.06


@pytest.mark.parametrize("options", [{}, {"holdout": 0.3}])
def test_the_chosen_settings_give_the_curves_and_the_given_ones_the_untuned_curves(wine, options):
    request = {"measure": "trustworthiness:k=5", "dims": "2:6", **options}
    result = compare(wine, "isomap:n_neighbors=5", "kernel_pca", tune=4, **request)
    trials = result.trials
    assert trials["side"].tolist() == [*"AAAABBBB"]
    assert trials["settings"][[0, 4]].tolist() == ["isomap:n_neighbors=5", "kernel_pca"]
    assert result.chosen == tuple(trials["settings"][trials.groupby("side")["selection_score"].idxmax()])
    assert result.chosen[0] != "isomap:n_neighbors=5"
    assert result.curves.tuning.dims == (2, 4, 6)
    np.testing.assert_array_equal(result.scores, compare(wine, *result.chosen, **request).scores)
    untuned = compare(wine, "isomap:n_neighbors=5", "kernel_pca", **request)
    np.testing.assert_array_equal(result.curves.tuning.untuned.T, untuned.scores)
    assert (untuned.trials, untuned.chosen) == (None, ("isomap:n_neighbors=5", "kernel_pca"))


def test_the_users_candidates_are_all_tried_or_sampled(wine):
    listed = "diffusion_maps:n_neighbors=5|20,t=1|2|3"
    result = compare(wine, "pca", listed, dims=[2])
    assert result.trials["settings"].tolist() == [
        f"diffusion_maps:n_neighbors={k},t={t}" for k in (5, 20) for t in (1, 2, 3)
    ]
    assert has_note(result, "PCA was given no candidates")
    sampled = compare(wine, "isomap", listed, dims=[2], tune=3).trials
    assert sampled.groupby("side").size().tolist() == [3, 3]
    assert sampled["settings"][3] == "diffusion_maps:n_neighbors=5,t=1"


def test_a_reducer_that_places_no_rows_is_tuned_on_rows_of_its_own(wine):
    plan = plan_for(wine, ["pca", "laplacian_eigenmaps"], "knn_error", [2], tune=3)
    assert set(make_split(plan, ALL_ROWS).scored).isdisjoint(make_split(plan, SplitKey(is_tuning=True)).fitted)
    result = compare(wine, "pca", "laplacian_eigenmaps", "knn_error", [2], tune=3)
    assert has_note(result, "kept for it alone")
    assert (result.scores > 0.85).all(axis=None)


def test_each_half_is_tuned_afresh(wine):
    seen = []
    tuned = dr_core.compare(wine, "pca", "isomap:n_neighbors=3|8|40", dims=[2], splits=5, progress=seen.append)
    sides = [f"isomap:n_neighbors={k}" for k in (3, 8, 40)]
    fixed = [dr_core.compare(wine, "pca", side, dims=[2], splits=5).curves.halves for side in sides]
    np.testing.assert_allclose(tuned.curves.halves[0, 1], np.max(fixed, axis=0)[0, 1], atol=1e-9)
    assert [step.fraction for step in seen] == sorted(step.fraction for step in seen)
    assert seen[-1].done == seen[-1].total


def test_trials_are_stored_costed_and_saved(wine, store, tmp_path):
    seen = []
    first, second = (compare(wine, "isomap", "lle", dims=[2, 3], tune=3, progress=seen.append) for _ in range(2))
    assert seen[-1].reused == seen[-1].total
    assert first.to_dict() == second.to_dict()
    first.save(tmp_path / "tuned.json")
    assert load_result(tmp_path / "tuned.json").trials.equals(first.trials)
    plain, tuned = (plan_seconds(plan_for(wine, ["isomap", "lle"], None, [2, 3], tune=tune)) for tune in (None, 3))
    assert tuned > 3 * plain


def test_a_ranking_is_tuned_by_the_mean_of_its_measures(wine):
    measures = ["trustworthiness", "continuity"]
    ranking = rank(wine, ["pca", "isomap:n_neighbors=5|30", "truncate"], measures, [2], confirm=False)
    expected = [
        compare(wine, "pca", text, measures, [2]).curves.values[:, 1].mean() for text in ranking.trials["settings"]
    ]
    np.testing.assert_allclose(ranking.trials["selection_score"], expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"b": "isomap:n_neighbors=|"}, "empty candidate"),
        ({"b": "isomap:n_neighbors=5|"}, "empty candidate"),
        ({"b": "isomap:n_neighbors=5|x"}, "whole number"),
        ({"b": "isomap:n_neighbors=5|500"}, "n_neighbors=500, cannot run"),
        ({"b": "isomap:n_neighbors=" + "|".join(map(str, range(2, 10**4)))}, "more than 100"),
        ({"b": "diffusion_maps:n_neighbors={0},t={0}".format("|".join(map(str, range(1, 60))))}, "3,481 combinations"),
        ({"measure": "trustworthiness:k=5|10"}, "Give one value for k"),
        ({"tune": 10**6}, "at most 100"),
        ({"tune": True}, "whole number"),
    ],
)
def test_bad_candidates_are_refused_before_any_work(wine, changes, message):
    with pytest.raises(DrCoreError, match=message):
        compare(**{"data": wine, "a": "pca", "b": "isomap", **changes}, progress=lambda _: pytest.fail("it began"))
