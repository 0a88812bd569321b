"""Judging a document, and gathering all that a case keeps of it."""

import json
from collections.abc import Iterator, Mapping
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple

from PIL import Image

from rdv_torch.amounts import amount_text
from rdv_torch.desk.desk import Desk, Focus
from rdv_torch.desk.sources import Source, loaded
from rdv_torch.documents.decoding import decode_page, page_count
from rdv_torch.errors import NoSignatureError
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.cases import Draft
from rdv_torch.gallery.pictures import Picture
from rdv_torch.gallery.rows import Row
from rdv_torch.reporting import answers, evidence
from rdv_torch.verification import Enrolment, JointVerdict, Verdict
from rdv_torch.verification.authority import MandateVerdict
from rdv_torch.verification.signers import Signers
from rdv_torch.verification.verdict import Answer

#: The longer side of a page's picture, in pixels. Print on A4 can still be read at this size.
_PAGE_SIDE = 1600
#: A case keeps the pictures of this many pages, the last ones, since that is where people sign.
_MOST_PAGES = 10
_ID_DIGITS = 16


class Question(NamedTuple):
    """What is asked about a document. ``id`` is the caller's name for its case."""

    signers: Signers
    id: str | None = None
    focus: Focus = Focus()

    def identity(self, source: Source) -> tuple[str, str]:
        """The case's id and fingerprint. The file's name is no part of either."""
        writers, account, amount = self.signers
        asked = sorted(writers), account, None if amount is None else str(amount.normalize())
        place = sha256(source.content).hexdigest(), source.page, source.crop, self.focus.box
        fingerprint = sha256(json.dumps([asked, place]).encode()).hexdigest()
        return self.id or fingerprint[:_ID_DIGITS], fingerprint


def draft_case(
    desk: Desk, source: Source, question: Question, whole: bool = True, report: bool = False
) -> tuple[Draft, str | None]:
    """The case of a document, signed or not, and its examiner's report if one is due.

    Args:
        desk: What judges it.
        source: The document.
        question: Who must have signed it.
        whole: Add the references and the pages, which only a case that is kept needs.
        report: Draw the report, unless the document is accepted or bears no signature.
    """
    requirement = desk.registry.requirement(question.signers)
    source = loaded(source)
    _, account, amount = question.signers
    asked: Answer = {
        "account": account,
        "amount": None if amount is None else amount_text(amount),
        "model": desk.verifier.model.version,
        "sha256": sha256(source.content).hexdigest(),
    }
    references = [*_references(requirement.parties)] if whole else []
    try:
        scan = source.scan()
    except NoSignatureError as error:
        answer = answers.unjudged(source.name, error) | asked
        answer |= {"mandate": requirement.mandate.as_json()} if requirement.mandate else {}
        shown = references + _pages(source, _searched_pages(source)) if whole else []
        unscored = dict.fromkeys(requirement.parties)
        return Draft(*question.identity(source), answer, unscored, shown), None

    verdict = desk.judge(scan, requirement, question.focus)
    owners = _owners(verdict.parties)
    shown = [Picture.of_signature(signature, owner) for signature, owner in owners.items()]
    if whole:
        pages = _pages(source, sorted({signature.page for signature in owners}))
        is_narrowed = source.crop or question.focus.box
        shown += references + [page.partly_judged() if is_narrowed else page for page in pages]
    answer, scores = _with_references(verdict) | asked, _scores(verdict.parties, owners)
    draft = Draft(*question.identity(source), answer, scores, shown)
    if not report or verdict.accepted:
        return draft, None
    return draft, evidence.render_one(scan, verdict, evidence.Case(case=question.id))


def page_picture(source: Source, number: int) -> Picture:
    """One page, as any browser can show it."""
    page = decode_page(source.content, source.name, number, password=source.password)
    reduced = Image.fromarray(page.pixels)
    reduced.thumbnail((_PAGE_SIDE, _PAGE_SIDE))
    jpeg = BytesIO()
    reduced.save(jpeg, "JPEG")
    return Picture.of_page(page.number, [round(side) for side in page.extent[2:]], jpeg.getvalue())


def _with_references(verdict: JointVerdict | MandateVerdict) -> Answer:
    """The verdict's JSON, in which each party has the ids of the references that were used."""
    answer = {"writer": verdict.writer} | verdict.as_json()
    for party in answer.get("parties", [answer]):
        used = verdict.parties[party["writer"]].enrolment.signatures
        party["reference_ids"] = [reference.id for reference in used]
    return answer


def _scores(
    parties: Mapping[str, Verdict], owners: Mapping[Signature, str | None]
) -> dict[str, tuple[float, int] | None]:
    """As ``Draft.scores``. The score of another person's signature says nothing about a party."""
    scores: dict[str, tuple[float, int] | None] = dict.fromkeys(parties)
    for name, verdict in parties.items():
        if owners[verdict.ruling.comparison.signature] == name:
            scores[name] = verdict.score, verdict.references
    return scores


def _pages(source: Source, numbers: list[int]) -> list[Picture]:
    return [page_picture(source, number) for number in numbers[-_MOST_PAGES:]]


def _searched_pages(source: Source) -> list[int]:
    if source.page:
        return [source.page]
    return list(range(1, page_count(source.content, source.name, source.password) + 1))


def _references(parties: Mapping[str, Enrolment]) -> Iterator[Picture]:
    for writer, enrolment in parties.items():
        yield from (Picture("reference", writer, Row.of(each)) for each in enrolment.signatures)


def _owners(parties: Mapping[str, Verdict]) -> dict[Signature, str | None]:
    """Each signature, with the party that it is most like of those whose it may be."""
    owners: dict[Signature, str | None] = {}
    claims = []
    for name, verdict in parties.items():
        for ruling in (*verdict.signatures, verdict.ruling):
            seen = ruling.comparison
            owners[seen.signature] = None
            if ruling.is_attempt or (ruling is verdict.ruling and ruling.decision != "reject"):
                claims.append((ruling.is_attempt, seen.likeness, name, seen.signature))
    for *_, name, signature in sorted(claims, key=lambda claim: claim[:2]):
        owners[signature] = name
    return owners
