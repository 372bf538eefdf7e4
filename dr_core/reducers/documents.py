"""Reducers of whole documents: of their word counts, or of their vectors from a pretrained encoder."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from dr_core.arrays import Array, Matrix
from dr_core.choices import Parameter, extra
from dr_core.errors import DrCoreError, note
from dr_core.reducers import growth
from dr_core.reducers.estimators import Step
from dr_core.reducers.linear import PrincipalComponents, UncentredSVD
from dr_core.reducers.reducer import Limit, Reducer, Settings, Shape, iteration_limits, rank_limit
from dr_core.reducers.tokens import Tfidf, WordCounter, count_steps

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
_MAX_TOKENS = 256
_VECTOR_SIZE = 384


class PrivateWordMerger(Step):
    """Replaces the words that only one fitted document uses by one column for that document.

    The column measures a row along that document's own mixture of those words. Every inner product with a fitted
    row stays the same, and so does LSA, on about half the columns.
    """

    is_cheap = True

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.is_private_ = X.getnnz(axis=0) == 1
        private = X[:, self.is_private_]
        lengths = np.sqrt(np.asarray(private.power(2).sum(axis=1)).ravel())
        self.directions_ = (sparse.diags(1 / np.where(lengths > 0, lengths, 1)) @ private).T.tocsr()
        return self

    def transform(self, X: Matrix) -> Matrix:
        merged = X[:, self.is_private_] @ self.directions_
        # Single precision halves the time, and its error is far below the randomised solver's own.
        return sparse.hstack([X[:, ~self.is_private_], merged], format="csr").astype(np.float32).sorted_indices()


def _lsa_steps(settings: Settings) -> list[Step]:
    weighting = settings["weighting"]
    weights = [] if weighting == "counts" else [Tfidf(logarithmic=weighting == "log_tfidf")]
    return [WordCounter(settings["stop_words"] == "english"), *weights, PrivateWordMerger()]


def _lsa_search_space(shape: Shape, settings: Settings) -> list[Settings]:
    pairs = product(("log_tfidf", "tfidf", "counts"), ("english", "none")) if shape.is_text else ()
    return [{"weighting": weighting, "stop_words": stop_words} for weighting, stop_words in pairs]


BAG_OF_WORDS = (
    Reducer(
        key="lsa",
        label="LSA",
        summary="Truncated SVD of the document-term matrix.",
        citation="Deerwester et al. 1990",
        build=lambda dim, seed, **text_settings: UncentredSVD(dim, seed),
        text_steps=_lsa_steps,
        growth=growth.svd,
        parameters=(
            Parameter(
                "weighting",
                "log_tfidf",
                "TF-IDF of logarithmic counts, which damps repeated words, TF-IDF, or raw counts, as in the lecture.",
                options=("counts", "tfidf", "log_tfidf"),
                first_default="counts",
            ),
            Parameter(
                "stop_words",
                "english",
                "Leave out common English words, such as ‘the’ and ‘of’, or keep all words, as in the lecture.",
                options=("english", "none"),
                first_default="none",
            ),
        ),
        table_settings={"weighting": "counts", "stop_words": "none"},
        search_space=_lsa_search_space,
        nested=True,
        approximate=True,
        max_dim=rank_limit,
        scale_invariant=True,
        keeps_units=True,
        revision=2,
    ),
    Reducer(
        key="topic_lda",
        label="Latent Dirichlet allocation",
        summary="Writes each document as a mixture of topics.",
        citation="Blei, Ng and Jordan 2003",
        build=lambda dim, seed, max_iter: LatentDirichletAllocation(dim, max_iter=max_iter, random_state=seed),
        text_steps=count_steps,
        growth=growth.word_training,
        time_factor=6,
        parameters=(Parameter("max_iter", 10, "Passes over the corpus.", high=1000),),
        search_space=iteration_limits(30, 60, 10),
        needs_text=True,
    ),
)


@cache
def _model() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    try:
        weights, vocabulary = (
            hf_hub_download(_REPOSITORY, name, revision=_COMMIT) for name in ("onnx/model.onnx", "tokenizer.json")
        )
    except Exception as error:
        raise DrCoreError(
            f"{_REPOSITORY} could not be downloaded from huggingface.co ({type(error).__name__}). "
            "Check the network; it is needed once."
        ) from error
    tokenizer: Any = Tokenizer.from_file(vocabulary)
    # The file asks for 128 tokens, half of what the model was made for.
    tokenizer.truncation = tokenizer.padding = None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer.compile(), onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


# Nothing is fitted here, so the halves of a confirmation may share these vectors.
@lru_cache(maxsize=20_000)
def sentence_vector(text: str) -> tuple[Array, bool]:
    """The text's unit vector, and whether the text was cut."""
    tokenizer, session = _model()
    tokens = list(tokenizer.encode(text).ids)
    ids = np.array([[*tokens[:-1][: _MAX_TOKENS - 1], tokens[-1]]], np.int64)
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    mean = session.run(None, feed)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean), len(tokens) > _MAX_TOKENS


class SentenceEncoder(Step):
    """Gives each text its pretrained vector. It learns nothing from the fitted texts."""

    def fit_transform(self, X: Sequence[str], y: object = None) -> Array:
        vectors, self.notes_ = _encode(X, "document(s)")
        return vectors

    def transform(self, X: Sequence[str]) -> Array:
        vectors, notes = _encode(X, "new document(s)")
        for message in notes:
            note(message)
        return vectors


def _encode(texts: Sequence[str], noun: str) -> tuple[Array, tuple[str, ...]]:
    vectors, were_cut = zip(*map(sentence_vector, texts), strict=True)
    message = f"{sum(were_cut)} {noun} were cut to their first {_MAX_TOKENS} word pieces."
    return np.array(vectors, float), (message,) if any(were_cut) else ()


def _encoder_limit(shape: Shape, settings: Settings) -> Limit:
    return min(Limit(_VECTOR_SIZE, "the size of the encoder's vectors"), Limit(shape.n_rows, "the number of rows"))


SENTENCE_VECTORS = (
    Reducer(
        key="minilm",
        label="MiniLM + PCA",
        summary="The pretrained English sentence encoder all-MiniLM-L6-v2, then PCA. Downloads 90 MB once.",
        citation=f"Wang et al. 2020; Reimers and Gurevych 2019; checkpoint {_REPOSITORY} at {_COMMIT[:7]}",
        build=lambda dim, seed: PrincipalComponents(dim),
        text_steps=lambda settings: [SentenceEncoder()],
        growth=growth.large_library,
        time_factor=2,
        nested=True,
        needs_text=True,
        max_dim=_encoder_limit,
        max_rows=100_000,
        dependency=extra("minilm", "onnxruntime", "tokenizers", "huggingface_hub"),
        libraries=("onnxruntime", "tokenizers"),
    ),
)
