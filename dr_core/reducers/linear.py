"""Reducers that project or factorise the features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import FeatureAgglomeration
from sklearn.decomposition import NMF, PCA, FactorAnalysis, FastICA
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd, svd_flip

from dr_core.arrays import Array, Matrix
from dr_core.choices import Parameter
from dr_core.errors import DrCoreError
from dr_core.reducers.estimators import Estimator, Rows, Wrapper, dense
from dr_core.reducers.reducer import Reducer, Settings, centred_rank_limit, dense_copies, rank_limit
from dr_core.reducers.search_spaces import iteration_limits
from dr_core.reducers.shape import Shape

_MAX_AGGLOMERATED_FEATURES = 10_000
# A table is tall from this many rows, if it also has this many rows for each feature.
_TALL_ROWS, _TALL_RATIO = 10_000, 10
# Squaring a table loses the axes whose variance is a tiny share of the largest.
_SMALLEST_VARIANCE_SHARE = 1e-6
_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class _Projection:
    """Projects rows block by block, so that no centred copy of a large table is made."""

    centre: Array
    axes: Array  # one in each row

    def transform(self, X: Matrix) -> Array:
        projected = np.empty((X.shape[0], len(self.axes)))
        for rows in gen_batches(X.shape[0], _BLOCK_ROWS):
            np.matmul(dense(X[rows]) - self.centre, self.axes.T, out=projected[rows])
        return projected


def _is_tall(n_rows: int, n_features: int) -> bool:
    return n_rows >= max(_TALL_ROWS, _TALL_RATIO * n_features)


def _tall_projection(X: Matrix, n_components: int, is_centred: bool) -> _Projection | None:
    """The leading axes of a tall, dense table, from its covariance. That takes a fraction of an SVD's time and memory.

    Returns None for any other table, and where the covariance would lose digits.
    """
    n_rows, n_features = X.shape
    if sparse.issparse(X) or not _is_tall(n_rows, n_features) or n_components > n_features:
        return None
    centre = X.mean(axis=0) if is_centred else np.zeros(n_features)
    blocks = (X[rows] - centre for rows in gen_batches(n_rows, _BLOCK_ROWS))
    variances, vectors = np.linalg.eigh(sum(block.T @ block for block in blocks))
    if variances[-n_components] <= _SMALLEST_VARIANCE_SHARE * variances[-1]:
        return None
    axes = svd_flip(None, vectors.T[::-1][:n_components].copy(), u_based_decision=False)[1]
    return _Projection(centre, axes)


@dataclass(eq=False, repr=False)
class PrincipalComponents(Wrapper):
    """PCA by exact solvers only, so that the first columns are the same whatever ``n_components`` is."""

    n_components: int

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        if projection := _tall_projection(X, self.n_components, is_centred=True):
            self.model_ = projection
            return self.transform(X)
        if sparse.issparse(X) and self.n_components < min(X.shape):
            self.model_ = PCA(self.n_components, svd_solver="arpack", random_state=0)
            return self.model_.fit_transform(X)
        self.model_ = PCA(self.n_components, svd_solver="full")
        return self.model_.fit_transform(dense(X))


def principal_components(matrix: Matrix, n_components: int) -> Array:
    return PrincipalComponents(n_components).fit_transform(matrix)


class _WhitenableComponents(PrincipalComponents):
    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        components = super().fit_transform(X)
        if components[:, -1].std() <= 1e-10 * components[:, 0].std():
            raise DrCoreError(
                f"The data varies in fewer than {self.n_components} directions, so it cannot be whitened."
            )
        return components


@dataclass(eq=False, repr=False)
class UncentredSVD(Wrapper):
    """Projects onto the leading singular vectors. A sparse matrix gets TruncatedSVD's randomised solver."""

    n_components: int
    random_state: int

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        if sparse.issparse(X):
            self.components_ = randomized_svd(X, self.n_components, n_iter=5, random_state=self.random_state)[2]
            return self.transform(X)
        if projection := _tall_projection(X, self.n_components, is_centred=False):
            self.components_ = projection.axes
            return self.transform(X)
        left, values, right = np.linalg.svd(X, full_matrices=False)
        self.components_ = right[: self.n_components].copy()
        return left[:, : self.n_components] * values[: self.n_components]

    def transform(self, X: Matrix) -> Array:
        return X @ self.components_.T


@dataclass(eq=False, repr=False)
class NestedRandomProjection(TransformerMixin, BaseEstimator):
    """Draws one direction after another, so that ``n_components`` changes the first columns by a factor only."""

    n_components: int
    random_state: int

    def fit(self, X: Matrix, y: object = None) -> Self:
        directions = np.random.default_rng(self.random_state).normal(size=(self.n_components, X.shape[1]))
        # This factor keeps squared distances on average.
        self.components_ = directions / np.sqrt(self.n_components)
        return self

    def transform(self, X: Matrix) -> Array:
        return X @ self.components_.T


def build_pca(n_components: int, seed: int) -> Estimator:
    return PrincipalComponents(n_components)


def _ica(n_components: int, seed: int, max_iter: int) -> Estimator:
    # ICA works within the leading components anyway; taking them first keeps wide and sparse data cheap.
    unmixing = FastICA(n_components, max_iter=max_iter, random_state=seed)
    return make_pipeline(_WhitenableComponents(n_components), unmixing)


def _factor_analysis(n_components: int, seed: int) -> Estimator:
    return FactorAnalysis(n_components, random_state=seed)


def _nmf(n_components: int, seed: int, max_iter: int) -> Estimator:
    return NMF(n_components, max_iter=max_iter, random_state=seed)


def _random_projection(n_components: int, seed: int) -> Estimator:
    return GaussianRandomProjection(n_components, random_state=seed)


def _sparse_random_projection(n_components: int, seed: int) -> Estimator:
    return SparseRandomProjection(n_components, random_state=seed)


def _feature_agglomeration(n_components: int, seed: int) -> Estimator:
    return FeatureAgglomeration(n_components)


def _check_feature_count(rows: Rows, shape: Shape, largest_dim: int, settings: Settings) -> None:
    if shape.n_features > _MAX_AGGLOMERATED_FEATURES:
        raise DrCoreError(
            f"Feature agglomeration takes at most {_MAX_AGGLOMERATED_FEATURES:,} features, and the data has "
            f"{shape.n_features:,}. Choose another reducer."
        )


def svd_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    side = min(shape.n_rows, shape.n_features)
    if shape.is_sparse and n_components < side:
        lanczos = (n_components + 10) * (2e-8 * shape.n_values + 5e-9 * side * n_components)
        return 0.01 + lanczos + 1e-9 * (shape.n_rows + shape.n_features) * n_components**2
    if _is_tall(shape.n_rows, shape.n_features):
        return 0.002 + shape.n_values * (1e-8 + 5e-11 * (shape.n_features + n_components))
    return 0.002 + shape.n_rows * shape.n_features * (3e-8 + 6e-10 * side)


def svd_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    n_rows, n_features = shape.n_rows, shape.n_features
    side = min(n_rows, n_features)
    if shape.is_sparse and n_components < side:
        return 16.0 * shape.n_values + 40.0 * (n_components + 10) * (n_rows + n_features)
    # The trailing axes are the likeliest to have so little variance that the covariance cannot give them.
    if _is_tall(n_rows, n_features) and 2 * n_components <= n_features:
        return 4.0 * shape.n_values + 40.0 * n_features * (n_features + _BLOCK_ROWS)
    return 36.0 * n_rows * n_features + 40.0 * side**2


def randomised_svd_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    if not shape.is_sparse:
        return svd_seconds(shape, n_components, settings)
    n_vectors = n_components + 10
    return 0.01 + n_vectors * (6e-9 * shape.n_values + (shape.n_rows + shape.n_features) * (6e-8 + 3e-10 * n_vectors))


def _ica_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    step = 1e-4 + shape.n_rows * n_components * (1e-8 + 1e-10 * n_components) + 1e-9 * n_components**3
    return svd_seconds(shape, n_components, settings) + 0.01 + settings["max_iter"] * step


def _ica_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    return svd_bytes(shape, n_components, settings) + 48.0 * shape.n_rows * n_components


def _nmf_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    products = shape.n_values * (2e-9 + n_components * (1e-9 if shape.is_sparse else 1e-10))
    step = 5e-5 + products + 1e-9 * n_components**2 * (shape.n_rows + shape.n_features)
    return 0.01 + (settings["max_iter"] + 20) * step


def _factors_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    """A randomised SVD, which starts NMF and is each step of factor analysis."""
    return 16.0 * shape.n_values + 40.0 * (n_components + 10) * (shape.n_rows + shape.n_features)


def _factor_analysis_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    return (
        _factors_bytes(shape, n_components, settings) + (8.0 + 24 * shape.is_sparse) * shape.n_rows * shape.n_features
    )


def _projection_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    return 8.0 * shape.n_values + 16.0 * n_components * (shape.n_rows + shape.n_features)


def _projection_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    return 0.001 + 5e-9 * shape.n_values + n_components * (2e-10 * shape.n_values + 3e-8 * shape.n_features)


def _factor_analysis_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    return 0.03 + 4e-8 * shape.n_rows * shape.n_features * (n_components + 10)


def _agglomeration_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    return 0.003 + 3e-10 * shape.n_rows * shape.n_features**2


def _agglomeration_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    return dense_copies(shape, n_components, settings) + 8.0 * shape.n_features**2


def _is_sparse(shape: Shape) -> bool:
    return shape.is_sparse


_ITERATIONS = Parameter("max_iter", 200, "Most iterations of the solver.", high=100_000)


LINEAR = (
    Reducer(
        key="pca",
        label="PCA",
        summary="Keeps the directions of greatest variance.",
        citation="Pearson 1901; Hotelling 1933",
        build=build_pca,
        seconds=svd_seconds,
        peak_bytes=svd_bytes,
        nested=True,
        partial_solver=_is_sparse,
        max_dim=rank_limit,
        shift_invariant=True,
        scale_invariant=True,
        keeps_units=True,
    ),
    Reducer(
        key="truncated_svd",
        label="Truncated SVD",
        summary="PCA without centring.",
        citation="Eckart and Young 1936",
        build=UncentredSVD,
        seconds=randomised_svd_seconds,
        peak_bytes=svd_bytes,
        nested=True,
        approximate=True,
        max_dim=rank_limit,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
    Reducer(
        key="ica",
        label="ICA",
        summary="Finds statistically independent components.",
        citation="Hyvärinen and Oja 2000",
        build=_ica,
        seconds=_ica_seconds,
        peak_bytes=_ica_bytes,
        parameters=(_ITERATIONS,),
        search_space=iteration_limits(1000, 50, 200),
        max_dim=centred_rank_limit,
        shift_invariant=True,
        scale_invariant=True,
        revision=2,
    ),
    Reducer(
        key="factor_analysis",
        label="Factor analysis",
        summary="Explains the correlations by common factors and noise.",
        citation="Spearman 1904",
        build=_factor_analysis,
        seconds=_factor_analysis_seconds,
        needs_dense=True,
        max_dim=centred_rank_limit,
        peak_bytes=_factor_analysis_bytes,
        shift_invariant=True,
        scale_invariant=True,
        revision=2,
    ),
    Reducer(
        key="nmf",
        label="NMF",
        summary="Writes each row as a sum of non-negative parts.",
        citation="Lee and Seung 1999",
        build=_nmf,
        seconds=_nmf_seconds,
        peak_bytes=_factors_bytes,
        parameters=(_ITERATIONS,),
        search_space=iteration_limits(1000, 50, 200),
        needs_non_negative=True,
        max_dim=rank_limit,
        scale_invariant=True,
        revision=2,
    ),
    Reducer(
        key="random_projection",
        label="Random projection",
        summary="Projects onto Gaussian random directions.",
        citation="Johnson and Lindenstrauss 1984",
        build=_random_projection,
        seconds=_projection_seconds,
        peak_bytes=_projection_bytes,
        shift_invariant=True,
        scale_invariant=True,
        keeps_units=True,
    ),
    Reducer(
        key="nested_random_projection",
        label="Random projection, one draw",
        summary="One set of Gaussian directions, of which each dimension takes the first d.",
        citation="Johnson and Lindenstrauss 1984",
        build=NestedRandomProjection,
        seconds=_projection_seconds,
        peak_bytes=_projection_bytes,
        nested=True,
        divides_by_root_dim=True,
        shift_invariant=True,
        scale_invariant=True,
        keeps_units=True,
        revision=3,
    ),
    Reducer(
        key="sparse_random_projection",
        label="Sparse random projection",
        summary="Projects onto sparse random directions.",
        citation="Li, Hastie and Church 2006",
        build=_sparse_random_projection,
        seconds=_projection_seconds,
        peak_bytes=_projection_bytes,
        shift_invariant=True,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
    Reducer(
        key="feature_agglomeration",
        label="Feature agglomeration",
        summary="Averages clusters of similar features.",
        citation="Ward 1963",
        build=_feature_agglomeration,
        seconds=_agglomeration_seconds,
        needs_dense=True,
        check=_check_feature_count,
        peak_bytes=_agglomeration_bytes,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
)
