import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import manifold

from dr_core.reducers.manifold import Isomap


def islands(X):
    return X + 50 * np.eye(X.shape[1])[np.arange(len(X)) % 3] * [1, 2, 3, 1, 1, 1]


def duplicates(X):
    return np.vstack([X[:-40], np.repeat(X[:4], 10, axis=0)])


@pytest.mark.parametrize("n_rows", [90, 260])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, islands, duplicates])
def test_it_gives_scikit_learns_coordinates_for_fitted_and_new_rows(form, n_rows):
    rng = np.random.default_rng(0)
    X, new = form(rng.normal(size=(n_rows, 6))), rng.normal(size=(9, 6))
    new = sparse.csr_matrix(new) if sparse.issparse(X) else new
    ours, theirs = Isomap(3, 0, 6), manifold.Isomap(n_components=3, n_neighbors=6)
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-8)
    np.testing.assert_allclose(ours.transform(new), theirs.transform(new), atol=1e-8)
