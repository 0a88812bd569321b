"""No frame of a TIFF spoils another, and a long one is not read to its end."""

import struct

import numpy as np
import pytest
from PIL import TiffImagePlugin

from rdv_torch.documents import decoding, tiffs
from rdv_torch.documents.decoding import decode, page_count
from rdv_torch.documents.resolution import stated_dpi
from rdv_torch.errors import ImageError
from tests.documents.drawn import GREY, tiff

MASK = (GREY > 135, {"subfiletype": 4, "photometric": "mask"})
UNSUPPORTED = (GREY.astype(np.float64), {})


@pytest.mark.parametrize("layout", [{}, {"byteorder": ">"}, {"bigtiff": True}], ids=str)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_mask_is_no_page_wherever_it_stands(layout, compression):
    first, second = ((pixels, {"compression": compression}) for pixels in (GREY, GREY.T))
    content = tiff(MASK, first, MASK, second, MASK, **layout)
    assert page_count(content, "scan") == 2
    np.testing.assert_array_equal(decode(content, "scan", 1), GREY)
    np.testing.assert_array_equal(decode(content, "scan", 2), GREY.T)


@pytest.mark.parametrize(("sound", "other"), [(1, 2), (2, 1)])
def test_an_unsupported_page_is_named_and_costs_no_other(sound, other):
    frames = {sound: (GREY, {"compression": "zlib"}), other: UNSUPPORTED}
    content = tiff(frames[1], frames[2])
    assert page_count(content, "scan") == 2
    np.testing.assert_array_equal(decode(content, "scan", sound), GREY)
    with pytest.raises(ImageError, match=f"page {other}: cannot be decoded.*choose another page"):
        decode(content, "scan", other)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_page_that_was_cut_off_is_not_passed_over():
    content = tiff((GREY, {}), (GREY, {}))
    content = content[: tiffs.page_offsets(content, "scan", 2)[1]]
    assert page_count(content, "scan") == 2
    np.testing.assert_array_equal(decode(content, "scan", 1), GREY)
    with pytest.raises(ImageError, match="page 2"):
        decode(content, "scan", 2)


def test_each_page_has_its_own_resolution_or_none():
    fax, scan = ({"resolution": dpi, "resolutionunit": 2} for dpi in ((200, 100), (300, 300)))
    content = tiff((GREY, fax), (GREY, {}), (GREY, scan), (GREY, {}))
    assert [stated_dpi(content, "scan", page) for page in (1, 2, 3, 4)] == [200, None, 300, None]
    assert [len(decode(content, "scan", page)) for page in (1, 2, 3, 4)] == [320, 160, 160, 160]


def test_counting_stops_at_the_limit_and_a_later_page_can_be_chosen(monkeypatch):
    content = tiff(*((np.full((2, 2), number, np.uint8), {}) for number in range(1, 21)))
    monkeypatch.setattr(decoding, "MAX_PAGES", 5)
    read = []

    class Counted(TiffImagePlugin.ImageFileDirectory_v2):
        def load(self, file):
            read.append(file.tell())
            super().load(file)

    monkeypatch.setattr(tiffs, "ImageFileDirectory_v2", Counted)
    assert page_count(content, "scan") == len(read) == 6
    assert decode(content, "scan", 17)[0, 0] == 17
    with pytest.raises(ImageError, match="has more than 5 pages; choose"):
        decode(content, "scan")
    with pytest.raises(ImageError, match="from 1 to 20"):
        decode(content, "scan", 21)


def test_an_endless_run_of_previews_is_not_followed():
    previews = [(GREY[:2, :2], {"subfiletype": 1})] * (tiffs.MOST_EXTRA_FRAMES + 1)
    content = tiff((GREY, {}), *previews)
    with pytest.raises(ImageError, match="previews or masks"):
        page_count(content, "scan")
    np.testing.assert_array_equal(decode(content, "scan", 1), GREY)


def test_frames_that_lead_in_a_ring_are_counted_once():
    content = bytearray(tiff((GREY, {})))
    (first,) = struct.unpack_from("<I", content, 4)
    (tags,) = struct.unpack_from("<H", content, first)
    struct.pack_into("<I", content, first + 2 + 12 * tags, first)
    assert page_count(bytes(content), "scan") == 1
