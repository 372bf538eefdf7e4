"""A user's own scikit-learn transformer or embeddings as a reducer."""

import hashlib
import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.cross_decomposition import CCA, PLSSVD, PLSCanonical, PLSRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from dr_core.arrays import Array, Matrix
from dr_core.errors import DrCoreError, note
from dr_core.reducers.linear import svd_seconds
from dr_core.reducers.reducer import Fit, Limit, Reducer

_SUPERVISED_BUT_UNTAGGED = (CCA, PLSCanonical, PLSRegression, PLSSVD)


def reducer_from(transformer: Any) -> Reducer:
    can_reduce = hasattr(transformer, "transform") or hasattr(transformer, "fit_transform")
    if isinstance(transformer, type) or not (can_reduce and hasattr(transformer, "get_params")):
        raise DrCoreError(
            f"{transformer!r} is not a reducer. Give a key such as 'pca', or a scikit-learn transformer such as PCA()."
        )
    steps = _steps(transformer)
    name = " + ".join(map(_spelled, steps))
    label = name.replace("()", "")
    widths = _parameters_named(transformer, "n_components")
    if not widths:
        raise DrCoreError(f"{label} has no n_components, so its dimension cannot be set. Choose one that has.")
    reads_text = hasattr(steps[0], "__sklearn_tags__") and get_tags(steps[0]).input_tags.string
    return Reducer(
        name, label, "", "", partial(_fit, clone(transformer), widths[-1], reads_text), svd_seconds,
        supervised=any(map(_needs_labels, steps)), user_supplied=True,
    )  # fmt: skip


def _steps(transformer: Any) -> list[Any]:
    if isinstance(transformer, Pipeline):
        return [step for _, part in transformer.steps for step in _steps(part)]
    return [] if transformer in (None, "passthrough") else [transformer]


def _spelled(step: Any) -> str:
    """With its changed settings. The name decides the seed, so objects, whose repr may vary, are left out."""
    defaults = {name: each.default for name, each in inspect.signature(type(step)).parameters.items()}
    settings = step.get_params(deep=False) if hasattr(step, "get_params") else {}
    changed = [
        f"{name}={value!r}"
        for name, value in settings.items()
        if name != "n_components" and isinstance(value, str | int | float) and repr(value) != repr(defaults.get(name))
    ]
    return f"{type(step).__name__}({', '.join(changed)})"


def _needs_labels(step: Any) -> bool:
    is_tagged = hasattr(step, "__sklearn_tags__") and get_tags(step).target_tags.required
    return is_tagged or isinstance(step, _SUPERVISED_BUT_UNTAGGED)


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
