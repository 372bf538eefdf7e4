import numpy as np
import pytest

from dr_core import DrCoreError, make_reducer
from dr_core.choices import choose
from dr_core.reducers.features import FeatureCache
from dr_core.reducers.reducer import Shape, check_reducer
from dr_core.reducers.table import REDUCERS
from dr_core.reducers.tokens import TOKENIZERS

TEXTS = ("The cat sat, the dog ran.",) * 10 + ("A bird flew.",) * 10
WITH_SETTINGS = [key for key, entry in REDUCERS.items() if entry.parameters]
GIVEN = ["kernel_pca:gamma=3", "kernel_pca:kernel=poly,degree=5", "isomap:n_neighbors=2", "doc2vec:window=2"]


def shape_of(n_rows, is_text=True):
    return Shape(n_rows, 500, 50 * n_rows, 100 * n_rows * is_text, 3, is_text, is_text, has_negatives=False)


def candidates(spec, shape):
    choice = choose(REDUCERS, "reducer", spec)
    return [choice.with_settings(changes) for changes in choice.entry.search_space(shape, choice.settings)]


@pytest.mark.parametrize("n_rows", [40, 3000])
@pytest.mark.parametrize("spec", WITH_SETTINGS + GIVEN)
def test_every_declared_candidate_is_valid_and_distinct(spec, n_rows):
    choice, shape = choose(REDUCERS, "reducer", spec), shape_of(n_rows)
    assert all(set(changes) <= set(choice.settings) for changes in choice.entry.search_space(shape, choice.settings))
    declared = candidates(spec, shape)
    assert len({candidate.identity for candidate in declared}) == len(declared) >= 3
    if choice.entry.dependency and not choice.entry.dependency.installed:
        pytest.skip(f"{choice.entry.label} is not installed")
    for candidate in declared:
        check_reducer(candidate, TEXTS, shape, 1)


@pytest.mark.parametrize(("spec", "dim"), [("ltsa:n_neighbors=21", 20), ("hessian_lle:n_neighbors=66", 10)])
def test_tangent_methods_have_enough_candidates_at_their_largest_dimension(spec, dim):
    shape = shape_of(2000, is_text=False)
    limits = [other.entry.max_dim(shape, other.settings).largest for other in candidates(spec, shape)]
    assert sum(limit >= dim for limit in limits) >= 4


def test_lsa_has_nothing_to_tune_on_a_table():
    assert candidates("lsa", shape_of(100, is_text=False)) == []


def test_doc2vec_tries_dbow_on_words_first_and_trains_longer_on_a_small_corpus():
    small, large = (candidates("doc2vec:algorithm=dm,tokens=spaces", shape_of(rows)) for rows in (200, 30_000))
    assert small[0].text == "doc2vec:min_count=2,epochs=100"
    assert large[0].text == "doc2vec:min_count=2,epochs=20"
    assert small[1].settings["epochs"] == 200


def test_trials_share_tokens_and_vocabularies(monkeypatch):
    seen = []
    monkeypatch.setitem(TOKENIZERS, "words", lambda text: seen.append(text) or text.split())
    cache = FeatureCache(TEXTS)
    first, second, third = (
        cache.for_reducer(choose(REDUCERS, "reducer", f"{spec},tokens=words")).values
        for spec in ("doc2vec:min_count=5", "word2vec:epochs=9", "doc2vec:min_count=1")
    )
    assert first is second
    assert first is not third
    assert len(seen) == len(TEXTS)


@pytest.mark.parametrize("spec", ["kernel_pca:gamma=2,gamma_factor=5", "kernel_pca:kernel=cosine,gamma_factor=5"])
def test_a_factor_that_would_do_nothing_is_refused(spec):
    with pytest.raises(DrCoreError, match="gamma_factor"):
        make_reducer(spec, 2).fit(np.eye(20))


def test_one_estimator_takes_no_candidates():
    with pytest.raises(DrCoreError, match="Give one value for n_neighbors"):
        make_reducer("isomap:n_neighbors=5|10", 2)
    with pytest.raises(DrCoreError, match="Give one value for n_neighbors"):
        make_reducer("isomap", 2).set_params(n_neighbors="5|10").fit(np.eye(20))
