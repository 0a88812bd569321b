"""The append-only record of who changed what, and when."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from getpass import getuser
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select

from rdv_torch.gallery.database import Database, following
from rdv_torch.gallery.tables import cases, parties, record, writers
from rdv_torch.text import plain

#: It follows the name of whoever acts on the gallery directly, without a token.
LOCAL = " (local)"

_ROWS_AT_ONCE = 2000
#: Every change to a writer is one of these.
_WRITERS_EVENTS = ("enrolment", "removal", "erasure", "one_form")
#: The subject of these is a case.
_CASES_EVENTS = ("verdict", "decision", "learning")


class Entry(NamedTuple):
    """A row of the record. Its ``subject`` is a case, a writer, an account or a token's name."""

    number: int
    time: str
    person: str
    event: str
    subject: str
    details: dict[str, Any]


class Search(NamedTuple):
    """Each part that is given narrows the search. Days are in UTC, and both are included.

    ``about`` is as ``subject``, but a writer or an account also finds the entries of their cases.
    """

    event: str | None = None
    person: str | None = None
    subject: str | None = None
    since: date | None = None
    until: date | None = None
    about: str | None = None


class Record:
    """Whatever changes a gallery calls ``add`` within the transaction of its change."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, event: str, subject: str, by: str | None, **details: Any) -> None:
        """Without ``by``, the person is the user who runs this process."""
        person, text = by or local_user(), json.dumps(details)
        with self._database.transaction(write=True):  # so that the times are in order too
            values = {"time": now(), "person": person, "event": event, "subject": subject}
            self._database.append(record, **values, details=text)

    def page(
        self, search: Search, after: int, limit: int, newest_first: bool = False
    ) -> list[Entry]:
        """The entries that follow the one whose number is ``after``."""
        query = following(select(record), record.c.number, after, newest_first)
        for column in ("event", "person", "subject"):
            if wanted := getattr(search, column):
                query = query.where(record.c[column] == plain(wanted))
        if search.about:
            query = query.where(_is_about(plain(search.about)))
        if search.since:
            query = query.where(record.c.time >= search.since.isoformat())
        if search.until:
            query = query.where(record.c.time < end_of(search.until))
        rows = self._database.rows(query.limit(limit))
        return [Entry(*row)._replace(details=json.loads(row.details)) for row in rows]

    def latest(self) -> Entry | None:
        number = self._database.value(select(func.max(record.c.number)))
        return self.page(Search(), number - 1, 1)[0] if number else None

    def writers_changed_since(self, entry: Entry | None) -> set[str] | None:
        """None if the record does not hold that ``entry``, as after a backup was restored."""
        if entry is None or self.page(Search(), entry.number - 1, 1) != [entry]:
            return None
        is_later = record.c.number > entry.number
        query = select(record.c.subject).where(is_later, record.c.event.in_(_WRITERS_EVENTS))
        return {name for (name,) in self._database.rows(query)}

    def entries(self, search: Search = Search()) -> Iterator[Entry]:  # noqa: B008
        """All of them, oldest first. No transaction stays open, so no change has to wait."""
        after = 0
        while entries := self.page(search, after, _ROWS_AT_ONCE):
            yield from entries
            after = entries[-1].number


def _is_about(name: str) -> ColumnElement[bool]:
    with_writers = cases.join(parties).join(writers)
    of_writer = select(cases.c.id).select_from(with_writers).where(writers.c.name == name)
    of_account = select(cases.c.id).where(cases.c.account == name)
    is_on_their_case = record.c.subject.in_(of_writer.union(of_account))
    return (record.c.subject == name) | (record.c.event.in_(_CASES_EVENTS) & is_on_their_case)


def now(less: timedelta = timedelta()) -> str:
    """The time as a gallery stores it."""
    return (datetime.now(UTC) - less).isoformat(timespec="milliseconds")


def end_of(day: date) -> str:
    """A text that sorts after every time of that day, and before the next day."""
    return f"{day.isoformat()}T24"


def local_user() -> str:
    try:
        return plain(getuser()) + LOCAL
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return f"user {os.getuid()}{LOCAL}"
