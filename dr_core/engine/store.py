"""Finished scores on disk. Any trouble with the store costs time and never a score."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import platformdirs

from dr_core.engine.keys import digest
from dr_core.engine.plan import Outcome
from dr_core.errors import note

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


def default_folder() -> Path:
    return Path(os.environ.get("DR_CORE_CACHE") or platformdirs.user_cache_dir("dr-core", appauthor=False)).expanduser()


class ScoreStore:
    """One SQLite file, which several processes may share. The scores used longest ago make way for new ones."""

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
