"""Excel's .xlsx files, read and written with openpyxl, which the extra ``xlsx`` installs."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from rdv_torch.batch.tables import HEADER_WITHIN, Record
from rdv_torch.errors import InputError

#: Excel opens no sheet with more rows than this, including the header.
MAX_ROWS = 2**20

# An .xlsx or .ods is a ZIP archive. An .xls, or a workbook with a password, is a compound file.
_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A number format that pads with zeros, as is usual for account numbers and postcodes.
_ZERO_PADDED = re.compile("0+")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TEXT_FORMAT = "@"


def is_workbook(path: Path) -> bool:
    """Whether the file is in a spreadsheet program's own format, whatever it is called."""
    with path.open("rb") as file:
        return file.read(4) in _STARTS


def require_extra(path: Path) -> None:
    """Refuse to read or write the workbook at ``path`` if openpyxl is not installed."""
    if not find_spec("openpyxl"):
        raise InputError(f"{path} is a workbook, which needs the extra `xlsx`; or use a CSV")


class Sheet:
    """A ``Table`` of the one visible sheet in which a row satisfies ``is_header``."""

    delimiter = ","

    def __init__(self, path: Path, is_header: Callable[[list[str]], bool]) -> None:
        require_extra(path)
        self._path = path
        headers: dict[str, Record] = {}
        with self._workbook() as workbook:
            for sheet in workbook.worksheets:
                top = islice(_records(sheet), HEADER_WITHIN)
                header = next((record for record in top if is_header(record.cells)), None)
                if header and sheet.sheet_state == "visible":
                    headers[sheet.title] = header
        if len(headers) > 1:
            raise InputError(
                f"{path} has a manifest on each of the sheets {', '.join(headers)}; "
                "hide or delete all but one"
            )
        self._title, header = next(iter(headers.items()), ("", Record(0, [])))
        self._header_line, self.header = header.line, header.cells

    def __iter__(self) -> Iterator[Record]:
        with self._workbook() as workbook:
            yield from islice(_records(workbook[self._title]), self._header_line, None)

    @contextmanager
    def _workbook(self) -> Iterator[Any]:
        """A formula gives the value that was saved with it."""
        from openpyxl import load_workbook

        with self._path.open("rb") as file:
            try:
                with closing(load_workbook(file, read_only=True, data_only=True)) as workbook:
                    yield workbook
            except Exception as error:  # openpyxl raises many types on other formats
                raise InputError(
                    f"{self._path} is a workbook that is damaged, has a password, or is not .xlsx; "
                    "save it as .xlsx without a password, or as 'CSV UTF-8'"
                ) from error


def write(path: Path, title: str, rows: Iterable[Sequence[str | float | None]]) -> None:
    """Save one sheet whose first row stays in view. Text stays text, and is never a formula."""
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "A2"
    for row in rows:
        sheet.append([_text_cell(sheet, each) if isinstance(each, str) else each for each in row])
    workbook.save(path)


def _records(sheet: Any) -> Iterator[Record]:
    # Some programs state a smaller size than the sheet has, and openpyxl would stop there.
    sheet.reset_dimensions()
    for line, row in enumerate(sheet.iter_rows(), 1):
        texts = {column for column, cell in enumerate(row) if isinstance(cell.value, str)}
        yield Record(line, [_as_shown(cell) for cell in row], texts)


def _as_shown(cell: Any) -> str:
    """A cell's value, with the zeros that its format puts in front. Dates are in ISO 8601."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and float(value).is_integer():
        padding = _ZERO_PADDED.fullmatch(cell.number_format)
        return str(int(value)).zfill(len(padding[0]) if padding else 0)
    return str(value)


def _text_cell(sheet: Any, text: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if not text:
        return None
    cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text))
    cell.data_type = "s"  # openpyxl takes a text that starts with "=" for a formula.
    cell.number_format = _TEXT_FORMAT
    return cell
