"""Reducers that place points so as to match distances or similarities."""

import logging
from dataclasses import dataclass, replace
from itertools import cycle

from sklearn.manifold import MDS, ClassicalMDS
from sklearn.metrics import euclidean_distances
from threadpoolctl import threadpool_limits

from dr_core.arrays import Array, Matrix
from dr_core.choices import Parameter, extra
from dr_core.errors import note
from dr_core.reducers.cost_models import classical_mds_seconds, products_seconds
from dr_core.reducers.estimators import Wrapper, centred, fixed_layout
from dr_core.reducers.linear import principal_components, svd_seconds
from dr_core.reducers.manifold import NEIGHBOURS, spectral_limit
from dr_core.reducers.reducer import Limit, Reducer, Settings, centred_rank_limit, dense_copies, square_matrices
from dr_core.reducers.search_spaces import iteration_limits, neighbour_counts
from dr_core.reducers.shape import Shape
from dr_core.reducers.tsne import TSNE_REDUCER

_NUMBA_BYTES = 4e8
_COMPILING_SECONDS = 2  # a share of what Numba takes once in each process
_EXACT_UMAP_ROWS = 4096


def _classical_mds(X: Matrix, n_components: int, seed: int) -> Array:
    return ClassicalMDS(n_components, metric="precomputed").fit_transform(euclidean_distances(centred(X)))


def _metric_mds(X: Matrix, n_components: int, seed: int, max_iter: int) -> Array:
    # scikit-learn 1.8 warns unless n_init is given.
    model = MDS(n_components, metric="precomputed", n_init=1, init="random", max_iter=max_iter, random_state=seed)
    # The principal components are the classical solution, without its dense eigendecomposition.
    start = principal_components(X, n_components)
    return model.fit_transform(euclidean_distances(centred(X)), init=start)


@dataclass(eq=False, repr=False)
class _UMAP(Wrapper):
    """UMAP may write to its input, so it is given copies."""

    n_components: int
    random_state: int
    n_neighbors: int
    min_dist: float

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        from umap import UMAP

        self.model_ = UMAP(
            self.n_neighbors, self.n_components, min_dist=self.min_dist, random_state=self.random_state, n_jobs=1
        )
        # This keeps the published algorithm, and stops a warning. Before umap-learn 0.6 it is not an argument.
        self.model_.compatibility_layout = True
        return self.model_.fit_transform(X.copy())

    def transform(self, X: Matrix) -> Array:
        return self.model_.transform(X.copy())


def _umap_search_space(shape: Shape, settings: Settings) -> list[Settings]:
    """Tight packing suits measures of classes, and loose packing those of distances, so the trials take turns."""
    counts = [{}, *neighbour_counts(shape, settings)]
    return [{**count, "min_dist": min_dist} for count, min_dist in zip(counts, cycle((0.5, 0.0, 0.1)))]


@dataclass(eq=False, repr=False)
class _PaCMAP(Wrapper):
    n_components: int
    random_state: int
    n_neighbors: int

    def fit_transform(self, X: Array, y: object = None) -> Array:
        from pacmap import PaCMAP

        # It logs a warning for every seed and for every dimension but 2.
        logging.getLogger("pacmap").setLevel(logging.ERROR)
        if self.n_components != 2:
            note("PaCMAP's authors have tested it thoroughly at 2 dimensions only.")
        # It adds row numbers to the seed, so the seed must leave room for them.
        self.model_ = PaCMAP(self.n_components, self.n_neighbors, random_state=self.random_state >> 1)
        self.points_ = X
        embedding = self.model_.fit_transform(X.copy())
        if self.model_.n_neighbors != self.n_neighbors:
            note(f"With so few rows it used {self.model_.n_neighbors} neighbours.")
        return embedding

    def transform(self, X: Array) -> Array:
        # It builds its neighbour index again, which repeats only on one thread.
        with threadpool_limits(1):
            return self.model_.transform(X, basis=self.points_)


def _pacmap_limit(shape: Shape, settings: Settings) -> Limit:
    return min(spectral_limit(shape, settings), Limit(100, "the components that it starts from"))


def _metric_mds_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    steps = settings["max_iter"] * (2e-4 + shape.n_rows**2 * (2e-8 + 1.5e-10 * n_components))
    return 0.02 + svd_seconds(shape, n_components, settings) + products_seconds(shape) + steps


def _umap_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    per_neighbour = 1e-4 * (1 + n_components / 30) + 2e-8 * shape.n_values / shape.n_rows
    return _COMPILING_SECONDS + shape.n_rows * settings["n_neighbors"] * per_neighbour


def _pacmap_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    layout = 5e-5 * shape.n_rows * settings["n_neighbors"] * (1 + n_components / 10)
    return _COMPILING_SECONDS + 2e-7 * shape.n_rows * shape.n_features + layout


def _umap_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    # On small data it computes all distances.
    distances = square_matrices(2 * (shape.n_rows < _EXACT_UMAP_ROWS))(shape, n_components, settings)
    return _NUMBA_BYTES + distances + shape.n_rows * (5000 + 200.0 * settings["n_neighbors"])


def _pacmap_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    pairs = 100.0 * shape.n_rows * (settings["n_neighbors"] + 50)
    return _NUMBA_BYTES + 2 * dense_copies(shape, n_components, settings) + pairs


LAYOUTS = (
    Reducer(
        key="classical_mds",
        label="Classical MDS",
        summary="Matches inner products; on Euclidean distances it equals PCA.",
        citation="Torgerson 1952",
        build=fixed_layout(_classical_mds),
        places_new_rows=False,
        seconds=classical_mds_seconds,
        nested=True,
        max_dim=centred_rank_limit,
        max_rows=5000,
        peak_bytes=square_matrices(5),
        shift_invariant=True,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
    Reducer(
        key="mds",
        label="Metric MDS",
        summary="Minimises stress, starting from the classical solution.",
        citation="Kruskal 1964; de Leeuw 1977",
        build=fixed_layout(_metric_mds),
        places_new_rows=False,
        seconds=_metric_mds_seconds,
        parameters=(Parameter("max_iter", 300, "Most iterations of the solver.", high=10_000),),
        search_space=iteration_limits(1000, 30, 300),
        max_dim=centred_rank_limit,
        max_rows=5000,
        peak_bytes=square_matrices(7.2),
        shift_invariant=True,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
    TSNE_REDUCER,
    Reducer(
        key="umap",
        label="UMAP",
        summary="Matches a fuzzy neighbour graph.",
        citation="McInnes, Healy and Melville 2018",
        build=_UMAP,
        seconds=_umap_seconds,
        search_space=_umap_search_space,
        parameters=(
            replace(NEIGHBOURS, default=15),
            Parameter("min_dist", 0.1, "How closely points may pack.", low=0.0, high=1.0),
        ),
        max_dim=spectral_limit,
        max_rows=200_000,
        dependency=extra("umap", "umap"),
        libraries=("umap-learn", "pynndescent"),
        peak_bytes=_umap_bytes,
        shift_invariant=True,
        scale_invariant=True,
        revision=2,
    ),
    Reducer(
        key="pacmap",
        label="PaCMAP",
        summary="Balances near, mid-near and far pairs.",
        citation="Wang et al. 2021",
        build=_PaCMAP,
        seconds=_pacmap_seconds,
        parameters=(NEIGHBOURS,),
        search_space=neighbour_counts,
        needs_dense=True,
        max_dim=_pacmap_limit,
        max_rows=200_000,
        dependency=extra("pacmap", "pacmap"),
        libraries=("pacmap",),
        peak_bytes=_pacmap_bytes,
        shift_invariant=True,
        scale_invariant=True,
        revision=2,
    ),
)
