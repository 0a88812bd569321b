"""Signing in, and what the page says when the service is out of reach."""

import pytest
from playwright.sync_api import expect

from tests.page.support import assert_accessible, button, link

pytestmark = pytest.mark.servers


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_the_printed_link_signs_in_and_leaves_no_token_in_the_address(visit, service):
    page = visit(None)
    page.goto(service.link)
    expect(link(page, "People")).to_be_visible()
    assert page.url == f"{service.url}#/cases"
    button(page, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_token_with_a_curly_quote_is_told_from_a_wrong_one(visit):
    page = visit(None)
    sign_in(page, "“rdv_abc”")
    expect(page.get_by_role("alert")).to_contain_text("No token has the character “")
    sign_in(page, "rdv_abc")
    expect(page.get_by_role("alert")).to_have_text("That token is not valid.")
    assert_accessible(page)


def test_no_old_error_outlives_signing_in_again(visit, service):
    page = visit("clerk", "writers")
    page.route("**/v1/**", lambda route: route.abort())
    page.keyboard.type("a")
    expect(page.get_by_text("The service did not answer.")).to_be_visible()
    page.unroute("**/v1/**")
    service.client.delete("v1/tokens/clerk")  # as a restart does to the token in the link
    page.keyboard.type("n")
    expect(page.get_by_text("That token is not valid, or no longer.")).to_be_visible()
    sign_in(page, service.token)
    expect(page.get_by_role("searchbox")).to_have_value("an")
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize(
    ("status", "words"),
    [(502, "cannot be reached just now (error 502)"), (200, "Something other than the service")],
)
def test_a_page_from_a_proxy_is_explained(visit, status, words):
    page = visit("clerk")
    page.route("**/v1/**", lambda route: route.fulfill(status=status, body="<h1>Gateway</h1>"))
    link(page, "Writers").click()
    expect(page.get_by_text(words)).to_be_visible()
    page.unroute("**/v1/**")
    button(page, "Try again").click()
    expect(page.get_by_role("searchbox")).to_be_visible()
