"""Every run has a threshold, and says where it comes from."""

import pytest

from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.report.runs import load_runs
from rdv_torch.experiment.run import Experiment
from rdv_torch.experiment.threshold import with_threshold
from rdv_torch.verification import Model
from tests.support import on_folder

#: It learns nothing, and is poor enough to err on the invented writers.
UNCALIBRATED = ("protocol=fixed", "learner=none")


@pytest.fixture
def run(collection, tmp_path):
    def results_of(*settings):
        return Experiment(compose_config(*on_folder(collection), *settings)).run(tmp_path)

    return results_of


def test_the_built_in_system_has_its_calibration_only_as_it_ships(collection):
    def threshold(*settings):
        built_in = ("system=shape_pressure", "protocol=fixed", "device=cpu")
        own = Experiment(compose_config(*on_folder(collection), *built_in, *settings))
        protocol, origin = with_threshold(own.protocol, own.system, own.folds[0])
        return origin, protocol.threshold

    assert threshold() == ("calibration", Model.built_in().calibration.scale(4).centre)
    assert threshold("best=1", "data.writers=first_half")[0] == "test_scores"


def test_a_threshold_from_the_test_scores_gives_equal_errors_and_is_marked(run, tmp_path, capsys):
    metrics = run(*UNCALIBRATED)["metrics"]
    assert metrics["eer_global"] > 2
    assert [metrics["far"], metrics["frr"]] == pytest.approx([metrics["eer_global"]] * 2, abs=1)
    assert "not fixed before the test" in capsys.readouterr().err
    assert "protocol.threshold=chosen on the test scores" in load_runs([tmp_path])[0].details


def test_that_threshold_can_be_given_to_another_run(run):
    first = run(*UNCALIBRATED)
    second = run(*UNCALIBRATED, f"protocol.threshold={first['by_fold'][0]['threshold']}")
    assert (second["threshold_from"], second["metrics"]) == ("setting", first["metrics"])


def test_learning_writers_fix_the_threshold_even_if_the_system_learns_nothing(run):
    assert run("learner=none")["threshold_from"] == "learning_writers"
