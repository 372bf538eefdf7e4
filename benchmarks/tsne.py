"""t-SNE on digits against scikit-learn's exact method, on 20,000 rows against openTSNE, and its peak memory."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import openTSNE
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE, trustworthiness
from threadpoolctl import threadpool_limits

import dr_core
from benchmarks.timing import peak_megabytes, report_speed_up, taking_turns

DIM = 8
N_ROWS = 5000
LARGEST_GAP = 0.002


def compare_speed(n_runs: int) -> None:
    X = dr_core.load_dataset("digits").X
    models = dr_core.make_reducer("tsne", DIM), TSNE(DIM, method="exact", random_state=0)
    with threadpool_limits(1):
        (own, peer), embeddings = taking_turns([partial(model.fit_transform, X) for model in models], n_runs)
    report_speed_up(f"Digits at d = {DIM}", own, {"scikit-learn": peer}, target=8)
    ours, theirs = (trustworthiness(X, embedding) for embedding in embeddings)
    print(f"Trustworthiness: dr-core {ours:.4f}; scikit-learn {theirs:.4f} (target: within {LARGEST_GAP})", flush=True)
    if abs(ours - theirs) > LARGEST_GAP:
        raise SystemExit("The two embeddings differ too much in trustworthiness.")


def compare_on_large_data(n_runs: int) -> None:
    X = make_blobs(20_000, 50, centers=20, cluster_std=4, random_state=0)[0]
    fits = {"dr-core": dr_core.make_reducer("tsne", 2).fit_transform, "openTSNE": openTSNE.TSNE(random_state=0).fit}
    with threadpool_limits(1):
        (ours, theirs), embeddings = taking_turns([partial(fit, X) for fit in fits.values()], n_runs)
    for name, embedding in zip(fits, embeddings, strict=True):
        print(f"{name}: recall {dr_core.score(X, np.array(embedding), 'recall').value:.3f}")
    print(f"20,000 × 50: {ours:.0f} s, which is {ours / theirs:.2f}× openTSNE's (target: at most 1.15×)", flush=True)


def peak_of_comparison(dim: int) -> float:
    """The fit takes the fewest steps allowed, because later steps need no more memory."""
    digits, rng = dr_core.load_dataset("digits").X, np.random.default_rng(0)
    X = rng.choice(digits, N_ROWS) + rng.normal(size=(N_ROWS, digits.shape[1]))
    result = dr_core.compare(X, "pca", "tsne:max_iter=251", dims=[dim], jobs=1, confirm=False, cache=False)
    if result.scores.isna().any(axis=None):
        raise SystemExit(f"The comparison failed: {result.notes}")
    return peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each side")
    parser.add_argument("--peak-dims", type=int, nargs="*", default=[2, 8, 64], help="where memory is measured")
    parser.add_argument("--large", action="store_true", help="only 20,000 rows, against openTSNE")
    arguments = parser.parse_args()
    if arguments.large:
        compare_on_large_data(arguments.runs)
        return
    compare_speed(arguments.runs)
    for dim in arguments.peak_dims:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            peak = fresh_process.submit(peak_of_comparison, dim).result()
        print(f"{N_ROWS:,} rows at d = {dim}: the whole process peaks at {peak:.0f} MB (target 400)", flush=True)


if __name__ == "__main__":
    main()
