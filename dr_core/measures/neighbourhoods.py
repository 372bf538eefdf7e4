"""Measures of how well each point keeps its nearest neighbours."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.choices import Parameter
from dr_core.errors import DrCoreError, UndefinedScoreError
from dr_core.measures import cost_models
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
from dr_core.measures.search import share_found
from dr_core.measures.space import Space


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


def _recall(pair: Pair, k: int) -> Score:
    base = pair.base or Base(pair.original.given, pair.embedded.given, pair.labels, np.arange(pair.n))
    true = nearest_among(base.original, pair.original, k, base.positions)
    found = nearest_among(base.embedded, pair.embedded, k, base.positions)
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


def _q_nx(pair: Pair, k: int) -> Score:
    return mean_of(kept_neighbours(pair, k))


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


def _holds(codes: Array, wanted: Array) -> Array:
    # This is several times faster than np.isin.
    codes = np.sort(codes, axis=None)
    return codes.take(codes.searchsorted(wanted), mode="clip") == wanted


def _lists(space: Space, k: int, rows: Array, others: Array) -> Array:
    """Whether each of the others is among the k nearest of its partner in ``rows``."""
    asked = np.flatnonzero(np.bincount(rows.ravel()))
    return _holds(asked[:, None] * space.n + space.neighbours_of(asked, k), rows * space.n + others)


def _topo_function(pair: Pair, k: int) -> Score:
    """Edges are counted from the queries' lists. An edge that both its ends list counts half at each end."""
    queries, true, found = pair.queries[:, None], pair.original.neighbours(k), pair.embedded.neighbours(k)
    weights = pair.original.shared(("edges", k), lambda: 1 - _lists(pair.original, k, true, queries) / 2)
    true_lists_query, is_mutual = np.hsplit(_lists(pair.embedded, k, np.hstack([true, found]), queries), 2)
    is_kept = true_lists_query | _holds(queries * pair.n + found, queries * pair.n + true)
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


NEIGHBOURHOOD_MEASURES = (
    Measure(
        key="trustworthiness",
        label="Trustworthiness",
        group=NEIGHBOURHOODS,
        summary="Points that are neighbours in the embedding were close in the data.",
        citation="Venna and Kaski 2001",
        compute=_trustworthiness,
        cost=cost_models.ranks_in_original,
        parameters=(K,),
        largest_k=below_half,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="continuity",
        label="Continuity",
        group=NEIGHBOURHOODS,
        summary="Points that were neighbours in the data stay close in the embedding.",
        citation="Venna and Kaski 2001",
        compute=_continuity,
        cost=cost_models.ranks_in_embedding,
        parameters=(K,),
        largest_k=below_half,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="trust_continuity",
        label="Trustworthiness and continuity",
        group=NEIGHBOURHOODS,
        summary="The embedding has neither false nor missing neighbours. This is the mean of the two measures.",
        citation="Venna and Kaski 2001",
        compute=_trust_continuity,
        cost=cost_models.ranks_in_both,
        parameters=(K,),
        largest_k=below_half,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="recall",
        label="Recall",
        group=NEIGHBOURHOODS,
        summary="A search in the embedding finds each query's true k nearest rows. The queries are the held-out rows, "
        "or else each row in turn, and all fitted rows are searched. A row counts as found if it is no farther than "
        "the k-th true neighbour.",
        citation="Aumüller, Bernhardsson and Faithfull 2020",
        compute=_recall,
        cost=cost_models.base_search,
        parameters=(replace(K, default=10, help="Number of nearest rows that a search returns."),),
        searches=True,
        revision=2,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="q_nx",
        label="Agreement rate Q_NX",
        group=NEIGHBOURHOODS,
        summary="Each point keeps the same k nearest neighbours.",
        citation="Akkucuk and Carroll 2006",
        compute=_q_nx,
        cost=cost_models.shared_neighbours,
        parameters=(K,),
        largest_k=all_but_one,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="r_nx",
        label="Corrected agreement R_NX",
        group=NEIGHBOURHOODS,
        summary="More neighbours are kept than chance would keep.",
        citation="France and Carroll 2007",
        compute=_r_nx,
        cost=cost_models.shared_neighbours,
        parameters=(K,),
        largest_k=all_but_one,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="lcmc",
        label="LCMC",
        group=NEIGHBOURHOODS,
        summary="The local continuity meta-criterion is the share of neighbours kept, minus chance. Its score is Q_NX.",
        citation="Chen and Buja 2009",
        compute=_lcmc,
        cost=cost_models.shared_neighbours,
        parameters=(K,),
        largest_k=all_but_one,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="mrre",
        label="MRRE",
        group=NEIGHBOURHOODS,
        summary="Neighbours keep their ranks. This is the mean of the two relative rank errors.",
        citation="Lee and Verleysen 2007",
        compute=_mrre,
        cost=cost_models.ranks_in_both,
        parameters=(K,),
        largest_k=below_half,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="mrre_false",
        label="MRRE, false neighbours",
        group=NEIGHBOURHOODS,
        summary="Neighbours in the embedding had similar ranks in the data.",
        citation="Lee and Verleysen 2007",
        compute=_mrre_false,
        cost=cost_models.ranks_in_original,
        parameters=(K,),
        largest_k=below_half,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="mrre_missing",
        label="MRRE, missing neighbours",
        group=NEIGHBOURHOODS,
        summary="Neighbours in the data have similar ranks in the embedding.",
        citation="Lee and Verleysen 2007",
        compute=_mrre_missing,
        cost=cost_models.ranks_in_embedding,
        parameters=(K,),
        largest_k=below_half,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="koenig",
        label="König's measure",
        group=NEIGHBOURHOODS,
        summary="The nearest neighbours keep their exact order, or nearly.",
        citation="König 2000",
        compute=_koenig,
        cost=cost_models.ranks_in_embedding,
        parameters=(
            Parameter(name="k1", default=4, help="Number of neighbours to judge."),
            Parameter(name="k2", default=10, help="Largest rank that still earns a point."),
        ),
        check=_check_koenig,
        our_reading=True,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="topo_function_score",
        label="Topological function",
        group=NEIGHBOURHOODS,
        summary="Both neighbour graphs have the same edges. It is adapted from self-organising maps.",
        citation="Villmann et al. 1997",
        compute=_topo_function,
        cost=cost_models.neighbour_graphs,
        parameters=(K,),
        largest_k=all_but_one,
        our_reading=True,
        can_use_cosine=True,
    ),
    Measure(
        key="topo_product",
        label="Topological product",
        group=NEIGHBOURHOODS,
        summary="Distances to the nearest neighbours agree. A negative raw value suggests too few dimensions.",
        citation="Bauer and Pawelzik 1992",
        compute=_topo_product,
        cost=cost_models.neighbour_distances,
        parameters=(K,),
        diagnostic=True,
        caution="Only a diagnostic: errors of opposite sign cancel, so shuffled rows can score well.",
    ),
)
