"""Inputs and small helpers that several test files use."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pandas as pd

import dr_core

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "data" / "cases"
REFERENCE = ROOT / "tests" / "data" / "reference"
SHARED = ROOT.parent / "shared"


def case_table(name):
    return pd.read_csv(CASES / f"{name}.csv")


def case(name):
    table = case_table(name)
    if "text" in table:
        return dr_core.Dataset(table["text"].fillna("").tolist(), labels=table["label"])
    return dr_core.Dataset(table)


def compare_curves(*arguments, **options):
    """A comparison without the confirmation, for tests that are not about the verdict."""
    return dr_core.compare(*arguments, confirm=False, **options)


def has_note(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


def run_command(*arguments, cwd=None, **environment):
    command = [sys.executable, "-m", "dr_core", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment)


def outcome_of(result):
    """All of a result but its timings."""
    return {name: value for name, value in result.to_dict().items() if name != "fit_seconds"}


def stored_count(path):
    try:
        with closing(sqlite3.connect(f"file:{path}?mode=rw", uri=True)) as database:
            return database.execute("SELECT count(*) FROM scores").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)
