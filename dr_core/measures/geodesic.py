"""Measures against distances along the data's neighbour graph."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from dr_core.arrays import Array
from dr_core.choices import Parameter
from dr_core.errors import UndefinedScoreError
from dr_core.measures import cost_models
from dr_core.measures.distances import correlation, unexplained
from dr_core.measures.graph import Geodesics, geodesics
from dr_core.measures.measure import DISTANCES, K, Measure, Pair, Score, all_but_one, as_is, complement
from dr_core.measures.neighbourhoods import kept_neighbours
from dr_core.measures.patches import PATCH_K, anisotropic_misfit, nieqa_local


def _residual_variance(pair: Pair, k: int) -> Score:
    along_graph = squareform(geodesics(pair.original, k).distances, checks=False)
    return unexplained(correlation(along_graph, pair.embedded.pair_distances))


def _skeleton(paths: Geodesics) -> tuple[int, Array]:
    """The graph's centre, and the far end of each long branch of the shortest-path tree from it."""
    centre = int(paths.distances.max(axis=1).argmin())
    reach, parent = paths.distances[centre], paths.predecessors[centre]
    branch = np.where((parent == centre) | (parent < 0), np.arange(len(parent)), parent)
    while (branch[branch] != branch).any():
        branch = branch[branch]
    farthest_first = np.argsort(-reach, kind="stable")
    ends = farthest_first[np.unique(branch[farthest_first], return_index=True)[1]]
    return centre, ends[reach[ends] > reach.max() / 6]


def _q_gb(pair: Pair, k: int) -> Score:
    paths = geodesics(pair.original, k)
    centre, ends = pair.original.shared(("skeleton", k), lambda: _skeleton(paths))
    if len(ends) < 3:
        raise UndefinedScoreError(f"The graph has {len(ends)} long branches, and 3 are needed. Use a larger k.")
    euclidean = pair.embedded.euclidean
    embedded = euclidean.keys(euclidean.between(np.full(len(ends), centre), ends))
    return as_is((1 + correlation(rankdata(paths.distances[centre, ends]), rankdata(embedded))) / 2)


def _q_y(pair: Pair, k: int, mu: float) -> Score:
    return as_is(mu * _q_gb(pair.among_queries, k).value + (1 - mu) * kept_neighbours(pair, k).mean())


def _landmarks(paths: Geodesics, count: int) -> tuple[Array, Array]:
    """The points inside the most shortest paths, and their classical scaling, widest axis first."""
    n = len(paths.distances)
    visits = np.zeros(n, np.int64)
    for source, parent in enumerate(paths.predecessors):
        inner = parent[parent >= 0]
        while len(inner := inner[inner != source]):
            visits += np.bincount(inner, minlength=n)
            inner = parent[inner]
    chosen = np.sort(np.argsort(-visits, kind="stable")[:count])
    gram = -0.5 * paths.distances[np.ix_(chosen, chosen)] ** 2
    gram -= gram.mean(axis=0)
    values, vectors = np.linalg.eigh(gram - gram.mean(axis=1, keepdims=True))
    return chosen, (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]


def _nieqa_global(pair: Pair) -> Score:
    count, dim = math.ceil(pair.n / 10), pair.embedded.points.shape[1]
    if count <= dim + 1:
        raise UndefinedScoreError(
            f"{pair.n} rows give {count} landmarks, which cannot span {dim} dimensions. Use more rows."
        )
    paths = geodesics(pair.original, count)
    chosen, coordinates = pair.original.shared("landmarks", lambda: _landmarks(paths, count))
    moved = pair.embedded.points[chosen]
    return complement(anisotropic_misfit(coordinates[None, :, :dim], (moved - moved.mean(axis=0))[None])[0])


def _nieqa(pair: Pair, k: int, mu: float) -> Score:
    local = nieqa_local(pair, k).value if mu < 1 else 0
    return complement(1 - (1 - mu) * local - (mu * _nieqa_global(pair.among_queries).value if mu > 0 else 0))


_MU = Parameter(name="mu", default=0.5, help="Weight of the global part.", low=0.0, high=1.0)
_FEW_POINTS_CAUTION = "It depends on only a few points, so it changes in steps and often gives ties."

GEODESIC_MEASURES = (
    Measure(
        key="residual_variance_geodesic",
        label="Residual variance, geodesic",
        group=DISTANCES,
        summary="Embedded distances explain those along the neighbour graph.",
        citation="Tenenbaum, de Silva and Langford 2000",
        compute=_residual_variance,
        cost=cost_models.geodesic_distances,
        parameters=(K,),
        caution="It favours Isomap, which optimises it.",
    ),
    Measure(
        key="q_y",
        label="Global measure Q_Y",
        group=DISTANCES,
        summary="Both the graph's overall shape and its neighbourhoods are kept.",
        citation="Meng, Leung and Xu 2011",
        compute=_q_y,
        has_local_part=True,
        cost=cost_models.geodesic_branches,
        parameters=(PATCH_K, _MU),
        largest_k=all_but_one,
        our_reading=True,
        caution=_FEW_POINTS_CAUTION,
    ),
    Measure(
        key="q_gb",
        label="Global part Q_GB",
        group=DISTANCES,
        summary="The graph's far ends keep their order of distance from its centre.",
        citation="Meng, Leung and Xu 2011",
        compute=_q_gb,
        cost=cost_models.geodesic_branches,
        parameters=(PATCH_K,),
        largest_k=all_but_one,
        caution=_FEW_POINTS_CAUTION,
    ),
    Measure(
        key="nieqa",
        label="NIEQA",
        group=DISTANCES,
        summary="This is a weighted mean of local and global NIEQA.",
        citation="Zhang, Ren and Zhang 2012",
        compute=_nieqa,
        has_local_part=True,
        cost=cost_models.nieqa_fits,
        parameters=(PATCH_K, replace(_MU, default=0.0)),
        our_reading=True,
        rotation_invariant=False,
    ),
    Measure(
        key="nieqa_global",
        label="NIEQA, global",
        group=DISTANCES,
        summary="Landmarks keep their layout, up to a scale for each axis.",
        citation="Zhang, Ren and Zhang 2012",
        compute=_nieqa_global,
        cost=cost_models.geodesic_landmarks,
        our_reading=True,
        rotation_invariant=False,
    ),
)
