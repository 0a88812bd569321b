"""Verifying documents, and the report on them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.page.support import (
    ANN,
    DESKTOP,
    PHONE,
    assert_accessible,
    button,
    drag,
    hold,
    link,
    press,
    printed,
)
from tests.support import locked_pdf, signed

pytestmark = pytest.mark.servers

BLANK = np.full((200, 300), 250, np.uint8)


def verify(page, *files):
    """Against Ann, who is found by a part of her name without its accent."""
    if not page.locator(".chips li").count():
        page.get_by_role("combobox", name="Writers").fill("ann")
        page.keyboard.press("Enter")
        expect(page.locator(".chips li")).to_contain_text(ANN)
    if files:
        page.get_by_label("Choose documents").set_input_files(files)
    press(page, button(page, "Verify"))


def verdict(page):
    return page.get_by_label("The verdict").get_by_role("heading", level=2)


def save_pages(name, *pages):
    first, *others = (Image.fromarray(page) for page in pages)
    first.save(name, save_all=True, append_images=others, quality=95, resolution=300)


def test_several_files_are_judged_and_each_turns_to_its_signature(visit):
    save_pages("letter.tif", BLANK, signed(6))
    Path("notes.txt").write_text("Dear Sir")
    page = visit("clerk", "verify")
    verify(page, "letter.tif", "genuine.png", "notes.txt")
    expect(page.locator(".documents .open")).to_have_text(
        ["letter.tif Accepted", "genuine.png Accepted", "notes.txt Not judged"]
    )
    expect(page.get_by_alt_text("Page 2 of the document")).to_be_visible()
    expect(page.locator(".box.chosen")).to_have_text(f"1 · {ANN}")
    assert_accessible(page)
    button(page, f"Remove {ANN}").click()
    expect(verdict(page)).to_be_hidden()


def test_an_app_verifies_for_an_account_and_sees_nothing_else(visit):
    page = visit("app", "record")
    expect(page.locator("#views a")).to_have_text(["Verify"])
    page.get_by_text("An account's mandate").click()
    page.get_by_role("combobox", name="Account").fill("0042")
    page.get_by_label("Choose documents").set_input_files("genuine.png")
    page.get_by_label("Amount").fill("12000")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Still to sign: 1 of group A")).to_be_visible()
    expect(page.get_by_text("genuine.png, account 0042, 12,000.00")).to_be_visible()
    expect(page.locator("img.reference").or_(link(page, "Report"))).to_have_count(0)


def test_a_signature_from_the_screen_is_sent_as_strokes(visit):
    page = visit("clerk", "verify", PHONE)
    button(page, "Sign on the screen").click()
    pad = page.get_by_label("The signature pad").bounding_box()
    for step, angle in enumerate(np.linspace(0, 25, 70)):
        across, down = (
            0.1 + angle / 32 + np.cos(angle) / 20,
            0.5 + np.sin(angle) * np.cos(angle / 5) / 4,
        )
        page.mouse.move(pad["x"] + across * pad["width"], pad["y"] + down * pad["height"])
        if not step:
            page.mouse.down()
    page.mouse.up()
    assert_accessible(page)
    button(page, "Use this signature").click()
    verify(page)
    # Only the service's drawing of strokes has this width.
    expect(page.get_by_alt_text("Page 1 of the document")).to_have_js_property("naturalWidth", 680)
    expect(verdict(page)).to_be_visible()
    expect(verdict(page)).not_to_have_text("Accepted")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_page_stays_under_the_pointer_while_a_box_is_drawn(visit, size):
    page = visit("clerk", "verify", size)
    verify(page, "cheque.jpg")
    expect(verdict(page)).to_have_text("Accepted")
    button(page, "Keep as a case").scroll_into_view_if_needed()
    before, *during = drag(page, (0.62, 0.55), (0.98, 0.88))
    assert during == [before, before]
    expect(page.get_by_text("only your box on page 1")).to_be_visible()
    expect(page.locator(".box.chosen")).to_have_text(f"1 · {ANN}")


def test_a_box_belongs_to_the_page_in_sight_while_another_is_loading(visit):
    save_pages("letter.tif", BLANK, signed(6))
    page = visit("clerk", "verify")
    page.get_by_label("Choose documents").set_input_files("letter.tif")
    expect(page.get_by_alt_text("Page 1 of the document")).to_be_visible()
    hold(page, "**/v1/preview")
    verify(page)
    expect(verdict(page)).to_have_text("Accepted")
    drag(page, (0.2, 0.2), (0.8, 0.8))
    expect(page.get_by_text("only your box on page 1")).to_be_visible()


def test_a_box_is_drawn_by_keyboard(visit):
    page = visit("clerk", "verify")
    verify(page, "genuine.png")
    expect(verdict(page)).to_have_text("Accepted")
    press(page, button(page, "Draw a box"))
    for key, times in (
        ("ArrowLeft", 15),
        ("ArrowUp", 20),
        ("Shift+ArrowRight", 30),
        ("Shift+ArrowDown", 40),
    ):
        for _ in range(times):
            page.keyboard.press(key)
    page.keyboard.press("Enter")
    expect(page.get_by_text("only your box on page 1")).to_be_visible()
    expect(verdict(page)).to_have_text("Accepted")


def test_a_case_number_belongs_to_one_document_and_leaves_its_verdict_alone(visit, service):
    page = visit("clerk", "verify")
    verify(page, "cheque.jpg")
    page.get_by_label("Case number").press_sequentially("<b>17/4")
    expect(verdict(page)).to_have_text("Accepted")
    (sheet,) = printed(page)
    assert all(words in sheet for words in ("<b>17/4", "cheque.jpg", ANN, "Accepted"))
    assert not any(words in sheet for words in ("Choose", "Keep", "Sign out", "Draw a box"))

    link(page, "Report").click()
    expect(page.get_by_text("For an examiner")).to_be_visible()
    assert_accessible(page)
    sheets = printed(page)
    assert len(sheets) in (3, 4)  # as the machine's fonts have it
    for sheet in sheets:
        assert f"Case <b>17/4 Writer {ANN} File cheque.jpg" in sheet
        assert "Print" not in sheet
    with page.expect_download() as saving:
        button(page, "Save").click()
    assert "&lt;b&gt;17/4" in saving.value.path().read_text("utf-8")

    page.go_back()
    button(page, "Keep as a case").click()
    expect(page.locator(".notice")).to_contain_text("It is kept as case <b>17/4")
    verify(page, "genuine.png")
    expect(page.get_by_label("Case number")).to_have_value("")
    link(page, "Report").click()
    expect(page.locator(".running").first).to_have_text(f"Writer {ANN} File genuine.png: accepted")


def test_the_last_page_of_a_file_that_is_too_long_to_search_is_judged(visit):
    save_pages("long.pdf", *[BLANK] * 31, signed(6))
    page = visit("clerk", "verify")
    page.get_by_label("Choose documents").set_input_files("long.pdf")
    page.get_by_label("Page", exact=True).select_option("32")
    verify(page)
    expect(verdict(page)).to_have_text("Accepted")
    expect(page.get_by_text("long.pdf, only page 32")).to_be_visible()


def test_a_locked_pdf_is_asked_about_until_it_opens(visit):
    Path("locked.pdf").write_bytes(locked_pdf(signed(6), "sesame"))
    page = visit("clerk", "verify")
    page.get_by_label("Choose documents").set_input_files("locked.pdf")
    expect(page.get_by_label("The PDF's password")).to_be_focused()
    page.keyboard.type("guess\n")
    expect(page.get_by_text("That password is wrong.")).to_be_visible()
    page.keyboard.type("sesame\n")
    verify(page)
    expect(verdict(page)).to_have_text("Accepted")


def test_an_answer_to_an_earlier_question_is_never_shown(visit):
    page = visit("clerk", "verify")
    held = hold(page, "**/v1/verify")
    with page.expect_request("**/v1/verify"):
        verify(page, "genuine.png")
    button(page, f"Remove {ANN}").click()
    held[0].continue_()
    expect(button(page, "Verify")).to_be_enabled()
    expect(verdict(page)).to_be_hidden()
