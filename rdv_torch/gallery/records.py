"""A reference as a row of a gallery, and back."""

import json
from functools import cache, partial
from hashlib import sha256
from io import BytesIO
from pathlib import PureWindowsPath
from typing import NamedTuple, cast

from PIL import Image

from rdv_torch.documents.decoding import Box, decode_page
from rdv_torch.finder.preparation import Cutout, Signature, lift_ink, sole_signature
from rdv_torch.text import plain
from rdv_torch.verification.scans import Exhibit

#: The box of a reference that was stored as a whole file, where nobody has looked for one.
UNKNOWN_BOX = (0, 0, 0, 0)


class Row(NamedTuple):
    """The columns of ``images``; docs/formats.md explains them."""

    name: str
    sha256: str
    page: int | None
    crop: str | None
    content: bytes
    cutout: str | None = None

    @classmethod
    def of(cls, exhibit: Exhibit) -> "Row":
        """Only the signature and its margin: the rest of a document is none of a gallery's."""
        signature, file = exhibit.prepared(), BytesIO()
        Image.fromarray(signature.cutout.blanked()).save(file, "PNG")
        cutout = {
            "document": exhibit.sha256,
            "box": signature.cutout.box,
            "confidence": signature.confidence,
            "dpi": exhibit.dpi,
        }
        name = plain(PureWindowsPath(exhibit.name).name)  # without folders of either system
        digest = sha256(file.getvalue()).hexdigest()
        place = json.dumps(exhibit.box)
        return cls(name, digest, exhibit.page, place, file.getvalue(), json.dumps(cutout))

    @property
    def is_intact(self) -> bool:
        return sha256(self.content).hexdigest() == self.sha256

    @property
    def box(self) -> Box | None:
        return cast(Box, tuple(json.loads(self.crop))) if self.crop else None

    def picture(self) -> bytes:
        """A PNG of what is stored."""
        if self.cutout is not None:
            return self.content
        page, file = decode_page(self.content, self.name, self.page, self.box), BytesIO()
        Image.fromarray(page.pixels).save(file, "PNG")
        return file.getvalue()

    def exhibit(self) -> Exhibit:
        crop = self.box
        if self.cutout is None:
            document, dpi, prepare = self.sha256, None, partial(self._from_whole_file, crop)
        else:
            cutout = json.loads(self.cutout)
            document, dpi = cutout["document"], cutout.get("dpi")
            prepare = partial(
                self._from_cutout, crop or UNKNOWN_BOX, tuple(cutout["box"]), cutout["confidence"]
            )
        page, box = self.page or 1, crop or UNKNOWN_BOX
        return Exhibit(self.name, self.name, document, page, box, cache(prepare), dpi)

    def _from_cutout(self, on_page: Box, in_cutout: Box, confidence: float) -> Signature:
        cutout = Cutout(decode_page(self.content, self.name).pixels, in_cutout)
        return Signature(self.page or 1, on_page, confidence, cutout, lift_ink(cutout))

    def _from_whole_file(self, crop: Box | None) -> Signature:
        return sole_signature(decode_page(self.content, self.name, self.page, crop))
