"""Finished work that is kept: scores on disk, and recent fits in memory."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
from cachetools import LRUCache

from dr_core.engine.fitting import Fitted, fit
from dr_core.engine.keys import digest, fit_key
from dr_core.engine.memory import cache_bytes
from dr_core.engine.plan import Outcome, Plan, Task
from dr_core.engine.splits import Coordinates, SplitData
from dr_core.errors import cause_of, note

FORMAT_VERSION = 1
MAX_SCORES = 200_000
_WRITES_BETWEEN_TRIMS = 200
_SECONDS_BETWEEN_WRITES = 0.5  # a write costs more than a small fit
_LOCK_SECONDS = 10
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS scores (key TEXT PRIMARY KEY, outcome TEXT, checksum TEXT, used REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_use ON scores (used);
"""
_RECORD_BYTES = 2000  # around the arrays of one fit


def default_folder() -> Path:
    return Path(os.environ.get("DR_CORE_CACHE") or platformdirs.user_cache_dir("dr-core", appauthor=False)).expanduser()


class ScoreStore:
    """One SQLite file, which several processes may share. The scores used longest ago make way for new ones.

    Any trouble with the store costs time and never a score.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"scores-v{FORMAT_VERSION}.sqlite"
        self._is_writable, self._was_replaced, self._n_writes = True, False, 0
        self._unwritten: dict[str, str] = {}
        self._write_is_due = 0.0

    def read(self, keys: Sequence[str]) -> dict[str, Outcome]:
        found = {}

        def look_up(database: sqlite3.Connection) -> None:
            for key in keys:
                row = database.execute("SELECT outcome, checksum FROM scores WHERE key = ?", [key]).fetchone()
                if row and isinstance(row[0], str) and row[1] == digest(key, row[0]):
                    value, seconds, fit_notes, score_notes = json.loads(row[0])
                    found[key] = Outcome(value, "", seconds, tuple(fit_notes), tuple(score_notes))
            database.executemany("UPDATE scores SET used = ? WHERE key = ?", [(time.time(), key) for key in found])

        if keys:
            self._attempt(look_up)
        return found

    def write(self, outcomes: Mapping[str, Outcome]) -> None:
        """Failures are left out: their cause may be a passing one, such as memory or the network."""
        self._unwritten |= {
            key: json.dumps([outcome.value, outcome.fit_seconds, outcome.fit_notes, outcome.score_notes])
            for key, outcome in outcomes.items()
            if outcome.value is not None
        }
        if time.monotonic() >= self._write_is_due:
            self.flush()

    def flush(self) -> None:
        texts, self._unwritten = self._unwritten, {}
        self._write_is_due = time.monotonic() + _SECONDS_BETWEEN_WRITES

        def insert(database: sqlite3.Connection) -> None:
            rows = [(key, text, digest(key, text), time.time()) for key, text in texts.items()]
            database.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?, ?, ?)", rows)
            # Finding the cut-off walks the whole index, so it is done now and then.
            if self._n_writes % _WRITES_BETWEEN_TRIMS == 0:
                newest = "SELECT used FROM scores ORDER BY used DESC LIMIT 1 OFFSET ?"
                database.execute(f"DELETE FROM scores WHERE used <= ({newest})", [MAX_SCORES])
            self._n_writes += 1

        if texts and self._is_writable:
            self._attempt(insert)

    def _attempt(self, transaction: Callable[[sqlite3.Connection], None]) -> None:
        try:
            # Connecting each time follows a file that another process has replaced, or that the user has deleted.
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=_LOCK_SECONDS)) as database, database:
                database.text_factory = lambda raw: raw.decode(errors="replace")
                # The journal survives a killed process without waiting for the disk; checksums cover a power cut.
                database.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
                transaction(database)
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            # SQLite's message about a garbled schema may itself be garbled.
            is_damage = isinstance(error, UnicodeDecodeError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE
            if is_damage and self._set_aside():
                note(f"The score store {self._path} was damaged ({error}), so a new one was started.")
                self._attempt(transaction)
                return
            self._is_writable = False
            note(
                f"New scores cannot be kept in {self._path} ({error}), so this run cannot be resumed. "
                "Set DR_CORE_CACHE to a folder that you can write to and that has room."
            )

    def _set_aside(self) -> bool:
        if not self._was_replaced:
            self._was_replaced = True
            with suppress(OSError):
                self._path.replace(self._path.with_suffix(".damaged"))
                return True
        return False


_lock = threading.Lock()


@cache
def kept_fits() -> LRUCache[str, Fitted]:
    """The fits that this process made last, so that another measure, another k or Inspect refits nothing."""
    return LRUCache(cache_bytes(), getsizeof=_bytes_of)


def _bytes_of(fitted: Fitted) -> int:
    return _RECORD_BYTES + sum(part.nbytes for each in fitted.embeddings.values() for part in each.parts)


def find_fit(plan: Plan, task: Task) -> Fitted | None:
    key = fit_key(plan, task)
    with _lock:
        return kept_fits().get(key) if key else None


def keep_fit(plan: Plan, task: Task, fitted: Fitted) -> None:
    """A fit that failed, or that memory cut short, is not kept, because it may do better next time."""
    key, is_sound = fit_key(plan, task), fitted.embeddings and fitted.cause != cause_of(MemoryError())
    if key and is_sound and _bytes_of(fitted) <= kept_fits().maxsize:
        # An embedding may be a view of the data, which its owner can edit. The searches belong to one request.
        copies = {split: Coordinates(*map(np.copy, each.parts)) for split, each in fitted.embeddings.items()}
        add_fits({key: replace(fitted, embeddings=copies, nearest={})})


def add_fits(fits: Mapping[str, Fitted]) -> None:
    with _lock:
        kept_fits().update(fits)


def find_or_fit(plan: Plan, data: SplitData, task: Task) -> Fitted:
    if not (fitted := find_fit(plan, task)):
        keep_fit(plan, task, fitted := fit(plan, data, task))
    return fitted
