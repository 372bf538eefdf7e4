"""The two yardsticks that can be drawn under the curves."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import FunctionTransformer

from dr_core.arrays import Array, Matrix
from dr_core.choices import derive_seed
from dr_core.reducers.estimators import Estimator, Wrapper
from dr_core.reducers.reducer import Reducer, instant


@dataclass(eq=False, repr=False)
class _RandomPoints(Wrapper):
    """Draws column by column, so that the first columns do not depend on ``n_components``."""

    n_components: int
    random_state: int

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        self.seed_for_new_rows_ = derive_seed(self.random_state, "new rows")
        return self._draw(X.shape[0], self.random_state)

    def transform(self, X: Matrix) -> Array:
        return self._draw(X.shape[0], self.seed_for_new_rows_)

    def _draw(self, n_rows: int, seed: int) -> Array:
        return np.random.default_rng(seed).normal(size=(self.n_components, n_rows)).T


def _identity(n_components: int, seed: int) -> Estimator:
    return FunctionTransformer()


UNREDUCED = Reducer(
    key="unreduced",
    label="Unreduced data",
    summary="The data itself.",
    build=_identity,
    seconds=instant,
    needs_distinct_rows=False,
)
CHANCE = Reducer(
    key="chance",
    label="Chance",
    summary="Points drawn at random.",
    build=_RandomPoints,
    seconds=instant,
    nested=True,
    needs_distinct_rows=False,
)
