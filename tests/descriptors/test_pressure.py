"""Pressure along the stroke, and how far it may count."""

import math
from itertools import product
from random import Random

import numpy as np
import pytest
import torch

from rdv_torch import InputError
from rdv_torch.descriptors import Pressure, Strokes, keypoints
from rdv_torch.descriptors.pressure import CONTRAST, mass_ranks, pressure_at
from rdv_torch.imaging import Sample
from rdv_torch.ink.tracing import Skeleton
from rdv_torch.spaces import Matching, PressureMatching
from rdv_torch.spaces.base import distance_matrix
from rdv_torch.synthesis.alterations import ALTERATIONS
from rdv_torch.systems import Hedged
from tests.support import signed

CPU = torch.device("cpu")


def described(*images, descriptor=Pressure):
    return descriptor().describe([Sample.from_pixels(image, "") for image in images], CPU, "auto")


def pressed(grey, phase, depth=0.25):
    """The same strokes, heavy and light in bands that ``phase`` shifts."""
    even = ALTERATIONS["pen_even"](grey, None)
    weight = 0.7 + depth * np.sin(np.arange(grey.shape[1]) / 9 + phase)
    return (255 - (255 - even) * weight).astype(np.uint8)


@pytest.mark.parametrize("kind", [Matching, PressureMatching])
def test_no_digit_of_a_distance_depends_on_what_was_measured_before(kind):
    found = described(*map(signed, range(1, 7)))
    together = distance_matrix(kind(), found, found)
    for row, column in product(range(6), repeat=2):
        for kept in (keypoints.kept_keypoints, keypoints._neighbourhoods, keypoints._posed):
            kept.cache_clear()
        assert distance_matrix(kind(), found[[row]], found[[column]]) == together[row, column]


def test_a_stroke_that_darkens_has_rising_ranks_and_slopes_that_point_along_it():
    darkness = np.zeros((41, 200), np.uint8)
    darkness[19:22] = np.linspace(50, 250, 200)
    path = np.stack([np.arange(200), np.full(200, 20)], 1)
    points = np.column_stack([path[20:180:8], np.resize([0, np.pi], 20)])
    mass, peak, *slopes, contrast = pressure_at(Skeleton(darkness, path, 3), points).T
    along = darkness[20, 20:180:8]
    np.testing.assert_allclose(contrast, np.log(along.std() / along.mean() + 0.02), atol=0.01)
    np.testing.assert_allclose([mass, peak], [np.linspace(-0.95, 0.95, 20)] * 2, atol=1e-6)
    assert (np.array(slopes[0::2]) > 0.5).all()
    np.testing.assert_allclose(slopes[1::2], 0, atol=1e-6)


def test_a_pen_that_is_heavy_on_every_downstroke_leaves_no_pattern():
    darkness = np.zeros((200, 200), np.uint8)
    darkness[19:22, 40:], darkness[40:, 19:22] = 80, 240
    across = np.stack([np.arange(40, 200), np.full(160, 20)], 1)
    traced = Skeleton(darkness, np.concatenate([across, across[:, ::-1]]), 3)
    inner = across[20:140:8]
    points = np.column_stack([np.concatenate([inner, inner[:, ::-1]]), [0] * 15 + [np.pi / 2] * 15])
    np.testing.assert_allclose(mass_ranks(traced, points), [-0.5] * 15 + [0.5] * 15)
    np.testing.assert_allclose(pressure_at(traced, points)[:, :2], 0, atol=0.01)


def test_the_first_columns_are_the_strokes():
    assert torch.equal(described(signed(1))[..., :5], described(signed(1), descriptor=Strokes))
    with pytest.raises(InputError, match="descriptor=pressure"):
        distance_matrix(PressureMatching(), *[described(signed(1), descriptor=Strokes)] * 2)


def test_the_distance_follows_where_the_pen_was_heavy_and_not_the_scanner(device, backend):
    own = pressed(signed(1), 0)
    captures = [ALTERATIONS[name](own, Random(0)) for name in ("gamma_1.6", "dpi_600")]
    found = described(own, *captures, pressed(signed(1), math.pi)).to(device)
    same, gamma, finer, opposite = distance_matrix(
        PressureMatching(backend=backend), found[:1], found
    )[0]
    assert same < 0.1
    assert max(gamma, finer) < 0.25 < 0.9 < opposite


def test_pressing_in_the_same_places_but_far_less_is_a_difference():
    found = described(*(pressed(signed(1), 0, depth) for depth in (0.25, 0.08)))
    blind = found.clone()
    blind[..., CONTRAST] = 0
    seen, unseen = (distance_matrix(PressureMatching(), x[:1], x[1:]) for x in (found, blind))
    assert seen > unseen + 0.03


def test_pressure_lets_in_no_forgery_whose_pen_inks_by_shape_alone(verifier):
    """The invented pens pale with speed, so a forgery agrees in pressure as well as any."""
    verdicts = []
    for writer in (1, 2, 3):
        enrolment = verifier.enroll([signed(index, writer) for index in range(1, 6)])
        verdicts += [verifier.verify(signed(k, writer, True), enrolment) for k in range(6, 15)]
    assert sum(map(bool, verdicts)) <= 1


def test_a_hedge_has_a_floor_and_a_ceiling():
    hedged = Hedged(None, neutral=0.5, ceiling=2, slope=10, alike=0.7, units=(2, 8))
    found = hedged.hedge(torch.tensor([-9.0, 0.5, 9.0]), references=1) * 2
    assert found.tolist() == pytest.approx([math.log(0.3), 0, 15 + math.log(0.7)], abs=1e-4)
    assert hedged.hedge(torch.tensor(-9.0), references=3) * 6 == pytest.approx(math.log(0.3))


@pytest.mark.parametrize("pen", ["pen_even", "two_level"])
def test_another_pen_rejects_no_genuine_signature_and_helps_no_forger(verifier, alice, pen):
    def judged(forged):
        return [
            verifier.verify(ALTERATIONS[pen](signed(k, 1, forged), None), alice) for k in (6, 7, 8)
        ]

    assert all(verdict.score > 0 for verdict in judged(forged=False))
    assert not any(judged(forged=True))
