"""The examiner's report: one page that shows why each verdict fell as it did."""

from rdv_torch.reporting.evidence.page import TITLE, Case, Report, render_one

__all__ = ["TITLE", "Case", "Report", "render_one"]
