import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import dr_core
from dr_core.report.documents import EXPORTS, exported, recommendation_csv
from dr_core.report.figures.curves import charts_of
from dr_core.report.outline import Code, outline_of
from dr_core.results.recommendation import NO_REDUCTION, Finalist, Heat


@pytest.fixture(scope="module")
def choice():
    return dr_core.recommend("wine", "classify", reducers=["pca", "lda"], seed=3, jobs=1, cache=False)


def finalist(reducer, dim, score, bits=None, raced=0.95):
    return Finalist(Heat(reducer, reducer.upper(), dim, bits, 3, 100, raced, 0.1), score, (score - 0.02, score + 0.02))


def between(choice, winner, runner_up=None, lead=None, **changes):
    heats = tuple(each.heat for each in (winner, runner_up) if each)
    return replace(choice, winner=winner, runner_up=runner_up, lead=lead, heats=heats, **changes)


def code_of(result):
    return [block.text for block in outline_of(result).body if isinstance(block, Code)]


def test_the_answer_has_the_choice_and_its_evidence(choice):
    result = between(choice, finalist("lda", 2, 0.9), finalist("pca", 4, 0.8), (0.05, 0.15), unreduced=0.97)
    for text in (result.summary().splitlines()[0], repr(result), result._repr_html_()):
        for part in ("LDA at d = 2", "0.900", "0.880 to 0.920", f"{result.n_tested} rows", "0.970", "PCA at d = 4"):
            assert part in text
    assert "178 rows, 13 features, standardised" in outline_of(result).compared


@pytest.mark.parametrize(
    ("purpose", "measure", "name", "where"),
    [
        ("classify", "logistic_cv", "accuracy", "on the rows for choosing"),
        ("cluster", "cluster_ari", "cluster agreement", "on the rows for choosing"),
        ("cluster", "recall", "neighbour recall", "on the rows for choosing"),
        ("picture", "recall", "neighbour recall", "in the race"),
    ],
)
def test_the_first_line_names_the_measure_and_the_chart_says_where_it_was_taken(choice, purpose, measure, name, where):
    result = between(choice, finalist("pca", 2, 0.9), purpose=purpose, measure=measure)
    (chart,) = charts_of(result, "race")
    assert f"its {name} is 0.900" in outline_of(result).headline
    assert f"{name.capitalize()} {where}" in (chart.x_title, chart.y_title)
    assert "cross-validated" not in result.summary(details=True).lower()


@pytest.mark.parametrize("reducer", ["pca", NO_REDUCTION])
@pytest.mark.parametrize(("chance", "is_advised"), [(0.47, True), (0.48, False), (0.5, False), (0.6, False)])
def test_only_an_interval_above_chance_gives_advice(choice, reducer, chance, is_advised):
    winner, rival = finalist(reducer, 2, 0.5), finalist("lda", 2, 0.5)
    verdict = outline_of(between(choice, winner, rival, (-0.1, 0.1), chance=chance, is_simpler=True)).verdict
    assert verdict.startswith("No reducer was found to help") != is_advised
    assert ("The choice is" in verdict) == is_advised
    assert (f"commonest class scores {chance:.3f}" in verdict) != is_advised


@pytest.mark.parametrize("is_simpler", [True, False])
@pytest.mark.parametrize(
    ("lead", "words"),
    [((0.01, 0.1), "less"), ((-0.1, 0.1), "cannot be told"), ((0, 0), "cannot be told"), ((-0.1, -0.01), "better")],
)
def test_the_runner_up_is_described_by_the_interval_of_the_lead(choice, lead, words, is_simpler):
    result = between(choice, finalist("lda", 2, 0.9), finalist("pca", 4, 0.9), lead, is_simpler=is_simpler)
    caveat = outline_of(result).caveat
    assert [each for each in ("less", "cannot be told", "better") if each in caveat] == [words]
    assert ("simpler" in caveat) == (is_simpler and words != "less")


@pytest.mark.parametrize(
    ("reducer", "raced", "tested", "says_none", "says_short"),
    [
        ("pca", 0.95, 0.95, False, False),
        ("pca", 0.85, 0.95, False, False),
        ("pca", 0.95, 0.85, False, True),
        ("pca", 0.85, 0.85, True, False),
        (NO_REDUCTION, 0.95, 0.95, True, False),
    ],
)
def test_it_says_when_the_quality_is_not_reached(choice, reducer, raced, tested, says_none, says_short):
    result = between(choice, finalist(reducer, 13, tested, 4, raced), purpose="search", quality=0.9)
    verdict = outline_of(result).verdict
    assert ("No reduction is good enough" in verdict, "falls short" in verdict) == (says_none, says_short)
    assert "4 bits per value (7 bytes per row)" in verdict
    assert code_of(result)[-1] == f"index = faiss.index_factory(13, {result.faiss_factory!r})"


def test_the_line_of_code_gives_the_embedding_from_the_raw_table():
    result = dr_core.recommend("wine", "picture", reducers=["random_projection"], seed=3, jobs=1)
    scope = {"dr_core": dr_core}
    exec(*code_of(result), scope)
    assert_allclose(scope["model"].fit_transform(load_wine().data), result.embedding, atol=1e-9)
    assert "fresh fit" in outline_of(result).headline


@pytest.mark.parametrize("reducer", [NO_REDUCTION, "obsm:X_pca"])
def test_what_needs_no_fit_has_no_code(choice, reducer):
    assert code_of(between(choice, finalist(reducer, 13, 0.9))) == []


@pytest.mark.parametrize(("purpose", "bits", "size"), [("classify", None, 6), ("search", 4, 3)])
def test_the_chart_marks_the_choice_in_the_last_round(choice, purpose, bits, size):
    result = between(choice, finalist("pca", 6, 0.9, bits, raced=0.93), purpose=purpose)
    result = replace(result, heats=(replace(result.winner.heat, round=1, score=0.5), *result.heats))
    (chart,) = charts_of(result, "race")
    assert [(list(line.x), list(line.y)) for line in chart.series] == [([size], [0.93])] * 2
    assert chart.dims[0] <= size <= chart.dims[-1]
    assert dr_core.plot(result).data[-1].marker.symbol == "circle-open"


def test_the_embedding_is_given_only_with_its_own_data(choice, wine):
    table = pd.read_csv(io.StringIO(recommendation_csv(choice, wine)))
    assert_allclose(table.filter(like="dim_"), choice.embedding)
    assert table["label"].tolist() == wine.labels.tolist()
    for result, data in ((replace(choice, embedding=None), wine), (choice, dr_core.Dataset(np.flip(wine.X)))):
        with pytest.raises(dr_core.DrCoreError, match="no embedding"):
            recommendation_csv(result, data)


def test_a_saved_recommendation_opens_whole(choice, tmp_path):
    choice.save(tmp_path / "saved.json")
    opened = dr_core.load_result(tmp_path / "saved.json")
    assert opened.to_dict() == choice.to_dict()
    assert opened.embedding is None
    assert opened.summary(details=True) == choice.summary(details=True)
    assert all(exported(opened, ending) == exported(choice, ending) for ending in list(EXPORTS)[:2])


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved.pop("winner"),
        lambda saved: saved.update(heats=[]),
        lambda saved: saved.update(purpose="search"),
        lambda saved: saved.update(purpose="fun"),
        lambda saved: saved.update(measure="fun"),
        lambda saved: saved.update(chance=7),
        lambda saved: saved.update(lead=None),
        lambda saved: saved.update(unreduced=7),
        lambda saved: saved["winner"].update(interval=[0.5]),
        lambda saved: saved["heats"][0].update(dim=0),
    ],
)
def test_a_damaged_recommendation_is_refused(choice, tmp_path, damage):
    damage(saved := choice.to_dict())
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    with pytest.raises(dr_core.DrCoreError, match="is damaged"):
        dr_core.load_result(tmp_path / "saved.json")
