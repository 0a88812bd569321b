"""Offline signature verification with Riemannian dissimilarity vectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rdv_torch.errors import (
    DatasetError,
    GalleryError,
    ImageError,
    InputError,
    NoSignatureError,
    NotPositiveDefiniteError,
    PasswordError,
)

if TYPE_CHECKING:
    from rdv_torch import nn as nn
    from rdv_torch.descriptors import describe
    from rdv_torch.gallery import Gallery, Registry
    from rdv_torch.geometry import distance, mean, rdv
    from rdv_torch.learners import KernelSVM
    from rdv_torch.verification import Enrolment, JointVerdict, Scan, Verdict, Verifier

__version__ = "0.2.0"
__all__ = [
    "DatasetError",
    "Enrolment",
    "Gallery",
    "GalleryError",
    "ImageError",
    "InputError",
    "JointVerdict",
    "KernelSVM",
    "NoSignatureError",
    "NotPositiveDefiniteError",
    "PasswordError",
    "Registry",
    "Scan",
    "Verdict",
    "Verifier",
    "describe",
    "distance",
    "mean",
    "rdv",
]

# Loaded on first use, because importing torch takes seconds.
_HOMES = dict.fromkeys(__all__, "verification") | {
    "Gallery": "gallery",
    "KernelSVM": "learners",
    "Registry": "gallery",
    "describe": "descriptors",
    "distance": "geometry",
    "mean": "geometry",
    "rdv": "geometry",
}


def __getattr__(name: str) -> Any:
    if name == "nn":
        return import_module(f"{__name__}.nn")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
