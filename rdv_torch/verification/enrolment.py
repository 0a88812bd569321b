"""From the signatures on a writer's documents to the templates that judge questions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from rdv_torch.errors import ImageError, InputError
from rdv_torch.imaging import Sample
from rdv_torch.systems.base import Comparing, Template
from rdv_torch.systems.turning import aligned, strokes_of
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.model import Model
from rdv_torch.verification.scans import Exhibit
from rdv_torch.verification.vetting import hands, likenesses, vet

Array = np.ndarray

#: More references than this add nothing, and the work grows with the square of their number.
MAX_REFERENCES = 300

#: A reference is tested for being a copy of this many earlier ones, those most like it.
_SUSPECTS = 4


class Form(NamedTuple):
    """One form of a writer's signature. The ``samples`` are the ``exhibits``, all one way up."""

    exhibits: list[Exhibit]
    samples: list[Sample]
    template: Template
    #: The templates that small questions have needed so far, by their length in pixels.
    coarser: dict[int, Template]


@dataclass(frozen=True)
class Enrolment:
    """One writer's references, prepared once for any number of questions.

    Attributes:
        forms: One, or two for a person with two forms of signature.
        agree: False if the references are of two hands or have nothing in common. Every verdict
            on them is then ``review``.
        repeats: From the name of each copy of another reference to that one's. It counts once.
        left_out: The references that are unlike the others, with their scores against them.
        co_signers: The signatures that are taken for other people's, on the writer's documents.
        unusable: The documents that were left out because several people signed them.
        held_by: After ``Registry.enroll``, the references that another writer holds too.
    """

    forms: list[Form]
    agree: bool = True
    repeats: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[Exhibit, float] = field(default_factory=dict)
    co_signers: Sequence[Exhibit] = ()
    unusable: Sequence[ImageError] = ()
    held_by: Mapping[str, str] = field(default_factory=dict)

    @property
    def exhibits(self) -> list[Exhibit]:
        """The references in use."""
        return [exhibit for form in self.forms for exhibit in form.exhibits]


def enrol(
    model: Model,
    documents: Sequence[Sequence[Exhibit]],
    two_forms: bool = False,
    distinct: int = 0,
) -> Enrolment:
    """The model compares each pair of signatures once, and all else is read from those scores.

    Args:
        model: What compares them.
        documents: The signatures on each document.
        two_forms: Whether the writer has two forms of signature.
        distinct: How many of the first signatures are known to be no copies of each other.
    """
    exhibits = [exhibit for document in documents for exhibit in document]
    if not 0 < len(exhibits) <= MAX_REFERENCES:
        raise InputError(f"a writer needs 1 to {MAX_REFERENCES} references, not {len(exhibits)}")
    samples = aligned([exhibit.sample for exhibit in exhibits])
    table = cast(Comparing, model.system).compare(samples)
    likeness = likenesses(samples)

    originals = _originals(samples, likeness, distinct)
    places = [place for place in range(len(exhibits)) if place not in originals]
    owners = np.repeat(range(len(documents)), [len(document) for document in documents])
    groups, doubtful = _writers_own(hands(likeness, places), owners)
    unusable = [_several_signers(documents[owner]) for owner in doubtful]
    if not groups:
        raise unusable[0]
    vetted = vet(table, model.calibration, groups, two_forms)
    forms = [
        Form([exhibits[k] for k in form], [samples[k] for k in form], table.template(form), {})
        for form in vetted.forms
    ]
    repeats = {exhibits[k].name: exhibits[first].name for k, first in originals.items()}
    left_out = {exhibits[k]: score for k, score in vetted.left_out.items()}
    own = {place for group in groups for place in group}
    others = [exhibits[k] for k in places if k not in own and owners[k] not in doubtful]
    return Enrolment(forms, vetted.agree, repeats, left_out, others, unusable)


def _originals(samples: Sequence[Sample], likeness: Array, distinct: int) -> dict[int, int]:
    """For each sample that is a copy of an earlier one, that one's place."""
    strokes = strokes_of(samples)
    originals: dict[int, int] = {}
    for place in range(max(1, distinct), len(samples)):
        earlier = [k for k in np.argsort(-likeness[place, :place]).tolist() if k not in originals]
        suspects = strokes[earlier[:_SUSPECTS]]
        copied = are_copies(strokes[place].expand_as(suspects), suspects).tolist()
        if any(copied):
            originals[place] = earlier[copied.index(True)]
    return originals


def _writers_own(groups: list[list[int]], owners: Array) -> tuple[list[list[int]], list[int]]:
    """Without other people who signed the writer's documents; and the documents that are unclear.

    The writer's hand is the one on the most documents. But a clerk may have signed them all too, so
    it must also be alone on one, or be the only hand that recurs. Otherwise nothing tells which is
    the writer's, and the documents that bear several hands are left out.
    """
    documents = [set(owners[group].tolist()) for group in groups]
    counts = Counter(owner for own in documents for owner in own)
    shared = {owner for owner, count in counts.items() if count > 1}
    if not shared:
        return groups, []
    first, second, *_ = sorted(documents, key=len, reverse=True)
    is_clear = len(first) > len(second) and (bool(first - shared) or len(second) == 1)
    kept = [
        group if is_clear and own is first else [k for k in group if owners[k] not in shared]
        for group, own in zip(groups, documents, strict=True)
    ]
    still_used = {owners[place] for group in kept for place in group}
    return sorted(filter(None, kept), key=len, reverse=True), sorted(shared - still_used)


def _several_signers(document: Sequence[Exhibit]) -> ImageError:
    places = "; ".join(f"page {each.page}, {','.join(map(str, each.box))}" for each in document)
    reason = f"is signed in more than one hand ({places}); choose the writer's by page and crop"
    return ImageError(document[0].file, reason)
