"""Measures of how well the distances between all pairs are kept."""

from functools import partial

import numpy as np
from scipy.optimize import isotonic_regression

from dr_core.arrays import Array, times_power_of_two
from dr_core.choices import Parameter
from dr_core.errors import UndefinedScoreError
from dr_core.measures import growth
from dr_core.measures.measure import DISTANCES, Measure, Pair, Score, complement, from_correlation, reciprocal
from dr_core.measures.space import Space

_CONSTANT = "All distances are equal, so they have no correlation."


def correlation(first: Array, second: Array) -> float:
    if np.ptp(first) <= 1e-12 * first.max() or np.ptp(second) <= 1e-12 * second.max():
        raise UndefinedScoreError(_CONSTANT)
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / np.sqrt((first @ first) * (second @ second)))


def unexplained(r: float) -> Score:
    """Turn a correlation into residual variance. A negative correlation scores 0."""
    return Score(max(r, 0) ** 2, 1 - r**2)


def monotone_fit(pair: Pair) -> Array:
    """The non-decreasing fit of embedded on original distance, for the pairs in their original order."""
    order, run_lengths = pair.original.pair_order
    means = np.add.reduceat(pair.embedded.pair_distances[order], run_lengths.cumsum() - run_lengths) / run_lengths
    return np.repeat(isotonic_regression(means, weights=run_lengths).x, run_lengths)


def _distances(pair: Pair) -> tuple[Array, Array]:
    return pair.original.pair_distances, pair.embedded.pair_distances


def _of_distinct_rows(pair: Pair) -> tuple[Array, Array]:
    original, embedded = _distances(pair)
    return (original, embedded) if original.all() else (original[original > 0], embedded[original > 0])


def _stress(target: Array, actual: Array, scale: float = 1.0) -> float:
    # The closed form loses digits near zero, so the residuals are computed.
    residuals = actual * scale
    residuals -= target
    return float(np.sqrt(residuals @ residuals / (target @ target)))


def _stress_raw(pair: Pair) -> Score:
    original, embedded = _distances(pair)
    # Working in the larger of the two units keeps the squares from overflowing.
    larger = max(pair.exponent, 0)
    residuals = times_power_of_two(embedded, pair.exponent - larger) - times_power_of_two(original, -larger)
    return reciprocal(times_power_of_two(np.sqrt(residuals @ residuals / (original @ original)), larger))


def _stress_scale_optimal(pair: Pair) -> Score:
    original, embedded = _distances(pair)
    return complement(_stress(original, embedded, original @ embedded / (embedded @ embedded)))


def _stress_nonmetric(pair: Pair) -> Score:
    return complement(_stress(pair.embedded.pair_distances[pair.original.pair_order[0]], monotone_fit(pair)))


def _sammon(original: Array, embedded: Array) -> float:
    return float(((original - embedded) ** 2 / original).sum() / original.sum())


def _sammon_raw(pair: Pair) -> Score:
    original, embedded = _of_distinct_rows(pair)
    with np.errstate(over="ignore"):  # a stress beyond the range of floats scores 0
        return reciprocal(_sammon(original, times_power_of_two(embedded, pair.exponent)))


def _sammon_scale_optimal(pair: Pair) -> Score:
    original, embedded = _of_distinct_rows(pair)
    return complement(_sammon(original, embedded * (embedded.sum() / (embedded @ (embedded / original)))))


def _relative_error_raw(pair: Pair) -> Score:
    original, embedded = _of_distinct_rows(pair)
    return reciprocal(np.abs(1 - times_power_of_two(embedded / original, pair.exponent)).mean())


def _relative_error_scale_optimal(pair: Pair) -> Score:
    original, embedded = _of_distinct_rows(pair)
    stretch = np.sort(embedded / original)
    weight = stretch.cumsum()
    return complement(np.abs(1 - stretch / stretch[weight.searchsorted(weight[-1] / 2)]).mean())


def _centred_ranks_in_order(space: Space) -> Array:
    """The ranks of the sorted pairs, minus their mean. Tied pairs share their average rank."""
    order, run_lengths = space.pair_order
    if len(run_lengths) == 1:
        raise UndefinedScoreError(_CONSTANT)
    return np.repeat(run_lengths.cumsum() - (run_lengths + len(order)) / 2, run_lengths)


def _spearman(pair: Pair) -> Score:
    def unit_ranks() -> Array:
        ranks = np.empty(len(pair.original.pair_distances))
        ranks[pair.original.pair_order[0]] = _centred_ranks_in_order(pair.original)
        return ranks / np.linalg.norm(ranks)

    original, embedded = pair.original.shared("pair ranks", unit_ranks), _centred_ranks_in_order(pair.embedded)
    return from_correlation(original.take(pair.embedded.pair_order[0]) @ embedded / np.linalg.norm(embedded))


def _densities(pair: Pair, sigma: float) -> tuple[Array, Array]:
    def density(space: Space) -> Array:
        euclidean = space.euclidean
        blocks = (euclidean.distances(rows) / euclidean.diameter for rows in euclidean.blocks())
        sums = np.concatenate([np.exp(block**2 / -sigma).sum(axis=1) for block in blocks])
        return sums / sums.sum()

    key = ("density", sigma)
    return (
        pair.original.shared(key, lambda: density(pair.original)),
        pair.embedded.shared(key, lambda: density(pair.embedded)),
    )


def _distance_to_measure(pair: Pair, sigma: float) -> Score:
    original, embedded = _densities(pair, sigma)
    gap = np.abs(original - embedded).sum()
    return Score(1 - gap / 2, gap)


def _kl_divergence(pair: Pair, sigma: float) -> Score:
    original, embedded = _densities(pair, sigma)
    divergence = float(original @ np.log(original / embedded))
    return Score(np.exp(-divergence), divergence)


_SIGMA = Parameter(
    name="sigma",
    default=0.1,
    help="Width of the density kernel, on distances scaled to at most 1.",
    low=1e-6,
    high=100.0,
)
_UNITS_CAUTION = (
    "It depends on the embedding's units, which most reducers leave arbitrary. Prefer the scale-optimal form."
)

_distance_measure = partial(Measure, group=DISTANCES, growth=growth.sorted_pairs)

DISTANCE_MEASURES = (
    _distance_measure(
        key="stress_scale_optimal",
        label="Stress, scale-optimal",
        summary="All distances are kept, up to one common scale.",
        citation="Kruskal 1964; Smelser, Miller and Kobourov 2024",
        compute=_stress_scale_optimal,
        growth=growth.pair_distances,
    ),
    _distance_measure(
        key="spearman_rho",
        label="Spearman's rho",
        summary="Distances keep their order. It is also called Shepard goodness.",
        citation="Spearman 1904; Shepard 1962",
        compute=_spearman,
        can_use_cosine=True,
    ),
    _distance_measure(
        key="stress_nonmetric",
        label="Stress, non-metric",
        summary="Distances follow some increasing function of the original ones.",
        citation="Kruskal 1964",
        compute=_stress_nonmetric,
    ),
    _distance_measure(
        key="stress_raw",
        label="Stress, raw",
        summary="All distances are kept in their own units.",
        citation="Kruskal 1964",
        compute=_stress_raw,
        growth=growth.pair_distances,
        caution=_UNITS_CAUTION,
    ),
    _distance_measure(
        key="sammon_scale_optimal",
        label="Sammon stress, scale-optimal",
        summary="Distances are kept up to one common scale, and short ones count most.",
        citation="Sammon 1969",
        compute=_sammon_scale_optimal,
        our_reading=True,
    ),
    _distance_measure(
        key="sammon_raw",
        label="Sammon stress, raw",
        summary="Distances are kept in their own units, and short ones count most.",
        citation="Sammon 1969",
        compute=_sammon_raw,
        caution=_UNITS_CAUTION,
    ),
    _distance_measure(
        key="relative_error_scale_optimal",
        label="Relative error, scale-optimal",
        summary="The relative error of each distance is small, after all are scaled by one factor.",
        citation="Handa 2011",
        compute=_relative_error_scale_optimal,
        our_reading=True,
    ),
    _distance_measure(
        key="relative_error_raw",
        label="Relative error, raw",
        summary="The relative error of each distance is small.",
        citation="Handa 2011",
        compute=_relative_error_raw,
        caution=_UNITS_CAUTION,
        our_reading=True,
    ),
    _distance_measure(
        key="pearson_r",
        label="Pearson's r",
        summary="Distances rise in a straight line with the original ones.",
        citation="Pearson 1895",
        compute=lambda pair: from_correlation(correlation(*_distances(pair))),
        growth=growth.pair_distances,
    ),
    _distance_measure(
        key="residual_variance_euclidean",
        label="Residual variance, Euclidean",
        summary="Embedded distances explain the variance of the original ones.",
        citation="Tenenbaum, de Silva and Langford 2000",
        compute=lambda pair: unexplained(correlation(*_distances(pair))),
        growth=growth.pair_distances,
    ),
    _distance_measure(
        key="distance_to_measure",
        label="Density, total variation",
        summary="Dense regions stay dense and sparse ones stay sparse. The key is ZADU's name for it; "
        "it is not the distance to a measure of Chazal, Cohen-Steiner and Mérigot.",
        citation="Jeon et al. 2023 (ZADU)",
        compute=_distance_to_measure,
        growth=growth.pair_distances,
        time_factor=2,
        parameters=(_SIGMA,),
    ),
    _distance_measure(
        key="kl_divergence",
        label="Density, KL divergence",
        summary="Dense regions stay dense and sparse ones stay sparse, as measured by relative entropy.",
        citation="Moor et al. 2020",
        compute=_kl_divergence,
        growth=growth.pair_distances,
        time_factor=2,
        parameters=(_SIGMA,),
    ),
)
