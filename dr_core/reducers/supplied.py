"""A user's own scikit-learn transformer or embeddings as a reducer."""

import hashlib
import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.cross_decomposition import CCA, PLSSVD, PLSCanonical, PLSRegression
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from dr_core.arrays import Array, Matrix
from dr_core.choices import MAX_CANDIDATES, Parameter
from dr_core.errors import DrCoreError, unknown
from dr_core.notes import Note
from dr_core.options import STORED
from dr_core.reducers import growth
from dr_core.reducers.estimators import Estimator, Rows, Step, fixed_layout
from dr_core.reducers.reducer import Limit, Reducer, Settings, Shape
from dr_core.reducers.table import CHANCE, REDUCERS, UNREDUCED
from dr_core.reducers.tokens import tfidf_steps

_SUPERVISED_BUT_UNTAGGED = (CCA, PLSCanonical, PLSRegression, PLSSVD)


@dataclass(frozen=True, eq=False)
class CustomReducer:
    """Your own estimator, with a name and the settings that tuning may try.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn transformer or pipeline with ``n_components``.
    name : str, optional
        Its name in results. The default is its class with the settings that you changed.
    grid : dict of lists, optional
        Values for the estimator's parameters, as in ``GridSearchCV``. With ``tune=N``, the estimator is tried as
        given and with up to N - 1 of these combinations, in a fixed random order. Without ``tune``, the grid is unused.

    Examples
    --------
    >>> from sklearn.decomposition import KernelPCA
    >>> mine = dr_core.CustomReducer(KernelPCA(kernel="rbf"), "Mine", {"gamma": [0.01, 0.1]})
    >>> result = dr_core.compare("wine", "pca", mine, dims=[2], tune=3, confirm=False)
    >>> list(result.scores.columns)
    ['pca', 'Mine']
    """

    estimator: Any
    name: str | None = None
    grid: Mapping[str, Iterable[Any]] | None = None


def _custom(given: CustomReducer) -> Reducer:
    reducer, name = reducer_from(given.estimator), given.name
    if name is not None:
        # Results tell a user's reducer from ours, and from its settings, by this text alone.
        is_text = isinstance(name, str) and name.strip() and ":" not in name
        if not is_text or name.strip() in (*REDUCERS, UNREDUCED.key, CHANCE.key, "file"):
            raise DrCoreError(
                f"{name!r} cannot name your reducer. Give text that has no colon and is not the key of a built-in one."
            )
        reducer = replace(reducer, key=name.strip(), label=name.strip())
    if given.grid is None:
        return reducer
    if not isinstance(given.grid, Mapping) or not given.grid:
        raise DrCoreError(f"The grid of {reducer.label} must be a dict of lists, such as {{'gamma': [0.1, 1]}}.")
    current, listed = given.estimator.get_params(), {}
    values: dict[str, dict[str, Any]] = {}
    for key, candidates in given.grid.items():
        if key not in current:
            raise unknown(f"{reducer.label} parameter", str(key), current)
        if key == _parameters_named(given.estimator, "n_components")[-1]:
            raise DrCoreError(f"dims sets {key}, so remove it from the grid of {reducer.label}.")
        candidates = candidates.tolist() if isinstance(candidates, np.ndarray) else candidates
        if not isinstance(candidates, list | tuple | range) or not candidates:
            raise DrCoreError(f"{key} in the grid of {reducer.label} needs a list of values, not {candidates!r}.")
        values[key] = {}
        # The value as given comes first, and so becomes the default.
        listed[key] = [_enter(values[key], value) for value in (current[key], *candidates)][1:]
    return replace(
        reducer,
        parameters=tuple(Parameter(key, next(iter(texts)), "") for key, texts in values.items()),
        build=partial(_build_candidate, clone(given.estimator), values),
        search_space=partial(_shuffled, ParameterGrid(listed)),
    )


def _enter(known: dict[str, Any], value: Any) -> str:
    """Keeps a value under a text that stands for it in settings. Seeds follow that text, so it holds no address."""
    value = value.item() if isinstance(value, np.generic) else value
    same = (text for text, other in known.items() if other is value or repr(other) == repr(value))
    text = re.sub(r"( at 0x\w+|[,\s])+", " ", getattr(value, "__name__", str(value))).strip()
    text = text.lower() if isinstance(value, bool) else text
    text = next(same, f"{text} ({len(known) + 1})" if text in known else text)
    known[text] = value
    return text


def _shuffled(grid: ParameterGrid, shape: Shape, settings: Settings) -> list[Settings]:
    """In the grid's own order, the first few candidates would differ in one parameter only."""
    order = np.random.default_rng(0).choice(len(grid), min(len(grid), MAX_CANDIDATES), replace=False)
    return [grid[number] for number in order.tolist()]


def _build_candidate(
    transformer: Any, values: Mapping[str, Mapping[str, Any]], n_components: int, seed: int, /, **settings: str
) -> Estimator:
    chosen = {key: clone(values[key][text], safe=False) for key, text in settings.items()}
    changed = clone(transformer).set_params(**chosen)
    return _build(changed, _parameters_named(changed, "n_components")[-1], n_components, seed)


def reducer_from(transformer: Any) -> Reducer:
    if isinstance(transformer, CustomReducer):
        return _custom(transformer)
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
        label=name.removeprefix(STORED),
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
