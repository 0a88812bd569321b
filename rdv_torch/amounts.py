"""Amounts of money as people write them. They are exact decimals, and are never guessed at."""

import re
import unicodedata
from decimal import Decimal

from rdv_torch.errors import InputError

#: For each decimal mark, an amount whose thousands are set off by one other mark, or by none. The
#: groups of two digits are India's.
_SPELLINGS = [
    re.compile(
        rf"(?P<whole>\d+|[1-9]\d{{0,2}}(?P<mark>[{between}])(\d\d(?P=mark))*\d{{3}}((?P=mark)\d{{3}})*)"
        rf"([{decimal_mark}](?P<fraction>\d+))?"
    )
    for decimal_mark, between in ((".", ", '’"), (",", ". '’"))
]
_LONGEST = 40


def parse_amount(text: str) -> Decimal:
    """With a decimal point or a comma, any marks between the thousands, and a currency's sign.

    >>> [str(parse_amount(each)) for each in ("12000", "1,200.50", "1.200,50 €", "1 200", "0,125")]
    ['12000', '1200.50', '1200.50', '1200', '0.125']
    >>> parse_amount("1,200")
    Traceback (most recent call last):
    rdv_torch.errors.InputError: the amount 1,200 may be 1.2 or 1200; write it as 1.2 or as 1200
    """
    # Normalising would read raised cents, as in 100⁵⁰, as further digits of the whole.
    is_plain = len(text) <= _LONGEST and all(unicodedata.category(each) != "No" for each in text)
    bare = unicodedata.normalize("NFKC", text).strip() if is_plain else ""
    if bare and unicodedata.category(bare[0]) == "Sc":
        bare = bare[1:]
    elif bare and unicodedata.category(bare[-1]) == "Sc":
        bare = bare[:-1]
    readings = {
        Decimal(re.sub(r"\D", "", found["whole"]) + f".{found['fraction'] or ''}")
        for spelling in _SPELLINGS
        if (found := spelling.fullmatch(bare.strip()))
    }
    if not readings:
        unreadable = (
            f"'{text[:_LONGEST]}' is no amount; write a number such as 1200.50, with no sign"
        )
        raise InputError(unreadable).coded("bad_amount")
    if len(readings) > 1:
        low, high = (amount_text(each.normalize()) for each in sorted(readings))
        ambiguous = f"the amount {text} may be {low} or {high}; write it as {low} or as {high}"
        raise InputError(ambiguous).coded("bad_amount")
    return readings.pop()


def amount_text(amount: Decimal) -> str:
    """A spelling that ``parse_amount`` reads in one way only.

    >>> amount_text(Decimal("1200.50")), amount_text(Decimal("1.234"))
    ('1200.50', '1.2340')
    """
    if (
        abs(amount.adjusted()) > _LONGEST
    ):  # It is no amount, and 1E+999999999 would fill the memory.
        return str(amount)
    return f"{amount:f}" + "0" * (amount.as_tuple().exponent == -3)
