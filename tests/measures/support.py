"""What the tests of the whole table of measures share."""

import numpy as np

from dr_core import Dataset
from dr_core.measures.table import MEASURES

# The measures whose scores change, in theory, when an embedding is rescaled or rotated.
DEPEND_ON_SCALE = ("logistic_train", "procrustes", "relative_error_raw", "sammon_raw", "stress_raw")
DEPEND_ON_ROTATION = ("logistic_cv", "nieqa", "nieqa_global", "nieqa_local")


def data_for(key, X, labels, order=slice(None)):
    """The data, with groups only if the measure needs them. ``order`` says how the rows have been shuffled."""
    groups = np.random.default_rng(0).integers(4, size=len(labels))[order]
    return Dataset(X, labels, group_by=groups if key in MEASURES and MEASURES[key].needs_groups else None)
