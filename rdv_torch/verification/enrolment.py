"""From the signatures on a writer's documents to the templates that judge questions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress
from statistics import median
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from rdv_torch.descriptors.strokes import complexity
from rdv_torch.errors import ImageError, InputError
from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.systems import System
from rdv_torch.systems.base import Comparing, Template
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.systems.state import below, nested
from rdv_torch.systems.turning import aligning_turns
from rdv_torch.verification.copies import CERTAIN, certainties
from rdv_torch.verification.model import Model
from rdv_torch.verification.vetting import Vetted, hands, resemblances, specimen_cards, vet

Array = np.ndarray

#: More references than this add nothing, and the work grows with the square of their number.
MAX_REFERENCES = 300

#: A reference is tested for being a copy of this many earlier ones, those most like it.
_SUSPECTS = 2


@dataclass(frozen=True, eq=False)
class Form:
    """One form of a writer's signature. The ``samples`` are the ``signatures``, all one way up."""

    signatures: list[Signature]
    samples: list[Sample]
    template: Template
    #: The templates that small questions have needed so far, by their length in pixels.
    coarser: dict[int, Template] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, system: System, signatures: list[Signature]) -> "Form":
        """From references that are known to be sound."""
        samples = _aligned(signatures, aligning_turns(list(map(Sample.of, signatures))))
        return cls(signatures, samples, system.enroll(samples))

    @cached_property
    def span(self) -> float:
        """A typical reference's length in pixels."""
        return median(signature.quality.span for signature in self.signatures)


class Prepared(NamedTuple):
    """All that takes time to measure among some references. A gallery keeps it in its cache.

    Attributes:
        turns: The degrees by which each is turned to stand as the others do.
        resemblance: What ``resemblances`` gives.
        scores: What the model's ``CrossTable`` measured.
        vetted: Which of them are used.
    """

    turns: list[int]
    resemblance: Array
    scores: dict[str, Tensor]
    vetted: Vetted

    def as_record(self) -> dict[str, Tensor]:
        own = {"turns": torch.tensor(self.turns), "resemblance": torch.tensor(self.resemblance)}
        return own | nested({"scores": self.scores, "vetted": self.vetted.as_record()})

    @classmethod
    def from_record(cls, record: dict[str, Tensor]) -> "Prepared":
        turns, resemblance = record["turns"].tolist(), record["resemblance"].numpy()
        vetted = Vetted.from_record(below("vetted", record))
        return cls(turns, resemblance, below("scores", record), vetted)


@dataclass(frozen=True, eq=False)
class Enrolment:
    """One writer's references, prepared once for any number of questions.

    ``Verifier.enroll`` and ``Registry.references`` make it.

    Attributes:
        forms: One, or two for a person with two forms of signature.
        agree: False if the references are of two hands or have nothing in common. Every verdict
            on them is then ``review``.
        repeats: From the name of each copy of another reference to that one's. It counts once.
        left_out: The references that are unlike the others, with their scores against them.
        co_signers: The signatures that are taken for other people's, on the writer's documents.
        unusable: The documents that were left out, such as those that several people signed.
        held_by: After ``Registry.enroll``, the references that another writer holds too.
        prepared: What was measured among all the signatures that were given.

    Examples:
        >>> enrolment = verifier.enroll(["bob/1.png", "bob/2.png", "bob/1.png"])
        >>> enrolment.agree, len(enrolment.signatures), len(enrolment.repeats)
        (True, 2, 1)
    """

    forms: list[Form]
    agree: bool = True
    repeats: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[Signature, float] = field(default_factory=dict)
    co_signers: Sequence[Signature] = ()
    unusable: Sequence[ImageError] = ()
    held_by: Mapping[str, str] = field(default_factory=dict)
    prepared: Prepared | None = field(default=None, repr=False)

    @cached_property
    def signatures(self) -> list[Signature]:
        """The references in use."""
        return [signature for form in self.forms for signature in form.signatures]

    @cached_property
    def samples(self) -> list[Sample]:
        """The references in use, and then those that were left out."""
        in_use = [sample for form in self.forms for sample in form.samples]
        return in_use + list(map(Sample.of, self.left_out))

    @cached_property
    def complexities(self) -> dict[Signature, float]:
        """That of each reference in use."""
        values = complexity(strokes_of(self.samples[: len(self.signatures)])).tolist()
        return dict(zip(self.signatures, values, strict=True))


def enrol(
    model: Model,
    documents: Sequence[Sequence[Signature]],
    two_forms: bool = False,
    distinct: int = 0,
    prepared: Prepared | None = None,
) -> Enrolment:
    """The model compares each pair of signatures once, and all else is read from those scores.

    Args:
        model: What compares them.
        documents: The signatures on each document.
        two_forms: Whether the writer has two forms of signature.
        distinct: How many of the first signatures are known to be no copies of each other.
        prepared: What this model measured when it last enrolled these very signatures, with
            these ``two_forms`` and no repeats.
    """
    signatures = [signature for document in documents for signature in document]
    if not 0 < len(signatures) <= MAX_REFERENCES:
        raise InputError(f"a writer needs 1 to {MAX_REFERENCES} references, not {len(signatures)}")
    turns = prepared.turns if prepared else aligning_turns(list(map(Sample.of, signatures)))
    samples = _aligned(signatures, turns)
    table = cast(Comparing, model.system).compare(samples, prepared.scores if prepared else None)
    alike = prepared.resemblance if prepared else resemblances(samples)

    resemblance, name_matches = alike
    originals = _originals(samples, resemblance, distinct)
    places = [place for place in range(len(signatures)) if place not in originals]
    owners = np.repeat(range(len(documents)), [len(document) for document in documents])
    cards = specimen_cards(signatures, name_matches)
    groups, doubtful = _writers_own(hands(resemblance, places, cards), owners)
    unusable = [_several_signers(documents[owner]) for owner in doubtful]
    if not groups:
        raise unusable[0]
    if prepared is None:
        vetted = vet(table, model.calibration, groups, two_forms, on_cards=set(chain(*cards)))
        prepared = Prepared(turns, alike, table.measured(), vetted)
    vetted = prepared.vetted
    own = {place for group in groups for place in group}
    return Enrolment(
        forms=[
            Form([signatures[k] for k in form], [samples[k] for k in form], table.template(form))
            for form in vetted.forms
        ],
        agree=vetted.agree,
        repeats={signatures[k].name: signatures[first].name for k, first in originals.items()},
        left_out={signatures[k]: score for k, score in vetted.left_out.items()},
        co_signers=[signatures[k] for k in places if k not in own and owners[k] not in doubtful],
        unusable=unusable,
        prepared=prepared,
    )


def _aligned(signatures: Sequence[Signature], turns: Sequence[int]) -> list[Sample]:
    return [Sample.of(each).turned(turn) for each, turn in zip(signatures, turns, strict=True)]


def _originals(samples: Sequence[Sample], resemblance: Array, distinct: int) -> dict[int, int]:
    """For each sample that is a copy of an earlier one, that one's place."""
    suspects = [
        (earlier, place)
        for place in range(max(1, distinct), len(samples))
        for earlier in np.argsort(-resemblance[place, :place])[:_SUSPECTS].tolist()
    ]
    pairs = [(samples[earlier], samples[place]) for earlier, place in suspects]
    found = certainties(pairs, torch.tensor([resemblance[pair] for pair in suspects]))
    originals: dict[int, int] = {}
    for earlier, place in compress(suspects, found >= CERTAIN):
        originals.setdefault(place, originals.get(earlier, earlier))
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


def _several_signers(document: Sequence[Signature]) -> ImageError:
    places = "; ".join(f"page {each.page}, {','.join(map(str, each.box))}" for each in document)
    reason = f"is signed in more than one hand ({places}); choose the writer's by page and crop"
    return ImageError(document[0].file, reason)
