"""Checks of the Triton kernel that need no GPU. Each needs its own process: see test_triton.py."""

import sys

import torch
import triton
from triton.backends.compiler import GPUTarget

from rdv_torch.geometry import embed, jacobi_cuda, rdv, resolve_measure
from tests.support import random_spd, relative_error


def run_kernel(chunks, measure, local):
    size = chunks[0].shape[-1]
    out = chunks[0].new_empty(len(chunks[0]), size * (size + 1) // 2)
    return out, jacobi_cuda.fill(out, chunks, resolve_measure(measure), local)


def interpret():
    for size, dtype, measure, pole in [
        (10, torch.float32, "airm", "common"),
        (5, torch.float64, "airm", "local"),
        (4, torch.float64, "stein", "common"),
        (3, torch.float32, "stein", "local"),
        (2, torch.float64, "jeffrey", "local"),
    ]:
        x, y = random_spd(2, 70 if size < 5 else 9, size=size) * torch.tensor([1, 2]).view(
            2, 1, 1, 1
        )
        y[0] = x[0]
        found, valid = run_kernel([x.to(dtype), y.to(dtype)], measure, pole == "local")
        error = relative_error(found[1:], rdv(x, y, measure, pole, "torch")[1:])
        assert error < (1e-4 if dtype == torch.float32 else 1e-11), (size, measure, error)
        assert valid.all()
        assert not found[0].any()

    x, y = random_spd(2, 6, size=3, condition=1e6)
    assert relative_error(run_kernel([x], "jeffrey", False)[0], embed(x, "jeffrey", "torch")) < 1e-9
    x[1, 0, 2], y[4, 1, 1] = torch.nan, -1
    assert run_kernel([x, y], "airm", False)[1].logical_not().nonzero().tolist() == [[0, 1], [1, 4]]
    assert run_kernel([x, y], "airm", True)[1][0].logical_not().nonzero().tolist() == [[1]]


def compile_for_hopper():
    for size, dtype, measure, local in [
        (10, torch.float32, "airm", False),
        (3, torch.float64, "stein", True),
    ]:
        static = jacobi_cuda.constants(size, dtype, resolve_measure(measure), local, pair=True)
        pointer = f"*fp{torch.finfo(dtype).bits}"
        signature = {"x": pointer, "y": pointer, "out": pointer, "valid": "*i8", "count": "i32"}
        source = triton.compiler.ASTSource(
            jacobi_cuda.vectors, signature | dict.fromkeys(static, "constexpr"), static
        )
        kernel = triton.compile(
            source, GPUTarget("cuda", 90, 32), {"num_warps": jacobi_cuda.BLOCK // 32}
        )
        assert "sm_90" in kernel.asm["ptx"]
        assert kernel.asm["cubin"]


if __name__ == "__main__":
    globals()[sys.argv[1]]()
