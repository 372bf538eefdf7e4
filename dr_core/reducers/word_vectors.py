"""gensim's reducers, made repeatable across calls and processes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from dr_core.arrays import Array
from dr_core.choices import Dependency, Parameter
from dr_core.errors import note
from dr_core.reducers import growth
from dr_core.reducers.estimators import Rows
from dr_core.reducers.gensim_kernel import Corpus, corpus_steps, infer, infer_one_by_one, require_vocabulary, tune
from dr_core.reducers.reducer import Limit, Reducer, Settings, Shape, distinct
from dr_core.reducers.tokens import TOKENIZERS

_GENSIM = Dependency(("gensim",), "It needs gensim, which runs on Python 3.11 to 3.13: pip install gensim")
_MAX_EPOCHS = 1000
# A rule of thumb for the words to train on, over all passes: so many for each word of the vocabulary, within bounds.
# Cross-validated accuracy stops rising steeply near there on 400 short texts and on 300 of SciPy's docstrings.
_TRAINING_PER_WORD = 500
_TRAINING_PER_DOCUMENT = 2000
_LEAST_TRAINING, _AMPLE_TRAINING = 250_000, 2_000_000


@dataclass(eq=False, repr=False)
class _GensimEstimator(TransformerMixin, BaseEstimator):
    n_components: int
    random_state: int
    algorithm: str
    window: int
    epochs: int
    min_count: int  # this and ``tokens`` were applied when the corpus was built
    tokens: str


class _Doc2Vec(_GensimEstimator):
    """The vectors of fitted and of new documents are both inferred from the trained model."""

    def fit(self, X: Corpus, y: object = None) -> Self:
        self._train(X, np.random.default_rng(self.random_state))
        return self

    def fit_transform(self, X: Corpus, y: object = None) -> Array:
        rng = np.random.default_rng(self.random_state)
        self._train(X, rng)
        return infer(self.model_, X.documents, rng)

    def transform(self, X: Corpus) -> Array:
        return infer_one_by_one(self.model_, X.documents, self.random_state)

    def _train(self, corpus: Corpus, rng: np.random.Generator) -> None:
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument

        _note_under_training(corpus, self.epochs, _TRAINING_PER_DOCUMENT if self.algorithm == "dbow" else 0)
        # More than one worker thread would make the vectors differ from run to run.
        self.model_ = Doc2Vec(
            vector_size=self.n_components,
            dm=int(self.algorithm == "dm"),
            window=self.window,
            epochs=self.epochs,
            workers=1,
            seed=self.random_state,
        )
        self.model_.reset_from(corpus.vocabulary)
        tune(self.model_, rng)
        tagged = [TaggedDocument(tokens, [row]) for row, tokens in enumerate(corpus.documents)]
        self.model_.train(tagged, total_examples=len(tagged), epochs=self.epochs)


class _AveragedWord2Vec(_GensimEstimator):
    def fit(self, X: Corpus, y: object = None) -> Self:
        from gensim.models import Word2Vec

        _note_under_training(X, self.epochs)
        skip_gram = int(self.algorithm == "skip_gram")
        model = Word2Vec(
            vector_size=self.n_components, sg=skip_gram, window=self.window, workers=1, seed=self.random_state
        )
        model.reset_from(X.vocabulary)
        # Word2Vec.reset_from leaves this out, and training then hangs on a dead worker thread.
        model.wv.vectors_lockf = np.ones(1, np.float32)
        model.train(X.documents, total_examples=len(X.documents), epochs=self.epochs)
        self.word_vectors_ = model.wv.vectors
        return self

    def transform(self, X: Corpus) -> Array:
        vectors = np.zeros((len(X.documents), self.n_components))
        for row, tokens in enumerate(X.documents):
            if tokens:
                vectors[row] = self.word_vectors_[list(tokens)].mean(axis=0)
        return vectors


def _word_epochs(shape: Shape) -> int:
    """A corpus of 160,000 words gets 40 epochs, and one four times as large gets 20. A tiny one gets many more."""
    n_words = max(1, shape.n_tokens)
    epochs = max(np.clip(16_000 / math.sqrt(n_words), 10, 100), 2 * _LEAST_TRAINING / n_words)
    return min(10 * round(epochs / 10), _MAX_EPOCHS)


def _document_epochs(shape: Shape) -> int:
    """A document's vector learns from its own words alone, so short documents need more passes."""
    enough = min(_TRAINING_PER_DOCUMENT * shape.n_rows / max(1, shape.n_tokens), 200)
    return max(_word_epochs(shape), 10 * round(enough / 10))


def _automatic_for_doc2vec(shape: Shape, settings: Settings) -> Settings:
    # Rare words tell documents apart. They do harm only where each word needs a good vector, and dbow learns none.
    return {"min_count": 2 if settings["algorithm"] == "dbow" else 5, "epochs": _document_epochs(shape)}


def _search_space(
    epochs_for: Callable[[Shape], int], usual: Settings, others: list[Settings], shape: Shape, settings: Settings
) -> list[Settings]:
    """The usual settings come first, in case the given ones are far from them. Each later trial changes those."""
    epochs = epochs_for(shape)
    start = {**settings, **usual, "tokens": "words", "epochs": epochs}
    changes = [{}, {"epochs": min(2 * epochs, _MAX_EPOCHS)}, *others, {"epochs": epochs // 2}, {"tokens": "spaces"}]
    return distinct({**start, **change} for change in changes)


def _check_vocabulary(rows: Rows, shape: Shape, largest_dim: int, settings: Settings) -> None:
    require_vocabulary(map(TOKENIZERS[settings["tokens"]], rows), settings["min_count"])


def _note_under_training(corpus: Corpus, epochs: int, per_document: int = 0) -> None:
    n_words = sum(map(len, corpus.documents))
    wanted = np.clip(_TRAINING_PER_WORD * len(corpus.vocabulary.wv), _LEAST_TRAINING, _AMPLE_TRAINING)
    for_documents = per_document * len(corpus.documents)
    if n_words * epochs >= max(wanted, for_documents / 2):
        return
    enough = 10 * math.ceil(max(wanted, for_documents) / n_words / 10)
    fix = f"Set epochs={enough} or more" if enough <= _MAX_EPOCHS else f"Add documents, and set epochs={_MAX_EPOCHS}"
    note(f"It is probably under-trained: epochs={epochs} is too few for a corpus of this size. {fix}.")


_WINDOW = Parameter("window", 5, "Words of context on each side.", high=100)
_EPOCHS = Parameter("epochs", 0, "Passes over the corpus; 0 means a number that suits its size.", 0, _MAX_EPOCHS)
_TOKENS = Parameter(
    "tokens",
    "words",
    "Split into lower-case words, or on spaces, as in the lecture, which keeps case and punctuation.",
    options=tuple(TOKENIZERS),
    first_default="spaces",
)


_gensim_reducer = partial(
    Reducer,
    text_steps=corpus_steps,
    needs_text=True,
    max_dim=lambda shape, settings: Limit(4096, "the widest vector allowed"),
    dependency=_GENSIM,
    libraries=("gensim",),
    check=_check_vocabulary,
)

WORD_VECTORS = (
    _gensim_reducer(
        key="doc2vec",
        label="Doc2Vec",
        summary="Learns one vector per document by predicting its words.",
        citation="Le and Mikolov 2014",
        build=_Doc2Vec,
        growth=growth.word_training,
        time_factor=2,
        parameters=(
            Parameter(
                "algorithm",
                "dbow",
                "Distributed bag of words, or distributed memory, as in the lecture.",
                options=("dm", "dbow"),
                first_default="dm",
            ),
            _WINDOW,
            Parameter(
                "min_count",
                0,
                "Words seen fewer times are ignored; 0 means 2 for dbow and 5 for dm.",
                low=0,
                first_default=5,
            ),
            replace(_EPOCHS, first_default=3),
            _TOKENS,
        ),
        automatic=_automatic_for_doc2vec,
        search_space=partial(
            _search_space,
            _document_epochs,
            {"algorithm": "dbow", "min_count": 2},
            [{"min_count": 5}, {"algorithm": "dm", "min_count": 5}, {"min_count": 1}, {"algorithm": "dm", "window": 2}],
        ),
        revision=3,
    ),
    _gensim_reducer(
        key="word2vec",
        label="Averaged word2vec",
        summary="Averages the vectors of a document's words.",
        citation="Mikolov et al. 2013",
        build=_AveragedWord2Vec,
        growth=growth.word_training,
        parameters=(
            Parameter(
                "algorithm",
                "cbow",
                "Predict a word from its context, or the context from the word.",
                options=("cbow", "skip_gram"),
            ),
            # A wide window learns a word's topic rather than its grammar.
            replace(_WINDOW, default=30, first_default=5),
            Parameter("min_count", 5, "Words seen fewer times are ignored."),
            replace(_EPOCHS, first_default=5),
            _TOKENS,
        ),
        automatic=lambda shape, settings: {"epochs": _word_epochs(shape)},
        search_space=partial(
            _search_space,
            _word_epochs,
            {"algorithm": "cbow", "window": 30},
            [{"algorithm": "skip_gram", "window": 5}, {"window": 60}, {"min_count": 2}, {"window": 10}],
        ),
        revision=3,
    ),
)
