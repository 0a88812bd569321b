"""What a gallery asks of a database: transactions, of which one at a time may write."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from threading import RLock
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Executable,
    NullPool,
    Select,
    Table,
    create_engine,
    func,
    select,
)
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from rdv_torch.errors import GalleryError
from rdv_torch.gallery.tables import FORMAT_VERSION

#: A change waits this long for those of other processes.
WAIT_SECONDS = 120


def following(
    query: Select[Any], number: Column[Any], after: int, newest_first: bool
) -> Select[Any]:
    """The rows that come after the one numbered ``after``, in their order. 0 is before them all."""
    if not newest_first:
        return query.where(number > after).order_by(number)
    return (query.where(number < after) if after else query).order_by(number.desc())


class Database(ABC):
    """One connection that threads share. Every error is a ``GalleryError``.

    A transaction that writes holds the whole gallery's lock, so whatever it has read stays true
    until it commits. That is why no query needs a lock or a retry of its own.

    Args:
        name: What messages call the gallery. It holds no password.
        dialect: SQLAlchemy's name for the database and its driver.
        connect: Makes a connection of that driver.

    Attributes:
        stamp: It changes when a file does. A server has none.
    """

    stamp: object = None

    def __init__(self, name: str, dialect: str, connect: Callable[[], Any]) -> None:
        self.name = name
        # Each kind of database begins its transactions itself, with the lock that it needs.
        self._engine = create_engine(
            f"{dialect}://", creator=connect, poolclass=NullPool, isolation_level="AUTOCOMMIT"
        )
        self._connection: Connection | None = None
        self._lock, self._closed = RLock(), False
        self._in_transaction = self._may_write = False

    @property
    def is_writable(self) -> bool:
        return True

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    @contextmanager
    def transaction(self, write: bool = False, wait: bool = True) -> Iterator[Connection]:
        """As ``Gallery.transaction``."""
        with self._lock, self._explained():
            if self._closed:
                raise GalleryError(f"{self.name} has been closed; open a new Gallery")
            if self._in_transaction:
                if write and not self._may_write:
                    raise GalleryError("a change needs a transaction that was begun to write")
                yield self._connected()
                return
            self._in_transaction, self._may_write = True, write
            try:
                self._begin(write, wait)
                yield self._connected()
                self._sql("COMMIT")
            except BaseException:
                self._roll_back()
                raise
            finally:
                self._in_transaction = False

    def rows(self, query: Executable) -> Sequence[Any]:
        with self.transaction() as connection:
            return connection.execute(query).all()

    def value(self, query: Executable) -> Any:
        """The first column of the first row, or None if there is no row."""
        with self.transaction() as connection:
            return connection.scalar(query)

    def change(self, statement: Executable) -> int:
        """Run an update or a deletion, and count the rows that it changed."""
        with self.transaction(write=True) as connection:
            return connection.execute(statement).rowcount

    def insert(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            with self.transaction(write=True) as connection:
                connection.execute(table.insert(), rows)

    def append(self, table: Table, **values: Any) -> int:
        """Insert a row under the next number, and return that."""
        (key,) = table.primary_key
        with self.transaction(write=True):
            number = (self.value(select(func.max(key))) or 0) + 1
            self.insert(table, [{key.name: number, **values}])
        return number

    def damaged(self, detail: object) -> GalleryError:
        return GalleryError(f"{self.name} is damaged ({detail}); restore it from a backup")

    @abstractmethod
    def _begin(self, write: bool, wait: bool) -> None:
        """Connect if need be, and begin a transaction."""

    @abstractmethod
    def _in_words(self, error: DBAPIError) -> Exception:
        """What to raise in place of the driver's error."""

    def _require_known(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise GalleryError(f"{self.name} has format {version}, from a newer rdv_torch; upgrade")

    def _sql(self, statement: str) -> Any:
        """Run a statement in the database's own dialect, and give its first value, if any."""
        result = self._connected().exec_driver_sql(statement)
        return result.scalar() if result.returns_rows else None

    def _connected(self) -> Connection:
        if self._connection is None:
            self._connection = self._engine.connect()
        return self._connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(SQLAlchemyError):  # it is lost already
                connection.close()

    def _roll_back(self) -> None:
        if self._connection is None or self._connection.invalidated:
            self._disconnect()
            return
        try:
            self._sql("ROLLBACK")
        except DBAPIError:  # Ending the connection ends whatever transaction it still has.
            self._disconnect()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise self._in_words(error) from None
