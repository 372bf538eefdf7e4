"""The two yardsticks that can be drawn under the curves."""

import numpy as np

from dr_core.arrays import Array, Matrix
from dr_core.reducers.reducer import Fit, Reducer


def _unreduced(fit: Fit) -> Matrix:
    return fit.inputs.matrix


def _noise(fit: Fit) -> Array:
    # Drawn column by column, so that a prefix does not depend on the width.
    return np.random.default_rng(fit.seed).normal(size=(fit.width, fit.inputs.n_rows)).T


UNREDUCED = Reducer("unreduced", "Unreduced data", "The data itself.", "", _unreduced, lambda s, d, p: 0.001)
CHANCE = Reducer("chance", "Chance", "Points drawn at random.", "", _noise, lambda s, d, p: 0.001, nested=True)
