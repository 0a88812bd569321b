"""Mandates, the record and people's tokens."""

import pytest
from playwright.sync_api import expect

from tests.page.support import ANN, BEN, PHONE, assert_accessible, button, hold, link, press, tab_to
from tests.support import rows_of

pytestmark = pytest.mark.servers


def test_a_supervisor_writes_a_mandate_without_json(visit, service):
    def type_in(row, label, text):
        tab_to(page, page.get_by_role("group", name=row).get_by_label(label))
        page.keyboard.type(text)

    page = visit("supervisor", "accounts")
    press(page, link(page, "New account"))
    expect(page.get_by_label("Account", exact=True)).to_be_focused()
    page.keyboard.type("0042")
    type_in("group 1", "Signatories", "neil\n")
    expect(button(page, f"Remove {ANN}")).to_be_visible()
    press(page, button(page, "Add a group"))
    type_in("group 2", "Signatories", "okaf\n")
    expect(button(page, f"Remove {BEN}")).to_be_visible()
    type_in("rule 1", "Up to the amount", "1.200,50")
    press(page, button(page, "Add a rule"))
    type_in("rule 2", "People of B", "2\n")
    expect(page.get_by_text("Rule 2 needs 2 people of B, which has only 1.")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("group", name="rule 2").get_by_label("People of B").fill("1")
    page.get_by_role("group", name="group 2").get_by_label("Group").fill("Board")
    press(page, button(page, "Save the mandate"))
    expect(page.get_by_text("Account 0042 has a mandate already")).to_be_visible()
    page.get_by_label("Account", exact=True).fill("0099")
    page.keyboard.press("Enter")
    expect(page.locator(".rules li")).to_have_text(
        ["1 of group A up to 1,200.50", "1 of group Board for any amount"]
    )
    assert service.client.get("v1/accounts/0099").json()["mandate"] == {
        "groups": {"A": [ANN], "Board": [BEN]},
        "rules": [{"up_to": "1200.50", "needs": {"A": 1}}, {"needs": {"Board": 1}}],
    }


def test_a_mandate_that_is_opened_and_saved_stays_as_it_was(visit, service):
    rules = [{"up_to": "0.1250", "needs": {"A": 1}, "far": 1.0}, {"needs": {"A": 2}}]
    mandate = {"groups": {"A": [ANN, BEN]}, "rules": rules, "second_person": True}
    service.client.put("v1/accounts/7", json=mandate).raise_for_status()
    page = visit("supervisor", "accounts/7", PHONE)
    link(page, "Edit the mandate").click()
    expect(button(page, "Save the mandate")).to_be_visible()
    assert_accessible(page)
    button(page, "Save the mandate").click()
    expect(page.locator(".notice.success")).to_be_visible()
    assert service.client.get("v1/accounts/7").json()["mandate"] == mandate


def test_no_edit_weakens_a_mandate_unnoticed(visit, service):
    mandate = {"groups": {"A": [ANN], "B": [BEN]}, "rules": [{"needs": {"A": 1, "B": 1}}]}
    service.client.put("v1/accounts/7", json=mandate).raise_for_status()
    page = visit("supervisor", "accounts/7?edit=1")
    button(page, "Remove group 2").click()
    expect(page.get_by_text("Rule 1 needs people of B.")).to_be_visible()

    colleagues = mandate | {"second_person": True}
    service.client.put("v1/accounts/7", json=colleagues).raise_for_status()
    held = hold(page, "**/v1/accounts/7")
    with page.expect_request("**/v1/accounts/7"):
        button(page, "Save the mandate").click()
    link(page, "Cases").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cases")
    held[0].continue_()
    expect(page.locator(".notice.failure")).to_contain_text("account 7 has changed meanwhile")
    assert service.client.get("v1/accounts/7").json()["mandate"] == colleagues


def test_an_auditor_searches_and_exports_the_record_and_reads_the_rates(visit, service):
    service.client.post("v1/cases/twice/decision", json={"decision": "reject", "note": "Pasted."})
    page = visit("auditor", "record")
    expect(page.locator("#views a")).to_have_text(["Cases", "Writers", "Accounts", "Record"])
    expect(page.locator(".figures")).to_contain_text("Open, of all days2")
    press(page, page.get_by_label("Case, writer or account"), "t")
    page.keyboard.type("wice\n")
    expect(page.locator("td.details")).to_have_text(
        ["Rejected Pasted.", "Also on another document cheque.jpg, account 0077, 500.00"]
    )
    with page.expect_download() as saving:
        press(page, button(page, "Export as CSV"))
    assert [row["event"] for row in rows_of(saving.value.path())] == ["verdict", "decision"]
    press(page, button(page, "Measure"))
    expect(page.get_by_text("References, each against its writer's others: 8")).to_be_visible()
    assert_accessible(page)


def test_an_administrator_gives_and_revokes_a_token(visit, service):
    page = visit("admin", "people")
    press(page, page.get_by_label("Name"), "K")
    page.keyboard.type("im\n")
    headers = {"Authorization": f"Bearer {page.get_by_label('Copy it now').input_value()}"}
    assert service.client.get("v1/me", headers=headers).json()["role"] == "clerk"
    press(page, button(page, "Done"))
    button(page, "Revoke the token of Kim").click()
    button(page, "Revoke it").click()
    expect(button(page, "Revoke the token of Kim")).to_be_hidden()
    assert_accessible(page)
    assert service.client.get("v1/me", headers=headers).status_code == 401
