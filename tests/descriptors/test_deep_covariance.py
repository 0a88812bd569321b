"""A small network with random weights stands in for a pretrained one, so nothing is downloaded."""

from dataclasses import fields
from random import Random

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from rdv_torch.data import Writer
from rdv_torch.descriptors import DeepCovariances
from rdv_torch.errors import ImageError, InputError
from rdv_torch.experiment.config import compose_config
from rdv_torch.imaging import Sample
from rdv_torch.synthesis.alterations import ALTERATIONS
from tests.simulated_cuda import simulated_cuda
from tests.support import signed, system_of

NETWORK = "test_resnet"
CPU = torch.device("cpu")


def weights(seed=0, network=NETWORK):
    torch.manual_seed(seed)
    return timm.create_model(network, num_classes=7).state_dict()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("backbone") / f"{NETWORK}-mine.safetensors"
    save_file(weights(), path)
    return str(path)


@pytest.fixture(scope="module")
def descriptor(file):
    return DeepCovariances(file, layer=1, planes=6, size=96)


def described(descriptor, *images, device=CPU, backend="auto"):
    samples = [Sample.from_pixels(image, "image") for image in images]
    return descriptor.describe(samples, device, backend)


def test_the_segments_share_out_the_ink(descriptor):
    whole, *segments = described(descriptor, signed(1))[0]
    assert whole.shape == (6, 6)
    for parts in (torch.stack(segments[:4]), torch.stack(segments[4:])):
        # What the parts' covariances lack of the whole's is the spread of their means.
        between = torch.linalg.eigvalsh(whole - parts.mean(0))
        assert -0.01 * whole.trace() < between[0] < between[-1] < 0.5 * whole.trace()


def test_other_images_margins_paper_tone_and_polarity_do_not_count(descriptor, backend):
    even = signed(1) // 2 * 2
    wider = np.pad(even, 30, constant_values=np.median(even))
    alone = described(descriptor, even)[0]
    other, *same = described(
        descriptor, signed(2), even, even // 2, 255 - even, wider, backend=backend
    )
    assert (other - alone).norm() > 0.05 * alone.norm()
    for found in same:
        assert (found - alone).norm() < 0.01 * alone.norm()


def test_a_dot_and_a_line_are_definite_and_a_blank_is_refused(descriptor):
    dot, line, blank = np.full((3, 40, 90), 255, np.uint8)
    dot[10:20, 10:20] = line[0, :] = 0
    assert torch.linalg.eigvalsh(described(descriptor, dot, line)).min() > 0.99 * descriptor.ridge
    assert described(descriptor).shape == (0, 14, 6, 6)
    with pytest.raises(ImageError, match="blank"):
        described(descriptor, blank)


def test_a_name_is_fetched_from_the_hub(descriptor, file, monkeypatch):
    asked = []

    def download(repo_id, *arguments, **options):
        asked.append(repo_id)
        return file

    monkeypatch.setattr("timm.models._hub.hf_hub_download", download)
    fetched = DeepCovariances(NETWORK, layer=1, planes=6, size=96)
    assert asked[0].startswith(f"timm/{NETWORK}")
    assert torch.equal(described(fetched, signed(1)), described(descriptor, signed(1)))


def test_other_weights_in_the_same_file_have_another_cache_key(tmp_path):
    path, keys = tmp_path / f"{NETWORK}.pth", []
    for seed in (0, 0, 1):
        torch.save(weights(seed), path)
        keys.append(repr(DeepCovariances(str(path), layer=0, planes=4)))
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"backbone": "no_such_network"}, "Unknown model"),
        ({"backbone": "absent.safetensors"}, "descriptor.backbone: absent.safetensors cannot be"),
        ({"layer": 9}, "descriptor.layer must be below 5"),
        ({"planes": 500}, r"has only \d+ independent planes"),
        ({"planes": 0}, "descriptor.planes must be"),
        ({"ridge": 0}, "descriptor.ridge must be"),
    ],
    ids=str,
)
def test_bad_settings_name_their_cause(file, change, message):
    with pytest.raises(InputError, match=message):
        DeepCovariances(**{"backbone": file, **change})


@pytest.mark.parametrize(
    ("name", "network", "message"),
    [
        (NETWORK, "test_efficientnet", "cannot be loaded"),
        ("test_efficientnet", NETWORK, "cannot be loaded"),
        ("weights", NETWORK, "named after its network"),
        ("test_vit", "test_vit", "images of any size"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(name, network, message, tmp_path):
    path = tmp_path / f"{name}.safetensors"
    save_file(weights(network=network), path)
    with pytest.raises(InputError, match=message):
        DeepCovariances(str(path))


def test_both_devices_give_the_same_matrices(file):
    descriptor = DeepCovariances(file, layer=1, planes=6, size=96)
    expected = described(descriptor, signed(1))
    with simulated_cuda():
        found = described(descriptor, signed(1), device=torch.device("cuda")).cpu()
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_dichotomizer_learns_from_it(dataset, file):
    settings = f"descriptor.backbone='{file}'", "descriptor.size=128", "descriptor.planes=8"
    system = system_of("descriptor=deep_covariance", "learner=logistic", "device=cpu", *settings)
    learning, tested = dataset.writers[:5], dataset.writers[5:]
    train = [Writer(name, genuine[:6], forged[:4]) for name, genuine, forged in learning]
    validation = [Writer(name, genuine[6:], forged[4:]) for name, genuine, forged in learning]
    list(system.fit(train, validation))
    enrolled = [system.enroll(writer.genuine[:4]) for writer in tested]
    scores = system.score(enrolled, [sample for writer in tested for sample in writer.genuine[4:]])
    assert scores.view(3, 3, 4).mean(-1).argmax(0).tolist() == [0, 1, 2]


def test_the_config_and_the_class_have_the_same_defaults():
    node = compose_config("descriptor=deep_covariance")["descriptor"]
    del node["_target_"]
    assert node == {field.name: field.default for field in fields(DeepCovariances) if field.init}


def test_it_can_read_the_clean_ink_as_shape_ink_asks(file, descriptor):
    system = system_of(
        "system=shape_ink", "descriptor=deep_covariance", f"descriptor.backbone='{file}'"
    )
    assert system.members["ink"].cleans
    cleaning = DeepCovariances(file, layer=1, planes=6, size=96, cleans=True)
    ruled = ALTERATIONS["caption"](signed(1), Random(0))
    alone, lifted = described(cleaning, signed(1), ruled)
    assert (alone - lifted).norm() < described(descriptor, signed(1), ruled).diff(dim=0).norm()
