"""From a writer's references to the features of their vault, and the length of its key.

Only locking comes this way. A vault records what was chosen, so all of this may change.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rdv_torch.errors import InputError
from rdv_torch.spaces import Absolute
from rdv_torch.spaces.base import distance_matrix
from rdv_torch.spaces.selection import centres
from rdv_torch.spaces.spaces import genuine_rows
from rdv_torch.vault.errors import VaultError
from rdv_torch.vault.features import DIRECTIONS, GRIDS
from rdv_torch.vault.fuzzy import GENUINE, POINTS

Array = np.ndarray

#: The percentage of genuine signatures that may fail, unless the caller says otherwise.
DEFAULT_FRR = 5.0
#: References are refused if even the shortest key would fail more often than this percentage.
MOST_FRR = 25.0
#: Fewer references than this cannot show which features are steady.
FEWEST_REFERENCES = 5
#: The errors that a vault forgives. Another pen or scanner alone can cause the first figure, and
#: beyond the second strangers begin to get in.
FEWEST_ERRORS, MOST_ERRORS = 12, 48

#: This share of the references are prototypes, up to a number beyond which choosing is slow.
_PROTOTYPE_SHARE, _MOST_PROTOTYPES = 0.8, 20
#: A feature is marked down by this share of its mean along its row. What runs all along a
#: signature, such as the top line of Hindi, is the script's and not the writer's.
_COMMON = 0.6
#: No feature is believed to vary by less than this share of what the average one does.
_LEAST_VARIATION = 0.2
#: For a fresh signature, √(errors + 1) is close to logistic, with this scale. Its centre is a line
#: in the mean of the same root over the held-out references.
_SCALE, _INTERCEPT, _SLOPE = 0.68, 0.15, 0.82


class Choice(NamedTuple):
    """``POINTS`` features in rising order, and which of them are above zero for the writer."""

    features: Array
    present: Array

    def errors(self, measured: Array) -> Array:
        """On how many of the features each of ``(..., FEATURES)`` has the wrong sign."""
        return ((measured[..., self.features] > 0) != self.present).sum(-1)


class Plan(NamedTuple):
    """A vault's features, the wrong signs that it forgives, and the expected ``frr`` in percent."""

    choice: Choice
    errors: int
    frr: float

    @property
    def key_length(self) -> int:
        """In bytes. Each error that is forgiven costs one."""
        return GENUINE - self.errors


def plan(references: Array, frr: float = DEFAULT_FRR) -> Plan:
    """The longest key that at most ``frr`` percent of the writer's signatures should fail to open.

    Args:
        references: The features of each, ``(references, FEATURES)``.
        frr: It is missed if that would take more than ``MOST_ERRORS``.

    Raises:
        VaultError: The references are too few or too unsteady.
    """
    if not 0 < frr <= MOST_FRR:
        raise InputError(f"frr must be a percentage above 0 and at most {MOST_FRR:g}, not {frr}")
    if len(references) < FEWEST_REFERENCES:
        raise VaultError(
            f"a vault needs at least {FEWEST_REFERENCES} different signatures, and only "
            f"{len(references)} can be used; ten are better"
        )
    choice, held_out = _choose(references)
    candidates = range(FEWEST_ERRORS, MOST_ERRORS + 1)
    errors = next((k for k in candidates if _expected_frr(held_out, k) <= frr), MOST_ERRORS)
    expected = _expected_frr(held_out, errors)
    if expected > MOST_FRR:
        raise VaultError(
            f"the references are too unsteady: about {expected:.0f}% of genuine signatures would "
            "fail to open the vault; give more of them, all signed in the same way"
        )
    return Plan(choice, errors, expected)


def _choose(references: Array) -> tuple[Choice, Array]:
    """The features, and each reference's errors under a choice that was made without it."""
    descriptors = torch.from_numpy(references)[:, None]
    count = min(math.ceil(_PROTOTYPE_SHARE * len(references)), _MOST_PROTOTYPES)
    # k-centres keeps the references that span the writer's range, and drops their near twins.
    prototypes = centres(distance_matrix(Absolute(), descriptors, descriptors), count)
    choice = _features_of(descriptors[prototypes])
    held_out = choice.errors(references)
    for place in prototypes:
        others = [other for other in prototypes if other != place]
        held_out[place] = _features_of(descriptors[others]).errors(references[place])
    return choice, held_out


def _features_of(prototypes: Tensor) -> Choice:
    """Those farthest from a change of sign, in units of their mean difference in FD-space."""
    differences = genuine_rows("fd", Absolute(), prototypes, list(range(len(prototypes))))
    variation, mean = differences.mean(0).numpy(), prototypes.mean(0)[0].numpy()
    side = np.sign(mean)
    distinctive = np.minimum(abs(mean), side * (mean - _COMMON * _along_rows(mean))).clip(min=0)
    merit = side * distinctive / (variation + _LEAST_VARIATION * variation.mean())
    order = merit.argsort(kind="stable")
    absent, present = order[: POINTS - GENUINE], order[-GENUINE:]
    # In any other order, a feature's place in the vault would tell its sign.
    features = np.sort(np.concatenate([absent, present]))
    return Choice(features, np.isin(features, present))


def _along_rows(values: Array) -> Array:
    """For each feature, the mean over all columns of its grid, in its row and direction."""
    ends = np.cumsum([columns * rows * DIRECTIONS for columns, rows in GRIDS])
    parts = zip(np.split(values, ends[:-1]), GRIDS, strict=True)
    return np.concatenate(
        [np.tile(part.reshape(columns, -1).mean(0), columns) for part, (columns, _) in parts]
    )


def _expected_frr(held_out: Array, errors: int) -> float:
    """The percentage of fresh signatures that would have more than ``errors``."""
    centre = _INTERCEPT + _SLOPE * float(np.sqrt(held_out + 1).mean())
    # The border lies halfway between the last count that opens and the first that fails.
    border = math.sqrt(errors + 0.5 + 1)
    return 100 / (1 + math.exp((border - centre) / _SCALE))
