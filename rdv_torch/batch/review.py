"""A batch's report: a folder with an index of the cases that need a person, and their evidence."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from importlib.resources import files
from io import BytesIO
from pathlib import Path

from PIL import Image

from rdv_torch import pages
from rdv_torch.batch.manifest import Manifest
from rdv_torch.batch.outcomes import Outcome, Outcomes
from rdv_torch.batch.spreadsheet import DESK_COLUMNS
from rdv_torch.errors import InputError
from rdv_torch.reporting.reasons import DECISIONS, REASONS
from rdv_torch.verification.explanation import STRENGTHS, support
from rdv_torch.verification.verdict import Answer

INDEX = "index.html"

_TITLE = "Cases to review"
_KEY_DIGITS = 20
#: The index lists the gravest cases first.
_ORDER = ("reject", "review", "unjudged")
#: The most pixels across and down of a picture in the index, which then takes about 5 kB.
_THUMBNAIL = (300, 130)
#: Where a case's page has room for its row and its links.
_HEAD = re.compile(r'<header id="batch">.*?</header>', re.DOTALL)

#: It gives the PNGs of a judged row's signature and of one of its writer's references.
Pictures = Callable[[Outcome], list[bytes]]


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


def write_index(
    folder: Path, manifest: Manifest, outcomes: Outcomes, model: str, pictures: Pictures
) -> None:
    """Write the index, and link its cases to each other. An earlier report's evidence goes."""

    def cases(decision: str) -> Iterator[Outcome]:
        return (outcome for outcome in outcomes if outcome.answer["decision"] == decision)

    judged = (each for each in outcomes if each.answer["decision"] != "unjudged")
    parts = pages.render_in_parts(
        files(__package__) / "review.html",
        title=_TITLE,
        manifest=manifest,
        outcomes=outcomes,
        model=model,
        order=_ORDER,
        cases=cases,
        thumbnails=lambda outcome: map(_thumbnail, pictures(outcome)),
        notes=_notes,
        support=support,
        reasons=REASONS,
        decisions=DECISIONS,
        strengths=sorted(STRENGTHS),
        met=dict.fromkeys(code for each in judged for code in each.answer["reasons"]),
    )
    pages.write_privately(folder / INDEX, parts)
    # Two rows that ask the very same share a page, which is linked once.
    listed = dict.fromkeys(each.evidence for d in _ORDER for each in cases(d) if each.evidence)
    _link(folder, list(listed), manifest, outcomes)
    for page in folder.glob(f"case-{'[0-9a-f]' * _KEY_DIGITS}.html"):
        if page.name not in listed:
            page.unlink()


def _link(folder: Path, names: list[str], manifest: Manifest, outcomes: Outcomes) -> None:
    """Head each page with its row and its neighbours, which were not known when it was drawn."""
    places = {name: place for place, name in enumerate(names)}
    for outcome in outcomes:
        if outcome.evidence not in places:
            continue
        place, page = places.pop(outcome.evidence), folder / outcome.evidence
        head = pages.render(
            files(__package__) / "links.html",
            index=INDEX,
            names=names,
            place=place,
            outcome=outcome,
            header=manifest.header,
            reused_on=DESK_COLUMNS["reused_on"](outcome.answer),
        )
        # A run that was stopped may have headed it already. No escaped text can hold these tags.
        before, *after = _HEAD.split(page.read_text(encoding="utf-8"), maxsplit=1)
        pages.write_privately(page, [before, head, *after])


def _thumbnail(png: bytes) -> str:
    picture = Image.open(BytesIO(png)).convert("RGB")
    picture.thumbnail(_THUMBNAIL)
    return pages.data_url(picture.save, "jpeg")


def _notes(answer: Answer) -> list[str]:
    """What no signature's own evidence shows."""
    words = {"Also on": "reused_on", "Signed": "signed", "Missing": "missing"}
    cells = {word: DESK_COLUMNS[column](answer) for word, column in words.items()}
    return [f"{word}: {cell}" for word, cell in cells.items() if cell]
