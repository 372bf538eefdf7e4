"""Fitting an entry directly, and standing in for one."""

from dataclasses import replace

from sklearn.preprocessing import FunctionTransformer

from dr_core.arrays import dense
from dr_core.choices import choose
from dr_core.reducers.features import FeatureCache
from dr_core.reducers.reducer import build_estimator, suited_to
from dr_core.reducers.table import REDUCERS


def fit_transform(spec, rows, n_components, seed, labels=None):
    """The seed goes to the estimator as it is."""
    cache = FeatureCache(rows)
    choice = suited_to(cache.shape(0), choose(REDUCERS, "reducer", spec))
    features = cache.for_reducer(choice)
    return dense(build_estimator(choice, n_components, seed).fit_transform(features.values, labels))


def briefly_trained(key):
    return f"{key}:epochs=20" if key in ("doc2vec", "word2vec") else key


def replace_fit(monkeypatch, key, fit):
    """Makes ``fit(X, n_components)`` the whole method of this reducer."""

    def build(n_components, seed):
        return FunctionTransformer(lambda X: fit(X, n_components))

    monkeypatch.setitem(REDUCERS, key, replace(REDUCERS[key], build=build))
