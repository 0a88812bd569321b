"""A genuine signature that was cut, blurred or photographed askew is never rejected."""

import math

import numpy as np
import pytest
from PIL import Image, ImageFilter

from benchmarks import spoiling
from rdv_torch import Scan
from rdv_torch.finder.overview import Overview
from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.ink.edges import crossings
from rdv_torch.reporting.evidence.page import Case, render_one
from rdv_torch.synthesis.documents import form
from rdv_torch.verification.poor_views import POOR_VIEWS
from tests.support import signed

GENUINE = Image.fromarray(signed(7))
LEFT, TOP, RIGHT, BOTTOM = Image.fromarray(signed(7) < 170).getbbox()


@pytest.mark.parametrize("share", [0.3, 0.4, 0.5, 0.6])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_crop_through_the_signature_is_cut_off(verifier, alice, share, side):
    lost = round(share * (RIGHT - LEFT))
    left, right = (LEFT + lost, GENUINE.width) if side == "left" else (0, RIGHT - lost)
    verdict = verifier.verify(Scan.open(GENUINE, crop=(left, 0, right, GENUINE.height)), alice)
    assert verdict.accepted or (verdict.decision == "review" and "cut_off" in verdict.reasons)


def test_the_words_say_what_to_do_and_the_report_shows_the_crop(verifier, alice):
    scan = Scan.open(GENUINE, crop=(0, 0, (LEFT + RIGHT) // 2, GENUINE.height))
    joint = verifier.verify_all(scan, {"alice": alice})
    assert "widen the box" in " ".join(joint.parties["alice"].explanation)
    assert "The field that was searched" in render_one(scan, joint, Case())


def test_a_tight_crop_cuts_nothing_off(verifier, alice):
    for index in range(6, 10):
        ink = signed(index) < 170
        left, top, right, bottom = Image.fromarray(ink).getbbox()
        assert crossings(ink[top:bottom, left:right]) == 0
        assert crossings(ink[top:bottom, left : (left + right) // 3]) > 0
    stranger = Image.fromarray(signed(1, writer=3))
    tight = stranger.crop(Image.fromarray(signed(1, writer=3) < 170).getbbox())
    assert verifier.verify(tight, alice).reasons == ("other_hand",)


@pytest.mark.parametrize("blur", [ImageFilter.GaussianBlur(4), ImageFilter.BoxBlur((7, 0))])
def test_heavy_blur_speaks_against_nobody(verifier, alice, blur):
    verdict = verifier.verify(GENUINE.filter(blur), alice)
    assert verdict.decision != "reject"
    assert verdict.ruling.comparison.blurred
    assert not verifier.verify(GENUINE, alice).ruling.comparison.blurred


def test_a_slanting_view_without_the_pages_edges_is_tilted(verifier, alice):
    squashed = GENUINE.resize((round(GENUINE.width * math.cos(math.radians(55))), GENUINE.height))
    views = [
        spoiling.tilted(GENUINE.point(lambda tone: tone + 20), np.random.default_rng(seed))
        for seed in range(6)
    ]
    assert {verifier.verify(view, alice).decision for view in views} <= {"accept", "review"}
    verdict = verifier.verify(squashed.resize((squashed.width, 3 * squashed.height // 2)), alice)
    assert (verdict.decision, verdict.reasons[-1]) == ("review", "tilted")


def photo(page, pitch, yaw, focal_length=3200):
    """The page on a dark desk, and the homography from the page to that photo."""
    (cp, sp), (cy, sy) = ((math.cos(a), math.sin(a)) for a in np.radians([pitch, yaw]))
    turn = np.array([[1, 0, 0], [0, cp, sp], [0, -sp, cp]]) @ [[cy, 0, -sy], [0, 1, 0], [sy, 0, cy]]
    middle = np.array([0, 0, 1.15 * page.height]) - turn[:, :2] @ np.divide(page.size, 2)
    camera = np.array([[focal_length, 0, 1500], [0, focal_length, 2000], [0, 0, 1]])
    homography = camera @ np.column_stack([turn[:, :2], middle])
    back = np.linalg.inv(homography)
    arguments = (back / back[2, 2]).ravel()[:8].tolist(), Image.Resampling.BICUBIC
    taken = page.transform((3000, 4000), Image.Transform.PERSPECTIVE, *arguments, fillcolor="#554")
    return taken, homography


@pytest.mark.parametrize(("pitch", "yaw", "focal_length"), [(55, 0, 3200), (30, 35, 3800)])
def test_a_photo_of_a_whole_page_is_straightened(verifier, alice, pitch, yaw, focal_length):
    page = form(signed(7), stamp=False)
    taken, homography = photo(page, pitch, yaw, focal_length)
    width, height = Overview.of(taken).image.size
    assert width / height == pytest.approx(page.width / page.height, rel=0.05)
    flat, slanting = (verifier.verify(each, alice) for each in (page, taken))
    x, y, depth = homography @ [*np.reshape(flat.box, (2, 2)).mean(0), 1]
    # From 55°, the signing line is so blurred that a part of it may stay on the signature.
    assert slanting.accepted or (pitch == 55 and slanting.reasons == ("cluttered",))
    assert np.reshape(slanting.box, (2, 2)).mean(0) == pytest.approx((x / depth, y / depth), abs=30)


def test_a_page_that_was_taken_from_above_is_left_as_it_is():
    taken, _ = photo(form(signed(7)), pitch=4, yaw=0)
    assert Overview.of(taken).image is taken


def test_a_box_that_holds_a_neighbours_signature_too_is_not_rejected(verifier, alice):
    row = Image.new("L", (2 * GENUINE.width, GENUINE.height), GENUINE.getpixel((0, 0)))
    row.paste(GENUINE)
    neighbour = Image.fromarray(signed(1, writer=3))
    row.paste(neighbour.crop(Image.fromarray(signed(1, writer=3) < 170).getbbox()), (RIGHT, TOP))
    assert verifier.verify(row, alice).decision != "reject"


def test_a_tall_neighbour_that_leaves_the_proportions_as_they_were_is_noticed():
    own = GENUINE.crop((LEFT, TOP, RIGHT, BOTTOM))
    neighbour = Image.fromarray(signed(1, writer=3)).resize((260, 320))
    row = Image.new("L", (own.width + 300, 400), GENUINE.getpixel((0, 0)))
    row.paste(own, (20, 200 - own.height // 2))
    row.paste(neighbour, (20 + own.width, 40))
    box = (0, 0, *row.size)
    both = Sample.of(Signature(1, box, 1.0, (np.asarray(row), box))).unlifted()
    ((_, slant, with_more),) = POOR_VIEWS.of([(Sample.from_pixels(signed(1), ""), both)])
    assert slant == -math.inf
    assert with_more > 0.6


def test_a_photo_of_two_sheets_loses_neither():
    taken, _ = photo(form(None), pitch=45, yaw=0)
    taken.paste(form(signed(7)).resize((1200, 900)), (200, 40))
    assert Overview.of(taken).image.size == taken.size
