"""What the verdict costs, in processor time on one thread. Each run starts with an empty store."""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_wine
from threadpoolctl import threadpool_limits

import dr_core
from benchmarks.timing import taking_turns
from dr_core.arrays import Array
from dr_core.engine.plan import NO_HALF, SplitKey, Task
from dr_core.engine.planning import make_plan
from dr_core.engine.splits import make_split
from dr_core.engine.store import kept_fits
from dr_core.engine.tasks import half_tasks
from dr_core.examples.recordings import LECTURE_REDUCERS

K = 12
CLOSE_CALL = "random_projection", "nested_random_projection"  # two Gaussian projections, so neither is better


def default_run(data: dr_core.Dataset | str, *choices: Any, **options: Any) -> dr_core.Comparison:
    kept_fits().clear()
    with tempfile.TemporaryDirectory() as os.environ["DR_CORE_CACHE"]:
        # A new data set has nothing prepared.
        fresh = data if isinstance(data, str) else dr_core.Dataset(data.X, data.labels)
        return dr_core.compare(fresh, *choices, jobs=1, **options)


def report(title: str, seconds: list[float], baseline: str, result: dr_core.Comparison, target: float) -> None:
    assert result.confirmation
    print(
        f"{title} ({result.confirmation.outcome} after {result.curves.n_splits} splits): {seconds[0]:.2f} s; "
        f"{baseline} {seconds[1]:.2f} s; {seconds[0] / seconds[1]:.2f}× (target: at most {target:g}×)",
        flush=True,
    )


def clear_win(title: str, data: dr_core.Dataset, reducers: tuple[str, str], target: float, n_runs: int) -> None:
    run = partial(default_run, data, *reducers)
    seconds, (result, _) = taking_turns([run, partial(run, confirm=False)], n_runs)
    report(title, seconds, "the curves alone", result, target)


def by_distance(points: Array) -> Array:
    """Each row's squared distances to the others, less its own squared length."""
    squares = (points**2).sum(axis=1) - 2 * points @ points.T
    np.fill_diagonal(squares, np.inf)
    return squares


def bare_loop(X: Array, work: list[tuple[Array, list[Task]]]) -> Array:
    """The trustworthiness of both projections. It is given each half's rows and seeds, and checks nothing."""
    scores = []
    for rows, tasks in work:
        n, part = len(rows), X[rows]
        part = (part - part.mean(axis=0)) / part.std(axis=0)
        ranks = by_distance(part).argsort(axis=1).argsort(axis=1) + 1
        for task in tasks:
            rng = np.random.default_rng(task.seed) if task.reducer_index else np.random.RandomState(task.seed)
            embedding = part @ rng.normal(size=(task.n_components, X.shape[1])).T
            for dim in task.dims:
                nearest = by_distance(embedding[:, :dim]).argpartition(K, axis=1)[:, :K]
                penalty = np.maximum(np.take_along_axis(ranks, nearest, axis=1) - K, 0).sum()
                scores.append(1 - 2 * penalty / (n * K * (2 * n - 3 * K - 1)))
    return np.array(scores)


def close_call(n_runs: int) -> None:
    result = default_run("wine", *CLOSE_CALL)
    plan = make_plan(dr_core.load_dataset("wine"), result.curves.request)
    splits = map(SplitKey, [NO_HALF, *range(2 * result.curves.n_splits)])
    work = [(make_split(plan, split).fitted, half_tasks(plan.for_split(split), [split.half])) for split in splits]
    sides: list[Callable[[], Any]] = [
        partial(default_run, "wine", *CLOSE_CALL),
        partial(bare_loop, load_wine().data, work),
    ]
    seconds, (_, scores) = taking_turns(sides, n_runs)
    by_half = np.asarray(result.curves.halves).swapaxes(1, 2)
    np.testing.assert_allclose(scores, np.r_[result.curves.values.ravel(), by_half.ravel()], rtol=0, atol=1e-9)
    report("Two Gaussian projections on wine", seconds, "a bare loop", result, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="how many runs each median is taken over")
    parser.add_argument("--tables", action="store_true", help="leave out the newsgroup posts")
    options = parser.parse_args()
    close_call(options.runs)
    digits = dr_core.load_dataset("digits")
    clear_win("PCA against a random projection on digits", digits, ("random_projection", "pca"), 2.5, options.runs)
    if not options.tables:
        default_run(dr_core.load_dataset("scipy_docs", rows=100), *LECTURE_REDUCERS, dims=[2], confirm=False)  # imports
        posts = dr_core.load_dataset("20newsgroups", rows=1500)
        clear_win("LSA against the lecture's Doc2Vec on 1,500 posts", posts, LECTURE_REDUCERS, 3.5, options.runs)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
