"""Signatures on documents: under print and stamps, among others, and any way up."""

from contextlib import suppress
from random import Random
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from rdv_torch import ImageError, NoSignatureError, Scan
from rdv_torch.finder.colours import without_other_ink
from rdv_torch.finder.finding import Find, find_boxes
from rdv_torch.finder.inference import detect
from rdv_torch.finder.lifting import Quality, lift
from rdv_torch.finder.overview import Overview
from rdv_torch.ink.coarsening import coarsened
from rdv_torch.synthesis import printing
from rdv_torch.synthesis.alterations import ALTERATIONS
from rdv_torch.synthesis.documents import card, cheque, form
from rdv_torch.synthesis.handwriting import signature
from tests.support import signed


def turned(image, degrees):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    return image.rotate(degrees, 3, True, fillcolor=image.getpixel((0, 0)))


def test_the_box_is_around_the_signature():
    (found,) = Scan.open(cheque(signed(6))).signatures
    left, top, right, bottom = Image.fromarray(signed(6) < 170).getbbox()
    assert found.box == pytest.approx((1060 + left, 410 + top, 1060 + right, 410 + bottom), abs=20)


@pytest.mark.parametrize("degrees", [30, -45, 90, 180, 270])
def test_a_signature_is_judged_any_way_up(verifier, alice, degrees):
    genuine, forged = (
        verifier.verify(turned(grey, degrees), alice)
        for grey in (signed(6), signed(2, forged=True))
    )
    assert genuine.decision == "accept"
    assert genuine.turn == pytest.approx(degrees % 360, abs=10)
    assert forged.score < 0.5


@pytest.mark.parametrize("degrees", [15, -20, -45, 90, 180, 270])
def test_a_turned_cheque_is_accepted(verifier, alice, degrees):
    verdict = verifier.verify(turned(cheque(signed(6)), degrees), alice)
    assert verdict.accepted
    assert verdict.turn == pytest.approx(degrees % 360, abs=15)


@pytest.mark.parametrize("index", [6, 7])
def test_a_cheque_that_lies_askew_is_not_taken_for_one_signature(verifier, alice, index):
    """The box can take in the slanted frame of the amount, and the verdict must then say so."""
    verdict = verifier.verify(turned(cheque(signed(index)), 30), alice)
    assert verdict.box[0] > 1100
    assert verdict.accepted or verdict.reasons == ("cluttered",)


def test_the_lines_of_a_security_pattern_are_not_taken_for_skewed_print():
    patterned = (ALTERATIONS["cheque_pattern"](signed(6), Random(seed)) for seed in range(20))
    assert not any(Overview.of(Image.fromarray(each)).straightened for each in patterned)


def test_references_may_lie_any_way_up(verifier):
    angles = (90, 0, 180, 90, -30)
    enrolment = verifier.enroll([turned(signed(k + 1), angle) for k, angle in enumerate(angles)])
    assert len(enrolment.signatures) == 5
    assert verifier.verify(signed(6), enrolment).decision == "accept"
    assert verifier.verify(signed(2, forged=True), enrolment).score < 0


def test_an_upright_forgery_gets_no_second_try(verifier, alice):
    assert {verifier.verify(signed(k, forged=True), alice).turn for k in range(9)} == {0}


def test_of_two_signatures_the_writers_is_judged(verifier, alice):
    verdict = verifier.verify(form(signed(1, writer=3), witness=signed(6)), alice)
    (other,) = verdict.others
    assert verdict.decision == "accept"
    assert other.box[2] < 900 < verdict.box[0]
    assert other.score < 0


def test_two_signatures_that_a_glance_takes_for_one_stay_two():
    page = Overview.of(form(signed(6), witness=signed(7), stamp=False))
    apart = [Find(np.array([left, 1260.0, left + 340, 1420]), 0.7) for left in (200, 1000)]
    together = [Find(np.array([180.0, 1230, 1380, 1470]), 0.66)]
    with patch("rdv_torch.finder.finding._detect", side_effect=[together, apart]):
        assert [find.box[0] for find in find_boxes(page, detect)] == [200, 1000]


def test_one_stamp_on_all_lets_no_stranger_in_and_makes_no_copy(verifier):
    def stamped(index, writer=1):
        return ALTERATIONS["shared_stamp"](signed(index, writer), Random(index))

    enrolment = verifier.enroll([stamped(index) for index in range(1, 6)])
    assert not enrolment.repeats
    assert verifier.verify(stamped(6), enrolment).decision == "accept"
    # The stamp can part a signature into two, which then give review.
    stranger = verifier.verify(stamped(1, writer=3), enrolment)
    assert stranger.score <= stranger.thresholds.reject
    assert stranger.reasons in (("other_hand",), ("cluttered",))


def under_black(grey, solid):
    image = Image.fromarray(grey)
    if solid:
        ImageDraw.Draw(image).circle((270, 110), 62, 15)
        return image
    lines = ("RECEIVED AND CHECKED", "HEAD OFFICE BRANCH", "12 MARCH 2024 NO 5531")
    stamp = printing.square_stamp(lines, np.random.default_rng(1)).resize((290, 130))
    return printing.inked(image.convert("RGB"), stamp, 100, 45, (20, 20, 20))


@pytest.mark.parametrize("solid", [False, True])
def test_ink_under_a_black_stamp_is_never_evidence_against(verifier, alice, solid):
    verdicts = []
    for index in (6, 7, 8):
        with suppress(NoSignatureError):
            verdicts.append(verifier.verify(under_black(signed(index), solid), alice))
    assert all(each.accepted or {"cluttered", "cut_off"} & set(each.reasons) for each in verdicts)
    # Without the doubt, the score of at least one of them would speak against the writer.
    assert any(verdict.score < -1 for verdict in verdicts)


def test_a_stroke_that_was_erased_as_print_is_never_evidence_against(verifier, alice):
    def in_pieces(*arguments):
        darkness, _ = lift(*arguments)
        darkness[:, np.arange(darkness.shape[1]) // 60 % 2 == 0] = 0
        return darkness, Quality(doubt=0, erased=erased, span=300, softness=2, crossings=0)

    decided = {}
    with patch("rdv_torch.finder.signature.lift", in_pieces):
        for erased in (0, 1):
            verdict = verifier.verify(signed(6), alice)
            decided[erased] = verdict.decision, verdict.score < -1
    assert decided == {0: ("reject", True), 1: ("review", True)}


def test_too_few_pixels_are_never_evidence_against(verifier, alice):
    verdict = verifier.verify(Image.fromarray(signed(1, forged=True)).reduce(4), alice)
    assert (verdict.decision, verdict.reasons) == ("review", ("low_resolution",))
    assert verdict.score < 0


def reduced(grey):
    """About 90 pixels long."""
    return Image.fromarray(grey).reduce(3)


@pytest.mark.parametrize("writer", [1, 2])
@pytest.mark.parametrize("small", ["question", "references"])
def test_a_small_signature_is_compared_at_its_own_resolution(verifier, writer, small):
    asked, known = (reduced, np.array) if small == "question" else (np.array, reduced)
    enrolment = verifier.enroll([known(signed(k, writer)) for k in range(1, 6)])
    genuine, forged = (
        [verifier.verify(asked(signed(k, writer, is_forged)), enrolment) for k in (6, 7, 8)]
        for is_forged in (False, True)
    )
    # The invented hands are so steady that a small one may be taken for a worn copy.
    assert sum(map(bool, genuine)) >= 2
    assert all(each.accepted or each.resembles for each in genuine)
    assert sum(map(bool, forged)) <= 1
    assert max(each.score for each in forged) < min(each.score for each in genuine)


def test_a_faint_fine_line_survives_being_made_coarse():
    faint = np.zeros((800, 2000), np.uint8)
    faint[400, :], faint[:, 700] = 30, 30
    assert (coarsened(faint, 64) > 40).any(0).mean() > 0.95


@pytest.mark.parametrize("colour", [(200, 30, 40), (30, 50, 170)])
def test_an_ink_of_another_colour_is_taken_out_where_it_crosses_the_pen(colour):
    pen = Image.fromarray(signed(1)).convert("RGB")
    stamp = printing.waves(pen.size, 25, 4, np.random.default_rng(0))
    shares = np.float32(np.asarray(stamp) < 128) * (signed(1) < 200)
    cleared = without_other_ink(printing.inked(pen, stamp, 0, 0, colour), shares)
    assert np.abs(np.asarray(cleared, int) - np.asarray(pen))[np.asarray(stamp) > 0].mean() < 6
    assert without_other_ink(printing.inked(pen, stamp, 0, 0, (30, 30, 30)), shares) is None


def test_a_specimen_card_enrols_each_signature(verifier):
    enrolment = verifier.enroll(card([signed(index) for index in (1, 2, 3)]))
    assert len(enrolment.signatures) == 3
    assert verifier.verify(signed(6), enrolment).score > 0.5


def test_a_page_that_two_people_signed_never_enrols_both(verifier):
    contract = form(signed(1, writer=3), witness=signed(1), stamp=False)
    contract, second = Scan.open(contract), Scan.open(form(signed(2, writer=3), witness=signed(2)))
    same_witness = Scan.open(form(signed(1, writer=4), witness=signed(3), stamp=False))
    for unclear in ([contract], [contract, second], [contract, second, same_witness]):
        for two_forms in (False, True):
            with pytest.raises(ImageError, match="signed in more than one hand"):
                verifier.enroll(unclear, two_forms)
    enrolment = verifier.enroll([contract, signed(2), signed(3)])
    assert [found.box[0] > 900 for found in enrolment.signatures] == [True, False, False]
    assert [found.box[0] > 900 for found in enrolment.co_signers] == [False]


def below_each_other(upper, lower, gap):
    """On the form's blank lower half. ``gap`` is in heights of the upper one."""
    page, top = form(None, stamp=False), 1700
    for grey in (upper, lower):
        ink = Image.fromarray(~grey).crop(Image.fromarray(grey < 170).getbbox())
        page = printing.inked(page, ImageOps.autocontrast(ink, (50, 0)), 200, top, (20, 30, 110))
        top += round(ink.height * (1 + gap))
    return page


@pytest.mark.parametrize(("upper", "lower"), [(2, 9), (4, 11), (5, 12)])
def test_two_people_who_signed_close_below_each_other_are_not_enrolled(verifier, upper, lower):
    page = below_each_other(signed(1, writer=upper), signed(1, writer=lower), gap=0.1)
    with pytest.raises(ImageError, match="signed in more than one hand"):
        verifier.enroll(page)


def test_what_may_be_the_two_lines_of_one_signature_is_never_evidence_against(verifier, alice):
    page = below_each_other(signed(1, writer=2), signed(1, writer=9), gap=0.3)
    verdict = verifier.verify(page, alice)
    assert (verdict.decision, verdict.reasons[0]) == ("review", "cluttered")


def test_a_witness_is_not_rejected_in_place_of_a_signature_that_was_missed(verifier, monkeypatch):
    """This writer's signature is three letters long, so the finder is less sure of it."""
    short = [signature(7, 2, index, forged=False) for index in range(1, 7)]
    larger = (Image.fromarray(grey).resize((660, 330)) for grey in short[:5])
    enrolment = verifier.enroll([each.point(lambda tone: 255 * (tone > 170)) for each in larger])
    page = form(short[5], witness=signed(1), stamp=False)
    between = np.mean([each.confidence for each in Scan.open(page).signatures])
    monkeypatch.setattr("rdv_torch.finder.finding.SURE", between)
    verdict = verifier.verify(page, enrolment)
    monkeypatch.undo()
    assert verdict.box[2] < 900 < verdict.signatures[0].box[0]
    assert (verdict.decision, verdict.reasons) == ("review", ("missed_signature",))
    alone = verifier.verify(form(None, witness=signed(1), stamp=False), enrolment)
    assert alone.decision == "reject"
