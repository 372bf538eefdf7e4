"""Confidence intervals of a score, over rows that may come in groups."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri, stdtrit

from dr_core.arrays import Array

_LEVEL = 0.95
_BLOCKS = 40


def jackknife_interval(statistic: Callable[[Array], float], groups: Array) -> tuple[float, float]:
    """``statistic`` takes a mask of the rows. Blocks of whole groups are left out in turn, and need two groups."""
    blocks = np.unique(groups, return_inverse=True)[1] % _BLOCKS
    n_blocks = int(blocks.max()) + 1
    without = np.array([statistic(blocks != block) for block in range(n_blocks)])
    half_width = stdtrit(n_blocks - 1, (1 + _LEVEL) / 2) * np.sqrt((n_blocks - 1) * without.var())
    estimate = statistic(np.ones(len(groups), bool))
    return float(estimate - half_width), float(estimate + half_width)


def wilson_interval(share: float, n: int) -> tuple[float, float]:
    """For a share of n independent rows. Unlike the jackknife's, it keeps a width when all rows are right."""
    weight = ndtri((1 + _LEVEL) / 2) ** 2 / n
    centre = (share + weight / 2) / (1 + weight)
    half_width = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return float(centre - half_width), float(centre + half_width)
