"""A user's own features and learner, and the caches that must not outlive them."""

import json
import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rdv_torch.caching import Store
from rdv_torch.data import write_collection
from rdv_torch.descriptors import Backbone, FeatureFile
from rdv_torch.errors import InputError
from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.run import Experiment
from rdv_torch.experiment.trainer import LightningTrainer
from rdv_torch.learners import Labelled, Network
from tests.support import QUICK, on_folder, rdv

CPU = torch.device("cpu")
PAGE = (Path(__file__).parents[2] / "docs/guides/own.md").read_text(encoding="utf-8")


def write_features(file, root, noise=0.1, spell=str):
    """A writer's genuine vectors lie around one point, and its forgeries further from it."""
    random = np.random.default_rng(0)
    paths = sorted(path.relative_to(root) for path in root.rglob("*.png"))
    centres = {path.parts[-3]: random.normal(size=8) for path in paths}
    spreads = [noise + ("forged" in path.parts) for path in paths]
    features = [random.normal(centres[p.parts[-3]], s) for p, s in zip(paths, spreads, strict=True)]
    np.savez(file, files=[spell(path) for path in paths], features=features)
    return file


def experiment(collection, file, *settings):
    own = ["system=embedding", f"descriptor.file={file}", "learner=logistic"]
    return Experiment(compose_config(*on_folder(collection), *own, *settings))


@pytest.mark.parametrize(
    "settings",
    [
        "protocol=split protocol.learn=4",
        "protocol=identification",
        "protocol=fixed learner=none protocol.threshold=0.3",
        "protocol=fixed learner=none",
    ],
)
def test_a_file_of_features_runs_under_other_protocols(collection, tmp_path, settings):
    file = write_features(tmp_path / "f.npz", collection)
    metrics = experiment(collection, file, *settings.split()).run(tmp_path / "run")["metrics"]
    assert metrics["eer_global"] == metrics["far"] == 0


def test_overwritten_features_are_neither_cached_nor_resumed(collection, tmp_path):
    file, split = (
        write_features(tmp_path / "f.npz", collection),
        ["protocol=split", "protocol.learn=4"],
    )
    assert experiment(collection, file, *split).run(tmp_path)["metrics"]["eer_global"] == 0
    assert experiment(collection, file, *split).is_finished(tmp_path)
    write_features(file, collection, noise=30)
    assert not experiment(collection, file, *split).is_finished(tmp_path)
    assert experiment(collection, file, *split).run(tmp_path)["metrics"]["eer_global"] > 25


@dataclass(frozen=True)
class FromSomewhere:
    """No setting names the file that it reads."""

    form = "vectors"
    cleans = False

    def describe(self, samples, device, backend):
        return torch.full((len(samples), 1, 1), float(Path("hidden.txt").read_text()))


def test_a_users_own_descriptor_is_never_stale(dataset, collection, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for value in (1, 2):
        Path("hidden.txt").write_text(str(value))
        assert Store(FromSomewhere(), CPU, "auto").get(dataset.writers[0].genuine[:1]) == value
    own = ["descriptor=strokes", f"descriptor._target_={__name__}.FromSomewhere"]
    config = compose_config(*on_folder(collection), *own, "dissimilarity=absolute")
    again = Experiment(config)
    Path("results.json").write_text(json.dumps({"format_version": 1, **again._provenance()}))
    assert not again.is_finished(tmp_path)


@pytest.mark.parametrize(
    "spell",
    [lambda path: f"./{path}", lambda path: str(path).replace("/", "\\"), os.fsencode],
    ids=["dotted", "windows", "bytes"],
)
def test_names_may_be_spelled_as_people_save_them(collection, dataset, tmp_path, spell):
    files = [
        write_features(tmp_path / "plain.npz", collection),
        write_features(tmp_path / "other.npz", collection, spell=spell),
        write_features(tmp_path / "whole.npz", collection, spell=lambda p: str(collection / p)),
    ]
    samples = dataset.writers[1].forged
    plain, *others = (FeatureFile(str(file)).describe(samples, CPU, "auto") for file in files)
    assert all(torch.equal(plain, other) for other in others)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"names": ["a"], "features": [[1]]}, "cannot be read.*files"),
        ({"files": np.array(["a"], object), "features": [[1]]}, "a list of str"),
        ({"files": ["a", "b"], "features": [[1]]}, r"not \(2,\) and \(1, 1\)"),
        ({"files": ["a", "b"], "features": [[1], [np.nan]]}, "vector of b is not finite"),
        ({"files": ["a", "./a"], "features": [[1], [2]]}, "names a twice"),
        ({"files": ["a"], "features": [[1]]}, "no vector for writer_001/genuine/01.png"),
        ({"files": ["01.png"], "features": [[1]]}, "01.png in .* fits both"),
    ],
)
def test_a_faulty_file_of_features_is_explained(dataset, tmp_path, arrays, message):
    np.savez(tmp_path / "f.npz", **arrays)
    samples = [writer.genuine[0] for writer in dataset.writers]
    with pytest.raises(InputError, match=message):
        FeatureFile(str(tmp_path / "f.npz")).describe(samples, CPU, "auto")


def test_two_collections_with_the_same_names_keep_their_own_vectors(tmp_path):
    for seed, name in enumerate("ab"):
        write_collection(tmp_path / "data" / name, 2, 5, 2, seed=seed)
    transfer = ["protocol=cross", "test_data=folder", f"test_data.root={tmp_path / 'data/b'}"]
    file = write_features(tmp_path / "f.npz", tmp_path / "data")
    assert experiment(tmp_path / "data/a", file, *transfer).run(tmp_path)["metrics"]["far"] == 0
    write_features(file, tmp_path / "data/a")
    with pytest.raises(InputError, match="fits both"):
        experiment(tmp_path / "data/a", file, *transfer).run(tmp_path)


def test_a_backbone_gives_its_last_features_and_follows_its_weights(dataset, tmp_path, device):
    name, file = "shufflenet_v2_x0_5", tmp_path / "weights.pth"
    samples = dataset.writers[0].genuine[:2]
    found = []
    for seed in (0, 1):
        torch.manual_seed(seed)
        state = torchvision.models.get_model(name, num_classes=3).state_dict()
        torch.save(state, file)
        found.append(Store(Backbone(name, str(file), 32), device, "auto").get(samples))
    assert found[0].shape == (2, 1, 1024)
    assert not torch.allclose(*found)

    headless = tmp_path / "weights.safetensors"
    save_file({key: value for key, value in state.items() if not key.startswith("fc.")}, headless)
    assert torch.equal(
        Backbone(name, str(headless), 32).describe(samples, device, "auto"), found[1]
    )
    with pytest.raises(InputError, match="holds no weights of shufflenet_v2_x1_0"):
        Backbone("shufflenet_v2_x1_0", str(file))
    file.write_text("not weights")
    with pytest.raises(InputError, match="no state_dict"):
        Backbone(name, str(file))


def test_a_network_repeats_itself_and_restores(device):
    x = torch.randn(65, 3, generator=torch.Generator().manual_seed(0)).to(device)
    data = Labelled(x, (x[:, 0] > 0) * 2 - 1)
    first, second = (Network(trainer=LightningTrainer(4, 1, 0.05), batch_size=16) for _ in "ab")
    for learner in (first, second):
        (step,) = learner.learn(data, data)
    assert step.auc > 0.95
    restored = Network()
    restored.restore(second.weights())
    assert torch.equal(first.decision_function(x[None])[0], restored.decision_function(x))
    assert list(first.learn(data, None)) == []
    with pytest.raises(InputError, match="one number for each row"):
        list(Network(lambda n: torch.nn.Linear(n, 2), LightningTrainer()).learn(data, data))


def test_the_newcomers_page_runs_as_it_stands(collection, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("signatures").symlink_to(collection)
    for name, text in re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(text, encoding="utf-8")
    __import__("extract")
    for line in re.findall(r"^(?:python -m|rdv) .*runs/.*", PAGE.replace("\\\n", ""), re.MULTILINE):
        words = shlex.split(line)
        if words[0] == "rdv":
            status, output = rdv(*words[1:])
            assert (status, output.count("eer_global")) == (0, 1)
        else:
            folder = Path(words.pop().removeprefix("hydra.run.dir="))
            brief = [] if "learner=network" in words else ["learner=one_svm"]
            Experiment(compose_config(*words[3:], *QUICK, *brief)).run(folder)
    del sys.modules["extract"], sys.modules["gated"]

    fold = json.loads(Path("runs/gated/results.json").read_text())["by_fold"][0]
    (folder,) = Path("runs/gated/tensorboard").glob("**/fold_1a")
    log = EventAccumulator(str(folder)).Reload()
    aucs = [event.value for event in log.Scalars("validation_auc/by_epoch")]
    assert max(aucs) == pytest.approx(fold["validation_auc"]) == aucs[fold["epoch"] - 1]
    assert len(aucs) == min(50, fold["epoch"] + 5)
    assert len(log.Scalars("learning/open_gates")) == len(log.Scalars("learning/loss")) == len(aucs)
    assert Path("runs/gated/checkpoints/fold_1a/best.ckpt").exists()
