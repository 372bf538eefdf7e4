"""A user's own scikit-learn transformer or embeddings as a reducer."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from dr_core.arrays import Array, Matrix
from dr_core.errors import DrCoreError, note
from dr_core.reducers.linear import svd_seconds
from dr_core.reducers.reducer import Fit, Limit, Reducer


def reducer_from(transformer: Any) -> Reducer:
    is_instance = not isinstance(transformer, type)
    if not (is_instance and hasattr(transformer, "get_params") and hasattr(transformer, "fit")):
        raise DrCoreError(
            f"{transformer!r} is not a reducer. Give a key such as 'pca', or a scikit-learn transformer such as PCA()."
        )
    steps = [step for _, step in transformer.steps] if isinstance(transformer, Pipeline) else [transformer]
    tags = [get_tags(step) for step in steps if hasattr(step, "__sklearn_tags__")]
    name = " + ".join(type(step).__name__ for step in steps)
    widths = _parameters_named(transformer, "n_components")
    if not widths:
        raise DrCoreError(f"{name} has no n_components, so its dimension cannot be set. Choose one that has.")
    reads_text = bool(tags) and tags[0].input_tags.string
    return Reducer(
        f"{name}()", name, "", "", partial(_fit, clone(transformer), widths[-1], reads_text), svd_seconds,
        supervised=any(each.target_tags.required for each in tags), user_supplied=True,
    )  # fmt: skip


def _parameters_named(transformer: Any, name: str) -> list[str]:
    return [key for key in transformer.get_params() if key.rpartition("__")[2] == name]


def _fit(transformer: Any, width_name: str, reads_text: bool, fit: Fit) -> Matrix:
    given = transformer.get_params()
    unseeded = {key: fit.seed for key in _parameters_named(transformer, "random_state") if given[key] is None}
    model = clone(transformer).set_params(**{width_name: fit.width}, **unseeded)
    as_texts = reads_text and fit.inputs.is_text
    rows = list(fit.inputs.texts) if as_texts else fit.inputs.matrix.copy()
    if fit.train_rows is None:
        return model.fit_transform(rows) if hasattr(model, "fit_transform") else model.fit(rows).transform(rows)
    training = [rows[row] for row in fit.train_rows] if as_texts else rows[fit.train_rows]
    return model.fit(training, fit.train_labels).transform(rows)


def reducer_from_embeddings(name: str, embeddings: dict[int, Array], notes: Sequence[str] = ()) -> Reducer:
    digest = hashlib.sha256(repr(tuple(notes)).encode())
    for each in embeddings.values():
        digest.update(repr(each.shape).encode() + each.tobytes())
    return Reducer(
        f"file:{name}", name, "", "", partial(_look_up, embeddings, tuple(notes)), lambda s, d, p: 0.001,
        max_dim=lambda s, p: Limit(max(embeddings), "the widest embedding given"), user_supplied=True,
        fixed_dims=tuple(embeddings), content_hash=digest.hexdigest(),
    )  # fmt: skip


def _look_up(embeddings: dict[int, Array], notes: tuple[str, ...], fit: Fit) -> Array:
    for each in (*notes, "It was computed elsewhere, so dr-core cannot tell whether it has seen the labels."):
        note(each)
    return embeddings[fit.width]
