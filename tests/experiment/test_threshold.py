"""Every run has a threshold, and no test writer chooses it."""

import shutil

import pytest

from rdv_torch.errors import DatasetError
from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.run import Experiment
from rdv_torch.verification import Model
from tests.support import on_folder


def fixed(folder, *settings):
    return Experiment(compose_config(*on_folder(folder), "protocol=fixed", "device=cpu", *settings))


def test_the_built_in_system_has_its_calibration_only_as_it_ships(collection):
    shipped = fixed(collection, "system=shape_pressure")
    assert shipped.protocol.threshold == Model.built_in().calibration.scale(4).centre
    assert [len(fold.test) for fold in shipped.folds] == [8]
    assert (
        fixed(collection, "system=shape_pressure", "dissimilarity.power=1").protocol.threshold
        is None
    )


def test_each_half_is_tested_at_the_threshold_of_the_other(collection, tmp_path):
    experiment = fixed(collection, "learner=none")
    first, second = experiment.folds
    for fixing, tested in ((first, second), (second, first)):
        assert [each.name for each in fixing.validation] == [each.name for each in tested.test]
    assert len({writer.name for writer in [*first.test, *second.test]}) == 8
    assert len({fold["threshold"] for fold in experiment.run(tmp_path)["by_fold"]}) == 2


def test_halving_needs_no_forgeries_but_four_writers(collection, tmp_path):
    for writer in sorted(collection.glob("writer_*"))[:4]:
        shutil.copytree(writer / "genuine", tmp_path / "data" / writer.name / "genuine")
    metrics = fixed(tmp_path / "data", "learner=none").run(tmp_path / "run")["metrics"]
    assert {*metrics} == {"frr", "far_random", "eer_random"}

    shutil.rmtree(tmp_path / "data" / writer.name)
    with pytest.raises(DatasetError, match=r"needs 4.*give protocol\.threshold"):
        fixed(tmp_path / "data", "learner=none")
    assert len(fixed(tmp_path / "data", "learner=none", "protocol.threshold=0").folds) == 1
