"""The tables of a gallery, which are the same in SQLite and in PostgreSQL.

docs/reference/formats.md explains them. Times are ISO 8601 in UTC, so they sort as text.
"""

from functools import partial

from sqlalchemy import (
    DDL,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
)

FORMAT_VERSION = 3

metadata = MetaData()

_required = partial(Column, nullable=False)
#: ``Database.append`` counts these up, so they have no gaps and a copy needs no sequences.
_counted = partial(Column, type_=Integer, primary_key=True, autoincrement=False)


def _part_of(owner: str) -> ForeignKey:
    return ForeignKey(owner, ondelete="CASCADE")


settings = Table(
    "settings", metadata, Column("name", Text, primary_key=True), _required("value", Text)
)
writers = Table(
    "writers",
    metadata,
    _counted("id"),
    _required("name", Text, unique=True),
    Column("outline_code", Text),
    Column("outline", LargeBinary),
    _required("two_forms", Integer, server_default="0"),
)
images = Table(
    "images",
    metadata,
    _counted("id"),
    _required("writer", _part_of("writers.id")),
    _required("name", Text),
    _required("sha256", Text),
    Column("page", Integer),
    Column("crop", Text),
    _required("content", LargeBinary),
    Column("cutout", Text),  # null in the rows of format 1, whose content is the whole document
    Index("images_by_writer", "writer"),
)
descriptors = Table(
    "descriptors",
    metadata,
    Column("image", _part_of("images.id"), primary_key=True),
    Column("recipe", Text, primary_key=True),
    _required("record", LargeBinary),
)
mandates = Table(
    "mandates", metadata, Column("account", Text, primary_key=True), _required("mandate", Text)
)
# An erased writer's rows go with them, so a namesake who is enrolled later inherits no power.
signatories = Table(
    "signatories",
    metadata,
    Column("account", _part_of("mandates.account"), primary_key=True),
    Column("writer", _part_of("writers.id"), primary_key=True),
    Index("signatories_by_writer", "writer"),
)
cases = Table(
    "cases",
    metadata,
    _counted("number"),
    _required("id", Text, unique=True),
    _required("fingerprint", Text),
    _required("time", Text),
    _required("sender", Text),
    _required("file", Text),
    _required("writers", Text),
    Column("account", Text),
    Column("amount", Text),
    _required("decision", Text),
    _required("reasons", Text),
    _required("model", Text),
    _required("state", Text),
    Column("outcome", Text),
    Column("settled", Text),
    _required("people_needed", Integer),
    _required("decisions", Text),
    _required("verdict", Text),
    Index("cases_by_state", "state", "number"),
    Index("cases_by_account", "account", "number"),
    Index("cases_by_time", "time"),
)
parties = Table(
    "parties",
    metadata,
    Column("case_number", _part_of("cases.number"), primary_key=True),
    Column("writer", _part_of("writers.id"), primary_key=True),
    Column("score", Double),  # null if no signature on the document is this writer's attempt
    Column("reference_count", Integer),
    Index("parties_by_writer", "writer", "case_number"),
)
# Many cases are decided on the same reference, which is stored once.
contents = Table(
    "contents",
    metadata,
    Column("sha256", Text, primary_key=True),
    _required("content", LargeBinary),
    _required("memo", LargeBinary),
)
pictures = Table(
    "pictures",
    metadata,
    Column("case_number", _part_of("cases.number"), primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("kind", Text),
    Column("writer", ForeignKey("writers.id")),
    _required("name", Text),
    _required("sha256", ForeignKey("contents.sha256")),
    _required("page", Integer),
    _required("crop", Text),
    _required("cutout", Text),
    Index("pictures_by_writer", "writer", "kind", "case_number"),
    Index("pictures_by_content", "sha256"),
)
tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    _required("role", Text),
    _required("sha256", Text, unique=True),
    _required("time", Text),
)
record = Table(
    "record",
    metadata,
    _counted("number"),
    _required("time", Text),
    _required("person", Text),
    _required("event", Text),
    _required("subject", Text),
    _required("details", Text),
    Index("record_by_subject", "subject", "number"),
    Index("record_by_time", "time"),
)

#: The database itself refuses to change a row of the record.
_APPEND_ONLY = {
    "sqlite": [
        f"CREATE TRIGGER record_refuses_{change} BEFORE {change} ON record "
        "BEGIN SELECT RAISE(ABORT, 'the record is append-only'); END"
        for change in ("update", "delete")
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
        "AS $$ BEGIN RAISE EXCEPTION 'the record is append-only'; END $$",
        "CREATE TRIGGER record_refuses_change BEFORE UPDATE OR DELETE OR TRUNCATE ON record "
        "EXECUTE FUNCTION refuse_change()",
    ],
}
for _dialect, _statements in _APPEND_ONLY.items():
    for _statement in _statements:
        event.listen(record, "after_create", DDL(_statement).execute_if(dialect=_dialect))
