"""Lifting, tracing and matching."""

from random import Random
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from rdv_torch import Scan
from rdv_torch.descriptors import Covariances, Ink, Strokes, describe, strokes_cpu
from rdv_torch.descriptors.keypoints import _neighbourhoods, kept_keypoints
from rdv_torch.descriptors.neighbourhoods import neighbourhoods
from rdv_torch.descriptors.strokes import EVEN_POINTS, turned
from rdv_torch.imaging import Sample
from rdv_torch.ink.light import even_darkness
from rdv_torch.protocol.probes import as_found
from rdv_torch.spaces import Matching
from rdv_torch.spaces.base import distance_matrix
from rdv_torch.synthesis.alterations import ALTERATIONS, altered
from rdv_torch.synthesis.handwriting import signature
from rdv_torch.systems.pairwise import strokes_of
from rdv_torch.verification.comparison import MOST_DOUBT
from tests.support import system_of

CPU = torch.device("cpu")
GREY = signature(0, 1, 1, False)
#: What the shipped finder is known to get wrong. docs/finder.md lists both.


def strokes(*images, backend="auto"):
    return Strokes().describe([Sample.from_pixels(image, "") for image in images], CPU, backend)


def ink(grey):
    return Sample.from_pixels(grey, "").darkness() > 85


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_a_shadow_and_a_negative_clean_to_the_same_ink():
    for seed in range(5):
        assert overlap(ink(ALTERATIONS["uneven_light"](GREY, Random(seed))), ink(GREY)) > 0.9
    assert overlap(ink(~GREY), ink(GREY)) > 0.99


@pytest.mark.parametrize("form", ["box", "line", "caption", "stamp", "notebook", "cheque_pattern"])
@pytest.mark.parametrize("seed", range(2))
def test_print_that_touches_the_ink_is_lifted_off(form, seed):
    """The network can take a short, bold line for an underline, and must then say so."""
    crossed = ALTERATIONS[form](GREY, Random(seed))
    alone, printed = strokes(GREY, crossed)
    another = strokes(signature(0, 1, 2, False))[0]
    lifted, rewritten = distance_matrix(Matching(), alone[None], torch.stack([printed, another]))[0]
    is_doubted = form == "line" and Scan.open(crossed).signatures[0].quality.doubt > MOST_DOUBT
    assert lifted < 0.7 * rewritten or is_doubted


def test_ink_that_nothing_crosses_stays_as_it_was_scanned():
    evened = even_darkness(GREY)
    np.testing.assert_array_equal(
        Sample.from_pixels(GREY, "").darkness()[evened > 30], evened[evened > 30]
    )


def test_dense_ink_is_not_taken_for_grain():
    bold = ALTERATIONS["pen_double"](GREY, Random(0))
    assert ink(bold)[bold < 130].mean() > 0.97


def test_a_hand_drawn_underline_stays():
    image, x = Image.fromarray(GREY), np.linspace(40, 400, 60)
    path = np.stack([x, 196 + 0.02 * x - 9 * np.sin(np.pi * (x - 40) / 360)], 1)
    ImageDraw.Draw(image).line(path.ravel().tolist(), 60, 3)
    assert ink(np.asarray(image))[180:].sum() == (np.asarray(image)[180:] < 170).sum() > 900


def test_a_circle_is_traced_with_its_tangents():
    image = Image.new("L", (300, 300), 255)
    ImageDraw.Draw(image).circle((140, 160), 100, outline=0, width=5)
    x, y, direction, share, pen = strokes(np.asarray(image))[0].T
    assert (x.hypot(y) - 1).abs().max() < 0.03
    assert (x * direction.cos() + y * direction.sin()).abs().mean() < 0.06
    assert pen[0] == pytest.approx(0.05, abs=0.015)
    assert share[(x > 0) & (y > 0)].sum() == pytest.approx(0.25, abs=0.02)


def test_both_forms_trace_alike():
    kernel, plain = (strokes(GREY, backend=backend)[0] for backend in ("auto", "torch"))
    torch.testing.assert_close(kernel[:, [0, 1, 3]], plain[:, [0, 1, 3]], atol=1e-4, rtol=0)
    assert (kernel[:, 2] - plain[:, 2]).sin().abs().quantile(0.99) < 1e-4


def test_a_neighbourhood_holds_the_roots_of_the_shares(device, backend):
    # One level piece of path at the centre, and three times as much upright a cell to the right.
    points = torch.tensor([[[0, 0, 0, 0.25], [0.5, 0, torch.pi / 2, 0.75]]], device=device)
    cell = torch.tensor([0.5], device=device)
    found = neighbourhoods(points, points[:, :1, :2], cell, backend).view(3, 3, 8).cpu()
    expected = torch.zeros(3, 3, 8)
    expected[1, 1, [7, 0, 1]] = 0.25 * torch.tensor([0.1, 0.8, 0.1])
    expected[1, 2, [3, 4, 5]] = 0.75 * torch.tensor([0.1, 0.8, 0.1])
    torch.testing.assert_close(found.square(), expected)


def test_matching_is_the_same_in_both_forms_and_undoes_a_turn(device):
    own = strokes(GREY, signature(0, 1, 2, False), signature(0, 2, 1, False))
    asked = torch.cat([own, turned(own[:1], torch.tensor([10.0]).deg2rad())])
    found = distance_matrix(Matching(), own[:1], asked)[0]
    plain = distance_matrix(Matching(backend="torch"), own[:1].to(device), asked.to(device))[0]
    torch.testing.assert_close(plain.cpu(), found, atol=1e-3, rtol=0)
    assert max(found[0], found[3]) < 0.01 < found[1] < found[2]


@pytest.mark.parametrize("keypoints", [50, 200])
def test_kept_keypoints_give_the_plain_forms_distances_in_any_pose(keypoints):
    own = strokes(GREY, signature(0, 1, 2, False))
    degrees = torch.tensor([0, 0, 180, 180, 95, -20, 265])
    reference = torch.arange(len(degrees)) % 2
    kept, plain = (
        Matching(keypoints, backend=backend).turned_distances(
            own, reference, 1 - reference, degrees
        )
        for backend in ("auto", "torch")
    )
    torch.testing.assert_close(kept, plain, atol=1e-5, rtol=0)


def test_a_verdict_computes_no_neighbourhood_twice_and_none_of_a_reference(verifier):
    # An earlier test may have asked about the same signature.
    kept_keypoints.cache_clear()
    _neighbourhoods.cache_clear()
    enrolment = verifier.enroll([signature(0, 7, index, False) for index in range(3)])
    references = {each.numpy().tobytes() for each in strokes_of(enrolment.samples)}
    with patch.object(strokes_cpu, "neighbourhoods", wraps=strokes_cpu.neighbourhoods) as kernel:
        verifier.verify(signature(0, 7, 3, False), enrolment)
    calls = (call.args for call in kernel.call_args_list)
    # The test for copies also fits one path to another, from fewer centres or more.
    matched = [(s.tobytes(), c.tobytes(), cell) for s, c, cell in calls if len(c) == EVEN_POINTS]
    assert 0 < len(set(matched)) == len(matched)
    assert references.isdisjoint(points for points, _, _ in matched)


def test_unlike_pens_shorten_the_distance_by_a_tenth_at_most():
    own = strokes(GREY, *[signature(0, 1, 2, False)] * 3)
    own[..., 4] = torch.tensor([0.03, 0.03, 0.05, 0.5])[:, None]
    same, wider, widest = distance_matrix(Matching(), own[:1], own[1:])[0].tolist()
    assert [wider / same, widest / same] == pytest.approx([1 - 12 * 0.0016, 0.9])


@pytest.fixture(scope="module")
def wide_writer():
    """Twice the size, since a doubled pen would fill the small letters of an invented hand in."""

    def sample(index, forged):
        thin = ALTERATIONS["pen_half"](
            ALTERATIONS["dpi_600"](signature(0, 1, index, forged), None), None
        )
        return Sample.from_pixels(thin, "")

    return [sample(index, False) for index in range(8)], [sample(index, True) for index in range(3)]


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_capture_moves_the_score_less_than_a_forger_does(wide_writer, alteration):
    system, (genuine, forged) = system_of("system=shape"), wide_writer
    references, genuine = genuine[:5], genuine[5:7]
    template, changed = system.enroll(references), as_found(genuine, alteration, references)
    plain, changed, forged = (
        system.score([template], questions).mean() for questions in (genuine, changed, forged)
    )
    assert not np.array_equal(altered(genuine[0], alteration).load(), genuine[0].load())
    assert abs(plain - changed) < (plain - forged) / 2


def test_the_score_is_the_best_three_less_the_references_own(dataset):
    system, writer = system_of("system=shape", "device=cpu"), dataset.writers[1]
    described = Strokes().describe(writer.genuine[:6], CPU, "auto")
    table = -distance_matrix(Matching(), described[:5], described).log()
    best = table.fill_diagonal_(-99).topk(3, dim=0).values.mean(0)
    found = system.score([system.enroll(writer.genuine[:5])], writer.genuine[5:6])
    assert found.item() == pytest.approx(float(best[5] - 0.9 * 0.8 * best[:5].mean()), abs=1e-4)


def test_the_ink_matrix_holds_the_covariance_and_the_mean(device):
    samples = [Sample.from_pixels(GREY, "")]
    found = Ink(((1, 0.0),)).describe(samples, device, "auto")[0].cpu()
    mean = found[:, :10, 10:]
    expected = describe(~samples[0].darkness(), Covariances(thinning=1))[0]
    torch.testing.assert_close(found[:, :10, :10] - mean * mean.mT, expected)
    assert (found[:, 10, 10] == 1).all()
    assert mean[1, 8] < mean[0, 8] < mean[4, 8]
