"""Whether a question is the writer's signature as a poor view would show it."""

import torch
from torch import Tensor

from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.descriptors.strokes import moments, restricted, stretched, weighted
from rdv_torch.systems.pairwise import PairMeasure
from rdv_torch.verification.resemblance import shape_resemblance

#: The shares of the path that are tried as a part, from each of the four sides.
_SHARES = (0.35, 0.45, 0.55, 0.65, 0.75, 0.85)
#: A cut or a slant changes the proportions. A slant of 34°, or the loss of a sixth of the length,
#: changes them by this factor. Matching bears less than that, and hands vary as much.
_LEAST_STRETCH = 1.2
#: A view is matched in full only if it raises the cosine of the two outlines by this much.
_LEAST_GAIN = 0.03


def _measure(descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
    """``(pairs, 3)``: the resemblance in each of three views, or −∞ where that is no closer.

    The views are a part of the reference, all of it from a slant, and a part of the question.
    """
    strokes = descriptors[..., :5]
    known, asked = strokes[reference], strokes[questioned]
    stretches = _stretches(moments(known), moments(asked))
    parts = _likeliest_part(strokes, reference, asked), _likeliest_part(strokes, questioned, known)
    views, others = (
        torch.stack([parts[0], stretched(known, stretches), parts[1]], 1),
        torch.stack([asked, asked, known], 1),
    )
    as_they_are = (outline(known) * outline(asked)).sum(-1, keepdim=True)
    is_hopeful = (outline(views) * outline(others)).sum(-1) > as_they_are + _LEAST_GAIN
    # A neighbour's writing in the question can leave its proportions as they were.
    least, most = torch.linalg.eigvalsh(stretches).unbind(-1)
    is_hopeful[:, :2] &= (most > _LEAST_STRETCH * least)[:, None]
    found = torch.full(is_hopeful.shape, -torch.inf)
    if count := int(is_hopeful.sum()):
        both, first = torch.cat([views[is_hopeful], others[is_hopeful]]), torch.arange(count)
        found[is_hopeful] = shape_resemblance(both, first, first + count)
    return found


def _likeliest_part(strokes: Tensor, wholes: Tensor, others: Tensor) -> Tensor:
    """Of the signature at each index in ``wholes``, the part most like one of ``others``."""
    distinct, again = wholes.unique(return_inverse=True)
    xy = strokes[distinct, :, :2]
    sides = torch.cat([xy, -xy], -1).mT
    limits = sides.quantile(torch.tensor(_SHARES), -1).permute(1, 2, 0)
    kept = (sides[:, :, None] <= limits[..., None]).flatten(1, 2)
    fits = outline(weighted(strokes[distinct, None], kept))[again] @ outline(others)[..., None]
    return restricted(strokes[wholes], kept[again, fits[..., 0].argmax(1)])


def _stretches(known: Tensor, asked: Tensor) -> Tensor:
    """The symmetric maps that give paths of the ``known`` moments the ``asked`` ones."""
    root = _power(known, 0.5)
    return root.inverse() @ _power(root @ asked @ root, 0.5) @ root.inverse()


def _power(matrices: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrices)
    return vectors * values.clamp(min=1e-12).pow(exponent)[..., None, :] @ vectors.mT


_CODE = ("verification/poor_views.py", "verification/resemblance.py")
POOR_VIEWS = PairMeasure("poor views", _CODE, _measure)
