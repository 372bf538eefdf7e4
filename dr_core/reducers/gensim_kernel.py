"""The corpus that gensim's reducers share, and a faster way to drive gensim's compiled Doc2Vec routines."""

import copy
import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dr_core.arrays import Array
from dr_core.choices import derive_seed
from dr_core.errors import DrCoreError, note
from dr_core.reducers.estimators import Step
from dr_core.reducers.reducer import Settings
from dr_core.reducers.tokens import TOKENIZERS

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


@dataclass(frozen=True)
class Corpus:
    documents: list[tuple[int, ...]]  # the words that are in the vocabulary, by their rows in it
    vocabulary: Any  # an untrained model that others copy their vocabulary from

    def __getitem__(self, rows: Iterable[int]) -> "Corpus":
        return Corpus([self.documents[row] for row in rows], self.vocabulary)


@dataclass(eq=False, repr=False)
class Tokenizer(Step):
    """Splits each text by one of the ``TOKENIZERS``."""

    tokens: str

    def transform(self, X: Sequence[str]) -> list[list[str]]:
        # Interned tokens take a pointer each, and their hashes are computed once.
        return [list(map(sys.intern, TOKENIZERS[self.tokens](text))) for text in X]


@dataclass(eq=False, repr=False)
class CorpusBuilder(Step):
    """Learns which words appear ``min_count`` times or more, and gives tokens as a ``Corpus`` of those words."""

    min_count: int

    def fit_transform(self, X: Sequence[list[str]], y: object = None) -> Corpus:
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument

        require_vocabulary(X, self.min_count)
        model = Doc2Vec(vector_size=1, min_count=self.min_count, workers=1)
        model.build_vocab([TaggedDocument(tokens, [row]) for row, tokens in enumerate(X)])
        # gensim looks every token up at every pass. Numbers miss the processor's cache less often than strings.
        self.row_of_ = model.wv.key_to_index
        model.wv.index_to_key = sorted(self.row_of_.values())
        model.wv.key_to_index = {row: row for row in model.wv.index_to_key}
        self.vocabulary_ = model
        corpus, self.notes_ = self._number(X, "document(s)")
        return corpus

    def transform(self, X: Sequence[list[str]]) -> Corpus:
        corpus, notes = self._number(X, "new document(s)")
        for message in notes:
            note(message)
        return corpus

    def _number(self, documents: Iterable[list[str]], noun: str) -> tuple[Corpus, tuple[str, ...]]:
        row_of = self.row_of_
        numbered = [tuple(row_of[token] for token in tokens if token in row_of) for tokens in documents]
        notes = []
        if n_empty := sum(not tokens for tokens in numbered):
            notes.append(
                f"{n_empty} {noun} are empty or have no word seen {self.min_count} times; their vectors are zero."
            )
        if n_cut := sum(len(tokens) > GENSIM_TOKEN_LIMIT for tokens in numbered):
            notes.append(f"{n_cut} {noun} were cut to their first {GENSIM_TOKEN_LIMIT:,} words, gensim's limit.")
        return Corpus([tokens[:GENSIM_TOKEN_LIMIT] for tokens in numbered], self.vocabulary_), tuple(notes)


def corpus_steps(settings: Settings) -> list[Step]:
    return [Tokenizer(settings["tokens"]), CorpusBuilder(settings["min_count"])]


def require_vocabulary(documents: Iterable[list[str]], min_count: int) -> None:
    seen: Counter[str] = Counter()
    for tokens in documents:
        seen.update(tokens)
        if any(seen[token] >= min_count for token in tokens):
            return
    raise DrCoreError(
        f"No word appears {min_count} times or more, which min_count={min_count} asks for. "
        f"Set min_count to {max(seen.values(), default=1)} or less, or add documents."
    )
