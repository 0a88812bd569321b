"""A user's document, and the signatures on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256

from rdv_torch.documents.decoding import MAX_PAGES, decode_page, page_count
from rdv_torch.documents.files import ImageLike, read
from rdv_torch.documents.resolution import stated_dpi
from rdv_torch.errors import ImageError, NoSignatureError
from rdv_torch.finder.preparation import find_marks
from rdv_torch.finder.signature import Signature


@dataclass(frozen=True)
class Scan:
    """A document, with every signature on it found and lifted off.

    Args:
        name: What verdicts and errors call it.
        content: The bytes of its file.
        page: The one page to search, counted from 1. The default is all.
        crop: The left, top, right and bottom of the field to search. The default is the page.
        password: Opens a locked PDF. Any other file ignores it.

    Attributes:
        marks: The signatures, and the marks near them that the finder passed over.

    Raises:
        ImageError: The file cannot be read. ``NoSignatureError`` is the kind for an unsigned one,
            and ``PasswordError`` for a PDF whose password is missing or wrong.

    >>> from rdv_torch.synthesis.handwriting import signature
    >>> scan = Scan.open(signature(0, writer=1, index=1, forged=False))
    >>> scan.name, len(scan.signatures), scan.signatures[0].page
    ('image', 1, 1)
    """

    name: str
    content: bytes = field(repr=False)
    page: int | None = None
    crop: Sequence[int] | None = None
    password: str | None = field(default=None, repr=False, compare=False)
    marks: tuple[Signature, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "content", read(self.content, self.name).content)
        object.__setattr__(self, "crop", None if self.crop is None else tuple(map(int, self.crop)))
        object.__setattr__(self, "marks", tuple(self._find_marks()))

    @classmethod
    def open(
        cls,
        path: ImageLike,
        page: int | None = None,
        crop: Sequence[int] | None = None,
        name: str | None = None,
        password: str | None = None,
    ) -> "Scan":
        """The scan of a path, a data URL, an SVG, bytes, a stream, a PIL image or an array."""
        return cls(*read(path, name), page, crop, password)

    @property
    def signatures(self) -> list[Signature]:
        """Page by page, and the surest first. There is at least one."""
        return signatures_among(self.marks)

    @property
    def sha256(self) -> str:
        return self.marks[0].sha256

    def _find_marks(self) -> list[Signature]:
        """One page is in memory at a time."""
        digest, marks = sha256(self.content).hexdigest(), []
        for number in self._page_numbers():
            found = find_marks(
                decode_page(self.content, self.name, number, self.crop, self.password)
            )
            dpi = stated_dpi(self.content, self.name, number, self.password) if found else None
            marks += [
                replace(mark, file=self.name, name=self.name, sha256=digest, dpi=dpi)
                for mark in found
            ]
        signatures = signatures_among(marks)
        if not signatures:
            raise NoSignatureError(self.name)
        if len(signatures) > 1:
            signatures = [
                replace(signature, name=f"{self.name} (signature {number})")
                for number, signature in enumerate(signatures, 1)
            ]
        return signatures + [mark for mark in marks if mark.passed_over]

    def _page_numbers(self) -> Sequence[int]:
        if self.page is not None:
            return [self.page]
        count = page_count(self.content, self.name, self.password)
        if count > MAX_PAGES:
            raise ImageError(self.name, f"has more than {MAX_PAGES} pages; choose a page")
        return range(1, count + 1)


#: Whatever stands for one document.
Document = Scan | ImageLike


def as_scan(document: Document) -> Scan:
    return document if isinstance(document, Scan) else Scan.open(document)


def signatures_among(marks: Sequence[Signature]) -> list[Signature]:
    """Without the marks that the finder passed over."""
    return [mark for mark in marks if not mark.passed_over]
