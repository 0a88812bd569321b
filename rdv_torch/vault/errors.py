"""The two ways in which a vault says no."""

from rdv_torch.errors import InputError


class VaultError(InputError):
    """A vault is damaged, foreign or too new, or none can be made from what was given.

    Examples:
        >>> from rdv_torch.vault import unlock
        >>> try:
        ...     unlock(b"no vault", "genuine.png", "a long password")
        ... except VaultError:
        ...     print("It is damaged.")
        It is damaged.
    """


class StaysLockedError(InputError):
    """The vault is sound, but the password, the signature or the recovery code is not its own.

    Examples:
        >>> from rdv_torch.vault import unlock
        >>> try:
        ...     unlock(locked.vault, "genuine.png", "another password")
        ... except StaysLockedError:
        ...     print("It stays locked.")
        It stays locked.
    """
