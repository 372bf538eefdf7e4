import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from scipy.stats import ortho_group

from dr_core.measures.space import Space


def ranks_by_definition(points):
    distances = squareform(pdist(points))
    keys = np.round(distances / distances.max(), 12)
    np.fill_diagonal(keys, -1)
    return keys.argsort(axis=1, kind="stable").argsort(axis=1)


def rows_that_the_rule_decides(points):
    """A distance within its last bits of a rounding boundary goes either way, by the order of its sum."""
    distances = squareform(pdist(points))
    return (np.abs(distances / distances.max() * 1e12 % 1 - 0.5) > 5e-4).all(axis=1)


def awkward_points(kind, n, width, rng):
    counts = rng.integers(0, 4, (n, width)).astype(float)
    counts[:2, 0] = 0, 3
    smooth = rng.normal(size=(n, width))
    return {
        "smooth": smooth,
        "tied": counts,
        "rotated ties": counts @ ortho_group.rvs(width, random_state=rng),
        "far from the origin": smooth + 1e7,
        "tight distant clusters": smooth * 1e-6 + 1e3 * (np.arange(n) % 2)[:, None],
    }[kind]


@given(
    st.sampled_from(["smooth", "tied", "rotated ties", "far from the origin", "tight distant clusters"]),
    st.sampled_from([5, 40, 130, 720]),
    st.integers(2, 9),
    st.integers(0, 1000),
    st.booleans(),
    st.booleans(),
)
def test_every_path_follows_the_tie_rule(kind, n, width, seed, reused, as_sparse):
    rng = np.random.default_rng(seed)
    points = awkward_points(kind, n, width, rng)
    expected = ranks_by_definition(points)
    decided = rows_that_the_rule_decides(points)
    assume(decided.mean() > 0.25)
    k = int(rng.integers(1, min(n, 14)))
    targets = np.array([rng.choice(np.delete(np.arange(n), row), k, replace=False) for row in range(n)])

    def fresh():
        return Space(sparse.csr_matrix(points) if as_sparse else points, reused)

    def assert_same(found, wanted):
        np.testing.assert_array_equal(found[decided], wanted[decided])

    nearest = expected.argsort(axis=1)[:, 1 : k + 1]
    assert_same(fresh().neighbours(k), nearest)
    space = fresh()
    assert_same(space.ranks_of(targets), np.take_along_axis(expected, targets, axis=1))
    assert_same(space.neighbours(k), nearest)
    assert_same(np.vstack([space.rank_rows(rows) for rows in space.euclidean.blocks()]), expected)
    np.testing.assert_allclose(space.pair_distances, pdist(points), rtol=0, atol=1e-12 * pdist(points).max())
