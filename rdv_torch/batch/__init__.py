"""Many documents at once: a manifest in, a spreadsheet out, and the processes that do the work."""

from rdv_torch.batch.enrolling import enroll_all
from rdv_torch.batch.judging import judge_all
from rdv_torch.batch.manifest import Manifest
from rdv_torch.batch.pool import Desk, Pool, Setup, WorkerError

__all__ = ["Desk", "Manifest", "Pool", "Setup", "WorkerError", "enroll_all", "judge_all"]
