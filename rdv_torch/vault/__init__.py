"""Locking a file with a password and a signature. It needs the extra ``vault``."""

from rdv_torch.vault.errors import StaysLockedError, VaultError
from rdv_torch.vault.locking import Locked, lock, recover, unlock

__all__ = ["Locked", "StaysLockedError", "VaultError", "lock", "recover", "unlock"]
