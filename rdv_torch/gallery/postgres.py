"""A gallery in a PostgreSQL database, which several machines can share."""

from importlib.util import find_spec
from typing import Any

from sqlalchemy import inspect, select
from sqlalchemy.exc import DBAPIError

from rdv_torch.errors import GalleryError, GalleryGoneError
from rdv_torch.gallery.database import WAIT_SECONDS, Database
from rdv_torch.gallery.formats import APPLICATION_ID
from rdv_torch.gallery.tables import FORMAT_VERSION, metadata, settings

#: Without these, a server that has vanished would hold a request for many minutes. The URL may set
#: others. The first three are seconds, and the last is milliseconds.
_PATIENCE = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}


def is_url(place: object) -> bool:
    """Whether ``place`` names a PostgreSQL database, and not a file."""
    return isinstance(place, str) and place.startswith(("postgresql://", "postgres://"))


class PostgresServer(Database):
    """While the server is away every use raises ``GalleryGoneError``, and then it reconnects.

    Args:
        url: As libpq takes it. The database must exist.
        create: Make the gallery's tables if the database has none.
    """

    def __init__(self, url: str, create: bool) -> None:
        if not find_spec("psycopg"):
            raise GalleryError("a gallery in PostgreSQL needs the extra `postgres`")
        import psycopg

        try:
            options: dict[str, Any] = _PATIENCE | psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.ProgrammingError:  # Its message would quote the password.
            raise GalleryError(
                "the gallery's URL cannot be read; write postgresql://USER@HOST:PORT/DATABASE, "
                "and percent-encode any special character"
            ) from None

        def connect() -> psycopg.Connection:
            connection = psycopg.connect(**options, autocommit=True)
            # The second setting frees the gallery's lock if the machine that holds it vanishes.
            for timeout in ("lock_timeout", "tcp_keepalives_idle"):
                connection.execute(f"SET {timeout} = '{WAIT_SECONDS}s'")
            return connection

        server = ":".join(options[part] for part in ("host", "port") if part in options)
        name = f"postgresql://{server}/{options.get('dbname', '')}"
        super().__init__(name, "postgresql+psycopg", connect)
        try:
            self._require_gallery(create)
        except BaseException:
            self.close()
            raise

    def _require_gallery(self, create: bool) -> None:
        with self.transaction(write=create) as connection:
            present = {*inspect(connection).get_table_names()} & {*metadata.tables}
            if not present and not create:
                missing = f"there is no gallery in {self.name}"
                raise GalleryError(f"{missing}; enrolling a writer makes one")
            if not present:
                metadata.create_all(connection, checkfirst=False)
                self.insert(settings, [{"name": "format", "value": str(FORMAT_VERSION)}])
            elif present != {*metadata.tables}:
                raise GalleryError(f"{self.name} has another program's tables; name an empty one")
            version = self.value(select(settings.c.value).where(settings.c.name == "format"))
            self._require_known(int(version))

    def _begin(self, write: bool, wait: bool) -> None:
        # One that writes must see all that was committed while it waited for the lock.
        level = "READ COMMITTED" if write else "REPEATABLE READ"
        try:
            self._sql(f"BEGIN ISOLATION LEVEL {level}")
        except DBAPIError as error:
            if not error.connection_invalidated:
                raise
            self._disconnect()  # The server has restarted since this connection was last used.
            self._sql(f"BEGIN ISOLATION LEVEL {level}")
        if write and wait:
            self._sql(f"SELECT pg_advisory_xact_lock({APPLICATION_ID})")
        elif write and not self._sql(f"SELECT pg_try_advisory_xact_lock({APPLICATION_ID})"):
            raise GalleryError(f"{self.name} is locked by another process; nothing was changed")

    def _in_words(self, error: DBAPIError) -> Exception:
        cause = str(error.orig).strip().partition("\n")[0]
        if error.connection_invalidated or error.statement is None:
            return GalleryGoneError(f"{self.name} cannot be reached ({cause}); try again later")
        return GalleryError(f"{self.name}: {cause}; nothing was changed")
