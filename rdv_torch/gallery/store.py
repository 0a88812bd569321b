"""Enrolled writers and the desk's work, in SQLite or PostgreSQL. See docs/reference/formats.md."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from hashlib import sha256
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from sqlalchemy import case, func, select

from rdv_torch.caching.cache import pack, unpack
from rdv_torch.documents.files import FilePath
from rdv_torch.errors import GalleryError, UnknownReferenceError, UnknownWriterError
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.accounts import Accounts
from rdv_torch.gallery.cases import Cases
from rdv_torch.gallery.database import Database
from rdv_torch.gallery.directory import Directory
from rdv_torch.gallery.postgres import PostgresServer, is_url
from rdv_torch.gallery.record import Record
from rdv_torch.gallery.rows import Row, WholeFileRow
from rdv_torch.gallery.sqlite import SqliteFile
from rdv_torch.gallery.tables import descriptors, images, settings, writers
from rdv_torch.gallery.tokens import Tokens
from rdv_torch.names import writer_name
from rdv_torch.text import plain
from rdv_torch.verification.enrolment import Prepared

#: The recipe of a prepared enrolment in the table ``descriptors`` starts with this.
_PREPARED = "enrolment"
_IS_REVISION = settings.c.name == "revision"


class Gallery:
    """Writers and their references. ``Registry`` enrols into it and searches it.

    The references' images are what counts; descriptors and outlines are only a cache. Any number of
    threads may share one ``Gallery``, and any number of processes its database. If another file
    takes the place of a gallery's, the next call reads the new file.

    Whatever changes it takes ``by``, the person whom the record names. The default is the user who
    runs the process.

    Args:
        path: The gallery's file, or a URL that starts with ``postgresql://``.
        create: Make the gallery if there is none. A file is readable by its owner alone.

    Attributes:
        path: The file, or None in PostgreSQL.
        name: What messages call it.
        accounts: The mandates.
        cases: The kept verdicts.
        tokens: Who may use the service.
        record: Who changed what.
        directory: The search among the writers' names.

    Raises:
        GalleryError: It is missing, unreadable, foreign, damaged or from a newer version.

    Examples:
        >>> with Gallery("new.db", create=True) as gallery:
        ...     gallery.writers(), "alice" in gallery
        ({}, False)
    """

    def __init__(self, path: FilePath, create: bool = False) -> None:
        if not is_url(path) and "://" in str(path):  # It may hold a password, so it is not quoted.
            raise GalleryError("a gallery is a file, or a URL that starts with postgresql://")
        self.path = None if is_url(path) else Path(path)
        self.database: Database = (
            SqliteFile(self.path, create) if self.path else PostgresServer(str(path), create)
        )
        self.name, self.record = self.database.name, Record(self.database)
        self.accounts = Accounts(self.database, self.record)
        self.cases = Cases(self.database, self.record)
        self.tokens = Tokens(self.database, self.record)
        self.directory = Directory(self.database, self.record, lambda: self.revision)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the database. A ``with`` block does that by itself.

        Examples:
            >>> Gallery("people.db").close()
        """
        self.database.close()

    def transaction(self, write: bool = False, wait: bool = True) -> AbstractContextManager[object]:
        """All of it or none, while other threads wait. One inside another is part of that one.

        Unless it may ``wait``, it fails at once if another process is in its way.
        """
        return self.database.transaction(write, wait)

    @property
    def revision(self) -> tuple[object, ...]:
        """It changes whenever any process changes a writer, and not with every case."""
        with self.transaction():
            marked = self.database.value(select(settings.c.value).where(_IS_REVISION))
            newest = self.database.value(select(func.max(writers.c.id)))
            return marked or self.database.stamp, newest

    def require_readable(self) -> None:
        """Raise a ``GalleryError`` if the gallery cannot be read now. It is quick at any size."""
        self.database.rows(select(writers.c.id).limit(1))

    def require_intact(self) -> None:
        """Check the file's structure and every reference.

        Raises:
            GalleryError: Something is damaged.

        Examples:
            >>> gallery.require_intact()
        """
        with self.transaction():
            if isinstance(self.database, SqliteFile):
                self.database.require_sound()
            for writer in self.writers():
                self._intact_images(writer)

    def __contains__(self, writer: str) -> bool:
        return self._column(writer, writers.c.id) is not None

    def writers(self, among: Sequence[str] | None = None) -> dict[str, int]:
        """List the writers.

        Args:
            among: Only these names. One that is not enrolled is left out.

        Returns:
            Each writer's number of references, in the order of their names.

        Raises:
            GalleryError: The gallery cannot be read.

        Examples:
            >>> gallery.writers()
            {'alice': 5, 'bob': 5}
        """
        count = select(func.count()).where(images.c.writer == writers.c.id).scalar_subquery()
        query = select(writers.c.name, count)
        rows = self.database.rows(
            query if among is None else query.where(writers.c.name.in_(among))
        )
        return dict(sorted(map(tuple, rows)))

    def references(self, writer: str) -> list[Signature]:
        """List a writer's references, with what is cached of them.

        Args:
            writer: A name in the gallery.

        Returns:
            The references in the order of their enrolment. Each has an ``id``, and the ``file``,
            ``page``, ``box`` and ``sha256`` of the document that it was on.

        Raises:
            GalleryError: The gallery has no such writer, or a reference is damaged.

        Examples:
            >>> first = gallery.references("alice")[0]
            >>> first.page, len(first.id)
            (1, 12)
        """
        with self.transaction():
            found = {key: row.signature() for key, row in self._intact_images(writer).items()}
            cached = self.database.rows(select(descriptors).where(descriptors.c.image.in_(found)))
        for image, recipe, packed in cached:
            if not recipe.startswith(_PREPARED) and (record := unpack(packed)):
                found[image].memo[recipe] = record
        return list(found.values())

    def picture(self, writer: str, reference: str) -> bytes:
        """Get a reference's image.

        Args:
            writer: A name in the gallery.
            reference: The ``id`` of one of the writer's ``references``.

        Returns:
            A PNG of the signature with its margin.

        Raises:
            GalleryError: The gallery has no such writer or reference.

        Examples:
            >>> first = gallery.references("alice")[0]
            >>> gallery.picture("alice", first.id)[1:4]
            b'PNG'
        """
        first, *_ = self._with_id(writer, reference).values()
        return first.picture()

    def digest(self, writer: str) -> str:
        """A hash of a writer's references, which changes with them and not with the cache."""
        with self.transaction():
            rows = [row._replace(content=b"") for row in self._images(writer).values()]
            return sha256(ascii((rows, self.has_two_forms(writer))).encode()).hexdigest()

    def has_two_forms(self, writer: str) -> bool:
        """Tell whether a writer was enrolled as a person with two forms of signature.

        Args:
            writer: Any name.

        Returns:
            False also if nobody of that name is enrolled.

        Raises:
            GalleryError: The gallery cannot be read.

        Examples:
            >>> gallery.has_two_forms("alice")
            False
        """
        return bool(self._column(writer, writers.c.two_forms))

    def unset_two_forms(self, writer: str, by: str | None = None) -> None:
        """``Registry.unset_two_forms`` first checks that one form is left."""
        with self.transaction(write=True):
            self._update(self._id(writer), two_forms=0, outline_code=None)
            self.record.add("one_form", writer_name(writer), by)

    def add(
        self,
        writer: str,
        signatures: Sequence[Signature],
        two_forms: bool = False,
        replaced: str | None = None,
        by: str | None = None,
    ) -> None:
        """Store signatures as they are. ``Registry.enroll`` first checks them and drops repeats."""
        name, rows = writer_name(writer), [Row.of(signature) for signature in signatures]
        with self.transaction(write=True):
            is_new, two_forms = name not in self, two_forms or self.has_two_forms(name)
            owner = self.database.append(writers, name=name) if is_new else self._id(name)
            if replaced is not None:
                self._drop(name, replaced)
            self._update(owner, two_forms=int(two_forms), outline_code=None)
            for row in rows:
                self.database.append(images, writer=owner, **row._asdict())
            added = {row.signature().id: row.name for row in rows}
            details = {"new": is_new, "two_forms": two_forms, "replaced": replaced}
            self.record.add("enrolment", name, by, references=added, **details)

    def remove(self, writer: str, reference: str | None = None, by: str | None = None) -> int:
        """Erase a writer or one reference. SQLite overwrites the freed pages with zeros.

        A writer's pictures in cases and places in mandates go too. The record's rows stay.

        Args:
            writer: A name in the gallery.
            reference: The ``id`` of one of the writer's ``references``. The default is all.
            by: Who does it, for the record. The default is the user who runs the process.

        Returns:
            How many references the writer has left. A writer with none is erased too.

        Raises:
            GalleryError: The gallery has no such writer or reference.

        Examples:
            >>> oldest = gallery.references("bob")[0]
            >>> gallery.remove("bob", oldest.id)
            4
            >>> gallery.remove("bob")
            0
        """
        name, left = writer_name(writer), 0
        with self.transaction(write=True):
            owner = self._id(name)
            self._update(owner, outline_code=None, outline=None)
            if reference is not None:
                self._drop(name, reference)
                self.record.add("removal", name, by, reference=reference)
                left = self.writers([name])[name]
            if not left:
                accounts = self.accounts.signed_by(name)
                pictures = self.cases.pictures.erase_writer(owner)
                self.database.change(writers.delete().where(writers.c.id == owner))
                self.record.add("erasure", name, by, accounts=accounts, pictures=pictures)
        return left

    def cache(
        self, writer: str, references: Sequence[Signature], code: str, outline: bytes
    ) -> None:
        """Replace what is cached for a writer, all of whose ``references`` are given in order."""
        with self.transaction(write=True):
            keys = list(self._images(writer))
            self.database.change(descriptors.delete().where(descriptors.c.image.in_(keys)))
            rows = [
                {"image": image, "recipe": recipe, "record": pack(record)}
                for image, reference in zip(keys, references, strict=True)
                for recipe, record in reference.memo.copy().items()
            ]
            self.database.insert(descriptors, rows)
            self._update(self._id(writer), outline_code=code, outline=outline)

    def keep_prepared(self, writer: str, model: str, prepared: Prepared) -> None:
        """Cache what the version ``model`` measured among all of a writer's references."""
        with self.transaction(write=True):
            place = self._place_of_prepared(writer, model)
            self.database.change(descriptors.delete().filter_by(**place))
            self.database.insert(descriptors, [place | {"record": pack(prepared.as_record())}])

    def prepared(self, writer: str, model: str) -> Prepared | None:
        """None unless it was kept for this very model and these very references."""
        with self.transaction():
            place = self._place_of_prepared(writer, model)
            record = unpack(
                self.database.value(select(descriptors.c.record).filter_by(**place)) or b""
            )
        return Prepared.from_record(record) if record else None

    def _place_of_prepared(self, writer: str, model: str) -> dict[str, Any]:
        first_image = min(self._images(writer), default=None)
        return {"image": first_image, "recipe": f"{_PREPARED} {self.digest(writer)} {plain(model)}"}

    def is_cached(self, writer: str, code: str) -> bool:
        """Whether that code made what is cached for a writer."""
        return self._column(writer, writers.c.outline_code) == code

    def outlines(self, code: str, among: Collection[str] | None = None) -> dict[str, bytes | None]:
        """By writer; None where the cached one was made by other code."""
        current = case((writers.c.outline_code == code, writers.c.outline))
        query = select(writers.c.name, current).order_by(writers.c.id)
        query = query if among is None else query.where(writers.c.name.in_(among))
        return dict(self.database.rows(query))

    def _column(self, writer: str, column: Any) -> Any:
        return self.database.value(select(column).where(writers.c.name == writer_name(writer)))

    def _id(self, writer: str) -> int:
        if (found := self._column(writer, writers.c.id)) is None:
            raise UnknownWriterError(f"the gallery has no writer '{writer}'; check the spelling")
        return found

    def _update(self, owner: int, **values: Any) -> None:
        """Change a writer's row, and with it the ``revision``."""
        self.database.change(writers.update().where(writers.c.id == owner).values(values))
        self.database.change(settings.delete().where(_IS_REVISION))
        self.database.insert(settings, [{"name": "revision", "value": uuid4().hex}])

    def _drop(self, writer: str, reference: str) -> None:
        """Delete a reference, and what was measured between it and the others."""
        of_writer = descriptors.c.image.in_(self._images(writer))
        is_prepared = descriptors.c.recipe.startswith(_PREPARED)
        self.database.change(descriptors.delete().where(of_writer, is_prepared))
        self.database.change(
            images.delete().where(images.c.id.in_(self._with_id(writer, reference)))
        )

    def _images(self, writer: str) -> dict[int, Row]:
        """By their keys in the table, in the order of their enrolment."""
        query = select(images.c.id, *(images.c[name] for name in Row._fields)).order_by(images.c.id)
        with self.transaction():
            rows = self.database.rows(query.where(images.c.writer == self._id(writer)))
        return {row.id: (Row if row.cutout else WholeFileRow)(*row[1:]) for row in rows}

    def _intact_images(self, writer: str) -> dict[int, Row]:
        found = self._images(writer)
        for row in found.values():
            if not row.is_intact:
                raise self.database.damaged(f"{row.name} of {writer} has changed")
        return found

    def _with_id(self, writer: str, reference: str) -> dict[int, Row]:
        """One image, unless the very same one was stored twice."""
        stored = self._images(writer)
        if found := {key: row for key, row in stored.items() if row.signature().id == reference}:
            return found
        raise UnknownReferenceError(f"{writer} has no reference with the id '{reference}'")
