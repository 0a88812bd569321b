"""``rdv batch``, and ``rdv enroll`` with a manifest."""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from rdv_torch import Gallery, InputError, Registry
from rdv_torch.batch import Manifest, judge_all, judging
from rdv_torch.batch.journal import journal_of
from rdv_torch.desk.desk import Desk, Setup
from rdv_torch.errors import GalleryGoneError
from rdv_torch.verification.calibration import Calibration, Thresholds
from tests.support import OneProcess, locked_pdf, rdv, rows_of, signed


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, verifier, sample_files):
    with Gallery(tmp_path_factory.mktemp("batch") / "g", create=True) as gallery:
        Registry(gallery, verifier).enroll("alice", sample_files / "alice")
    return gallery.path


@pytest.fixture
def gallery(samples, enrolled):
    return Path(shutil.copy(enrolled, "g"))


def test_each_row_gets_the_verdict_of_verify_or_its_cause(gallery):
    Image.new("L", (300, 200), 250).save("blank.png")
    Path("office").mkdir()
    Path("office/day.csv").write_text(
        "Today\nNo,File,Writer\n1,../genuine.png,alice\n<i>,../stranger.png,alice\n"
        "3,gone.png,alice\n4,../blank.png,alice\n5,../genuine.png,=bob\n6,,alice\n"
    )
    options = "--gallery", "g", "-o", "out.csv", "--report", "review", "--workers", 1, "--json"
    code, counts = rdv("batch", "office/day.csv", *options)
    assert (code, counts) == (
        1,
        {"rows": 6, "accept": 1, "review": 0, "reject": 1, "unjudged": 4, "resumed": 0},
    )
    rows = rows_of("out.csv")
    assert [row["No"] for row in rows] == ["1", "<i>", "3", "4", "5", "6"]
    causes = ["", "other_hand", "unreadable", "no_signature", "unknown_writer", "bad_request"]
    assert [row["reasons"] for row in rows] == causes
    assert all(row["error"] and not row["score"] for row in rows[2:])

    files = "genuine.png", "stranger.png"
    _, singly = rdv("verify", *files, "--gallery", "g", "--writer", "alice", "--json")
    for row, verdict in zip(rows, singly, strict=False):
        assert (row["decision"], row["box"]) == (verdict["decision"], str(verdict["box"])[1:-1])
        assert float(row["score"]) == pytest.approx(verdict["score"], abs=1e-3)

    index = Path("review/index.html").read_text("utf-8")
    (linked,) = re.findall(r'href="(.*?)"', index)
    assert {path.name for path in Path("review").iterdir()} == {"index.html", linked}
    assert "stranger.png" in Path("review", linked).read_text("utf-8")
    assert ("<i>" in index, "gone.png: cannot be opened" in index) == (False, True)
    assert not list(Path().glob("out.csv?*"))


def test_the_index_and_its_pages_use_the_same_words_and_link_to_each_other(gallery, monkeypatch):
    # Every score is then too low to accept and too high to reject, however strong it is.
    monkeypatch.setattr(Calibration, "thresholds", lambda *_: Thresholds(9, -9))
    Path("day.csv").write_text(
        "id,file,writer,Branch\n7,genuine.png,alice,<b>\n8,cheque.jpg,alice,York"
    )
    pool = OneProcess(Desk(Setup(gallery)))
    judge_all(Manifest(Path("day.csv")), pool, Path("out.csv"), Path("review"))
    index = Path("review/index.html").read_text("utf-8")
    first, second = names = re.findall(r'href="(.*?)"', index)
    one, other = pages = [Path("review", name).read_text("utf-8") for name in names]

    supports = re.findall(r"(?:weak|moderate|strong) support for the writer", index)
    for words, page in zip(supports, pages, strict=True):
        assert words.capitalize() in page
        assert "Not enough to decide" in page
    assert "Case <strong>7</strong>" in one
    assert "inconclusive" not in index + one + other
    assert index.count("Not enough to decide") == 3  # in each row, and in the key
    assert index.count('<img src="data:image/jpeg') == 4
    assert re.findall(r'href="(.*?)"', one) == ["index.html", second]
    assert re.findall(r'href="(.*?)"', other) == ["index.html", first]
    assert ("Branch: <strong>&lt;b&gt;" in one, "Branch: <strong>York" in other) == (True, True)


def test_a_stopped_batch_goes_on_and_judges_again_only_what_has_changed(gallery, monkeypatch):
    for name in "abc":
        shutil.copy("genuine.png", f"{name}.png")
    Path("day.csv").write_text("file,writer\na.png,alice\nb.png,alice\nc.png,alice\n")
    monkeypatch.setattr(judging, "_AHEAD", 0)
    pool, output = OneProcess(Desk(Setup(gallery))), Path("out.csv")

    def run(stop_after=None):
        def advance():
            if stop_after in pool.judged:
                raise KeyboardInterrupt

        pool.judged.clear()
        return judge_all(Manifest(Path("day.csv")), pool, output, advance=advance)

    with pytest.raises(KeyboardInterrupt):
        run(stop_after="b.png")
    assert not output.exists()
    shutil.copy("stranger.png", "b.png")
    assert (run().document["resumed"], pool.judged) == (1, ["b.png", "c.png"])
    assert [row["decision"] for row in rows_of(output)] == ["accept", "reject", "accept"]

    with pytest.raises(KeyboardInterrupt):
        run(stop_after="a.png")
    pool.desk.gallery.remove("alice", pool.desk.gallery.references("alice")[0].id)
    assert run().document["resumed"] == 0


def judged(gallery, text, advance=lambda: None, **options):
    Path("day.csv").write_text(text)
    manifest = Manifest(Path("day.csv"), **options)
    judge_all(manifest, OneProcess(Desk(Setup(gallery))), Path("out.csv"), advance=advance)
    return rows_of("out.csv")


def test_a_number_that_may_have_lost_its_zeros_is_neither_judged_nor_enrolled(gallery):
    with Gallery(gallery) as opened:
        for name in ("00123", "123", "0045"):
            opened.add(name, opened.references("alice"))
    text = "file,writer\ngenuine.png,123\ngenuine.png,45\n"
    causes = ["ambiguous_writer", "unknown_writer"]
    rows = judged(gallery, f"{text}genuine.png,00123\n")
    assert [row["reasons"] or row["decision"] for row in rows] == [*causes, "accept"]

    before = rdv("writers", "--gallery", "g")
    code, answers = rdv("enroll", "day.csv", "--gallery", "g", "--json")
    assert (code, [each["reasons"][0] for each in answers[:2]]) == (2, causes)
    assert rdv("writers", "--gallery", "g")[1] == before[1].replace("00123: 5", "00123: 6")


def test_further_signatures_in_the_name_of_the_writer_are_listed(gallery):
    first, *others = (Image.fromarray(signed(*each)) for each in ((8, 1), (6, 2), (7, 1)))
    first.save("contract.tif", save_all=True, append_images=others)
    several, single = judged(gallery, "file,writer\ncontract.tif,alice\ngenuine.png,alice\n")
    other_page = {"1": "3", "3": "1"}[several["page"]]
    assert (several["other_attempts"], single["other_attempts"]) == (
        f"page {other_page}: accept",
        "",
    )


def test_a_locked_pdf_is_judged_with_its_password(gallery):
    Path("locked.pdf").write_bytes(locked_pdf(signed(6), "sesame"))
    (row,) = judged(gallery, "file,writer\nlocked.pdf,alice\n", password="sesame")
    assert row["decision"] == "accept"


def test_a_batch_stops_and_keeps_its_verdicts_when_the_gallery_is_gone(gallery, monkeypatch):
    monkeypatch.setattr(judging, "_AHEAD", 0)
    with pytest.raises(GalleryGoneError):
        judged(gallery, "file,writer\n" + "genuine.png,alice\n" * 2, gallery.unlink)
    assert [path.name for path in Path().glob("out.csv*")] == ["out.csv.rdv-journal"]


def test_a_kept_case_is_listed_although_another_finder_misses_its_signature(gallery, monkeypatch):
    Path("day.csv").write_text("file,writer\nstranger.png,alice\n")
    pool = OneProcess(Desk(Setup(gallery)))
    judge_all(Manifest(Path("day.csv")), pool, Path("first.csv"), keep=True)
    monkeypatch.setattr("rdv_torch.finder.scan.find_marks", lambda _: [])
    judge_all(Manifest(Path("day.csv")), pool, Path("again.csv"), Path("report"), keep=True)
    assert "stranger.png" in Path("report/index.html").read_text()


def test_two_batches_do_not_write_one_result(tmp_path):
    with (
        journal_of(tmp_path / "out.csv"),
        pytest.raises(InputError, match="another batch"),
        journal_of(tmp_path / "out.csv"),
    ):
        pass


def test_a_report_does_not_replace_another_page(gallery):
    Path("index.html").write_text("<title>My site</title>")
    Path("day.csv").write_text("file,writer\ngenuine.png,alice\n")
    with pytest.raises(InputError, match="no earlier report"):
        rdv("batch", "day.csv", "--gallery", "g", "-o", "out.csv", "--report", ".")


def test_a_manifest_enrols_each_writer_that_it_can(samples):
    rows = "bob;bob/1.png", "carol;card.png", "dan;gone.png", "bob;bob\\2.png", ";genuine.png"
    Path("people.csv").write_text("\n".join(["writer;file", *rows]))
    code, answers = rdv("enroll", "people.csv", "--gallery", "g", "--json")
    assert code == 2
    assert [(each["writer"], each.get("references")) for each in answers] == [
        ("", None),
        ("bob", 2),
        ("carol", 3),
        ("dan", None),
    ]
    assert "line 6: the writer is missing" in answers[0]["error"]
    with pytest.raises(InputError, match="name the files too"):
        rdv("enroll", "alice", "--gallery", "g")
