"""The default dichotomizer on scikit-image, pyRiemann and scikit-learn: the pipeline's peer."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median_low

import numpy as np
import torch
from PIL import Image
from pyriemann.geometry.tangentspace import tangent_space
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import thin
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rdv_torch.compute import map_in_threads
from rdv_torch.data import Writers
from rdv_torch.imaging import Sample
from rdv_torch.learners import Step
from rdv_torch.systems import PairSampler

Array = np.ndarray

_CENTRAL, _SMOOTH = np.array([-1, 0, 1]) / 2, np.array([1, 2, 1]) / 4
#: For derivatives of order 0, 1 and 2 along one axis; first for slopes, then for curvatures.
_STENCILS = {
    "diff": (([1], _CENTRAL), ([1], _CENTRAL, [1, -2, 1])),
    "sobel": (
        (_SMOOTH, _CENTRAL),
        (
            np.convolve(_SMOOTH, _SMOOTH),
            np.convolve(_SMOOTH, _CENTRAL),
            np.convolve(_CENTRAL, _CENTRAL),
        ),
    ),
}


def _clean_mask(mask: Array) -> Array:
    outline = sum(np.diff(np.pad(mask, 1), axis=axis).sum() for axis in (0, 1))
    width = 8 * mask.sum() / (np.pi * outline)
    side = 2 * int(np.ceil(4 * width)) + 1
    near = ndimage.uniform_filter(mask.astype(np.float32), side, mode="constant") * side**2
    return mask & (near.round() >= width**2 / 2)


def _own_level(mask: Array) -> int:
    densities, trace = [], mask
    while True:
        densities.append(ndimage.uniform_filter(1.0 * trace, 5, mode="constant")[trace].mean())
        trace, before = thin(trace, max_num_iter=1), trace
        if np.array_equal(trace, before):
            return int(np.diff([*densities, densities[-1]]).argmin())


def _shares(pixels: Array, plane: int, grid: int) -> list[Array]:
    ordered = pixels[pixels[:, plane].argsort(kind="stable")]
    return np.split(ordered, [-(-k * len(pixels) // grid) for k in range(1, grid)])


def describe(path: Path, level: int | None = None) -> tuple[Array, int]:
    """The 14 covariance matrices of an image, and their thinning level."""
    grey = np.asarray(Image.open(path).convert("L"))
    ink = grey <= threshold_otsu(grey)
    paper = np.quantile(grey[~ink], 0.5, method="lower")
    two_level = np.ptp(grey[ink]) == 0
    stencils = _STENCILS["sobel" if two_level else "diff"]
    mask = _clean_mask(ink)
    box = ndimage.find_objects(mask.view(np.uint8))[0]
    grey, mask = grey[box], mask[box]
    level = max(_own_level(mask), 0 if two_level else 1) if level is None else level
    trace = thin(mask, max_num_iter=level) if level else mask
    darkness = (1 - grey / paper).clip(0, 1) * trace

    def derivative(x_order: int, y_order: int) -> Array:
        taps = stencils[x_order + y_order - 1]
        along_x = ndimage.correlate1d(darkness, taps[x_order], 1, mode="constant")
        return (
            ndimage.correlate1d(along_x, taps[y_order], 0, mode="constant")[trace].round(13) + 0.0
        )

    dx, dy, *seconds = (derivative(*order) for order in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2)))
    y, x = (
        axis / max(1, size - 1) for axis, size in zip(trace.nonzero(), trace.shape, strict=True)
    )
    pixels = np.stack(
        [darkness[trace], dx, dy, *seconds, np.hypot(dx, dy), np.arctan2(dy, dx), x, y], 1
    )
    cells = [c for grid in (1, 2, 3) for s in _shares(pixels, 8, grid) for c in _shares(s, 9, grid)]
    return np.stack([np.cov(cell.T) for cell in cells]) + 1e-4 * np.eye(10), level


def _embedded(root: Path, level: int | None, name: str) -> tuple[Array, int]:
    matrices, level = describe(root / name, level)
    return tangent_space(matrices, np.eye(10)).astype(np.float32), level


def decisions(model: SVC, x: Array) -> Array:
    """Through BLAS, which is many times faster than ``SVC.decision_function``."""
    vectors, weights = (
        part.astype(x.dtype) for part in (model.support_vectors_, model.dual_coef_[0])
    )
    parts = np.array_split(x, 1 + len(x) // 1024)
    return (
        np.concatenate([rbf_kernel(part, vectors, model.gamma) @ weights for part in parts])
        + model.intercept_
    )


class ReferenceSystem:
    """Describes on a pool of ``processes``, and solves SVMs on all threads."""

    learns = True

    def __init__(self, root: Path, processes: Executor) -> None:
        self._root, self._processes = root, processes
        self._known: dict[tuple[str, int | None], tuple[Array, int]] = {}

    def _describe(self, samples: Sequence[Sample], level: int | None) -> list[tuple[Array, int]]:
        new = list({s.name for s in samples if (s.name, level) not in self._known})
        for name, found in zip(
            new, self._processes.map(partial(_embedded, self._root, level), new), strict=True
        ):
            self._known[name, level] = self._known[name, found[1]] = found
        return [self._known[sample.name, level] for sample in samples]

    def _points(self, samples: Sequence[Sample], level: int | None) -> Array:
        return np.stack([points for points, _ in self._describe(samples, level)])

    def _vectors(self, writers: Writers) -> tuple[Array, Array]:
        samples, reference, questioned, label = PairSampler()(writers)
        points = self._points(samples, None)
        return np.abs(points[reference] - points[questioned]), label.numpy()

    def fit(self, train: Writers, validation: Writers) -> Iterator[Step]:
        (x, y), (held_out, truth) = self._vectors(train), self._vectors(validation)
        self._gains = x[:, :1].mean(0) / x.mean(0)
        self._scale = StandardScaler().fit(x[:, 0]).transform
        x, held_out = self._scale(x[:, 0]), self._scale(held_out[:, 0])

        def solve(candidate: tuple[float, int]) -> tuple[float, SVC]:
            model = SVC(gamma=candidate[0] / 55, C=2 ** candidate[1], cache_size=2048).fit(x, y)
            return roc_auc_score(truth, decisions(model, held_out)), model

        solved = map_in_threads(solve, product((0.5, 1, 2), range(13)))
        area, self._model = max(solved, key=lambda pair: pair[0])
        yield Step({}, area)

    def enroll(self, references: Sequence[Sample]) -> tuple[Sequence[Sample], int]:
        return references, median_low(level for _, level in self._describe(references, None))

    def score(
        self, templates: Sequence[tuple[Sequence[Sample], int]], questioned: Sequence[Sample]
    ) -> torch.Tensor:
        rows = {}
        for level in {level for _, level in templates}:
            references = list({r for group, at in templates if at == level for r in group})
            vectors = np.abs(
                self._points(references, level)[:, None] - self._points(questioned, level)
            )
            scores = decisions(self._model, self._scale((vectors * self._gains).reshape(-1, 55)))
            fused = np.sort(scores.reshape(vectors.shape[:-1]))[..., -8:].mean(-1)
            rows |= {
                (reference, level): row for reference, row in zip(references, fused, strict=True)
            }
        return torch.from_numpy(
            np.stack([np.max([rows[r, at] for r in group], 0) for group, at in templates])
        )
