"""The examiner's report: one page that shows why each verdict fell as it did."""

from rdv_torch.reporting.evidence.page import TITLE, Case, render, render_one

__all__ = ["TITLE", "Case", "render", "render_one"]
