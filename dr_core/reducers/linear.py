"""Reducers that project or factorise the features. The supervised ones see the labels of their training rows only."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import FeatureAgglomeration
from sklearn.decomposition import NMF, PCA, FactorAnalysis, FastICA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.random_projection import SparseRandomProjection
from sklearn.utils.extmath import randomized_svd

from dr_core.arrays import Array, Matrix, dense
from dr_core.choices import Parameter
from dr_core.errors import DrCoreError
from dr_core.reducers import growth
from dr_core.reducers.estimators import Estimator, Rows, Wrapper
from dr_core.reducers.reducer import (
    Limit,
    Reducer,
    Settings,
    Shape,
    centred_rank_limit,
    feature_limit,
    invariant_reducer,
    iteration_limits,
    rank_limit,
)

_MAX_AGGLOMERATED_FEATURES = 10_000
# A table is tall from this many rows, if it also has this many rows for each feature.
_TALL_ROWS, _TALL_RATIO = 10_000, 10
# A tall table's covariance is quick to find, but it loses axes that are tiny beside the largest or beside the mean.
_SMALLEST_VARIANCE_SHARE = 1e-6
_ITERATIONS = Parameter("max_iter", 200, "Most iterations of the solver.", high=100_000)


class _CovariancePCA:
    """Gives the axes of scikit-learn's ``covariance_eigh`` solver, which would first copy the read-only table."""

    def __init__(self, X: Array, n_components: int) -> None:
        self.mean = X.mean(axis=0)
        variances, axes = np.linalg.eigh(X.T @ X / len(X) - np.outer(self.mean, self.mean))
        self.variances, axes = variances[::-1][:n_components], axes[:, ::-1][:, :n_components]
        self.axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_components)])

    def transform(self, X: Matrix) -> Array:
        projected = X @ self.axes
        projected -= self.mean @ self.axes
        return projected


@dataclass(eq=False, repr=False)
class PrincipalComponents(Wrapper):
    """PCA by exact solvers only, so that the first columns are the same whatever ``n_components`` is."""

    n_components: int

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        if sparse.issparse(X) and self.n_components < min(X.shape):
            self.model_ = PCA(self.n_components, svd_solver="arpack", random_state=0)
            return self.model_.fit_transform(X)
        if X.shape[0] >= max(_TALL_ROWS, _TALL_RATIO * X.shape[1]):
            self.model_ = _CovariancePCA(dense(X), self.n_components)
            variances, mean = self.model_.variances, self.model_.mean
            if variances[-1] > _SMALLEST_VARIANCE_SHARE * (variances[0] + mean @ mean / 100):
                return self.model_.transform(dense(X))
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
        left, values, right = np.linalg.svd(X, full_matrices=False)
        self.components_ = right[: self.n_components].copy()
        return left[:, : self.n_components] * values[: self.n_components]

    def transform(self, X: Matrix) -> Array:
        return X @ self.components_.T


@dataclass(eq=False, repr=False)
class GaussianProjection(TransformerMixin, BaseEstimator):
    """Draws one direction after another, so that ``n_components`` changes the first columns by a factor only.

    With ``RandomState`` the directions are scikit-learn's, whose own checks take far longer than a small fit.
    """

    n_components: int
    random_state: int
    generator: Callable[[int], np.random.Generator | np.random.RandomState] = np.random.default_rng

    def fit(self, X: Matrix, y: object = None) -> Self:
        scale = 1 / np.sqrt(self.n_components)  # keeps squared distances on average
        self.components_ = self.generator(self.random_state).normal(0, scale, (self.n_components, X.shape[1]))
        return self

    def transform(self, X: Matrix) -> Array:
        return X @ self.components_.T


def _ica(n_components: int, seed: int, max_iter: int) -> Estimator:
    # ICA works within the leading components anyway; taking them first keeps wide and sparse data cheap.
    unmixing = FastICA(n_components, max_iter=max_iter, random_state=seed)
    return make_pipeline(_WhitenableComponents(n_components), unmixing)


def _check_feature_count(rows: Rows, shape: Shape, largest_dim: int, settings: Settings) -> None:
    if shape.n_features > _MAX_AGGLOMERATED_FEATURES:
        raise DrCoreError(
            f"Feature agglomeration takes at most {_MAX_AGGLOMERATED_FEATURES:,} features, and the data has "
            f"{shape.n_features:,}. Choose another reducer."
        )


def _first_columns(X: Matrix, count: int) -> Array:
    return dense(X[:, :count])


@dataclass(eq=False, repr=False)
class _Discriminants(TransformerMixin, BaseEstimator):
    """A training fold may lack a rare class, so this gives the columns that it can, and the caller counts them."""

    n_components: int

    def fit(self, X: Array, y: Array) -> Self:
        self.model_ = LinearDiscriminantAnalysis().fit(X, y)
        return self

    def transform(self, X: Array) -> Array:
        return self.model_.transform(X)[:, : self.n_components]


def _class_limit(shape: Shape, settings: Settings) -> Limit:
    return min(feature_limit(shape, settings), Limit(shape.n_classes - 1, "the number of classes minus one"))


LINEAR = (
    invariant_reducer(
        key="pca",
        label="PCA",
        summary="Keeps the directions of greatest variance.",
        citation="Pearson 1901; Hotelling 1933",
        build=lambda dim, seed: PrincipalComponents(dim),
        growth=growth.svd,
        nested=True,
        partial_solver=lambda shape: shape.is_sparse,
        max_dim=rank_limit,
        keeps_units=True,
    ),
    Reducer(
        key="truncated_svd",
        label="Truncated SVD",
        summary="PCA without centring.",
        citation="Eckart and Young 1936",
        build=UncentredSVD,
        growth=growth.svd,
        nested=True,
        approximate=True,
        max_dim=rank_limit,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
    invariant_reducer(
        key="ica",
        label="ICA",
        summary="Finds statistically independent components.",
        citation="Hyvärinen and Oja 2000",
        build=_ica,
        growth=growth.rotation,
        parameters=(_ITERATIONS,),
        search_space=iteration_limits(1000, 50, 200),
        max_dim=centred_rank_limit,
        revision=2,
    ),
    invariant_reducer(
        key="factor_analysis",
        label="Factor analysis",
        summary="Explains the correlations by common factors and noise.",
        citation="Spearman 1904",
        build=lambda dim, seed: FactorAnalysis(dim, random_state=seed),
        growth=growth.factorisation,
        needs_dense=True,
        max_dim=centred_rank_limit,
        revision=2,
    ),
    Reducer(
        key="nmf",
        label="NMF",
        summary="Writes each row as a sum of non-negative parts.",
        citation="Lee and Seung 1999",
        build=lambda dim, seed, max_iter: NMF(dim, max_iter=max_iter, random_state=seed),
        growth=growth.factorisation,
        parameters=(_ITERATIONS,),
        search_space=iteration_limits(1000, 50, 200),
        needs_non_negative=True,
        max_dim=rank_limit,
        scale_invariant=True,
        revision=2,
    ),
    invariant_reducer(
        key="random_projection",
        label="Random projection",
        summary="Projects onto Gaussian random directions.",
        citation="Johnson and Lindenstrauss 1984",
        build=lambda dim, seed: GaussianProjection(dim, seed, np.random.RandomState),
        growth=growth.projection,
        keeps_units=True,
    ),
    invariant_reducer(
        key="nested_random_projection",
        label="Random projection, one draw",
        summary="One set of Gaussian directions, of which each dimension takes the first d.",
        citation="Johnson and Lindenstrauss 1984",
        build=GaussianProjection,
        growth=growth.projection,
        nested=True,
        divides_by_root_dim=True,
        keeps_units=True,
        revision=3,
    ),
    invariant_reducer(
        key="sparse_random_projection",
        label="Sparse random projection",
        summary="Projects onto sparse random directions.",
        citation="Li, Hastie and Church 2006",
        build=lambda dim, seed: SparseRandomProjection(dim, random_state=seed),
        growth=growth.projection,
        keeps_units=True,
        revision=2,
    ),
    Reducer(
        key="feature_agglomeration",
        label="Feature agglomeration",
        summary="Averages clusters of similar features.",
        citation="Ward 1963",
        build=lambda dim, seed: FeatureAgglomeration(dim),
        growth=growth.feature_pairs,
        needs_dense=True,
        check=_check_feature_count,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
    Reducer(
        key="truncate",
        label="First columns",
        summary="Keeps the first d columns, which suits vectors that were trained to be cut short "
        "(Matryoshka embeddings).",
        citation="Kusupati et al. 2022",
        build=lambda dim, seed: FunctionTransformer(_first_columns, kw_args={"count": dim}),
        growth=growth.projection,
        nested=True,
        needs_table=True,
        scale_invariant=True,
        keeps_units=True,
    ),
)

SUPERVISED = (
    invariant_reducer(
        key="lda",
        label="Discriminant analysis",
        summary="Keeps the directions that separate the classes best.",
        citation="Fisher 1936; Rao 1948",
        build=lambda dim, seed: _Discriminants(dim),
        growth=growth.svd,
        nested=True,
        supervised=True,
        needs_dense=True,
        max_dim=_class_limit,
        revision=2,
    ),
    invariant_reducer(
        key="nca",
        label="NCA",
        summary="Learns a projection in which neighbours share a label.",
        citation="Goldberger et al. 2004",
        build=lambda dim, seed, max_iter: NeighborhoodComponentsAnalysis(dim, max_iter=max_iter, random_state=seed),
        growth=growth.pairwise_descent,
        time_factor=2.5,
        parameters=(Parameter("max_iter", 50, "Most iterations of the solver.", high=10_000),),
        search_space=iteration_limits(10, 150, 3, 25, 50),
        supervised=True,
        needs_dense=True,
        max_dim=rank_limit,
        max_rows=5000,
        revision=2,
    ),
)
