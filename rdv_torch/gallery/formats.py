"""Reading and upgrading an SQLite gallery of an older format.

Format 2 added two columns, and format 3 added the desk's tables. Neither changed a row.
"""

from sqlalchemy import Connection, Table
from sqlalchemy.schema import CreateColumn

from rdv_torch.gallery.tables import FORMAT_VERSION, metadata

APPLICATION_ID = int.from_bytes(b"rdvG")


def upgrade(connection: Connection) -> None:
    """Add the tables and columns that the file lacks, as a part of the current transaction."""
    for table in metadata.sorted_tables:
        present = _columns_in_file(connection, table)
        if not present:
            table.create(connection)
            continue
        for column in table.columns:
            if column.name not in present:
                definition = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT_VERSION}")


def add_stand_ins(connection: Connection) -> None:
    """Let today's queries read an older file without changing it, as a backup must not be.

    For this connection alone, a missing table is empty and a missing column has its default.
    """
    for table in metadata.sorted_tables:
        present = _columns_in_file(connection, table)
        missing = ", ".join(
            f'{getattr(column.server_default, "arg", "NULL")} AS "{column.name}"'
            for column in table.columns
            if column.name not in present
        )
        if missing:
            query = f"*, {missing} FROM main.{table.name}" if present else f"{missing} WHERE 0"
            connection.exec_driver_sql(f"CREATE TEMP VIEW {table.name} AS SELECT {query}")


def _columns_in_file(connection: Connection, table: Table) -> set[str]:
    return {row.name for row in connection.exec_driver_sql(f"PRAGMA main.table_info({table.name})")}
