"""LTSA and Hessian LLE, with each point kept in its own neighbourhood.

scikit-learn leaves the point out. A point that is nobody's neighbour is then tied to nothing, so the eigenproblem is
singular and its solution puts all the other points in one place.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state

from dr_core.arrays import Array, Matrix
from dr_core.errors import DrCoreError, note
from dr_core.reducers.estimators import Wrapper, note_collapse

_DENSE_EIGEN_ROWS = 500
# The alignment matrix is singular. Shifted by this much it can be factorised, and its eigenvectors stay the same.
_SHIFT = 1e-9
_REGULARISATION = 1e-3


@dataclass(eq=False, repr=False)
class TangentSpaceEmbedding(Wrapper):
    """Finds the coordinates that are closest to linear on the tangent plane of every neighbourhood.

    ``method="ltsa"`` penalises all that is not linear (Zhang and Zha 2004), and ``"hessian"`` the quadratic part
    (Donoho and Grimes 2003). A neighbourhood is a point and its ``n_neighbors`` nearest others. Equal rows count once.
    """

    n_components: int
    random_state: int
    n_neighbors: int
    method: str

    def fit_transform(self, X: Array, y: object = None) -> Array:
        first_equal: dict[bytes, int] = {}
        firsts = [first_equal.setdefault((values + 0.0).tobytes(), row) for row, values in enumerate(X)]
        distinct, positions = np.unique(firsts, return_inverse=True)
        if len(distinct) <= self.n_neighbors:
            raise DrCoreError(
                f"The data has {len(distinct)} distinct rows, too few for {self.n_neighbors} neighbours. "
                "Lower n_neighbors or choose another reducer."
            )
        self.points_ = X[distinct]
        self.neighbors_ = NearestNeighbors(n_neighbors=self.n_neighbors).fit(self.points_)
        self.coordinates_ = self._flattest_coordinates(self._alignment_matrix())
        self.embedding_ = self.coordinates_[positions]
        note_collapse(self.embedding_)
        return self.embedding_

    def transform(self, X: Array) -> Array:
        """Places each row by the barycentric weights that rebuild it from its nearest fitted rows."""
        nearest = self.neighbors_.kneighbors(X, return_distance=False)
        placed = [
            _barycentric_weights(self.points_[members] - row) @ self.coordinates_[members]
            for row, members in zip(X, nearest, strict=True)
        ]
        return np.array(placed)

    def _alignment_matrix(self) -> Matrix:
        n_points = len(self.points_)
        neighbourhoods = np.column_stack([np.arange(n_points), self.neighbors_.kneighbors(return_distance=False)])
        size = neighbourhoods.shape[1]
        alignment = sparse.csr_matrix((n_points, n_points))
        # In batches, since the blocks of large neighbourhoods would not all fit in memory.
        for batch in np.array_split(neighbourhoods, min(n_points, 1 + n_points * size**2 // 2_000_000)):
            blocks = np.array([self._penalty(self.points_[members]) for members in batch])
            cells = np.repeat(batch, size, axis=1).ravel(), np.tile(batch, size).ravel()
            alignment += sparse.csr_matrix((blocks.ravel(), cells), shape=alignment.shape)
        if (n_pieces := connected_components(alignment, directed=False)[0]) > 1:
            note(f"The neighbour graph is in {n_pieces} pieces, which are placed arbitrarily. Raise n_neighbors.")
        return alignment

    def _penalty(self, members: Array) -> Array:
        """The projection onto the functions of one neighbourhood that the method penalises."""
        centred = members - members.mean(axis=0)
        variances, directions = np.linalg.eigh(centred @ centred.T)
        leading = slice(-1, -self.n_components - 1, -1)
        # A neighbourhood may span fewer directions than are asked for.
        tangent = directions[:, leading][:, variances[leading] > 1e-12 * variances[-1]]
        linear = np.column_stack([np.ones(len(members)), tangent])
        if self.method == "ltsa":
            basis = np.linalg.qr(linear)[0]
            return np.eye(len(members)) - basis @ basis.T
        first, second = np.triu_indices(tangent.shape[1])
        basis = np.linalg.qr(np.column_stack([linear, tangent[:, first] * tangent[:, second]]))[0]
        quadratic = basis[:, linear.shape[1] :]
        return quadratic @ quadratic.T

    def _flattest_coordinates(self, alignment: Matrix) -> Array:
        n_points, n_vectors = alignment.shape[0], self.n_components + 1
        if n_points <= max(_DENSE_EIGEN_ROWS, 10 * n_vectors):
            vectors = eigh(alignment.toarray(), subset_by_index=(0, n_vectors - 1))[1]
        else:
            start = check_random_state(self.random_state).uniform(-1, 1, n_points)
            vectors = eigsh(alignment.tocsc(), n_vectors, sigma=-_SHIFT, v0=start, tol=1e-10)[1]
        # Where eigenvalues tie at zero, the constant is mixed into all their vectors, and need not be the first.
        basis = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0][:, :-1]
        coordinates = basis @ np.linalg.eigh(basis.T @ (alignment @ basis))[1]
        largest = np.abs(coordinates).argmax(axis=0)
        return coordinates * np.sign(coordinates[largest, np.arange(self.n_components)])


def _barycentric_weights(offsets: Array) -> Array:
    gram = offsets @ offsets.T
    ridge = _REGULARISATION * (np.trace(gram) or 1.0)
    weights = np.linalg.solve(gram + ridge * np.eye(len(gram)), np.ones(len(gram)))
    return weights / weights.sum()
