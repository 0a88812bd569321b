"""A clerk's job: clearing the open cases."""

import pytest
from playwright.sync_api import expect

from tests.page.support import (
    ANN,
    BEN,
    PHONE,
    assert_accessible,
    button,
    drag,
    hold,
    link,
    press,
    printed,
)

pytestmark = pytest.mark.servers

#: The customer's signature on the sample form, in shares of the page.
SIGNATURE = (0.05, 0.48), (0.5, 0.68)
UNDECIDED = "The kept picture cannot decide this. Compare it yourself"


def await_case(page, case):
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Case {case}")
    expect(button(page, "Reject")).to_be_enabled()


def decisions(service, case):
    kept = service.client.get(f"v1/cases/{case}").json()
    return [(each["person"], each["decision"], each["note"]) for each in kept["decisions"]]


def test_a_clerk_clears_the_day_by_keyboard(visit, service):
    page = visit("clerk")
    expect(page.locator("#views a")).to_have_text(["Cases", "Verify", "Writers", "Accounts"])
    expect(page.locator("tbody tr")).to_contain_text(
        ["Mandate not met004212,000.00", "Also on another document0077", "No signature found"]
    )
    assert_accessible(page)

    with page.expect_response("**/twice/pictures/1"):  # The next case is loaded ahead.
        page.keyboard.press("Enter")
    await_case(page, "short/1")
    expect(page.get_by_text("Still to sign: 1 of group A")).to_be_visible()
    expect(page.locator(".box:not(.draft)")).to_have_text([f"1 · {ANN}"])
    assert_accessible(page)
    page.keyboard.press("a")
    expect(page.get_by_label("Note")).to_be_focused()
    assert decisions(service, "short%2F1") == []
    page.keyboard.type("Ben agreed.\n")

    await_case(page, "twice")
    expect(page.get_by_text("The same on case short/1")).to_be_visible()
    page.keyboard.press("s")
    await_case(page, "unfound")
    page.keyboard.press("r")
    await_case(page, "twice")
    page.keyboard.press("a")
    expect(page.get_by_text("clerk accepted, and a second person must agree")).to_be_visible()
    assert [decisions(service, case) for case in ("short%2F1", "twice", "unfound")] == [
        [("clerk", "accept", "Ben agreed.")],
        [("clerk", "accept", "")],
        [("clerk", "reject", "")],
    ]


def test_a_doubled_key_settles_one_case_and_a_lost_race_is_told(visit, service):
    page = visit("clerk", "cases/short%2F1")
    await_case(page, "short/1")
    page.evaluate(
        """new MutationObserver(() => document.body.dispatchEvent(
               new KeyboardEvent("keydown", { key: "r", bubbles: true }),
           )).observe(document.querySelector("main"), { childList: true })"""
    )
    page.keyboard.press("r")
    await_case(page, "twice")
    assert decisions(service, "twice") == []

    service.client.post("v1/cases/twice/decision", json={"decision": "reject"})
    page.keyboard.press("a")
    expect(page.locator(".notice.warning")).to_contain_text("administrator has rejected it")
    await_case(page, "unfound")


def test_all_references_are_in_sight_at_one_scale_and_zoom_together(visit):
    def scales():
        found = tiles.evaluate_all("tiles => tiles.map(tile => tile.getScreenCTM().a)")
        assert found == pytest.approx([found[0]] * 6, rel=0.002)
        return found[0]

    page = visit("clerk", "cases/short%2F1")
    tiles = page.locator("svg.tile")
    for tile in tiles.all():
        expect(tile).to_be_in_viewport(ratio=0.99)
    before = scales()
    page.keyboard.press("+")
    assert scales() == pytest.approx(1.5 * before)
    page.keyboard.press("o")
    expect(page.get_by_label("The questioned signature over")).to_have_count(5)
    page.keyboard.press("w")
    expect(page.locator(".signatories [aria-pressed=true]")).to_contain_text(BEN)
    expect(page.get_by_label("The questioned signature over")).to_have_count(3)


def test_a_clerk_boxes_a_signature_that_was_not_found_on_a_phone(visit, service):
    page = visit("clerk", "cases/unfound", PHONE)
    expect(page.get_by_alt_text("Page 1 of the document")).to_be_visible()
    assert_accessible(page)
    drag(page, (0.1, 0.8), (0.5, 0.9))
    expect(page.locator(".score")).to_have_text(UNDECIDED)
    expect(page.get_by_label("Note")).to_have_value("")
    drag(page, *SIGNATURE)
    expect(page.get_by_label("The questioned signature")).to_be_visible()
    expect(page.locator(".score")).to_contain_text(f"passes as {ANN}'s")
    button(page, "Accept").click()
    await_case(page, "short/1")
    ((_, decision, note),) = decisions(service, "unfound")
    assert (decision, note.startswith("Drew a box on page 1")) == ("accept", True)


def test_a_box_on_the_kept_picture_speaks_against_nobody_and_overrules_no_verdict(visit):
    def box_judged(decision, *of_parties):
        parties = [
            {"writer": writer, "decision": own, "score": 0, "reasons": []}
            for writer, own in zip((BEN, ANN), of_parties, strict=True)
        ]
        verdict = parties[0] | {"decision": decision, "parties": parties}
        page.route("**/v1/verify", lambda route: route.fulfill(json=verdict))
        drag(page, *SIGNATURE)
        return page.locator(".score")

    page = visit("clerk", "cases/short%2F1")
    expect(box_judged("reject", "reject", "reject")).to_have_text(UNDECIDED)
    expect(box_judged("reject", "reject", "accept")).to_contain_text(f"passes as {ANN}'s")
    expect(box_judged("accept", "accept", "reject")).to_contain_text(f"passes as {BEN}'s")
    expect(page.get_by_label("Note")).to_have_value("")


def test_a_case_takes_one_action_and_a_refusal_follows_the_clerk(visit):
    page = visit("clerk", "cases/short%2F1")
    await_case(page, "short/1")
    held = hold(page, "**/decision")
    with page.expect_request("**/decision"):
        page.keyboard.press("a")
    expect(button(page, "Skip")).to_be_disabled()
    link(page, "All cases").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cases")
    held[0].continue_()
    expect(page.locator(".notice.warning")).to_contain_text("on case short/1 was not recorded")


def test_clearing_a_doubt_is_not_said_to_meet_a_mandate_that_it_cannot(visit, service):
    case = service.client.get("v1/cases/short%2F1").json() | {"doubtful": [ANN]}
    page = visit("clerk")
    page.route("**/v1/cases/short%2F1", lambda route: route.fulfill(json=case))
    link(page, "short/1").click()
    expect(page.locator(".missing")).to_contain_text("Not counting the doubtful, still to sign")


def test_filters_have_addresses_and_the_back_button_works(visit):
    page = visit("clerk")
    cases = page.locator("tbody a")
    press(page, page.get_by_label("Account"), "0")
    page.keyboard.type("04\n")
    expect(cases).to_have_text(["short/1", "unfound"])
    page.get_by_label("Reason").select_option(label="No signature found")
    expect(cases).to_have_text(["unfound"])
    link(page, "unfound").click()
    await_case(page, "unfound")
    page.go_back()
    expect(cases).to_have_text(["unfound"])
    page.go_back()
    page.reload()
    expect(cases).to_have_text(["short/1", "unfound"])


def test_a_supervisor_learns_from_an_accepted_case_and_an_auditor_only_looks(visit):
    page = visit("supervisor", "cases?state=settled")
    link(page, "sound").click()
    button(page, f"Add it to the references of {ANN}").click()
    button(page, "Add the reference").click()
    expect(page.locator(".notice")).to_have_text(f"{ANN} now has 6 references.")

    page = visit("auditor", "cases/twice")
    expect(page.locator(".decision button")).to_have_text(["NextS"])


def test_a_case_prints_on_one_sheet_without_controls(visit):
    page = visit("clerk", "cases/short%2F1")
    (sheet,) = printed(page)
    assert all(words in sheet for words in ("Case short/1", "cheque.jpg", ANN, "Reference 5"))
    assert not any(words in sheet for words in ("Reject", "Overlay", "Sign out", "Draw a box"))
    page.emulate_media(media="print")
    assert page.locator(".paper").bounding_box()["height"] > 100
