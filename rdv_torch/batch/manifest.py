"""A CSV that names a file and a writer on each row, as spreadsheets save it."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from os.path import exists
from pathlib import Path
from typing import NamedTuple

from rdv_torch.arguments import parse_box
from rdv_torch.desk.sources import Source
from rdv_torch.errors import InputError
from rdv_torch.gallery.store import writer_name

_REQUIRED, _OPTIONAL = ("file", "writer"), ("page", "crop")
_DELIMITERS = ",;\t|"
#: The header lies within this many rows of the top. What is above it is taken for a title.
_HEADER_WITHIN = 50


class Request(NamedTuple):
    """What a row asks for."""

    writer: str
    source: Source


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
        path: The CSV. The files that it names are relative to its folder.
        encoding: That of its text.

    Attributes:
        header: The names of the columns, as they were typed.
        delimiter: What stands between the cells.
        count: How many rows there are.

    Raises:
        InputError: The file is not such a CSV. All of it is checked at once, before any work.
    """

    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        if not path.is_file():
            raise InputError(f"there is no manifest at {path}")
        self.path, self._encoding = path, encoding
        self.delimiter, self._header_end, self.header = self._find_header()
        names = [column_name(cell) for cell in self.header]
        for name in (*_REQUIRED, *_OPTIONAL):
            if names.count(name) > 1:
                raise InputError(f"{path} has more than one column '{name}'; rename the others")
        self._columns = {n: names.index(n) for n in (*_REQUIRED, *_OPTIONAL) if n in names}
        self.count = sum(1 for _ in self._records())
        if not self.count:
            raise InputError(f"{path} has no rows below its header")

    def __iter__(self) -> Iterator[Row]:
        width = len(self.header)
        for line, cells in self._records():
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
            cells += [""] * (width - len(cells))
            named = {name: cells[column].strip() for name, column in self._columns.items()}
            request: Request | InputError
            try:
                request = self._request(named, len(cells))
            except InputError as error:
                request = InputError(f"line {line}: {error}")
            # Surplus cells stay with the last, so that nothing is lost and no column shifts.
            cells[width - 1 :] = [self.delimiter.join(cells[width - 1 :])]
            yield Row(line, cells, named["file"], named["writer"], request)

    def _request(self, named: dict[str, str], cells: int) -> Request:
        if cells > len(self.header):
            raise InputError(
                f"{cells} cells stand under {len(self.header)} columns; name every column, and "
                f"put quotes around a cell that holds {self.delimiter!r}"
            )
        for name in _REQUIRED:
            if not named[name]:
                raise InputError(f"the {name} is missing")
        page = _page_number(named["page"]) if named.get("page") else None
        crop = parse_box("crop", named["crop"]) if named.get("crop") else None
        source = Source(named["file"], self._located(named["file"]), page, crop)
        # A name that was pasted from a web page has no-break spaces, which nobody can see.
        return Request(writer_name(named["writer"].replace("\xa0", " ")), source)

    def _located(self, file: str) -> Path:
        """Windows writes backslashes, and macOS takes the accents in a name apart."""
        slashed = file.replace("\\", "/")
        spellings = file, slashed, *(unicodedata.normalize(f, slashed) for f in ("NFC", "NFD"))
        paths = [self.path.absolute().parent / spelling for spelling in spellings]
        return next(filter(exists, paths), paths[0])

    def _find_header(self) -> tuple[str, int, list[str]]:
        """The delimiter, the header's last line and its cells."""
        for delimiter in _DELIMITERS:
            with self._lines() as lines, suppress(csv.Error):  # a wrong delimiter may cause one
                reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
                for cells in islice(reader, _HEADER_WITHIN):
                    if {*_REQUIRED} <= {*map(column_name, cells)}:
                        return delimiter, reader.line_num, cells
        raise InputError(
            f"{self.path} has no header with the columns file and writer in its first "
            f"{_HEADER_WITHIN} rows; add or rename them"
        )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The first line and the cells of each row that is not empty."""
        with self._lines() as lines:
            body = islice(lines, self._header_end, None)
            reader = csv.reader(body, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            line = self._header_end + 1
            try:
                for cells in reader:
                    if any(cell.strip() for cell in cells):
                        yield line, cells
                    line = self._header_end + reader.line_num + 1
            except csv.Error as error:
                raise InputError(f"{self.path}, line {line}: {error}; check its quotes") from None

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        try:
            with self.path.open(encoding=self._encoding, newline="") as file:
                yield (line.removeprefix("\ufeff") for line in file)
        except UnicodeError:
            raise InputError(
                f"{self.path} is not a CSV in {self._encoding}; save it as 'CSV UTF-8', or give "
                "its encoding, such as cp1252 or utf-16"
            ) from None
        except LookupError:
            raise InputError(f"there is no encoding called {self._encoding}") from None


def column_name(cell: str) -> str:
    """One spelling, whatever the letter case and the spaces around it."""
    return cell.strip().casefold()


def _page_number(text: str) -> int:
    """Spreadsheets may write 2 as 2.0 or as 2,00."""
    if whole := re.fullmatch(r"(\d{1,9})([.,]0{1,2})?", text):
        return int(whole[1])
    raise InputError(f"page takes one whole number, not {text}")
