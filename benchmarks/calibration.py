"""How often ``compare`` and ``rank`` name a winner under their default rule, and how often the lecture's test rejects.

Each simulation draws fresh rows, noise and seeds. The lecture's test is two-sided here, and alpha is 0.05.
"""

import argparse
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

import dr_core
from dr_core.arrays import Array
from dr_core.choices import Parameter
from dr_core.examples import false_alarms
from dr_core.reducers.growth import projection
from dr_core.reducers.reducer import Reducer
from dr_core.reducers.table import REDUCERS
from dr_core.stats.confirmation import A_BETTER, B_BETTER, DEPENDS_ON_DIMENSION

STRUCTURE, ACCURACY = "q_nx:k=5", "knn_error:k=3"
_MOST_VIEWS = 4


class Setting(NamedTuple):
    data: dr_core.Dataset
    reducers: Sequence[Any]
    measure: str
    dims: tuple[int, ...]
    options: Mapping[str, Any] = MappingProxyType({})


class Verdict(NamedTuple):
    by_lecture: int  # 1 for B, -1 for A and 0 for neither
    by_confirmation: int
    names_a_winner: bool  # crossing curves name two
    splits: int
    difference: float  # B - A on all rows


Scenario = Callable[[np.random.Generator], Setting]


class View(BaseEstimator):
    """PCA, or one random projection, of one of several equal blocks of the columns."""

    def __init__(self, n_components: int, seed: int, block: int, of: int, is_random: bool, whitening: float) -> None:
        self.n_components, self.seed, self.block, self.of = n_components, seed, block, of
        self.is_random, self.whitening = is_random, whitening

    def fit_transform(self, X: Array) -> Array:
        view = np.hsplit(X, self.of)[self.block - 1]
        self.mean_ = view.mean(axis=0)
        view = view - self.mean_
        if self.is_random:
            axes = np.random.default_rng(self.seed).normal(size=(view.shape[1],) * 2)
        else:
            axes = np.linalg.eigh(view.T @ view)[1][:, ::-1]
        axes = axes[:, : self.n_components]
        self.axes_ = axes / (view @ axes).std(axis=0) ** self.whitening
        return self.transform(X)

    def transform(self, X: Array) -> Array:
        return (np.hsplit(X, self.of)[self.block - 1] - self.mean_) @ self.axes_


def register_views() -> None:
    """Only an entry of the table is fitted once for all dimensions and can be tuned."""
    REDUCERS["view"] = Reducer(
        key="view",
        label="View",
        build=View,
        growth=projection,
        parameters=(
            Parameter("block", 1, "The block of columns to reduce.", high=_MOST_VIEWS),
            Parameter("of", 2, "The number of blocks.", high=_MOST_VIEWS),
            Parameter("is_random", False, "Project at random."),
            Parameter("whitening", 0.0, "Each column is divided by its spread to this power.", -1, 1),
        ),
        search_space=lambda shape, settings: [{"whitening": power} for power in (0.3, -0.3, 0.6)],
        nested=True,
    )


@cache
def _source(key: str, whitened: bool = False) -> tuple[Array, Any]:
    data = dr_core.load_dataset(key, standardize=key != "digits")
    if whitened:
        return np.linalg.svd(data.X, full_matrices=False)[0] * np.sqrt(data.n_rows), data.labels
    return data.X / data.X.std(), data.labels


def views(
    key: str,
    n_rows: int,
    noise: Sequence[float],
    measure: str,
    is_random: bool = False,
    whitened: bool = False,
    **options: Any,
) -> Scenario:
    """Each reducer sees its own noisy copy of the same rows."""

    def draw(rng: np.random.Generator) -> Setting:
        X, labels = _source(key, whitened)
        rows = rng.choice(len(X), n_rows, replace=False)
        copies = np.hstack([X[rows] + rng.normal(0, level, X[rows].shape) for level in noise])
        dims = tuple(np.linspace(2, min(X.shape[1] - 1, 22), 6).astype(int).tolist())
        reducers = [f"view:block={block + 1},of={len(noise)},is_random={is_random}" for block in range(len(noise))]
        return Setting(dr_core.Dataset(copies, labels[rows]), reducers, measure, dims, options)

    return draw


def _fresh_seeds(rng: np.random.Generator) -> Setting:
    return views("digits", 200, (0,), STRUCTURE)(rng)._replace(reducers=["random_projection"] * 2)


def _fine_grid(rng: np.random.Generator) -> Setting:
    return views("digits", 200, (0.5, 0.5), STRUCTURE)(rng)._replace(dims=tuple(range(2, 33)))


def _learn_page(rng: np.random.Generator) -> Setting:
    request = false_alarms.REQUEST
    return Setting(dr_core.load_dataset("wine"), request.reducers, request.measures[0], request.dims)


def _grouped(is_declared: bool, rng: np.random.Generator) -> Setting:
    """Each of 12 unequal groups has its own noise level in each view, so its rows all favour the same side."""
    (X, labels), n_groups = _source("digits"), 12
    rows = rng.choice(len(X), 400, replace=False)
    shares = rng.uniform(1, 3, n_groups)
    groups = rng.choice(n_groups, len(rows), p=shares / shares.sum())
    levels = rng.uniform(0, 1.5, (2, n_groups))[:, groups, None]
    both = np.hstack([X[rows] + level * rng.normal(size=X[rows].shape) for level in levels])
    data = dr_core.Dataset(both, labels[rows], group_by=groups if is_declared else None)
    return Setting(data, ["view:block=1", "view:block=2"], ACCURACY, (2, 6, 10, 14, 18, 22))


def _fixed_embeddings(rng: np.random.Generator) -> Setting:
    data = views("digits", 400, (0.5, 0.5), STRUCTURE)(rng).data
    return Setting(data, [View(2, 0, block, 2, False, 0).fit_transform(data.X) for block in (1, 2)], STRUCTURE, (2,))


NULLS: dict[str, Scenario] = {
    "views_structure": views("digits", 400, (0.5, 0.5), STRUCTURE),
    "views_accuracy": views("wine", 178, (0.5, 0.5), ACCURACY),
    "seventy_rows": views("wine", 70, (0.5, 0.5), ACCURACY),
    "unstable": views("breast_cancer", 569, (0.5, 0.5), ACCURACY, whitened=True),
    "learn_page": _learn_page,
    "fresh_seeds": _fresh_seeds,
    "fine_grid": _fine_grid,
    "holdout": views("digits", 300, (0.5, 0.5), "recall:k=5", holdout=0.25),
    "tune": views("digits", 300, (0.5, 0.5), ACCURACY, tune=4),
    "groups": partial(_grouped, True),
    "groups_ignored": partial(_grouped, False),
    "fixed_embeddings": _fixed_embeddings,
    "ranking": views("wine", 178, (0.5,) * 4, STRUCTURE),
}
SCENARIOS = {
    **NULLS,
    "power_structure": views("wine", 178, (0.65, 0.5), STRUCTURE),
    "power_accuracy": views("digits", 400, (0.65, 0.5), ACCURACY),
    "power_seed_noise": views("breast_cancer", 300, (0.5, 0), ACCURACY, is_random=True),
}


def simulate(name: str, seed: int) -> Verdict:
    data, reducers, measure, dims, options = SCENARIOS[name](np.random.default_rng([zlib.crc32(name.encode()), seed]))
    options = {"seed": seed, "jobs": 1, "cache": False, **options}
    if len(reducers) > 2:
        ranking = dr_core.rank(data, reducers, measure, dims, **options)
        assert ranking.test and ranking.pairs
        is_named = any(pair.outcome in (A_BETTER, B_BETTER, DEPENDS_ON_DIMENSION) for pair in ranking.pairs.values())
        return Verdict(ranking.test.reject, 0, is_named, ranking.curves[0].n_splits, 0.0)
    result = dr_core.compare(data, reducers[0], reducers[1], measure, dims, alternative="two-sided", **options)
    found = result.confirmation
    assert found, result.curves.why_unconfirmed
    sign = {B_BETTER: 1, A_BETTER: -1}.get(found.outcome, 0)
    return Verdict(
        by_lecture=int(np.sign(result.test.statistic)) * result.test.reject,
        by_confirmation=sign,
        names_a_winner=bool(sign) or found.outcome == DEPENDS_ON_DIMENSION,
        splits=found.splits,
        difference=found.all_rows_difference,
    )


def study(name: str, seeds: range) -> str:
    by_lecture, by_confirmation, is_named, splits, differences = np.array([simulate(name, seed) for seed in seeds]).T
    if name in NULLS:
        rates = f"lecture {np.mean(by_lecture != 0):.1%}, confirmation {is_named.mean():.1%}"
    else:
        # The true winner is the side that is ahead on all rows, averaged over all simulations.
        truth = np.sign(differences.mean())
        n_crossing = int(np.sum((is_named == 1) & (by_confirmation == 0)))
        rates = ", ".join(
            f"{method} {np.mean(signs == truth):.1%} ({np.sum(signs == -truth)} wrong winners)"
            for method, signs in (("lecture", by_lecture), ("confirmation", by_confirmation))
        )
        rates += f", {n_crossing} called crossing"
    return f"{name}, {len(seeds)} simulations: {rates}, {splits.mean():.1f} splits on average"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--simulations", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=10_000, help="the rule was chosen on other seeds")
    options = parser.parse_args()
    register_views()
    for name in options.scenarios:
        print(study(name, range(options.first_seed, options.first_seed + options.simulations)), flush=True)


if __name__ == "__main__":
    main()
