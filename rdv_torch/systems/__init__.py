"""Whole verifiers, made of descriptors, spaces and learners."""

from rdv_torch.systems.base import Graded, Settings, Size, System
from rdv_torch.systems.composition import compose
from rdv_torch.systems.dichotomizer import Dichotomizer
from rdv_torch.systems.ensemble import Ensemble
from rdv_torch.systems.fitted import Fitted
from rdv_torch.systems.hedged import Hedged
from rdv_torch.systems.led import Led
from rdv_torch.systems.metric import Metric
from rdv_torch.systems.pairs import PairSampler
from rdv_torch.systems.per_writer import PerWriter
from rdv_torch.systems.representation import Representation

__all__ = [
    "Dichotomizer",
    "Ensemble",
    "Fitted",
    "Graded",
    "Hedged",
    "Led",
    "Metric",
    "PairSampler",
    "PerWriter",
    "Representation",
    "Settings",
    "Size",
    "System",
    "compose",
]
