"""Invented signatures: a writer's habits, a hand that follows them, and a pen and scanner."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageDraw

Array = np.ndarray

_CANVAS = (440, 220)
_OVERSAMPLING = 3
_FORGERS = 3

#: Each letter is a few control points (advance, height), in units of the x-height.
_LETTERS = (
    ((0.5, 0.2), (0.8, 1.3), (0.1, 1.2), (0.4, -0.3)),
    ((0.6, 0.6), (1.0, 3.0), (0.0, 2.8), (0.4, -0.4)),
    ((0.3, 1.4), (0.5, -0.3), (0.8, 1.4), (1.0, -0.3)),
    ((0.9, 1.2), (0.0, 0.9), (0.2, -0.4), (1.0, 1.3), (1.0, -0.2)),
    ((0.6, 1.3), (0.7, -2.0), (-0.3, -1.8), (0.8, 0.3)),
    ((0.4, 2.6), (0.4, -0.5), (0.9, 0.3)),
    ((0.5, 1.3), (1.0, 0.1), (0.2, -0.2), (1.0, 0.1)),
)


@dataclass(frozen=True)
class Hand:
    """One person's way of writing one signature; ``strokes`` are splines' control points."""

    strokes: tuple[Array, ...]
    width: float
    darkness: float
    #: How much a fast stroke pales and narrows.
    fluency: float
    tremor: float
    #: How far the control points stray from one signature to the next.
    variation: float


def invent_writer(random: Generator) -> Hand:
    """One or two words, each a capital and a run of cursive letters, and perhaps an underline."""
    strokes, cursor = [], 0.0
    for _ in range(random.integers(1, 3)):
        turns = random.uniform(0, 6) + np.cumsum(random.uniform(1.2, 2.8, random.integers(5, 9)))
        reach = random.uniform(0.5, 1.3, (len(turns), 1)) * (1.6, 2.4)
        strokes.append(np.stack([np.cos(turns), np.sin(turns)], 1) * reach + (cursor + 1.3, 1.3))
        cursor += 2.4
        word = [np.array([[cursor, 0.0]])]
        for letter in random.choice(len(_LETTERS), random.integers(3, 7)):
            word.append(_LETTERS[letter] * random.uniform(0.8, 1.4, 2) + (cursor, 0))
            cursor = word[-1][-1, 0] + 0.2
        strokes.append(np.concatenate(word))
        cursor += 0.8
    if random.random() < 0.4:
        strokes.append(np.stack([np.linspace(0.5, cursor, 4), random.normal(-1.2, 0.4, 4)], 1))
    slant = np.array([[1, 0], [random.uniform(-0.15, 0.5), 1]])
    scale = min(random.uniform(290, 350) / cursor, 24), -random.uniform(17, 23)
    return Hand(
        tuple(
            (points + random.normal(0, 0.12, points.shape)) @ slant * scale for points in strokes
        ),
        width=random.uniform(2.6, 4.0),
        darkness=random.uniform(0.6, 0.9),
        fluency=random.uniform(0.25, 0.45),
        tremor=random.uniform(0.0, 0.15),
        variation=random.uniform(2.2, 3.2),
    )


def imitate(writer: Hand, random: Generator) -> Hand:
    """A forger, who misreads the shape a little, writes more slowly and has a similar pen."""
    return replace(
        writer,
        strokes=tuple(points + random.normal(0, 5.5, points.shape) for points in writer.strokes),
        width=writer.width * random.lognormal(0, 0.1),
        darkness=min(0.95, writer.darkness * random.lognormal(0, 0.1)),
        fluency=writer.fluency * random.uniform(0.5, 1.0),
        tremor=random.uniform(0.1, 0.45),
    )


def signature(seed: int, writer: int, index: int, forged: bool) -> Array:
    """Grey pixels of one signature. The same arguments always give the same image."""
    hand = invent_writer(np.random.default_rng([seed, writer, 0]))
    if forged:
        hand = imitate(hand, np.random.default_rng([seed, writer, 1, index % _FORGERS]))
    random = np.random.default_rng([seed, writer, 2 + forged, index])
    return _scan(_write(hand, random), random)


def spline(points: Array, steps: int = 10) -> Array:
    """A cubic B-spline from the first point to the last, at even steps of the pen's time."""
    padded = np.pad(points, ((2, 2), (0, 0)), mode="edge")
    basis = np.array([[-1, 3, -3, 1], [3, -6, 3, 0], [-3, 0, 3, 0], [1, 4, 1, 0]]) / 6
    weights = np.vander(np.arange(steps) / steps, 4) @ basis
    return np.concatenate([weights @ padded[k : k + 4] for k in range(len(padded) - 3)])


def _write(hand: Hand, random: Generator) -> Array:
    """Ink darkness from 0 to 1."""
    turn = random.normal(0, 0.025)
    pose = np.diag(random.lognormal(0, 0.04, 2)) + np.array([[0, turn], [-turn, 0]])
    paths = []
    for points in hand.strokes:
        strayed = points + random.normal(0, hand.variation, points.shape) + random.normal(0, 1.5, 2)
        path = spline(strayed @ pose)
        paths.append(path + random.normal(0, hand.tremor, path.shape))
    everything = np.concatenate(paths)
    shift = (_CANVAS - everything.min(0) - everything.max(0)) / 2 + random.normal(0, 4, 2)
    width, darkness = (hand.width, hand.darkness) * random.lognormal(0, 0.04, 2)

    page = Image.new("L", (_CANVAS[0] * _OVERSAMPLING, _CANVAS[1] * _OVERSAMPLING))
    pen = ImageDraw.Draw(page)
    for path in paths:
        haste = hand.fluency * np.tanh(np.linalg.norm(np.diff(path, axis=0), axis=1) / 4)
        points = ((path + shift) * _OVERSAMPLING).tolist()
        for start, end, pale in zip(points, points[1:], haste.tolist(), strict=False):
            tone, thickness = int(255 * min(1, darkness * (1 - pale))), width * (1 - pale / 2)
            pen.line([*start, *end], tone, round(thickness * _OVERSAMPLING))
            pen.circle(end, thickness * _OVERSAMPLING / 2 - 0.5, tone)
    return np.asarray(page.reduce(_OVERSAMPLING), dtype=np.float32) / 255


def _scan(darkness: Array, random: Generator) -> Array:
    """Grey pixels, with the same paper and optics for genuine signatures and forgeries."""
    from torchvision.transforms.v2.functional import gaussian_blur

    grainy = darkness * (1 + 0.1 * random.standard_normal(darkness.shape, dtype=np.float32))
    blurred = gaussian_blur(torch.from_numpy(grainy)[None], [3, 3], [0.55, 0.55])[0].numpy()
    noise = random.integers(-1, 2, darkness.shape, dtype=np.int8)
    return (random.uniform(232, 252) * (1 - blurred) + noise).round().clip(0, 255).astype(np.uint8)
