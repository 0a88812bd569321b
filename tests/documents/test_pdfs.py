"""Signature fields, and PDFs that are locked."""

import pickle
import traceback
from io import BytesIO

import numpy as np
import pytest
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, read_object

from rdv_torch.documents.decoding import decode, decode_page, page_count
from rdv_torch.documents.resolution import stated_dpi
from rdv_torch.errors import PasswordError
from tests.documents.drawn import IMAGE, ink_box, saved

A5_SCAN = saved(IMAGE.resize((583, 827)), "PDF", resolution=100)
PASSWORD = "sésame ouvre"


def written(writer):
    file = BytesIO()
    writer.write(file)
    return file.getvalue()


def signed_in_a_field(form):
    """A page whose only ink is a square of one inch, as the appearance of a signature field."""
    writer = PdfWriter()
    page = writer.add_blank_page(216, 216)

    def added(source):
        return writer._add_object(read_object(BytesIO(source.encode() + b" "), writer))

    ink = "0 0 72 72 re f"
    appearance = added(
        f"<</Subtype/Form/BBox[0 0 72 72]/Length {len(ink)}>>stream\n{ink}\nendstream"
    )
    field = added(
        "<</Type/Annot/Subtype/Widget/FT/Sig/T(customer)/F 4/Rect[72 72 144 144]"
        f"/AP<</N {appearance.idnum} 0 R>>>>"
    )
    page[NameObject("/Annots")] = ArrayObject([field])
    if form != "dropped":
        fields = {NameObject("/Fields"): ArrayObject([field] if form == "whole" else [])}
        writer.root_object[NameObject("/AcroForm")] = DictionaryObject(fields)
    return written(writer)


def locked(password, algorithm="AES-128"):
    writer = PdfWriter(clone_from=BytesIO(A5_SCAN))
    writer.encrypt(password, "the owner's", algorithm=algorithm)
    return written(writer)


@pytest.mark.parametrize("form", ["whole", "emptied", "dropped"])
def test_a_signature_field_is_drawn_whatever_became_of_its_form(form):
    box = ink_box(decode(signed_in_a_field(form), "contract"))
    assert box == pytest.approx((300, 300, 600, 600), abs=1)


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_the_password_opens_a_locked_file(algorithm):
    content = locked(PASSWORD, algorithm)
    assert page_count(content, "scan", password=PASSWORD) == 1
    assert stated_dpi(content, "scan", 1, password=PASSWORD) == 300
    page = decode_page(content, "scan", password=PASSWORD)
    np.testing.assert_array_equal(page.grey, decode(A5_SCAN, "scan"))


@pytest.mark.parametrize("function", [page_count, decode_page])
@pytest.mark.parametrize(
    ("password", "cause"),
    [(None, "needs a"), ("", "needs a"), ("barley", "is wrong"), ("barley\udce9", "is wrong")],
    ids=["none", "empty", "wrong", "undecodable"],
)
def test_a_missing_or_wrong_password_is_named_and_never_quoted(function, password, cause):
    with pytest.raises(PasswordError, match=cause) as raised:
        function(locked(PASSWORD), "scan", password=password)
    assert pickle.loads(pickle.dumps(raised.value)).code == "needs_password"
    assert "barley" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "content", [A5_SCAN, locked(""), saved(IMAGE)], ids=["open", "restricted", "image"]
)
def test_a_password_that_a_file_does_not_need_is_ignored(content):
    assert page_count(content, "scan", password=PASSWORD) == 1
