"""The verdicts of a batch that has not finished, so that a second run need not repeat them."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rdv_torch.errors import InputError
from rdv_torch.gallery.cases import Draft
from rdv_torch.gallery.pictures import Kind, Picture
from rdv_torch.gallery.rows import Row


class Journal:
    """Drafts by a key that spells out all that they depend on, so none is ever out of date."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str) -> Draft | None:
        row = self._database.execute("SELECT draft FROM drafts WHERE key = ?", [key]).fetchone()
        if row is None:
            return None
        case, fingerprint, verdict, scores, pictures = json.loads(row[0])
        return Draft(
            case, fingerprint, verdict, scores, [self._picture(*each) for each in pictures]
        )

    def put(self, key: str, draft: Draft) -> None:
        """Many rows share a reference's picture, which is stored once."""
        contents = [(each.row.sha256, each.row.content, each.memo) for each in draft.pictures]
        bare = [
            (each.kind, each.writer, each.row._asdict() | {"content": None})
            for each in draft.pictures
        ]
        with self._database:
            self._database.execute("BEGIN")
            self._database.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)", contents)
            self._database.execute(
                "REPLACE INTO drafts VALUES (?, ?)", [key, json.dumps([*draft[:-1], bare])]
            )

    def _picture(self, kind: Kind, writer: str | None, row: dict[str, Any]) -> Picture:
        query = "SELECT content, memo FROM contents WHERE sha256 = ?"
        content, memo = self._database.execute(query, [row["sha256"]]).fetchone()
        return Picture(kind, writer, Row(**row | {"content": content}), memo)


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
                CREATE TABLE IF NOT EXISTS drafts (key TEXT PRIMARY KEY, draft TEXT NOT NULL);
                CREATE TABLE IF NOT EXISTS contents (sha256 TEXT PRIMARY KEY, content, memo);
                COMMIT"""
            )
            yield Journal(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"another batch is writing {output}; wait for it to end") from None
        raise InputError(f"{path}: {error}; if it is damaged, delete it to start anew") from None
    path.unlink()
