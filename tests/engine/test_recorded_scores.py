"""Scores that were recorded once. If one changes on purpose, raise its reducer's revision and update the record."""

import json

import numpy as np
import pytest

import dr_core
from dr_core import Dataset, load_dataset
from dr_core.reducers.table import REDUCERS
from tests.support import ROOT, case
from tests.support import compare_curves as compare

RECORDED = json.loads((ROOT / "tests" / "data" / "saved" / "scores_by_reducer.json").read_text())
# Their solvers magnify the last digits, which differ between processors.
CHAOTIC = ("tsne", "umap", "pacmap", "doc2vec", "word2vec")


def data_named(name):
    if name != "texts":
        return load_dataset(name, rows=90)
    texts = case("short_texts")
    return Dataset(texts.X[::3], texts.labels[::3])


@pytest.mark.parametrize("key", [key for key in RECORDED if key in REDUCERS])
def test_a_reducer_gives_its_recorded_scores(key):
    if REDUCERS[key].dependency and not REDUCERS[key].dependency.installed:
        pytest.skip(f"{key} is not installed")
    measures = ["stress_scale_optimal", "knn_error"]
    result = compare(data_named(RECORDED[key]["data"]), key, "pca", measures, [1, 2], seed=7)
    tolerance = 0.1 if key in CHAOTIC else 1e-6
    np.testing.assert_allclose(result.curves.values[:, 0], RECORDED[key]["scores"], atol=tolerance)


@pytest.mark.parametrize("name", ["wine", "texts"])
def test_a_confirmation_gives_its_recorded_scores(name):
    recorded, measures = RECORDED[f"confirmation on {name}"], ["stress_scale_optimal", "logistic_cv"]
    options = {"seed": 7, "splits": 5, "baselines": True}
    result = dr_core.compare(data_named(name), *recorded["reducers"], measures, [1, 2], **options)
    np.testing.assert_allclose(result.curves.halves, recorded["half_scores"], atol=1e-6)
    np.testing.assert_allclose(result.curves.baselines, recorded["baselines"], atol=1e-6)
