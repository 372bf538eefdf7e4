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
from dr_core.reducers import growth
from dr_core.reducers.estimators import Wrapper, centred, fixed_layout
from dr_core.reducers.linear import principal_components
from dr_core.reducers.manifold import NEIGHBOURS, spectral_limit
from dr_core.reducers.reducer import (
    Limit,
    Settings,
    Shape,
    centred_rank_limit,
    invariant_reducer,
    iteration_limits,
    neighbour_counts,
)
from dr_core.reducers.tsne import TSNE_REDUCER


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


LAYOUTS = (
    invariant_reducer(
        key="classical_mds",
        label="Classical MDS",
        summary="Matches inner products; on Euclidean distances it equals PCA.",
        citation="Torgerson 1952",
        build=fixed_layout(_classical_mds),
        places_new_rows=False,
        growth=growth.pairwise_descent,
        nested=True,
        max_dim=centred_rank_limit,
        max_rows=5000,
        keeps_units=True,
        revision=2,
    ),
    invariant_reducer(
        key="mds",
        label="Metric MDS",
        summary="Minimises stress, starting from the classical solution.",
        citation="Kruskal 1964; de Leeuw 1977",
        build=fixed_layout(_metric_mds),
        places_new_rows=False,
        growth=growth.pairwise_descent,
        parameters=(Parameter("max_iter", 300, "Most iterations of the solver.", high=10_000),),
        search_space=iteration_limits(1000, 30, 300),
        max_dim=centred_rank_limit,
        max_rows=5000,
        keeps_units=True,
        revision=2,
    ),
    TSNE_REDUCER,
    invariant_reducer(
        key="umap",
        label="UMAP",
        summary="Matches a fuzzy neighbour graph.",
        citation="McInnes, Healy and Melville 2018",
        build=_UMAP,
        growth=growth.large_library,
        search_space=_umap_search_space,
        parameters=(
            replace(NEIGHBOURS, default=15),
            Parameter("min_dist", 0.1, "How closely points may pack.", low=0.0, high=1.0),
        ),
        max_dim=spectral_limit,
        max_rows=200_000,
        dependency=extra("umap", "umap"),
        libraries=("umap-learn", "pynndescent"),
        revision=2,
    ),
    invariant_reducer(
        key="pacmap",
        label="PaCMAP",
        summary="Balances near, mid-near and far pairs.",
        citation="Wang et al. 2021",
        build=_PaCMAP,
        growth=growth.large_library,
        parameters=(NEIGHBOURS,),
        search_space=neighbour_counts,
        needs_dense=True,
        max_dim=_pacmap_limit,
        max_rows=200_000,
        dependency=extra("pacmap", "pacmap"),
        libraries=("pacmap",),
        revision=2,
    ),
)
