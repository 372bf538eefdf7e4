"""Measures of how well each point keeps its nearest neighbours, at one size of neighbourhood or at every size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.choices import Parameter
from dr_core.errors import DrCoreError, UndefinedScoreError
from dr_core.measures import growth
from dr_core.measures.measure import (
    NEIGHBOURHOODS,
    Base,
    K,
    Measure,
    Pair,
    RowMean,
    Score,
    Settings,
    all_but_one,
    as_is,
    below_half,
    complement,
    from_correlation,
    mean_of,
    nearest_among,
    reciprocal,
    with_rows,
)
from dr_core.measures.search import nearest_rows, quantised, share_found
from dr_core.measures.space import Space

_JUMP_CAUTION = "K_max differs between embeddings, so this score can jump. Prefer the area under R_NX."


def rank_penalties(pair: Pair, ranks: Array) -> Array:
    """How far beyond k each listed neighbour lies in the other space; a row sums to 1 at worst."""
    n, k = pair.embedded.n_compared[:, None], ranks.shape[1]
    return np.maximum(ranks - k, 0) * (2 / (k * (2 * n - 3 * k - 1)))


def kept_neighbours(pair: Pair, k: int) -> Array:
    """The share of each query's k nearest that it has in both spaces."""
    return share_in_both(pair.original.neighbours(k), pair.embedded.neighbours(k))


def share_in_both(first: Array, second: Array) -> Array:
    both = np.sort(np.hstack([first, second]), axis=1)
    return np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1) / first.shape[1]


def _recall(pair: Pair, k: int, bits: str) -> Score:
    base = pair.base or Base(pair.original.given, pair.embedded.given, pair.labels, np.arange(pair.n))
    true = nearest_among(base.original, pair.original, k, base.positions)
    if bits == "32":
        found = nearest_among(base.embedded, pair.embedded, k, base.positions)
    else:
        stored, queries = quantised(base.embedded, pair.embedded.given, pair.embedded.metric, int(bits))
        found = nearest_rows(stored, queries, k, "euclidean", base.positions)
    return mean_of(share_found(base.original, pair.original.given, true, found, pair.original.metric))


def _unpenalised(pair: Pair, ranks: Array) -> RowMean:
    penalties = rank_penalties(pair, ranks)
    return with_rows(as_is(1 - penalties.sum() / len(ranks)), lambda: 1 - penalties.sum(axis=1))


def _trustworthiness(pair: Pair, k: int) -> RowMean:
    return _unpenalised(pair, pair.ranks_in_original(k))


def _continuity(pair: Pair, k: int) -> RowMean:
    return _unpenalised(pair, pair.ranks_in_embedding(k))


def _trust_continuity(pair: Pair, k: int) -> Score:
    missing, false = _continuity(pair, k), _trustworthiness(pair, k)
    return with_rows(as_is((missing.raw + false.raw) / 2), lambda: (missing.rows() + false.rows()) / 2)


def _lcmc(pair: Pair, k: int) -> RowMean:
    kept = mean_of(kept_neighbours(pair, k))
    return replace(kept, raw=kept.value - k / (pair.n - 1))


def _r_nx(pair: Pair, k: int) -> Score:
    lcmc, chance = _lcmc(pair, k), k / (pair.n - 1)
    return with_rows(from_correlation(lcmc.raw / (1 - chance)), lambda: (1 + (lcmc.rows() - chance) / (1 - chance)) / 2)


def _relative_rank_error(n: int, ranks: Array) -> RowMean:
    n_queries, k = ranks.shape
    own = np.arange(1, k + 1)
    errors, worst = np.abs(ranks - own) / own, (np.abs(n - 2 * own + 1) / own).sum()
    return with_rows(complement(errors.sum() / (n_queries * worst)), lambda: 1 - errors.sum(axis=1) / worst)


def _mrre_false(pair: Pair, k: int) -> RowMean:
    return _relative_rank_error(pair.n, pair.ranks_in_original(k))


def _mrre_missing(pair: Pair, k: int) -> RowMean:
    return _relative_rank_error(pair.n, pair.ranks_in_embedding(k))


def _mrre(pair: Pair, k: int) -> Score:
    missing, false = _mrre_missing(pair, k), _mrre_false(pair, k)
    return with_rows(complement((missing.raw + false.raw) / 2), lambda: (missing.rows() + false.rows()) / 2)


def _koenig(pair: Pair, k1: int, k2: int) -> Score:
    ranks = pair.ranks_in_embedding(k1)
    points = np.select([ranks == np.arange(1, k1 + 1), ranks <= k1, ranks <= k2], [3, 2, 1])
    return with_rows(as_is(points.mean() / 3), lambda: points.mean(axis=1) / 3)


def _check_koenig(settings: Settings) -> None:
    if settings["k1"] >= settings["k2"]:
        raise DrCoreError(f"König's measure needs k1 below k2, not {settings['k1']} and {settings['k2']}.")


def _lists(space: Space, k: int, rows: Array, others: Array) -> Array:
    """Whether each of the others is among the k nearest of its partner in ``rows``."""
    asked = np.flatnonzero(np.bincount(rows.ravel()))
    return np.isin(rows * space.n + others, asked[:, None] * space.n + space.neighbours_of(asked, k))


def _topo_function(pair: Pair, k: int) -> Score:
    """Edges are counted from the queries' lists. An edge that both its ends list counts half at each end."""
    queries, true, found = pair.queries[:, None], pair.original.neighbours(k), pair.embedded.neighbours(k)
    weights = pair.original.shared(("edges", k), lambda: 1 - _lists(pair.original, k, true, queries) / 2)
    true_lists_query, is_mutual = np.hsplit(_lists(pair.embedded, k, np.hstack([true, found]), queries), 2)
    is_kept = true_lists_query | np.isin(queries * pair.n + true, queries * pair.n + found)
    return as_is(2 * weights[is_kept].sum() / (weights.sum() + (1 - is_mutual / 2).sum()))


def _distinct_rows(points: Matrix) -> Array:
    """The first of each set of equal rows."""
    if sparse.issparse(points):
        rows = points.tolil()
        keys = np.array([repr(row) for row in zip(rows.rows, rows.data, strict=True)], object)
        return np.sort(np.unique(keys, return_index=True)[1])
    return np.sort(np.unique(points, axis=0, return_index=True)[1])


def _topo_product(pair: Pair, k: int) -> Score:
    original, embedded = pair.original, pair.embedded
    distinct = original.shared("distinct rows", lambda: _distinct_rows(pair.original.points))
    if len(distinct) <= k:
        raise UndefinedScoreError(f"The data has only {len(distinct)} distinct rows. Use a k below that number.")
    if len(distinct) < pair.n:
        queries = np.flatnonzero(np.isin(distinct, pair.queries))
        if not len(queries):
            raise UndefinedScoreError("Every sampled row repeats an earlier row. Score more rows.")
        original, embedded = (Space(space.points[distinct], queries=queries) for space in (original, embedded))
    if embedded.is_collapsed or not embedded.distances_to(embedded.neighbours(k)).all():
        raise UndefinedScoreError("Two distinct rows coincide in the embedding, so the product is undefined.")
    terms = sum(
        np.log(space.distances_to(embedded.neighbours(k)) / space.distances_to(original.neighbours(k)))
        for space in (original, embedded)
    )
    return reciprocal((np.cumsum(terms, axis=1) / (2 * np.arange(1, k + 1))).mean())


def _rank_blocks(pair: Pair) -> Iterator[tuple[Array, Array]]:
    for block in pair.embedded.blocks():
        yield pair.original.rank_rows(block), pair.embedded.rank_rows(block)


def coranking_matrix(pair: Pair, edges: Array) -> Array:
    """Ordered pairs counted by [original rank, embedded rank], in bins that start at these ranks."""
    size = len(edges) + 1
    bin_of = edges.searchsorted(np.arange(pair.n), side="right")  # the point itself falls in bin 0
    counts = sum(
        np.bincount((bin_of[original] * size + bin_of[embedded]).ravel(), minlength=size**2)
        for original, embedded in _rank_blocks(pair)
    )
    return np.reshape(counts, (size, size))[1:, 1:]


def _kept_pairs(pair: Pair) -> Array:
    """Ordered pairs with both ranks at most K, for K = 1 ... n - 1."""

    def count() -> Array:
        larger = (np.maximum(original, embedded).ravel() for original, embedded in _rank_blocks(pair))
        return np.cumsum(np.asarray(sum(np.bincount(ranks, minlength=pair.n) for ranks in larger))[1:])

    if pair.n < 3:
        raise UndefinedScoreError("Co-ranking needs at least 3 rows.")
    return pair.embedded.shared("kept pairs", count)


def _q_nx_curve(pair: Pair) -> Array:
    return _kept_pairs(pair) / (len(pair.queries) * np.arange(1, pair.n))


def _q_nx_by_row(pair: Pair, weights: Array) -> Array:
    """Each row's own Q_NX(K) for K = 1 ... n - 1, summed with these weights."""
    # A pair counts 1 / K towards every K from its larger rank on. The row itself has rank 0, and counts nothing.
    worth = np.r_[0, (weights / np.arange(1, pair.n))[::-1].cumsum()[::-1]]
    return np.concatenate([worth[np.maximum(*ranks)].sum(axis=1) for ranks in _rank_blocks(pair)])


def _mean_over_sizes(pair: Pair, sizes: slice) -> RowMean:
    weights = np.zeros(pair.n - 1)
    weights[sizes] = 1
    return with_rows(as_is(_q_nx_curve(pair)[sizes].mean()), lambda: _q_nx_by_row(pair, weights / weights.sum()))


def r_nx_curve(pair: Pair) -> Array:
    sizes = np.arange(1, pair.n - 1)
    return ((pair.n - 1) * _q_nx_curve(pair)[:-1] - sizes) / (pair.n - 1 - sizes)


def area_under(r_nx: Array) -> float:
    return float(np.average(r_nx, weights=1 / np.arange(1, len(r_nx) + 1)))


def _best_size(pair: Pair) -> int:
    lcmc = _q_nx_curve(pair) - np.arange(1, pair.n) / (pair.n - 1)
    return int(np.round(lcmc, 14).argmax()) + 1


def _auc(pair: Pair) -> Score:
    def rows() -> Array:
        sizes = np.arange(1, pair.n - 1)
        weights = 1 / sizes / (1 / sizes).sum() / (pair.n - 1 - sizes)
        return (1 + _q_nx_by_row(pair, np.r_[(pair.n - 1) * weights, 0]) - weights @ sizes) / 2

    return with_rows(from_correlation(area_under(r_nx_curve(pair))), rows)


def _k_max(pair: Pair) -> Score:
    size = _best_size(pair)
    return Score(1 - (size - 1) / (pair.n - 1), size)


def _whole_curve(pair: Pair) -> Score:
    return replace(_mean_over_sizes(pair, slice(None)), raw=tuple(_q_nx_curve(pair).tolist()))


_neighbourhood_measure = partial(Measure, group=NEIGHBOURHOODS, parameters=(K,), can_use_cosine=True, by_row=True)

NEIGHBOURHOOD_MEASURES = (
    _neighbourhood_measure(
        key="trustworthiness",
        label="Trustworthiness",
        summary="Points that are neighbours in the embedding were close in the data.",
        citation="Venna and Kaski 2001",
        compute=_trustworthiness,
        growth=growth.neighbour_ranks,
        largest_k=below_half,
    ),
    _neighbourhood_measure(
        key="continuity",
        label="Continuity",
        summary="Points that were neighbours in the data stay close in the embedding.",
        citation="Venna and Kaski 2001",
        compute=_continuity,
        growth=growth.neighbour_ranks,
        time_factor=3,
        largest_k=below_half,
    ),
    _neighbourhood_measure(
        key="trust_continuity",
        label="Trustworthiness and continuity",
        summary="The embedding has neither false nor missing neighbours. This is the mean of the two measures.",
        citation="Venna and Kaski 2001",
        compute=_trust_continuity,
        growth=growth.neighbour_ranks,
        time_factor=3.5,
        largest_k=below_half,
    ),
    _neighbourhood_measure(
        key="recall",
        label="Recall",
        summary="A search in the embedding finds each query's true k nearest rows. The queries are the held-out rows, "
        "or else each row in turn, and all fitted rows are searched. A row counts as found if it is no farther than "
        "the k-th true neighbour.",
        citation="Aumüller, Bernhardsson and Faithfull 2020",
        compute=_recall,
        growth=growth.search,
        parameters=(
            replace(K, default=10, help="Number of nearest rows that a search returns."),
            Parameter(
                "bits",
                "32",
                "Bits that are stored for each value, with ranges learned from the fitted rows.",
                options=("32", "16", "8", "4", "1"),
            ),
        ),
        searches=True,
        revision=2,
    ),
    _neighbourhood_measure(
        key="q_nx",
        label="Agreement rate Q_NX",
        summary="Each point keeps the same k nearest neighbours.",
        citation="Akkucuk and Carroll 2006",
        compute=lambda pair, k: mean_of(kept_neighbours(pair, k)),
        growth=growth.neighbour_lists,
        largest_k=all_but_one,
    ),
    _neighbourhood_measure(
        key="r_nx",
        label="Corrected agreement R_NX",
        summary="More neighbours are kept than chance would keep.",
        citation="France and Carroll 2007",
        compute=_r_nx,
        growth=growth.neighbour_lists,
        largest_k=all_but_one,
    ),
    _neighbourhood_measure(
        key="lcmc",
        label="LCMC",
        summary="The local continuity meta-criterion is the share of neighbours kept, minus chance. Its score is Q_NX.",
        citation="Chen and Buja 2009",
        compute=_lcmc,
        growth=growth.neighbour_lists,
        largest_k=all_but_one,
    ),
    _neighbourhood_measure(
        key="mrre",
        label="MRRE",
        summary="Neighbours keep their ranks. This is the mean of the two relative rank errors.",
        citation="Lee and Verleysen 2007",
        compute=_mrre,
        growth=growth.neighbour_ranks,
        time_factor=3.5,
        largest_k=below_half,
    ),
    _neighbourhood_measure(
        key="mrre_false",
        label="MRRE, false neighbours",
        summary="Neighbours in the embedding had similar ranks in the data.",
        citation="Lee and Verleysen 2007",
        compute=_mrre_false,
        growth=growth.neighbour_ranks,
        largest_k=below_half,
    ),
    _neighbourhood_measure(
        key="mrre_missing",
        label="MRRE, missing neighbours",
        summary="Neighbours in the data have similar ranks in the embedding.",
        citation="Lee and Verleysen 2007",
        compute=_mrre_missing,
        growth=growth.neighbour_ranks,
        time_factor=3,
        largest_k=below_half,
    ),
    _neighbourhood_measure(
        key="koenig",
        label="König's measure",
        summary="The nearest neighbours keep their exact order, or nearly.",
        citation="König 2000",
        compute=_koenig,
        growth=growth.neighbour_ranks,
        time_factor=3,
        parameters=(
            Parameter(name="k1", default=4, help="Number of neighbours to judge."),
            Parameter(name="k2", default=10, help="Largest rank that still earns a point."),
        ),
        check=_check_koenig,
        our_reading=True,
    ),
    _neighbourhood_measure(
        key="topo_function_score",
        label="Topological function",
        summary="Both neighbour graphs have the same edges. It is adapted from self-organising maps.",
        citation="Villmann et al. 1997",
        compute=_topo_function,
        growth=growth.neighbour_edges,
        largest_k=all_but_one,
        our_reading=True,
        by_row=False,
    ),
    _neighbourhood_measure(
        key="topo_product",
        label="Topological product",
        summary="Distances to the nearest neighbours agree. A negative raw value suggests too few dimensions.",
        citation="Bauer and Pawelzik 1992",
        compute=_topo_product,
        growth=growth.neighbour_lists,
        time_factor=3,
        diagnostic=True,
        caution="Only a diagnostic: errors of opposite sign cancel, so shuffled rows can score well.",
        can_use_cosine=False,
        by_row=False,
    ),
)

_coranking_measure = partial(Measure, group=NEIGHBOURHOODS, growth=growth.all_ranks, can_use_cosine=True, by_row=True)

CORANKING_MEASURES = (
    _coranking_measure(
        key="auc_r_nx",
        label="Area under R_NX",
        summary="Neighbourhoods of every size are kept, and small ones count most. It needs no k.",
        citation="Lee, Peluffo-Ordóñez and Verleysen 2015",
        compute=_auc,
    ),
    _coranking_measure(
        key="q_local",
        label="Q_local",
        summary="Neighbourhoods up to size K_max are kept.",
        citation="Lee and Verleysen 2010",
        compute=lambda pair: _mean_over_sizes(pair, slice(_best_size(pair))),
        caution=_JUMP_CAUTION,
    ),
    _coranking_measure(
        key="q_global",
        label="Q_global",
        summary="Neighbourhoods of size K_max and larger are kept.",
        citation="Lee and Verleysen 2010",
        compute=lambda pair: _mean_over_sizes(pair, slice(_best_size(pair) - 1, None)),
        caution=_JUMP_CAUTION,
        our_reading=True,
    ),
    _coranking_measure(
        key="q_nx_curve",
        label="Mean of the Q_NX curve",
        summary="Neighbourhoods of every size are kept, with equal weight. The raw value is the whole curve.",
        citation="Lee and Verleysen 2009",
        compute=_whole_curve,
        our_reading=True,
    ),
    _coranking_measure(
        key="k_max",
        label="K_max",
        summary="K_max is the neighbourhood size at which LCMC is highest. A small size gets a high score.",
        citation="Lee and Verleysen 2010",
        compute=_k_max,
        diagnostic=True,
        our_reading=True,
        caution="Only a diagnostic: it says which neighbourhood size is kept best, but not how well.",
        by_row=False,
    ),
)
