"""Reading scores that were computed elsewhere."""

import json
import tarfile

import numpy as np
import pandas as pd
import pytest

from dr_core import DrCoreError, load_result, load_scores
from dr_core.cli import main
from dr_core.errors import Question
from dr_core.report.tables import score_table, to_csv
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
        WIDE.reset_index().melt("d").to_csv(),
        WIDE.to_csv() + "Mean,1,1,1\nStd,0,0,0\n",
        WIDE.T.add_prefix("d").assign(Avg=1).rename_axis("model").to_csv(),
        WIDE.to_csv(sep=" ", decimal=",", index=False),
        WIDE.T.rename_axis("Reducer").to_csv(),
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
        "melted",
        "summary rows",
        "summary column",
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
        (LONG.drop(columns="method"), "Names repeat"),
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
    assert "‘mid’ (empty)" in notes_of(read(WIDE.assign(mid=np.nan).to_csv()))
    failed = WIDE.assign(mid=["OOM", *WIDE["mid"].iloc[1:]]).to_csv()
    with pytest.raises(Question, match="‘OOM’ on line 2"):
        read(failed)
    assert read(failed, na="OOM")["mid"].isna().sum() == 1
    assert list(read(failed, methods=["worst", "best"])) == ["worst", "best"]
    with pytest.raises(DrCoreError, match="different units"):
        read(WIDE.assign(mid=WIDE["mid"].map("{:.1%}".format)).to_csv())
    with pytest.raises(DrCoreError, match="one number in each cell"):
        read(WIDE.map("{0} / {0}".format).to_csv())


def test_glue_in_long_form(public_data, capsys):
    test = result_of(capsys, "test", public_data / "files" / "glue.csv")["test"]
    assert (test["names"][:3], round(test["statistic"], 4)) == (["ERNIE", "T5", "RoBERTa"], 52.4478)


def test_real_tables_of_benchmarks(public_data, tmp_path):
    with tarfile.open(public_data / "real_files.tar.xz") as archive:
        for name in ("accuracy_mean.csv", "time.csv"):
            (tmp_path / name).write_bytes(archive.extractfile(name).read())
    written = pd.read_csv(tmp_path / "accuracy_mean.csv", index_col=0)
    pd.testing.assert_frame_equal(load_scores(tmp_path / "accuracy_mean.csv"), written)
    with pytest.raises(Question, match="‘Outlier Perc’"):
        load_scores(tmp_path / "time.csv")
    written = pd.read_csv(tmp_path / "time.csv", index_col=0).iloc[:, -10:]
    pd.testing.assert_frame_equal(load_scores(tmp_path / "time.csv", ignore="Outlier Perc"), written)


def test_the_verdicts_on_the_cases(capsys):
    test = result_of(capsys, "test", SCORES / "corner_names_the_columns.csv")["test"]
    assert (test["names"][0], test["n"], test["statistic"]) == ("UMAP", 8, pytest.approx(16))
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
        (
            "methods_named_mean_max.csv",
            {"keep": "mean"},
            "mean max cls",
            [0.61, 0.55, 0.58],
            5,
            "one column per method",
        ),
        ("percent_column_as_method.csv", {"ignore": "Outlier Perc"}, "PCA Isomap UMAP", [8.34, 8.72, 9.17], 8, "#Samp"),
        ("cells_plus_minus.csv", {}, "pca umap isomap", [0.81, 0.88, 0.85], 7, "is read as 0.81"),
        ("scores_markdown.md", {}, "pca umap", [0.813, 0.881], 7, "units in ‘dataset’"),
    ],
)
def test_the_cases(name, options, methods, first_scores, n_units, announced):
    scores = load_scores(SCORES / name, **options)
    assert (list(scores), scores.iloc[0].tolist(), len(scores)) == (methods.split(), first_scores, n_units)
    assert announced in notes_of(scores)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("long_repeated_runs.csv", "--score-column"),
        ("long_two_metrics.csv", "--score-column"),
        ("percent_column_as_method.csv", "--ignore 'Outlier Perc'"),
        ("scores_latex.tex", "Save it as CSV"),
        ("methods_named_mean_max.csv", "--keep mean"),
    ],
)
def test_the_cases_that_are_not_guessed(capsys, name, words):
    assert main(["test", str(SCORES / name)]) == 2
    assert words in " ".join(capsys.readouterr().err.split())


def test_linked_names_are_methods():
    scores = load_scores(SCORES / "linked_method_names.csv")
    assert (scores.iloc[0].tolist(), len(scores)) == ([0.695, 0.727, 0.764], 8)


@pytest.mark.parametrize(
    ("name", "options", "guesses"),
    [
        ("leaderboard_rows.csv", [], ["methods in rows", "left out: ‘Rank’, ‘Max Tokens’, ‘Average’"]),
        ("count_column.csv", [], ["methods in columns", "left out: ‘#’"]),
        ("long_repeated_runs.csv", ["--score-column", "recall"], ["‘recall’ by ‘reducer_name’", "runs averaged"]),
    ],
)
def test_guesses_are_shown_under_the_verdict_and_saved(capsys, tmp_path, name, options, guesses):
    assert main(["test", str(SCORES / name), *options, "--save", str(tmp_path / "saved.json")]) == 0
    for text in (capsys.readouterr().out, load_result(tmp_path / "saved.json").summary()):
        opening = " ".join(text.split("\n\n")[0].split())
        assert all(guess in opening for guess in guesses)


EXPORT = RUNS.rename(columns={"score": "metrics.f1", "method": "params.model", "dataset": "params.dataset"})
PUBLISHED = {
    "average rank": (with_rows(TABLE, average_rank=RANKS.mean()), "average rank"),
    "ranks in brackets": (
        (TABLE.astype(str) + RANKS.map(" ({:g})".format)).to_csv() + "Avg. rank,2.1,2.4,2.6,2.9\n",
        "Avg. rank",
    ),
    "wins and tallies": (with_rows(TABLE, Wins=RANKS.eq(1).sum()) + "W/T/L,5/1/2,4/0/4,3/3/2,-\n", "W/T/L"),
    "margins": (ROWS.pivot_table("score", "dataset", "method", margins=True).to_csv(), "All"),
    "a source below": (TABLE.to_csv() + "Source: our own runs,,,,\n", "Source"),
    "a section's title": (TABLE.T.rename_axis("Model").to_csv().replace("cedar", "Ours\ncedar"), "Ours"),
    "no corner": (TABLE.rename_axis(None).to_csv(), "one column per method"),
    "units over one column": (TABLE.to_csv().replace("\n", "\n,%,-,-,-\n", 1), "%"),
    "row names from R": (TABLE.reset_index().set_axis(range(1, 9)).to_csv(quoting=2), "dataset"),
    "printed by pandas": (TABLE.to_string(), "dataset"),
    "means of groups": (RUNS.groupby(["dataset", "method"])["score"].agg(["mean", "std"]).to_csv(), "std"),
    "describe": (pd.concat([TABLE, TABLE.describe()]).rename_axis("dataset").to_csv(), "25%"),
    "a mean of the methods": (TABLE.assign(Avg=TABLE.mean(axis=1).round(3)).to_csv(), "Avg"),
    "the best method": (TABLE.assign(Best=TABLE.max(axis=1), Winner=TABLE.idxmax(axis=1)).to_csv(), "Best"),
    "sizes of data sets": (TABLE.assign(n_samples=range(150, 950, 100), classes=[2, 3] * 4).to_csv(), "n_samples"),
    "times": (with_rows(TABLE, **{"Time_(s)": pd.Series([1.5, 80.2, 33.1, 9.0], METHODS)}), "Time (s)"),
    "spreads in columns": (TABLE.join((invented(1) / 30).add_suffix("_std")).to_csv(), "elm_std"),
    "a mean among the runs": (
        pd.concat([(TABLE - 0.01).assign(seed=1), (TABLE + 0.01).assign(seed=2), TABLE.assign(seed="mean")]).to_csv(),
        "averaged: 2",
    ),
    "plus or minus": (TABLE.map("{} +/- 0.02".format).to_csv(), "is read as"),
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
        "Average": BOARD.mean(axis=1),
        "Retrieval Average": BOARD.iloc[:, :3].mean(axis=1),
        "Clustering Average (2 datasets)": BOARD.iloc[:, [3, 6]].mean(axis=1),
    }
    scores = read(pd.DataFrame(beside, BOARD.index).join(BOARD).round(2).to_csv(), methods=methods)
    assert (list(scores), list(scores.index)) == (methods or METHODS, SETS)
    assert all(name in notes_of(scores) for name in beside)


@pytest.mark.parametrize("name", ["median", "max", "Max", "min", "No reduction", "all-MiniLM", "low-rank", "sum"])
def test_real_scores_stay_whatever_their_name(read, name):
    as_method = TABLE.rename(columns={"elm": name})
    for text in (as_method.to_csv(), as_method.T.rename_axis("method").to_csv()):
        np.testing.assert_array_equal(read(text), TABLE)
    np.testing.assert_array_equal(read(TABLE.rename(index={"yeast": name}).to_csv()), TABLE)


def test_plain_tables_lose_nothing(read):
    """Whichever way round they are saved, and with ties at a ceiling too."""
    for seed in range(6):
        random = np.random.default_rng(seed)
        table = invented(seed).iloc[: random.integers(3, 9), : random.integers(2, 5)]
        table = (table + 0.2 * (seed % 2)).clip(upper=1).round(3)
        long = table.reset_index().melt("dataset", var_name="method").sample(frac=1, random_state=seed)
        for text in (table.to_csv(), table.T.rename_axis("method").to_csv(), long.to_csv(index=False)):
            np.testing.assert_array_equal(read(text).sort_index().sort_index(axis=1), table)


MEANS = TABLE.mean().round(3)
REDUCERS = TABLE.set_axis(["PCA", "UMAP", "cedar", "elm"], axis=1)
QUESTIONS = {
    "odd numbers": (TABLE.assign(Zeilen=[90, 12, 40, 7] * 2).to_csv(), {"ignore": "Zeilen"}, (8, 4)),
    "an odd name": (TABLE.assign(time=invented(1)["elm"]).to_csv(), {"keep": "time"}, (8, 5)),
    "a setting": (TABLE.set_axis(pd.Index(np.arange(8) / 10, name="sigma")).to_csv(), {"ignore": "sigma"}, (8, 4)),
    "falling units": (TABLE.set_axis(pd.Index(range(90, 10, -10), name="width")).to_csv(), {"ignore": "width"}, (8, 4)),
    "a method called mean": (TABLE.rename(columns={"elm": "mean"}).to_csv(), {"keep": "mean"}, (8, 4)),
    "a leaderboard's score": (BOARD.assign(Score=BOARD.mean(axis=1)).to_csv(), {"ignore": "Score"}, (8, 4)),
    "long with a total": (ROWS.to_csv(index=False) + "Mean,,0.777\n", {"ignore": "line 34"}, (8, 4)),
    "long, other names": (ROWS.set_axis(["task", "who", "f1"], axis=1).to_csv(), {"method_column": "who"}, (8, 4)),
    "a unit twice": (pd.concat([TABLE, TABLE]).to_csv(), {"unit_column": "dataset"}, (8, 4)),
    "two short headings": ("Reducer,2,4\npca,0.71,0.82\numap,0.9,0.93\n", {"ignore": "Reducer"}, (2, 2)),
    "no corner, turned": (BOARD.rename_axis(None).to_csv(), {"methods_in": "rows"}, (8, 4)),
    "a corner for both": (BOARD.rename_axis("Method \\ Dataset").to_csv(), {"methods_in": "rows"}, (8, 4)),
    "a corner that misleads": (REDUCERS.rename_axis("Classifier").to_csv(), {"methods_in": "columns"}, (8, 4)),
    "a misspelt method": (ROWS.to_csv(index=False).replace("alder", "adler", 1), {"keep": "adler"}, (8, 5)),
    "a misspelt unit": (ROWS.to_csv(index=False).replace("adult", "Adult", 1), {"keep": "Adult"}, (9, 4)),
    "metrics": (pd.concat([ROWS.assign(metric="f1"), ROWS.assign(metric="auc")]).to_csv(), {"keep": "metric"}, (16, 4)),
    "a setting of runs": (pd.concat([ROWS.assign(lr=0.1), ROWS.assign(lr=0.01)]).to_csv(), {"ignore": "lr"}, (8, 4)),
    "a heading twice": (pd.concat([TABLE, RANKS["elm"]], axis=1).to_csv(), {"ignore": "elm (column 6)"}, (8, 4)),
    "a mean row": (with_rows(PAIR, Snitt=MEANS[:2]), {"ignore": "Snitt"}, (8, 2)),
    "a mean column": (TABLE.assign(Snitt=TABLE.mean(axis=1).round(3)).to_csv(), {"ignore": "Snitt"}, (8, 4)),
    "a mean above a spread": (with_rows(TABLE, Moyenne=MEANS, Écart=TABLE.std()), {"keep": "Moyenne"}, None),
    "a mean with no name": (with_rows(TABLE, **{"": MEANS}), {"ignore": "line 10"}, (8, 4)),
    "a mean and no names": (with_rows(TABLE, x=MEANS).replace("dataset", "", 1), {"ignore": "x"}, (8, 4)),
    "train and test": (pd.concat(ROWS.assign(split=s) for s in ("train", "test")).to_csv(), {"keep": "split"}, (16, 4)),
    "a p-value": (PAIR.assign(p=TABLE["elm"] - 0.3).to_csv(), {"ignore": "p"}, (8, 2)),
    "ranks": (with_rows(TABLE, Rango=RANKS.mean()), {"ignore": "Rango"}, (8, 4)),
    "runs of tasks": (pd.concat((BOARD + n).assign(seed=n) for n in range(2)).to_csv(), {"methods_in": "rows"}, (8, 4)),
    "melted by R": (ROWS.set_axis(["Var1", "Var2", "value"], axis=1).to_csv(), {"method_column": "Var2"}, (8, 4)),
}


@pytest.mark.parametrize("kind", QUESTIONS)
def test_a_question_names_the_option_that_answers_it(read, kind):
    text, answer, shape = QUESTIONS[kind]
    with pytest.raises(Question) as asked:
        read(text)
    assert all(asked.value.options[name] in (..., value) for name, value in answer.items())
    if shape is None:  # a second question follows
        with pytest.raises(Question) as second:
            read(text, **answer)
        answer, shape = {**answer, "ignore": second.value.options["ignore"]}, (8 + ("keep" in answer), 4)
    assert read(text, **answer).shape == shape


@pytest.mark.parametrize("units", [TABLE.index, pd.Index(range(2, 10), name="d")], ids=["names", "dimensions"])
@pytest.mark.parametrize(("name", "statistic"), [("Mean", "mean"), ("Max", "max"), ("Total", "sum"), ("Std", "std")])
def test_a_last_summary_is_left_out_unless_it_is_kept(read, units, name, statistic):
    table = TABLE.set_axis(units)
    text = with_rows(table, **{name: table.agg(statistic)})
    scores = read(text)
    pd.testing.assert_frame_equal(scores, table, check_index_type=False)
    assert f"left out: ‘{name}’" in scores.attrs["guesses"]
    np.testing.assert_allclose(read(text, keep=name).loc[name], table.agg(statistic), atol=5.1e-4)


def test_workbooks_and_parquet_keep_every_digit(tmp_path):
    table = pd.concat([invented(), invented().agg(["mean"])]).rename_axis("dataset")
    table.to_excel(tmp_path / "scores.xlsx")
    table.to_parquet(tmp_path / "scores.parquet")
    np.testing.assert_array_equal(load_scores(tmp_path / "scores.parquet"), invented())
    np.testing.assert_allclose(load_scores(tmp_path / "scores.xlsx", keep="mean"), table, rtol=1e-15)


def test_means_beside_their_spreads_are_the_scores(read):
    text = TABLE.add_suffix("_mean").join((invented(1) / 30).add_suffix("_std")).to_csv()
    np.testing.assert_array_equal(read(text), TABLE)


@pytest.mark.parametrize("has_units", [True, False])
def test_a_table_without_a_header(read, has_units):
    np.testing.assert_array_equal(read(WIDE.to_csv(header=False, index=has_units)), WIDE)


def test_scores_that_recur_are_no_units(read):
    scores = read("dataset,seed,a,b\nx,1,0.5,0.6\nx,2,0.5,0.7\ny,1,0.4,0.6\ny,2,0.3,0.7\n")
    np.testing.assert_allclose(scores[["a", "b"]], [[0.5, 0.65], [0.35, 0.65]])


def test_names_lose_their_markup_in_markdown_only(read):
    table = TABLE.rename(columns={"elm": "**[elm](https://example.org)**"})
    assert list(read(table.to_csv())) == list(table)
    assert list(read(markdown(table))) == METHODS


def test_what_was_left_out_can_be_kept(read):
    assert len(read(RUNS.to_csv(index=False), keep="seed")) == 24
    with_mean = TABLE.assign(mean=TABLE.mean(axis=1)).to_csv()
    assert list(read(with_mean)) == METHODS
    assert list(read(with_mean, methods="elm,mean")) == ["elm", "mean"]


@pytest.mark.parametrize("text", [TABLE.to_csv(), BOARD.to_csv(), ROWS.to_csv()], ids=["columns", "rows", "long"])
@pytest.mark.parametrize("option", ["methods", "keep", "ignore"])
def test_a_misspelt_name_is_named(read, text, option):
    with pytest.raises(DrCoreError, match=r"'cedra'\. Did you mean 'cedar'"):
        read(text, **{option: "elm,cedra"})


def test_several_markdown_tables_are_refused(read):
    text = f"{markdown(TABLE)}\n{markdown(TABLE.head(3))}"
    with pytest.raises(DrCoreError, match="2 Markdown tables"):
        read(text)


@pytest.mark.parametrize("on_top", ["method", "dataset"])
def test_a_table_that_pandas_unstacked(tmp_path, on_top):
    index = pd.MultiIndex.from_product([list("uvwxyz"), list("qrs")], names=["dataset", "method"])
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
