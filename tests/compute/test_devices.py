"""The CUDA paths, on a simulated device."""

import numpy as np
import pytest
import torch

from rdv_torch import KernelSVM, rdv
from rdv_torch.compute import resolve_device, send
from rdv_torch.data import Writer
from rdv_torch.descriptors import Columns, Covariances, Graphometric, Gsc, Multiscale
from rdv_torch.errors import InputError, NotPositiveDefiniteError
from rdv_torch.experiment.config import CONF
from rdv_torch.geometry import powm
from rdv_torch.learners import Labelled, SvmSearch
from rdv_torch.protocol import TwoFold, evaluate_fold
from tests.learners.test_learners import overlapping
from tests.simulated_cuda import simulated_cuda
from tests.support import random_spd, relative_error, system_of

#: What keeps a system quick, by a word in its file.
SMALL = {
    "features:": "selection.features=4",
    "multiscale": "descriptor.rows=[2,5] descriptor.columns=[6]",
    "learned@system\n": "system.trainer.epochs=1",
    "learned@system.members.ink": "system.members.ink.trainer.epochs=1",
    "embedding": "descriptor.file='{features}'",
}
SYSTEMS = {
    path.stem: f"system={path.stem} " + " ".join(SMALL[w] for w in SMALL if w in path.read_text())
    for path in sorted((CONF / "system").glob("*.yaml"))
} | {
    "local_stumps": "dissimilarity.pole=local learner=stumps learner.rounds=5",
    "plain": "backend=torch learner.costs=[1] learner.gamma_factors=[1]",
}


def test_the_simulation_is_as_strict_as_a_gpu():
    with simulated_cuda() as gpu:
        host, there = torch.ones(3), torch.ones(3, device="cuda")
        assert (there[1:] * 2).device.type == "cuda"
        assert not there.cpu().is_cuda
        for mistake in (lambda: host + there, lambda: host[there.long()], there.numpy):
            with pytest.raises((RuntimeError, TypeError), match="device"):
                mistake()
        assert (102 * there / 255 > 0.4).all()
        assert not (102 * host / 255 > 0.4).any()
        gpu.waits.clear()
        send(host, there.device)
        assert not gpu.waits
        there.sum().item(), there[there > 0], there[[0, 1]], host.cuda()
        assert gpu.waits.total() == 4


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_system_scores_as_on_the_cpu(dataset, name, tmp_path):
    *learning, writer = dataset.writers[:4]
    train = [Writer(own, genuine[:3], forged[:1]) for own, genuine, forged in learning]
    validation = [Writer(own, genuine[3:5], forged[1:2]) for own, genuine, forged in learning]
    files = [sample.name for each in dataset.writers for sample in each.genuine + each.forged]
    features = tmp_path / "features.npz"
    np.savez(features, files=files, features=np.random.default_rng(0).random((len(files), 8)))

    def scores(device, weights=None):
        system = system_of(*SYSTEMS[name].format(features=features).split(), f"device={device}")
        if weights:
            system.restore(weights)
        else:
            list(system.fit(train, validation))
        questions = writer.genuine[3:5] + writer.forged[:1] + learning[0].genuine[:1]
        found = system.score([system.enroll(writer.genuine[:3])], questions)
        assert found.device.type == device
        return system, found.cpu()

    with simulated_cuda():
        system, found = scores("cuda")
        # Gradient descent magnifies rounding, so there the CPU takes over what was learned.
        weights = system.state()[1] if "trainer" in SYSTEMS[name] else {}
        weights = {key: value.cpu() for key, value in weights.items()}
    _, expected = scores("cpu", weights)
    torch.testing.assert_close(found, expected, atol=0.02 * float(expected.std()), rtol=0)


@pytest.mark.parametrize(
    "descriptor", [Gsc(), Multiscale(), Graphometric(), Columns(), Covariances()], ids=type
)
def test_both_devices_give_the_same_features(dataset, descriptor):
    samples = dataset.writers[0].genuine[:4]
    expected = descriptor.describe(samples, torch.device("cpu"), "auto")
    with simulated_cuda():
        found = descriptor.describe(samples, torch.device("cuda"), "auto").cpu()
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_svm_search_makes_few_calls_and_seldom_waits():
    with simulated_cuda() as gpu:
        sides = (overlapping(count, 55, seed=count) for count in (2000, 400))
        train, validation = (Labelled(x.float().cuda(), y.cuda()) for x, y in sides)
        assert len(list(SvmSearch().learn(train, validation))) == 39
    assert gpu.calls.total() <= 5000
    assert gpu.waits.total() <= 200


def test_the_device_sums_the_kernel_rows_that_the_host_cannot_keep():
    x, y = overlapping(1200)
    expected = KernelSVM(4.0, 0.1).fit(x.float(), y).decision_function(x)
    with simulated_cuda() as gpu:
        model = KernelSVM(4.0, 0.1, cache_mb=1).fit(x.float().cuda(), y)
        assert gpu.calls["matmul"]
        found = model.decision_function(x.cuda()).cpu()
    torch.testing.assert_close(found, expected, atol=0.005, rtol=0)


@pytest.mark.parametrize("pole", ["common", "local"])
def test_scoring_more_writers_makes_the_host_wait_no_more(dataset, pole):
    protocol = TwoFold(repeats=1, references=4, draws=3)
    with simulated_cuda() as gpu:
        system = system_of("device=cuda", "learner.costs=[1]", f"dissimilarity.pole={pole}")
        fold = protocol.folds(dataset, dataset)[0]
        list(system.fit(fold.train, fold.validation))
        waits = []
        for writers in (dataset.writers, fold.test[:2], dataset.writers):
            gpu.waits.clear()
            evaluate_fold(system, fold._replace(test=writers), protocol)
            waits.append(gpu.waits.total())
    assert waits[1] == waits[2] <= 5


@pytest.mark.parametrize("measure", ["airm", "stein", "jeffrey"])
@pytest.mark.parametrize("pole", ["common", "local"])
def test_vectors_follow_the_free_memory_and_use_no_eigensolver(measure, pole):
    x, y = torch.cat([random_spd(2, 400), random_spd(2, 2, condition=1e9)], 1)
    expected = rdv(x, y, measure, pole)
    with simulated_cuda(memory=2**25) as gpu:
        found = rdv(x.cuda(), y.cuda(), measure, pole).cpu()
        y[300] = 0
        with pytest.raises(NotPositiveDefiniteError, match=r"y\[300\]"):
            rdv(x.cuda(), y.cuda(), measure, pole)
    assert relative_error(found, expected) < 1e-10
    assert gpu.peak < 2**23
    assert not gpu.calls.keys() & {"linalg_eigh", "linalg_svd"}


def test_the_eigensolver_gets_batches_whose_workspace_fits():
    with simulated_cuda() as gpu:
        powm(torch.eye(2, device="cuda").expand(4000, 2, 2), 0.5)
    assert gpu.calls["linalg_eigh"] == 5


@pytest.mark.parametrize("capability", [(7, 5), (8, 9), (12, 0)])
def test_auto_takes_a_gpu_that_torch_can_run_on(capability):
    with simulated_cuda(capability=capability):
        assert resolve_device("auto").type == "cuda"
        with pytest.raises(InputError, match="the last is cuda:0"):
            resolve_device("cuda:1")


@pytest.mark.parametrize("capability", [(6, 1), (7, 0)])
def test_auto_takes_the_cpu_and_says_so_where_torch_has_no_kernels(capability):
    with simulated_cuda(capability=capability):
        with pytest.warns(
            UserWarning, match="no kernels for the Simulated GPU, so the CPU is used"
        ):
            assert resolve_device("auto").type == "cpu"
        with pytest.raises(InputError, match="no kernels"):
            resolve_device("cuda")
