"""How alike two signatures are in shape, whatever the model, and whether they show one name."""

import torch
from torch import Tensor

from rdv_torch.descriptors.strokes import path_length
from rdv_torch.spaces import Matching
from rdv_torch.systems.pairwise import PairMeasure

#: The two columns of ``RESEMBLANCE``. The first is −log of the matching distance.
SHAPE, NAME = 0, 1

#: Simple or regular signatures resemble anything, even upside down. So this share of the question's
#: resemblance upside down is put down to chance.
_CHANCE = 0.6
#: A forger draws about as much path as the writer. This is the price of each unit of log ratio.
_LENGTH_PRICE = 0.3

_MATCHING = Matching(cells=(0.09, 0.21, 0.45), position=0.55, power=2)


def shape_resemblance(strokes: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
    return turned_resemblance(strokes, reference, questioned, torch.zeros_like(reference))


def turned_resemblance(
    strokes: Tensor, reference: Tensor, questioned: Tensor, degrees: Tensor
) -> Tensor:
    distances = _MATCHING.turned_distances(strokes, reference, questioned, degrees)
    return -distances.clamp(min=1e-3).log()


def _resemblance(strokes: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
    degrees = torch.tensor([0, 180]).repeat_interleave(len(reference))
    both_ways = turned_resemblance(strokes, reference.repeat(2), questioned.repeat(2), degrees)
    upright, upside_down = both_ways.chunk(2)
    lengths = path_length(strokes).clamp(min=1e-3).log()
    length_ratio = (lengths[reference] - lengths[questioned]).abs()
    return torch.stack([upright, upright - _CHANCE * upside_down - _LENGTH_PRICE * length_ratio], 1)


RESEMBLANCE = PairMeasure("resemblance", ("verification/resemblance.py",), _resemblance)
