"""MiniLM sentence embeddings on ONNX Runtime, followed by PCA."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from dr_core.arrays import Array
from dr_core.choices import extra
from dr_core.errors import DrCoreError, note
from dr_core.reducers.linear import principal_components
from dr_core.reducers.reducer import Fit, Limit, Reducer

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256
_WIDTH = 384


@cache
def _model() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    try:
        weights, vocabulary = (hf_hub_download(_REPOSITORY, name) for name in ("onnx/model.onnx", "tokenizer.json"))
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


def _minilm(fit: Fit) -> Array:
    vectors, were_cut = zip(*map(sentence_vector, fit.inputs.texts), strict=True)
    if any(were_cut):
        note(f"{sum(were_cut)} document(s) were cut to their first {_MAX_TOKENS} word pieces.")
    return principal_components(np.array(vectors, float), fit.width)


SENTENCE_VECTORS = (
    Reducer(
        "minilm", "MiniLM + PCA", "A pretrained English sentence encoder, then PCA. Downloads 90 MB once.",
        "Wang et al. 2020; Reimers and Gurevych 2019", _minilm,
        lambda s, d, p: 1 + 2.5e-4 * min(s.n_tokens * 1.3, _MAX_TOKENS * s.n_rows), nested=True, needs_text=True,
        max_dim=lambda s, p: min(Limit(_WIDTH, "the encoder's width"), Limit(s.n_rows, "the number of rows")),
        max_rows=100_000, peak_bytes=lambda s, d: 3.5e8 + 12_000.0 * s.n_rows,
        dependency=extra("minilm", "onnxruntime", "tokenizers", "huggingface_hub"),
        libraries=("onnxruntime", "tokenizers"),
    ),
)  # fmt: skip
