import numpy as np
import pytest
from sklearn.manifold import trustworthiness

import dr_core
from dr_core.engine.plan import SplitKey
from dr_core.engine.planning import plan_for
from dr_core.engine.splits import make_split


def test_each_half_scores_its_own_rows_of_a_fixed_embedding():
    X = np.random.default_rng(0).normal(size=(120, 5)) * [9, 6, 1, 1, 1]
    data, sides = dr_core.Dataset(X), [{2: X[:, 3:]}, {2: X[:, :2]}]
    result = dr_core.compare(data, *sides, "trustworthiness:k=5")
    plan = plan_for(data, sides, "trustworthiness:k=5", None)
    differences = []
    for half in range(2 * result.confirmation.splits):
        rows = make_split(plan, SplitKey(half)).fitted
        a, b = (trustworthiness(X[rows], side[2][rows], n_neighbors=5) for side in sides)
        differences.append(b - a)
    assert result.confirmation.estimate == pytest.approx(np.mean(differences))
    assert result.confirmation.outcome == "b_better"


def test_fixed_embeddings_may_be_wider_than_half_of_the_rows():
    X, noise = np.random.default_rng(0).normal(size=(2, 60, 40))
    found = dr_core.compare(X, noise, X + noise / 10, "q_nx:k=5").confirmation
    assert (found.dims, found.outcome) == ((40,), "b_better")
