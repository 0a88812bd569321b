"""A TIFF's pages. Each is opened as a file of its own, so that no other frame can spoil it."""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import PREFIXES, ImageFileDirectory_v2

from rdv_torch.errors import ImageError

# A page comes with a mask and a few previews. A longer run of them is not searched for a page.
MOST_EXTRA_FRAMES = 64

# Values of TIFF 6.0's tags.
_PREVIEW_OR_MASK = 0b101  # NewSubfileType
_PREVIEW = 2  # SubfileType
_MASK = 4  # PhotometricInterpretation
_BIG_TIFF = 43  # the version in the header


def is_tiff(content: bytes) -> bool:
    """Whether the file starts as a TIFF or a BigTIFF does."""
    return content.startswith(tuple(PREFIXES))


def page_offsets(content: bytes, name: str, most: int) -> list[int]:
    """Where the directories of the first ``most`` pages lie. Nothing beyond them is read."""
    first_frame = ImageFileDirectory_v2(_header(content)).next
    return list(islice(_page_offsets(content, name), most)) or [first_frame]


def starting_at(content: bytes, offset: int) -> bytes:
    """The file, with the directory at ``offset`` as its first."""
    header = _header(content)
    # The second half of the header is the offset of the first directory.
    half = len(header) // 2
    pointer = offset.to_bytes(half, "little" if header.startswith(b"II") else "big")
    if header.endswith(pointer):
        return content
    return b"".join([header[:half], pointer, memoryview(content)[len(header) :]])


def _header(content: bytes) -> bytes:
    return content[:16] if content[2] == _BIG_TIFF else content[:8]


def _page_offsets(content: bytes, name: str) -> Iterator[int]:
    """A frame that cannot be read counts as a page, so that it is never passed over in silence."""
    file = BytesIO(content)
    directory = ImageFileDirectory_v2(_header(content))
    seen = set()
    extra_frames = 0
    while (offset := directory.next) and offset not in seen:
        seen.add(offset)
        file.seek(offset)
        directory.load(file)
        if _is_page(directory):
            extra_frames = 0
            yield offset
            continue
        extra_frames += 1
        if extra_frames > MOST_EXTRA_FRAMES:
            cause = f"has more than {MOST_EXTRA_FRAMES} previews or masks in a row"
            raise ImageError(name, f"{cause}; save the page with the signature on its own")


def _is_page(directory: ImageFileDirectory_v2) -> bool:
    return not (
        directory.get(Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK
        or directory.get(Tag.SubfileType) == _PREVIEW
        or directory.get(Tag.PhotometricInterpretation) == _MASK
    )
