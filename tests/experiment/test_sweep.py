import json
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from itertools import product

import pytest
from omegaconf import OmegaConf
from PIL import Image

from rdv_torch.experiment.config import CONF, compose_config, labels
from rdv_torch.experiment.published import Cell, published
from rdv_torch.experiment.run import Experiment
from tests.support import on_folder, run_module

SMALL = ["-m", "learner.costs=[1]", "learner.gamma_factors=[1]", "hydra.sweep.dir=out"]


def sweep(data, *settings, cwd):
    return run_module("rdv_torch.train", *SMALL, *on_folder(data), *settings, cwd=cwd)


def outcomes(folder):
    stored = (json.loads(path.read_text()) for path in folder.glob("out/*/results.json"))
    return {results["name"]: results["by_fold"] for results in stored}


def test_the_named_sweeps_cover_every_published_cell():
    default = labels(compose_config())
    for table in range(4, 9):
        axes = OmegaConf.load(CONF / f"sweep/table{table}.yaml").hydra.sweeper.params
        cells = set()
        for values in product(*(str(axis).split(",") for axis in axes.values())):
            job = dict(zip(axes, values, strict=True))
            job = default | {"test_data": job["data"]} | job
            cells.add(Cell(*(job[key] for key in Cell._fields)))
        assert {cell for cell, figure in published().items() if figure.table == table} <= cells


@pytest.fixture(scope="module")
def serial(collection, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    return sweep(collection, "pole=north,common,local", cwd=folder), outcomes(folder)


def test_a_failed_run_stops_no_other_and_is_listed(serial):
    process, finished = serial
    assert (process.returncode, len(finished)) == (1, 2)
    summary = process.stdout[process.stdout.index("Failed: pole must be one of") :]
    assert "pole=north" in summary
    assert "Runs: 1 failed, 2 finished" in summary


@pytest.mark.parametrize(
    ("plugin", "launcher"),
    [
        ("joblib", ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]),
        ("submitit", ["hydra/launcher=submitit_local"]),
        ("ray", ["hydra/launcher=ray", "+hydra.launcher.ray.init.include_dashboard=false"]),
    ],
)
def test_launchers_give_the_serial_results(collection, serial, tmp_path, plugin, launcher):
    if not find_spec(f"hydra_plugins.hydra_{plugin}_launcher"):
        pytest.skip(f"the {plugin} launcher is not installed")
    process = sweep(collection, "pole=common,local", *launcher, cwd=tmp_path)
    assert "Runs: 2 finished" in process.stdout, process.stderr
    assert outcomes(tmp_path) == serial[1]


def test_a_killed_sweep_resumes_and_changed_data_is_run_again(collection, serial, tmp_path):
    data = shutil.copytree(collection, tmp_path / "data")
    command = [
        sys.executable,
        "-m",
        "rdv_torch.train",
        *SMALL,
        *on_folder(data),
        "pole=common,local",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("out/*local*/tensorboard")):
            time.sleep(0.01)
        process.kill()
    assert len(outcomes(tmp_path)) == 1
    assert "1 finished, 1 reused" in sweep(data, "pole=common,local", cwd=tmp_path).stdout
    assert outcomes(tmp_path) == serial[1]

    (file,) = tmp_path.glob("out/*common*/results.json")
    config = json.loads(file.read_text())["config"]
    assert Experiment(config).is_finished(file.parent)
    changed = data / "writer_003/genuine/01.png"
    Image.open(changed).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(changed)
    again = Experiment(config)
    assert not again.is_finished(file.parent)
    again.run(file.parent)
    assert outcomes(tmp_path) != serial[1]
    assert len(list(tmp_path.glob("out/*common*/outdated/1/results.json"))) == 1


TERMINATING_LEARNER = """
import signal

from rdv_torch.learners import Gaussian


class Terminating(Gaussian):
    def learn(self, train, validation):
        signal.raise_signal(signal.SIGTERM)
        yield from super().learn(train, validation)
"""


@pytest.mark.parametrize("mode", [[], ["-m", "pole=common,local"]], ids=["run", "sweep"])
def test_sigterm_while_learning_is_no_success(collection, tmp_path, mode):
    (tmp_path / "mine.py").write_text(TERMINATING_LEARNER)
    settings = ["learner=gaussian", "learner._target_=mine.Terminating", *on_folder(collection)]
    process = run_module("rdv_torch.train", *mode, *settings, cwd=tmp_path)
    assert process.returncode == 143, process.stderr
    assert not list(tmp_path.rglob("results.json"))
