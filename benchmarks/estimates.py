"""The estimates of memory and time against real runs, for each growth class at ordinary and extreme settings.

Each case runs in a forked child on one thread. Linux only. Words given as arguments pick the cases that contain one.
"""

import argparse
import ctypes
import multiprocessing
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dr_core import Dataset, compare, load_dataset
from dr_core.dashboard.server.limits import can_admit, is_light
from dr_core.engine.cost import peak_bytes, plan_seconds
from dr_core.engine.plan import Plan
from dr_core.engine.planning import plan_for
from dr_core.engine.sweep import sweep
from dr_core.engine.tasks import all_tasks

LIMIT_MB, MOST_RATIO = 690, 3
# Below these, the allocator and the clock say more than the run does. A smaller actual figure counts as this much.
FLOOR_MB, FLOOR_SECONDS = 15, 0.2
SMALL_MB = 100  # an ordinary run that needs less than this must be admitted
_CHEAP = "nested_random_projection"


@dataclass(frozen=True)
class Case:
    data: str  # built in, or rows x features x classes of random data
    reducer: str = _CHEAP
    measure: str = ""  # without one, a few rows are scored, so that the reducer sets the cost
    dims: str = "2"
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        options = (f"{name}={value}" for name, value in self.options.items())
        return " ".join([self.data, self.reducer, self.measure, f"d={self.dims}", *options]).replace(f"{_CHEAP}  ", "")

    def plan(self) -> Plan:
        options: dict[str, Any] = {"confirm": False} | ({} if self.measure else {"score_rows": 100}) | self.options
        return plan_for(_data(self.data), [self.reducer, _CHEAP], self.measure or "q_nx", self.dims, **options)


# Fewer iterations take the same memory, and keep the run short. The optional reducers' class is left out.
ORDINARY = [
    *(Case("30000x50x5", key, dims="4") for key in ("random_projection", "pca", "truncated_svd", "lda")),
    *(Case("digits", key) for key in ("nmf", "isomap", "kernel_pca", "laplacian_eigenmaps", "lle", "ltsa")),
    *(Case("digits", key) for key in ("mds:max_iter=10", "tsne:max_iter=251")),
    *(Case("scipy_docs", key, dims="20") for key in ("lsa", "kernel_pca", "topic_lda:max_iter=2", "doc2vec:epochs=5")),
    Case("1000x1000x5", "feature_agglomeration", dims="10"),
    *(Case("digits", "pca", key) for key in ("q_nx", "trustworthiness", "auc_r_nx", "procrustes", "mean")),
    *(Case("digits", "pca", key) for key in ("pearson_r", "spearman_rho", "stress_nonmetric", "sammon_raw")),
    *(Case("digits", "pca", key) for key in ("relative_error_scale_optimal", "residual_variance_geodesic")),
    *(Case("30000x50x5", "pca", key, "5,20") for key in ("recall", "logistic_cv", "trustworthiness")),
    Case("digits", "kernel_pca", "knn_error", "2,10", {"holdout": 0.25, "tune": 3}),
    Case("scipy_docs", "lsa", "mean", "20", {"holdout": 0.25, "baselines": True}),
]
EXTREME = [
    Case("digits", "isomap:n_neighbors=200"),
    Case("digits", "laplacian_eigenmaps:n_neighbors=200"),
    Case("2000x50x1", "lle"),
    Case("breast_cancer", "modified_lle:n_neighbors=60"),
    Case("breast_cancer", "hessian_lle:n_neighbors=120", dims="10"),
    Case("1500x50x5", "isomap", options={"holdout": 0.5}),
    Case("200x8000x5", "lda", dims="4"),
    Case("200x8000x5", "pca", "procrustes", "100"),
    Case("30000x50x5", "ica:max_iter=20", dims="40"),
    Case("scipy_docs", "lsa", dims="500"),
    Case("scipy_docs", "doc2vec:min_count=1,epochs=1", dims="600"),
    *(Case("digits", "pca", f"{key}:k=890") for key in ("trust_continuity", "knn_error")),
    *(Case("digits", "pca", f"{key}:k=200") for key in ("recall", "topo_function_score", "procrustes")),
    Case("digits", "pca", "nieqa_global"),
    Case("100000x3x5", "pca", "recall"),
    Case("4000x5x2000", "pca", "distance_consistency"),
    Case("2000x5x1000", "pca", "label_trustworthiness"),
    Case("20000x5x100", "pca", "logistic_train"),
]


@cache
def _data(name: str) -> Dataset:
    if not name[0].isdigit():
        return load_dataset(name)
    n_rows, n_features, n_classes = map(int, name.split("x"))
    rng, labels = np.random.default_rng(0), np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[labels]
    return Dataset(X, labels if n_classes > 1 else None)


def _status_megabytes() -> dict[str, float]:
    lines = (line.split() for line in Path("/proc/self/status").read_text().splitlines() if line.endswith("kB"))
    return {name.rstrip(":"): int(size) * 1024 / 1e6 for name, size, _ in lines}


def _run(case: Case) -> tuple[float, float]:
    """Megabytes and processor seconds. A fork maps the libraries' code again as it runs, and that is left out."""
    plan, before, start = case.plan(), _status_megabytes(), time.process_time()
    sweep(plan)
    seconds, after = time.process_time() - start, _status_megabytes()
    return after["VmHWM"] - before["VmRSS"] - (after["RssFile"] - before["RssFile"]), seconds


def _measure(case: Case, repeats: int) -> tuple[float, float]:
    runs = []
    for _ in range(repeats):
        ctypes.CDLL(None).malloc_trim(0)  # or the child would reuse freed memory unseen
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            runs.append(child.submit(_run, case).result())
    megabytes, seconds = map(statistics.median, zip(*runs, strict=True))
    return megabytes, seconds


def _check(case: Case, is_ordinary: bool, repeats: int) -> tuple[list[str], tuple[float, float]]:
    """Prints the case's row. Returns its faults, and estimate over actual for memory and time."""
    plan = case.plan()
    expected_mb, expected_seconds = peak_bytes(plan) / 1e6, plan_seconds(plan)
    is_admitted = can_admit(plan)
    megabytes, seconds = _measure(case, repeats)
    memory_ratio = max(expected_mb, FLOOR_MB) / max(megabytes, FLOOR_MB)
    time_ratio = max(expected_seconds, FLOOR_SECONDS) / max(seconds, FLOOR_SECONDS)
    checks = {
        "over the limit": is_admitted and _status_megabytes()["VmRSS"] + megabytes > LIMIT_MB,
        "memory underestimated": megabytes > expected_mb,
        "ordinary run refused": is_ordinary and not is_admitted and megabytes < SMALL_MB,
        "heavy work taken for light": is_light(plan, all_tasks(plan)) and time_ratio < 1 / MOST_RATIO,
    }
    faults = [fault for fault, is_found in checks.items() if is_found]
    memory = f"{expected_mb:5.0f} / {megabytes:4.0f} MB = {memory_ratio:4.1f}"
    times = f"{expected_seconds:6.2f} / {seconds:5.2f} s = {time_ratio:4.1f}"
    print(f"{case!s:84}", memory, times, "" if is_admitted else "(refused)", *faults, flush=True)
    return faults, (memory_ratio, time_ratio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=1, help="take the median of this many runs")
    arguments = parser.parse_args()
    os.environ["DR_CORE_MEMORY_MB"] = str(LIMIT_MB)
    threadpool_limits(1)
    compare(
        _data("scipy_docs").X[:60], "lsa", "doc2vec", dims=[2], jobs=1, confirm=False, cache=False
    )  # loads the libraries
    n_faults = 0
    for title, cases in (("Ordinary", ORDINARY), ("Extreme", EXTREME)):
        print(f"{title} settings: estimate / actual")
        chosen = [case for case in cases if any(word in str(case) for word in arguments.words or [""])]
        results = [_check(case, cases is ORDINARY, arguments.repeats) for case in chosen]
        n_faults += sum(len(faults) for faults, _ in results)
        ratios = [ratio for _, ratio in results]
        for name, values in zip(("Memory", "Time"), zip(*ratios, strict=True), strict=False):
            print(f"{name}: {min(values):.2f}× to {max(values):.2f}×, median {statistics.median(values):.2f}×")
    sys.exit(f"{n_faults} checks failed." if n_faults else 0)


if __name__ == "__main__":
    main()
