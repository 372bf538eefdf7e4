"""A user's own scikit-learn transformer or embeddings as a reducer."""

import hashlib
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.cross_decomposition import CCA, PLSSVD, PLSCanonical, PLSRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from dr_core.arrays import Array, Matrix
from dr_core.errors import DrCoreError
from dr_core.notes import Note
from dr_core.reducers import growth
from dr_core.reducers.estimators import Estimator, Rows, Step, fixed_layout
from dr_core.reducers.reducer import Limit, Reducer, Settings, Shape
from dr_core.reducers.tokens import tfidf_steps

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
    dimension_parameters = _parameters_named(transformer, "n_components")
    if not dimension_parameters:
        raise DrCoreError(f"{label} has no n_components, so its dimension cannot be set. Choose one that has.")
    reads_text = hasattr(steps[0], "__sklearn_tags__") and get_tags(steps[0]).input_tags.string
    return Reducer(
        key=name,
        label=label,
        build=partial(_build, clone(transformer), dimension_parameters[-1]),
        places_new_rows=hasattr(transformer, "transform"),
        text_steps=_no_steps if reads_text else tfidf_steps,
        growth=growth.svd,
        supervised=any(map(_needs_labels, steps)),
        needs_distinct_rows=False,
        user_supplied=True,
    )


def _steps(transformer: Any) -> list[Any]:
    if isinstance(transformer, Pipeline):
        return [step for _, part in transformer.steps for step in _steps(part)]
    return [] if transformer in (None, "passthrough") else [transformer]


def _spelled(step: Any) -> str:
    """The step's class and changed settings. This decides the seed, so objects, whose repr may vary, are left out."""
    defaults = {name: parameter.default for name, parameter in inspect.signature(type(step)).parameters.items()}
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


def _no_steps(settings: Settings) -> list[Step]:
    return []


def _build(transformer: Any, dimension_parameter: str, n_components: int, seed: int) -> Estimator:
    given = transformer.get_params()
    unseeded = {key: seed for key in _parameters_named(transformer, "random_state") if given[key] is None}
    return _OnCopies(clone(transformer).set_params(**{dimension_parameter: n_components}, **unseeded))


@dataclass(eq=False, repr=False)
class _OnCopies(BaseEstimator):
    """Gives a user's transformer copies of the rows, since it may write to them and other fits share them."""

    transformer: Any

    def fit(self, X: Rows, y: Array | None = None) -> Self:
        self.model_ = self.transformer.fit(_copy(X)) if y is None else self.transformer.fit(_copy(X), y)
        return self

    def fit_transform(self, X: Rows, y: Array | None = None) -> Matrix:
        # Given labels, the fit_transform of partial least squares returns their scores too.
        if y is not None or not hasattr(self.transformer, "fit_transform"):
            return self.fit(X, y).transform(X)
        self.model_ = self.transformer
        return self.model_.fit_transform(_copy(X))

    @available_if(lambda self: hasattr(self.transformer, "transform"))
    def transform(self, X: Rows) -> Matrix:
        return self.model_.transform(_copy(X))


def _copy(rows: Rows) -> Rows:
    return list(rows) if isinstance(rows, tuple) else rows.copy()


def reducer_from_embeddings(
    name: str, embeddings: dict[int, Array], notes: Sequence[Note] = (), nested: bool = False
) -> Reducer:
    """If ``nested``, the first d columns of the one embedding serve each dimension d."""
    if nested and len(embeddings) > 1:
        raise DrCoreError(
            f"Only a single embedding can be nested, and {name} holds {len(embeddings)}. Give the widest one alone."
        )
    widest = max(embeddings, default=0)
    digest = hashlib.sha256(b"nested" if nested else b"")
    for embedding in embeddings.values():
        digest.update(repr(embedding.shape).encode() + embedding.tobytes())
    return Reducer(
        key=f"file:{name}",
        label=name.removeprefix("obsm:"),
        build=fixed_layout(partial(_look_up, embeddings)),
        places_new_rows=False,
        growth=growth.projection,
        time_factor=0,
        max_dim=partial(_widest_given, widest),
        needs_distinct_rows=False,
        user_supplied=True,
        nested=nested,
        fixed_dims=tuple(range(1, widest + 1) if nested else embeddings),
        content_hash=digest.hexdigest(),
        notes=tuple(notes),
    )


def _widest_given(largest: int, shape: Shape, settings: Settings) -> Limit:
    return Limit(largest, "the widest embedding given")


def _look_up(embeddings: dict[int, Array], X: Rows, n_components: int, seed: int) -> Array:
    width = min(width for width in embeddings if width >= n_components)
    return embeddings[width][:, :n_components]
