"""The SVM's dual problem, solved a block of variables at a time.

With β = y·α it reads: maximise yᵀβ − ½ βᵀKβ, subject to Σβ = 0 and 0 ≤ y·β ≤ C. Its gradient is
y − Kβ. The *violation* is the largest gradient among variables that can rise, less the smallest
among those that can fall; the KKT conditions say that it is at most zero.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from rdv_torch.compute import Backend, uses_cpu_kernels, uses_cuda_kernels
from rdv_torch.errors import InputError
from rdv_torch.learners import smo_cpu
from rdv_torch.learners.gram import Gram

#: A block has about as many variables as are off their bounds, from an eighth of this up to it.
BLOCK = 8192
#: A block is left once its violation has fallen to this share, as the rest has moved on by then.
_BLOCK_PROGRESS = {"cpu": 0.2, "cuda": 0.5}
_MAX_BLOCKS = 100_000
_PAIRS = 32


class DualSolver:
    """Solves for one C after another, each from the last solution and with the same kernel rows."""

    def __init__(self, gram: Gram, y: Tensor, backend: Backend) -> None:
        self._gram = gram
        self._y = y.to(gram.device, torch.float64)
        self._solve_block = _block_solver(backend, gram.device)
        self._cost = 0.0
        self.beta = torch.zeros_like(self._y)
        self.gradient = self._y.clone()
        self.bias = self.violation = math.nan

    def solve(self, cost: float, tolerance: float) -> bool:
        """Bring the violation under ``tolerance``. Returns whether β had to change."""
        low = (cost * self._y).clamp(max=0)
        high = (cost * self._y).clamp(min=0)
        changed = self._warm_start(cost)
        chosen = torch.zeros(0, dtype=torch.long, device=low.device)
        for _ in range(_MAX_BLOCKS):
            rising = self.gradient.where(self.beta < high, -math.inf)
            falling = self.gradient.where(self.beta > low, math.inf)
            free = rising == falling
            top, bottom, count = torch.stack([rising.max(), falling.min(), free.sum()]).tolist()
            self.violation = top - bottom
            if self.violation < tolerance:
                self.bias = float(self.gradient[free].mean()) if count else (top + bottom) / 2
                return changed
            size = min(BLOCK, max(BLOCK // 8, int(count)))
            block, chosen = self._select(rising, falling, chosen, size)
            target = max(tolerance / 2, _BLOCK_PROGRESS[low.device.type] * self.violation)
            before = self.beta[block]
            after = self._solve_block(
                self._gram.block(block),
                self.gradient[block],
                before,
                low[block],
                high[block],
                target,
            )
            self.beta[block] = after
            changed = True
            self.gradient -= self._gram.combine(block, after - before)
        raise InputError(
            f"the SVM did not converge at C={cost:g} (violation {self.violation:.2g}); "
            "lower C, or raise the tolerance"
        )

    def take_kernel(self, gram: Gram) -> None:
        """Go on from the present β with a more exact kernel matrix."""
        self._gram = gram
        everything = torch.arange(len(self.beta), device=gram.device)
        self.gradient = self._y - gram.combine(everything, self.beta)

    def _warm_start(self, cost: float) -> bool:
        """Scale β with C if that is needed for feasibility or gives the better objective."""
        ratio = cost / self._cost if self._cost else 1.0
        bounded = self.beta.abs() == self._cost
        self._cost = cost
        linear = self._y @ self.beta
        quadratic = (self._y - self.gradient) @ self.beta
        if ratio == 1 or (ratio > 1 and linear < (ratio + 1) * quadratic / 2):
            return False
        self.beta = (cost * self._y).where(bounded, ratio * self.beta)
        self.gradient = self._y - ratio * (self._y - self.gradient)
        return True

    def _select(
        self, rising: Tensor, falling: Tensor, last: Tensor, size: int
    ) -> tuple[Tensor, Tensor]:
        """The worst violators, joined by the last block's newcomers, which damps zigzagging."""
        if len(rising) <= size:
            return torch.arange(len(rising), device=last.device), last
        count = size // 4
        up = rising.index_fill(0, last, -math.inf).topk(count, sorted=False).indices
        down = falling.index_fill(0, last, math.inf).topk(count, largest=False, sorted=False)
        new = torch.cat([up, down.indices])
        return torch.cat([last, new]).unique(), new


def _block_solver(backend: Backend, device: torch.device) -> Callable[..., Tensor]:
    if uses_cuda_kernels(backend, device):
        from rdv_torch.learners import smo_cuda

        return smo_cuda.solve_block
    return smo_cpu.solve_block if uses_cpu_kernels(backend, device) else solve_block


def solve_block(
    kernel: Tensor, gradient: Tensor, beta: Tensor, low: Tensor, high: Tensor, target: float
) -> Tensor:
    """The block's β with its violation brought towards ``target``.

    Plain SMO moves one pair a step, which leaves a device idle. This moves many disjoint pairs at
    once by their own Newton steps, damped by whichever power of two gains most. The strongest
    damping, one over the number of pairs, is certain to gain.
    """
    kernel = kernel[:, : len(beta)]
    gradient = gradient.clone()
    beta = beta.clone()
    pairs = min(_PAIRS, len(beta) // 2)
    damping = 0.5 ** torch.arange(pairs.bit_length() + 1, device=beta.device)[:, None]
    for step in range(len(beta)):
        top, up = gradient.where(beta < high, -math.inf).topk(pairs)
        bottom, down = gradient.where(beta > low, math.inf).topk(pairs, largest=False)
        # Where the gap is positive the pairs are disjoint, because both lists are sorted. The other
        # pairs only fill the lists up, and must not move.
        gap = (top - bottom).clamp(min=0)
        if step % 8 == 0 and gap[0] < target:
            break
        effect = kernel[up].double() - kernel[down]
        curvature = effect[:, up] - effect[:, down]
        newton = gap / curvature.diagonal().clamp(min=smo_cpu.MIN_CURVATURE)
        up_room = high[up] - beta[up]
        down_room = beta[down] - low[down]
        moves = (damping * newton).minimum(up_room.minimum(down_room))
        gains = moves @ gap - (moves @ curvature * moves).sum(-1) / 2
        move = moves[gains.argmax(keepdim=True)][0]
        beta[up] = high[up].where((gap > 0) & (move == up_room), beta[up] + move)
        beta[down] = low[down].where((gap > 0) & (move == down_room), beta[down] - move)
        gradient -= move @ effect
    return beta
