"""A reference as a row of a gallery, and back."""

import json
from hashlib import sha256
from io import BytesIO
from pathlib import PureWindowsPath
from typing import NamedTuple, cast

import numpy as np
from PIL import Image

from rdv_torch.documents.decoding import Box, decode_page
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.preparation import sole_signature, with_margin
from rdv_torch.finder.signature import UNKNOWN_BOX, Signature
from rdv_torch.ink import boxes
from rdv_torch.text import plain

Array = np.ndarray


class Row(NamedTuple):
    """The columns of ``images``; docs/reference/formats.md explains them."""

    name: str
    sha256: str
    page: int | None
    crop: str | None
    content: bytes
    cutout: str

    @classmethod
    def of(cls, signature: Signature) -> "Row":
        """Only the signature and its margin: the rest of a document is none of a gallery's."""
        pixels, box = signature.cut_out()
        content = _png(_blanked(pixels, box))
        cutout = {
            "document": signature.sha256,
            "box": box,
            "confidence": signature.confidence,
            "dpi": signature.dpi,
            "scale": signature.scale,
        }
        name = plain(PureWindowsPath(signature.name).name)  # without folders of either system
        digest, place = sha256(content).hexdigest(), json.dumps(signature.box)
        return cls(name, digest, signature.page, place, content, json.dumps(cutout))

    @property
    def is_intact(self) -> bool:
        return sha256(self.content).hexdigest() == self.sha256

    @property
    def box(self) -> Box | None:
        return cast(Box, tuple(json.loads(self.crop))) if self.crop else None

    def picture(self) -> bytes:
        """A PNG of what is stored."""
        return self.content

    def signature(self) -> Signature:
        cutout = self._details()
        return Signature(
            page=self.page or 1,
            box=self.box or UNKNOWN_BOX,
            confidence=cutout["confidence"],
            source=self._cut_out,
            file=self.name,
            name=self.name,
            sha256=cutout["document"],
            dpi=cutout.get("dpi"),
            scale=cutout.get("scale"),
        )

    def _details(self) -> dict:
        return json.loads(self.cutout)

    def _cut_out(self) -> tuple[Array, Box]:
        return decode_page(self.content, self.name).pixels, tuple(self._details()["box"])


class WholeFileRow(Row):
    """A row of format 1. Its ``content`` is the whole file, and it has no ``cutout``."""

    def picture(self) -> bytes:
        return _png(decode_page(self.content, self.name, self.page, self.box).pixels)

    def _details(self) -> dict:
        return {"document": self.sha256, "confidence": 1.0}

    def _cut_out(self) -> tuple[Array, Box]:
        return sole_signature(decode_page(self.content, self.name, self.page, self.box)).cut_out()


def _blanked(pixels: Array, box: Box) -> Array:
    """Without any ink beyond the margin, which an image that was kept whole may have."""
    image, frame = Image.fromarray(pixels), with_margin(np.array(box, float))
    if Overview.as_it_lies(image).share_in([frame]) == 1:
        return pixels
    blanked = pixels.copy()
    blanked[~boxes.mask_of(frame, image.size)] = np.median(pixels, (0, 1))
    return blanked


def _png(pixels: Array) -> bytes:
    file = BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()
