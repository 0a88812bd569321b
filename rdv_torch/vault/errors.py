"""The two ways in which a vault says no."""

from rdv_torch.errors import InputError


class VaultError(InputError):
    """A vault is damaged, foreign or too new, or none can be made from what was given."""


class StaysLockedError(InputError):
    """The vault is sound, but the password, the signature or the recovery code is not its own."""
