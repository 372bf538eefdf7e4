"""Measures of neighbourhoods at every size, from the co-ranking matrix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dr_core.arrays import Array
from dr_core.errors import UndefinedScoreError
from dr_core.measures import cost_models
from dr_core.measures.measure import NEIGHBOURHOODS, Measure, Pair, RowMean, Score, as_is, from_correlation, with_rows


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


def _q_local(pair: Pair) -> Score:
    return _mean_over_sizes(pair, slice(_best_size(pair)))


def _q_global(pair: Pair) -> Score:
    return _mean_over_sizes(pair, slice(_best_size(pair) - 1, None))


def _k_max(pair: Pair) -> Score:
    size = _best_size(pair)
    return Score(1 - (size - 1) / (pair.n - 1), size)


def _whole_curve(pair: Pair) -> Score:
    return replace(_mean_over_sizes(pair, slice(None)), raw=tuple(_q_nx_curve(pair).tolist()))


_JUMP_CAUTION = "K_max differs between embeddings, so this score can jump. Prefer the area under R_NX."

CORANKING_MEASURES = (
    Measure(
        key="auc_r_nx",
        label="Area under R_NX",
        group=NEIGHBOURHOODS,
        summary="Neighbourhoods of every size are kept, and small ones count most. It needs no k.",
        citation="Lee, Peluffo-Ordóñez and Verleysen 2015",
        compute=_auc,
        cost=cost_models.all_ranks,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="q_local",
        label="Q_local",
        group=NEIGHBOURHOODS,
        summary="Neighbourhoods up to size K_max are kept.",
        citation="Lee and Verleysen 2010",
        compute=_q_local,
        cost=cost_models.all_ranks,
        caution=_JUMP_CAUTION,
        caution_kind="advice",
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="q_global",
        label="Q_global",
        group=NEIGHBOURHOODS,
        summary="Neighbourhoods of size K_max and larger are kept.",
        citation="Lee and Verleysen 2010",
        compute=_q_global,
        cost=cost_models.all_ranks,
        caution=_JUMP_CAUTION,
        caution_kind="advice",
        our_reading=True,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="q_nx_curve",
        label="Mean of the Q_NX curve",
        group=NEIGHBOURHOODS,
        summary="Neighbourhoods of every size are kept, with equal weight. The raw value is the whole curve.",
        citation="Lee and Verleysen 2009",
        compute=_whole_curve,
        cost=cost_models.all_ranks,
        our_reading=True,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="k_max",
        label="K_max",
        group=NEIGHBOURHOODS,
        summary="K_max is the neighbourhood size at which LCMC is highest. A small size gets a high score.",
        citation="Lee and Verleysen 2010",
        compute=_k_max,
        cost=cost_models.all_ranks,
        diagnostic=True,
        our_reading=True,
        caution="Only a diagnostic: it says which neighbourhood size is kept best, but not how well.",
        can_use_cosine=True,
    ),
)
