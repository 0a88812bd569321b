import csv
import gzip
import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_curve
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rdv_torch.data import write_collection
from rdv_torch.errors import InputError
from rdv_torch.experiment.config import CONF, build, compose_config, source_of
from rdv_torch.experiment.published import published_error
from rdv_torch.experiment.run import Experiment
from tests.support import on_folder, run_module

OVERLAYS = ("experiment", "preset", "sweep")
CHOICES = [
    f"{'+' * (path.parent.name in OVERLAYS)}{path.parent.name}={path.stem}"
    for path in sorted(CONF.glob("*/*.yaml"))
]


def run(folder, *overrides):
    return Experiment(compose_config(*overrides)).run(folder)


@pytest.mark.parametrize("choice", CHOICES)
def test_every_config_composes_and_builds(choice, tmp_path):
    np.savez(tmp_path / "features.npz", files=["a.png"], features=[[0.0]])
    needed = [f"descriptor.file={tmp_path / 'features.npz'}"] if "embedding" in choice else []
    config = compose_config(choice, *needed)
    if (group := choice.partition("=")[0]) in ("descriptor", "dissimilarity", "learner"):
        assert type(build(config[group])).__module__.startswith("rdv_torch.")
    else:
        assert callable(build(config["system"], without="name").score)
    assert callable(build(config["protocol"]).folds)
    data = config.get("test_data", config["data"])
    assert "of" in data or callable(source_of(data).find)


@pytest.fixture(scope="module")
def finished(collection, tmp_path_factory):
    """The command line run on a collection with a broken file and a writer who is too short."""
    folder = tmp_path_factory.mktemp("finished")
    data = shutil.copytree(collection, folder / "data")
    (data / "writer_002/forged/01.png").write_bytes(b"")
    write_collection(folder / "other", 1, 2, 0, seed=5)
    shutil.move(folder / "other/writer_001", data / "short")
    process = run_module("rdv_torch.train", *on_folder(data), cwd=folder)
    assert process.returncode == 0, process.stderr
    (path,) = folder.glob("runs/*/*/results.json")
    return process, path.parent, json.loads(path.read_text())


def test_a_run_reports_its_rates_and_what_it_left_out(finished):
    process, _, results = finished
    assert results["metrics"] == results["by_a"]["8"]
    assert 0 < results["metrics"]["eer_global"] < 40
    assert results["metrics"]["eer_random"] < 10
    assert list(results["data"]["unusable_images"]) == ["writer_002/forged/01.png"]
    assert list(results["data"]["skipped_writers"]) == ["short"]
    assert f"{results['metrics']['eer_global']:.2f}" in process.stdout
    assert "paper" not in process.stdout
    assert "Warning" not in process.stderr


def test_the_scores_file_reproduces_the_rates(finished):
    _, folder, results = finished
    with gzip.open(folder / "scores.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["fold"] == "1b"]
    forged = [float(row["score"]) for row in rows if row["kind"] == "skilled"]
    fold = results["by_fold"][1]
    assert 100 * sum(s >= fold["threshold"] for s in forged) / len(forged) == pytest.approx(
        fold["far"]
    )
    errors = []
    for key in {(row["writer"], row["draw"]) for row in rows}:
        own = [
            r
            for r in rows
            if (r["writer"], r["draw"]) == key and r["kind"] in ("genuine", "skilled")
        ]
        far, hits, _ = roc_curve(
            [r["kind"] == "genuine" for r in own], [float(r["score"]) for r in own]
        )
        errors.append(50 * (far + 1 - hits).min())
    assert sum(errors) / len(errors) == pytest.approx(fold["min_hter_user"])
    splits = json.loads((folder / "splits.json").read_text())
    assert set(splits["1b"]["test"]) == {row["writer"] for row in rows}


def events(folder):
    (log,) = folder.glob("tensorboard/**/fold_1a")
    assert "folder_0rf_" in str(log)
    return EventAccumulator(str(log)).Reload()


def test_tensorboard_holds_the_curves(finished):
    _, folder, results = finished
    log = events(folder)
    assert {"test/roc", "test/det", "validation_auc/grid"} <= set(log.Tags()["images"])
    by_cost = log.Scalars("validation_auc/by_log2_C_at_gamma_0.0182")
    assert [event.step for event in by_cost] == list(range(13))
    best = max(event.value for event in log.Scalars("validation_auc/by_gamma_x10000"))
    assert best == pytest.approx(results["by_fold"][0]["validation_auc"])
    assert len(log.Scalars("error_by_a/eer_global")) == 14
    assert log.Scalars("final/far")[0].value == pytest.approx(results["by_fold"][0]["far"])
    assert log.PluginTagToContent("hparams")


def test_one_seed_gives_one_result(collection, tmp_path, device, monkeypatch):
    settings = [
        *on_folder(collection),
        f"device={device.type}",
        "learner=stumps",
        "fusion=parallel",
    ]
    first = run(tmp_path / "first", *settings)
    monkeypatch.setenv("RDV_CACHE", str(tmp_path / "empty"))
    assert run(tmp_path / "again", *settings)["by_fold"] == first["by_fold"]
    assert run(tmp_path / "other", *settings, "seed=1")["by_fold"] != first["by_fold"]
    assert len(events(tmp_path / "first").Scalars("validation_auc/by_round")) > 100


@pytest.mark.parametrize("learner", ["learner.costs=[1,4]", "learner=stumps"])
def test_the_plain_form_gives_the_kernels_rates(collection, tmp_path, device, learner):
    kernels = run(tmp_path / "a", *on_folder(collection), learner, "device=cpu")
    plain = run(
        tmp_path / "b", *on_folder(collection), learner, "backend=torch", f"device={device.type}"
    )
    assert plain["metrics"] == pytest.approx(kernels["metrics"], abs=0.01)


def test_normalising_changes_no_writers_own_rate(collection, tmp_path):
    settings = [*on_folder(collection), "learner=logistic"]
    default, plain = run(tmp_path, *settings), run(tmp_path, *settings, "normalise=0")
    for rate in ("min_hter_user", "eer_user"):
        assert default["metrics"][rate] == pytest.approx(plain["metrics"][rate])
    assert default["by_fold"][0]["threshold"] != plain["by_fold"][0]["threshold"]


def test_a_measure_from_outside_the_package_runs(collection, tmp_path, monkeypatch):
    (tmp_path / "own_measure.py").write_text(
        "from rdv_torch.geometry import Measure\n"
        "class Mine(Measure):\n"
        "    def squared(self, x, y):\n"
        "        return ((x + y) / 2).logdet() - (x.logdet() + y.logdet()) / 2\n"
    )
    settings = [*on_folder(collection), "learner.costs=[1]", "learner.gamma_factors=[1]"]
    monkeypatch.syspath_prepend(tmp_path)
    mine = run(tmp_path / "out", *settings, "measure._target_=own_measure.Mine")
    assert mine["labels"]["measure"] == "own_measure.Mine"
    assert mine["metrics"] == pytest.approx(run(tmp_path, *settings, "measure=stein")["metrics"])


def test_transfer_under_the_published_preset(collection, tmp_path):
    write_collection(tmp_path / "other", 3, 6, 3, "cedar", seed=1)
    transfer = ["protocol=cross", "test_data=cedar", f"test_data.root={tmp_path / 'other'}"]
    results = run(
        tmp_path, *on_folder(collection), *transfer, "+preset=published", "random_forgeries=100"
    )
    assert results["writers"] == ["1", "2", "3"]
    assert results["metrics"]["eer_random"] < 20
    assert published_error(results) is None


def test_the_papers_figure_stands_only_beside_its_own_experiment(finished):
    results = json.loads(json.dumps(finished[2]))
    results["labels"] |= {"data": "hindi", "test_data": "hindi"}
    results["config"]["protocol"]["references"] = 10
    assert published_error(results) is None
    results["data"]["published"] = "hindi"
    assert published_error(results) == 0.466
    results["config"]["system"]["a"] = 4
    assert published_error(results) is None


def test_a_missing_dataset_stops_the_run(tmp_path):
    process = run_module("rdv_torch.train", "+experiment=gpds_0rf", cwd=tmp_path)
    assert process.returncode == 1
    assert process.stderr.startswith("error: gpds was not found")
    assert str(tmp_path / "data" / "gpds") in process.stderr
    assert not list(tmp_path.rglob("results.json"))


@pytest.mark.parametrize(
    "setting",
    [
        "pole=north",
        "fusion=both",
        "a=15",
        "backend=fast",
        "device=tpu",
        "protocol.repeats=0",
        "descriptor.stencil=wide",
        "random_forgeries=101",
        "data.writers=some",
        "protocol.min_frr=101",
        "protocol.threshold_parts=0",
        "test_data=cedar",
        "learner.costs=4",
    ],
)
def test_a_bad_setting_is_named(collection, setting):
    with pytest.raises(InputError, match=setting.partition("=")[0]):
        Experiment(compose_config(*on_folder(collection), setting))
