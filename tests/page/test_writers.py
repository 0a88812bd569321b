"""A supervisor's job: enrolling writers, and looking after their references."""

import pytest
from playwright.sync_api import expect

from tests.page.support import ANN, BEN, PHONE, assert_accessible, button, drag, hold, link, press

pytestmark = pytest.mark.servers


def counts(service):
    return {each["writer"]: each["references"] for each in service.client.get("v1/writers").json()}


def choose_cards(page, *files):
    page.get_by_label("Choose cards").set_input_files(files)
    expect(page.locator(".card .paper")).to_have_count(len(files))


def test_a_supervisor_picks_drops_and_draws_before_anything_is_stored(visit, service):
    page = visit("supervisor", "writers")
    press(page, link(page, "Enrol a writer"))
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type("Cy Young")
    choose_cards(page, "card.png")
    for dropped in ("2 · picked", "3 · picked"):
        press(page, button(page, dropped), "Space")
    drag(page, (0.31, 0.71), (0.92, 0.93))
    expect(page.get_by_text("2 of 4 picked")).to_be_visible()
    assert_accessible(page)
    assert "Cy Young" not in counts(service)

    press(page, button(page, "Enrol"))
    expect(page.locator(".notice.success")).to_have_text("Cy Young now has 2 references.")
    link(page, "Cy Young").click()
    expect(page.locator("figcaption")).to_contain_text(["(signature 1)", "(signature 4)"])


def test_a_search_ignores_case_and_accents_and_survives_the_back_button(visit):
    page = visit("clerk", "writers", PHONE)
    page.keyboard.type("neil ANN")
    expect(page.locator(".entries .name")).to_have_text([ANN])
    page.keyboard.press("Enter")
    expect(page.locator("img.reference[src]")).to_have_count(5)
    expect(page.locator("main button")).to_have_count(0)
    assert_accessible(page)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("neil ANN")


def test_a_name_in_use_or_nearly_so_gets_a_question(visit, service):
    def enrol_as(name):
        page.get_by_label("Name").fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("or enrol someone else?")

    page = visit("supervisor", "writers?enrol=1")
    choose_cards(page, "stranger.png")
    enrol_as(BEN)
    assert_accessible(page)
    press(page, button(page, "Enrol someone else"))
    expect(page.get_by_text("Two people cannot share a name.")).to_be_visible()
    assert counts(service) == {ANN: 5, BEN: 3}

    enrol_as("Ben Okafor 2")
    button(page, "Enrol someone else").click()
    expect(page.locator(".notice")).to_have_text("Ben Okafor 2 now has 1 reference.")
    choose_cards(page, "bob/4.png")
    enrol_as("okafor, benn")
    button(page, f"Add to {BEN}").click()
    expect(page.locator(".notice")).to_have_text(f"{BEN} now has 4 references.")
    assert counts(service) == {ANN: 5, BEN: 4, "Ben Okafor 2": 1}


def test_the_warning_about_a_stranger_is_in_sight_and_outlasts_a_change_of_writer(visit, service):
    page = visit("supervisor", "writers")
    page.get_by_role("link", name=ANN).click()
    link(page, "Add references").click()
    choose_cards(page, "stranger.png")
    held = hold(page, "**/references")
    with page.expect_request("**/references"):
        button(page, "Enrol").click()
    link(page, "Writers").click()
    page.get_by_role("link", name=BEN).click()
    expect(page.get_by_role("heading", name=BEN)).to_be_visible()
    held[0].continue_()

    warning = page.locator(".notice.warning")
    expect(warning).to_contain_text(
        f"Nothing was enrolled for {ANN}.stranger.png does not resemble"
    )
    link(page, "Cases").click()
    expect(page.get_by_role("heading", name="Cases")).to_be_visible()
    expect(warning).to_be_in_viewport(ratio=1)
    assert counts(service)[ANN] == 5


def test_a_double_click_enrols_once_and_the_next_name_stays(visit):
    page = visit("supervisor", "writers?enrol=1")
    page.get_by_label("Name").fill("Cy")
    choose_cards(page, "stranger.png")
    held = hold(page, "**/references")
    with page.expect_request("**/references"):
        button(page, "Enrol").dblclick()
    page.get_by_label("Name").fill("Dora")
    held[0].continue_()
    expect(page.locator(".notice")).to_have_text("Cy now has 1 reference.")
    expect(page.get_by_label("Name")).to_have_value("Dora")
    assert len(held) == 1


def test_the_next_person_inherits_nothing_of_an_enrolment_that_failed(visit):
    page = visit("supervisor", "writers?enrol=1")
    page.get_by_label("Name").fill("Cy")
    page.get_by_label("signs in two ways").check()
    choose_cards(page, "stranger.png")
    held = hold(page, "**/references")
    with page.expect_request("**/references"):
        button(page, "Enrol").click()
    page.get_by_label("Name").fill("Dora")
    held[0].fulfill(status=502)
    expect(page.locator(".notice")).to_contain_text("Nothing was enrolled for Cy.")
    expect(page.locator(".card")).to_have_count(0)
    expect(page.get_by_label("signs in two ways")).not_to_be_checked()


def test_a_reference_that_has_become_the_last_is_not_removed_as_one_of_many(visit, service):
    page = visit("admin", f"writers/{BEN}")
    for reference in service.client.get(f"v1/writers/{BEN}/references").json()[1:]:
        service.client.delete(f"v1/writers/{BEN}/references/{reference['id']}")
    button(page, "Remove reference 1").click()
    expect(page.locator(".notice.warning")).to_contain_text("have changed meanwhile")
    expect(page.locator("main figure")).to_have_count(1)


def test_a_removal_names_the_caption_and_says_when_it_erases_the_person(visit, service):
    page = visit("admin", f"writers/{BEN}")
    for number, left in ((2, 2), (2, 1)):
        figure = page.locator("figure", has_text=f"Reference {number}")
        expect(figure.locator("img[src]")).to_be_visible()
        press(page, figure.get_by_role("button"))
        question = page.get_by_role("dialog", name=f"Remove reference {number} of {BEN}?")
        assert question.locator("img").get_attribute("src") == figure.locator("img").get_attribute(
            "src"
        )
        press(page, button(page, "Remove it"))
        expect(page.locator("main figure")).to_have_count(left)

    supervisor = visit("supervisor", f"writers/{BEN}")
    expect(supervisor.get_by_text("only an administrator may do")).to_be_visible()
    button(page, "Remove reference 1").click()
    expect(page.get_by_role("dialog")).to_contain_text("removing it erases the person")
    button(page, "Erase the person").click()
    expect(page.locator(".entries .name")).to_have_text([ANN])
    assert BEN not in counts(service)
