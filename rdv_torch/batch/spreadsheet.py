"""The decisions of a batch, as a workbook or as a CSV that opens where the manifest was saved."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain
from pathlib import Path

from rdv_torch.batch import checksums, workbooks
from rdv_torch.batch.manifest import Manifest, column_name
from rdv_torch.desk.reuse import place_in_words
from rdv_torch.errors import InputError
from rdv_torch.storage import replacing_privately
from rdv_torch.verification.authority import missing_in_words
from rdv_torch.verification.verdict import Answer

COLUMNS = ("decision", "reasons", "score", "page", "box", "error", "other_attempts")
#: These follow: the first always, the next two for accounts, and the last two for kept cases.
DESK_COLUMNS: dict[str, Callable[[Answer], str]] = {
    "reused_on": lambda own: "; ".join(place_in_words(r["also_on"]) for r in own.get("reused", [])),
    "signed": lambda own: ", ".join(own.get("signed", [])),
    "missing": lambda own: missing_in_words(own.get("missing", [])),
    "case": lambda own: own.get("id", ""),
    "outcome": lambda own: own.get("outcome") or own.get("state", ""),
}

#: What a spreadsheet would run as a formula, unless it is a signed number, such as an amount.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][\d.,\s]+")
_SCORE_DECIMALS = 3

_Cell = str | int | float | None


def require_replaceable(path: Path, manifest: Manifest) -> None:
    """Decisions may take the place of earlier ones that nobody has edited, and of no other file.

    It also refuses a workbook that could not be written, before any row is judged for it.
    """
    if path.exists() and (not path.is_file() or path.samefile(manifest.path)):
        raise InputError(f"the decisions need a file of their own; name another than {path}")
    checksums.require_unedited(path)
    if _is_xlsx(path):
        workbooks.require_extra(path)
        if manifest.count >= workbooks.MAX_ROWS:
            raise InputError(f"a workbook cannot hold {manifest.count} rows; name a CSV instead")


def write(
    path: Path, manifest: Manifest, rows: Iterable[tuple[list[str], Answer]], kept: bool = False
) -> None:
    """Each row's own cells and then its answer, in a workbook if ``path`` ends in ``.xlsx``.

    Raises:
        InputError: Somebody has edited the file at ``path``, perhaps while the batch ran.
    """
    added = ["reused_on"]
    added += ["signed", "missing"] if manifest.has_accounts else []
    added += ["case", "outcome"] if kept else []
    ours = [*COLUMNS, *added]
    own = [f"manifest_{n.strip()}" if column_name(n) in ours else n for n in manifest.header]
    body = (
        [*cells, *_cells(answer), *(DESK_COLUMNS[column](answer) for column in added)]
        for cells, answer in rows
    )
    table = chain[Sequence[_Cell]]([[*own, *ours]], body)
    with replacing_privately(path) as draft:
        if _is_xlsx(path):
            workbooks.write(draft, "Decisions", table)
        else:
            _write_csv(draft, manifest.delimiter, table)
        checksums.record(draft, path)


def _is_xlsx(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def _cells(answer: Answer) -> list[_Cell]:
    """An answer's values under ``COLUMNS``."""
    score = None if answer["score"] is None else round(float(answer["score"]), _SCORE_DECIMALS)
    # Without the spaces, 100,200,300,400 would be read as one number.
    box = ", ".join(map(str, answer["box"] or ()))
    reasons = " ".join(answer["reasons"])
    other_attempts = "; ".join(
        f"page {signature['page']}: {signature['decision']}"
        for signature in answer.get("signatures", [])
        if signature["attempt"] and not signature["decisive"]
    )
    error = answer.get("error", "")
    return [answer["decision"], reasons, score, answer["page"], box, error, other_attempts]


def _write_csv(path: Path, delimiter: str, table: Iterable[Sequence[_Cell]]) -> None:
    with path.open("wb") as file:
        file.writelines(csv_lines(table, delimiter))


def csv_lines(table: Iterable[Sequence[_Cell]], delimiter: str = ",") -> Iterator[bytes]:
    """A CSV in which no cell is a formula. Excel needs the byte-order mark to see UTF-8."""
    # Spreadsheets put semicolons between cells where the comma is the decimal mark.
    decimal_mark = "," if delimiter == ";" else "."
    yield BOM_UTF8
    for row in table:
        line = StringIO()
        sheet = csv.writer(line, delimiter=delimiter, quoting=csv.QUOTE_ALL)
        sheet.writerow(_as_text(cell, decimal_mark) for cell in row)
        yield line.getvalue().encode(errors="backslashreplace")


def _as_text(cell: _Cell, decimal_mark: str) -> str:
    """With an apostrophe before whatever would be a formula.

    >>> [_as_text(cell, ",") for cell in ("=1+1", "-12.50", "-2+A1", "Ann", -1.25, 2, None)]
    ["'=1+1", '-12.50', "'-2+A1", 'Ann', '-1,250', '2', '']
    """
    if isinstance(cell, float):
        return f"{cell:z.{_SCORE_DECIMALS}f}".replace(".", decimal_mark)
    text = "" if cell is None else str(cell)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
