"""Deciding whether a document bears a person's signature."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, cast

from rdv_torch.imaging import Sample
from rdv_torch.imaging.files import FilePath, is_image_like
from rdv_torch.systems.turning import strokes_of, turn_towards
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.doubts import doubts_about
from rdv_torch.verification.enrolment import Enrolment, Form, enrol
from rdv_torch.verification.folders import references_in
from rdv_torch.verification.levelling import levelled
from rdv_torch.verification.model import Model
from rdv_torch.verification.scans import Document, Exhibit, Scan, as_scan
from rdv_torch.verification.verdicts import Other, Reason, Ruling, Verdict, rule
from rdv_torch.verification.vetting import sides_with

#: One document or folder, or several.
References = Document | Iterable[Document]


class Match(NamedTuple):
    """One signature against one form of a writer's. ``likeness`` is the score before its caps."""

    likeness: float
    exhibit: Exhibit
    form: Form
    turn: int
    sample: Sample


class Verifier:
    """Judges documents against references. Threads may share one, and it writes nothing to disk.

    >>> from rdv_torch.synthesis.handwriting import signature
    >>> *references, questioned = (signature(0, 1, index, forged=False) for index in range(1, 7))
    >>> Verifier.load().verify(questioned, references).decision
    'accept'
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    @classmethod
    def load(cls, path: FilePath | None = None, device: str = "cpu") -> "Verifier":
        """The model in the file ``path``, or the built-in one, on ``cpu``, ``cuda`` or ``auto``."""
        return cls(Model.built_in(device) if path is None else Model.load(Path(path), device))

    def verify(
        self,
        questioned: Document,
        references: Enrolment | References,
        far: float | None = None,
        frr: float | None = None,
    ) -> Verdict:
        """Judge the signature on a document that is most like the writer's.

        Args:
            questioned: A ``Scan``, a path, bytes, a binary stream, a PIL image or an array.
            references: What ``enroll`` takes, or what it gave.
            far: Accept at most this percentage of forgeries.
            frr: Reject at most this percentage of genuine signatures.

        Raises:
            ImageError: A file cannot be read or bears no signature.
        """
        enrolment = references if isinstance(references, Enrolment) else self.enroll(references)
        scan = as_scan(questioned)
        return self.verdict(scan, enrolment, self.matches(scan, enrolment), far, frr)

    def enroll(self, references: References, two_forms: bool = False) -> Enrolment:
        """Prepare a writer's references once, for many questions.

        Args:
            references: One or several documents, as ``verify`` takes them, or folders of them.
            two_forms: Whether the person has two forms of signature. Each is then a template.

        Raises:
            ImageError: A file cannot be read or bears no signature, or several people signed it
                and the other references do not tell which is the writer.
        """
        enrolment = enrol(self.model, exhibits_in(references), two_forms)
        if enrolment.unusable:
            raise enrolment.unusable[0]
        return enrolment

    def matches(self, scan: Scan, enrolment: Enrolment) -> list[Match]:
        """Each signature on ``scan`` against the form that it is most like, the best first."""
        best = (
            max((self._match(exhibit, form) for form in enrolment.forms), key=_likeness)
            for exhibit in scan.exhibits
        )
        return sorted(best, key=_likeness, reverse=True)

    def verdict(
        self,
        scan: Scan,
        enrolment: Enrolment,
        matches: Sequence[Match],
        far: float | None = None,
        frr: float | None = None,
    ) -> Verdict:
        """The verdict on the first of ``matches``."""
        best, *others = matches
        calibration, count = self.model.calibration, len(best.form.exhibits)
        scale, thresholds = calibration.scale(count), calibration.thresholds(count, far, frr)
        original = original_of(best.sample, enrolment)
        if original:
            ruling = Ruling("reject", ("copy",), scale.caps[0])
        else:
            doubts = doubts_about(scan.exhibits, enrolment, self.model.system.cleans)
            ruling = rule(float(scale.capped(best.likeness)), thresholds, doubts)
            if ruling.decision == "reject":
                ruling = rule(ruling.score, thresholds, self._last_doubts(scan, enrolment, best))
        return Verdict(
            file=scan.name,
            **ruling._asdict(),
            thresholds=thresholds,
            page=best.exhibit.page,
            box=best.exhibit.box,
            turn=best.turn,
            others=tuple(map(self._other, others)),
            references=count,
            left_out=tuple(exhibit.name for exhibit in enrolment.left_out),
            copy_of=original.name if original else None,
            error_rates=calibration.rates(count, thresholds),
        )

    def _last_doubts(self, scan: Scan, enrolment: Enrolment, best: Match) -> tuple[Reason, ...]:
        """The doubts that take time to look into, and that only a rejection needs."""
        # A lone reference that was left out may be the writer's second form of signature.
        if sides_with(best.sample, [each.sample for each in enrolment.left_out], best.form.samples):
            return ("like_left_out",)
        return ("missed_signature",) if self._may_have_missed(scan, enrolment, best) else ()

    def _may_have_missed(self, scan: Scan, enrolment: Enrolment, best: Match) -> bool:
        """Whether a mark that the finder passed over is more like the writer than ``best``."""
        return any(
            self._match(mark, form).likeness > best.likeness
            for mark in scan.passed_over
            for form in enrolment.forms
        )

    def _other(self, match: Match) -> Other:
        scale = self.model.calibration.scale(len(match.form.exhibits))
        return Other(match.exhibit.page, match.exhibit.box, float(scale.capped(match.likeness)))

    def _match(self, exhibit: Exhibit, form: Form) -> Match:
        turn = turn_towards(exhibit.sample, form.samples)
        sample = exhibit.sample.turned(turn)
        template, questioned = levelled(self.model.system, form, sample, exhibit.quality.span)
        raw = float(self.model.system.score([template], [questioned]))
        likeness = self.model.calibration.scale(len(form.exhibits)).uncapped(raw)
        return Match(likeness, exhibit, form, turn, sample)


def original_of(sample: Sample, enrolment: Enrolment) -> Exhibit | None:
    """The reference, in use or left out, that ``sample`` is a copy of."""
    references = [*enrolment.exhibits, *enrolment.left_out]
    known = strokes_of([reference.sample for reference in references])
    copied = are_copies(strokes_of([sample]).expand_as(known), known).tolist()
    return references[copied.index(True)] if any(copied) else None


def exhibits_in(references: References) -> list[Sequence[Exhibit]]:
    """The signatures on each document. The documents themselves are not kept."""
    is_one = isinstance(references, Scan) or is_image_like(references)
    given = cast(Iterable[Document], [references] if is_one else references)
    return [as_scan(document).exhibits for each in given for document in _documents(each)]


def _documents(given: Document) -> Iterator[Document]:
    yield from references_in(Path(given)) if isinstance(given, str | PathLike) else [given]


def _likeness(match: Match) -> float:
    return match.likeness
