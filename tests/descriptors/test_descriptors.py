from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import thin

import rdv_torch
from rdv_torch.descriptors import Covariances
from rdv_torch.errors import ImageError
from rdv_torch.experiment.config import compose_config
from rdv_torch.geometry import embed
from rdv_torch.imaging import Sample
from rdv_torch.synthesis.handwriting import signature
from tests.support import relative_error

DEFAULT = Covariances()
GREY = signature(seed=0, writer=1, index=1, forged=False)
TWO_LEVEL = np.where(GREY < 170, 0, 255).astype(np.uint8)
CPU = torch.device("cpu")


def described(images, settings=DEFAULT, level=None, device=CPU, backend="auto"):
    samples = [Sample.from_pixels(image, "image") for image in images]
    return settings.at_level(samples, level, device, backend)


def by_the_book(grey, level):
    """The descriptor from scikit-image, SciPy and NumPy."""
    mask = grey <= threshold_otsu(grey)
    trace = thin(mask, max_num_iter=level)
    plane = (1 - grey / np.median(grey[~mask])).clip(0, 1) * trace

    def slope(image, axis):
        return ndimage.sobel(image, axis, mode="constant").round(13) / 8 + 0.0

    dx, dy = slope(plane, 1), slope(plane, 0)
    places = np.indices(grey.shape)
    y, x = ((axis - axis[mask].min()) / np.ptp(axis[mask]) for axis in places)
    seconds = slope(dx, 1), slope(dx, 0), slope(dy, 0)
    planes = np.stack([plane, dx, dy, *seconds, np.hypot(dx, dy), np.arctan2(dy, dx), x, y], -1)[
        trace
    ]

    def shares(pixels, grid):
        share = np.arange(len(pixels)) * grid // len(pixels)
        return [pixels[share == k] for k in range(grid)]

    by_column = planes[planes[:, 8].argsort(kind="stable")]
    return np.stack(
        [
            np.cov(cell.T) + 1e-4 * np.eye(10)
            for grid in (1, 2, 3)
            for strip in shares(by_column, grid)
            for cell in shares(strip[strip[:, 9].argsort(kind="stable")], grid)
        ]
    )


@pytest.mark.parametrize("image", [GREY, TWO_LEVEL], ids=["grey", "two-level"])
def test_matches_an_independent_implementation(image, device, backend):
    settings = Covariances(
        drop_specks=False,
        zero_off_trace=True,
        smoothing=0,
        stencil="sobel",
        angle="atan2",
        ridge=1e-4,
    )
    found = described([image], settings, 1, device, backend).matrices[0]
    np.testing.assert_allclose(found.cpu(), by_the_book(image, 1), atol=1e-10)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"thinning": "end", "zero_off_trace": False, "smoothing": 1.2},
        {"thinning": "start", "stencil": "diff", "angle": "atan", "split_first": "rows"},
        {"thinning": 300, "divide_paper": False, "regularise": "singular"},
    ],
    ids=str,
)
def test_the_kernel_matches_the_plain_form(change, device):
    images = [GREY, TWO_LEVEL[60:150, 90:300], GREY.repeat(2, 0).repeat(2, 1)[100:300, 200:500]]
    kernel = described(images, replace(DEFAULT, **change))
    plain = described(images, replace(DEFAULT, **change), None, device, "torch")
    assert kernel.levels.tolist() == plain.levels.tolist()
    torch.testing.assert_close(kernel.matrices, plain.matrices.cpu(), rtol=0, atol=1e-11)


def test_a_descriptor_does_not_depend_on_its_batch(device, backend):
    tight, large = GREY[70:140, 100:250], np.kron(TWO_LEVEL, np.ones((2, 2), np.uint8))
    alone = described([tight], device=device, backend=backend).matrices[0]
    among = described([large, tight, GREY // 2], device=device, backend=backend).matrices[1]
    torch.testing.assert_close(alone, among, rtol=0, atol=1e-12)


def test_paper_tone_polarity_margins_and_dust_are_no_features():
    even = GREY // 2 * 2
    dusty = np.pad(TWO_LEVEL, 50, constant_values=255)
    dusty[3, 5] = dusty[-2, -9] = 0
    found = described([even, even // 2, 255 - even, TWO_LEVEL, dusty]).matrices
    for first, second in ((0, 1), (0, 2), (3, 4)):
        torch.testing.assert_close(found[first], found[second])


def test_a_wider_pen_is_thinned_further():
    wide = np.kron(TWO_LEVEL, np.ones((3, 3), np.uint8))
    narrow, broad = described([TWO_LEVEL, wide], replace(DEFAULT, thinning="start")).levels
    assert broad >= narrow + 2


@pytest.mark.parametrize("regularise", ["always", "singular"])
def test_a_dot_and_a_line_stay_positive_definite(regularise, backend):
    dot, line = np.full((2, 40, 90), 255, np.uint8)
    dot[10:20, 10:20] = line[0, :] = 0
    found = described([dot, line], replace(DEFAULT, regularise=regularise), 9, CPU, backend)
    assert torch.linalg.eigvalsh(found.matrices).min() > 0


def test_the_published_rule_sets_a_constant_planes_variance_to_one():
    settings = replace(DEFAULT, regularise="singular", smoothing=0)
    two_level, grey = described([TWO_LEVEL, GREY], settings).matrices[:, 0, 0, 0]
    assert two_level == pytest.approx(1)
    assert grey < 0.1


def test_float32_is_accurate_on_descriptors(dataset, device, backend):
    matrices = DEFAULT.describe(dataset.writers[0].genuine, CPU, "auto")
    assert (
        relative_error(embed(matrices.float().to(device), backend=backend), embed(matrices)) < 1e-4
    )


def test_describe_takes_paths(collection):
    paths = sorted(collection.rglob("*.png"))[:3]
    assert rdv_torch.describe(paths).shape == (3, 14, 10, 10)
    assert rdv_torch.describe([]).shape == (0, 14, 10, 10)
    with pytest.raises(ImageError, match=r"absent\.png: cannot be opened"):
        rdv_torch.describe([collection / "absent.png"])


def test_describe_takes_a_batch_tensor(device):
    images = [signature(0, 1, index, forged=False) for index in range(1, 6)]
    expected = rdv_torch.describe(images)
    batch = torch.from_numpy(np.stack(images)).to(device)
    colour = batch[..., None].expand(-1, -1, -1, 3).cpu().numpy()
    for form in (batch, batch[:, None], (batch[:, None] / 255).requires_grad_(), colour):
        assert torch.equal(rdv_torch.describe(form), expected)
    assert torch.equal(rdv_torch.describe(batch[:3, None]), expected[:3])
    assert rdv_torch.describe(batch[:0, None]).shape == (0, 14, 10, 10)
    with pytest.warns(UserWarning, match="one image with 3 channels"):
        assert torch.equal(rdv_torch.describe(batch[0].expand(3, -1, -1)), expected[:1])
    batch[3] = 255
    with pytest.raises(ImageError, match="image 3: blank"):
        rdv_torch.describe(batch)


def test_the_config_and_the_class_have_the_same_defaults():
    node = compose_config()["descriptor"]
    del node["_target_"]
    assert Covariances(**node) == DEFAULT
