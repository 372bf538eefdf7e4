"""MiniLM sentence embeddings on ONNX Runtime, followed by PCA."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np

from dr_core.arrays import Array
from dr_core.choices import extra
from dr_core.errors import DrCoreError, note
from dr_core.reducers.estimators import Step
from dr_core.reducers.linear import build_pca
from dr_core.reducers.reducer import Limit, Reducer, Settings
from dr_core.reducers.shape import Shape

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
_MAX_TOKENS = 256
_VECTOR_SIZE = 384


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

    def fit(self, X: Sequence[str], y: object = None) -> Self:
        return self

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


def _encoder_steps(settings: Settings) -> list[Step]:
    return [SentenceEncoder()]


def _encoder_limit(shape: Shape, settings: Settings) -> Limit:
    return min(Limit(_VECTOR_SIZE, "the size of the encoder's vectors"), Limit(shape.n_rows, "the number of rows"))


def _encoder_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    return 1 + 2.5e-4 * min(shape.n_tokens * 1.3, _MAX_TOKENS * shape.n_rows)


def _encoder_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    return 3.5e8 + 12_000.0 * shape.n_rows


SENTENCE_VECTORS = (
    Reducer(
        key="minilm",
        label="MiniLM + PCA",
        summary="The pretrained English sentence encoder all-MiniLM-L6-v2, then PCA. Downloads 90 MB once.",
        citation=f"Wang et al. 2020; Reimers and Gurevych 2019; checkpoint {_REPOSITORY} at {_COMMIT[:7]}",
        build=build_pca,
        text_steps=_encoder_steps,
        seconds=_encoder_seconds,
        nested=True,
        needs_text=True,
        max_dim=_encoder_limit,
        max_rows=100_000,
        peak_bytes=_encoder_bytes,
        dependency=extra("minilm", "onnxruntime", "tokenizers", "huggingface_hub"),
        libraries=("onnxruntime", "tokenizers"),
    ),
)
