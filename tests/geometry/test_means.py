import numpy as np
import pytest
import torch
from pyriemann.geometry.mean import mean_riemann

from rdv_torch import distance, mean
from rdv_torch.errors import InputError, NotPositiveDefiniteError
from rdv_torch.geometry import embed
from tests.simulated_cuda import simulated_cuda
from tests.support import random_spd


@pytest.mark.parametrize("weights", [None, torch.arange(7.0).double()], ids=["alike", "weighted"])
def test_means_match_pyriemann(weights, device, dtype, backend):
    sets = random_spd(2, 3, 7)
    sample_weight = None if weights is None else weights.numpy()
    expected = mean_riemann(sets.numpy(), sample_weight=sample_weight, tol=1e-12, maxiter=200)
    found = mean(sets.to(device, dtype), weights, backend=backend)
    assert found.dtype == dtype
    assert torch.equal(found, found.mT)
    np.testing.assert_allclose(found.cpu(), expected, atol=1e-9 if dtype == torch.float64 else 1e-6)


def test_any_axis_may_hold_the_members_and_each_set_stands_alone():
    sets, weights = random_spd(5, 3, size=4), torch.arange(15.0).view(5, 3)
    expected = torch.stack([mean(sets[:, k], weights[:, k]) for k in range(3)])
    torch.testing.assert_close(mean(sets, weights, dim=0), expected, rtol=0, atol=1e-14)
    torch.testing.assert_close(mean(sets[:, :1]), sets[:, 0])
    assert mean(sets[:0]).shape == (0, 4, 4)


def test_the_mean_commutes_with_congruence_and_inversion():
    members, move = random_spd(6), random_spd(seed=1) + random_spd(seed=2).roll(1, -1) / 3
    found = mean(members)
    assert distance(mean(move @ members @ move.mT), move @ found @ move.mT) < 2e-8
    assert distance(mean(members.inverse()), found.inverse()) < 2e-8


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("condition", [1e4, 1e8, 1e13])
def test_the_tangents_of_widely_spread_sets_cancel(condition, count):
    sets = random_spd(6, count, size=5, condition=condition)
    sets[:, 0] *= 1e15
    pull = embed(sets, pole=mean(sets)[:, None]).mean(1)
    assert pull.norm(dim=-1).max() < max(1e-7, 1e-16 * condition)


def test_rows_in_very_different_units():
    units = torch.tensor([1e-12, 1e3, 1.0, 1e-7, 1e-3], dtype=torch.float64)
    members = random_spd(4, size=5)
    found = mean(units[:, None] * members * units)
    assert distance(found / units[:, None] / units, mean(members)) < 1e-7


@pytest.mark.parametrize(
    "members",
    [
        random_spd(2, 3, size=3, condition=20),
        torch.tensor([[1.0, 1, 1], [2, 2, 9], [5, 0.1, 5]]).double().diag_embed(),
        torch.eye(3).double().repeat(3, 1, 1),
    ],
    ids=["random", "diagonal", "equal"],
)
def test_gradients_by_the_members_and_the_weights(members):
    leaves = members.clone().requires_grad_(), torch.tensor([1.0, 2, 4]).double().requires_grad_()
    assert torch.autograd.gradcheck(
        lambda *leaves: mean(*leaves, tolerance=1e-12), leaves, fast_mode=True, rtol=1e-6, atol=1e-7
    )


def test_a_gpu_gives_the_same_mean():
    sets = random_spd(2, 4, size=3)
    with simulated_cuda():
        found = mean(sets.cuda()).cpu()
    torch.testing.assert_close(found, mean(sets))


def test_a_bad_member_is_named_by_its_index():
    sets = random_spd(3, 4)
    sets[2, 1] = 0
    with pytest.raises(NotPositiveDefiniteError, match=r"^matrices\[2, 1\]"):
        mean(sets, dim=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"matrices": torch.eye(2)}, "leading axis"),
        ({"matrices": torch.ones(0, 2, 2)}, "at least one matrix"),
        ({"dim": -1}, "leading axis"),
        ({"weights": [1, 2]}, r"shape \(3,\)"),
        ({"weights": [1, -1, 2]}, "not negative"),
        ({"weights": [0, 0, 0]}, "not all zero"),
        ({"tolerance": -1}, "tolerance must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        mean(**{"matrices": random_spd(3), **arguments})
