"""Which of a writer's references to trust: one misfiled among them would let forgeries in."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.systems.base import CrossTable
from rdv_torch.verification.calibration import Calibration
from rdv_torch.verification.resemblance import RESEMBLANCE

Array = np.ndarray

#: Two references are of one hand if their shapes are nearly as alike as the set's closest pairs.
#: This is how much less their resemblance may be.
_LOOSER = 0.3
#: Below the first resemblance two signatures are most often strangers', and above the second never.
_SAME_HAND = (0.5, 0.72)
#: A reference is left out if it scores below this log₁₀ ratio against the others.
ODD = -1.0
#: Fewer references than this cannot outvote one.
_FEWEST_TO_OUTVOTE = 2
#: A specimen card has at least this many signatures, of which each two have this name match.
_ON_A_CARD, _ONE_NAME = 3, 0.23


class Vetted(NamedTuple):
    """All figures are places in the list of references.

    Attributes:
        forms: The references to use, for each form of the signature.
        left_out: The others, with their scores against the first form.
        agree: False if the references are of two hands, or have nothing in common. All are then
            in one form, and no decision should rest on it.
    """

    forms: list[list[int]]
    left_out: dict[int, float]
    agree: bool

    def as_record(self) -> dict[str, Tensor]:
        return {
            "used": torch.tensor(list(chain(*self.forms))),
            "sizes": torch.tensor(list(map(len, self.forms))),
            "left_out": torch.tensor(list(self.left_out), dtype=torch.int64),
            "scores": torch.tensor(list(self.left_out.values()), dtype=torch.float64),
            "agree": torch.tensor(self.agree),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Tensor]) -> "Vetted":
        forms = [form.tolist() for form in record["used"].split(record["sizes"].tolist())]
        left_out = zip(record["left_out"].tolist(), record["scores"].tolist(), strict=True)
        return cls(forms, dict(left_out), bool(record["agree"]))


def resemblances(references: Sequence[Sample]) -> Array:
    """``(2, n, n)``, symmetric: each two references' resemblance in shape, and their name match."""
    tables = np.full((2, len(references), len(references)), -np.inf)
    if len(references) > 1:
        rows, columns = np.triu_indices(len(references), 1)
        tables[:, rows, columns] = RESEMBLANCE.of(list(combinations(references, 2))).numpy().T
    return np.maximum(tables, tables.swapaxes(1, 2))


def specimen_cards(signatures: Sequence[Signature], name_matches: Array) -> list[list[int]]:
    """The places of the signatures on each page that bears one name several times, and no other.

    They were signed together, so an odd one among them is the writer's too.
    """
    pages = defaultdict(list)
    for place, signature in enumerate(signatures):
        pages[signature.sha256, signature.page].append(place)
    return [
        page
        for page in pages.values()
        if len(page) >= _ON_A_CARD
        and all(name_matches[pair] > _ONE_NAME for pair in combinations(page, 2))
    ]


def hands(resemblance: Array, among: Sequence[int], cards: Sequence[list[int]]) -> list[list[int]]:
    """The groups of references that their resemblance or a card links, the largest first."""
    closest = np.median(resemblance[np.ix_(list(among), list(among))].max(1))
    linked = resemblance > np.clip(closest - _LOOSER, *_SAME_HAND)
    for card in cards:
        linked[np.ix_(card, card)] = True
    groups: list[list[int]] = []
    for place in among:
        joined = [group for group in groups if linked[place, group].any()]
        groups = [group for group in groups if group not in joined]
        groups.append(sorted([place, *(other for group in joined for other in group)]))
    groups.sort(key=lambda group: (-len(group), group))
    # Two strangers can be loosely alike by chance, which must not outvote a third signature.
    if [*map(len, groups)] == [2, 1] and resemblance[tuple(groups[0])] < _SAME_HAND[1]:
        return [[place] for place in among]
    return groups


def vet(
    table: CrossTable,
    calibration: Calibration,
    groups: list[list[int]],
    two_forms: bool,
    on_cards: Container[int],
) -> Vetted:
    """Keep the main hand, or two if the writer has two forms, and drop the odd ones in each."""
    everyone = sorted(place for group in groups for place in group)
    # One stray signature is likelier to be misfiled than to be a second form.
    has_second = two_forms and len(groups) > 1 and len(groups[1]) > 1
    main = groups[: 1 + has_second]
    rest = groups[len(main) :]
    is_majority = 2 * sum(map(len, main)) > len(everyone)
    if not is_majority or any(len(group) > 1 for group in rest):
        return Vetted([everyone], {}, agree=False)
    forms = [_without_odd(table, calibration, group, on_cards) for group in main]
    kept = {place for form in forms for place in form}
    scores = calibration.scale(len(forms[0])).score(table.score(forms[0]).cpu().numpy())
    return Vetted(forms, {k: float(scores[k]) for k in everyone if k not in kept}, agree=True)


def _without_odd(
    table: CrossTable, calibration: Calibration, group: list[int], on_cards: Container[int]
) -> list[int]:
    """The oddest goes first, because it made the others look steadier than it. Most always stay."""
    kept = list(group)
    while len(kept) > max(_FEWEST_TO_OUTVOTE, len(group) // 2 + 1):
        raw = {
            place: float(table.score([k for k in kept if k != place])[place])
            for place in kept
            if place not in on_cards
        }
        if not raw or calibration.scale(len(kept) - 1).uncapped(min(raw.values())) >= ODD:
            break
        kept.remove(min(raw, key=raw.__getitem__))
    return kept
