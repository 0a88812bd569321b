"""Data URLs (RFC 2397), in which a web page's signature pad hands over its image."""

import binascii
import re
from base64 import b64decode
from urllib.parse import unquote_to_bytes

from rdv_torch.errors import ImageError

# A text file that holds one may start with a byte-order mark and white space.
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*data:(?P<type>[^,]{0,200}),", re.IGNORECASE)


def is_data_url(content: bytes) -> bool:
    """Whether ``content`` starts as a data URL does."""
    return _HEADER.match(content) is not None


def unwrapped(content: bytes, name: str) -> bytes:
    """The file inside a data URL, whatever type that claims. Any other content stays as it is.

    >>> unwrapped(b"data:image/png;base64,YWJj", "pad"), unwrapped(b"data:,a%20b", "pad")
    (b'abc', b'a b')
    """
    header = _HEADER.match(content)
    if header is None:
        return content
    data = unquote_to_bytes(content[header.end() :])
    if not data.strip():
        raise ImageError(name, "is an empty data URL; sign again")
    if not header["type"].lower().endswith(b";base64"):
        return data
    try:
        # Browsers take base64 without its padding, and Python ignores padding that is spare.
        return b64decode(data + b"==")
    except binascii.Error:
        raise ImageError(name, "is a data URL whose base64 is damaged; send it again") from None
