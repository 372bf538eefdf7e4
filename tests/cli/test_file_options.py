"""The flags for reading files, in the command, in its messages and in exported code."""

import ast
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import dr_core
from dr_core.cli import main
from dr_core.cli.arguments import DATA_OPTIONS, build_parser, given
from dr_core.datasets.options import READING_OPTIONS, SCORE_OPTIONS, Column, Mark, Names, Words, checked, flag_words
from dr_core.options import OneOf, Switch, WholeNumber
from dr_core.report.code import command_line, python_code
from tests.support import ROOT

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("abcd"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return main(shlex.split(command))


def examples(option):
    match option:
        case Switch():
            return [True, False] if option.follows_data else [True]
        case WholeNumber():
            return [option.low, 7]
        case OneOf():
            return option.choices
        case Mark():
            return option.names
        case Column():
            return ["-a b", *([False] if option.may_be_absent else [])]
        case Names():
            return [["a,b", "-c"]] if option.is_split_later or isinstance(option, Words) else [["a"], ["-2", "b c"]]
    return ["a b"]


@pytest.mark.parametrize(("command", "options"), [("inspect", DATA_OPTIONS), ("test", SCORE_OPTIONS)])
def test_the_words_of_every_option_are_read_back_as_its_value(command, options):
    parser = build_parser()
    for name, option in options.items():
        for value in examples(option):
            parsed = parser.parse_args([command, "file", *flag_words(option, value)])
            assert checked(given(parsed, options), options, command) == {name: value}


def test_only_the_command_spells_the_flags_of_files():
    flags = "|".join(option.flag[2:] for option in (DATA_OPTIONS | SCORE_OPTIONS).values())
    spelling = [
        path.name
        for path in (ROOT / "dr_core").rglob("*.py")
        if "cli" not in path.parts and re.search(rf"--(no-)?({flags})\b", path.read_text(encoding="utf-8"))
    ]
    assert spelling == []


def test_questions_name_declared_options_only():
    trees = [
        ast.parse(source)
        for path in (ROOT / "dr_core").rglob("*.py")
        if "Question(" in (source := path.read_text("utf-8"))
    ]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    named = {word.arg for call in calls if getattr(call.func, "id", "") == "Question" for word in call.keywords}
    assert {"label", "coordinates"} <= named - {None} <= READING_OPTIONS.keys()


def test_a_question_and_advice_name_flags(capsys):
    TABLE.mask(np.arange(120).reshape(30, 4) % 5 == 0).to_csv("gaps.csv", index=False)
    assert run("inspect gaps.csv") == 2
    assert "(--missing impute or --ignore)" in capsys.readouterr().err
    with pytest.raises(dr_core.DrCoreError, match="missing='impute'"):
        dr_core.load_dataset("gaps.csv")
    assert run("inspect gaps.csv --missing impute --rows 10") == 0
    assert "(--rows)" in capsys.readouterr().out


def test_inspect_names_the_label_of_a_wide_file_and_lists_every_column_as_json(capsys):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 90))).add_prefix("x")
    wide.insert(50, "class", ["p", "q"] * 5)
    wide.to_csv("wide.csv", index=False)
    assert run("inspect wide.csv") == 0
    assert re.search(r"51 +class +label", capsys.readouterr().out)
    assert run("inspect wide.csv --json") == 0
    assert [column["name"] for column in json.loads(capsys.readouterr().out)["columns"]] == list(wide)


@pytest.fixture
def maps():
    """Two files with the same points, which only the right IDs and coordinates show."""
    data = TABLE.assign(id=[f"s{row}" for row in range(30)])
    data.to_csv("data.csv", index=False)
    data[["id", "a", "b"]].assign(depth=np.arange(30) % 7)[::-1].to_csv("one.csv", index=False)
    data[["a", "b"]].assign(id=data["id"].to_numpy()[::-1]).to_csv("two.csv", index=False)
    return "compare data.csv one.csv two.csv --no-confirm"


def test_embedding_flags_correct_each_file_and_exported_code_keeps_them(maps, capsys):
    assert run(maps) == 2
    assert "(--coordinates)" in capsys.readouterr().err
    assert run(f'{maps} --coordinates a,b --embedding-id "" --no-embedding-id --save result.json') == 0
    result = dr_core.load_result("result.json")
    assert result.scores.iloc[0, 0] == result.scores.iloc[0, 1]
    assert run(f"{command_line(result).removeprefix('dr-core')} --save again.json") == 0
    exec(python_code(result), found := {})
    for again in (dr_core.load_result("again.json"), found["result"]):
        assert again.scores.equals(result.scores)


@pytest.mark.parametrize("sides", ["pca ica --coordinates a", "pca one.csv --coordinates a --coordinates b"])
def test_embedding_flags_that_fit_no_file_are_refused(maps, capsys, sides):
    assert run(f"compare data.csv {sides}") == 2
    assert "once for each" in capsys.readouterr().err


def test_a_question_about_a_second_file_names_no_flag_of_the_data(maps, capsys):
    pd.DataFrame({"x": ["1,234"] * 30, "y": ["2,345"] * 30}).to_csv("odd.csv", sep="\t", index=False)
    assert run("compare data.csv pca odd.csv") == 2
    assert "--decimal" not in capsys.readouterr().err
