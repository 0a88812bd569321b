"""An SVG as an image, drawn by resvg from nothing but the file itself."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from io import BytesIO
from xml.etree import ElementTree

from PIL import Image, UnidentifiedImageError

from rdv_torch.documents import data_urls
from rdv_torch.documents.formats import require_size, unsupported
from rdv_torch.errors import ImageError

# A drawing has no resolution, so its longer side is given this many pixels, which a crop counts.
# A pad's thinnest line is then several pixels wide, and an A4 page has 170 to the inch.
LONG_SIDE = 2000
# Drawing programs nest a few levels. Some hundreds overflow resvg's stack, which ends the process.
MOST_LEVELS = 64

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[?!].{0,4000}?)?<(?:\w+:)?svg[\s>/]", re.DOTALL)
_CSS_DPI = 96
_LINK_WITHIN = re.compile(r"#([^\s'\")]+)")
# resvg opens the file that one of these elements names. It follows no other link.
_PICTURE_ELEMENTS = ("image", "feImage")
_PICTURE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def is_svg(content: bytes) -> bool:
    """Whether an ``svg`` element opens the file, after any declarations and comments."""
    return _START.match(content) is not None


def render(content: bytes, name: str) -> Image.Image:
    """The drawing in RGBA. Text is left out, since it would need the machine's fonts."""
    if not find_spec("resvg_py"):
        raise ImageError(name, "is an SVG, which needs the extra `svg`; or save it as PNG")
    from resvg_py import svg_to_bytes

    # The parser's and the renderer's own messages may quote the drawing, so neither is passed on.
    damaged = ImageError(name, "is a damaged or empty SVG; save or sign it again")
    try:
        root = ElementTree.fromstring(content.removeprefix(b"\xef\xbb\xbf").lstrip())
    except (ElementTree.ParseError, LookupError, ValueError):
        raise damaged from None
    _require_shallow(root, name)
    _require_own_pictures(root, name)
    # The renderer gets the tree that was checked, in which no entity is left to expand.
    markup = ElementTree.tostring(root, encoding="unicode")
    try:
        png = svg_to_bytes(
            markup, width=LONG_SIDE, height=LONG_SIDE, dpi=_CSS_DPI, skip_system_fonts=True
        )
    except ValueError:
        raise damaged from None
    return Image.open(BytesIO(png), formats=["PNG"])


def _require_shallow(root: ElementTree.Element, name: str) -> None:
    """An element's next level is its children, and the elements that its attributes name."""
    by_id = {element.get("id"): element for element in root.iter()}
    level = {root}
    for _ in range(MOST_LEVELS):
        values = " ".join(value for element in level for value in element.attrib.values())
        linked = {by_id[link] for link in _LINK_WITHIN.findall(values) if link in by_id}
        level = linked.union(*level)
    if level:
        raise unsupported(name, f"an SVG nested more than {MOST_LEVELS} levels deep")


def _require_own_pictures(root: ElementTree.Element, name: str) -> None:
    """Refuse a picture that lies elsewhere, and more embedded pixels than one page may have."""
    pixels = 0
    for link in _picture_links(root):
        if not (link.startswith(b"data:") and data_urls.is_data_url(link)):
            cause = "is an SVG that links to a picture elsewhere, which is never loaded"
            raise ImageError(name, f"{cause}; embed the picture, or save it as PNG")
        try:
            picture = Image.open(BytesIO(data_urls.unwrapped(link, name)), formats=_PICTURE_FORMATS)
        except UnidentifiedImageError:
            kind = "an SVG that embeds something other than a PNG, JPEG, GIF or WebP"
            raise unsupported(name, kind) from None
        pixels += picture.width * picture.height
    require_size(name, pixels, 1)


def _picture_links(root: ElementTree.Element) -> Iterator[bytes]:
    for element in root.iter():
        if _local_name(element.tag) in _PICTURE_ELEMENTS:
            links = (value for key, value in element.items() if _local_name(key) == "href")
            yield from map(str.encode, links)


def _local_name(name: str) -> str:
    """ElementTree writes a namespace in braces before the name."""
    return name.rpartition("}")[2]
