from functools import partial

import numpy as np
import pytest
import torch
from pyriemann.geometry.distance import pairwise_distance

from rdv_torch import distance
from rdv_torch.errors import InputError, NotPositiveDefiniteError
from tests.simulated_cuda import simulated_cuda
from tests.support import random_spd

IN_PYRIEMANN = {
    "airm": "riemann",
    "stein": "logdet",
    "jeffrey": "kullback_sym",
    "log_euclidean": "logeuclid",
    "bures": "wasserstein",
    "euclidean": "euclid",
}


@pytest.fixture(params=list(IN_PYRIEMANN))
def measure(request):
    return request.param


@pytest.mark.parametrize("tracked", [False, True])
def test_a_table_matches_pyriemann(measure, tracked, device, dtype, backend):
    x, y = random_spd(3), random_spd(41, seed=1)
    expected = pairwise_distance(x.numpy(), y.numpy(), IN_PYRIEMANN[measure])
    x, y = x.to(device, dtype).requires_grad_(tracked), y.to(device, dtype)
    found = distance(x[:, None], y, measure, measure == "jeffrey", backend)
    assert (found.dtype, found.requires_grad) == (dtype, tracked)
    allowed = 1e-10 if dtype == torch.float64 else 1e-4
    np.testing.assert_allclose(found.numpy(force=True), expected, rtol=allowed)


@pytest.mark.parametrize(
    "shapes", [((), ()), ((2, 1, 3), (4, 1)), ((1, 9), (3, 1)), ((3, 1, 2), (5, 2)), ((0, 1), (2,))]
)
def test_batches_broadcast(measure, shapes):
    x, y = (random_spd(*shape, size=3, seed=seed) for seed, shape in enumerate(shapes))
    expanded = torch.broadcast_tensors(x, y)
    expected = distance(*(side.contiguous() for side in expanded), measure, backend="torch")
    assert expected.shape == torch.broadcast_shapes(*shapes)
    for pair in ((x, y), (y.mT, x), expanded):
        torch.testing.assert_close(distance(*pair, measure), expected)


def test_equal_matrices_have_no_distance_and_no_gradient(measure, device, backend):
    x = torch.cat([random_spd(3, condition=1e4), torch.eye(10)[None]]).to(device)
    assert not distance(x, x, measure, backend=backend).any()
    leaf = x.clone().requires_grad_()
    found = distance(leaf, x, measure, backend=backend)
    found.sum().backward()
    assert not found.any()
    assert not leaf.grad.any()


def test_near_matrices_keep_their_precision(measure):
    x, change = random_spd(2, 5)
    coarse, fine = (distance(x, x + step * change, measure) / step for step in (1e-6, 1e-10))
    torch.testing.assert_close(fine, coarse, rtol=1e-3, atol=0)


@pytest.mark.parametrize("tracked", [False, True])
def test_ill_conditioned_pairs(tracked):
    axes = torch.linalg.eigh(random_spd(size=5)).eigenvectors
    logarithms = torch.tensor([[0, -5, -10, -15, -20], [-20, -1, -7, 0, -3]]).double()
    x, y = (axes * logarithms.exp()[:, None] @ axes.mT).requires_grad_(tracked)
    assert distance(x, y).item() == pytest.approx(logarithms.diff(dim=0).norm().item(), rel=1e-6)


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_gradients_at_repeated_eigenvalues(measure, backend):
    x = torch.stack([torch.eye(3), torch.tensor([2.0, 2.0, 0.5]).diag()]).double()[:, None]
    y = torch.stack([3 * torch.eye(3), random_spd(size=3, condition=5)])
    pair = x.requires_grad_(), y.requires_grad_()
    assert torch.autograd.gradcheck(partial(distance, measure=measure, backend=backend), pair)


def test_vmap_and_compile():
    x, y = random_spd(2, 5)
    torch.testing.assert_close(torch.vmap(distance)(x, y), distance(x, y))
    compiled = torch.compile(distance, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(x, y), distance(x, y))


def test_a_gpu_gives_the_same_table(measure):
    x, y = random_spd(4, 1), random_spd(6, seed=1)
    with simulated_cuda():
        found = distance(x.cuda(), y.cuda(), measure).cpu()
    torch.testing.assert_close(found, distance(x, y, measure))


@pytest.mark.parametrize("fault", [0.0, torch.nan])
def test_a_bad_matrix_is_named_by_its_index(measure, fault, backend):
    x, y = random_spd(2, 20)
    y[13, 4, 4] = fault
    with pytest.raises(NotPositiveDefiniteError, match=r"^y\[13\]"):
        distance(x[:, None], y, measure, backend=backend)


def test_a_users_function_must_give_one_number_a_pair():
    x, y = random_spd(2, 3)
    found = distance(x, y, lambda x, y: (x - y).square().sum((-2, -1)))
    torch.testing.assert_close(found, distance(x, y, "euclidean"))
    with pytest.raises(InputError, match="one δ² a pair"):
        distance(x, y, lambda x, y: (x - y).square().sum())
