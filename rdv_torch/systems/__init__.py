"""Whole verifiers, made of descriptors, spaces and learners."""

from rdv_torch.systems.base import Graded, Settings, System
from rdv_torch.systems.dichotomizer import Dichotomizer
from rdv_torch.systems.pairs import PairSampler

__all__ = ["Dichotomizer", "Graded", "PairSampler", "Settings", "System"]
