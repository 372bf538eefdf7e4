"""t-SNE. Its exact method is our own, in single precision, with scikit-learn's affinities, gradient and phases.

Every matrix over pairs of rows is symmetric, so only its upper triangle is kept, in tiles that fit the processor's
cache. Distances and forces are matrix products, and the rest is done in place.
"""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from sklearn.manifold import TSNE
from sklearn.metrics import euclidean_distances
from sklearn.utils import gen_even_slices

from dr_core.arrays import Array, Matrix
from dr_core.choices import Parameter
from dr_core.errors import DrCoreError, note
from dr_core.reducers import growth
from dr_core.reducers.estimators import Rows, fixed_layout
from dr_core.reducers.linear import principal_components
from dr_core.reducers.reducer import Settings, Shape, centred_rank_limit, invariant_reducer

_TILE_ROWS = 256
# These floors keep all products clear of the subnormal numbers, on which processors are many times slower.
_SMALLEST_AFFINITY = 2.0**-52
_SMALLEST_KERNEL = 1e-15
_SMALLEST_EXPONENT = -50.0
# Once points are so far apart, rounding can make the squared distances of close ones noticeably negative.
_LARGEST_ACCURATE_BASE = 1e4
# The range of a Gaussian's log precision, where the row's largest squared distance is 1.
_LOG_PRECISIONS = (-10.0, 80.0)
_BISECTIONS = 24
_EARLY_STEPS = 250
_EARLY_EXAGGERATION = 12.0
_STEPS_BETWEEN_CHECKS = 50
_STEPS_WITHOUT_PROGRESS = 300
_SMALLEST_GRADIENT = 1e-7
_MAX_EXACT_ROWS = 5000
_MOST_APPROXIMATE_DIMS = max(growth.APPROXIMATE_TSNE_ABOVE)


@dataclass
class Tile:
    """The pairs between two ranges of rows."""

    rows: slice
    columns: slice
    affinities: Array
    kernel: Array  # the Student's t kernel of the latest embedding

    @property
    def is_diagonal(self) -> bool:
        return self.rows == self.columns

    @property
    def copies(self) -> int:
        """How often it occurs in the whole matrix."""
        return 1 if self.is_diagonal else 2


def _conditional_affinities(X: Matrix, rows: slice, perplexity: float) -> Array:
    """For each of these rows, the Gaussian distribution over all other rows that has this perplexity."""
    distances = euclidean_distances(X[rows], X, squared=True)
    distances /= np.maximum(distances.max(axis=1, keepdims=True), np.finfo(distances.dtype).tiny)
    gaps = distances.astype(np.float32)
    # Measured from the nearest neighbour, even an outlier's weights do not all underflow.
    np.fill_diagonal(gaps[:, rows], np.inf)
    gaps -= gaps.min(axis=1, keepdims=True)
    np.fill_diagonal(gaps[:, rows], 1)

    exponents, weights = np.empty_like(gaps), np.empty_like(gaps)
    low, high = (np.full(len(gaps), bound) for bound in _LOG_PRECISIONS)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        np.multiply(gaps, -np.exp(middle).astype(np.float32)[:, None], out=exponents)
        exponents.clip(_SMALLEST_EXPONENT, 0, out=exponents)
        np.exp(exponents, out=weights)
        np.fill_diagonal(weights[:, rows], 0)
        totals = weights.sum(axis=1)
        is_too_wide = np.log(totals) - np.vecdot(weights, exponents) / totals > math.log(perplexity)
        low, high = np.where(is_too_wide, middle, low), np.where(is_too_wide, high, middle)
    return weights / totals[:, None]


def affinity_tiles(X: Matrix, perplexity: float) -> list[Tile]:
    """The joint probabilities of all pairs of rows. The whole matrix never exists."""
    n_rows = X.shape[0]
    blocks = list(gen_even_slices(n_rows, math.ceil(n_rows / _TILE_ROWS)))
    tiles = []
    for rows, columns in combinations_with_replacement(blocks, 2):
        size = (rows.stop - rows.start, columns.stop - columns.start)
        tiles.append(Tile(rows, columns, np.zeros(size, np.float32), np.empty(size, np.float32)))
    for block in blocks:
        conditional = _conditional_affinities(X, block, perplexity)
        for tile in tiles:
            if tile.rows == block:
                tile.affinities += conditional[:, tile.columns]
            if tile.columns == block:
                tile.affinities += conditional[:, tile.rows].T
    for tile in tiles:
        tile.affinities = np.maximum(tile.affinities / (2 * n_rows), _SMALLEST_AFFINITY)
    return tiles


def _inverse_root_power(base: Array, power: int, out: Array) -> None:
    """Writes ``base ** (-power / 2)`` by repeated squaring, which is far faster than ``**``. It overwrites ``base``."""
    if power % 2:
        np.sqrt(base, out=base)
    else:
        power //= 2
    result = base
    for bit in f"{power:b}"[1:]:
        result = np.square(result, out=out)
        if bit == "1":
            result *= base
    np.divide(1, result, out=out)


class Divergence:
    """The Kullback-Leibler divergence between the rows' affinities and those of an embedding."""

    def __init__(self, tiles: list[Tile]) -> None:
        self._tiles = tiles
        self._scratch = np.empty(_TILE_ROWS**2, np.float32)
        self._kernel_sum = math.nan

    def gradient(self, embedding: Array, exaggeration: float = 1.0) -> Array:
        """As in scikit-learn, a pair pulls with (p - q) times its kernel."""
        freedom = max(embedding.shape[1] - 1, 1)
        # Products lose their digits far from the origin.
        points = embedding - embedding.mean(axis=0)
        self._update_kernel(points, freedom)
        # With a column of ones, one product gives both the weighted sum of the points and the sum of the weights.
        extended = np.column_stack([points, np.ones(len(points), np.float32)])
        sums = np.zeros_like(extended)
        for tile in self._tiles:
            pulls = np.multiply(tile.affinities, exaggeration * self._kernel_sum, out=self._scratch_for(tile))
            pulls -= tile.kernel
            pulls *= tile.kernel
            sums[tile.rows] += pulls @ extended[tile.columns]
            if not tile.is_diagonal:
                sums[tile.columns] += pulls.T @ extended[tile.rows]
        return (sums[:, -1:] * points - sums[:, :-1]) * (2 * (freedom + 1) / freedom / self._kernel_sum)

    def latest_value(self) -> float:
        """The divergence, without exaggeration, of the embedding whose gradient was taken last."""
        return math.log(self._kernel_sum) + sum(
            tile.copies * float(np.vdot(tile.affinities, np.log(tile.affinities / tile.kernel))) for tile in self._tiles
        )

    def _update_kernel(self, points: Array, freedom: int) -> None:
        # The product of these two is 1 + squared distance / freedom.
        norms, ones = np.vecdot(points, points) / freedom, np.ones(len(points), np.float32)
        left = np.column_stack([points * (-2 / freedom), norms, ones])
        right = np.column_stack([points, ones, norms + 1]).T.copy()
        largest_base = _SMALLEST_KERNEL ** (-2 / (freedom + 1))
        # The base of a compact embedding is always in range, which saves a pass over every tile.
        needs_clipping = 1 + 4 * norms.max() > min(largest_base, _LARGEST_ACCURATE_BASE)
        self._kernel_sum = 0.0
        for tile in self._tiles:
            base = np.matmul(left[tile.rows], right[:, tile.columns], out=self._scratch_for(tile))
            if needs_clipping:
                base.clip(1, largest_base, out=base)
            _inverse_root_power(base, freedom + 1, out=tile.kernel)
            if tile.is_diagonal:
                np.fill_diagonal(tile.kernel, _SMALLEST_KERNEL)
            self._kernel_sum += tile.copies * float((tile.kernel @ ones[tile.columns]).sum())

    def _scratch_for(self, tile: Tile) -> Array:
        return self._scratch[: tile.kernel.size].reshape(tile.kernel.shape)


def learning_rate(n_rows: int) -> float:
    """The rate of Belkina et al. 2019. scikit-learn raises it to at least 50, which overshoots on few rows."""
    return n_rows / _EARLY_EXAGGERATION / 4


def _descend(divergence: Divergence, embedding: Array, steps: range, momentum: float, exaggeration: float) -> int:
    """Moves the embedding in place until the steps or the progress end. Returns the number of the next step."""
    rate = learning_rate(len(embedding))
    update, gains = np.zeros_like(embedding), np.ones_like(embedding)
    best_value, best_step = math.inf, steps.start
    for step in steps:
        gradient = divergence.gradient(embedding, exaggeration)
        gains = np.where(update * gradient < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
        gradient *= gains
        update *= momentum
        update -= rate * gradient
        embedding += update
        if (step + 1) % _STEPS_BETWEEN_CHECKS == 0:
            if (value := divergence.latest_value()) < best_value:
                best_value, best_step = value, step
            if step - best_step > _STEPS_WITHOUT_PROGRESS or np.linalg.norm(gradient) <= _SMALLEST_GRADIENT:
                return step + 1
    return steps.stop


def exact_tsne(X: Matrix, start: Array, perplexity: float, max_iter: int) -> Array:
    """The embedding that gradient descent reaches from ``start``."""
    divergence = Divergence(affinity_tiles(X, perplexity))
    embedding = start.astype(np.float32, order="C")
    step = _descend(divergence, embedding, range(_EARLY_STEPS), momentum=0.5, exaggeration=_EARLY_EXAGGERATION)
    _descend(divergence, embedding, range(step, max_iter), momentum=0.8, exaggeration=1.0)
    return embedding


def _tsne(X: Matrix, n_components: int, seed: int, perplexity: float, max_iter: int) -> Array:
    start = principal_components(X, n_components)
    # Dividing by no spread would give NaN, on which the Barnes-Hut code ends the whole process.
    if not start[:, 0].std() > 0:
        raise DrCoreError("All rows of the data coincide but for rounding, so there is nothing to lay out.")
    start = start * (1e-4 / start[:, 0].std())
    if not growth.approximates_tsne(X.shape[0], n_components):
        return exact_tsne(X, start, perplexity, max_iter)
    note(f"Above {growth.APPROXIMATE_TSNE_ABOVE[n_components]:,} rows, an approximation replaces the exact method.")
    if n_components == 2:  # openTSNE is less accurate at d = 1, and slow at d = 3
        return _open_tsne(X, start, seed, perplexity, max_iter)
    rate = learning_rate(X.shape[0])
    model = TSNE(
        n_components, perplexity=perplexity, learning_rate=rate, max_iter=max_iter, init=start, random_state=seed
    )
    return model.fit_transform(X)


def _open_tsne(X: Matrix, start: Array, seed: int, perplexity: float, max_iter: int) -> Array:
    import openTSNE

    model = openTSNE.TSNE(
        perplexity=perplexity,
        # Its late steps are longer than ours, so it takes 500 where we take 750.
        n_iter=math.ceil((max_iter - _EARLY_STEPS) * 2 / 3),
        initialization=start.astype(float, order="C"),
        neighbors="exact",  # its approximate search would depend on which other packages are installed
        random_state=seed,
    )
    return np.array(model.fit(X))


def _check_tsne(rows: Rows, shape: Shape, largest_dim: int, settings: Settings) -> None:
    if settings["perplexity"] >= shape.n_rows:
        raise DrCoreError(
            f"t-SNE's perplexity of {settings['perplexity']:g} must be below the {shape.n_rows} rows. "
            f"Write tsne:perplexity={max(1, shape.n_rows // 3)}."
        )
    if largest_dim > _MOST_APPROXIMATE_DIMS and shape.n_rows > _MAX_EXACT_ROWS:
        raise DrCoreError(
            f"Above {_MOST_APPROXIMATE_DIMS} dimensions t-SNE needs its exact method, which takes at most "
            f"{_MAX_EXACT_ROWS:,} rows; the data has {shape.n_rows:,}. Set a row limit or end the range at 3."
        )


def _tsne_search_space(shape: Shape, settings: Settings) -> list[Settings]:
    return [{"perplexity": value} for value in (10, 60, 5, 30, 100, 20, 45, 15) if value < shape.n_rows]


TSNE_REDUCER = invariant_reducer(
    key="tsne",
    label="t-SNE",
    summary=f"Matches the chance that two points are neighbours. Above d = 3 it takes up to {_MAX_EXACT_ROWS:,} rows.",
    citation="van der Maaten and Hinton 2008",
    build=fixed_layout(_tsne),
    places_new_rows=False,
    growth=growth.neighbour_descent,
    parameters=(
        Parameter("perplexity", 30.0, "Effective number of neighbours.", low=1.0, high=1000.0),
        Parameter("max_iter", 1000, "Steps of gradient descent.", low=251, high=10_000),
    ),
    max_dim=centred_rank_limit,
    max_rows=50_000,
    check=_check_tsne,
    search_space=_tsne_search_space,
    libraries=("openTSNE",),
    revision=5,
)
