"""Putting the report together."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from torch import Tensor

from rdv_torch import __version__
from rdv_torch.imaging import Sample
from rdv_torch.pages import render_in_parts
from rdv_torch.reporting import wording
from rdv_torch.reporting.evidence import charts, conclusion, pictures, variation
from rdv_torch.reporting.evidence.pictures import Tracing
from rdv_torch.spaces import Matching
from rdv_torch.spaces.base import all_pairs
from rdv_torch.systems.turning import facing, strokes_of
from rdv_torch.verification.enrolment import Enrolment, Form
from rdv_torch.verification.scans import Exhibit
from rdv_torch.verification.verifier import Judgement, Verifier

TITLE = "Signature evidence"

#: The question is coloured by its mismatch with this many references.
_CLOSEST = 3


class Case(NamedTuple):
    """What heads a report. Each is printed only if it is given."""

    writer: str | None = None
    case: str | None = None
    examiner: str | None = None
    date: str | None = None


def render(
    verifier: Verifier,
    enrolment: Enrolment,
    judged: Iterable[Judgement],
    case: Case,
    errors: Sequence[str] = (),
) -> Iterator[str]:
    """The parts of one self-contained page, for the questions about one writer.

    Each of ``judged`` is drawn as it comes, and ``errors`` is read after the last.
    """
    calibration, reliability = verifier.model.calibration, list[str]()
    known = {
        exhibit: Tracing.of(sample)
        for form in enrolment.forms
        for exhibit, sample in zip(form.exhibits, form.samples, strict=True)
    }
    known |= {exhibit: Tracing.of(exhibit.sample) for exhibit in enrolment.left_out}
    habits = [variation.Habits(form, [known[e] for e in form.exhibits]) for form in enrolment.forms]

    def questions() -> Iterator[dict[str, Any]]:
        for judgement in judged:
            reliability[:] = wording.reliability(judgement.verdict, calibration)
            yield _question(judgement, habits)

    return render_in_parts(
        files(__package__) / "page.html",
        title=TITLE,
        case=case,
        propositions=conclusion.propositions(calibration),
        verbal_scale=conclusion.verbal_scale(),
        questions=questions(),
        references=known,
        left_out=enrolment.left_out,
        notes=wording.about_references(enrolment),
        errors=errors,
        reliability=reliability,
        pictures=pictures,
        place=wording.place,
        model=verifier.model,
        version=__version__,
    )


def render_one(judgement: Judgement, case: Case) -> Iterator[str]:
    """``render`` for a single question."""
    return render(judgement.verifier, judgement.enrolment, [judgement], case)


class _Closest(NamedTuple):
    """A reference, standing as the question does, and the mismatch at each keypoint of the two."""

    exhibit: Exhibit
    sample: Sample
    own_mismatches: Tensor
    question_mismatches: Tensor


def _question(judgement: Judgement, habits: Sequence[variation.Habits]) -> dict[str, Any]:
    verifier, enrolment, scan, verdict = judgement
    calibration = verifier.model.calibration
    exhibit = next(e for e in scan.exhibits if (e.page, e.box) == (verdict.page, verdict.box))
    sample = exhibit.sample.turned(verdict.turn)
    form = _form_of(judgement, exhibit)
    # A copy is shown beside its original, even if that is a reference which was left out.
    named = verdict.copy_of or verdict.resembles
    originals = [each for each in (*enrolment.exhibits, *enrolment.left_out) if each.name == named]
    closest = _closest(sample, originals or form.exhibits)
    asked, known = Tracing.of(sample), Tracing.of(closest.sample)
    measures = next(each for each in habits if each.form is form).beside(exhibit, sample, asked)
    return {
        "scan": scan,
        "verdict": verdict,
        "decision": wording.decision(verdict),
        "conclusion": conclusion.conclusion(verdict),
        "explanation": wording.evidence(verdict, calibration),
        "page": pictures.boxed_page(scan, exhibit),
        "closest": closest.exhibit,
        "submitted": [pictures.as_submitted(each) for each in (exhibit, closest.exhibit)],
        "shape": [asked.shape(closest.question_mismatches), known.shape(closest.own_mismatches)],
        "pressure": [asked.pressure(), known.pressure()],
        "overlay": pictures.overlay(asked, known),
        "measures": [(measure, charts.strip(measure)) for measure in measures],
        "chart": charts.scores(calibration.scale(verdict.references), verdict),
    }


def _form_of(judgement: Judgement, exhibit: Exhibit) -> Form:
    """The form of the writer's signature that ``exhibit`` was judged against."""
    verifier, enrolment, scan, _ = judgement
    if len(enrolment.forms) == 1:
        return enrolment.forms[0]
    return next(m.form for m in verifier.matches(scan, enrolment) if m.exhibit is exhibit)


def _closest(question: Sample, references: Sequence[Exhibit]) -> _Closest:
    known = [facing(each.sample, [question]) for each in references]
    mismatches = Matching().mismatches(*all_pairs(strokes_of(known), strokes_of([question])))
    order = mismatches.mean((1, 2)).argsort()
    best = int(order[0])
    in_question = mismatches[order[:_CLOSEST], 1].mean(0)
    return _Closest(references[best], known[best], mismatches[best, 0], in_question)
