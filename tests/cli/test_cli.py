import io
import json
import os
import subprocess
import sys

import pytest

import dr_core
from dr_core.cli import main
from dr_core.datasets.builtin import DATASETS
from dr_core.engine import fitting
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from tests.support import CASES

HASH_SEED_PROBE = """
import dr_core
data = dr_core.load_dataset("scipy_docs", rows=200)
result = dr_core.compare(data, "lsa", "doc2vec:epochs=3", dims=[4, 8], confirm=False, cache=False)
assert ((result.scores > 0) & (result.scores < 1)).all(axis=None)
print(dr_core.load_dataset("scipy_docs").fingerprint, result.to_dict()["scores"])
"""


def test_the_built_in_corpus_and_its_scores_do_not_depend_on_the_hash_seed():
    command = [sys.executable, "-c", HASH_SEED_PROBE]
    assert len({subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"}) == 1


def test_json_is_what_save_writes(capsys, tmp_path):
    path = tmp_path / "result.json"
    assert (
        main(["compare", "wine", "pca", "isomap", "--dims", "2:8:2", "--no-confirm", "--json", "--save", str(path)])
        == 0
    )
    printed = capsys.readouterr()
    assert json.loads(printed.out) == json.loads(path.read_text())
    assert dr_core.load_result(path).dims == [2, 4, 6, 8]


def test_list_shows_every_key(capsys):
    assert main(["list"]) == 0
    assert set(capsys.readouterr().out.split()) >= {*DATASETS, *REDUCERS, *MEASURES}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare wine pca", "required"),
        ("compare wien pca pca", "wine"),
        ("compare wine pca pca --dims 2:99", "limit is 13"),
        ("compare wine pca pca --strip", "does not take strip"),
        ("compare wine pca pca --save no/such/folder.json", "folder that exists"),
        ("compare wine pca pca --quality 90", "0 to 1"),
        ("compare wine pca pca --seed one", "--seed: seed must be a whole number"),
        ("compare wine pca pca --score-rows 5", "at least 10"),
        ("rank wine pca ica nmf --baselines", "unrecognized"),
        ("inspect ~nobody.csv", "no file"),
        ("--port 99999", "65535"),
    ],
)
def test_a_mistake_exits_with_one_message(capsys, line, message):
    assert main(line.split()) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


QUICK = ["compare", "wine", "pca", "random_projection", "--dims", "2:8", "--no-confirm"]


@pytest.fixture
def failing_fits(monkeypatch):
    monkeypatch.setattr(fitting, "embed", lambda *_: 1 / 0)


def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return os.fdopen(writing, "w", buffering=1)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_the_result_is_saved_when_the_reader_has_left(tmp_path, monkeypatch, stream):
    with closed_pipe() as pipe:
        monkeypatch.setattr(sys, stream, pipe)
        assert main([*QUICK, "--save", str(tmp_path / "result.json")]) == 0
    assert dr_core.load_result(tmp_path / "result.json").scores.notna().all(axis=None)


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="needs a folder that not even root can write to")  # noqa: PTH112
def test_an_unwritable_place_is_found_before_the_run(monkeypatch, capsys):
    monkeypatch.setattr("dr_core.api.sweep_and_confirm", lambda *_: pytest.fail("the run started"))
    assert main([*QUICK, "--save", "/proc/result.json"]) == 2
    assert "Cannot write /proc/result.json" in capsys.readouterr().err


def test_the_result_is_printed_when_its_folder_vanishes(tmp_path, monkeypatch, capsys):
    (folder := tmp_path / "gone").mkdir()
    monkeypatch.setattr("dr_core.cli.output.check_writable", lambda path: folder.rmdir())
    assert main([*QUICK, "--json", "--save", str(folder / "result.json")]) == 2
    assert json.loads(capsys.readouterr().out)["dims"] == list(range(2, 9))


@pytest.mark.parametrize(
    "command", [QUICK[:-1], ["rank", "wine,iris", "pca", "ica", "random_projection", "--dims", "2,3"]]
)
def test_a_run_with_no_score_is_a_failure(failing_fits, command, capsys, monkeypatch):
    assert main(command) == 2
    printed = capsys.readouterr()
    assert "ZeroDivisionError" in printed.out
    assert "no score at all" in printed.err
    with closed_pipe() as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert main(command) == 2


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_symbols_have_plain_stand_ins(monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), encoding))
    assert main(QUICK) == main(["list"]) == main(["test", str(CASES / "scores_three_methods.csv")]) == 0
    printed = output.getvalue().decode(encoding)
    assert all(text in printed for text in ("W = -28", "H0", "alpha"))
    assert "\\" not in printed
