"""Over results of every shape, no sentence in any renderer contradicts the verdict or the numbers."""

import ast
import html
import json
import re
from collections import Counter
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dr_core
from dr_core.report import code, documents, lessons, tables
from dr_core.report.figures import curves as figures
from dr_core.report.figures import teaching
from dr_core.report.figures.charts import render
from dr_core.report.outline import Figure, Table, outline_of, summary
from dr_core.results.comparison import Comparison
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.stats import ALTERNATIVES
from dr_core.writing import to_json
from tests.made_up_results import SHAPES, build_curves, random_curves, random_scores, with_names

SIZES = (1, 2, 5, 9, 20)
ALPHAS = (1e-6, 0.01, 0.05, 0.05, 0.2, 0.7)
HOSTILE_NAMES = ("<b>x</b> & $1_a$", "50% {y} (k=1)", "a+b [#]", "W")
NUMBER = r"(−?\d+(?:\.\d+)?)"


@pytest.fixture(autouse=True)
def no_painting(monkeypatch):
    """Painting is slow, and has its own test."""
    monkeypatch.setattr(documents, "render", lambda *_: b"")


def seeded(shape):
    return np.random.default_rng(SHAPES.index(shape))


def some_curves(rng, shape, n_reducers, n_dims, name="Wine"):
    twins = ["pca", "pca", "lle", "isomap"][:n_reducers] if rng.random() < 0.2 else None
    curves = random_curves(rng, shape, n_reducers, n_dims, reducers=twins, name=name)
    is_plain = not (twins or curves.tuning or curves.has_fixed_embeddings)
    return with_names(curves, HOSTILE_NAMES[:n_reducers]) if is_plain and rng.random() < 0.4 else curves


def comparisons(shape):
    rng = seeded(shape)
    for n_dims, alternative in product(SIZES, ALTERNATIVES):
        method, margin = str(rng.choice(["exact", "normal"])), float(rng.choice([0, 0.001, 0.001, 0.02, 1]))
        yield Comparison(some_curves(rng, shape, 2, n_dims), alternative, float(rng.choice(ALPHAS)), method, margin)


def read_html(markup):
    assert "<b>" not in markup
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def read_caption(table):
    text = re.search(r"\\caption\{(.*)\}\n", table)[1]
    assert text.isascii()
    signs = {"$-$": "−", "--": "–", r"$\cdot$": "·", r"\ldots{}": "…", "$_0$": "₀", "$_1$": "₁", "{[}": "[", "{]}": "]"}
    for command, sign in (signs | {r"\textless{}": "<", r"\textgreater{}": ">"}).items():
        text = text.replace(command, sign)
    return re.sub(r"\\([&%$#_{}])", r"\1", text)


def rendered(result):
    """What a reader sees in each renderer."""
    texts = {"summary": result.summary(), "details": result.summary(details=True)}
    if not isinstance(result, OwnScores):
        texts |= {"repr": repr(result), "methods": result.methods(), "notebook": read_html(result._repr_html_())}
    if isinstance(result, Comparison):
        texts |= {
            "report": read_html(documents.html_report(result)),
            "latex": read_caption(documents.latex_table(result)),
        }
    assert_readable(*texts.values())
    verdict = texts["summary"].splitlines()[0]
    assert all(verdict in text for text in texts.values())
    return texts


def assert_readable(*texts):
    for text in texts:
        assert text
        assert not re.search(r"\b(nan|inf|None)\b(?!,)|(?<![\d.,])1 (dimension|row|pair)s", text), text


def called_better(text, names):
    """Who is said to be better anywhere in the text, except in a hypothesis or a question."""
    for a, b in permutations(names, 2):
        for question in (f"H₁: {a} is better", f"H₀: Neither {a} nor {b} is better", f"{a} or {b} is better"):
            text = text.replace(question, "")
    found = {name for name in names if f"{name} is better" in text or f"{name} beats" in text}
    assert bool(found) == bool(re.search("(?<!(?:gher|ower)) is better| beats |winner", text)), text
    return found


def numbers_in(pattern, text):
    return [float(number.replace("−", "-")) for number in re.search(pattern.replace("#", NUMBER), text).groups()]


def about(expected):
    return pytest.approx(expected, rel=6e-3, abs=1e-11)


def dims_after(words, text, dims):
    spans = re.search(rf"{re.escape(words)} d = (\d+(?:(?:–|, )\d+)*)", text)[1].split(", ")
    ends = [[int(end) for end in span.split("–")] for span in spans]
    return [dim for dim in dims if any(span[0] <= dim <= span[-1] for span in ends)]


def signed_rank_sum(a, b):
    differences = (b - a).round(12)
    differences = differences[np.abs(differences) > 0]
    return np.sum(np.sign(differences) * stats.rankdata(np.abs(differences)))


def assert_counts_agree(sentence, scores, names):
    differences = pd.Series(scores[1] - scores[0]).round(12).dropna()
    wins = dict(zip(names, [(differences < 0).sum(), (differences > 0).sum()], strict=True))
    assert ("never both" in sentence) == differences.empty
    assert ("identical" in sentence) == (not differences.empty and not differences.any())
    if differences.any():
        leader, other = sorted(wins, key=wins.get, reverse=True)
        assert f"{leader} scored " in sentence
        assert f" at {wins[leader]} of {differences.size} " in sentence
        assert (f", and {other} at {wins[other]}." in sentence) == (wins[other] > 0)


def assert_no_verdict_agrees(verdict, curves):
    why = curves.why_unconfirmed or ("lacks scores" if curves.n_splits else "has not run")
    assert "no verdict" in verdict
    assert (why if curves.request.confirm else "turned off") in verdict


def assert_interval_agrees(verdict, result):
    """The printed figures are those of a t interval, at the printed level, on the stored halves."""
    found, (a, b) = result.confirmation, result.curves.reducer_names
    halves = result.curves.halves[0][:, : 2 * found.splits][..., np.isin(result.dims, found.dims)]
    estimate, (level,) = (halves[1] - halves[0]).mean(), numbers_in("#% interval", verdict)
    width = stats.t.isf((1 - level / 100) / 2, found.degrees_of_freedom) * found.standard_error
    if found.outcome in ("a_better", "b_better", "depends_on_sample_size"):
        sign = np.sign(estimate)
        assert re.search(f"{re.escape(b if sign > 0 else a)} (is better than|leads (on half|in))", verdict)
        printed = numbers_in(r" by #.*interval # to #\)", verdict)
        assert printed == about([sign * estimate, sign * estimate - width, sign * estimate + width])
        assert min(printed) > 0
    elif found.outcome == "practically_equal":
        assert abs(estimate) + width <= numbers_in("margin of #", verdict)[0] + 1e-9
    else:
        low, high = estimate - width, estimate + width
        sides = [re.escape(b if end > 0 else a).replace("#", r"x23") for end in found.interval]
        assert numbers_in(f"from # for {sides[0]} to # for {sides[1]} ", verdict) == about([abs(low), abs(high)])
        assert low <= 0 <= high


def assert_verdict_agrees(result, texts):
    found, curves, verdict = result.confirmation, result.curves, texts["summary"].splitlines()[0]
    a, b = names = curves.reducer_names
    winners = {"a_better": {a}, "b_better": {b}, "depends_on_dimension": {a, b}}.get(found and found.outcome, set())
    has_lead = bool(winners or (found and found.outcome == "depends_on_sample_size"))
    is_false_alarm = has_lead and curves.is_same_method(0, 1)
    assert verdict.startswith("A false alarm") == is_false_alarm
    for text in texts.values():
        assert called_better(text, names) == (set() if is_false_alarm else winners)
    if not found:
        assert_no_verdict_agrees(verdict, curves)
        if len(result.dims) > 1 or np.isnan(curves.values).any():
            assert_counts_agree(verdict, curves.values[0], names)
        else:
            assert numbers_in(r"scored # and .* # in ", verdict) == pytest.approx(curves.values[0, :, 0], abs=5e-5)
        return
    assert ("practically equal" in verdict) == (found.outcome == "practically_equal")
    assert ("This covers" in verdict) == (list(found.dims) != result.dims)
    if "interval" in verdict:
        assert_interval_agrees(verdict, result)
    else:
        assert found.outcome == "depends_on_dimension" or found.needs_more_splits or found.standard_error < 1e-12
    for side, name in zip("AB", names, strict=True):
        leads = [dim for dim, leader in zip(found.dims, found.leaders, strict=True) if leader == side]
        if leads and not curves.is_same_method(0, 1) and (len(winners) == 2 or winners == set(names) - {name}):
            verb = "is better" if len(winners) == 2 else "leads"
            assert dims_after(f"{name} {verb} at", verdict, result.dims) == leads


def assert_lecture_agrees(result, texts):
    test, found, summary = result.test, result.confirmation, texts["summary"]
    if len(result.dims) == 1:
        assert not any("W = " in text for text in texts.values())
        assert "p = " not in summary.partition("Notes:")[0]
        return
    total = signed_rank_sum(*result.curves.values[0])
    for name, text in texts.items():
        assert name == "repr" or numbers_in("W = #", text) == [total]
    assert [float(p) for p in re.findall(r"p = ([\de.-]+)\. ", summary)] == pytest.approx([test.p_value], rel=0.05)
    assert summary.partition("Notes:")[0].count("p = ") == 1
    assert ("Reject H₀" in summary) == (test.p_value < result.alpha)
    side = {"greater": "b", "less": "a", "two-sided": "b" if total > 0 else "a"}[result.alternative]
    outcome = found.outcome if found and found.outcome.endswith(("better", "dimension")) else None
    agrees = outcome == (f"{side}_better" if test.reject else None)
    needs_remark = not agrees or (test.reject and result.curves.is_same_method(0, 1))
    assert len(summary.split("\n\n")[1].splitlines()) == 2 + needs_remark


def assert_conditions_agree(result, curves, texts):
    verdict, line = texts["summary"].splitlines()[:2]
    assert (f"{curves.data.n_groups} groups" in line) == (curves.data.n_groups is not None)
    assert ("the fitted rows" in line) == (curves.held_out is None)
    assert ("held-out" in texts["details"].lower()) <= (curves.held_out is not None)
    if curves.held_out:
        assert "on all rows" not in texts["details"].lower()
    found = result.confirmation if isinstance(result, Comparison) else result.best and next(iter(result.pairs.values()))
    if found:
        fixed = [key.startswith("file:") for key in curves.request.reducers]
        assert ("not the methods that made them" in verdict) == all(fixed)
        assert ("refitted on each half" in verdict) == (any(fixed) and not all(fixed))
        assert ("new rows from the same source" in texts["details"]) == (not any(fixed))
        assert numbers_in("split # times", texts["methods"]) == [found.splits]
        assert numbers_in("# degrees of freedom", texts["methods"]) == about([found.degrees_of_freedom])
        assert ("sequential" in texts["methods"]) == (curves.request.splits is None)


def test_the_random_comparisons_reach_every_outcome():
    results = [result for shape in SHAPES for result in comparisons(shape)]
    outcomes = Counter(result.confirmation and result.confirmation.outcome for result in results)
    assert len(outcomes) == 7, outcomes
    assert any(result.confirmation is None and result.splits_wanted for result in results)
    assert any(result.confirmation and result.confirmation.needs_more_splits for result in results)


@pytest.mark.parametrize("shape", SHAPES)
def test_comparisons(shape, tmp_path):
    for index, result in enumerate(comparisons(shape)):
        curves, texts = result.curves, rendered(result)
        assert_verdict_agrees(result, texts)
        assert_lecture_agrees(result, texts)
        assert_conditions_agree(result, curves, texts)
        flips = False
        if curves.tuning and not curves.is_same_method(0, 1):
            gaps = pd.DataFrame(np.hstack([np.diff(curves.tuning.untuned.T), np.diff(result.scores)]))
            flips = gaps.dropna().mean().round(12).prod() < 0
        assert ("Tuning changes the order" in texts["summary"]) == flips
        twice = replace(curves, values=np.tile(curves.values, (2, 1, 1)), measure_labels=("One", "Two"))
        for answer in (lessons.second_act_answer(result), lessons.lecture_answer(twice)):
            assert_readable(answer)
            assert not called_better(answer, curves.reducer_names)
        assert lines_besides_table_and_notes(replace(result, curves=twice)) <= 8
        ast.parse(code.python_code(result))
        result.save(tmp_path / "result.json")
        assert dr_core.load_result(tmp_path / "result.json").summary(details=True) == texts["details"]
        if index in (0, 10):  # figures are slow
            assert_figures_agree(result)


def lines_besides_table_and_notes(result):
    text, outline = summary(result, quality=0.25), outline_of(result)
    assert "For a score of 0.25" in text
    (table,) = [block.frame for block in outline.body if isinstance(block, Table)]
    n_note_lines = len(outline.notes) + bool(outline.notes)
    return sum(map(bool, text.splitlines())) - (1 + len(table)) - n_note_lines


def assert_figures_agree(result):
    assert len(figures.figures_of(result, "difference")[0].data) == 2
    if result.confirmation:
        assert figures.figures_of(result, "band")[0].data[1].y == result.confirmation.differences
    steps, ranks = teaching.unfolded(result.scores)
    assert (len(steps), ranks.sum()) == (len(result.dims), result.test.statistic)
    if result.test.n:
        assert_readable(*teaching.formulas(result.test))
        bars = teaching.null_figure(ranks, result.test).data[:2]
        assert sum(sum(bar.y) for bar in bars) == pytest.approx(1)


@pytest.mark.parametrize(
    ("shape", "n_dims", "file_format", "mark"),
    [("identical", 1, "png", b"PNG"), ("some missing", 9, "svg", b"<svg"), ("all missing", 2, "svg", b"<svg")],
)
def test_images(shape, n_dims, file_format, mark):
    rng = seeded(shape)
    result = Comparison(
        build_curves(random_scores(rng, shape, (2, n_dims)), random_scores(rng, shape, (2, 10, n_dims)))
    )
    drawn = documents.main_figures(result) + ([figures.band_chart(result)] if result.confirmation else [])
    assert mark in render(drawn, file_format)


def assert_ranks_agree(sentence, test, merits, names):
    mean_ranks = merits.dropna().round(12).rank(axis=1, ascending=False).mean()
    assert dict(zip(test.names, test.mean_ranks, strict=True)) == pytest.approx(mean_ranks.to_dict())
    best = mean_ranks.index[mean_ranks == mean_ranks.min()]
    if len(best) == len(names):
        assert "same mean rank" in sentence
    else:
        place = "ranks first" if len(best) == 1 else "shares first place"
        assert sentence.startswith(tuple(f"{names[name]} {place}" for name in best))
    for pair in test.pairs:
        assert signed_rank_sum(*merits.dropna()[[pair.behind, pair.ahead]].to_numpy().T) == pair.statistic
        if pair.reject and pair.behind == test.names[0]:
            assert f"{names[pair.ahead]} beats {names[pair.behind]}" in sentence


def assert_best_mean_agrees(verdict, merits, names):
    means = merits.dropna().mean().round(12)
    leaders = re.split(", | and ", re.split(" (?:has|share) the ", verdict)[0])
    assert set(leaders) == {names[key] for key in means.index[means == means.max()]}


def assert_best_agree(result, texts, names):
    """The first line names those that cannot be told from the best, and says whom the first of them beats."""
    verdict, table, leader = texts["summary"].splitlines()[0], result.confirmation, result.best[0]
    behind = set(table[table["confirmed"] & (table["ahead"] == leader)]["behind"])
    twins = {key for key in behind if result.is_same_method(leader, key)}
    assert ("false alarm" in verdict) == bool(twins)
    for text in texts.values():
        assert called_better(text, names.values()) == ({names[leader]} if behind - twins else set())
    if behind - twins:
        beaten = re.search(r" is better than (.*?) in Trust", verdict)[1]
        gaps = table[(table["ahead"] == leader) & table["behind"].isin(behind - twins)]["estimate"]
        assert numbers_in("(?:: by|lead is) #", verdict) == about([gaps.min()])
        assert set(re.split(", | and ", beaten)) == {names[key] for key in behind - twins}
    if len(result.best) > 1 or twins:
        level = re.split(", | and ", verdict.partition(" cannot be told from the best")[0])
        assert set(level) == {names[key] for key in (*result.best, *twins)}


@pytest.mark.parametrize("shape", SHAPES)
def test_rankings_on_one_data_set(shape):
    rng = seeded(shape)
    for n_dims in (1, 2, 5, 9, 9, 9):
        curves = some_curves(rng, shape, rng.integers(3, 5), n_dims)
        result = Ranking((curves,), float(rng.choice(ALPHAS[2:])), float(rng.choice([0, 0.001, 0.02])))
        texts, names = rendered(result), dict(zip(result.labels, curves.reducer_names, strict=True))
        verdict = texts["summary"].splitlines()[0]
        assert not re.search(r"p = |Friedman|Holm", texts["summary"])
        assert ("Friedman" in texts["details"]) == bool(result.test and n_dims > 1)
        assert_conditions_agree(result, curves, texts)
        if result.best:
            assert_best_agree(result, texts, names)
            continue
        assert not any(called_better(text, names.values()) for text in texts.values())
        if result.test:
            assert_best_mean_agrees(verdict, result.scores, names)
            assert_no_verdict_agrees(verdict, curves)
        else:
            assert verdict.startswith("There is no ranking")
    assert json.loads(to_json(result.to_dict()))["kind"] == "ranking"
    drawn = np.array([trace.y for trace in dr_core.plot(result).data[: len(names)]], float)
    np.testing.assert_array_equal(drawn.T, result.scores)


@pytest.mark.parametrize("shape", SHAPES)
def test_rankings_over_several_data_sets(shape):
    rng = seeded(shape)
    for n_data_sets, n_dims in [(2, 1), (3, 5), (9, 2)]:
        values = random_scores(rng, shape, (3, n_data_sets, n_dims))
        curves = tuple(build_curves(values[:, index], name=f"Set {index}") for index in range(n_data_sets))
        result = Ranking(curves, float(rng.choice(ALPHAS[2:])))
        summary = rendered(result)["summary"]
        if result.test:
            assert_ranks_agree(summary.splitlines()[0], result.test, result.scores, result.labels)
            assert "Friedman" in summary
        else:
            assert summary.startswith("There is no ranking")
    if result.test:
        assert [trace.x[0] for trace in dr_core.plot(result).data[:3]] == list(result.test.mean_ranks)


@pytest.mark.parametrize("shape", SHAPES)
def test_own_scores_of_any_size(shape):
    rng = seeded(shape)
    for n_rows, n_methods, alternative in product(SIZES[:4], (2, 3), ALTERNATIVES):
        table = pd.DataFrame(random_scores(rng, shape, (n_methods, n_rows)).T, columns=["Xa", "Yb", "Zc"][:n_methods])
        sign, scale = rng.choice([1, -1]), rng.choice([1, 1e-13, 1e-200, 1e4, 1e15, 1e299])
        scores, names = table * scale, {name: name for name in table}
        scores.attrs["is_by_dimension"] = rng.random() < 0.4
        result = OwnScores(scores, bool(sign > 0), alternative, float(rng.choice(ALPHAS[2:])))
        if table.dropna().empty:
            with pytest.raises(dr_core.DrCoreError, match="nothing to"):
                result.summary()
            continue
        text = rendered(result)["details"]
        verdict = text.splitlines()[0]
        assert_readable(tables.html_table(tables.formatted_scores(result.scores)))
        assert json.loads(to_json(result.to_dict()))["test"]["p_value"] == result.test.p_value
        assert ("no verdict" in verdict) == result.is_by_dimension
        if n_methods == 2:
            merits = sign * table.to_numpy().T
            assert_counts_agree(verdict, merits, result.names)
            total = signed_rank_sum(*merits)
            is_asked = total and alternative != ("less" if total > 0 else "greater")
            has_won = is_asked and result.test.reject and not result.is_by_dimension
            assert called_better(text, names) == ({result.names[int(total > 0)]} if has_won else set())
        elif result.is_by_dimension:
            assert_best_mean_agrees(verdict, sign * table, names)
            assert not called_better(text, names)
        else:
            assert_ranks_agree(verdict, result.test, sign * table, names)
        if alternative == "less" and n_rows == 9:
            for block in outline_of(result).body:
                assert not isinstance(block, Figure) or len(figures.figures_of(result, block.name)[0].data) >= n_methods
