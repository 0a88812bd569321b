"""Files of every released format version still open, and mean what they meant.

They were made from synthetic writers. Add files for a new version, and never replace one.
"""

import shutil
from pathlib import Path

import pytest

from rdv_torch import Gallery, Registry, Verifier
from rdv_torch.experiment.report import write_report

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def gallery(tmp_path):
    with Gallery(shutil.copy(STORED / "gallery_1.db", tmp_path)) as opened:
        yield opened


def test_a_gallery_of_version_1(gallery):
    scans = gallery.scans("Zoë")
    assert [(scan.name, scan.page, scan.crop) for scan in scans[:2]] == [
        ("1.png", None, None),
        ("2.png", 1, (10, 10, 430, 210)),
    ]
    (found,) = Registry(gallery, Verifier.load()).identify(scans[2])
    assert (found.writer, found.verdict.copy_of) == ("Zoë", "3.png")


def test_a_model_of_version_1(gallery):
    verifier, (*references, question) = (
        Verifier.load(STORED / "model_1.safetensors"),
        gallery.scans("Zoë"),
    )
    (score,) = verifier.likeness(question, [verifier.enroll(references)])
    assert score == pytest.approx(1.52, abs=0.05)


def test_results_of_version_1(tmp_path):
    assert write_report([STORED / "results_1.json"], tmp_path / "report.html")[0] == 1
    assert "folder 0rf svm airm common serial" in (tmp_path / "report.html").read_text("utf-8")
