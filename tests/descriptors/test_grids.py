"""Grid descriptors on drawn shapes with known answers."""

import pytest
import torch

from rdv_torch.descriptors import Columns, Graphometric, Gsc, Multiscale
from rdv_torch.imaging import Sample
from rdv_torch.synthesis.handwriting import signature

Y, X = torch.meshgrid(torch.arange(100) + 0.5, torch.arange(300) + 0.5, indexing="ij")
LEVEL = (Y - 20).abs() < 3
UPRIGHT = (X - 60).abs() < 3
FALLING = (X - Y - 100).abs() < 4


def ring(radius):
    return ((X - 150).hypot(Y - 50) - radius).abs() < 3


def features(descriptor, shape, device):
    return descriptor.features(shape.float()[None].to(device))[0].cpu()


def test_columns_run_from_left_to_right(device):
    found = features(Columns(5, 10), (X < 30) & (Y > 90), device)
    assert found.nonzero().tolist() == [[0, 4]]
    assert found[0, 4] == 0.5


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (LEVEL, {3, 9, 14, 18, 25}),
        (UPRIGHT, {0, 6, 12, 16, 26}),
    ],
    ids=["level", "upright"],
)
def test_gsc_bits_of_a_straight_stroke(device, shape, expected):
    assert set(features(Gsc(1, 1), shape, device)[0].nonzero()[:, 0].tolist()) == expected


@pytest.mark.parametrize(
    ("cut", "bit"), [(X < 125, 27), (X > 175, 28), (Y < 25, 29), (Y > 75, 30), (X < 0, 31)]
)
def test_gsc_finds_openings_and_holes(device, cut, bit):
    frame = (torch.maximum((X - 150).abs(), (Y - 50).abs()) - 45).abs() < 3
    assert (27 + features(Gsc(1, 1), frame & ~cut, device)[0, 27:].nonzero()).tolist() == [[bit]]


def test_gsc_cells_hold_equal_mass_and_corners_show(device):
    block = (X < 40) & (Y < 40)
    # The cuts fall at 20 pixels, so ink fills 100%, 7%, 25% and 2% of the cells.
    assert features(Gsc(2, 2), block, device).view(4, 32)[:, 24].tolist() == [1, 0, 1, 0]
    assert features(Gsc(1, 1), block, device)[0, 20:24].any()


def test_graphometric_density_distribution_slant_and_curvature(device):
    descriptor = Graphometric(((1, 1),))
    density, centre, _, _ = features(descriptor, LEVEL, device)
    assert [density[0], *centre] == pytest.approx([0.06, 0, -0.3], abs=0.01)
    for shape, slant in ((LEVEL, [1, 0]), (UPRIGHT, [-1, 0]), (FALLING, [0, 1])):
        assert features(descriptor, shape, device)[2].tolist() == pytest.approx(slant, abs=0.2)
    tight, wide = (features(descriptor, ring(radius), device)[3, 0] for radius in (8, 40))
    assert tight == pytest.approx(1 / 8, rel=0.3)
    assert wide < tight / 1.5


def test_shadows_fall_on_the_nearest_bars(device):
    found = features(Multiscale((1,), (1,)), LEVEL & (X < 120), device)[0]
    top, bottom, left, right, falling, rising = found[:6].tolist()
    assert [top, bottom, left, right] == pytest.approx([0.4, 0, 0.06, 0])
    assert [falling, rising] == pytest.approx([0.365, 0.365], abs=0.01)
    assert found[6:].argmax() == 2
    assert features(Multiscale((1,), (1,)), UPRIGHT, device)[0, 6:].argmax() == 0


@pytest.mark.parametrize(
    ("descriptor", "shape"),
    [
        (Gsc(), (1, 1024)),
        (Graphometric(), (8, 150)),
        (Multiscale(), (1, 30_201)),
        (Columns(), (50, 10)),
    ],
)
def test_a_descriptor_does_not_depend_on_its_batch(device, descriptor, shape):
    samples = [Sample.from_pixels(signature(0, w, 1, False), "") for w in (1, 2)]
    together = descriptor.describe(samples, device, "auto")
    assert together.shape == (2, *shape)
    torch.testing.assert_close(together[1:], descriptor.describe(samples[1:], device, "torch"))
