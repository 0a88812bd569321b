"""Documents that bear several signatures, or that several people must sign."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rdv_torch import InputError, Scan
from rdv_torch.synthesis.alterations import ALTERATIONS
from rdv_torch.synthesis.documents import form
from tests.support import rdv, saved, signed

#: A pen without pressure makes it a poor forgery.
FORGERY = ALTERATIONS["pen_even"](signed(2, forged=True), None)


def tiff(*pages):
    first, *rest = (Image.fromarray(page) for page in pages)
    return saved(first, "TIFF", save_all=True, append_images=rest)


@pytest.fixture(scope="module")
def bob(verifier):
    return verifier.enroll([signed(index, writer=2) for index in range(1, 6)])


def test_a_genuine_page_does_not_carry_a_forged_one(verifier, alice):
    verdict = verifier.verify(tiff(FORGERY, signed(6)), alice)
    assert (verdict.decision, verdict.reasons, verdict.page) == ("review", ("another_attempt",), 1)
    assert all(f"page {page}, box" in verdict.explanation[0] for page in (1, 2))
    alone = [verifier.verify(page, alice) for page in (FORGERY, signed(6))]
    assert [(each.decision, each.score) for each in verdict.signatures] == [
        (each.decision, pytest.approx(each.score, abs=1e-4)) for each in alone
    ]
    listed = verdict.as_json()["signatures"]
    assert [(each["page"], each["attempt"], each["decisive"]) for each in listed] == [
        (1, True, True),
        (2, True, False),
    ]


def test_a_printed_specimen_beside_a_genuine_signature_is_no_accusation(verifier, alice):
    verdict = verifier.verify(form(signed(6), witness=signed(2), stamp=False), alice)
    assert (verdict.decision, verdict.reasons) == ("review", ("another_attempt",))
    assert verdict.box[0] > 900


def test_an_unsigned_document_is_not_called_forged(verifier, alice):
    verdict = verifier.verify(form(None, witness=signed(1, writer=3), stamp=False), alice)
    assert (verdict.decision, verdict.reasons) == ("reject", ("other_hand",))
    words = " ".join(verdict.explanation)
    assert "seems not to have signed" in words
    assert "forge" not in words
    assert "as likely" not in words
    assert verdict.as_json()["strength"] == "none"


def test_a_small_mark_elsewhere_leaves_a_rejection_as_it_is(verifier, alice):
    mark = Image.fromarray(signed(1, writer=4)).reduce(4)
    verdict = verifier.verify(tiff(signed(1, writer=3), np.asarray(mark)), alice)
    assert (verdict.decision, verdict.page) == ("reject", 1)
    assert "low_resolution" in verdict.signatures[1].reasons


def test_each_party_must_sign_and_a_signature_serves_only_one(verifier, alice, bob):
    both = Scan.open(tiff(signed(6, writer=2), signed(6)))
    joint = verifier.verify_all(both, {"alice": alice, "bob": bob})
    assert joint.accepted
    assert {name: verdict.page for name, verdict in joint.parties.items()} == {"alice": 2, "bob": 1}

    for other in (bob, alice):  # the second is one person who was enrolled under two names
        joint = verifier.verify_all(signed(6), {"alice": alice, "other": other})
        assert (joint.decision, joint.writer) == ("reject", "other")
        assert [verdict.reasons for verdict in joint.parties.values()] == [(), ("other_hand",)]
    with pytest.raises(InputError, match="at least one"):
        verifier.verify_all(both, {})


def test_the_command_gives_a_table_of_party_by_page(samples):
    for name, folder in (("alice", "alice"), ("<b>ob", "bob")):
        rdv("enroll", name, folder, "--gallery", "g")
    Path("both.tif").write_bytes(tiff(signed(6, writer=2), signed(6)))
    options = "--gallery", "g", "--writer", "alice", "--writer", "<b>ob"
    code, text = rdv("verify", "both.tif", *options, "--report", "e.html")
    assert code == 0
    assert [line.split() for line in text.splitlines()[1:4]] == [
        ["party", "verdict", "page", "1", "page", "2"],
        ["alice", "accepted", "-", "accepted"],
        ["<b>ob", "accepted", "accepted", "-"],
    ]
    page = Path("e.html").read_text("utf-8")
    assert "Writer <strong>&lt;b&gt;ob</strong>" in page
    assert "<b>" not in page

    code, (row,) = rdv("verify", "genuine.png", *options, "--json")
    assert (code, row["accepted"], row["writer"], row["reasons"]) == (
        1,
        False,
        "<b>ob",
        ["other_hand"],
    )
    assert [party["decision"] for party in row["parties"]] == ["accept", "reject"]
    code, (row,) = rdv("verify", "genuine.png", *options, "--writer", "alice", "--json")
    assert (code, "named twice" in row["error"]) == (2, True)


def test_pythons_json_is_the_commands(samples, verifier):
    verdict = verifier.verify("form.jpg", "alice")
    (row,) = rdv("verify", "form.jpg", "--references", "alice", "--json")[1]
    assert verdict.as_json() == json.loads(json.dumps(verdict.as_json())) == row
    assert pickle.loads(pickle.dumps(verdict)) == verdict


def test_a_forgery_of_either_form_is_an_attempt(verifier):
    references = [signed(index, writer) for writer in (1, 2) for index in (1, 2, 3)]
    enrolment = verifier.enroll(references, two_forms=True)
    verdict = verifier.verify(tiff(FORGERY, signed(6, writer=2)), enrolment)
    assert (len(enrolment.forms), verdict.reasons, verdict.page) == (2, ("another_attempt",), 1)
