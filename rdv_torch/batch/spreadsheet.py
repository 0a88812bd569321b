"""The decisions of a batch as a CSV that opens rightly where the manifest was saved."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from rdv_torch.batch.manifest import Manifest, column_name
from rdv_torch.errors import InputError
from rdv_torch.storage import replacing_privately
from rdv_torch.verification.verdict import Answer

COLUMNS = ("decision", "reasons", "score", "page", "box", "error")

#: What a spreadsheet would run as a formula, unless it is a signed number, such as an amount.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][\d.,\s]+")
#: The end of a result's header. A result to which somebody has added a column is theirs.
_OUR_HEADER = re.compile(r'"?[,;\t|]"?'.join(COLUMNS).encode() + rb'"?[\r\n]')
_HEADER_BYTES = 2**16


def require_replaceable(path: Path, manifest: Manifest) -> None:
    """Decisions may take the place of earlier ones, and of no other file."""
    if not path.exists():
        return
    if not path.is_file() or path.samefile(manifest.path):
        raise InputError(f"the decisions need a file of their own; name another than {path}")
    with path.open("rb") as file:
        head = file.read(_HEADER_BYTES)
    if head and not _OUR_HEADER.search(head):
        raise InputError(f"{path} exists and is not the result of a batch; name another file")


def write(path: Path, manifest: Manifest, rows: Iterable[tuple[list[str], Answer]]) -> None:
    """Each row's own cells and then its answer. Excel needs the byte-order mark to see UTF-8."""
    own = [f"manifest_{n.strip()}" if column_name(n) in COLUMNS else n for n in manifest.header]
    # Spreadsheets put semicolons between cells where the comma is the decimal mark.
    decimal_mark = "," if manifest.delimiter == ";" else "."
    with (
        replacing_privately(path) as draft,
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        sheet = csv.writer(file, delimiter=manifest.delimiter, quoting=csv.QUOTE_ALL)
        sheet.writerow(map(_as_text, [*own, *COLUMNS]))
        for cells, answer in rows:
            sheet.writerow(map(_as_text, [*cells, *_cells(answer, decimal_mark)]))


def _cells(answer: Answer, decimal_mark: str) -> list[str]:
    score = "" if answer["score"] is None else f"{answer['score']:z.3f}".replace(".", decimal_mark)
    # Without the spaces, 100,200,300,400 would be read as one number.
    box = ", ".join(map(str, answer["box"] or ()))
    reasons, page = " ".join(answer["reasons"]), str(answer["page"] or "")
    return [answer["decision"], reasons, score, page, box, answer.get("error", "")]


def _as_text(cell: str) -> str:
    """With an apostrophe before whatever would be a formula.

    >>> [_as_text(cell) for cell in ("=1+1", "-12.50", "-2+A1", "Ann")]
    ["'=1+1", '-12.50', "'-2+A1", 'Ann']
    """
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
