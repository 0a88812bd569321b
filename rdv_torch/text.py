"""Names as text, wherever they are shown."""

import re
import sys
from io import TextIOWrapper

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    r"""With control characters spelled out, so that a name cannot steer a terminal.

    >>> print(plain("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def counted(count: int, noun: str) -> str:
    """Such as ``1 writer`` or ``2 writers``."""
    return f"{count} {noun}{'s' * (count != 1)}"


def escape_unprintable() -> None:
    """Spell out the characters that the console's encoding lacks, instead of failing on them."""
    if isinstance(sys.stdout, TextIOWrapper):  # standard error does so already
        sys.stdout.reconfigure(errors="backslashreplace")
