import numpy as np
import pytest
from scipy.stats import norm, wilcoxon

from dr_core.examples.recordings import recorded
from dr_core.report import lessons
from dr_core.report.figures.teaching import false_alarm_figure
from dr_core.report.lessons import explanation, lecture_printout, scipy_output, transcript
from dr_core.stats import ALTERNATIVES
from dr_core.stats.signed_rank import signed_rank_test

A = np.array([0.61, 0.72, 0.80, 0.85, 0.88, 0.90, 0.93])
B = np.array([0.68, 0.78, 0.83, 0.84, 0.92, 0.92, 0.94])


def test_scipy_prints_2_where_the_tied_ranks_give_one_and_a_half():
    assert "statistic = 2.0\n" in transcript(scipy_output(A, B))
    text = " ".join(explanation(A, B, "two-sided"))
    assert "2 by its ranks, and 1.5 by ours" in text
    assert f"breaks a tie: it sees {0.94 - 0.93!r} and {0.85 - 0.84!r} where we see 0.01" in text


def test_a_difference_that_is_only_rounding_error_is_named():
    text = " ".join(explanation(np.array([0.3, 0.1, 0.5]), np.array([0.1 + 0.2, 0.4, 0.4]), "greater"))
    assert f"a difference of {0.1 + 0.2 - 0.3!r}, which we take as zero" in text


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_every_claim_about_scipy_holds_on_tables_with_ties_zeros_and_gaps(alternative):
    rng = np.random.default_rng(0)
    seen = set()
    for n_pairs in [1, 2, 3, 5, 6, 7, 16, 20, 30, 60] * 2:
        a = rng.integers(10, 90, n_pairs)
        scale = rng.choice([100, 128])  # differences of 128ths have no rounding error
        a, b = a / scale, (a + rng.integers(-3, 6, n_pairs)) / scale
        if (a == b).all():
            continue
        printed = wilcoxon(a, b) if alternative == "two-sided" else wilcoxon(b, a, alternative=alternative)
        ours = signed_rank_test(a, b, alternative)
        a, b = np.append(a, np.nan), np.append(b, 0.5)
        assert transcript(scipy_output(a, b, alternative)).endswith(
            f"statistic = {printed.statistic}\npvalue = {printed.pvalue}"
        )
        text = " ".join(explanation(a, b, alternative))
        statistic = min(ours.w_plus, ours.w_minus) if alternative == "two-sided" else ours.w_plus
        is_same_statistic, is_same_p = printed.statistic == statistic, printed.pvalue == pytest.approx(ours.p_value)
        assert ("by ours" not in text) == is_same_statistic
        assert ("p-value is the exact" in text) == is_same_p
        assert "1 incomplete pair" in text
        causes = {cause for cause in ("floating-point", "normal approximation") if cause in text}
        assert causes or (is_same_statistic and is_same_p)
        assert scale == 100 or "floating-point" not in causes
        assert n_pairs > 13 or "normal approximation" not in causes
        seen |= causes
    assert len(seen) == 2


def test_the_lectures_code_rejects_where_its_slides_do_not():
    a, b = recorded("lecture").curves.values[0]
    statistic, p_value = wilcoxon(a, b)
    output = scipy_output(a, b)
    assert lecture_printout(output) == f"Test Statistic: {statistic}\np-value: {p_value}\nReject H_0"
    assert "here that is LSA" in lessons.why_the_decisions_differ(signed_rank_test(a, b), output, "LSA", "Doc2Vec")


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([1, 2, 3, 4, 5, 6], "agree: B is ahead"),
        ([1, 2, 3, 4, 5], "doubles the p-value"),
        ([1, -2, 3, -4], "agree: neither"),
        ([1] * 4 + [0] * 42, "when scores tie"),
    ],
)
def test_the_reason_why_the_decisions_differ_follows_the_scores(differences, expected):
    a, b = np.zeros(len(differences)), np.array(differences) / 8
    assert expected in lessons.why_the_decisions_differ(signed_rank_test(a, b), scipy_output(a, b), "A", "B")


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_the_normal_rule_is_the_lectures_and_a_disagreement_is_named(alternative):
    rng = np.random.default_rng(1)
    n_disagreements = 0
    for n in rng.integers(3, 9, 150):
        test = signed_rank_test(np.zeros(n), rng.normal(rng.choice([-1, 1]), 1, n), alternative)
        observed = {"greater": test.statistic, "less": -test.statistic, "two-sided": abs(test.statistic)}[alternative]
        bound = norm.isf(0.025 if alternative == "two-sided" else 0.05) * np.sqrt(n * (n + 1) * (2 * n + 1) / 6)
        assert lessons.normal_rule(test).endswith("Reject H₀.") == (observed > bound)
        assert lessons.exact_rule(test).endswith("Reject H₀.") == test.reject
        assert bool(lessons.rules_disagree(test)) == (test.reject != (observed > bound))
        n_disagreements += test.reject != (observed > bound)
    assert n_disagreements


def test_the_false_alarms_that_are_drawn_are_the_rejections_and_the_named_winners():
    by_test, by_confirmation, _ = false_alarm_figure([0.01, 0.5, 0.02], [False, False, True], 10, 0.05).data
    assert (by_test.y, by_confirmation.y) == ((1, 1, 2), (0, 0, 1))
