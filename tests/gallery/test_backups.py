"""Backing up and restoring, and a file that is replaced or removed while it is in use."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rdv_torch import Gallery, GalleryError, Registry, Scan
from rdv_torch.errors import GalleryGoneError, UnknownWriterError
from rdv_torch.gallery import back_up, restore, sqlite
from tests.support import rdv, signed


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, verifier):
    """Two galleries of one writer each, which have had equally many changes."""
    folder = tmp_path_factory.mktemp("galleries")
    for number, name in enumerate(("ann", "ben"), 1):
        with Gallery(folder / name, create=True) as gallery:
            Registry(gallery, verifier).enroll(name, [signed(k, number) for k in (1, 2)])
    return folder


@pytest.fixture(autouse=True)
def galleries(enrolled, tmp_path, monkeypatch):
    shutil.copytree(enrolled, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def writers(path):
    with Gallery(path) as gallery:
        return [*gallery.writers()]


def test_a_backup_is_private_and_brings_back_what_was_erased():
    rdv("backup", "--gallery", "ann", "-o", "saved")
    assert Path("saved").stat().st_mode & 0o777 == 0o600
    rdv("remove", "ann", "--gallery", "ann")
    assert "are back: ann." in rdv("restore", "saved", "--gallery", "ann")[1]
    assert "are erased: ben." in rdv("restore", "saved", "--gallery", "ben")[1]
    restore("saved", "new/place")
    assert writers("ann") == writers("ben") == writers("new/place") == ["ann"]


@pytest.mark.parametrize("put", [restore, shutil.move, shutil.copyfile])
def test_an_open_gallery_follows_what_is_put_in_its_place(put, verifier):
    scan = Scan.open(signed(3))
    with Gallery("ann") as gallery:
        registry = Registry(gallery, verifier)
        assert [each.writer for each in registry.identify(scan)] == ["ann"]
        put("ben", "ann")
        with pytest.raises(UnknownWriterError):
            registry.references("ann")
        assert [each.writer for each in registry.identify(scan)] == ["ben"]
        gallery.add("cy", scan.signatures)
    assert writers("ann") == ["ben", "cy"]


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("Dear Sir, " * 99)])
def test_a_gallery_that_is_gone_answers_nothing_until_it_is_back(spoil, verifier):
    with Gallery("ann") as gallery:
        registry = Registry(gallery, verifier)
        registry.references("ann")
        spoil(Path("ann"))
        for call in (gallery.require_readable, lambda: registry.references("ann")):
            with pytest.raises(GalleryGoneError):
                call()
        Path("ben").replace("ann")
        assert gallery.writers() == {"ben": 2}


def test_nothing_is_overwritten_by_mistake_or_with_a_damaged_copy():
    Path("letter").write_text("Dear Sir, " * 99)
    with closing(sqlite3.connect("ben")) as damaging, damaging:
        damaging.execute("UPDATE images SET content = x'00'")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for copy, source, target, cause in (
        (back_up, "ann", "letter", "exists already"),
        (back_up, "ben", "saved", "damaged"),
        (restore, "ben", "ann", "damaged"),
        (restore, "letter", "ann", "not a gallery"),
        (restore, "ann", "letter", "move it away"),
        (restore, "ann", "./ann", "itself"),
    ):
        with pytest.raises(GalleryError, match=cause):
            copy(source, target)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    restore("ann", "ben")
    assert writers("ben") == ["ann"]


def test_a_restore_gives_up_on_a_gallery_that_stays_locked(monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0)
    with Gallery("ann") as gallery:
        with gallery.transaction(write=True), pytest.raises(GalleryError, match="stays locked"):
            restore("ben", "ann")
        assert gallery.writers() == {"ann": 2}


@pytest.mark.parametrize("path", ["ann/below a file", "long" * 99])
def test_a_gallery_that_cannot_be_opened_is_a_gallery_error(path):
    with pytest.raises(GalleryError, match="cannot be opened"):
        Gallery(path, create=True)
