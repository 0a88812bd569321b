"""What is stored: writers and their references, mandates, cases, tokens and the record."""

from rdv_torch.gallery.backups import back_up, copy, restore
from rdv_torch.gallery.registry import Candidate, Registry
from rdv_torch.gallery.store import Gallery

__all__ = ["Candidate", "Gallery", "Registry", "back_up", "copy", "restore"]
