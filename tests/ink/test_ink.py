from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import thin

from rdv_torch.documents.decoding import decode
from rdv_torch.errors import ImageError, InputError
from rdv_torch.imaging import Sample
from rdv_torch.ink import morphology, morphology_cpu
from rdv_torch.ink.light import even_darkness, sliding
from rdv_torch.ink.threshold import histogram, otsu, read_tones
from rdv_torch.synthesis.handwriting import signature

GREY = signature(seed=0, writer=1, index=1, forged=False)
INK = np.arange(256) == 0


def saved(image, kind="PNG", **options):
    buffer = BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def blobs(seed):
    noise = np.random.default_rng(seed).normal(size=(50, 70))
    return ndimage.gaussian_filter(noise, 0.6 + seed) > 0.02


def on_cpu(mask):
    """The kernels' arguments for a mask, and a view of their canvas without its margin."""
    depth, ink = morphology_cpu.find_ink((~mask).astype(np.uint8), INK, 2)
    stride = mask.shape[1] + 4
    return (depth, ink, stride), depth.reshape(-1, stride)[2:-2, 2:-2]


def test_otsu_matches_scikit_image(device):
    images = [signature(0, writer, 1, False) for writer in range(4)]
    images += [np.where(GREY < 150, 0, 255).astype(np.uint8), GREY // 7]
    found = otsu(torch.tensor([histogram(image) for image in images], device=device))
    assert found.tolist() == [threshold_otsu(image) for image in images]


@pytest.mark.parametrize("seed", range(4))
def test_thinning_matches_scikit_image_at_every_level(seed, device):
    mask = blobs(seed)
    depth = morphology.thinning_depth(torch.from_numpy(mask)[None].to(device))[0].cpu().numpy()
    for level in (1, 2, 3, 5, 254):
        np.testing.assert_array_equal(depth > level, thin(mask, max_num_iter=level))
    arguments, canvas = on_cpu(mask)
    morphology_cpu.thin(*arguments, 254)
    np.testing.assert_array_equal(canvas, depth)


@pytest.mark.parametrize("seed", range(4))
def test_patch_density_follows_its_definition(seed, device):
    mask = blobs(seed)
    traces = [mask, *(thin(mask, max_num_iter=level) for level in range(1, 20))]
    expected = [ndimage.uniform_filter(1.0 * t, 5, mode="constant")[t].mean() for t in traces]
    depth = morphology.thinning_depth(torch.from_numpy(mask)[None].to(device))
    np.testing.assert_allclose(morphology.patch_density(depth)[0, :20].cpu(), expected)
    arguments, _ = on_cpu(mask)
    morphology_cpu.thin(*arguments, 254)
    assert morphology_cpu.steepest_drop(*arguments) == np.diff(expected).argmin()


@pytest.mark.parametrize("scale", [1, 3])
def test_specks_go_and_dots_stay_at_any_resolution(scale, device):
    clean = np.zeros((80, 160), bool)
    clean[40:44, 20:140] = clean[20:24, 70:74] = clean[36, 30] = True
    dirty = clean.copy()
    dirty[2, 3] = dirty[77:79, 155] = True
    clean, dirty = (np.kron(mask, np.ones((scale, scale), bool)) for mask in (clean, dirty))
    found = morphology.drop_specks(torch.from_numpy(dirty)[None].to(device))[0]
    np.testing.assert_array_equal(found.cpu(), clean)
    arguments, canvas = on_cpu(dirty)
    morphology_cpu.drop_specks(*arguments)
    np.testing.assert_array_equal(canvas > 0, clean)


def test_both_forms_drop_the_same_specks_from_dust():
    mask = (GREY < 150) | (np.random.default_rng(0).random(GREY.shape) < 0.003)
    arguments, canvas = on_cpu(mask)
    morphology_cpu.drop_specks(*arguments)
    assert 0 < (mask & (canvas == 0)).sum() < 400
    np.testing.assert_array_equal(
        canvas > 0, morphology.drop_specks(torch.from_numpy(mask)[None])[0]
    )


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return Image.fromarray(np.rot90(GREY)), exif


@pytest.mark.parametrize(
    "content",
    [
        *(saved(Image.fromarray(GREY).convert(mode)) for mode in ("L", "P", "RGB", "RGBA", "LA")),
        *(saved(Image.fromarray(GREY), kind) for kind in ("BMP", "TIFF", "GIF")),
        saved(Image.fromarray(GREY), "WEBP", lossless=True),
        saved(Image.fromarray(GREY), dpi=(72, 72)),
        saved(Image.fromarray(GREY).convert("CMYK"), "TIFF"),
        saved(Image.fromarray(GREY.astype(np.uint16) * 257)),
        saved(Image.fromarray(GREY.astype(np.float32) / 255), "TIFF"),
        saved(Image.fromarray(np.stack([0 * GREY, 255 - GREY], -1))),
        *(saved(turned()[0], kind, exif=turned()[1]) for kind in ("PNG", "TIFF")),
    ],
    ids=lambda content: (
        f"{Image.open(BytesIO(content)).format}-{Image.open(BytesIO(content)).mode}"
    ),
)
def test_files_as_people_save_them_decode_alike(content):
    np.testing.assert_array_equal(decode(content, "scan"), GREY)


def test_white_ink_on_nothing_is_light_on_dark():
    content = saved(Image.fromarray(np.stack([np.full_like(GREY, 255), 255 - GREY], -1)))
    np.testing.assert_array_equal(decode(content, "pad"), 255 - GREY)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an image"),
        (b"<html>404</html>", "not an image"),
        (saved(Image.fromarray(GREY))[:3000], "unreadable"),
        (
            saved(Image.fromarray(GREY), "TIFF", save_all=True, append_images=[turned()[0]]),
            "2 pages",
        ),
    ],
    ids=["empty", "text", "truncated", "pages"],
)
def test_bad_files_are_named(content, message):
    with pytest.raises(ImageError, match=f"scan.png: .*{message}"):
        decode(content, "scan.png")


@pytest.mark.parametrize(
    "pixels",
    [
        np.full((99, 99), 255),
        np.zeros((99, 99)),
        np.random.default_rng(0).normal(200, 12, (99, 99)).clip(0, 255),
        np.tile(np.arange(100, 250), (99, 1)),
        255 - 255 * np.eye(30),
    ],
    ids=["white", "black", "noise", "shadow", "dust"],
)
def test_blank_images_are_refused(pixels):
    counts = torch.tensor([histogram(GREY), histogram(pixels.astype(np.uint8))])
    with pytest.raises(ImageError, match="second: blank"):
        read_tones(counts, ["first", "second"])


def test_a_file_that_changes_under_its_digest_is_refused(tmp_path):
    path = tmp_path / "scan.png"
    Image.fromarray(GREY).save(path)
    sample = Sample.from_file(path)
    Image.fromarray(GREY[::-1]).save(path)
    with pytest.raises(InputError, match="changed on disk"):
        sample.load()


def test_a_little_more_grain_changes_the_ink_only_a_little():
    """A smoothing that switched on at some noise made two scans of one pen look like two pens."""
    grey, grain = signature(0, 1, 1, False) * 0.9, np.random.default_rng(0).normal(size=(220, 440))
    scans = (
        (grey + level * grain).clip(0, 255).astype(np.uint8) for level in np.arange(1, 12, 0.25)
    )
    peaks = np.array([even_darkness(scan)[grey < 110].mean() for scan in scans])
    assert np.abs(np.diff(peaks) / peaks[1:]).max() < 0.05


@pytest.mark.parametrize("shape", [(37, 52), (1, 9), (5, 1), (40,)])
@pytest.mark.parametrize("reach", [0, 1, 6])
def test_sliding_extremes_are_scipys(shape, reach):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    for ours, theirs in (np.maximum, ndimage.maximum_filter), (np.minimum, ndimage.minimum_filter):
        expected = theirs(image, 2 * reach + 1, mode="nearest")
        np.testing.assert_array_equal(sliding(ours, image, reach), expected)


def test_the_histogram_counts_runs_of_paper_and_the_last_few_pixels():
    image = np.pad(GREY[:101, :203], 20)[:, ::-1]
    assert image.size % 8
    assert histogram(image) == np.bincount(image.ravel(), minlength=256).tolist()
