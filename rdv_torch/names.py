"""The names of writers, accounts, cases and tokens, each in one spelling."""

import unicodedata

from rdv_torch.errors import InputError, WriterNameError
from rdv_torch.text import plain

#: A name is a key of an index, and PostgreSQL's keys end at about 2,700 bytes.
_LONGEST = 500
#: Letters whose stroke Unicode does not count as an accent.
_STROKED = str.maketrans("øłđħı", "oldhi")


def writer_name(name: str) -> str:
    """One spelling for a name, however its accents were typed."""
    if not name.strip() or plain(name) != name:
        raise WriterNameError(f"a writer's name needs letters and no control characters: '{name}'")
    return unicodedata.normalize("NFC", name.strip())


def checked_name(what: str, name: str) -> str:
    """``writer_name`` for any other name. ``what`` is what an error calls it."""
    if not 0 < len(name.strip()) <= _LONGEST or plain(name) != name:
        raise InputError(f"{what} needs 1 to {_LONGEST} characters, and no control characters")
    return writer_name(name)


def account_name(name: str) -> str:
    return checked_name("an account's name", name)


def case_id(name: str) -> str:
    return checked_name("a case's id", name)


def folded(name: str) -> str:
    """Without letter case and accents, for a search.

    >>> folded("Zoë Bjørn-Weiß")
    'zoe bjorn-weiss'
    """
    if name.isascii():
        return name.lower()
    letters = unicodedata.normalize("NFKD", name).casefold().translate(_STROKED)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
