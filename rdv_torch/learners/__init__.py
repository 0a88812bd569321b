"""Classifiers. They know vectors and labels, not signatures. Labels are +1 and −1."""

from rdv_torch.compute import auc
from rdv_torch.learners.base import Labelled, Learner, Step, Weights
from rdv_torch.learners.gaussian import Gaussian, Nearness, OneClass
from rdv_torch.learners.logistic import Logistic
from rdv_torch.learners.network import Network
from rdv_torch.learners.stumps import BoostedStumps
from rdv_torch.learners.svm import KernelSVM
from rdv_torch.learners.svm_search import SvmSearch

__all__ = [
    "BoostedStumps",
    "Gaussian",
    "KernelSVM",
    "Labelled",
    "Learner",
    "Logistic",
    "Nearness",
    "Network",
    "OneClass",
    "Step",
    "SvmSearch",
    "Weights",
    "auc",
]
