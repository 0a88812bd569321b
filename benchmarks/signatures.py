"""The real signatures below ``$RDV_DATA`` on which the built-in model is fitted and measured."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, product
from typing import NamedTuple

from benchmarks.documents import ROOT, by_signer
from rdv_torch.data import Dataset, Writer, load_dataset
from rdv_torch.data.dataset import Half
from rdv_torch.data.inspection import inspect
from rdv_torch.experiment.config import find_source
from rdv_torch.imaging import Sample
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.verification.copies import CERTAIN, certainties
from rdv_torch.verification.draws import surest
from rdv_torch.verification.resemblance import RESEMBLANCE, SHAPE

ON_PAPER = ("cedar", "bengali", "hindi", "dutch", "ssbi")
PADS = ("pads", "pads_without_pressure")
#: These have no forgeries, and show how genuine signatures drift.
DRIFTING = ("letters", "tablet")
#: The project's own invented writers. Their pens pale with speed alone, so a forger's pressure
#: agrees far better than on paper. They teach the function, and enter no error rate.
INVENTED = "invented"

#: The collections that hold some signatures twice, in files that differ.
_WITH_DUPLICATES = ("bengali", "hindi")
_A_SITTING = 10
#: The seed of the invented writers, which no sample or test has; and how many there are.
_SEED, _INVENTED_WRITERS = 2027, 24


class Group(NamedTuple):
    """References come from ``pool``. The genuine questions are ``later``, or the pool's rest."""

    pool: Sequence[Sample]
    later: Sequence[Sample] = ()
    forged: Sequence[Sample] = ()


@cache
def as_published(name: str, half: Half = "all") -> Dataset:
    is_benchmark = name in ("cedar", "bengali", "hindi")
    return load_dataset(find_source(name if is_benchmark else str(ROOT / name)), half, cleaned=True)


@cache
def dataset(name: str, half: Half = "all") -> Dataset:
    """Without the duplicate scans that are known to be there."""
    data = as_published(name, half)
    if name not in _WITH_DUPLICATES:
        return data
    writers = (each._replace(genuine=_without_copies(each.genuine)) for each in data.writers)
    return replace(data, writers=tuple(writers))


@cache
def groups(name: str, half: Half) -> list[Group]:
    """For ``letters``, the first half is the part that may be learned from."""
    if name in ON_PAPER:
        return [Group(each.genuine, forged=each.forged) for each in dataset(name, half).writers]
    if name in PADS:
        return [group for each in dataset("pads", half).writers for group in _sittings(name, each)]
    if name == INVENTED:
        return [_invented(writer) for writer in range(_INVENTED_WRITERS)]
    if name == "letters":
        return _letters("letters/learn" if half == "first_half" else "letters/test")
    return _paper_and_tablet(half)


def with_a_signature(samples: Sequence[Sample]) -> list[Sample]:
    findings = inspect(samples, cleaned=True)
    return [each for each, finding in zip(samples, findings, strict=True) if not finding.fault]


def _sittings(name: str, writer: Writer) -> list[Group]:
    """References from one sitting and questions from the other, both ways round."""
    first = [each for each in writer.genuine if _number(each) <= _A_SITTING]
    sides = [first, [each for each in writer.genuine if each not in first], writer.forged]
    if name == "pads_without_pressure":
        sides = [with_a_signature(list(map(_without_pressure, side))) for side in sides]
    first, second, forged = sides
    return [Group(first, second, forged), Group(second, first, forged)]


def _number(sample: Sample) -> int:
    assert sample.path is not None
    return int(sample.path.stem)


def _without_pressure(sample: Sample) -> Sample:
    """As a finger or a mouse would have sent it."""
    assert sample.path is not None
    strokes = json.loads(sample.path.read_bytes())
    bare = [[point | {"pressure": 0.5} for point in stroke["points"]] for stroke in strokes]
    return Sample.from_file(bare, sample.name, in_dataset=True)


def _invented(writer: int) -> Group:
    def samples(count: int, forged: bool) -> list[Sample]:
        images = (signature(_SEED, writer, index, forged) for index in range(count))
        return with_a_signature([Sample.from_file(each, INVENTED, True) for each in images])

    return Group(samples(12, forged=False), forged=samples(8, forged=True))


def _letters(folder: str) -> list[Group]:
    """The signers of more than five letters. Some letters were filed twice, and count once."""
    signed = (
        _without_copies([Sample.of(letter.signature) for letter in rows if letter.signature])
        for rows in by_signer(folder).values()
    )
    return [Group(samples) for samples in signed if len(samples) > 5]


def _paper_and_tablet(half: Half) -> list[Group]:
    """Each name that a person wrote is a group of two, from paper and from a tablet."""
    pairs: dict[str, list[Sample]] = {}
    for writer in dataset("paper_and_tablet", half).writers:
        for sample in writer.genuine:
            pairs.setdefault(re.sub("paper|tablet", "", sample.name), []).append(sample)
    return [Group(samples) for samples in pairs.values() if len(samples) == 2]


def _without_copies(samples: Sequence[Sample]) -> tuple[Sample, ...]:
    signatures = list(map(Sample.of, surest(samples)))
    if len(signatures) < 2:
        return tuple(samples)
    resemblances = RESEMBLANCE.table(signatures, signatures)[..., SHAPE].flatten()
    table = certainties(list(product(signatures, signatures)), resemblances).view(len(samples), -1)
    return tuple(compress(samples, ~(table >= CERTAIN).triu(1).any(0)))
