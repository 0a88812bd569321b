"""A user's document, and the signatures on it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

import numpy as np
import torch

from rdv_torch.caching.cache import code_digest
from rdv_torch.documents.decoding import Box, decode_page, page_count
from rdv_torch.documents.files import ImageLike, read
from rdv_torch.documents.resolution import stated_dpi
from rdv_torch.errors import ImageError, NoSignatureError
from rdv_torch.finder.lifting import Quality
from rdv_torch.finder.preparation import Signature, find_signatures, unsure_signatures
from rdv_torch.imaging import Sample
from rdv_torch.ink import boxes
from rdv_torch.ink.light import even_darkness

#: A longer document is refused unless a page is chosen. This many take about a minute.
MAX_PAGES = 200

_ID_DIGITS = 12


@dataclass(frozen=True, eq=False)
class Exhibit:
    """One signature on a document.

    Attributes:
        file: The document's name.
        name: The document's name, and the signature's number if the document bears several.
        sha256: The hash of the document's file.
        page: Counts from 1.
        box: Left, top, right and bottom, in the pixels that a crop uses.
        prepared: Gives its image and ink. A gallery's exhibit is prepared only when that is needed.
        dpi: How many of the box's pixels go to an inch of its width, if the file says so credibly.
    """

    file: str
    name: str
    sha256: str
    page: int
    box: Box
    prepared: Callable[[], Signature] = field(repr=False)
    dpi: float | None = None

    @property
    def id(self) -> str:
        """It stands for this place on this document, so it never passes to another signature."""
        return sha256(json.dumps([self.sha256, self.page, self.box]).encode()).hexdigest()[
            :_ID_DIGITS
        ]

    @cached_property
    def sample(self) -> Sample:
        digest = f"{self.sha256} {self.page} {self.box}"
        return Sample(self.name, digest, _PreparedPlanes(self.prepared))

    @property
    def unlifted(self) -> Sample:
        """All the ink in its box, with whatever was erased as print."""
        return Sample(self.name, f"unlifted {self.sample.digest}", _UnliftedPlanes(self.prepared))

    @property
    def quality(self) -> Quality:
        """Kept beside the descriptors, so that a gallery remembers it with them."""
        key = f"quality {code_digest()}"
        if key not in self.sample.memo:
            self.sample.memo[key] = {"values": torch.tensor(self.prepared().ink.quality)}
        return Quality(*self.sample.memo[key]["values"].tolist())


@dataclass(frozen=True)
class _PreparedPlanes:
    prepared: Callable[[], Signature]

    def grey(self) -> np.ndarray:
        return self.prepared().cutout.grey.copy()

    def darkness(self) -> np.ndarray:
        return self.prepared().ink.darkness.copy()


class _UnliftedPlanes(_PreparedPlanes):
    def darkness(self) -> np.ndarray:
        cutout = self.prepared().cutout
        within = boxes.mask_of(np.array(cutout.box), cutout.grey.shape[::-1])
        return even_darkness(cutout.grey) * within


@dataclass(frozen=True)
class Scan:
    """A document, with every signature on it found and lifted off.

    Args:
        name: What verdicts and errors call it.
        content: The bytes of its file.
        page: The one page to search, counted from 1. The default is all.
        crop: The left, top, right and bottom of the field to search. The default is the page.

    Attributes:
        exhibits: The signatures, page by page and the surest first. There is at least one.

    Raises:
        ImageError: The file cannot be read. ``NoSignatureError`` is the kind for an unsigned one.

    >>> from rdv_torch.synthesis.handwriting import signature
    >>> scan = Scan.open(signature(0, writer=1, index=1, forged=False))
    >>> scan.name, len(scan.exhibits), scan.exhibits[0].page
    ('image', 1, 1)
    """

    name: str
    content: bytes = field(repr=False)
    page: int | None = None
    crop: Sequence[int] | None = None
    exhibits: tuple[Exhibit, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "content", read(self.content, self.name).content)
        object.__setattr__(self, "crop", None if self.crop is None else tuple(map(int, self.crop)))
        found = signatures_in(self.content, self.name, self.page, self.crop)
        if not found:
            raise NoSignatureError(self.name)
        exhibits = [self._exhibit(each, number, len(found)) for number, each in enumerate(found, 1)]
        object.__setattr__(self, "exhibits", tuple(exhibits))

    @classmethod
    def open(
        cls,
        path: ImageLike,
        page: int | None = None,
        crop: Sequence[int] | None = None,
        name: str | None = None,
    ) -> "Scan":
        """The scan of a path, bytes, a binary stream, a PIL image or an array."""
        return cls(*read(path, name), page, crop)

    @cached_property
    def sha256(self) -> str:
        return sha256(self.content).hexdigest()

    @cached_property
    def passed_over(self) -> tuple[Exhibit, ...]:
        """The unsure marks on the pages that bear a signature. Most are notes, dates and logos."""
        numbers = sorted({exhibit.page for exhibit in self.exhibits})
        pages = (decode_page(self.content, self.name, number, self.crop) for number in numbers)
        marks = (mark for page in pages for mark in unsure_signatures(page))
        return tuple(self._exhibit(mark, number=1, count=1) for mark in marks)

    def _exhibit(self, signature: Signature, number: int, count: int) -> Exhibit:
        name = self.name if count == 1 else f"{self.name} (signature {number})"
        place = signature.page, signature.box
        dpi = stated_dpi(self.content, self.name, signature.page)
        return Exhibit(self.name, name, self.sha256, *place, lambda: signature, dpi)


#: Whatever stands for one document.
Document = Scan | ImageLike


def as_scan(document: Document) -> Scan:
    return document if isinstance(document, Scan) else Scan.open(document)


def signatures_in(
    content: bytes, name: str, page: int | None = None, crop: Sequence[int] | None = None
) -> list[Signature]:
    """The signatures of one page or of all, which may be none. One page is in memory at a time."""
    pages = range(1, page_count(content, name) + 1) if page is None else [page]
    if len(pages) > MAX_PAGES:
        raise ImageError(name, f"has {len(pages)} pages, more than {MAX_PAGES}; choose a page")
    decoded = (decode_page(content, name, number, crop) for number in pages)
    return [signature for each in decoded for signature in find_signatures(each)]
