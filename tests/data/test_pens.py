"""Each image is redrawn with a pen of its own, which says nothing of its label."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter

from rdv_torch.data import Folder, write_collection
from rdv_torch.data.pens import load_with_pens
from rdv_torch.data.redrawing import Capture, redraw, scan
from rdv_torch.errors import InputError
from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.idle import IdleSettingError
from rdv_torch.experiment.run import Experiment
from rdv_torch.ink.morphology import stroke_width
from rdv_torch.verification import Model
from tests.support import on_folder, rdv, signed

CAPTURE = Capture(width=5, tone=0.6, blur=0.4, paper=230, grain=2, seed=0)


def with_felt_tip(grey):
    """The same signature in a wide, black pen on grey paper."""
    wide = np.asarray(Image.fromarray(grey).filter(ImageFilter.MinFilter(3)))
    return (200 * (wide / np.median(wide)).clip(max=1) ** 2).astype(np.uint8)


@pytest.mark.parametrize("original", [signed(1), with_felt_tip(signed(1)), ~signed(1)])
def test_the_capture_sets_the_pen_and_the_paper_and_the_path_stays(original):
    grey = scan(redraw(original, CAPTURE), CAPTURE)
    is_ink = grey < 170
    assert float(stroke_width(torch.from_numpy(is_ink))) == pytest.approx(CAPTURE.width, rel=0.2)
    assert np.median(grey) == CAPTURE.paper
    assert grey[:10].std() == pytest.approx(CAPTURE.grain, rel=0.1)
    assert 1 - np.median(grey[is_ink]) / CAPTURE.paper == pytest.approx(CAPTURE.tone, abs=0.08)
    old_ink = signed(1) < np.median(signed(1)) - 40
    assert is_ink[old_ink].mean() > 0.8


def test_pressure_along_the_stroke_is_kept():
    grey = np.full((80, 400), 255, np.uint8)
    grey[38:43, 20:380] = np.linspace(130, 30, 360)
    ink = redraw(grey, CAPTURE)
    assert ink[40, 360] / ink[40, 40] == pytest.approx(219 / 131, rel=0.05)


def test_the_audit_finds_no_leak_in_the_capture_once_the_pens_vary(collection, tmp_path):
    data = shutil.copytree(collection, tmp_path / "data")
    for path in data.glob("*/forged/*.png"):
        Image.fromarray(with_felt_tip(np.array(Image.open(path)))).save(path)
    before = rdv("audit", data, "--json")[1]["leaks"]
    after = rdv("audit", data, "--pens", "varied", "--json")[1]["leaks"]
    assert min(before["paper_tone"], before["pen_width"]) > 0.85
    assert max(after.values()) < 0.65
    assert after.keys() >= {"paper_tone", "paper_noise", "ink_tone", "pen_width", "sharpness"}


def test_a_pen_follows_from_the_seed_and_the_content_alone(tmp_path, monkeypatch):
    write_collection(tmp_path / "data", writers=1, genuine=2, forged=1)
    folder = tmp_path / "data/writer_001"
    shutil.copy(folder / "genuine/01.png", folder / "genuine/copy.png")

    def writer(seed):
        data = load_with_pens(Folder(str(tmp_path / "data")), "varied", seed).tested
        assert len(data.duplicates) == 1
        return data.writers[0]

    first, other = writer(0).forged[0], writer(1).forged[0]
    assert first.digest != other.digest
    assert not np.array_equal(first.load(), other.load())

    monkeypatch.setenv("RDV_CACHE", str(tmp_path / "empty"))
    (folder / "forged/01.png").rename(folder / "genuine/03.png")
    relabelled = writer(0).genuine[2]
    assert np.array_equal(relabelled.load(), first.load())


@pytest.mark.parametrize(
    ("pens", "learning", "testing"),
    [("varied", True, True), ("varied_learning", True, False), ("varied_testing", False, True)],
)
def test_each_side_is_redrawn_as_asked_and_the_splits_stay(collection, pens, learning, testing):
    plain = Experiment(compose_config(*on_folder(collection))).folds[0]
    fold = Experiment(compose_config(*on_folder(collection), f"data.pens={pens}")).folds[0]
    assert fold.summary() == plain.summary()
    for side, is_redrawn in (("train", learning), ("validation", learning), ("test", testing)):
        for new, old in zip(getattr(fold, side), getattr(plain, side), strict=True):
            pairs = zip(new.genuine + new.forged, old.genuine + old.forged, strict=True)
            assert {first.digest != second.digest for first, second in pairs} == {is_redrawn}


def test_a_union_learns_with_varied_pens_and_another_collection_is_tested(collection, tmp_path):
    write_collection(tmp_path / "other", 2, 5, 2, seed=1)
    settings = [
        *("data=union", f"data.of=['{collection}']", "data.pens=varied", "learner=logistic"),
        *("protocol=cross", "protocol.references=4", "protocol.draws=1"),
        *("test_data=folder", f"test_data.root='{tmp_path / 'other'}'"),
    ]
    experiment = Experiment(compose_config(*settings))
    (fold,) = experiment.folds
    assert fold.train[0].genuine[0].path is None
    assert fold.test[0].genuine[0].path.is_file()
    assert experiment.run(tmp_path / "run")["metrics"]["eer_random"] < 30


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ("data.pens=many", InputError),
        ("protocol=cross test_data=cedar data.pens=varied_testing", IdleSettingError),
        ("protocol=cross test_data=cedar test_data.pens=varied_learning", IdleSettingError),
        ("system=shape_pressure protocol=fixed data.pens=varied_learning", IdleSettingError),
    ],
)
def test_pens_for_no_side_are_refused(collection, settings, error):
    with pytest.raises(error, match=r"data\.pens"):
        Experiment(compose_config(*on_folder(collection), *settings.split()))


def test_a_model_learns_from_redrawn_images_and_is_calibrated_on_the_scans(collection, tmp_path):
    def fitted(pens):
        path = tmp_path / f"{pens}.rdv"
        settings = ("--set", "learner=logistic", "--set", f"data.pens={pens}")
        assert rdv("fit", collection, "--system", "dichotomizer", "-o", path, *settings)[0] == 0
        return Model.load(path)

    plain, varied = fitted("original"), fitted("varied")
    assert varied.version != plain.version
    assert varied.calibration.collections == plain.calibration.collections
    assert varied.calibration.captures == plain.calibration.captures
