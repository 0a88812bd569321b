"""Putting the report together."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.resources import files
from io import StringIO
from typing import IO, Any, NamedTuple

from torch import Tensor

from rdv_torch import __version__, pages
from rdv_torch.finder.scan import Scan
from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.reporting import wording
from rdv_torch.reporting.evidence import charts, conclusion, pictures, variation
from rdv_torch.reporting.evidence.pictures import Tracing
from rdv_torch.reporting.reasons import DECISIONS, REASONS
from rdv_torch.spaces import Matching
from rdv_torch.spaces.base import all_pairs
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.systems.turning import facing
from rdv_torch.verification import Enrolment, JointVerdict, Model, Verdict, explanation
from rdv_torch.verification.authority import MandateVerdict, signers_of
from rdv_torch.verification.decision import Ruling

TITLE = "Signature evidence"

#: The question is coloured by its mismatch with this many references.
_CLOSEST = 3
#: The head of a sheet names this many files.
_NAMED = 2


class Case(NamedTuple):
    """What heads a report. Each is printed only if it is given."""

    writer: str | None = None
    case: str | None = None
    examiner: str | None = None
    date: str | None = None


class Report:
    """One self-contained page. Each document is drawn as it is added, and need not be kept.

    Args:
        model: What judges the documents.
        parties: The references of each writer in question, by name.
        case: What heads the page.
        spool: An empty text file that holds what has been drawn, until ``parts`` is called.
    """

    def __init__(
        self, model: Model, parties: Mapping[str, Enrolment], case: Case, spool: IO[str]
    ) -> None:
        self._model, self._parties, self._case, self._spool = model, parties, case, spool
        self._tracings = {
            signature: Tracing.of(sample)
            for own in parties.values()
            for signature, sample in zip([*own.signatures, *own.left_out], own.samples, strict=True)
        }
        self._habits = {
            form: variation.Habits(form, [self._tracings[each] for each in form.signatures])
            for own in parties.values()
            for form in own.forms
        }
        self._reliability: dict[str, None] = {}
        self._files: list[str] = []

    def add(self, scan: Scan, whole: JointVerdict | MandateVerdict) -> None:
        """A section for each party whose verdict bears on the decision."""
        self._files.append(scan.name)
        for name, verdict in signers_of(whole).parties.items():
            section = pages.render(
                files(__package__) / "question.html",
                case=self._case,
                writer=name or self._writers(),
                reference_files=self._reference_files(),
                whole=whole,
                has_mandate=isinstance(whole, MandateVerdict),
                verdict=verdict,
                place=partial(_place, verdict),
                propositions=conclusion.propositions(self._model.calibration),
                decisions=DECISIONS,
                reasons=REASONS,
                pictures=pictures,
                explanation=explanation,
                **_shown(scan, verdict, self._habits[verdict.ruling.comparison.form]),
            )
            self._spool.write(section)
            self._reliability["\n".join(wording.reliability(verdict))] = None

    def parts(self, errors: Sequence[str] = ()) -> Iterator[str]:
        """The whole page, which also lists the ``errors`` of the files that could not be used."""
        self._spool.seek(0)
        return pages.render_in_parts(
            files(__package__) / "page.html",
            title=TITLE,
            case=self._case,
            writer=self._writers(),
            reference_files=self._reference_files(),
            files=_some_of(self._files),
            verbal_scale=conclusion.verbal_scale(),
            questions=self._spool,
            parties=self._parties,
            tracings=self._tracings,
            errors=errors,
            reliability=self._reliability,
            pictures=pictures,
            explanation=explanation,
            model=self._model,
            version=__version__,
        )

    def _writers(self) -> str:
        return self._case.writer or ", ".join(self._parties)

    def _reference_files(self) -> str:
        """References that no gallery holds have no writer's name, so their files head the sheet."""
        return _some_of([each.file for own in self._parties.values() for each in own.signatures])


def render_one(scan: Scan, whole: JointVerdict | MandateVerdict, case: Case) -> str:
    """The report on a single document."""
    joint = signers_of(whole)
    parties = {name: verdict.enrolment for name, verdict in joint.parties.items()}
    report = Report(joint.parties[joint.writer].model, parties, case, StringIO())
    report.add(scan, whole)
    return "".join(report.parts())


def _some_of(names: Sequence[str]) -> str:
    """Few enough for the head of a sheet.

    >>> _some_of(["a.png", "b.png", "a.png"]), _some_of(["a", "b", "c", "d", "e"])
    ('a.png, b.png', 'a, b and 3 more')
    """
    distinct = list(dict.fromkeys(names))
    named, more = ", ".join(distinct[:_NAMED]), len(distinct) - _NAMED
    return f"{named} and {more} more" if more > 0 else named


def _place(verdict: Verdict, ruling: Ruling) -> str:
    """A signature, by the number that its box bears on the page's picture."""
    for number, each in enumerate(verdict.signatures, 1):
        if each.comparison is ruling.comparison:
            return f"signature {number} on page {ruling.page}"
    return f"the mark on page {ruling.page}"


class _Closest(NamedTuple):
    """A reference, standing as the question does, and the mismatch at each keypoint of the two."""

    signature: Signature
    sample: Sample
    own_mismatches: Tensor
    question_mismatches: Tensor


def _shown(scan: Scan, verdict: Verdict, habits: variation.Habits) -> dict[str, Any]:
    """The pictures and measures of the signature that a verdict rests on."""
    comparison, enrolment = verdict.ruling.comparison, verdict.enrolment
    signature, sample = comparison.signature, comparison.sample
    # A copy is shown beside its original, even if that is a reference which was left out.
    named = verdict.copy_of or verdict.resembles
    originals = [
        each for each in (*enrolment.signatures, *enrolment.left_out) if each.name == named
    ]
    closest = _closest(sample, originals or comparison.form.signatures)
    asked, known = Tracing.of(sample), Tracing.of(closest.sample)
    measures = habits.beside(signature, sample, asked)
    return {
        "conclusion": conclusion.conclusion(verdict),
        "page": pictures.boxed_page(scan, signature),
        "crop": scan.crop,
        "closest": closest.signature,
        "submitted": [pictures.as_submitted(each) for each in (signature, closest.signature)],
        "shape": [asked.shape(closest.question_mismatches), known.shape(closest.own_mismatches)],
        "pressure": [asked.pressure(), known.pressure()],
        "overlay": pictures.overlay(asked, known),
        "measures": [(measure, charts.strip(measure)) for measure in measures],
        "chart": charts.scores(verdict.model.calibration.scale(verdict.references), verdict),
        "sha256": scan.sha256,
    }


def _closest(question: Sample, references: Sequence[Signature]) -> _Closest:
    known = [facing(Sample.of(each), [question]) for each in references]
    mismatches = Matching().mismatches(*all_pairs(strokes_of(known), strokes_of([question])))
    order = mismatches.mean((1, 2)).argsort()
    best = int(order[0])
    in_question = mismatches[order[:_CLOSEST], 1].mean(0)
    return _Closest(references[best], known[best], mismatches[best, 0], in_question)
