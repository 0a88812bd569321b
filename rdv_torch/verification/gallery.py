"""Enrolled writers in one SQLite file. docs/formats.md describes it."""

import json
import os
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from rdv_torch.caching.cache import pack, unpack
from rdv_torch.errors import InputError
from rdv_torch.text import plain
from rdv_torch.verification.scans import FilePath, Scan

FORMAT_VERSION = 1

_APPLICATION_ID = int.from_bytes(b"rdvG")
_WAIT_SECONDS = 120
_SCHEMA = (
    """CREATE TABLE writers (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, outline_code TEXT, outline BLOB)""",
    """CREATE TABLE images (
        id INTEGER PRIMARY KEY, writer INTEGER NOT NULL REFERENCES writers ON DELETE CASCADE,
        name TEXT NOT NULL, sha256 TEXT NOT NULL, page INTEGER, crop TEXT,
        content BLOB NOT NULL)""",
    "CREATE INDEX images_by_writer ON images (writer)",
    """CREATE TABLE descriptors (
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE,
        recipe TEXT NOT NULL, record BLOB NOT NULL, PRIMARY KEY (image, recipe))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class GalleryError(InputError):
    """A gallery cannot be used, or lacks a writer."""


def writer_name(name: str) -> str:
    """One spelling for a name, however its accents were typed."""
    if not name.strip() or plain(name) != name:
        raise GalleryError(f"a writer's name needs letters and no control characters: '{name}'")
    return unicodedata.normalize("NFC", name.strip())


class Gallery:
    """The references' own files are the record; descriptors and outlines are only a cache."""

    def __init__(self, path: FilePath, create: bool = False) -> None:
        self.path, self._checked = Path(path), False
        if create and not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        if self.path.is_dir():
            raise GalleryError(f"{path} is a folder, and a gallery is one file")
        if not self.path.is_file():
            raise GalleryError(f"there is no gallery at {path}; rdv enroll makes one")
        self._db = sqlite3.connect(self.path, _WAIT_SECONDS, isolation_level=None)
        try:
            self._open(create)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        """All of it or none. One inside another is part of the outer one."""
        if self._db.in_transaction:
            yield
            return
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if write and not self._checked:
                (finding,) = self._db.execute("PRAGMA quick_check(1)").fetchone()
                if finding != "ok":
                    raise self._damaged(finding)
                self._checked = True
            yield

    @property
    def revision(self) -> tuple[int, int]:
        """It changes with every change to the file, by any process."""
        with self._explained():
            return self._db.execute("PRAGMA data_version").fetchone()[0], self._db.total_changes

    def __contains__(self, writer: str) -> bool:
        return bool(self._rows("SELECT 1 FROM writers WHERE name = ?", writer_name(writer)))

    def writers(self) -> dict[str, int]:
        """Each writer's number of references."""
        count = "SELECT count(*) FROM images WHERE writer = writers.id"
        return dict(self._rows(f"SELECT name, ({count}) FROM writers ORDER BY name"))

    def scans(self, writer: str) -> list[Scan]:
        """A writer's references, with whatever descriptors are cached."""
        found = []
        with self.transaction():
            query = "SELECT id, sha256, name, content, page, crop FROM images WHERE writer = ?"
            for image, digest, name, content, page, crop in self._rows(
                f"{query} ORDER BY id", self._id(writer)
            ):
                scan = Scan(name, content, page, crop and tuple(json.loads(crop)))
                if scan.sha256 != digest:
                    raise self._damaged(f"{scan.name} of {writer} has changed")
                cached = self._rows("SELECT recipe, record FROM descriptors WHERE image = ?", image)
                scan.sample.memo.update((k, record) for k, v in cached if (record := unpack(v)))
                found.append(scan)
        return found

    def add(self, writer: str, scans: Sequence[Scan]) -> None:
        """Store scans as they are. ``Registry.enroll`` first checks them and drops repeats."""
        with self.transaction(write=True):
            self._rows("INSERT OR IGNORE INTO writers (name) VALUES (?)", writer_name(writer))
            owner = self._id(writer)
            self._rows("UPDATE writers SET outline_code = NULL WHERE id = ?", owner)
            for scan in scans:
                self._rows(
                    "INSERT INTO images VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    owner,
                    plain(Path(scan.name).name),
                    scan.sha256,
                    scan.page,
                    scan.crop and json.dumps(scan.crop),
                    scan.content,
                )

    def remove(self, writer: str) -> None:
        """Erase a writer: SQLite overwrites the freed pages with zeros."""
        with self.transaction(write=True):
            self._rows("DELETE FROM writers WHERE id = ?", self._id(writer))

    def cache(self, writer: str, scans: Sequence[Scan], code: str, outline: bytes) -> None:
        """Replace what is cached for a writer, all of whose ``scans`` are given in order."""
        with self.transaction(write=True):
            owner = self._id(writer)
            images = self._rows("SELECT id FROM images WHERE writer = ? ORDER BY id", owner)
            for (image,), scan in zip(images, scans, strict=True):
                self._rows("DELETE FROM descriptors WHERE image = ?", image)
                for recipe, record in scan.sample.memo.items():
                    self._rows(
                        "INSERT INTO descriptors VALUES (?, ?, ?)", image, recipe, pack(record)
                    )
            query = "UPDATE writers SET outline_code = ?, outline = ? WHERE id = ?"
            self._rows(query, code, outline, owner)

    def outlines(self, code: str) -> dict[str, bytes | None]:
        """By writer; None where the cached one was made by other code."""
        query = "SELECT name, CASE WHEN outline_code = ? THEN outline END FROM writers ORDER BY id"
        return dict(self._rows(query, code))

    def _open(self, create: bool) -> None:
        with self._explained():
            for setting in ("foreign_keys = ON", "secure_delete = ON", "synchronous = EXTRA"):
                self._db.execute(f"PRAGMA {setting}")
        # Reading rolls back a first enrolment that was killed, so the size is looked at afterwards.
        if create and not self._rows("PRAGMA page_count")[0][0] and not self.path.stat().st_size:
            with self.transaction(write=True):
                if not self.path.stat().st_size:
                    self.path.chmod(0o600)
                    for statement in _SCHEMA:
                        self._db.execute(statement)
        if self._rows("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise GalleryError(f"{self.path} is not a gallery of rdv_torch; name another file")
        if (found := self._rows("PRAGMA user_version")[0][0]) > FORMAT_VERSION:
            raise GalleryError(f"{self.path} has format {found}, from a newer rdv_torch; upgrade")

    def _id(self, writer: str) -> int:
        if rows := self._rows("SELECT id FROM writers WHERE name = ?", writer_name(writer)):
            return rows[0][0]
        raise GalleryError(f"{self.path} has no writer '{writer}'; rdv writers lists them")

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            return self._db.execute(query, values).fetchall()

    def _damaged(self, detail: object) -> GalleryError:
        return GalleryError(f"{self.path} is damaged ({detail}); restore it from a backup")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise GalleryError(f"{self.path}: {error}; nothing was changed") from None
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise GalleryError(f"{self.path} is not a gallery; name another file") from None
            raise self._damaged(error) from None
