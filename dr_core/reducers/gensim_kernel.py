"""Driving gensim's compiled Doc2Vec routines with the same arithmetic and less waiting."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from dr_core.arrays import Array
from dr_core.choices import derive_seed

GENSIM_TOKEN_LIMIT = 10_000
# OpenBLAS takes 32 floats at a time and the remainder one by one.
_BLOCK = 32
_CACHE_LINE_BYTES = 64


class _DrawnAhead:
    """Stands in for ``model.random``, which gensim calls three times a document and epoch.

    Drawing in bulk and handing out slices costs a fraction of as many calls into NumPy.
    """

    def __init__(self, rng: np.random.Generator, batch: int = 2 * GENSIM_TOKEN_LIMIT) -> None:
        self._rng, self._batch = rng, batch
        self._pools: dict[tuple[int, int], list[int]] = {}

    def randint(self, low: int, high: int, size: int | None = None) -> int | list[int]:
        pool = self._pools.get((low, high), [])
        if len(pool) < (size or 1):
            pool = self._pools[low, high] = self._rng.integers(low, high, max(self._batch, size or 1)).tolist()
        if size is None:
            return pool.pop()
        drawn = pool[len(pool) - size :]
        del pool[len(pool) - size :]
        return drawn


def _padded(vectors: Array, width: int) -> Array:
    """A copy that starts on a cache line, with columns of zeros up to this width."""
    from gensim.matutils import zeros_aligned

    padded = zeros_aligned((len(vectors), width), np.float32, align=_CACHE_LINE_BYTES)
    padded[:, : vectors.shape[1]] = vectors
    return padded


def tune(model: Any, rng: np.random.Generator) -> None:
    """Readies an untrained model. A column that is zero in every matrix gets no gradient, so it stays zero."""
    model.random = _DrawnAhead(rng)
    model.layer1_size = -(-model.vector_size // _BLOCK) * _BLOCK
    for owner, name in ((model.wv, "vectors"), (model.dv, "vectors"), (model, "syn1neg")):
        setattr(owner, name, _padded(getattr(owner, name), model.layer1_size))


def infer(model: Any, documents: Sequence[Sequence[Hashable]], rng: np.random.Generator) -> Array:
    """What ``infer_vector`` does, but from seeded start vectors: its own come from ``hash()``."""
    from gensim.models.doc2vec_inner import train_document_dbow, train_document_dm

    width = model.vector_size
    vectors = _padded((rng.random((len(documents), width), dtype=np.float32) - 0.5) / width, model.layer1_size)
    work, context = _padded(np.zeros((2, 0)), model.layer1_size)
    fixed = {
        "work": work,
        "learn_words": False,
        "learn_hidden": False,
        "doctag_vectors": vectors,
        "doctags_lockf": np.ones(1, np.float32),
    }
    if model.dm:
        fixed["neu1"] = context
    train = train_document_dm if model.dm else train_document_dbow
    rates = np.linspace(model.alpha, model.min_alpha, model.epochs).tolist()
    for row, tokens in enumerate(documents):
        if not tokens:
            vectors[row] = 0
            continue
        for rate in rates:
            train(model, tokens, [row], rate, **fixed)
    return vectors[:, :width]


def infer_one_by_one(model: Any, documents: Sequence[Sequence[int]], seed: int) -> Array:
    """Seeds each document by its own words, so that its vector depends on no other document or earlier call."""
    model = copy.copy(model)
    vectors = np.zeros((len(documents), model.vector_size), np.float32)
    for row, tokens in enumerate(documents):
        rng = np.random.default_rng(derive_seed(seed, *tokens))
        model.random = _DrawnAhead(rng, batch=(len(tokens) + 1) * model.epochs)
        vectors[row] = infer(model, [tokens], rng)[0]
    return vectors
