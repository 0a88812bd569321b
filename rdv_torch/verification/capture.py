"""Whether a signature was captured as those of a calibration were.

A model that reads the ink learns one scanner and its pens along with the handwriting. Its error
rates say nothing about other ink.
"""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rdv_torch.finder.signature import Signature
from rdv_torch.ink.threshold import ink_threshold

Array = np.ndarray
#: One collection's ``mean`` and ``precision`` of the ``traits``, and their distance's ``limit``.
Capture = Mapping[str, Any]

#: The descriptors from which the pen, the tone and the resolution drop out.
_BLIND_TO_INK = ("strokes", "pressure")
#: Every trait is a logarithm, and is taken to vary by at least this much.
_LEAST_SPREAD = 0.08
#: This share of a collection's own signatures is familiar, and so is anything nearer than the
#: second figure, within which 99.9% of a normal distribution in five dimensions lies.
_FAMILIAR, _LEAST_LIMIT = 0.99, 4.5

_TRAITS: WeakKeyDictionary[Signature, Array] = WeakKeyDictionary()


def reads_the_ink(settings: Any) -> bool:
    """Whether a system with these settings has any descriptor that sees more than the path."""
    if not isinstance(settings, Mapping):
        return False
    if "descriptor" in settings and settings["descriptor"]["kind"] not in _BLIND_TO_INK:
        return True
    return any(map(reads_the_ink, settings.values()))


def capture_of(signatures: Sequence[Signature]) -> Capture:
    measured = np.array([traits(signature) for signature in signatures])
    spread = np.cov(measured.T, bias=True) + _LEAST_SPREAD**2 * np.eye(measured.shape[1])
    capture = {"mean": measured.mean(0).tolist(), "precision": np.linalg.inv(spread).tolist()}
    limit = np.quantile([_distance(capture, each) for each in measured], _FAMILIAR)
    return capture | {"limit": max(_LEAST_LIMIT, float(limit))}


def is_familiar(signature: Signature, captures: Sequence[Capture]) -> bool:
    return any(_distance(each, traits(signature)) <= each["limit"] for each in captures)


def traits(signature: Signature) -> Array:
    """The ink's tone and its spread, the softness of its edges, its size, and the paper's tone."""
    if signature not in _TRAITS:
        darkness = signature.darkness()
        ink, quality = darkness[darkness > ink_threshold(darkness)], signature.quality
        paper = 1 + np.median(signature.grey()[::3, ::3])
        _TRAITS[signature] = np.log(
            [ink.mean(), 5 + ink.std(), quality.softness, quality.span, paper]
        )
    return _TRAITS[signature]


def _distance(capture: Capture, measured: Array) -> float:
    offset = measured - capture["mean"]
    return float(np.sqrt(offset @ capture["precision"] @ offset))
