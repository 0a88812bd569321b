"""Models: what they are made of, their calibration and their files."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from io import BytesIO
from itertools import chain
from statistics import NormalDist
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from safetensors.torch import load_file, save_file

from benchmarks import calibrate
from rdv_torch import InputError, Scan, Verifier, storage
from rdv_torch.data import Folder, load_dataset, write_collection
from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.run import Experiment
from rdv_torch.finder import signature
from rdv_torch.finder.network import WEIGHTS
from rdv_torch.protocol import Fixed
from rdv_torch.protocol.evaluation import Kind, plan
from rdv_torch.spaces import Matching
from rdv_torch.synthesis.documents import form
from rdv_torch.verification import Model, model
from rdv_torch.verification.calibration import Calibration, Scale, Scores, Thresholds
from rdv_torch.verification.evaluation import evaluate
from rdv_torch.verification.fitting import fit_model
from tests.support import on_folder, pasted, rdv, run_module, signed, system_of

ONE_EPOCH = "system.members.ink.trainer.epochs=1"


def test_the_built_in_model_is_the_system_of_its_name():
    assert Model.built_in().system.state() == system_of("system=shape_pressure").state()


def test_the_built_in_calibration_still_fits_the_code():
    """If this fails, scores have moved: run ``python -m benchmarks.calibrate``."""
    calibrated_with = json.loads(calibrate.FILE.read_bytes())["witness"]
    assert calibrate.witness(Model.built_in().system) == pytest.approx(calibrated_with, abs=0.004)


def test_a_models_version_follows_the_code_and_the_finder(tmp_path, monkeypatch):
    versions = {Model.built_in().version}
    weights = load_file(WEIGHTS)
    weights["lifter.ink.bias"] += 0.1
    save_file(weights, tmp_path / "other")
    monkeypatch.setenv("RDV_FINDER", str(tmp_path / "other"))
    versions.add(Model.built_in().version)
    monkeypatch.setattr(model, "source_digest", lambda *_: "edited")
    assert len(versions | {Model.built_in().version}) == 3
    monkeypatch.setenv("RDV_FINDER", str(tmp_path / "missing"))
    with pytest.raises(InputError, match="missing holds no weights of the finder"):
        Verifier.load().enroll(signed(1))


def test_a_change_of_wording_does_not_change_a_models_version(tmp_path, monkeypatch):
    package = shutil.copytree(
        storage._PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(storage, "_PACKAGE", package)
    monkeypatch.setattr(model, "source_digest", storage.source_digest.__wrapped__)

    def version_after(file, old, new):
        source = (package / file).read_text("utf-8")
        assert old in source
        (package / file).write_text(source.replace(old, new), "utf-8")
        return Model.built_in().version

    before = Model.built_in().version
    assert version_after("verification/explanation.py", '"accepted"', '"passed"') == before
    assert version_after("verification/enrolment.py", "a writer needs", "give") == before
    assert version_after("verification/decision.py", "docs/", "the manual's ") == before
    assert version_after("verification/decision.py", "is_high, ", "not is_high, ") != before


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
        assert verifier.verify(asked, known).ruling.comparison.likeness == pytest.approx(
            expected, abs=1e-4
        )
    _, (row,) = rdv("verify", asked, "--references", known, "--model", tmp_path / "model", "--json")
    assert row["score"] == pytest.approx(scale.capped(expected), abs=1e-4)


def test_each_image_is_prepared_once(verifier, collection, monkeypatch, tmp_path):
    monkeypatch.setenv("RDV_CACHE", str(tmp_path))
    lifted = Mock(wraps=signature.lift)
    monkeypatch.setattr(signature, "lift", lifted)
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
        accept, reject = calibration.thresholds(references, *limits)
        assert min(accept, -reject) >= 0.5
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


def write_hard_collection(folder):
    """Two writers, whose questions are also copies, turned, small, cluttered or one of two."""
    for writer in (1, 2):
        own, forged = (partial(signed, writer=writer, forged=kind) for kind in (False, True))
        blotted = Image.fromarray(forged(2))
        ImageDraw.Draw(blotted).circle((270, 110), 40, 15)
        files = {
            **{f"genuine/{index}": own(index) for index in (1, 2, 3)},
            "genuine/turned": np.rot90(own(4)),
            "genuine/small": Image.fromarray(own(5)).reduce(3),
            "forged/copy": Image.open(BytesIO(pasted(own(1)))),
            "forged/small": Image.fromarray(signed(1, writer=4)).reduce(4),
            "forged/turned": np.rot90(forged(1), 2),
            "forged/cluttered": blotted,
            "forged/beside": form(forged(3), witness=own(6), stamp=False).crop(
                (0, 900, 1654, 1700)
            ),
            "forged/stranger": signed(writer, writer=3),
        }
        for name, image in files.items():
            path = folder / f"{writer}/{name}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path)


def test_evaluate_counts_the_decisions_of_verify(verifier, tmp_path, monkeypatch):
    write_hard_collection(tmp_path)
    data = load_dataset(Folder(str(tmp_path)), cleaned=True)
    found = evaluate(verifier.model, data, references=3)["metrics"]
    verdicts = {Kind.GENUINE: [], Kind.SKILLED: []}
    scan_of = cache(lambda sample: Scan.open(tmp_path / sample.name))
    for writer in data.writers:
        _, (draws, questions), kinds = plan(Fixed(references=3), "all", writer, data.writers)
        for references, own_kinds in zip(draws, kinds, strict=True):
            enrolment = verifier.enroll(map(scan_of, references))
            for question, kind in zip(questions, own_kinds, strict=True):
                if kind in verdicts:
                    verdicts[kind].append(verifier.verify(scan_of(question), enrolment))
    everyone = [*chain(*verdicts.values())]
    reasons = {reason for verdict in everyone for reason in verdict.reasons}
    assert reasons >= {"copy", "low_resolution", "cluttered", "another_attempt", "other_hand"}
    assert any(verdict.accepted and verdict.turn for verdict in everyone)
    genuine, forged = (np.array([each.decision for each in own]) for own in verdicts.values())
    counted = forged == "accept", genuine != "accept", genuine == "reject", forged == "reject"
    names = "far", "frr", "genuine_rejected", "forged_rejected"
    assert [found[name] for name in names] == pytest.approx([100 * own.mean() for own in counted])

    # A second run, as in a new process, finds every pair in the cache.
    monkeypatch.setattr(
        Matching, "turned_distances", Mock(side_effect=AssertionError("measured again"))
    )
    again = load_dataset(Folder(str(tmp_path)), cleaned=True)
    assert evaluate(Model.built_in(), again, references=3)["metrics"] == found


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
    exported = Verifier.load("exported")
    genuine, stranger = (
        exported.verify(f"{each}.png", "alice") for each in ("genuine", "stranger")
    )
    assert exported.model.name == "gsc_wi"
    assert stranger.score < 0 < genuine.score
    assert not stranger.accepted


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


def test_a_model_that_reads_the_ink_accepts_no_ink_of_another_scanner(dataset, tmp_path):
    system = system_of("system=dichotomizer", "learner.costs=[1]", "device=cpu")
    fit_model("mine", system, [dataset]).save(tmp_path / "model")
    verifier, files = (
        Verifier.load(tmp_path / "model"),
        [s.path for s in dataset.writers[0].genuine],
    )
    assert "unfamiliar_ink" not in verifier.verify(files[5], files[:5]).reasons
    faxed = [Image.open(file).convert("L").point(lambda tone: 255 * (tone > 190)) for file in files]
    for question, references in ((faxed[5], faxed[:5]), (faxed[5], files[:5])):
        verdict = verifier.verify(question, references)
        assert (verdict.decision, verdict.reasons) == ("review", ("unfamiliar_ink",))
    assert not Model.built_in().calibration.captures
