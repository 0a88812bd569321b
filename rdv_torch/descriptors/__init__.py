"""From ink to descriptors."""

from rdv_torch.descriptors.covariance import Described, describe, describe_samples
from rdv_torch.descriptors.settings import CovarianceSettings

__all__ = ["CovarianceSettings", "Described", "describe", "describe_samples"]
