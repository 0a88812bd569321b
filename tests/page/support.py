"""What the tests of the page share."""

import pypdfium2
from axe_playwright_python.sync_playwright import Axe

#: A name is text wherever it is shown, and may have a slash.
ANN, BEN = "Ánn <i>O'Neil/2", "Ben Okafor"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 700}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def tab_to(page, control):
    """Reach a control as a person without a mouse must."""
    for _ in range(80):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the Tab key does not reach {control}")


def press(page, control, key="Enter"):
    tab_to(page, control)
    page.keyboard.press(key)


def drag(page, start, end):
    """Between two places in shares of the sheet. It gives the sheet's places on the screen."""
    paper = page.locator(".paper")
    paper.scroll_into_view_if_needed()
    places = [before := paper.bounding_box()]
    for (x, y), action in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(
            before["x"] + x * before["width"], before["y"] + y * before["height"], steps=3
        )
        places.append(paper.bounding_box())
        action()
    return places


def hold(page, pattern):
    """Requests that match wait in the list that is returned, until a test lets them go on."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def assert_accessible(page):
    """axe-core finds no serious fault, and nothing sticks out of the window."""
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], node["html"][:200]) for each in serious for node in each["nodes"]] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def printed(page):
    """The text of each sheet."""
    sheets = pypdfium2.PdfDocument(page.pdf(format="Letter"))
    return [" ".join(sheet.get_textpage().get_text_bounded().split()) for sheet in sheets]
