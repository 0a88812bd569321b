import re
from pathlib import Path

import geoopt
import pytest
import torch

import rdv_torch
from rdv_torch.errors import InputError
from rdv_torch.nn import RDV, CovariancePooling
from tests.support import random_spd

GUIDE = Path(__file__).parents[2] / "docs/guides/geometry.md"


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def test_pooling_is_the_sample_covariance_and_a_ridge():
    maps = (noise(3, 4, 5, 6).double() + 1000).requires_grad_()
    expected = torch.stack([image.flatten(1).cov() for image in maps]) + 0.5 * torch.eye(4)
    pooling = rdv_torch.nn.CovariancePooling(ridge=0.5)
    torch.testing.assert_close(pooling(maps), expected, rtol=1e-10, atol=1e-12)
    assert torch.autograd.gradcheck(pooling, (maps,), fast_mode=True)


def degenerate_maps():
    maps = noise(2, 6, 9, 9)
    return {
        "dead": maps * torch.tensor([0, 0, 0, 1, 1, 1.0])[:, None, None],
        "all dead": 0 * maps,
        "large and repeated": 1e4 * maps[:, :1].repeat(1, 6, 1, 1),
        "fewer pixels than planes": 300 * maps[..., :2, :2],
        "one pixel": maps[..., :1, :1],
    }


@pytest.mark.parametrize("case", degenerate_maps())
@pytest.mark.parametrize("measure", ["airm", "stein", "jeffrey", "log_euclidean", "bures"])
@pytest.mark.parametrize("pole", ["common", "local"])
def test_degenerate_maps_give_finite_vectors_and_gradients(case, measure, pole, device, dtype):
    maps = degenerate_maps()[case].to(device, dtype).requires_grad_()
    found = RDV(measure, pole)(*CovariancePooling()(maps))
    found.sum().backward()
    assert found.isfinite().all()
    assert maps.grad.isfinite().all()


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("pole", ["common", "local", random_spd(size=6).float()], ids=type)
def test_autocast_changes_nothing_after_the_maps(half, pole, device):
    maps = (200 * degenerate_maps()["dead"]).to(device, half).requires_grad_()
    compare = RDV(pole=pole).to(device)
    expected = compare(*CovariancePooling()(maps.float()))
    with torch.autocast(device.type, half):
        found = compare(*CovariancePooling()(maps))
    assert torch.equal(found, expected)
    assert torch.equal(*(torch.autograd.grad(each.sum(), maps)[0] for each in (found, expected)))


def test_a_pole_is_saved_and_may_be_learned():
    x, y, pole = random_spd(3, size=3)
    fixed = RDV(pole=torch.eye(3).double())
    fixed.load_state_dict(RDV(pole=pole).state_dict())
    assert torch.equal(fixed(x, y), rdv_torch.rdv(x, y, pole=pole))
    assert not list(fixed.parameters())

    manifold = geoopt.SymmetricPositiveDefinite()
    learned = RDV(pole=geoopt.ManifoldParameter(pole.clone(), manifold))
    learned(x, y).sum().backward()
    geoopt.optim.RiemannianSGD(learned.parameters(), lr=0.01).step()
    assert learned(x, y).sum() < fixed(x, y).sum()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: CovariancePooling(ridge=0), "ridge must be"),
        (lambda: CovariancePooling()(torch.ones(4, 9)), "images, planes, height, width"),
        (lambda: RDV("riemann"), "measure must be one of"),
        (lambda: RDV(pole="north"), "pole must be one of"),
    ],
)
def test_bad_arguments(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_the_guides_network_learns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL):
        exec(code, names)
    assert names["trainer"].callback_metrics["loss"] < 0.35  # guessing gives ln 2 = 0.69
    assert names["network"].features[0].weight.grad.abs().max() > 0
