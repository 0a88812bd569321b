"""The four spaces of Eskander, Sabourin and Granger (2013), in which a classifier can learn."""

from typing import Literal

import torch
from torch import Tensor

from rdv_torch.spaces.base import Dissimilarity, Featurewise, all_pairs, distance_matrix

#: A sample is its ``feature`` vector; its distance to one prototype (``matrix``); its differences
#: from one prototype, feature by feature (``fd``); or its distances to all prototypes (``d``).
Space = Literal["feature", "matrix", "fd", "d"]
PAIR_SPACES = ("matrix", "fd")


def pair_vectors(space: Space, dissimilarity: Dissimilarity, *pairs: Tensor) -> Tensor:
    """``(pairs, segments, features)`` in a space in which a sample is a pair."""
    if space == "matrix":
        return dissimilarity.distances(*pairs)[:, None, None]
    assert isinstance(dissimilarity, Featurewise)
    return dissimilarity.vectors(*pairs)


def rows(
    space: Space, dissimilarity: Dissimilarity, prototypes: Tensor, questioned: Tensor
) -> Tensor:
    """``(views, questioned, features)``: a view for each prototype in a pair space, else one."""
    if space in PAIR_SPACES:
        vectors = pair_vectors(space, dissimilarity, *all_pairs(prototypes, questioned))
        return vectors.reshape(len(prototypes), len(questioned), -1)
    if space == "d":
        return distance_matrix(dissimilarity, prototypes, questioned).T[None]
    assert isinstance(dissimilarity, Featurewise)
    return dissimilarity.features(questioned).flatten(1)[None]


def genuine_rows(
    space: Space, dissimilarity: Dissimilarity, references: Tensor, chosen: list[int]
) -> Tensor:
    """``(samples, features)`` of a writer's references, of which the ``chosen`` are prototypes.

    No question will be a prototype, so a prototype's zero distance to itself must not be learned.
    """
    found = rows(space, dissimilarity, references[chosen], references)
    others = ~torch.eye(len(references), dtype=torch.bool, device=found.device)[chosen]
    if space in PAIR_SPACES:
        return found[others]
    if space == "d":
        return without_self(found[0].T, others).T
    return found[0]


def without_self(distances: Tensor, others: Tensor) -> Tensor:
    """``(prototypes, references)``, with each prototype's own entry set to the mean of the rest."""
    typical = (distances * others).sum(1, keepdim=True) / others.sum(1, keepdim=True).clamp(min=1)
    return distances.where(others, typical)
