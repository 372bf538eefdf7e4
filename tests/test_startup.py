"""What is imported, and when. Each probe runs in a fresh process, because the tests' own has imported everything."""

import json
import pickle
import pydoc
import subprocess
import sys
from pathlib import Path

import pytest

import dr_core
from dr_core.cli.arguments import build_parser
from tests.support import case_table

COMMANDS = list(next(action for action in build_parser()._actions if action.dest == "command").choices)
PROBE = """
import contextlib, io, json, sys
from dr_core.cli import main

def status(arguments):
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            return main(arguments)
    except SystemExit as stop:
        return stop.code

def loaded():
    return sorted({name.partition(".")[0] for name in sys.modules})

stages = {name: ([*map(status, calls)], loaded()) for name, calls in json.loads(sys.argv[1]).items()}
import dr_core.engine.worker_main, dr_core.engine.running
print(json.dumps({**stages, "worker": ([], loaded())}))
"""


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """Each stage's exit statuses, and the packages that are loaded after it."""
    folder = tmp_path_factory.mktemp("startup")
    table, three, two = case_table("scores_three_methods"), str(folder / "three.csv"), str(folder / "two.csv")
    table.to_csv(three, index=False)
    table.iloc[:, :3].to_csv(two, index=False)
    outputs = ([], ["--json"], ["--save", str(folder / "saved.json")])
    calls = {
        "help": [["--version"], ["--help"], *([name, "--help"] for name in COMMANDS), ["--no-such-flag"]],
        "test": [*(["test", file, *flags] for file in (two, three) for flags in outputs), ["test", "absent.csv"]],
    }
    root = Path(dr_core.__file__).parents[1]
    return json.loads(subprocess.check_output([sys.executable, "-c", PROBE, json.dumps(calls)], cwd=root))


def test_help_and_version_load_no_numerical_library(stages):
    statuses, loaded = stages["help"]
    assert statuses == [0] * (2 + len(COMMANDS)) + [2]
    assert not {"numpy", "scipy", "pandas", "pyarrow", "sklearn", "plotly", "streamlit"} & set(loaded)


def test_own_scores_are_tested_without_scikit_learn(stages):
    statuses, loaded = stages["test"]
    assert statuses == [0] * 6 + [2]
    assert not {"sklearn", "plotly", "matplotlib", "streamlit"} & set(loaded)


def test_a_worker_loads_nothing_that_draws_and_no_optional_reducer(stages):
    loaded = set(stages["worker"][1])
    assert "dr_core" in loaded
    assert not {"plotly", "matplotlib", "streamlit", "openpyxl", "h5py", "gensim", "umap", "dask"} & loaded


def test_the_package_behaves_like_one_that_imports_everything():
    starred = {}
    exec("from dr_core import *", starred)
    assert set(starred) - {"__builtins__"} == set(dr_core.__all__) <= set(dir(dr_core))
    assert all(pickle.loads(pickle.dumps(starred[name])) is starred[name] for name in dr_core.__all__ if name[0] != "_")
    assert "signed_rank_test(" in pydoc.plain(pydoc.render_doc(dr_core))
    with pytest.raises(AttributeError, match="comprae"):
        _ = dr_core.comprae
