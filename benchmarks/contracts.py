"""``python -m benchmarks.contracts [HALF]``: verdicts on documents that bear several signatures.

The pages are composed from ``cedar`` and ``dutch``, and each writer has five references. Settings
may be chosen on ``first_half``. The default is ``second_half``.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import get_args

import numpy as np
from PIL import Image, ImageOps

from benchmarks.signatures import dataset
from rdv_torch import Verdict, Verifier
from rdv_torch.data import Writer
from rdv_torch.data.dataset import Half
from rdv_torch.data.inspection import inspect
from rdv_torch.documents.decoding import Page
from rdv_torch.errors import require_choice
from rdv_torch.finder.signature import Signature
from rdv_torch.finder.training import hands
from rdv_torch.imaging import Sample
from rdv_torch.ink.threshold import ink_threshold
from rdv_torch.storage import source_digest
from rdv_torch.synthesis import documents, printing
from rdv_torch.verification.draws import enrolled
from rdv_torch.verification.verifier import Limits

_CASES_A_WRITER, _ON_A_SHEET = 3, 12
#: The most room that a signature takes on a page of 200 dpi, and that a small mark takes.
_FIELD, _SMALL = (420, 190), (85, 50)
#: The paper that is left around a signature's ink, in pixels.
_PAPER, _PIXELS_A_MILLIMETRE = 10, 200 / 25.4


def _sized(sample: Sample, room: tuple[int, int] = _FIELD) -> np.ndarray:
    """A signature's ink on white, to fit the room."""
    darkness = sample.darkness()
    ink = Image.fromarray(darkness).crop(
        Image.fromarray(darkness > ink_threshold(darkness)).getbbox()
    )
    return ~np.asarray(ImageOps.expand(ImageOps.contain(ink, room), _PAPER))


def _page(kind: str, samples: Sequence[Sample], draw: Callable[[], Image.Image]) -> list[Signature]:
    """The marks on a composed page, which may be none. The cache keeps them like a dataset's."""
    digest = " ".join([kind, source_digest("synthesis/*"), *(each.digest for each in samples)])
    page = Sample.on_page(kind, digest, lambda: Page.of(np.asarray(draw())), in_dataset=True)
    (finding,) = inspect([page], cleaned=True)
    return [] if finding.fault else list(page.marks())


def form(*signed: Sample) -> list[Signature]:
    return _page("form", signed, lambda: documents.form(*map(_sized, signed), stamp=False))


def with_small_mark(signed: Sample, mark: Sample) -> list[Signature]:
    def draw() -> Image.Image:
        return documents.form(_sized(signed), _sized(mark, _SMALL), stamp=False)

    return _page("small mark", [signed, mark], draw)


def dated(signed: Sample) -> list[Signature]:
    """With a date from a handwriting font, 3 to 10 mm after it."""

    def draw() -> Image.Image:
        random = np.random.default_rng(int(signed.digest[:8], 16))
        date = ~np.asarray(ImageOps.contain(hands.date(random), (300, 50)))
        gap = round(random.uniform(3, 10) * _PIXELS_A_MILLIMETRE) - _PAPER
        return documents.form(_in_a_row(_sized(signed), date, gap), stamp=False)

    return _page("dated", [signed], draw)


def touched(signed: Sample, neighbour: Sample) -> list[Signature]:
    def draw() -> Image.Image:
        both = _in_a_row(_sized(signed), _sized(neighbour), gap=-2 * _PAPER)
        return documents.form(both, stamp=False)

    return _page("touched", [signed, neighbour], draw)


def _in_a_row(first: np.ndarray, second: np.ndarray, gap: int) -> np.ndarray:
    height, width = max(len(first), len(second)), first.shape[1] + gap + second.shape[1]
    row = np.full((height, width), 255, np.uint8)
    for part, left in ((first, 0), (second, width - second.shape[1])):
        top = (height - len(part)) // 2
        place = row[top : top + len(part), left : left + part.shape[1]]
        np.minimum(place, part, out=place)
    return row


def under_a_stamp(signed: Sample, witness: Sample) -> list[Signature]:
    def draw() -> Image.Image:
        lines = ("RECEIVED AND CHECKED", "HEAD OFFICE BRANCH", "12 MARCH 2024 NO 5531")
        stamp = printing.square_stamp(lines, np.random.default_rng(1)).resize((290, 130))
        page = documents.form(_sized(signed), _sized(witness), stamp=False)
        return printing.inked(page, stamp, 260, 1280, (20, 20, 20))

    return _page("black stamp", [signed, witness], draw)


def sheet(signed: Sequence[Sample]) -> list[Signature]:
    def draw() -> Image.Image:
        page = Image.new("L", (1654, 2339), 255)
        for place, sample in enumerate(signed):
            row, column = divmod(place, 2)
            page.paste(Image.fromarray(_sized(sample)), (200 + 750 * column, 100 + 370 * row))
        return page

    return _page("sheet", signed, draw)


def _outcomes(
    verifier: Verifier, writer: Writer, others: Sequence[Writer]
) -> Iterator[tuple[str, Verdict | None]]:
    """Each kind of document for one writer, and its verdict unless no signature was found."""
    random = Random(writer.name)
    genuine, forged = (random.sample(side, len(side)) for side in writer[1:])
    references, genuine = genuine[:5], genuine[5:]
    enrolment = enrolled(verifier.model, references)

    def verdict(marks: list[Signature]) -> Verdict | None:
        return verifier.judge([marks], [enrolment], Limits())[0][0] if marks and enrolment else None

    for own, second, forgery in zip(genuine, genuine[3:], forged[:_CASES_A_WRITER], strict=False):
        stranger = random.choice(random.choice(others).genuine)
        own_alone, forgery_alone = verdict(form(own)), verdict(form(forgery))
        yield "a genuine signature alone", own_alone
        yield "a forgery alone", forgery_alone
        yield "a stranger's alone", verdict(form(stranger))
        if not forgery_alone:
            page_2 = [replace(mark, page=2) for mark in form(own)]
            yield "a failing forgery, and a genuine one beside it", verdict(form(forgery, own))
            yield "a failing forgery, and a genuine page 2", verdict(form(forgery) + page_2)
        if forgery_alone is not None and forgery_alone.decision == "reject":
            yield (
                "a rejected forgery, and a small mark",
                verdict(with_small_mark(forgery, stranger)),
            )
        if own_alone:
            yield "a passing signature, and a stranger's", verdict(form(own, stranger))
            yield "a passing signature, and a specimen", verdict(form(own, references[0]))
            yield "a passing signature, and a second one", verdict(form(own, second))
            yield "a passing signature, and a date", verdict(dated(own))
            yield "a passing signature, touched by a stranger's", verdict(touched(own, stranger))
            yield "one under a black stamp, and a stranger's", verdict(under_a_stamp(own, stranger))
    yield "a sheet of twelve forgeries", verdict(sheet(forged[:_ON_A_SHEET]))


def main(half: Half = "second_half") -> None:
    require_choice("the half", half, get_args(Half))
    verifier, counts = Verifier.load(), defaultdict[tuple[str, str], Counter[str]](Counter)
    for name in ("cedar", "dutch"):
        writers = dataset(name, half).requiring(11).writers
        for writer in writers:
            others = [other for other in writers if other is not writer]
            for kind, verdict in _outcomes(verifier, writer, others):
                for group in (name, "both"):
                    counts[kind, group]["unjudged" if verdict is None else verdict.decision] += 1
    for (kind, group), own in sorted(counts.items()):
        shares = (f"{d} {100 * own[d] / own.total():.1f}" for d in ("accept", "reject", "unjudged"))
        print(f"{kind}, {group}: {own.total()} documents; in percent: {', '.join(shares)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
