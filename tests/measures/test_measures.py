import json
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import ortho_group
from sklearn.decomposition import PCA

from dr_core import DrCoreError, score
from dr_core.measures.measure import Pair
from dr_core.measures.neighbourhoods import coranking_matrix
from dr_core.measures.space import Space
from dr_core.measures.table import MEASURES
from tests.measures.support import DEPEND_ON_ROTATION, DEPEND_ON_SCALE, data_for
from tests.support import REFERENCE, case, compare_curves, has_note

EXPECTED = json.loads((REFERENCE / "reference_values.json").read_text())
every_measure = pytest.mark.parametrize("entry", MEASURES.values(), ids=list(MEASURES))


@cache
def reference_pair(name):
    files = EXPECTED["pairs"][name]["files"]
    return [np.loadtxt(REFERENCE / files[part]["path"], delimiter=",") for part in ("X", "Y", "labels")]


@pytest.mark.parametrize(
    ("name", "key"), [(name, key) for name, pair in EXPECTED["pairs"].items() for key in pair["values"]]
)
def test_reference_values(name, key):
    X, Y, labels = reference_pair(name)
    expected = EXPECTED["pairs"][name]["values"][key]
    found = score(X, Y, key.replace("@", ":").replace("n-1", str(len(X) - 1)), labels)
    np.testing.assert_allclose(found.raw, expected["value"], rtol=0, atol=expected.get("abs_tol", EXPECTED["abs_tol"]))


@every_measure
def test_contract(entry):
    X, _, labels = reference_pair("blobs_pca")
    Y, rng = PCA(4).fit_transform(X), np.random.default_rng(0)
    order = rng.permutation(len(X))

    def value(original=X, embedding=Y, rows=slice(None)):
        return score(data_for(entry.key, original, labels[rows], rows), embedding, entry.key).value

    good, shuffled = value(), value(embedding=Y[order])
    assert entry.summary and entry.citation
    assert 0 <= shuffled <= 1 and 0 <= good <= 1
    assert entry.caution if entry.diagnostic else good > shuffled
    assert value(X @ ortho_group.rvs(10, random_state=1) + 3) == pytest.approx(good, abs=1e-6)
    assert value(sparse.csr_matrix(X)) == pytest.approx(good, abs=1e-6)
    if entry.key not in DEPEND_ON_SCALE:
        assert value(embedding=Y * 1e-3 + 5) == pytest.approx(good, abs=1e-6)
    else:
        assert value(embedding=Y * 1e-3) != pytest.approx(good, abs=1e-6)
    if entry.key not in DEPEND_ON_ROTATION:
        assert value(embedding=Y @ ortho_group.rvs(4, random_state=2)) == pytest.approx(good, abs=1e-6)
    if entry.key != "logistic_cv":  # its folds are dealt by row
        assert value(X[order], Y[order], order) == pytest.approx(good, abs=1e-6)
    with pytest.raises(DrCoreError, match="coincide"):
        value(embedding=np.ones_like(Y))


@every_measure
def test_a_sweep_gives_what_score_gives(entry):
    X, _, labels = reference_pair("blobs_pca")
    data = data_for(entry.key, X, labels)
    swept = compare_curves(data, "pca", "random_projection", entry.key, [3]).scores.iloc[0, 0]
    assert swept == pytest.approx(score(data, PCA(3).fit_transform(X), entry.key).value, abs=1e-6)


@pytest.mark.parametrize(
    "key",
    [
        "q_nx",
        "auc_r_nx",
        "koenig",
        "mrre",
        "spearman_rho",
        "stress_nonmetric",
        "sammon_scale_optimal",
        "relative_error_scale_optimal",
        "procrustes_conformal",
        "topo_product",
        "topo_function_score",
        "mean",
    ],
)
def test_rotated_counts_with_ties_are_perfect(key):
    X = reference_pair("counts_ties")[0]
    assert score(X, X @ ortho_group.rvs(6, random_state=0), key).value == pytest.approx(1, abs=1e-9)


def test_the_mean_averages_scores_and_counts_nothing_twice():
    X, Y, _ = reference_pair("blobs_pca")
    parts = [score(X, Y, "continuity", k=5).value, score(X, Y, "spearman_rho").value]
    assert score(X, Y, "mean:of=continuity+spearman_rho,k=5").value == pytest.approx(np.mean(parts))
    for members in ("q_nx+lcmc", "topo_product", "mean", ""):
        with pytest.raises(DrCoreError, match="mean"):
            score(X, Y, f"mean:of={members}")


def test_nieqa_ignores_stretched_axes():
    X = reference_pair("scurve_lle")[0]
    assert score(X, X * [1, 5, 0.2], "nieqa_local").raw == pytest.approx(0, abs=1e-6)


def test_a_graph_in_pieces_gets_the_smallest_k_that_joins_it():
    islands = np.random.default_rng(0).normal(size=(40, 4)) + 100 * (np.arange(40) % 2)[:, None]
    assert has_note(compare_curves(islands, "pca", "pca", "residual_variance_geodesic:k=5", [2]), "use k = 20")


def test_an_undefined_score_is_missing_with_its_reason():
    result = compare_curves(case("gauss_40x30"), "pca", "random_projection", "nieqa_global", [2, 3])
    assert result.scores.notna().all(axis=1).tolist() == [True, False]
    assert has_note(result, "landmarks")


def test_coranking_matrix_has_the_reference_curve():
    X, Y, _ = reference_pair("counts_ties")
    matrix = coranking_matrix(Pair(Space(X), Space(Y)), np.arange(1, 60))
    assert set(matrix.sum(axis=0)) == set(matrix.sum(axis=1)) == {60}
    curve = [matrix[:k, :k].sum() / (60 * k) for k in range(1, 60)]
    np.testing.assert_allclose(curve, EXPECTED["pairs"]["counts_ties"]["values"]["q_nx_curve"]["value"])


def test_a_function_is_a_measure(wine):
    def class_share(X, Y, labels):
        return Y.shape[1] / len(set(labels))

    result = compare_curves(wine, "pca", "isomap", class_share, [1, 3, 4])
    np.testing.assert_allclose(result.scores["pca"], [1 / 3, 1, np.nan])
    assert has_note(result, "gave 1.33333", "from 0 to 1")
    assert score(wine.X, wine.X, lambda X, Y, weight=0: weight, weight=0.25).value == 0.25
    with pytest.raises(DrCoreError, match="same labels"):
        compare_curves(wine, "pca", "lda", class_share, [1])
