"""A vault's bytes, and the keys that seal its parts. See ``docs/reference/formats.md``.

Every key is derived from the password, so nothing in a vault can be read or compared without it.
"""

import secrets
import struct
import unicodedata
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from rdv_torch.vault.errors import StaysLockedError, VaultError
from rdv_torch.vault.fuzzy import POINTS

FORMAT_VERSION = 1
#: A file is encrypted in one piece, in memory.
MAX_BYTES = 2**30

_MAGIC = b"rdvVAULT"
#: Argon2id's memory in KiB, and its passes. They belong to the format's version, so that no file
#: can ask for less work, or for more than a machine has.
_MEMORY, _PASSES = 128 * 1024, 3
_KEY, _SALT, _NONCE, _TAG, _CHECKSUM = 32, 16, 12, 16, 32

_START = struct.Struct(f">{len(_MAGIC)}sH")
_PUZZLE = struct.Struct(f">B{POINTS}H{POINTS}s")
#: The start, the salt, the sealed puzzle, and the file's key sealed twice.
_HEAD = struct.Struct(
    f">{_START.size}s{_SALT}s{_NONCE + _PUZZLE.size + _TAG}s" + 2 * f"{_NONCE + _KEY + _TAG}s"
)


class Puzzle(NamedTuple):
    """All that depends on the signature: the fuzzy vault's points, and the feature of each."""

    key_length: int
    features: list[int]
    points: bytes


def write(content: bytes, password: str, puzzle: Puzzle, key: bytes, recovery: bytes) -> bytes:
    """A vault that opens with the password, and either the puzzle's ``key`` or ``recovery``."""
    salt, file_key = secrets.token_bytes(_SALT), secrets.token_bytes(_KEY)
    stretched = _stretch(password, salt)
    packed = _PUZZLE.pack(puzzle.key_length, *puzzle.features, puzzle.points)
    head = _HEAD.pack(
        _START.pack(_MAGIC, FORMAT_VERSION),
        salt,
        _seal(_derive(stretched, b"puzzle"), packed),
        _seal(_derive(stretched + key, b"signature"), file_key),
        _seal(_derive(stretched + recovery, b"recovery"), file_key),
    )
    vault = head + _seal(file_key, content, head)
    return vault + sha256(vault).digest()


class Container:
    """A sound vault whose password was right, and which still needs a key or the recovery code.

    Raises:
        VaultError: The bytes are no vault, or a damaged or a newer one.
        StaysLockedError: The password is wrong.
    """

    def __init__(self, vault: bytes, password: str) -> None:
        require_sound(vault)
        self._head, self._body = vault[: _HEAD.size], vault[_HEAD.size : -_CHECKSUM]
        _, salt, sealed, self._by_signature, self._by_recovery = _HEAD.unpack(self._head)
        self._stretched = _stretch(password, salt)
        packed = _unseal(_derive(self._stretched, b"puzzle"), sealed)
        if packed is None:
            raise StaysLockedError("the password is wrong")
        key_length, *features, points = _PUZZLE.unpack(packed)
        self.puzzle = Puzzle(key_length, features, points)

    def open_with_key(self, key: bytes) -> bytes | None:
        """The file's content, or None if this is not the puzzle's key."""
        return self._open(_derive(self._stretched + key, b"signature"), self._by_signature)

    def open_with_recovery(self, recovery: bytes) -> bytes | None:
        """The file's content, or None if this is not the vault's recovery code."""
        return self._open(_derive(self._stretched + recovery, b"recovery"), self._by_recovery)

    def _open(self, key: bytes, sealed_file_key: bytes) -> bytes | None:
        file_key = _unseal(key, sealed_file_key)
        if file_key is None:
            return None
        content = _unseal(file_key, self._body, self._head)
        if content is None:
            raise VaultError("the vault was altered after it was locked; use another copy of it")
        return content


def require_sound(vault: bytes) -> None:
    """The checksum needs no password, so damage is never mistaken for a wrong one."""
    if not vault.startswith(_MAGIC):
        raise VaultError("this is not a vault from rdv lock, or its beginning is damaged")
    version = _START.unpack_from(vault)[1] if len(vault) >= _START.size else 0
    if version > FORMAT_VERSION:
        raise VaultError(
            f"the vault has format version {version}, newer than {FORMAT_VERSION}; upgrade "
            "rdv_torch, or use another copy of the vault if this one may be damaged"
        )
    is_whole = len(vault) >= _HEAD.size + _NONCE + _TAG + _CHECKSUM
    if not is_whole or sha256(vault[:-_CHECKSUM]).digest() != vault[-_CHECKSUM:]:
        raise VaultError("the vault is damaged or cut short; use another copy of it")


def _stretch(password: str, salt: bytes) -> bytes:
    """Keyboards spell an accented letter in different ways, and all of them count as one."""
    typed = unicodedata.normalize("NFC", password).encode(errors="surrogateescape")
    argon = Argon2id(salt=salt, length=_KEY, iterations=_PASSES, lanes=1, memory_cost=_MEMORY)
    return argon.derive(typed)


def _derive(secret: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), _KEY, salt=None, info=purpose).derive(secret)


def _seal(key: bytes, content: bytes, bound_to: bytes = b"") -> bytes:
    nonce = secrets.token_bytes(_NONCE)
    return nonce + AESGCM(key).encrypt(nonce, content, bound_to)


def _unseal(key: bytes, sealed: bytes, bound_to: bytes = b"") -> bytes | None:
    try:
        return AESGCM(key).decrypt(sealed[:_NONCE], sealed[_NONCE:], bound_to)
    except InvalidTag:
        return None
