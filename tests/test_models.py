import json
import shutil
import subprocess
import sys
from statistics import NormalDist

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from rdv_torch import Verifier
from rdv_torch.data import write_collection
from rdv_torch.errors import InputError
from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.run import Experiment
from rdv_torch.verification import Model, model
from rdv_torch.verification.calibration import Calibration, Scale, Scores
from rdv_torch.verification.fitting import fit_model
from tests.support import on_folder, rdv, run_module, system_of


def pasted(source, target, angle=7, zoom=(0.8, 0.85)):
    image = Image.open(source)
    image = image.resize([int(s * z) for s, z in zip(image.size, zoom, strict=True)], 3)
    image.rotate(angle, 3, True, fillcolor=image.getpixel((0, 0))).save(target, quality=50)
    return target


def test_the_samples_are_judged_rightly_and_nothing_is_stored(samples):
    files = ["genuine.png", "forged.png", "stranger.png"]
    code, rows = rdv("verify", *files, "--references", "alice", "--json")
    assert (code, [row["accepted"] for row in rows]) == (1, [True, False, False])
    assert rows[0]["score"] > rows[0]["threshold"] > rows[1]["score"] >= rows[2]["score"]
    code, text = rdv("verify", "genuine.png", "--references", "alice")
    assert code == 0
    assert all(words in text for words in ("ACCEPTED", "skilled forger", "cedar", "disguise"))
    verdict = Verifier.load().verify("genuine.png", "alice")
    assert (verdict.score, bool(verdict)) == (rows[0]["score"], True)
    assert not (samples / "cache").exists()


def test_bad_files_exit_2_and_the_others_are_still_judged(samples):
    (samples / "alice/6.png").write_text("")
    (samples / "alice/Thumbs.db").write_text("")
    arguments = "verify", "gone.png", "genuine.png", "--references", "alice", "--json"
    process = run_module("rdv_torch.cli", *arguments, cwd=samples)
    failed, judged = json.loads(process.stdout)
    assert (process.returncode, failed["accepted"], judged["accepted"]) == (2, False, True)
    assert "gone.png: cannot be opened" in failed["error"]
    assert "6.png: not an image" in process.stderr
    assert judged["references"] == 5


def test_help_and_verify_import_only_what_they_need():
    script = (
        "import sys, rdv_torch.cli; assert 'torch' not in sys.modules;"
        "import rdv_torch.verification.commands;"
        "print(*{'hydra', 'lightning', 'kornia', 'torchvision', 'matplotlib'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_a_folders_forgeries_are_never_references(collection):
    assert len(Verifier.load().enroll(collection / "writer_002").scans) == 8


@pytest.mark.parametrize("angle", [0, 7, 90, 160])
def test_a_pasted_reference_is_a_copy(samples, angle):
    verdict = Verifier.load().verify(pasted("alice/2.png", "pasted.jpg", angle), "alice")
    assert (verdict.accepted, verdict.copy_of) == (False, "alice/2.png")
    assert verdict.score < -1


def test_a_trimmed_copy_is_a_copy(samples):
    image = Image.open("alice/2.png")
    left, _, right, _ = image.point(lambda value: value < 170).getbbox()
    image.crop((left + (right - left) // 12, 0, *image.size)).save("trimmed.png")
    assert Verifier.load().verify("trimmed.png", "alice").copy


def test_repeated_references_count_once_and_an_odd_one_is_pointed_out(samples):
    verifier = Verifier.load()
    before = verifier.verify("genuine.png", "alice")
    shutil.copy("alice/1.png", "alice/8.png")
    pasted("alice/3.png", "alice/9.jpg")
    assert verifier.verify("genuine.png", "alice") == before
    assert not verifier.odd_references(verifier.enroll("alice"))
    assert list(verifier.odd_references(verifier.enroll(["alice", "stranger.png"]))) == [
        "stranger.png"
    ]


def test_the_evidence_page_is_self_contained_and_keeps_names_as_text(samples):
    name = shutil.copy("forged.png", "<b>x\x1b[2J.png")
    _, text = rdv("verify", name, "--references", "alice", "--report", "e.html")
    page = (samples / "e.html").read_text(encoding="utf-8")
    assert "\x1b" not in text
    assert "<b>" not in page
    assert page.count('src="') == page.count('src="data:image/png') == 8
    verifier = Verifier.load()
    assert verifier.enroll(name).scans[0].sha256 in page
    assert verifier.model.version in page


def test_the_built_in_model_is_the_shape_system():
    assert Model.built_in().system.state() == system_of("system=shape").state()


def test_calibration_finds_a_known_likelihood_ratio_and_stops_at_the_sample():
    noise = np.array([NormalDist().inv_cdf((k + 0.5) / 5000) for k in range(5000)])
    scores = {"set": Scores(noise + 7, noise + 4)}
    scale = Scale.fit(scores, (5000, 5000), blind=False)
    assert [scale.centre, scale.slope] == pytest.approx([5.5, 3 / np.log(10)], rel=0.02)
    assert Scale.fit(scores, (9, 9), blind=False).caps[1] <= 1 < 3 < scale.caps[1] < 3.7
    calibration = Calibration("skilled", {"set": {"genuine": 5000, "forged": 5000}}, {1: scale})
    assert calibration.rates(4, 0)["set"] == pytest.approx([6.68, 6.68], abs=0.1)
    strict = calibration.threshold(1, far=1)
    assert 100 * np.mean(scale.score(noise + 4) >= strict) == pytest.approx(1, abs=0.05)
    with pytest.raises(InputError, match="cannot support"):
        calibration.threshold(1, far=0.001)


def test_evaluate_gives_the_experiments_figures(collection, tmp_path):
    _, found = rdv("evaluate", collection, "--references", 4, "--json")
    settings = [*on_folder(collection), "protocol.draws=10", "system=shape", "protocol=fixed"]
    expected = Experiment(compose_config(*settings, "device=cpu")).run(tmp_path)["metrics"]
    assert found["metrics"].pop("cllr") < 0.8
    assert found["metrics"] == expected


@pytest.mark.parametrize(
    "settings",
    [
        "system=shape_ink",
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
    assert torch.equal(before, after)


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
        patch.setattr(model, "FORMAT_VERSION", 2)
        Model.built_in().save(tmp_path / "newer")
    causes = {"cut": "damaged", "edited": "checksum", "foreign": "no model", "newer": "upgrade"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            Verifier.load(tmp_path / name)
