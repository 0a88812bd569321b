"""The Triton kernel for ``rbf`` in float32: product, exponential and sum in one pass."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad

#: ``tf32x3`` makes three products on the matrix units, which together come close to float32.
TILING: dict[str, Any] = {"height": 128, "width": 64, "depth": 32, "precision": "tf32x3"}
WARPS = 4


def weighted_sum(left: Tensor, right: Tensor, weights: Tensor) -> Tensor:
    """The kernel matrix times ``weights``, without ever storing the matrix."""
    left, right = (pad(side, (0, -side.shape[1] % TILING["depth"])) for side in (left, right))
    out = left.new_empty(len(left))
    with torch.cuda.device_of(out):
        sums[(triton.cdiv(len(left), TILING["height"]),)](
            *(left, right, weights, out, len(left), len(right), left.shape[1]),
            **TILING,
            num_warps=WARPS,
        )
    return out


@triton.jit(do_not_specialize=["rows", "columns"])
def sums(
    left: tl.tensor,
    right: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    features: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    depth: tl.constexpr,
    precision: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * height + tl.arange(0, height)
    left += tl.minimum(row, rows - 1)[:, None] * features + tl.arange(0, depth)
    totals = tl.zeros((height, width), tl.float32)
    for start in range(0, columns, width):
        column = start + tl.arange(0, width)
        panel = right + tl.minimum(column, columns - 1).to(tl.int64)[None, :] * features
        panel += tl.arange(0, depth)[:, None]
        exponents = tl.zeros((height, width), tl.float32)
        for k in range(0, features, depth):
            exponents += tl.dot(tl.load(left + k), tl.load(panel + k), input_precision=precision)
        totals += tl.exp2(exponents) * tl.load(weights + column, column < columns, 0.0)
    tl.store(out + row, tl.sum(totals, 1), row < rows)
