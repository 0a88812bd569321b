"""Measuring signatures against a writer's references. Nothing is decided here."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rdv_torch.descriptors.strokes import complexity
from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.systems.turning import facing, turns_towards
from rdv_torch.verification.calibration import INCONCLUSIVE
from rdv_torch.verification.capture import is_familiar
from rdv_torch.verification.copies import LEAST_COMPLEXITY, Suspicion, suspicions
from rdv_torch.verification.enrolment import Enrolment, Form
from rdv_torch.verification.levelling import raw_scores
from rdv_torch.verification.model import Model
from rdv_torch.verification.poor_views import POOR_VIEWS
from rdv_torch.verification.resemblance import NAME, RESEMBLANCE, SHAPE

_Fault = Literal["cluttered", "small", "blurred", "too_simple", "unfamiliar_ink"]

#: A signature is cluttered if the ink in doubt comes to this share of its own.
MOST_DOUBT = 0.12
#: A system that reads the grey as scanned sees whatever was erased, so that counts as clutter too.
_MOST_ERASED = 0.1
#: In fewer pixels than this along its long side, a signature's strokes run together.
_FEWEST_PIXELS = 100
#: Erased ink of less than this share of a signature's own cannot have been one of its strokes.
_A_STROKE = 0.05
#: A signature is blurred if its edges fade over more than this share of its length, and over more
#: pixels than those of any sharp scan do.
_SOFTEST, _SHARP = 1 / 50, 3
#: A signature that resembles the references and their parts less than this is another person's,
#: even if a stroke of it runs over the edge.
_STRANGERS = 0.48
#: A poor view of a reference explains a question if it resembles it this well, and by this much
#: better than any reference as it is.
_EXPLAINED, _VIEW_GAIN = 0.6, 0.09
#: Stretching brings a stranger's signature closer too, so a slant must explain more.
_EXPLAINED_BY_SLANT = 0.7


@dataclass(frozen=True, eq=False)
class Comparison:
    """Everything that was measured on one signature against one writer.

    Attributes:
        signature: The questioned signature.
        form: The form of the writer's signature that it is most like.
        turn: The degrees clockwise by which it was turned to stand as that form does.
        likeness: The log₁₀ likelihood ratio before the calibration's caps, which ranks best.
        score: The log₁₀ likelihood ratio, this writer against a skilled forger.
        resemblance: How alike it is in shape to the closest reference, whatever the model.
        name_match: How much of that is beyond chance. It tells the writer's name from other names.
        unerased_score: Its score with the ink that was erased as print, if that could help it.
        left_out_name_match: Its ``name_match`` with the references that were left out.
        copy_of: The reference that it is a copy of.
        resembles: The reference that it may be a worn copy of.
        references_agree: Whether the references are of one hand.
        cluttered: Print or other ink is in the way, on it or on half of the references.
        crowded: Another find lies very close, or the box seems to hold other writing too.
        small: It has too few pixels, or half of the references have.
        blurred: Its edges are too soft, or those of half of the references are.
        cut_off: Its ink runs over the image's edge, or it looks like a part of a reference.
        tilted: It looks like the writer's signature as a slanting camera sees it.
        too_simple: Anyone could repeat it, or half of the references.
        unfamiliar_ink: The model reads the ink, and was not calibrated on any like it.
        other_party: The party to the document for whom it was accepted, if that is someone else.
    """

    signature: Signature = field(repr=False)
    form: Form = field(repr=False)
    turn: int
    likeness: float
    score: float
    resemblance: float
    name_match: float
    unerased_score: float = -math.inf
    left_out_name_match: float = -math.inf
    copy_of: str | None = None
    resembles: str | None = None
    references_agree: bool = True
    cluttered: bool = False
    crowded: bool = False
    small: bool = False
    blurred: bool = False
    cut_off: bool = False
    tilted: bool = False
    too_simple: bool = False
    unfamiliar_ink: bool = False
    other_party: str | None = None

    @property
    def whole_turn(self) -> int:
        """The degrees clockwise from the document as it was given."""
        return (self.signature.turn + self.turn) % 360

    @property
    def sample(self) -> Sample:
        """The signature, standing as the references do."""
        return Sample.of(self.signature).turned(self.turn)


def compare(
    model: Model, signatures: Sequence[Signature], enrolments: Sequence[Enrolment]
) -> list[list[Comparison]]:
    """For each enrolment, each signature against the form that it is most like.

    All are measured in batches, and a reference that several enrolments share is measured once.
    """
    if not signatures or not enrolments:
        return [[] for _ in enrolments]
    best: dict[tuple[Enrolment, Signature], Comparison] = {}
    forms = [(enrolment, form) for enrolment in enrolments for form in enrolment.forms]
    samples = [Sample.of(signature) for signature in signatures]
    turns = turns_towards(samples, [form.samples for _, form in forms]).numpy()
    for turn in np.unique(turns).tolist():
        rows, columns = (np.flatnonzero((turns == turn).any(axis)).tolist() for axis in (1, 0))
        turned = [samples[column].turned(turn) for column in columns]
        asked = [signatures[column] for column in columns]
        tables = _measured(model, [forms[row] for row in rows], asked, turned)
        for row, measured in zip(rows, tables, strict=True):
            enrolment, form = forms[row]
            of_references = _faults_of_the_references(model, enrolment)
            for k in np.flatnonzero(turns[row, columns] == turn).tolist():
                faults = of_references | _faults(model, asked[k], measured[k].complexity)
                found = _comparison(model, enrolment, form, asked[k], turn, measured[k], faults)
                earlier = best.get((enrolment, asked[k]))
                best[enrolment, asked[k]] = _of_both_forms(earlier, found) if earlier else found
    return [[best[enrolment, each] for each in signatures] for enrolment in enrolments]


def _of_both_forms(first: Comparison, second: Comparison) -> Comparison:
    """The closer form gives the score, but an attempt at either form is an attempt."""
    return replace(
        max(first, second, key=lambda each: each.likeness),
        name_match=max(first.name_match, second.name_match),
        copy_of=first.copy_of or second.copy_of,
        resembles=first.resembles or second.resembles,
        crowded=first.crowded or second.crowded,
        cut_off=first.cut_off or second.cut_off,
        tilted=first.tilted or second.tilted,
    )


class _Measured(NamedTuple):
    """One question against one form. ``part``, ``slant`` and ``with_more`` are ``POOR_VIEWS``."""

    raw: float
    resemblance: float
    name_match: float
    part: float
    slant: float
    with_more: float
    complexity: float
    suspicion: Suspicion | None


def _measured(
    model: Model,
    forms: Sequence[tuple[Enrolment, Form]],
    signatures: Sequence[Signature],
    samples: Sequence[Sample],
) -> Iterator[list[_Measured]]:
    """For each form, each sample's measurements."""
    spans = [signature.quality.span for signature in signatures]
    raw = raw_scores(model.system, [form for _, form in forms], samples, spans)
    # A copy may be of any reference, even of one that was left out.
    groups = [[*form.samples, *_besides(form, enrolment)] for enrolment, form in forms]
    tables = RESEMBLANCE.tables(groups, samples)
    copies = suspicions(groups, samples, spans, [table[..., SHAPE] for table in tables])
    tables = [table[: len(form.samples)] for table, (_, form) in zip(tables, forms, strict=True)]
    views = _poor_views(model, [form for _, form in forms], samples, raw, tables)
    complexities = complexity(strokes_of(samples))
    for row, table in enumerate(tables):
        columns = torch.from_numpy(raw[row]), table.amax(0), views[row], complexities
        numbers = torch.column_stack(columns).tolist()
        yield [
            _Measured._make([*own, copy]) for own, copy in zip(numbers, copies[row], strict=True)
        ]


def _besides(form: Form, enrolment: Enrolment) -> list[Sample]:
    return [sample for sample in enrolment.samples if sample not in form.samples]


def _poor_views(
    model: Model,
    forms: Sequence[Form],
    samples: Sequence[Sample],
    raw: np.ndarray,
    resemblances: Sequence[Tensor],
) -> Tensor:
    """``(forms, samples, 3)``, by the closest reference. Only a low score needs explaining."""
    scales = [model.calibration.scale(len(form.samples)) for form in forms]
    scores = np.stack([scale.score(own) for scale, own in zip(scales, raw, strict=True)])
    rows, columns = np.nonzero(scores <= -INCONCLUSIVE)
    found = torch.full((*raw.shape, 3), -torch.inf)
    if len(rows):
        closest = [table[..., SHAPE].argmax(0).tolist() for table in resemblances]
        places = zip(rows.tolist(), columns.tolist(), strict=True)
        pairs = [(forms[row].samples[closest[row][k]], samples[k]) for row, k in places]
        found[rows, columns] = POOR_VIEWS.of(pairs)
    return found


def _comparison(
    model: Model,
    enrolment: Enrolment,
    form: Form,
    signature: Signature,
    turn: int,
    measured: _Measured,
    faults: Set[_Fault],
) -> Comparison:
    scale, suspicion = model.calibration.scale(len(form.signatures)), measured.suspicion
    score = float(scale.score(measured.raw))
    may_have_lost_a_stroke = score < 0 and signature.quality.erased >= _A_STROKE
    explained = max(_EXPLAINED, measured.resemblance + _VIEW_GAIN)
    may_be_the_name = max(measured.resemblance, measured.part) > _STRANGERS
    runs_off = (signature.quality.crossings > 0 or signature.at_the_edge) and may_be_the_name
    is_tilted = measured.slant > max(explained, _EXPLAINED_BY_SLANT)
    # Of several views that explain it, the best gives the reason.
    to_beat = measured.slant if is_tilted else explained
    cut_off = runs_off or measured.part > to_beat
    return Comparison(
        signature=signature,
        form=form,
        turn=turn,
        likeness=scale.uncapped(measured.raw),
        score=score,
        resemblance=measured.resemblance,
        name_match=measured.name_match,
        unerased_score=_unerased(model, form, signature) if may_have_lost_a_stroke else -math.inf,
        left_out_name_match=_left_out_name_match(enrolment, signature),
        copy_of=suspicion.name if suspicion and suspicion.is_certain else None,
        resembles=suspicion.name if suspicion and not suspicion.is_certain else None,
        references_agree=enrolment.agree,
        crowded=signature.crowded or measured.with_more > to_beat,
        cluttered="cluttered" in faults,
        small="small" in faults,
        blurred="blurred" in faults,
        cut_off=cut_off,
        tilted=is_tilted and not cut_off,
        too_simple="too_simple" in faults,
        unfamiliar_ink="unfamiliar_ink" in faults,
    )


def _faults(model: Model, signature: Signature, own_complexity: float) -> set[_Fault]:
    """What is wrong with one signature, whatever it is compared with."""
    quality, captures = signature.quality, model.calibration.captures
    sees_the_erased = not model.system.cleans and quality.erased > _MOST_ERASED
    table: dict[_Fault, bool] = {
        "cluttered": quality.doubt > MOST_DOUBT or sees_the_erased,
        "small": quality.span < _FEWEST_PIXELS,
        "blurred": quality.softness > max(_SHARP, _SOFTEST * quality.span),
        "too_simple": own_complexity < LEAST_COMPLEXITY,
        "unfamiliar_ink": bool(captures) and not is_familiar(signature, captures),
    }
    return {fault for fault, is_present in table.items() if is_present}


def _faults_of_the_references(model: Model, enrolment: Enrolment) -> set[_Fault]:
    """Those that half of them have."""
    references = enrolment.complexities.items()
    counts = Counter(fault for reference in references for fault in _faults(model, *reference))
    return {fault for fault, count in counts.items() if 2 * count >= len(enrolment.signatures)}


def _unerased(model: Model, form: Form, signature: Signature) -> float:
    sample = facing(Sample.of(signature).unlifted(), form.samples)
    raw = raw_scores(model.system, [form], [sample], [signature.quality.span]).item()
    return float(model.calibration.scale(len(form.signatures)).score(raw))


def _left_out_name_match(enrolment: Enrolment, signature: Signature) -> float:
    references = [Sample.of(each) for each in enrolment.left_out]
    pairs = [(each, facing(Sample.of(signature), [each])) for each in references]
    return float(RESEMBLANCE.of(pairs)[:, NAME].max()) if pairs else -math.inf
