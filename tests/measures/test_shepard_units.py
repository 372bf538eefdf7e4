"""The Shepard diagram shows distances in the data's own units."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from dr_core import Dataset
from dr_core.engine.diagnostics import diagnose
from dr_core.engine.planning import plan_for
from dr_core.report.figures.embeddings import shepard_figure
from dr_core.report.figures.style import looks


@pytest.mark.parametrize("scale", [1, 1e20, 1e-20, 1e90])
def test_all_three_columns_are_in_the_units_of_the_data(scale):
    # The points lie in a plane, so PCA keeps every distance.
    X = np.random.default_rng(0).normal(size=(20, 2)) @ np.array([[1, 0, 2], [0, 1, 1]])
    plan = plan_for(Dataset(X * scale), ["pca", "random_projection"], "q_nx:k=3", [1, 2])
    for column in diagnose(plan, 2).embeddings[0].shepard.T:
        np.testing.assert_allclose(column / scale, np.sort(pdist(X)), rtol=1e-6)


@pytest.mark.parametrize(("metric", "distance"), [("euclidean", "Distance"), ("cosine", "Cosine distance")])
def test_the_axes_name_the_distance(wine, metric, distance):
    embedding = diagnose(plan_for(wine, ["pca", "truncate"], "recall", [2], metric=metric), 2).embeddings[0]
    layout = shepard_figure(embedding, looks(["pca"])[0], metric).layout
    assert layout.xaxis.title.text == f"{distance} in the data"
    assert layout.yaxis.title.text.replace("<br>", " ") == f"{distance} in the embedding"
