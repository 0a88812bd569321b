"""Files of every released format version still open, and mean what they meant.

They were made from synthetic writers. Add files for a new version, and never replace one.
"""

import json
import multiprocessing
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rdv_torch import Gallery, InputError, Registry, Scan, Verifier
from rdv_torch.experiment.report import write_report
from rdv_torch.gallery import copy
from rdv_torch.gallery.cases import Filter
from tests.support import noise, run_sql, signed

STORED = Path(__file__).parent / "stored"
#: That of the clerk in the gallery of version 3.
TOKEN = "rdv_invented"


def opened(name, folder):
    return Gallery(shutil.copy(STORED / name, folder))


def stored_files(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT name, sha256, page, crop, content FROM images").fetchall()


@pytest.fixture
def zoe(tmp_path):
    """The three files in the gallery of version 1, as scans."""
    rows = stored_files(shutil.copy(STORED / "gallery_1.db", tmp_path / "files.db"))
    return [
        Scan(name, content, page, crop and json.loads(crop))
        for name, _, page, crop, content in rows
    ]


def test_a_gallery_of_version_1(tmp_path, verifier, zoe):
    with opened("gallery_1.db", tmp_path) as gallery:
        references = gallery.references("Zoë")
        assert [each.sha256 for each in references] == [scan.sha256 for scan in zoe]
        assert (references[1].name, references[1].box) == ("2.png", (10, 10, 430, 210))
        (found,) = Registry(gallery, verifier).identify(zoe[2])
    assert (found.writer, found.verdict.copy_of, found.verdict.references) == ("Zoë", "3.png", 3)


def test_enrolling_into_a_gallery_of_version_1_keeps_all_that_it_held(tmp_path, verifier, zoe):
    with opened("gallery_1.db", tmp_path) as gallery:
        before, registry = stored_files(gallery.path), Registry(gallery, verifier)
        registry.enroll("bob", [signed(index, writer=2) for index in (1, 2)])
        assert gallery.writers() == {"Zoë": 3, "bob": 2}
        assert registry.identify(zoe[0])[0].verdict.copy_of == "1.png"
    assert stored_files(gallery.path)[:3] == before


@pytest.mark.parametrize(
    ("name", "first"), [("gallery_1.db", "64d5c3554c08"), ("gallery_2.db", "cdac83e7c259")]
)
def test_a_stored_reference_keeps_its_id_and_can_be_shown_and_removed(tmp_path, name, first):
    with opened(name, tmp_path) as gallery:
        before = stored_files(gallery.path)
        oldest = gallery.references("Zoë")[0]
        assert (oldest.id, oldest.dpi) == (first, None)
        assert gallery.picture("Zoë", first).startswith(b"\x89PNG")
        assert gallery.remove("Zoë", first) == len(before) - 1
    assert stored_files(gallery.path) == before[1:]


def killed_while_upgrading(path):
    gallery = Gallery(path)
    with gallery.transaction(write=True):
        gallery.add("bob", [noise(1500) for _ in range(2)])  # so much that it reaches the file
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("version", [1, 2])
def test_an_older_gallery_is_read_as_it_is_and_upgraded_whole_or_not_at_all(
    tmp_path, place, version
):
    stored = STORED / f"gallery_{version}.db"
    with opened(stored.name, tmp_path) as gallery:
        path, references = gallery.path, [each.id for each in gallery.references("Zoë")]
        assert (gallery.cases.page(Filter()), gallery.tokens.holder("x")) == ([], None)
        copy(path, place)
    assert path.read_bytes() == stored.read_bytes()

    child = multiprocessing.get_context("fork").Process(target=killed_while_upgrading, args=[path])
    child.start()
    child.join()
    assert path.read_bytes() != stored.read_bytes()
    with Gallery(path) as gallery:
        assert path.read_bytes() == stored.read_bytes()
        with pytest.raises(InputError, match="has no token"):
            gallery.tokens.revoke("kim")
        assert (gallery.tokens.listed(), run_sql(path, "PRAGMA user_version")) == ([], [(version,)])
        token = gallery.tokens.add("kim", "clerk")
        assert (gallery.tokens.holder(token).name, run_sql(path, "PRAGMA user_version")) == (
            "kim",
            [(3,)],
        )
    for upgraded in (path, place):
        with Gallery(upgraded) as gallery:
            assert [each.id for each in gallery.references("Zoë")] == references
            assert gallery.has_two_forms("Zoë") == (version == 2)


def test_a_model_of_version_1(zoe):
    verifier, (*references, question) = Verifier.load(STORED / "model_1.safetensors"), zoe
    verdict = verifier.verify(question, references)
    assert verdict.ruling.comparison.likeness == pytest.approx(1.52, abs=0.05)
    assert not verifier.model.calibration.scale(2).bends


def test_a_gallery_and_a_model_of_version_2(tmp_path):
    verifier = Verifier.load(STORED / "model_2.safetensors")
    with opened("gallery_2.db", tmp_path) as gallery:
        enrolment = Registry(gallery, verifier).references("Zoë")
    assert [len(form.signatures) for form in enrolment.forms] == [2, 2]
    assert (enrolment.signatures[0].name, enrolment.signatures[0].page) == ("cheque.png", 1)
    verdict = verifier.verify(signed(6), enrolment)
    assert verdict.ruling.comparison.likeness == pytest.approx(3.5, abs=0.1)


def test_a_gallery_of_version_3(tmp_path, verifier):
    with opened("gallery_3.db", tmp_path) as gallery:
        case = gallery.cases.get("17/4")
        assert (case["state"], case["amount"], case["signed"]) == ("open", "1200.50", [])
        assert gallery.cases.picture("17/4", 1).signature().is_writing
        assert gallery.tokens.holder(TOKEN) == ("kim", "clerk")
        assert gallery.cases.settle("17/4", "accept", "", by="lee")["outcome"] == "accept"
        assert [each.person for each in gallery.record.entries()][-3:] == ["app", "kim", "lee"]
        verdict = Registry(gallery, verifier).verify_account(signed(1, writer=2), "0042", "5000.01")
    assert (verdict.reasons, verdict.mandate.signatories) == (("mandate_unmet",), ["Zoë"])


def test_results_of_version_1(tmp_path):
    assert len(write_report([STORED / "results_1.json"], tmp_path / "report.html").runs) == 1
    assert "folder 0rf svm airm common serial" in (tmp_path / "report.html").read_text("utf-8")
