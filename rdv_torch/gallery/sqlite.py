"""A gallery in an SQLite file. The connection follows the file when that is replaced."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy.exc import DBAPIError

from rdv_torch.errors import GalleryError, GalleryGoneError
from rdv_torch.gallery import formats
from rdv_torch.gallery.database import WAIT_SECONDS, Database
from rdv_torch.gallery.tables import FORMAT_VERSION

#: Checking the structure reads the whole file. Beyond this size it would hold up the first change
#: of every process for seconds, so it is left to backups.
_CHECKED_UP_TO_BYTES = 500 * 10**6
_SETTINGS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "synchronous = EXTRA",
    "temp_store = MEMORY",
)


class _Stamp(NamedTuple):
    """Which file a path leads to, and its size and times."""

    identity: tuple[int, int]
    size: int
    times: tuple[int, int]


class SqliteFile(Database):
    """SQLite goes on reading a file that was removed, and may keep pages of an overwritten one.

    So whenever the file at ``path`` has changed, the connection is made anew. A file of an older
    format is read as it is, and upgraded within the transaction of its first change.
    """

    stamp: _Stamp | None = None

    def __init__(self, path: Path, create: bool) -> None:
        self.path, self._place = path, path.absolute()
        super().__init__(str(path), "sqlite", lambda: _connection_to(self._place))
        self._is_older = self._has_stand_ins = False
        self._found_sound: tuple[int, int] | None = None
        with self._opening():
            if create and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            if path.is_dir():
                raise GalleryError(f"{path} is a folder, and a gallery is one file")
            if not path.is_file():
                raise GalleryError(f"there is no gallery at {path}; enrolling a writer makes one")
            self._open(create)

    @property
    def is_writable(self) -> bool:
        return os.access(self._place, os.W_OK)

    def require_sound(self) -> None:
        """Check the structure of the file, unless this very file has passed before."""
        with self.transaction():
            assert self.stamp is not None
            if self._found_sound != self.stamp.identity:
                if (finding := self._sql("PRAGMA quick_check(1)")) != "ok":
                    raise self.damaged(finding)
                self._found_sound = self.stamp.identity

    def copy_to(self, target: Path) -> None:
        """Replace all that the SQLite file ``target`` holds, in one transaction of that file."""

        def give_up_if_busy(status: int, *_: int) -> None:  # Python would try again for ever
            if status == sqlite3.SQLITE_BUSY:
                raise GalleryError(f"{target} stays locked by another program; nothing was changed")

        try:
            with self.transaction() as connection, closing(_connection_to(target)) as other:
                own: Any = connection.connection.driver_connection
                own.backup(other, progress=give_up_if_busy)
        except sqlite3.DatabaseError as error:
            raise GalleryError(f"{target}: {error}; nothing was changed") from None

    def _begin(self, write: bool, wait: bool) -> None:
        self._follow_file(write)
        self._sql(f"PRAGMA busy_timeout = {1000 * WAIT_SECONDS if wait else 0}")
        self._sql("BEGIN IMMEDIATE" if write else "BEGIN")
        if write and self.stamp and self.stamp.size <= _CHECKED_UP_TO_BYTES:
            self.require_sound()
        if write and self._is_older:
            formats.upgrade(self._connected())
        if not write and self._is_older and not self._has_stand_ins:
            formats.add_stand_ins(self._connected())
            self._has_stand_ins = True

    def _roll_back(self) -> None:
        if self._is_older:  # A rollback may undo the stand-ins, so the next connection starts anew.
            self._disconnect()
        super()._roll_back()

    def _follow_file(self, write: bool) -> None:
        try:
            with self._opening():
                is_current = self._connection is not None and _stamp_of(self._place) == self.stamp
                if not is_current or (write and self._has_stand_ins):
                    self._open()
        except GalleryError as error:
            raise GalleryGoneError(f"the gallery can no longer be opened: {error}") from None

    def _open(self, create: bool = False) -> None:
        self._disconnect()
        self.stamp = _stamp_of(self._place)  # first, so that a change from here on is noticed later
        if create:
            self._start_if_empty()
        if self._sql("PRAGMA application_id") != formats.APPLICATION_ID:
            raise GalleryError(f"{self.path} is not a gallery of rdv_torch; name another file")
        version = self._sql("PRAGMA user_version")
        self._require_known(version)
        self._is_older, self._has_stand_ins = version < FORMAT_VERSION, False

    def _start_if_empty(self) -> None:
        # Reading rolls back a first enrolment that was killed, so the size is looked at afterwards.
        if self._sql("PRAGMA page_count") or self._place.stat().st_size:
            return
        self._sql("BEGIN IMMEDIATE")
        if not self._place.stat().st_size:
            self._place.chmod(0o600)
            formats.upgrade(self._connected())
        self._sql("COMMIT")

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            with self._explained():
                yield
        except OSError as error:
            self._disconnect()
            raise GalleryError(f"{self.path} cannot be opened ({error.strerror})") from None
        except BaseException:
            self._disconnect()
            raise

    def _in_words(self, error: DBAPIError) -> Exception:
        cause = error.orig
        if isinstance(cause, sqlite3.OperationalError):
            return GalleryError(f"{self.path}: {cause}; nothing was changed")
        if isinstance(cause, sqlite3.ProgrammingError):
            return cause  # a fault of this program, and not of the file
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            return GalleryError(f"{self.path} is not a gallery; name another file")
        return self.damaged(cause)


def _stamp_of(path: Path) -> _Stamp:
    status = path.stat()
    times = status.st_mtime_ns, status.st_ctime_ns
    return _Stamp((status.st_dev, status.st_ino), status.st_size, times)


def _connection_to(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        for setting in _SETTINGS:
            connection.execute(f"PRAGMA {setting}")
    except BaseException:
        connection.close()
        raise
    return connection
