import multiprocessing
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from sqlalchemy import text

from rdv_torch import Gallery, GalleryError, InputError, Registry, Scan, Verifier
from rdv_torch.gallery import registry
from rdv_torch.gallery.postgres import is_url
from rdv_torch.imaging import Sample
from rdv_torch.spaces import Matching
from rdv_torch.systems.pairwise import strokes_of
from tests.support import noise, rdv, run_sql, signed

NAME = "Zoë'); DROP TABLE writers; --"


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, sample_files):
    path = tmp_path_factory.mktemp("enrolled") / "g"
    for name, folder in ((NAME, "alice"), ("bob", "bob")):
        assert rdv("enroll", name, sample_files / folder, "--gallery", path)[0] == 0
    return path


@pytest.fixture
def gallery(samples, enrolled, place):
    """The place of a gallery of two writers, in each kind of database."""
    rdv("copy", "--gallery", enrolled, "--to", place)
    return place


@pytest.fixture
def file(samples, enrolled):
    """That gallery in SQLite."""
    return Path(shutil.copy(enrolled, "g"))


def test_a_gallery_verifies_and_identifies_as_the_files_do(gallery):
    from_files = rdv("verify", "forged.png", "--references", "alice", "--json")
    decomposed = NAME.replace("ë", "e\u0308")
    assert (
        rdv("verify", "forged.png", "--gallery", gallery, "--writer", decomposed, "--json")
        == from_files
    )
    _, rows = rdv("identify", "genuine.png", "--gallery", gallery, "--json")
    assert [(row["writer"], row["accepted"]) for row in rows] == [(NAME, True), ("bob", False)]
    assert "fits no enrolled writer" in rdv("identify", "stranger.png", "--gallery", gallery)[1]


def test_enrolling_again_adds_only_what_is_new(gallery):
    Image.fromarray(signed(6, writer=2)).save("new.png")
    _, reply = rdv(
        "enroll", "bob", "bob/1.png", "new.png", "stranger.png", "--gallery", gallery, "--json"
    )
    assert (reply["references"], list(reply["odd"])) == (6, ["stranger.png"])
    assert reply["repeats"] == {"bob/1.png": "1.png"}
    assert rdv("writers", "--gallery", gallery)[1].endswith("bob: 6 references\n")


def test_a_gallery_keeps_the_signature_and_not_the_document(samples):
    assert rdv("enroll", "alice", "cheque.jpg", "alice", "--gallery", "g")[0] == 0
    kept = Image.open(BytesIO(run_sql("g", "SELECT content FROM images")[0][0]))
    with Gallery("g") as gallery:
        first = gallery.references("alice")[0]
    assert first.sha256 == sha256(Path("cheque.jpg").read_bytes()).hexdigest()
    assert (first.name, first.page) == ("cheque.jpg", 1)
    assert first.box[2] - first.box[0] < kept.width < 1.4 * (first.box[2] - first.box[0])
    assert kept.height < 260


def test_two_hands_are_one_writer_only_if_that_is_said(samples, place):
    with pytest.raises(InputError, match="not of one hand"):
        rdv("enroll", "both", "alice", "bob", "--gallery", place)
    assert rdv("writers", "--gallery", place, "--json")[1] == []
    _, reply = rdv("enroll", "both", "alice", "bob", "--two-forms", "--gallery", place, "--json")
    assert (reply["references"], reply["forms"]) == (10, 2)
    Image.fromarray(signed(6, writer=2)).save("bob.png")
    files = "genuine.png", "bob.png", "forged.png"
    _, rows = rdv("verify", *files, "--gallery", place, "--writer", "both", "--json")
    assert [(row["accepted"], row["references"]) for row in rows] == [
        (True, 5),
        (True, 5),
        (False, 5),
    ]
    assert rdv("identify", "bob.png", "--gallery", place, "--json")[1][0]["accepted"]


def test_a_second_form_is_never_gained_in_silence_and_can_be_unset(samples, place):
    def enroll(*arguments):
        return rdv("enroll", "kim", *arguments, "--gallery", place, "--json")[1]["warnings"]

    assert enroll("alice/1.png", "alice/2.png", "--two-forms") == []
    with pytest.raises(InputError, match="not of one hand"):
        enroll("bob/1.png", "bob/2.png")
    added, second_form = enroll("bob/1.png", "bob/2.png", "--two-forms")
    assert "kim was enrolled already, with 2 references" in added
    assert "The other is bob/1.png, bob/2.png" in second_form
    assert "two forms" in rdv("references", "kim", "--gallery", place)[1]
    with pytest.raises(InputError, match="first remove those of one form"):
        rdv("one-form", "kim", "--gallery", place)
    with Gallery(place) as gallery:
        for reference in gallery.references("kim")[2:]:
            gallery.remove("kim", reference.id)
        rdv("one-form", "kim", "--gallery", place)
        assert not gallery.has_two_forms("kim")


def test_later_references_cannot_take_a_name_over(samples, place):
    rdv("enroll", "alice", "alice/1.png", "--gallery", place)
    with pytest.raises(InputError, match="not of one hand"):
        rdv("enroll", "alice", "bob", "--gallery", place)
    assert rdv("writers", "--gallery", place)[1] == "alice: 1 reference\n"


def test_a_few_words_beside_a_signature_are_not_stored(samples):
    slip = ImageOps.expand(Image.open("genuine.png"), 60, int(signed(6)[0, 0])).resize((1120, 680))
    ImageDraw.Draw(slip).text((20, 20), "0532013000", 0, font_size=22)
    slip.save("slip.png")
    rdv("enroll", "alice", "slip.png", "--gallery", "g")
    kept = Image.open(BytesIO(run_sql("g", "SELECT content FROM images")[0][0]))
    assert np.asarray(kept)[:50, :150].min() > 200


def test_an_image_that_another_writer_holds_is_pointed_out(gallery):
    _, reply = rdv("enroll", "carol", "bob/2.png", "--gallery", gallery, "--json")
    assert reply["held_by"] == {"bob/2.png": "bob"}


def test_identify_leaves_out_and_names_a_misfiled_reference(gallery, verifier):
    with Gallery(gallery) as opened:
        opened.add(NAME, verifier.enroll("stranger.png").signatures)
        best = Registry(opened, verifier).identify("genuine.png")[0].verdict
    assert (best.decision, best.references, best.left_out) == ("accept", 5, ("stranger.png",))


def test_only_the_changed_writers_outlines_are_read_again_until_a_restore(file, verifier):
    def found():
        return [each.writer for each in own.identify(signed(4, 5))]

    rdv("backup", "--gallery", file, "-o", "backup")
    with Gallery(file) as opened, Gallery(file) as other:
        own = Registry(opened, verifier)
        Registry(other, verifier).enroll("cy", [signed(1, 4)])
        assert sorted(found()) == [NAME, "bob", "cy"]
        Registry(other, verifier).enroll("di", [signed(index, 5) for index in (1, 2)])
        other.remove("bob")
        with patch.object(opened, "outlines", wraps=opened.outlines) as read:
            best, *others = found()
        assert (best, sorted(others)) == ("di", [NAME, "cy"])
        assert [call.args[1:] for call in read.call_args_list] == [({"bob", "di"},)]
        assert "bob" not in own.index._index.whole.writers  # not even in memory
        rdv("restore", "backup", "--gallery", file)
        assert sorted(found()) == [NAME, "bob"]


def test_threads_share_one_gallery_and_one_registry(gallery, verifier):
    def work(writer):
        registry.enroll(str(writer), [signed(index, writer) for index in (1, 2, 3)])
        return registry.identify(signed(4, writer))[0].writer

    with Gallery(gallery) as opened, ThreadPoolExecutor(4) as pool:
        registry = Registry(opened, verifier)
        assert list(pool.map(work, range(4, 8))) == ["4", "5", "6", "7"]
    with pytest.raises(GalleryError, match="has been closed"):
        opened.writers()


def test_a_registry_enrols_a_folder(samples):
    with Gallery("new.db", create=True) as stored:
        Registry(stored, Verifier.load()).enroll("bob", "bob")
        assert stored.writers() == {"bob": 5}


def test_the_images_alone_rebuild_everything(gallery):
    before = rdv("identify", "genuine.png", "--gallery", gallery, "--json")
    run_sql(gallery, "UPDATE descriptors SET record = substr(record, 1, 1)")
    assert rdv("identify", "genuine.png", "--gallery", gallery, "--json") == before
    run_sql(gallery, "UPDATE writers SET outline_code = 'older', outline = substr(outline, 1, 1)")
    assert rdv("identify", "genuine.png", "--gallery", gallery, "--json") == before
    assert run_sql(gallery, "SELECT min(length(record)) FROM descriptors")[0][0] > 1
    scan = Scan.open("genuine.png")
    with Gallery(gallery) as opened, patch("rdv_torch.finder.signature.lift") as lifted:
        Registry(opened, Verifier.load()).identify(scan)
    assert not lifted.called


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


def test_the_quick_look_keeps_the_writer_any_way_up(verifier, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_FINALISTS", 1)
    with Gallery(tmp_path / "g", create=True) as gallery:
        for hand in (1, 2, 3):
            gallery.add(str(hand), [Scan.open(signed(k, hand)).signatures[0] for k in (1, 2)])
        for question in (np.rot90(signed(3, 2), turns) for turns in range(3)):
            assert Registry(gallery, verifier).identify(question, top=1)[0].writer == "2"


def test_removal_leaves_no_byte_of_a_signature_behind(file):
    with Gallery(file) as opened:
        described = strokes_of([Sample.of(opened.references(NAME)[0])])
    assert file.stat().st_mode & 0o777 == 0o600
    traces = [run_sql(file, "SELECT content FROM images")[0][0][-900:-860]]
    traces.append(described[0, 0].numpy().tobytes())
    assert all(trace in file.read_bytes() for trace in traces)
    rdv("remove", NAME, "--gallery", "g")
    assert not any(trace in file.read_bytes() for trace in traces)
    assert list(Path().glob("g-*")) == []
    with pytest.raises(GalleryError, match="has no writer"):
        rdv("remove", NAME, "--gallery", "g")


def listed(gallery, writer):
    rows = rdv("references", writer, "--gallery", gallery, "--json")[1]
    return {row["file"]: row["id"] for row in rows}


def test_one_reference_is_replaced_or_removed_and_the_others_keep_their_ids(gallery, verifier):
    before = listed(gallery, "bob")
    assert (
        f"{before['2.png']}  2.png: page 1, box"
        in rdv("references", "bob", "--gallery", gallery)[1]
    )
    trace = run_sql(gallery, "SELECT content FROM images")[-1][0][-900:-860]
    with Gallery(gallery) as opened:
        watching = Registry(opened, verifier)
        assert watching.references("bob") is watching.references("bob")
        for unfit in ("stranger.png", "bob/1.png"):
            with pytest.raises(InputError, match="nothing was replaced"):
                watching.replace("bob", before["5.png"], unfit)
        assert listed(gallery, "bob") == before

        Image.fromarray(signed(6, writer=2)).save("new.png")
        rdv("enroll", "bob", "new.png", "--replace", before["5.png"], "--gallery", gallery)
        _, said = rdv("remove", "bob", "--reference", before["1.png"], "--gallery", gallery)
        assert run_sql(gallery, "SELECT count(*) FROM descriptors WHERE recipe LIKE 'enrol%'") == [
            (1,)  # only the other writer's is left
        ]
        in_use = {each.name: each.id for each in watching.references("bob").signatures}
        assert watching.identify("bob/1.png")[0].verdict.decision == "accept"  # a copy no longer
    assert "bob now has 4 references" in said
    assert in_use == listed(gallery, "bob")
    assert list(in_use) == ["2.png", "3.png", "4.png", "new.png"]
    assert {*in_use.values()} & {*before.values()} == {before[f"{k}.png"] for k in (2, 3, 4)}
    assert is_url(gallery) or trace not in Path(gallery).read_bytes()

    with Gallery(gallery) as opened:
        for writer, reference in (("bob", before["5.png"]), (NAME, in_use["2.png"]), ("bob", "")):
            with pytest.raises(GalleryError, match="has no reference"):
                opened.remove(writer, reference)
        assert [opened.remove("bob", each) for each in in_use.values()] == [3, 2, 1, 0]
        assert opened.writers() == {NAME: 5}


def test_a_cached_enrolment_is_the_one_that_the_images_give(tmp_path, verifier):
    sideways, misfiled = np.rot90(signed(4)).copy(), signed(1, writer=3)
    scans = [Scan.open(each) for each in (signed(1), signed(2), signed(3), sideways, misfiled)]
    with Gallery(tmp_path / "g", create=True) as gallery:
        gallery.add("alice", [scan.signatures[0] for scan in scans])
        with Gallery(gallery.path) as other, other.transaction(write=True):
            fresh = Registry(gallery, verifier).references("alice")  # which does not wait for it
        assert run_sql(gallery.path, "SELECT count(*) FROM descriptors") == [(0,)]
        Registry(gallery, verifier).references("alice")
        with patch.object(
            Matching, "turned_distances", side_effect=AssertionError("compared again")
        ):
            cached = Registry(gallery, verifier).references("alice")
            with pytest.raises(AssertionError, match="compared again"):
                Registry(gallery, Verifier(replace(verifier.model, name="x"))).references("alice")
    assert repr(cached) == repr(fresh)
    assert cached.forms[0].samples == fresh.forms[0].samples
    assert (len(cached.left_out), "turned" in repr(cached)) == (1, True)
    assert verifier.verify(signed(6), cached) == verifier.verify(signed(6), fresh)


def large_scans():
    return [noise(1500) for _ in range(3)]


def killed_while_adding(path):
    gallery = Gallery(path)
    with gallery.transaction(write=True):
        gallery.add("bob", large_scans())
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_or_a_full_disk_stores_nothing(file):
    before = file.read_bytes()
    child = multiprocessing.get_context("fork").Process(target=killed_while_adding, args=[file])
    child.start()
    child.join()
    assert file.read_bytes() != before
    with Gallery(file) as opened:
        opened.database.rows(text("PRAGMA max_page_count = 900"))
        with pytest.raises(GalleryError, match="full"):
            opened.add("carol", large_scans())
        assert opened.writers() == {NAME: 5, "bob": 5}


def test_simultaneous_first_enrolments_all_arrive(place):
    def add(number):
        with Gallery(place, create=True) as gallery:
            gallery.add(f"writer {number % 2}", [noise(9)] * 2)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    with Gallery(place) as gallery:
        assert gallery.writers() == {"writer 0": 8, "writer 1": 8}


def foreign(path):
    path.unlink()
    run_sql(path, "CREATE TABLE writers (name)")


def overwrite_the_writers(path):
    ((page,),) = run_sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'writers'")
    with path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (foreign, "not a gallery"),
        (lambda path: path.write_text("Dear Sir, " * 99), "not a gallery"),
        (lambda path: path.write_text("\n"), "not a gallery"),
        (lambda path: run_sql(path, "PRAGMA user_version = 4"), "upgrade"),
        (lambda path: os.truncate(path, 50_000), "damaged"),
        (overwrite_the_writers, "damaged"),
        (lambda path: run_sql(path, "UPDATE images SET content = x'00'"), "damaged"),
    ],
)
def test_an_unusable_file_is_refused_and_left_untouched(file, spoil, cause):
    spoil(file)
    before = file.read_bytes()
    for command in (["enroll", "bob", "genuine.png"], ["identify", "genuine.png"]):
        with pytest.raises(GalleryError, match=cause):
            rdv(*command, "--gallery", "g")
    assert file.read_bytes() == before
