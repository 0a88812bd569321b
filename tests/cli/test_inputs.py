"""Locked PDFs, and images that come as text, on the command line and in Python."""

import json
from pathlib import Path

import pytest
from PIL import Image

from rdv_torch import InputError, Scan
from rdv_torch.desk.sources import Files
from rdv_torch.errors import PasswordError
from rdv_torch.pages import data_url
from tests.support import locked_pdf, rdv, signed

PASSWORD = "open sesame"


def as_data_url(index):
    return data_url(Image.fromarray(signed(index)).save)


def as_svg(index):
    size = 'height="{}" width="{}"'.format(*signed(index).shape)
    picture = f'<image {size} href="{as_data_url(index)}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{picture}</svg>'


@pytest.fixture
def locked(samples):
    Path("asked.pdf").write_bytes(locked_pdf(signed(6), PASSWORD))
    Path("alice/7.pdf").write_bytes(locked_pdf(signed(7), PASSWORD))


def test_a_scan_takes_a_password_and_never_shows_it(locked):
    with pytest.raises(PasswordError, match="needs a password"):
        Scan.open("asked.pdf")
    files = Files([Path("asked.pdf")], password=PASSWORD)
    (source,) = files.as_questions()
    assert PASSWORD not in repr([files, source, source.scan()])


def test_the_password_opens_questions_and_references(locked):
    command = "verify", "asked.pdf", "--references", "alice", "--json"
    code, (row,) = rdv(*command, "--password", "a wrong guess")
    assert (code, row["reasons"], "guess" in row["error"]) == (2, ["needs_password"], False)
    code, (row,) = rdv(*command, "--password", PASSWORD, "--report", "e.html")
    assert (code, row["references"]) == (0, 6)
    assert PASSWORD not in json.dumps(row) + Path("e.html").read_text("utf-8")


def test_the_other_commands_take_the_password_from_the_environment(locked, monkeypatch):
    monkeypatch.setenv("RDV_PDF_PASSWORD", PASSWORD)
    Path("people.csv").write_text("writer,file\nalice,alice\n")
    assert rdv("enroll", "alice", "alice/7.pdf", "--gallery", "g")[0] == 0
    assert rdv("enroll", "people.csv", "--gallery", "g")[0] == 0
    assert rdv("identify", "asked.pdf", "--gallery", "g", "--json")[1][0]["accepted"]
    assert len(rdv("find", "asked.pdf", "--json")[1]) == 1
    assert PASSWORD.encode() not in Path("g").read_bytes()


def test_a_data_url_or_an_svg_is_a_question_or_a_reference_in_python(verifier):
    assert verifier.verify(as_data_url(6), [as_svg(1), as_data_url(2)]).references == 2
    assert verifier.verify(as_svg(6), as_data_url(1)).file == "image"


@pytest.mark.parametrize(
    "words",
    [
        "verify DATA --references alice/1.png --json",
        "verify --references alice/1.png DATA --json",
        "verify genuine.png --references DATA --json",
        "verify DATA --json",
        "find DATA",
        "identify DATA --gallery g",
        "enroll alice DATA --gallery g",
        "enroll DATA --gallery g",
    ],
)
def test_the_command_line_never_quotes_an_image_that_stands_in_for_a_path(
    samples, monkeypatch, words
):
    said, data = [], "data:image/png;base64," + "SECRET" * 900
    monkeypatch.setattr("rdv_torch.cli.output.complain", said.append)
    try:
        said.append(rdv(*(data if word == "DATA" else word for word in words.split())))
    except InputError as error:
        said.append(str(error))
    assert isinstance(said[0], str)
    assert "SECRET" not in repr(said)
