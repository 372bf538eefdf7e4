"""The Shepard diagram, the co-ranking matrix and the R_NX curve of one embedding."""

from dataclasses import dataclass

import numpy as np

from dr_core.arrays import Array, Matrix
from dr_core.datasets.dataset import sample_rows
from dr_core.measures.coranking import coranking_matrix, r_nx_curve
from dr_core.measures.distances import monotone_fit
from dr_core.measures.measure import Pair
from dr_core.measures.space import Space, times_power_of_two

_SHEPARD_PAIRS = 1500
_RANK_BINS = 40


def rank_edges(n_rows: int) -> Array:
    return np.unique(np.geomspace(1, n_rows, _RANK_BINS).astype(int).clip(max=n_rows - 1))


@dataclass(frozen=True, eq=False)
class PairSample:
    """Some rows in both spaces: their distances to each other, and how they rank all rows.

    Those are large, so each call works them out and lets them go.
    """

    original: Matrix
    embedded: Array
    rows: Array
    metric: str

    def _pair(self, selection: Array | slice = slice(None), queries: Array | None = None) -> Pair:
        original, embedded = (
            Space(points[selection], metric=self.metric, queries=queries) for points in (self.original, self.embedded)
        )
        return Pair(original, embedded)

    def shepard(self) -> Array:
        pair = self._pair(self.rows)
        order = pair.original.pair_order[0]
        drawn = sample_rows(len(order), _SHEPARD_PAIRS, seed=0)
        distances = [_as_shown(space.pair_distances[order[drawn]], space) for space in (pair.original, pair.embedded)]
        return np.column_stack([*distances, _as_shown(monotone_fit(pair)[drawn], pair.embedded)])

    def coranking(self) -> Array:
        n_rows = self.embedded.shape[0]
        edges = rank_edges(n_rows)
        widths = np.diff(edges, append=n_rows)
        by_chance = np.outer(widths, widths) * len(self.rows) / (n_rows - 1)
        return coranking_matrix(self._pair(queries=self.rows), edges) / by_chance

    def r_nx(self) -> Array:
        return r_nx_curve(self._pair(queries=self.rows))


def _as_shown(distances: Array, space: Space) -> Array:
    """A space's distances in the data's own units, or under cosine as 1 minus the similarity."""
    distances = times_power_of_two(distances, space.exponent)
    return distances**2 / 2 if space.metric == "cosine" else distances
