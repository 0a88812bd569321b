"""Locking bytes with a password and a writer's references, and opening them again."""

import re
import secrets
from base64 import b32decode, b32encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from rdv_torch.documents.decoding import decode_page
from rdv_torch.documents.files import ImageLike, read
from rdv_torch.errors import InputError, NoSignatureError
from rdv_torch.finder.scan import Scan
from rdv_torch.vault import container, fuzzy
from rdv_torch.vault.container import MAX_BYTES, Container, Puzzle
from rdv_torch.vault.errors import StaysLockedError, VaultError
from rdv_torch.vault.features import measure, plain_darkness
from rdv_torch.vault.selection import DEFAULT_FRR, plan
from rdv_torch.verification.comparison import MOST_DOUBT
from rdv_torch.verification.explanation import about_references
from rdv_torch.verification.verifier import References, Verifier

Array = np.ndarray

#: A vault holds nothing to stand a signature upright by, so it is tried at each of these degrees.
SIDES = (0, 90, 180, 270)
TURNS = tuple(side + tilt for side in SIDES for tilt in (0, -8, 8))

_RECOVERY_BYTES = 20
#: Base 32 has none of these digits, so each is a letter that was misread.
_MISREAD = str.maketrans("018", "OIB")


@dataclass(frozen=True)
class Locked:
    """What ``lock`` gives.

    Attributes:
        vault: The bytes to keep.
        recovery_code: With the password, it opens the vault without a signature.
        frr: The percentage of genuine signatures that is expected to fail, if they are signed and
            scanned as the references were.
        key_length: The length of the key that the signature binds, in bytes. It is not a measure
            of security: ``docs/vault.md`` says what a signature is worth.
        references: How many were used.
        notes: A sentence on each one that was not.

    Examples:
        >>> locked.references, len(locked.recovery_code.split("-"))
        (5, 8)
    """

    vault: bytes = field(repr=False)
    recovery_code: str = field(repr=False)
    frr: float
    key_length: int
    references: int
    notes: Sequence[str]


def lock(content: bytes, references: References, password: str, frr: float = DEFAULT_FRR) -> Locked:
    """Encrypt ``content`` so that it takes the password and a fresh signature to read it.

    Args:
        content: Up to 1 GiB.
        references: At least five of the writer's signatures, as ``Verifier.enroll`` takes them.
            Give a locked PDF as ``Scan.open(path, password=…)``.
        password: Any text but the empty one. Nothing can make up for it if it is forgotten.
        frr: The percentage of genuine signatures that may fail. A lower one shortens the key and
            lets more forgeries in.

    Returns:
        The vault, its recovery code, and how often a genuine signature will fail.

    Raises:
        InputError: The password is empty.
        VaultError: The references are too few, too unsteady or not of one hand.
        ImageError: One of them cannot be read or bears no signature.

    Examples:
        >>> locked = lock(b"the secret", "alice", "a long password")
        >>> locked.references
        5
    """
    if not password:
        raise InputError("the password is empty; a signature alone is no secret")
    require_lockable(len(content))
    measured, notes = _measure_references(references)
    try:
        chosen = plan(measured, frr)
    except VaultError as error:
        raise VaultError("\n  ".join([str(error), *notes])) from None

    key, recovery = secrets.token_bytes(chosen.key_length), secrets.token_bytes(_RECOVERY_BYTES)
    points = fuzzy.hide(key, chosen.choice.present)
    puzzle = Puzzle(len(key), chosen.choice.features.tolist(), points)
    vault = container.write(content, password, puzzle, key, recovery)
    code = "-".join(re.findall("....", b32encode(recovery).decode()))
    return Locked(vault, code, chosen.frr, len(key), len(measured), notes)


def unlock(
    vault: bytes,
    document: ImageLike,
    password: str,
    page: int | None = None,
    crop: Sequence[int] | None = None,
    pdf_password: str | None = None,
) -> bytes:
    """The content of a vault, if any signature on ``document`` opens it.

    Args:
        vault: What ``lock`` made.
        document: A path, bytes, a binary stream, a PIL image or an array.
        password: The one that it was locked with.
        page: The one page to search, counted from 1. The default is all.
        crop: The left, top, right and bottom of the field to search. The default is the page.
        pdf_password: Opens ``document`` if that is a locked PDF.

    Returns:
        The bytes that were locked.

    Raises:
        StaysLockedError: The password or the signature is wrong.
        VaultError: The vault is damaged, or of a newer format.
        ImageError: The document cannot be read or bears no signature.

    Examples:
        >>> unlock(locked.vault, "genuine.png", "a long password")
        b'the secret'
    """
    opened = Container(vault, password)
    key_length, features, points = opened.puzzle
    for measured in _attempts(document, page, crop, pdf_password):
        key = fuzzy.reveal(points, measured[features] > 0, key_length)
        if key and (content := opened.open_with_key(key)) is not None:
            return content
    raise StaysLockedError(
        "the signature does not open the vault; sign again on blank paper, or use the recovery code"
    )


def recover(vault: bytes, recovery_code: str, password: str) -> bytes:
    """The content of a vault, without a signature.

    Args:
        vault: What ``lock`` made.
        recovery_code: The code that ``lock`` gave. Its case, spaces and dashes are ignored.
        password: The one that it was locked with.

    Returns:
        The bytes that were locked.

    Raises:
        StaysLockedError: The password or the code is wrong.
        VaultError: The vault is damaged, or of a newer format.

    Examples:
        >>> recover(locked.vault, locked.recovery_code, "a long password")
        b'the secret'
    """
    opened = Container(vault, password)
    letters = re.sub(r"\W", "", recovery_code).upper().translate(_MISREAD)
    if not re.fullmatch("[A-Z2-7]{32}", letters):
        raise StaysLockedError("a recovery code is eight groups of four letters or digits 2 to 7")
    content = opened.open_with_recovery(b32decode(letters))
    if content is None:
        raise StaysLockedError("the recovery code is not this vault's")
    return content


def require_lockable(size: int) -> None:
    """Refuse a file of ``size`` bytes that is too large."""
    if size > MAX_BYTES:
        raise VaultError(
            "a vault holds at most 1 GiB; encrypt a larger file with another tool, and lock its key"
        )


def _measure_references(references: References) -> tuple[Array, list[str]]:
    """The features of those that can be trusted, and a sentence on each of the others."""
    enrolment = Verifier.load().enroll(references)
    if not enrolment.agree:
        raise VaultError(
            "the references are too unsteady, or not of one hand; check whose they are"
        )
    form, notes = enrolment.forms[0], about_references(enrolment)
    measured = []
    for reference, sample in zip(form.signatures, form.samples, strict=True):
        # A vault that learned a stamp would open for the stamp, and fail once it can be erased.
        if reference.quality.doubt > MOST_DOUBT:
            notes.append(f"{reference.name} has print or other ink across it, and was left out.")
        else:
            measured.append(measure(sample.darkness())[0])
    return np.array(measured), notes


def _attempts(
    document: ImageLike, page: int | None, crop: Sequence[int] | None, password: str | None
) -> Iterator[Array]:
    """The features of each signature in each of the ``TURNS``, and then of the page as it is.

    The last owes nothing to the finder or the cleaning. So a signature on blank paper that opens
    a vault in that way will do so whatever becomes of them.
    """
    name, content = read(document)
    signatures = []
    with suppress(NoSignatureError):
        signatures = Scan(name, content, page, crop, password).signatures
    for signature in signatures:
        yield from measure(signature.darkness(), TURNS)
    grey = decode_page(content, name, page or 1, crop, password).grey
    yield from measure(plain_darkness(grey), SIDES)
    if not signatures:
        raise NoSignatureError(name)
