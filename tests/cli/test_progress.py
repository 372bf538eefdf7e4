"""Progress on a terminal, in a log, in a notebook and in a script."""

import sys
from types import SimpleNamespace

import pytest

from dr_core import compare, rank
from dr_core.cli import main

COMMAND = ["compare", "wine", "pca", "random_projection", "--dims", "2:8", "--no-confirm"]


def pretend_ipython(monkeypatch, **shell):
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(**shell)))


def test_a_log_gets_few_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr("dr_core.cli.commands._LOG_INTERVAL_SECONDS", 1e6)
    assert main(COMMAND) == 0
    first, last = capsys.readouterr().err.splitlines()
    assert first.startswith("0 of 14 embeddings scored, about")
    assert last == "14 of 14 embeddings scored"


def test_a_terminal_gets_one_line_that_is_redrawn(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(COMMAND) == 0
    shown = capsys.readouterr().err
    assert shown.count("\n") == 1
    last = shown.rpartition("\r")[2].rstrip()
    assert last.startswith("100%|")
    assert last.endswith("| 14 of 14 embeddings scored")


@pytest.mark.parametrize(
    ("shell", "delay", "progress", "is_shown"),
    [
        ({"kernel": 1}, 0, None, True),
        ({"kernel": 1}, 1e6, None, False),
        ({"kernel": 1}, 0, lambda progress: None, False),
        ({}, 0, None, False),
    ],
    ids=["a long run", "a short run", "the caller's own callback", "no notebook"],
)
def test_only_a_long_run_in_a_notebook_shows_a_bar(wine, capsys, monkeypatch, shell, delay, progress, is_shown):
    pretend_ipython(monkeypatch, **shell)
    monkeypatch.setattr("dr_core.engine.progress._NOTEBOOK_DELAY_SECONDS", delay)
    compare(wine, "pca", "random_projection", dims=[2], confirm=False, progress=progress)
    rank(wine, ["pca", "pca", "random_projection"], dims=[2], confirm=False, progress=progress)
    shown = capsys.readouterr()
    assert ("2 of 2 embeddings" in shown.out, "3 of 3 embeddings" in shown.out, bool(shown.out)) == (is_shown,) * 3
    assert not shown.err
