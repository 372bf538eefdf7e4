"""A user's own estimator with a name and a grid."""

import numpy as np
import pytest
from sklearn.decomposition import PCA, KernelPCA
from sklearn.manifold import Isomap
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler

from dr_core import CustomReducer, Dataset, DrCoreError, compare, compare_rows, load_result, rank, score
from dr_core.engine.planning import plan_for
from dr_core.report.code import python_code
from tests.support import compare_curves

X = np.random.default_rng(0).normal(size=(80, 6)) * [4, 3, 1, 1, 1, 1]
MINE = CustomReducer(KernelPCA(kernel="rbf", gamma=5), "Mine", {"gamma": [5, 1, 0.001]})


def test_the_best_candidate_is_scored_and_named_everywhere(tmp_path):
    result = compare(X, "random_projection", MINE, dims=[2], tune=3, splits=5)
    best = KernelPCA(2, kernel="rbf", gamma=0.001).fit_transform(X)
    assert result.scores["Mine"][2] == pytest.approx(score(X, best).value)
    assert {trial.settings for trial in result.curves.tuning.trials} == {"Mine", "Mine:gamma=1", "Mine:gamma=0.001"}
    assert result.confirmation.outcome == "b_better"
    result.save(tmp_path / "result.json")
    opened = load_result(tmp_path / "result.json")
    assert opened.curves.reducer_labels[1] == "Mine (gamma=0.001)"
    assert "Mine (gamma=0.001)" in opened.methods()
    assert "CustomReducer with its grid, 'Mine'" in python_code(opened)
    rows = compare_rows(X, "random_projection", MINE, dims=[2], dim=2, tune=3)
    assert rows["B"].mean() == pytest.approx(result.scores["Mine"][2])
    assert MINE.estimator.gamma == 5


def test_without_tune_it_is_the_estimator_as_given():
    scores = compare_curves(X, MINE.estimator, MINE, dims=[2]).scores
    assert scores.iloc[0, 0] == pytest.approx(scores["Mine"][2])


def test_a_large_grid_gives_as_many_candidates_as_the_baseline_has():
    grid = {"n_neighbors": np.arange(5, 30), "p": [1, 2, 3], "max_iter": [None, 500]}
    baseline, own = plan_for(X, ["isomap", CustomReducer(Isomap(), grid=grid)], None, [2], tune=6).candidates
    assert len({candidate.text for candidate in own}) == len(baseline) == 6
    assert own[0].text == "Isomap()"
    assert all(len({candidate.settings[name] for candidate in own}) > 1 for name in grid)


def test_values_of_any_kind_reach_the_steps_of_a_pipeline():
    steps = make_pipeline(MinMaxScaler(), FunctionTransformer(), PCA())
    grid = {"minmaxscaler__feature_range": [(0, 2)], "functiontransformer__func": [lambda X: X[:, 2:], lambda X: X]}
    trials = compare_curves(X, "pca", CustomReducer(steps, "Steps", grid), dims=[2], tune=5).curves.tuning.trials
    given, *others = (trial.score for trial in trials if trial.reducer_index == 1)
    assert len(others) == 2 and min(others) < max(others) == pytest.approx(given)
    assert not any("0x" in trial.settings for trial in trials)


def test_a_ranking_tunes_it_on_each_data_set_and_on_workers():
    datasets = [Dataset(X, name="first"), Dataset(X / 1000, name="second")]
    sides = ["pca", "random_projection", MINE]
    alone, shared = (rank(datasets, sides, dims=[2], tune=3, jobs=jobs) for jobs in (1, 2))
    assert alone.scores.equals(shared.scores)
    assert list(alone.scores.columns) == ["pca", "random_projection", "Mine"]
    assert alone.reducer_names[2] == "Mine"
    assert alone.curves[0].chosen[2] == "Mine:gamma=0.001"
    assert (alone.scores["Mine"] > alone.scores["random_projection"]).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"grid": {"gama": [1]}}, "gamma"),
        ({"grid": {"gamma": 1}}, "list of values"),
        ({"grid": {"kernel": "rbf"}}, "list of values"),
        ({"grid": {"gamma": []}}, "list of values"),
        ({"grid": [{"gamma": [1]}]}, "dict of lists"),
        ({"grid": {"n_components": [2, 3]}}, "dims sets"),
        *(({"name": name}, "cannot name") for name in ("pca", "unreduced", "file:x", " ", 3)),
    ],
)
def test_bad_grids_and_names_are_refused_by_the_plan(options, words):
    with pytest.raises(DrCoreError, match=words):
        plan_for(X, ["pca", CustomReducer(KernelPCA(), **options)], None, [2])
