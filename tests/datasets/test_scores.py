"""Reading scores that were computed elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest

from dr_core import DrCoreError, load_scores
from dr_core.cli import main
from dr_core.report.text.tables import score_table, to_csv
from tests.support import CASES, case_table, compare_curves

SCORES = CASES / "scores"
WIDE = case_table("scores_three_methods").set_index("d")
LONG = WIDE.reset_index().melt("d", var_name="method", value_name="score")
METHODS = ["alder", "birch", "cedar", "elm"]
SETS = ["adult", "breast", "cmc", "glass", "heart", "liver", "lung", "yeast"]


def invented(seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(0.6, 0.95, (8, 4)), pd.Index(SETS, name="dataset"), METHODS)


TABLE = invented().round(3)
BOARD = (100 * invented()).T.rename_axis(index="Model", columns=None)
ROWS = TABLE.reset_index().melt("dataset", var_name="method", value_name="score")
RUNS = pd.concat(ROWS.assign(seed=seed, score=ROWS["score"] + 0.01 * (seed - 1)) for seed in range(3))
PAIR = TABLE[["alder", "birch"]]
RANKS = TABLE.rank(axis=1, ascending=False)


@pytest.fixture
def read(tmp_path):
    def read(text, name="scores.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_scores(tmp_path / name, **options)

    return read


def result_of(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def notes_of(scores):
    return " ".join(scores.attrs["notes"])


def with_rows(table, **rows):
    added = pd.DataFrame(rows).T.rename(index=lambda name: name.replace("_", " "))
    return pd.concat([table, added]).rename_axis(table.index.name).to_csv(float_format="%.3f")


def markdown(table):
    rows = [[table.index.name, *table], [":--", *["--:"] * table.shape[1]], *table.reset_index().to_numpy()]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        WIDE.to_csv(sep=";", decimal=","),
        WIDE.to_csv(index=False),
        WIDE.to_csv().replace("\n", "\n,(%),,\n", 1),
        WIDE.reset_index().to_csv(),
        WIDE.T.rename_axis("method").add_prefix("d").to_csv(),
        LONG.to_csv(index=False),
        LONG.set_axis(["size", "who", "f1"], axis=1).assign(year=2024).to_csv(),
        WIDE.to_csv() + "Mean,1,1,1\nStd,0,0,0\n",
        WIDE.T.add_prefix("d").assign(Avg=1).rename_axis("model").to_csv(),
        WIDE.set_axis(range(90, 10, -10)).rename_axis("width").reset_index().to_csv(),
        WIDE.to_csv(sep=" ", decimal=",", index=False),
        WIDE.T.rename_axis(columns=None).to_csv(),
        LONG.assign(d=LONG["d"].map("set {}".format)).set_axis(["dataset", "approach", "f1"], axis=1).to_csv(),
        WIDE.assign(diff=0.1, best_std=0.01).to_csv(),
    ],
    ids=[
        "semicolons",
        "no units",
        "units row",
        "saved index",
        "one row per method",
        "long",
        "long, other names",
        "summary rows",
        "summary column",
        "falling units",
        "spaces",
        "dimensions on top",
        "long, units first",
        "derived columns",
    ],
)
def test_every_layout_gives_the_same_scores(tmp_path, text):
    (tmp_path / "scores.csv").write_text(text)
    scores = load_scores(tmp_path / "scores.csv")
    assert list(scores) == list(WIDE)
    np.testing.assert_array_equal(scores, WIDE)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LONG.drop(columns="d"), "one score for each unit"),
        (LONG.drop(columns="method"), "one row per score"),
        (LONG.rename(columns={"score": "acc"}).assign(time=np.arange(24) ** 2), "is the score"),
    ],
)
def test_unpaired_scores_are_refused(tmp_path, table, message):
    table.to_csv(tmp_path / "scores.csv", index=False)
    with pytest.raises(DrCoreError, match=message):
        load_scores(tmp_path / "scores.csv")


def test_columns_that_are_no_scores(tmp_path):
    def read(text, **options):
        (tmp_path / "scores.csv").write_text(text)
        return load_scores(tmp_path / "scores.csv", **options)

    marks = "student,before,after\n" + "".join(f"{n},{50 + n**3 % 7},{60 + n**2 % 5}\n" for n in range(1, 9))
    assert list(read(marks)) == ["before", "after"]
    assert "Left out as empty: ‘mid’." in read(WIDE.assign(mid=np.nan).to_csv()).attrs["notes"]
    failed = WIDE.assign(mid=["OOM", *WIDE["mid"].iloc[1:]]).to_csv()
    assert list(read(failed, methods=["worst", "best"])) == ["worst", "best"]
    with pytest.raises(DrCoreError, match="different units"):
        read(WIDE.assign(mid=WIDE["mid"].map("{:.1%}".format)).to_csv())
    with pytest.raises(DrCoreError, match="one number, unlike"):
        read(WIDE.map("{0} / {0}".format).to_csv())


def test_glue_in_long_form(public_data, capsys):
    test = result_of(capsys, "test", public_data / "files" / "glue.csv")["test"]
    assert (test["names"][:3], round(test["statistic"], 4)) == (["ERNIE", "T5", "RoBERTa"], 52.4478)


def test_the_verdicts_on_the_cases(capsys):
    assert result_of(capsys, "test", CASES / "friedman_three_rows.csv")["test"]["p_value"] == pytest.approx(1 / 9)
    assert main(["test", str(CASES / "leader_loses_pair.csv")]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "b beats a (Holm's p = 0.00389)" in printed
    test = result_of(capsys, "test", SCORES / "leaderboard_average.csv", "--methods", "first,second")["test"]
    assert (test["n"], test["p_value"], test["reject"]) == (4, 0.0625, False)
    test = result_of(capsys, "test", SCORES / "long_repeated_runs.csv", "--score-column", "accuracy")["test"]
    assert (test["names"], test["statistic"]) == (["umap", "isomap", "pca"], pytest.approx(16))


@pytest.mark.parametrize(
    ("name", "options", "methods", "first_scores", "n_units", "announced"),
    [
        ("leaderboard_rows.csv", {"methods": "small,big"}, "small big", [68, 70.1], 4, "‘Max Tokens’"),
        ("leaderboard_average.csv", {"keep": "Avg"}, "first second third", [61.5, 70.6, 33.1], 5, "row per method"),
        ("noise_levels.csv", {}, "pca umap", [0.91, 0.95], 5, "units in ‘noise’"),
        ("dimensions_as_columns.csv", {}, "pca umap", [0.71, 0.9], 5, "one row per method"),
        ("count_column.csv", {}, "pca umap isomap", [61, 70.5, 66], 4, "‘#’"),
        ("methods_named_mean_max.csv", {}, "mean max cls", [0.61, 0.55, 0.58], 5, "‘mean’ is kept"),
        ("cells_plus_minus.csv", {}, "pca umap isomap", [0.81, 0.88, 0.85], 7, "is read as 0.81"),
        ("scores_markdown.md", {}, "pca umap", [0.813, 0.881], 7, "units in ‘dataset’"),
    ],
)
def test_the_cases(name, options, methods, first_scores, n_units, announced):
    scores = load_scores(SCORES / name, **options)
    assert (list(scores), scores.iloc[0].tolist(), len(scores)) == (methods.split(), first_scores, n_units)
    assert announced in notes_of(scores)


@pytest.mark.parametrize("name", ["long_repeated_runs.csv", "long_two_metrics.csv"])
def test_several_metrics_raise_a_question(name):
    with pytest.raises(DrCoreError, match=r"Which of .* is the score\? .*--score-column"):
        load_scores(SCORES / name)


EXPORT = RUNS.rename(columns={"score": "metrics.f1", "method": "params.model", "dataset": "params.dataset"})
PUBLISHED = {
    "average rank": (with_rows(TABLE, average_rank=RANKS.mean()), "average rank"),
    "ranks in brackets": (
        (TABLE.astype(str) + RANKS.map(" ({:g})".format)).to_csv() + "Avg. rank,2.1,2.4,2.6,2.9\n",
        "Avg. rank",
    ),
    "wins and tallies": (with_rows(TABLE, Wins=RANKS.eq(1).sum()) + "W/T/L,5/1/2,4/0/4,3/3/2,-\n", "W/T/L"),
    "summaries in French": (with_rows(TABLE, Moyenne=TABLE.mean(), Écart_type=TABLE.std()), "Moyenne"),
    "ranks in Spanish": (with_rows(TABLE, Rango=RANKS.mean()), "Rango"),
    "a mean with no name": (TABLE.to_csv() + "," + ",".join(TABLE.mean().map("{:.3f}".format)) + "\n", "line 10"),
    "describe": (pd.concat([TABLE, TABLE.describe()]).rename_axis("dataset").to_csv(), "25%"),
    "a mean of the methods": (TABLE.assign(Snitt=TABLE.mean(axis=1).round(3)).to_csv(), "Snitt"),
    "the best method": (TABLE.assign(Best=TABLE.max(axis=1), Winner=TABLE.idxmax(axis=1)).to_csv(), "Best"),
    "sizes of data sets": (TABLE.assign(n_samples=range(150, 950, 100), classes=[2, 3] * 4).to_csv(), "n_samples"),
    "times": (with_rows(TABLE, **{"Time_(s)": pd.Series([1.5, 80.2, 33.1, 9.0], METHODS)}), "Time (s)"),
    "spreads in columns": (TABLE.join((invented(1) / 30).add_suffix("_std")).to_csv(), "elm_std"),
    "a mean among the runs": (
        pd.concat([(TABLE - 0.01).assign(seed=1), (TABLE + 0.01).assign(seed=2), TABLE.assign(seed="mean")]).to_csv(),
        "averaged: 2",
    ),
    "plus or minus": (TABLE.map("{} +/- 0.02".format).rename_axis(None).to_csv(), "is read as"),
    "brackets": ("Table 2: results\n\n" + TABLE.map("{}(7.1)".format).to_csv(sep="\t"), "is read as"),
    "stars": (TABLE.astype(str).mask(RANKS == 1, TABLE.map("{}*".format)).to_csv(), "is read as"),
    "markdown": (
        "# Results\n\nBest in bold.\n\n"
        + markdown(TABLE.map("{} ± 0.01".format).mask(RANKS == 1, TABLE.map("**{}** ± 0.01".format)))
        + "\nRun on one machine.\n",
        "is read as",
    ),
    "long with runs": (RUNS.to_csv(index=False), "averaged: 3"),
    "long, twice": (pd.concat([ROWS, ROWS]).to_csv(index=False), "averaged: 2"),
    "long with an average": (
        ROWS.to_csv(index=False) + "".join(f"Average,{name},{TABLE[name].mean():.3f}\n" for name in METHODS),
        "Average",
    ),
    "wide with runs": (
        pd.concat((TABLE + 0.01 * (fold - 1)).assign(fold=fold) for fold in range(3)).to_csv(),
        "averaged: 3",
    ),
    "a tracker's export": (
        EXPORT.assign(**{"Run ID": [f"a{n:x}f" for n in range(96)], "Status": "FINISHED"}).to_csv(index=False),
        "averaged: 3",
    ),
}


@pytest.mark.parametrize("kind", PUBLISHED)
def test_published_tables_give_their_scores(read, kind):
    text, announced = PUBLISHED[kind]
    scores = read(text, "results.md" if kind == "markdown" else "results.csv")
    assert (list(scores), list(scores.index)) == (METHODS, SETS)
    np.testing.assert_allclose(scores, TABLE)
    assert announced in notes_of(scores)


@pytest.mark.parametrize("methods", [None, ["elm", "alder"]])
def test_a_leaderboard_gives_its_tasks_only(read, methods):
    beside = {
        "Rank": [2, 1, 4, 3],
        "Model Size (Million Parameters)": [335, 7111, 109, 33],
        "Memory Usage (GB, fp32)": [1.25, 26.49, 0.41, 0.12],
        "Params": ["335M", "7B", "109M", "33M"],
        "Embedding Dimensions": [1024, 4096, 768, 384],
        "Year": [2021, 2024, 2023, 2023],
        "Score": BOARD.mean(axis=1),
        "Retrieval": BOARD.iloc[:, :3].mean(axis=1),
        "Clustering Average (2 datasets)": BOARD.iloc[:, [3, 6]].mean(axis=1),
    }
    scores = read(pd.DataFrame(beside, BOARD.index).join(BOARD).round(2).to_csv(), methods=methods)
    assert (list(scores), list(scores.index)) == (methods or METHODS, SETS)
    assert all(name in notes_of(scores) for name in beside)


@pytest.mark.parametrize(
    "name", ["median", "mean", "max", "Max", "min", "count", "SE", "all-MiniLM", "low-rank", "sum"]
)
def test_real_scores_stay_whatever_their_name(read, name):
    as_method = TABLE.rename(columns={"elm": name})
    for text in (as_method.to_csv(), as_method.T.rename_axis("method").to_csv()):
        np.testing.assert_array_equal(read(text), TABLE)
    if name != "mean":
        np.testing.assert_array_equal(read(TABLE.rename(index={"yeast": name}).to_csv()), TABLE)


def test_plain_tables_lose_nothing(read):
    """Random scores, ties at a ceiling and even progressions are no summaries."""
    for seed in range(30):
        random = np.random.default_rng(seed)
        table = invented(seed).iloc[: random.integers(3, 9), : random.integers(2, 5)]
        steps = np.add.outer(0.02 * np.arange(len(table)), 0.03 * np.arange(table.shape[1]))
        table = (table, (table + 0.2).clip(upper=1), table * 0 + 0.5 + steps)[seed % 3].round(2 + seed % 2)
        np.testing.assert_array_equal(read(table.to_csv()), table)


@pytest.mark.parametrize(
    ("table", "question", "answer", "shape"),
    [
        (TABLE.assign(Zeilen=[90, 12, 40, 7] * 2), "Does ‘Zeilen’ hold scores", {"ignore": "Zeilen"}, (8, 4)),
        (TABLE.assign(time=invented(1)["elm"]), "Does ‘time’ hold scores", {"keep": "time"}, (8, 5)),
        (TABLE.set_axis(pd.Index(np.arange(8) / 10, name="p")), "Is ‘p’ a method", {"unit_column": "p"}, (8, 4)),
        (BOARD.assign(Avg=BOARD.mean(axis=1)).rename_axis(None), "or the rows", {"methods_in": "rows"}, (8, 4)),
        (ROWS.replace({"method": {"elm": "oak"}}).assign(method=["adler", *ROWS["method"][1:]]),
         "‘adler’ .* misspelling of ‘alder’", {"keep": "adler"}, (8, 5)),
        (ROWS.assign(dataset=["Adult", *ROWS["dataset"][1:]]), "misspelling of ‘adult’", {"keep": "Adult"}, (9, 4)),
        (pd.concat([ROWS.assign(metric="f1"), ROWS.assign(metric="auc")]),
         "differ only in ‘metric’", {"keep": "metric"}, (16, 4)),
        (pd.concat([TABLE, RANKS["elm"]], axis=1), "repeats an earlier one", {"ignore": "elm (column 6)"}, (8, 4)),
        (pd.concat([PAIR, PAIR.mean().to_frame("Snitt").T]).round(2), "may be the mean", {"ignore": "Snitt"}, (8, 2)),
        (pd.concat([ROWS.assign(lr=0.1), ROWS.assign(lr=0.01)]), "differ only in ‘lr’", {"ignore": "lr"}, (8, 4)),
        (pd.concat((BOARD + seed).assign(seed=seed) for seed in range(2)), "in rows", {"methods_in": "rows"}, (8, 4)),
    ],
)  # fmt: skip
def test_a_question_names_the_flag_that_answers_it(read, table, question, answer, shape):
    text = table.to_csv(index="method" not in table)
    with pytest.raises(DrCoreError, match=question) as asked:
        read(text)
    assert f"(--{next(iter(answer)).replace('_', '-')})" in str(asked.value)
    assert read(text, **answer).shape == shape


def test_means_beside_their_spreads_are_the_scores(read):
    text = TABLE.add_suffix("_mean").join((invented(1) / 30).add_suffix("_std")).to_csv()
    np.testing.assert_array_equal(read(text), TABLE)


def test_scores_that_recur_are_no_units(read):
    scores = read("dataset,seed,a,b\nx,1,0.5,0.6\nx,2,0.5,0.7\ny,1,0.4,0.6\ny,2,0.3,0.7\n")
    np.testing.assert_allclose(scores[["a", "b"]], [[0.5, 0.65], [0.35, 0.65]])


def test_close_methods_do_not_prove_that_a_data_set_is_a_mean(read):
    levels = np.array([0.6, 0.9, 0.7, 0.8, 0.65, 0.85, 0.75, 0.75])
    table = TABLE * 0 + np.add.outer(levels, [0, 0.001, 0.002, 0.001]).round(3)
    table.iloc[6] += [0.003, 0.003, 0.002, 0.003]
    with pytest.raises(DrCoreError, match="Does ‘yeast’ hold scores"):
        read(table.to_csv())
    np.testing.assert_allclose(read(table.to_csv(), keep="yeast"), table)


def test_names_lose_their_markup_in_markdown_only(read):
    table = TABLE.rename(columns={"elm": "**[elm](https://example.org)**"})
    assert list(read(table.to_csv())) == list(table)
    assert list(read(markdown(table))) == METHODS


def test_what_was_left_out_can_be_kept(read):
    assert len(read(RUNS.to_csv(index=False), keep="seed")) == 24
    assert len(read(with_rows(TABLE, Moyenne=TABLE.mean()), keep="Moyenne")) == 9
    with_mean = TABLE.assign(mean=TABLE.mean(axis=1)).to_csv()
    assert list(read(with_mean)) == METHODS
    assert list(read(with_mean, methods="elm,mean")) == ["elm", "mean"]


@pytest.mark.parametrize("text", [TABLE.to_csv(), BOARD.to_csv(), ROWS.to_csv()], ids=["columns", "rows", "long"])
@pytest.mark.parametrize("option", ["methods", "keep", "ignore"])
def test_a_misspelt_name_is_named(read, text, option):
    with pytest.raises(DrCoreError, match=r"'cedra'\. Did you mean 'cedar'"):
        read(text, **{option: "elm,cedra"})


def test_one_of_several_markdown_tables_is_picked_by_its_line(read):
    text = f"{markdown(TABLE)}\n{markdown(TABLE.head(3))}"
    with pytest.raises(DrCoreError, match="2 tables, on lines 1, 12"):
        read(text)
    np.testing.assert_array_equal(read(text, header=12), TABLE.head(3))


@pytest.mark.parametrize("on_top", ["method", "dataset"])
def test_a_table_that_pandas_unstacked(tmp_path, on_top):
    index = pd.MultiIndex.from_product([list("uvwxyz"), list("pqr")], names=["dataset", "method"])
    long = pd.DataFrame({"acc": np.random.default_rng(0).uniform(0.5, 1, 18)}, index)
    long.unstack(on_top).to_csv(tmp_path / "x.csv")
    np.testing.assert_allclose(load_scores(tmp_path / "x.csv"), long["acc"].unstack("method"))


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [
        *((name, "{}", True) for name in ("dimension", "Dim", "dims", "d", "k", "n_components", "components", "rank")),
        ("embedding_dim", "{}", True),
        *(("setting", unit, True) for unit in ("d={}", "dim {}", "{}D")),
        *((name, "{}", False) for name in ("fold", "dataset", "subject")),
        *(("dataset", unit, False) for unit in ("set{}", "DS{}")),
    ],
)
@pytest.mark.parametrize("is_long", [False, True])
def test_units_that_are_dimensions_are_recognised(read, name, unit, expected, is_long):
    table = TABLE.set_axis(pd.Index([unit.format(d) for d in range(2, 10)], name=name)).reset_index()
    table = table.melt(name, var_name="method", value_name="score") if is_long else table
    scores = read(table.to_csv(index=False), unit_column=name if name == "rank" else None)
    assert scores.shape == TABLE.shape
    assert scores.attrs["is_by_dimension"] is expected


def test_dimensions_in_the_headings_are_recognised(read):
    assert read(BOARD.set_axis([f"d={d}" for d in range(2, 10)], axis=1).to_csv()).attrs["is_by_dimension"]
    assert not read(BOARD.to_csv()).attrs["is_by_dimension"]


def test_the_export_of_a_comparison_is_recognised_as_by_dimension(read):
    result = compare_curves("iris", "pca", "random_projection", dims="1:4")
    scores = read(to_csv(score_table(result)))
    np.testing.assert_allclose(scores, result.scores)
    assert scores.attrs["is_by_dimension"]
