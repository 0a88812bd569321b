import os

import pytest
import torch

from rdv_torch import rdv
from rdv_torch.errors import NotPositiveDefiniteError
from tests.support import NEEDS_CUDA, random_spd, relative_error, run_module

triton = pytest.importorskip("triton")


@pytest.mark.parametrize("check", ["interpret_vectors", "interpret_svm", "compile_for_hopper"])
def test_without_a_gpu(check, pytestconfig):
    """Triton reads TRITON_INTERPRET on import, hence the separate processes."""
    interpret = "1" if check.startswith("interpret") else "0"
    if interpret == "1" and triton.__version__.startswith("3.6."):
        pytest.skip("this Triton's interpreter fails at loops under NumPy 2.4")
    # Triton files what it compiles under a hash of the source, so only an edit compiles again.
    root = pytestconfig.rootpath
    compiled = root / ".pytest_cache/triton"
    environment = {**os.environ, "TRITON_INTERPRET": interpret, "TRITON_CACHE_DIR": str(compiled)}
    process = run_module("tests.triton_checks", check, cwd=root, env=environment)
    assert process.returncode == 0, process.stderr[-3000:]


@pytest.mark.cuda
@NEEDS_CUDA
@pytest.mark.parametrize(
    ("measure", "pole"), [("airm", "common"), ("stein", "local"), ("jeffrey", "common")]
)
def test_on_a_gpu(measure, pole, dtype):
    x, y = random_spd(2, 20_001)
    pair = x.to("cuda", dtype), y.to("cuda", dtype)
    found = rdv(*pair, measure, pole, "triton")
    assert relative_error(found, rdv(x, y, measure, pole)) < (
        1e-4 if dtype == torch.float32 else 1e-11
    )
    assert torch.equal(found, rdv(*pair, measure, pole, "triton"))
    pair[1][777, 3, 3] = -1
    with pytest.raises(NotPositiveDefiniteError, match=r"y\[777\]"):
        rdv(*pair, measure, pole, "triton")
