"""Teaching the finder: its examples, its losses and one short training."""

import json
import pickle
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf
from PIL import ImageFont
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rdv_torch import InputError, Scan
from rdv_torch.experiment.config import CONF
from rdv_torch.finder.detector import CELL, Detections
from rdv_torch.finder.network import WEIGHTS, load_finder, read_finder
from rdv_torch.finder.training import lettering, losses, variation
from rdv_torch.finder.training.examples import DetectorBatch, DetectorExamples, LifterExamples
from rdv_torch.finder.training.module import Learning
from rdv_torch.finder.training.pages import load, read_labels
from rdv_torch.finder.training.run import Training
from rdv_torch.finder.training.scenes import Scene
from rdv_torch.finder.training.supplies import Supplies
from rdv_torch.ink import boxes
from rdv_torch.synthesis.documents import card, form
from tests.support import signed


@pytest.fixture(autouse=True)
def one_font(monkeypatch):
    """Pillow's own, so that the tests need no font to be installed."""
    monkeypatch.setattr(lettering, "typeface", lambda *_: ImageFont.load_default)


@pytest.fixture
def labelled(tmp_path):
    pages = []
    for writer in range(1, 5):
        card([signed(1, writer)]).convert("L").save(tmp_path / f"{writer}.png")
        rows, columns = np.nonzero(signed(1, writer) < 170)
        box = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) + np.tile(
            (330, 150), 2
        )
        pages.append({"file": f"{writer}.png", "signatures": [{"box": box.tolist()}]})
    (tmp_path / "pages.json").write_text(json.dumps(pages))
    return tmp_path


def test_the_weights_are_small_and_the_fast_networks_are_the_same():
    assert WEIGHTS.stat().st_size < 15_000_000
    image = torch.from_numpy(signed(1)[:192, :416] / np.float32(255)).expand(1, 3, -1, -1)
    with torch.no_grad():
        fast, plain = (
            (*finder.detector(image), finder.lifter(image, torch.ones(1, 192, 416)))
            for finder in (load_finder(WEIGHTS), read_finder(WEIGHTS).eval())
        )
    torch.testing.assert_close(fast, plain, atol=0.02, rtol=1e-3)


def test_examples_repeat_with_their_seed_in_a_spawned_process_too(labelled):
    pages = [load(page) for page in read_labels(labelled)]
    assert [len(page.inks) for page in pages] == [1] * 4
    examples = DetectorExamples([pages], Supplies(), 12, 2, [3])
    sent = pickle.loads(pickle.dumps(examples))  # as it reaches a spawned worker
    torch.testing.assert_close(examples.batch(), sent.batch())


def test_a_real_page_is_signed_anew_in_the_place_of_its_signature(labelled):
    page = load(read_labels(labelled)[0])
    place = page.boxes[0].astype(int).tolist()
    before, after = (np.asarray(each.crop(place)) < 170 for each in (page.image, page.unsigned))
    assert after.sum() < before.sum() / 20

    scene = Scene(page.image.size, (100, 200), Supplies(), np.random.default_rng(0))
    scene._lay_page(page, np.divide(page.image.size, 2), np.ones(2), signed_anew=True)
    (mark,) = scene.sheet.marks
    assert boxes.overlap(mark.box, page.boxes[0]) > 0.3
    assert scene.sheet.is_written_on


def test_a_box_stays_on_its_ink_however_the_batch_is_varied():
    images = torch.full((2, 3, 64, 96), 255, dtype=torch.uint8)
    images[:, :, 8:24, 16:56] = 0
    batch = DetectorBatch(images, torch.tensor([16.0, 8, 56, 24, 1, 0]).expand(2, 1, 6))
    torch.manual_seed(0)
    seen = set()
    for _ in range(60):
        images, labels = variation.for_detector(batch)
        inked = boxes.extent((images[0, 0] < 0.5).numpy())
        np.testing.assert_allclose(inked, labels[0, 0, :4], atol=5)
        seen.add(tuple(labels[0, 0].tolist()))
    assert len(seen) >= 4


def test_the_ink_that_the_lifter_is_to_keep_lies_in_its_box():
    batch = variation.for_lifter(LifterExamples([], Supplies(), 16, 1, [3]).batch())
    share, weight = losses.ink_targets(batch)
    own, other = weight * (share > 0.5), weight * (share < 0.5)
    assert (own * batch.inside[:, 0]).sum() > 0.85 * own.sum()
    assert (other * batch.inside[:, 0]).sum() < 0.7 * other.sum()
    right, wrong = (
        losses.of_lifter(lambda *_, sign=sign: sign * share.logit(1e-3), batch)["ink"]
        for sign in (1, -1)
    )
    assert right < wrong / 10


def detector_losses(labels, box, column, initials):
    """For a detector that is sure of ``box`` in a few cells around one column."""
    centres = torch.full((1, 128 // CELL, 256 // CELL), -9.0)
    centres[0, 7:9, column - 2 : column + 2] = 2
    proposed = torch.tensor(box).float().expand(*centres.shape, 4)
    seen = Detections(centres, proposed, torch.full_like(centres, initials))
    return losses.of_detector(lambda _: seen, DetectorBatch(None, torch.tensor([labels]).float()))


def test_the_right_box_has_the_least_loss():
    box, padding = [40, 24, 200, 104], [0] * 6
    right = detector_losses([[*box, 1, 1], padding], box, 15, 9.0)
    elsewhere = detector_losses([[*box, 1, 1], padding], box, 23, -9.0)
    shifted = detector_losses([[*box, 1, 1], padding], [104, 24, 264, 104], 15, 9.0)
    assert [right["boxes"], right["initials"]] == pytest.approx([0, 0], abs=1e-3)
    assert right["centres"] < elsewhere["centres"]
    assert right["initials"] < elsewhere["initials"]
    assert right["boxes"] < shifted["boxes"]


def test_a_find_on_a_mark_that_is_partly_cut_off_costs_nothing():
    box = [40, 24, 200, 104]
    assert sum(detector_losses([[*box, 0, 0]], box, 15, 0.0).values()) < 1e-3
    assert sum(detector_losses([[0] * 6], box, 15, 0.0).values()) > 1


def training(folder, **settings):
    defaults = {
        k: v
        for k, v in OmegaConf.load(CONF / "finder.yaml").items()
        if k not in ("hydra", "folder")
    }
    own = {
        "pages": [str(folder)],
        "signatures": [],
        "start": "shipped",
        "steps": 4,
        "batch_size": 2,
    }
    return Training(**defaults | own | {"hold_out": 2, "workers": 0, "device": "cpu"} | settings)


def test_a_user_goes_on_from_the_shipped_weights(labelled, monkeypatch):
    weights = training(labelled).run(labelled / "run")
    for name in ("detector.head.weight", "lifter.ink.weight"):
        before, after = (read_finder(path).state_dict()[name] for path in (WEIGHTS, weights))
        assert 0 < (after - before).norm() < before.norm() / 10
    curves = EventAccumulator(str(labelled / "run/detector/tensorboard")).Reload()
    assert {"loss/initials", "loss/boxes", "loss/centres"} < set(curves.Tags()["scalars"])
    assert curves.Scalars("validation/ap50")[-1].value == 1
    monkeypatch.setenv("RDV_FINDER", str(weights))
    assert len(Scan.open(labelled / "1.png").signatures) == 1


def test_a_training_that_was_killed_goes_on_from_its_checkpoint(labelled, monkeypatch):
    steps, step = [], Learning.training_step

    def failing(module, batch):
        steps.append(module.global_step)
        if steps == [0, 1, 2, 3]:
            raise OSError("power cut")
        return step(module, batch)

    monkeypatch.setattr("rdv_torch.finder.training.run._SAVE_EVERY", timedelta(0))
    monkeypatch.setattr(Learning, "training_step", failing)
    with pytest.raises(OSError, match="power cut"):
        training(labelled).run(labelled / "run")
    with pytest.raises(InputError, match="other settings"):
        training(labelled, seed=1).run(labelled / "run")
    assert training(labelled).run(labelled / "run").exists()
    assert steps == [0, 1, 2, 3, 3, 0, 1]  # the detector, and then the lifter
    (labelled / "pages.json").write_text('[{"file": "1.png", "signatures": []}]')
    with pytest.raises(InputError, match="or pages"):
        training(labelled).run(labelled / "run")


@pytest.mark.parametrize(
    "labels", ["{", "[{}]", '[{"file": "a", "signatures": [{"box": [9, 9, 1, 1]}]}]']
)
def test_bad_labels_are_named(tmp_path, labels):
    (tmp_path / "pages.json").write_text(labels)
    with pytest.raises(InputError, match=r"pages\.json is no list of labelled pages"):
        read_labels(tmp_path)


def test_a_finder_of_format_1_still_finds_and_lifts(monkeypatch, verifier):
    monkeypatch.setenv("RDV_FINDER", str(Path(__file__).parents[1] / "stored/finder_1.safetensors"))
    references = [signed(index) for index in range(1, 6)]
    verdict = verifier.verify(form(signed(7), witness=signed(6, writer=2)), references)
    assert [each.decision for each in sorted(verdict.signatures, key=lambda s: s.box)] == [
        "accept",
        "reject",
    ]
