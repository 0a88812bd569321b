"""Many documents at once: a manifest in, and a spreadsheet out."""

from rdv_torch.batch.enrolling import enroll_all
from rdv_torch.batch.judging import judge_all
from rdv_torch.batch.manifest import Manifest

__all__ = ["Manifest", "enroll_all", "judge_all"]
