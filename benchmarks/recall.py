"""Recall of 1,000 queries among 100,000 vectors at eight dimensions, against a loop on FAISS's flat index.

Both sides compare PCA with keeping the first columns, on one thread. The loop takes its PCA from scikit-learn.
Times are medians of three runs. Linux only.
"""

import argparse
from functools import partial

import faiss
import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import dr_core
from benchmarks.timing import peak_megabytes, report_speed_up, taking_turns
from dr_core.arrays import Array

N_QUERIES, N_FEATURES, K = 1000, 384, 10
N_RUNS = 3
DIMS = (8, 16, 32, 64, 96, 128, 192, 256)


def vectors(n_rows: int) -> Array:
    """Like sentence vectors: in single precision, of length 1, and with a falling spectrum in no special basis."""
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(N_FEATURES, N_FEATURES)))[0]
    mixing = (rotation / np.sqrt(np.arange(1, N_FEATURES + 1))[:, None]).astype(np.float32)
    rows = rng.standard_normal((n_rows, N_FEATURES), np.float32) @ mixing
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def ours(base: Array, queries: Array, metric: str) -> Array:
    result = dr_core.compare(
        base, "pca", "truncate", "recall", DIMS, holdout=queries, metric=metric, jobs=1, confirm=False, cache=False
    )
    return result.scores.to_numpy()


def plain_loop(base: Array, queries: Array, metric: str) -> Array:
    def nearest(rows: Array, asked: Array) -> Array:
        if metric == "cosine":
            rows, asked = normalize(rows), normalize(asked)
        index = (faiss.IndexFlatIP if metric == "cosine" else faiss.IndexFlatL2)(rows.shape[1])
        index.add(rows)
        return index.search(asked, K)[1]

    truth = nearest(base, queries)

    def recall(rows: Array, asked: Array) -> float:
        return float((nearest(rows, asked)[:, :, None] == truth[:, None, :]).sum() / truth.size)

    scores = []
    for dim in DIMS:
        pca = PCA(dim)
        scores.append(
            [recall(pca.fit_transform(base), pca.transform(queries)), recall(base[:, :dim], queries[:, :dim])]
        )
    return np.array(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--metric", choices=("euclidean", "cosine"), default="euclidean")
    arguments = parser.parse_args()
    rows = vectors(arguments.rows + N_QUERIES)
    job = rows[N_QUERIES:], rows[:N_QUERIES], arguments.metric
    ours(*job)
    print(f"Peak of the whole process, before the peer runs: {peak_megabytes():.0f} MB (target 1,500)", flush=True)
    (seconds, peer_seconds), (values, expected) = taking_turns([partial(ours, *job), partial(plain_loop, *job)], N_RUNS)
    # The peer works in single precision, which can swap a few neighbours at the tenth place.
    print(f"Largest gap in recall: {np.abs(values - expected).max():.4f}")
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-3)
    report_speed_up(f"Recall, {arguments.metric}", seconds, {"FAISS loop": peer_seconds}, 2.5)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
