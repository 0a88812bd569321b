"""One signature's image as descriptors and systems see it: known by its content, loaded lazily."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from rdv_torch.documents.decoding import Box, Page, decode_page
from rdv_torch.documents.files import FilePath, ImageLike, is_inline, read
from rdv_torch.errors import ImageError, InputError, NoSignatureError
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.preparation import MAX_SIDE, find_marks, framed
from rdv_torch.finder.signature import Signature, ink_recipe, packed, unpacked
from rdv_torch.ink import boxes
from rdv_torch.ink.coarsening import coarsened
from rdv_torch.ink.light import even_darkness

Array = np.ndarray


class Planes(Protocol):
    """Two views of a signature, each uint8 ``(height, width)``."""

    def grey(self) -> Array:
        """As it was scanned."""

    def darkness(self) -> Array:
        """Its ink alone, from 0 on paper to 255."""


@dataclass(frozen=True)
class Sample:
    """A signature as descriptors and systems see it. ``from_file`` and ``from_pixels`` make one.

    Its planes are always the same for one ``digest``. A descriptor picks the plane that it needs,
    ``load()`` or ``darkness()``, and never cleans.

    Attributes:
        name: What errors call it.
        digest: A hash of its content.
        memo: What was computed from it. That reaches the cache on disk only for a sample
            ``in_dataset``, never for one that is merely being verified.

    Examples:
        >>> sample = Sample.from_file("genuine.png")
        >>> sample.name, len(sample.digest)
        ('genuine.png', 64)
    """

    name: str
    digest: str
    planes: Planes = field(compare=False, repr=False)
    in_dataset: bool = field(default=False, compare=False)
    memo: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    #: The file that it was read from, if any.
    path: Path | None = field(default=None, compare=False, repr=False)
    #: The ``memo`` of each view of it that has been made, by the view's digest.
    view_memos: dict[str, dict[str, Any]] = field(default_factory=dict, compare=False, repr=False)

    def load(self) -> Array:
        """The image as it was scanned.

        Returns:
            Grey pixels, uint8 ``(height, width)``.

        Raises:
            ImageError: The file cannot be decoded.

        Examples:
            >>> Sample.from_file("genuine.png").load().shape
            (220, 440)
        """
        return self.planes.grey()

    def darkness(self) -> Array:
        """The signature's ink alone.

        Returns:
            Pixels from 0 on paper to 255, uint8 ``(height, width)``.

        Raises:
            ImageError: The file cannot be decoded, or bears no signature.

        Examples:
            >>> int(Sample.from_file("genuine.png").darkness()[0, 0])
            0
        """
        return self.planes.darkness()

    def marks(self) -> Sequence[Signature]:
        """The image as the verifier sees it: its signatures, and any passed-over marks."""
        if isinstance(self.planes, Signature):
            return [self.planes]
        assert isinstance(self.planes, OnPage)
        return self.planes.marks

    def turned(self, degrees: int) -> "Sample":
        """The same signature, turned clockwise."""
        return self._view(f"turned {degrees}", _Turned(self.planes, degrees)) if degrees else self

    def coarsened(self, span: int) -> "Sample":
        """The same signature, whose ink is as coarse as if it were ``span`` pixels long."""
        return self._view(f"coarsened {span}", _Coarsened(self.planes, span))

    def unlifted(self) -> "Sample":
        """All the ink in the signature's box, with whatever was erased as print."""
        return self._view("unlifted", _Unlifted(self.marks()[0]))

    def _view(self, change: str, planes: Planes) -> "Sample":
        digest, memos = f"{change} {self.digest}", self.view_memos
        memo = memos.setdefault(digest, {})
        return Sample(self.name, digest, planes, self.in_dataset, memo, view_memos=memos)

    def unprepared(self) -> "Sample":
        """The same image, of which nothing has been computed or cached yet."""
        if not isinstance(self.planes, OnPage):
            return Sample(self.name, self.digest, self.planes, path=self.path)
        return Sample.on_page(self.name, self.digest, self.planes.decode, path=self.path)

    @classmethod
    def of(cls, signature: Signature) -> "Sample":
        """A signature that has been found. Both share one memo."""
        digest = f"{signature.sha256} {signature.page} {signature.box}"
        memo, views = signature.memo, signature.view_memos
        return cls(signature.name, digest, signature, signature.in_dataset, memo, view_memos=views)

    @classmethod
    def on_page(
        cls,
        name: str,
        digest: str,
        decode: Callable[[], Page],
        in_dataset: bool = False,
        path: Path | None = None,
    ) -> "Sample":
        """The surest signature on the page that ``decode`` gives."""
        return cls(name, digest, OnPage(name, digest, decode, in_dataset), in_dataset, path=path)

    @classmethod
    def from_file(
        cls, image: ImageLike, name: str | None = None, in_dataset: bool = False
    ) -> "Sample":
        """The signature in an image, or the surest of several. It is decoded when first needed.

        Args:
            image: A path, bytes, a binary stream, a PIL image or an array.
            name: What errors call it. The default is the file's name.
            in_dataset: Whether what is computed from it may be cached on disk.

        Returns:
            The sample.

        Raises:
            ImageError: The file is missing or too large.

        Examples:
            >>> Sample.from_file("genuine.png", name="first").name
            'first'
        """
        name, content = read(image, name)
        digest = sha256(content).hexdigest()
        is_path = isinstance(image, PathLike) or (isinstance(image, str) and not is_inline(image))
        path = Path(cast(FilePath, image)).absolute() if is_path else None
        if path:
            # A dataset's files would not fit in memory.
            decode = partial(_decode_unchanged, path, name, digest)
        else:
            decode = partial(decode_page, content, name)
        return cls.on_page(name, digest, decode, in_dataset, path)

    @classmethod
    def from_pixels(cls, pixels: Array, name: str) -> "Sample":
        """The signature in an array.

        Args:
            pixels: An image, such as uint8 ``(height, width)``.
            name: What errors call it.

        Returns:
            The sample.

        Raises:
            ImageError: The array has no image's shape or type.

        Examples:
            >>> pixels = Sample.from_file("genuine.png").load()
            >>> Sample.from_pixels(pixels[:200], "upper part").load().shape
            (200, 440)
        """
        return cls.from_file(pixels, name)


def distinct(samples: Iterable[Sample]) -> list[Sample]:
    """One sample for each digest, in the order in which they first come."""
    return list({sample.digest: sample for sample in samples}.values())


@dataclass(eq=False)
class OnPage:
    """The planes of the surest signature on a page, which is searched once, when first needed.

    A small image's grey is the whole image, so the paper's method never waits for the finder.

    Attributes:
        record: The marks' places and their packed ink, without the pixels. The cache may fill it.
    """

    name: str
    digest: str
    decode: Callable[[], Page]
    in_dataset: bool
    record: dict[str, Tensor] = field(default_factory=dict)

    def grey(self) -> Array:
        if "grey" not in self.record:
            page = self.decode()
            if max(page.grey.shape) <= MAX_SIDE:
                return page.grey
            self.prepare(page)
        return unpacked(self.record["grey"])

    def darkness(self) -> Array:
        return self.marks[0].darkness()

    @cached_property
    def marks(self) -> list[Signature]:
        if "boxes" not in self.record:
            self.prepare(self.decode())
        return [self._mark(place) for place in range(len(self.record["boxes"]))]

    def prepare(self, page: Page) -> None:
        """Find and lift the marks on ``page``, which is what ``decode`` gave."""
        marks = find_marks(page)
        if not marks or marks[0].passed_over:
            raise NoSignatureError(self.name)
        record = {
            "boxes": torch.tensor([[mark.box, mark.frame, mark.cut_out()[1]] for mark in marks]),
            "confidences": torch.tensor([mark.confidence for mark in marks]),
            "flags": torch.tensor([[mark.passed_over, mark.crowded] for mark in marks]),
        }
        for place, mark in enumerate(marks):
            record |= {f"{name} {place}": value for name, value in mark.lifted().items()}
        if max(page.grey.shape) > MAX_SIDE:
            record["grey"] = packed(marks[0].grey())
        self.record = record

    def _mark(self, place: int) -> Signature:
        box, frame, inner_box = map(tuple, self.record["boxes"][place].tolist())
        passed_over, crowded = self.record["flags"][place].tolist()
        lifted = {name: self.record[f"{name} {place}"] for name in ("darkness", "quality")}
        return Signature(
            page=1,
            box=box,
            confidence=float(self.record["confidences"][place]),
            source=partial(self._cut_out, frame, inner_box),
            frame=frame,
            passed_over=passed_over,
            crowded=crowded,
            file=self.name,
            name=self.name,
            sha256=self.digest,
            in_dataset=self.in_dataset,
            memo={ink_recipe(): lifted},
        )

    def _cut_out(self, frame: Box, inner_box: Box) -> tuple[Array, Box]:
        dark_on_light = Overview.of(Image.fromarray(self.decode().pixels)).image
        return framed(dark_on_light, frame), inner_box


class _Unlifted(NamedTuple):
    signature: Signature

    def grey(self) -> Array:
        return self.signature.grey()

    def darkness(self) -> Array:
        grey, (_, box) = self.grey(), self.signature.cut_out()
        return even_darkness(grey) * boxes.mask_of(np.array(box), grey.shape[::-1])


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
