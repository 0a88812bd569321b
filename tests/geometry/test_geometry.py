import geoopt
import mpmath
import numpy as np
import pytest
import torch
from pyriemann.geometry import distance, tangentspace

from rdv_torch import rdv
from rdv_torch.compute import split_across_threads
from rdv_torch.errors import InputError, NotPositiveDefiniteError
from rdv_torch.geometry import Measure, embed, logm, resolve_measure, vec, vectors_cpu
from rdv_torch.geometry.poles import fractions
from tests.support import random_spd, relative_error

TOLERANCE = {torch.float32: 1e-4, torch.float64: 1e-11}


def airm(x, y):
    root = torch.linalg.solve_triangular(
        torch.linalg.cholesky(x), torch.linalg.cholesky(y), upper=False
    )
    return (2 * torch.linalg.svdvals(root).log()).square().sum(-1)


def stein(x, y):
    return ((x + y) / 2).logdet() - (x.logdet() + y.logdet()) / 2


def jeffrey(x, y):
    both = torch.linalg.solve(x, y) + torch.linalg.solve(y, x)
    return both.diagonal(0, -2, -1).sum(-1) / 2 - x.shape[-1]


FORMULAS = {"airm": airm, "stein": stein, "jeffrey": jeffrey}


@pytest.fixture(params=list(FORMULAS))
def measure(request):
    return request.param


@pytest.fixture(params=["common", "local"])
def pole(request):
    return request.param


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("airm", lambda x, y: distance.distance_riemann(x, y) ** 2),
        ("stein", lambda x, y: distance.distance_logdet(x, y) ** 2),
        ("jeffrey", distance.distance_kullback_sym),
        ("log_euclidean", lambda x, y: distance.distance_logeuclid(x, y) ** 2),
        ("bures", lambda x, y: distance.distance_wasserstein(x, y) ** 2),
        ("euclidean", lambda x, y: distance.distance_euclid(x, y) ** 2),
    ],
)
def test_distances_match_pyriemann(name, oracle, device):
    x, y = random_spd(2, 20)
    found = resolve_measure(name).squared(x.to(device), y.to(device))
    np.testing.assert_allclose(found.cpu(), oracle(x.numpy(), y.numpy()), rtol=1e-10)


def test_airm_vectors_match_pyriemann(device, dtype, backend):
    x, y = random_spd(2, 37)
    first, second = (tangentspace.tangent_space(m.numpy(), np.eye(10)) for m in (x, y))
    pairs = zip(x.numpy(), y.numpy(), strict=True)
    maps = [tangentspace.upper(tangentspace.log_map_riemann(b, a, C12=True)) for a, b in pairs]
    for pole, expected in (("common", abs(first - second)), ("local", np.stack(maps))):
        found = rdv(x.to(device, dtype), y.to(device, dtype), "airm", pole, backend)
        assert (found.dtype, found.device.type) == (dtype, device.type)
        assert relative_error(found, expected) < TOLERANCE[dtype]


def test_closed_forms_match_autograd_of_the_formula(measure, pole, device, dtype, backend):
    x, y = random_spd(2, 21).to(device)
    found = rdv(x.to(dtype), y.to(dtype), measure, pole, backend)
    assert relative_error(found, rdv(x, y, FORMULAS[measure], pole)) < TOLERANCE[dtype]


def test_tangent_has_length_delta_and_points_at_y(measure):
    x, y = random_spd(2, 20)
    tangent, formula = resolve_measure(measure).tangent(x, y), FORMULAS[measure]
    length = geoopt.SymmetricPositiveDefinite().inner(x, tangent)
    torch.testing.assert_close(length, formula(x, y))
    assert (formula(x + 1e-4 * tangent, y) < formula(x, y)).all()


def test_measures_are_symmetric_and_invariant(measure):
    x, y, other = random_spd(3, 20)
    move, chosen = other + other.roll(1, -1) / 3, resolve_measure(measure)
    moved = [move @ matrix @ move.mT for matrix in (x, y)]
    for pair in ((y, x), moved, (x.inverse(), y.inverse())):
        torch.testing.assert_close(chosen.squared(*pair), chosen.squared(x, y))
    torch.testing.assert_close(chosen.tangent(*moved), move @ chosen.tangent(x, y) @ move.mT)


def test_vec_keeps_the_frobenius_norm_and_euclidean_is_a_difference():
    x, y = random_spd(2, 5)
    torch.testing.assert_close(vec(x).norm(dim=-1), x.norm(dim=(-2, -1)))
    torch.testing.assert_close(rdv(x, y, "euclidean"), vec(x - y).abs())


@pytest.mark.parametrize("name", [*FORMULAS, "log_euclidean", "bures", "euclidean", stein])
def test_equal_matrices_give_zero(name, pole, device, dtype, backend):
    x = torch.cat([random_spd(9, condition=1e4), torch.eye(10)[None]]).to(device, dtype)
    assert not rdv(x, x.clone(), name, pole, backend).any()


def test_nearly_equal_matrices_keep_their_precision(measure, device, backend):
    x, change = random_spd(2, 9).to(device)
    slope = {"airm": 1, "stein": 8**-0.5, "jeffrey": 2**-0.5}[measure]
    found = rdv(x, x + 1e-9 * change, measure, "local", backend)
    assert relative_error(found, 1e-9 * slope * vec(change)) < 1e-4
    if backend == "auto":  # the kernels lose nothing beyond the rounding of the sum
        y = x + 1e-14 * change
        assert relative_error(rdv(x, y, measure, "local"), slope * vec(y - x)) < 1e-10


def exact_tangent(x, y, measure="airm"):
    descent, term = {
        "airm": (mpmath.log, lambda v: mpmath.log(v) ** 2),
        "stein": (lambda v: (v - 1) / (v + 1), lambda v: mpmath.log((v + 1) / 2 / v**0.5)),
        "jeffrey": (lambda v: v - 1 / v, lambda v: (v + 1 / v) / 2 - 1),
    }[measure]
    with mpmath.workdps(60):
        factor = mpmath.cholesky(mpmath.matrix(x.tolist()))
        values, vectors = mpmath.eigsy(factor**-1 * mpmath.matrix(y.tolist()) * factor.T**-1)
        lifted = factor * vectors
        scale = mpmath.sqrt(sum(map(term, values)) / sum(descent(v) ** 2 for v in values))
        tangent = scale * lifted * mpmath.diag([descent(value) for value in values]) * lifted.T
    return vec(torch.from_numpy(np.array(tangent.tolist(), dtype=float)))


def test_near_singular_matrices_against_sixty_digits(device, backend):
    x, y = random_spd(2, 4, condition=1e6)
    local = torch.stack([exact_tangent(a, b) for a, b in zip(x, y, strict=True)])
    logs = torch.stack([exact_tangent(torch.eye(10), b) for b in y])
    assert relative_error(rdv(x.to(device), y.to(device), "airm", "local", backend), local) < 1e-9
    assert relative_error(embed(y.to(device), "airm", backend), logs) < 1e-9


@pytest.mark.parametrize("condition", [1e4, 1e7, 1e10])
def test_ill_conditioned_matrices_lose_only_what_rounding_must(condition, measure, device, backend):
    x, y = random_spd(2, 2, size=5, condition=condition)
    for pole in (x, torch.eye(5).double().expand_as(x)):
        exact = torch.stack([exact_tangent(a, b, measure) for a, b in zip(pole, y, strict=True)])
        found = rdv(pole.to(device), y.to(device), measure, "local", backend)
        assert relative_error(found, exact) < max(1e-9, 1e-15 * condition)


@pytest.mark.parametrize("condition", [1e3, 1e6, 1e9])
def test_gradients_of_ill_conditioned_pairs(condition, measure):
    pair = random_spd(2, size=4, condition=condition).requires_grad_()
    rdv(*pair, measure, "local").sum().backward()
    for side, matrix in enumerate(pair.detach()):
        moved = [pair.detach().clone() for _ in range(2)]
        step = 1e-5 * matrix @ random_spd(size=4, seed=1) @ matrix + 1e-5 * torch.eye(4) / condition
        moved[0][side] += step
        moved[1][side] -= step
        above, below = (exact_tangent(*each, measure).sum() for each in moved)
        found = (pair.grad[side] * (moved[0] - moved[1])[side]).sum()
        assert float(found) == pytest.approx(float(above - below), rel=1e-5)


def test_rows_in_very_different_units_keep_their_precision(measure, device):
    units = torch.tensor([1e-12, 1e3, 1.0, 1e-7, 1e-3], dtype=torch.float64)
    x = units[:, None] * random_spd(2, size=5) * units
    exact = torch.stack([exact_tangent(torch.eye(5), matrix, measure) for matrix in x])
    assert relative_error(embed(x.to(device), measure), exact) < 1e-12


@pytest.mark.parametrize("scale", [1, 0.1, 0.3, 0.7, 1e-20, 3e20])
def test_a_singular_matrix_is_refused_at_any_scale(scale, measure, pole, device, dtype, backend):
    columns = random_spd(size=10)[:, :9]
    for singular in (3 * torch.eye(3).double() - 1, columns @ columns.T):
        x = (scale * singular).to(device, dtype)
        other = scale * torch.eye(len(x), dtype=dtype, device=device)
        for pair, name in (((x, other), "x"), ((other, x), "y"), ((x, x), "x")):
            with pytest.raises(NotPositiveDefiniteError, match=f"^{name} is not"):
                rdv(*pair, measure, pole, backend)


def test_the_tables_of_poles_give_the_logarithm(dtype):
    (poles, weights), least = fractions(dtype, 10)
    x = np.geomspace(least / 2**0.5, 10 * 2**0.5, 5000)
    found = (x - 1) * (weights.astype(float) / (x[:, None] + poles)).sum(1)
    allowed = {torch.float32: 2e-6, torch.float64: 2e-12}[dtype] * (1 + 1e-4 / x)
    assert (abs(found - np.log(x)) < allowed).all()


def test_a_constant_plane_gives_zero_coordinates(measure, pole, device, dtype, backend):
    matrices = random_spd(2, 20)
    matrices[..., 0, :] = matrices[..., :, 0] = 0
    x, y = (matrices + 1e-4 * torch.eye(10)).to(device, dtype)
    found = rdv(x, y, measure, pole, backend)
    assert found[:, 1:10].abs().max() < 1e-9
    assert found[:, 10:].norm(dim=-1).min() > 0.01


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_does_not_overflow(scale, device, backend):
    x = random_spd(20) * scale
    assert relative_error(embed(x.float().to(device), backend=backend), vec(logm(x))) < 1e-5


def test_a_far_smaller_matrix_is_not_swamped_by_its_pole(measure, device, backend):
    x, y = random_spd(2, size=3)
    found = rdv(x.to(device), 1e-40 * y.to(device), measure, "local", backend)
    assert relative_error(found, exact_tangent(x, 1e-40 * y, measure)) < 1e-11


@pytest.mark.parametrize("size", [1, 2, 3, 7, 32, 33])
def test_other_sizes(size, device):
    x, y = random_spd(2, 11, size=size) * torch.tensor([1.0, 3.0])[:, None, None, None]
    for name, pole in (("airm", "local"), ("stein", "common"), ("jeffrey", "local")):
        found = rdv(x.to(device), y.to(device), name, pole)
        assert relative_error(found, rdv(x, y, FORMULAS[name], pole)) < 1e-9


@pytest.mark.parametrize("size", [12, 32])
def test_determinants_stay_in_range_in_float32(size):
    """The least and the greatest that the kernel meets: one eigenvalue dwarfs the rest, or none."""
    axes = torch.linalg.eigh(random_spd(20, size=size)).eigenvectors
    values = torch.ones(20, size, dtype=torch.float64)
    values[:10, 1:] = 1.1e-5
    values[10:, 1:] = 1.4
    x = (axes * values[:, None] @ axes.mT).float()
    found = torch.empty(len(x), size * (size + 1) // 2)
    assert vectors_cpu.vectors(found, None, x, "airm").all()
    assert relative_error(found, vec(logm(x.double()))) < 1e-3


@pytest.mark.filterwarnings("error")
def test_large_matrices_in_float32(measure):
    x, y = random_spd(2, 20, size=32)
    found = rdv(x.float(), y.float(), measure, "local")
    assert found.dtype == torch.float32
    assert relative_error(found, rdv(x, y, measure, "local")) < TOLERANCE[torch.float32]


def test_batches_broadcast_and_strides_do_not_matter(pole, device, backend):
    x, y = random_spd(6, 1).to(device)[::2], random_spd(4, seed=1).to(device).mT
    found = rdv(x, y, "airm", pole, backend)
    assert found.shape == (3, 4, 55)
    torch.testing.assert_close(
        found[2, 1], rdv(x[2, 0].clone(), y[1].clone(), "airm", pole, backend)
    )
    assert rdv(x[:0], y, "airm", pole, backend).shape == (0, 4, 55)


def test_a_table_at_the_local_pole_equals_its_pairs(measure, dtype):
    x, y = random_spd(3, 1).to(dtype), random_spd(50, seed=1).to(dtype)
    y[7] = random_spd(condition=1e9 if dtype == torch.float64 else 3e5)
    pairs = (side.contiguous() for side in torch.broadcast_tensors(x, y))
    assert torch.equal(rdv(x, y, measure, "local"), rdv(*pairs, measure, "local"))


def test_a_matrix_does_not_depend_on_its_neighbours(measure, pole, dtype):
    hardest = 1e10 if dtype == torch.float64 else 3e5
    x, y = torch.cat([random_spd(2, 9, condition=c) for c in (1.1, 100, 1e5, hardest)], 1).to(dtype)
    order = torch.randperm(len(x), generator=torch.Generator().manual_seed(0))
    together = rdv(x[order], y[order], measure, pole)
    assert torch.equal(together, torch.stack([rdv(x[k], y[k], measure, pole) for k in order]))


@pytest.mark.parametrize("fault", [-1.0, 0.0, torch.nan, torch.inf])
def test_a_bad_matrix_is_named_by_its_index(fault, pole, device, backend):
    x, y = random_spd(2, 3, 20).to(device)
    y[2, 13, 4, 4] = fault
    with pytest.raises(NotPositiveDefiniteError, match=r"y\[2, 13\] is not positive definite"):
        rdv(x, y, "airm", pole, backend)
    with pytest.raises(NotPositiveDefiniteError, match=r"x\[13\]"):
        rdv(y[2], x, "stein", pole, backend)


def test_nan_above_the_diagonal_in_a_later_chunk_is_found(device, backend):
    x = torch.eye(2, device=device).repeat(70_000, 1, 1).double()
    x[-2, 0, 1] = torch.nan
    with pytest.raises(NotPositiveDefiniteError) as caught:
        embed(x, backend=backend)
    assert caught.value.index == (69_998,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((torch.ones(3), torch.eye(3)), r"shape \(..., d, d\)"),
        ((torch.eye(2), torch.eye(3)), "one size"),
        ((torch.eye(2).long(), torch.eye(2)), "float32 or float64"),
        ((torch.ones(2, 1, 1), torch.ones(3, 1, 1)), "do not broadcast"),
        ((torch.eye(2), torch.eye(2), "riemann"), "one of airm, stein"),
        ((torch.eye(2), torch.eye(2), "airm", "north"), "one of common, local"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        rdv(*arguments)


@pytest.mark.parametrize("name", [*FORMULAS, "log_euclidean", "bures", stein])
def test_gradients(name, pole, device):
    x, y = (matrix.to(device).requires_grad_() for matrix in random_spd(2, 2, size=3, condition=5))
    assert torch.autograd.gradcheck(lambda x, y: rdv(x, y, name, pole), (x, y))


def test_gradients_at_repeated_eigenvalues_and_equal_matrices(measure, device):
    x = torch.diag(torch.tensor([2.0, 2.0, 0.5], dtype=torch.float64, device=device))
    pair = x.clone().requires_grad_(), x.clone().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: embed(x, measure), pair[:1])
    assert torch.autograd.gradcheck(lambda x, y: rdv(x, y, measure, "local"), pair)


class LogEuclidean(Measure):
    def squared(self, x, y):
        return (logm(x) - logm(y)).square().sum((-2, -1))


def test_a_users_measure_works_at_the_identity_and_without_grad(device):
    x, y = random_spd(2, 5).to(device)
    with torch.inference_mode():
        found = rdv(x.clone(), y.clone(), LogEuclidean())
    torch.testing.assert_close(found, rdv(x, y, "airm"))


def test_a_users_measure_on_map_eigenvalues_is_differentiable():
    x, y = (matrix.clone().requires_grad_() for matrix in random_spd(2, 1, size=3, condition=5))
    assert torch.autograd.gradcheck(lambda x, y: rdv(x, y, LogEuclidean(), "local"), (x, y))


def test_second_derivatives_at_repeated_eigenvalues(device):
    axes = torch.linalg.eigh(random_spd(size=4)).eigenvectors
    x = (axes * torch.tensor([2.0, 2.0, 2.0, 0.5]) @ axes.mT).to(device).requires_grad_()
    assert torch.autograd.gradgradcheck(logm, (x,))
    assert torch.autograd.gradgradcheck(lambda x: embed(x, "stein"), (x,))


@pytest.mark.parametrize("name", ["log_euclidean", "bures"])
def test_the_other_metrics_follow_the_same_rule_for_tangents(name, pole):
    chosen = resolve_measure(name)
    x, y = random_spd(2, 5, size=4)
    torch.testing.assert_close(rdv(x, y, name, pole), rdv(x, y, chosen.squared, pole))
    length = geoopt.SymmetricPositiveDefinite().inner(x, chosen.tangent(x, y))
    torch.testing.assert_close(length, chosen.squared(x, y))
    tied = (2 * torch.eye(3).double()).requires_grad_(), random_spd(size=3).requires_grad_()
    assert torch.autograd.gradcheck(lambda x, y: rdv(x, y, name, pole), tied)


def test_a_callers_pole_matches_pyriemanns_tangent_space(device, dtype, backend):
    x, y, poles = random_spd(3, 9)
    first, second = (tangentspace.tangent_space(m.numpy(), poles[0].numpy()) for m in (x, y))
    x, y, poles = (matrices.to(device, dtype) for matrices in (x, y, poles))
    found = rdv(x, y, pole=poles[0], backend=backend)
    assert found.dtype == dtype
    assert relative_error(found, abs(first - second)) < TOLERANCE[dtype]
    assert relative_error(embed(x, pole=poles[0], backend=backend), first) < TOLERANCE[dtype]
    torch.testing.assert_close(rdv(x, y, pole=poles[:, None], backend=backend)[0], found)


@pytest.mark.parametrize("name", [*FORMULAS, "log_euclidean", "bures", "euclidean"])
def test_the_identity_as_a_callers_pole_is_the_common_one_and_has_a_gradient(name):
    x, y = (matrix.clone().requires_grad_() for matrix in random_spd(2, size=3, condition=5))
    identity = torch.eye(3).double().requires_grad_()
    torch.testing.assert_close(rdv(x, y, name, identity), rdv(x, y, name))
    assert torch.autograd.gradcheck(lambda x, y, pole: rdv(x, y, name, pole), (x, y, identity))


def test_a_bad_matrix_or_pole_is_named():
    good, bad = random_spd(2, 4)
    bad[2] = 0
    for name in ("x", "y", "pole"):
        with pytest.raises(NotPositiveDefiniteError, match=rf"^{name}\[2\] is not"):
            rdv(**{"x": good, "y": good, "pole": good[0], name: bad})
    with pytest.raises(InputError, match="pole and x must be matrices of one size"):
        rdv(good, good, pole=torch.eye(3))


def test_a_measure_with_a_nan_gradient_is_told_the_cure():
    def naive(x, y):
        return (geoopt.linalg.sym_logm(x) - geoopt.linalg.sym_logm(y)).square().sum((-2, -1))

    with pytest.raises(InputError, match="map_eigenvalues"):
        rdv(*random_spd(2, 3), naive)


@pytest.mark.parametrize(("count", "grain"), [(0, 4), (3, 4), (1000, 7)])
def test_threads_share_out_every_row_once(count, grain):
    visits = np.zeros(count, int)
    split_across_threads(lambda rows: np.add.at(visits, rows, 1), count, grain)
    assert (visits == 1).all()
