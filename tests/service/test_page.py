"""The page, and the report as it is printed, in a real browser."""

import os
import shutil
from pathlib import Path

import pypdfium2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import locked_pdf, rdv, signed

NAME = "<img src=x> O'Neil/2"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def test_a_clerk_enrols_and_verifies_on_a_phone_and_by_keyboard(service, browser):
    page, requests, faults = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: dialog.accept())

    def press(role, name, key="Enter"):
        page.get_by_role(role, name=name, exact=True).press(key)

    def decision():
        press("button", "Verify")
        expect(page.locator("#decision")).to_be_focused()
        return page.locator("#verdict").get_attribute("data-decision")

    page.goto(f"{service.url}#token=wrong")
    expect(page.get_by_text("That is not the service's token.")).to_be_visible()
    page.goto(service.link)
    enrolling = page.get_by_text("Enrol a writer, or add references")
    expect(enrolling).to_be_visible()
    enrolling.press("Enter")
    if not page.get_by_label("Name").is_visible():  # an empty gallery had opened it already
        enrolling.press("Enter")
    assert page.url == service.url
    page.get_by_label("Cards or documents").set_input_files("card.png")
    page.get_by_label("Name").fill(NAME)
    page.keyboard.press("Enter")
    expect(page.locator("#writer-status")).to_have_text(f"{NAME} now has 3 references.")
    press("button", "Remove reference 2")
    expect(page.locator("#writer-status")).to_have_text(f"{NAME} now has 2 references.")
    expect(page.locator("#references img")).to_have_count(2)
    press("button", "Remove this writer")
    expect(page.locator("#writer-status")).to_have_text(f"{NAME} was erased.")

    page.get_by_label("Whose signature").select_option("alice")
    page.get_by_label("Drop a scan").set_input_files("form.jpg")
    expect(page.locator(".box")).to_have_count(2)
    assert decision() == "accept"
    report = page.frame_locator("#report")
    expect(report.get_by_text("support to proposition 1")).to_be_visible()
    for root in (page.locator("html"), report.locator("html")):
        for font in ("monospace", ""):  # a wide one, and then the system's own
            root.locator("body").evaluate("(body, font) => body.style.fontFamily = font", font)
            assert root.evaluate("root => root.scrollWidth <= root.clientWidth")

    witness = max(page.locator(".box").all(), key=lambda box: box.bounding_box()["x"])
    press("radio", f"Signature {witness.inner_text()}, on page 1", "Space")
    expect(page.locator("#verdict")).to_be_hidden()
    assert decision() == "reject"

    page.locator("#picture").scroll_into_view_if_needed()
    sheet = page.locator("#picture").bounding_box()
    for x, y, button in ((0.1, 0.05, page.mouse.down), (0.9, 0.4, page.mouse.up)):
        page.mouse.move(sheet["x"] + x * sheet["width"], sheet["y"] + y * sheet["height"])
        button()
    assert int(page.get_by_label("Right").input_value()) == pytest.approx(0.9 * 1654, abs=8)
    assert decision() == "unjudged"

    assert faults == []
    assert all(url.removeprefix("blob:").startswith(service.url) for url in requests)


def test_the_page_asks_for_a_password_when_a_pdf_needs_one(service, browser):
    Path("locked.pdf").write_bytes(locked_pdf(signed(6), "sesame"))
    page = browser.new_page()
    page.goto(service.link)
    page.get_by_label("Whose signature").select_option("alice")
    page.get_by_label("Drop a scan").set_input_files("locked.pdf")
    for typed, said in (("guess", "the password is wrong"), ("sesame", "Found 1 signature")):
        expect(page.get_by_label("The PDF's password")).to_be_focused()
        page.keyboard.type(f"{typed}\n")
        expect(page.locator("#document-status")).to_contain_text(said)
    page.get_by_role("button", name="Verify").click()
    expect(page.locator("#decision")).to_contain_text("Accepted")

    page.get_by_text("Enrol a writer, or add references").click()
    page.get_by_label("Cards or documents").set_input_files("locked.pdf")
    page.get_by_label("Name").fill("fay")
    page.keyboard.press("Enter")
    expect(page.get_by_label("The cards' password")).to_be_focused()
    page.keyboard.type("sesame\n")
    expect(page.locator("#writer-status")).to_contain_text("fay now has 1 reference.")
    service.client.delete("v1/writers/fay")


def test_every_printed_sheet_of_evidence_bears_its_own_verdict(samples, browser):
    files = "cheque.jpg", "stranger.png"
    head = "--case", "<b>17</b>", "--examiner", "A. Example", "--date", "1 May 2025"
    rdv("verify", *files, "--references", "alice", "--report", "e.html", *head)
    page = browser.new_page()
    page.goto((samples / "e.html").as_uri())
    printed = pypdfium2.PdfDocument(page.pdf(format="Letter"))
    sheets = [" ".join(sheet.get_textpage().get_text_bounded().split()) for sheet in printed]
    verdicts = "cheque.jpg: accepted", "stranger.png: rejected"
    borne = [[verdict in sheet for verdict in verdicts] for sheet in sheets]
    assert borne == [[True, False]] * 2 + [[False, True]] * 2 + [[False, False]]
    assert all(words in sheets[0] for words in (*head[1::2], "As submitted", "proposition 1"))
    assert all(words in sheets[-1] for words in ("The verbal scale", "Method and limits"))
