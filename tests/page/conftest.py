"""A real browser, and a real service whose gallery is the same at the start of each test."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from rdv_torch.desk import cases
from rdv_torch.desk.desk import Desk, Setup
from rdv_torch.desk.drafts import Question
from rdv_torch.desk.sources import Source
from rdv_torch.verification.mandates import Mandate
from rdv_torch.verification.signers import Signers
from tests.page.support import ANN, BEN, DESKTOP
from tests.service.running import Service
from tests.support import signed

ROLES = "app", "clerk", "supervisor", "auditor", "admin"
MANDATES = {
    "0042": {
        "groups": {"A": [ANN, BEN]},
        "rules": [{"up_to": 10000, "needs": {"A": 1}}, {"needs": {"A": 2}}],
    },
    "0077": {"groups": {"A": [ANN]}, "rules": [{"needs": {"A": 1}}], "second_person": True},
}
#: None rests on a score near a threshold. The first lacks Ben's signature, and the second repeats
#: the first's. Of the third, a blank corner was searched. The fourth is accepted at once.
CASES = {
    "short/1": ("cheque.jpg", None, "0042", "12000"),
    "twice": ("cheque.jpg", None, "0077", "500"),
    "unfound": ("form.jpg", (0, 1800, 800, 2300), "0042", "70"),
    "sound": ("genuine.png", None, "0042", "5"),
}


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="package")
def morning(tmp_path_factory, sample_files, isolated_environment):
    """The gallery's file, and a token for each role in that role's name."""
    desk = Desk(Setup(tmp_path_factory.mktemp("morning") / "desk.db"), create=True)
    with desk.gallery as gallery:
        desk.registry.enroll(ANN, sample_files / "alice")
        desk.registry.enroll(BEN, [signed(index, 2) for index in (1, 2, 3)])
        desk.registry.set_mandates({name: Mandate.from_json(m) for name, m in MANDATES.items()})
        for case, (file, crop, account, amount) in CASES.items():
            question = Question(Signers.of(account=account, amount=amount), case)
            cases.submit(desk, Source(file, sample_files / file, crop=crop), question, "app")
        return gallery.path, {role: gallery.tokens.add(role, role) for role in ROLES}


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("page"))
    service.start()
    yield service
    service.kill()


@pytest.fixture
def service(running, morning, samples):
    shutil.copy(morning[0], running.folder / "fresh.db").replace(running.gallery)
    return running


@pytest.fixture
def visit(browser, service, morning):
    """``visit(role, address)`` gives a page. None may raise an error or ask any other server."""
    pages, faults = [], []

    def is_foreign(request):
        return not request.url.removeprefix("blob:").startswith((service.url, "data:"))

    def opened(role, address="", size=DESKTOP):
        page = browser.new_page(viewport=size, locale="en-GB")
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: is_foreign(request) and faults.append(request.url))
        # A page's first route makes Chromium begin to intercept, and a request that follows at once
        # can slip through. This one matches nothing, and keeps it intercepting from the start.
        page.route("**/never", lambda route: route.abort())
        if role:
            page.add_init_script(f"sessionStorage.token ??= '{morning[1][role]}'")
        page.goto(f"{service.url}#/{address}")
        expect(page.locator("main h1")).to_be_visible()
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []
