"""From a document and a writer's references to a verdict."""

from rdv_torch.finder.scan import Scan
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.model import Model
from rdv_torch.verification.verdict import JointVerdict, Verdict
from rdv_torch.verification.verifier import Verifier

__all__ = ["Enrolment", "JointVerdict", "Model", "Scan", "Verdict", "Verifier"]
