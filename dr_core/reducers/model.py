"""A reducer with all its steps as one scikit-learn estimator, for use outside a comparison."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from dr_core.arrays import Array, dense
from dr_core.choices import Choice, choose
from dr_core.errors import DrCoreError, whole_number
from dr_core.preprocessing import preprocessing_steps
from dr_core.reducers.estimators import Estimator, Rows, as_embedding
from dr_core.reducers.features import FeatureCache, Uncentring
from dr_core.reducers.reducer import Reducer, build_estimator, check_reducer, fit_seed, suited_to, why_no_new_rows
from dr_core.reducers.table import REDUCERS

_LARGEST_VALUE = 1e100
_SETTING_NAMES = frozenset(parameter.name for entry in REDUCERS.values() for parameter in entry.parameters)


def make_reducer(
    spec: str, n_components: int, seed: int = 0, *, standardize: bool = False, impute: bool = False
) -> "ReducerModel":
    """Make an unfitted scikit-learn estimator from a reducer's name and settings.

    Parameters
    ----------
    spec : str
        A reducer as `compare` takes it, such as ``"pca"`` or ``"isomap:n_neighbors=15"``.
    n_components : int
        The number of dimensions to reduce to.
    seed : int, default 0
        With the seed of a comparison, ``fit_transform`` gives the embedding that the comparison scored.
    standardize : bool, default False
        Scale each column of a dense table to mean 0 and variance 1, as learned from the fitted rows.
        For NMF the columns are scaled but not centred.
    impute : bool, default False
        Fill missing values of a dense table with the column's median among the fitted rows.

    Returns
    -------
    ReducerModel
        A transformer for arrays, DataFrames, sparse matrices and lists of texts. It works with ``Pipeline``,
        ``clone``, ``pickle`` and ``GridSearchCV``, where ``n_components`` and each setting are parameters.
        t-SNE, both kinds of MDS and Laplacian eigenmaps cannot place new rows, so they have no ``transform``.

    Raises
    ------
    DrCoreError
        If the reducer or a setting is unknown or out of range, or a setting lists candidates as ``a|b``.
        ``fit`` checks the limits that depend on the data.

    Notes
    -----
    A comparison fits a nested reducer, such as PCA or LSA, once at its largest dimension, and scores the first
    columns at the others. To get exactly those, use that dimension here and take the first columns.
    ``nested_random_projection`` is the exception: give it the dimension itself.
    Under a measure that predicts labels, a comparison fits a supervised reducer once for each fold, whereas this
    estimator uses all the labels that it is given.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X = load_wine().data
    >>> model = make_reducer("isomap:n_neighbors=15", 2, standardize=True).fit(X[:150])
    >>> model.transform(X[150:]).shape
    (28, 2)
    """
    choice = _read_spec(spec)
    n_components, seed = whole_number("n_components", n_components, 1), whole_number("seed", seed, 0)
    return ReducerModel(choice.entry.key, n_components, seed, standardize, impute, **dict(choice.given))


def _read_spec(spec: object) -> Choice[Reducer]:
    if not isinstance(spec, str):
        raise DrCoreError(f"{spec!r} is not the name of a reducer. Give a string such as 'isomap:n_neighbors=15'.")
    choice = choose(REDUCERS, "reducer", spec)
    choice.refuse_alternatives()
    return choice


class ReducerModel(TransformerMixin, BaseEstimator):
    """The estimator that `make_reducer` gives. ``reducer`` is a key, and ``settings`` are that reducer's own.

    Attributes
    ----------
    estimator_ : estimator
        The fitted model of the method itself, which comes after imputing, scaling and the vocabulary.
    """

    estimator_: Estimator

    def __init__(
        self,
        reducer: str,
        n_components: int,
        seed: int = 0,
        standardize: bool = False,
        impute: bool = False,
        **settings: Any,
    ) -> None:
        self.reducer = reducer
        self.n_components = n_components
        self.seed = seed
        self.standardize = standardize
        self.impute = impute
        self._settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), **_read_spec(self.reducer).settings, **self._settings}

    def set_params(self, **params: Any) -> Self:
        """Setting ``reducer`` drops the settings of the reducer that it replaces."""
        if "reducer" in params:
            choice = _read_spec(params.pop("reducer"))
            self.reducer, self._settings = choice.entry.key, dict(choice.given)
        names = _read_spec(self.reducer).settings
        self._settings = self._settings | {name: params.pop(name) for name in names if name in params}
        super().set_params(**params)
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to a table or a list of texts. Only a supervised reducer reads the labels ``y``."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit as ``fit`` does, and return the coordinates of these rows, of shape (n_rows, n_components)."""
        return self._fit(X, y)

    def transform(self, X: Any) -> Array:
        """Return the coordinates of new rows, of shape (n_rows, n_components)."""
        check_is_fitted(self, "estimator_")
        if _is_text(X) != self.is_text_:
            kind = "a list of texts" if self.is_text_ else "a table of numbers"
            raise DrCoreError(f"The reducer was fitted on {kind}, so the new rows must be {kind} too.")
        with config_context(transform_output="default"):
            rows = self._read(X, reset=False)
            for step in self.preprocessing_:
                rows = step.transform(dense(rows))
            reducer = _read_spec(self.reducer).entry
            if reducer.needs_non_negative and not self.is_text_ and rows.min() < 0:
                raise DrCoreError(f"{reducer.label} needs values of zero or more, and the new rows have negative ones.")
            result = self.estimator_.transform(self.features_.transform(rows))
        return as_embedding(self.features_.restore_units(result), len(rows) if self.is_text_ else rows.shape[0]).copy()

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Name the output's columns after the reducer: ``pca0``, ``pca1`` and so on."""
        check_is_fitted(self, "estimator_")
        return np.array([f"{self.reducer}{column}" for column in range(self.n_components_)], dtype=object)

    def __getattribute__(self, name: str) -> Any:
        # scikit-learn's available_if would hide the method too, but its error does not say why.
        if name == "transform" and not (reducer := _read_spec(self.reducer).entry).places_new_rows:
            raise AttributeError(f"{why_no_new_rows(reducer)} For the fitted rows, call fit_transform.")
        if name in _SETTING_NAMES and name in (params := self.get_params()):
            return params[name]
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _SETTING_NAMES:
            self._settings = self._settings | {name: value}
        else:
            super().__setattr__(name, value)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        reducer = _read_spec(self.reducer).entry
        tags.target_tags.required = reducer.supervised
        tags.input_tags.positive_only = reducer.needs_non_negative
        tags.input_tags.string = tags.input_tags.sparse = not (self.standardize or self.impute)
        tags.input_tags.allow_nan = self.impute
        return tags

    def _fit(self, X: Any, y: Any) -> Array:
        choice = choose(REDUCERS, "reducer", self.reducer, self._settings)
        choice.refuse_alternatives()
        n_components = whole_number("n_components", self.n_components, 1)
        seed = whole_number("seed", self.seed, 0)
        # If this fit fails, an earlier model must not be used with the new steps.
        if hasattr(self, "estimator_"):
            del self.estimator_
        # A comparison fits on one thread, and BLAS sums in another order on more.
        with config_context(transform_output="default"), threadpool_limits(1):
            rows = self._fit_preprocessing(self._read(X, reset=True))
            cache = FeatureCache(rows)
            labels = _label_codes(y, cache.n_rows) if choice.entry.supervised and y is not None else None
            shape = cache.shape(0 if labels is None else int(labels.max()) + 1)
            if choice.entry.supervised and labels is None:
                raise DrCoreError(f"{choice.entry.label} is fitted on labels. Give them as y.")
            # A clone names every default, and those were not asked for.
            choice = suited_to(shape, choice.with_settings({}))
            check_reducer(choice, rows, shape, n_components, advice="Set the dimension to")
            features = cache.for_reducer(choice)
            estimator = build_estimator(choice, n_components, fit_seed(seed, choice, n_components))
            result = estimator.fit_transform(features.values, labels)
        embedding = as_embedding(features.restore_units(result), cache.n_rows)
        if embedding.shape[1] != n_components:
            raise DrCoreError(
                f"{choice.label} finds only {embedding.shape[1]} of the {n_components} dimensions in this data. "
                "Ask for fewer."
            )
        self.is_text_, self.n_components_ = cache.is_text, n_components
        self.features_, self.estimator_ = replace(features, values=None), estimator
        # Some estimators keep this array to place new rows by, so the caller gets one that is safe to edit.
        return embedding.copy()

    def _fit_preprocessing(self, rows: Rows) -> Rows:
        self.preprocessing_ = preprocessing_steps(impute=self.impute, standardize=self.standardize)
        if self.preprocessing_ and not isinstance(rows, np.ndarray):
            raise DrCoreError("standardize and impute apply to dense tables. Turn them off for texts and sparse data.")
        for step in self.preprocessing_:
            rows = step.fit_transform(rows)
        if self.standardize and _read_spec(self.reducer).entry.needs_non_negative:
            origin = self.preprocessing_[-1].transform(np.zeros((1, rows.shape[1])))
            self.preprocessing_.append(Uncentring(tuple(origin[0])))
            rows = self.preprocessing_[-1].transform(rows)
        return np.ascontiguousarray(rows) if self.preprocessing_ else rows

    def _read(self, X: Any, reset: bool) -> Rows:
        """Gives a tuple of texts, or a float64 copy of a table in the form that a comparison uses."""
        if _is_text(X):
            if (row := next((row for row, text in enumerate(X) if not isinstance(text, str)), None)) is not None:
                raise DrCoreError(f"Item {row} of the texts is not a string. Drop it or replace it with ''.")
            return tuple(map(str, X))
        try:
            table = validate_data(
                self,
                X,
                reset=reset,
                accept_sparse="csr",
                dtype=np.float64,
                order="C",
                copy=True,
                ensure_all_finite="allow-nan",
                ensure_min_samples=2 if reset else 1,
            )
        except (TypeError, ValueError) as error:
            raise DrCoreError(f"The rows cannot be used as a table of numbers. {error}") from error
        if sparse.issparse(table):
            table = sparse.csr_matrix(table)
            table.sum_duplicates()
            table.eliminate_zeros()
        values = table.data if sparse.issparse(table) else table
        if not self.impute and (n_missing := np.isnan(values).sum()):
            raise DrCoreError(f"The rows have {n_missing:,} missing values. Drop those rows, or set impute=True.")
        if (values > _LARGEST_VALUE).any() or (values < -_LARGEST_VALUE).any():
            raise DrCoreError(
                f"The rows have values beyond {_LARGEST_VALUE:g}, whose distances overflow. Rescale them."
            )
        return table


def _is_text(X: Any) -> bool:
    if isinstance(X, str):
        raise DrCoreError("The rows are one string. Give a list of texts, even for a single document.")
    is_column = (
        isinstance(X, list | tuple | pd.Series | pd.Index | ExtensionArray | np.ndarray) and getattr(X, "ndim", 1) == 1
    )
    return is_column and any(isinstance(item, str) for item in X)


def _label_codes(y: Any, n_rows: int) -> Array:
    labels = np.asarray(y)
    if labels.shape not in ((n_rows,), (n_rows, 1)) or pd.isna(labels).any():
        raise DrCoreError(f"Give one label for each of the {n_rows:,} rows, with none missing.")
    return pd.factorize(labels.ravel(), sort=True)[0]
