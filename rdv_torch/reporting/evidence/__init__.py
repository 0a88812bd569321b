"""The report: one page that shows a clerk, and then an examiner, why each verdict fell so."""

from rdv_torch.reporting.evidence.page import TITLE, Case, Report, render_one
from rdv_torch.reporting.evidence.pictures import overlay_png

__all__ = ["TITLE", "Case", "Report", "overlay_png", "render_one"]
