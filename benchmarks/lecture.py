"""The lecture's experiment on 20 Newsgroups: dr-core against a plain loop, each free to use every core.

The loop runs at every ninth dimension, both ends included, and its times are scaled to all 46.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from sklearn.decomposition import TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

import dr_core
from benchmarks.timing import report_speed_up, timed
from dr_core.arrays import Array
from dr_core.engine.planning import make_plan
from dr_core.engine.running import Backend
from dr_core.engine.sweep import sweep
from dr_core.examples.recordings import LECTURE_REDUCERS
from dr_core.request import Request

DIMS = tuple(range(50, 501, 10))
TOLERANCE = 0.03


def plain_lsa(texts: Sequence[str], dim: int) -> Array:
    return TruncatedSVD(dim).fit_transform(CountVectorizer().fit_transform(texts))


def plain_doc2vec(texts: Sequence[str], dim: int) -> Array:
    corpus = [TaggedDocument(text.split(), [str(row)]) for row, text in enumerate(texts)]
    model = Doc2Vec(corpus, vector_size=dim, window=5, min_count=5, epochs=3)
    return np.array([model.infer_vector(text.split()) for text in texts])


def plain_loop(data: dr_core.Dataset, reduce: Callable[..., Array], dims: Sequence[int]) -> tuple[float, list[float]]:
    """Seconds, scaled to the whole grid, and the training accuracies."""
    embeddings = (reduce(data.X, dim) for dim in dims)
    seconds, scores = timed(
        lambda: [LogisticRegression().fit(Y, data.labels).score(Y, data.labels) for Y in embeddings]
    )
    return seconds * len(DIMS) / len(dims), scores


def ours(data: dr_core.Dataset, *reducers: str) -> tuple[float, Array]:
    """From the raw texts, with nothing prepared or stored."""
    request = Request(reducers, ("logistic_train",), DIMS, confirm=False)
    return timed(
        lambda: sweep(make_plan(dr_core.Dataset(data.X, data.labels), request), Backend(cache=False)).values[0]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, choices=(1, 3, 5, 9, 15), default=9, help="1 runs the whole loop")
    parser.add_argument("--lsa", action="store_true", help="only the LSA half")
    options = parser.parse_args()
    every = options.every
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = dr_core.load_dataset("20newsgroups")
    lsa_seconds, lsa_scores = plain_loop(data, plain_lsa, DIMS[::every])
    report_speed_up("The LSA half", ours(data, LECTURE_REDUCERS[0])[0], {"plain loop": lsa_seconds}, 10)
    if options.lsa:
        return
    doc2vec_seconds, doc2vec_scores = plain_loop(data, plain_doc2vec, DIMS[::every])
    seconds, scores = ours(data, *LECTURE_REDUCERS)
    report_speed_up("The whole experiment", seconds, {"plain loop": lsa_seconds + doc2vec_seconds}, 2.5)
    gaps = np.abs(scores[:, ::every] - [lsa_scores, doc2vec_scores]).max(axis=1)
    print(f"Largest gap in accuracy: LSA {gaps[0]:.3f}, Doc2Vec {gaps[1]:.3f} (target: at most {TOLERANCE})")


if __name__ == "__main__":
    main()
