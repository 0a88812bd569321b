"""Comparing a question and its references at one resolution.

Few pixels run a signature's strokes together, so a small genuine one looks unlike large references.
The finer side is therefore made as coarse as the other, and the references' own score follows it.
That also hides a forger's slips, so the two are compared as they are too, and the mean counts.
"""

from collections.abc import Sequence

import numpy as np

from rdv_torch.imaging import Sample
from rdv_torch.ink.coarsening import SMALL
from rdv_torch.systems import System
from rdv_torch.systems.base import Template
from rdv_torch.verification.enrolment import Form

#: The lengths in pixels that signatures are brought to. A few steps let questions share templates.
_SPANS = (64, 80, 100)
#: A side is made coarser if it is this many times as long as the other.
_FINER = 1.4
#: More references than this add too little to be worth describing again.
_MOST_REFERENCES = 14


def raw_scores(
    system: System, forms: Sequence[Form], samples: Sequence[Sample], spans: Sequence[float]
) -> np.ndarray:
    """``(forms, samples)``: the system's scores for questions that are ``spans`` pixels long."""
    scores = system.score([form.template for form in forms], samples).cpu().double().numpy()
    # What a system has learned about fine ink, it may not know of coarse ink.
    for row, form in enumerate([] if system.learns else forms):
        for column, (sample, span) in enumerate(zip(samples, spans, strict=True)):
            if levelled := _levelled(system, form, sample, span):
                template, coarse = levelled
                scores[row, column] += float(system.score([template], [coarse]))
                scores[row, column] /= 2
    return scores


def _levelled(
    system: System, form: Form, sample: Sample, span: float
) -> tuple[Template, Sample] | None:
    """The template and the question at one resolution, if theirs differ enough to matter."""
    shorter, longer = sorted((span, form.span))
    if shorter >= SMALL:
        return None
    step = min(_SPANS, key=lambda each: abs(each - shorter))
    if longer < _FINER * max(shorter, step):
        return None
    if span > form.span:
        return form.template, sample.coarsened(step)
    if step not in form.coarser:
        references = form.samples[:_MOST_REFERENCES]
        form.coarser[step] = system.enroll([each.coarsened(step) for each in references])
    return form.coarser[step], sample
