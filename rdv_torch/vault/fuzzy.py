"""The fuzzy vault of Juels and Sudan: a key as a polynomial, whose points are hidden among chaff.

The key is the message of a Reed–Solomon codeword, and each of the word's bytes is a point that
belongs to one feature. The points of features that the writer's signature has stay as they are;
the others are replaced by chaff. A signature picks the points of the features that it has. One
that it misses is an erasure, and chaff that it picks is an error, so the key comes back if

    missed + picked chaff ≤ GENUINE − the key's length.

With one error more, it comes back only by rare luck in the chaff.

Each feature has a single point. With two, one for each sign, the code's parity checks would be
linear equations in the signs, and anyone could solve them.
"""

import secrets
from threading import Lock

import numpy as np
from reedsolo import ReedSolomonError, RSCodec

Array = np.ndarray

#: The longest codeword of bytes, and how many of its points are not chaff.
POINTS, GENUINE = 255, 128

# reedsolo keeps its tables in global variables, and builds them anew for each codec.
_TABLES = Lock()


def hide(key: bytes, present: Array) -> bytes:
    """``POINTS`` bytes, of which those where ``present`` is true lie on the key's polynomial.

    >>> present = np.arange(POINTS) < GENUINE
    >>> reveal(hide(b"key", present), present, key_length=3)
    b'key'
    """
    with _TABLES:
        word = _codec(len(key)).encode(key)
    pairs = zip(word, present, strict=True)
    return bytes(point if is_genuine else _chaff(point) for point, is_genuine in pairs)


def reveal(points: bytes, picked: Array, key_length: int) -> bytes | None:
    """The key that the ``picked`` points agree on, if any. It may still be the wrong one."""
    erased = np.flatnonzero(~picked).tolist()
    try:
        with _TABLES:
            return bytes(_codec(key_length).decode(points, erase_pos=erased)[0])
    except ReedSolomonError:
        return None


def _chaff(point: int) -> int:
    """Any other byte, each as likely as the next."""
    return point ^ (1 + secrets.randbelow(255))


def _codec(key_length: int) -> RSCodec:
    # The format depends on these settings, so they are not left to the library's defaults.
    return RSCodec(POINTS - key_length, POINTS, fcr=0, prim=0x11D, generator=2)
