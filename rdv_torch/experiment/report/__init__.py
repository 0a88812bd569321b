"""Run folders to one self-contained page and one CSV."""

from rdv_torch.experiment.report.page import write_report

__all__ = ["write_report"]
