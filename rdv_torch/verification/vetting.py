"""Which of a writer's references to trust: one misfiled among them would let forgeries in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from rdv_torch.imaging import Sample
from rdv_torch.spaces import Matching
from rdv_torch.spaces.base import distance_matrix
from rdv_torch.systems.base import CrossTable
from rdv_torch.systems.turning import facing, strokes_of
from rdv_torch.verification.calibration import Calibration

Array = np.ndarray

#: Two references are of one hand if their shapes are nearly as alike as the set's closest pairs.
#: Likeness is −log of the distance, and this is how much less it may be.
_LOOSER = 0.3
#: Below the first likeness two signatures are most often strangers', and above the second never.
_SAME_HAND = (0.5, 0.72)
#: A question is accepted only if it is this alike to some reference. Scores are set against the
#: references' own, so very loose references would otherwise make a stranger look good.
_AKIN = 0.66
#: A reference is left out if it scores below this log₁₀ ratio against the others.
ODD = -1.0
#: Fewer references than this cannot outvote one.
_FEWEST_TO_OUTVOTE = 2
#: This many references show a hand, and the work grows with the square of their number.
_ENOUGH_FOR_A_HAND = 20

_SHAPE = Matching(cells=(0.09, 0.21, 0.45), position=0.55, power=2)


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


def likenesses(references: Sequence[Sample]) -> Array:
    """``(n, n)``, symmetric: how alike each two references are in shape, whatever the model."""
    likeness = np.full((len(references),) * 2, -np.inf)
    if len(references) > 1:
        later, earlier = torch.tril_indices(len(references), len(references), -1)
        distances = _SHAPE.distances(strokes_of(references), earlier, later).clamp(min=1e-3)
        likeness[later.numpy(), earlier.numpy()] = -distances.log().numpy()
    return np.maximum(likeness, likeness.T)


def are_akin(questioned: Sequence[Sample], references: Sequence[Sample]) -> Array:
    """For each question, whether it is more like some reference than strangers' signatures are."""
    akin = np.zeros(len(questioned), bool)
    for reference in references:
        if not (left := np.flatnonzero(~akin).tolist()):
            break
        akin[left] = _likeness_to(reference, [questioned[k] for k in left]) > _AKIN
    return akin


def _likeness_to(reference: Sample, others: Sequence[Sample]) -> Array:
    distances = distance_matrix(_SHAPE, strokes_of([reference]), strokes_of(others))
    return -distances[0].log().numpy()


def hands(likeness: Array, among: Sequence[int]) -> list[list[int]]:
    """The groups of references that their ``likenesses`` link, the largest first."""
    closest = np.median(likeness[np.ix_(list(among), list(among))].max(1))
    linked = likeness > np.clip(closest - _LOOSER, *_SAME_HAND)
    groups: list[list[int]] = []
    for place in among:
        joined = [group for group in groups if linked[place, group].any()]
        groups = [group for group in groups if group not in joined]
        groups.append(sorted([place, *(other for group in joined for other in group)]))
    groups.sort(key=lambda group: (-len(group), group))
    # Two strangers can be loosely alike by chance, which must not outvote a third signature.
    if [*map(len, groups)] == [2, 1] and likeness[tuple(groups[0])] < _SAME_HAND[1]:
        return [[place] for place in among]
    return groups


def sides_with(questioned: Sample, left_out: Sequence[Sample], kept: Sequence[Sample]) -> bool:
    """Whether ``questioned`` is of one hand with a left-out reference, and with no kept one."""
    if not left_out:
        return False
    upright = [facing(each, [questioned]) for each in left_out]
    everyone = [questioned, *upright, *kept[:_ENOUGH_FOR_A_HAND]]
    (own,) = (group for group in hands(likenesses(everyone), range(len(everyone))) if 0 in group)
    return len(own) > 1 and max(own) <= len(left_out)


def vet(
    table: CrossTable, calibration: Calibration, groups: list[list[int]], two_forms: bool = False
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
    forms = [_without_odd(table, calibration, group) for group in main]
    kept = {place for form in forms for place in form}
    scores = calibration.scale(len(forms[0])).score(table.score(forms[0]).cpu().numpy())
    return Vetted(forms, {k: float(scores[k]) for k in everyone if k not in kept}, agree=True)


def _without_odd(table: CrossTable, calibration: Calibration, group: list[int]) -> list[int]:
    """The oddest goes first, because it made the others look steadier than it. Most always stay."""
    kept = list(group)
    while len(kept) > max(_FEWEST_TO_OUTVOTE, len(group) // 2 + 1):
        raw = [float(table.score([k for k in kept if k != place])[place]) for place in kept]
        oddest = int(np.argmin(raw))
        if calibration.scale(len(kept) - 1).uncapped(raw[oddest]) >= ODD:
            break
        del kept[oddest]
    return kept
