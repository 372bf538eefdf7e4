"""The first line of a result, as a headline and its caveat.

Over the dimensions of one data set, only the confirmation may call a reducer better. Without it, the first line says
what was scored.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from dr_core.options import describe_dims
from dr_core.report import standings
from dr_core.report.conditions import interval_name, without_halving
from dr_core.report.sentences import counted, in_a_row, joined, number, who_scored_higher
from dr_core.results.own_scores import OwnScores
from dr_core.stats.confirmation import (
    A_BETTER,
    B_BETTER,
    DEPENDS_ON_DIMENSION,
    DEPENDS_ON_SAMPLE_SIZE,
    NO_SPREAD,
    PRACTICALLY_EQUAL,
    Confirmation,
)
from dr_core.stats.friedman import RankResult
from dr_core.stats.signed_rank import SignedRankResult, has_too_few_pairs, paired_differences

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.comparison import Comparison
    from dr_core.results.curves import Curves
    from dr_core.results.ranking import Ranking

LECTURE_TEST = "The lecture's test on these curves"
SWAMPED = "Caution: an extreme value swamps the others, so this result may mislead (see the notes)."
_MORE_SPLITS = "The confirmation ran out of splits: run it again with these settings."
_WINNING_SIDE = {A_BETTER: "A", B_BETTER: "B"}


def of_comparison(result: Comparison) -> tuple[str, str]:
    curves, found = result.curves, result.confirmation
    if not found:
        return _with_caution(_scores_of_two(curves), [curves]), _why_no_verdict(curves)
    caveat = in_a_row(
        _exceptions(found, curves),
        _coverage([found]),
        _MORE_SPLITS if found.needs_more_splits else "",
        _fixed_caveat(curves),
    )
    return _with_caution(_outcome(found, curves), [curves]), caveat


def _outcome(found: Confirmation, curves: Curves) -> str:
    a, b = curves.reducer_names
    ahead, behind = (b, a) if found.estimate > 0 else (a, b)
    measure = _in_measure(curves, curves.measure_labels[0])
    average = " on average" if len(found.dims) > 1 else ""
    if found.outcome in (*_WINNING_SIDE, DEPENDS_ON_SAMPLE_SIZE):
        low, high = sorted(np.sign(found.estimate) * np.array(found.interval))
        size = f"by {number(abs(found.estimate))}{average} ({interval_name(found)} {number(low)} to {number(high)})"
        if curves.is_same_method(0, 1):
            return f"A false alarm: {ahead} leads {measure} {size}, but both sides are the same method."
        if found.outcome in _WINNING_SIDE:
            return f"{ahead} is better than {behind} {measure}: {size}."
        return (
            f"It depends on the sample size: {measure}, {ahead} leads on half the rows {size}, but {behind} leads "
            f"by {number(abs(found.all_rows_difference))} {without_halving(curves)}."
        )
    if found.outcome == DEPENDS_ON_DIMENSION:
        if curves.is_same_method(0, 1):
            return f"A false alarm: the curves cross {measure}, but both sides are the same method."
        places = [f"{name} is better at {dims}" for name, dims in _leads(found, curves).values()]
        return f"It depends on the dimension: {measure}, {', and '.join(places)}."
    if found.outcome == PRACTICALLY_EQUAL:
        if np.abs(found.band).max() < NO_SPREAD:
            return f"{a} and {b} are practically equal {measure}: their scores are identical in every half."
        within = f"they are within the margin of {number(found.margin)}{average} ({interval_name(found)})"
        return f"{a} and {b} are practically equal {measure}: {within}."
    undecided = f"There is too little evidence to say whether {a} or {b} is better {measure}."
    if found.needs_more_splits:
        return undecided
    if found.standard_error < NO_SPREAD:
        return f"{undecided} Both halves always give the same difference, so it cannot be tested."
    low, high = (f"{number(abs(end))} for {b if end > 0 else a}" for end in found.interval)
    return f"{undecided} The lead could be anything from {low} to {high} ({interval_name(found)})."


def _coverage(confirmations: Collection[Confirmation]) -> str:
    if not any(found.dims_left_out for found in confirmations):
        return ""
    if len(covered := {found.dims for found in confirmations}) > 1:
        return "This covers only some of the dimensions."
    return f"This covers {describe_dims(covered.pop())} only."


def _exceptions(found: Confirmation, curves: Curves) -> str:
    """An answer about the mean over the dimensions can hide a lead at some of them."""
    if found.outcome not in (*_WINNING_SIDE, PRACTICALLY_EQUAL) or curves.is_same_method(0, 1):
        return ""
    winner = _WINNING_SIDE.get(found.outcome)
    places = [f"{name} leads at {dims}" for side, (name, dims) in _leads(found, curves).items() if side != winner]
    return f"But {', and '.join(places)}." if places else ""


def leads(found: Confirmation, curves: Curves) -> str:
    """Say where the confirmation's band shows a lead."""
    places = [f"for {name} at {dims}" for name, dims in _leads(found, curves).values()]
    if not places:
        return "The band shows no lead at any single dimension."
    return f"The band shows a lead {', and '.join(places)}."


def _leads(found: Confirmation, curves: Curves) -> dict[str, tuple[str, str]]:
    """Return the name of each side that leads somewhere, and its dimensions, as in "d = 2–5, 9"."""
    leader_at = dict(zip(found.dims, found.leaders, strict=True))
    runs: dict[str, list[str]] = {}
    for side, run in groupby(curves.dims, leader_at.get):
        first, *others = run
        if side:
            runs.setdefault(side, []).append(f"{first}–{others[-1]}" if others else str(first))
    names = dict(zip("AB", curves.reducer_names, strict=True))
    return {side: (names[side], f"d = {', '.join(spans)}") for side, spans in runs.items()}


def _scores_of_two(curves: Curves) -> str:
    (a, b), scores = curves.reducer_names, curves.values[0]
    measure = _in_measure(curves, curves.measure_labels[0])
    if len(curves.dims) > 1 or np.isnan(scores).any():
        return who_scored_higher(paired_differences(*scores), a, b, f" {measure}")
    first, second = scores[:, 0]
    digits = next((digits for digits in range(4, 12) if round(first, digits) != round(second, digits)), 4)
    return f"{a} scored {first:.{digits}f} and {b} {second:.{digits}f} {measure}."


def _in_measure(curves: Curves, measure: str) -> str:
    return f"in {measure}" if len(curves.dims) > 1 else f"in {measure} at d = {curves.dims[0]}"


def _why_no_verdict(curves: Curves) -> str:
    if not curves.request.confirm:
        why = "it was turned off"
    elif curves.why_unconfirmed:
        why = curves.why_unconfirmed
    else:
        why = "it lacks scores that it needs" if curves.n_splits else "it has not run"
    return f"There is no verdict from the confirmation: {why}."


def _fixed_caveat(curves: Curves) -> str:
    """An embedding made elsewhere cannot be refitted, so nothing follows for its method."""
    fixed = [name for index, name in enumerate(curves.reducer_names) if curves.is_fixed(index)]
    refitted = [name for name in curves.reducer_names if name not in fixed]
    if not fixed:
        return ""
    if not refitted:
        return f"This is about these {'two ' if len(fixed) == 2 else ''}embeddings, not the methods that made them."
    return (
        f"{joined(fixed)} saw all the rows, while {joined(refitted)} {'was' if len(refitted) == 1 else 'were'} "
        "refitted on each half, so this does not compare the methods."
    )


def _with_caution(headline: str, runs: Sequence[Curves]) -> str:
    return f"{SWAMPED} {headline}" if any(curves.is_swamped for curves in runs) else headline


def remark(result: Comparison) -> str:
    """Say why the lecture's test disagrees with the verdict, or why its rejection is no verdict."""
    found, test = result.confirmation, result.test
    names = dict(zip("AB", result.curves.reducer_names, strict=True))
    by_test = _side_asked_about(test) if test.reject else None
    if by_test and result.curves.is_same_method(0, 1):
        return "This rejection is a false alarm: both sides are the same method, and only their seeds differ."
    shared_rows = "it takes each dimension as fresh evidence, though all of them share the same rows"
    if not found:
        return f"This is no verdict, because {shared_rows}." if by_test else ""
    winner = _WINNING_SIDE.get(found.outcome)
    if found.outcome == DEPENDS_ON_DIMENSION:
        why = "it gives one answer for all dimensions, so it cannot show that the curves cross"
    elif by_test == winner:
        return ""
    elif winner and test.alternative != "two-sided" and _side_asked_about(test) != winner:
        why = f"it asks only about a lead of {names[_side_asked_about(test)]}, so it cannot show one of {names[winner]}"
    elif winner and has_too_few_pairs(test):
        why = f"it has {counted(test.n, 'differing pair')}, which is too few to reject"
    elif winner:
        why = f"it ranks the differences on one sample, while the verdict averages them over {2 * found.splits} halves"
    elif found.outcome == PRACTICALLY_EQUAL:
        why = "it counts a steady lead, however small that is"
    elif found.outcome == DEPENDS_ON_SAMPLE_SIZE:
        why = "it sees one sample size only"
    else:
        why = shared_rows
    return f"The test differs from the verdict because {why}."


def _side_asked_about(test: SignedRankResult) -> str:
    """Return the side that a rejection favours. Only a two-sided test takes it from the scores."""
    if test.alternative == "two-sided":
        return "B" if test.statistic > 0 else "A"
    return "B" if test.alternative == "greater" else "A"


def of_ranking(result: Ranking) -> tuple[str, str]:
    first, names = result.curves[0], standings.names_of(result)
    measure = first.measure_labels[0] if len(first.measure_labels) == 1 else "the mean of the measures"
    if len(result.curves) == 1 and result.best:
        headline, caveat = _best_reducers(result, result.best, _in_measure(first, measure))
    elif not result.test:
        headline = f"There is no ranking: no {result.unit} has a score for every reducer."
        caveat = "The notes give the cause."
    elif len(result.curves) > 1:
        headline, caveat = standings.headline(result.test, names, result.unit), ""
    else:
        headline = _best_mean(result.test, names, f"highest mean score {_in_measure(first, measure)}")
        caveat = _why_no_verdict(first)
    return _with_caution(headline, result.curves), caveat


def _best_reducers(result: Ranking, best: Sequence[str], measure: str) -> tuple[str, str]:
    names, leader = standings.names_of(result), best[0]
    rivals = {b if a == leader else a: found for (a, b), found in result.pairs.items() if leader in (a, b)}
    methods = [key for key in rivals if not result.is_same_method(leader, key)]
    beaten = {names[key]: abs(rivals[key].estimate) for key in methods if key not in best}
    crossing = [names[key] for key in methods if rivals[key].outcome == DEPENDS_ON_DIMENSION]
    twins = [names[key] for key in rivals if key not in methods and key not in best]
    unscored = [names[key] for key in names if key != leader and key not in rivals]
    level = [*(names[key] for key in best), *twins]
    wins = ""
    if beaten:
        least = number(min(beaten.values()))
        size = f"by {least} on average" if len(beaten) == 1 else f"its smallest mean lead is {least}"
        wins = f"{names[leader]} is better than {joined(beaten)} {measure}: {size}."
    headline = f"{joined(level)} cannot be told from the best {measure}." if len(level) > 1 else wins
    caveat = in_a_row(
        wins if len(level) > 1 else "",
        f"Against {joined(crossing)}, the lead of {names[leader]} depends on the dimension." if crossing else "",
        f"The lead of {names[leader]} over {joined(twins)} is a false alarm: only the seeds differ." if twins else "",
        f"Missing scores kept {joined(unscored)} out of this." if unscored else "",
        _coverage(rivals.values()),
        _MORE_SPLITS if any(found.needs_more_splits for found in rivals.values()) else "",
        _fixed_caveat(result.curves[0]),
    )
    return headline, caveat


def _best_mean(test: RankResult, names: standings.Names, what: str, higher_is_better: bool = True) -> str:
    best = max(test.mean_scores) if higher_is_better else min(test.mean_scores)
    is_best = np.isclose(test.mean_scores, best, rtol=1e-12, atol=0)
    leaders = [names[key] for key in np.compress(is_best, test.names)]
    return f"{joined(leaders)} {'has' if len(leaders) == 1 else 'share'} the {what}."


def of_own_scores(result: OwnScores) -> tuple[str, str]:
    test, names = result.test, {name: name for name in result.names}
    no_verdict = "There is no verdict: the rows are dimensions of one run, which are not independent evidence."
    if isinstance(test, RankResult):
        if not result.is_by_dimension:
            return standings.headline(test, names, result.unit), ""
        what = f"{'highest' if result.higher_is_better else 'lowest'} mean score"
        return _best_mean(test, names, what, result.higher_is_better), no_verdict
    a, b = result.names
    differences = paired_differences(result.merits[0], result.merits[1], any_scale=True)
    scored = who_scored_higher(
        differences, a, b, unit=result.unit, higher="higher" if result.higher_is_better else "lower"
    )
    if result.is_by_dimension:
        return scored, no_verdict
    claimed, other = (b, a) if _side_asked_about(test) == "B" else (a, b)
    is_ahead = test.statistic > 0 if claimed == b else test.statistic < 0
    if test.reject and is_ahead:
        return f"{claimed} is better than {other}.", scored
    if test.alternative == "two-sided":
        headline, limit = f"No difference is shown between {a} and {b}.", ""
    else:
        headline = f"The test does not show a lead of {claimed} over {other}."
        limit = f"Only a two-sided test also asks about a lead of {other}." if test.statistic and not is_ahead else ""
    if test.n and has_too_few_pairs(test):
        limit = f"With {counted(test.n, 'differing pair')}, the test cannot reject."
    return headline, in_a_row(scored, limit)
