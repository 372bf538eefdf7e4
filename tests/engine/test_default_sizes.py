"""No request is refused, or loses its verdict, over a default that dr-core chose."""

import numpy as np
import pytest
from sklearn.manifold import trustworthiness

import dr_core
from dr_core import Dataset, DrCoreError, compare
from dr_core.engine.planning import plan_for
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from tests.support import compare_curves, has_note

RNG = np.random.default_rng(0)
VALUES = RNG.uniform(size=(60, 50))
SIXTY = Dataset(VALUES, np.arange(60) % 3)
FOR_TABLES = [
    key
    for key, entry in REDUCERS.items()
    if not entry.needs_text and (not entry.dependency or entry.dependency.installed)
]


def test_wine_with_a_quarter_held_out_has_a_verdict(wine):
    result = compare(wine, "random_projection", "pca", holdout=0.25)
    assert result.confirmation.outcome == "b_better"
    assert has_note(result, "k = 7", "in place of 12")
    assert result.scores.equals(compare_curves(wine, "random_projection", "pca", holdout=0.25).scores)


@pytest.mark.parametrize("options", [{}, {"holdout": 0.25}, {"tune": 3}, {"holdout": 0.25, "tune": 3}], ids=str)
def test_every_default_fits_the_halves_of_sixty_rows(options):
    for measure in MEASURES:
        data = Dataset(VALUES, SIXTY.labels, group_by=np.arange(60) // 2) if MEASURES[measure].needs_groups else SIXTY
        plan = plan_for(data, ["pca", "isomap"], measure, None, **options)
        assert plan.halves, f"{measure}: {plan.why_unconfirmed}"
    for reducer in FOR_TABLES:
        if REDUCERS[reducer].places_new_rows or "holdout" not in options:
            plan = plan_for(SIXTY, ["pca", reducer], None, None, **options)
            assert plan.halves, f"{reducer}: {plan.why_unconfirmed}"


def test_the_lowered_defaults_give_scores_on_every_half():
    result = compare(SIXTY, "tsne:max_iter=251", "isomap", dims=[2], splits=5)
    assert has_note(result, "perplexity = 10")
    assert not np.isnan(result.curves.halves).any()


def test_a_default_k_is_lowered_and_stored_but_a_given_one_is_refused():
    result = compare(VALUES[:21], "truncate", "pca", dims=[3])
    assert result.curves.request.measures == ("trustworthiness:k=7",)
    assert result.scores.iloc[0, 0] == pytest.approx(trustworthiness(VALUES[:21], VALUES[:21, :3], n_neighbors=7))
    assert has_note(result, "k = 7", "in place of 12")
    with pytest.raises(DrCoreError, match="k = 12 is too large"):
        compare(VALUES[:21], "truncate", "pca", "trustworthiness:k=12", [3])


def test_a_default_range_fits_the_rows_that_are_left():
    texts = [" ".join(f"word{word}" for word in RNG.integers(300, size=30)) for _ in range(60)]
    assert compare_curves(texts, "lsa", "lsa", holdout=0.25).scores.notna().all(axis=None)


def test_data_sets_are_ranked_under_the_same_lowered_default():
    result = dr_core.rank([Dataset(VALUES), Dataset(VALUES[:21])], ["pca", "truncate", "random_projection"], dims=[2])
    assert {curves.request.measures for curves in result.curves} == {("trustworthiness:k=7",)}


def test_ample_rows_change_no_default(wine):
    for key in ("diffusion_maps", "isomap", "tsne"):
        plan = plan_for(wine, ["pca", key], ["q_y", "trustworthiness"], [2])
        assert (plan.request.reducers, plan.request.measures) == (("pca", key), ("q_y", "trustworthiness"))
        assert plan.halves.request == plan.request
