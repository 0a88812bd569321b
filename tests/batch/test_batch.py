"""``rdv batch``, and ``rdv enroll`` with a manifest."""

import csv
import re
import shutil
from concurrent.futures import Future
from pathlib import Path

import pytest
from PIL import Image

from rdv_torch import Gallery, InputError, Registry
from rdv_torch.batch import Manifest, judge_all, judging
from rdv_torch.batch.journal import journal_of
from rdv_torch.desk.desk import Desk, Setup
from tests.support import rdv


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, verifier, sample_files):
    with Gallery(tmp_path_factory.mktemp("batch") / "g", create=True) as gallery:
        Registry(gallery, verifier).enroll("alice", sample_files / "alice")
    return gallery.path


@pytest.fixture
def gallery(samples, enrolled):
    return Path(shutil.copy(enrolled, "g"))


class OneProcess:
    """A pool that spares a test the seconds in which a worker starts."""

    size = 1

    def __init__(self, gallery):
        self.desk, self.judged = Desk(Setup(gallery)), []

    def submit(self, job, request, page):
        self.judged.append(request.source.name)
        future = Future()
        future.set_result(job(self.desk, request, page))
        return future


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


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


def test_a_stopped_batch_goes_on_and_judges_again_only_what_has_changed(gallery, monkeypatch):
    for name in "abc":
        shutil.copy("genuine.png", f"{name}.png")
    Path("day.csv").write_text("file,writer\na.png,alice\nb.png,alice\nc.png,alice\n")
    monkeypatch.setattr(judging, "_AHEAD", 0)
    pool, output = OneProcess(gallery), Path("out.csv")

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
