"""A CSV or a workbook that names on each row a file, and a writer or an account."""

import re
import unicodedata
from collections.abc import Container, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from os.path import exists
from pathlib import Path
from typing import NamedTuple

from rdv_torch.amounts import amount_text
from rdv_torch.arguments import parse_box
from rdv_torch.batch.tables import HEADER_WITHIN, CsvTable, Record, Table
from rdv_torch.batch.workbooks import Sheet, is_workbook
from rdv_torch.desk.sources import Source
from rdv_torch.errors import AmbiguousWriterError, InputError
from rdv_torch.names import case_id
from rdv_torch.verification.signers import Signers

_KNOWN = ("file", "writer", "account", "amount", "id", "page", "crop")
#: A whole number as a spreadsheet writes it, with no zeros in front.
_BARE_NUMBER = re.compile(r"0|[1-9][0-9]*")
#: The two ways in which a CSV tells a spreadsheet that digits are text: '00123 and ="00123".
_DIGITS_AS_TEXT = re.compile(r"'([0-9]+)|=\"([0-9]+)\"")
#: No customer's or account's number is padded to more digits than this. An IBAN has 34 characters.
_MOST_DIGITS = 34
#: Windows' Properties dialog puts this invisible character before a path.
_LEFT_TO_RIGHT = "\u202a"


class Request(NamedTuple):
    """What a row asks for. Its ``id`` is checked only if the row is kept as a case."""

    signers: Signers
    source: Source
    id: str = ""

    def case_id(self) -> str | None:
        return case_id(_typed_name(self.id)) if self.id else None


class Row(NamedTuple):
    """``cells`` are as many as the header's. ``request`` is an error if they make no sense."""

    line: int
    cells: list[str]
    file: str
    writer: str
    request: Request | InputError


class Manifest:
    """Its rows, read from the file each time that they are iterated over. Empty ones are skipped.

    Args:
        path: The CSV or the ``.xlsx``. The files that it names are relative to its folder.
        encoding: That of a CSV's text.
        password: Opens the locked PDFs among the files.

    Attributes:
        header: The names of the columns, as they were typed.
        delimiter: What stands between the cells. For a workbook it is a comma.
        count: How many rows there are.
        has_accounts: Whether it has the column ``account``.

    Raises:
        InputError: The file is no such table. All of it is checked at once, before any work.
    """

    def __init__(self, path: Path, encoding: str = "utf-8", password: str | None = None) -> None:
        if not path.is_file():
            raise InputError(f"there is no manifest at {path}")
        self.path, self._password = path, password
        self._table: Table = (
            Sheet(path, _is_header) if is_workbook(path) else CsvTable(path, encoding, _is_header)
        )
        self.delimiter, self.header = self._table.delimiter, self._table.header
        if not self.header:
            raise InputError(
                f"{path} has no header with the columns file and writer, or file and account, in "
                f"its first {HEADER_WITHIN} rows; add or rename them"
            )
        names = [column_name(cell) for cell in self.header]
        for name in _KNOWN:
            if names.count(name) > 1:
                raise InputError(f"{path} has more than one column '{name}'; rename the others")
        self._columns = {n: names.index(n) for n in _KNOWN if n in names}
        self.has_accounts = "account" in names
        self.count = sum(1 for _ in self._records())
        if not self.count:
            raise InputError(f"{path} has no rows below its header")

    def __iter__(self) -> Iterator[Row]:
        return self.rows(enrolled=())

    def rows(self, enrolled: Container[str], accounts: Container[str] = ()) -> Iterator[Row]:
        """The rows, with an error for each number that may stand for another writer or account."""
        width = len(self.header)
        for line, cells, stored_as_text in self._records():
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
            cells += [""] * (width - len(cells))
            named = dict.fromkeys(_KNOWN, "")
            named |= {name: cells[column].strip() for name, column in self._columns.items()}
            if isinstance(self._table, Sheet) and self._columns.get("amount") not in stored_as_text:
                named["amount"] = _stored_number(named["amount"])
            request: Request | InputError
            try:
                request = self._request(named, len(cells), accounts)
                column, known = ("writer", enrolled) if named["writer"] else ("account", accounts)
                if self._columns[column] not in stored_as_text:
                    require_unambiguous(named[column], known, column)
            except InputError as error:
                request = InputError(f"line {line}: {error}").coded(error.code)
            # Surplus cells stay with the last, so that nothing is lost and no column shifts.
            cells[width - 1 :] = [self.delimiter.join(cells[width - 1 :])]
            yield Row(line, cells, named["file"], named["writer"], request)

    def _request(self, named: dict[str, str], cells: int, accounts: Container[str]) -> Request:
        if cells > len(self.header):
            raise InputError(
                f"{cells} cells stand under {len(self.header)} columns; name every column, and "
                f"put quotes around a cell that holds {self.delimiter!r}"
            )
        if not named["file"]:
            raise InputError("the file is missing")
        if not named["writer"] and not named["account"]:
            signer = " or the ".join(
                name for name in ("writer", "account") if name in self._columns
            )
            raise InputError(f"the {signer} is missing")
        page = _page_number(named["page"]) if named["page"] else None
        crop = parse_box("crop", named["crop"]) if named["crop"] else None
        file = _unquoted(named["file"])
        source = Source(file, self._located(file), page, crop, self._password)
        return Request(_signers(named, accounts), source, named["id"])

    def _located(self, file: str) -> Path:
        """Windows writes backslashes, and macOS takes the accents in a name apart."""
        slashed = file.replace("\\", "/")
        spellings = file, slashed, *(unicodedata.normalize(f, slashed) for f in ("NFC", "NFD"))
        paths = [self.path.absolute().parent / spelling for spelling in spellings]
        return next(filter(exists, paths), paths[0])

    def _records(self) -> Iterator[Record]:
        return (record for record in self._table if any(cell.strip() for cell in record.cells))


def require_unambiguous(name: str, enrolled: Container[str], kind: str = "writer") -> None:
    """Refuse a number from which a spreadsheet may have dropped an ``enrolled`` name's zeros.

    It looks up a few dozen names, however many are enrolled.

    >>> require_unambiguous("123", {"123", "00456"})
    >>> require_unambiguous("123", {"123", "00123"})  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    rdv_torch.errors.AmbiguousWriterError: the name 123 is ambiguous: ...
    """
    padded = " or ".join(spelling for spelling in _with_zeros(name) if spelling in enrolled)
    if not padded:
        return
    cause = f"a spreadsheet may have dropped the zeros of {padded}"
    advice = f"write the zeros, or write '{name} with the apostrophe if you mean {name}"
    if name in enrolled:
        ambiguous = AmbiguousWriterError(f"the name {name} is ambiguous: {cause}; {advice}")
        raise ambiguous.coded(f"ambiguous_{kind}")
    unknown = InputError(f"the gallery has no {kind} {name}: {cause}; {advice}")
    raise unknown.coded(f"unknown_{kind}")


def column_name(cell: str) -> str:
    """One spelling, whatever the letter case and the spaces around it."""
    return cell.strip().casefold()


def _is_header(cells: list[str]) -> bool:
    names = {*map(column_name, cells)}
    return "file" in names and bool({"writer", "account"} & names)


def _signers(named: dict[str, str], accounts: Container[str]) -> Signers:
    """Beside a writer, an amount and an account without a mandate are the manifest's own notes."""
    writer, account = _typed_name(named["writer"]), _typed_name(named["account"])
    if not writer:
        return Signers.of(account=account, amount=named["amount"])
    if account and any(name in accounts for name in (account, *_with_zeros(account))):
        raise InputError("the row names a writer, and an account that has a mandate; empty one")
    with suppress(InputError):
        return Signers.of([writer], amount=named["amount"])
    return Signers.of([writer])


def _with_zeros(name: str) -> list[str]:
    """The names that a spreadsheet would turn into this one."""
    if not _BARE_NUMBER.fullmatch(name):
        return []
    return [name.zfill(digits) for digits in range(len(name) + 1, _MOST_DIGITS + 1)]


def _typed_name(text: str) -> str:
    if marked := _DIGITS_AS_TEXT.fullmatch(text):
        return marked[1] or marked[2]
    # A name that was pasted from a web page has no-break spaces, which nobody can see.
    return text.replace("\xa0", " ")


def _stored_number(text: str) -> str:
    """A workbook's number 1.234 has one reading, unlike that text."""
    with suppress(InvalidOperation):
        return amount_text(Decimal(text))
    return text


def _unquoted(file: str) -> str:
    """Windows' "Copy as path" puts quotes around a path."""
    file = file.removeprefix(_LEFT_TO_RIGHT)
    return file[1:-1] if file.startswith('"') and file.endswith('"') else file


def _page_number(text: str) -> int:
    """Spreadsheets may write 2 as 2.0 or as 2,00."""
    if whole := re.fullmatch(r"(\d{1,9})([.,]0{1,2})?", text):
        return int(whole[1])
    raise InputError(f"page takes one whole number, not {text}")
