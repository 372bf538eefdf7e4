import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dr_core.stats.confirmation import Differences, Rule, confirm, looks_up_to, one_look, split_in_half
from tests.stats.oracles import holm

DIMS = np.arange(2, 6)
NOISE = np.random.default_rng(0).normal(0, 0.01, (20, 2, 4))
CROSSING = np.array([0.1, 0.0, -0.05, -0.05])
WINNERS = ("a_better", "b_better")


def pair_of(differences, all_rows=None):
    return Differences(differences, differences.mean(axis=(0, 1)) if all_rows is None else np.ones(4) * all_rows, DIMS)


def confirmed(differences, all_rows=None, splits=None, margin=0.001, alpha=0.05, most=20, **settings):
    rule = Rule(one_look(splits) if splits else looks_up_to(most), alpha, margin, 100, **settings)
    return confirm({0: pair_of(differences, all_rows)}, rule, [0]).get(0)


def t_test(means):
    """The standard error and p-value of an array of shape (split, half), written out from the method's page."""
    within = np.mean([(first - second) ** 2 / 4 for first, second in means])
    variance = max(within - stats.tvar(means.mean(axis=1)) / 2, within / 2) if len(means) >= 10 else within
    return np.sqrt(variance), 2 * stats.t.sf(abs(means.mean()) / np.sqrt(variance), len(means))


@pytest.mark.parametrize("splits", [5, 9, 10, 20])
def test_a_fixed_number_of_splits_is_one_t_test_at_alpha(splits):
    differences = NOISE[:splits] + 0.005
    error, p_value = t_test(differences.mean(axis=2))
    found = confirmed(differences, splits=splits)
    assert (found.estimate, found.standard_error, found.p_value) == pytest.approx((differences.mean(), error, p_value))
    assert (found.splits, found.level) == (splits, 0.95)
    assert found.interval == pytest.approx(stats.t.interval(0.95, splits, differences.mean(), error))
    first = differences[..., 0]
    assert found.band[0] == pytest.approx(stats.t.interval(1 - 0.05 / 4, splits, first.mean(), t_test(first)[0]))


def test_without_credit_the_standard_error_is_that_of_one_split():
    found = confirmed(NOISE, splits=20, credits_averaging=False)
    assert found.standard_error == pytest.approx(np.sqrt(np.mean(np.diff(NOISE.mean(axis=2)) ** 2) / 4))


@given(st.integers(0, 9999), st.floats(0, 0.03))
def test_the_looks_follow_their_table(seed, lead):
    differences = np.random.default_rng(seed).normal(lead, 0.01, (20, 2, 4))
    for splits, level, hopeless in [(2, 0.005, 1), (5, 0.01, 0.5), (10, 0.005, 0.3), (20, 0.04, 0)]:
        p_value = t_test(differences[:splits].mean(axis=2))[1]
        if p_value < level or p_value > hopeless:
            break
    found = confirmed(differences, all_rows=0, margin=0)
    assert (found.splits, found.outcome in WINNERS) == (splits, p_value < level)
    low, high = found.interval
    assert (low > 0 or high < 0) == (found.outcome in WINNERS)
    assert found.level == pytest.approx(1 - level if p_value < 0.05 else 0.95)
    assert found.interval == pytest.approx(stats.t.interval(found.level, splits, found.estimate, found.standard_error))


@given(st.integers(0, 9999), st.floats(-0.03, 0.03), st.floats(0, 0.3))
def test_swapping_the_sides_mirrors_the_verdict(seed, lead, crossing):
    differences = np.random.default_rng(seed).normal(lead, 0.01, (20, 2, 4)) + crossing * CROSSING
    found, mirrored = confirmed(differences), confirmed(-differences)
    assert mirrored.outcome == dict(zip(WINNERS, WINNERS[::-1], strict=True)).get(found.outcome, found.outcome)
    assert (mirrored.splits, mirrored.p_value) == (found.splits, found.p_value)


@pytest.mark.parametrize(
    ("differences", "settings", "outcome", "splits"),
    [
        (NOISE + 0.2, {}, "b_better", 2),
        (NOISE - 0.2, {}, "a_better", 2),
        (NOISE - NOISE[:5].mean(), {"all_rows": 0}, "too_little_evidence", 5),
        (NOISE, {"margin": 0.2}, "practically_equal", 2),
        (NOISE / 1e4 + 0.00005, {}, "practically_equal", 2),
        (NOISE + 0.2, {"all_rows": -0.1}, "depends_on_sample_size", 2),
        (NOISE + CROSSING, {}, "depends_on_dimension", 5),
        (NOISE * 0, {}, "practically_equal", 2),
        (NOISE * 0 + 0.1, {}, "too_little_evidence", 20),
        (NOISE * 0 + 0.1, {"most": 5}, "too_little_evidence", 5),
    ],
)
def test_outcomes(differences, settings, outcome, splits):
    found = confirmed(differences, **settings)
    assert (found.outcome, found.splits, found.needs_more_splits) == (outcome, splits, False)


def test_crossing_curves_stop_no_run_before_the_band_settles_them():
    differences = NOISE + np.array([-0.002, 0.3, 0.3, 0.3])
    assert confirmed(differences, all_rows=np.array([0, 0.3, 0.3, 0.3])).splits == 2
    found = confirmed(differences, all_rows=np.array([-0.01, 0.3, 0.3, 0.3]))
    assert (found.outcome, found.splits) == ("b_better", 20)


def test_a_lead_at_one_dimension_needs_all_rows_to_agree():
    assert confirmed(NOISE + CROSSING).leaders == ("B", None, "A", "A")
    assert confirmed(NOISE + CROSSING, all_rows=-0.05).outcome != "depends_on_dimension"


def test_no_spread_gives_no_p_value_unless_identical():
    assert [confirmed(NOISE * 0 + shift).p_value for shift in (0, 0.1)] == [1, None]


def test_a_replay_says_when_the_splits_run_out():
    assert confirmed(NOISE[:2] + 0.2).outcome == "b_better"
    stricter = confirmed(NOISE[:2] + 0.2, alpha=1e-5)
    assert (stricter.outcome, stricter.needs_more_splits) == ("too_little_evidence", True)


def test_dimensions_that_lack_a_score_are_left_out():
    differences = NOISE + 0.2
    differences[1, 0, 3] = np.nan
    assert confirmed(differences, all_rows=0.2).dims_left_out == (5,)
    assert confirmed(differences * np.nan, all_rows=0.2) is None


@given(st.integers(0, 9999))
def test_several_pairs_get_holms_correction(seed):
    rng = np.random.default_rng(seed)
    pairs = {key: pair_of(rng.normal(rng.uniform(0, 0.02), 0.01, (5, 2, 4)), 0.01) for key in range(6)}
    found = confirm(pairs, Rule(one_look(5), 0.05, 0, 100), pairs).values()
    rejected = holm([each.p_value for each in found]) <= 0.05
    assert [each.outcome == "b_better" for each in found] == list(rejected)


def test_only_the_deciding_pairs_keep_a_run_going():
    pairs = {"clear": pair_of(NOISE + 0.3), "close": pair_of(NOISE * 0 + 0.1)}
    rule = Rule(looks_up_to(20), 0.05, 0, 100)
    assert [confirm(pairs, rule, deciding)["clear"].splits for deciding in (["clear"], pairs)] == [2, 20]


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 5))
def test_halves_are_stratified_and_keep_duplicates_together(seed, copies, n_classes):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(41), copies))
    labels = rng.integers(n_classes, size=41)[groups]
    first = split_in_half(groups, labels, seed)
    assert not set(groups[first]) & set(groups[~first])
    for chosen in [labels >= 0, *(labels == label for label in range(n_classes))]:
        assert abs(first[chosen].sum() - (~first)[chosen].sum()) <= copies
