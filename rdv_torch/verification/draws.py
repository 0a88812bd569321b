"""A collection's images as references and questions, for evaluating and calibrating."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from rdv_torch.errors import ImageError
from rdv_torch.finder.scan import signatures_among
from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample, distinct
from rdv_torch.systems.cases import Case
from rdv_torch.verification.comparison import compare
from rdv_torch.verification.enrolment import Enrolment, Form, enrol
from rdv_torch.verification.model import Model


def surest(samples: Sequence[Sample]) -> list[Signature]:
    """The surest signature on each image."""
    return [sample.marks()[0] for sample in samples]


def enrolled(model: Model, references: Sequence[Sample]) -> Enrolment | None:
    """As the verifier enrols these images, or None if it refuses them all."""
    with suppress(ImageError):
        return enrol(model, [signatures_among(reference.marks()) for reference in references])
    return None


def unvetted(model: Model, references: Sequence[Sample]) -> Enrolment:
    """An enrolment in which every reference is taken to be sound."""
    return Enrolment([Form.of(model.system, surest(references))])


def measure_ahead(model: Model, case: Case) -> None:
    """Fill the cache with a case's pairs. One batch is several times faster than one for each draw.

    The scores of a system that learns are not cached, so it would gain nothing.
    """
    if not model.system.learns:
        everyone = unvetted(model, distinct(chain(*case.draws)))
        compare(model, surest(case.questioned), [everyone])
