"""What is stored: writers and their references."""

from rdv_torch.gallery.backups import back_up, restore
from rdv_torch.gallery.registry import Candidate, Registry
from rdv_torch.gallery.store import Gallery

__all__ = ["Candidate", "Gallery", "Registry", "back_up", "restore"]
