"""What is stored: writers and their references."""

from rdv_torch.gallery.registry import Candidate, Registry
from rdv_torch.gallery.store import Gallery

__all__ = ["Candidate", "Gallery", "Registry"]
