"""Recall of 1,000 queries among 100,000 vectors at eight dimensions, against a loop of scikit-learn.

Both sides compare PCA with keeping the first columns, on one thread. Times are medians of three runs. Linux only.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import dr_core
from benchmarks.timing import peak_megabytes, report_speed_up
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
        index = NearestNeighbors(n_neighbors=K, algorithm="brute", metric=metric).fit(rows)
        return index.kneighbors(asked, return_distance=False)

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


def cpu_timed(work: Callable[[], Array]) -> tuple[float, Array]:
    """On one thread, processor time is what the clock would show on an idle machine."""
    seconds = []
    for _ in range(N_RUNS):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--metric", choices=("euclidean", "cosine"), default="euclidean")
    arguments = parser.parse_args()
    rows = vectors(arguments.rows + N_QUERIES)
    job = rows[N_QUERIES:], rows[:N_QUERIES], arguments.metric
    seconds, values = cpu_timed(partial(ours, *job))
    print(f"Peak of the whole process, before the peer runs: {peak_megabytes():.0f} MB (target 1,500)", flush=True)
    peer_seconds, expected = cpu_timed(partial(plain_loop, *job))
    # The peer works in single precision, which can swap a few neighbours at the tenth place.
    print(f"Largest gap in recall: {np.abs(values - expected).max():.4f}")
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-3)
    report_speed_up(f"Recall, {arguments.metric}", seconds, {"scikit-learn loop": peer_seconds}, 2)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
