"""Enrolled writers in one SQLite file. docs/formats.md describes it."""

import unicodedata
from collections.abc import Sequence
from contextlib import AbstractContextManager
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from rdv_torch.caching.cache import pack, unpack
from rdv_torch.documents.files import FilePath
from rdv_torch.errors import (
    UnknownReferenceError,
    UnknownWriterError,
    WriterNameError,
)
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.database import Database
from rdv_torch.gallery.formats import read_writer, upgrade
from rdv_torch.gallery.records import Row
from rdv_torch.text import plain
from rdv_torch.verification.enrolment import Prepared

#: The recipe of a prepared enrolment in the table ``descriptors`` starts with this.
_PREPARED = "enrolment"


def writer_name(name: str) -> str:
    """One spelling for a name, however its accents were typed."""
    if not name.strip() or plain(name) != name:
        raise WriterNameError(f"a writer's name needs letters and no control characters: '{name}'")
    return unicodedata.normalize("NFC", name.strip())


class Gallery:
    """Writers and their references. ``Registry`` enrols into it and searches it.

    The references' images are the record; descriptors and outlines are only a cache. Any number of
    threads may share one ``Gallery``, and any number of processes its file. If another file takes
    the place of that one, the next call reads the new file.

    Args:
        path: The gallery's file.
        create: Make the file, readable by its owner alone, if there is none.

    Raises:
        GalleryError: The file is missing, unreadable, foreign, damaged or from a newer version.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder, Gallery(f"{folder}/people.db", create=True) as gallery:
    ...     gallery.writers()
    {}
    """

    def __init__(self, path: FilePath, create: bool = False) -> None:
        self.path = Path(path)
        self._file = Database(self.path, create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def transaction(self, write: bool = False, wait: bool = True) -> AbstractContextManager[None]:
        """All of it or none, while other threads wait. One inside another is part of that one.

        Unless it may ``wait``, it fails at once if another process is in its way.
        """
        return self._file.transaction(write, wait)

    @property
    def revision(self) -> tuple[object, ...]:
        """It changes with every change to the file, by any process."""
        return self._file.revision

    def require_readable(self) -> None:
        """Raise a ``GalleryError`` if the file cannot be read now. It is quick at any size."""
        self._rows("SELECT 1 FROM writers LIMIT 1")

    def require_intact(self) -> None:
        """Raise a ``GalleryError`` if the file's structure or any reference is damaged."""
        with self.transaction():
            self._file.require_sound()
            for writer in self.writers():
                self._intact_images(writer)

    def copy_to(self, target: Path) -> None:
        """Overwrite an SQLite file. ``back_up`` and ``restore`` first check that this is safe."""
        self._file.copy_to(target)

    def __contains__(self, writer: str) -> bool:
        return bool(self._rows("SELECT 1 FROM writers WHERE name = ?", writer_name(writer)))

    def writers(self) -> dict[str, int]:
        """Each writer's number of references."""
        count = "SELECT count(*) FROM images WHERE writer = writers.id"
        return dict(self._rows(f"SELECT name, ({count}) FROM writers ORDER BY name"))

    def references(self, writer: str) -> list[Signature]:
        """A writer's references in the order of their enrolment, with what is cached of them."""
        found = []
        with self.transaction():
            for image, row in self._intact_images(writer).items():
                signature = row.signature()
                cached = self._rows("SELECT recipe, record FROM descriptors WHERE image = ?", image)
                records = {k: unpack(v) for k, v in cached if not k.startswith(_PREPARED)}
                signature.memo.update((k, record) for k, record in records.items() if record)
                found.append(signature)
        return found

    def picture(self, writer: str, reference: str) -> bytes:
        """The PNG of the reference with the id ``reference``."""
        first, *_ = self._with_id(writer, reference).values()
        return first.picture()

    def digest(self, writer: str) -> str:
        """A hash of a writer's references, which changes with them and not with the cache."""
        with self.transaction():
            rows = [row._replace(content=b"") for row in self._images(writer).values()]
            return sha256(ascii((rows, self.has_two_forms(writer))).encode()).hexdigest()

    def has_two_forms(self, writer: str) -> bool:
        """Whether the writer was enrolled as a person with two forms of signature."""
        with self.transaction():
            return writer in self and read_writer(self._file.connection, self._id(writer))[1]

    def add(self, writer: str, signatures: Sequence[Signature], two_forms: bool = False) -> None:
        """Store signatures as they are. ``Registry.enroll`` first checks them and drops repeats."""
        rows = [Row.of(signature) for signature in signatures]
        with self.transaction(write=True):
            upgrade(self._file.connection)
            self._rows("INSERT OR IGNORE INTO writers (name) VALUES (?)", writer_name(writer))
            owner = self._id(writer)
            query = (
                "UPDATE writers SET outline_code = NULL, two_forms = two_forms OR ? WHERE id = ?"
            )
            self._rows(query, two_forms, owner)
            columns, marks = ", ".join(Row._fields), ", ?" * len(Row._fields)
            for row in rows:
                self._rows(f"INSERT INTO images (writer, {columns}) VALUES (?{marks})", owner, *row)

    def remove(self, writer: str, reference: str | None = None) -> int:
        """Erase a writer or one reference. SQLite overwrites the freed pages with zeros.

        Args:
            writer: A name in the gallery.
            reference: The ``id`` of one of the writer's ``references``. The default is all.

        Returns:
            How many references the writer has left. A writer with none is erased too.
        """
        with self.transaction(write=True):
            owner, left = self._id(writer), 0
            if reference is not None:
                for image in self._with_id(writer, reference):
                    self._rows("DELETE FROM images WHERE id = ?", image)
                images = "SELECT id FROM images WHERE writer = ?"
                query = f"DELETE FROM descriptors WHERE recipe LIKE ? AND image IN ({images})"
                self._rows(query, f"{_PREPARED}%", owner)
                query = "UPDATE writers SET outline_code = NULL, outline = NULL WHERE id = ?"
                self._rows(query, owner)
                ((left,),) = self._rows("SELECT count(*) FROM images WHERE writer = ?", owner)
            if not left:
                self._rows("DELETE FROM writers WHERE id = ?", owner)
        return left

    def cache(
        self, writer: str, references: Sequence[Signature], code: str, outline: bytes
    ) -> None:
        """Replace what is cached for a writer, all of whose ``references`` are given in order."""
        with self.transaction(write=True):
            for image, reference in zip(self._images(writer), references, strict=True):
                self._rows("DELETE FROM descriptors WHERE image = ?", image)
                for recipe, record in reference.memo.copy().items():
                    query = "INSERT INTO descriptors VALUES (?, ?, ?)"
                    self._rows(query, image, recipe, pack(record))
            query = "UPDATE writers SET outline_code = ?, outline = ? WHERE id = ?"
            self._rows(query, code, outline, self._id(writer))

    def keep_prepared(self, writer: str, model: str, prepared: Prepared) -> None:
        """Cache what the version ``model`` measured among all of a writer's references."""
        with self.transaction(write=True):
            query = "REPLACE INTO descriptors VALUES (?, ?, ?)"
            self._rows(query, *self._place_of_prepared(writer, model), pack(prepared.as_record()))

    def prepared(self, writer: str, model: str) -> Prepared | None:
        """None unless it was kept for this very model and these very references."""
        with self.transaction():
            query = "SELECT record FROM descriptors WHERE image = ? AND recipe = ?"
            rows = self._rows(query, *self._place_of_prepared(writer, model))
        record = unpack(rows[0][0]) if rows else None
        return Prepared.from_record(record) if record else None

    def _place_of_prepared(self, writer: str, model: str) -> tuple[int | None, str]:
        first_image = min(self._images(writer), default=None)
        return first_image, f"{_PREPARED} {self.digest(writer)} {plain(model)}"

    def is_cached(self, writer: str, code: str) -> bool:
        """Whether that code made what is cached for a writer."""
        query = "SELECT 1 FROM writers WHERE name = ? AND outline_code = ?"
        return bool(self._rows(query, writer_name(writer), code))

    def outlines(self, code: str) -> dict[str, bytes | None]:
        """By writer; None where the cached one was made by other code."""
        query = "SELECT name, CASE WHEN outline_code = ? THEN outline END FROM writers ORDER BY id"
        return dict(self._rows(query, code))

    def _id(self, writer: str) -> int:
        if rows := self._rows("SELECT id FROM writers WHERE name = ?", writer_name(writer)):
            return rows[0][0]
        raise UnknownWriterError(f"the gallery has no writer '{writer}'; check the spelling")

    def _images(self, writer: str) -> dict[int, Row]:
        """By their keys in the table, in the order of their enrolment."""
        with self.transaction():
            return read_writer(self._file.connection, self._id(writer))[0]

    def _intact_images(self, writer: str) -> dict[int, Row]:
        images = self._images(writer)
        for row in images.values():
            if not row.is_intact:
                raise self._file.damaged(f"{row.name} of {writer} has changed")
        return images

    def _with_id(self, writer: str, reference: str) -> dict[int, Row]:
        """One image, unless the very same one was stored twice."""
        images = self._images(writer)
        if found := {key: row for key, row in images.items() if row.signature().id == reference}:
            return found
        raise UnknownReferenceError(f"{writer} has no reference with the id '{reference}'")

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._file.rows(query, *values)
