"""Comparing a question and its references at one resolution.

Few pixels run a signature's strokes together, so a small genuine one looks unlike large references.
The finer side is therefore made as coarse as the other, and the references' own score follows it.
That also hides a forger's slips, so the two are compared as they are too, and the mean counts.
"""

from statistics import fmean, median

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


def raw_score(system: System, form: Form, sample: Sample, span: float) -> float:
    """The system's score for a question that is ``span`` pixels long."""
    pairs = [(form.template, sample), *_levelled(system, form, sample, span)]
    return fmean(float(system.score([template], [asked])) for template, asked in pairs)


def _levelled(
    system: System, form: Form, sample: Sample, span: float
) -> list[tuple[Template, Sample]]:
    """The template and the question at one resolution, if theirs differ enough to matter."""
    theirs = median(exhibit.quality.span for exhibit in form.exhibits)
    shorter, longer = sorted((span, theirs))
    step = min(_SPANS, key=lambda each: abs(each - shorter))
    # What a system has learned about fine ink, it may not know of coarse ink.
    if system.learns or shorter >= SMALL or longer < _FINER * max(shorter, step):
        return []
    if span > theirs:
        return [(form.template, sample.coarsened(step))]
    if step not in form.coarser:
        references = form.samples[:_MOST_REFERENCES]
        form.coarser[step] = system.enroll([each.coarsened(step) for each in references])
    return [(form.coarser[step], sample)]
