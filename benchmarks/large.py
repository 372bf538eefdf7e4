"""PCA against a random projection on large tables of 50 columns, in processor time on one thread. Linux only.

Every run has a new process, so that its peak of memory is its own.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import psutil
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import dr_core
from benchmarks.timing import megabytes_in_use, peak_megabytes
from dr_core.arrays import Array

N_ROWS, N_QUERIES, K = 100_000, 2000, 12
DIMS = range(2, 21, 2)  # the default
Side = tuple[int, Callable[[Array], object]]


def compare(X: Array, **options: Any) -> None:
    dr_core.compare(X, "random_projection", "pca", jobs=1, cache=False, **options)


def brute_force(X: Array) -> None:
    NearestNeighbors(n_neighbors=K + 1, algorithm="brute").fit(X).kneighbors(X[:N_QUERIES])


def run_once(n_rows: int, work: Callable[[Array], object]) -> tuple[float, float, float]:
    """Seconds, the peak of the whole process, and how far that lies above the libraries alone."""
    rng = np.random.default_rng(0)
    compare(rng.normal(size=(100, 3)))  # the imports
    libraries = megabytes_in_use(psutil.Process())
    X = rng.normal(size=(n_rows, 50)) * np.geomspace(1, 0.05, 50)
    with threadpool_limits(1):
        start = time.process_time()
        work(X)
    return time.process_time() - start, peak_megabytes(), peak_megabytes() - libraries


def medians(sides: list[Side], n_runs: int) -> Array:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return np.median([[pool.submit(run_once, *side).result() for side in sides] for _ in range(n_runs)], axis=0)


def per_dimension(n_runs: int) -> None:
    ranges = DIMS, DIMS[:1]
    curves = [(N_ROWS, partial(compare, dims=dims, confirm=False)) for dims in ranges]
    (peer, _, _), *ours = medians([(N_ROWS, brute_force), *curves], n_runs)
    print(f"scikit-learn's search for {N_QUERIES:,} queries among {N_ROWS:,} rows: {peer:.2f} s")
    for dims, (seconds, peak, _) in zip(ranges, ours, strict=True):
        each = seconds / (2 * len(dims))
        print(f"d = {list(dims)}: {each:.2f} s a score, {each / peer:.2f}× (target 2×); {peak:.0f} MB (target 1,000)")


def ten_times_the_rows(n_runs: int) -> None:
    for n_rows in (N_ROWS // 5, N_ROWS):
        small, large = medians([(n_rows // 10, compare), (n_rows, compare)], n_runs)
        print(f"The default run on {n_rows // 10:,} and {n_rows:,} rows (target: at most 12×)")
        for title, one, ten in zip(("Seconds", "Peak in MB", "MB above the libraries"), small, large, strict=True):
            print(f"  {title}: {one:.1f} and {ten:.1f}, {ten / one:.1f}×")


def every_row(n_runs: int) -> None:
    n_rows = 20_000
    _, peak, _ = medians([(n_rows, partial(compare, dims=[2], score_rows=None, confirm=False))], n_runs)[0]
    print(f"All of {n_rows:,} rows as queries: {peak:.0f} MB; scikit-learn's arrays: {24 * n_rows**2 / 1e6:.0f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (per_dimension, ten_times_the_rows, every_row)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is taken over")
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.runs)


if __name__ == "__main__":
    main()
