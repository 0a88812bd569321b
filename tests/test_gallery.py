import multiprocessing
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from rdv_torch import Gallery, Registry, Scan, Verifier
from rdv_torch.verification import registry
from rdv_torch.verification.gallery import GalleryError
from tests.support import rdv

NAME = "Zoë'); DROP TABLE writers; --"


@pytest.fixture
def gallery(samples):
    for name, folder in ((NAME, "alice"), ("bob", "bob")):
        assert rdv("enroll", name, folder, "--gallery", "g")[0] == 0
    return Path("g")


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def test_a_gallery_verifies_and_identifies_as_the_files_do(gallery):
    assert gallery.stat().st_mode & 0o777 == 0o600
    from_files = rdv("verify", "forged.png", "--references", "alice", "--json")
    decomposed = NAME.replace("ë", "e\u0308")
    assert (
        rdv("verify", "forged.png", "--gallery", "g", "--writer", decomposed, "--json")
        == from_files
    )
    _, rows = rdv("identify", "genuine.png", "--gallery", "g", "--json")
    assert [(row["writer"], row["accepted"]) for row in rows] == [(NAME, True), ("bob", False)]
    assert "fits no enrolled writer" in rdv("identify", "stranger.png", "--gallery", "g")[1]


def test_enrolling_again_adds_only_what_is_new(gallery):
    _, reply = rdv("enroll", "bob", "bob/1.png", "stranger.png", "--gallery", "g", "--json")
    assert (reply["references"], list(reply["odd"])) == (6, ["stranger.png"])
    assert rdv("writers", "--gallery", "g")[1].endswith("bob: 6 references\n")


def test_a_registry_enrols_a_folder(samples):
    with Gallery("new.db", create=True) as stored:
        Registry(stored, Verifier.load()).enroll("bob", "bob")
        assert stored.writers() == {"bob": 5}


def test_the_images_alone_rebuild_everything(gallery):
    before = rdv("identify", "genuine.png", "--gallery", "g", "--json")
    run_sql(gallery, "UPDATE descriptors SET record = x'00'")
    assert rdv("identify", "genuine.png", "--gallery", "g", "--json") == before
    run_sql(gallery, "UPDATE writers SET outline_code = 'older', outline = x'00'")
    assert rdv("identify", "genuine.png", "--gallery", "g", "--json") == before
    assert run_sql(gallery, "SELECT min(length(record)) > 1 FROM descriptors") == [(1,)]


def test_the_shortlist_finds_the_writer_and_sees_later_enrolments(
    collection, tmp_path, monkeypatch
):
    monkeypatch.setattr(registry, "SHORTLIST", 1)
    with Gallery(tmp_path / "g", create=True) as first, Gallery(tmp_path / "g") as second:
        enrolling, asking = (Registry(each, Verifier.load()) for each in (first, second))
        for folder in sorted(collection.glob("writer_*"))[:4]:
            *references, question = sorted((folder / "genuine").iterdir())[:4]
            enrolling.enroll(folder.name, references)
            assert [candidate.writer for candidate in asking.identify(question)] == [folder.name]


def test_removal_leaves_no_byte_behind(gallery):
    with Gallery(gallery) as opened:
        (record,) = opened.scans(NAME)[0].sample.memo.values()
    traces = [b"DROP TABLE", Path("alice/1.png").read_bytes()[-900:-860]]
    traces.append(record["values"].numpy().tobytes()[:32])
    assert all(trace in gallery.read_bytes() for trace in traces)
    rdv("remove", NAME, "--gallery", "g")
    assert not any(trace in gallery.read_bytes() for trace in traces)
    assert list(Path().glob("g-*")) == []
    with pytest.raises(GalleryError, match="has no writer"):
        rdv("remove", NAME, "--gallery", "g")


def large_scans():
    return [Scan(str(k), os.urandom(2**21)) for k in range(3)]


def killed_while_adding(path):
    gallery = Gallery(path)
    with gallery.transaction(write=True):
        gallery.add("bob", large_scans())
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_or_a_full_disk_stores_nothing(gallery):
    before = gallery.read_bytes()
    child = multiprocessing.get_context("fork").Process(target=killed_while_adding, args=[gallery])
    child.start()
    child.join()
    assert gallery.read_bytes() != before
    with Gallery(gallery) as opened:
        opened._db.execute("PRAGMA max_page_count = 900")
        with pytest.raises(GalleryError, match="full"):
            opened.add("carol", large_scans())
        assert opened.writers() == {NAME: 5, "bob": 5}


def test_simultaneous_first_enrolments_all_arrive(tmp_path):
    def add(number):
        with Gallery(tmp_path / "g", create=True) as gallery:
            gallery.add(f"writer {number % 2}", [Scan("scan", bytes([number]))] * 2)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    with Gallery(tmp_path / "g") as gallery:
        assert gallery.writers() == {"writer 0": 8, "writer 1": 8}


def foreign(path):
    path.unlink()
    run_sql(path, "CREATE TABLE writers (name)")


def overwritten(path, start, replacement):
    content = path.read_bytes()
    path.write_bytes(content[:start] + replacement + content[start + len(replacement) :])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (foreign, "not a gallery"),
        (lambda path: path.write_text("Dear Sir, " * 99), "not a gallery"),
        (lambda path: path.write_text("\n"), "not a gallery"),
        (lambda path: run_sql(path, "PRAGMA user_version = 2"), "upgrade"),
        (lambda path: os.truncate(path, 50_000), "damaged"),
        (lambda path: overwritten(path, 4096, b"\xff" * 4096), "damaged"),
        (lambda path: run_sql(path, "UPDATE images SET content = x'00'"), "damaged"),
    ],
)
def test_an_unusable_file_is_refused_and_left_untouched(gallery, spoil, cause):
    spoil(gallery)
    before = gallery.read_bytes()
    for command in (["enroll", "bob", "genuine.png"], ["identify", "genuine.png"]):
        with pytest.raises(GalleryError, match=cause):
            rdv(*command, "--gallery", "g")
    assert gallery.read_bytes() == before
