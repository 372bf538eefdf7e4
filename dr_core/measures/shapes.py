"""Measures of shape: of each row's neighbourhood, and of the whole neighbour graph with its geodesic distances."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from dr_core.arrays import Array, Matrix, times_power_of_two
from dr_core.choices import Parameter
from dr_core.errors import UndefinedScoreError, note
from dr_core.measures import growth
from dr_core.measures.distances import correlation, unexplained
from dr_core.measures.measure import (
    DISTANCES,
    NEIGHBOURHOODS,
    K,
    Measure,
    Pair,
    Score,
    all_but_one,
    as_is,
    complement,
    reciprocal,
    with_rows,
)
from dr_core.measures.neighbourhoods import kept_neighbours
from dr_core.measures.space import Space

PATCH_K = replace(K, low=2)
_BATCH_VALUES = 1 << 20
_MAX_KEPT_K = 32
_MAX_ROUNDS = 5000
_MU = Parameter(name="mu", default=0.5, help="Weight of the global part.", low=0.0, high=1.0)
_FEW_POINTS_CAUTION = "It depends on only a few points, so it changes in steps and often gives ties."


def _squared_norms(stack: Array) -> Array:
    return np.einsum("pij,pij->p", stack, stack)


def _centred(points: Matrix, members: Array) -> Array:
    patches = points[members]
    # Subtracting a member first leaves exact zeros where all members coincide.
    patches -= patches[:, :1].copy()
    return patches - patches.mean(axis=1, keepdims=True)


def _narrowed(points: Matrix, members: Array) -> Array:
    """Centred patches, rotated into no more columns than they have rows."""
    size = members.shape[1]
    if sparse.issparse(points):
        narrow = np.zeros((len(members), size, size))
        for patch, rows in zip(narrow, members, strict=True):
            block = points[rows]
            dense = _narrowed(block[:, np.unique(block.indices)].toarray(), np.arange(size)[None])[0]
            patch[:, : dense.shape[1]] = dense
        return narrow
    patches = _centred(points, members)
    return patches if patches.shape[2] <= size else np.swapaxes(np.linalg.qr(patches.mT, mode="r"), 1, 2)


def _fit_of_patches(pair: Pair, k: int, misfit: Callable[[Array, Array], Array], rotatable: bool = True) -> Score:
    """The raw value is the mean misfit. A patch of duplicates has no shape, so its row is left out."""
    original, embedded = pair.original.points, pair.embedded.points
    if not rotatable and sparse.issparse(embedded):
        raise UndefinedScoreError("NIEQA needs a dense embedding.")
    members = np.column_stack([pair.queries, pair.original.neighbours(k)])
    step = max(1, _BATCH_VALUES // ((k + 1) * max(k + 1, min(original.shape[1], 2000))))
    misfits, counts = np.full(len(members), np.nan), np.zeros(len(members), bool)
    for start in range(0, len(members), step):
        batch = members[start : start + step]
        build = partial(_narrowed, original, batch)
        target = pair.original.shared(("patches", k, start), build) if k <= _MAX_KEPT_K else build()
        has_extent = _squared_norms(target) > 0
        moved = (_narrowed if rotatable else _centred)(embedded, batch[has_extent])
        rows = start + np.flatnonzero(has_extent)
        misfits[rows], counts[rows] = misfit(target[has_extent], moved), True
    if not counts.any():
        raise UndefinedScoreError(f"Every neighbourhood of {k} points consists of duplicates. Use a larger k.")
    return with_rows(complement(float(misfits[counts].mean())), lambda: 1 - misfits)


def _best_overlap(target: Array, moved: Array) -> Array:
    return np.linalg.svd(target.mT @ moved, compute_uv=False).sum(axis=1)


def _rigid_misfit(target: Array, moved: Array, exponent: int) -> Array:
    """``moved`` is in units of ``2 ** exponent``, which are applied twice because their square may overflow."""
    excess = times_power_of_two(_squared_norms(moved), exponent) - 2 * _best_overlap(target, moved)
    return 1 + times_power_of_two(excess, exponent) / _squared_norms(target)


def _conformal_misfit(target: Array, moved: Array) -> Array:
    sizes = _squared_norms(target) * _squared_norms(moved)
    return 1 - _best_overlap(target, moved) ** 2 / np.where(sizes > 0, sizes, np.inf)


def _polar(stack: Array) -> Array:
    left, _, right = np.linalg.svd(stack, full_matrices=False)
    return left @ right


def anisotropic_misfit(target: Array, moved: Array) -> Array:
    """What is left when each axis of ``moved`` is rescaled and the result rotated onto ``target``."""
    lengths = np.linalg.norm(moved, axis=1, keepdims=True)
    products = target.mT @ moved / np.sqrt(_squared_norms(target))[:, None, None]
    unit = products / np.where(lengths > 0, lengths, np.inf)
    return 1 - np.maximum(_explained(unit, unit), _explained(unit, products))


def _explained(products: Array, start: Array) -> Array:
    """Alternates between the best rotation and the best scales, for each patch until it gains no more."""
    explained, active = np.zeros(len(products)), np.arange(len(products))
    for _ in range(_MAX_ROUNDS):
        scales = np.einsum("pij,pij->pj", _polar(start), products[active])
        total = np.einsum("pj,pj->p", scales, scales)
        is_gaining = total - explained[active] >= 1e-13
        explained[active] = total
        active = active[is_gaining]
        if not len(active):
            return explained
        start = products[active] * scales[is_gaining, None, :]
    note(f"The fit of some neighbourhoods was stopped after {_MAX_ROUNDS:,} rounds.")
    return explained


def _procrustes(pair: Pair, k: int) -> Score:
    with np.errstate(over="ignore"):  # a misfit beyond the range of floats scores 0
        return reciprocal(_fit_of_patches(pair, k, partial(_rigid_misfit, exponent=pair.exponent)).raw)


def nieqa_local(pair: Pair, k: int) -> Score:
    return _fit_of_patches(pair, k, anisotropic_misfit, rotatable=False)


@dataclass(frozen=True)
class Geodesics:
    k: int  # raised until the graph was connected
    distances: Array
    predecessors: Array  # [source, point]; negative for the source itself


def neighbour_edges(space: Space, k: int) -> Array:
    """The pairs i < j in which either is among the other's k nearest, as sorted codes i * n + j."""
    points, neighbours = np.arange(space.n)[:, None], space.neighbours(k)
    return np.unique(np.minimum(points, neighbours) * space.n + np.maximum(points, neighbours))


def geodesics(space: Space, k: int) -> Geodesics:
    def solve() -> Geodesics:
        enough = _connecting_k(space, k)
        return Geodesics(enough, *dijkstra(_graph(space, enough), directed=False, return_predecessors=True))

    found = space.shared(("geodesics", k), solve)
    if found.k > k:
        note(f"The neighbour graph is not connected at k = {k}, so geodesics use k = {found.k}.")
    return found


def _graph(space: Space, k: int) -> Matrix:
    first, second = np.divmod(neighbour_edges(space, k), space.n)
    # Stored zeros count as edges in a sparse matrix, so duplicates stay joined.
    return sparse.csr_matrix((space.euclidean.between(first, second), (first, second)), (space.n, space.n))


def _connecting_k(space: Space, k: int) -> int:
    def connects(size: int) -> bool:
        return bool(connected_components(_graph(space, size), directed=False, return_labels=False) == 1)

    too_few, enough = k - 1, k
    while not connects(enough):
        too_few, enough = enough, min(2 * enough, space.n - 1)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if connects(middle) else (middle, enough)
    return enough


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


_patch_measure = partial(Measure, group=NEIGHBOURHOODS, parameters=(PATCH_K,))

PATCH_MEASURES = (
    _patch_measure(
        key="procrustes_conformal",
        label="Procrustes, modified",
        summary="Each neighbourhood keeps its shape, up to rotation and scale.",
        citation="Goldberg and Ritov 2009",
        compute=partial(_fit_of_patches, misfit=_conformal_misfit),
        growth=growth.patch_fits,
        our_reading=True,
        by_row=True,
    ),
    _patch_measure(
        key="procrustes",
        label="Procrustes",
        summary="Each neighbourhood keeps its shape and size, up to rotation.",
        citation="Goldberg and Ritov 2009",
        compute=_procrustes,
        growth=growth.patch_fits,
        caution="It depends on the embedding's units, which most reducers leave arbitrary. Prefer the modified form.",
    ),
    _patch_measure(
        key="nieqa_local",
        label="NIEQA, local",
        summary="Each neighbourhood keeps its shape, up to a scale for each axis.",
        citation="Zhang, Ren and Zhang 2012",
        compute=nieqa_local,
        growth=growth.shortest_paths,
        time_factor=30,
        our_reading=True,
        by_row=True,
    ),
)

_geodesic_measure = partial(Measure, group=DISTANCES, growth=growth.shortest_paths)

GEODESIC_MEASURES = (
    _geodesic_measure(
        key="residual_variance_geodesic",
        label="Residual variance, geodesic",
        summary="Embedded distances explain those along the neighbour graph.",
        citation="Tenenbaum, de Silva and Langford 2000",
        compute=_residual_variance,
        parameters=(K,),
        caution="It favours Isomap, which optimises it.",
    ),
    _geodesic_measure(
        key="q_y",
        label="Global measure Q_Y",
        summary="Both the graph's overall shape and its neighbourhoods are kept.",
        citation="Meng, Leung and Xu 2011",
        compute=_q_y,
        has_local_part=True,
        parameters=(PATCH_K, _MU),
        largest_k=all_but_one,
        our_reading=True,
        caution=_FEW_POINTS_CAUTION,
    ),
    _geodesic_measure(
        key="q_gb",
        label="Global part Q_GB",
        summary="The graph's far ends keep their order of distance from its centre.",
        citation="Meng, Leung and Xu 2011",
        compute=_q_gb,
        parameters=(PATCH_K,),
        largest_k=all_but_one,
        caution=_FEW_POINTS_CAUTION,
    ),
    _geodesic_measure(
        key="nieqa",
        label="NIEQA",
        summary="This is a weighted mean of local and global NIEQA.",
        citation="Zhang, Ren and Zhang 2012",
        compute=_nieqa,
        has_local_part=True,
        time_factor=30,
        parameters=(PATCH_K, replace(_MU, default=0.0)),
        our_reading=True,
    ),
    _geodesic_measure(
        key="nieqa_global",
        label="NIEQA, global",
        summary="Landmarks keep their layout, up to a scale for each axis.",
        citation="Zhang, Ren and Zhang 2012",
        compute=_nieqa_global,
        our_reading=True,
    ),
)
