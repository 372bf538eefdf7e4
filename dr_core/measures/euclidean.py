"""Euclidean distances in row blocks: from matrix products, made exact where the last digits matter.

Cosine is served by Euclidean distances between rows of length 1, which put all pairs of rows in the same order.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix, batches, dense

# Two rows of one direction differ by no more than this once they have length 1.
DIRECTION_ROUNDING = 2e-15
# Between these lengths, no square that matters overflows or underflows.
_SHORTEST, _LONGEST = 1e-100, 1e100
_MAX_DENSE_AXES = 100
# The tie rule ranks on round(distance / diameter, 12): whole numbers up to this, which fit in 40 bits.
TIE_STEPS = 1e12
KEY_BITS = 40
BLOCK_CELLS = 1 << 18
_CACHED_CELLS, _CACHED_COLUMNS = 1 << 14, 2048  # few enough to stay in the processor's cache
_DIAMETER_ROWS = 64


def zero_rows(points: Matrix) -> Array:
    if sparse.issparse(points):
        return (points != 0).getnnz(axis=1) == 0
    return ~points.any(axis=1)


def squared_lengths(points: Matrix) -> Array:
    if sparse.issparse(points):
        return np.asarray(points.power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)


def unit_rows(points: Matrix) -> Matrix:
    """Scale each row to length 1, whatever its magnitude. A zero row stays zero."""
    with np.errstate(over="ignore", under="ignore"):
        lengths = np.sqrt(squared_lengths(points))
        if lengths.min() < _SHORTEST or lengths.max() > _LONGEST:
            points = _divide_rows(points, dense(abs(points).max(axis=1)).ravel())
            lengths = np.sqrt(squared_lengths(points))
    return _divide_rows(points, lengths)


def with_axes_for_zero_rows(points: Matrix) -> Matrix:
    """Give each zero row an axis of its own, so that its similarity to every other row is 0, as in scikit-learn."""
    rows = np.flatnonzero(zero_rows(points))
    if not len(rows):
        return points
    axes = sparse.csr_matrix((np.ones(len(rows)), (rows, np.arange(len(rows)))), (points.shape[0], len(rows)))
    if sparse.issparse(points) or len(rows) > _MAX_DENSE_AXES:
        return sparse.hstack([sparse.csr_matrix(points), axes], format="csr")
    return np.hstack([points, axes.toarray()])


def _divide_rows(points: Matrix, divisors: Array) -> Matrix:
    divisors = np.where(divisors > 0, divisors, 1)
    if not sparse.issparse(points):
        return points / divisors[:, None]
    divided = points.tocsr(copy=True)
    divided.data = divided.data / np.repeat(divisors, np.diff(divided.indptr))
    return divided


def distances_between(points: Matrix, rows: Array, others: Matrix, other_rows: Array) -> Array:
    """The distance from each of ``points[rows]`` to its partner in ``others[other_rows]``, by subtraction."""
    squares = np.empty(len(rows))
    if sparse.issparse(points):
        step = BLOCK_CELLS // max(1, *(int(part.getnnz(axis=1).max()) for part in (points, others))) + 1
    else:
        step = _CACHED_CELLS // points.shape[1] + 1
    for part in batches(len(rows), step):
        squares[part] = squared_lengths(_take(points, rows[part]) - _take(others, other_rows[part]))
    return np.sqrt(squares)


def _take(points: Matrix, rows: Array) -> Matrix:
    """On narrow rows ``take`` is much faster than indexing, but it would copy all of an array that has gaps."""
    return points.take(rows, axis=0) if isinstance(points, np.ndarray) and points.flags.c_contiguous else points[rows]


class EuclideanDistances:
    """The distances between the rows of one matrix, computed in blocks so that memory stays small."""

    def __init__(self, points: Matrix, is_sampled: bool = False) -> None:
        self.points, self._is_sampled = points, is_sampled
        self.n: int = points.shape[0]
        self._is_sparse = sparse.issparse(points)
        if self._is_sparse:
            self._norms = squared_lengths(points)
            self._right = points.T.tocsr()
            self._terms = max(1, int(points.getnnz(axis=1).max()))
        else:
            # Centring keeps the norms, and with them the cancellation, as small as they can be.
            centred = points - points.mean(axis=0)
            self._norms = squared_lengths(centred)
            self._right = np.vstack([centred.T, np.ones(self.n), self._norms])
            self._terms = points.shape[1]
        # A squared distance from a product is off by at most this share of the two squared norms.
        self._rounding = (4 + np.sqrt(self._terms)) * np.finfo(float).eps

    def blocks(self) -> Iterator[slice]:
        return batches(self.n, max(8, BLOCK_CELLS // self.n))

    def rough_squares(self, rows: slice | Array, first_column: int = 0) -> Array:
        """Squared distances from these rows, each within ``slack`` of the truth and perhaps negative."""
        if self._is_sparse:
            products = (self.points[rows] @ self._right).toarray()[:, first_column:]
            return self._norms[rows, None] + self._norms[first_column:] - 2 * products
        return self._left(rows) @ self._right[:, first_column:]

    def rounded_squares(self, rows: Array) -> Array:
        """The ``rough_squares`` rounded to single precision, which reverses no order and halves their memory."""
        if self._is_sparse:
            return self.rough_squares(rows).astype(np.float32)
        left, squares = self._left(rows), np.empty((len(rows), self.n), np.float32)
        for columns in batches(self.n, _CACHED_COLUMNS):
            squares[:, columns] = left @ self._right[:, columns]
        return squares

    def coarse_squares(self, rows: Array) -> Array:
        """As ``rough_squares`` for dense points, in single precision. That is twice as fast, with ``coarse_slack``."""
        return self._left(rows).astype(np.float32) @ self._single

    def _left(self, rows: slice | Array) -> Array:
        left = -2 * self._right[:, rows]
        left[-2], left[-1] = self._norms[rows], 1
        return left.T

    @cached_property
    def _single(self) -> Array:
        return self._right.astype(np.float32)

    @cached_property
    def coarse_slack(self) -> float:
        return float(4 * (self._terms + 6) * float(np.finfo(np.float32).eps) * self._norms.max()) + self.slack

    @cached_property
    def slack(self) -> float:
        """Squares further apart than this are in their true order and cannot tie.

        A tie spans less than 4 * diameter² / TIE_STEPS, and diameter² is at most 16 times the largest squared norm.
        The rest of the 100 allows for squares that have lost their last ten bits.
        """
        return float((4 * self._rounding + 100 / TIE_STEPS) * self._norms.max())

    @cached_property
    def diameter(self) -> float:
        """Finding it can take a look at all pairs. A space with few queries uses a bound, at most twice as large."""
        if self._is_sampled:
            return 2 * float(self.between(np.zeros(self.n, np.intp), np.arange(self.n)).max())
        outermost_first = np.argsort(-self._norms)
        longest = 0.0
        for start in range(0, self.n, _DIAMETER_ROWS):
            rows = outermost_first[start : start + _DIAMETER_ROWS]
            # No two of the remaining points are further apart than twice the largest radius among them.
            if 4 * self._norms[rows[0]] <= longest**2:
                break
            squares = self.rough_squares(rows).ravel()
            error, top = 4 * self._rounding * self._norms.max(), squares.argmax()
            # Sparse points are not centred, so far from the origin the largest may be any of several.
            rivals = np.flatnonzero(squares >= squares[top] - error) if error > 1e-13 * squares[top] else [top]
            row, column = np.divmod(rivals, self.n)
            longest = max(longest, float(self.between(rows[row], column).max()))
        return longest

    def between(self, first: Array, second: Array) -> Array:
        """Distances of the listed pairs, by subtraction."""
        return distances_between(self.points, first, self.points, second)

    def distances(self, rows: slice | Array, first_column: int = 0) -> Array:
        """Distances from these rows that round under the tie rule as those by subtraction would."""
        distances, doubtful = self._roots(self.rough_squares(rows, first_column), self._norms[rows, None])
        row, column = np.divmod(doubtful, distances.shape[1])
        distances[row, column] = self.between(np.arange(self.n)[rows][row], column + first_column)
        return distances

    def refine(self, squares: Array, first: Array, second: Array) -> Array:
        """Turn the rough squares of the listed pairs into distances as exact as those of ``distances``."""
        distances, doubtful = self._roots(squares, self._norms[first])
        distances[doubtful] = self.between(first[doubtful], second[doubtful])
        return distances

    def keys(self, distances: Array) -> Array:
        """Round distances to whole numbers for sorting. Distances with equal keys are tied."""
        steps = distances * (TIE_STEPS / self.diameter)
        return np.rint(steps, out=steps).astype(np.int64)

    def _roots(self, squares: Array, row_norms: Array) -> tuple[Array, Array]:
        """Square roots, in place, and the positions whose error could carry them over a rounding boundary.

        The other norm is at most 2 * (row norm + square), so the error of a distance d is at most
        rounding * (1.5 * row norm / d + d). That also catches every distance lost to cancellation.
        """
        distances = np.sqrt(np.abs(squares, out=squares), out=squares)
        scale = TIE_STEPS / self.diameter
        room = distances * scale
        room -= np.rint(room)
        np.subtract(0.5 - self._rounding * TIE_STEPS, np.abs(room, out=room), out=room)
        room *= distances
        return distances, np.flatnonzero(room <= (1.5 * self._rounding * scale) * row_norms)
