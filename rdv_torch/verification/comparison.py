"""Measuring signatures against a writer's references. Nothing is decided here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.systems.turning import facing, turns_towards
from rdv_torch.verification.copies import Suspicion, suspicions
from rdv_torch.verification.enrolment import Enrolment, Form
from rdv_torch.verification.levelling import raw_scores
from rdv_torch.verification.model import Model
from rdv_torch.verification.resemblance import NAME, RESEMBLANCE, SHAPE

#: A signature is cluttered if the ink in doubt comes to this share of its own.
MOST_DOUBT = 0.12
#: A system that reads the grey as scanned sees whatever was erased, so that counts as clutter too.
_MOST_ERASED = 0.1
#: In fewer pixels than this along its long side, a signature's strokes run together.
_FEWEST_PIXELS = 100
#: Erased ink of less than this share of a signature's own cannot have been one of its strokes.
_A_STROKE = 0.05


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
        crowded: Another find lies so close that the two may be parts of one signature.
        small: It has too few pixels, or half of the references have.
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
    other_party: str | None = None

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
        for row, (raw, resemblance, suspected) in zip(rows, tables, strict=True):
            enrolment, form = forms[row]
            for k in np.flatnonzero(turns[row, columns] == turn).tolist():
                measured = float(raw[k]), resemblance[k], suspected[k]
                found = _comparison(model, enrolment, form, asked[k], turn, *measured)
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
    )


def _measured(
    model: Model,
    forms: Sequence[tuple[Enrolment, Form]],
    signatures: Sequence[Signature],
    samples: Sequence[Sample],
) -> Iterator[tuple[np.ndarray, np.ndarray, list[Suspicion | None]]]:
    """For each form: the samples' raw scores, resemblances and suspected originals."""
    spans = [signature.quality.span for signature in signatures]
    raw = raw_scores(model.system, [form for _, form in forms], samples, spans)
    tables = RESEMBLANCE.tables([form.samples for _, form in forms], samples)
    resemblances = torch.stack([table.amax(0) for table in tables]).numpy()
    copies = suspicions([enrolment.samples for enrolment, _ in forms], samples, spans)
    return zip(raw, resemblances, copies, strict=True)


def _comparison(
    model: Model,
    enrolment: Enrolment,
    form: Form,
    signature: Signature,
    turn: int,
    raw: float,
    resemblance: np.ndarray,
    suspicion: Suspicion | None,
) -> Comparison:
    scale, cleans = model.calibration.scale(len(form.signatures)), model.system.cleans
    score = float(scale.score(raw))
    may_have_lost_a_stroke = score < 0 and signature.quality.erased >= _A_STROKE
    references = enrolment.signatures
    return Comparison(
        signature=signature,
        form=form,
        turn=turn,
        likeness=scale.uncapped(raw),
        score=score,
        resemblance=float(resemblance[SHAPE]),
        name_match=float(resemblance[NAME]),
        unerased_score=_unerased(model, form, signature) if may_have_lost_a_stroke else -math.inf,
        left_out_name_match=_left_out_name_match(enrolment, signature),
        copy_of=suspicion.name if suspicion and suspicion.is_certain else None,
        resembles=suspicion.name if suspicion and not suspicion.is_certain else None,
        references_agree=enrolment.agree,
        crowded=signature.crowded,
        cluttered=_is_cluttered(signature, cleans)
        or _half([_is_cluttered(each, cleans) for each in references]),
        small=_is_small(signature) or _half([_is_small(each) for each in references]),
    )


def _unerased(model: Model, form: Form, signature: Signature) -> float:
    sample = facing(Sample.of(signature).unlifted(), form.samples)
    raw = raw_scores(model.system, [form], [sample], [signature.quality.span]).item()
    return float(model.calibration.scale(len(form.signatures)).score(raw))


def _left_out_name_match(enrolment: Enrolment, signature: Signature) -> float:
    references = [Sample.of(each) for each in enrolment.left_out]
    pairs = [(each, facing(Sample.of(signature), [each])) for each in references]
    return float(RESEMBLANCE.of(pairs)[:, NAME].max()) if pairs else -math.inf


def _is_cluttered(signature: Signature, cleans: bool) -> bool:
    quality = signature.quality
    return quality.doubt > MOST_DOUBT or (not cleans and quality.erased > _MOST_ERASED)


def _is_small(signature: Signature) -> bool:
    return signature.quality.span < _FEWEST_PIXELS


def _half(faults: Sequence[bool]) -> bool:
    return 2 * sum(faults) >= len(faults)
