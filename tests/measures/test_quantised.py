"""Recall with fewer bits for each value."""

import subprocess
import sys
import tracemalloc
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from dr_core import Recommendation
from dr_core.engine.cost import peak_bytes
from dr_core.engine.planning import plan_for
from dr_core.measures.search import quantised
from tests.support import compare_curves

BITS = (32, 16, 8, 4, 1)
MEASURES = [f"recall:bits={bits}" for bits in BITS]
RNG = np.random.default_rng(0)
BASE, QUERIES = np.split((RNG.normal(size=(2000, 48)) + 0.3) * 0.96 ** np.arange(48), [1400])
# FAISS brings its own BLAS and OpenMP, so it runs in a process of its own.
SEARCH = """
import sys, faiss, numpy as np
faiss.omp_set_num_threads(1)
base, queries = (np.load(name).astype("float32") for name in ("base.npy", "queries.npy"))
found = []
for factory in sys.argv[1:]:
    index = faiss.index_factory(base.shape[1], factory)
    index.train(base)
    index.add(base)
    found.append(index.search(queries, 10)[1])
np.save("found.npy", found)
"""


@pytest.mark.skipif(not find_spec("faiss"), reason="needs faiss-cpu, from the test extra")
def test_recall_is_that_of_the_faiss_index(tmp_path):
    factories, ours = [], []
    for reducer, dim in ((None, 48), ("pca", 24)):
        result = compare_curves(BASE, reducer or "truncate", "pca", MEASURES, [dim], holdout=QUERIES, metric="cosine")
        ours += list(result.curves.values[:, 0, 0])
        for bits in BITS:
            choice = SimpleNamespace(reducer=reducer, dim=dim, bits=bits, data=result.curves.data)
            factories.append(Recommendation.faiss_factory.fget(choice))
    np.save(tmp_path / "base.npy", BASE)
    np.save(tmp_path / "queries.npy", QUERIES)
    subprocess.run([sys.executable, "-c", SEARCH, *factories], cwd=tmp_path, check=True)
    true = NearestNeighbors(n_neighbors=10, metric="cosine").fit(BASE).kneighbors(QUERIES)[1]
    theirs = (np.load(tmp_path / "found.npy")[..., None] == true[:, None]).any(axis=3).mean(axis=(1, 2))
    assert len(set(factories)) == 10
    np.testing.assert_allclose(ours, theirs, atol=0.01)


@pytest.mark.parametrize("bits", BITS[1:])
def test_the_queries_have_no_say_in_the_ranges(bits):
    stored, asked = quantised(BASE, QUERIES, "euclidean", bits)
    again, with_outlier = quantised(BASE, np.vstack([QUERIES, QUERIES + 1000]), "euclidean", bits)
    np.testing.assert_array_equal(stored, again)
    np.testing.assert_array_equal(asked, with_outlier[: len(asked)])
    assert len(np.unique(stored[:, 0])) <= 2**bits


def test_a_default_recall_keeps_its_label_and_saved_form():
    result = compare_curves(BASE[:60], "pca", "truncate", "recall", [2])
    assert "bits" not in f"{result.summary(details=True)} {result.to_dict()}"
    assert "bits = 4" in compare_curves(BASE[:60], "pca", "truncate", "recall:bits=4", [2]).methods()


def test_a_search_that_all_dimensions_share_serves_no_quantised_score():
    X = RNG.normal(size=(10_000, 5)) * [5, 4, 3, 2, 1]

    def scores(dims):
        return compare_curves(X, "truncate", "pca", ["recall", "recall:bits=4"], dims, score_rows=50).curves.values

    together = scores([3, 5])
    np.testing.assert_allclose(together, np.concatenate([scores([3]), scores([5])], axis=2))
    assert (together[1, :, 1] < together[0, :, 1] - 0.1).all()


@pytest.mark.parametrize("bits", BITS[1:])
def test_the_memory_estimate_covers_the_quantised_copy(bits):
    X = RNG.normal(size=(5000, 40))
    tracemalloc.start()
    quantised(X, X[:50], "cosine", bits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    plans = (plan_for(X, ["truncate"], f"recall:bits={each}", [40], confirm=False) for each in (bits, 32))
    with_copy, without = map(peak_bytes, plans)
    assert with_copy - without > peak
