"""A user's document, and the signatures on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256

from rdv_torch.documents.decoding import MAX_PAGES, decode_page, page_count
from rdv_torch.documents.files import ImageLike, read
from rdv_torch.documents.resolution import stated_dpi
from rdv_torch.errors import ImageError, NoSignatureError
from rdv_torch.finder.preparation import find_marks, likeliest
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
        marks: The signatures, and the likeliest of the marks that the finder passed over.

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
        """Read a document, and find its signatures.

        Args:
            path: A path, a data URL, an SVG, a file's bytes, a binary stream, a PIL image, the
                strokes of a pad, or an array ``(height, width)`` that may have an axis of 1 to 4
                channels.
            page: The one page to search, counted from 1. The default is all.
            crop: The left, top, right and bottom of the field to search. The default is the page.
            name: What verdicts and errors call it. The default is the path, if there is one.
            password: Opens a locked PDF. Any other file ignores it.

        Returns:
            The scan, which any number of verifications may use.

        Raises:
            ImageError: The file cannot be read or bears no signature, or its password is wrong.

        Examples:
            >>> from rdv_torch.synthesis.handwriting import signature
            >>> Scan.open(signature(0, writer=1, index=1, forged=False), page=1, name="card").name
            'card'
        """
        return cls(*read(path, name), page, crop, password)

    @property
    def signatures(self) -> list[Signature]:
        """Page by page, and the surest first. There is at least one."""
        return signatures_among(self.marks)

    @property
    def sha256(self) -> str:
        return self.marks[0].sha256

    def _find_marks(self) -> list[Signature]:
        marks = marks_in(self.content, self.name, self.page, self.crop, self.password)
        signatures = signatures_among(marks)
        if not signatures:
            raise NoSignatureError(self.name)
        if len(signatures) > 1:
            signatures = [
                replace(signature, name=f"{self.name} (signature {number})")
                for number, signature in enumerate(signatures, 1)
            ]
        return signatures + likeliest([mark for mark in marks if mark.passed_over])


#: Whatever stands for one document.
Document = Scan | ImageLike


def as_scan(document: Document) -> Scan:
    return document if isinstance(document, Scan) else Scan.open(document)


def signatures_among(marks: Sequence[Signature]) -> list[Signature]:
    """Without the marks that the finder passed over."""
    return [mark for mark in marks if not mark.passed_over]


def marks_in(
    content: bytes, name: str, page: int | None, crop: Sequence[int] | None, password: str | None
) -> list[Signature]:
    """The marks on one page or on all, which may be none. One page is in memory at a time."""
    numbers = range(1, page_count(content, name, password) + 1) if page is None else [page]
    if len(numbers) > MAX_PAGES:
        raise ImageError(name, f"has more than {MAX_PAGES} pages; choose a page")
    digest, marks = sha256(content).hexdigest(), []
    for number in numbers:
        found = find_marks(decode_page(content, name, number, crop, password))
        dpi = stated_dpi(content, name, number, password) if found else None
        marks += [replace(mark, file=name, name=name, sha256=digest, dpi=dpi) for mark in found]
    return marks
