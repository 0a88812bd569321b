import shutil

import numpy as np
import pytest
from PIL import Image

from rdv_torch.data import Folder, write_collection
from rdv_torch.data.audit import audit
from rdv_torch.experiment.terminal import show_audit
from tests.support import rdv


def test_a_fair_collection_has_no_leak_in_paper_size_or_tags(collection):
    findings = audit(Folder(str(collection)))
    assert (findings["writers"], findings["duplicates"], findings["unreadable"]) == (8, 0, {})
    assert findings["leaks"]["paper_tone"] < 0.65
    assert findings["leaks"]["image_width"] == findings["leaks"]["dpi_tag"] == 0.5


def test_forgeries_saved_as_pdfs_are_a_leak(tmp_path):
    write_collection(tmp_path, writers=2, genuine=2, forged=2)
    for path in list(tmp_path.glob("*/forged/*.png")):
        Image.open(path).save(path.with_suffix(".pdf"), resolution=300)
        path.unlink()
    findings = audit(Folder(str(tmp_path)))
    assert (findings["forged"], findings["leaks"]["file_format"]) == (4, 1)


def test_planted_leaks_and_faults_are_found(collection, tmp_path, capsys):
    data = shutil.copytree(collection, tmp_path / "[red]data")
    for path in data.glob("*/forged/*.png"):
        Image.fromarray(np.array(Image.open(path))[:-9] // 4 * 3).save(path, dpi=(300, 300))
    for number in (1, 2):
        shutil.copy(
            data / "writer_001/genuine/01.png", data / f"writer_002/genuine/copy {number}.png"
        )
    (data / "writer_003/genuine/broken.png").write_text("no")

    _, findings = rdv("audit", data, "--json")
    assert findings["duplicates"] == 2
    assert list(findings["unreadable"]) == ["writer_003/genuine/broken.png"]
    for cue in ("paper_tone", "image_height", "dpi_tag", "metadata_fields"):
        assert findings["leaks"][cue] == pytest.approx(1)
    assert findings["leaks"]["file_format"] == 0.5

    show_audit(findings)
    shown = capsys.readouterr().out
    assert "[red]data" in shown
    assert "gives the label away" in next(
        line for line in shown.splitlines() if "paper_tone" in line
    )


def test_without_forgeries_there_is_nothing_to_leak(tmp_path):
    write_collection(tmp_path, 2, 2, 0)
    assert audit(Folder(str(tmp_path)))["leaks"] == {}
