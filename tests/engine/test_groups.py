import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dr_core
from dr_core import Dataset, DrCoreError
from dr_core.engine.plan import ALL_ROWS, NO_HALF, SplitKey
from dr_core.engine.planning import plan_for
from dr_core.engine.splits import SplitData, make_split
from tests.support import CASES, compare_curves, has_note

SIDES = ["pca", "random_projection"]


def donors(n_groups=16, seed=0, is_label_per_group=False, first=0):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(n_groups), 10 + np.arange(n_groups)))
    labels = groups % 2 if is_label_per_group else rng.integers(3, size=len(groups))
    X = rng.normal(size=(len(groups), 6)) + 2 * rng.normal(size=(n_groups, 6))[groups] + labels[:, None]
    return Dataset(X, labels, group_by=[f"donor {first + group}" for group in groups])


@pytest.mark.parametrize("is_label_per_group", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_no_split_parts_a_group(seed, is_label_per_group):
    data = donors(seed=seed, is_label_per_group=is_label_per_group)
    plan = plan_for(data, ["kernel_pca", "pca"], "logistic_cv", "2", holdout=0.25, tune=2, seed=seed)
    first_halves = set()
    for half in [NO_HALF, *range(10)]:
        curves, trials = (make_split(plan, SplitKey(half, is_tuning=is_tuning)) for is_tuning in (False, True))
        parts = [set(data.group_by[rows]) for rows in (trials.fitted, trials.scored, curves.scored)]
        assert all(parts)
        assert sum(map(len, parts)) == len(set.union(*parts))
        if half != NO_HALF and half % 2 == 0:
            other = make_split(plan, SplitKey(half + 1))
            assert set.union(*parts).isdisjoint(data.group_by[np.r_[other.fitted, other.scored]])
            first_halves.add(frozenset(set.union(*parts)))
    assert len(first_halves) == 5


def test_cross_validation_holds_whole_groups_out():
    data = donors(is_label_per_group=True)
    folds = SplitData(plan_for(data, SIDES, "logistic_cv", "3"), ALL_ROWS).folds
    assert all(len(set(folds[data.group_by == group])) == 1 for group in set(data.group_by))
    model = make_pipeline(StandardScaler(), LogisticRegression())
    predicted = cross_val_predict(model, PCA(3).fit_transform(data.X), data.labels, cv=PredefinedSplit(folds))
    result = dr_core.compare(data, *SIDES, "logistic_cv", [3], confirm=False)
    assert result.scores.iloc[0, 0] == pytest.approx(np.mean(predicted == data.labels))


def test_few_groups_widen_the_interval_and_are_saved(tmp_path):
    data = donors()
    result = dr_core.compare(data, *SIDES, "q_nx", [2, 3], splits=5)
    found, sizes = result.confirmation, 10 + np.arange(16)
    degrees = 1 / (1 / 5 + 1 / (sizes.sum() ** 2 / (sizes**2).sum() - 1))
    assert found.interval == pytest.approx(stats.t.interval(found.level, degrees, found.estimate, found.standard_error))
    result.save(tmp_path / "result.json")
    assert dr_core.load_result(tmp_path / "result.json").confirmation == found
    saved = json.loads((tmp_path / "result.json").read_text())
    saved["data"]["effective_groups"] = 1.0
    (tmp_path / "result.json").write_text(json.dumps(saved))
    with pytest.raises(DrCoreError, match="too few groups"):
        dr_core.load_result(tmp_path / "result.json")


def test_too_few_or_too_unequal_groups_give_no_confirmation():
    data = donors(9)
    result = dr_core.compare(data, *SIDES, "q_nx", [2])
    assert result.confirmation is None
    assert "at least 10 groups, and the data has 9 groups" in result.curves.why_unconfirmed
    data.group_by = np.minimum(np.arange(data.n_rows), 20)
    result = dr_core.compare(data, *SIDES, "q_nx", [2])
    assert result.confirmation is None
    assert "so unequal in size" in result.curves.why_unconfirmed


def test_groups_that_share_an_equal_row_count_as_one():
    data = donors(10)
    X = data.X.copy()
    X[np.flatnonzero(data.group_by == "donor 1")[0]] = X[np.flatnonzero(data.group_by == "donor 2")[0]]
    data.X = X
    reason = dr_core.compare(data, *SIDES, "q_nx", [2]).curves.why_unconfirmed
    assert "9 groups (of 10, as some share equal rows)" in reason


def test_groups_change_the_fingerprint_and_their_names_do_not():
    data = donors()
    assert data.fingerprint != Dataset(data.X, data.labels).fingerprint
    assert data.fingerprint == donors(first=95).fingerprint


def test_new_rows_must_come_from_new_groups():
    data = donors()
    with pytest.raises(DrCoreError, match=r"both new rows and training rows: ‘donor 15’\."):
        dr_core.compare(data, *SIDES, "q_nx", [2], holdout=donors(seed=1, first=15))
    result = dr_core.compare(data, *SIDES, "q_nx", [2], holdout=donors(seed=1).X)
    assert result.confirmation is None
    assert "the new rows have none" in result.curves.why_unconfirmed


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (lambda data: data.labels, "Each class lies within one group"),
        (lambda data: np.zeros(data.n_rows), "the data has 1 group"),
        (lambda data: [1, 2], "Give one group per row"),
        (lambda data: "donor", "Use load_dataset"),
    ],
)
def test_useless_groups_are_refused(groups, message):
    data = donors()
    with pytest.raises(DrCoreError, match=message):
        dr_core.compare(Dataset(data.X, data.labels, group_by=groups(data)), *SIDES, "logistic_cv", [2])


def grouped_case(name, column="donor"):
    return dr_core.load_dataset(CASES / f"{name}.csv", group_by=column, standardize=False)


def test_a_patients_own_rows_do_not_vote():
    result = compare_curves(grouped_case("patient_fingerprints", "patient"), "truncate", "pca", "knn_error", "2:7")
    expected = [[0.708, 0.734, 0.792, 0.932, 0.948, 0.828], [0.573, 0.557, 0.432, 0.479, 0.568, 0.625]]
    np.testing.assert_allclose(result.scores.iloc[:, :2].T, expected, atol=6e-4)


@pytest.mark.parametrize("measure", ["logistic_cv", "knn_error", "neighborhood_hit", "label_trustworthiness"])
def test_one_of_two_classes_in_a_single_group_is_refused_before_the_run(measure):
    with pytest.raises(DrCoreError, match="‘case’ lies within one group"):
        plan_for(grouped_case("class_in_one_group"), SIDES, measure, [2])


def test_a_rare_class_in_a_single_group_is_named():
    data = donors()
    data.labels = np.where(data.group_by == "donor 3", 7, data.labels)
    assert has_note(compare_curves(data, *SIDES, "knn_error", [2]), "within one group", "‘7’")


def test_a_blank_group_does_not_turn_the_overlap_check_off():
    data, path = grouped_case("g_train"), CASES / "g_new_oneblank.csv"
    frame = pd.read_csv(path)
    for new_rows in (path, frame):
        with pytest.raises(DrCoreError, match="both new rows and training rows"):
            plan_for(data, SIDES, "knn_error", [3], holdout=new_rows)
    with pytest.raises(DrCoreError, match=r"no group \(number 1\)"):
        plan_for(data, SIDES, "knn_error", [3], holdout=frame.assign(donor=frame["donor"] + "x"))
    result = compare_curves(data, *SIDES, "knn_error", [3], holdout=frame.drop(columns="donor"))
    assert has_note(result, "not checked")
    assert "kept whole" not in result.summary()
