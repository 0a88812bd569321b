"""The connection to a gallery's SQLite file, which follows the file when that is replaced."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

from rdv_torch.errors import GalleryError, GalleryGoneError
from rdv_torch.gallery.formats import APPLICATION_ID, FORMAT_VERSION, upgrade, version_of

_WAIT_SECONDS = 120


class _Stamp(NamedTuple):
    """Which file a path leads to, and its size and times."""

    identity: tuple[int, int]
    state: tuple[int, int, int]


class Database:
    """One connection that threads share. Every error is a ``GalleryError``.

    SQLite goes on reading a file that was removed or replaced, and may keep pages of one that
    was overwritten. So whenever the file at ``path`` has changed, the connection is made anew.

    Attributes:
        connection: It may be used only within a ``transaction``.
    """

    def __init__(self, path: Path, create: bool) -> None:
        self.path, self._place = path, path.absolute()
        self._lock, self._depth, self._closed = RLock(), 0, False
        self._stamp: _Stamp | None = None
        self._found_sound: tuple[int, int] | None = None
        with self._opening():
            if create and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            if path.is_dir():
                raise GalleryError(f"{path} is a folder, and a gallery is one file")
            if not path.is_file():
                raise GalleryError(f"there is no gallery at {path}; enrolling a writer makes one")
            self._connect(create)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self.connection.close()

    @contextmanager
    def transaction(self, write: bool = False, wait: bool = True) -> Iterator[None]:
        """As ``Gallery.transaction``. It sees one file from its start to its end."""
        with self._in_use():
            if self.connection.in_transaction:
                yield
                return
            self.connection.execute(f"PRAGMA busy_timeout = {1000 * _WAIT_SECONDS if wait else 0}")
            try:
                with self.connection:
                    self.connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    if write:
                        self.require_sound()
                    yield
            finally:
                self.connection.execute(f"PRAGMA busy_timeout = {1000 * _WAIT_SECONDS}")

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._in_use():
            return self.connection.execute(query, values).fetchall()

    @property
    def revision(self) -> tuple[object, ...]:
        """SQLite's two counts start again with each connection, so the stamp goes with them."""
        with self._in_use():
            return self._stamp, self.rows("PRAGMA data_version"), self.connection.total_changes

    def require_sound(self) -> None:
        """Check the structure of the file, unless this very file has passed before."""
        with self._in_use():
            assert self._stamp is not None
            if self._found_sound != self._stamp.identity:
                ((finding,),) = self.rows("PRAGMA quick_check(1)")
                if finding != "ok":
                    raise self.damaged(finding)
                self._found_sound = self._stamp.identity

    def copy_to(self, target: Path) -> None:
        """Replace all that the SQLite file ``target`` holds, in one transaction of that file."""

        def give_up_if_busy(status: int, *_: int) -> None:  # Python would try again for ever
            if status == sqlite3.SQLITE_BUSY:
                raise GalleryError(f"{target} stays locked by another program; nothing was changed")

        with self._in_use(), self._explained(target), closing(_connection_to(target)) as other:
            self.connection.backup(other, progress=give_up_if_busy)

    def damaged(self, detail: object) -> GalleryError:
        return GalleryError(f"{self.path} is damaged ({detail}); restore it from a backup")

    def _connect(self, create: bool = False) -> None:
        stamp = _stamp_of(self._place)  # first, so that a change from here on is noticed later
        connection = _connection_to(self._place)
        try:
            if create:
                _start_if_empty(connection, self._place)
            if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise GalleryError(f"{self.path} is not a gallery of rdv_torch; name another file")
            if (found := version_of(connection)) > FORMAT_VERSION:
                newer = f"{self.path} has format {found}, from a newer rdv_torch"
                raise GalleryError(f"{newer}; upgrade")
        except BaseException:
            connection.close()
            raise
        self.connection, self._stamp = connection, stamp

    def _follow_file(self) -> None:
        try:
            with self._opening():
                if _stamp_of(self._place) != self._stamp:
                    self._stamp = None
                    self.connection.close()
                    self._connect()
        except GalleryError as error:
            raise GalleryGoneError(f"the gallery can no longer be opened: {error}") from None

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """The connection for this thread alone. Only the outermost use looks at the file."""
        with self._lock:
            if self._closed:
                raise GalleryError(f"{self.path} has been closed; open a new Gallery")
            if not self._depth:
                self._follow_file()
            self._depth += 1
            try:
                with self._explained():
                    yield
            finally:
                self._depth -= 1

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            with self._explained():
                yield
        except OSError as error:
            raise GalleryError(f"{self.path} cannot be opened ({error.strerror})") from None

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        """SQLite's errors, put into words."""
        path = path or self.path
        try:
            yield
        except sqlite3.OperationalError as error:
            raise GalleryError(f"{path}: {error}; nothing was changed") from None
        except sqlite3.ProgrammingError:
            raise  # a fault of this program, and not of the file
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise GalleryError(f"{path} is not a gallery; name another file") from None
            raise self.damaged(error) from None


def _stamp_of(path: Path) -> _Stamp:
    status = path.stat()
    state = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _Stamp((status.st_dev, status.st_ino), state)


def _connection_to(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        for setting in ("foreign_keys = ON", "secure_delete = ON", "synchronous = EXTRA"):
            connection.execute(f"PRAGMA {setting}")
    except BaseException:
        connection.close()
        raise
    return connection


def _start_if_empty(connection: sqlite3.Connection, path: Path) -> None:
    # Reading rolls back a first enrolment that was killed, so the size is looked at afterwards.
    if connection.execute("PRAGMA page_count").fetchone()[0] or path.stat().st_size:
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if not path.stat().st_size:
            path.chmod(0o600)
            upgrade(connection)
