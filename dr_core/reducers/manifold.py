"""Reducers that take eigenvectors of a kernel or a neighbour graph."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.special import softmax
from sklearn.decomposition import KernelPCA
from sklearn.manifold import LocallyLinearEmbedding, SpectralEmbedding
from sklearn.metrics import euclidean_distances, pairwise_distances, pairwise_distances_chunked
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import StandardScaler

from dr_core.arrays import Array, Matrix
from dr_core.choices import Parameter
from dr_core.errors import DrCoreError, note
from dr_core.reducers import growth
from dr_core.reducers.estimators import Rows, Wrapper, centred, fixed_layout, note_collapse
from dr_core.reducers.reducer import (
    MAX_NEIGHBOURS,
    Limit,
    Reducer,
    Settings,
    Shape,
    centred_rank_limit,
    feature_limit,
    invariant_reducer,
    neighbour_counts,
)
from dr_core.reducers.tangent_spaces import TangentSpaceEmbedding

NEIGHBOURS = Parameter("n_neighbors", 10, "Neighbours joined to each point.", low=2, high=MAX_NEIGHBOURS)
# Above this many rows a dense eigendecomposition costs more than the rest of the fit.
_DENSE_EIGEN_ROWS = 2000
_DEGREE = 3


@dataclass(eq=False, repr=False)
class Isomap(Wrapper):
    """Gives scikit-learn's embedding. Its own class takes no seed and holds one more matrix over all pairs."""

    n_components: int
    random_state: int
    n_neighbors: int

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        self.neighbours_ = NearestNeighbors(n_neighbors=self.n_neighbors).fit(X)
        graph = _joined(self.neighbours_.kneighbors_graph(mode="distance"), X)
        graph.data += 1e-300  # or the next line would drop the edges between equal rows
        self.geodesics_ = dijkstra(graph.maximum(graph.T))  # quicker than directed=False, which walks edges twice
        solver = "arpack" if X.shape[0] > max(200, 20 * self.n_components) else "dense"
        self.model_ = KernelPCA(
            self.n_components, kernel="precomputed", eigen_solver=solver, random_state=self.random_state, copy_X=False
        )
        return self.model_.fit_transform(self.geodesics_**2 * -0.5)

    def transform(self, X: Matrix) -> Array:
        """A new row enters the graph through its nearest fitted rows."""
        geodesics = np.empty((X.shape[0], len(self.geodesics_)))
        for row, (lengths, neighbours) in enumerate(zip(*self.neighbours_.kneighbors(X), strict=True)):
            geodesics[row] = (self.geodesics_[neighbours] + lengths[:, None]).min(axis=0)
        return self.model_.transform(geodesics**2 * -0.5)


def _joined(graph: Matrix, X: Matrix) -> Matrix:
    """Adds an edge between the closest points of each two connected components."""
    n_parts, part_of = connected_components(graph, directed=False)
    if n_parts == 1:
        return graph
    note(
        f"The neighbour graph has {n_parts} connected components, which were joined at their closest points. "
        "Raise n_neighbors to connect it."
    )
    parts = [np.flatnonzero(part_of == part) for part in range(n_parts)]
    bridges = []
    for earlier, later in combinations(parts, 2):
        gaps = pairwise_distances(X[later], X[earlier])
        row, column = np.unravel_index(gaps.argmin(), gaps.shape)
        bridges.append((gaps[row, column], later[row], earlier[column]))
    edges = graph.tocoo()
    lengths, starts, ends = map(np.append, (edges.data, edges.row, edges.col), zip(*bridges, strict=True))
    return sparse.csr_matrix((lengths, (starts, ends)), graph.shape)


@dataclass(eq=False, repr=False)
class DiffusionMap(Wrapper):
    """Coordinates whose distances are those between random walks of ``t`` steps (Coifman and Lafon 2006)."""

    n_components: int
    n_neighbors: int
    alpha: float
    t: int

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        self.centre_ = None if sparse.issparse(X) else X.mean(axis=0)
        self.points_ = centred(X)
        kernel = euclidean_distances(self.points_, squared=True)
        self.bandwidth_ = 2 * np.partition(kernel, self.n_neighbors, axis=1)[:, self.n_neighbors].mean()
        if self.bandwidth_ <= 1e-12 * kernel.max():
            raise DrCoreError(f"Every row has {self.n_neighbors} duplicates or more. Raise n_neighbors or drop them.")
        np.exp(kernel / -self.bandwidth_, out=kernel)
        self.weights_ = kernel.sum(axis=1) ** -self.alpha
        kernel *= np.outer(self.weights_, self.weights_)
        root_degree = np.sqrt(kernel.sum(axis=1))
        # The symmetric matrix with the same eigenvalues as the random walk.
        kernel /= np.outer(root_degree, root_degree)
        n_rows = len(kernel)
        values, vectors = eigh(kernel, subset_by_index=(n_rows - self.n_components - 1, n_rows - 1), overwrite_a=True)
        scale = np.linalg.norm(root_degree) / root_degree[:, None]
        # The largest eigenvalue comes last, and its vector is constant.
        self.one_step_short_ = (vectors * values ** (self.t - 1) * scale)[:, -2::-1]
        return (vectors * values**self.t * scale)[:, -2::-1]

    def transform(self, X: Matrix) -> Array:
        """A new row takes its first step onto the fitted rows, and walks on from there."""
        points = X if self.centre_ is None else X - self.centre_
        batches = pairwise_distances_chunked(
            points, self.points_, reduce_func=self._place, working_memory=64, squared=True
        )
        return np.vstack(list(batches))

    def _place(self, squared_distances: Array, start: int) -> Array:
        # softmax stays finite for a row so far away that all its kernel values would round to zero.
        first_step = softmax(np.log(self.weights_) - squared_distances / self.bandwidth_, axis=1)
        return first_step @ self.one_step_short_


@dataclass(eq=False, repr=False)
class _KernelPCA(Wrapper):
    n_components: int
    random_state: int
    kernel: str
    gamma: float
    degree: int
    gamma_factor: float

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        gamma = self.gamma or self.gamma_factor / StandardScaler(with_mean=False).fit(X).var_.sum()
        self.model_ = KernelPCA(
            self.n_components, kernel=self.kernel, gamma=gamma, degree=self.degree, random_state=self.random_state
        )
        return self.model_.fit_transform(X)


@dataclass(eq=False, repr=False)
class _LocallyLinear(Wrapper):
    n_components: int
    random_state: int
    n_neighbors: int
    method: str

    def fit_transform(self, X: Array, y: object = None) -> Array:
        self.model_ = LocallyLinearEmbedding(
            n_neighbors=self.n_neighbors,
            n_components=self.n_components,
            method=self.method,
            eigen_solver="auto" if len(X) <= _DENSE_EIGEN_ROWS else "arpack",
            random_state=self.random_state,
        )
        embedding = self.model_.fit_transform(X)
        note_collapse(embedding)
        return embedding


def _laplacian_eigenmaps(X: Matrix, n_components: int, seed: int, n_neighbors: int) -> Array:
    # Given sparse rows, SpectralEmbedding would drop the graph for an RBF kernel.
    graph = kneighbors_graph(X, n_neighbors, include_self=True)
    model = SpectralEmbedding(n_components, affinity="precomputed", random_state=seed)
    return model.fit_transform((graph + graph.T) / 2)


def _check_kernel(rows: Rows, shape: Shape, largest_dim: int, settings: Settings) -> None:
    kernel = settings["kernel"]
    for name, is_idle in (
        ("degree", kernel != "poly" and settings["degree"] != _DEGREE),
        ("gamma", kernel == "cosine" and settings["gamma"]),
        ("gamma_factor", kernel == "cosine" and settings["gamma_factor"] != 1),
    ):
        if is_idle:
            raise DrCoreError(f"Kernel PCA's {kernel} kernel has no {name}. Remove that setting, or set kernel=poly.")
    if settings["gamma"] and settings["gamma_factor"] != 1:
        raise DrCoreError("Kernel PCA's gamma_factor multiplies the automatic gamma. Remove either it or gamma.")


def _kernels(shape: Shape, settings: Settings) -> list[Settings]:
    """Widths are relative to the automatic gamma, so that they suit data in any units."""
    automatic = {"kernel": "rbf", "gamma": 0.0, "degree": _DEGREE, "gamma_factor": 1.0}
    changes: list[Settings] = [
        *({"gamma_factor": factor} for factor in (5.0, 0.1, 1.0)),
        {"kernel": "cosine"},
        {"gamma_factor": 15.0},
        {"kernel": "poly", "degree": 2},
        *({"gamma_factor": factor} for factor in (2.5, 0.4, 0.01, 50.0)),
        {"kernel": "poly"},
    ]
    return [{**automatic, **change} for change in changes]


def _diffusion_search_space(shape: Shape, settings: Settings) -> list[Settings]:
    widths = neighbour_counts(shape, settings)
    walks: list[Settings] = [{"alpha": 1.0}, {"t": 4}, {"alpha": 0.0}]
    return [*widths[:2], *walks, *widths[2:]]


def spectral_limit(shape: Shape, settings: Settings) -> Limit:
    return min(feature_limit(shape, settings), Limit(shape.n_rows - 2, "the number of rows minus two"))


def _tangent_limit(shape: Shape, settings: Settings) -> Limit:
    return min(spectral_limit(shape, settings), Limit(settings["n_neighbors"] - 1, "n_neighbors minus one"))


def _hessian_limit(shape: Shape, settings: Settings) -> Limit:
    largest = (math.isqrt(8 * settings["n_neighbors"] + 1) - 3) // 2
    return min(spectral_limit(shape, settings), Limit(largest, "since n_neighbors must exceed d(d + 3)/2"))


_local_variant = partial(
    invariant_reducer,
    parameters=(NEIGHBOURS,),
    search_space=neighbour_counts,
    needs_dense=True,
    max_rows=10_000,
    revision=2,
)


MANIFOLD = (
    invariant_reducer(
        key="isomap",
        label="Isomap",
        summary="Keeps distances measured along the neighbour graph.",
        citation="Tenenbaum, de Silva and Langford 2000",
        build=Isomap,
        growth=growth.kernel,
        search_space=neighbour_counts,
        parameters=(NEIGHBOURS,),
        nested=True,
        max_dim=centred_rank_limit,
        max_rows=10_000,
        partial_solver=lambda shape: True,
        keeps_units=True,
        revision=2,
    ),
    Reducer(
        key="kernel_pca",
        label="Kernel PCA",
        summary="PCA in the feature space of a kernel.",
        citation="Schölkopf, Smola and Müller 1998",
        build=_KernelPCA,
        growth=growth.kernel,
        time_factor=0.7,
        parameters=(
            Parameter("kernel", "rbf", "The kernel.", options=("rbf", "poly", "cosine")),
            Parameter(
                "gamma", 0.0, "The kernel's scale; 0 means one over the data's total variance.", low=0.0, high=1e6
            ),
            Parameter("degree", _DEGREE, "Degree of the polynomial kernel.", high=10),
            Parameter("gamma_factor", 1.0, "Multiplies the automatic gamma, which gamma=0 gives.", low=1e-6, high=1e6),
        ),
        search_space=_kernels,
        nested=True,
        max_dim=centred_rank_limit,
        max_rows=10_000,
        partial_solver=lambda shape: True,
        check=_check_kernel,
        shift_invariant=lambda settings: settings["kernel"] == "rbf",
        scale_invariant=lambda settings: not settings["gamma"],
        revision=2,
    ),
    _local_variant(
        key="lle",
        label="LLE",
        summary="Keeps each point's reconstruction from its neighbours.",
        citation="Roweis and Saul 2000",
        build=partial(_LocallyLinear, method="standard"),
        growth=growth.neighbour_graph,
        nested=True,
        approximate=True,
        max_dim=spectral_limit,
    ),
    _local_variant(
        key="modified_lle",
        label="Modified LLE",
        summary="LLE with several weight vectors per neighbourhood.",
        citation="Zhang and Wang 2006",
        build=partial(_LocallyLinear, method="modified"),
        growth=growth.local_blocks,
        time_factor=3,
        max_dim=_tangent_limit,
    ),
    _local_variant(
        key="hessian_lle",
        label="Hessian LLE",
        summary="Finds the coordinates that bend least.",
        citation="Donoho and Grimes 2003",
        build=partial(TangentSpaceEmbedding, method="hessian"),
        growth=growth.local_blocks,
        max_dim=_hessian_limit,
    ),
    _local_variant(
        key="ltsa",
        label="LTSA",
        summary="Aligns the neighbourhoods' tangent planes.",
        citation="Zhang and Zha 2004",
        build=partial(TangentSpaceEmbedding, method="ltsa"),
        growth=growth.local_blocks,
        max_dim=_tangent_limit,
    ),
    invariant_reducer(
        key="laplacian_eigenmaps",
        label="Laplacian eigenmaps",
        summary="Keeps joined points close.",
        citation="Belkin and Niyogi 2003",
        build=fixed_layout(_laplacian_eigenmaps),
        places_new_rows=False,
        growth=growth.neighbour_graph,
        time_factor=0.4,
        search_space=neighbour_counts,
        parameters=(replace(NEIGHBOURS, help="Points in each neighbourhood, counting the point itself."),),
        nested=True,
        approximate=True,
        max_dim=spectral_limit,
        max_rows=20_000,
        revision=3,
    ),
    invariant_reducer(
        key="diffusion_maps",
        label="Diffusion maps",
        summary="Keeps the distances of a random walk over the data.",
        citation="Coifman and Lafon 2006",
        build=lambda dim, seed, **settings: DiffusionMap(dim, **settings),
        growth=growth.kernel,
        parameters=(
            Parameter("n_neighbors", 10, "The kernel's width is the typical distance to this neighbour.", high=1000),
            Parameter("alpha", 0.5, "How far the sampling density is divided out.", low=0.0, high=1.0),
            Parameter("t", 1, "Steps of the walk.", high=100),
        ),
        search_space=_diffusion_search_space,
        nested=True,
        approximate=True,
        max_dim=spectral_limit,
        max_rows=5000,
        revision=2,
    ),
)
