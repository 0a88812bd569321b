"""Verifying people's own scans: the verifier, its model file, the gallery and the evidence."""

from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.gallery import Gallery
from rdv_torch.verification.model import Model
from rdv_torch.verification.registry import Candidate, Registry
from rdv_torch.verification.scans import Scan
from rdv_torch.verification.verdicts import Verdict
from rdv_torch.verification.verifier import Verifier

__all__ = ["Candidate", "Enrolment", "Gallery", "Model", "Registry", "Scan", "Verdict", "Verifier"]
