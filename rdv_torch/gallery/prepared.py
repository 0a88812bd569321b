"""An enrolment in a gallery's cache, so that a verdict need not vet the references again.

An enrolment is a tree of tuples and mappings over its references and a few numbers. It is written
as JSON in which each reference is its place in the list. That lies beside the first reference's
descriptors, where a gallery keeps it under a checksum.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from rdv_torch.imaging import Sample
from rdv_torch.verification.enrolment import Enrolment, Form
from rdv_torch.verification.model import Model
from rdv_torch.verification.scans import Exhibit

_RECIPE = "enrolment"


def remember(enrolment: Enrolment, stored: Sequence[Exhibit], model: Model, digest: str) -> bool:
    """``enrolment`` is that of the references ``stored``, whose ``Gallery.digest`` is given.

    Returns:
        False if the model's templates hold more than references and single numbers.
    """
    try:
        tree = _written(vars(enrolment), stored)
    except _UnstorableError:
        return False
    text = bytearray(json.dumps([model.version, digest, tree]), "ascii")
    stored[0].sample.memo[_RECIPE] = {"json": torch.frombuffer(text, dtype=torch.uint8)}
    return True


def recall(stored: Sequence[Exhibit], model: Model, digest: str) -> Enrolment | None:
    """None unless it was remembered for this very model and these very references."""
    if not stored or not (record := stored[0].sample.memo.get(_RECIPE)):
        return None
    *made_for, tree = json.loads(record["json"].numpy().tobytes())
    if made_for != [model.version, digest]:
        return None
    # The file names types, but can choose only among those of the model's own templates.
    types = [Form, tuple, list, *_types_in(model.system.enroll([stored[0].sample]))]
    return Enrolment(**_read(tree, stored, {each.__name__: each for each in types}))


class _UnstorableError(Exception):
    """A template holds something that cannot be written here."""


def _written(value: Any, stored: Sequence[Exhibit]) -> Any:
    """A number or a name as it is, and all else as a list of its kind and its parts."""
    match value:
        case None | int() | float() | str():
            return value
        case Exhibit() if value in stored:
            return ["exhibit", stored.index(value)]
        case Sample():
            return ["sample", *_place_and_turn(value, stored)]
        case Tensor() if value.numel() == 1:
            return value.item()  # a plain number suits any device
        case Mapping():
            return ["mapping", *(_written(pair, stored) for pair in value.items())]
        case tuple() | list():
            return [type(value).__name__, *(_written(part, stored) for part in value)]
    raise _UnstorableError


def _place_and_turn(sample: Sample, stored: Sequence[Exhibit]) -> tuple[int, int]:
    for turn in range(360):
        for place, exhibit in enumerate(stored):
            if exhibit.sample.turned(turn) == sample:
                return place, turn
    raise _UnstorableError


def _read(tree: Any, stored: Sequence[Exhibit], types: Mapping[str, type]) -> Any:
    samples: dict[tuple[int, int], Sample] = {}  # so that a turned one is described only once

    def read(node: Any) -> Any:
        match node:
            case ["exhibit", place]:
                return stored[place]
            case ["sample", place, turn]:
                return samples.setdefault((place, turn), stored[place].sample.turned(turn))
            case ["mapping", *pairs]:
                return dict(map(read, pairs))
            case ["tuple" | "list" as kind, *parts]:
                return types[kind](map(read, parts))
            case [kind, *parts]:
                return types[kind](*map(read, parts))
        return node

    return read(tree)


def _types_in(template: Any) -> Iterator[type]:
    if isinstance(template, Mapping):
        template = tuple(template.values())
    if isinstance(template, tuple):
        yield type(template)
        for part in template:
            yield from _types_in(part)
