"""One signature: where it is on a document, its pixels, and the ink that is lifted off them."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from io import BytesIO
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from rdv_torch.documents.decoding import Box
from rdv_torch.finder.inference import own_ink
from rdv_torch.finder.lifting import Quality, lift
from rdv_torch.finder.network import finder_digest
from rdv_torch.ink.threshold import ink_threshold
from rdv_torch.ink.tracing import skeleton

Array = np.ndarray

#: The box of a signature that was stored as a whole file, where nobody has looked for one.
UNKNOWN_BOX = (0, 0, 0, 0)

_ID_DIGITS = 12
#: A signature's ink is read several times in a row, so that of the latest few stays unpacked.
_KEPT_UNPACKED = 4
#: The least darkness of writing, and the least length of its path in pixels.
_FAINTEST, _SHORTEST = 16, 40
#: A path is a straight line if its spread across is below this share of its spread along.
_STRAIGHT = 0.015


@dataclass(frozen=True, eq=False)
class Signature:
    """A signature on a document. Its ink is lifted when it is first needed.

    Attributes:
        page: Counts from 1.
        box: Left, top, right and bottom, in the pixels that a crop of its file uses.
        confidence: How sure the finder is that it is a signature, from 0 to 1.
        source: Its pixels with a margin, and its box within them; or a function that gives both.
        frame: The part of the decoded and straightened page that those pixels show.
        scale: How many of the box's pixels go to one of those, if that is known.
        turn: The degrees clockwise by which its page was turned when it was straightened.
        passed_over: The finder does not take it for a signature. It is usually a note or a logo.
        is_initials: It was passed over because the finder takes it for initials.
        crowded: Another find lies so close that the two may cross, or be parts of one signature.
        at_the_edge: It reaches the edge of a photo that was straightened.
        file: The document's name.
        name: The document's name, and the signature's number if the document bears several.
        sha256: The hash of the document's file.
        dpi: How many of the box's pixels go to an inch of its width, if the file says so credibly.
        in_dataset: Whether what is computed from it may be kept in the cache on disk.
        memo: What has been computed from it, by recipe. A gallery keeps this as its cache.
        view_memos: The same for each turned or coarsened view of it. Nothing stores these.
    """

    page: int
    box: Box
    confidence: float
    source: tuple[Array, Box] | Callable[[], tuple[Array, Box]] = field(repr=False)
    frame: Box = field(default=UNKNOWN_BOX, repr=False)
    scale: float | None = None
    turn: int = 0
    passed_over: bool = False
    is_initials: bool = False
    crowded: bool = False
    at_the_edge: bool = False
    file: str = ""
    name: str = ""
    sha256: str = field(default="", repr=False)
    dpi: float | None = None
    in_dataset: bool = field(default=False, repr=False)
    memo: dict[str, Any] = field(default_factory=dict, repr=False)
    view_memos: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)

    @property
    def id(self) -> str:
        """It stands for this place on this document, so it never passes to another signature."""
        place = json.dumps([self.sha256, self.page, self.box])
        return sha256(place.encode()).hexdigest()[:_ID_DIGITS]

    def cut_out(self) -> tuple[Array, Box]:
        """Its pixels, dark on light and in colour if the page is, and its box within them."""
        return self.source() if callable(self.source) else self.source

    def grey(self) -> Array:
        """The cut-out as it was scanned, uint8 ``(height, width)``."""
        pixels, _ = self.cut_out()
        return np.array(Image.fromarray(pixels).convert("L"))

    def darkness(self) -> Array:
        """Its own ink, from 0 on paper to 255, uint8 ``(height, width)``."""
        return unpacked(self.lifted()["darkness"])

    @cached_property
    def quality(self) -> Quality:
        return Quality(*self.lifted()["quality"].tolist())

    def lifted(self) -> dict[str, Tensor]:
        """The packed ``darkness`` and the ``quality``. They depend on the cut-out alone."""
        if ink_recipe() not in self.memo:
            pixels, box = self.cut_out()
            darkness, quality = lift(Image.fromarray(pixels), np.array(box, float), own_ink)
            self.memo[ink_recipe()] = {
                "darkness": packed(darkness),
                "quality": torch.tensor(quality),
            }
        return self.memo[ink_recipe()]

    @cached_property
    def is_writing(self) -> bool:
        """Whether its ink is more than specks, a blot or one straight line."""
        darkness = self.darkness()
        path = skeleton(darkness > ink_threshold(darkness) // 2)
        if darkness.max() < _FAINTEST or len(path) < _SHORTEST:
            return False
        thinnest, widest = np.linalg.eigvalsh(np.cov(path.T))
        return bool(thinnest > _STRAIGHT**2 * widest)


def ink_recipe() -> str:
    """The key of the lifted ink in a signature's memo."""
    return f"ink {finder_digest()}"


def packed(plane: Array) -> Tensor:
    """As bytes. Ink on blank paper takes about a twentieth of its memory."""
    file = BytesIO()
    np.save(file, plane)
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    content = packer.compress(file.getvalue()) + packer.flush()
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def unpacked(content: Tensor) -> Array:
    return _unpacked(content).copy()


@lru_cache(_KEPT_UNPACKED)
def _unpacked(content: Tensor) -> Array:
    return np.load(BytesIO(zlib.decompress(content.numpy().tobytes())))
