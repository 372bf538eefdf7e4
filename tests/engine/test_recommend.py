"""``recommend`` chooses well, and reports a score from rows that took no part in choosing."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dr_core
from dr_core import Cancelled, Dataset, DrCoreError, recommend
from dr_core.engine import fitting
from dr_core.engine.purposes import make_race

FEW = ["pca", "lda", "random_projection"]


def choice_of(result):
    return result.reducer, result.dim, result.bits


def unit_vectors(n_rows, width, decay, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(n_rows, width)) * decay ** np.arange(width)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_wine_is_classified_in_few_dimensions_with_no_option(wine):
    result = recommend(wine, "classify")
    assert result.dim <= 3
    assert result.interval[0] < 0.95 <= result.score <= result.interval[1]
    rounds = result.candidates["round"]
    assert len(rounds) > 15 and (rounds == 3).sum() <= 5


def test_the_reported_accuracy_is_that_of_scikit_learn_on_the_new_rows():
    X, y = make_blobs(400, 8, centers=3, cluster_std=7, random_state=0)
    result = recommend(Dataset(X[:250], y[:250]), "classify", holdout=Dataset(X[250:], y[250:]), reducers=["pca"])
    steps = [dr_core.make_reducer(result.reducer, result.dim)] if result.reducer else []
    for score, reduction in ((result.score, steps), (result.unreduced, [])):
        model = make_pipeline(*reduction, StandardScaler(), LogisticRegression()).fit(X[:250], y[:250])
        assert score == pytest.approx(model.score(X[250:], y[250:]))
    assert result.n_tested == 150
    assert result.chance == np.bincount(y[250:]).max() / 150


@pytest.mark.parametrize("purpose", ["classify", "cluster"])
def test_the_test_rows_take_no_part_in_choosing(purpose):
    X, y = make_blobs(240, 6, centers=3, cluster_std=5, random_state=1)
    options = {"reducers": ["pca", "random_projection"]}
    kept_back = np.setdiff1d(np.arange(240), make_race(Dataset(X, y), purpose, **options).choosing_rows)
    spoilt = X.copy()
    spoilt[kept_back] = np.random.default_rng(0).normal(0, 8, (len(kept_back), 6))
    clean, other = (recommend(Dataset(values, y), purpose, **options) for values in (X, spoilt))
    assert [heat.score for heat in clean.heats] == [heat.score for heat in other.heats]
    assert choice_of(clean) == choice_of(other)
    assert other.score < clean.score - 0.3


@pytest.mark.parametrize("purpose", ["classify", "cluster", "search"])
def test_no_group_is_both_chosen_on_and_tested(purpose):
    X, y = make_blobs(300, 8, centers=3, random_state=0)
    groups = np.arange(300) % 20
    choosing = make_race(Dataset(X, y, group_by=groups), purpose, reducers=["pca"]).choosing_rows
    assert 0 < len(choosing) < 300
    assert not set(groups[choosing]) & set(np.delete(groups, choosing))


def test_shuffled_labels_score_at_chance():
    rng = np.random.default_rng(0)
    sets = (Dataset(rng.normal(size=(120, 4)), rng.permutation(np.arange(120) % 2)) for _ in range(12))
    results = [recommend(data, "classify", reducers=["lda"], seed=seed) for seed, data in enumerate(sets)]
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.06)  # about two standard errors
    assert sum(result.interval[0] <= 0.5 <= result.interval[1] for result in results) >= 11
    assert sum(result.summary().startswith("No reducer was found to help") for result in results) >= 11


def test_a_perfect_score_on_a_rare_class_is_not_taken_for_chance():
    result = recommend(Dataset(*make_blobs([190, 10], 4, random_state=0)), "classify", reducers=["pca"])
    assert result.interval[0] < result.chance < result.score == 1
    assert result.summary().startswith("Use PCA")


@pytest.mark.parametrize("purpose", ["classify", "cluster"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_reducer_is_advised_only_if_it_beats_guessing(purpose, is_shuffled):
    X, y = make_blobs([160, 20, 20], 4, random_state=0)
    y = np.random.default_rng(0).permutation(y) if is_shuffled else y
    result = recommend(Dataset(X, y), purpose, reducers=["pca"])
    assert result.chance == (0.8 if purpose == "classify" else 0)
    text = result.summary()
    assert text.startswith("No reducer was found to help" if is_shuffled else "Use PCA")
    assert ("Use " in text, "make_reducer" in text) == (not is_shuffled, not is_shuffled)
    assert result.embedding.shape == (200, result.dim)


def test_a_picture_of_digits_is_a_neighbour_embedding(digits):
    result = recommend(digits, "picture", reducers=["pca", "isomap", "tsne"])
    assert choice_of(result) == ("tsne", 2, None)
    assert result.lead[0] > 0
    assert result.score == pytest.approx(dr_core.score(digits.X, result.embedding, "recall").value)
    assert list(result.beside.values()) == [
        pytest.approx(dr_core.score(digits.X, result.embedding, "spearman_rho").value)
    ]


def test_a_search_takes_the_fewest_bytes_that_reach_the_quality():
    vectors = unit_vectors(600, 32, 0.8)
    rough, fine = (recommend(vectors, "search", quality=quality) for quality in (0.6, 0.95))
    assert rough.score >= 0.6 and fine.score >= 0.95
    assert rough.winner.heat.size < fine.winner.heat.size <= 32
    assert fine.embedding.shape == (600, fine.dim)


def test_a_search_among_fewer_rows_than_columns_races_the_svd():
    rng = np.random.default_rng(0)
    result = recommend(rng.normal(size=(80, 6)) @ rng.normal(size=(6, 2000)), "search")
    assert "truncated_svd" in result.candidates.index
    assert result.dim <= 15 and result.score > 0.9


def test_vectors_that_need_all_their_columns_are_only_stored_with_fewer_bits():
    result = recommend(unit_vectors(500, 32, 1), "search")
    assert choice_of(result) == (None, 32, 8)
    assert result.faiss_factory == "L2norm,SQ8"


def test_the_corrected_embedding_of_cells_is_chosen_for_clustering():
    anndata = pytest.importorskip("anndata")
    rng, types, donors = np.random.default_rng(0), np.arange(360) % 3, np.arange(360) // 45
    biology = 2 * rng.normal(size=(3, 20))[types] + rng.normal(size=(360, 20))
    cells = biology + 4 * rng.normal(size=(8, 20))[donors]
    obs = {"cell_type": np.array(list("BTM"))[types], "donor": [f"d{donor}" for donor in donors]}
    obsm = {"X_pca": dr_core.make_reducer("pca", 10).fit_transform(cells), "X_corrected": biology[:, :7]}
    listed = ["pca", "obsm:X_pca", "obsm:X_corrected"]
    result = recommend(anndata.AnnData(cells, obs=obs, obsm=obsm), "cluster", reducers=listed)
    assert choice_of(result) == ("obsm:X_corrected", 7, None)
    assert result.score > 0.9 > 0.5 > result.unreduced
    assert next(iter(result.beside.values())) > 0.5


def test_a_stored_embedding_that_does_as_well_needs_no_new_fit():
    anndata = pytest.importorskip("anndata")
    X, y = make_blobs(120, 8, centers=3, random_state=0)
    cells = anndata.AnnData(X, obs={"cell_type": np.array(list("BTM"))[y]}, obsm={"X_pca": X[:, :6]})
    result = recommend(cells, "cluster", reducers=["pca", "obsm:X_pca"])
    assert (result.reducer, result.runner_up.heat.reducer, result.is_simpler) == ("obsm:X_pca", "pca", True)
    assert result.interval[0] < result.score == 1


def test_the_choice_is_the_same_on_two_workers(wine):
    alone, shared = (recommend(wine, "classify", reducers=["pca", "lda"], seed=3, jobs=jobs) for jobs in (1, 2))
    assert (choice_of(alone), alone.interval) == (choice_of(shared), shared.interval)
    assert [heat.score for heat in alone.heats] == [heat.score for heat in shared.heats]


def test_a_race_can_be_cancelled(wine):
    seen = []
    with pytest.raises(Cancelled):
        recommend(wine, "classify", reducers=FEW, progress=seen.append, cancel=lambda: bool(seen))
    assert seen[-1].fraction < 1


@pytest.mark.parametrize(
    ("shape", "purpose", "options", "message"),
    [
        ((100, 5), "classify", {}, "needs labels"),
        ((30, 5), "picture", {}, "at least 40 distinct rows"),
        ((100, 1), "search", {}, "No installed reducer suits"),
        ((100, 5), "plot", {}, "purpose"),
        ((100, 5), "search", {"quality": 90}, "at most 1"),
        ((100, 5), "picture", {"holdout": 0.2}, "Only classify and search"),
        ((100, 5), "search", {"reducers": "pca"}, "list of names"),
        ((100, 5), "cluster", {"reducers": ["pcaa"]}, "pcaa"),
    ],
)
def test_bad_input_is_refused_before_any_fit(shape, purpose, options, message, monkeypatch):
    monkeypatch.setattr(fitting, "embed", lambda *_: pytest.fail("A reducer was fitted."))
    with pytest.raises(DrCoreError, match=message):
        recommend(np.random.default_rng(0).normal(size=shape), purpose, **options)


def test_only_classify_admits_a_supervised_reducer(wine):
    assert "lda" in [each.name for each in make_race(wine, "classify").candidates]
    assert not {"lda", "nca"} & {each.name for each in make_race(wine, "picture").candidates}
    with pytest.raises(DrCoreError, match="fitted on the labels"):
        recommend(wine, "cluster", reducers=FEW)


def test_copies_of_a_row_do_not_narrow_the_interval():
    X, y = make_blobs(120, 3, centers=2, cluster_std=9, random_state=0)
    once, copied = (
        recommend(Dataset(X[:60], y[:60]), "classify", holdout=Dataset(X[rows], y[rows]), reducers=["pca"])
        for rows in (np.arange(60, 120), np.arange(60, 120).repeat(5))
    )
    assert np.ptp(copied.interval) == pytest.approx(np.ptp(once.interval), rel=0.1)


@pytest.mark.parametrize(("n_groups", "is_noted"), [(2, True), (60, False)])
def test_only_few_groups_are_called_too_few(n_groups, is_noted):
    data = Dataset(unit_vectors(60, 4, 1), group_by=np.arange(60) % n_groups)
    notes = recommend(data, "picture", reducers=["pca"]).all_notes
    assert any("too few groups" in note.text for note in notes) == is_noted


def test_a_search_that_keeps_all_columns_does_not_deny_that_larger_reductions_would_do():
    result = recommend(unit_vectors(200, 16, 0.97), "search", quality=0.82, reducers=["truncated_svd"])
    assert result.reducer is None
    assert max(heat.score for heat in result.heats if heat.reducer == "truncated_svd") > 0.83
    assert "No reduction is good enough in fewer bytes" in result.summary()


@pytest.mark.parametrize(
    ("purpose", "labels", "groups", "reducers", "message"),
    [
        ("classify", np.arange(60) % 2, np.arange(60) // 30, ["pca"], "30 rows are left.* 1 group"),
        ("search", None, np.arange(60) // 30, None, "30 rows are left.* 1 group"),
        ("cluster", np.arange(60) % 3, np.arange(60) % 3, ["pca"], "fewer than two classes"),
        ("classify", np.linspace(0, 1, 60), None, ["pca"], "60 different labels"),
        ("picture", None, None, [], "list of names"),
    ],
)
def test_a_refusal_names_its_true_cause(purpose, labels, groups, reducers, message):
    with pytest.raises(DrCoreError, match=message):
        recommend(Dataset(unit_vectors(60, 6, 1), labels, group_by=groups), purpose, reducers=reducers)


@pytest.mark.parametrize("purpose", ["picture", "search"])
def test_sparse_rows_are_not_blamed_for_a_misspelt_reducer(purpose):
    with pytest.raises(DrCoreError, match="pcaa cannot be raced"):
        recommend(sparse.random(80, 50, 0.2, "csr", random_state=0), purpose, reducers=["pcaa"])
