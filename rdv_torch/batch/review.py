"""A batch's report: a folder with an index of the cases that need a person, and their evidence."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path

from rdv_torch import pages
from rdv_torch.batch.manifest import Manifest
from rdv_torch.batch.outcomes import Outcome, Outcomes
from rdv_torch.batch.spreadsheet import DESK_COLUMNS
from rdv_torch.errors import InputError
from rdv_torch.verification.verdict import Answer

INDEX = "index.html"

_TITLE = "Cases to review"
_KEY_DIGITS = 20


def page_name(key: str) -> str:
    """The name of the evidence for the case with the hexadecimal ``key``."""
    return f"case-{key[:_KEY_DIGITS]}.html"


def prepare(folder: Path) -> None:
    """A report may take the place of an earlier one, and of no other page."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"a batch's report is a folder, and {folder} is a file; name another")
    pages.require_replaceable(folder / INDEX, _TITLE)
    folder.mkdir(0o700, parents=True, exist_ok=True)


def write_reused(page: Path, file: str, signatures: Mapping[str, bytes]) -> None:
    """The evidence for a document whose only fault is ``reused``: PNGs by their captions."""
    pictures = {caption: b64encode(png).decode() for caption, png in signatures.items()}
    template = files(__package__) / "reused.html"
    pages.write_privately(page, pages.render_in_parts(template, file=file, pictures=pictures))


def write_index(folder: Path, manifest: Manifest, outcomes: Outcomes, model: str) -> None:
    """The evidence of an earlier report goes with its index."""

    def cases(decision: str) -> Iterator[Outcome]:
        return (outcome for outcome in outcomes if outcome.answer["decision"] == decision)

    values = {"manifest": manifest, "outcomes": outcomes, "cases": cases, "model": model}
    parts = pages.render_in_parts(
        files(__package__) / "review.html", title=_TITLE, notes=_notes, **values
    )
    pages.write_privately(folder / INDEX, parts)
    listed = {outcome.evidence for outcome in outcomes}
    for page in folder.glob(f"case-{'[0-9a-f]' * _KEY_DIGITS}.html"):
        if page.name not in listed:
            page.unlink()


def _notes(answer: Answer) -> list[str]:
    """What no signature's own evidence shows."""
    words = {"Also on": "reused_on", "Signed": "signed", "Missing": "missing"}
    cells = {word: DESK_COLUMNS[column](answer) for word, column in words.items()}
    return [f"{word}: {cell}" for word, cell in cells.items() if cell]
