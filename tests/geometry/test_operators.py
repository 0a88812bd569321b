"""The kernels under autograd and torch's other transforms."""

from functools import partial

import pytest
import torch
from torch.autograd import forward_ad

from rdv_torch import rdv
from rdv_torch.errors import NotPositiveDefiniteError
from rdv_torch.geometry import embed, vectors_torch
from tests.support import random_spd, relative_error

MEASURES = pytest.mark.parametrize("measure", ["airm", "stein", "jeffrey"])
POLES = pytest.mark.parametrize("pole", ["common", "local"])


def mixed_pairs():
    """Pairs that are near each other, ordinary, far apart in scale, and too hard for the poles."""
    x, y = torch.cat([random_spd(2, 9, condition=c) for c in (1.2, 100, 100, 1e8)], 1)
    y[18:27] *= 1e-5
    return x, y


def slopes(function, *matrices):
    leaves = [matrix.clone().requires_grad_() for matrix in matrices]
    found = function(*leaves)
    given = torch.arange(found.numel(), device=found.device).view_as(found).cos().to(found)
    return torch.cat(torch.autograd.grad(found, leaves, given), -1).flatten(-2)


@MEASURES
@POLES
def test_gradients_match_the_spectral_form(measure, pole, device):
    x, y = (side[:27] for side in mixed_pairs())
    expected = slopes(lambda x, y: rdv(x, y, measure, pole, "torch"), x, y)
    found = slopes(lambda x, y: rdv(x, y, measure, pole), x.to(device), y.to(device))
    assert relative_error(found, expected) < 1e-9


@MEASURES
def test_gradients_in_float32(measure, device):
    x, y = random_spd(2, 40)
    local = partial(rdv, measure=measure, pole="local")
    found = slopes(local, x.float().to(device), y.float().to(device))
    assert found.dtype == torch.float32
    assert relative_error(found, slopes(local, x, y)) < 1e-3


@MEASURES
@pytest.mark.parametrize("local", [False, True])
def test_the_form_for_cuda_matches_the_kernels(measure, local):
    x, y = mixed_pairs()
    y[0] = x[0] = torch.eye(10)
    pole = x if local else torch.eye(10).double().expand_as(x)
    expected = rdv(pole, y, measure, "local")
    found = torch.empty_like(expected)
    covered = vectors_torch.vectors(found, x if local else None, y, measure)
    assert covered.tolist() == [True] * 27 + [False] * 9
    assert not found[0].any()
    assert relative_error(found[1:27], expected[1:27]) < 1e-11


@POLES
def test_broadcast_gradients_and_second_derivatives(pole):
    x = random_spd(2, 1, size=2, condition=3).requires_grad_()
    y = (2 * random_spd(2, size=2, condition=5, seed=1)).requires_grad_()
    assert torch.autograd.gradcheck(partial(rdv, pole=pole), (x, y))
    assert torch.autograd.gradgradcheck(partial(rdv, pole=pole), (x, y))


@POLES
def test_vmap(pole):
    x, y = random_spd(3, 4), random_spd(4, seed=1)
    pair = partial(rdv, pole=pole)
    assert torch.equal(torch.vmap(pair, (0, None))(x, y), pair(x, y))
    assert torch.equal(torch.vmap(pair, (1, 0), 1)(x, y), pair(x, y))
    assert torch.equal(torch.vmap(pair, (None, 0))(y[0], x), pair(y[0], x))
    assert torch.equal(torch.vmap(torch.vmap(embed))(x), embed(x))
    assert torch.equal(slopes(torch.vmap(pair), x[0], y), slopes(pair, x[0], y))

    leaf = x.clone().requires_grad_()
    pair(leaf, y).sum().backward()
    each = torch.vmap(torch.func.grad(lambda x: pair(x, y).sum()))(x)
    torch.testing.assert_close(each, leaf.grad)
    whole = torch.func.grad(lambda x: torch.vmap(pair, (0, None))(x, y).sum())(x)
    torch.testing.assert_close(whole, leaf.grad)


@POLES
def test_compile_in_one_graph(pole):
    x, y = random_spd(2, 5)
    pair = partial(rdv, measure="stein", pole=pole)
    compiled = torch.compile(pair, fullgraph=True, backend="aot_eager")
    assert torch.equal(slopes(compiled, x, y), slopes(pair, x, y))
    assert torch.equal(compiled(x, y), pair(x, y))
    y[3] = 0
    with pytest.raises(NotPositiveDefiniteError, match=r"y\[3\]"):
        slopes(compiled, x, y)


def test_forward_mode_is_refused_and_never_gives_zero():
    x = random_spd(3, size=3)
    with pytest.raises(NotImplementedError, match="jvp"):
        torch.func.jvp(embed, (x,), (x,))
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        embed(forward_ad.make_dual(x, x.clone()))


def test_the_operator_is_registered_correctly():
    x, y = (matrix.clone().requires_grad_() for matrix in random_spd(2, 3, size=3))
    torch.library.opcheck(torch.ops.rdv_torch.vectors, (x, y[:1], "airm", True, "auto"))
    torch.library.opcheck(torch.ops.rdv_torch.signed, (x.detach(), y.detach()))
