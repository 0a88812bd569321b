"""Run folders to one self-contained page and one CSV."""

from rdv_torch.experiment.report.page import Report, write_report

__all__ = ["Report", "write_report"]
