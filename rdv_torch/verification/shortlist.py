"""A quick look at several writers, which tells those that are worth comparing in full."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor

from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.systems.pairwise import described
from rdv_torch.systems.turning import POSES, posed_outlines
from rdv_torch.verification.resemblance import turned_resemblance


def quick_resemblances(
    signatures: Sequence[Signature], writers: Sequence[Sequence[Signature]]
) -> Tensor:
    """``(writers,)``: how alike in shape the closest of ``signatures`` is to each one's references.

    Each signature meets one reference as it stands, and one in the pose that fits its outline best.
    """
    descriptors = described([Sample.of(each) for each in chain(signatures, *writers)])
    asked, known = descriptors[: len(signatures)], descriptors[len(signatures) :]
    outlines = outline(known[..., :5])
    fits = torch.stack([outlines @ posed_outlines(each).T for each in asked])
    pairs, start = [], len(signatures)
    for own in fits.split(list(map(len, writers)), 1):
        for question, table in enumerate(own):
            reference, pose = divmod(int(table.argmax()), len(POSES))
            pairs.append((start + reference, question, int(POSES[pose])))
            pairs.append((start + int(table[:, 0].argmax()), question, 0))
        start += own.shape[1]
    found = turned_resemblance(descriptors, *torch.tensor(pairs).T)
    return found.view(len(writers), -1).amax(1)
