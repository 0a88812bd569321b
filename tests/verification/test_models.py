"""Models: what they are made of, their calibration and their files."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import compress
from statistics import NormalDist
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from benchmarks import calibrate
from rdv_torch import InputError, Scan, Verifier
from rdv_torch.data import Folder, load_dataset, write_collection
from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.run import Experiment
from rdv_torch.finder import preparation
from rdv_torch.finder.network import WEIGHTS
from rdv_torch.protocol import Fixed
from rdv_torch.protocol.evaluation import Kind, trial
from rdv_torch.verification import Model, model
from rdv_torch.verification.calibration import Calibration, Scale, Scores, Thresholds
from rdv_torch.verification.evaluation import evaluate
from rdv_torch.verification.fitting import fit_model
from rdv_torch.verification.verdicts import rule
from tests.support import on_folder, rdv, run_module, signed, system_of

ONE_EPOCH = "system.members.ink.trainer.epochs=1"


def test_the_built_in_models_are_the_systems_of_their_names():
    for name in ("shape", "shape_pressure"):
        assert Model.built_in(name=name).system.state() == system_of(f"system={name}").state()


def test_the_built_in_calibration_still_fits_the_code():
    """If this fails, scores have moved: run ``python -m benchmarks.calibrate``."""
    calibrated_with = json.loads(calibrate.FILE.read_bytes())["witness"]
    assert calibrate.witness(Model.built_in().system) == pytest.approx(calibrated_with, abs=0.004)


def test_a_models_version_follows_the_code_and_the_finder(tmp_path, monkeypatch):
    versions = {Model.built_in().version}
    weights = load_file(WEIGHTS)
    weights["ink.bias"] += 0.1
    save_file(weights, tmp_path / "other")
    monkeypatch.setenv("RDV_FINDER", str(tmp_path / "other"))
    versions.add(Model.built_in().version)
    monkeypatch.setattr(model, "source_digest", lambda *_: "edited")
    assert len(versions | {Model.built_in().version}) == 3
    monkeypatch.setenv("RDV_FINDER", str(tmp_path / "missing"))
    with pytest.raises(InputError, match="missing holds no weights of the finder"):
        Verifier.load().enroll(signed(1))


@pytest.mark.parametrize("system", ["dichotomizer learner.costs=[1]", f"shape_ink {ONE_EPOCH}"])
def test_a_model_scores_a_file_as_an_experiment_does(dataset, tmp_path, system):
    fitted = fit_model("mine", system_of(*f"system={system}".split(), "device=cpu"), [dataset])
    fitted.save(tmp_path / "model")
    folder = tmp_path / "files/alice"
    folder.mkdir(parents=True)
    for index in range(1, 6):
        sheet = Image.new("L", (3600, 2400), int(signed(index)[0, 0]))
        sheet.paste(Image.fromarray(signed(index)).resize((2640, 1320)), (500, 600))
        (sheet if index % 2 else Image.fromarray(signed(index))).save(folder / f"{index}.bmp")
    (writer,) = load_dataset(Folder(str(folder.parent)), cleaned=fitted.system.cleans).writers
    scale, verifier = fitted.calibration.scale(1), Verifier.load(tmp_path / "model")
    for reference, question in ((0, 2), (1, 3), (3, 4)):
        template = fitted.system.enroll([writer.genuine[reference]])
        expected = scale.uncapped(
            float(fitted.system.score([template], [writer.genuine[question]]))
        )
        known, asked = (folder / f"{k + 1}.bmp" for k in (reference, question))
        (match,) = verifier.matches(Scan.open(asked), verifier.enroll(known))
        assert match.likeness == pytest.approx(expected, abs=1e-4)
    _, (row,) = rdv("verify", asked, "--references", known, "--model", tmp_path / "model", "--json")
    assert row["score"] == pytest.approx(scale.capped(expected), abs=1e-4)


def test_each_image_is_prepared_once(verifier, collection, monkeypatch, tmp_path):
    monkeypatch.setenv("RDV_CACHE", str(tmp_path))
    lifted = Mock(wraps=preparation.lift)
    monkeypatch.setattr(preparation, "lift", lifted)
    verifier.verify(signed(6), [signed(index) for index in range(1, 6)])
    assert lifted.call_count == 6
    shutil.copytree(collection / "writer_001/genuine", tmp_path / "data/alice")
    for _ in range(2):
        (writer,) = load_dataset(Folder(str(tmp_path / "data")), cleaned=True).writers
        system_of("system=shape_ink").enroll(writer.genuine[:1])
    assert lifted.call_count == 6 + 8


def test_threads_share_one_verifier(verifier, alice):
    questions = [signed(index, forged=index % 2 == 0) for index in range(6, 12)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda image: verifier.verify(image, alice), questions))
    assert together == [verifier.verify(image, alice) for image in questions]


@pytest.mark.parametrize("references", [1, 2, 5, 10])
def test_inconclusive_evidence_never_decides(verifier, references):
    calibration = verifier.model.calibration
    for limits in ((), (40, 40)):
        thresholds = calibration.thresholds(references, *limits)
        assert {rule(score, thresholds).decision for score in (-0.49, 0, 0.49)} == {"review"}
    for rates in calibration.rates(references, calibration.thresholds(references)).values():
        assert rates.far is None or (rates.far < 3.1 and rates.genuine_rejected < 3.1)


def test_two_or_three_references_accept_on_no_less_than_four(verifier):
    calibration = verifier.model.calibration
    two, three, four = (calibration.thresholds(count).accept for count in (2, 3, 4))
    assert min(two, three) >= four
    assert calibration.thresholds(3, far=5).accept < four


def test_calibration_finds_a_known_likelihood_ratio_and_stops_at_the_sample():
    noise = np.array([NormalDist().inv_cdf((k + 0.5) / 5000) for k in range(5000)])
    scores = {"set": Scores(noise + 7, noise + 4)}
    scale = Scale.fit(scores, (5000, 5000), blind=False)
    assert scale.centre == pytest.approx(5.5, rel=0.01)
    assert scale.score(np.array([4.8, 6.5])) == pytest.approx(
        np.array([-2.1, 3]) / np.log(10), rel=0.1
    )
    assert Scale.fit(scores, (9, 9), blind=False).caps[1] <= 1 < 3 < scale.caps[1] < 3.7
    calibration = Calibration("skilled", {"set": {"genuine": 5000, "forged": 5000}}, {1: scale})
    rates = calibration.rates(4, Thresholds(0, 0))["set"]
    assert rates == pytest.approx([6.68, 6.68, 6.68], abs=0.1)
    strict = calibration.thresholds(1, far=1, frr=0.3)
    assert 100 * np.mean(scale.score(noise + 4) >= strict.accept) == pytest.approx(1, abs=0.05)
    assert 100 * np.mean(scale.score(noise + 7) <= strict.reject) == pytest.approx(0.3, abs=0.05)
    with pytest.raises(InputError, match="cannot support"):
        calibration.thresholds(1, far=0.001)


def test_the_worst_collection_sets_the_thresholds():
    noise = np.array([NormalDist().inv_cdf((k + 0.5) / 2000) for k in range(2000)])
    scores = {"easy": Scores(noise + 3, noise - 3), "hard": Scores(noise + 1, noise - 1)}
    sizes = {name: {"genuine": 2000, "forged": 2000} for name in scores}
    calibration = Calibration("skilled", sizes, {1: Scale.fit(scores, (4000, 4000), blind=False)})
    rates = calibration.rates(1, calibration.thresholds(1, far=1, frr=2))
    assert (rates["hard"].far, rates["hard"].genuine_rejected) == pytest.approx((1, 2), abs=0.1)


def test_evaluate_counts_the_decisions_of_verify(verifier, dataset):
    poor = dataset.writers[2].genuine[:1]  # another name, as a forgery that is sure to be rejected
    writers = [writer._replace(forged=writer.forged + poor) for writer in dataset.writers[:2]]
    data = replace(dataset, writers=tuple(writers))
    found = evaluate(verifier.model, data, references=2)["metrics"]
    protocol, decisions = Fixed(references=2), {Kind.GENUINE: [], Kind.SKILLED: []}
    scan_of = cache(lambda sample: Scan.open(data.listing.root / sample.name))
    for writer in data.writers:
        asked = trial(verifier.model.system, protocol, "all", writer, data.writers)
        scans = [scan_of(sample) for sample in writer.genuine + writer.forged]
        for kinds in asked.kinds:
            enrolment = verifier.enroll(compress(scans, kinds == Kind.REFERENCE))
            for scan, kind in zip(scans, kinds, strict=False):
                if kind in decisions:
                    decisions[kind].append(verifier.verify(scan, enrolment).decision)
    genuine, forged = (np.array(own) for own in decisions.values())
    assert len({*genuine, *forged}) == 3
    counted = forged == "accept", genuine != "accept", genuine == "reject", forged == "reject"
    names = "far", "frr", "genuine_rejected", "forged_rejected"
    assert [found[name] for name in names] == pytest.approx([100 * own.mean() for own in counted])


def test_a_built_in_system_brings_its_threshold_to_an_experiment(collection, tmp_path):
    settings = [*on_folder(collection), "system=shape_pressure", "protocol=fixed", "device=cpu"]
    (fold,) = Experiment(compose_config(*settings)).run(tmp_path)["by_fold"]
    assert fold["threshold"] == Model.built_in().calibration.scale(4).centre
    with pytest.raises(InputError, match=r"give protocol\.threshold"):
        Experiment(compose_config(*settings, "best=1"))


@pytest.mark.parametrize(
    "settings",
    [
        f"system=shape_ink {ONE_EPOCH}",
        "learner.costs=[1] measure=stein",
        "learner=stumps fusion=parallel selection.features=9 selection.prototypes=2",
        "system=gsc_wi",
    ],
)
def test_a_saved_model_scores_as_before(dataset, tmp_path, settings):
    fitted = fit_model("mine", system_of(*settings.split(), "device=cpu"), [dataset])
    assert fitted.calibration.collections["folder"]["writers"] == 2
    fitted.save(tmp_path / "model")
    loaded, writer = Model.load(tmp_path / "model"), dataset.writers[0]
    assert loaded.version == fitted.version
    before, after = (
        m.system.score([m.system.enroll(writer.genuine[:4])], writer.forged)
        for m in (fitted, loaded)
    )
    torch.testing.assert_close(before, after, rtol=0, atol=1e-5)


def test_a_model_fitted_without_forgeries_says_so_and_stays_strict(samples):
    write_collection(samples / "own", 4, 7, 0, seed=3)
    assert "No skilled forgery" in rdv("fit", "own", "-o", "own.model")[1]
    code, text = rdv("verify", "forged.png", "--references", "alice", "--model", "own.model")
    assert code == 1
    assert "never saw a skilled forgery" in text
    with pytest.raises(InputError, match="writer-dependent"):
        rdv("fit", "own", "-o", "other", "--system", "hybrid")
    with pytest.raises(InputError, match="name another file"):
        rdv("fit", "own", "-o", "genuine.png")


def test_a_run_exports_a_model(collection, samples):
    settings = [*on_folder(collection), "system=gsc_wi", "export=exported"]
    Experiment(compose_config(*settings)).run(samples / "run")
    assert not Verifier.load("exported").verify("stranger.png", "alice").accepted


def test_settings_that_would_lose_a_model_or_do_nothing_are_refused(collection, tmp_path):
    process = run_module("rdv_torch.train", "-m", "seed=0,1", "export=model", cwd=tmp_path)
    assert process.returncode == 1
    assert "export from a single run" in process.stdout
    with pytest.raises(InputError, match=r"protocol\.draws"):
        rdv("fit", collection, "-o", tmp_path / "model", "--set", "protocol.draws=2")


def test_damaged_foreign_and_newer_models_are_refused(tmp_path, monkeypatch):
    Model.built_in().save(tmp_path / "good")
    content = (tmp_path / "good").read_bytes()
    (tmp_path / "cut").write_bytes(content[:-20])
    (tmp_path / "edited").write_bytes(content.replace(b"0.65", b"0.66"))
    save_file({"weight": torch.ones(1)}, tmp_path / "foreign")
    with monkeypatch.context() as patch:
        patch.setattr(model, "FORMAT_VERSION", model.FORMAT_VERSION + 1)
        Model.built_in().save(tmp_path / "newer")
    causes = {"cut": "damaged", "edited": "checksum", "foreign": "no model", "newer": "upgrade"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            Verifier.load(tmp_path / name)
