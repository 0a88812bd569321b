"""The reports of the command line, on a screen and on paper."""

import re
from itertools import groupby
from pathlib import Path

import pytest

from rdv_torch.batch import Manifest, judge_all
from rdv_torch.desk.desk import Desk, Setup
from tests.page.support import ANN, PHONE, assert_accessible, link, printed
from tests.support import OneProcess, rdv

pytestmark = pytest.mark.servers


def test_every_printed_sheet_bears_the_case_the_writer_and_its_own_file(samples, browser):
    head = "--case", "17/4", "--examiner", "A. Example", "--date", "1 May 2025"
    rdv("verify", "form.jpg", "stranger.png", "--references", "alice", "--report", "e.html", *head)
    page = browser.new_page(viewport=PHONE)
    page.goto((samples / "e.html").as_uri())
    assert_accessible(page)
    sheets = printed(page)
    page.close()
    references = "alice/1.png, alice/2.png and 3 more"
    files = [
        re.findall(f"Case 17/4 References {references} File (\\S+)", sheet) for sheet in sheets
    ]
    # How many sheets each takes depends on the machine's fonts.
    assert [file for file, _ in groupby(files)] == [["form.jpg:"], ["stranger.png:"], ["form.jpg,"]]
    assert all(words in sheets[0] for words in ("A. Example, 1 May 2025", "Accepted", "Why"))


def test_a_batch_is_read_from_case_to_case(service, browser):
    Path("day.csv").write_text(f"file,writer\nstranger.png,{ANN}\nbob/4.png,{ANN}\n", "utf-8")
    desk = Desk(Setup(service.gallery))
    with desk.gallery:
        judge_all(Manifest(Path("day.csv")), OneProcess(desk), Path("out.csv"), Path("review"))
    page = browser.new_page(viewport=PHONE)
    page.goto(Path("review/index.html").absolute().as_uri())
    assert_accessible(page)
    page.get_by_role("link").first.click()
    link(page, "Next case").click()
    assert "2 of 2" in page.locator("nav").inner_text()
    link(page, "All cases").click()
    assert page.title() == "Cases to review"
    page.close()
