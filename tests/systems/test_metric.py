import numpy as np
import pytest
import torch
from pyriemann.geometry.base import logm

from rdv_torch.data import Writer
from rdv_torch.descriptors import Regions
from rdv_torch.errors import DatasetError, InputError
from rdv_torch.experiment import terminal
from rdv_torch.experiment.trainer import LightningTrainer
from rdv_torch.geometry import vec
from rdv_torch.imaging import Sample
from rdv_torch.protocol import Fixed, TwoFold
from rdv_torch.spaces.learned import LearnedDistance
from rdv_torch.systems import Metric
from rdv_torch.systems.episodes import Episodes
from rdv_torch.systems.metric_learning import MetricLearning
from rdv_torch.verification import Model
from rdv_torch.verification.fitting import fit_model
from tests.support import random_spd, signed

CPU = torch.device("cpu")


def distance(segments=2, size=3, directions=4):
    generator = torch.Generator().manual_seed(0)
    projection = torch.randn(segments, size * (size + 1) // 2, directions, generator=generator)
    shares = torch.full((segments,), 1 / segments)
    ones = torch.ones(segments, directions)
    return LearnedDistance(random_spd(segments, size=size), projection, ones, shares, ones[:, :1])


def test_a_point_is_the_projected_logarithm_of_the_congruence():
    learned, matrices = distance(), random_spd(5, 2, size=3, seed=1)
    moved = learned.congruence @ matrices @ learned.congruence
    tangents = vec(torch.tensor(logm(moved.numpy()))).float()
    expected = torch.einsum("nsf,sfk->nsk", tangents, learned.projection)
    torch.testing.assert_close(learned.points(matrices, "torch"), expected, atol=2e-3, rtol=1e-4)


def test_what_the_references_vary_in_is_forgiven_in_any_order():
    step = torch.tensor([[3.0, 3, 3, 3], [3, 3, 3, 3]])
    references = torch.stack([-step, 0 * step, step])[None]
    crosswise = step * torch.tensor([1, -1, 1, -1])
    questions = torch.stack([2 * step, 2 * crosswise])[None]
    along, across = scores = distance().scores(references, questions)[0]
    assert along > across + 2
    torch.testing.assert_close(distance().scores(references.flip(1), questions)[0], scores)
    assert distance().scores(references[:, :1], references).isfinite().all()


def test_regions_see_neither_the_papers_tone_nor_its_margins(device):
    grey = signed(1)
    paper = int(np.median(grey))
    images = [grey, np.pad(grey, ((40, 0), (0, 90)), constant_values=paper), signed(2)]
    images.append((grey * 0.8).round().astype(np.uint8))
    samples = [Sample.from_pixels(image, "drawn") for image in images]
    plain, wide, other, darker = Regions().describe(samples, device, "auto")
    assert (torch.linalg.eigvalsh(plain) > 0).all()
    for variant in (wide, darker):
        assert (variant - plain).norm() < 0.2 * (other - plain).norm()
    torch.testing.assert_close(Regions().describe(samples[:1], device, "torch")[0], plain)


@pytest.fixture
def fold(dataset):
    return TwoFold(references=4).folds(dataset, dataset)[0]


@pytest.mark.parametrize("random_forgeries", [0, 100])
def test_episodes_keep_references_questions_and_validation_apart(fold, random_forgeries):
    episodes = Episodes(fold.train, fold.validation, random_forgeries, seed=0)

    def folders(places):
        return {episodes.samples[k].name.rpartition("/")[0] for k in places}

    for references, genuine, negatives in zip(
        *map(torch.Tensor.tolist, episodes.draw(4)), strict=True
    ):
        assert max(references + genuine + negatives) < episodes.training
        assert not set(references) & set(genuine)
        (own,) = folders(references + genuine)
        if random_forgeries:
            assert all(name.endswith("genuine") and name != own for name in folders(negatives))
        else:
            assert folders(negatives) == {own.replace("genuine", "forged")}
    for episode in episodes.held_out():
        assert episode.references.max() < episodes.training
        assert min(episode.genuine.min(), episode.negatives.min()) >= episodes.training


def test_descent_lowers_the_loss_and_keeps_its_parameters_on_their_manifolds(fold):
    episodes = Episodes(fold.train, fold.validation, 0, seed=0)
    task = MetricLearning(random_spd(len(episodes.samples), 3, size=3), episodes, 2, "torch")
    task.validates = False  # in noise there is nothing to find but the training samples
    batch = episodes.draw(4)
    before = task.loss(batch).item()
    LightningTrainer(epochs=2, learning_rate=0.02).train(task)
    assert task.loss(batch).item() < 0.9 * before
    assert (task.congruence - torch.eye(3)).norm() > 0.05
    assert (torch.linalg.eigvalsh(task.congruence) > 0).all()
    torch.testing.assert_close(task.frame.mT @ task.frame, torch.eye(2).expand(3, 2, 2))


def test_a_saved_metric_scores_as_the_one_that_learned(dataset, tmp_path):
    system = Metric(Regions([2.0], directions=False), LightningTrainer(epochs=1), device="cpu")
    fit_model("metric", system, [dataset], Fixed(draws=1)).save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model").system
    writer = dataset.writers[0]
    references, questions = writer.genuine[:4], writer.genuine[4:] + writer.forged
    expected = system.score([system.enroll(references), system.enroll(references[:1])], questions)
    found = loaded.score([loaded.enroll(references), loaded.enroll(references[:1])], questions)
    assert torch.equal(found, expected)
    assert found[0, :4].mean() > found[0, 4:].mean()
    table = loaded.compare(writer.genuine)
    torch.testing.assert_close(table.score(range(4))[4:], expected[0, :4], atol=2e-3, rtol=1e-4)
    with pytest.raises(InputError, match="needs a trainer"):
        list(loaded.fit(dataset.writers[:2], dataset.writers[:2]))


def test_one_learning_writer_is_too_few(fold):
    short = [fold.train[0], Writer("short", fold.train[1].genuine[:1])]
    with pytest.raises(DatasetError, match="two learning writers"):
        Episodes(short, fold.validation[:2], 0, seed=0)


def test_large_matrices_are_refused_before_the_other_images_are_described(fold):
    class Large:
        form = "matrices"
        described = 0

        def describe(self, samples, device, backend):
            self.described += len(samples)
            return random_spd(len(samples), 14, size=64)

    descriptor = Large()
    with pytest.raises(InputError, match=r"64 × 64.*2,080 coordinates.*system\.max_size=64"):
        list(Metric(descriptor, LightningTrainer()).fit(fold.train, fold.validation))
    assert descriptor.described == 1


def test_a_log_shows_how_far_learning_has_come(fold, capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_LONGEST_SILENCE", 0)
    system = Metric(Regions([2.0], directions=False), LightningTrainer(epochs=1), device="cpu")
    with terminal.activity("fold 1a"):
        list(system.fit(fold.train, fold.validation))
    log = capsys.readouterr().err
    assert "fold 1a: Fisher's discriminant, segment 14 of 14" in log
    assert "fold 1a: epoch 1, batch 20 of 20" in log
