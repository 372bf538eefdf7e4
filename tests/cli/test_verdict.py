"""The confirmation on the command line: on by default, turned off, in detail and interrupted."""

import json

import pytest

import dr_core
from dr_core.cli import main
from dr_core.cli.commands import CommandProgress

COMPARE = ["compare", "wine", "random_projection", "pca", "--dims", "2,3"]
RANK = ["rank", "wine", "random_projection", "pca", "truncate", "--dims", "2,3"]
both_commands = pytest.mark.parametrize("command", [COMPARE, RANK], ids=["compare", "rank"])


@pytest.fixture
def run(tmp_path, capsys):
    def run(*words, status=0):
        path = tmp_path / "result.json"
        assert main([*words, "--save", str(path)]) == status
        return dr_core.load_result(path), capsys.readouterr().out.rstrip()

    return run


def interrupt(monkeypatch, is_due):
    report = CommandProgress.__call__

    def report_and_press_ctrl_c(self, progress):
        report(self, progress)
        if is_due(progress):
            raise KeyboardInterrupt

    monkeypatch.setattr(CommandProgress, "__call__", report_and_press_ctrl_c)


def test_a_verdict_needs_no_flag(run):
    (comparison, printed), (ranking, printed_ranking) = run(*COMPARE), run(*RANK)
    assert (comparison.confirmation.outcome, ranking.best) == ("b_better", ("pca",))
    assert (printed, printed_ranking) == (comparison.summary(), ranking.summary())


@both_commands
def test_the_confirmation_can_be_turned_off(run, command):
    result, printed = run(*command, "--no-confirm")
    assert (result.confirmation, result.splits_wanted, printed) == (None, 0, result.summary())


@both_commands
def test_details_add_to_the_summary(run, command):
    result, printed = run(*command, "--confirm", "--details")
    assert printed == result.summary(details=True) != result.summary()


@both_commands
@pytest.mark.parametrize(
    "is_due",
    [lambda progress: progress.splits, lambda progress: progress.splits > 2],
    ids=["at the first look", "at a later look"],
)
def test_ctrl_c_after_the_curves_still_prints_and_saves_them(run, monkeypatch, command, is_due):
    curves_only, _ = run(*command, "--no-confirm")
    interrupt(monkeypatch, is_due)
    result, printed = run(*command, "--alpha", "0.001", "--margin", "0.02", status=130)
    assert result.scores.equals(curves_only.scores)
    assert (result.confirmation, result.splits_wanted, result.alpha, result.margin) == (None, 0, 0.001, 0.02)
    assert printed == result.summary()
    assert "interrupted" in printed.split("\n\n")[0]


def test_ctrl_c_still_gives_json(monkeypatch, capsys):
    interrupt(monkeypatch, lambda progress: progress.splits)
    assert main([*COMPARE, "--json"]) == 130
    assert json.loads(capsys.readouterr().out)["why_unconfirmed"] == "it was interrupted"


@pytest.mark.parametrize("command", [COMPARE, RANK, ["rank", "wine,iris", *RANK[2:]]])
def test_ctrl_c_during_the_curves_keeps_the_earlier_file(monkeypatch, capsys, tmp_path, command):
    (path := tmp_path / "result.json").write_text("earlier")
    interrupt(monkeypatch, lambda progress: progress.done == (6 if "wine,iris" in command else 2))
    assert main([*command, "--save", str(path)]) == 130
    assert (capsys.readouterr().out, path.read_text()) == ("", "earlier")
