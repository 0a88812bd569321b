"""Errors that the user's input causes. Entry points print them without a traceback."""

from collections.abc import Collection
from typing import Self


class InputError(ValueError):
    """A file, a tensor or a setting cannot be used. The message names the cause.

    Every error that input causes is of this kind.

    Attributes:
        code: The stable name of the cause, as ``reasons`` gives it in JSON.

    Examples:
        >>> try:
        ...     registry.verify_account("genuine.png", "0042", "12,000")
        ... except InputError as error:
        ...     print(error.code)
        bad_amount
    """

    code = "bad_request"

    def coded(self, code: str) -> Self:
        """This error, with a ``code`` that says more than its kind's."""
        self.code = code
        return self


class ImageError(InputError):
    """An image is unreadable or holds no signature.

    Args:
        name: What the file is called.
        reason: What is wrong with it.

    Examples:
        >>> try:
        ...     Scan.open("missing.png")
        ... except ImageError as error:
        ...     print(error.name, error.code)
        missing.png unreadable
    """

    code = "unreadable"

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


class NoSignatureError(ImageError):
    """An image was read, and no signature was found on it.

    Args:
        name: What the file is called.
        reason: What is wrong with it.

    Examples:
        >>> import numpy as np
        >>> try:
        ...     Scan.open(np.full((200, 400), 255, np.uint8), name="blank")
        ... except NoSignatureError as error:
        ...     print(error)
        blank: no signature was found on it
    """

    code = "no_signature"

    def __init__(self, name: str, reason: str = "no signature was found on it") -> None:
        super().__init__(name, reason)


class PasswordError(ImageError):
    """A PDF is locked, and no password or a wrong one was given. The message never holds it.

    Examples:
        >>> try:
        ...     Scan.open("locked.pdf", password="wrong")
        ... except PasswordError as error:
        ...     print(error.code)
        needs_password
    """

    code = "needs_password"


class TooManyPagesError(InputError):
    """The files of a request have more pages to search than the service allows."""

    code = "too_many_pages"


class GalleryError(InputError):
    """A gallery cannot be used, or lacks a writer.

    Examples:
        >>> try:
        ...     gallery.references("nobody")
        ... except GalleryError as error:
        ...     print(error.code)
        unknown_writer
    """


class GalleryGoneError(GalleryError):
    """An open gallery's file was removed or cannot be opened, or its server cannot be reached."""

    code = "gallery_gone"


class WriterNameError(GalleryError):
    """No gallery can hold a writer of that name."""


class UnknownWriterError(GalleryError):
    """A gallery has no writer of that name."""

    code = "unknown_writer"


class AmbiguousWriterError(InputError):
    """A number in a manifest may stand for more than one writer."""

    code = "ambiguous_writer"


class UnknownReferenceError(GalleryError):
    """A writer has no reference with that id."""

    code = "unknown_reference"


class NotFoundError(InputError):
    """A gallery has no such account, case, picture or token. The ``code`` says which."""


class ConflictError(InputError):
    """What a gallery holds already stands in the way, such as a case that has been settled."""


class ForbiddenError(InputError):
    """The caller's role does not allow it."""

    code = "forbidden"


class DatasetError(InputError):
    """A dataset is missing, ambiguous or too small.

    Examples:
        >>> from rdv_torch.data import Folder, load_dataset
        >>> try:
        ...     load_dataset(Folder("no_such_folder"))
        ... except DatasetError as error:
        ...     print(error.code)
        bad_request
    """


class NotPositiveDefiniteError(InputError):
    """A matrix is not on the SPD manifold.

    Args:
        argument: The name of the batch that holds it.
        index: Its place along that batch's leading axes.

    Examples:
        >>> import torch
        >>> from rdv_torch import rdv
        >>> try:
        ...     rdv(torch.eye(2), torch.stack([torch.eye(2), -torch.eye(2)]))
        ... except NotPositiveDefiniteError as error:
        ...     print(error.argument, error.index)
        y (1,)
    """

    def __init__(self, argument: str, index: tuple[int, ...]) -> None:
        super().__init__(argument, index)
        self.argument = argument
        self.index = index

    def __str__(self) -> str:
        where = list(self.index) if self.index else ""
        return f"{self.argument}{where} is not positive definite, or holds NaN or infinity"


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Refuse a ``value`` that is not one of ``choices``."""
    if value not in choices:
        raise InputError(f"{setting} must be one of {', '.join(choices)}, not {value!r}")


def require_count(setting: str, value: object, least: int = 1) -> None:
    """Refuse a ``value`` that is not a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InputError(f"{setting} must be a whole number of at least {least}, not {value!r}")
