"""The CPU kernel of the covariance descriptor, which computes planes on the trace alone."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute.lanes import kernel, load, splat, store, work_array
from rdv_torch.descriptors.planes import FLAT, filter_radius, linear_planes
from rdv_torch.descriptors.settings import PLANES, SEGMENTS, CovarianceSettings
from rdv_torch.ink import morphology_cpu
from rdv_torch.ink.morphology import SKELETON
from rdv_torch.ink.threshold import Tones

Array = np.ndarray

_LANES = 8  # the planes other than x and y fill one float64 lanes value


def moments(
    images: Sequence[Array], tones: Tones, settings: CovarianceSettings, level: int | None
) -> tuple[Tensor, Tensor]:
    """Each segment's Σ zzᵀ for z = (planes, 1), ``(images, 14, 11, 11)``, and the levels used."""
    margin = filter_radius(settings)
    is_ink, darkness, two_level = (table.numpy() for table in tones)
    sums, levels = np.empty((len(images), SEGMENTS, PLANES + 1, PLANES + 1)), []
    for index, grey in enumerate(images):
        stride = grey.shape[1] + 2 * margin
        depth, ink = morphology_cpu.find_ink(grey, is_ink[index], margin)
        if settings.drop_specks:
            ink = morphology_cpu.drop_specks(depth, ink, stride)
        morphology_cpu.thin(depth, ink, stride, SKELETON - 1 if level is None else level)
        if level is None:
            drop = morphology_cpu.steepest_drop(depth, ink, stride)
            levels.append(max(drop + (settings.thinning == "end"), 0 if two_level[index] else 1))
        else:
            levels.append(level)
        offsets, weights = _taps(settings, bool(two_level[index]))
        sums[index] = _moments(
            grey,
            darkness[index],
            depth,
            ink,
            levels[-1],
            margin,
            offsets,
            weights,
            settings.zero_off_trace,
            settings.angle == "atan2",
            settings.split_first == "columns",
        )
    return torch.from_numpy(sums), torch.tensor(levels)


@cache
def _taps(settings: CovarianceSettings, two_level: bool) -> tuple[Array, Array]:
    """The plain form's filters, read off its response to one dark pixel: offsets and weights."""
    centre = 2 * filter_radius(settings)
    impulse = torch.zeros(1, 2 * centre + 1, 2 * centre + 1, dtype=torch.float64)
    impulse[0, centre, centre] = 1
    response = linear_planes(impulse, settings, two_level)[0].permute(1, 2, 0)
    used = response.any(-1)
    weights = torch.nn.functional.pad(response[used], (0, _LANES - response.shape[-1]))
    return (centre - used.nonzero()).contiguous().numpy(), weights.numpy()


@kernel
def _moments(
    grey: Array,
    darkness: Array,
    depth: Array,
    ink: Array,
    level: int,
    margin: int,
    offsets: Array,
    weights: Array,
    zero_off_trace: bool,
    full_circle: bool,
    columns_first: bool,
) -> Array:
    stride = grey.shape[1] + 2 * margin
    rows, columns = np.empty(len(ink), np.int64), np.empty(len(ink), np.int64)
    mass, row, left, right = 0, 0, stride, 0
    for position in ink:
        while position >= (row + 1) * stride:
            row += 1
        column = position - row * stride
        left, right = min(left, column), max(right, column)
        rows[mass], columns[mass] = row, column
        mass += depth[position] > level
    top, bottom = ink[0] // stride, row
    rows, columns = rows[:mass], columns[:mass]
    per_x, per_y = 1 / max(1, right - left), 1 / max(1, bottom - top)

    # Grey values with 256 for whatever counts as paper, so that one look-up gives the darkness.
    table, canvas = np.append(darkness, 0.0), np.full(len(depth), 256, np.uint16)
    if zero_off_trace:
        for k in range(mass):
            canvas[rows[k] * stride + columns[k]] = grey[rows[k] - margin, columns[k] - margin]
    else:
        for line in range(max(0, top - 2 * margin), min(len(grey), bottom + 1)):
            source, target = grey[line], canvas[(line + margin) * stride + margin :]
            for k in range(len(source)):
                target[k] = source[k]
    steps = offsets[:, 0] * stride + offsets[:, 1]

    first, second = (columns, rows) if columns_first else (rows, columns)
    cells = 9 * _segments(first, second, 2) + _segments(first, second, 3)
    sums, z = work_array(weights, (36, PLANES + 1, 2)), work_array(weights, (2,))
    z[1, 2] = 1.0
    for k in range(mass):
        position = rows[k] * stride + columns[k]
        even, odd = splat(z, 0.0), splat(z, 0.0)
        for tap in range(len(steps)):
            value = table[canvas[np.uint64(position + steps[tap])]]
            even, odd = odd, even + load(weights, tap) * value
        store(z, 0, even + odd)
        slope_x = z[0, 1] if abs(z[0, 1]) > FLAT else 0.0
        slope_y = z[0, 2] if abs(z[0, 2]) > FLAT else 0.0
        z[0, 6] = math.sqrt(slope_x * slope_x + slope_y * slope_y)
        if full_circle or slope_x >= 0:
            z[0, 7] = math.atan2(slope_y, slope_x)
        else:
            z[0, 7] = math.atan2(-slope_y, -slope_x)
        z[1, 0], z[1, 1] = (columns[k] - left) * per_x, (rows[k] - top) * per_y
        for plane in range(PLANES + 1):
            half = plane // _LANES
            for part in range(half + 1):
                at = (cells[k], plane, part)
                store(sums, at, load(sums, at) + load(z, part) * z[half, plane % _LANES])

    out = np.zeros((SEGMENTS, PLANES + 1, PLANES + 1))
    for cell in range(36):
        for segment in (0, 1 + cell // 9, 5 + cell % 9):
            for i in range(PLANES + 1):
                for j in range(i + 1):
                    out[segment, i, j] += sums[cell, i, j // _LANES, j % _LANES]
                    out[segment, j, i] = out[segment, i, j]
    return out


@kernel
def _segments(first: Array, second: Array, grid: int) -> Array:
    """Each pixel's segment: strips of equal mass along ``first``, each cut along ``second``."""
    strip = _equal_shares(first, np.zeros(len(first), np.int64), grid)
    return strip * grid + _equal_shares(second, strip, grid)


@kernel
def _equal_shares(coordinate: Array, group: Array, shares: int) -> Array:
    """Which of ``shares`` equal parts of its group a pixel is in; ties go by reading order."""
    ranks = np.zeros((shares, coordinate.max() + 2), np.int64)
    for k in range(len(group)):
        ranks[group[k], coordinate[k] + 1] += 1
    for line in ranks:
        line[:] = line.cumsum()
    share = np.zeros(len(group), np.int64)
    for k in range(len(group)):
        rank, size = ranks[group[k], coordinate[k]], ranks[group[k], -1]
        ranks[group[k], coordinate[k]] += 1
        for part in range(1, shares):
            share[k] += rank * shares >= part * size
    return share
