"""The rows of a table as text, and CSV as spreadsheets save it."""

import csv
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol

from rdv_torch.errors import InputError

#: The header lies within this many rows of the top. What is above it is taken for a title.
HEADER_WITHIN = 50

_DELIMITERS = ",;\t|"


class Record(NamedTuple):
    """A row, and the line on which it starts.

    ``stored_as_text`` holds the columns that the file itself marks as text, which a CSV cannot do.
    """

    line: int
    cells: list[str]
    stored_as_text: Container[int] = ()


class Table(Protocol):
    """The rows below a header. ``header`` is empty if the file has none."""

    header: list[str]
    delimiter: str

    def __iter__(self) -> Iterator[Record]: ...


class CsvTable:
    """A ``Table`` whose delimiter is the one that makes a row satisfy ``is_header``."""

    def __init__(self, path: Path, encoding: str, is_header: Callable[[list[str]], bool]) -> None:
        self._path, self._encoding = path, encoding
        self.delimiter, self._header_end, self.header = self._find_header(is_header)

    def __iter__(self) -> Iterator[Record]:
        with self._lines() as lines:
            body = islice(lines, self._header_end, None)
            reader = csv.reader(body, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            line = self._header_end + 1
            try:
                for cells in reader:
                    yield Record(line, cells)
                    line = self._header_end + reader.line_num + 1
            except csv.Error as error:
                raise InputError(f"{self._path}, line {line}: {error}; check its quotes") from None

    def _find_header(self, is_header: Callable[[list[str]], bool]) -> tuple[str, int, list[str]]:
        """The delimiter, the header's last line and its cells."""
        for delimiter in _DELIMITERS:
            with self._lines() as lines, suppress(csv.Error):  # a wrong delimiter may cause one
                reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
                for cells in islice(reader, HEADER_WITHIN):
                    if is_header(cells):
                        return delimiter, reader.line_num, cells
        return ",", 0, []

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        try:
            with self._path.open(encoding=self._encoding, newline="") as file:
                yield (line.removeprefix("\ufeff") for line in file)
        except UnicodeError:
            raise InputError(
                f"{self._path} is not a CSV in {self._encoding}; save it as 'CSV UTF-8', or give "
                "its encoding, such as cp1252 or utf-16"
            ) from None
        except LookupError:
            raise InputError(f"there is no encoding called {self._encoding}") from None
