import numpy as np
import pytest
from scipy import stats

from dr_core.stats.jackknife import jackknife_interval, wilson_interval


@pytest.mark.parametrize("n_groups", [3, 12, 40])
def test_the_interval_of_a_mean_is_students_over_the_groups(n_groups):
    values = np.random.default_rng(n_groups).random((n_groups, 5))
    groups = np.repeat(np.arange(n_groups), 5)
    expected = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()
    assert jackknife_interval(lambda rows: values.ravel()[rows].mean(), groups) == pytest.approx(expected)


@pytest.mark.parametrize(("right", "n"), [(0, 10), (7, 10), (45, 45), (300, 1000)])
def test_wilsons_interval_is_scipys(right, n):
    expected = stats.binomtest(right, n).proportion_ci(method="wilson")
    assert wilson_interval(right / n, n) == pytest.approx(tuple(expected), abs=1e-12)
