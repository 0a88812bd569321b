"""The tables of a gallery, and the way from each older format to the next."""

import sqlite3

from rdv_torch.gallery.records import Row, WholeFileRow

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"rdvG")

#: The statements that bring a file from the version of their place in this list to the next.
_STEPS = (
    (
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
        f"PRAGMA application_id = {APPLICATION_ID}",
    ),
    (
        # Null in the rows of version 1, whose content is the whole document.
        "ALTER TABLE images ADD COLUMN cutout TEXT",
        "ALTER TABLE writers ADD COLUMN two_forms INTEGER NOT NULL DEFAULT 0",
    ),
)


def version_of(database: sqlite3.Connection) -> int:
    """0 for an empty file."""
    return database.execute("PRAGMA user_version").fetchone()[0]


def read_writer(database: sqlite3.Connection, writer: int) -> tuple[dict[int, Row], bool]:
    """In any format: a writer's rows by their keys, oldest first, and its ``two_forms``."""
    cutout, two_forms = ("cutout", "two_forms") if version_of(database) > 1 else ("NULL", "0")
    columns = f"id, name, sha256, page, crop, content, {cutout}"
    images = database.execute(
        f"SELECT {columns} FROM images WHERE writer = ? ORDER BY id", [writer]
    )
    rows = {key: (Row if values[-1] else WholeFileRow)(*values) for key, *values in images}
    query = f"SELECT {two_forms} FROM writers WHERE id = ?"
    return rows, bool(database.execute(query, [writer]).fetchone()[0])


def upgrade(database: sqlite3.Connection) -> None:
    """Within a transaction, bring the file to ``FORMAT_VERSION``. No row changes."""
    for version in range(version_of(database), FORMAT_VERSION):
        for statement in (*_STEPS[version], f"PRAGMA user_version = {version + 1}"):
            database.execute(statement)
