"""Checks of the Triton kernels that need no GPU. Each needs its own process: see test_triton.py."""

import sys

import torch
import triton
from triton.backends.compiler import GPUTarget

from rdv_torch.geometry import embed, rdv, vectors_cuda
from rdv_torch.learners import rbf, rbf_cuda, smo_cuda
from tests.support import random_spd, relative_error


def run_kernel(x, y, measure):
    size = y.shape[-1]
    out = y.new_empty(len(y), size * (size + 1) // 2)
    return out, vectors_cuda.vectors(out, x, y, measure)


def interpret_vectors():
    for size, dtype, measure, local in [
        (10, torch.float32, "airm", False),
        (5, torch.float64, "airm", True),
        (1, torch.float64, "airm", False),
        (4, torch.float64, "stein", False),
        (3, torch.float32, "stein", True),
        (3, torch.float64, "jeffrey", True),
    ]:
        x, y = random_spd(2, 70 if size < 5 else 9, size=size)
        x = x if local else torch.eye(size).double().expand_as(x)
        y = torch.cat([x[:1], x[1:2] + 0.001 * y[1:2], 2 * y[2:]])
        x, y = x.to(dtype), y.to(dtype)
        found, covered = run_kernel(x if local else None, y, measure)
        error = relative_error(
            found[1:], rdv(x.double(), y.double(), measure, "local", "torch")[1:]
        )
        assert error < (1e-4 if dtype == torch.float32 else 1e-10), (size, measure, error)
        assert covered.all()
        assert not found[0].any()

    x = random_spd(4, size=3)
    near_and_far = torch.cat([torch.eye(3) + 1e-12 * x, 1e-8 * x, 1e15 * x])
    for measure in ("stein", "jeffrey"):
        found, _ = run_kernel(None, near_and_far, measure)
        assert relative_error(found, embed(near_and_far, measure)) < 1e-13

    x = random_spd(6, size=3, condition=1e6)
    assert relative_error(run_kernel(None, x, "airm")[0], embed(x, "airm", "torch")) < 1e-9
    x, y = random_spd(2, 6, size=3)
    x[1, 0, 2], y[4, 1, 1], y[5] = torch.nan, -1, random_spd(size=3, condition=1e12)
    x[2] = y[2] = 0.3 * (3 * torch.eye(3) - 1).double()
    for measure in ("airm", "stein", "jeffrey"):
        assert run_kernel(None, y, measure)[1].tolist() == [True, True, False, True, False, False]
        assert run_kernel(x, y, measure)[1].tolist() == [True, False, False, True, False, False]


def interpret_svm():
    x = torch.randn(150, 70, generator=torch.Generator().manual_seed(0))
    exact = (-0.01 * torch.cdist(x, x).double().square()).exp()
    left, right = (factor(x, x.mean(0), 0.01) for factor in (rbf.left_factor, rbf.right_factor))
    found = rbf_cuda.weighted_sum(left, right[:90], x[:90, 0].contiguous())
    torch.testing.assert_close(found, exact[:, :90].float() @ x[:90, 0])

    y, kernel = x[:40, 0].sign().double(), exact[:40, :48].float()
    low, high = (2 * y).clamp(max=0), (2 * y).clamp(min=0)
    beta = smo_cuda.solve_block(kernel, y, torch.zeros_like(y), low, high, 1e-3)
    gradient = y - exact[:40, :40] @ beta
    assert gradient[beta < high].max() - gradient[beta > low].min() < 1.01e-3
    assert ((low <= beta) & (beta <= high)).all()
    assert beta.abs().max() == 2
    assert beta.sum().abs() < 1e-12


def compile_for_hopper():
    def check(function, types, static, warps):
        signature = dict(zip(function.arg_names, types, strict=False))
        aligned = {(k,): [["tt.divisibility", 16]] for k, t in enumerate(types) if t[0] == "*"}
        source = triton.compiler.ASTSource(
            function, signature | dict.fromkeys(static, "constexpr"), static, aligned
        )
        kernel = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": warps})
        assert "sm_90" in kernel.asm["ptx"]
        assert kernel.asm["cubin"]
        assert kernel.metadata.shared <= 99 * 1024  # all that an RTX 3060 or an L4 has

    for size, dtype, measure, local in [
        (10, torch.float32, "airm", False),
        (3, torch.float64, "airm", True),
        (10, torch.float64, "stein", False),
        (2, torch.float32, "jeffrey", True),
    ]:
        types = [f"*fp{torch.finfo(dtype).bits}"] * 4 + ["*i8"] + ["i32"] * 2
        check(vectors_cuda.fill, types, vectors_cuda.constants(size, dtype, measure, local), 2)
    check(rbf_cuda.sums, ["*fp32"] * 4 + ["i32"] * 2, {"features": 64, **rbf_cuda.TILING}, 4)
    types = ["*fp32"] + ["*fp64"] * 4 + ["i32", "i32", "fp32"]
    check(smo_cuda.steps, types, smo_cuda.constants(1024), 4)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
