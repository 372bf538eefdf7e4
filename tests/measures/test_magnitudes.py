"""Measures on values far from 1 or from the origin, and on a value that swamps the rest."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import LogisticRegression

from dr_core import Dataset, load_dataset, score
from dr_core.engine import keys, planning
from dr_core.errors import DrCoreWarning
from dr_core.measures.table import MEASURES
from tests.measures.support import DEPEND_ON_SCALE, data_for
from tests.support import compare_curves, has_note

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LABELS = np.arange(60) % 3
# On a grid of 2 ** -20, so that adding 1.7e9 loses no digit.
X = np.round((np.random.default_rng(0).normal(size=(60, 5)) + np.eye(5)[LABELS] * 2) * 2**20) / 2**20
Y = X[:, :2] + X[:, 2:4] / 2
SCALES = [1e90, 1e-25, 1e-150, 1e-170, 1e-300]
SWAMPS = "swamps"


@cache
def ordinary(key):
    return score(data_for(key, X, LABELS), Y, key).value


def changed(key, original, embedding):
    return pytest.approx(score(data_for(key, original, LABELS), embedding, key).value, abs=1e-9)


@pytest.mark.parametrize("key", MEASURES)
def test_a_shift_changes_no_measure(key):
    assert changed(key, X + np.eye(5)[0] * 1.7e9, Y - 1.7e9) == ordinary(key)
    assert changed(key, sparse.csr_matrix(X + 1.7e9), Y + 1e5) == ordinary(key)
    assert changed(key, np.column_stack([X, np.full(60, 1e99)]), Y) == ordinary(key)


@pytest.mark.parametrize("key", [key for key in MEASURES if key != "logistic_train"])
def test_a_common_scale_changes_no_measure(key):
    for scale in SCALES:
        assert changed(key, X * scale, Y * scale) == ordinary(key)
    assert changed(key, sparse.csr_matrix(X * 1e-170), Y * 1e-170) == ordinary(key)


@pytest.mark.parametrize("key", [key for key, entry in MEASURES.items() if key not in DEPEND_ON_SCALE])
def test_separate_scales_change_no_invariant_measure(key):
    assert changed(key, X * 1e90, Y * 1e-300) == ordinary(key)
    assert changed(key, X * 1e-300, Y * 1e90) == ordinary(key)


@pytest.mark.parametrize("key", ["distance_consistency", "label_trustworthiness", "pearson_r", "procrustes_conformal"])
def test_a_sparse_embedding_may_be_far_and_tiny(key):
    assert changed(key, X, sparse.csr_matrix((Y + 1.7e9) * 2.0**-600)) == ordinary(key)


def procrustes_by_definition(original, embedding):
    misfits = []
    for members in cdist(original, original).argsort(axis=1)[:, :13]:
        target, moved = (
            points[members] - points[members].mean(axis=0) for points in (original, np.pad(embedding, [(0, 0), (0, 3)]))
        )
        misfits.append(((moved @ orthogonal_procrustes(moved, target)[0] - target) ** 2).sum() / (target**2).sum())
    return np.mean(misfits)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e40])
@pytest.mark.parametrize("ratio", [1e-50, 0.01, 30, 1e50])
def test_scale_sensitive_measures_keep_their_true_values(scale, ratio):
    original, embedded = pdist(X), pdist(Y * ratio)
    expected = {
        "stress_raw": np.linalg.norm(original - embedded) / np.linalg.norm(original),
        "sammon_raw": ((original - embedded) ** 2 / original).sum() / original.sum(),
        "relative_error_raw": np.mean(np.abs(original - embedded) / original),
        "procrustes": procrustes_by_definition(X, Y * ratio),
    }
    assert {key: score(X * scale, Y * ratio * scale, key).raw for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("key", ["stress_raw", "sammon_raw", "relative_error_raw", "procrustes"])
def test_a_ratio_of_scales_beyond_floats_gives_the_limit(key):
    assert score(X * 1e-300, Y * 1e90, key).value == 0
    assert score(X * 1e90, Y * 1e-300, key).value == pytest.approx(0.5)


def test_training_accuracy_on_huge_values_has_no_penalty_left():
    expected = LogisticRegression(C=1e12).fit(Y, LABELS).score(Y, LABELS)
    assert score(X, Y * 1e90, "logistic_train", LABELS).value == expected


def test_your_own_measure_gets_the_values_as_given():
    def is_as_given(original, embedding):
        return np.array_equal(original, X * 1e90) and np.array_equal(embedding, Y + 1.7e9)

    assert score(X * 1e90, Y + 1.7e9, is_as_given).value == 1


@pytest.mark.parametrize(
    ("values", "embedding", "is_reused"),
    [(X, Y, True), (X * 1e90, Y, False), (X + 1.7e9, Y, False), (X, Y * 1e90, False)],
)
@pytest.mark.usefixtures("store")
def test_only_extreme_data_has_a_revision_of_its_own(monkeypatch, values, embedding, is_reused):
    reports = []
    with monkeypatch.context() as earlier:
        for module in (planning, keys):
            earlier.setattr(module, "EXTREME_DATA_REVISION", 0)
        compare_curves(values, {2: embedding}, {2: -embedding}, "pearson_r", [2])
    compare_curves(values, {2: embedding}, {2: -embedding}, "pearson_r", [2], progress=reports.append)
    assert reports[-1].reused == (2 if is_reused else 0)


def with_fill(values, fill, rows=6, columns=1):
    filled = values.copy()
    filled[rows, columns] = fill
    return filled


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize(
    ("values", "named"),
    [
        (with_fill(X, 1e20), "1e+20"),
        (with_fill(X, -9.99e35, slice(6, 50)), "-9.99e+35"),
        (with_fill(X, 1e20, columns=slice(1, 5)), "1e+20"),
        (with_fill(with_fill(X, 1e20), -1e30, 9, 3), "1e+20"),
        (with_fill((X > 0) * 1.0, 999999), "999999"),
        (with_fill(X + 1.7e9, 0), "0"),
    ],
)
def test_a_swamping_value_is_named(form, values, named):
    place = "row 7 (index 6), column 2" if form is pd.DataFrame else "row 7, column 2"
    assert has_note(
        compare_curves(Dataset(form(values)), {2: Y}, {2: Y}, dims=[2]),
        f"value {named} in {place}",
        SWAMPS,
        "drop its row",
    )


@pytest.mark.parametrize("values", [X, X * 1e90, X + 1.7e9, X * [1e9, 1, 1, 1, 1], np.exp(2 * X), (X > 2) * 1.0])
def test_wide_ranges_are_not_fill_values(values):
    assert not has_note(compare_curves(values, {2: Y}, {2: Y}, dims=[2]), SWAMPS)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("fill", [1e20, -9.99e35])
def test_a_fill_value_in_a_file_is_named_with_a_fix_that_works(tmp_path, fill, standardize):
    path = tmp_path / "cells.csv"
    table = pd.DataFrame(with_fill(X, fill), [f"cell{row}" for row in range(60)], list("abcde"))
    table.to_csv(path, index_label="id", float_format="%.8E")
    result = compare_curves(load_dataset(path, standardize=standardize), "pca", "random_projection", dims=[2])
    assert has_note(result, f"{fill} in row 7", "cell6", "line 8", "column ‘b’", SWAMPS, "missing value")
    assert sum(SWAMPS in note for note in result.notes) == 1
    assert not has_note(result, "Consider standardising")
    np.save(tmp_path / "cells.npy", table.to_numpy())
    for name in ("cells.csv", "cells.npy"):
        mended = load_dataset(tmp_path / name, na=str(fill))
        np.testing.assert_allclose(mended.X, np.delete(X, 6, axis=0), rtol=1e-8)


def test_a_fill_value_in_an_embedding_is_named(tmp_path):
    filled = with_fill(Y, 1e20)
    pd.DataFrame(filled, columns=["u", "v"]).to_csv(tmp_path / "map.csv", index=False)
    assert has_note(
        compare_curves(X, "pca", tmp_path / "map.csv", dims=[2]), "map.csv", "1e+20 in row 7, column 2", SWAMPS
    )
    assert has_note(compare_curves(X, "pca", {2: filled}, dims=[2]), "1e+20 in row 7, column 2", SWAMPS)
    for side in (tmp_path / "map.csv", {2: filled}):
        assert compare_curves(X, "pca", side, dims=[2]).curves.is_swamped
    with pytest.warns(DrCoreWarning, match=r"In Y.*1e\+20 in row 7"):
        score(Dataset(X), filled)


def test_only_a_sample_of_the_data_itself_is_said_to_inflate_scores():
    result = compare_curves(X, "pca", "pca", dims=[2], score_rows=40)
    assert has_note(result, "40 of the 60", "among all")
    assert not has_note(result, "inflates")
    assert has_note(load_dataset("wine", rows=40), "inflates neighbourhood")
