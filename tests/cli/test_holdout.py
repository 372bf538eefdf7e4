"""Held-out rows and tuning on the command line, and the exports that repeat such a run."""

import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import dr_core
from dr_core.cli import main
from dr_core.report.code import command_line, python_code

COMPARE = ["compare", "old.csv", "pca", "ica", "--dims", "2,3"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, wine):
    """The label is in the middle, so the new rows are read correctly only with the data's flags."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(wine.X).add_prefix("m")
    table.insert(3, "kind", pd.factorize(wine.labels)[0])
    table[table.index % 4 > 0].to_csv("old.csv", index=False)
    for name in ("new rows.csv", "official"):
        table[::4].to_csv(name, index=False)


def repeatable(saved):
    return [saved[field] for field in ("request", "scores", "half_scores", "held_out")], saved["tuning"]["chosen"]


@pytest.mark.parametrize("holdout", [0.3, "new rows.csv", Path("official")])
def test_the_exports_repeat_the_run(holdout, capsys):
    data = dr_core.load_dataset("old.csv", label="kind", ignore=["m1"])
    options = {
        "holdout": holdout,
        "tune": 2,
        "metric": "cosine",
    }
    options |= {"splits": 5} if holdout == 0.3 else {"confirm": False}
    result = dr_core.compare(data, "pca", "kernel_pca:gamma=1|0.02", "knn_error", [2, 3], **options)
    command = command_line(result)
    assert '"kernel_pca:gamma=1.0|0.02"' in command  # the only quotes that cmd.exe knows
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True).splitlines()
    assert main([*words[1:], "--json"]) == 0
    printed, scope = json.loads(capsys.readouterr().out), {}
    exec(python_code(result), scope)
    assert repeatable(printed) == repeatable(scope["result"].to_dict()) == repeatable(result.to_dict())


def test_rows_from_python_leave_a_line_to_fill_in():
    data, new_rows = dr_core.load_dataset("old.csv"), pd.read_csv("new rows.csv")
    result = dr_core.compare(data, "pca", "ica", dims=[2], holdout=new_rows, confirm=False)
    assert command_line(result) is None
    scope = {"given": new_rows}
    exec(python_code(result).replace("new_rows = ...", "new_rows = given"), scope)
    assert scope["result"].scores.equals(result.scores)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--holdout", "25%"], "a share such as 0.25"),
        (["--holdout", "given"], "There is no file 'given'"),
        (["--holdout", ""], "There is no file"),
        (["--holdout", "25"], "between 0 and 1"),
        (["--holdout", "nan"], "between 0 and 1"),
        (["--metric", "cosin"], "cosine"),
        (["--splits", "2"], "5"),
    ],
)
def test_a_wrong_value_is_explained(flags, message, capsys):
    assert main([*COMPARE, *flags]) == 2
    assert message in capsys.readouterr().err


def test_a_ranking_of_several_data_sets_is_tuned_on_each(capsys):
    reducers = ["pca", "random_projection", "kernel_pca:gamma=1|0.02"]
    assert main(["rank", "wine,iris", *reducers, "--dims", "2", "--holdout", "0.25", "--json"]) == 0
    runs = json.loads(capsys.readouterr().out)["curves"]
    assert [[trial["reducer_index"] for trial in run["tuning"]["trials"]] for run in runs] == [[2, 2], [2, 2]]
    assert all(run["held_out"] for run in runs)
