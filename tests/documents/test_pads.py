"""What signature pads send: SVG and data URLs."""

from base64 import b64encode, encodebytes
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

from rdv_torch.documents import formats, svgs
from rdv_torch.documents.decoding import decode, page_count
from rdv_torch.documents.files import read
from rdv_torch.documents.resolution import stated_dpi
from rdv_torch.errors import ImageError
from rdv_torch.verification.folders import references_in
from tests.documents.drawn import GREY, IMAGE, INK_BOX, difference, ink_box, saved

PNG = saved(IMAGE, dpi=(300, 300))
BASE64 = b64encode(PNG).decode()
URL = f"data:image/png;base64,{BASE64}"
NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
STROKE = '<path d="M63 43H177V97H63Z" fill="none" stroke="#000" stroke-width="6"/>'


def svg(body=STROKE, size='viewBox="0 0 240 160"'):
    return f"<svg {NAMESPACES} {size}>{body}</svg>"


def decoded(image):
    name, content = read(image)
    return decode(content, name)


@pytest.fixture(autouse=True)
def _small_drawings(monkeypatch):
    monkeypatch.setattr(svgs, "LONG_SIDE", 480)


URLS = {
    "plain": URL,
    "unpadded, in capitals": f"DATA:IMAGE/PNG;BASE64,{BASE64.rstrip('=')}",
    "in lines, as an editor saves it": f"\ufeffdata:;base64,{encodebytes(PNG).decode()}\r\n",
    "escaped": f"data:image/png,{quote(PNG)}",
    "of the wrong type": f"data:image/jpeg;charset=utf-8;base64,{quote(BASE64)}",
}


@pytest.mark.parametrize("form", URLS)
def test_a_data_url_is_taken_as_text_as_bytes_and_as_a_file(form, tmp_path):
    content = URLS[form].encode()
    (tmp_path / "pad.txt").write_bytes(content)
    for given in (URLS[form], content, tmp_path / "pad.txt"):
        np.testing.assert_array_equal(decoded(given), GREY)
    assert read(URLS[form]).name == "image"
    assert page_count(content, "pad") == 1
    assert stated_dpi(content, "pad", 1) == pytest.approx(300, abs=0.1)


DRAWINGS = {
    "plain": svg(),
    "in pixels": svg(size='width="240" height="160"'),
    "in millimetres": svg(size='width="60mm" height="40mm" viewBox="0 0 240 160"'),
    "in per cent": svg(size='width="100%" height="100%" viewBox="0 0 240 160"'),
    "vast": svg(size='width="2400000" height="1600000" viewBox="0 0 240 160"'),
    "with no namespace": svg().replace(NAMESPACES, ""),
    "with a prolog": '\ufeff\n<?xml version="1.0"?><!-- Zoë --><!DOCTYPE svg>' + svg(),
    "by reference": svg(f'<defs><g id="ink">{STROKE}</g></defs><use xlink:href="#ink"/>'),
    "in base64": f"data:image/svg+xml;base64,{b64encode(svg().encode()).decode()}",
    "in a bare URL": f"data:image/svg+xml;utf8,{svg()}",
    "embedded": svg(f'<image width="240" height="160" xlink:href="{URL}"/>'),
}


@pytest.mark.parametrize("form", DRAWINGS)
def test_an_svg_is_drawn_at_one_size_whatever_it_claims(form):
    grey = decoded(DRAWINGS[form])
    assert grey.shape == (320, 480)
    assert ink_box(grey) == pytest.approx(2 * np.array(INK_BOX), abs=1)
    assert page_count(DRAWINGS[form].encode(), "pad") == 1
    assert stated_dpi(DRAWINGS[form].encode(), "pad", 1) is None


def test_white_ink_on_nothing_stays_visible():
    assert difference(255 - decoded(svg(STROKE.replace("#000", "#fff"))), decoded(svg())) < 1


@pytest.mark.parametrize(
    "markup",
    [
        svg('<image width="240" height="160" href="PATH"/>'),
        svg('<image width="240" height="160" xlink:href="other.png"/>'),
        svg('<filter id="f"><feImage href="PATH"/></filter><g filter="url(#f)"/>'),
        '<!DOCTYPE svg [<!ENTITY e "PATH">]>' + svg('<image href="&e;"/>'),
        '<!DOCTYPE svg [<!ENTITY e SYSTEM "other.svg">]>' + svg("&e;"),
        svg(f"""<image href="data:image/svg+xml,{quote(svg('<image href="other.png"/>'))}"/>"""),
    ],
    ids=["absolute", "relative", "filter", "entity", "external entity", "nested"],
)
def test_an_svg_that_needs_another_file_is_refused(markup, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IMAGE.save("other.png")
    Path("other.svg").write_text(svg())
    with pytest.raises(ImageError, match="SVG"):
        decoded(markup.replace("PATH", str(tmp_path / "other.png")))


def test_no_other_link_is_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("other.svg").write_text(svg(f'<g id="ink">{STROKE}</g>'))
    Path("other.css").write_text("rect { fill: black !important }")
    body = '<style>@import "other.css";</style><rect width="9" height="9" fill="none"/>'
    assert ink_box(decoded(svg(body + '<use href="other.svg#ink"/>'))) is None


@pytest.mark.parametrize(
    "body",
    [
        "<g>" * 900 + STROKE + "</g>" * 900,
        "".join(f'<use id="n{n}" href="#n{n + 1}"/>' for n in range(900)),
        "".join(f'<mask id="n{n}" mask="url(#n{n + 1})"/>' for n in range(900)),
    ],
    ids=["groups", "uses", "masks"],
)
def test_an_svg_too_deep_for_the_renderer_is_refused(body):
    with pytest.raises(ImageError, match="levels deep"):
        decoded(svg(body))


def test_the_pixel_limit_holds_for_embedded_pictures(monkeypatch):
    monkeypatch.setattr(formats, "MAX_PIXELS", 480 * 320)
    with pytest.raises(ImageError, match="megapixels"):
        decoded(svg(f'<image href="{URL}"/>' * 5))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (URL[:-300], "unreadable|damaged"),
        ("data:image/png;base64,iVBORw0KG", "base64 is damaged"),
        ("data:image/png;base64,", "empty"),
        ("data:text/plain,iVBOR", "not an image"),
        (Path(URL), "save it to a file"),
        (BASE64 * 3, "cannot be opened"),
        (svg("<iVBOR>"), "damaged or empty SVG"),
        (svg("<iVBOR/>", 'width="0" height="0"'), "damaged or empty SVG"),
    ],
    ids=["cut", "base64", "empty", "text", "path", "bare base64", "unclosed", "no size"],
)
def test_an_error_never_quotes_the_data(given, cause):
    with pytest.raises(ImageError, match=f"^image: .*({cause})") as raised:
        decoded(given)
    assert "iVBOR" not in str(raised.value)


def test_without_its_extra_an_svg_says_which_to_install(monkeypatch):
    monkeypatch.setattr(svgs, "find_spec", lambda module: None)
    with pytest.raises(ImageError, match="extra `svg`"):
        decoded(svg())


def test_a_folder_of_references_may_hold_drawings(tmp_path):
    (tmp_path / "1.svg").write_text(svg())
    assert references_in(tmp_path) == [tmp_path / "1.svg"]
