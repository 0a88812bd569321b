"""Whether a question is the writer's signature as a poor view would show it."""

import torch
from torch import Tensor

from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.descriptors.strokes import moments, restricted, stretched
from rdv_torch.systems.pairwise import PairMeasure
from rdv_torch.verification.resemblance import shape_resemblance

#: The columns of ``POOR_VIEWS``. They are the resemblance of the question to a part of the
#: reference, to all of it from a slant, and of a part of the question to the reference. Each is −∞
#: where that view makes the two no more alike in outline.
PART, SLANT, WITH_MORE = 0, 1, 2

#: The shares of the path that are tried as a part, from each of the four sides.
_SHARES = (0.35, 0.45, 0.55, 0.65, 0.75, 0.85)
#: A camera that looks askew by 28° shortens one direction this much. Hands vary as much.
_LEAST_STRETCH = 1.13
#: A view is matched in full only if it raises the cosine of the two outlines by this much.
_LEAST_GAIN = 0.03


def _measure(strokes: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
    known, asked = strokes[reference], strokes[questioned]
    slanting, stretch = _with_the_moments_of(asked, known)
    parts = _likeliest_part(strokes, reference, asked), _likeliest_part(strokes, questioned, known)
    views, others = (
        torch.stack([parts[0], slanting, parts[1]], 1),
        torch.stack([asked, asked, known], 1),
    )
    as_they_are = (outline(known) * outline(asked)).sum(-1, keepdim=True)
    is_hopeful = (outline(views) * outline(others)).sum(-1) > as_they_are + _LEAST_GAIN
    is_hopeful[:, SLANT] &= stretch > _LEAST_STRETCH
    found = torch.full(is_hopeful.shape, -torch.inf)
    if count := int(is_hopeful.sum()):
        both, first = torch.cat([views[is_hopeful], others[is_hopeful]]), torch.arange(count)
        found[is_hopeful] = shape_resemblance(both, first, first + count)
    return found


def _likeliest_part(strokes: Tensor, wholes: Tensor, others: Tensor) -> Tensor:
    """Of the signature at each index of ``wholes``, the part whose outline is most like another's."""
    distinct, again = wholes.unique(return_inverse=True)
    xy = strokes[distinct, :, :2]
    sides = torch.cat([xy, -xy], -1).mT
    limits = sides.quantile(torch.tensor(_SHARES), -1).permute(1, 2, 0)
    kept = (sides[:, :, None] <= limits[..., None]).flatten(1, 2)
    fits = outline(restricted(strokes[distinct, None], kept))[again] @ outline(others)[..., None]
    return restricted(strokes[wholes], kept[again, fits[..., 0].argmax(1)])


def _with_the_moments_of(asked: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """Each reference, stretched to its question's proportions and lean, and by what factor."""
    root = _power(moments(known), 0.5)
    inverse_root = root.inverse()
    stretch = inverse_root @ _power(root @ moments(asked) @ root, 0.5) @ inverse_root
    least, most = torch.linalg.eigvalsh(stretch).unbind(-1)
    return stretched(known, stretch), most / least


def _power(matrices: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrices)
    return vectors * values.clamp(min=1e-12).pow(exponent)[..., None, :] @ vectors.mT


_CODE = ("verification/poor_views.py", "verification/resemblance.py")
POOR_VIEWS = PairMeasure("poor views", _CODE, _measure)
