import numpy as np
import pytest
import torch

from rdv_torch import rdv
from rdv_torch.descriptors import Covariances
from rdv_torch.geometry import logm, powm, vec
from rdv_torch.imaging import Sample
from rdv_torch.learners import SvmSearch
from rdv_torch.spaces import Riemannian
from rdv_torch.systems import PairSampler, compose
from tests.support import random_spd

SETTINGS = Covariances()


def fitted(dataset, device, fusion="serial", pole="common"):
    parts = {"dissimilarity": Riemannian(pole=pole), "learner": SvmSearch((1,), (1,))}
    system = compose(descriptor=SETTINGS, space="fd", fusion=fusion, device=device.type, **parts)
    list(system.fit(dataset.writers[:3], dataset.writers[3:5]))
    return system


def enlarged(sample):
    return Sample.from_pixels(np.kron(sample.load(), np.ones((3, 3), np.uint8)), sample.name)


@pytest.mark.parametrize("pole", ["common", "local"])
@pytest.mark.parametrize("fusion", ["serial", "parallel"])
def test_scores_follow_the_method(dataset, device, fusion, pole):
    """The best over references, all at their median thinning level, of the fused segment scores."""
    system, writer = fitted(dataset, device, fusion, pole), dataset.writers[6]
    narrow, wide = writer.genuine[:3], [enlarged(sample) for sample in writer.genuine[:2]]
    groups, questioned = [narrow, [narrow[2], *wide], narrow[1:]], writer.forged[:2]
    templates = [system.enroll(group) for group in groups]
    assert templates[1].level > templates[0].level
    found = system.score_by_a(templates, questioned)
    for group, template, rows in zip(groups, templates, found, strict=True):
        x, y = (
            SETTINGS.at_level(s, template.level, device, "auto").matrices
            for s in (group, questioned)
        )
        vectors = rdv(x[:, None], y, "airm", pole).float()
        if fusion == "parallel":
            fused = [system.learner.decision_function(vectors.flatten(2))]
        else:
            scores = system.learner.decision_function(vectors * system.state()[1]["learner.gains"])
            fused = [scores[..., 0], *(scores.topk(a).values.mean(-1) for a in range(2, 15))]
        torch.testing.assert_close(rows, torch.stack(fused, -1).amax(0), atol=1e-4, rtol=0)
    assert torch.equal(
        system.score(templates, questioned), found[..., 7 if fusion == "serial" else 0]
    )


def test_the_local_pole_can_be_whitened_and_unsigned():
    matrices = random_spd(2, 14)
    found = Riemannian("airm", "local", whiten=True, absolute=True).vectors(
        matrices, *torch.tensor([[0], [1]])
    )
    root = powm(matrices[0], -0.5)
    torch.testing.assert_close(found[0], vec(logm(root @ matrices[1] @ root)).abs().float())


def test_equalising_gives_every_segment_the_whole_images_size(dataset):
    system = fitted(dataset, torch.device("cpu"))
    samples, *indices, _ = PairSampler()(dataset.writers[:3])
    matrices = SETTINGS.describe(samples, torch.device("cpu"), "auto")
    sizes = Riemannian().vectors(matrices, *indices).mean(0)
    assert sizes[13].mean() > 1.3 * sizes[0].mean()
    torch.testing.assert_close(sizes * system.state()[1]["learner.gains"], sizes[:1].expand(14, -1))
