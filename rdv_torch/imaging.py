"""One signature's image as descriptors and systems see it: known by its content, loaded lazily."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from PIL import Image

from rdv_torch.documents.decoding import Page, decode_page
from rdv_torch.documents.files import ImageLike, read
from rdv_torch.errors import ImageError, InputError, NoSignatureError
from rdv_torch.finder.preparation import MAX_SIDE, find_signatures
from rdv_torch.ink.coarsening import coarsened

Array = np.ndarray


class Planes(Protocol):
    """Two views of a signature, each uint8 ``(height, width)``."""

    def grey(self) -> Array:
        """As it was scanned."""

    def darkness(self) -> Array:
        """Its ink alone, from 0 on paper to 255."""


@dataclass(frozen=True)
class Sample:
    """A signature whose planes are always the same for one ``digest``.

    A descriptor picks the plane that it needs, ``load()`` or ``darkness()``, and never cleans.
    What it computes stays in ``memo`` while the sample lives. That reaches the cache on disk only
    for a sample ``in_dataset``, never for one that is merely being verified.

    >>> from rdv_torch.synthesis.handwriting import signature
    >>> sample = Sample.from_pixels(signature(0, writer=1, index=1, forged=False), "invented")
    >>> sample.load().shape, int(sample.darkness()[0, 0])
    ((220, 440), 0)
    """

    name: str
    digest: str
    planes: Planes = field(compare=False, repr=False)
    in_dataset: bool = field(default=False, compare=False)
    memo: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    #: The file that it was read from, if any.
    path: Path | None = field(default=None, compare=False, repr=False)

    def load(self) -> Array:
        """The grey pixels as they were scanned, uint8 ``(height, width)``."""
        return self.planes.grey()

    def darkness(self) -> Array:
        """The signature's ink alone, from 0 on paper to 255, uint8 ``(height, width)``."""
        return self.planes.darkness()

    def turned(self, degrees: int) -> "Sample":
        """The same signature, turned clockwise."""
        if not degrees:
            return self
        return Sample(self.name, f"turned {degrees} {self.digest}", _Turned(self.planes, degrees))

    def coarsened(self, span: int) -> "Sample":
        """The same signature, whose ink is as coarse as if it were ``span`` pixels long."""
        return Sample(self.name, f"coarsened {span} {self.digest}", _Coarsened(self.planes, span))

    def unprepared(self) -> "Sample":
        """The same image, of which nothing has been computed or cached yet."""
        planes = self.planes
        if isinstance(planes, OnPage):
            planes = OnPage(planes.name, planes.decode)
        return Sample(self.name, self.digest, planes, path=self.path)

    @classmethod
    def from_file(
        cls, image: ImageLike, name: str | None = None, in_dataset: bool = False
    ) -> "Sample":
        """The signature in a path, bytes, stream, PIL image or array; of several, the surest."""
        name, content = read(image, name)
        digest = sha256(content).hexdigest()
        path = Path(image).absolute() if isinstance(image, str | PathLike) else None
        if path:
            # A dataset's files would not fit in memory.
            decode = partial(_decode_unchanged, path, name, digest)
        else:
            decode = partial(decode_page, content, name)
        return cls(name, digest, OnPage(name, decode), in_dataset, path=path)

    @classmethod
    def from_pixels(cls, pixels: Array, name: str) -> "Sample":
        """The signature in an array, such as uint8 ``(height, width)``."""
        return cls.from_file(pixels, name)


class OnPage:
    """The planes of the surest signature on a page, which is prepared once, when first needed.

    A small image's grey is the whole image, so the paper's method never waits for the finder.
    """

    def __init__(self, name: str, decode: Callable[[], Page]) -> None:
        self.name, self.decode = name, decode
        #: By name, the planes that preparation gave, compressed. The cache may fill this.
        self.packed: dict[str, Array] = {}

    def grey(self) -> Array:
        if "grey" not in self.packed:
            page = self.decode()
            if max(page.grey.shape) <= MAX_SIDE:
                return page.grey
            self.prepare(page)
        return _unpacked(self.packed["grey"])

    def darkness(self) -> Array:
        if "darkness" not in self.packed:
            self.prepare(self.decode())
        return _unpacked(self.packed["darkness"])

    def prepare(self, page: Page) -> None:
        """Find and lift the signature on ``page``, which is what ``decode`` gave."""
        signatures = find_signatures(page)
        if not signatures:
            raise NoSignatureError(self.name)
        self.packed["darkness"] = _packed(signatures[0].ink.darkness)
        if max(page.grey.shape) > MAX_SIDE:
            self.packed["grey"] = _packed(signatures[0].cutout.grey)


class _Turned(NamedTuple):
    planes: Planes
    degrees: int

    def grey(self) -> Array:
        return self._of(self.planes.grey())

    def darkness(self) -> Array:
        return self._of(self.planes.darkness())

    def _of(self, plane: Array) -> Array:
        image, paper = Image.fromarray(plane), int(np.median(plane[::3, ::3]))
        return np.array(
            image.rotate(-self.degrees, Image.Resampling.BICUBIC, True, fillcolor=paper)
        )


class _Coarsened(NamedTuple):
    planes: Planes
    span: int

    def grey(self) -> Array:
        return ~self.darkness()

    def darkness(self) -> Array:
        return coarsened(self.planes.darkness(), self.span)


def _packed(plane: Array) -> Array:
    """As bytes. Ink on blank paper takes about a twentieth of its memory."""
    file = BytesIO()
    np.save(file, plane)
    return np.frombuffer(bytearray(zlib.compress(file.getvalue(), 1)), np.uint8)


def _unpacked(packed: Array) -> Array:
    return np.load(BytesIO(zlib.decompress(packed.tobytes())))


def pixel_digest(pixels: Array) -> str:
    """A hash that an image's duplicates share, whatever files they were saved in."""
    hasher = sha256(repr(pixels.shape).encode())
    hasher.update(np.ascontiguousarray(pixels).data)
    return hasher.hexdigest()


def _decode_unchanged(path: Path, name: str, digest: str) -> Page:
    # Not an ImageError, which would be remembered as a fault of the content behind ``digest``.
    try:
        content = read(path, name).content
    except ImageError as error:
        raise InputError(f"{error}, although it was there when the run began") from None
    if sha256(content).hexdigest() != digest:
        raise InputError(f"{name} changed on disk while in use; run again")
    return decode_page(content, name)
