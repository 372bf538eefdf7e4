import json
import sys

import pytest

from dr_core.cli import main
from dr_core.execution.forking import can_fork
from tests.support import run_command

COMMAND = [
    "compare",
    "scipy_docs",
    "lsa",
    "word2vec",
    "--rows",
    "60",
    "--dims",
    "2:4",
    "--no-cache",
    "--no-confirm",
    "--json",
    "--jobs",
]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_the_commands_workers_import_nothing_again_and_give_the_same_scores(capsys):
    forked = run_command(*COMMAND, 2, PYTHONPROFILEIMPORTTIME="1")
    assert sum(line.endswith(" dr_core.experiment.fitting") for line in forked.stderr.splitlines()) == 1
    assert main([*COMMAND, "1"]) == 0
    assert not can_fork()
    results = [json.loads(text) | {"fit_seconds": None} for text in (forked.stdout, capsys.readouterr().out)]
    assert results[0] == results[1]
