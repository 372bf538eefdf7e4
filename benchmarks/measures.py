"""The sweep against scikit-learn and ZADU at d = 2..32, in processor time with everyone on one thread."""

import argparse
import os
from collections.abc import Callable
from functools import partial

os.environ["NUMBA_NUM_THREADS"] = "1"

import numpy as np
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, trustworthiness
from threadpoolctl import threadpool_limits

import dr_core
from benchmarks.timing import report_speed_up, taking_turns
from dr_core.arrays import Array
from dr_core.engine.planning import make_plan
from dr_core.engine.sweep import sweep
from dr_core.request import Request

Work = Callable[[], Array]

DIMS, K = tuple(range(2, 33)), 12
# The jitter removes ties, which the libraries break in different ways.
X = dr_core.load_dataset("digits").X + np.random.default_rng(0).normal(0, 1e-3, (1797, 64))
TABLE = make_classification(1800, 60, n_informative=20, n_classes=5, random_state=0)[0]
EMBEDDING = PCA(DIMS[-1], svd_solver="full").fit_transform(X)
TWO = ("trustworthiness", "continuity")
SIX = (*TWO, "mrre_false", "mrre_missing", "lcmc", "stress_scale_optimal", "spearman_rho")


def ours(measures: tuple[str, ...]) -> Array:
    """Includes the PCA fit, which the peers are spared."""
    return sweep(make_plan(dr_core.Dataset(X), Request(("pca",), measures, DIMS, confirm=False))).values[:, 0].T


def with_scikit_learn() -> Array:
    prefixes = [EMBEDDING[:, :dim] for dim in DIMS]
    return np.array([[trustworthiness(X, Y, n_neighbors=K), trustworthiness(Y, X, n_neighbors=K)] for Y in prefixes])


def with_zadu(all_six: bool, dims: tuple[int, ...] = DIMS) -> Array:
    """One ZADU object for the whole sweep, so it too prepares the original space once."""
    from zadu import ZADU

    local = [{"id": name, "params": {"k": K}} for name in ("tnc", "mrre", "lcmc")]
    peer = ZADU([*local, {"id": "sn_stress"}, {"id": "srho"}] if all_six else local[:1], X)
    found = [peer.measure(np.ascontiguousarray(EMBEDDING[:, :dim])) for dim in dims]
    raw = np.array([[value for part in each for value in part.values()] for each in found])
    return raw * [1, 1, 1, 1, 1, -1, 0.5] + [0, 0, 0, 0, K / (len(X) - 1), 1, 0.5] if all_six else raw


def plain_loop(table: Array) -> Array:
    def score(model: PCA | Isomap) -> float:
        return float(trustworthiness(table, model.fit_transform(table), n_neighbors=K))

    return np.array(
        [[score(PCA(dim, svd_solver="full")), score(Isomap(n_neighbors=10, n_components=dim))] for dim in DIMS]
    )


def end_to_end(table: Array) -> Array:
    result = dr_core.compare(
        table, "pca", "isomap:n_neighbors=10", "trustworthiness", DIMS, jobs=1, confirm=False, cache=False
    )
    return result.scores.to_numpy()


def contest(title: str, work: Work, peers: dict[str, Work], target: float, n_runs: int) -> None:
    (own, *others), values = taking_turns([work, *peers.values()], n_runs)
    for theirs in values[1:]:
        np.testing.assert_allclose(values[0], theirs, rtol=0, atol=1e-8)
    report_speed_up(title, own, dict(zip(peers, others, strict=True)), target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--end-to-end", action="store_true", help="only PCA against Isomap, which needs no ZADU")
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is taken over")
    options = parser.parse_args()
    if not options.end_to_end:
        with_zadu(True, (2,))  # its first call compiles
        peers: dict[str, Work] = {"scikit-learn": with_scikit_learn, "ZADU": partial(with_zadu, False)}
        contest("Trustworthiness and continuity", partial(ours, TWO), peers, 10, options.runs)
        peers = {"ZADU": partial(with_zadu, True)}
        contest("With MRRE, LCMC, stress and Spearman", partial(ours, SIX), peers, 5, options.runs)
    # This does the imports, which the loop has done too.
    dr_core.compare("iris", "pca", "truncate", dims=[2], confirm=False, cache=False)
    for name, table in (("digits", X), ("a table of 1,800 × 60", TABLE)):
        peers = {"scikit-learn loop": partial(plain_loop, table)}
        contest(f"PCA against Isomap on {name}", partial(end_to_end, table), peers, 25, options.runs)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
