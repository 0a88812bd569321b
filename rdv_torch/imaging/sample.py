"""An image that is loaded lazily and known by its content."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rdv_torch.errors import ImageError, InputError
from rdv_torch.imaging.decoding import decode


@dataclass(frozen=True)
class Sample:
    """``load()`` gives 8-bit grey pixels, always the same for one ``digest``.

    What is computed from the image stays in ``memo`` while the sample lives. It reaches the cache
    on disk only for a sample ``in_dataset``, never for one that is merely being verified.
    """

    name: str
    digest: str
    load: Callable[[], np.ndarray] = field(compare=False, repr=False)
    in_dataset: bool = field(default=False, compare=False)
    memo: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def from_file(
        cls, path: str | PathLike[str], name: str | None = None, in_dataset: bool = False
    ) -> "Sample":
        """The image in a file, known by the SHA-256 of its bytes."""
        path, name = Path(path), name or str(path)
        digest = sha256(read_file(path, name)).hexdigest()
        load = partial(_load_unchanged, path.absolute(), name, digest)
        return cls(name, digest, load, in_dataset)

    @classmethod
    def from_pixels(cls, pixels: np.ndarray, name: str) -> "Sample":
        """An image in memory: ``uint8`` of shape ``(height, width)``."""
        if pixels.ndim != 2 or pixels.dtype != np.uint8:
            raise ImageError(name, f"expected 2-D uint8 pixels, not {pixels.dtype} {pixels.shape}")
        return cls(name, pixel_digest(pixels), pixels.copy().copy)


def read_file(path: Path, name: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ImageError(name, f"cannot be opened ({error.strerror})") from None


def pixel_digest(pixels: np.ndarray) -> str:
    """A hash that copies of an image share, whatever files they were saved in."""
    hasher = sha256(repr(pixels.shape).encode())
    hasher.update(np.ascontiguousarray(pixels).data)
    return hasher.hexdigest()


def _load_unchanged(path: Path, name: str, digest: str) -> np.ndarray:
    # Not an ImageError, which would be remembered as a fault of the content behind ``digest``.
    content = path.read_bytes()
    if sha256(content).hexdigest() != digest:
        raise InputError(f"{name} changed on disk while in use; run again")
    return decode(content, name)
