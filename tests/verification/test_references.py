"""References that repeat, disagree or are not the writer's, and questions that are copies."""

import shutil
from dataclasses import replace
from random import Random
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks import spoiling
from rdv_torch import ImageError, Scan, Verifier
from rdv_torch.data import write_collection
from rdv_torch.imaging import Sample
from rdv_torch.spaces import PressureMatching
from rdv_torch.synthesis.alterations import ALTERATIONS
from rdv_torch.synthesis.handwriting import spline
from rdv_torch.synthesis.printing import drawn_lines
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.verification.copies import MISFIT_BOUNDS, _aligned_misfit
from tests.support import pasted, signed


def named(index, writer=1, forged=False):
    """A forgery is in a pen without pressure, which makes it a poor one."""
    grey = signed(index, writer, forged)
    return Scan.open(
        ALTERATIONS["pen_even"](grey, None) if forged else grey,
        name=f"{writer}{'f' * forged}/{index}",
    )


@pytest.fixture(scope="module")
def own():
    return [named(index) for index in range(1, 6)]


def test_a_folders_forgeries_are_never_references(verifier, collection, tmp_path):
    assert len(verifier.enroll(collection / "writer_002").signatures) == 8
    write_collection(tmp_path, writers=1, genuine=2, forged=1, layout="gpds")
    below = shutil.copytree(collection / "writer_002/forged", tmp_path / "forged/alice")
    mixed = shutil.copytree(collection / "writer_002/genuine", tmp_path / "alice")
    (mixed / "01.png").rename(mixed / "forged_1.png")
    for folder in (tmp_path / "001", collection / "writer_002/forged", below, mixed):
        with pytest.raises(ImageError, match="holds forgeries"):
            verifier.enroll(folder)


@pytest.mark.parametrize("angle", [0, 7, 90, 160])
def test_a_pasted_reference_is_a_copy(verifier, own, angle):
    verdict = verifier.verify(pasted(signed(2), angle), own)
    assert (verdict.decision, verdict.reasons, verdict.copy_of) == ("reject", ("copy",), "1/2")
    assert not verdict


@pytest.mark.parametrize("alteration", ["label_and_date", "caption", "stamp"])
def test_a_copy_is_caught_with_print_beside_it(verifier, alice, alteration):
    assert verifier.verify(ALTERATIONS[alteration](signed(2), Random(0)), alice).copy


def test_a_trimmed_copy_is_a_copy(verifier, alice):
    left, _, right, _ = Image.fromarray(signed(2) < 170).getbbox()
    assert verifier.verify(signed(2)[:, left + (right - left) // 12 :], alice).copy


@pytest.mark.parametrize("writer", [1, 2])
def test_a_shrunken_copy_is_never_accepted(verifier, writer):
    references = [named(index, writer) for index in range(1, 6)]
    enrolment = verifier.enroll(references)
    verdicts = [
        verifier.verify(pasted(signed(2, writer), 3, (zoom, zoom)), enrolment)
        for zoom in (0.25, 0.3, 0.35, 0.45)
    ]
    assert not any(verdicts)
    assert {each.copy_of or each.resembles for each in verdicts[1:]} == {f"{writer}/2"}
    doubted = {(each.decision, each.reasons) for each in verdicts if each.resembles}
    assert doubted <= {("review", ("possible_copy",))}


@pytest.mark.parametrize("seed", range(4))
def test_a_warped_reference_is_a_copy_or_a_possible_one(verifier, own, seed):
    warped = spoiling.warped(
        Image.fromarray(signed(2)).point(lambda tone: tone + 20), np.random.default_rng(seed)
    )
    verdict = verifier.verify(warped, own)
    assert not verdict
    assert (verdict.copy_of or verdict.resembles) == "1/2"


def plain_mark(name, seed):
    marks = {
        "cross": [[(60, 40), (220, 190)], [(220, 40), (60, 190)]],
        "line": [[(30, 120), (150, 90), (260, 125), (400, 95)]],
        "initials": [
            [(60, 62), (120, 48), (180, 44)],
            [(128, 50), (122, 120), (105, 190)],
            [(245, 50), (235, 120), (215, 190), (215, 190), (265, 182), (320, 190)],
        ],
    }
    random = np.random.default_rng(seed)
    paths = [spline(stroke + random.normal(0, 3, np.shape(stroke))) for stroke in marks[name]]
    return ~np.asarray(drawn_lines((440, 240), paths, 4))


@pytest.mark.parametrize("name", ["cross", "line", "initials"])
def test_a_plain_mark_is_never_a_copy_and_never_accepted(verifier, name):
    enrolment = verifier.enroll([plain_mark(name, seed) for seed in range(5)])
    assert not enrolment.repeats
    for seed in (0, 5):
        verdict = verifier.verify(plain_mark(name, seed), enrolment)
        assert (verdict.decision, verdict.reasons[0]) == ("review", "too_simple")
    assert "is too simple" in " ".join(verdict.as_json()["reference_warnings"])


def flourish(seed):
    """A steady hand's single stroke, which a warp can all but lay on the next."""
    loops = [(40, 170), (130, 0), (70, 10), (100, 220), (190, 40), (150, 50), (200, 210)]
    points = np.array([*loops, (290, 20), (240, 30), (290, 190), (400, 60)])
    random = np.random.default_rng(seed)
    course = spline(points + random.normal(0, 6, points.shape), steps=3)
    path = spline(course + random.normal(0, 1.6, course.shape))
    return ~np.asarray(drawn_lines((440, 220), [path], 3))


def test_simple_signatures_are_not_copies_for_being_simple(verifier):
    enrolment = verifier.enroll([flourish(seed) for seed in range(6)])
    assert not enrolment.repeats
    assert verifier.verify(pasted(flourish(3)), enrolment).copy
    verdicts = [verifier.verify(flourish(seed), enrolment) for seed in range(6, 18)]
    assert not any(each.decision == "reject" for each in verdicts)
    assert sum(each.accepted for each in verdicts) >= 9
    assert not any(verifier.verify(flourish(seed), flourish(0)).resembles for seed in (6, 7, 8))


def test_a_signature_that_is_folded_onto_one_stroke_does_not_fit_it():
    (line,) = strokes_of([Sample.from_pixels(flourish(0), "flourish")])
    flattened = line[None, :96, :2] * torch.tensor([0.02, 0.02]) + line[5, :2]
    assert _aligned_misfit(flattened, line[None], torch.ones(1)) > 10 * MISFIT_BOUNDS[1]


def test_repeated_references_count_once(verifier, own):
    repeats = [Scan.open(signed(1), name="again"), Scan("pasted", pasted(signed(3)))]
    enrolment = verifier.enroll(own + repeats)
    assert enrolment.repeats == {"again": "1/1", "pasted": "1/3"}
    before, after = (verifier.verify(signed(1, forged=True), each) for each in (own, enrolment))
    assert (after.references, after.score) == (5, pytest.approx(before.score, abs=1e-4))


@pytest.mark.parametrize("wrong", [[(1, 3, False)], [(5, 1, True)], [(1, 3, False), (1, 4, False)]])
def test_wrong_references_are_left_out_and_named(verifier, own, wrong):
    wrong, question = [named(*each) for each in wrong], named(2, forged=True)
    clean, spoiled = (verifier.verify(question, each) for each in (own, wrong + own))
    assert spoiled.left_out == tuple(scan.name for scan in wrong)
    assert (spoiled.decision, spoiled.score) == (
        clean.decision,
        pytest.approx(clean.score, abs=1e-4),
    )


@pytest.mark.parametrize("writers", [(1, 1, 1, 3, 3), (1, 3, 4), (1, 3)])
def test_references_of_two_hands_or_of_none_give_review(verifier, writers):
    enrolment = verifier.enroll([signed(k + 1, writer) for k, writer in enumerate(writers)])
    for question in (signed(6), signed(6, forged=True)):
        verdict = verifier.verify(question, enrolment)
        assert (verdict.decision, verdict.reasons) == ("review", ("references_disagree",))


def test_one_stray_signature_is_no_second_form(verifier, own):
    enrolment = verifier.enroll([*own, named(1, writer=3)], two_forms=True)
    assert (len(enrolment.forms), [each.name for each in enrolment.left_out]) == (1, ["3/1"])


def test_a_question_like_a_left_out_reference_is_neither_accepted_nor_rejected(verifier, own):
    enrolment = verifier.enroll([*own, np.rot90(signed(1, writer=3))])
    second_form, stranger = (verifier.verify(signed(2, writer), enrolment) for writer in (3, 6))
    assert (second_form.decision, second_form.reasons) == ("review", ("like_left_out",))
    assert stranger.reasons == ("other_hand",)


def test_no_score_lets_in_a_signature_that_is_like_no_reference(verifier, own):
    """Loose references raise every score. Here the scale's centre does it."""
    calibration = verifier.model.calibration
    scales = {count: replace(scale, centre=-99) for count, scale in calibration.scales.items()}
    lenient = replace(verifier.model, calibration=replace(calibration, scales=scales))
    questions = [named(6), named(1, writer=3)]
    genuine, stranger = (Verifier(lenient).verify(each, own) for each in questions)
    assert genuine.accepted
    assert (stranger.decision, stranger.reasons) == ("review", ("loose_references",))


def test_enrolling_compares_each_pair_once(verifier, own):
    real = PressureMatching.distances
    with patch.object(PressureMatching, "distances", autospec=True, side_effect=real) as compared:
        verifier.enroll([*own, named(1, writer=3)])
    whole, *for_copies = (len(call.args[2]) for call in compared.call_args_list)
    assert whole == 6 * 6
    assert sum(for_copies) <= 2 * 5


def test_a_cross_table_scores_as_enrolling_those_references_does(verifier, own):
    system, samples = verifier.model.system, [Sample.of(scan.signatures[0]) for scan in own]
    table = system.compare(samples)
    for among in ([3], [0, 2], [0, 1, 2, 4]):
        expected = system.score([system.enroll([samples[k] for k in among])], samples[1:2])[0]
        assert table.score(among)[1] == pytest.approx(
            expected.item(), abs=0.02 if 1 in among else 1e-4
        )
        assert system.score([table.template(among)], samples[1:2])[0] == pytest.approx(
            expected, abs=1e-4
        )
