"""Finding writers by a part of their name, or by a name that is nearly theirs."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from heapq import nsmallest

from sqlalchemy import select

from rdv_torch.gallery.database import Database
from rdv_torch.gallery.record import Entry, Record
from rdv_torch.gallery.tables import writers
from rdv_torch.names import folded

#: Two names are nearly the same if this share of their letters match. "J. Smith" and "John Smith"
#: just are, and "Ben" and "Bea" are not.
_NEARLY = 0.8
#: The names are read anew once more writers than this have changed.
_MOST_CHANGED = 1000
_PUNCTUATION = re.compile(r"[\s.,;:'’\"()/_-]+")


class Directory:
    """The writers' names. They stay in memory, and the record tells which have changed.

    Letter case, accents and the order of the words never count. ``revision`` gives the gallery's.
    """

    def __init__(self, database: Database, record: Record, revision: Callable[[], object]) -> None:
        self._database, self._record, self._revision = database, record, revision
        self._folded: dict[str, str] = {}
        self._revision_read: object = None
        self._entry_read: Entry | None = None

    def containing(self, part: str, limit: int) -> list[str]:
        """The names that contain each word of ``part``: itself, then those that start with it."""
        wanted, found = folded(part).strip(), self._current()
        for word in wanted.split():
            found = {name: bare for name, bare in found.items() if word in bare}
        ranked = (
            (name != part, not bare.startswith(wanted), bare, name) for name, bare in found.items()
        )
        return [name for *_, name in nsmallest(limit, ranked)]

    def resembling(self, name: str, limit: int) -> list[str]:
        """The names that may stand for the same person as ``name``, the likeliest first."""
        words = _words(folded(name))
        pieces = re.compile("|".join(map(re.escape, _pieces(words))))
        ranked = []
        for other, bare in self._current().items():
            if pieces.search(bare) and (likeness := _likeness(words, _words(bare))) >= _NEARLY:
                ranked.append((other != name, -likeness, other))
        return [other for *_, other in nsmallest(limit, ranked)]

    def _current(self) -> dict[str, str]:
        """Each name, folded. A change makes a new dictionary, since threads may be searching."""
        with self._database.transaction():
            if (revision := self._revision()) != self._revision_read:
                self._folded = self._after(self._record.writers_changed_since(self._entry_read))
                self._revision_read, self._entry_read = revision, self._record.latest()
            return self._folded

    def _after(self, changed: set[str] | None) -> dict[str, str]:
        query, kept = select(writers.c.name), {}
        if changed and len(changed) <= _MOST_CHANGED:
            query = query.where(writers.c.name.in_(changed))
            kept = {name: bare for name, bare in self._folded.items() if name not in changed}
        return kept | {name: folded(name) for (name,) in self._database.rows(query)}


def _words(bare: str) -> list[str]:
    """A number loses its leading zeros, as it does in a spreadsheet."""
    words = _PUNCTUATION.sub(" ", bare).split()
    return [word.lstrip("0") or "0" if word.isdigit() else word for word in words]


def _pieces(words: list[str]) -> list[str]:
    """A typing error leaves one of these whole, so few names need to be compared in full."""
    *others, longest = sorted(words, key=len) or [""]
    middle = len(longest) // 2
    pieces = *others, longest[:middle], longest[middle:]
    return [piece for piece in pieces if len(piece) > 1] or [longest]


def _likeness(words: list[str], others: list[str]) -> float:
    """From 0 to 1. Names with different numbers were numbered to tell them apart."""
    numbers, other_numbers = ([*filter(str.isdigit, each)] for each in (words, others))
    if numbers and other_numbers and numbers != other_numbers:
        return 0
    as_written = SequenceMatcher(None, " ".join(words), " ".join(others))
    if as_written.quick_ratio() < _NEARLY:  # It is never less than either ratio below.
        return 0
    in_order = SequenceMatcher(None, " ".join(sorted(words)), " ".join(sorted(others)))
    return max(as_written.ratio(), in_order.ratio())
