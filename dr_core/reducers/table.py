"""Every reducer in menu order, and the two baselines that can be drawn under the curves."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import FunctionTransformer

from dr_core.arrays import Array, Matrix
from dr_core.choices import derive_seed
from dr_core.reducers import growth
from dr_core.reducers.documents import BAG_OF_WORDS, SENTENCE_VECTORS
from dr_core.reducers.estimators import Wrapper
from dr_core.reducers.layouts import LAYOUTS
from dr_core.reducers.linear import LINEAR, SUPERVISED
from dr_core.reducers.manifold import MANIFOLD
from dr_core.reducers.reducer import Reducer
from dr_core.reducers.word_vectors import WORD_VECTORS

_ALL = (*LINEAR, *MANIFOLD, *LAYOUTS, *SUPERVISED, *BAG_OF_WORDS, *WORD_VECTORS, *SENTENCE_VECTORS)
# The menus list these first, and the others on request.
COMMON_REDUCERS = (
    "pca",
    "truncated_svd",
    "ica",
    "random_projection",
    "isomap",
    "kernel_pca",
    "laplacian_eigenmaps",
    "mds",
    "tsne",
    "umap",
    "lsa",
    "doc2vec",
    "minilm",
)
REDUCERS = {entry.key: entry for entry in _ALL}
UNREDUCED = Reducer(
    key="unreduced",
    label="Unreduced data",
    summary="The data itself.",
    build=lambda dim, seed: FunctionTransformer(),
    growth=growth.projection,
    time_factor=0,
    needs_distinct_rows=False,
)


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


CHANCE = Reducer(
    key="chance",
    label="Chance",
    summary="Points drawn at random.",
    build=_RandomPoints,
    growth=growth.projection,
    time_factor=0,
    nested=True,
    needs_distinct_rows=False,
)
