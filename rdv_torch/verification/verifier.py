"""Deciding whether a document bears a person's signature."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, cast

from rdv_torch.documents.files import FilePath, is_image_like
from rdv_torch.imaging import Sample
from rdv_torch.systems.turning import strokes_of, turn_towards
from rdv_torch.verification.calibration import Thresholds
from rdv_torch.verification.copies import suspicion
from rdv_torch.verification.doubts import doubts_about
from rdv_torch.verification.enrolment import Enrolment, Form, enrol
from rdv_torch.verification.folders import references_in
from rdv_torch.verification.levelling import raw_score
from rdv_torch.verification.model import Model
from rdv_torch.verification.scans import Document, Exhibit, Scan, as_scan
from rdv_torch.verification.verdicts import Other, Reason, Ruling, Verdict, rule
from rdv_torch.verification.vetting import are_akin, sides_with

#: One document or folder, or several.
References = Document | Iterable[Document]

#: Erased ink of less than this share of a signature's own cannot have been one of its strokes.
_A_STROKE = 0.05
#: Any scrap of ink can be more alike than a stranger's signature, but seldom by this much.
_CLEAR_LEAD = 2.0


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
        copy_of, resembles = _original_of(best, enrolment)
        if copy_of:
            ruling = Ruling("reject", ("copy",), scale.caps[0])
        elif resembles:
            ruling = rule(0, thresholds, ("possible_copy",))
        else:
            ruling = self._ruling(scan, enrolment, best, thresholds)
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
            copy_of=copy_of,
            resembles=resembles,
            error_rates=calibration.rates(count, thresholds),
        )

    def _ruling(
        self, scan: Scan, enrolment: Enrolment, best: Match, thresholds: Thresholds
    ) -> Ruling:
        """The doubts that take time to look into are raised only against a decision."""
        doubts = doubts_about(scan.exhibits, enrolment, self.model.system.cleans)
        ruling = rule(self._score(best), thresholds, doubts)
        if ruling.decision == "accept" and not are_akin([best.sample], best.form.samples)[0]:
            return rule(ruling.score, thresholds, ("loose_references",))
        if ruling.decision == "reject":
            doubts = self._against_rejecting(scan, enrolment, best, thresholds)
            return rule(ruling.score, thresholds, doubts)
        return ruling

    def _against_rejecting(
        self, scan: Scan, enrolment: Enrolment, best: Match, thresholds: Thresholds
    ) -> tuple[Reason, ...]:
        # A lone reference that was left out may be the writer's second form of signature.
        if sides_with(best.sample, [each.sample for each in enrolment.left_out], best.form.samples):
            return ("like_left_out",)
        if self._may_have_erased(best, thresholds):
            return ("cluttered",)
        marks = (self._match(mark, form) for mark in scan.passed_over for form in enrolment.forms)
        if any(self._may_be_the_writers(mark, best, thresholds) for mark in marks):
            return ("missed_signature",)
        return ()

    def _may_have_erased(self, best: Match, thresholds: Thresholds) -> bool:
        """Whether it would not be rejected with the ink that was erased, such as an underline."""
        if best.exhibit.quality.erased < _A_STROKE:
            return False
        whole = self._match(best.exhibit, best.form, best.exhibit.unlifted)
        return self._score(whole) > thresholds.reject

    def _may_be_the_writers(self, mark: Match, best: Match, thresholds: Thresholds) -> bool:
        """A mark that the finder passed over is often boxed badly, so its score may be low."""
        return self._score(mark) > thresholds.reject or mark.likeness > best.likeness + _CLEAR_LEAD

    def _other(self, match: Match) -> Other:
        return Other(match.exhibit.page, match.exhibit.box, self._score(match))

    def _score(self, match: Match) -> float:
        return float(self.model.calibration.scale(len(match.form.exhibits)).capped(match.likeness))

    def _match(self, exhibit: Exhibit, form: Form, ink: Sample | None = None) -> Match:
        ink = ink or exhibit.sample
        turn = turn_towards(ink, form.samples)
        sample = ink.turned(turn)
        raw = raw_score(self.model.system, form, sample, exhibit.quality.span)
        likeness = self.model.calibration.scale(len(form.exhibits)).uncapped(raw)
        return Match(likeness, exhibit, form, turn, sample)


class Judgement(NamedTuple):
    """A verdict and all that it rests on."""

    verifier: Verifier
    enrolment: Enrolment
    scan: Scan
    verdict: Verdict


def _original_of(match: Match, enrolment: Enrolment) -> tuple[str | None, str | None]:
    """The reference, in use or left out, that the signature is a copy of; or one that it may be."""
    references = [*enrolment.exhibits, *enrolment.left_out]
    known = strokes_of([reference.sample for reference in references])
    found = suspicion(strokes_of([match.sample])[0], match.exhibit.quality.span, known)
    if not found:
        return None, None
    name = references[found.place].name
    return (name, None) if found.is_certain else (None, name)


def exhibits_in(references: References) -> list[Sequence[Exhibit]]:
    """The signatures on each document. The documents themselves are not kept."""
    is_one = isinstance(references, Scan) or is_image_like(references)
    given = cast(Iterable[Document], [references] if is_one else references)
    return [as_scan(document).exhibits for each in given for document in _documents(each)]


def _documents(given: Document) -> Iterator[Document]:
    yield from references_in(Path(given)) if isinstance(given, str | PathLike) else [given]


def _likeness(match: Match) -> float:
    return match.likeness
