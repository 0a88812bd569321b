"""The verdicts of a batch that has not finished, so that a second run need not repeat them."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rdv_torch.errors import InputError
from rdv_torch.verification.verdict import Answer


class Journal:
    """Answers by a key that spells out all that they depend on, so none is ever out of date."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str) -> Answer | None:
        row = self._database.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, answer: Answer) -> None:
        self._database.execute("REPLACE INTO answers VALUES (?, ?)", [key, json.dumps(answer)])


@contextmanager
def journal_of(output: Path) -> Iterator[Journal]:
    """A file beside ``output``, for one run at a time. It is deleted if the block succeeds."""
    path = output.with_name(f"{output.name}.rdv-journal")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript(
                """PRAGMA locking_mode = EXCLUSIVE;
                BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT NOT NULL);
                COMMIT"""
            )
            yield Journal(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"another batch is writing {output}; wait for it to end") from None
        raise InputError(f"{path}: {error}; if it is damaged, delete it to start anew") from None
    path.unlink()
