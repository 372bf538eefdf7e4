from dataclasses import replace

import numpy as np
import pytest

from dr_core.examples.recordings import recorded
from dr_core.report.figures.curves import loss_figure


def drawn(scores):
    curves = recorded("crossover").curves
    figure = loss_figure(replace(curves, values=np.array([scores], dtype=float)))
    return np.array([trace.y for trace in figure.data], dtype=float), figure


@pytest.mark.parametrize("seed", range(8))
def test_every_loss_lies_on_a_labelled_log_axis(seed):
    random = np.random.default_rng(seed)
    top = random.uniform(-4, 0)
    losses = 10 ** random.uniform(top - seed * 0.7, top, (2, 10))
    heights, figure = drawn(1 - losses)
    axis = figure.layout.yaxis
    np.testing.assert_allclose(heights, losses, atol=1e-12)
    assert axis.type == "log"
    assert axis.range[0] < np.log10(heights.min()) <= np.log10(heights.max()) < axis.range[1]
    assert len(axis.tickvals) >= 2
    np.testing.assert_allclose([float(text) for text in axis.ticktext], axis.tickvals)


@pytest.mark.parametrize("others", [0.9, 1 - 1e-9, 1.0])
def test_a_perfect_score_is_drawn_at_a_zero_below_all_else_and_a_missing_one_is_not(others):
    heights, figure = drawn([[1.0, 1 - 1e-16, np.nan, *[others] * 7], [others] * 10])
    axis = figure.layout.yaxis
    zero = axis.tickvals[axis.ticktext.index("0")]
    assert heights[0, 0] == heights[0, 1] == zero == min(axis.tickvals) > 10 ** axis.range[0]
    assert (heights[1, 0] > zero) == (others < 1)
    assert np.isnan(heights[0, 2])
    assert figure.data[0].customdata[0] == 0
