"""Reducers of the document-term matrix."""

from itertools import product
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from dr_core.arrays import Matrix
from dr_core.choices import Parameter
from dr_core.reducers.estimators import Estimator, Step
from dr_core.reducers.linear import UncentredSVD, randomised_svd_seconds, svd_bytes
from dr_core.reducers.reducer import Reducer, Settings, rank_limit
from dr_core.reducers.search_spaces import iteration_limits
from dr_core.reducers.shape import Shape
from dr_core.reducers.text_steps import Tfidf, WordCounter, count_steps


class PrivateWordMerger(Step):
    """Replaces the words that only one fitted document uses by one column for that document.

    The column measures a row along that document's own mixture of those words. Every inner product with a fitted
    row stays the same, and so does LSA, on about half the columns.
    """

    is_cheap = True

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.is_private_ = X.getnnz(axis=0) == 1
        private = X[:, self.is_private_]
        lengths = np.sqrt(np.asarray(private.power(2).sum(axis=1)).ravel())
        self.directions_ = (sparse.diags(1 / np.where(lengths > 0, lengths, 1)) @ private).T.tocsr()
        return self

    def transform(self, X: Matrix) -> Matrix:
        merged = X[:, self.is_private_] @ self.directions_
        # Single precision halves the time, and its error is far below the randomised solver's own.
        return sparse.hstack([X[:, ~self.is_private_], merged], format="csr").astype(np.float32).sorted_indices()


def _lsa_steps(settings: Settings) -> list[Step]:
    weighting = settings["weighting"]
    weights = [] if weighting == "counts" else [Tfidf(logarithmic=weighting == "log_tfidf")]
    return [WordCounter(settings["stop_words"] == "english"), *weights, PrivateWordMerger()]


def _lsa_search_space(shape: Shape, settings: Settings) -> list[Settings]:
    pairs = product(("log_tfidf", "tfidf", "counts"), ("english", "none")) if shape.is_text else ()
    return [{"weighting": weighting, "stop_words": stop_words} for weighting, stop_words in pairs]


def _lsa(n_components: int, seed: int, **text_settings: object) -> Estimator:
    return UncentredSVD(n_components, seed)


def _topic_model(n_components: int, seed: int, max_iter: int) -> Estimator:
    return LatentDirichletAllocation(n_components, max_iter=max_iter, random_state=seed)


def _topic_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    one_pass = 4e-4 * shape.n_rows + 3e-8 * (shape.n_values + shape.n_features) * n_components
    return 0.05 + (settings["max_iter"] + 2) * one_pass


def _topic_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    return 16.0 * shape.n_values + n_components * (48.0 * shape.n_features + 24.0 * shape.n_rows)


BAG_OF_WORDS = (
    Reducer(
        key="lsa",
        label="LSA",
        summary="Truncated SVD of the document-term matrix.",
        citation="Deerwester et al. 1990",
        build=_lsa,
        text_steps=_lsa_steps,
        seconds=randomised_svd_seconds,
        peak_bytes=svd_bytes,
        parameters=(
            Parameter(
                "weighting",
                "log_tfidf",
                "TF-IDF of logarithmic counts, which damps repeated words, TF-IDF, or raw counts, as in the lecture.",
                options=("counts", "tfidf", "log_tfidf"),
                first_default="counts",
            ),
            Parameter(
                "stop_words",
                "english",
                "Leave out common English words, such as ‘the’ and ‘of’, or keep all words, as in the lecture.",
                options=("english", "none"),
                first_default="none",
            ),
        ),
        table_settings={"weighting": "counts", "stop_words": "none"},
        search_space=_lsa_search_space,
        nested=True,
        approximate=True,
        max_dim=rank_limit,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
    Reducer(
        key="topic_lda",
        label="Latent Dirichlet allocation",
        summary="Writes each document as a mixture of topics.",
        citation="Blei, Ng and Jordan 2003",
        build=_topic_model,
        text_steps=count_steps,
        seconds=_topic_seconds,
        peak_bytes=_topic_bytes,
        parameters=(Parameter("max_iter", 10, "Passes over the corpus.", high=1000),),
        search_space=iteration_limits(30, 60, 10),
        needs_text=True,
    ),
)
