"""Which way the ink's edges face, and how that varies, in overlapping windows of a signature."""

import math

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import avg_pool2d

#: The rows and columns of the canvas that every signature is stretched over.
CANVAS = (96, 288)
#: The rows and columns of windows.
WINDOWS = (3, 10)

#: The canvas reaches this many standard deviations from the ink's centre, down and across.
_REACH = (3.0, 2.1)
#: The share of the canvas, at either end of each axis, that lies outside the windows' grid.
_MARGINS = (0.15, 0.08)
#: A window is a Gaussian whose σ is this share of the distance to the next.
_WINDOW_WIDTH = 0.6
#: The planes are smooth, so they are kept only at every third pixel of the canvas.
_STRIDE = 3
#: A window's moments fade once it holds less than about this share of the usual window's ink.
_SPARSE = 0.1
_RIDGE = 3e-3


def canvas_of(ink: np.ndarray) -> np.ndarray:
    """The (x, y) of the ink's pixels to a uint8 ``CANVAS``, by their mean and their spread.

    A bounding box would move with every stray dot and flourish.
    """
    reach = np.maximum(ink.std(0), 1) * _REACH[::-1]
    corner = np.minimum(ink.min(0), np.floor(ink.mean(0) - reach).astype(int))
    inside = ink - corner
    centre = inside.mean(0) + 0.5
    width, height = np.maximum(inside.max(0) + 1, np.ceil(centre + reach).astype(int))
    pixels = np.zeros((height, width), np.uint8)
    pixels[inside[:, 1], inside[:, 0]] = 255
    box = (*(centre - reach), *(centre + reach))
    return np.asarray(Image.fromarray(pixels).resize(CANVAS[::-1], Image.Resampling.BILINEAR, box))


def direction_moments(ink: Tensor) -> Tensor:
    """Canvases ``(images, 96, 288)`` of ink from 0 to 1, to SPD matrices ``(images, 60, 11, 11)``.

    Each window gives the mean of zzᵀ over its ink twice, where z is eight planes, x, y and 1. The
    first set of planes tells eight directions apart within a wide neighbourhood. The second takes
    a stroke's two sides as one, and has four directions within a narrow and a wide one.
    """
    down, across = torch.gradient(_blurred(ink, 1.0), dim=(-2, -1))
    strength = (across.square() + down.square() + 1e-8).sqrt()[:, None]
    angles = torch.arange(4, device=ink.device)[:, None, None] * math.pi / 4
    cosines = (across[:, None] * angles.cos() + down[:, None] * angles.sin()) / strength
    # High powers of the cosine share an edge between its two nearest directions alone.
    tuning = cosines.square().square()
    edges = tuning * strength
    forward = edges * (cosines > 0)
    sided = _shares(torch.cat([forward, edges - forward], 1), 5.0)
    plain = torch.cat([_shares(edges * tuning, radius) for radius in (2.0, 6.0)], 1)
    mass = avg_pool2d(ink, _STRIDE)
    return torch.cat([_windowed(planes, mass) for planes in (sided, plain)], 1)


def _blurred(planes: Tensor, sigma: float, stride: int = 1) -> Tensor:
    """A Gaussian blur, at every ``stride``-th pixel. As two products it beats a convolution."""

    def taps(length: int) -> Tensor:
        places = torch.arange(length, device=planes.device).float()
        gaps = places.view(-1, stride).mean(1, keepdim=True) - places
        return _bell(gaps / sigma) / (sigma * math.sqrt(2 * math.pi))

    return taps(planes.shape[-2]) @ planes @ taps(planes.shape[-1]).T


def _bell(distances: Tensor) -> Tensor:
    """exp(−x² / 2), cut off before it is so small that a CPU slows down on it."""
    return (-distances.square() / 2).exp().where(distances.abs() < 5, 0)


def _shares(edges: Tensor, sigma: float) -> Tensor:
    """The root of each direction's share of the edges within about ``sigma`` pixels."""
    near = _blurred(edges, sigma, _STRIDE)
    return (near / (near.sum(1, keepdim=True) + 1e-3)).sqrt()


def _windowed(planes: Tensor, mass: Tensor) -> Tensor:
    """The moments of ``(images, 8, h, w)`` in each window, weighted by ``mass (images, h, w)``."""
    y = _places(mass.sum(2), _MARGINS[0])
    x = _places(mass.sum(1), _MARGINS[1])
    # Scaled to vary about as much as the planes do.
    extras = (1.5 * (x[:, None, :] - 0.5), 0.5 * (y[:, :, None] - 0.5), torch.ones_like(mass))
    z = torch.cat([planes, torch.stack(torch.broadcast_tensors(*extras), 1)], 1)

    rows, columns = _windows(y, WINDOWS[0]), _windows(x, WINDOWS[1])
    size = z.shape[1]
    sums = z.new_empty(len(z), math.prod(WINDOWS), size, size)
    for k in range(size):
        products = (z[:, k] * mass)[:, None] * z[:, k:]
        across = (products.flatten(1, 2) @ columns.mT).unflatten(1, products.shape[1:3])
        sums[..., k, k:] = sums[..., k:, k] = (rows[:, None] @ across).flatten(2).mT
    held = sums[..., -1:, -1:]
    ridge = _RIDGE * torch.eye(size, device=z.device)
    return sums / (held + _SPARSE * held.mean(1, keepdim=True)) + ridge


def _places(profile: Tensor, margin: float) -> Tensor:
    """Where each line lies, from about 0 to 1: half by its place, half by the ink before it.

    Windows then follow the letters in part when the gaps between words change.
    """
    length = profile.shape[-1]
    even = (torch.arange(length, device=profile.device) + 0.5) / length
    shares = profile / profile.sum(-1, keepdim=True)
    return ((even - margin) / (1 - 2 * margin) + shares.cumsum(-1) - shares / 2) / 2


def _windows(places: Tensor, count: int) -> Tensor:
    """``(images, lines)`` to each line's weight in each window, ``(images, count, lines)``."""
    centres = torch.arange(count, device=places.device)[:, None] + 0.5
    return _bell((places[:, None] * count - centres) / _WINDOW_WIDTH)
