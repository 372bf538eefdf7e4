import io

import numpy as np
import pandas as pd
import pytest

from dr_core import Dataset
from dr_core.engine.diagnostics import diagnose
from dr_core.engine.planning import plan_for
from dr_core.report.documents import embedding_csv
from dr_core.report.figures.embeddings import cloud_figure, difference_scale
from dr_core.report.figures.style import looks

LOOKS = looks(["pca", "isomap"])


@pytest.mark.parametrize(
    ("n_points", "n_axes", "n_classes", "kind"),
    [(50, 2, 3, "scatter"), (500, 3, 20, "scatter3d"), (4000, 2, 300, "scattergl"), (90, 2, 0, "scatter")],
)
def test_every_point_is_drawn_once_and_knows_its_position(n_points, n_axes, n_classes, kind):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n_points, n_axes))
    scale = difference_scale(np.resize([0.1, np.nan, -0.3], n_points), LOOKS)
    colouring = rng.integers(n_classes, size=n_points) if n_classes else scale
    figure = cloud_figure(points, "xyz"[:n_axes], np.arange(n_points).astype(str), colouring, side=0)
    clouds = [trace for trace in figure.data if not trace.meta]
    assert {trace.type for trace in figure.data} == {kind}
    assert len(clouds) <= 20
    assert sorted(position for trace in clouds for position in trace.customdata) == list(range(n_points))
    for trace in clouds:
        np.testing.assert_allclose(trace.y, points[list(trace.customdata), 1], rtol=1e-6)


@pytest.mark.parametrize("differences", [[0.0, 0.0], [0.1, 0.4, np.nan], [-0.2, 0.01]])
def test_the_difference_is_centred_on_zero_between_the_reducers_colours(differences):
    scale = difference_scale(np.array(differences), LOOKS)
    assert -scale.low == scale.high > 0
    assert (scale.colours[0], scale.colours[-1]) == (LOOKS[0].colour, LOOKS[1].colour)


def test_the_download_has_ids_labels_and_exact_coordinates_and_no_formula():
    X = np.random.default_rng(0).normal(size=(30, 4))
    frame = pd.DataFrame(X, index=[f"=cell{number}" for number in range(30)])
    inspection = diagnose(plan_for(Dataset(frame, ["@a", "b"] * 15), ["pca", "truncate"], "q_nx", [3]), 3)
    table = pd.read_csv(io.StringIO(embedding_csv(inspection, inspection.embeddings[1])))
    assert table.iloc[0, :2].to_dict() == {"id": "'=cell0", "label": "'@a"}
    np.testing.assert_allclose(table[["dim_1", "dim_2", "dim_3"]], X[:, :3], rtol=1e-12)
