"""Measures of how well each point keeps its nearest neighbours."""

import numpy as np

from dr_core.arrays import Array
from dr_core.choices import Parameter
from dr_core.errors import DrCoreError, UndefinedScoreError
from dr_core.measures.graph import neighbour_edges
from dr_core.measures.measure import (
    NEIGHBOURHOODS,
    K,
    Measure,
    Pair,
    Score,
    Settings,
    all_but_one,
    as_is,
    below_half,
    complement,
    from_correlation,
    quadratic,
    reciprocal,
)
from dr_core.measures.space import Space


def rank_penalties(ranks: Array) -> Array:
    """How far beyond k each listed neighbour lies in the other space; a row sums to 1 at worst."""
    n, k = ranks.shape
    return np.maximum(ranks - k, 0) * (2 / (k * (2 * n - 3 * k - 1)))


def kept_neighbours(pair: Pair, k: int) -> Array:
    """The share of each point's k nearest that it has in both spaces."""
    both = np.sort(np.hstack([pair.original.neighbours(k), pair.embedded.neighbours(k)]), axis=1)
    return np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1) / k


def _trustworthiness(pair: Pair, k: int) -> Score:
    return as_is(1 - rank_penalties(pair.ranks_in_original(k)).sum() / pair.n)


def _continuity(pair: Pair, k: int) -> Score:
    return as_is(1 - rank_penalties(pair.ranks_in_embedding(k)).sum() / pair.n)


def _trust_continuity(pair: Pair, k: int) -> Score:
    return as_is((_continuity(pair, k).raw + _trustworthiness(pair, k).raw) / 2)


def _q_nx(pair: Pair, k: int) -> Score:
    return as_is(kept_neighbours(pair, k).mean())


def _lcmc(pair: Pair, k: int) -> Score:
    kept = kept_neighbours(pair, k).mean()
    return Score(kept, kept - k / (pair.n - 1))


def _r_nx(pair: Pair, k: int) -> Score:
    return from_correlation(_lcmc(pair, k).raw / (1 - k / (pair.n - 1)))


def _relative_rank_error(ranks: Array) -> Score:
    n, k = ranks.shape
    own = np.arange(1, k + 1)
    return complement((np.abs(ranks - own) / own).sum() / (n * (np.abs(n - 2 * own + 1) / own).sum()))


def _mrre_false(pair: Pair, k: int) -> Score:
    return _relative_rank_error(pair.ranks_in_original(k))


def _mrre_missing(pair: Pair, k: int) -> Score:
    return _relative_rank_error(pair.ranks_in_embedding(k))


def _mrre(pair: Pair, k: int) -> Score:
    return complement((_mrre_missing(pair, k).raw + _mrre_false(pair, k).raw) / 2)


def _koenig(pair: Pair, k1: int, k2: int) -> Score:
    ranks = pair.ranks_in_embedding(k1)
    return as_is(np.select([ranks == np.arange(1, k1 + 1), ranks <= k1, ranks <= k2], [3, 2, 1]).mean() / 3)


def _check_koenig(settings: Settings) -> None:
    if settings["k1"] >= settings["k2"]:
        raise DrCoreError(f"König's measure needs k1 below k2, not {settings['k1']} and {settings['k2']}.")


def _topo_function(pair: Pair, k: int) -> Score:
    original, embedded = neighbour_edges(pair.original, k), neighbour_edges(pair.embedded, k)
    return as_is(2 * len(np.intersect1d(original, embedded, assume_unique=True)) / (len(original) + len(embedded)))


def _topo_product(pair: Pair, k: int) -> Score:
    original, embedded = pair.original, pair.embedded
    points, nearest = np.arange(pair.n), original.neighbours(1)[:, 0]
    distinct = np.flatnonzero((nearest > points) | (original.metric.between(points, nearest) > 0))
    if len(distinct) <= k:
        raise UndefinedScoreError(f"The data has only {len(distinct)} distinct rows. Use a k below that.")
    if len(distinct) < pair.n:
        original, embedded = Space(original.points[distinct]), Space(embedded.points[distinct])
    if embedded.is_collapsed or not embedded.distances_to(embedded.neighbours(k)).all():
        raise UndefinedScoreError("Two distinct rows coincide in the embedding, so the product is undefined.")
    terms = sum(
        np.log(space.distances_to(embedded.neighbours(k)) / space.distances_to(original.neighbours(k)))
        for space in (original, embedded)
    )
    return reciprocal((np.cumsum(terms, axis=1) / (2 * np.arange(1, k + 1))).mean())


_NEIGHBOURS_ONLY, _WITH_RANKS = quadratic(2e-9), quadratic(4e-9)

NEIGHBOURHOOD_MEASURES = (
    Measure(
        "trustworthiness", "Trustworthiness", NEIGHBOURHOODS,
        "Points that are neighbours in the embedding were close in the data.", "Venna and Kaski 2001",
        _trustworthiness, _NEIGHBOURS_ONLY, (K,), below_half,
    ),
    Measure(
        "continuity", "Continuity", NEIGHBOURHOODS,
        "Points that were neighbours in the data stay close in the embedding.", "Venna and Kaski 2001",
        _continuity, _WITH_RANKS, (K,), below_half,
    ),
    Measure(
        "trust_continuity", "Trustworthiness and continuity", NEIGHBOURHOODS,
        "Neither false nor missing neighbours: the mean of the two.", "Venna and Kaski 2001",
        _trust_continuity, _WITH_RANKS, (K,), below_half,
    ),
    Measure(
        "q_nx", "Agreement rate Q_NX", NEIGHBOURHOODS, "Each point keeps the same k nearest neighbours.",
        "Akkucuk and Carroll 2006", _q_nx, _NEIGHBOURS_ONLY, (K,), all_but_one,
    ),
    Measure(
        "r_nx", "Corrected agreement R_NX", NEIGHBOURHOODS, "More neighbours are kept than chance would keep.",
        "France and Carroll 2007", _r_nx, _NEIGHBOURS_ONLY, (K,), all_but_one,
    ),
    Measure(
        "lcmc", "LCMC", NEIGHBOURHOODS,
        "The local continuity meta-criterion: neighbours kept, less chance. Its score is Q_NX.",
        "Chen and Buja 2009", _lcmc, _NEIGHBOURS_ONLY, (K,), all_but_one,
    ),
    Measure(
        "mrre", "MRRE", NEIGHBOURHOODS, "Neighbours keep their ranks: the mean of both relative rank errors.",
        "Lee and Verleysen 2007", _mrre, _WITH_RANKS, (K,), below_half,
    ),
    Measure(
        "mrre_false", "MRRE, false neighbours", NEIGHBOURHOODS,
        "Neighbours in the embedding had similar ranks in the data.", "Lee and Verleysen 2007",
        _mrre_false, _NEIGHBOURS_ONLY, (K,), below_half,
    ),
    Measure(
        "mrre_missing", "MRRE, missing neighbours", NEIGHBOURHOODS,
        "Neighbours in the data have similar ranks in the embedding.", "Lee and Verleysen 2007",
        _mrre_missing, _WITH_RANKS, (K,), below_half,
    ),
    Measure(
        "koenig", "König's measure", NEIGHBOURHOODS, "The nearest neighbours keep their exact order, or nearly.",
        "König 2000", _koenig, _WITH_RANKS,
        (Parameter("k1", 4, "Neighbours that are judged."), Parameter("k2", 10, "Rank that still earns a point.")),
        check=_check_koenig, our_reading=True,
    ),
    Measure(
        "topo_function_score", "Topological function", NEIGHBOURHOODS,
        "Both neighbour graphs have the same edges; adapted from self-organising maps.", "Villmann et al. 1997",
        _topo_function, _NEIGHBOURS_ONLY, (K,), all_but_one, our_reading=True,
    ),
    Measure(
        "topo_product", "Topological product", NEIGHBOURHOODS,
        "Distances to the l-th neighbour agree; a negative raw value suggests too few dimensions.",
        "Bauer and Pawelzik 1992", _topo_product, _WITH_RANKS, (K,), diagnostic=True,
        caution="Only a diagnostic: errors of opposite sign cancel, so shuffled rows can score well.",
    ),
)  # fmt: skip
